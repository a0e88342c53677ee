//! Plays any index with two monotonicities, skipping the steps whose action is certain.

use crate::policy::arms::{Arms, Noise};
use crate::random::{Rng, best_of};
use crate::replicate::{Policy, Rewards, Run};
use crate::simd::*;

/// A score for an arm. Skipping is exact provided that
/// 1. the score never falls as the level rises, and
/// 2. with 0/1 rewards, no `m` or fewer rewards leave it lower than `m` failures do.
pub trait Index {
    /// Whether each arm is played once before any score counts.
    const OPENS: bool = true;
    /// Whether the score is `mean + level·f(pulls)`, where `level` is scaled by the noise. All arms are then
    /// scored in vectors. Other scores must be for 0/1 rewards, and are computed only where needed.
    const IS_LINEAR: bool = false;

    /// The part of the score that depends only on `t`, the steps so far. Rising and concave.
    fn level(&self, t: f64) -> f64 {
        libm::log(t)
    }

    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64;

    /// The sums above which an arm with each number of `pulls` beats `bar`, if what it needs in
    /// between is convex. That allows longer runs than assuming failures does, on any rewards.
    fn sums_needed(&self, _pulls: [f64; 2], _level: f64, _bar: f64) -> Option<[f64; 2]> {
        None
    }
}

pub struct IndexPolicy<I> {
    index: I,
    arms: Arms,
    /// Up to `bounded_until`, no score is above `base + gain·level`. A linear score equals it.
    base: Vec<f64>,
    gain: Vec<f64>,
    bounded_until: u64,
    bound_level: f64,
    /// Arms whose bound is infinite, because they have been heard from since it was set.
    unbounded: Vec<usize>,
    scores: Vec<f64>,
    contenders: Vec<usize>,
    /// The last t and level, whose secant bounds the level's growth from here on.
    previous: (f64, f64),
    /// How far ahead the next run tries to commit.
    reach: u64,
    /// Where the latest run would end if nothing cut it short.
    planned_end: u64,
    pub rng: Rng,
}

impl<I: Index> IndexPolicy<I> {
    pub fn new(index: I, count: usize, noise: Noise, mut rng: Rng) -> Self {
        let mut base = vec![f64::NEG_INFINITY; padded(count)];
        base[..count].fill(if I::OPENS { 0.0 } else { index.score(0.0, 0.0, 0.0) });
        Self {
            index,
            arms: Arms::new(count, noise, &mut rng),
            gain: vec![0.0; base.len()],
            scores: base.clone(),
            base,
            bounded_until: if I::IS_LINEAR { u64::MAX - 1 } else { 0 },
            bound_level: f64::INFINITY,
            unbounded: Vec::new(),
            contenders: Vec::new(),
            previous: (f64::NAN, f64::NAN),
            reach: 1,
            planned_end: 0,
            rng,
        }
    }

    /// Many arms often have the same rewards, and some scores are dear.
    fn score_unless_same(&self, arm: usize, level: f64, last: &mut (u64, f64, f64)) -> f64 {
        let rewards = &self.arms.rewards[arm];
        if (rewards.count, rewards.sum) != (last.0, last.1) {
            *last = (rewards.count, rewards.sum, self.index.score(rewards.mean(), rewards.pulls(), level));
        }
        last.2
    }

    fn bound(&mut self, arms: impl Iterator<Item = usize>) {
        let mut last = (0, 0.0, 0.0);
        arms.for_each(|arm| self.base[arm] = self.score_unless_same(arm, self.bound_level, &mut last));
    }

    /// Fills `scores`. The largest, and with `runner_up` the next, are exact; the rest may be bounds.
    #[inline(always)]
    fn score_all<S: Simd>(&mut self, simd: S, level: f64, runner_up: bool) {
        for at in (0..self.scores.len()).step_by(LANES) {
            store(load(simd, &self.base, at) + load(simd, &self.gain, at) * level, &mut self.scores, at);
        }
        if I::IS_LINEAR {
            return;
        }
        // The arms with the highest bounds set a bar, which most other bounds fall short of.
        let (mut last, mut bar, mut first) = ((0, 0.0, 0.0), f64::INFINITY, [(0, 0.0); 2]);
        let first = &mut first[..1 + usize::from(runner_up)];
        for entry in first.iter_mut() {
            let arm = top_two(simd, &self.scores).0;
            *entry = (arm, self.score_unless_same(arm, level, &mut last));
            (bar, self.scores[arm]) = (bar.min(entry.1), f64::NEG_INFINITY);
        }
        self.contenders.clear();
        each_at_least(simd, &self.scores, bar, |arm| self.contenders.push(arm));
        for &arm in &self.contenders {
            self.scores[arm] = self.score_unless_same(arm, level, &mut last);
        }
        first.iter().for_each(|&(arm, score)| self.scores[arm] = score);
    }

    /// A run of at most `steps` steps in which `leader` stays above `bar`, if it is there now.
    #[inline(always)]
    fn run_above(&self, leader: usize, level: f64, bar: f64, steps: u64) -> Option<Run> {
        // Stay clear of rounding, here and in the numerical scores.
        let bar = bar + 1e-13 * bar.abs() + 1e-11 * self.arms.sd();
        let (arm, ahead) = (&self.arms.rewards[leader], (steps - 1) as i64 as f64);
        let (pulls, per_step) = (arm.pulls(), 1.0 / ahead);
        if let Some([now, then]) = self.index.sums_needed([pulls, pulls + ahead], level, bar) {
            return (arm.sum > now).then(|| Run::of(leader, steps).while_above((then - now) * per_step, arm.sum - now));
        }
        let survives = |failures: f64| self.index.score(arm.sum / (pulls + failures), pulls + failures, level) > bar;
        // A failure costs at most about 1/pulls, which gives a first guess.
        let mut failures =
            ((self.scores[leader] - bar) * pulls / (self.scores[leader] + 1e-9)).clamp(0.0, ahead) as u64;
        while !survives(failures as f64) {
            failures = failures.checked_sub(1)? / 2;
        }
        Some(Run::of(leader, failures + 1))
    }

    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, step: u64, at_most: u64) -> (usize, Run) {
        let t = (step - 1) as i64 as f64;
        let (level, scale) = (self.index.level(t), if I::IS_LINEAR { self.arms.sd() } else { 1.0 });
        let (earlier, earlier_level) = std::mem::replace(&mut self.previous, (t, level));
        self.reach = if step == self.planned_end { (2 * self.reach).min(step) } else { self.reach };
        let steps = self.reach.min(at_most).min(self.bounded_until + 1 - step);
        // An estimated noise moves every score at every step.
        if steps > 1 && self.arms.noise != Noise::Pooled {
            let last_level = level + (level - earlier_level) * ((steps - 1) as i64 as f64 / (t - earlier));
            self.score_all(
                simd,
                if last_level < self.bound_level { last_level } else { self.bound_level } * scale,
                true,
            );
            let (leader, bar) = top_two(simd, &self.scores);
            if let Some(run) = self.run_above(leader, level * scale, bar, steps) {
                self.planned_end = step + steps;
                return (leader, run);
            }
            self.reach = steps - steps / 2;
        }
        self.score_all(simd, level * scale, false);
        let (mut best, runner_up) = top_two(simd, &self.scores);
        let is_tied = runner_up == self.scores[best];
        if is_tied {
            best = best_of(simd, &self.scores, &mut self.rng);
        }
        self.planned_end = if steps == 1 && !is_tied { step + 1 } else { 0 };
        (best, Run::once(best))
    }
}

impl<I: Index> Policy for IndexPolicy<I> {
    #[inline]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        let count = self.arms.rewards.len();
        if count == 1 {
            return Run::of(0, at_most);
        }
        if let Some(arm) = I::OPENS.then(|| self.arms.untried()).flatten() {
            return Run::once(arm);
        }
        if step > self.bounded_until {
            self.bounded_until = step + step / 16;
            self.bound_level = self.index.level((self.bounded_until - 1) as f64);
            self.bound(0..count);
            self.unbounded.clear();
        }
        let (chosen, run) = vectorized!(simd => self.decide(simd, step, at_most));
        if !I::IS_LINEAR && self.unbounded != [chosen] {
            // The chosen arm is about to be heard from again, so a bound on it would be wasted.
            let mut arms = std::mem::take(&mut self.unbounded);
            self.bound(arms.iter().copied().filter(|&arm| arm != chosen));
            arms.retain(|&arm| arm == chosen);
            self.unbounded = arms;
        }
        run
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        if I::IS_LINEAR {
            let (mean, pulls) = (self.arms.rewards[action].mean(), self.arms.rewards[action].pulls());
            self.base[action] = mean;
            self.gain[action] = self.index.score(0.0, pulls, 1.0);
        } else if std::mem::replace(&mut self.base[action], f64::INFINITY) < f64::INFINITY {
            self.unbounded.push(action);
        }
    }
}
