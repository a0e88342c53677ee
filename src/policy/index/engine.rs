//! What every index policy shares: its arms, its clock, and the run in which a leader is certain.

use crate::policy::arms::{Arms, Noise};
use crate::random::Rng;
use crate::replicate::Run;

/// A score for an arm. Skipping is exact provided that
/// 1. the score never falls as the level rises, and
/// 2. with 0/1 rewards, no `m` or fewer rewards leave it lower than `m` failures do.
pub trait Index {
    /// Whether each arm is played once before any score counts.
    const OPENS: bool = true;
    /// Whether a success never lowers the score, so that a run need only count its failures.
    const LIKES_SUCCESS: bool = false;

    /// The part of the score that depends only on `t`, the steps so far. Rising and concave.
    fn level(&self, t: f64) -> f64 {
        libm::log(t)
    }

    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64;

    /// The sums above which an arm with each number of `pulls` beats each of `bars`, if what it needs in
    /// between is convex. That allows longer runs than assuming failures does, on any rewards.
    fn sums_needed(&self, _pulls: [f64; 2], _level: f64, _bars: [f64; 2]) -> Option<[f64; 2]> {
        None
    }
}

pub struct Engine<I> {
    pub index: I,
    pub arms: Arms,
    /// The last t and level, whose secant bounds the level's growth from here on.
    previous: (f64, f64),
    pub rng: Rng,
}

impl<I: Index> Engine<I> {
    pub fn new(index: I, count: usize, noise: Noise, mut rng: Rng) -> Self {
        Self { index, arms: Arms::new(count, noise, &mut rng), previous: (f64::NAN, f64::NAN), rng }
    }

    /// The run, if it is settled before any score counts.
    #[inline(always)]
    pub fn forced(&mut self, at_most: u64) -> Option<Run> {
        if self.arms.rewards.len() == 1 {
            return Some(Run::of(0, at_most));
        }
        I::OPENS.then(|| self.arms.untried()).flatten().map(Run::once)
    }

    /// The level at `step`, and a bound on its growth with each further step (NaN at first).
    #[inline(always)]
    pub fn level_at(&mut self, step: u64) -> (f64, f64) {
        let t = (step - 1) as i64 as f64;
        let level = self.index.level(t);
        let (earlier, earlier_level) = std::mem::replace(&mut self.previous, (t, level));
        (level, (level - earlier_level) / (t - earlier))
    }

    /// A run of at most `steps` steps in which `leader` stays above the other arms, if it is there now.
    /// `bars` bound their scores at its first and last step, and a straight line does in between.
    #[inline(always)]
    pub fn run_above(&self, leader: usize, level: f64, bars: [f64; 2], steps: u64) -> Option<Run> {
        // Stay clear of rounding, here and in the numerical scores.
        let clearance = 1e-13 * bars[1].abs() + 1e-11 * self.arms.sd();
        let (bars, bar) = ([bars[0] + clearance, bars[1] + clearance], bars[1] + clearance);
        let (arm, ahead) = (&self.arms.rewards[leader], (steps - 1) as i64 as f64);
        let (pulls, per_step) = (arm.pulls(), 1.0 / ahead);
        if let Some([now, then]) = self.index.sums_needed([pulls, pulls + ahead], level, bars) {
            return (arm.sum > now).then(|| Run::of(leader, steps).while_above((then - now) * per_step, arm.sum - now));
        }
        let score = |failures: f64| self.index.score(arm.sum / (pulls + failures), pulls + failures, level);
        // A failure costs at most about 1/pulls, which gives a first guess.
        let now = score(0.0);
        let mut failures = ((now - bar) * pulls * 0.9 / (now + 1e-9)).clamp(0.0, ahead) as u64;
        while failures > 0 && score(failures as f64) <= bar {
            failures /= 2;
        }
        let counting_failures = Run::of(leader, steps).while_above(1.0, failures as f64 + 0.5);
        (now > bar).then_some(if I::LIKES_SUCCESS { counting_failures } else { Run::of(leader, failures + 1) })
    }
}
