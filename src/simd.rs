//! Vector arithmetic that gives the same bits on every CPU.
//!
//! Vectors always have eight lanes, whatever the hardware's width, and a multiply is never fused
//! with an add.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::sync::LazyLock;

use fearless_simd::Level;
pub use fearless_simd::{f64x8, prelude::*, u64x8};

pub const LANES: usize = 8;

/// The best instruction set of this CPU, unless `REGRETLAB_SIMD` names a lower one.
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    let named = match std::env::var("REGRETLAB_SIMD").as_deref() {
        #[cfg(target_arch = "x86_64")]
        Ok("sse2") => best.as_sse2().map(Level::Sse2),
        #[cfg(target_arch = "x86_64")]
        Ok("sse4.2") => best.as_sse4_2().map(Level::Sse4_2),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map(Level::Avx2),
        _ => None,
    };
    named.unwrap_or(best)
});

/// Compiles an expression once per instruction set, and runs the version for [`LEVEL`].
/// Whatever it calls must be `#[inline(always)]` to benefit.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(*$crate::simd::LEVEL, $simd => $body)
    };
}
pub(crate) use vectorized;

/// `length` rounded up to whole vectors.
pub fn padded(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
pub fn store<S: Simd>(vector: f64x8<S>, values: &mut [f64], at: usize) {
    vector.store_slice(&mut values[at..at + LANES]);
}

/// A mask of one lane, or of none if `lane` is past the last.
#[inline(always)]
pub fn is_lane<S: Simd>(simd: S, lane: usize) -> fearless_simd::mask64x8<S> {
    u64x8::from_fn(simd, |each| each as u64).simd_eq(lane as u64)
}

/// `values[index] = value`, as a store of the whole vector. A load of that vector need not then wait
/// for the store to retire, which would stall every step behind the one before.
#[inline(always)]
pub fn set_lane<S: Simd>(simd: S, values: &mut [f64], index: usize, value: f64) {
    let at = index / LANES * LANES;
    store(is_lane(simd, index - at).select(splat(simd, value), load(simd, values, at)), values, at);
}

/// The lanes that are set in a comparison's bitmask.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Σ cᵢ xⁱ, with the even and the odd terms apart so that their chains overlap.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: [f64; N]) -> f64x8<S> {
    const { assert!(N.is_multiple_of(2)) };
    let square = x * x;
    let (mut even, mut odd) = (splat(x.simd, coefficients[N - 2]), splat(x.simd, coefficients[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even * square + coefficients[2 * pair];
        odd = odd * square + coefficients[2 * pair + 1];
    }
    even + odd * x
}

/// 1/first!, 1/(first + stride)!, and so on.
pub const fn inverse_factorials<const N: usize>(first: usize, stride: usize) -> [f64; N] {
    let (mut terms, mut term, mut order, mut factorial) = ([0.0; N], 0, 0, 1.0);
    while term < N {
        while order < first + stride * term {
            order += 1;
            factorial *= order as f64;
        }
        terms[term] = 1.0 / factorial;
        term += 1;
    }
    terms
}

/// eˣ for x ≤ 700. Zero below −300, which keeps slow subnormal numbers out of later products.
#[inline(always)]
pub fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
    const LN_2_TAIL: f64 = (LN_2 - LN_2_HEAD) + 2.319_046_813_846_299_6e-17;
    let shifted = x * LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let rest = x - power * LN_2_HEAD - power * LN_2_TAIL;
    let scale = f64x8::from_bits((shifted.to_bits() + 1023) << 52);
    let value = polynomial(rest, const { inverse_factorials::<14>(0, 1) }) * scale;
    x.simd_lt(-300.0).select(splat(x.simd, 0.0), value)
}

/// ln x for normal, positive x.
#[inline(always)]
pub fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const INTEGERS: f64 = (1u64 << 52) as f64;
    let moved = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let power = f64x8::from_bits((moved >> 52) | INTEGERS.to_bits()) - (INTEGERS + 1023.0);
    let mantissa = f64x8::from_bits((moved & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln m = 2 artanh((m − 1)/(m + 1))
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series: [f64; 10] = std::array::from_fn(|term| 2.0 / (2 * term + 1) as f64);
    power * LN_2 + ratio * polynomial(ratio * ratio, series)
}

/// The largest of `values`, whose length is [`padded`].
#[inline(always)]
pub fn largest<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let mut top = splat(simd, f64::NEG_INFINITY);
    for chunk in values.chunks_exact(LANES) {
        top = top.max(f64x8::from_slice(simd, chunk));
    }
    top.reduce_max()
}

/// Where the largest of `values` is, and the second largest, which equals it in a tie.
/// The length is [`padded`].
#[inline(always)]
pub fn top_two<S: Simd>(simd: S, values: &[f64]) -> (usize, f64) {
    let (mut first, mut second) = (splat(simd, f64::NEG_INFINITY), splat(simd, f64::NEG_INFINITY));
    let mut starts = u64x8::splat(simd, 0);
    for (chunk, start) in values.chunks_exact(LANES).zip((0..).step_by(LANES)) {
        let chunk = f64x8::from_slice(simd, chunk);
        starts = chunk.simd_gt(first).select(u64x8::splat(simd, start), starts);
        (first, second) = (first.max(chunk), second.max(first.min(chunk)));
    }
    let lane = first.simd_eq(first.reduce_max()).to_bitmask().trailing_zeros() as usize % LANES;
    (starts[lane] as usize + lane, is_lane(simd, lane).select(second, first).reduce_max())
}

/// Whether every other value is below `values[index]`. The length is [`padded`].
///
/// Asking this of the last winner makes the usual case a branch that the CPU predicts, so that it
/// starts on the next step before this one is done.
#[inline(always)]
pub fn leads_alone<S: Simd>(simd: S, values: &[f64], index: usize) -> bool {
    let mut below = 0;
    for chunk in values.chunks_exact(LANES) {
        below += f64x8::from_slice(simd, chunk).simd_lt(values[index]).to_bitmask().count_ones() as usize;
    }
    below + 1 == values.len()
}

/// Calls `found` with each index whose value is at least `bar`. The length is [`padded`].
#[inline(always)]
pub fn each_at_least<S: Simd>(simd: S, values: &[f64], bar: f64, mut found: impl FnMut(usize)) {
    for (block, values) in values.chunks(64).enumerate() {
        let mut mask = 0;
        for (at, chunk) in values.chunks_exact(LANES).enumerate() {
            mask |= f64x8::from_slice(simd, chunk).simd_ge(bar).to_bitmask() << (at * LANES);
        }
        for lane in lanes_of(mask) {
            found(block * 64 + lane);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_agree_with_libm() {
        for step in 0..200_000 {
            let x = -299.0 + 0.002_99 * f64::from(step);
            let (exponential, logarithm) =
                vectorized!(simd => (exp(splat(simd, x))[0], ln(splat(simd, libm::exp(x)))[0]));
            assert!((exponential / libm::exp(x) - 1.0).abs() < 7e-16, "exp({x})");
            assert!((logarithm - x).abs() < 7e-16 * x.abs().max(1.0), "ln at {x}");
        }
        assert_eq!(vectorized!(simd => exp(splat(simd, 0.0))[0]), 1.0);
        assert_eq!(vectorized!(simd => exp(splat(simd, -1e300))[0]), 0.0);
    }
}
