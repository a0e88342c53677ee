//! Dense linear algebra in a fixed order of operations, so that every CPU gives the same bits.
//!
//! Matrices are row-major slices whose row length is a whole number of vectors.

use crate::simd::*;

/// Columns worked on at once: a tile of every row then stays in cache.
pub const TILE: usize = 256;

/// `out[j] -= Σᵣ weights[r] · rows[r · stride + j]`: the loop in which a GP spends its time.
pub fn subtract_rows(out: &mut [f64], rows: &[f64], stride: usize, weights: &[f64]) {
    vectorized!(simd => {
        let mut done = 0;
        done += subtract_blocks::<_, 8>(simd, out, rows, stride, weights, done);
        done += subtract_blocks::<_, 4>(simd, out, rows, stride, weights, done);
        subtract_blocks::<_, 1>(simd, out, rows, stride, weights, done);
    });
}

/// Subtracts as many blocks of `N` rows as follow row `first`, and returns the number of rows.
#[inline(always)]
fn subtract_blocks<S: Simd, const N: usize>(
    simd: S,
    out: &mut [f64],
    rows: &[f64],
    stride: usize,
    weights: &[f64],
    first: usize,
) -> usize {
    let (out, _) = out.as_chunks_mut::<LANES>();
    let (blocks, _) = weights[first..].as_chunks::<N>();
    for (block, weights) in blocks.iter().enumerate() {
        let mut sources: [&[[f64; LANES]]; N] = [&[]; N];
        for (row, source) in sources.iter_mut().enumerate() {
            *source = &rows[(first + block * N + row) * stride..].as_chunks().0[..out.len()];
        }
        for (at, chunk) in out.iter_mut().enumerate() {
            let mut sum = f64x8::from_slice(simd, chunk);
            for row in 0..N {
                sum -= f64x8::from_slice(simd, &sources[row][at]) * weights[row];
            }
            sum.store_slice(chunk);
        }
    }
    blocks.len() * N
}

pub fn scale(values: &mut [f64], factor: f64) {
    vectorized!(_ => for value in values {
        *value *= factor;
    });
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    let mut sum = splat(simd, 0.0);
    for (left, right) in left.chunks_exact(LANES).zip(right.chunks_exact(LANES)) {
        sum += f64x8::from_slice(simd, left) * f64x8::from_slice(simd, right);
    }
    sum.reduce_sum()
}

/// The lower-triangular L with L Lᵀ = correlations + diag(noise).
pub struct Cholesky {
    /// Row i holds L[i][..i], and starts at i(i − 1)/2.
    below: Vec<f64>,
    pub pivots: Vec<f64>,
}

impl Cholesky {
    /// `matrix` has a padded row for each `noise`, and is used as scratch space.
    pub fn new(mut matrix: Vec<f64>, noise: &[f64]) -> Self {
        let stride = padded(noise.len());
        let mut factor = Self { below: Vec::with_capacity(matrix.len() / 2), pivots: Vec::with_capacity(noise.len()) };
        for (row, &noise) in noise.iter().enumerate() {
            let (earlier, rest) = matrix.split_at_mut(row * stride);
            factor.below.extend((0..row).map(|other| earlier[other * stride + row]));
            let first = row / LANES * LANES;
            let current = &mut rest[first..stride];
            subtract_rows(current, &earlier[first..], stride, factor.row(row));
            // Rounding must not leave a point with less variance than its own noise.
            let pivot = (current[row - first].max(0.0) + noise).sqrt();
            scale(current, 1.0 / pivot);
            factor.pivots.push(pivot);
        }
        factor
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.below[row * row.saturating_sub(1) / 2..][..row]
    }

    /// Replaces `values` by L⁻¹ `values`.
    pub fn whiten(&self, values: &mut [f64]) {
        for (row, pivot) in self.pivots.iter().enumerate() {
            let explained: f64 = self.row(row).iter().zip(&*values).map(|(weight, value)| weight * value).sum();
            values[row] = (values[row] - explained) / pivot;
        }
    }

    /// Replaces `rows` by L⁻¹ `rows`.
    pub fn whiten_rows(&self, rows: &mut [f64], stride: usize) {
        for first in (0..stride).step_by(TILE) {
            let end = stride.min(first + TILE);
            for (row, pivot) in self.pivots.iter().enumerate() {
                let (earlier, rest) = rows.split_at_mut(row * stride);
                subtract_rows(&mut rest[first..end], earlier.get(first..).unwrap_or(&[]), stride, self.row(row));
                scale(&mut rest[first..end], 1.0 / pivot);
            }
        }
    }

    /// The inverse of L Lᵀ, in padded rows.
    pub fn inverse(&self) -> Vec<f64> {
        let (size, stride) = (self.pivots.len(), padded(self.pivots.len()));
        let mut root = vec![0.0; size * stride];
        root.iter_mut().step_by(stride + 1).for_each(|diagonal| *diagonal = 1.0);
        self.whiten_rows(&mut root, stride);
        let (mut inverse, mut weights) = (vec![0.0; size * stride], Vec::with_capacity(size));
        for (row, out) in inverse.chunks_exact_mut(stride).enumerate() {
            weights.clear();
            weights.extend((row..size).map(|later| -root[later * stride + row]));
            subtract_rows(out, &root[row * stride..], stride, &weights);
        }
        inverse
    }
}
