//! The plugins that are in use at one moment, and the files that are not.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxyhost_types::Kind;

use super::claims::Claim;
use super::folder::slot;
use super::loaded::Loaded;
use crate::config::Form;

/// The plugins that came from files, by slot: a driver's or a dropped file's stem, else `form.name`.
#[derive(Clone, Default)]
pub(crate) struct Active {
    pub(super) plugins: BTreeMap<String, Arc<Loaded>>,
    /// The file in a slot that is not in use, and why.
    pub(super) problems: BTreeMap<String, Problem>,
    pub(super) undelivered: Vec<Undelivered>,
}

/// A plugin that the file server has, and of which no copy could be made or read.
#[derive(Clone, PartialEq)]
pub(super) struct Undelivered {
    pub(super) form: Form,
    pub(super) problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Problem {
    pub(super) place: String,
    pub(super) why: String,
    pub(super) is_source: bool,
    /// The modules that are missing for it. There are none while an earlier version is in use.
    pub(super) claims: Vec<Claim>,
}

impl Active {
    /// The plugins other than drivers that a device of this type can use.
    pub fn modules_for<'a>(&'a self, proxytype: &'a str) -> impl Iterator<Item = &'a Arc<Loaded>> {
        self.plugins.values().filter(move |plugin| !plugin.code.is_driver() && plugin.is_for(proxytype))
    }

    pub fn is_empty(&self) -> bool {
        self.plugins.is_empty()
    }

    pub fn has_place(&self, place: &str) -> bool {
        self.plugins.values().any(|plugin| plugin.place == place)
    }

    /// Why the source file that is named after a module is not in use.
    pub fn source_problem(&self, kind: &Kind, module: &str) -> Option<String> {
        let form = match kind {
            Kind::Module => Some(Form::Modules),
            Kind::State => Some(Form::States),
            _ => None,
        };
        let slots = [slot(form, module), slot(None, module)];
        let mut problems = slots.iter().filter_map(|slot| self.problems.get(slot));
        let Problem { place, why, .. } = problems.find(|problem| problem.is_source)?;
        Some(format!("{place}: {why}"))
    }

    /// Why a file that seems to define this module is not in use.
    pub fn failed_claimant(&self, kind: &Kind, module: &str) -> Option<String> {
        let is_claim = |claim: &Claim| claim.0 == *kind && claim.1 == module;
        let mut problems = self.problems.values().chain(self.undelivered.iter().map(|it| &it.problem));
        let problem = problems.find(|problem| problem.claims.iter().any(is_claim))?;
        Some(format!("{}: {}", problem.place, problem.why))
    }

    pub fn offers_function(&self, kind: &Kind, name: &str) -> bool {
        self.plugins.values().any(|plugin| plugin.export(kind, name).is_some())
    }

    pub fn offers(&self, kind: &Kind) -> bool {
        self.plugins.values().any(|plugin| plugin.has_kind(kind))
    }
}
