//! A user's formula over a grid.

use ndarray::Axis;

use super::space::{POINTS, SAMPLES};
use super::{Fixed, Law, Problem, ProblemKind, Setting, Space};
use crate::error::Invalid;
use crate::limits;
use crate::params::{About, Args, Param};
use crate::simd::vectorized;
use crate::syntax::{Machine, Register, WIDTH};

pub(super) const NOISE: Param = Param::new("noise", "0", "the standard deviation of a reward");
pub(super) const MINIMIZE: Param = Param::new("minimize", "false", "whether smaller values are better");

pub const FUNCTION: ProblemKind = ProblemKind {
    about: About {
        name: "function",
        summary: "a formula over a grid",
        formula: "a point pays f(x) + N(0, noise²), or with rewards=bernoulli 1 with probability f(x)",
        source: "",
        params: &[
            Param::formula("f", "a formula in x, or in x1, x2, ..."),
            Param::new("bounds", "[0, 1]", "[low, high], or one such list for each dimension"),
            POINTS,
            SAMPLES,
            NOISE,
            Param::new("rewards", "gaussian", "gaussian, or bernoulli for 0/1 rewards"),
            MINIMIZE,
        ],
    },
    build,
};

fn build(args: &Args) -> Result<Box<dyn Problem>, Invalid> {
    let rows = args.rows("bounds", ..)?;
    if rows.len() > limits::DIMENSIONS || rows.iter().any(|row| row.len() != 2 || row[0] >= row[1]) {
        let rule =
            format!("must be [low, high] with low below high, for each of up to {} dimensions", limits::DIMENSIONS);
        return Err(args.invalid("bounds", rule));
    }
    let noise = args.number("noise", 0.0..)?;
    let law = args.choice("rewards", &[("gaussian", Law::Gaussian(noise)), ("bernoulli", Law::Bernoulli)])?;
    if law == Law::Bernoulli && noise > 0.0 {
        return Err(args.invalid("noise", "does not apply to 0/1 rewards"));
    }
    let space = Space::within(rows.iter().map(|row| [row[0], row[1]]).collect(), args)?;
    let names = space.coordinate_names();
    let mut machine = Machine::new(&args.formula("f", &names.iter().map(String::as_str).collect::<Vec<_>>())?, 0);
    let (mut means, mut inputs) =
        (Vec::with_capacity(space.actions() + WIDTH), vec![Register([0.0; WIDTH]); names.len()]);
    vectorized!(simd => {
        machine.prepare(simd, &[]);
        for points in space.coordinates().axis_chunks_iter(Axis(0), WIDTH) {
            for (input, values) in inputs.iter_mut().zip(points.columns()) {
                input.0.iter_mut().zip(values).for_each(|(lane, &x)| *lane = x);
            }
            means.extend(machine.run(simd, 0, &inputs, points.nrows()).map(<[f64; _]>::from).as_flattened());
        }
    });
    means.truncate(space.actions());
    let setting = Setting { minimize: args.flag("minimize")?, ..Setting::new(space, law) };
    Ok(Box::new(Fixed { setting, means, changes: Vec::new() }))
}
