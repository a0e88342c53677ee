//! How values are written into CSV cells.

use std::io::{self, Write};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    digits: zmij::Buffer,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out: csv::Writer::from_writer(out), digits: zmij::Buffer::new() }
    }

    /// Cells of text. One that a spreadsheet would run gets an apostrophe in front.
    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<&mut Self> {
        for text in texts {
            let text = text.as_ref();
            if needs_guard(text) { self.cell(&format!("'{text}")) } else { self.cell(text) }?;
        }
        Ok(self)
    }

    pub fn count(&mut self, count: u64) -> io::Result<&mut Self> {
        self.cell(itoa::Buffer::new().format(count)).map(|()| self)
    }

    /// The shortest digits that read back to the same `f64`; an empty cell for `None`.
    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = impl Into<Option<f64>>>) -> io::Result<&mut Self> {
        for number in numbers {
            let text = number.into().map_or("", |number| self.digits.format(number + 0.0));
            self.out.write_field(text.strip_suffix(".0").unwrap_or(text)).map_err(into_io)?;
        }
        Ok(self)
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.out.write_record(None::<&[u8]>).map_err(into_io)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn cell(&mut self, text: &str) -> io::Result<()> {
        self.out.write_field(text).map_err(into_io)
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
