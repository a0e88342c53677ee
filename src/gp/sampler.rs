//! Joint draws from the prior.

use super::Prior;
use super::linalg::{BATCH, BLOCK, batch_of, subtract_rows, subtract_rows_from_all};
use crate::random::Dice;
use crate::simd::*;

/// Makes draws a batch at a time, so that the prior's root is read from memory once for them all.
#[derive(Default)]
pub struct PriorDraws {
    batch: Vec<f64>,
    normals: Vec<f64>,
    /// Draws in the batch not yet handed out.
    left: usize,
    /// Grows up to a limit, so that a short run wastes few draws.
    batch_size: usize,
}

impl PriorDraws {
    /// The next draw, padded with zeros. The prior must be the same at every call.
    pub fn next(&mut self, prior: &Prior, dice: &mut Dice) -> &mut [f64] {
        if self.left == 0 {
            self.refill(prior, dice);
        }
        self.left -= 1;
        &mut self.batch[self.left * prior.stride()..][..prior.stride()]
    }

    fn refill(&mut self, prior: &Prior, dice: &mut Dice) {
        self.batch_size = (BATCH * self.batch_size).clamp(1, 2 * BATCH);
        self.left = self.batch_size;
        let stride = prior.stride();
        self.batch.clear();
        self.batch.resize(self.left * stride, 0.0);
        if prior.is_independent() {
            return vectorized!(simd => dice.fill_normal(simd, &mut self.batch));
        }
        // Few enough rows to stay in cache while each part of the batch reads them.
        for rows in prior.root().chunks(BLOCK * stride) {
            let count = rows.len() / stride;
            self.normals.resize(padded(self.left * count), 0.0);
            vectorized!(simd => dice.fill_normal(simd, &mut self.normals));
            if self.left == 1 {
                subtract_rows(&mut self.batch, rows, stride, &self.normals[..count]);
            }
            for (draws, normals) in self.batch.chunks_exact_mut(BATCH * stride).zip(self.normals.chunks(BATCH * count))
            {
                subtract_rows_from_all(batch_of(draws, stride, 0..stride), rows, stride, normals.as_chunks().0);
            }
        }
    }
}
