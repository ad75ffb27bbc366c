//! `json_query`: JMESPath on a template's own values, so that mappings keep their order and the budget applies.

mod functions;
mod syntax;

use std::cmp::Ordering;

use super::{Table, keep};
use crate::fault::{Outcome, bail};
use crate::python::budget::tick;
use crate::python::{Val, compare, gather, ops};
use syntax::Node;

pub const FILTERS: Table =
    &[("json_query", |_, val, call| search(&syntax::parse(call.one("expr")?.text()?)?, val.defined()?))];

fn search(node: &Node, val: &Val) -> Outcome {
    tick()?;
    // What lies inside a withheld value is withheld, and not absent.
    let val = val.defined()?;
    let found = match (node, val) {
        (Node::Current, _) => val.clone(),
        (Node::Literal(value), _) => value.into(),
        (Node::Then(pair), _) => search(&pair[1], &search(&pair[0], val)?)?,
        (Node::Binary(symbol, pair), _) => binary(symbol, pair, val)?,
        (Node::Not(inner), _) => (!is_true(&search(inner, val)?)?).into(),
        (Node::Function(name, arguments), _) => functions::call(name, arguments, val)?,
        (Node::Reference(_), _) => bail!("'&' may only start an argument of map, sort_by, min_by or max_by"),
        (_, Val::None) => Val::None,
        (Node::List(nodes), _) => gather(nodes.iter().map(|node| search(node, val)))?.into(),
        (Node::Mapping(entries), _) => {
            let values = gather(entries.iter().map(|(_, node)| search(node, val)))?;
            Val::dict(entries.iter().map(|(key, _)| key.as_str()).zip(values))
        }
        (Node::Field(name), Val::Dict(dict)) => dict.get(name).into(),
        (Node::Values, Val::Dict(dict)) => Val::gather(dict.read().values().cloned())?,
        (_, Val::Seq(_)) => on_list(node, val)?,
        _ => Val::None,
    };
    found.defined()?;
    Ok(found)
}

fn on_list(node: &Node, list: &Val) -> Outcome {
    Ok(match node {
        Node::Index(index) => ops::item(list, &Val::Int(*index))?.into(),
        Node::Slice(bounds) => ops::slice(&list.items()?.into(), *bounds)?,
        Node::Filter(condition) => keep(&list.items()?, |item| is_true(&search(condition, item)?))?.into(),
        Node::Each(inner) => {
            let results = gather(list.items()?.iter().map(|item| search(inner, item)))?;
            keep(&results, |result| Ok(!result.is_none()))?.into()
        }
        Node::Flatten => {
            let spread = |item: Val| match &item {
                Val::Seq(inner) => inner.read().clone(),
                _ => vec![item.clone()],
            };
            Val::gather(list.items()?.into_iter().flat_map(spread))?
        }
        _ => Val::None,
    })
}

/// Unlike in Python, 0 is true.
fn is_true(val: &Val) -> Outcome<bool> {
    Ok(is_number(val) || val.truth()?)
}

fn is_number(val: &Val) -> bool {
    matches!(val, Val::Int(_) | Val::Float(_))
}

fn binary(symbol: &str, [left, right]: &[Node; 2], val: &Val) -> Outcome {
    let left = search(left, val)?;
    if matches!(symbol, "||" | "&&") {
        return if is_true(&left)? == (symbol == "||") { Ok(left) } else { search(right, val) };
    }
    let right = search(right, val)?;
    let holds = match symbol {
        "==" | "!=" => {
            let is_equal = is_number(&left) == is_number(&right) && compare::equal(&left, &right)?;
            return Ok((is_equal == (symbol == "==")).into());
        }
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        _ => Ordering::is_ge,
    };
    // Python's library orders text too.
    if ![&left, &right].iter().all(|side| is_number(side) || side.as_str().is_some()) {
        return Ok(Val::None);
    }
    Ok(compare::order(symbol, &left, &right)?.is_some_and(holds).into())
}
