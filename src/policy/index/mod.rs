//! Index policies: play the arm with the largest score. Each is a few lines over one [`engine`].

mod engine;
mod epsilon_greedy;
mod lazy;
mod linear;

use engine::{Engine, Index, Levels};
pub use epsilon_greedy::EPSILON_GREEDY;
use lazy::Lazy;
use libm::{expm1, log, log1p};
use linear::Linear;

use super::arms::{NOISE, Noise};
use super::{PolicyKind, require_binary};
use crate::params::{About, Param};
use crate::problem::Setting;
use crate::replicate::Player;
use crate::special::{beta_quantile, normal_quantile_above, solve};

pub const UCB: PolicyKind = PolicyKind {
    about: About {
        name: "ucb",
        summary: "upper confidence bound (UCB1)",
        formula: "each action once, then mean + sqrt(c ln t / n); on other than 0/1 rewards the bonus is times 2·noise",
        source: "Auer, Cesa-Bianchi and Fischer (2002)",
        params: &[Param::new("c", "2", "the weight of exploration"), NOISE],
    },
    build: |args, setting, horizon| {
        let c = args.number("c", 0.0..)?;
        Ok(linear(Radius(move |t| 2.0 * (c * log(t)).sqrt()), setting, Noise::read(args, setting)?, horizon))
    },
};

pub const UCB_TUNED: PolicyKind = PolicyKind {
    about: About {
        name: "ucb-tuned",
        summary: "UCB with a bound on each arm's variance",
        formula: "each action once, then mean + sqrt(ln t / n · min(1/4, variance + sqrt(2 ln t / n))); 0/1 rewards only",
        source: "Auer, Cesa-Bianchi and Fischer (2002)",
        params: &[],
    },
    build: |_, setting, horizon| require_binary(setting, "ucb").map(|()| lazy(Tuned, setting, horizon)),
};

pub const KL_UCB: PolicyKind = PolicyKind {
    about: About {
        name: "kl-ucb",
        summary: "UCB from the Kullback-Leibler divergence",
        formula: "each action once, then the largest q with n·KL(mean, q) ≤ ln t; \
                  on other than 0/1 rewards, mean + noise·sqrt(2 ln t / n)",
        source: "Garivier and Cappé (2011)",
        params: &[NOISE],
    },
    build: |args, setting, horizon| {
        Ok(match Noise::read(args, setting)? {
            Noise::Binary => lazy(Divergence, setting, horizon),
            noise => linear(Radius(|t| (2.0 * log(t)).sqrt()), setting, noise, horizon),
        })
    },
};

pub const MOSS: PolicyKind = PolicyKind {
    about: About {
        name: "moss",
        summary: "minimax optimal UCB for a known horizon",
        formula: "each action once, then mean + sqrt(max(0, ln(T/(K n))) / n); \
                  on other than 0/1 rewards the bonus is times 2·noise",
        source: "Audibert and Bubeck (2009)",
        params: &[NOISE],
    },
    build: |args, setting, horizon| {
        Ok(linear(
            Minimax { even_share: horizon as f64 / setting.actions() as f64 },
            setting,
            Noise::read(args, setting)?,
            horizon,
        ))
    },
};

pub const BAYES_UCB: PolicyKind = PolicyKind {
    about: About {
        name: "bayes-ucb",
        summary: "an upper quantile of each arm's posterior",
        formula: "each action once, then at step s the 1 − 1/s quantile of Beta(1 + wins, 1 + losses), \
                  or on other rewards of N(mean, noise²/n)",
        source: "Kaufmann, Cappé and Garivier (2012), with c = 0",
        params: &[NOISE],
    },
    build: |args, setting, horizon| {
        Ok(match Noise::read(args, setting)? {
            Noise::Binary => lazy(Quantile, setting, horizon),
            noise => linear(Radius(|t| normal_quantile_above(1.0 / (t + 1.0))), setting, noise, horizon),
        })
    },
};

fn linear(index: impl Index + Copy + Send + Sync + 'static, setting: &Setting, noise: Noise, horizon: u64) -> Player {
    let (arms, levels) = (setting.actions(), Levels::new(horizon));
    Player::new(move |rng| Linear::new(Engine::new(index, &levels, arms, noise, rng)))
}

fn lazy(index: impl Index + Copy + Send + Sync + 'static, setting: &Setting, horizon: u64) -> Player {
    let (arms, levels) = (setting.actions(), Levels::new(horizon));
    Player::new(move |rng| Lazy::new(Engine::new(index, &levels, arms, Noise::Binary, rng)))
}

/// The mean plus `level(t)` standard errors.
#[derive(Clone, Copy)]
struct Radius<F>(F);

impl<F: Fn(f64) -> f64> Index for Radius<F> {
    fn level(&self, t: f64) -> f64 {
        (self.0)(t)
    }

    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64 {
        mean + level * (pulls.sqrt() * (1.0 / pulls))
    }

    fn sums_needed(&self, pulls: [f64; 2], level: f64, bar: f64) -> Option<[f64; 2]> {
        Some(pulls.map(|pulls| pulls * bar - level * pulls.sqrt()))
    }
}

#[derive(Clone, Copy)]
struct Tuned;

impl Index for Tuned {
    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64 {
        let width = level / pulls;
        mean + (width * (mean * (1.0 - mean) + (2.0 * width).sqrt()).min(0.25)).sqrt()
    }

    /// Times the pulls, the bonus is the root of a concave function of pulls and sum.
    fn sums_needed(&self, pulls: [f64; 2], level: f64, bar: f64) -> Option<[f64; 2]> {
        let needed = |pulls: f64| {
            // The lower root of (bar − mean)² = width·(mean − mean² + slack).
            let (width, slack) = (level / pulls, (2.0 * level / pulls).sqrt());
            let reach = (width * (bar * (1.0 - bar) + slack * (1.0 + width) + width / 4.0)).sqrt();
            pulls * ((bar + width / 2.0 - reach) / (1.0 + width)).max(bar - (width / 4.0).sqrt())
        };
        (bar <= 1.0).then(|| [needed(pulls[0]), needed(pulls[1])])
    }
}

#[derive(Clone, Copy)]
struct Minimax {
    even_share: f64,
}

impl Index for Minimax {
    fn level(&self, _: f64) -> f64 {
        2.0
    }

    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64 {
        if pulls < self.even_share { mean + level * (log(self.even_share / pulls) / pulls).sqrt() } else { mean }
    }

    fn sums_needed(&self, pulls: [f64; 2], level: f64, bar: f64) -> Option<[f64; 2]> {
        // The needed sum has a corner where the bonus ends, so a run across it counts on no bonus.
        let level = if pulls[1] < self.even_share { level } else { 0.0 };
        Some(pulls.map(|pulls| pulls * (bar - self.score(0.0, pulls, level))))
    }
}

#[derive(Clone, Copy)]
struct Divergence;

impl Index for Divergence {
    fn score(&self, p: f64, pulls: f64, level: f64) -> f64 {
        let budget = level / pulls;
        if p == 0.0 || p == 1.0 {
            return (-expm1(-budget)).max(p);
        }
        // In the odds' logarithm the divergence is convex and nearly straight far out.
        let width = (2.0 * budget / (p * (1.0 - p))).sqrt();
        let lean = (2.0 * p - 1.0) * width / 6.0;
        let guess = if lean > 0.0 { width * (1.0 + lean * (1.0 + lean).min(3.0)) } else { width / (1.0 - lean) };
        let mut last = (0.0, p);
        let shift = solve(0.0, 700.0, guess * (1.0 + budget / 6.0), |shift| {
            let growth = expm1(shift);
            let raised = p + p * (1.0 - p) * growth / (1.0 + p * growth);
            last = (shift, raised);
            [log1p(p * growth) - p * shift - budget, raised - p, raised * (1.0 - raised)]
        });
        // The last step is so short that two terms of a series carry the mean over it.
        let (step, raised) = (shift - last.0, last.1);
        (raised + raised * (1.0 - raised) * step * (1.0 + (0.5 - raised) * step)).min(1.0)
    }

    fn sums_needed(&self, pulls: [f64; 2], level: f64, bar: f64) -> Option<[f64; 2]> {
        let (ln_loss, variance) = (log1p(-bar), bar * (1.0 - bar));
        let ln_odds = log(bar) - ln_loss;
        let needed = |pulls: f64| {
            let budget = level / pulls;
            if -ln_loss < budget {
                return -1e-9;
            }
            let width = (2.0 * budget * variance).sqrt();
            let guess = bar - width + budget * ((1.0 - 2.0 * bar) / 3.0 + width * (2.0 + 1.0 / variance) / 36.0);
            let constant = budget + ln_loss;
            pulls
                * solve(0.0, bar, guess, |p| {
                    let ln_rest = log1p(-p);
                    let slope = ln_odds - log(p) + ln_rest;
                    [constant + p * slope - ln_rest, slope, -1.0 / (p * (1.0 - p))]
                })
        };
        (bar < 1.0).then(|| pulls.map(needed))
    }
}

#[derive(Clone, Copy)]
struct Quantile;

impl Index for Quantile {
    const LIKES_SUCCESS: bool = true;

    fn level(&self, t: f64) -> f64 {
        log(t + 1.0)
    }

    fn score(&self, mean: f64, pulls: f64, level: f64) -> f64 {
        let wins = (mean * pulls + 0.5) as i64 as f64;
        1.0 - beta_quantile(1.0 + pulls - wins, 1.0 + wins, -level)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::special::bernoulli_divergence;

    #[test]
    fn the_kl_index_is_right_at_and_between_the_ends() {
        let index = |mean| Divergence.score(mean, 10.0, log(100.0));
        assert!((index(0.0) - 0.369_043).abs() < 5e-7);
        assert_eq!(index(1.0), 1.0);
        for mean in [1e-9, 0.1, 0.5, 0.9] {
            assert!((10.0 * bernoulli_divergence(mean, index(mean)) - log(100.0)).abs() < 1e-10, "{mean}");
        }
    }

    #[test]
    fn the_bayes_index_meets_its_closed_forms() {
        assert!((Quantile.score(1.0, 4.0, log(50.0)) - libm::pow(0.98, 0.2)).abs() < 1e-13);
        assert!((Quantile.score(0.0, 4.0, log(50.0)) - (1.0 - libm::pow(0.02, 0.2))).abs() < 1e-13);
    }
}
