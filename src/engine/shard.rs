//! Splitting a study's replicates into shards, and joining them again.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::tally::{Tally, missing};
use super::{Journal, Results};
use crate::error::{Error, Result};
use crate::limits;
use crate::study::Plan;
use crate::syntax::parse_count;

/// One of `count` equal parts of every cell's replicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    /// Zero stands for a run that is not split, and writes its own results.
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 0 };

    pub fn replicates(self, plan: &Plan) -> Range<u64> {
        let (total, count) = (plan.study.replicate_count(), self.count.max(1));
        total * self.index / count..total * (self.index + 1) / count
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (index, count) = text.split_once('/').ok_or("must look like 0/4")?;
        let count = parse_count(count, 1..=limits::SHARDS).map_err(|message| format!("N {message}"))?;
        Ok(Self {
            index: parse_count(index, 0..=count - 1).map_err(|message| format!("I counts from 0, and {message}"))?,
            count,
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Journal {
    /// Whether it holds all of its shard, and nothing unusable.
    pub fn is_complete(&self, plan: &Plan) -> bool {
        let wanted = self.shard().replicates(plan);
        !self.is_damaged
            && plan.cells().all(|(_, cell)| missing(wanted.clone(), self.replicates(cell.index)).is_empty())
    }
}

/// Joins the shards saved in `files`, or names each one that stands in the way.
pub fn merge(plan: Plan, study: &str, files: &[PathBuf]) -> Result<Results> {
    let (mut shards, mut faults) = (Vec::<(&PathBuf, Journal)>::new(), Vec::new());
    for path in files {
        let name = path.display();
        let journal = match Journal::open(path, study)? {
            Ok(journal) => journal,
            Err(mismatch) => {
                faults.push(format!("{name} {mismatch}"));
                continue;
            }
        };
        let shard = journal.shard();
        let clash = shards.iter().find(|(_, other)| other.shard().count != shard.count || other.shard() == shard);
        match clash {
            Some((first, other)) if other.shard() == shard => {
                faults.push(format!("shard {shard} is repeated: {} and {name}", first.display()))
            }
            Some((first, _)) => {
                faults.push(format!("{name} is shard {shard}, of another split than {}; remove one", first.display()))
            }
            None if journal.is_damaged => faults.push(format!("shard {shard} is damaged ({name}); run it again")),
            None if !journal.is_complete(&plan) => {
                faults.push(format!("shard {shard} is unfinished ({name}); run it again"))
            }
            None => {}
        }
        if clash.is_none() {
            shards.push((path, journal));
        }
    }
    let count = shards.first().map_or(0, |(_, journal)| journal.shard().count);
    let absent = (0..count).filter(|&index| shards.iter().all(|(_, journal)| journal.shard().index != index));
    faults.extend(absent.map(|index| format!("shard {index}/{count} is missing")));
    if count == 0 && faults.is_empty() {
        faults.push("no shard has been run into this folder".into());
    }
    if !faults.is_empty() {
        return Err(Error::Input(format!("cannot merge:\n  {}", faults.join("\n  "))));
    }

    let mut tallies = Vec::new();
    for (case, cell) in plan.cells() {
        let mut tally = Tally::default();
        for (_, journal) in &shards {
            tally.merge(journal.load(cell.index)?);
        }
        tally.summarise(&plan, case);
        tallies.push(tally);
    }
    Ok(Results::new(plan, tallies))
}
