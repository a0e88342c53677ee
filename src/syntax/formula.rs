//! Formulas, with the precedence of mathematics: `-x^2` is `-(x^2)`, and `2^3^2` is `2^9`.

use std::f64::consts::{E, PI};

use super::cursor::Cursor;
use crate::error::{Invalid, unknown};
use crate::limits;

/// An operation on two earlier results. Functions of one argument ignore the second.
#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    Logarithm,
    Min,
    Max,
    Call(fn(f64, f64) -> f64),
}

/// Name, number of arguments, meaning.
const FUNCTIONS: &[(&str, usize, Operation)] = &[
    ("sqrt", 1, Operation::SquareRoot),
    ("exp", 1, Operation::Call(|x, _| libm::exp(x))),
    ("ln", 1, Operation::Logarithm),
    ("log", 1, Operation::Logarithm),
    ("log2", 1, Operation::Call(|x, _| libm::log2(x))),
    ("log10", 1, Operation::Call(|x, _| libm::log10(x))),
    ("sin", 1, Operation::Call(|x, _| libm::sin(x))),
    ("cos", 1, Operation::Call(|x, _| libm::cos(x))),
    ("tan", 1, Operation::Call(|x, _| libm::tan(x))),
    ("atan", 1, Operation::Call(|x, _| libm::atan(x))),
    ("tanh", 1, Operation::Call(|x, _| libm::tanh(x))),
    ("abs", 1, Operation::Call(|x, _| x.abs())),
    ("floor", 1, Operation::Call(|x, _| x.floor())),
    ("ceil", 1, Operation::Call(|x, _| x.ceil())),
    ("min", 2, Operation::Min),
    ("max", 2, Operation::Max),
    ("pow", 2, Operation::Call(libm::pow)),
];

#[derive(Clone, Copy)]
pub enum Node {
    Variable,
    Constant(f64),
    Apply(Operation, usize, usize),
}

/// A parsed formula: its variables, then nodes that each refer to earlier ones.
#[derive(Clone)]
pub struct Formula {
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
}

impl Formula {
    pub fn parse(text: &str, variables: &[&str]) -> Result<Self, Invalid> {
        if text.len() > limits::FORMULA_BYTES {
            return Err(Invalid::new(format!("longer than the limit of {} bytes", limits::FORMULA_BYTES)));
        }
        let cursor = &mut Cursor::new(text);
        let mut parser = Parser { variables, nodes: vec![Node::Variable; variables.len()] };
        let root = parser.sum(cursor)?;
        cursor.finish("an operator (a product is written 2*x)")?;
        Ok(Self { nodes: parser.nodes, root })
    }

    pub fn uses(&self, variable: usize) -> bool {
        self.root == variable
            || self.nodes.iter().any(|node| matches!(*node, Node::Apply(_, a, b) if a == variable || b == variable))
    }
}

struct Parser<'a> {
    variables: &'a [&'a str],
    nodes: Vec<Node>,
}

type Parsed = Result<usize, Invalid>;

impl Parser<'_> {
    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn sum(&mut self, cursor: &mut Cursor) -> Parsed {
        self.chain(cursor, [("+", Operation::Add), ("-", Operation::Subtract)], Self::product)
    }

    fn product(&mut self, cursor: &mut Cursor) -> Parsed {
        self.chain(cursor, [("*", Operation::Multiply), ("/", Operation::Divide)], Self::signed)
    }

    /// Operands joined from left to right.
    fn chain(
        &mut self,
        cursor: &mut Cursor,
        operators: [(&str, Operation); 2],
        operand: fn(&mut Self, &mut Cursor) -> Parsed,
    ) -> Parsed {
        let mut left = operand(self, cursor)?;
        while let Some(&(_, operation)) = operators.iter().find(|(token, _)| cursor.eat(token)) {
            let right = operand(self, cursor)?;
            left = self.push(Node::Apply(operation, left, right));
        }
        Ok(left)
    }

    fn signed(&mut self, cursor: &mut Cursor) -> Parsed {
        if cursor.eat("-") {
            let operand = cursor.nested(|cursor| self.signed(cursor))?;
            let zero = self.push(Node::Constant(0.0));
            return Ok(self.push(Node::Apply(Operation::Subtract, zero, operand)));
        }
        cursor.eat("+");
        let base = self.atom(cursor)?;
        if !cursor.eat("^") && !cursor.eat("**") {
            return Ok(base);
        }
        let exponent = cursor.nested(|cursor| self.signed(cursor))?;
        Ok(self.push(match self.nodes[exponent] {
            Node::Constant(2.0) => Node::Apply(Operation::Multiply, base, base),
            _ => Node::Apply(Operation::Call(libm::pow), base, exponent),
        }))
    }

    fn atom(&mut self, cursor: &mut Cursor) -> Parsed {
        let start = cursor.start();
        if cursor.eat("(") {
            let inner = cursor.nested(|cursor| self.sum(cursor))?;
            return if cursor.eat(")") { Ok(inner) } else { Err(cursor.expected("`)`")) };
        }
        if cursor.rest().starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let mut previous = ' ';
            let digits = cursor.take_while(|c| {
                let signs_exponent = "eE".contains(std::mem::replace(&mut previous, c)) && "+-".contains(c);
                c.is_ascii_digit() || ".eE_".contains(c) || signs_exponent
            });
            let number = super::parse_number(digits)
                .ok_or_else(|| Invalid::at(start..cursor.offset, format!("`{digits}` is not a finite number")))?;
            return Ok(self.push(Node::Constant(number)));
        }
        let name = cursor.take_while(|c| c.is_alphanumeric() || c == '_');
        let span = start..cursor.offset;
        match name {
            "" => Err(cursor.expected("a number, a name or `(`")),
            _ if cursor.eat("(") => self.call(cursor, name, span),
            "pi" => Ok(self.push(Node::Constant(PI))),
            "e" => Ok(self.push(Node::Constant(E))),
            _ => (self.variables.iter().position(|&variable| variable == name))
                .ok_or_else(|| Invalid::at(span, unknown("variable", name, self.variables.iter().copied()))),
        }
    }

    fn call(&mut self, cursor: &mut Cursor, name: &str, span: std::ops::Range<usize>) -> Parsed {
        let Some(&(_, wanted, operation)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
            return Err(Invalid::at(span, unknown("function", name, FUNCTIONS.iter().map(|function| function.0))));
        };
        let arguments = cursor.list(")", |cursor| self.sum(cursor))?;
        if arguments.len() != wanted {
            return Err(Invalid::at(span, format!("`{name}` takes {wanted} argument(s), not {}", arguments.len())));
        }
        Ok(self.push(Node::Apply(operation, arguments[0], arguments[wanted - 1])))
    }
}
