//! A study's output folder: CSV files, pictures, and who may write them.

mod cells;
mod folder;
pub(crate) mod plot;
mod sheet;
mod tables;
mod wide;

use std::path::Path;

pub(crate) use cells::CsvWriter;
pub(crate) use folder::Folder;
pub(crate) use wide::write_wide;

use crate::engine::{Results, Shard};
use crate::error::Result;

/// A confidence level as people write it.
pub(crate) fn percent(confidence: f64) -> String {
    format!("{}%", (confidence * 1e8).round() / 1e6)
}

impl Results {
    /// Writes the CSV files, `study.toml` and the pictures into `folder`, as `regretlab run` does.
    /// Refuses a folder that holds another study's results.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.write_into(&Folder::claim(folder.as_ref(), &self.plan, Shard::WHOLE, false)?)
    }

    pub(crate) fn write_into(&self, folder: &Folder) -> Result<()> {
        tables::write_all(self, &folder.path)?;
        plot::draw_all(&folder.path, &plot::Style::default(), Some(sheet::Sheet::of_final_regrets(self)))?;
        folder.discard_progress()
    }
}
