//! The built-in policies.

mod arms;
mod baselines;
mod explore_commit;
mod formula;
mod gp;
mod gradient;
mod imed;
mod index;
mod scores;
mod sliding_window;
mod thompson;
mod tpe;
mod urn;
mod weighted;

use crate::error::Invalid;
use crate::params::{About, Args};
use crate::problem::{Law, Setting};
use crate::replicate::Player;

/// A policy's entry in the [`Registry`](crate::Registry).
#[derive(Clone, Copy)]
pub struct PolicyKind {
    /// Its name, help and parameters.
    pub about: About,
    /// Checks the parameters against a problem's setting and the horizon, once for the whole study.
    /// If the pair makes no sense, the error should say what to use instead.
    pub build: fn(&Args, &Setting, u64) -> Result<Player, Invalid>,
}

pub(crate) const BUILT_IN: &[PolicyKind] = &[
    baselines::RANDOM,
    baselines::GRID,
    thompson::THOMPSON,
    index::UCB,
    index::UCB_TUNED,
    index::KL_UCB,
    index::MOSS,
    index::BAYES_UCB,
    imed::IMED,
    index::EPSILON_GREEDY,
    explore_commit::EXPLORE_COMMIT,
    weighted::SOFTMAX,
    weighted::EXP3,
    sliding_window::SW_UCB,
    thompson::DISCOUNTED_THOMPSON,
    formula::INDEX,
    gp::GP_UCB,
    gp::GP_EI,
    gp::GP_PI,
    gp::GP_THOMPSON,
    tpe::TPE,
    gradient::GRADIENT,
];

fn require_binary(setting: &Setting, instead: &str) -> Result<(), Invalid> {
    match setting.law {
        Law::Bernoulli => Ok(()),
        _ => Err(Invalid::new(format!("is defined for 0/1 rewards only; use `{instead}` instead"))),
    }
}

fn require_coordinates(setting: &Setting) -> Result<(), Invalid> {
    match setting.space.bounds() {
        [] => Err(Invalid::new(
            "needs actions with coordinates, and these are unrelated arms; use `thompson` or `ucb` instead",
        )),
        _ => Ok(()),
    }
}
