//! From SLS files to ordered chunks.
//!
//! High data is Salt's own: `{id: {module: [argument or function], __sls__, __env__}}`. `state.show_sls` shows it
//! and `state.high` takes it, so it stays a plain value.

mod extend;
mod inverse;
mod low;
mod sls;
pub mod top;
mod verify;

use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_types::{Map, Result, Value};

pub use low::{Chunk, flatten};
pub use sls::Loader;
pub use verify::verify;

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

impl High {
    pub fn from_data(mut states: Map) -> Result<Self> {
        let extend: Vec<Map> = states.read("__extend__")?.unwrap_or_default();
        let extend =
            extend.into_iter().flatten().filter_map(|(id, body)| Some((id, body.into_map()?))).collect();
        let exclude = states.read("__exclude__")?.unwrap_or_default();
        states.retain(|id, _| !is_internal(id));
        Ok(Self { states, extend, exclude, ..Self::default() })
    }

    fn apply_exclude(&mut self) {
        let exclude = std::mem::take(&mut self.exclude);
        let ids: Vec<_> = exclude.iter().filter_map(|item| item.get("id")).collect();
        let files: Vec<_> = exclude.iter().filter_map(excluded_sls).collect();
        if !exclude.is_empty() {
            self.states.retain(|id, body| {
                !ids.contains(&id) && !files.iter().any(|pattern| glob(pattern, text(body.get("__sls__"))))
            });
        }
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
    let mut errors = Vec::new();
    let excluded =
        |body: &Map| high.exclude.iter().filter_map(excluded_sls).any(|sls| sls == text(body.get("__sls__")));
    for (id, body) in std::mem::take(&mut high.extend) {
        if !excluded(&body) {
            errors.extend(extend::apply(&mut high.states, &id, &body, false).err());
        }
    }
    errors.extend(verify(&high.states).err().into_iter().flatten());
    if errors.is_empty() {
        let disabled = opt::DISABLED_REQUISITES.get(opts);
        errors = inverse::apply(&mut high, &disabled);
    }
    high.apply_exclude();
    if errors.is_empty() { Ok(flatten(&high.states)) } else { Err(errors) }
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

/// What a requisite lists: each entry as its kind (`id`, `sls` or a module) and its name.
pub fn targets(requisite: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for entry in requisite.as_list().unwrap_or(std::slice::from_ref(requisite)) {
        match entry {
            Value::Map(entry) => found.extend(entry.iter().map(|(kind, name)| (kind.to_string(), name))),
            Value::Nil => {}
            name => found.push(("id".into(), name)),
        }
    }
    found
}
