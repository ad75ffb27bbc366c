//! Filters, tests and global functions: Jinja2's and Salt's. Those in `machine` reach outside the template, and
//! only through functions.

mod address;
mod data;
mod encode;
mod globals;
mod html;
mod jmespath;
mod lists;
mod machine;
mod numbers;
mod regex;
mod serialize;
mod tests;
mod text;
mod xml;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::fault::{Fault, Outcome};
use crate::jinja::Vm;
use crate::python::{Call, Val, budget};
pub use address::Address;
pub use globals::{Global, global};
pub use regex::escape as regex_escape;
pub use tests::{names as test_names, test};

pub type Filter = fn(&Vm, Val, Call) -> Outcome;
type Table = &'static [(&'static str, Filter)];

static FILTERS: LazyLock<BTreeMap<&str, Filter>> = LazyLock::new(|| {
    [
        address::FILTERS,
        data::FILTERS,
        encode::FILTERS,
        html::FILTERS,
        jmespath::FILTERS,
        lists::FILTERS,
        machine::FILTERS,
        numbers::FILTERS,
        regex::FILTERS,
        serialize::FILTERS,
        text::FILTERS,
        xml::FILTERS,
    ]
    .concat()
    .into_iter()
    .collect()
});

pub fn filter(name: &str) -> Outcome<Filter> {
    FILTERS.get(name).copied().ok_or_else(|| Fault::syntax(missing("filter", name)))
}

pub fn filter_names() -> impl Iterator<Item = &'static str> {
    FILTERS.keys().copied()
}

pub fn missing(what: &str, name: &str) -> String {
    format!("No {what} named '{name}'.")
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
