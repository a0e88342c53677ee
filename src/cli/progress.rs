//! The progress bar, and what happens on Ctrl-C or SIGTERM.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::remark;
use crate::engine::Monitor;
use crate::error::{Error, Result};

/// The bar's length. Steps themselves could overflow it.
const PARTS: u64 = 1 << 40;

pub struct Progress {
    bar: ProgressBar,
    folder: PathBuf,
    /// The exit status that a signal has asked for, or 0.
    status: Arc<AtomicUsize>,
    /// Once nothing is left to save, a signal ends the process at once.
    is_finished: Arc<AtomicBool>,
}

impl Progress {
    pub fn new(folder: &Path, quiet: bool) -> Result<Self> {
        let (status, is_finished) = (Arc::<AtomicUsize>::default(), Arc::<AtomicBool>::default());
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 128 + signal, is_finished.clone())
                .map_err(Error::at(folder))?;
            flag::register_usize(signal, status.clone(), 128 + signal as usize).map_err(Error::at(folder))?;
        }
        // indicatif draws nothing unless standard error is a terminal.
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} gone, about {eta} left");
        let bar = if quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(PARTS).with_style(style.expect("a valid template"))
        };
        Ok(Self { bar, folder: folder.into(), status, is_finished })
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.is_finished.store(true, SeqCst);
    }
}

impl Monitor for Progress {
    fn carry_on(&mut self, played: f64, planned: f64) -> bool {
        self.bar.set_position((played / planned * PARTS as f64) as u64);
        self.status.load(SeqCst) == 0
    }

    /// Exits here, because a thread may be deep in a step that takes seconds.
    fn saved_for_stop(&mut self) {
        if let status @ 1.. = self.status.load(SeqCst) {
            self.finish();
            remark(&format!(
                "Stopped. Finished replicates are saved in {}; run the same command to go on.",
                self.folder.display()
            ));
            std::process::exit(status as i32);
        }
    }
}
