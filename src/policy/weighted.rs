//! Policies that draw an action in proportion to exponential weights.

use std::collections::VecDeque;
use std::f64::consts::E;

use rand::RngExt;

use super::arms::{Arms, Noise};
use super::{PolicyKind, require_binary};
use crate::params::{About, POSITIVE, Param};
use crate::random::Rng;
use crate::replicate::{Player, Policy, Rewards, Run};

pub const SOFTMAX: PolicyKind = PolicyKind {
    about: About {
        name: "softmax",
        summary: "Boltzmann exploration",
        formula: "each action once, then each with probability in proportion to exp(mean / temperature)",
        source: "Sutton and Barto (1998), chapter 2",
        params: &[Param::new("temperature", "0.1", "in the units of the rewards; near 0 is greedy")],
    },
    build: |args, setting, _| {
        let (count, temperature) = (setting.actions(), args.number("temperature", 1e-60..)?);
        Ok(Player::new(move |mut rng| Softmax {
            arms: Arms::new(count, Noise::Binary, &mut rng),
            weights: Weights::new(count),
            coldness: 1.0 / temperature,
            rng,
        }))
    },
};

pub const EXP3: PolicyKind = PolicyKind {
    about: About {
        name: "exp3",
        summary: "exponential weights, for adversarial rewards",
        formula: "p = (1 − gamma) w/Σw + gamma/K; the played action's w grows by exp(gamma·reward/(p K)); 0/1 rewards only",
        source: "Auer, Cesa-Bianchi, Freund and Schapire (2002)",
        params: &[Param::new("gamma", "auto", "the share of uniform play; auto is min(1, sqrt(K ln K / ((e − 1) T)))")],
    },
    build: |args, setting, horizon| {
        require_binary(setting, "softmax")?;
        let (count, arms) = (setting.actions(), setting.actions() as f64);
        let tuned = (arms * libm::log(arms) / ((E - 1.0) * horizon as f64)).sqrt().min(1.0);
        let gamma = args.auto_number("gamma", (POSITIVE.0, std::ops::Bound::Included(1.0)))?.unwrap_or(tuned);
        Ok(Player::new(move |rng| Exp3 { weights: Weights::new(count), gamma, gains: VecDeque::new(), rng }))
    },
};

/// Weights given by their logarithms, summed in blocks so that a draw need not visit them all.
struct Weights {
    logs: Vec<f64>,
    /// exp(log − `base`).
    weights: Vec<f64>,
    block_sums: Vec<f64>,
    block_bits: u32,
    total: f64,
    base: f64,
}

impl Weights {
    fn new(count: usize) -> Self {
        let block_bits = count.ilog2().div_ceil(2).max(2);
        let block_sums = vec![0.0; count.div_ceil(1 << block_bits)];
        let mut weights =
            Self { logs: vec![0.0; count], weights: vec![0.0; count], block_sums, block_bits, total: 0.0, base: 0.0 };
        weights.rebase();
        weights
    }

    #[inline]
    fn set(&mut self, arm: usize, log: f64) {
        self.logs[arm] = log;
        self.weights[arm] = libm::exp(log - self.base);
        let block = arm >> self.block_bits;
        self.block_sums[block] = self.block(block).iter().sum();
        self.total = self.block_sums.iter().sum();
        if !(1e-100..1e100).contains(&self.total) {
            self.rebase();
        }
    }

    /// Measures from the largest logarithm, so that nothing overflows.
    fn rebase(&mut self) {
        self.base = self.logs.iter().fold(f64::MIN, |top, &log| top.max(log));
        self.weights.iter_mut().zip(&self.logs).for_each(|(weight, log)| *weight = libm::exp(log - self.base));
        self.block_sums = self.weights.chunks(1 << self.block_bits).map(|block| block.iter().sum()).collect();
        self.total = self.block_sums.iter().sum();
    }

    fn block(&self, block: usize) -> &[f64] {
        &self.weights[block << self.block_bits..self.weights.len().min((block + 1) << self.block_bits)]
    }

    #[inline]
    fn draw(&self, rng: &mut Rng) -> usize {
        let mut left = rng.random::<f64>() * self.total;
        let mut walk = |weights: &[f64]| {
            let passed = weights[..weights.len() - 1].iter().take_while(|&&weight| {
                let passes = left >= weight;
                left -= if passes { weight } else { 0.0 };
                passes
            });
            passed.count()
        };
        let block = walk(&self.block_sums);
        (block << self.block_bits) + walk(self.block(block))
    }
}

struct Softmax {
    arms: Arms,
    weights: Weights,
    coldness: f64,
    rng: Rng,
}

impl Policy for Softmax {
    fn choose(&mut self, _: u64, _: u64) -> Run {
        Run::once(self.arms.untried().unwrap_or_else(|| self.weights.draw(&mut self.rng)))
    }

    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        self.weights.set(action, self.arms.rewards[action].mean() * self.coldness);
    }
}

struct Exp3 {
    weights: Weights,
    gamma: f64,
    /// For each reward still to come, what a success adds, by the probability at the time of play.
    gains: VecDeque<f64>,
    rng: Rng,
}

impl Policy for Exp3 {
    fn choose(&mut self, _: u64, _: u64) -> Run {
        let (weights, count) = (&self.weights, self.weights.logs.len());
        let uniform = self.rng.random::<f64>() < self.gamma;
        let arm = if uniform { self.rng.random_range(0..count as u32) as usize } else { weights.draw(&mut self.rng) };
        let even = self.gamma * weights.total;
        self.gains.push_back(even / ((1.0 - self.gamma) * weights.weights[arm] * count as f64 + even));
        Run::once(arm)
    }

    fn observe(&mut self, action: usize, reward: Rewards) {
        if let Some(gain) = self.gains.pop_front().filter(|_| reward.sum > 0.0) {
            self.weights.set(action, self.weights.logs[action] + gain);
        }
    }
}
