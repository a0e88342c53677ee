//! Users' CSV files, read as spreadsheets and people save them.

mod number;

use std::path::Path;

use csv::StringRecord;
pub use number::Decimal;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Invalid, unknown};
use crate::files::read_text;
use crate::limits;

/// How far down the header may stand.
const TITLE_ROWS: usize = 100;

pub enum Column<'a> {
    Numbers(Vec<f64>),
    Text(Vec<&'a str>),
}

pub struct Table {
    file: String,
    header: StringRecord,
    /// Each with its line in the file.
    rows: Vec<(usize, StringRecord)>,
    delimiter: u8,
    decimal: Option<Decimal>,
}

impl Table {
    /// Reads the table whose header holds the `named` columns.
    pub fn read(path: &Path, named: &[&str], decimal: Option<Decimal>) -> Result<Self, Invalid> {
        Self::parse(&read_text(path).map_err(Invalid::new)?, path.display().to_string(), named, decimal)
    }

    /// The columns that the user named settle both the separator and the header's row: the header
    /// is the row that holds them all, and the widest such row, since a title may repeat a name.
    fn parse(text: &str, file: String, named: &[&str], decimal: Option<Decimal>) -> Result<Self, Invalid> {
        let filled = |record: &StringRecord| record.iter().filter(|cell| !cell.is_empty()).count();
        let holds =
            |record: &StringRecord| named.iter().filter(|name| record.iter().any(|cell| same_name(cell, name))).count();
        let candidates = b",;\t|".iter().flat_map(|&delimiter| {
            records(text, delimiter)
                .take(TITLE_ROWS)
                .enumerate()
                .map(move |(row, (_, record))| (delimiter, row, record))
        });
        let best = candidates.min_by_key(|(_, _, record)| std::cmp::Reverse((holds(record), filled(record))));
        let Some((delimiter, header_row, header)) = best else {
            return Err(Invalid::new(format!("{file} is empty")));
        };
        let rows = records(text, delimiter).skip(header_row + 1).collect();
        let mut table = Self { file, header, rows, delimiter, decimal };
        for name in named {
            table.find(name)?;
        }
        if table.rows.is_empty() {
            return Err(Invalid::new(format!("{} has no rows below its header", table.file)));
        }
        let width = table.width();
        if let Some((line, _)) = table.rows.iter().find(|(_, row)| row.iter().skip(width).any(|cell| !cell.is_empty()))
        {
            let hint = format!("a cell that holds `{}` needs quotes", delimiter as char);
            return Err(Invalid::new(format!(
                "{}, line {line}: more cells than the header's {width}; {hint}",
                table.file
            )));
        }
        const SUMMARIES: [&str; 7] = ["total", "totals", "grand total", "sum", "average", "mean", "overall"];
        let (last, earlier) = (table.rows.len() - 1, &table.rows[..table.rows.len() - 1]);
        let is_summary = |(column, cell): (usize, &str)| {
            SUMMARIES.iter().any(|word| same_name(cell.trim_end_matches(':'), word))
                && earlier.iter().all(|(_, row)| row.get(column) != Some(cell))
        };
        if let Some((column, _)) =
            table.rows[last].1.iter().enumerate().find(|(_, cell)| !cell.is_empty()).filter(|&first| is_summary(first))
        {
            return Err(table.fault(
                last,
                column,
                "looks like a summary of the rows above; remove that row, or rename it",
            ));
        }
        table.decimal = decimal.or_else(|| Decimal::shown_by(table.rows.iter().flat_map(|(_, row)| row)));
        Ok(table)
    }

    pub fn width(&self) -> usize {
        self.header.len()
    }

    /// The column with this name, in any letter case.
    pub fn find(&self, name: &str) -> Result<usize, Invalid> {
        let matching: Vec<usize> = (0..self.width()).filter(|&column| same_name(&self.header[column], name)).collect();
        let exact: Vec<usize> = matching.iter().copied().filter(|&column| &self.header[column] == name).collect();
        match (&matching[..], &exact[..]) {
            (&[column], _) | (_, &[column]) => Ok(column),
            ([], _) => Err(Invalid::new(format!("{}: {}", self.file, unknown("column", name, &self.header)))),
            _ => Err(Invalid::new(format!("{}: more than one column is named `{name}`", self.file))),
        }
    }

    /// An error about one cell. The message continues its content: "is not a number".
    pub fn fault(&self, row: usize, column: usize, message: &str) -> Invalid {
        let (line, record) = &self.rows[row];
        let cell = match record.get(column) {
            None | Some("") => "an empty cell".into(),
            Some(cell) => format!("`{}`", cell.chars().take(80).collect::<String>()),
        };
        Invalid::new(format!(
            "{}, line {line}, column {} (`{}`): {cell} {message}",
            self.file,
            column + 1,
            &self.header[column]
        ))
    }

    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, Invalid> {
        let read = |(row, cell)| {
            let number =
                number::read(cell, self.decimal, self.delimiter).map_err(|why| self.fault(row, column, why))?;
            if number.abs() <= limits::MAGNITUDE { Ok(number) } else { Err(self.fault(row, column, "is too large")) }
        };
        let numbers = self.cells(column).enumerate().map(read).collect::<Result<_, _>>()?;
        let is_percentage = |cell: &str| cell.ends_with('%');
        let mixed = self.cells(column).any(is_percentage);
        match self.cells(column).position(|cell| mixed && !is_percentage(cell) && cell != "0") {
            Some(row) => Err(self.fault(row, column, "has no % sign, but others in its column have")),
            None => Ok(numbers),
        }
    }

    /// Whole numbers of at least 0.
    pub fn counts(&self, column: usize) -> Result<Vec<f64>, Invalid> {
        let read = |(row, cell)| {
            number::read_count(cell, self.decimal, self.delimiter).map_err(|why| self.fault(row, column, why))
        };
        self.cells(column).enumerate().map(read).collect()
    }

    pub fn labels(&self, column: usize, as_spelt: bool) -> Result<Vec<&str>, Invalid> {
        let mut spellings = std::collections::HashMap::new();
        for (row, cell) in self.cells(column).enumerate() {
            if cell.is_empty() {
                return Err(self.fault(row, column, "needs a value"));
            }
            // `Co` and `CO` may be two things, and `Oil` and `oil` one.
            let first = *spellings.entry(essence(cell)).or_insert(cell);
            if first != cell && !as_spelt {
                return Err(self.fault(
                    row,
                    column,
                    &format!(
                        "differs from `{first}` only in case, spacing or form; spell them alike, or list the column in `text=[...]`"
                    ),
                ));
            }
        }
        Ok(self.cells(column).collect())
    }

    /// Numbers if any cell looks like one, so that a typing error cannot turn a column into text.
    pub fn column(&self, column: usize) -> Result<Column<'_>, Invalid> {
        if !self.cells(column).any(number::looks_numeric) {
            return self.labels(column, false).map(Column::Text);
        }
        let hint =
            |fault| Invalid::new(format!("{fault} (a column of names that look like numbers goes in `text=[...]`)"));
        self.numbers(column).map(Column::Numbers).map_err(hint)
    }

    pub fn is_blank(&self, column: usize) -> bool {
        self.cells(column).all(str::is_empty)
    }

    /// Whether the column only tells rows apart: it never repeats and is named as people name an index,
    /// or it comes first and counts up from 0 or 1. `None` if too few rows do that to be sure.
    pub fn numbers_the_rows(&self, column: usize) -> Option<bool> {
        const NAMES: &str = "|#|id|index|row|no|no.|nr|number|run|trial|sample|experiment|unnamed: 0";
        let counts_from = |first: usize| self.cells(column).zip(first..).all(|(cell, row)| cell.parse() == Ok(row));
        let distinct = || self.cells(column).collect::<std::collections::HashSet<_>>().len() == self.rows.len();
        let name = self.header[column].to_lowercase();
        if (NAMES.split('|').any(|known| known == name) || name.ends_with("_id")) && distinct() {
            return Some(true);
        }
        let counts = (0..column).all(|earlier| self.is_blank(earlier)) && (counts_from(0) || counts_from(1));
        (!counts || self.rows.len() >= 10).then_some(counts)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |(_, row)| row.get(column).unwrap_or(""))
    }
}

/// What is left of a text once the ways of typing the same word are taken out.
fn essence(cell: &str) -> String {
    let letters = cell.trim_end_matches('.').nfkc().filter(|c| !c.is_whitespace() && !c.is_control());
    letters.flat_map(char::to_lowercase).collect()
}

fn same_name(cell: &str, name: &str) -> bool {
    let words = |text: &str| text.to_lowercase().replace('_', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    words(cell) == words(name)
}

/// The rows that are not empty, each with its line.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Valid text, read from memory with rows of any length, cannot fail.
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    records.filter(|record| record.iter().any(|cell| !cell.is_empty())).map(move |record| {
        // The reader's position comes before the line ends that it skips.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
        (line + skipped.filter(|&&byte| byte == b'\n').count(), record)
    })
}
