//! A curve file with a row for each step, as gnuplot and pgfplots like it.

use std::io::Write;
use std::path::Path;

use super::CsvWriter;
use super::sheet::Sheet;
use crate::error::{Error, Result};

const COLUMNS: [&str; 4] = ["step", "mean", "ci_low", "ci_high"];

pub fn write_wide(folder: &Path, metric: &str, out: impl Write) -> Result<()> {
    let sheet = Sheet::read(folder, metric, &COLUMNS)?;
    let steps = sheet.series.first().map_or(&[][..], |series| &series.columns[0]);
    if sheet.series.iter().any(|series| series.columns[0] != steps) {
        return Err(Error::Input(format!("{metric}.csv in {}: its curves have different steps", folder.display())));
    }
    let several_problems = sheet.series.iter().any(|series| series.keys[0] != sheet.series[0].keys[0]);
    let mut out = CsvWriter::new(out);
    let mut write = || {
        out.texts(["step"]);
        for series in &sheet.series {
            let keys = sheet.key_names.iter().zip(&series.keys).enumerate().skip(usize::from(!several_problems));
            let words =
                keys.map(|(place, (name, value))| if place < 2 { value.clone() } else { format!("{name}={value}") });
            let name = words.collect::<Vec<_>>().join(" ");
            out.texts([name.clone(), format!("{name} low"), format!("{name} high")]);
        }
        out.end_row()?;
        for (row, &step) in steps.iter().enumerate() {
            let values = sheet.series.iter().flat_map(|series| &series.columns[1..]).map(|column| column[row]);
            out.count(step as u64)
                .numbers(values.map(|value| Some(value).filter(|value| !value.is_nan())))
                .end_row()?;
        }
        out.flush()
    };
    write().map_err(Error::at(Path::new("standard output")))
}
