//! Dense linear algebra in a fixed order of operations, so that every CPU gives the same bits.
//!
//! Matrices are row-major slices whose row length is a whole number of vectors.

use ndarray::{Array, Array1, Axis, Dimension};

use crate::simd::*;

/// Columns worked on at once: a tile of every row then stays in cache.
const TILE: usize = 512;
/// Outputs that share one pass over the rows.
pub const BATCH: usize = 4;

/// Zeros that start on a cache line, so that no vector of them straddles two.
pub fn aligned_zeros(length: usize) -> Array1<f64> {
    let zeros = Array1::<f64>::zeros(length + LANES - 1);
    let start = zeros.as_ptr().align_offset(LANES * size_of::<f64>()).min(LANES - 1);
    zeros.slice_axis_move(Axis(0), (start..start + length).into())
}

/// An array's elements. Every array here is in standard layout.
#[inline(always)]
pub fn flat<D: Dimension>(array: &Array<f64, D>) -> &[f64] {
    array.as_slice().expect("standard layout")
}

#[inline(always)]
pub fn flat_mut<D: Dimension>(array: &mut Array<f64, D>) -> &mut [f64] {
    array.as_slice_mut().expect("standard layout")
}

/// `out[j] -= Σᵣ weights[r] · rows[r · stride + j]`: the loop in which a GP spends its time.
pub fn subtract_rows(out: &mut [f64], rows: &[f64], stride: usize, weights: &[f64]) {
    let (outs, weights) = (&mut [out], weights.as_chunks().0);
    vectorized!(simd => {
        let mut done = subtract_blocks::<_, 1, 8>(simd, outs, rows, stride, weights, 0);
        done += subtract_blocks::<_, 1, 3>(simd, outs, rows, stride, weights, done);
        subtract_blocks::<_, 1, 1>(simd, outs, rows, stride, weights, done);
    });
}

/// [`subtract_rows`] for several outputs of one length, for the price of reading the rows once.
pub fn subtract_rows_from_all(mut outs: [&mut [f64]; BATCH], rows: &[f64], stride: usize, weights: &[[f64; BATCH]]) {
    vectorized!(simd => {
        let done = subtract_blocks::<_, BATCH, 6>(simd, &mut outs, rows, stride, weights, 0);
        subtract_blocks::<_, BATCH, 1>(simd, &mut outs, rows, stride, weights, done);
    });
}

/// Subtracts as many blocks of `N` rows as follow row `first`, and returns the number of rows.
#[inline(always)]
fn subtract_blocks<S: Simd, const OUTS: usize, const N: usize>(
    simd: S,
    outs: &mut [&mut [f64]; OUTS],
    rows: &[f64],
    stride: usize,
    weights: &[[f64; OUTS]],
    first: usize,
) -> usize {
    let length = outs[0].len() / LANES;
    let mut outs = outs.each_mut().map(|out| &mut out.as_chunks_mut::<LANES>().0[..length]);
    let (blocks, _) = weights[first..].as_chunks::<N>();
    for (block, &weights) in blocks.iter().enumerate() {
        let mut sources: [&[[f64; LANES]]; N] = [&[]; N];
        for (row, source) in sources.iter_mut().enumerate() {
            *source = &rows[(first + block * N + row) * stride..].as_chunks().0[..length];
        }
        for at in 0..length {
            let mut parts = [splat(simd, 0.0); N];
            for (part, source) in parts.iter_mut().zip(sources) {
                *part = f64x8::from_slice(simd, &source[at]);
            }
            for (which, out) in outs.iter_mut().enumerate() {
                let mut sum = f64x8::from_slice(simd, &out[at]);
                for (part, weights) in parts.iter().zip(&weights) {
                    sum -= *part * weights[which];
                }
                sum.store_slice(&mut out[at]);
            }
        }
    }
    blocks.len() * N
}

/// The first [`BATCH`] rows of a matrix, each cut to `columns`.
pub fn batch_of(rows: &mut [f64], stride: usize, columns: std::ops::Range<usize>) -> [&mut [f64]; BATCH] {
    let mut rows = rows.chunks_exact_mut(stride);
    std::array::from_fn(|_| &mut rows.next().expect("a whole batch")[columns.clone()])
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
        matrix.resize(stride * stride, 0.0);
        let mut factor = Self { below: Vec::with_capacity(matrix.len() / 2), pivots: Vec::with_capacity(noise.len()) };
        let mut weights = Vec::new();
        for (row, &noise) in noise.iter().enumerate() {
            let (earlier, rest) = matrix.split_at_mut(row * stride);
            let (first, start) = (row / LANES * LANES, row / BATCH * BATCH);
            // The matrix is padded to whole batches of rows, as its rows are to whole vectors.
            if row == start {
                weights.clear();
                weights.extend(
                    earlier.chunks_exact(stride).map(|other| std::array::from_fn(|offset| other[row + offset])),
                );
                subtract_rows_from_all(
                    batch_of(rest, stride, first..stride),
                    earlier.get(first..).unwrap_or(&[]),
                    stride,
                    &weights,
                );
            }
            factor.below.extend((0..row).map(|other| earlier[other * stride + row]));
            let current = &mut rest[first..stride];
            subtract_rows(
                current,
                earlier.get(start * stride + first..).unwrap_or(&[]),
                stride,
                &factor.row(row)[start..],
            );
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
        let (size, mut weights) = (self.pivots.len(), Vec::new());
        for first in (0..stride).step_by(TILE) {
            let (end, mut done) = (stride.min(first + TILE), 0);
            for (row, pivot) in self.pivots.iter().enumerate() {
                let (earlier, rest) = rows.split_at_mut(row * stride);
                if row % BATCH == 0 && row > 0 {
                    done = if row + BATCH <= size { row } else { 0 };
                    weights.clear();
                    weights.extend((0..done).map(|other| std::array::from_fn(|offset| self.row(row + offset)[other])));
                    if done > 0 {
                        subtract_rows_from_all(batch_of(rest, stride, first..end), &earlier[first..], stride, &weights);
                    }
                }
                let sources = earlier.get(done * stride + first..).unwrap_or(&[]);
                subtract_rows(&mut rest[first..end], sources, stride, &self.row(row)[done..]);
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
