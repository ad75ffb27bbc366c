//! Filters, tests and global functions: Jinja2's and Salt's. None reaches a file, the network or the environment.

mod address;
mod data;
mod encode;
mod globals;
mod lists;
mod numbers;
mod regex;
mod serialize;
mod tests;
mod text;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::fault::{Fault, Outcome};
use crate::jinja::Vm;
use crate::python::{Call, Val, budget};
pub use globals::{Global, global};
pub use tests::{names as test_names, test};

pub type Filter = fn(&Vm, Val, Call) -> Outcome;
type Table = &'static [(&'static str, Filter)];

static FILTERS: LazyLock<BTreeMap<&str, Filter>> = LazyLock::new(|| {
    [
        address::FILTERS,
        data::FILTERS,
        encode::FILTERS,
        lists::FILTERS,
        numbers::FILTERS,
        regex::FILTERS,
        serialize::FILTERS,
        text::FILTERS,
    ]
    .concat()
    .into_iter()
    .collect()
});

/// Salt's filters that would act outside the grants of a plugin.
const WITHHELD: [&str; 9] = [
    "dns_check",
    "file_hashsum",
    "get_uid",
    "http_query",
    "is_bin_file",
    "is_empty",
    "is_text_file",
    "list_files",
    "which",
];

pub fn filter(name: &str) -> Outcome<Filter> {
    FILTERS.get(name).copied().ok_or_else(|| Fault::syntax(missing("filter", name)))
}

pub fn filter_names() -> impl Iterator<Item = &'static str> {
    FILTERS.keys().copied()
}

pub fn missing(what: &str, name: &str) -> String {
    let why =
        if WITHHELD.contains(&name) { " Filters cannot reach this machine's files or network." } else { "" };
    format!("No {what} named '{name}'.{why}")
}

/// The items that pass.
pub fn keep(items: &[Val], mut passes: impl FnMut(&Val) -> Outcome<bool>) -> Outcome<Vec<Val>> {
    let mut kept = Vec::new();
    for item in items {
        budget::tick()?;
        if passes(item)? {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

/// Applies `convert` to `str(val)`, for a filter that takes no arguments.
fn on_text<T: Into<Val>>(val: &Val, call: Call, convert: impl FnOnce(&str) -> T) -> Outcome {
    call.none()?;
    let result = convert(&val.string()?).into();
    budget::reserve_text(result.as_str().map_or(0, str::len)).map(|()| result)
}
