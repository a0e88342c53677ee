//! A Gaussian process in the user's own units.

use std::sync::Arc;

use libm::log;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};

use super::posterior::noise_of_average;
use super::{Kernel, Observation, Posterior, Prior};
use crate::error::{Error, Result};
use crate::special::LN_SQRT_TAU;

/// The least noise variance, as a share of the prior's.
pub(super) const JITTER: f64 = 1e-10;

/// A Gaussian-process prior, and the noise of observations.
#[derive(Clone, Debug, PartialEq)]
pub struct Gp {
    /// The shape of the covariance.
    pub kernel: Kernel,
    /// One length scale for each dimension, or one for all.
    pub lengthscales: Vec<f64>,
    /// The prior variance of the function.
    pub variance: f64,
    /// The constant prior mean.
    pub mean: f64,
    /// The standard deviation of the noise. Its variance is raised to 10⁻¹⁰ of the prior's if smaller.
    pub noise: f64,
}

/// All the values seen at one point.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub point: usize,
    pub count: f64,
    pub average: f64,
    /// The sum of squared deviations from the average.
    pub spread: f64,
}

/// A [`Gp`] together with observations.
#[derive(Clone, Debug)]
pub struct Conditioned {
    gp: Gp,
    points: Array2<f64>,
    groups: Vec<Group>,
}

/// The posterior of the function, without noise, at each point of a batch.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// Posterior means.
    pub mean: Array1<f64>,
    /// Posterior standard deviations.
    pub sd: Array1<f64>,
}

impl Gp {
    /// Conditions on `values` observed at the rows of `points`, which may repeat.
    pub fn condition(&self, points: ArrayView2<f64>, values: ArrayView1<f64>) -> Result<Conditioned> {
        let scales = || self.lengthscales.iter().chain([&self.variance]);
        require(points.nrows() == values.len(), "there must be one value for each row of points")?;
        require(points.ncols() > 0, "points need at least one coordinate")?;
        require(
            [1, points.ncols()].contains(&self.lengthscales.len()),
            "give one length scale, or one for each dimension",
        )?;
        require(
            scales().all(|&scale| scale > 0.0) && self.noise >= 0.0,
            "length scales and variance must be above 0, and noise at least 0",
        )?;
        let numbers = points.iter().chain(values).chain(scales()).chain([&self.mean, &self.noise]);
        require(numbers.into_iter().all(|number| number.is_finite()), "every number must be finite")?;
        let groups =
            values.iter().enumerate().map(|(point, &average)| Group { point, count: 1.0, average, spread: 0.0 });
        Ok(Conditioned { gp: self.clone(), points: points.to_owned(), groups: groups.collect() })
    }

    pub(crate) fn prior(&self, points: ArrayView2<f64>) -> Prior {
        Prior::new(self.kernel, &self.lengthscales, points)
    }

    /// The noise variance as a share of the prior's.
    pub(crate) fn relative_noise(&self) -> f64 {
        (self.noise * self.noise / self.variance).clamp(JITTER, 1e100)
    }

    pub(crate) fn posterior(&self, prior: Arc<Prior>, groups: &[Group]) -> Posterior {
        let standardised =
            |&Group { point, count, average, .. }| Observation { point, count, average: self.standardise(average) };
        Posterior::new(prior, self.relative_noise(), groups.iter().map(standardised))
    }

    /// The posterior at the given range of points, in the user's units.
    pub(crate) fn prediction(&self, posterior: &Posterior, points: std::ops::Range<usize>) -> Prediction {
        Prediction {
            mean: ArrayView1::from(&posterior.mean()[points.clone()])
                .mapv(|mean| self.mean + mean * self.variance.sqrt()),
            sd: ArrayView1::from(&posterior.variance()[points]).mapv(|variance| (variance * self.variance).sqrt()),
        }
    }

    /// The log density of every value in `groups`, which lie at the rows of `points` in turn.
    pub(super) fn log_likelihood(&self, points: ArrayView2<f64>, groups: &[Group]) -> f64 {
        let noise: Vec<f64> = groups.iter().map(|group| noise_of_average(self.relative_noise(), group.count)).collect();
        let factor = self.prior(points).factor(&noise);
        let mut surprises: Vec<f64> = groups.iter().map(|group| self.standardise(group.average)).collect();
        factor.whiten(&mut surprises);
        let ln_normal =
            |square: f64, count: f64, variance: f64| -0.5 * square - count * (0.5 * log(variance) + LN_SQRT_TAU);
        let averages =
            surprises.iter().zip(&factor.pivots).map(|(z, pivot)| ln_normal(z * z, 1.0, pivot * pivot * self.variance));
        let noise = self.relative_noise() * self.variance;
        let spreads = groups
            .iter()
            .map(|group| ln_normal(group.spread / noise, group.count - 1.0, noise) - 0.5 * log(group.count));
        averages.chain(spreads).sum()
    }

    fn standardise(&self, value: f64) -> f64 {
        (value - self.mean) / self.variance.sqrt()
    }
}

impl Conditioned {
    /// The posterior at each row of `points`.
    pub fn predict(&self, points: ArrayView2<f64>) -> Result<Prediction> {
        require(points.iter().all(|number| number.is_finite()), "every number must be finite")?;
        require(points.nrows() > 0, "there must be a point to predict at")?;
        let all = concatenate(Axis(0), &[self.points.view(), points.view()])
            .map_err(|_| Error::Input(format!("GP: points must have {} coordinates", self.points.ncols())))?;
        let posterior = self.gp.posterior(Arc::new(self.gp.prior(all.view())), &self.groups);
        Ok(self.gp.prediction(&posterior, self.points.nrows()..all.nrows()))
    }

    /// The log density of the observed values under the prior.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.gp.log_likelihood(self.points.view(), &self.groups)
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Input(format!("GP: {rule}"))) }
}
