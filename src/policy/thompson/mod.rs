//! Thompson sampling: draw from each arm's posterior, and play the largest draw.

mod calendar;
mod discounted;
mod hot;
mod plain;
mod posterior;
mod thinned;
mod threshold;

pub use discounted::DISCOUNTED_THOMPSON;
use plain::{PlainBeta, PlainNormal};
use posterior::{Beta, Normal};
use thinned::Thinned;

use super::PolicyKind;
use super::arms::{Arms, NOISE, Noise};
use crate::params::{About, Param};
use crate::replicate::Player;

/// Below this shape a gamma draw can underflow, and only its logarithm will do.
const LEAST_FAST_SHAPE: f64 = 0.25;

pub const THOMPSON: PolicyKind = PolicyKind {
    about: About {
        name: "thompson",
        summary: "Thompson sampling",
        formula: "on 0/1 rewards the largest draw from Beta(a + wins, b + losses), with no forced pulls; \
                  on others each action once, then the largest draw from N(mean, noise²/n)",
        source: "Thompson (1933); Agrawal and Goyal (2012)",
        params: &[Param::new("prior", "[1, 1]", "[a, b] of the Beta prior on 0/1 rewards"), NOISE],
    },
    build: |args, setting, _| {
        let (count, prior, noise) = (setting.actions(), args.beta_shapes("prior")?, Noise::read(args, setting)?);
        if noise != Noise::Binary && prior != [1.0, 1.0] {
            return Err(args.invalid("prior", "applies to 0/1 rewards only"));
        }
        Ok(match noise {
            Noise::Binary if prior[0].min(prior[1]) < LEAST_FAST_SHAPE => {
                Player::new(move |rng| PlainBeta::new(prior, count, rng))
            }
            Noise::Binary => Player::new(move |rng| Thinned::new(vec![Beta::new(prior); count], None, rng)),
            Noise::Known(sd) if sd > 0.0 => Player::new(move |mut rng| {
                let opening = Arms::new(count, noise, &mut rng);
                Thinned::new(vec![Normal::new(sd); count], Some(opening), rng)
            }),
            _ => Player::new(move |rng| PlainNormal::new(count, noise, rng)),
        })
    },
};
