//! Columns of the posterior covariance, prior − VᵀV, kept so that they need only catch up.

use ndarray::Array1;

use super::Prior;
use super::linalg::{BATCH, aligned_zeros, flat_mut, subtract_rows, subtract_rows_from_all};
use crate::simd::*;

/// Kept columns may take this much memory, though a shortlist's worth is always kept.
const KEPT_BYTES: usize = 8 << 20;
const LEAST_KEPT: usize = 24;
/// Once a column has this much of V to read, memory is the limit, and others can share the pass.
const LONG_PASS_BYTES: usize = 512 << 10;
/// Playing a point lowers the scores of those this alike, so they are poor guesses for what follows.
const TOO_ALIKE: f64 = 0.9;

struct Column {
    point: usize,
    /// How many rows of V have been subtracted from the prior's column.
    rows: usize,
    last_used: u64,
    values: Array1<f64>,
}

pub struct Columns {
    kept: Vec<Column>,
    /// Each point's place in `kept`, plus one.
    places: Vec<u16>,
    /// Places whose columns were forgotten.
    free: Vec<usize>,
    clock: u64,
    weights: Vec<f64>,
    promise: Vec<f64>,
    likeness: Vec<f64>,
}

impl Columns {
    pub fn new(points: usize) -> Self {
        let (weights, promise, likeness) = Default::default();
        Self { kept: Vec::new(), places: vec![0; points], free: Vec::new(), clock: 0, weights, promise, likeness }
    }

    /// For when V has been rebuilt.
    pub fn forget(&mut self) {
        self.kept.iter().for_each(|column| self.places[column.point] = 0);
        self.free = (0..self.kept.len()).collect();
    }

    /// The column of `point`, given all the `rows` of V.
    pub fn get(&mut self, point: usize, prior: &Prior, rows: &[f64]) -> &mut [f64] {
        let (place, stride) = (self.place(point, prior), prior.stride());
        let column = &mut self.kept[place];
        let missed = &rows[column.rows * stride..];
        if !missed.is_empty() {
            self.weights.clear();
            self.weights.extend(missed[point..].iter().step_by(stride));
            subtract_rows(flat_mut(&mut column.values), missed, stride, &self.weights);
            column.rows += self.weights.len();
        }
        flat_mut(&mut column.values)
    }

    /// If `point` is far behind, brings it up to date together with the best-scoring others that are.
    pub fn fetch_with_likely(&mut self, point: usize, scores: &[f64], prior: &Prior, rows: &[f64]) {
        let stride = prior.stride();
        let long_pass = (LONG_PASS_BYTES / 8).max(24 * stride);
        let is_behind = |columns: &Self, point: usize| rows.len() - columns.rows_done(point) * stride > long_pass;
        if !is_behind(self, point) || scores.len() != stride {
            return;
        }
        let mut points = [point; BATCH];
        self.promise.clear();
        self.promise.extend(scores);
        self.likeness.resize(stride, 0.0);
        for column in self.kept.iter().filter(|column| rows.len().saturating_sub(column.rows * stride) <= long_pass) {
            self.promise[column.point] = f64::NEG_INFINITY;
        }
        for next in 1..BATCH {
            prior.column(points[next - 1], &mut self.likeness);
            points[next] = vectorized!(simd => {
                for (promise, &likeness) in self.promise.iter_mut().zip(&self.likeness) {
                    *promise = if likeness > TOO_ALIKE { f64::NEG_INFINITY } else { *promise };
                }
                top_two(simd, &self.promise).0
            });
            if self.promise[points[next]] == f64::NEG_INFINITY || points[next] >= prior.points() {
                return;
            }
        }

        let places = points.map(|point| self.place(point, prior));
        let Ok(mut columns) = self.kept.get_disjoint_mut(places) else { return };
        let first = columns.iter().map(|column| column.rows).min().unwrap_or(0);
        self.weights.clear();
        for (index, row) in rows.chunks_exact(stride).enumerate().skip(first) {
            self.weights.extend(columns.iter().map(|column| if index < column.rows { 0.0 } else { row[column.point] }));
        }
        columns.iter_mut().for_each(|column| column.rows = rows.len() / stride);
        subtract_rows_from_all(
            columns.map(|column| flat_mut(&mut column.values)),
            &rows[first * stride..],
            stride,
            self.weights.as_chunks().0,
        );
    }

    fn rows_done(&self, point: usize) -> usize {
        usize::from(self.places[point]).checked_sub(1).map_or(0, |place| self.kept[place].rows)
    }

    /// Where the column of `point` is kept. A new one starts from the prior's.
    fn place(&mut self, point: usize, prior: &Prior) -> usize {
        if self.places[point] == 0 {
            let place = self.free.pop().unwrap_or_else(|| self.make_room(prior.stride()));
            let column = &mut self.kept[place];
            (column.point, column.rows, self.places[point]) = (point, 0, place as u16 + 1);
            prior.column(point, flat_mut(&mut column.values));
        }
        let place = usize::from(self.places[point]) - 1;
        self.clock += 1;
        self.kept[place].last_used = self.clock;
        place
    }

    fn make_room(&mut self, stride: usize) -> usize {
        if self.kept.len() < (KEPT_BYTES / 8 / stride).clamp(LEAST_KEPT, 128) {
            self.kept.push(Column { point: 0, rows: 0, last_used: 0, values: aligned_zeros(stride) });
            return self.kept.len() - 1;
        }
        let oldest = (0..self.kept.len()).min_by_key(|&place| self.kept[place].last_used).unwrap_or(0);
        self.places[self.kept[oldest].point] = 0;
        oldest
    }
}
