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
        let mut trial = Scorer::new(&formula, 2, [horizon as f64, count as f64]);
        trial.set(0, &Rewards::one(1.0));
        trial.set(1, &Rewards::one(if noise == Noise::Binary { 0.0 } else { 1.0 }));
        let (t, dice) = (count.max(2) as u64, &mut Dice::new(Streams { seed: 0, replicate: 0 }.open(Purpose::Policy)));
        vectorized!(simd => trial.best(simd, t, 0.5, dice));
        if let Some(fault) = trial.fault(t) {
            return Err(args.invalid("score", fault));
        }
        Ok(Player::new(move |mut rng| {
            let arms = Arms::new(count, noise, &mut rng);
            UserIndex {
                arms,
                scorer: Scorer::new(&formula, count, [horizon as f64, count as f64]),
                dice: Dice::new(rng),
            }
        }))
    },
};

struct Scorer {
    machine: Machine,
    uses: [bool; VARIABLES.len()],
    /// The t of the machine's first shared lane, and the noise that it was prepared with.
    prepared: (u64, f64),
    /// For each sixteen arms, their mean, n, sum and var.
    statistics: Vec<[[f64; WIDTH]; 4]>,
    arms: usize,
    scores: Vec<f64>,
    leader: usize,
}

impl Scorer {
    fn new(formula: &Formula, arms: usize, [horizon, count]: [f64; 2]) -> Self {
        let mut machine = Machine::new(formula, STATISTICS);
        (*machine.variable(1), *machine.variable(2)) = ([horizon; WIDTH], [count; WIDTH]);
        let (uses, blocks) = (std::array::from_fn(|variable| formula.uses(variable)), arms.div_ceil(WIDTH));
        let (statistics, scores) = (vec![[[1.0; WIDTH]; 4]; blocks], vec![0.0; blocks * WIDTH]);
        Self { machine, uses, prepared: (0, f64::NAN), statistics, arms, scores, leader: 0 }
    }

    #[inline(always)]
    fn set(&mut self, arm: usize, rewards: &Rewards) {
        let variance = if self.uses[VARIANCE] { rewards.spread() / rewards.pulls() } else { 0.0 };
        let columns = &mut self.statistics[arm / WIDTH];
        let values = [rewards.mean(), rewards.pulls(), rewards.sum, variance];
        vectorized!(simd => for (column, value) in columns.iter_mut().zip(values) {
            set_lane(simd, column, arm % WIDTH, value);
        });
    }

    /// The arm with the best score, or `None` if some score is not a number.
    #[inline(always)]
    fn best<S: Simd>(&mut self, simd: S, t: u64, noise: f64, dice: &mut Dice) -> Option<usize> {
        if t - self.prepared.0 >= WIDTH as u64 || (noise != self.prepared.1 && (self.uses[3] || self.prepared.0 == 0)) {
            *self.machine.variable(0) = std::array::from_fn(|lane| t as f64 + lane as f64);
            *self.machine.variable(3) = [noise; WIDTH];
            self.machine.prepare(simd);
            self.prepared = (t, noise);
        }
        self.machine.select(simd, (t - self.prepared.0) as usize);
        for (block, (statistics, scores)) in self.statistics.iter().zip(self.scores.chunks_exact_mut(WIDTH)).enumerate()
        {
            for (offset, column) in statistics.iter().enumerate() {
                if self.uses[STATISTICS + offset] {
                    let variable = self.machine.variable(STATISTICS + offset);
                    store(load(simd, column, 0), variable, 0);
                    store(load(simd, column, LANES), variable, LANES);
                }
            }
            if self.uses[UNIFORM] {
                store(dice.uniforms(simd), self.machine.variable(UNIFORM), 0);
                store(dice.uniforms(simd), self.machine.variable(UNIFORM), LANES);
            }
            if self.uses[NORMAL] {
                dice.fill_normal(simd, self.machine.variable(NORMAL));
            }
            let used = self.arms - block * WIDTH;
            let values = self.machine.run(simd, used);
            for at in [0, LANES] {
                let is_arm = f64x8::from_fn(simd, |lane| (at + lane) as f64).simd_lt(used as i32 as f64);
                store(is_arm.select(load(simd, values, at), splat(simd, f64::NEG_INFINITY)), scores, at);
            }
        }
        if !leads_alone(simd, &self.scores, self.leader) {
            let real = &mut self.scores[..self.arms];
            if real.iter().any(|score| score.is_nan()) {
                return None;
            }
            // An arm that scores −∞ must still come before the padding.
            real.iter_mut().for_each(|score| *score = score.max(f64::MIN));

            self.leader = best_of(simd, &self.scores, &mut dice.rng);
        }
        Some(self.leader)
    }

    fn fault(&self, t: u64) -> Option<String> {
        let arm = self.scores[..self.arms].iter().position(|score| score.is_nan())?;
        let [mean, pulls, ..] = self.statistics[arm / WIDTH].map(|column| column[arm % WIDTH]);
        Some(format!("is not a number at t={t}, n={pulls}, mean={mean}"))
    }
}

struct UserIndex {
    arms: Arms,
    scorer: Scorer,
    dice: Dice,
}

impl Policy for UserIndex {
    #[inline(always)]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        if self.scorer.arms == 1 {
            return Run::of(0, at_most);
        }
        if let Some(arm) = self.arms.untried() {
            return Run::once(arm);
        }
        let best = vectorized!(simd => self.scorer.best(simd, step - 1, self.arms.sd(), &mut self.dice));
        Run::once(best.unwrap_or_else(|| abort(format!("`score` {}", self.scorer.fault(step - 1).unwrap_or_default()))))
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        self.scorer.set(action, &self.arms.rewards[action]);
    }
}
