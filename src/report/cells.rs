//! How values are written into CSV cells.

use std::io::{self, Write};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    /// The row so far. The writer takes whole rows far faster than single cells.
    row: csv::ByteRecord,
    digits: zmij::Buffer,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out: csv::Writer::from_writer(out), row: csv::ByteRecord::new(), digits: zmij::Buffer::new() }
    }

    /// Cells of text. One that a spreadsheet would run gets an apostrophe in front.
    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        for text in texts {
            match text.as_ref() {
                text if needs_guard(text) => self.row.push_field(format!("'{text}").as_bytes()),
                text => self.row.push_field(text.as_bytes()),
            }
        }
        self
    }

    pub fn count(&mut self, count: u64) -> &mut Self {
        self.row.push_field(itoa::Buffer::new().format(count).as_bytes());
        self
    }

    /// The shortest digits that read back to the same `f64`; an empty cell for `None`.
    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = impl Into<Option<f64>>>) -> &mut Self {
        for number in numbers {
            let text = number.into().map_or("", |number| self.digits.format(number + 0.0));
            self.row.push_field(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        }
        self
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.out.write_byte_record(&self.row).map_err(into_io)?;
        self.row.clear();
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn needs_guard(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS) && !text.parse().is_ok_and(f64::is_finite)
}

/// A cell's text, without the apostrophe that [`CsvWriter::texts`] may have added.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
