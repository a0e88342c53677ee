//! `slurm`: a job array with a task for each missing shard, and a merge that waits for it.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::arguments::SlurmArguments;
use super::run::require_fixed_size;
use super::{print, quote};
use crate::engine::{Journal, Shard};
use crate::error::{Error, Result};
use crate::registry::Registry;
use crate::report::Folder;
use crate::study::Plan;

/// One call of sbatch.
struct Submission {
    arguments: Vec<String>,
    script: String,
}

pub fn submit(arguments: &SlurmArguments, registry: &Registry) -> Result<()> {
    let plan = arguments.study.study()?.plan(registry)?;
    require_fixed_size(&plan)?;
    if !arguments.print && Command::new("sbatch").arg("--version").output().is_err() {
        return Err(Error::Input("sbatch is not on the PATH; --print shows what would be submitted".into()));
    }
    let folder = Folder::claim(&arguments.out, &plan, Shard::WHOLE, arguments.force)?;
    folder.require_split(arguments.tasks)?;
    let (tasks, missing) = (arguments.tasks, missing_shards(&folder, &plan, arguments.tasks)?);
    std::fs::create_dir_all(folder.progress_folder()).map_err(Error::at(&folder.path))?;
    let place = folder.path.canonicalize().map_err(Error::at(&folder.path))?.display().to_string();
    let program = quote(&std::env::current_exe().map_err(Error::at(Path::new("this program")))?.display().to_string());
    // The tasks need the folder's lock.
    drop(folder);
    let folder = quote(&place);

    let submission = |name: &str, log: &str, own: Option<String>, command: String| {
        let usual = [
            format!("--job-name={name}"),
            format!("--chdir={place}"),
            format!("--output={}/progress/{log}.log", place.replace('%', "%%")),
        ];
        let all = usual.into_iter().chain(arguments.sbatch.iter().cloned()).chain(own).chain(["--parsable".into()]);
        Submission { arguments: all.collect(), script: format!("#!/bin/sh\nexec {program} {command}\n") }
    };
    let shard = format!(
        "--shard \"$SLURM_ARRAY_TASK_ID/{tasks}\" --threads \"${{SLURM_CPUS_PER_TASK:-${{SLURM_CPUS_ON_NODE:-1}}}}\""
    );
    let array = (!missing.is_empty()).then(|| {
        submission(
            "regretlab",
            "shard-%a",
            Some(format!("--array={}", ranges(&missing))),
            format!("run {folder}/study.toml --out {folder} {shard}"),
        )
    });
    let mut merge = submission(
        "regretlab-merge",
        "merge",
        array.as_ref().map(|_| "--kill-on-invalid-dep=yes".into()),
        format!("merge {folder}"),
    );

    if arguments.print {
        let first = array.as_ref().map(|array| format!("array=$({})\n", array.as_shell(""))).unwrap_or_default();
        let wait = if array.is_some() { " --dependency=\"afterok:${array%%;*}\"" } else { "" };
        return print(&format!("#!/bin/sh\nset -e\n{first}{}\n", merge.as_shell(wait)));
    }
    if let Some(array) = array {
        let job = array.submit()?;
        print(&format!("Submitted {} of {tasks} shards as job {job}\n", missing.len()))?;
        merge.arguments.push(format!("--dependency=afterok:{job}"));
    }
    print(&format!("Submitted the merge as job {}; results will be in {place}\n", merge.submit()?))
}

fn missing_shards(folder: &Folder, plan: &Plan, tasks: u64) -> Result<Vec<u64>> {
    let mut missing: Vec<u64> = (0..tasks).collect();
    for path in folder.shard_files() {
        let Ok(journal) = Journal::open(&path, &folder.study)? else { continue };
        if journal.is_complete(plan) {
            missing.retain(|&index| journal.shard() != Shard { index, count: tasks });
        }
    }
    Ok(missing)
}

/// `0-3,7`.
fn ranges(indices: &[u64]) -> String {
    let range = |run: &[u64]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    indices.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

impl Submission {
    /// Returns the job's id.
    fn submit(&self) -> Result<String> {
        let call = || {
            let mut child =
                Command::new("sbatch").args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            // If sbatch has refused its arguments already, its status says more than the closed pipe.
            drop(child.stdin.take().map(|mut input| input.write_all(self.script.as_bytes())));
            let output = child.wait_with_output()?;
            let printed = String::from_utf8_lossy(&output.stdout);
            let job = printed.trim().lines().last().and_then(|line| line.split(';').next());
            job.filter(|_| output.status.success()).map(String::from).ok_or(io::Error::other(format!(
                "submitted no job ({}); note that arrays hold at most MaxArraySize tasks",
                output.status
            )))
        };
        call().map_err(Error::at(Path::new("sbatch")))
    }

    fn as_shell(&self, more: &str) -> String {
        let arguments: Vec<String> = self.arguments.iter().map(|argument| quote(argument)).collect();
        format!("sbatch {}{more} <<'END_OF_JOB'\n{}END_OF_JOB\n", arguments.join(" "), self.script)
    }
}
