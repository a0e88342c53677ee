//! `run` and `merge`.

use std::num::NonZero;
use std::path::Path;

use super::arguments::RunArguments;
use super::progress::Progress;
use super::{print, program, quote, remark, summary};
use crate::engine::{self, Job, Results, Shard};
use crate::error::{Error, Result};
use crate::registry::Registry;
use crate::report::Folder;
use crate::study::{Plan, Study};

pub fn run(arguments: &RunArguments, registry: &Registry) -> Result<()> {
    let plan = arguments.study.study()?.plan(registry)?;
    let shard = arguments.shard.unwrap_or(Shard::WHOLE);
    if shard != Shard::WHOLE {
        require_fixed_size(&plan)?;
    }
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let job = Job { plan: &plan, threads: arguments.threads.map_or_else(cores, |threads| threads as usize), shard };
    job.check_memory()?;
    let folder = match &arguments.out {
        Some(path) => Folder::claim(path, &plan, shard, arguments.force)?,
        None => Folder::pick(&plan, shard)?,
    };
    if shard != Shard::WHOLE {
        folder.require_split(shard.count)?;
    }
    let mut journal = folder.journal(arguments.force)?;
    let (place, say) = (folder.path.display(), |line: String| (!arguments.quiet).then(|| remark(&line)));
    if journal.is_damaged {
        say(format!("The end of the progress saved in {place} is damaged; that part will be run again."));
    }
    if journal.total() > 0 {
        say(format!("Resuming: {} replicates are already saved in {place}.", journal.total()));
    }

    let mut progress = Progress::new(&folder.path, arguments.quiet)?;
    let tallies = job.run(Some(&mut journal), &mut progress);
    progress.finish();
    let tallies = tallies.map_err(|error| match error {
        Error::Replicate(message) => Error::Replicate(format!("{message}\nFinished replicates are saved in {place}.")),
        other => other,
    })?;
    if shard != Shard::WHOLE {
        say(format!("Shard {shard} is done. When all are, run: {} merge {}", program(), quote(&place.to_string())));
        return Ok(());
    }
    finish(&Results::new(plan, tallies), &folder, arguments.quiet)
}

pub fn merge(path: &Path, quiet: bool, registry: &Registry) -> Result<()> {
    let folder = Folder::reopen(path)?;
    let plan = Study::read(Folder::study_file(path))?.plan(registry)?;
    Job { plan: &plan, threads: 1, shard: Shard::WHOLE }.check_memory()?;
    finish(&engine::merge(plan, &folder.study, &folder.shard_files())?, &folder, quiet)
}

pub fn require_fixed_size(plan: &Plan) -> Result<()> {
    match plan.study.precision {
        Some(_) => Err(Error::Input(
            "a study with a `precision` cannot be split into shards; give `replicates` instead".into(),
        )),
        None => Ok(()),
    }
}

fn finish(results: &Results, folder: &Folder, quiet: bool) -> Result<()> {
    results.write_into(folder)?;
    if !quiet {
        print(&format!("{}Results are in {}\n", summary::tables(results), folder.path.display()))?;
        summary::warnings(results).iter().for_each(|line| remark(line));
    }
    Ok(())
}
