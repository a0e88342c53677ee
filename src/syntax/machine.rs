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
    /// The part of the formula that all lanes share, such as `ln(t)`. It is worked out for sixteen
    /// values of the shared variables at once, and one of them is then selected.
    shared: Vec<Instruction>,
    /// Shared registers, and where the rest of the formula reads their selected lane.
    selections: Vec<(usize, usize)>,
    varying: Vec<Instruction>,
    root: usize,
}

impl Machine {
    /// The first `shared_variables` variables are the same for all points or arms.
    pub fn new(formula: &Formula, shared_variables: usize) -> Self {
        let registers = vec![Register([0.0; WIDTH]); formula.nodes.len()];
        let mut machine = Self { registers, shared: Vec::new(), selections: Vec::new(), varying: Vec::new(), root: 0 };
        let mut is_shared = vec![true; formula.nodes.len()];
        for (target, &node) in formula.nodes.iter().enumerate() {
            match node {
                Node::Variable => is_shared[target] = target < shared_variables,
                Node::Constant(value) => machine.registers[target].0 = [value; WIDTH],
                Node::Apply(operation, left, right) if is_shared[left] && is_shared[right] => {
                    machine.shared.push(Instruction { operation, left, right, target });
                }
                Node::Apply(operation, left, right) => {
                    let [left, right] = [left, right]
                        .map(|operand| if is_shared[operand] { machine.selection_of(operand) } else { operand });
                    machine.varying.push(Instruction { operation, left, right, target });
                    is_shared[target] = false;
                }
            }
        }
        machine.root = if is_shared[formula.root] { machine.selection_of(formula.root) } else { formula.root };
        machine
    }

    fn selection_of(&mut self, shared: usize) -> usize {
        self.selections.push((shared, self.registers.len()));
        self.registers.push(Register([0.0; WIDTH]));
        self.registers.len() - 1
    }

    #[inline(always)]
    pub fn variable(&mut self, index: usize) -> &mut [f64; WIDTH] {
        &mut self.registers[index].0
    }

    /// Works out the shared part. Call it after setting the shared variables.
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, simd: S) {
        execute(simd, &self.shared, &mut self.registers, WIDTH);
    }

    /// Picks one lane of the shared variables for the runs that follow.
    #[inline(always)]
    pub fn select<S: Simd>(&mut self, simd: S, lane: usize) {
        for &(shared, selection) in &self.selections {
            let value = splat(simd, self.registers[shared].0[lane]);
            store(value, &mut self.registers[selection].0, 0);
            store(value, &mut self.registers[selection].0, LANES);
        }
    }

    /// The formula's value in the first `used` lanes. The other lanes hold anything.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, used: usize) -> &[f64; WIDTH] {
        execute(simd, &self.varying, &mut self.registers, used);
        &self.registers[self.root].0
    }
}

#[inline(always)]
fn execute<S: Simd>(simd: S, instructions: &[Instruction], registers: &mut [Register], used: usize) {
    for &Instruction { operation, left, right, target } in instructions {
        let (left, right) = (&registers[left].0, &registers[right].0);
        let (a, b, c, d) =
            (load(simd, left, 0), load(simd, right, 0), load(simd, left, LANES), load(simd, right, LANES));
        let (low, high) = match operation {
            Operation::Add => (a + b, c + d),
            Operation::Subtract => (a - b, c - d),
            Operation::Multiply => (a * b, c * d),
            Operation::Divide => (a / b, c / d),
            Operation::SquareRoot => (a.sqrt(), c.sqrt()),
            // These pass NaN on, which the hardware's own do only on some CPUs.
            Operation::Min => ((a.simd_lt(b) | a.is_nan()).select(a, b), (c.simd_lt(d) | c.is_nan()).select(c, d)),
            Operation::Max => ((a.simd_gt(b) | a.is_nan()).select(a, b), (c.simd_gt(d) | c.is_nan()).select(c, d)),
            Operation::Call(function) => {
                let values: [f64; WIDTH] =
                    std::array::from_fn(|lane| if lane < used { function(left[lane], right[lane]) } else { 0.0 });
                (load(simd, &values, 0), load(simd, &values, LANES))
            }
        };
        store(low, &mut registers[target].0, 0);
        store(high, &mut registers[target].0, LANES);
    }
}
