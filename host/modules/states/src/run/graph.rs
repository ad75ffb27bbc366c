//! The chunks of a run with their results, and what those mean for each chunk that waits for them.

use std::collections::HashMap;

use proxyhost_types::{Map, Value};

use super::groups::{Group, Groups, Traits};
use crate::compile::Chunk;

/// It has no result yet.
pub const PENDING: Traits = Traits::numbered(0);
pub const FAILED: Traits = Traits::numbered(1);
const SUCCEEDED: Traits = Traits::numbered(2);
/// Its result is that of a change which a dry run held back.
const HELD_BACK: Traits = Traits::numbered(3);
/// It has changes, whether or not it failed.
pub const HAS_CHANGES: Traits = Traits::numbered(4);
const CHANGED_WELL: Traits = Traits::numbered(5);
const NOT_CHANGED_WELL: Traits = Traits::numbered(6);
/// It did not fail, and was not passed over.
const RAN_WELL: Traits = Traits::numbered(7);
/// It has no forecast yet.
const UNFORESEEN: Traits = Traits::numbered(8);
pub const WOULD_FAIL: Traits = Traits::numbered(9);
const WOULD_CHANGE: Traits = Traits::numbered(10);
const WOULD_NOT_CHANGE: Traits = Traits::numbered(11);
/// A [`Gap`] for a name that stands for nothing.
pub const LOST: Traits = Traits::numbered(12);
/// A [`Gap`] for a kind with no name after it.
pub const NAMELESS: Traits = Traits::numbered(13);
/// Any member that is not a [`Gap`].
pub const CHUNK: Traits = Traits::numbered(14);

pub struct Link {
    pub requisite: &'static str,
    pub group: Group,
}

/// An entry of a requisite that leads to no chunk.
pub struct Gap {
    pub kind: String,
    pub name: String,
}

pub struct Node {
    pub chunk: Chunk,
    /// What it waits for.
    pub links: Vec<Link>,
    /// Its `listen` and `listen_in`.
    pub listens: Vec<Link>,
    pub result: Option<Map>,
    /// What it would do, as a `prereq` found out.
    pub forecast: Option<Map>,
}

/// Each node is the member of the groups that has its number.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    groups: Groups,
    gaps: HashMap<Group, Gap>,
}

/// What a chunk's requisites allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Some have not run yet, or do not exist.
    Unmet,
    Failed,
    NoChangeAhead,
    NothingFailed,
    NothingChanged,
    /// It runs, and reacts if it changes nothing itself.
    Watched,
    Met,
}

pub fn result_of(result: &Map) -> Option<bool> {
    result.get("result").and_then(Value::as_bool)
}

pub fn has_changes(result: &Map) -> bool {
    result.get("changes").is_some_and(Value::is_truthy)
}

/// The traits of a chunk with this result and this forecast.
pub fn traits(result: Option<&Map>, forecast: Option<&Map>) -> Traits {
    let foreseen = match forecast.map(result_of) {
        None => UNFORESEEN,
        Some(None) => WOULD_CHANGE,
        Some(Some(true)) => WOULD_NOT_CHANGE,
        Some(Some(false)) => WOULD_FAIL,
    };
    let Some(result) = result else { return CHUNK | foreseen | PENDING };
    let verdict = match result_of(result) {
        None => HELD_BACK,
        Some(true) => SUCCEEDED,
        Some(false) => FAILED,
    };
    let mut traits = CHUNK | foreseen | verdict;
    if has_changes(result) {
        traits = traits | HAS_CHANGES;
    }
    if verdict != FAILED && !result.contains("__state_ran__") {
        traits = traits | RAN_WELL;
    }
    traits | if verdict != FAILED && has_changes(result) { CHANGED_WELL } else { NOT_CHANGED_WELL }
}

impl Node {
    /// A forecast does not wait for the states that asked for it.
    pub fn links(&self, forecasting: bool) -> impl DoubleEndedIterator<Item = &Link> {
        self.links.iter().filter(move |link| !(forecasting && link.requisite == "prerequired"))
    }

    pub fn group(&self, requisite: &str) -> Option<Group> {
        self.links.iter().find(|link| link.requisite == requisite).map(|link| link.group)
    }
}

impl Graph {
    pub fn new(nodes: Vec<Node>, groups: Groups, gaps: HashMap<Group, Gap>) -> Self {
        Self { nodes, groups, gaps }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node(&self, at: usize) -> &Node {
        &self.nodes[at]
    }

    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// The entries in a group that stand for nothing.
    pub fn lost(&self, group: Group) -> impl Iterator<Item = &Gap> {
        self.groups.members(group, LOST).filter_map(|member| self.gaps.get(&member))
    }

    /// Whether another chunk has a `prereq` on this one.
    pub fn is_prerequired(&self, at: usize) -> bool {
        self.nodes[at].group("prerequired").is_some_and(|group| self.groups.traits(group).has_any(CHUNK))
    }

    pub fn set_result(&mut self, at: usize, result: Map) {
        self.nodes[at].result = Some(result);
        self.tell_groups(at);
    }

    pub fn set_forecast(&mut self, at: usize, forecast: Map) {
        self.nodes[at].forecast = Some(forecast);
        self.tell_groups(at);
    }

    fn tell_groups(&mut self, at: usize) {
        let Node { result, forecast, .. } = &self.nodes[at];
        self.groups.set(Group(at), traits(result.as_ref(), forecast.as_ref()));
    }

    /// Salt's `check_requisite`.
    pub fn status(&self, at: usize, forecasting: bool) -> Status {
        // Whether some requisite has said each of these.
        let [
            mut failed,
            mut quiet_ahead,
            mut change_ahead,
            mut no_failure,
            mut unchanged,
            mut changed,
            mut watched,
        ] = [false; 7];
        for Link { requisite, group } in self.nodes[at].links(forecasting) {
            let any = |wanted| self.groups.traits(*group).has_any(wanted);
            if any(LOST | if *requisite == "prereq" { UNFORESEEN } else { PENDING }) {
                return Status::Unmet;
            }
            match *requisite {
                "onfail" | "onfail_any" => no_failure |= any(SUCCEEDED) && !any(FAILED | HELD_BACK),
                "onfail_all" => no_failure |= any(SUCCEEDED),
                "onchanges" | "onchanges_any" => {
                    changed |= any(CHANGED_WELL);
                    unchanged |= any(NOT_CHANGED_WELL);
                }
                "require_any" | "watch_any" => failed |= any(FAILED) && !any(RAN_WELL),
                "prereq" => {
                    failed |= any(WOULD_FAIL);
                    change_ahead |= any(WOULD_CHANGE);
                    quiet_ahead |= any(WOULD_NOT_CHANGE);
                }
                _ => failed |= any(FAILED),
            }
            watched |= requisite.starts_with("watch") && any(CHANGED_WELL);
        }
        match () {
            () if failed => Status::Failed,
            () if quiet_ahead && change_ahead => Status::Met,
            () if quiet_ahead => Status::NoChangeAhead,
            () if no_failure && !changed => Status::NothingFailed,
            () if unchanged && !changed => Status::NothingChanged,
            () if watched => Status::Watched,
            () if no_failure => Status::NothingFailed,
            () => Status::Met,
        }
    }
}
