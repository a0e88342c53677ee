//! ε-greedy: the plain mean as an index, with random steps in between.

use rand::RngExt;

use super::engine::{Engine, Index, Levels};
use super::linear::Linear;
use crate::params::{About, Param};
use crate::policy::PolicyKind;
use crate::policy::arms::Noise;
use crate::random::Geometric;
use crate::replicate::{Player, Policy, Rewards, Run};

pub const EPSILON_GREEDY: PolicyKind = PolicyKind {
    about: About {
        name: "epsilon-greedy",
        summary: "the best average, and now and then a random action",
        formula: "with probability epsilon any action, and otherwise the best average; no forced pulls",
        source: "Sutton and Barto (2018), chapter 2",
        params: &[
            Param::new("epsilon", "0.1", "the probability of a random action; 0 is greedy"),
            Param::new("initial", "0", "the estimate of an action that has not been tried"),
        ],
    },
    build: |args, setting, _| {
        let exploring = Geometric::new(args.number("epsilon", 0.0..=1.0)?);
        let (average, actions) =
            (Average { initial: setting.orient(args.number("initial", ..)?, 1.0) }, setting.actions());
        let levels = Levels::new(0);
        Ok(Player::new(move |mut rng| {
            let next_random = 1 + exploring.wait(&mut rng);
            EpsilonGreedy {
                greedy: Linear::new(Engine::new(average, &levels, actions, Noise::Binary, rng)),
                actions,
                exploring,
                next_random,
            }
        }))
    },
};

#[derive(Clone, Copy)]
struct Average {
    initial: f64,
}

impl Index for Average {
    const OPENS: bool = false;

    fn level(&self, _: f64) -> f64 {
        0.0
    }

    fn score(&self, mean: f64, pulls: f64, _: f64) -> f64 {
        if pulls == 0.0 { self.initial } else { mean }
    }

    fn sums_needed(&self, pulls: [f64; 2], _: f64, bar: f64) -> Option<[f64; 2]> {
        Some([pulls[0] * bar, pulls[1] * bar])
    }
}

struct EpsilonGreedy {
    greedy: Linear<Average>,
    actions: usize,
    exploring: Geometric,
    next_random: u64,
}

impl Policy for EpsilonGreedy {
    #[inline(always)]
    fn choose(&mut self, step: u64, at_most: u64) -> Run {
        if step < self.next_random {
            return self.greedy.choose(step, at_most.min(self.next_random - step));
        }
        self.next_random = step + 1 + self.exploring.wait(&mut self.greedy.engine.rng);
        Run::once(self.greedy.engine.rng.random_range(0..self.actions as u32) as usize)
    }

    #[inline(always)]
    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.greedy.observe(action, rewards);
    }
}
