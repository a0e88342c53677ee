//! Indices of the form mean + level·f(pulls), with the level scaled by the noise.
//! All arms are scored in vectors, which is cheaper than working out which need to be.

use super::engine::{Engine, Index};
use crate::policy::arms::Noise;
use crate::random::{Rng, best_of};
use crate::replicate::{Policy, Rewards, Run};
use crate::simd::*;

pub struct Linear<I> {
    pub engine: Engine<I>,
    means: Vec<f64>,
    /// Each arm's f(pulls).
    gains: Vec<f64>,
    scores: Vec<f64>,
    leader: usize,
}

impl<I: Index> Linear<I> {
    pub fn new(index: I, count: usize, noise: Noise, rng: Rng) -> Self {
        let mut means = vec![f64::NEG_INFINITY; padded(count)];
        means[..count].fill(if I::OPENS { 0.0 } else { index.score(0.0, 0.0, 0.0) });
        Self {
            engine: Engine::new(index, count, noise, rng),
            gains: vec![0.0; means.len()],
            scores: means.clone(),
            means,
            leader: 0,
        }
    }

    #[inline(always)]
    fn scores_at<S: Simd>(&self, simd: S, at: usize, level: f64) -> f64x8<S> {
        load(simd, &self.means, at) + load(simd, &self.gains, at) * level
    }

    /// Finds the leader, and then what its rivals could grow to by the end of a run.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, step: u64, at_most: u64) -> Run {
        let ((level, growth), sd) = (self.engine.level_at(step), self.engine.arms.sd());
        for at in (0..self.scores.len()).step_by(LANES) {
            store(self.scores_at(simd, at, level * sd), &mut self.scores, at);
        }
        if at_most == 1 && leads_alone(simd, &self.scores, self.leader) {
            return Run::once(self.leader);
        }
        let (leader, bar) = top_two(simd, &self.scores);
        if bar == self.scores[leader] {
            return Run::once(best_of(simd, &self.scores, &mut self.engine.rng));
        }
        self.leader = leader;
        // Longer runs would lose more to the chord's slack than they save.
        let steps = at_most.min((self.engine.arms.rewards[leader].count / 8).min(2 << (step.ilog2() / 2)) + 2);
        // An estimated noise moves every score at every step.
        if steps == 1 || growth.is_nan() || self.engine.arms.noise == Noise::Pooled {
            return Run::once(leader);
        }
        let (ahead, mut last_bar) = ((steps - 1) as i64 as f64, splat(simd, bar));
        for at in (0..self.scores.len()).step_by(LANES) {
            let scores = self.scores_at(simd, at, (level + growth * ahead) * sd);
            last_bar = is_lane(simd, leader.wrapping_sub(at)).select(last_bar, last_bar.max(scores));
        }
        let last_bar = last_bar.reduce_max();
        // With no rewards the leader's score stays put, and holds until the rising bar meets it.
        let unheard = 0.99 * ahead * (self.scores[leader] - bar) / (last_bar - bar);
        let run = self.engine.run_above(leader, level * sd, [bar, last_bar], steps);
        run.map_or(Run::once(leader), |run| run.if_unheard(unheard.min(1e12) as i64 as u64 + 1))
    }
}

impl<I: Index> Policy for Linear<I> {
    #[inline(always)]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        match self.engine.forced(at_most) {
            Some(run) => run,
            None => vectorized!(simd => self.decide(simd, step, at_most)),
        }
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.engine.arms.observe(action, rewards);
        let heard = &self.engine.arms.rewards[action];
        let (mean, gain) = (heard.mean(), self.engine.index.score(0.0, heard.pulls(), 1.0));
        vectorized!(simd => {
            set_lane(simd, &mut self.means, action, mean);
            set_lane(simd, &mut self.gains, action, gain);
        });
    }
}
