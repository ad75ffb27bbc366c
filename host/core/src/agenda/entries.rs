//! What the entries of the schedule and of the beacons have in common.

use proxyhost_types::{Error, Map, Result, Value};

/// The two lists of timed entries, which config and pillar hold under these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timed {
    Schedule,
    Beacons,
}

impl Timed {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::Beacons => "beacons",
        }
    }
}

/// The most entries of one list that a device runs.
pub const MAX_ENTRIES: usize = 1000;

/// What the names of deferred calls start with in the schedule.
pub(crate) const DEFERRED_PREFIX: &str = "__deferred.";

/// Whether an entry of the schedule stands for a deferred call.
pub fn is_deferred(name: &str) -> bool {
    name.starts_with(DEFERRED_PREFIX)
}

pub(crate) fn section(tree: &Map, list: Timed) -> Map {
    tree.get(list.key()).and_then(Value::as_map).cloned().unwrap_or_default()
}

/// A key that is ignored for its spelling, such as `enabeld: false`, would let an entry run as it was not meant to.
pub(super) fn refuse_misspelt(
    entry: &Map,
    what: &str,
    meant: impl Fn(&str) -> Option<&'static str>,
) -> Result<()> {
    for key in entry.keys().filter_map(Value::as_str).filter(|key| !key.starts_with('_')) {
        if let Some(meant) = meant(key) {
            return Err(Error::invocation(format!(
                "'{key}' is not a key of {what}; did you mean '{meant}'?"
            )));
        }
    }
    Ok(())
}
