//! Chooses the threshold. The choice affects speed only.

use super::posterior::{Cut, Posterior};
use crate::simd::*;

// Rough costs, in nanoseconds.
/// A step at which the leader is drawn.
pub const STEP: f64 = 10.0;
/// A hot rival's draw, at each step.
pub const HOT: f64 = 3.0;
/// A step at which a cold arm's envelope comes up.
pub const EVENT: f64 = 80.0;
/// Each arm's draw, when all must be drawn.
pub const DRAW: f64 = 15.0;

/// A rival whose envelope is heavier than this is cheaper to draw at every step.
pub const HOT_MASS: f64 = HOT / EVENT;
/// No envelope heavier than this is ever thinned.
pub const MOST_MASS: f64 = 0.25;

/// The leader's side of the threshold, when it is not drawn at every step.
#[derive(Clone, Copy)]
pub struct Guard {
    /// While its mean stays above this, `mass` bounds its envelope below the cut.
    pub least_mean: f64,
    pub mass: f64,
}

pub struct Threshold {
    pub cut: Cut,
    pub guard: Option<Guard>,
    rung: i32,
    cost: f64,
}

impl Threshold {
    /// No threshold: every rival is hot.
    pub fn none() -> Self {
        let mut cut = Cut::default();
        cut.draw = f64::NEG_INFINITY;
        Self { cut, guard: None, rung: 2, cost: f64::INFINITY }
    }

    /// Walks down a ladder of thresholds from just above this one, and returns the cheapest.
    pub fn next(&self, arms: &mut [impl Posterior], leader: usize) -> Self {
        let mut best = Self { rung: self.rung, ..Self::none() };
        let (mut rung, mut climbing) = (self.rung - 1, true);
        while rung < 40 {
            let (candidate, rivals_cost, crowd) = Self::at(rung, arms, leader);
            // With many rivals above the cut at every step, a higher cut loses nothing.
            if climbing && crowd > 8.0 && rung > -40 {
                rung -= 2;
                continue;
            }
            let settled = rivals_cost >= 0.9 * candidate.cost.min(best.cost);
            best = if candidate.cost < best.cost { candidate } else { best };
            if settled {
                break;
            }
            (rung, climbing) = (rung + 1, false);
        }
        best
    }

    /// The threshold at one rung, the part of its cost that only grows further down, and about
    /// how many rivals exceed it at a step.
    fn at(rung: i32, arms: &mut [impl Posterior], leader: usize) -> (Self, f64, f64) {
        let z = 0.6 * f64::from(rung) * (1.0 + f64::from(rung.abs()) / 12.0);
        let cut = arms[leader].cut(z);
        let [all_cold, mixed, all_below, crowd, cold] = vectorized!(simd => {
            let [mut all_cold, mut mixed, mut crowd, mut cold] = [splat(simd, 0.0); 4];
            let mut all_below = splat(simd, 1.0);
            for (block, rivals) in arms.chunks_mut(LANES).enumerate() {
                let mass = masses_above(simd, rivals, &cut);
                let mass = is_lane(simd, leader.wrapping_sub(block * LANES)).select(splat(simd, 0.0), mass);
                all_cold += mass.simd_lt(MOST_MASS).select(mass * EVENT, splat(simd, f64::INFINITY));
                mixed += (mass * EVENT).min(HOT);
                cold += mass.simd_lt(HOT_MASS).select(splat(simd, 1.0), splat(simd, 0.0));
                all_below = (all_below * (-mass.min(0.4) + 1.0)).max(1e-30);
                crowd += mass.min(1.0);
            }
            [all_cold.reduce_sum(), STEP + mixed.reduce_sum(), all_below.reduce_product(), crowd.reduce_sum(), cold.reduce_sum()]
        });
        let cold = cold - (padded(arms.len()) + 1 - arms.len()) as f64;
        let leader_below = if z > 0.0 { arms[leader].envelope(&cut).mass.min(0.5) } else { 1.0 };
        let stepping = mixed + leader_below * all_below * cold * DRAW;
        let least_mean = arms[leader].mean_below(0.3 + 0.12 * z);
        let may_skip = z > 1.0 && least_mean > cut.mean && all_cold < stepping;
        let mass = if may_skip { arms[leader].lasting_mass(&cut, least_mean) } else { 1.0 };
        let skipping = 0.05 + all_cold + mass * EVENT + leader_below * arms.len() as f64 * DRAW;
        let guard = (mass < MOST_MASS && skipping < stepping).then_some(Guard { least_mean, mass });
        let cost = if guard.is_some() { skipping } else { stepping };
        (Self { cut, guard, rung, cost }, mixed.min(0.05 + all_cold), crowd)
    }
}

/// [`Envelope::above`](super::posterior::Envelope::above) for up to eight arms, and zero in the spare lanes.
#[inline(always)]
fn masses_above<S: Simd>(simd: S, arms: &mut [impl Posterior], cut: &Cut) -> f64x8<S> {
    let (mut ln_densities, mut slopes) = (splat(simd, -1e3), splat(simd, -1.0));
    for (lane, arm) in arms.iter_mut().enumerate() {
        let (tangent, here) = (arm.tangent(cut), is_lane(simd, lane));
        ln_densities = here.select(splat(simd, tangent.ln_density), ln_densities);
        slopes = here.select(splat(simd, tangent.unit_slope), slopes);
    }
    slopes.simd_lt(0.0).select(exp(ln_densities) / -slopes, splat(simd, f64::INFINITY))
}
