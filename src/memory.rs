//! Refuses work that cannot fit in memory.

use std::cell::OnceCell;

/// Below this, the system is not even asked.
const ALWAYS_FITS: f64 = 256e6;

/// A running estimate of the memory needed.
#[derive(Default)]
pub struct Budget {
    needed: f64,
    /// The largest part so far, and what would lower it.
    largest: (f64, &'static str),
    available: OnceCell<f64>,
}

impl Budget {
    pub fn add(&mut self, bytes: f64, remedy: &'static str) -> Result<(), String> {
        self.needed += bytes;
        if bytes > self.largest.0 {
            self.largest = (bytes, remedy);
        }
        if self.needed < ALWAYS_FITS || self.needed < *self.available.get_or_init(available) {
            return Ok(());
        }
        let (needed, available) = (self.needed / 1e9, self.available.get_or_init(available) / 1e9);
        Err(format!(
            "the study needs at least {needed:.1} GB of memory, and {available:.1} GB is free; lower {}",
            self.largest.1
        ))
    }
}

fn available() -> f64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    match system.available_memory().min(limit) {
        0 => f64::INFINITY,
        bytes => bytes as f64,
    }
}
