//! The two small languages that users type: specs and formulas.

mod cursor;
mod formula;
mod machine;
mod spec;

pub use formula::Formula;
pub use machine::{Machine, Register, WIDTH};
pub use spec::{Argument, Spec, Value};

/// A finite number, as `0.5`, `1e6` or `1_000_000`.
pub fn parse_number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A whole number in `range`, or what is wrong with it.
pub fn parse_count(text: &str, range: std::ops::RangeInclusive<u64>) -> Result<u64, String> {
    let exact = text.trim().replace('_', "").parse().ok();
    let whole = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
    let count = exact.or_else(|| parse_number(text).filter(whole).map(|number| number as u64));
    let (low, high) = (range.start(), range.end());
    count
        .filter(|count| range.contains(count))
        .ok_or_else(|| format!("must be a whole number from {low} to {high}, not `{text}`"))
}
