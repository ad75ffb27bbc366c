//! The functions that need no `salt.` before them.

use std::cell::Cell;
use std::rc::Rc;

use crate::fault::{Outcome, bail};
use crate::jinja::{Object, Vm};
use crate::python::{Call, Dict, Kind, Order, Seq, Text, Val, containers};

pub type Global = fn(&Vm, Call) -> Outcome;

/// The limit of Jinja2's sandbox, in which Salt renders.
const MAX_RANGE: usize = 100_000;

pub fn global(name: &str) -> Option<Global> {
    Some(match name {
        "range" => |_, call| range(call),
        "dict" => |_, call| filled(Order::Plain, call).map(Val::Dict),
        "odict" => |_, call| filled(Order::Ordered, call).map(Val::Dict),
        "namespace" => |_, call| Ok(Object::Namespace(filled(Order::Plain, call)?).into()),
        "cycler" => |_, call| match call.positional {
            items if items.is_empty() => bail!("at least one item has to be provided"),
            items => Ok(Object::Cycler(Seq::new(Kind::Tuple, items), Cell::new(0)).into()),
        },
        "joiner" => |_, call| {
            Ok(Object::Joiner(Text::new(call.bind(["sep"])?[0].text_or(", ")?), Cell::new(false)).into())
        },
        "raise" => |_, call| bail!("{}", &*call.one("msg")?.string()?),
        "show_full_context" => |vm, call| call.none().map(|()| vm.full_context()),
        "lipsum" => |_, call| super::html::lorem_ipsum(call),
        "ifelse" => if_else,
        _ => return None,
    })
}

fn filled(order: Order, call: Call) -> Outcome<Rc<Dict>> {
    let dict = Dict::new(order, Default::default());
    containers::update(&dict, call).map(|()| dict)
}

fn range(call: Call) -> Outcome {
    let (start, stop, step) = match call.positional.iter().map(Val::int).collect::<Outcome<Vec<_>>>()?[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [_, _, 0] => bail!("range() arg 3 must not be zero"),
        [start, stop, step] => (start, stop, step),
        _ => bail!("range expected 1 to 3 arguments, got {}", call.positional.len()),
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers = numbers.take_while(|number| if step > 0 { *number < stop } else { *number > stop });
    let items: Vec<_> = numbers.take(MAX_RANGE + 1).map(Val::Int).collect();
    if items.len() > MAX_RANGE {
        bail!("Range too big. The sandbox blocks ranges larger than MAX_RANGE ({MAX_RANGE}).");
    }
    Ok(Val::seq(Kind::Range(start as i64, stop as i64, step as i64), items))
}

/// `ifelse(target, value, ..., default)`.
fn if_else(vm: &Vm, mut call: Call) -> Outcome {
    let function = format!("match.{}", call.take("tgt_type").text_or("compound")?);
    let (id, args) = (call.take("minion_id"), std::mem::take(&mut call.positional));
    call.none()?;
    let (pairs, [default]) = args.as_chunks() else {
        bail!("The ifelse function must have an odd number of arguments!")
    };
    for [target, val] in pairs {
        let keywords = id.some().map(|id| (Text::new("minion_id"), id.clone())).into_iter().collect();
        let holds = match target {
            Val::Bool(_) => target.clone(),
            _ => vm.call_function(
                &proxyhost_types::Kind::Module,
                &function,
                Call { positional: vec![target.clone()], keywords },
            )?,
        };
        if holds.truth()? {
            return Ok(val.clone());
        }
    }
    Ok(default.clone())
}
