//! A table of measurements as a problem.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use rand::seq::IndexedRandom;

use super::function::MINIMIZE;
use super::{Law, Problem, ProblemKind, Setting, Space};
use crate::error::Invalid;
use crate::limits;
use crate::params::{About, Args, Param};
use crate::random::Rng;
use crate::table::{Column, Decimal, Table};

pub(super) const DECIMAL: Param =
    Param::without_default("decimal", "point or comma: the file's decimal mark, where its numbers leave that open");
pub(super) const CHECKSUM: Param =
    Param::without_default("checksum", "the SHA-256 that the file's text must have; study.toml records it");

pub const TABLE: ProblemKind = ProblemKind {
    about: About {
        name: "table",
        summary: "measurements from a CSV file",
        formula: "each distinct row of inputs is an action. It pays one of its measurements, and its mean is their average",
        source: "",
        params: &[
            Param::without_default("file", "a CSV file with a header"),
            Param::without_default("target", "the column to optimise"),
            Param::new("inputs", "auto", "the input columns; auto is all the others, except one that numbers the rows"),
            Param::new("text", "[]", "input columns to treat as text although they hold numbers"),
            MINIMIZE,
            DECIMAL,
            CHECKSUM,
        ],
    },
    build,
};

pub(super) fn open(args: &Args) -> Result<Table, Invalid> {
    let marks = [("point", Decimal::Point), ("comma", Decimal::Comma)];
    let decimal = args.has("decimal").then(|| args.choice("decimal", &marks)).transpose()?;
    let named: Vec<&str> =
        ["target", "rate", "successes", "trials"].iter().filter_map(|key| args.text(key).ok()).collect();
    Table::read(args.file()?, &named, decimal)
}

fn build(args: &Args) -> Result<Box<dyn Problem>, Invalid> {
    args.text("target")?;
    let table = open(args)?;
    let columns = |key: &str| -> Result<Vec<usize>, Invalid> {
        let find = |name| table.find(name).map_err(|fault| args.invalid(key, format!("names no column: {fault}")));
        args.items(key)?.iter().map(|name| name.plain()).collect::<Vec<_>>().iter().map(|name| find(name)).collect()
    };
    let target = table.find(args.text("target")?)?;
    let inputs = if args.is("inputs", "auto") { default_inputs(&table, target)? } else { columns("inputs")? };
    if inputs.is_empty() || inputs.contains(&target) {
        return Err(args.invalid("inputs", "must hold at least one column, and not the target"));
    }
    let (values, as_text) = (table.numbers(target)?, columns("text")?);
    let read = |&input: &usize| {
        if as_text.contains(&input) { table.labels(input, true).map(Column::Text) } else { table.column(input) }
    };
    let inputs: Vec<Column> = inputs.iter().map(read).collect::<Result<_, _>>()?;
    let axes = axes(&inputs).ok_or_else(|| {
        let limit =
            format!("the limit of {} coordinates (a text column has one for each value)", limits::TABLE_DIMENSIONS);
        args.invalid("inputs", format!("come to more than {limit}; list fewer columns"))
    })?;

    let (mut actions, mut coordinates, mut measurements) = (BTreeMap::new(), Vec::new(), Vec::<Vec<f64>>::new());
    for (row, value) in values.into_iter().enumerate() {
        let point: Vec<f64> = axes.iter().map(|axis| axis(row) + 0.0).collect();
        let key: Vec<u64> = point.iter().map(|x| x.to_bits()).collect();
        let action = *actions.entry(key).or_insert_with(|| {
            coordinates.extend(point);
            measurements.push(Vec::new());
            measurements.len() - 1
        });
        measurements[action].push(value);
    }
    let space =
        Space::points(Array2::from_shape_vec((measurements.len(), axes.len()), coordinates).map_err(Invalid::new)?);
    let noisy = measurements.iter().any(|values| values.iter().any(|&value| value != values[0]));
    let law = if noisy { Law::Custom } else { Law::Gaussian(0.0) };
    let setting = Setting { minimize: args.flag("minimize")?, ..Setting::new(space, law) };
    Ok(Box::new(Measured { setting, measurements }))
}

fn default_inputs(table: &Table, target: usize) -> Result<Vec<usize>, Invalid> {
    let others: Vec<usize> = (0..table.width()).filter(|&column| column != target && !table.is_blank(column)).collect();
    // In a table of x = 1, 2, 3, ... against y, the row number is the input.
    let Some((&last, [_, ..])) = others.split_last() else { return Ok(others) };
    let mut inputs = Vec::new();
    for column in others {
        let doubt =
            || table.fault(0, column, "starts a column that may be an input or may number the rows; list the `inputs`");
        inputs.extend((!table.numbers_the_rows(column).ok_or_else(doubt)?).then_some(column));
    }
    Ok(if inputs.is_empty() { vec![last] } else { inputs })
}

type Axis<'a> = Box<dyn Fn(usize) -> f64 + 'a>;

/// Each coordinate as a function of the row. A text column has a 0/1 coordinate for each value.
fn axes<'a>(inputs: &'a [Column]) -> Option<Vec<Axis<'a>>> {
    let mut axes: Vec<Axis> = Vec::new();
    for input in inputs {
        match input {
            Column::Numbers(numbers) => axes.push(Box::new(|row| numbers[row])),
            Column::Text(cells) => {
                for value in cells.iter().collect::<BTreeSet<_>>() {
                    axes.push(Box::new(move |row| f64::from(cells[row] == *value)));
                }
            }
        }
    }
    (axes.len() <= limits::TABLE_DIMENSIONS).then_some(axes)
}

struct Measured {
    setting: Setting,
    measurements: Vec<Vec<f64>>,
}

impl Problem for Measured {
    fn setting(&self) -> Setting {
        self.setting.clone()
    }

    fn means(&self, _: &mut Rng) -> Vec<f64> {
        self.measurements.iter().map(|values| values.iter().sum::<f64>() / values.len() as f64).collect()
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn reward(&self, action: usize, mean: f64, rng: &mut Rng) -> f64 {
        self.measurements[action].choose(rng).copied().unwrap_or(mean)
    }
}
