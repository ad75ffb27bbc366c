//! The entries of a requisite, held so that any number of chunks can share them.

use std::ops::Range;
use std::sync::Arc;

use proxyhost_types::Value;

/// The requisites that a chunk can have once the `_in` forms are turned around.
pub const REQUISITES: [&str; 12] = [
    "require",
    "require_any",
    "watch",
    "watch_any",
    "prereq",
    "onfail",
    "onfail_any",
    "onfail_all",
    "onchanges",
    "onchanges_any",
    "prerequired",
    "listen",
];

/// The requisites that change another state, or copy from one.
pub const INVERSE: [&str; 8] =
    ["require_in", "watch_in", "onfail_in", "onchanges_in", "use", "use_in", "prereq", "prereq_in"];

/// A stretch of a list that others may hold stretches of too.
#[derive(Clone)]
pub struct Span {
    pub list: Arc<[Value]>,
    pub range: Range<usize>,
}

impl Span {
    pub fn whole(list: Arc<[Value]>) -> Self {
        Self { range: 0..list.len(), list }
    }

    pub fn items(&self) -> &[Value] {
        &self.list[self.range.clone()]
    }

    /// The same for all spans of one list, for as long as one of them lives.
    pub fn list_address(&self) -> usize {
        Arc::as_ptr(&self.list).addr()
    }
}

/// All the entries of one requisite of a chunk, in order.
pub type Entries = Arc<[Span]>;

/// The requisite that this key of a state is, in any of its forms.
pub fn named(key: &Value) -> Option<&'static str> {
    let key = key.as_str()?;
    REQUISITES.into_iter().chain(INVERSE).chain(["listen_in"]).find(|name| *name == key)
}

/// What one entry of a requisite names: each with its kind, which is `id`, `sls` or a module.
pub fn targets(entry: &Value) -> Vec<(String, &Value)> {
    match entry {
        Value::Map(entry) => entry.iter().map(|(kind, name)| (kind.to_string(), name)).collect(),
        Value::Nil => Vec::new(),
        name => vec![("id".into(), name)],
    }
}
