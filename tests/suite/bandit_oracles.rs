//! The bandit policies against plain loops written from their papers.

use proptest::prelude::*;
use regretlab::rand::RngExt;
use regretlab::rand::seq::SliceRandom;
use regretlab::{Law, Metric, Param, Player, Policy, PolicyKind, Registry, Results, Rewards, Rng, Run, Study};

use crate::support::*;

fn divergence(p: f64, q: f64) -> f64 {
    [(p, q), (1.0 - p, 1.0 - q)].iter().filter(|(p, _)| *p > 0.0).map(|(p, q)| p * (p / q).ln()).sum()
}

/// The largest x in [low, high] at which `holds`.
fn bisect(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        *if holds(middle) { &mut low } else { &mut high } = middle;
    }
    low
}

/// P(Beta(1 + wins, 1 + pulls − wins) > x): the chance of at most `wins` heads in `pulls` + 1 tosses.
fn beta_above(wins: f64, pulls: f64, x: f64) -> f64 {
    let (mut ln_term, mut sum, ln_odds) = ((pulls + 1.0) * (1.0 - x).ln(), 0.0, (x / (1.0 - x)).ln());
    for heads in (0..=wins as u32).map(f64::from) {
        sum += ln_term.exp();
        ln_term += ((pulls + 1.0 - heads) / (heads + 1.0)).ln() + ln_odds;
    }
    sum
}

/// Scores every arm at every step.
struct Plain {
    rule: String,
    law: Law,
    horizon: f64,
    arms: Vec<Rewards>,
    history: Vec<(usize, f64)>,
    opening: Vec<u32>,
    rng: Rng,
}

impl Plain {
    fn score(&mut self, arm: usize, t: f64) -> f64 {
        let (mean, n, count) = (self.arms[arm].mean(), self.arms[arm].pulls(), self.arms.len() as f64);
        let best = || self.arms.iter().map(Rewards::mean).fold(f64::MIN, f64::max);
        let (sd, binary) = if let Law::Gaussian(sd) = self.law { (sd, false) } else { (0.5, true) };
        match (self.rule.as_str(), binary) {
            ("ucb", _) => mean + 2.0 * sd * (2.0 * t.ln() / n).sqrt(),
            ("moss", _) => mean + 2.0 * sd * ((self.horizon / count / n).ln().max(0.0) / n).sqrt(),
            ("ucb-tuned", _) => mean + (t.ln() / n * (mean - mean * mean + (2.0 * t.ln() / n).sqrt()).min(0.25)).sqrt(),
            ("kl-ucb", true) => bisect(mean, 1.0, |q| n * divergence(mean, q) <= t.ln()),
            ("kl-ucb", false) => mean + sd * (2.0 * t.ln() / n).sqrt(),
            ("bayes-ucb", true) => bisect(0.0, 1.0, |x| beta_above(self.arms[arm].sum, n, x) >= 1.0 / (t + 1.0)),
            ("bayes-ucb", false) => {
                mean + sd / n.sqrt() * bisect(0.0, 9.0, |z| libm::erfc(z / 2_f64.sqrt()) / 2.0 >= 1.0 / (t + 1.0))
            }
            ("imed", true) => -(n * divergence(mean, best()) + n.ln()),
            ("imed", false) => -(n * (mean - best()).powi(2) / (2.0 * sd * sd) + n.ln()),
            ("sw-ucb(window=50)", _) => {
                let recent = self.history.iter().rev().take(50).filter(|(played, _)| *played == arm);
                let (n, sum) = recent.fold((0.0, 0.0), |(n, sum), (_, reward)| (n + 1.0, sum + reward));
                if n == 0.0 { f64::INFINITY } else { sum / n + 2.0 * sd * (0.6 * t.min(50.0).ln() / n).sqrt() }
            }
            // The largest of these is a draw in proportion to exp(mean/temperature).
            ("softmax", _) => mean / 0.1 + self.rng.sample(rand_distr::Gumbel::new(0.0, 1.0).unwrap()),
            ("discounted-thompson", _) => {
                let own = self.history.iter().rev().zip(0..).filter(|((played, _), _)| *played == arm);
                let (a, b) = own.fold((1.0, 1.0), |(a, b), ((_, r), age)| {
                    (a + r * 0.99_f64.powi(age), b + (1.0 - r) * 0.99_f64.powi(age))
                });
                self.rng.sample(rand_distr::Beta::new(a, b).unwrap())
            }
            _ => mean,
        }
    }
}

impl Policy for Plain {
    fn choose(&mut self, step: u64, _: u64) -> Run {
        let is_opened = !["epsilon-greedy", "discounted-thompson"].contains(&self.rule.as_str());
        self.opening.retain(|&arm| is_opened && self.arms[arm as usize].count == 0);
        if let Some(&arm) = self.opening.first() {
            self.opening.rotate_left(1);
            return Run::once(arm as usize);
        }
        let explores = self.rule == "epsilon-greedy" && self.rng.random_bool(0.1);
        let scores: Vec<f64> =
            (0..self.arms.len()).map(|arm| if explores { 0.0 } else { self.score(arm, (step - 1) as f64) }).collect();
        let top = scores.iter().copied().fold(f64::MIN, f64::max);
        // IMED has true ties between different expressions, which rounding must not settle.
        let top = if self.rule == "imed" { top - 1e-12 } else { top };
        let tied: Vec<usize> = (0..scores.len()).filter(|&arm| scores[arm] >= top).collect();
        Run::once(tied[if tied.len() == 1 { 0 } else { self.rng.random_range(0..tied.len() as u32) as usize }])
    }

    fn observe(&mut self, action: usize, rewards: Rewards) {
        self.arms[action] += rewards;
        self.history.push((action, rewards.sum));
    }
}

const PLAIN: PolicyKind = PolicyKind {
    about: about("plain", &[Param::without_default("rule", "")]),
    build: |args, setting, horizon| {
        let (rule, law, count) = (args.text("rule")?.to_owned(), setting.law, setting.actions());
        Ok(Player::new(move |mut rng| {
            let mut opening: Vec<u32> = (0..count as u32).collect();
            opening.shuffle(&mut rng);
            Plain {
                rule: rule.clone(),
                law,
                horizon: horizon as f64,
                arms: vec![Rewards::default(); count],
                history: Vec::new(),
                opening,
                rng,
            }
        }))
    },
};

struct Exp3(Vec<f64>, f64, Rng);

impl Policy for Exp3 {
    fn choose(&mut self, _: u64, _: u64) -> Run {
        let total: f64 = self.0.iter().sum();
        let chances: Vec<f64> = self.0.iter().map(|weight| 0.9 * weight / total + 0.1 / self.0.len() as f64).collect();
        let arm = self.2.sample(regretlab::rand::distr::weighted::WeightedIndex::new(&chances).unwrap());
        self.1 = chances[arm];
        Run::once(arm)
    }

    fn observe(&mut self, action: usize, reward: Rewards) {
        self.0[action] *= (0.1 * reward.sum / self.1 / self.0.len() as f64).exp();
    }
}

fn run(study: Study) -> Results {
    let exp3 = PolicyKind {
        about: about("plain-exp3", &[]),
        build: |_, setting, _| {
            let weights = vec![1.0; setting.actions()];
            Ok(Player::new(move |rng| Exp3(weights.clone(), 0.0, rng)))
        },
    };
    study.plan(&Registry::default().with_policy(PLAIN).with_policy(exp3)).unwrap().run().unwrap()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn skipping_plays_the_same_actions_as_the_plain_loop(
        rule in prop::sample::select(&["ucb", "moss", "ucb-tuned", "kl-ucb", "bayes-ucb", "imed", "sw-ucb(window=50)"][..]),
        means in prop::collection::vec(prop_oneof![4 => 0.0..1.0, 1 => 0.0..0.02, 1 => Just(0.0), 1 => Just(1.0), 1 => Just(0.5)], 2..12),
        noise in prop::option::of(0.05..2.0),
        (batch, delay) in prop_oneof![3 => Just((1, 0)), 1 => (1..30, 0..20)],
        seed in 0..1000_u64,
    ) {
        let noise = noise.filter(|_| rule != "ucb-tuned");
        let problem = noise.map_or(format!("bernoulli(means={means:?})"), |noise| format!("gaussian(means={means:?}, noise={noise})"));
        let horizon = match rule { "bayes-ucb" => 120, "kl-ucb" => 1200, _ => 5000 };
        let study = study(&problem, rule, horizon, 2).policy(&format!("plain(rule='{rule}')")).seed(seed);
        let results = run(study.set("batch", &batch.to_string()).unwrap().set("delay", &delay.to_string()).unwrap());
        let [fast, plain] = results.outcomes() else { unreachable!() };
        prop_assert_eq!(&fast.action_shares, &plain.action_shares);
        for metric in [Metric::Regret, Metric::Reward] {
            prop_assert_eq!(fast.curve(metric), plain.curve(metric));
        }
    }
}

#[test]
fn the_formula_for_ucb_has_the_regret_of_ucb() {
    for problem in ["bernoulli(arms=10)", "bernoulli(arms=37)"] {
        let results = run(study(problem, "ucb", 3000, 100).policy("index(score=\"mean+sqrt(2*ln(t)/n)\")"));
        assert_eq!(results.outcomes()[0].replicates, results.outcomes()[1].replicates);
    }
}

#[test]
fn randomised_policies_match_their_plain_loops_in_the_mean() {
    for (problem, policy, plain, replicates) in [
        ("bernoulli(arms=6)", "softmax", "plain(rule=softmax)", 4000),
        ("gaussian(arms=6)", "epsilon-greedy", "plain(rule=epsilon-greedy)", 4000),
        ("bernoulli(arms=3)", "discounted-thompson", "plain(rule=discounted-thompson)", 600),
        ("bernoulli(arms=6)", "exp3(gamma=0.1)", "plain-exp3", 4000),
        ("gaussian(arms=6)", "thompson", "index(score=\"mean+noise*z/sqrt(n)\")", 4000),
    ] {
        let results = run(study(problem, policy, 300, replicates).policy(plain));
        let difference = &results.groups().next().unwrap().1[0];
        assert!(difference.mean.abs() < 4.0 * difference.std_error.unwrap(), "{policy}: {difference:?}");
    }
}

#[test]
fn rewards_arrive_when_the_batch_and_delay_say() {
    /// Checks at every choice how many rewards it has had.
    struct Counter(u64);
    impl Policy for Counter {
        fn choose(&mut self, step: u64, at_most: u64) -> Run {
            assert_eq!(self.0, ((step - 1) / 5 * 5).saturating_sub(7), "at step {step}");
            Run::of(0, at_most.min(3))
        }

        fn observe(&mut self, _: usize, rewards: Rewards) {
            self.0 += rewards.count;
        }
    }
    let kind = PolicyKind { about: about("counter", &[]), build: |_, _, _| Ok(Player::new(|_| Counter(0))) };
    let study = study("gaussian(arms=2)", "counter", 103, 1).set("batch", "5").unwrap().set("delay", "7").unwrap();
    assert!(study.plan(&Registry::default().with_policy(kind)).unwrap().run().is_ok());
}
