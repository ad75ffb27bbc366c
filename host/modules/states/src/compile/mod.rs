//! From SLS files to ordered chunks.
//!
//! High data is Salt's own: `{id: {module: [argument or function], __sls__, __env__}}`. `state.show_sls` shows it
//! and `state.high` takes it, so it stays a plain value.

mod extend;
mod gifts;
mod inverse;
mod low;
mod names;
mod requisites;
mod sls;
pub mod top;
mod verify;

use std::collections::HashSet;

use proxyhost_core::aside;
use proxyhost_options as opt;
use proxyhost_types::{Map, Result, Value};

pub use low::Chunk;
pub use names::Names;
pub use requisites::{Entries, REQUISITES, targets};
pub use sls::Loader;
pub use verify::verify;

/// The argument that carries what the compiler found wrong with a state, which then fails.
pub const FAULTS: &str = "__faults__";

#[derive(Default)]
pub struct High {
    pub states: Map,
    /// IDs, each with a body to lay over that ID's own.
    pub extend: Vec<(Value, Map)>,
    pub exclude: Vec<Value>,
    /// The SLS files that were rendered. One that declares nothing can still be required.
    pub files: Vec<String>,
    /// The IDs whose arguments may hold Jinja tags that the site did not write.
    pub doubted: Vec<String>,
}

/// One module of one ID, which becomes a chunk for each of its names.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Declaration {
    id: Value,
    module: String,
}

impl Declaration {
    fn new(id: &Value, module: impl ToString) -> Self {
        Self { id: id.clone(), module: module.to_string() }
    }
}

impl High {
    pub fn from_data(mut states: Map) -> Result<Self> {
        let extend: Vec<Map> = states.read("__extend__")?.unwrap_or_default();
        let extend =
            extend.into_iter().flatten().filter_map(|(id, body)| Some((id, body.into_map()?))).collect();
        let exclude = states.read("__exclude__")?.unwrap_or_default();
        states.retain(|id, _| !is_internal(id));
        Ok(Self { states, extend, exclude, ..Self::default() })
    }

    /// Whether compiling it is too much work for one of the runtime's threads.
    pub fn is_large(&self) -> bool {
        let extensions = self.extend.iter().flat_map(|(_, body)| body.values());
        is_large(self.states.values().chain(extensions).chain(&self.exclude))
    }

    fn apply_exclude(&mut self) {
        if self.exclude.is_empty() {
            return;
        }
        let ids: HashSet<_> = self.exclude.iter().filter_map(|item| item.get("id")).collect();
        let mut all_files: Names = self.states.values().map(|body| text(body.get("__sls__"))).collect();
        let mut files = HashSet::new();
        for pattern in HashSet::<_>::from_iter(self.exclude.iter().filter_map(excluded_sls)) {
            files.extend(all_files.matching(pattern).into_iter().map(str::to_owned));
        }
        self.states.retain(|id, body| !ids.contains(id) && !files.contains(text(body.get("__sls__"))));
    }
}

impl From<High> for Value {
    fn from(High { mut states, extend, exclude, .. }: High) -> Self {
        let extend: Vec<_> = extend.into_iter().map(|entry| Map::from_iter([entry])).collect();
        if !extend.is_empty() {
            states.insert("__extend__", extend);
        }
        if !exclude.is_empty() {
            states.insert("__exclude__", exclude);
        }
        states.into()
    }
}

/// Salt's `call_high`, up to the point where states run.
pub fn chunks(mut high: High, opts: &Map) -> Result<Vec<Chunk>, Vec<String>> {
    let (mut errors, mut finder) = (Vec::new(), extend::Finder::default());
    let excluded: HashSet<_> = high.exclude.iter().filter_map(excluded_sls).collect();
    for (id, body) in std::mem::take(&mut high.extend) {
        if !excluded.contains(text(body.get("__sls__"))) {
            errors.extend(extend::apply(&mut high.states, &mut finder, &id, body).err());
        }
    }
    errors.extend(verify(&high.states).err().into_iter().flatten());
    if !errors.is_empty() {
        return Err(errors);
    }
    let gains = inverse::apply(&mut high, &opt::DISABLED_REQUISITES.get(opts))?;
    high.apply_exclude();
    Ok(low::flatten(&high.states, gains))
}

/// The chunks as they are written, before `extend`, `exclude` and the `_in` requisites.
pub fn flatten(states: &Map) -> Vec<Chunk> {
    low::flatten(states, inverse::Gains::new())
}

/// A run of some dozens of states is not large.
fn is_large<'a>(states: impl IntoIterator<Item = &'a Value>) -> bool {
    const MOST_VALUES: usize = 1500;
    aside::has_more_than(MOST_VALUES, states)
}

fn excluded_sls(item: &Value) -> Option<&str> {
    item.get("sls").unwrap_or(item).as_str()
}

fn is_internal(key: &Value) -> bool {
    key.as_str().is_some_and(|key| key.starts_with("__"))
}

/// The state declarations of an ID: each module with its arguments.
fn declarations(body: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    body.as_map().into_iter().flatten().filter(|(key, _)| !is_internal(key))
}

/// The keyword arguments of a declaration.
fn keywords(arguments: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    arguments.as_list().into_iter().flatten().filter_map(Value::as_map).flatten()
}

pub fn text(value: Option<&Value>) -> &str {
    value.and_then(Value::as_str).unwrap_or_default()
}
