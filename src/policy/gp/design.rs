//! What all replicates of a GP policy share.

use std::sync::Arc;

use rand::seq::index::sample;

use crate::error::Invalid;
use crate::gp::{Given, Gp, Kernel, Learner, Prior};
use crate::limits;
use crate::params::Args;
use crate::problem::{Law, Setting};
use crate::random::Rng;

pub enum Model {
    Fixed(Gp, Arc<Prior>),
    /// One for each kernel that is in the running.
    Learnt(Vec<Learner>),
}

enum Start {
    Points(Vec<usize>),
    Random(usize),
}

pub struct Design {
    pub setting: Setting,
    pub model: Model,
    start: Start,
}

impl Design {
    pub fn read(args: &Args, setting: &Setting) -> Result<Self, Invalid> {
        let (space, given) = (&setting.space, given(args, setting)?);
        let model = match given.complete() {
            Some(gp) => {
                let prior = Arc::new(gp.prior(space.coordinates()).cached());
                Model::Fixed(gp, prior)
            }
            None => {
                // Whoever leaves the length scale open does not know how rough the function is, either.
                let rough = (args.is("kernel", "auto") && given.lengthscales.is_none())
                    .then(|| Given { kernel: Kernel::Matern12, ..given.clone() });
                let learner = |given| Learner::new(given, space.bounds().iter().map(|[low, high]| high - low));
                Model::Learnt([given].into_iter().chain(rough).map(learner).collect())
            }
        };
        let start = if args.is("start", "ends") {
            if space.bounds().is_empty() {
                return Err(args.invalid("start", "cannot be `ends`, as arms have no coordinates; give a number"));
            }
            Start::Points([0.0, 1.0].map(|share| space.nearest(&vec![share; space.bounds().len()])).into())
        } else {
            let automatic = if matches!(model, Model::Learnt(_)) { (space.bounds().len() + 2).min(10) } else { 0 };
            let count = args.auto_count("start", 0..=limits::ACTIONS as u64)?;
            Start::Random(count.map_or(automatic, |count| count as usize).min(space.actions()))
        };
        Ok(Self { setting: setting.clone(), model, start })
    }

    /// The points to play before the model is asked.
    pub fn first_points(&self, rng: &mut Rng) -> Vec<usize> {
        match &self.start {
            Start::Points(points) => points.clone(),
            Start::Random(0) => Vec::new(),
            Start::Random(count) => sample(rng, self.setting.actions(), *count).into_vec(),
        }
    }
}

/// The hyper-parameters that the user gives, or else the problem declares.
fn given(args: &Args, setting: &Setting) -> Result<Given, Invalid> {
    let (declared, dimensions) = (setting.prior.as_ref(), setting.space.bounds().len());
    let lengthscales = if args.is("lengthscale", "auto") {
        declared.map(|gp| gp.lengthscales.clone()).or((dimensions == 0).then(Vec::new))
    } else {
        let lengthscales = args.numbers("lengthscale", 1e-30..)?;
        if lengthscales.len() != 1 && (lengthscales.len() != dimensions) {
            return Err(args.invalid(
                "lengthscale",
                format!("must be one number, or one for each of the {dimensions} dimension(s)"),
            ));
        }
        Some(lengthscales)
    };
    let kernel = match args.is("kernel", "auto") {
        true => declared.map_or(Kernel::Matern52, |gp| gp.kernel),
        false => args.choice("kernel", &Kernel::NAMES)?,
    };
    let declared_noise = if let Law::Gaussian(noise) = setting.law { Some(noise) } else { None };
    Ok(Given {
        kernel,
        lengthscales,
        variance: args.auto_number("variance", 1e-60..)?.or(declared.map(|gp| gp.variance)),
        mean: args.auto_number("mean", ..)?.or(declared.map(|gp| gp.mean)).map(|mean| setting.orient(mean, 1.0)),
        noise: args.auto_number("noise", 0.0..)?.or(declared_noise),
    })
}
