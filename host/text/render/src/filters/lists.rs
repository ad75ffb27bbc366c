//! Jinja2's filters on sequences and mappings.

use super::{Table, keep, numbers};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::python::compare::{self, sorted};
use crate::python::{Arg, Call, Kind, Val, containers, gather, ops, strings};
use crate::reuse::trace::note_difference;

pub const FILTERS: Table = &[
    ("attr", |vm, val, call| {
        let name = call.one("name")?;
        vm.member(val.defined()?, name.text()?).map_or_else(|| vm.missing(&val, &name), Ok)
    }),
    ("batch", batch),
    ("count", |_, val, call| call.none().and_then(|()| val.len()).map(Val::from)),
    ("d", default),
    ("default", default),
    ("dictsort", dict_sort),
    ("first", |vm, val, call| end(vm, call, val.items()?.first(), "first")),
    ("groupby", group_by),
    ("items", |_, val, call| match call.none().map(|()| val)? {
        Val::Undefined(_) => Ok(Vec::new().into()),
        Val::Dict(dict) => containers::pairs(&dict).map(Val::from),
        _ => bail!("Can only get item pairs from a mapping."),
    }),
    ("join", |vm, val, call| {
        let [separator, attribute] = call.bind(["d", "attribute"])?;
        let texts = gather(
            val.items()?.iter().map(|item| follow(vm, item, attribute.some(), None)?.string().map(Val::Str)),
        )?;
        strings::join(&separator.or("").string()?, &texts)
    }),
    ("last", |vm, val, call| end(vm, call, val.items()?.last(), "last")),
    ("length", |_, val, call| call.none().and_then(|()| val.len()).map(Val::from)),
    ("list", |_, val, call| call.none().and_then(|()| val.items()).map(Val::from)),
    ("map", map),
    ("max", |vm, val, call| extreme(vm, &val, call, true)),
    ("min", |vm, val, call| extreme(vm, &val, call, false)),
    ("random", |vm, val, call| {
        let items = val.items()?;
        note_difference();
        end(vm, call, items.get(rand::random_range(0..items.len().max(1))), "random")
    }),
    ("reject", |vm, val, call| select(vm, &val, call, false, false)),
    ("rejectattr", |vm, val, call| select(vm, &val, call, true, false)),
    ("reverse", |_, val, call| {
        let val = if val.as_str().is_some() { val } else { val.items()?.into() };
        call.none().and_then(|()| ops::slice(&val, [None, None, Some(-1)]))
    }),
    ("select", |vm, val, call| select(vm, &val, call, false, true)),
    ("selectattr", |vm, val, call| select(vm, &val, call, true, true)),
    ("slice", slice),
    ("sort", sort),
    ("sum", |vm, val, call| {
        let [attribute, start] = call.bind(["attribute", "start"])?;
        numbers::sum(
            start.or(Val::Int(0)),
            &gather(val.items()?.iter().map(|item| follow(vm, item, attribute.some(), None)))?,
        )
    }),
    ("unique", unique),
];

fn default(_: &Vm, val: Val, call: Call) -> Outcome {
    let [default, if_false] = call.bind(["default_value", "boolean"])?;
    Ok(if val.is_undefined() || (if_false.flag(false)? && !val.truth()?) { default.or("") } else { val })
}

fn end(vm: &Vm, call: Call, item: Option<&Val>, which: &str) -> Outcome {
    call.none().map(|()| {
        item.cloned().unwrap_or_else(|| vm.undefined(format!("No {which} item, sequence was empty.")))
    })
}

/// Follows a path such as `address.0`.
fn follow(vm: &Vm, item: &Val, path: Option<&Val>, default: Option<&Val>) -> Outcome {
    let step = |item: Val, key: Val| {
        let next = vm.item(&item, &key)?;
        match default {
            Some(default) if next.is_undefined() => Ok(default.clone()),
            _ => Ok(next),
        }
    };
    match path {
        Some(Val::Str(path)) => {
            let key = |step: &str| step.parse::<usize>().map_or_else(|_| step.into(), Val::from);
            path.split('.').map(key).try_fold(item.clone(), step)
        }
        Some(key) => step(item.clone(), key.clone()),
        None => Ok(item.clone()),
    }
}

/// Jinja2 compares text without regard to case, unless told otherwise.
fn folded(val: Val, case_sensitive: bool) -> Val {
    match val.as_str() {
        Some(text) if !case_sensitive => text.to_lowercase().into(),
        _ => val,
    }
}

fn sort(vm: &Vm, val: Val, call: Call) -> Outcome {
    let [reverse, case, attribute] = call.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths = match attribute.some() {
        Some(Val::Str(paths)) => paths.split(',').map(|path| Some(path.into())).collect(),
        other => vec![other.cloned()],
    };
    let case = case.flag(false)?;
    let key = |item: &Val| {
        gather(paths.iter().map(|path| Ok(folded(follow(vm, item, path.as_ref(), None)?, case))))
    };
    sorted(val.items()?, reverse.flag(false)?, |item| key(item).map(Val::from)).map(Val::from)
}

fn dict_sort(vm: &Vm, val: Val, call: Call) -> Outcome {
    let [case, by, reverse] = call.bind(["case_sensitive", "by", "reverse"])?;
    let Some(index) = ["key", "value"].iter().position(|name| by.text_or("key").is_ok_and(|by| by == *name))
    else {
        return Err(Fault::syntax("You can only sort by either \"key\" or \"value\""));
    };
    let key = |pair: &Val| Ok(folded(vm.item(pair, &index.into())?, case.flag(false)?));
    sorted(containers::pairs(val.mapping()?)?, reverse.flag(false)?, key).map(Val::from)
}

fn group_by(vm: &Vm, val: Val, call: Call) -> Outcome {
    let [attribute, default, case] = call.bind(["attribute", "default", "case_sensitive"])?;
    let label = |item: &Val| follow(vm, item, Some(attribute.need()?), default.some());
    let key = |item: &Val| Ok(folded(label(item)?, case.flag(false)?));
    let mut groups: Vec<Vec<Val>> = Vec::new();
    for item in sorted(val.items()?, false, key)? {
        match groups.last_mut() {
            Some(group) if compare::equal(&key(&group[0])?, &key(&item)?)? => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    gather(groups.into_iter().map(|group| Ok(Val::seq(Kind::Group, vec![label(&group[0])?, group.into()]))))
        .map(Val::from)
}

/// Salt's `min`, `max` and `unique` take no arguments and heed case. Given any, these act as Jinja2's do.
fn keyed(vm: &Vm, call: Call) -> Outcome<impl Fn(&Val) -> Outcome> {
    let [case, attribute]: [Arg; 2] = call.bind(["case_sensitive", "attribute"])?;
    let case = case.flag(attribute.given.is_none())?;
    Ok(move |item: &Val| Ok(folded(follow(vm, item, attribute.some(), None)?, case)))
}

fn extreme(vm: &Vm, val: &Val, call: Call, greatest: bool) -> Outcome {
    match sorted(val.items()?, greatest, keyed(vm, call)?)?.into_iter().next() {
        Some(item) => Ok(item),
        None => bail!("{}() arg is an empty sequence", if greatest { "max" } else { "min" }),
    }
}

fn unique(vm: &Vm, val: Val, call: Call) -> Outcome {
    if call.positional.is_empty() && call.keywords.is_empty() {
        let kind = if super::data::is_hashable(&val) { Kind::Set } else { Kind::List };
        return Ok(Val::seq(kind, compare::distinct(val.items()?)?));
    }
    let (key, seen) = (keyed(vm, call)?, crate::python::Dict::blank());
    let is_new = |item: &Val| {
        let key = crate::python::Key::new(key(item)?)?;
        Ok(seen.edit(|seen| seen.insert(key, Val::None)).is_none())
    };
    keep(&val.items()?, is_new).map(Val::from)
}

/// Nothing, for what is false: Jinja2's `map` and `select` take `None` for an empty list.
fn members(val: &Val) -> Outcome<Vec<Val>> {
    if val.truth()? { val.items() } else { Ok(Vec::new()) }
}

fn shift(call: &mut Call) -> Option<Val> {
    if call.positional.is_empty() { None } else { Some(call.positional.remove(0)) }
}

fn map(vm: &Vm, val: Val, mut call: Call) -> Outcome {
    let items = members(&val)?;
    let Some(name) = shift(&mut call) else {
        let [attribute, default] = call.bind(["attribute", "default"])?;
        return gather(items.iter().map(|item| follow(vm, item, Some(attribute.need()?), default.some())))
            .map(Val::from);
    };
    let filter = super::filter(name.text()?)?;
    gather(items.into_iter().map(|item| vm.nested(|| filter(vm, item, call.clone())))).map(Val::from)
}

fn select(vm: &Vm, val: &Val, mut call: Call, by_attribute: bool, wanted: bool) -> Outcome {
    let path = if by_attribute {
        Some(shift(&mut call).ok_or_else(|| Fault::syntax("Missing parameter for attribute name"))?)
    } else {
        None
    };
    let test = shift(&mut call).map(|name| super::test(name.text()?)).transpose()?;
    let passes = |item: &Val| {
        let subject = follow(vm, item, path.as_ref(), None)?;
        Ok(test.map_or_else(|| subject.truth(), |test| test(&subject, call.clone()))? == wanted)
    };
    keep(&members(val)?, passes).map(Val::from)
}

fn batch(_: &Vm, val: Val, call: Call) -> Outcome {
    let [count, filler] = call.bind(["linecount", "fill_with"])?;
    let count = count.size()?.max(1);
    let row =
        |row: &[Val]| Val::gather(row.iter().chain(filler.some().into_iter().cycle()).take(count).cloned());
    gather(val.items()?.chunks(count).map(row)).map(Val::from)
}

fn slice(_: &Vm, val: Val, call: Call) -> Outcome {
    let [count, filler] = call.bind(["slices", "fill_with"])?;
    let (items, count) = (val.items()?, count.size()?);
    if count == 0 {
        bail!("integer division or modulo by zero");
    }
    let (size, longer) = (items.len() / count, items.len() % count);
    let start = |index: usize| index * size + index.min(longer);
    let column = |index| {
        let filler = if index >= longer { filler.some() } else { None };
        Val::gather(items[start(index)..start(index + 1)].iter().chain(filler).cloned())
    };
    gather((0..count).map(column)).map(Val::from)
}
