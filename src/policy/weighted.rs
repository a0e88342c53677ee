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
        Ok(Player::new(move |rng| Exp3 {
            weights: Weights::new(count),
            gamma,
            exact: vec![1.0; count],
            total: arms,
            shares: VecDeque::new(),
            rng,
        }))
    },
};

/// How far above a logarithm its ceiling is set. It is set again at twice that, or at none.
const HEADROOM: f64 = 0.06;

/// Weights given by their logarithms. A draw proposes by ceilings on them, which seldom need to
/// move, and accepts with the weight's share of its ceiling.
struct Weights {
    logs: Vec<f64>,
    ceilings: Vec<f64>,
    /// exp(ceiling − `base`), and their running sums.
    proposals: Vec<f64>,
    sums: Vec<f64>,
    base: f64,
    /// The first running sum that is out of date.
    stale: usize,
}

impl Weights {
    fn new(count: usize) -> Self {
        let zeros = vec![0.0; count];
        Self {
            logs: zeros.clone(),
            ceilings: zeros.clone(),
            proposals: vec![1.0; count],
            sums: zeros,
            base: 0.0,
            stale: 0,
        }
    }

    #[inline(always)]
    fn set(&mut self, arm: usize, log: f64) {
        self.logs[arm] = log;
        if !(0.0..2.0 * HEADROOM).contains(&(self.ceilings[arm] - log)) {
            self.ceilings[arm] = log + HEADROOM;
            self.proposals[arm] = libm::exp(self.ceilings[arm] - self.base);
            self.stale = self.stale.min(arm);
        }
    }

    fn add_up(&mut self) {
        let mut total = self.stale.checked_sub(1).map_or(0.0, |last| self.sums[last]);
        for (sum, proposal) in self.sums[self.stale..].iter_mut().zip(&self.proposals[self.stale..]) {
            total += proposal;
            *sum = total;
        }
        self.stale = self.sums.len();
        if !(1e-100..1e100).contains(&total) {
            // Measuring from the largest logarithm keeps the weights in range.
            self.base = self.ceilings.iter().fold(f64::MIN, |top, &ceiling| top.max(ceiling));
            self.proposals = self.ceilings.iter().map(|ceiling| libm::exp(ceiling - self.base)).collect();
            self.stale = 0;
            self.add_up();
        }
    }

    #[inline(always)]
    fn draw(&mut self, rng: &mut Rng) -> usize {
        if self.stale < self.sums.len() {
            self.add_up();
        }
        loop {
            let (total, earlier) = self.sums.split_last().unwrap_or((&0.0, &[]));
            let mark = rng.random::<f64>() * total;
            // Counting has no chain of dependent steps, which beats a search among few arms.
            let arm = if earlier.len() < 32 {
                earlier.iter().filter(|&&sum| sum <= mark).count()
            } else {
                earlier.partition_point(|&sum| sum <= mark)
            };
            let (excess, chance) = (self.logs[arm] - self.ceilings[arm], rng.random::<f64>());
            if chance < 1.0 + excess || chance < libm::exp(excess) {
                return arm;
            }
        }
    }
}

struct Softmax {
    arms: Arms,
    weights: Weights,
    coldness: f64,
    rng: Rng,
}

impl Policy for Softmax {
    #[inline(always)]
    fn choose(&mut self, _: u64, _: u64) -> Run {
        Run::once(self.arms.untried().unwrap_or_else(|| self.weights.draw(&mut self.rng)))
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms.observe(action, rewards);
        self.weights.set(action, self.arms.rewards[action].mean() * self.coldness);
    }
}

struct Exp3 {
    weights: Weights,
    gamma: f64,
    /// The weights themselves, up to a common factor, and their sum.
    exact: Vec<f64>,
    total: f64,
    /// For each reward still to come, its arm's weight and the total at the time of play.
    shares: VecDeque<(f64, f64)>,
    rng: Rng,
}

impl Policy for Exp3 {
    #[inline(always)]
    fn choose(&mut self, _: u64, _: u64) -> Run {
        let uniform = self.rng.random::<f64>() < self.gamma;
        let arm = if uniform {
            self.rng.random_range(0..self.exact.len() as u32) as usize
        } else {
            self.weights.draw(&mut self.rng)
        };
        self.shares.push_back((self.exact[arm], self.total));
        Run::once(arm)
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, reward: Rewards) {
        let Some((weight, total)) = self.shares.pop_front().filter(|_| reward.sum > 0.0) else { return };
        let even = self.gamma * total;
        let gain = even / ((1.0 - self.gamma) * weight * self.exact.len() as f64 + even);
        self.weights.set(action, self.weights.logs[action] + gain);
        let growth = self.exact[action] * libm::expm1(gain);
        self.exact[action] += growth;
        self.total += growth;
        if self.total > 1e20 {
            let top = self.weights.logs.iter().fold(f64::MIN, |top, &log| top.max(log));
            self.exact = self.weights.logs.iter().map(|log| libm::exp(log - top)).collect();
            self.total = self.exact.iter().sum();
        }
    }
}
