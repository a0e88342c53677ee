//! A thread's latest replicates, on their way into its tally.
//!
//! Curves are tallied for many replicates at once, since all their histograms do not fit in cache.

use super::Final;
use super::tally::Tally;
use super::watch::Record;
use crate::stats::SmallHistogram;

const MOST_REPLICATES: usize = 128;
const MOST_VALUES: usize = 1 << 16;

#[derive(Default)]
pub struct Inbox {
    /// The cell that all of this is of.
    pub cell: usize,
    tally: Tally,
    histograms: Vec<SmallHistogram>,
    /// Consecutive replicates that the tally lacks, but for their pulls.
    first: u64,
    finals: Vec<Final>,
    curves: Vec<f64>,
}

impl Inbox {
    /// How many consecutive replicates are tallied best together: a power of two.
    pub fn capacity(columns: usize) -> usize {
        1 << (MOST_VALUES / columns).clamp(1, MOST_REPLICATES).ilog2()
    }

    pub fn add(&mut self, replicate: u64, record: &Record, actions: usize, seconds: f64) {
        let is_next = replicate == self.first + self.finals.len() as u64;
        if !is_next || replicate.is_multiple_of(Self::capacity(record.curves.len()) as u64) {
            self.settle();
            self.first = replicate;
        }
        self.finals.push(record.last);
        self.curves.extend(&record.curves);
        self.tally.pulls.resize(actions, 0);
        record.pulls.iter().for_each(|&(action, pulls)| self.tally.pulls[action] += pulls);
        self.tally.seconds += seconds;
    }

    /// All that was added since the last time.
    pub fn take(&mut self) -> Tally {
        self.settle();
        self.tally.absorb(std::mem::take(&mut self.histograms));
        std::mem::take(&mut self.tally)
    }

    fn settle(&mut self) {
        if !self.finals.is_empty() {
            self.histograms.resize_with(self.curves.len() / self.finals.len(), SmallHistogram::default);
            self.tally.add(self.first, &self.finals, &self.curves, &mut self.histograms);
            self.finals.clear();
            self.curves.clear();
        }
    }
}
