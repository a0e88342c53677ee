//! Joint draws from the prior.

use super::Prior;
use super::linalg::subtract_rows;
use crate::random::Dice;
use crate::simd::*;

/// Makes draws a batch at a time, so that the prior's root is read from memory once for them all.
#[derive(Default)]
pub struct PriorDraws {
    batch: Vec<f64>,
    normals: Vec<f64>,
    /// Draws in the batch not yet handed out.
    left: usize,
    /// Doubles up to a limit, so that a short run wastes few draws.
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
        self.batch_size = (2 * self.batch_size).clamp(1, 16);
        self.left = self.batch_size;
        let stride = prior.stride();
        self.batch.clear();
        self.batch.resize(self.left * stride, 0.0);
        if prior.is_independent() {
            return vectorized!(simd => dice.fill_normal(simd, &mut self.batch));
        }
        self.normals.resize(self.left * LANES, 0.0);
        for rows in prior.root().chunks(LANES * stride) {
            vectorized!(simd => dice.fill_normal(simd, &mut self.normals));
            for (draw, normals) in self.batch.chunks_exact_mut(stride).zip(self.normals.chunks_exact(LANES)) {
                subtract_rows(draw, rows, stride, &normals[..rows.len() / stride]);
            }
        }
    }
}
