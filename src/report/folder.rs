//! An output folder: whose results it holds, and who is writing to it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{plot, tables};
use crate::engine::{Journal, Mismatch, Shard};
use crate::error::{Error, Result};
use crate::files::{checksum, write_atomically};
use crate::study::Plan;

const STUDY: &str = "study.toml";
const PROGRESS: &str = "progress";
const LOCK: &str = ".lock";
/// Shards that start together wait for the first of them to set the folder up.
const SHARD_PATIENCE: usize = 100;

/// A folder that this process may write to, for as long as this value lives.
pub struct Folder {
    pub path: PathBuf,
    /// The checksum of its `study.toml`.
    pub study: String,
    shard: Shard,
    /// The system frees these when the process ends, however it ends.
    _locks: Vec<File>,
}

impl Folder {
    /// Makes `path` the folder of `plan`. Shards share it with one another; other runs have it alone.
    pub fn claim(path: &Path, plan: &Plan, shard: Shard, force: bool) -> Result<Self> {
        let unwritable = |error: io::Error| Error::Input(format!("cannot write to {}: {error}", path.display()));
        fs::create_dir_all(path).map_err(unwritable)?;
        let record = plan.record(path);
        let is_ours = || fs::read_to_string(path.join(STUDY)).is_ok_and(|text| text == record);
        for attempt in 0..if shard == Shard::WHOLE { 1 } else { SHARD_PATIENCE } {
            std::thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 50 }));
            let mut locks = Vec::new();
            if shard == Shard::WHOLE || !is_ours() {
                check_vacancy(path, &record, force)?;
                let Some(lock) = lock(&path.join(LOCK), File::try_lock).map_err(unwritable)? else { continue };
                check_vacancy(path, &record, force)?;
                if !is_ours() {
                    own_files(path).iter().try_for_each(|file| remove(file).map_err(unwritable))?;
                }
                // Written even if unchanged, which finds an unwritable folder before any work.
                let written = write_atomically(&path.join(STUDY), |out| out.write_all(record.as_bytes()));
                written.map_err(|error| Error::Input(format!("cannot write {error}")))?;
                locks.extend((shard == Shard::WHOLE).then_some(lock));
            }
            if shard != Shard::WHOLE {
                let Some(shared) =
                    lock(&path.join(LOCK), File::try_lock_shared).map_err(unwritable)?.filter(|_| is_ours())
                else {
                    continue;
                };
                fs::create_dir_all(path.join(PROGRESS)).map_err(unwritable)?;
                let own =
                    lock(&journal_path(path, shard).with_extension("lock"), File::try_lock).map_err(unwritable)?;
                locks.extend([
                    shared,
                    own.ok_or(Error::Input(format!("shard {shard} is already running in {}", path.display())))?,
                ]);
            }
            return Ok(Self { path: path.into(), study: checksum(&record), shard, _locks: locks });
        }
        Err(busy(path))
    }

    /// A folder under `results/` that is named after the study, so that the same command finds it again.
    pub fn pick(plan: &Plan, shard: Shard) -> Result<Self> {
        let name = format!("run-{}", &checksum(&plan.record(Path::new(".")))[..8]);
        for copy in 1.. {
            let path = Path::new("results").join(if copy == 1 { name.clone() } else { format!("{name}-{copy}") });
            let existed = path.exists();
            match Self::claim(&path, plan, shard, false) {
                // Another run may have made it a moment ago. Shards must not drift apart.
                Err(_) if shard == Shard::WHOLE && (existed || path.join(LOCK).exists()) => {}
                claimed => return claimed,
            }
        }
        unreachable!("some name is free")
    }

    /// Takes a folder as it is, to merge its shards.
    pub fn reopen(path: &Path) -> Result<Self> {
        let file = Self::study_file(path);
        let record = fs::read_to_string(&file).map_err(|error| Error::Input(format!("{}: {error}", file.display())))?;
        let lock = lock(&path.join(LOCK), File::try_lock).map_err(Error::at(path))?.ok_or_else(|| busy(path))?;
        Ok(Self { path: path.into(), study: checksum(&record), shard: Shard::WHOLE, _locks: vec![lock] })
    }

    pub fn study_file(path: &Path) -> PathBuf {
        path.join(STUDY)
    }

    pub fn progress_folder(&self) -> PathBuf {
        self.path.join(PROGRESS)
    }

    /// This run's saved progress. With `force`, a file that belongs to another study is replaced.
    pub fn journal(&self, force: bool) -> Result<Journal> {
        let path = journal_path(&self.path, self.shard);
        let mut empty = Journal::empty(&path, &self.study, self.shard);
        let mismatch = match path.exists().then(|| Journal::open(&path, &self.study)).transpose()? {
            None => return Ok(empty),
            Some(Ok(journal)) if journal.shard() == self.shard => return Ok(journal),
            Some(Ok(_)) => Mismatch::Foreign,
            Some(Err(mismatch)) => mismatch,
        };
        if mismatch != Mismatch::Unreadable && !force {
            return Err(Error::Input(format!(
                "{} {mismatch}; move it away, or add --force to replace it",
                path.display()
            )));
        }
        empty.is_damaged = mismatch == Mismatch::Unreadable;
        Ok(empty)
    }

    pub fn shard_files(&self) -> Vec<PathBuf> {
        progress_files(&self.path, &["bin"])
            .into_iter()
            .filter(|file| *file != journal_path(&self.path, Shard::WHOLE))
            .collect()
    }

    /// Refuses to mix shards of different splits, which could never be merged.
    pub fn require_split(&self, count: u64) -> Result<()> {
        let split = |file: &PathBuf| file.file_stem()?.to_str()?.rsplit_once("-of-")?.1.parse::<u64>().ok();
        match self.shard_files().iter().filter_map(split).find(|&other| other != count) {
            Some(other) => Err(Error::Input(format!(
                "{} holds parts of a split into {other}; keep to that, or remove them",
                self.progress_folder().display()
            ))),
            None => Ok(()),
        }
    }

    /// Removes an unsplit run's saved progress, once its results are written. Shards stay.
    pub(super) fn discard_progress(&self) -> Result<()> {
        remove(&journal_path(&self.path, Shard::WHOLE)).map_err(Error::at(&self.path))?;
        // This fails, as it should, unless the folder is empty.
        drop(fs::remove_dir(self.progress_folder()));
        Ok(())
    }
}

fn busy(path: &Path) -> Error {
    Error::Input(format!("another run is writing to {}", path.display()))
}

fn journal_path(folder: &Path, shard: Shard) -> PathBuf {
    let name =
        if shard == Shard::WHOLE { "run.bin".into() } else { format!("shard-{}-of-{}.bin", shard.index, shard.count) };
    folder.join(PROGRESS).join(name)
}

fn check_vacancy(path: &Path, record: &str, force: bool) -> Result<()> {
    let refuse = |what: &str| Err(Error::Input(format!("{} {what}", path.display())));
    match fs::read(path.join(STUDY)) {
        Ok(text) if text == record.as_bytes() => Ok(()),
        Ok(text) if !text.starts_with(b"version = ") => {
            refuse("holds a study.toml that regretlab did not write; choose another --out")
        }
        _ if force => Ok(()),
        Ok(_) => refuse("holds another study's results; choose another --out, or add --force to replace them"),
        Err(_) => match own_files(path).iter().find(|file| file.exists()).and_then(|file| file.file_name()) {
            Some(name) => {
                refuse(&format!("already holds {}; choose another --out, or add --force to replace it", name.display()))
            }
            None => Ok(()),
        },
    }
}

/// Every file that regretlab may have written here, but for `study.toml`.
fn own_files(path: &Path) -> Vec<PathBuf> {
    let tables = tables::NAMES.iter().rev().map(|name| format!("{name}.csv"));
    let pictures = plot::NAMES.iter().flat_map(|name| ["svg", "png"].map(|format| format!("{name}.{format}")));
    let is_own = |file: &PathBuf| {
        file.file_stem().and_then(|stem| stem.to_str()).is_some_and(|stem| stem == "run" || stem.starts_with("shard-"))
    };
    let progress = progress_files(path, &["bin", "lock"]).into_iter().filter(is_own);
    tables.chain(pictures).map(|name| path.join(name)).chain(progress).collect()
}

fn progress_files(path: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(path.join(PROGRESS)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> =
        entries.filter(|file| extensions.iter().any(|wanted| file.extension() == Some(wanted.as_ref()))).collect();
    files.sort();
    files
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The locked file, or `None` if another process holds it.
fn lock(path: &Path, take: fn(&File) -> Result<(), TryLockError>) -> io::Result<Option<File>> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match take(&file) {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            Err(io::Error::new(error.kind(), format!("its file system cannot lock files ({error})")))
        }
    }
}
