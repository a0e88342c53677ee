//! IMED. Its index depends on the best average rather than on time, so it has its own skipping.

use libm::{exp, log, log1p};

use super::PolicyKind;
use super::arms::{Arms, NOISE, Noise};
use crate::params::About;
use crate::random::{Rng, best_of};
use crate::replicate::{Player, Policy, Rewards, Run};
use crate::simd::*;

pub const IMED: PolicyKind = PolicyKind {
    about: About {
        name: "imed",
        summary: "indexed minimum empirical divergence",
        formula: "each action once, then the least n·KL(mean, best mean) + ln n; \
                  on other than 0/1 rewards KL is (mean − best mean)²/(2 noise²)",
        source: "Honda and Takemura (2015)",
        params: &[NOISE],
    },
    build: |args, setting, _| {
        let (count, noise) = (setting.actions(), Noise::read(args, setting)?);
        Ok(Player::new(move |mut rng| {
            let column = |value| vec![value; padded(count)];
            let arms = Arms::new(count, noise, &mut rng);
            let (means, ln_pulls) = (column(-1e100), column(f64::INFINITY));
            Imed { arms, means, pulls: column(0.0), ln_pulls, entropies: column(0.0), scores: column(0.0), rng }
        }))
    },
};

struct Imed {
    arms: Arms,
    means: Vec<f64>,
    pulls: Vec<f64>,
    ln_pulls: Vec<f64>,
    /// For 0/1 rewards, p ln p + (1 − p) ln(1 − p).
    entropies: Vec<f64>,
    /// The indices, negated so that the largest is played.
    scores: Vec<f64>,
    rng: Rng,
}

impl Imed {
    /// Scores every arm as if the best average were `best`.
    #[inline(always)]
    fn score_against<S: Simd>(&mut self, simd: S, best: f64) {
        let binary = self.arms.noise == Noise::Binary;
        let (ln_win, ln_loss) = if binary { (log(best).max(-1e100), log1p(-best).max(-1e100)) } else { (0.0, 0.0) };
        let precision = (0.5 / (self.arms.sd() * self.arms.sd())).min(1e100);
        for at in (0..self.scores.len()).step_by(LANES) {
            let mean = load(simd, &self.means, at);
            let divergence = if binary {
                load(simd, &self.entropies, at) - mean * ln_win + (mean - 1.0) * ln_loss
            } else {
                (mean - best) * (mean - best) * precision
            };
            let divergence = mean.simd_lt(best).select(divergence, splat(simd, 0.0));
            store(-(load(simd, &self.pulls, at) * divergence + load(simd, &self.ln_pulls, at)), &mut self.scores, at);
        }
    }

    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, at_most: u64) -> Run {
        let best = largest(simd, &self.means);
        self.score_against(simd, best);
        // Small counts give indices that are equal but for rounding, such as ln 3 and −ln(1 − ⅔).
        let tied = largest(simd, &self.scores) - 1e-12;
        for at in (0..self.scores.len()).step_by(LANES) {
            store(load(simd, &self.scores, at).min(tied), &mut self.scores, at);
        }
        let arm = best_of(simd, &self.scores, &mut self.rng);
        if self.means[arm] < best || at_most == 1 || self.arms.noise == Noise::Pooled {
            return Run::once(arm);
        }
        // While the leader's average stays above `lowest`, its index is ln n, and the others' are
        // at least what they would be against `lowest`.
        set_lane(simd, &mut self.scores, arm, f64::NEG_INFINITY);
        let (pulls, margin) = (self.pulls[arm], -largest(simd, &self.scores) - self.ln_pulls[arm]);
        let lowest = best - 0.1 * margin.min(4.0) * self.arms.sd() / pulls.sqrt();
        let runner_up = top_two(simd, &self.means).1;
        if lowest <= runner_up.max(if self.arms.noise == Noise::Binary { 0.0 } else { f64::MIN }) {
            return Run::once(arm);
        }
        self.score_against(simd, lowest);
        set_lane(simd, &mut self.scores, arm, f64::NEG_INFINITY);
        let steps = exp(-largest(simd, &self.scores) - 1e-6) - pulls;
        Run::of(arm, (steps as u64).min(at_most)).while_above(lowest, (best - lowest) * pulls)
    }
}

impl Policy for Imed {
    #[inline(always)]
    fn choose(&mut self, _: u64, at_most: u64) -> Run {
        match self.arms.untried() {
            Some(arm) => Run::once(arm),
            None => vectorized!(simd => self.decide(simd, at_most)),
        }
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        let (mean, pulls) = (self.arms.rewards[action].mean(), self.arms.rewards[action].pulls());
        let part = |p: f64| if p > 0.0 { p * log(p) } else { 0.0 };
        let entropy = if self.arms.noise == Noise::Binary { part(mean) + part(1.0 - mean) } else { 0.0 };
        let ln_pulls = log(pulls);
        vectorized!(simd => {
            set_lane(simd, &mut self.means, action, mean);
            set_lane(simd, &mut self.pulls, action, pulls);
            set_lane(simd, &mut self.ln_pulls, action, ln_pulls);
            set_lane(simd, &mut self.entropies, action, entropy);
        });
    }
}
