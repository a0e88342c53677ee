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

    /// Whether [`sums_needed`](Self::sums_needed) is given.
    const IS_CONVEX: bool = Self::IS_LINEAR;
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
    last_leader: usize,
    /// The last t and level, whose secant bounds the level's growth from here on.
    previous: (f64, f64),
    /// How far ahead the next run tries to commit.
    reach: u64,
    /// Where the latest run would end if nothing cut it short.
    planned_end: u64,
    /// Its arm, and what no other arm can score until then unless heard from.
    held: Option<(usize, f64)>,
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
            bounded_until: 0,
            bound_level: f64::INFINITY,
            unbounded: Vec::new(),
            contenders: Vec::new(),
            last_leader: 0,
            previous: (f64::NAN, f64::NAN),
            reach: 1,
            planned_end: 0,
            held: None,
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
            bar = bar.min(entry.1);
            set_lane(simd, &mut self.scores, arm, f64::NEG_INFINITY);
        }
        self.contenders.clear();
        each_at_least(simd, &self.scores, bar, |arm| self.contenders.push(arm));
        for &arm in &self.contenders {
            let score = self.score_unless_same(arm, level, &mut last);
            set_lane(simd, &mut self.scores, arm, score);
        }
        for &mut (arm, score) in first {
            set_lane(simd, &mut self.scores, arm, score);
        }
    }

    /// A run of at most `steps` steps in which `leader` stays above the other arms, if it is there now.
    /// `bars` bound their scores at its first and last step, and a straight line does in between.
    #[inline(always)]
    fn run_above(&self, leader: usize, level: f64, bars: [f64; 2], steps: u64) -> Option<Run> {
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

    /// The best arm now, with ties broken at random, and the runner-up's score or a bound on it.
    #[inline(always)]
    fn best<S: Simd>(&mut self, simd: S, level: f64) -> (usize, f64) {
        self.score_all(simd, level, false);
        let (best, runner_up) = top_two(simd, &self.scores);
        (if runner_up == self.scores[best] { best_of(simd, &self.scores, &mut self.rng) } else { best }, runner_up)
    }

    /// The level at `step`, and a bound on its growth with each further step.
    #[inline(always)]
    fn level_at(&mut self, step: u64) -> (f64, f64) {
        let t = (step - 1) as i64 as f64;
        let level = self.index.level(t);
        let (earlier, earlier_level) = std::mem::replace(&mut self.previous, (t, level));
        (level, (level - earlier_level) / (t - earlier))
    }

    /// Scoring is cheap, so the leader is found first, and then what its rivals could grow to.
    #[inline(always)]
    fn decide_linear<S: Simd>(&mut self, simd: S, step: u64, at_most: u64) -> Run {
        let ((level, growth), sd) = (self.level_at(step), self.arms.sd());
        if at_most == 1 {
            self.score_all(simd, level * sd, false);
            if leads_alone(simd, &self.scores, self.last_leader) {
                return Run::once(self.last_leader);
            }
        }
        let (leader, bar) = self.best(simd, level * sd);
        self.last_leader = leader;
        let steps = at_most.min((self.arms.rewards[leader].count / 8).min(2 << (step.ilog2() / 2)) + 2);
        // An estimated noise moves every score at every step.
        if steps == 1 || bar == self.scores[leader] || growth.is_nan() || self.arms.noise == Noise::Pooled {
            return Run::once(leader);
        }
        let (last_level, mut last_bar) = ((level + growth * (steps - 1) as i64 as f64) * sd, splat(simd, bar));
        for at in (0..self.base.len()).step_by(LANES) {
            let scores = load(simd, &self.base, at) + load(simd, &self.gain, at) * last_level;
            last_bar = is_lane(simd, leader.wrapping_sub(at)).select(last_bar, last_bar.max(scores));
        }
        let last_bar = last_bar.reduce_max();
        // With no rewards the leader's score stays put, and holds until the rising bar meets it.
        let unheard = (self.scores[leader] - bar) / (last_bar - bar) * (steps - 1) as i64 as f64 * 0.99;
        let run = self.run_above(leader, level * sd, [bar, last_bar], steps);
        run.map_or(Run::once(leader), |run| run.if_unheard(unheard.min(1e12) as i64 as u64 + 1))
    }

    /// Scoring is dear, so arms are scored once, as at the end of a run, and that usually names the leader.
    #[inline(always)]
    fn decide_lazily<S: Simd>(&mut self, simd: S, step: u64, at_most: u64) -> (usize, Run) {
        let (level, growth) = self.level_at(step);
        if let Some((leader, bar)) = self.held.take().filter(|_| step + 1 < self.planned_end && at_most > 1)
            && let Some(run) = self.run_above(leader, level, [bar; 2], at_most.min(self.planned_end - step))
        {
            self.held = Some((leader, bar));
            return (leader, run);
        }
        self.reach = if step == self.planned_end { (2 * self.reach).min(step) } else { self.reach };
        let steps = self.reach.min(at_most).min(self.bounded_until + 1 - step);
        if steps > 1 {
            self.score_all(simd, (level + growth * (steps - 1) as f64).min(self.bound_level), true);
            let (leader, bar) = top_two(simd, &self.scores);
            if let Some(run) = self.run_above(leader, level, [bar; 2], steps) {
                // A run that assumes failures usually ends with the lead intact.
                (self.planned_end, self.held) = (step + steps, (!I::IS_CONVEX).then_some((leader, bar)));
                return (leader, run);
            }
            self.reach = steps - steps / 2;
        }
        let (best, runner_up) = self.best(simd, level);
        self.planned_end = if steps == 1 && runner_up < self.scores[best] { step + 1 } else { 0 };
        (best, Run::once(best))
    }
}

impl<I: Index> Policy for IndexPolicy<I> {
    #[inline(always)]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        let count = self.arms.rewards.len();
        if count == 1 {
            return Run::of(0, at_most);
        }
        if let Some(arm) = I::OPENS.then(|| self.arms.untried()).flatten() {
            return Run::once(arm);
        }
        if I::IS_LINEAR {
            return vectorized!(simd => self.decide_linear(simd, step, at_most));
        }
        if step > self.bounded_until {
            self.bounded_until = step + step / 8;
            self.bound_level = self.index.level((self.bounded_until - 1) as f64);
            self.bound(0..count);
            self.unbounded.clear();
        }
        let (chosen, run) = vectorized!(simd => self.decide_lazily(simd, step, at_most));
        if self.unbounded != [chosen] {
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
        self.held = self.held.filter(|&(leader, _)| leader == action);
        if I::IS_LINEAR {
            let (mean, pulls) = (self.arms.rewards[action].mean(), self.arms.rewards[action].pulls());
            let gain = self.index.score(0.0, pulls, 1.0);
            vectorized!(simd => {
                set_lane(simd, &mut self.base, action, mean);
                set_lane(simd, &mut self.gain, action, gain);
            });
        } else if std::mem::replace(&mut self.base[action], f64::INFINITY) < f64::INFINITY {
            self.unbounded.push(action);
        }
    }
}
