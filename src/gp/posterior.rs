//! The posterior over a fixed set of points, conditioned one observation at a time.
//!
//! Its covariance is prior − VᵀV, where V gains a row for each observation. Repeats of a point
//! are merged from time to time, so V never has many more rows than there are distinct points.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::Prior;
use super::columns::Columns;
use super::linalg::{Cholesky, aligned_zeros, flat, flat_mut, subtract_rows};
use crate::simd::*;

/// Below this share of the prior variance, noise would drown in the rounding of prior − VᵀV.
const LEAST_NOISE: f64 = 1e-13;
/// Rows beyond one for each distinct point may always take the first amount, and never the second.
const SPARE_BYTES: [usize; 2] = [256 << 10, 48 << 20];

/// `count` rewards at one point, which act as one reward with 1/`count` of the noise variance.
#[derive(Clone, Copy)]
pub struct Observation {
    pub point: usize,
    pub count: f64,
    pub average: f64,
}

/// What a row of V observed.
struct Row {
    point: usize,
    noise_sd: f64,
    /// One over the standard deviation with which the observation was expected.
    shrink: f64,
}

/// In units where the prior has mean 0 and variance 1. Arrays are padded to whole vectors.
pub struct Posterior {
    prior: Arc<Prior>,
    /// The variance of one reward's noise.
    noise: f64,
    mean: Array1<f64>,
    variance: Array1<f64>,
    /// V. Rows past `history.len()` are spare capacity.
    factor: Array2<f64>,
    history: Vec<Row>,
    /// The observations, merged by point.
    merged: Vec<Observation>,
    /// Each point's place in `merged`, plus one.
    places: Vec<u32>,
    columns: Columns,
}

impl Posterior {
    /// The posterior given observations at distinct points.
    pub fn new(prior: Arc<Prior>, noise: f64, observations: impl IntoIterator<Item = Observation>) -> Self {
        let stride = prior.stride();
        let mut posterior = Self {
            noise,
            mean: aligned_zeros(stride),
            variance: aligned_zeros(stride),
            factor: Array2::zeros((0, stride)),
            history: Vec::new(),
            merged: Vec::new(),
            places: vec![0; prior.points()],
            columns: Columns::new(prior.points()),
            prior,
        };
        observations.into_iter().for_each(|observation| posterior.record(observation));
        posterior.rebuild();
        posterior
    }

    pub fn prior(&self) -> &Arc<Prior> {
        &self.prior
    }

    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The mean at each point. The padding holds −∞, so that it never leads.
    pub fn mean(&self) -> &[f64] {
        flat(&self.mean)
    }

    pub fn variance(&self) -> &[f64] {
        flat(&self.variance)
    }

    pub fn observed(&self) -> impl Iterator<Item = usize> + Clone {
        self.merged.iter().map(|observation| observation.point)
    }

    pub fn observe(&mut self, observation: Observation) {
        self.record(observation);
        if self.prior.is_independent() {
            return self.settle_alone(self.merged[self.places[observation.point] as usize - 1]);
        }
        let (row, distinct) = (self.history.len(), self.merged.len());
        let [least, most] = SPARE_BYTES.map(|bytes| (bytes / 8 / self.prior.stride()).max(16));
        if row >= distinct + distinct.clamp(least, most) {
            return self.rebuild();
        }
        let (point, noise) = (observation.point, self.noise_of(observation));
        self.reserve_rows(row + 1);
        let stride = self.prior.stride();
        let (earlier, rest) = flat_mut(&mut self.factor).split_at_mut(row * stride);
        let (column, out) = (self.columns.get(point, &self.prior, earlier), &mut rest[..stride]);
        let pivot = (column[point].max(0.0) + noise).sqrt();
        let (shrink, surprise) = (1.0 / pivot, (observation.average - self.mean[point]) / pivot);
        vectorized!(_ => for (out, covariance) in out.iter_mut().zip(&*column) {
            *out = covariance * shrink;
        });
        self.history.push(Row { point, noise_sd: noise.sqrt(), shrink });
        self.absorb(row, surprise);
    }

    /// Every point's covariance with `point`.
    pub fn column(&mut self, point: usize) -> &[f64] {
        let rows = &flat(&self.factor)[..self.history.len() * self.prior.stride()];
        let column = self.columns.get(point, &self.prior, rows);
        if self.prior.is_independent() {
            column[point] = self.variance[point];
        }
        column
    }

    /// A hint that `point` is to be observed, and that points high in `scores` may follow.
    pub fn expect(&mut self, point: usize, scores: &[f64]) {
        let rows = &flat(&self.factor)[..self.history.len() * self.prior.stride()];
        self.columns.fetch_with_likely(point, scores, &self.prior, rows);
    }

    /// Turns a joint draw from the prior into one from the posterior (Matheron's rule).
    /// `normals` has a standard normal for each of [`rows`](Self::rows), and is overwritten.
    pub fn condition_draw(&self, draw: &mut [f64], normals: &mut [f64]) {
        let (stride, factor) = (self.prior.stride(), flat(&self.factor));
        if self.prior.is_independent() {
            draw.iter_mut().zip(&self.variance).for_each(|(draw, variance)| *draw *= variance.sqrt());
        }
        for (block, history) in self.history.chunks(LANES).enumerate() {
            let (rows, surprises) = (&factor[block * LANES * stride..], &mut normals[block * LANES..][..history.len()]);
            for (row, &Row { point, noise_sd, shrink }) in history.iter().enumerate() {
                let mut seen = draw[point] + surprises[row] * noise_sd;
                for (earlier, surprise) in surprises[..row].iter().enumerate() {
                    seen -= surprise * rows[earlier * stride + point];
                }
                surprises[row] = seen * shrink;
            }
            subtract_rows(draw, rows, stride, surprises);
        }
        subtract_rows(draw, self.mean(), stride, &[-1.0]);
    }

    /// Merges repeats early, for a caller that reads every row at every step.
    pub fn keep_rows_few(&mut self) {
        if self.history.len() >= self.merged.len() + (self.merged.len() / 2).max(32) {
            self.rebuild();
        }
    }

    pub fn rows(&self) -> usize {
        self.history.len()
    }

    fn noise_of(&self, observation: Observation) -> f64 {
        noise_of_average(self.noise, observation.count)
    }

    fn record(&mut self, observation: Observation) {
        let place = &mut self.places[observation.point];
        if *place == 0 {
            self.merged.push(observation);
            *place = self.merged.len() as u32;
        } else {
            let merged = &mut self.merged[*place as usize - 1];
            merged.count += observation.count;
            merged.average += (observation.average - merged.average) * (observation.count / merged.count);
        }
    }

    /// The posterior of a point that is correlated with no other.
    fn settle_alone(&mut self, all: Observation) {
        let noise = self.noise_of(all);
        self.mean[all.point] = all.average / (1.0 + noise);
        self.variance[all.point] = noise / (1.0 + noise);
    }

    /// Batched prediction from the merged observations, which leaves one row for each.
    fn rebuild(&mut self) {
        let (points, stride, size) = (self.prior.points(), self.prior.stride(), self.merged.len());
        for (point, (mean, variance)) in self.mean.iter_mut().zip(&mut self.variance).enumerate() {
            (*mean, *variance) = if point < points { (0.0, 1.0) } else { (f64::NEG_INFINITY, 0.0) };
        }
        if self.prior.is_independent() {
            return (0..size).for_each(|place| self.settle_alone(self.merged[place]));
        }
        self.reserve_rows(size);
        let noise: Vec<f64> = self.merged.iter().map(|&observation| self.noise_of(observation)).collect();
        let rows = &mut flat_mut(&mut self.factor)[..size * stride];
        let mut among = vec![0.0; size * padded(size)];
        for (place, (row, observation)) in rows.chunks_exact_mut(stride).zip(&self.merged).enumerate() {
            self.prior.column(observation.point, row);
            among[place * padded(size)..].iter_mut().zip(&self.merged).for_each(|(out, other)| *out = row[other.point]);
        }
        let cholesky = Cholesky::new(among, &noise);
        cholesky.whiten_rows(rows, stride);
        let mut surprises: Vec<f64> = self.merged.iter().map(|observation| observation.average).collect();
        cholesky.whiten(&mut surprises);
        let row = |((seen, noise), pivot): ((&Observation, f64), f64)| Row {
            point: seen.point,
            noise_sd: noise.sqrt(),
            shrink: 1.0 / pivot,
        };
        self.history = self.merged.iter().zip(noise).zip(cholesky.pivots).map(row).collect();
        surprises.into_iter().enumerate().for_each(|(row, surprise)| self.absorb(row, surprise));
        self.columns.forget();
    }

    /// Moves the mean and variance by one row of V.
    fn absorb(&mut self, row: usize, surprise: f64) {
        let row = self.factor.row(row).to_slice().expect("standard layout");
        let mean = flat_mut(&mut self.mean);
        let variance = flat_mut(&mut self.variance);
        vectorized!(simd => for at in (0..row.len()).step_by(LANES) {
            let part = load(simd, row, at);
            store(load(simd, mean, at) + part * surprise, mean, at);
            store((load(simd, variance, at) - part * part).max(0.0), variance, at);
        });
    }

    fn reserve_rows(&mut self, rows: usize) {
        if self.factor.nrows() < rows {
            // Rows not yet written take no memory.
            let shape = ((rows + 1).next_power_of_two().max(128), self.prior.stride());
            let mut larger = aligned_zeros(shape.0 * shape.1).into_shape_with_order(shape).expect("as many elements");
            let used = (..self.history.len()).into();
            larger.slice_axis_mut(Axis(0), used).assign(&self.factor.slice_axis(Axis(0), used));
            self.factor = larger;
        }
    }
}

/// The noise variance of an average of `count` rewards.
pub(super) fn noise_of_average(noise: f64, count: f64) -> f64 {
    (noise / count).max(LEAST_NOISE)
}
