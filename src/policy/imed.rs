//! IMED. Its index depends on the best average rather than on time, so it has its own skipping.

use super::PolicyKind;
use super::arms::{Arms, NOISE, Noise};
use crate::params::About;
use crate::random::{Rng, one_of_tied};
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
            let unplayed =
                Block { means: Lanes([-1e100; LANES]), ln_pulls: Lanes([f64::INFINITY; LANES]), ..Block::default() };
            let blocks = vec![unplayed; count.div_ceil(LANES)];
            Imed { arms: Arms::new(count, noise, &mut rng), blocks, logs: vec![[0.0; 2]; count], rng }
        }))
    },
};

/// A run stays this far from a change of the least index, which is far beyond rounding.
const CLEARANCE: f64 = 1e-5;

/// Eight arms.
#[derive(Clone, Copy, Default)]
struct Block {
    means: Lanes,
    pulls: Lanes,
    ln_pulls: Lanes,
    /// For 0/1 rewards, p ln p + (1 − p) ln(1 − p).
    entropies: Lanes,
}

struct Imed {
    arms: Arms,
    blocks: Vec<Block>,
    /// Each arm's ln p and ln(1 − p).
    logs: Vec<[f64; 2]>,
    rng: Rng,
}

/// ln p, ln(1 − p) and ln `pulls`, with a finite stand-in for −∞.
#[inline(always)]
fn logs<S: Simd>(simd: S, p: f64, pulls: f64) -> [f64; 3] {
    let values =
        is_lane(simd, 0).select(splat(simd, p), is_lane(simd, 1).select(splat(simd, 1.0 - p), splat(simd, pulls)));
    let logs = values.simd_gt(0.0).select(ln(values), splat(simd, -1e100));
    [logs[0], logs[1], logs[2]]
}

/// The indices if the best average were `best`, negated so that the largest is played.
#[inline(always)]
fn scores<S: Simd>(
    simd: S,
    blocks: &[Block],
    arms: &Arms,
    best: f64,
    [ln_win, ln_loss]: [f64; 2],
) -> impl Iterator<Item = f64x8<S>> + Clone {
    let is_binary = arms.noise == Noise::Binary;
    let precision = (0.5 / (arms.sd() * arms.sd())).min(1e100);
    Mapped(
        blocks.iter(),
        #[inline(always)]
        move |block: &Block| {
            let mean = load(simd, &block.means.0, 0);
            let divergence = if is_binary {
                load(simd, &block.entropies.0, 0) - mean * ln_win + (mean - 1.0) * ln_loss
            } else {
                (mean - best) * (mean - best) * precision
            };
            let divergence = mean.simd_lt(best).select(divergence, splat(simd, 0.0));
            -(load(simd, &block.pulls.0, 0) * divergence + load(simd, &block.ln_pulls.0, 0))
        },
    )
}

impl Imed {
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, at_most: u64) -> Run {
        let means = Mapped(
            self.blocks.iter(),
            #[inline(always)]
            |block: &Block| load(simd, &block.means.0, 0),
        );
        let (leader, best, second_mean) = Podium::of(simd, means).winner();
        let now = scores(simd, &self.blocks, &self.arms, best, self.logs[leader]);
        let (arm, top, runner_up) = Podium::of(simd, now.clone()).winner();
        // Small counts give indices that are equal but for rounding, such as ln 3 and −ln(1 − ⅔).
        if runner_up >= top - 1e-12 {
            return Run::once(one_of_tied(now, top - 1e-12, &mut self.rng));
        }
        if at_most == 1 || self.arms.noise == Noise::Pooled {
            return Run::once(arm);
        }
        let (mean, pulls) = (self.arms.rewards[arm].mean(), self.arms.rewards[arm].pulls());
        let run = if arm == leader {
            self.leaders_run(simd, arm, top - runner_up, second_mean)
        } else {
            self.rivals_run(simd, arm, leader, top - runner_up, -runner_up)
        };
        let Some((steps, lowest)) = run else { return Run::once(arm) };
        Run::of(arm, (steps as u64).min(at_most)).while_above(lowest, (mean - lowest) * pulls)
    }

    /// A number of steps, and an average above which the leader is played for that long: its index is
    /// then ln n, and the others' are at least what they would be against that average.
    #[inline(always)]
    fn leaders_run<S: Simd>(&self, simd: S, arm: usize, margin: f64, second_mean: f64) -> Option<(f64, f64)> {
        let (mean, pulls) = (self.arms.rewards[arm].mean(), self.arms.rewards[arm].pulls());
        let lowest = mean - 0.1 * margin.min(4.0) * self.arms.sd() / pulls.sqrt();
        let lowest = lowest.max(second_mean + 0.01 * (mean - second_mean));
        if lowest >= mean {
            return None;
        }
        let [ln_win, ln_loss, _] = logs(simd, lowest, 1.0);
        let bar = -Podium::of(simd, scores(simd, &self.blocks, &self.arms, lowest, [ln_win, ln_loss])).best_but(arm);
        Some((exp(splat(simd, bar.min(100.0) - CLEARANCE))[0] - pulls, lowest))
    }

    /// The same for another arm, whose rewards can only raise the others' indices, the least of which is `bar`.
    #[inline(always)]
    fn rivals_run<S: Simd>(&self, simd: S, arm: usize, leader: usize, margin: f64, bar: f64) -> Option<(f64, f64)> {
        let (mean, pulls) = (self.arms.rewards[arm].mean(), self.arms.rewards[arm].pulls());
        let (best, is_binary) = (self.arms.rewards[leader].mean(), self.arms.noise == Noise::Binary);
        let variance = if is_binary { best * (1.0 - best) } else { self.arms.sd() * self.arms.sd() };
        // About three quarters of the margin go to a fall of the average, and the rest to more pulls.
        let lowest = best - ((best - mean) * (best - mean) + 1.5 * margin * variance / pulls).sqrt();
        if (mean - lowest) * pulls <= self.arms.sd() || (is_binary && lowest <= 0.0) || variance == 0.0 {
            return None;
        }
        let ([ln_win, ln_loss, ln_pulls], [best_win, best_loss]) = (logs(simd, lowest, pulls), self.logs[leader]);
        let divergence = match is_binary {
            true => lowest * (ln_win - best_win) + (1.0 - lowest) * (ln_loss - best_loss),
            false => 0.5 * (best - lowest) * (best - lowest) / variance,
        };
        Some(((bar - CLEARANCE - ln_pulls - pulls * divergence) / (divergence + 1.0 / pulls), lowest))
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
        let block = &mut self.blocks[action / LANES];
        vectorized!(simd => {
            let [ln_win, ln_loss, ln_pulls] = logs(simd, mean, pulls);
            self.logs[action] = [ln_win, ln_loss];
            set_lane(simd, &mut block.means.0, action % LANES, mean);
            set_lane(simd, &mut block.pulls.0, action % LANES, pulls);
            set_lane(simd, &mut block.ln_pulls.0, action % LANES, ln_pulls);
            set_lane(simd, &mut block.entropies.0, action % LANES, mean * ln_win + (1.0 - mean) * ln_loss);
        });
    }
}
