//! Text in and text out: YAML, JSON, Salt's configuration, inventories, arguments and outputters.
//!
//! This crate knows nothing of devices or jobs. No error of its quotes a value, which may be a secret.

pub mod args;
pub mod config;
pub mod credential;
pub mod inventory;
pub mod json;
pub mod logins;
mod node;
pub mod output;
pub mod paths;
pub mod text;
pub mod yaml;

use proxyhost_types::{Map, Value};

/// A map's entries in the order of Python's `sorted`, or `None` where that raises `TypeError`.
fn sorted(map: &Map) -> Option<Vec<(&Value, &Value)>> {
    let number = |key: &Value| key.as_f64().or(key.as_bool().map(f64::from));
    let mut entries: Vec<_> = map.iter().collect();
    if map.keys().all(|key| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if map.keys().all(|key| number(key).is_some()) {
        entries.sort_by(|a, b| number(a.0).unwrap_or(0.0).total_cmp(&number(b.0).unwrap_or(0.0)));
    } else {
        return None;
    }
    Some(entries)
}
