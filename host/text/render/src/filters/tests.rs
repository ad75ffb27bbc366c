//! What can follow `is`.

use std::cmp::Ordering;

use crate::fault::{Fault, Outcome};
use crate::python::ops::Arithmetic;
use crate::python::{Call, Kind, Val, compare, strings};

pub type Test = fn(&Val, Call) -> Outcome<bool>;

/// Each entry has all the names of one test.
const TESTS: &[(&[&str], Test)] = &[
    (&["==", "eq", "equalto"], |val, call| compare::equal(val, &call.one("other")?)),
    (&["!=", "ne"], |val, call| Ok(!compare::equal(val, &call.one("other")?)?)),
    (&["<", "lt", "lessthan"], |val, call| ordered("<", val, call, Ordering::is_lt)),
    (&["<=", "le"], |val, call| ordered("<=", val, call, Ordering::is_le)),
    (&[">", "gt", "greaterthan"], |val, call| ordered(">", val, call, Ordering::is_gt)),
    (&[">=", "ge"], |val, call| ordered(">=", val, call, Ordering::is_ge)),
    (&["defined"], |val, call| plain(call, !val.is_undefined())),
    (&["undefined"], |val, call| plain(call, val.is_undefined())),
    (&["none"], |val, call| plain(call, val.is_none())),
    (&["boolean"], |val, call| plain(call, matches!(val, Val::Bool(_)))),
    (&["true"], |val, call| plain(call, matches!(val, Val::Bool(true)))),
    (&["false"], |val, call| plain(call, matches!(val, Val::Bool(false)))),
    (&["integer"], |val, call| plain(call, matches!(val, Val::Int(_)))),
    (&["float"], |val, call| plain(call, matches!(val, Val::Float(_)))),
    (&["number"], |val, call| plain(call, val.as_float().is_some())),
    (&["string"], |val, call| plain(call, val.as_str().is_some())),
    (&["mapping"], |val, call| plain(call, matches!(val, Val::Dict(_)))),
    (&["list"], |val, call| plain(call, val.kind() == Some(Kind::List))),
    (&["iterable"], |val, call| plain(call, val.usable()?.is_iterable() || val.is_undefined())),
    (&["sequence"], |val, call| {
        plain(call, val.is_iterable() && !matches!(val.kind(), Some(Kind::Set | Kind::View(_))))
    }),
    (&["callable"], |val, call| plain(call, matches!(val, Val::Object(object) if object.is_callable()))),
    (&["escaped"], |_, call| plain(call, false)),
    (&["lower"], |val, call| plain(call, strings::is_lower(&val.string()?))),
    (&["upper"], |val, call| plain(call, strings::is_upper(&val.string()?))),
    (&["even"], |val, call| plain(call, leaves(val, &Val::Int(2), 0)?)),
    (&["odd"], |val, call| plain(call, leaves(val, &Val::Int(2), 1)?)),
    (&["divisibleby"], |val, call| leaves(val, &call.one("num")?, 0)),
    (&["in"], |val, call| compare::contains(&call.one("seq")?, val)),
    (&["sameas"], |val, call| Ok(compare::same(val, &call.one("other")?))),
    (&["match"], |val, call| Ok(!super::regex::search(val, call, true)?.is_none())),
    (&["filter"], |val, call| plain(call, super::filter(&val.string()?).is_ok())),
    (&["test"], |val, call| plain(call, test(&val.string()?).is_ok())),
];

pub fn test(name: &str) -> Outcome<Test> {
    let found = TESTS.iter().find(|(names, _)| names.contains(&name));
    found.map(|(_, test)| *test).ok_or_else(|| Fault::syntax(super::missing("test", name)))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TESTS.iter().flat_map(|(names, _)| *names).copied()
}

fn plain(call: Call, verdict: bool) -> Outcome<bool> {
    call.none().map(|()| verdict)
}

fn ordered(symbol: &str, val: &Val, call: Call, holds: fn(Ordering) -> bool) -> Outcome<bool> {
    Ok(compare::order(symbol, val, &call.one("other")?)?.is_some_and(holds))
}

fn leaves(val: &Val, divisor: &Val, remainder: i128) -> Outcome<bool> {
    compare::equal(&Arithmetic::Remainder.apply(val, divisor)?, &remainder.into())
}
