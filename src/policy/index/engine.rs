//! Plays any index with two monotonicities, skipping the steps whose action is certain.

use super::score_of;
use crate::policy::arms::{Arms, Noise};
use crate::random::{Rng, tie_break};
use crate::replicate::{Policy, Rewards, Run};

/// A score for an arm. Skipping is exact provided that
/// 1. the score never falls as `t` grows, and
/// 2. with 0/1 rewards, no `m` or fewer rewards leave it lower than `m` failures do.
pub trait Index {
    /// Whether each arm is played once before any score counts.
    const OPENS: bool = true;

    /// The part of the score that depends only on `t`, the steps so far.
    fn level(&self, t: f64) -> f64 {
        libm::log(t)
    }

    fn score(&self, mean: f64, pulls: f64, level: f64, sd: f64) -> f64;

    /// The means above which an arm with each number of `pulls` beats `bar`, if the sum that it
    /// needs is convex in between. That allows longer runs than assuming failures, on any rewards.
    fn means_needed(&self, pulls: [f64; 2], level: f64, sd: f64, bar: f64) -> Option<[f64; 2]> {
        let _ = (pulls, level, sd, bar);
        None
    }
}

pub struct IndexPolicy<I> {
    index: I,
    arms: Arms,
    /// Each arm with a bound on its score up to `bounded_until`, largest first.
    /// An arm heard from since the last choice has an infinite bound.
    ranking: Vec<(f64, u32)>,
    bounded_until: u64,
    bound_level: f64,
    /// How far ahead the next run tries to commit.
    reach: u64,
    /// Where the latest run would end if nothing cut it short.
    planned_end: u64,
    tied: Vec<u32>,
    pub rng: Rng,
}

impl<I: Index> IndexPolicy<I> {
    pub fn new(index: I, count: usize, noise: Noise, mut rng: Rng) -> Self {
        Self {
            index,
            arms: Arms::new(count, noise, &mut rng),
            ranking: (0..count as u32).map(|arm| (f64::INFINITY, arm)).collect(),
            bounded_until: 0,
            bound_level: 0.0,
            reach: 1,
            planned_end: 0,
            tied: Vec::new(),
            rng,
        }
    }

    #[inline]
    fn score(&self, arm: u32, level: f64) -> f64 {
        score_of(&self.index, &self.arms.rewards[arm as usize], level, self.arms.sd())
    }

    fn update_bounds(&mut self, step: u64) {
        // An estimated noise moves every score at every step.
        let pooled = self.arms.noise == Noise::Pooled;
        if step > self.bounded_until || pooled {
            self.bounded_until = if pooled { step } else { step + step / 16 };
            self.bound_level = self.index.level((self.bounded_until - 1) as f64);
            let mut last = (u64::MAX, 0.0, 0.0);
            for place in 0..self.ranking.len() {
                self.ranking[place].0 = self.score_unless_same(self.ranking[place].1, self.bound_level, &mut last);
            }
            return self.ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        let heard = self.ranking.iter().take_while(|entry| entry.0 == f64::INFINITY).count();
        for mut place in (0..heard).rev() {
            let arm = self.ranking[place].1;
            let bound = self.score(arm, self.bound_level);
            while let Some(&next) = self.ranking.get(place + 1).filter(|next| next.0 > bound) {
                self.ranking[place] = next;
                place += 1;
            }
            self.ranking[place] = (bound, arm);
        }
    }

    /// Neighbours in the ranking often have the same rewards, and some scores are dear.
    #[inline]
    fn score_unless_same(&self, arm: u32, level: f64, last: &mut (u64, f64, f64)) -> f64 {
        let Rewards { count, sum, .. } = self.arms.rewards[arm as usize];
        if (count, sum) != (last.0, last.1) {
            *last = (count, sum, self.score(arm, level));
        }
        last.2
    }

    /// The best arm at `level`, with ties broken at random in the order of the arms.
    fn best(&mut self, level: f64) -> usize {
        let (mut top, mut last) = (f64::NEG_INFINITY, (u64::MAX, 0.0, 0.0));
        self.tied.clear();
        for &(bound, arm) in &self.ranking {
            if bound < top {
                break;
            }
            let score = self.score_unless_same(arm, level, &mut last);
            if score > top {
                top = score;
                self.tied.clear();
            }
            if score == top {
                self.tied.push(arm);
            }
        }
        let chosen = tie_break(self.tied.len(), &mut self.rng);
        *self.tied.select_nth_unstable(chosen).1 as usize
    }

    /// A run of at most `steps` steps in which one arm beats what any other could score by its end.
    #[inline]
    fn certain_run(&self, t: f64, level: f64, steps: u64) -> Option<Run> {
        let last_level = self.index.level(t + (steps - 1) as f64);
        let (mut leader, mut top, mut bar) = (0, f64::NEG_INFINITY, f64::NEG_INFINITY);
        for &(bound, arm) in &self.ranking {
            if bound <= bar {
                break;
            }
            let score = self.score(arm, last_level);
            (leader, bar, top) = if score > top { (arm, top, score) } else { (leader, bar.max(score), top) };
        }
        // Stay clear of rounding, here and in the numerical scores.
        let (arm, sd) = (&self.arms.rewards[leader as usize], self.arms.sd());
        let bar = bar + 1e-13 * bar.abs() + 1e-11 * sd;
        let (pulls, ahead) = (arm.pulls(), (steps - 1) as f64);
        if let Some([now, then]) = self.index.means_needed([pulls, pulls + ahead], level, sd, bar) {
            let (slack, slope) = (arm.sum - pulls * now, then + (then - now) * pulls / ahead);
            return (slack > 0.0).then(|| Run::of(leader as usize, steps).while_above(slope, slack));
        }
        let survives =
            |failures: f64| self.index.score(arm.sum / (pulls + failures), pulls + failures, level, sd) > bar;
        let now = self.score(leader, level);
        // A failure costs about mean/pulls, which gives a first guess.
        let mut failures = ((now - bar) * pulls / (now + 1e-9)).clamp(0.0, ahead) as u64;
        while failures > 0 && !survives(failures as f64) {
            failures /= 2;
        }
        (now > bar).then(|| Run::of(leader as usize, failures + 1))
    }
}

impl<I: Index> Policy for IndexPolicy<I> {
    #[inline]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        if self.ranking.len() == 1 {
            return Run::of(0, at_most);
        }
        if let Some(arm) = I::OPENS.then(|| self.arms.untried()).flatten() {
            return Run::once(arm);
        }
        self.update_bounds(step);
        if step == self.planned_end {
            self.reach = (2 * self.reach).min(step);
        }
        let t = (step - 1) as f64;
        let (level, steps) = (self.index.level(t), self.reach.min(at_most).min(self.bounded_until + 1 - step));
        if steps > 1 {
            if let Some(run) = self.certain_run(t, level, steps) {
                self.planned_end = step + steps;
                return run;
            }
            self.reach = steps / 2;
        }
        let best = self.best(level);
        self.planned_end = if self.tied.len() == 1 && steps == 1 { step + 1 } else { 0 };
        Run::once(best)
    }

    #[inline]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        // During the opening every bound is infinite already.
        if self.bounded_until > 0 {
            let place = self.ranking.iter().position(|entry| entry.1 as usize == action).unwrap_or(0);
            if place > 0 {
                self.ranking.copy_within(..place, 1);
            }
            self.ranking[0] = (f64::INFINITY, action as u32);
        }
    }
}
