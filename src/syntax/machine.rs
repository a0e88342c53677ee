//! Evaluates a formula on sixteen points or arms at a time.

use super::formula::{Formula, Node, Operation};
use crate::simd::*;

pub const WIDTH: usize = 2 * LANES;

#[derive(Clone, Copy)]
struct Instruction {
    operation: Operation,
    left: usize,
    right: usize,
    target: usize,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register([f64; WIDTH]);

#[derive(Clone)]
pub struct Machine {
    registers: Vec<Register>,
    /// The part of the formula that is the same in every lane, such as `ln(t)`.
    shared: Vec<Instruction>,
    varying: Vec<Instruction>,
    root: usize,
}

impl Machine {
    /// The first `shared_variables` variables hold the same value in every lane.
    pub fn new(formula: &Formula, shared_variables: usize) -> Self {
        let registers = vec![Register([0.0; WIDTH]); formula.nodes.len()];
        let mut machine = Self { registers, shared: Vec::new(), varying: Vec::new(), root: formula.root };
        let mut varies = vec![false; formula.nodes.len()];
        for (target, &node) in formula.nodes.iter().enumerate() {
            match node {
                Node::Variable => varies[target] = target >= shared_variables,
                Node::Constant(value) => machine.registers[target].0 = [value; WIDTH],
                Node::Apply(operation, left, right) => {
                    varies[target] = varies[left] || varies[right];
                    let part = if varies[target] { &mut machine.varying } else { &mut machine.shared };
                    part.push(Instruction { operation, left, right, target });
                }
            }
        }
        machine
    }

    #[inline(always)]
    pub fn variable(&mut self, index: usize) -> &mut [f64; WIDTH] {
        &mut self.registers[index].0
    }

    /// Call after setting the shared variables, and before [`run`](Self::run).
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, simd: S) {
        for &Instruction { operation, left, right, target } in &self.shared {
            let (left, right) = (self.registers[left].0[0], self.registers[right].0[0]);
            self.registers[target].0 = [match operation {
                Operation::Call(function) => function(left, right),
                _ => apply(operation, splat(simd, left), splat(simd, right), 1)[0],
            }; WIDTH];
        }
    }

    /// The formula's value in the first `used` lanes. The other lanes hold anything.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, used: usize) -> &[f64; WIDTH] {
        for &Instruction { operation, left, right, target } in &self.varying {
            for at in [0, LANES] {
                if at < used {
                    let (left, right) =
                        (load(simd, &self.registers[left].0, at), load(simd, &self.registers[right].0, at));
                    store(apply(operation, left, right, used - at), &mut self.registers[target].0, at);
                }
            }
        }
        &self.registers[self.root].0
    }
}

#[inline(always)]
fn apply<S: Simd>(operation: Operation, left: f64x8<S>, right: f64x8<S>, used: usize) -> f64x8<S> {
    // `min` and `max` pass NaN on, which the hardware's own do only on some CPUs.
    match operation {
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Multiply => left * right,
        Operation::Divide => left / right,
        Operation::SquareRoot => left.sqrt(),
        Operation::Min => (left.simd_lt(right) | left.is_nan()).select(left, right),
        Operation::Max => (left.simd_gt(right) | left.is_nan()).select(left, right),
        Operation::Call(function) => {
            let mut result = left;
            for lane in 0..used.min(LANES) {
                result[lane] = function(left[lane], right[lane]);
            }
            result
        }
    }
}
