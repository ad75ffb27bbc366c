//! Decides which devices a job is for, as Salt's matchers do.
//!
//! This crate knows a device only as an id, grains and pillar.

mod address;
mod clue;
mod compound;
mod glob;
mod index;
mod nodegroup;
mod regex;
mod subdict;
mod target_type;

use std::collections::HashSet;

use proxyhost_types::sharing::weight_of_value;
use proxyhost_types::{Error, Map, Result, Value};

pub use glob::{Glob, glob};
pub use index::Index;
pub use regex::{Halt, Regex, Replacement, Search, search_regex};
use subdict::{Mode, Subdict};
pub use target_type::TargetType;

/// Of brackets, and of nodegroups.
const MAX_NESTING: usize = 64;
/// In bytes.
const LARGE_TARGET: usize = 4096;

/// What a target is tested against.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    pub pillar: &'a Map,
}

/// A target, compiled once for a whole fleet.
#[derive(Debug)]
pub struct Target {
    test: Test,
    ids: Option<Vec<String>>,
}

#[derive(Debug)]
enum Test {
    Glob(Glob),
    List(HashSet<String>),
    Regex(Regex),
    Grain(Subdict),
    Pillar(Subdict),
    Network(ipnet::IpNet),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Target {
    /// An error says why the target can match nothing. Salt logs such a target and answers "no match".
    pub fn compile(tgt: &Value, tgt_type: &str, delimiter: &str, nodegroups: &Map) -> Result<Self> {
        let wrong_type =
            || Error::invocation(format!("a {tgt_type} target cannot be of type {}", tgt.type_name()));
        let text = || tgt.as_str().ok_or_else(wrong_type);
        let subdict = |mode| match text()? {
            text if text.contains(delimiter) => Subdict::new(text, delimiter, mode),
            _ => Err(Error::invocation(format!("a {tgt_type} target has the form KEY{delimiter}VALUE"))),
        };
        let Some(kind) = TargetType::from_name(tgt_type) else {
            return Err(Error::invocation(format!("unknown target type '{tgt_type}'")));
        };
        let test = match kind {
            TargetType::Glob => match Glob::new(text()?) {
                glob if glob.is_literal() => return Ok(Self::list([text()?])),
                glob => Test::Glob(glob),
            },
            TargetType::List => {
                return Ok(match tgt {
                    Value::List(ids) => Self::list(ids.iter().filter_map(Value::as_str)),
                    _ => Self::list(text()?.split(',')),
                });
            }
            TargetType::Pcre => Test::Regex(Regex::new(text()?)?),
            TargetType::Grain => Test::Grain(subdict(Mode::Glob)?),
            TargetType::GrainPcre => Test::Grain(subdict(Mode::Regex)?),
            TargetType::Pillar => Test::Pillar(subdict(Mode::Glob)?),
            TargetType::PillarPcre => Test::Pillar(subdict(Mode::Regex)?),
            TargetType::PillarExact => Test::Pillar(subdict(Mode::Exact)?),
            TargetType::Ipcidr => Test::Network(address::parse(text()?)?),
            TargetType::Compound | TargetType::CompoundPillarExact => {
                let words = nodegroup::words(tgt).ok_or_else(wrong_type)?;
                compound::parse(words, nodegroups, kind == TargetType::CompoundPillarExact)?
            }
            TargetType::Nodegroup => compound::parse(vec![format!("N@{}", text()?)], nodegroups, false)?,
        };
        Ok(Self { test, ids: None })
    }

    /// Whether compiling such a target, or trying it on one device, may take long. This itself is quick.
    pub fn may_be_slow(tgt: &Value, tgt_type: &str) -> bool {
        match TargetType::from_name(tgt_type) {
            // Each id is only looked up.
            Some(TargetType::List) => false,
            _ if weight_of_value(tgt) > LARGE_TARGET => true,
            Some(
                TargetType::Pcre | TargetType::GrainPcre | TargetType::PillarPcre | TargetType::Nodegroup,
            ) => true,
            Some(TargetType::Compound | TargetType::CompoundPillarExact) => nodegroup::words(tgt)
                .is_some_and(|words| words.iter().any(|word| compound::may_be_regex(word))),
            _ => false,
        }
    }

    fn list<'a>(ids: impl IntoIterator<Item = &'a str>) -> Self {
        let mut set = HashSet::new();
        let ids = ids.into_iter().map(str::to_owned).filter(|id| set.insert(id.clone())).collect();
        Self { test: Test::List(set), ids: Some(ids) }
    }

    pub fn matches(&self, subject: &Subject) -> bool {
        self.verdict(subject) == Some(true)
    }

    /// As [`Target::matches`], but it is an error if the answer hangs on a value that is withheld.
    pub fn decide(&self, subject: &Subject) -> Result<bool> {
        match self.verdict(subject) {
            Some(verdict) => Ok(verdict),
            None => self.test.withheld(subject).map_or(Ok(false), Err),
        }
    }

    /// `None` if it hangs on a regular expression that is wrong or runs out of steps. `not` cannot make that a match.
    pub fn verdict(&self, subject: &Subject) -> Option<bool> {
        self.test.verdict(subject, true)
    }

    /// As [`Target::verdict`], and also `None` if it hangs on a grain that the subject does not have yet.
    pub fn early_verdict(&self, subject: &Subject) -> Option<bool> {
        self.test.verdict(subject, false)
    }

    /// Whether the device could match once its driver has added grains. The grains that it already has are final.
    pub fn may_match(&self, subject: &Subject) -> bool {
        self.early_verdict(subject) != Some(false)
    }

    /// If so, one verdict may take milliseconds.
    pub fn has_regex(&self) -> bool {
        self.test.has(&|test| match test {
            Test::Regex(_) => true,
            Test::Grain(subdict) | Test::Pillar(subdict) => subdict.has_regex(),
            _ => false,
        })
    }

    pub fn reads_pillar(&self) -> bool {
        self.test.has(&|test| matches!(test, Test::Pillar(_)))
    }

    pub fn reads_grains(&self) -> bool {
        self.test.reads_grains()
    }

    /// Whether a device could match merely for lack of a grain, as with `not G@os:junos`.
    pub fn negates_grains(&self) -> bool {
        self.test.has(&|test| matches!(test, Test::Not(inner) if inner.reads_grains()))
    }

    /// The ids, each once, when the target only lists them: a fleet can look these up.
    pub fn ids(&self) -> Option<&[String]> {
        self.ids.as_deref()
    }

    /// Ids outside which nothing matches, as with `L@a,b and G@os:eos`. They come in no order, and may repeat.
    pub fn only_among(&self) -> Option<Vec<&str>> {
        self.test.only_among()
    }
}

impl Test {
    const NEVER: Self = Self::Any(Vec::new());

    /// Whether this test, or any part of it, is as wanted.
    fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        let parts = match self {
            Self::Not(test) => std::slice::from_ref(&**test),
            Self::All(tests) | Self::Any(tests) => tests,
            _ => &[],
        };
        wanted(self) || parts.iter().any(|part| part.has(wanted))
    }

    fn reads_grains(&self) -> bool {
        self.has(&|test| matches!(test, Self::Grain(_) | Self::Network(_)))
    }

    fn only_among(&self) -> Option<Vec<&str>> {
        match self {
            Self::List(ids) => Some(ids.iter().map(String::as_str).collect()),
            Self::All(tests) => tests.iter().filter_map(Self::only_among).min_by_key(Vec::len),
            Self::Any(tests) => {
                Some(tests.iter().map(Self::only_among).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    /// The error for a withheld value that some part of this test needs.
    fn withheld(&self, subject: &Subject) -> Option<Error> {
        match self {
            Self::Pillar(subdict) => subdict.withheld(subject.pillar),
            Self::Grain(subdict) => subdict.withheld(subject.grains),
            Self::Not(test) => test.withheld(subject),
            Self::All(tests) | Self::Any(tests) => tests.iter().find_map(|test| test.withheld(subject)),
            _ => None,
        }
    }

    /// `None` when the answer depends on grains that are not known, or on a regular expression that gave none.
    fn verdict(&self, subject: &Subject, grains_known: bool) -> Option<bool> {
        let first = |tests: &[Self], decisive: bool| {
            let mut otherwise = Some(!decisive);
            for test in tests {
                match test.verdict(subject, grains_known) {
                    Some(verdict) if verdict == decisive => return Some(decisive),
                    Some(_) => {}
                    None => otherwise = None,
                }
            }
            otherwise
        };
        match self {
            Self::Glob(glob) => Some(glob.matches(subject.id)),
            Self::List(ids) => Some(ids.contains(subject.id)),
            Self::Regex(regex) => regex.verdict(subject.id),
            Self::Pillar(subdict) => subdict.verdict(subject.pillar),
            Self::Grain(subdict) if grains_known || subdict.is_decided_by(subject.grains) => {
                subdict.verdict(subject.grains)
            }
            Self::Grain(_) => None,
            Self::Network(network) if grains_known || subject.grains.contains(address::grain(network)) => {
                Some(address::matches(network, subject.grains))
            }
            Self::Network(_) => None,
            Self::Not(test) => test.verdict(subject, grains_known).map(|verdict| !verdict),
            Self::All(tests) => first(tests, false),
            Self::Any(tests) => first(tests, true),
        }
    }
}

#[cfg(test)]
mod tests;
