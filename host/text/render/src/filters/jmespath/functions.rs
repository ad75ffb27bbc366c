//! The functions of JMESPath.

use super::syntax::Node;
use super::{is_number, search};
use crate::fault::{Outcome, bail};
use crate::filters::{numbers, serialize};
use crate::python::ops::{self, Arithmetic};
use crate::python::{Call, Dict, Val, compare, containers, gather, strings};

pub fn call(name: &str, arguments: &[Node], current: &Val) -> Outcome {
    match (name, arguments) {
        ("map", [Node::Reference(each), list]) => {
            let list = search(list, current)?;
            let Val::Seq(_) = list else { return refuse(name, &[list]) };
            gather(list.items()?.iter().map(|item| search(each, item))).map(Val::from)
        }
        ("sort_by" | "min_by" | "max_by", [list, Node::Reference(key)]) => {
            in_order(name, &search(list, current)?, key)
        }
        _ => on_values(name, &gather(arguments.iter().map(|argument| search(argument, current)))?),
    }
}

fn on_values(name: &str, arguments: &[Val]) -> Outcome {
    let holds_only =
        |list: &Val, kind| list.items().is_ok_and(|items| items.iter().all(|it| type_of(it) == kind));
    Ok(match (name, arguments) {
        ("abs", [number]) if is_number(number) && number.float()? < 0.0 => ops::negate(number)?,
        ("abs", [number]) if is_number(number) => number.clone(),
        ("ceil" | "floor", [whole @ Val::Int(_)]) => whole.clone(),
        ("ceil", [Val::Float(number)]) => ops::truncate(number.ceil())?.into(),
        ("floor", [Val::Float(number)]) => ops::truncate(number.floor())?.into(),
        ("sum" | "avg", [list @ Val::Seq(_)]) if holds_only(list, "number") => {
            let sum = numbers::sum(Val::Int(0), &list.items()?)?;
            match (name, list.len()?) {
                ("sum", _) => sum,
                (_, 0) => Val::None,
                (_, count) => Arithmetic::Divide.apply(&sum, &count.into())?,
            }
        }
        ("contains", [subject @ (Val::Str(_) | Val::Seq(_)), sought]) => {
            compare::contains(subject, sought)?.into()
        }
        ("starts_with", [Val::Str(text), Val::Str(start)]) => text.starts_with(&**start).into(),
        ("ends_with", [Val::Str(text), Val::Str(end)]) => text.ends_with(&**end).into(),
        ("join", [Val::Str(glue), list @ Val::Seq(_)]) if holds_only(list, "string") => {
            strings::join(glue, &list.items()?)?
        }
        ("length", [subject @ (Val::Str(_) | Val::Seq(_) | Val::Dict(_))]) => subject.len()?.into(),
        ("reverse", [subject @ (Val::Str(_) | Val::Seq(_))]) => ops::slice(subject, [None, None, Some(-1)])?,
        ("sort" | "min" | "max", [list]) => in_order(name, list, &Node::Current)?,
        ("keys", [mapping @ Val::Dict(_)]) => mapping.items()?.into(),
        ("values", [mapping @ Val::Dict(_)]) => search(&Node::Values, mapping)?,
        ("merge", [_, ..]) if arguments.iter().all(|it| type_of(it) == "object") => {
            let merged = Dict::blank();
            for mapping in arguments {
                containers::update(&merged, Call::of([mapping.clone()]))?;
            }
            Val::Dict(merged)
        }
        ("not_null", [_, ..]) => arguments.iter().find(|it| !it.is_none()).cloned().into(),
        ("to_array", [list @ Val::Seq(_)]) => list.clone(),
        ("to_array", [other]) => vec![other.clone()].into(),
        ("to_number", [Val::Str(text)]) => {
            ops::parse_int(text, 10).map(Val::Int).or(ops::parse_float(text).map(Val::Float)).into()
        }
        ("to_number", [other]) => Some(other.clone()).filter(is_number).into(),
        ("to_string", [text @ Val::Str(_)]) => text.clone(),
        ("to_string", [other]) => serialize::compact_json(other)?,
        ("type", [any]) => type_of(any).into(),
        _ => return refuse(name, arguments),
    })
}

/// `sort`, `min` and `max`, with or without `_by`. The keys must be all numbers or all text.
fn in_order(name: &str, list: &Val, key: &Node) -> Outcome {
    let Val::Seq(_) = list else { return refuse(name, std::slice::from_ref(list)) };
    let items = list.items()?;
    let keys = gather(items.iter().map(|item| search(key, item)))?;
    if !keys.iter().all(is_number) && !keys.iter().all(|key| key.as_str().is_some()) {
        bail!("In function {name}(), the values to compare must be all numbers or all strings");
    }
    let places = (0..items.len()).map(Val::from).collect();
    let at = |among: &[Val], place: &Val| Ok(among[place.int()? as usize].clone());
    let places = compare::sorted(places, name.starts_with("max"), |place| at(&keys, place))?;
    let sorted = gather(places.iter().map(|place| at(&items, place)))?;
    Ok(if name.starts_with("sort") { sorted.into() } else { sorted.into_iter().next().into() })
}

fn type_of(val: &Val) -> &'static str {
    match val {
        Val::Bool(_) => "boolean",
        Val::Int(_) | Val::Float(_) => "number",
        Val::Str(_) => "string",
        Val::Seq(_) => "array",
        Val::Dict(_) => "object",
        Val::None => "null",
        _ => "unknown",
    }
}

fn refuse(name: &str, arguments: &[Val]) -> Outcome {
    let types: Vec<_> = arguments.iter().map(type_of).collect();
    bail!("JMESPath has no function {name}({})", types.join(", "))
}
