//! The point with the largest mean + κ·sd, found by looking at every point.
//!
//! Repeats of one point are held back while it stays ahead, which takes no square root to see.

use super::{Observation, Posterior};
use crate::random::{Rng, best_of};
use crate::simd::*;

/// All observations must pass through it, until it is [folded](Self::fold).
#[derive(Default)]
pub struct Scan {
    /// The latest point observed, and the number and sum of its rewards that the posterior lacks.
    run: (usize, f64, f64),
    scores: Vec<f64>,
}

impl Scan {
    #[inline]
    pub fn choose(&mut self, posterior: &mut Posterior, kappa: f64, rng: &mut Rng) -> usize {
        vectorized!(simd => {
            if self.run.1 > 0.0 && self.keeps_lead(simd, posterior, kappa) {
                return self.run.0;
            }
            self.fold(posterior);
            let (mean, variance) = (posterior.mean(), posterior.variance());
            self.scores.resize(mean.len(), 0.0);
            for ((score, mean), variance) in self.scores.chunks_exact_mut(LANES).zip(vectors(simd, mean)).zip(vectors(simd, variance)) {
                (mean + variance.sqrt() * kappa).store_slice(score);
            }
            let point = best_of(simd, &self.scores, rng);
            posterior.expect(point, &self.scores);
            point
        })
    }

    #[inline]
    pub fn observe(&mut self, posterior: &mut Posterior, point: usize, count: f64, sum: f64) {
        if point != self.run.0 {
            self.fold(posterior);
        }
        self.run = (point, self.run.1 + count, self.run.2 + sum);
    }

    /// Brings the posterior up to date.
    #[inline]
    pub fn fold(&mut self, posterior: &mut Posterior) {
        let (point, count, sum) = self.run;
        if count > 0.0 {
            posterior.observe(Observation { point, count, average: sum / count });
            self.run = (point, 0.0, 0.0);
        }
    }

    /// Whether the run's point is clearly ahead of all others once the run is taken in.
    #[inline(always)]
    fn keeps_lead<S: Simd>(&self, simd: S, posterior: &mut Posterior, kappa: f64) -> bool {
        let ((point, count, sum), noise) = (self.run, posterior.noise());
        let (mean, variance, column) = posterior.with_column(point);
        let gain = 1.0 / (count * column[point].max(0.0) + noise);
        let (surprise, precision) = ((sum - count * mean[point]) * gain, count * gain);
        let own_sd = (variance[point] - column[point] * column[point] * precision).max(0.0).sqrt();
        let top = mean[point] + column[point] * surprise + kappa * own_sd;
        // Lowered past all rounding, so that the point itself is sure to reach it.
        let bar = top - 1e-14 * (top.abs() + kappa * own_sd + 1.0);
        let mut below = 0;
        for ((mean, variance), covariance) in
            vectors(simd, mean).zip(vectors(simd, variance)).zip(vectors(simd, column))
        {
            let gap = -(mean + covariance * surprise) + bar;
            let bonus_square = (variance - covariance * covariance * precision).max(0.0) * (kappa * kappa);
            below += bonus_square.simd_lt(gap * gap.abs()).to_bitmask().count_ones() as usize;
        }
        below + 1 == mean.len()
    }
}
