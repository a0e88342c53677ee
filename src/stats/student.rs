//! Student's t distribution.

use libm::log1p;

use crate::special::{beta_distribution, normal_tail};

/// P(|T| > t).
pub fn two_sided_tail(t: f64, freedom: f64) -> f64 {
    let ratio = t * t / freedom;
    if !(1e-30..1e300).contains(&ratio) {
        return f64::from(ratio < 1.0);
    }
    if freedom < 2000.0 {
        return match ratio > 1e-4 {
            true => beta_distribution(freedom / 2.0, 0.5, 1.0 / (1.0 + ratio)).0,
            false => 1.0 - beta_distribution(0.5, freedom / 2.0, ratio / (1.0 + ratio)).0,
        };
    }
    // Hill's (1970) transformation to a normal deviate, good to 1e-12 from here on,
    // where the incomplete beta function's argument would be too close to 1.
    let (y, b) = ((freedom - 0.5) * log1p(ratio), 48.0 * (freedom - 0.5) * (freedom - 0.5));
    let correction = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b) + y + 3.0;
    2.0 * normal_tail((correction / b + 1.0) * y.sqrt())
}

/// The t with P(|T| > t) = `tail`, by bisection on its bits.
pub fn critical_value(tail: f64, freedom: f64) -> f64 {
    let (mut low, mut high) = (0, 1e30_f64.to_bits());
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *if two_sided_tail(f64::from_bits(middle), freedom) > tail { &mut low } else { &mut high } = middle;
    }
    f64::from_bits(high)
}
