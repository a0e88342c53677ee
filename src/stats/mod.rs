//! Statistics of replicates: summaries, intervals and paired comparisons.

mod compare;
mod histogram;
mod interval;
mod moments;
mod student;

pub use compare::Comparison;
pub(crate) use compare::holm;
pub(crate) use histogram::{Histogram, SmallHistogram};
pub(crate) use interval::Level;
pub(crate) use moments::{MomentTree, Moments};
use serde::{Deserialize, Serialize};

use crate::special::{from_sort_key, sort_key};

/// The quantiles that a [`Summary`] holds.
pub(crate) const QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];

/// One metric at one step, over all replicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of replicates.
    pub replicates: u64,
    /// Their mean.
    pub mean: f64,
    /// The confidence interval of the mean, low then high. One replicate gives none.
    pub interval: Option<[f64; 2]>,
    /// The standard error of the mean.
    pub std_error: Option<f64>,
    /// The standard deviation of one replicate.
    pub sd: Option<f64>,
    /// The 5%, 25%, 50%, 75% and 95% quantiles.
    pub quantiles: [f64; 5],
}

impl Summary {
    /// `range` is what the metric can possibly be. `nth` gives the value at each rank, from 0.
    pub(crate) fn new(moments: Moments, level: Level, range: [f64; 2], mut nth: impl FnMut(u64) -> f64) -> Self {
        let quantile = |share: f64| {
            let rank = share * (moments.count - 1) as f64;
            let (below, above) = (nth(rank as u64), nth(rank.ceil() as u64));
            below + (above - below) * rank.fract()
        };
        let within = |end: f64| end.max(range[0].min(moments.mean)).min(range[1].max(moments.mean));
        Self {
            replicates: moments.count,
            mean: moments.mean,
            interval: level.interval(moments).map(|ends| ends.map(within)),
            std_error: moments.std_error(),
            sd: moments.sd(),
            quantiles: QUANTILES.map(quantile),
        }
    }

    /// From the values themselves, so that the quantiles are exact.
    pub(crate) fn of(values: impl Iterator<Item = f64>, level: Level, range: [f64; 2]) -> Self {
        let mut keys: Vec<i64> = values.map(sort_key).collect();
        let moments = Moments::of(keys.iter().copied().map(from_sort_key));
        // Ranks hardly ever go down, so each selection can leave the lower part alone.
        let mut settled = 0;
        Self::new(moments, level, range, |rank| {
            let start = if rank as usize >= settled { settled } else { 0 };
            settled = rank as usize;
            from_sort_key(*keys[start..].select_nth_unstable(settled - start).1)
        })
    }
}
