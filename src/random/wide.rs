//! Eight draws at a time.

use std::f64::consts::FRAC_PI_2;

use rand::Rng as _;

use super::{Rng, scramble};
use crate::simd::*;

const STOCK: usize = 16 * LANES;

/// A policy's randomness: its own stream, and eight more xoshiro256++ streams stepped as a vector.
pub struct Dice {
    pub rng: Rng,
    lanes: [[u64; LANES]; 4],
    /// Draws made ahead. Vectors are taken from the front and single ones from the back.
    stock: Stock,
    front: usize,
    back: usize,
}

#[repr(align(64))]
struct Stock {
    normals: [f64; STOCK],
    uniforms: [f64; STOCK],
}

impl Dice {
    pub fn new(rng: Rng) -> Self {
        // Hashed from a copy, so that the policy's own stream is as it would be without them.
        let mut copy = rng.clone();
        let lanes = std::array::from_fn(|_| std::array::from_fn(|_| scramble(copy.next_u64())));
        Self { rng, lanes, stock: Stock { normals: [0.0; STOCK], uniforms: [0.0; STOCK] }, front: 0, back: 0 }
    }

    /// A standard normal and a uniform: what a gamma draw takes.
    #[inline(always)]
    pub fn pair(&mut self) -> (f64, f64) {
        if self.back == self.front {
            self.restock();
        }
        self.back -= 1;
        (self.stock.normals[self.back % STOCK], self.stock.uniforms[self.back % STOCK])
    }

    #[inline(always)]
    pub fn pairs<S: Simd>(&mut self, simd: S) -> (f64x8<S>, f64x8<S>) {
        if self.back < self.front + LANES {
            self.restock();
        }
        self.front += LANES;
        (load(simd, &self.stock.normals, self.front - LANES), load(simd, &self.stock.uniforms, self.front - LANES))
    }

    /// Each stage is a loop of its own, short enough for the CPU to overlap its rounds.
    #[inline(never)]
    fn restock(&mut self) {
        vectorized!(simd => {
            fill_words(simd, &mut self.lanes, &mut self.stock.uniforms, open_unit);
            fill_words(simd, &mut self.lanes, &mut self.stock.normals, f64x8::from_bits);
            box_muller(simd, &mut self.stock.normals);
        });
        (self.front, self.back) = (0, STOCK);
    }

    /// Uniform on (0, 1), ends excluded.
    #[inline(always)]
    pub fn uniforms<S: Simd>(&mut self, simd: S) -> f64x8<S> {
        let mut out = [0.0; LANES];
        fill_words(simd, &mut self.lanes, &mut out, open_unit);
        load(simd, &out, 0)
    }

    /// Fills whole vectors with standard normals.
    #[inline(always)]
    pub fn fill_normal<S: Simd>(&mut self, simd: S, out: &mut [f64]) {
        let (pairs, rest) = out.split_at_mut(out.len() / (2 * LANES) * (2 * LANES));
        fill_words(simd, &mut self.lanes, pairs, f64x8::from_bits);
        box_muller(simd, pairs);
        if !rest.is_empty() {
            self.pairs(simd).0.store_slice(rest);
        }
    }
}

/// Steps the eight generators once for each vector of `out`.
#[inline(always)]
fn fill_words<S: Simd>(
    simd: S,
    lanes: &mut [[u64; LANES]; 4],
    out: &mut [f64],
    convert: impl Fn(u64x8<S>) -> f64x8<S>,
) {
    let [a, b, c, d] = lanes;
    let (mut s0, mut s1) = (u64x8::from_slice(simd, a), u64x8::from_slice(simd, b));
    let (mut s2, mut s3) = (u64x8::from_slice(simd, c), u64x8::from_slice(simd, d));
    for chunk in out.chunks_exact_mut(LANES) {
        let (sum, t2, t3) = (s0 + s3, s2 ^ s0, s3 ^ s1);
        convert(((sum << 23) | (sum >> 41)) + s0).store_slice(chunk);
        (s0, s1, s2, s3) = (s0 ^ t3, s1 ^ t2, t2 ^ (s1 << 17), (t3 << 45) | (t3 >> 19));
    }
    for (state, lane) in [(s0, a), (s1, b), (s2, c), (s3, d)] {
        state.store_slice(lane);
    }
}

/// Turns pairs of vectors of random bits into standard normals.
#[inline(always)]
fn box_muller<S: Simd>(simd: S, values: &mut [f64]) {
    for pair in values.chunks_exact_mut(2 * LANES) {
        store(ln(open_unit(load(simd, pair, 0).to_bits())) * -2.0, pair, 0);
    }
    for pair in values.chunks_exact_mut(2 * LANES) {
        let words = load(simd, pair, LANES).to_bits();
        // Short series serve within ±π/4. Doubling gives a half circle, and a spare bit picks the half.
        let angle = (open_unit(words) - 0.5) * FRAC_PI_2;
        let square = -(angle * angle);
        let sine = angle * polynomial(square, const { inverse_factorials::<8>(1, 2) });
        let cosine = polynomial(square, const { inverse_factorials::<8>(0, 2) });
        let radius = f64x8::from_bits(load(simd, pair, 0).sqrt().to_bits() ^ (words << 63));
        store(radius * (cosine - sine) * (cosine + sine), pair, 0);
        store(radius * (sine + sine) * cosine, pair, LANES);
    }
}

#[inline(always)]
fn open_unit<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    f64x8::from_bits((words >> 12) | 1f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::random::tests::{assert_normal, assert_share, rng};

    #[test]
    fn a_lane_is_xoshiro256_plus_plus() {
        let mut dice = Dice::new(rng(0));
        let seed: Vec<u8> = dice.lanes.iter().flat_map(|word| word[5].to_le_bytes()).collect();
        let mut scalar = Rng::from_seed(seed.try_into().unwrap());
        for _ in 0..100 {
            assert_eq!((vectorized!(simd => dice.uniforms(simd)[5]) * 2f64.powi(52)) as u64, scalar.next_u64() >> 12);
        }
    }

    #[test]
    fn vector_normals_are_normal_and_independent() {
        let mut draws = vec![0.0; 8_000_000];
        vectorized!(simd => Dice::new(rng(1)).fill_normal(simd, &mut draws));
        assert_normal(&draws);
        let both = draws.chunks(16).filter(|pair| pair[0] > 0.0 && pair[8] > 0.0).count();
        assert_share(both, draws.len() / 16, 0.25);
    }
}
