//! Indices of the form mean + level·f(pulls), with the level scaled by the noise.
//! All arms are scored in vectors, which is cheaper than working out which need to be.

use super::engine::{Engine, Index};
use crate::policy::arms::Noise;
use crate::policy::scores::Scores;
use crate::replicate::{Policy, Rewards, Run};
use crate::simd::*;

/// A line under pulls·f(pulls), the bonus that an arm's sum gets for each unit of level.
/// It is drawn when the arm is heard from, so that a run need not wait for it.
#[derive(Clone, Copy, Default)]
struct Chord {
    start: f64,
    slope: f64,
    /// For how many more pulls it holds.
    span: u64,
}

pub struct Linear<I> {
    pub engine: Engine<I>,
    /// An arm's gain is its f(pulls).
    scores: Scores,
    chords: Vec<Chord>,
    leader: usize,
}

impl<I: Index> Linear<I> {
    pub fn new(engine: Engine<I>) -> Self {
        let (count, untried) =
            (engine.arms.rewards.len(), if I::OPENS { 0.0 } else { engine.index.score(0.0, 0.0, 0.0) });
        Self { scores: Scores::new(count, untried), chords: vec![Chord::default(); count], engine, leader: 0 }
    }

    /// Finds the leader, and the sums with which it stays ahead of what its rivals could grow to.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, step: u64, at_most: u64) -> Run {
        let ((level, growth), sd) = (self.engine.level_at(step), self.engine.arms.sd());
        let (level, growth) = (level * sd, growth * sd);
        if at_most == 1 && self.scores.is_led_by(simd, level, self.leader) {
            return Run::once(self.leader);
        }
        let (leader, top, bar) = self.scores.best(simd, level, &mut self.engine.rng);
        self.leader = leader;
        // An estimated noise moves every score at every step.
        if at_most == 1 || bar == top || growth.is_nan() || self.engine.arms.noise == Noise::Pooled {
            return Run::once(leader);
        }
        // The rivals' best is convex in the level, so it too stays below its chord.
        let most_ahead = (at_most - 1).min(span_after(step));
        let last = Podium::of(simd, self.scores.at(simd, level + growth * most_ahead as i64 as f64));
        let rise = (last.best_but(leader) - bar) * (1.0 / most_ahead as i64 as f64);

        let (arm, chord) = (&self.engine.arms.rewards[leader], self.chords[leader]);
        let (ahead, clear_bar) = (most_ahead.min(chord.span), bar + self.engine.clearance(bar));
        let slack = arm.sum + level * chord.start - arm.pulls() * clear_bar;
        let slope = (clear_bar - level * chord.slope) + rise * (arm.count + ahead) as i64 as f64;
        if slack <= 0.0 {
            return Run::once(leader);
        }
        // With no rewards the leader's score stays put, and holds until the rising bar meets it.
        Run::of(leader, ahead + 1).while_above(slope, slack).if_unheard(0.99 * (top - bar) / rise)
    }
}

/// About twice the square root. Longer chords would lose more to their slack than they save.
#[inline(always)]
fn span_after(count: u64) -> u64 {
    2 << (count.ilog2() / 2)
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
        let (heard, index) = (&self.engine.arms.rewards[action], &self.engine.index);
        let (mean, gain) = (heard.mean(), index.score(0.0, heard.pulls(), 1.0));
        vectorized!(simd => self.scores.set(simd, action, mean, gain));

        let span = (heard.count / 4 + 2).min(2 * span_after(heard.count));
        let pulls = [heard.pulls(), (heard.count + span) as i64 as f64];
        if let Some([now, then]) = index.sums_needed(pulls, 1.0, 0.0) {
            self.chords[action] = Chord { start: -now, slope: (now - then) / span as i64 as f64, span };
        }
    }
}
