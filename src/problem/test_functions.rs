//! Standard test functions, minimised on their usual domains.

use std::f64::consts::{E, PI, TAU};

use libm::{cos, exp, sin};

use super::function::NOISE;
use super::space::{POINTS, SAMPLES};
use super::{Fixed, Law, Problem, ProblemKind, Setting, Space};
use crate::error::Invalid;
use crate::limits;
use crate::params::{About, Args, Param};

const PLAIN: &[Param] = &[POINTS, SAMPLES, NOISE];
const ANY_DIMENSION: &[Param] = &[Param::new("dims", "2", "the number of dimensions"), POINTS, SAMPLES, NOISE];

pub const FORRESTER: ProblemKind = ProblemKind {
    about: About {
        name: "forrester",
        summary: "test function in 1 dimension, minimum −6.02074",
        formula: "(6x − 2)² sin(12x − 4) on [0, 1]",
        source: "Forrester, Sóbester and Keane (2008)",
        params: PLAIN,
    },
    build: |args| minimized(args, vec![[0.0, 1.0]], forrester),
};

pub const BRANIN: ProblemKind = ProblemKind {
    about: About {
        name: "branin",
        summary: "test function in 2 dimensions, minimum 0.397887",
        formula: "(x2 − 5.1 x1²/(4π²) + 5 x1/π − 6)² + 10 (1 − 1/(8π)) cos x1 + 10 on [−5, 10] × [0, 15]",
        source: "Dixon and Szegő (1978)",
        params: PLAIN,
    },
    build: |args| minimized(args, vec![[-5.0, 10.0], [0.0, 15.0]], branin),
};

pub const SIX_HUMP_CAMEL: ProblemKind = ProblemKind {
    about: About {
        name: "six-hump-camel",
        summary: "test function in 2 dimensions, minimum −1.03163",
        formula: "(4 − 2.1 x1² + x1⁴/3) x1² + x1 x2 + (4 x2² − 4) x2² on [−3, 3] × [−2, 2]",
        source: "Dixon and Szegő (1978)",
        params: PLAIN,
    },
    build: |args| minimized(args, vec![[-3.0, 3.0], [-2.0, 2.0]], six_hump_camel),
};

pub const ROSENBROCK: ProblemKind = ProblemKind {
    about: About {
        name: "rosenbrock",
        summary: "test function with a curved valley, minimum 0",
        formula: "Σ 100 (x[i+1] − x[i]²)² + (1 − x[i])² on [−2.048, 2.048] in each dimension",
        source: "Rosenbrock (1960)",
        params: ANY_DIMENSION,
    },
    build: |args| minimized(args, cube(args, 2, 2.048)?, rosenbrock),
};

pub const ACKLEY: ProblemKind = ProblemKind {
    about: About {
        name: "ackley",
        summary: "test function with many local minima, minimum 0",
        formula: "20 + e − 20 exp(−0.2 √mean(x²)) − exp(mean(cos 2πx)) on [−32.768, 32.768] in each dimension",
        source: "Ackley (1987)",
        params: ANY_DIMENSION,
    },
    build: |args| minimized(args, cube(args, 1, 32.768)?, ackley),
};

pub const HARTMANN3: ProblemKind = ProblemKind {
    about: About {
        name: "hartmann3",
        summary: "test function in 3 dimensions, minimum −3.86278",
        formula: "−Σᵢ αᵢ exp(−Σⱼ Aᵢⱼ (xⱼ − Pᵢⱼ)²), four wells in the unit cube",
        source: "Dixon and Szegő (1978)",
        params: PLAIN,
    },
    build: |args| minimized(args, vec![[0.0, 1.0]; 3], hartmann3),
};

pub const HARTMANN6: ProblemKind = ProblemKind {
    about: About { name: "hartmann6", summary: "test function in 6 dimensions, minimum −3.32237", ..HARTMANN3.about },
    build: |args| minimized(args, vec![[0.0, 1.0]; 6], hartmann6),
};

fn cube(args: &Args, least_dimensions: u64, radius: f64) -> Result<Vec<[f64; 2]>, Invalid> {
    Ok(vec![[-radius, radius]; args.count("dims", least_dimensions..=limits::DIMENSIONS as u64)? as usize])
}

fn minimized(args: &Args, bounds: Vec<[f64; 2]>, function: fn(&[f64]) -> f64) -> Result<Box<dyn Problem>, Invalid> {
    let space = Space::within(bounds, args)?;
    let means = space.coordinates().rows().into_iter().map(|point| function(&point.to_vec())).collect();
    let setting = Setting { minimize: true, ..Setting::new(space, Law::Gaussian(args.number("noise", 0.0..)?)) };
    Ok(Box::new(Fixed { setting, means, changes: Vec::new() }))
}

fn square(x: f64) -> f64 {
    x * x
}

fn forrester(x: &[f64]) -> f64 {
    square(6.0 * x[0] - 2.0) * sin(12.0 * x[0] - 4.0)
}

fn branin(x: &[f64]) -> f64 {
    let valley = x[1] - 5.1 * square(x[0] / TAU) + 5.0 * x[0] / PI - 6.0;
    square(valley) + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * cos(x[0]) + 10.0
}

fn six_hump_camel(x: &[f64]) -> f64 {
    let (first, second) = (square(x[0]), square(x[1]));
    (4.0 - 2.1 * first + square(first) / 3.0) * first + x[0] * x[1] + (4.0 * second - 4.0) * second
}

fn rosenbrock(x: &[f64]) -> f64 {
    x.windows(2).map(|pair| 100.0 * square(pair[1] - square(pair[0])) + square(1.0 - pair[0])).sum()
}

fn ackley(x: &[f64]) -> f64 {
    let average = |of: fn(f64) -> f64| x.iter().map(|&x| of(x)).sum::<f64>() / x.len() as f64;
    20.0 * (1.0 - exp(-0.2 * average(square).sqrt())) + (E - exp(average(|x| cos(TAU * x))))
}

fn hartmann3(x: &[f64]) -> f64 {
    let steepness = [[3.0, 10.0, 30.0], [0.1, 10.0, 35.0], [3.0, 10.0, 30.0], [0.1, 10.0, 35.0]];
    hartmann(x, steepness, [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
}

fn hartmann6(x: &[f64]) -> f64 {
    let steepness = [
        [10.0, 3.0, 17.0, 3.5, 1.7, 8.0],
        [0.05, 10.0, 17.0, 0.1, 8.0, 14.0],
        [3.0, 3.5, 1.7, 10.0, 17.0, 8.0],
        [17.0, 8.0, 0.05, 10.0, 0.1, 14.0],
    ];
    let centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ];
    hartmann(x, steepness, centres)
}

/// `centres` are in units of 10⁻⁴.
fn hartmann<const D: usize>(x: &[f64], steepness: [[f64; D]; 4], centres: [[u16; D]; 4]) -> f64 {
    let distance = |well: usize| -> f64 {
        (0..D).map(|axis| steepness[well][axis] * square(x[axis] - f64::from(centres[well][axis]) / 1e4)).sum()
    };
    [1.0, 1.2, 3.0, 3.2].iter().enumerate().map(|(well, depth)| -depth * exp(-distance(well))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_takes_its_published_minimum_at_its_published_minimiser() {
        type Case = (fn(&[f64]) -> f64, &'static [f64], f64);
        let cases: [Case; 10] = [
            (forrester, &[0.757_249], -6.020_74),
            (branin, &[-PI, 12.275], 0.397_887),
            (branin, &[PI, 2.275], 0.397_887),
            (branin, &[9.424_78, 2.475], 0.397_887),
            (six_hump_camel, &[0.0898, -0.7126], -1.031_628),
            (six_hump_camel, &[-0.0898, 0.7126], -1.031_628),
            (rosenbrock, &[1.0; 4], 0.0),
            (ackley, &[0.0; 5], 0.0),
            (hartmann3, &[0.114_614, 0.555_649, 0.852_547], -3.862_78),
            (hartmann6, &[0.201_69, 0.150_011, 0.476_874, 0.275_332, 0.311_652, 0.6573], -3.322_37),
        ];
        for (function, point, minimum) in cases {
            assert!((function(point) - minimum).abs() < 5e-6, "{point:?} gives {}", function(point));
            for (axis, nudge) in (0..point.len()).flat_map(|axis| [(axis, -0.01), (axis, 0.01)]) {
                let mut nearby = point.to_vec();
                nearby[axis] += nudge;
                assert!(function(&nearby) > function(point), "{nearby:?}");
            }
        }
    }
}
