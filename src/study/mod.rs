//! A study as the user states it, and the checked plan that it becomes.

mod checkpoints;
mod file;
mod plan;
mod sweep;
mod template;

use std::path::PathBuf;

use checkpoints::Checkpoints;
pub use plan::Plan;
pub(crate) use plan::{Case, Cell};
use sweep::Sweep;

use crate::error::{Error, Result, unknown};
use crate::limits;
use crate::syntax::{Value, parse_count, parse_number};

/// A spec, and where it came from.
#[derive(Clone, Debug)]
struct Source {
    text: String,
    /// For messages: a flag, or a file and line.
    origin: String,
    /// What a relative path in the spec starts from.
    folder: PathBuf,
}

/// Every policy on every problem, at every value of the sweeps.
///
/// Nothing is checked against anything else until [`plan`](Self::plan).
#[derive(Clone, Debug)]
pub struct Study {
    problems: Vec<Source>,
    policies: Vec<Source>,
    pub(crate) horizon: u64,
    replicates: Option<u64>,
    pub(crate) seed: u64,
    checkpoints: Checkpoints,
    pub(crate) confidence: f64,
    sweeps: Vec<Sweep>,
    /// A count, or a placeholder for one.
    batch: String,
    delay: String,
    pub(crate) precision: Option<f64>,
    pub(crate) lai_robbins: bool,
}

impl Default for Study {
    fn default() -> Self {
        Self {
            problems: Vec::new(),
            policies: Vec::new(),
            horizon: 1000,
            replicates: None,
            seed: 0,
            checkpoints: Checkpoints::Count(100),
            confidence: 0.95,
            sweeps: Vec::new(),
            batch: "1".into(),
            delay: "0".into(),
            precision: None,
            lai_robbins: false,
        }
    }
}

impl Study {
    /// No problems or policies yet; 1000 replicates of 1000 steps, with seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a problem, such as `bernoulli(arms=10)`.
    pub fn problem(mut self, spec: &str) -> Self {
        self.problems.push(Source { text: spec.into(), origin: "problem".into(), folder: PathBuf::new() });
        self
    }

    /// Adds a policy, such as `ucb(c=0.5)`.
    pub fn policy(mut self, spec: &str) -> Self {
        self.policies.push(Source { text: spec.into(), origin: "policy".into(), folder: PathBuf::new() });
        self
    }

    /// Sets the number of steps in a replicate.
    pub fn horizon(self, horizon: u64) -> Self {
        Self { horizon, ..self }
    }

    /// Sets the number of replicates.
    pub fn replicates(self, replicates: u64) -> Self {
        Self { replicates: Some(replicates), ..self }
    }

    /// Sets the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets any other key of a study file, with the value as its flag would take it:
    /// `set("checkpoints", "20,50,100")`, `set("batch", "100")`, `set("sweep", "c=0.5,1,2")`.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self> {
        self.assign(key, value).map_err(Error::Input)?;
        Ok(self)
    }

    /// Replaces whichever of the two lists is given, and drops the sweeps that only the old ones used.
    pub(crate) fn with_specs(mut self, problems: &[String], policies: &[String]) -> Self {
        let used_before: Vec<bool> = self.sweeps.iter().map(|sweep| self.uses(sweep)).collect();
        if !problems.is_empty() {
            self.problems.clear();
        }
        if !policies.is_empty() {
            self.policies.clear();
        }
        self = problems.iter().fold(self, |study, spec| study.problem(spec));
        self = policies.iter().fold(self, |study, spec| study.policy(spec));
        let kept = self.sweeps.iter().zip(used_before).filter(|(sweep, before)| !before || self.uses(sweep));
        self.sweeps = kept.map(|(sweep, _)| sweep.clone()).collect();
        self
    }

    /// The number of replicates; with a precision, the most.
    pub(crate) fn replicate_count(&self) -> u64 {
        self.replicates.unwrap_or(if self.precision.is_some() { 1_000_000 } else { 1000 })
    }

    pub(crate) fn sweep_names(&self) -> Vec<&str> {
        self.sweeps.iter().map(|sweep| sweep.name.as_str()).collect()
    }

    fn uses(&self, sweep: &Sweep) -> bool {
        let specs = self.problems.iter().chain(&self.policies).map(|source| &source.text);
        ["batch", "delay"].contains(&sweep.name.as_str())
            || specs.chain([&self.batch, &self.delay]).any(|text| text.contains(&sweep.placeholder()))
    }

    /// The one reader of values, for flags and study files alike.
    fn assign(&mut self, key: &str, text: &str) -> Result<(), String> {
        let named = |message: String| format!("`{key}` {message}");
        match key {
            "horizon" => self.horizon = parse_count(text, 1..=limits::HORIZON).map_err(named)?,
            "replicates" => self.replicates = Some(parse_count(text, 1..=limits::REPLICATES).map_err(named)?),
            "seed" => self.seed = parse_count(text, 0..=i64::MAX as u64).map_err(named)?,
            "checkpoints" => self.checkpoints = Checkpoints::parse(text).map_err(named)?,
            "confidence" => self.confidence = parse_share(text, "0.95 or 95%").map_err(named)?,
            "precision" => self.precision = Some(parse_share(text, "0.01 or 1%").map_err(named)?),
            "lai_robbins" => self.lai_robbins = text.parse().map_err(|_| named("must be true or false".into()))?,
            "batch" | "delay" => {
                let count = if text.contains('{') { text.into() } else { feedback_count(key, text)?.to_string() };
                *if key == "batch" { &mut self.batch } else { &mut self.delay } = count;
                // A plain count overrides a study file's sweep, as any flag overrides the file.
                self.sweeps.retain(|sweep| sweep.name != key || text.contains('{'));
            }
            "sweep" => {
                let (name, values) =
                    text.split_once('=').ok_or(named(format!("must look like c=0.5,1,2, not `{text}`")))?;
                self.add_sweep(
                    name.trim(),
                    Value::parse_series(values).map_err(|fault| named(format!("{name}: {fault}")))?,
                )?;
            }
            _ => return Err(unknown("key", key, file::KEYS)),
        }
        Ok(())
    }

    fn add_sweep(&mut self, name: &str, values: Vec<Value>) -> Result<(), String> {
        let sweep = Sweep::new(name, values)?;
        match self.sweeps.iter_mut().find(|known| known.name == name) {
            Some(known) => *known = sweep,
            None => self.sweeps.push(sweep),
        }
        Ok(())
    }
}

fn feedback_count(key: &str, text: &str) -> Result<u64, String> {
    parse_count(text, u64::from(key == "batch")..=limits::HORIZON).map_err(|message| format!("`{key}` {message}"))
}

fn parse_share(text: &str, example: &str) -> Result<f64, String> {
    let share =
        text.trim().strip_suffix('%').map_or(parse_number(text), |percent| Some(parse_number(percent)? / 100.0));
    share
        .filter(|&share| 0.0 < share && share < 1.0)
        .ok_or(format!("must be between 0 and 1, such as {example}, not `{text}`"))
}
