//! The draws of the leader and its hot rivals, made eight steps ahead.
//!
//! A reward does not spoil the draws that have not been looked at: they are carried over to the
//! new posterior.

use super::posterior::Posterior;
use crate::random::Dice;
use crate::replicate::Rewards;
use crate::simd::*;

struct Member<P: Posterior> {
    arm: usize,
    ahead: P::Ahead,
    draws: Lanes,
}

/// The leader has the first place.
pub struct Hot<P: Posterior> {
    members: Vec<Member<P>>,
    /// For each step, the best rival's draw, and its arm.
    best: Lanes,
    best_arms: [u64; LANES],
    /// The lane that the next step uses.
    lane: usize,
}

impl<P: Posterior> Hot<P> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { members: Vec::with_capacity(capacity), best: Lanes::default(), best_arms: [0; LANES], lane: LANES }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }

    /// Adds an arm, and returns its place.
    pub fn push(&mut self, arm: usize) -> usize {
        self.members.push(Member { arm, ahead: P::Ahead::default(), draws: Lanes::default() });
        self.lane = LANES;
        self.members.len() - 1
    }

    /// For how many more steps there are draws.
    #[inline(always)]
    pub fn steps_left(&self) -> usize {
        LANES - self.lane
    }

    #[inline(always)]
    pub fn draw_ahead<S: Simd>(&mut self, simd: S, arms: &[P], dice: &mut Dice) {
        for member in &mut self.members {
            member.ahead = arms[member.arm].draw_ahead(simd, dice);
            member.draws.0 = arms[member.arm].draws(simd, &member.ahead).to_array();
        }
        self.lane = 0;
        self.rank(simd);
    }

    /// Takes in the leader's rewards.
    #[inline(always)]
    pub fn observe_leader(&mut self, rewards: Rewards, dice: &mut Dice) {
        self.carry(0, rewards, dice);
    }

    /// Takes in the rewards of the rival at `place`, whose `posterior` has them already.
    #[inline(always)]
    pub fn observe_rival(&mut self, place: usize, posterior: &P, rewards: Rewards, dice: &mut Dice) {
        vectorized!(simd => if self.carry(place, rewards, dice) {
            self.members[place].draws.0 = posterior.draws(simd, &self.members[place].ahead).to_array();
            self.rank(simd);
        });
    }

    /// Returns whether any draws are left. Several rewards at once are cheaper to draw anew for.
    #[inline(always)]
    fn carry(&mut self, place: usize, rewards: Rewards, dice: &mut Dice) -> bool {
        if rewards.count == 1 && self.lane < LANES {
            P::carry(&mut self.members[place].ahead, self.lane, rewards.sum, dice);
            return true;
        }
        self.lane = LANES;
        false
    }

    /// Finds the best rival at each step.
    #[inline(always)]
    fn rank<S: Simd>(&mut self, simd: S) {
        let (mut best, mut arms) = (splat(simd, f64::NEG_INFINITY), u64x8::splat(simd, 0));
        for member in &self.members[1..] {
            let draws = load(simd, &member.draws.0, 0);
            (best, arms) = (best.max(draws), draws.simd_gt(best).select(u64x8::splat(simd, member.arm as u64), arms));
        }
        (self.best.0, self.best_arms) = (best.to_array(), arms.to_array());
    }

    /// Uses up a step: the leader's draw as a fraction, and the best rival's with its arm.
    #[inline(always)]
    pub fn next(&mut self, leader: &P) -> ((f64, f64), (f64, usize)) {
        let lane = self.lane % LANES;
        self.lane += 1;
        (leader.draw_at(&self.members[0].ahead, lane), (self.best.0[lane], self.best_arms[lane] as usize))
    }
}
