//! The whole `regretlab` command, with one more policy.
//!
//! `cargo run --release --example own_policy -- run --problem 'bernoulli(arms=5)' --policy patient --policy thompson`

use regretlab::rand::RngExt;
use regretlab::{About, Invalid, Law, Param, Player, Policy, PolicyKind, Registry, Rewards, Rng, Run};

struct Patient {
    arms: usize,
    patience: u64,
    arm: usize,
    losses: u64,
    rng: Rng,
}

impl Policy for Patient {
    fn choose(&mut self, _step: u64, _at_most: u64) -> Run {
        if self.losses >= self.patience {
            (self.arm, self.losses) = (self.rng.random_range(0..self.arms), 0);
        }
        Run::once(self.arm)
    }

    fn observe(&mut self, action: usize, reward: Rewards) {
        // Under --batch or --delay, a reward may be for an arm that was left already.
        if action == self.arm {
            self.losses = if reward.sum > 0.0 { 0 } else { self.losses + 1 };
        }
    }
}

const PATIENT: PolicyKind = PolicyKind {
    about: About {
        name: "patient",
        summary: "win, stay; keep losing, shift",
        formula: "a random arm, until it has lost `patience` times in a row",
        source: "",
        params: &[Param::new("patience", "3", "the losses in a row that end a stay")],
    },
    build: |args, setting, _horizon| {
        if setting.law != Law::Bernoulli {
            return Err(Invalid::new("needs 0/1 rewards; use `ucb` instead"));
        }
        let (arms, patience) = (setting.actions(), args.count("patience", 1..=1000)?);
        Ok(Player::new(move |rng| Patient { arms, patience, arm: 0, losses: patience, rng }))
    },
};

fn main() -> std::process::ExitCode {
    regretlab::main(&Registry::default().with_policy(PATIENT))
}
