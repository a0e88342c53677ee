//! Paired comparisons of two policies.

use super::interval::p_value;
use super::{Level, Moments};

/// The final regret of one policy minus that of another, paired by replicate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The first policy's place in the study.
    pub policy: usize,
    /// The second policy's place.
    pub versus: usize,
    /// The mean difference: negative if the first is better.
    pub mean: f64,
    /// Its confidence interval. One replicate gives none, and no test.
    pub interval: Option<[f64; 2]>,
    /// Its standard error.
    pub std_error: Option<f64>,
    /// Below 1 − confidence exactly when the interval leaves out zero.
    pub p_value: Option<f64>,
    /// Holm-adjusted over all pairs of one problem and sweep value.
    pub p_adjusted: Option<f64>,
    /// The share of replicates in which the first has less regret. A tie counts half.
    pub win_rate: f64,
}

impl Comparison {
    pub(crate) fn new(
        policy: usize,
        versus: usize,
        differences: impl Iterator<Item = f64> + Clone,
        level: Level,
    ) -> Self {
        let moments = Moments::of(differences.clone());
        let wins: f64 =
            differences.map(|difference| f64::from(difference < 0.0) + f64::from(difference == 0.0) / 2.0).sum();
        Self {
            policy,
            versus,
            mean: moments.mean,
            interval: level.interval(moments),
            std_error: moments.std_error(),
            p_value: p_value(moments),
            p_adjusted: None,
            win_rate: wins / moments.count as f64,
        }
    }
}

/// Fills in `p_adjusted` by Holm's step-down method.
pub fn holm(family: &mut [Comparison]) {
    let mut tested: Vec<(f64, &mut Comparison)> =
        family.iter_mut().filter_map(|pair| Some((pair.p_value?, pair))).collect();
    tested.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut adjusted = 0.0_f64;
    for (left, (p_value, pair)) in (1..=tested.len()).rev().zip(tested) {
        adjusted = adjusted.max(p_value * left as f64).min(1.0);
        pair.p_adjusted = Some(adjusted);
    }
}
