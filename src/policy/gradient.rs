//! Finite-difference ascent with restarts.

use std::collections::VecDeque;

use rand::RngExt;

use super::{PolicyKind, require_coordinates};
use crate::params::{About, POSITIVE, Param};
use crate::problem::Space;
use crate::random::Rng;
use crate::replicate::{Player, Policy, Rewards, Run};

pub const GRADIENT: PolicyKind = PolicyKind {
    about: About {
        name: "gradient",
        summary: "finite-difference ascent with restarts",
        formula: "from a random point, probe half a step to each side along every axis, and move one step up that slope; \
                  halve the step when the slope turns back, and restart when it is finer than the grid. Every probe is a play",
        source: "Kiefer and Wolfowitz (1952), with Kesten's (1958) rule for the step",
        params: &[Param::new("step", "0.2", "the first step, as a share of each coordinate's range")],
    },
    build: |args, setting, _| {
        require_coordinates(setting)?;
        let (space, first_step) =
            (setting.space.clone(), args.number("step", (POSITIVE.0, std::ops::Bound::Included(1.0)))?);
        Ok(Player::new(move |rng| {
            let dimensions = space.bounds().len();
            let mut climber = Climber {
                spacing: space.spacing(),
                space: space.clone(),
                first_step,
                step: first_step,
                position: vec![0.0; dimensions],
                heading: vec![0.0; dimensions],
                probes: vec![(0, 0.0); 2 * dimensions],
                next_probe: 0,
                round: 0,
                pending: VecDeque::new(),
                side: 1.0,
                rng,
            };
            climber.restart();
            climber
        }))
    },
};

/// Positions and steps are shares of each coordinate's range.
struct Climber {
    space: Space,
    spacing: f64,
    first_step: f64,
    step: f64,
    position: Vec<f64>,
    heading: Vec<f64>,
    /// For each axis, the action and reward on one side of the position, then on the other.
    probes: Vec<(usize, f64)>,
    next_probe: usize,
    /// Counts positions, so that late rewards for an earlier one are not taken for this one's.
    round: u64,
    /// The round and probe of each reward still to come.
    pending: VecDeque<(u64, usize)>,
    /// −1 if the upper side is probed first.
    side: f64,
    rng: Rng,
}

impl Climber {
    fn restart(&mut self) {
        self.position.fill_with(|| self.rng.random());
        self.heading.fill(0.0);
        self.side = if self.rng.random() { 1.0 } else { -1.0 };
        self.step = self.first_step.max(self.spacing);
        self.place_probes();
    }

    fn place_probes(&mut self) {
        // More than half the spacing, so that the two sides are different actions even at an edge.
        let reach = (self.step / 2.0).max(0.6 * self.spacing) * self.side;
        for (probe, slot) in self.probes.iter_mut().enumerate() {
            let centre = self.position[probe / 2];
            self.position[probe / 2] = (centre + [-reach, reach][probe % 2]).clamp(0.0, 1.0);
            *slot = (self.space.nearest(&self.position), 0.0);
            self.position[probe / 2] = centre;
        }
        (self.round, self.next_probe) = (self.round + 1, 0);
    }

    fn climb(&mut self) {
        let (mut agreement, mut length) = (0.0, 0.0);
        for ((heading, pair), &position) in self.heading.iter_mut().zip(self.probes.chunks_exact(2)).zip(&self.position)
        {
            let rise = (pair[1].1 - pair[0].1) * self.side;
            let blocked = position == if rise > 0.0 { 1.0 } else { 0.0 };
            let rise = if blocked { 0.0 } else { rise };
            agreement += rise * std::mem::replace(heading, rise);
            length += rise * rise;
        }
        if agreement < 0.0 || length == 0.0 {
            self.step /= 2.0;
        }
        if self.step < self.spacing / 2.0 {
            return self.restart();
        }
        let stride = if length > 0.0 { self.step / length.sqrt() } else { 0.0 };
        for (position, heading) in self.position.iter_mut().zip(&self.heading) {
            *position = (*position + stride * heading).clamp(0.0, 1.0);
        }
        self.place_probes();
    }
}

impl Policy for Climber {
    #[inline(always)]
    fn choose(&mut self, _: u64, _: u64) -> Run {
        let probe = self.next_probe;
        self.next_probe = if probe + 1 == self.probes.len() { 0 } else { probe + 1 };
        self.pending.push_back((self.round, probe));
        Run::once(self.probes[probe].0)
    }

    #[inline(always)]
    fn observe(&mut self, _: usize, reward: Rewards) {
        if let Some((_, probe)) = self.pending.pop_front().filter(|&(round, _)| round == self.round) {
            self.probes[probe].1 = reward.sum;
            if probe + 1 == self.probes.len() {
                self.climb();
            }
        }
    }
}
