//! The user's own index, as a formula.

use super::PolicyKind;
use super::arms::{Arms, NOISE, Noise};
use crate::params::{About, Param};
use crate::random::{Dice, Purpose, Streams, best_of};
use crate::replicate::{Player, Policy, Rewards, Run, abort};
use crate::simd::*;
use crate::syntax::{Formula, Machine, WIDTH};

/// Those that all arms share, then an arm's statistics, then the random draws.
const VARIABLES: [&str; 10] = ["t", "T", "K", "noise", "mean", "n", "sum", "var", "u", "z"];
const STATISTICS: usize = 4;
const VARIANCE: usize = 7;
const UNIFORM: usize = 8;
const NORMAL: usize = 9;

pub const INDEX: PolicyKind = PolicyKind {
    about: About {
        name: "index",
        summary: "your own index rule, as a formula",
        formula: "each action once, then the largest score. It may use the arm's mean, n, sum and var (divided by n); \
                  t (steps so far), T (the horizon), K (the arms) and noise (½ on 0/1 rewards); \
                  and u and z, a uniform and a normal draw for each arm at each step",
        source: "",
        params: &[Param::formula("score", "for example \"mean+sqrt(2*ln(t)/n)\""), NOISE],
    },
    build: |args, setting, horizon| {
        let (formula, noise, count) =
            (args.formula("score", &VARIABLES)?, Noise::read(args, setting)?, setting.actions());
        // Arms that have paid 0 or 1 once each are the likeliest place for a formula to fail.
        let mut trial = Scorer::new(&formula, 2, horizon);
        trial.set(0, &Rewards::one(1.0));
        trial.set(1, &Rewards::one(if noise == Noise::Binary { 0.0 } else { 1.0 }));
        let dice = &mut Dice::new(Streams { seed: 0, replicate: 0 }.open(Purpose::Policy));
        if let Some(arm) = vectorized!(simd => trial.score(simd, count.max(2) as f64, count as f64, 0.5, dice)) {
            return Err(
                args.invalid("score", format!("is not a number at t={}, {}", count.max(2), trial.describe(arm)))
            );
        }
        Ok(Player::new(move |mut rng| {
            let arms = Arms::new(count, noise, &mut rng);
            UserIndex { arms, scorer: Scorer::new(&formula, count, horizon), leader: 0, dice: Dice::new(rng) }
        }))
    },
};

struct Scorer {
    machine: Machine,
    uses: [bool; VARIABLES.len()],
    /// For each sixteen arms, their mean, n, sum and var.
    statistics: Vec<[[f64; WIDTH]; 4]>,
    arms: usize,
    scores: Vec<f64>,
}

impl Scorer {
    fn new(formula: &Formula, arms: usize, horizon: u64) -> Self {
        let mut machine = Machine::new(formula, STATISTICS);
        *machine.variable(1) = [horizon as f64; WIDTH];
        let (uses, statistics) =
            (std::array::from_fn(|variable| formula.uses(variable)), vec![[[1.0; WIDTH]; 4]; arms.div_ceil(WIDTH)]);
        Self { machine, uses, statistics, arms, scores: vec![0.0; arms.next_multiple_of(WIDTH)] }
    }

    #[inline]
    fn set(&mut self, arm: usize, rewards: &Rewards) {
        let variance = if self.uses[VARIANCE] { rewards.spread() / rewards.pulls() } else { 0.0 };
        for (column, value) in
            self.statistics[arm / WIDTH].iter_mut().zip([rewards.mean(), rewards.pulls(), rewards.sum, variance])
        {
            column[arm % WIDTH] = value;
        }
    }

    /// Scores every arm, and returns one whose score is not a number.
    #[inline(always)]
    fn score<S: Simd>(&mut self, simd: S, t: f64, arms: f64, noise: f64, dice: &mut Dice) -> Option<usize> {
        for (variable, value) in [(0, t), (2, arms), (3, noise)] {
            *self.machine.variable(variable) = [value; WIDTH];
        }
        self.machine.prepare(simd);
        for (block, statistics) in self.statistics.iter().enumerate() {
            for (offset, column) in statistics.iter().enumerate() {
                if self.uses[STATISTICS + offset] {
                    *self.machine.variable(STATISTICS + offset) = *column;
                }
            }
            for at in [0, LANES].into_iter().filter(|_| self.uses[UNIFORM]) {
                store(dice.uniforms(simd), self.machine.variable(UNIFORM), at);
            }
            if self.uses[NORMAL] {
                dice.fill_normal(simd, self.machine.variable(NORMAL));
            }
            let used = (self.arms - block * WIDTH).min(WIDTH);
            let values = self.machine.run(simd, used);
            for at in [0, LANES] {
                let real = f64x8::from_fn(simd, |lane| (at + lane) as f64).simd_lt(used as f64);
                let scores = real.select(load(simd, values, at), splat(simd, f64::NEG_INFINITY));
                if let Some(lane) = lanes_of(scores.is_nan().to_bitmask()).next() {
                    return Some(block * WIDTH + at + lane);
                }
                // An arm that scores −∞ must still come before the padding.
                store(real.select(scores.max(f64::MIN), scores), &mut self.scores, block * WIDTH + at);
            }
        }
        None
    }

    fn describe(&self, arm: usize) -> String {
        let [mean, pulls, ..] = self.statistics[arm / WIDTH].map(|column| column[arm % WIDTH]);
        format!("n={pulls}, mean={mean}")
    }
}

struct UserIndex {
    arms: Arms,
    scorer: Scorer,
    leader: usize,
    dice: Dice,
}

impl Policy for UserIndex {
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        if self.scorer.arms == 1 {
            return Run::of(0, at_most);
        }
        if let Some(arm) = self.arms.untried() {
            return Run::once(arm);
        }
        let (t, sd) = ((step - 1) as f64, self.arms.sd());
        vectorized!(simd => {
            if let Some(arm) = self.scorer.score(simd, t, self.scorer.arms as f64, sd, &mut self.dice) {
                abort(format!("`score` is not a number at t={t}, {}", self.scorer.describe(arm)));
            }
            // As a branch, the usual case lets the CPU start on the next step before this one is done.
            let (scores, mut rivals) = (&self.scorer.scores, 0);
            for at in (0..scores.len()).step_by(LANES) {
                rivals += load(simd, scores, at).simd_ge(scores[self.leader]).to_bitmask().count_ones();
            }
            if rivals > 1 {
                self.leader = best_of(simd, scores, &mut self.dice.rng);
            }
        });
        Run::once(self.leader)
    }

    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        self.scorer.set(action, &self.arms.rewards[action]);
    }
}
