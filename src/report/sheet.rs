//! Reads back a CSV file that regretlab wrote.

use std::path::Path;

use super::cells::unguarded;
use crate::engine::{Outcome, Results};
use crate::error::{Error, Result};

/// Consecutive rows that share their leading columns: problem, policy and sweep values.
pub struct Series {
    pub keys: Vec<String>,
    /// The columns that were asked for. An empty cell is NaN.
    pub columns: Vec<Vec<f64>>,
}

pub struct Sheet {
    pub key_names: Vec<String>,
    pub series: Vec<Series>,
}

impl Sheet {
    /// Reads `name`.csv. Every column before the first of `wanted` is a key.
    pub fn read(folder: &Path, name: &str, wanted: &[&str]) -> Result<Self> {
        let path = folder.join(format!("{name}.csv"));
        let refuse = |cause: &dyn std::fmt::Display| Error::Input(format!("{}: {cause}", path.display()));
        if !path.exists() && folder.join("progress").exists() {
            return Err(refuse(&"is not written yet; finish the run, or merge its shards"));
        }
        let mut reader = csv::Reader::from_path(&path).map_err(|error| refuse(&error))?;
        let header = reader.headers().map_err(|error| refuse(&error))?.clone();
        let place = |name: &&str| {
            header.iter().position(|column| column == *name).ok_or_else(|| refuse(&format!("has no column `{name}`")))
        };
        let places: Vec<usize> = wanted.iter().map(place).collect::<Result<_>>()?;
        place(&"problem").and_then(|at| if at == 0 { Ok(()) } else { Err(refuse(&"must start with `problem`")) })?;
        let (mut series, mut record) = (Vec::<Series>::new(), csv::StringRecord::new());
        while reader.read_record(&mut record).map_err(|error| refuse(&error))? {
            let keys = record.iter().take(places[0]).map(unguarded);
            if series.last().is_none_or(|last| !keys.clone().eq(&last.keys)) {
                series.push(Series { keys: keys.map(String::from).collect(), columns: vec![Vec::new(); places.len()] });
            }
            for (column, &place) in series.last_mut().into_iter().flat_map(|last| &mut last.columns).zip(&places) {
                let number = record[place].parse().ok().filter(|number: &f64| number.is_finite());
                let line = record.position().map_or(0, csv::Position::line);
                let unreadable = || refuse(&format!("line {line}: `{}` is not a number", &record[place]));
                column.push(number.or(record[place].is_empty().then_some(f64::NAN)).ok_or_else(unreadable)?);
            }
        }
        Ok(Self { key_names: header.iter().take(places[0]).map(String::from).collect(), series })
    }

    /// What reading `replicate` and `regret` from `replicates.csv` gives, less the first column's values.
    pub fn of_final_regrets(results: &Results) -> Self {
        let series = |outcome: &Outcome| Series {
            keys: [&outcome.problem, &outcome.policy].into_iter().chain(&outcome.sweep).cloned().collect(),
            columns: vec![Vec::new(), outcome.replicates.iter().map(|last| last.regret).collect()],
        };
        let key_names = ["problem", "policy"].into_iter().chain(results.plan.study.sweep_names()).map(String::from);
        Self { key_names: key_names.collect(), series: results.outcomes().iter().map(series).collect() }
    }

    pub fn key_place(&self, name: &str) -> Option<usize> {
        self.key_names.iter().position(|key| key == name)
    }

    /// The problem's label, then `name=value` for each key not in `left_out`.
    pub fn title(&self, series: &Series, left_out: &[&str]) -> String {
        let keys =
            self.key_names.iter().zip(&series.keys).skip(1).filter(|(name, _)| !left_out.contains(&name.as_str()));
        keys.fold(series.keys[0].clone(), |title, (name, value)| format!("{title}, {name}={value}"))
    }
}
