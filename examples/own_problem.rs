//! The whole `regretlab` command, with one more problem.
//!
//! `cargo run --release --example own_problem -- run --problem 'pricing(prices=20)'`

use regretlab::ndarray::Array2;
use regretlab::rand::RngExt;
use regretlab::{About, Law, Param, Problem, ProblemKind, Registry, Rng, Setting, Space};

struct Pricing {
    prices: Vec<f64>,
}

impl Problem for Pricing {
    fn setting(&self) -> Setting {
        let coordinates = Array2::from_shape_fn((self.prices.len(), 1), |(action, _)| self.prices[action]);
        Setting::new(Space::points(coordinates), Law::Custom)
    }

    fn means(&self, rng: &mut Rng) -> Vec<f64> {
        let ceiling: f64 = rng.random_range(0.5..1.5);
        self.prices.iter().map(|price| price * (1.0 - price / ceiling).max(0.0)).collect()
    }

    fn reward(&self, action: usize, mean: f64, rng: &mut Rng) -> f64 {
        let price = self.prices[action];
        if rng.random_bool(mean / price) { price } else { 0.0 }
    }
}

const PRICING: ProblemKind = ProblemKind {
    about: About {
        name: "pricing",
        summary: "a price to set, in a market drawn for each replicate",
        formula: "a customer buys at price p with probability 1 − p/ceiling, where ceiling ~ U(0.5, 1.5)",
        source: "",
        params: &[Param::new("prices", "10", "the number of evenly spaced prices up to 1")],
    },
    build: |args| {
        let count = args.count("prices", 1..=1000)?;
        Ok(Box::new(Pricing { prices: (1..=count).map(|step| step as f64 / count as f64).collect() }))
    },
};

fn main() -> std::process::ExitCode {
    regretlab::main(&Registry::default().with_problem(PRICING))
}
