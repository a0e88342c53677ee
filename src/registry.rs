//! The problems and policies that specs can name.

use crate::policy::{self, PolicyKind};
use crate::problem::{self, ProblemKind};

/// The problems and policies that specs can name. The default holds the built-in ones.
#[derive(Clone)]
pub struct Registry {
    problems: Vec<ProblemKind>,
    policies: Vec<PolicyKind>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { problems: problem::BUILT_IN.to_vec(), policies: policy::BUILT_IN.to_vec() }
    }
}

impl Registry {
    /// Adds a problem, in place of any with the same name.
    pub fn with_problem(mut self, kind: ProblemKind) -> Self {
        self.problems.retain(|known| known.about.name != kind.about.name);
        self.problems.push(kind);
        self
    }

    /// Adds a policy, in place of any with the same name.
    pub fn with_policy(mut self, kind: PolicyKind) -> Self {
        self.policies.retain(|known| known.about.name != kind.about.name);
        self.policies.push(kind);
        self
    }

    /// Every problem.
    pub fn problems(&self) -> &[ProblemKind] {
        &self.problems
    }

    /// Every policy.
    pub fn policies(&self) -> &[PolicyKind] {
        &self.policies
    }
}
