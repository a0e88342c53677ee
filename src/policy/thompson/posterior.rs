//! One arm's posterior: draws from it, and exponential envelopes over its tails.
//!
//! Tails are measured along a line on which the density is log-concave: the log odds for a Beta,
//! the value itself for a normal. Draws are on any rising scale; for a Beta, the odds.

use libm::{exp, expm1, log1p};

use crate::random::{Dice, Gamma};
use crate::replicate::Rewards;
use crate::simd::*;
use crate::special::{LN_SQRT_TAU, bernoulli_divergence, ln_beta, normal_density};

/// A threshold, in every form that its users need.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// On the scale of draws.
    pub draw: f64,
    /// On the scale of means.
    pub mean: f64,
    /// For a Beta: ln of `mean` and of 1 − `mean`.
    logs: [f64; 2],
}

/// The tangent exponential at a cut. It lies over the tail that faces away from the mode.
#[derive(Clone, Copy, Default)]
pub struct Envelope {
    /// The slope of the log density at the cut: negative if the tail is the upper one.
    pub slope: f64,
    pub mass: f64,
}

impl Envelope {
    /// A bound on the chance of a draw above the cut; infinite if the mode is above it.
    pub fn above(self) -> f64 {
        if self.slope < 0.0 { self.mass } else { f64::INFINITY }
    }
}

pub trait Posterior {
    fn update(&mut self, rewards: Rewards);

    /// Pulls and the sum of rewards, the prior's included. The posterior mean is their ratio.
    fn evidence(&self) -> (f64, f64);

    fn draw(&self, dice: &mut Dice) -> f64;

    fn draw_lanes<S: Simd>(&self, simd: S, dice: &mut Dice) -> f64x8<S>;

    /// The cut about `z` standard deviations below the mean.
    fn cut(&self, z: f64) -> Cut;

    fn envelope(&mut self, cut: &Cut) -> Envelope;

    /// The draw at `offset` along the line from the cut, and how far the log density there is
    /// below its tangent at the cut.
    fn beyond(&self, cut: &Cut, offset: f64) -> (f64, f64);

    /// A bound on the lower envelope's mass after any more rewards that leave the mean above `least`.
    fn lasting_mass(&self, cut: &Cut, least: f64) -> f64;
}

#[derive(Clone)]
pub struct Beta {
    /// Of losses and of wins, so that a reward indexes its own.
    gammas: [Gamma; 2],
    /// ln B(a, b), or NaN until it is needed.
    ln_normaliser: f64,
}

impl Beta {
    pub fn new([a, b]: [f64; 2]) -> Self {
        Self { gammas: [Gamma::new(b), Gamma::new(a)], ln_normaliser: f64::NAN }
    }

    fn shapes(&self) -> (f64, f64) {
        (self.gammas[1].shape, self.gammas[0].shape)
    }
}

impl Posterior for Beta {
    #[inline(always)]
    fn update(&mut self, rewards: Rewards) {
        if rewards.count == 1 {
            self.gammas[usize::from(rewards.sum > 0.0)].grow();
            self.ln_normaliser = f64::NAN;
        } else {
            let (a, b) = self.shapes();
            *self = Self::new([a + rewards.sum, b + (rewards.pulls() - rewards.sum)]);
        }
    }

    #[inline]
    fn evidence(&self) -> (f64, f64) {
        let (a, b) = self.shapes();
        (a + b, a)
    }

    #[inline(always)]
    fn draw(&self, dice: &mut Dice) -> f64 {
        self.gammas[1].draw(dice) / self.gammas[0].draw(dice)
    }

    #[inline(always)]
    fn draw_lanes<S: Simd>(&self, simd: S, dice: &mut Dice) -> f64x8<S> {
        self.gammas[1].draw_lanes(simd, dice) / self.gammas[0].draw_lanes(simd, dice)
    }

    fn cut(&self, z: f64) -> Cut {
        let (a, b) = self.shapes();
        let odds = a / b * exp((-z * (1.0 / a + 1.0 / b).sqrt()).clamp(-30.0, 30.0));
        Cut { draw: odds, mean: odds / (1.0 + odds), logs: [-log1p(1.0 / odds), -log1p(odds)] }
    }

    #[inline]
    fn envelope(&mut self, cut: &Cut) -> Envelope {
        let (a, b) = self.shapes();
        if self.ln_normaliser.is_nan() {
            self.ln_normaliser = ln_beta(a, b);
        }
        let slope = a - (a + b) * cut.mean;
        Envelope { slope, mass: exp(a * cut.logs[0] + b * cut.logs[1] - self.ln_normaliser) / slope.abs() }
    }

    #[inline]
    fn beyond(&self, cut: &Cut, offset: f64) -> (f64, f64) {
        let growth = expm1(offset);
        (cut.draw * (1.0 + growth), self.evidence().0 * (log1p(cut.mean * growth) - cut.mean * offset))
    }

    fn lasting_mass(&self, cut: &Cut, least: f64) -> f64 {
        // Stirling's formula overstates the density, and what it gives falls with pulls and mean.
        let pulls = self.evidence().0;
        let density = exp(-pulls * bernoulli_divergence(least, cut.mean) - LN_SQRT_TAU);
        density * (least * (1.0 - least) / pulls).sqrt() / (least - cut.mean)
    }
}

#[derive(Clone)]
pub struct Normal {
    noise: f64,
    pulls: f64,
    sum: f64,
    mean: f64,
    sd: f64,
}

impl Normal {
    pub fn new(noise: f64) -> Self {
        Self { noise, pulls: 0.0, sum: 0.0, mean: 0.0, sd: noise }
    }
}

impl Posterior for Normal {
    #[inline]
    fn update(&mut self, rewards: Rewards) {
        self.pulls += rewards.pulls();
        self.sum += rewards.sum;
        let share = 1.0 / self.pulls;
        (self.mean, self.sd) = (self.sum * share, self.noise * share.sqrt());
    }

    #[inline]
    fn evidence(&self) -> (f64, f64) {
        (self.pulls, self.sum)
    }

    #[inline(always)]
    fn draw(&self, dice: &mut Dice) -> f64 {
        self.mean + self.sd * dice.pair().0
    }

    #[inline(always)]
    fn draw_lanes<S: Simd>(&self, simd: S, dice: &mut Dice) -> f64x8<S> {
        dice.pairs(simd).0 * self.sd + self.mean
    }

    fn cut(&self, z: f64) -> Cut {
        let mean = self.mean - z * self.sd;
        Cut { draw: mean, mean, logs: [0.0; 2] }
    }

    #[inline]
    fn envelope(&mut self, cut: &Cut) -> Envelope {
        let z = (self.mean - cut.mean) / self.sd;
        Envelope { slope: z / self.sd, mass: normal_density(z) / z.abs() }
    }

    #[inline]
    fn beyond(&self, cut: &Cut, offset: f64) -> (f64, f64) {
        (cut.draw + offset, 0.5 * (offset / self.sd) * (offset / self.sd))
    }

    fn lasting_mass(&self, cut: &Cut, least: f64) -> f64 {
        let z = (least - cut.mean) / self.sd;
        normal_density(z) / z
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::special::beta_distribution;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn envelopes_cover_their_tails(ln_a in -1.3..12.0f64, ln_b in -1.3..12.0f64, z in 0.6..6.0f64, wins in 0.0..50.0f64) {
            let (a, b) = (exp(ln_a), exp(ln_b));
            let mut arm = Beta::new([a, b]);
            let (cut, least) = (arm.cut(z), arm.cut(0.5).mean);
            prop_assert!(arm.envelope(&cut).mass >= beta_distribution(a, b, cut.mean).0 * (1.0 - 1e-9));
            // The most losses that those wins can carry while the mean stays at `least`.
            let losses = (a + wins) / least - (a + wins) - b;
            prop_assert!(Beta::new([a + wins, b + losses]).envelope(&cut).mass <= arm.lasting_mass(&cut, least) * (1.0 + 1e-9));
        }
    }
}
