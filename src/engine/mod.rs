//! Runs a plan's replicates across threads, and keeps what they find.

mod inbox;
mod journal;
mod outcome;
mod schedule;
mod shard;
mod tally;
mod watch;

pub(crate) use journal::{Journal, Mismatch};
pub use outcome::{Final, Metric, Outcome, Results};
pub(crate) use schedule::{Job, Monitor};
pub(crate) use shard::{Shard, merge};
pub(crate) use watch::{Step, trace};

use crate::error::Result;
use crate::registry::Registry;
use crate::study::{Plan, Study};

impl Study {
    /// Plans the study with the built-in problems and policies, and runs it.
    pub fn run(self) -> Result<Results> {
        self.plan(&Registry::default())?.run()
    }
}

impl Plan {
    /// Runs every replicate, on as many threads as rayon's current pool has.
    pub fn run(self) -> Result<Results> {
        let job = Job { plan: &self, threads: rayon::current_num_threads(), shard: Shard::WHOLE };
        job.check_memory()?;
        let tallies = job.run(None, &mut ())?;
        Ok(Results::new(self, tallies))
    }
}
