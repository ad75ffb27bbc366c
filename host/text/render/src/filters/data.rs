//! Salt's filters on lists and dicts.

use std::rc::Rc;

use proxyhost_format::args;
use proxyhost_matcher::{Regex, glob};
use rand::seq::SliceRandom;

use super::{Table, keep};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::python::budget::{descend, tick};
use crate::python::compare::{self, contains, distinct, sorted};
use crate::python::{Arg, Call, Dict, Key, Kind, Order, Seq, Val, gather, ops};
use crate::reuse::trace::note_difference;

pub const FILTERS: Table = &[
    ("append_dict_key_value", |vm, val, call| change_at(vm, val, call, "append")),
    ("check_whitelist_blacklist", is_allowed),
    ("combinations", |_, val, call| {
        choose(&val, &call.one("r")?, |chosen| chosen.last().map_or(0, |last| last + 1), false)
    }),
    ("combinations_with_replacement", |_, val, call| {
        choose(&val, &call.one("r")?, |chosen| chosen.last().map_or(0, |last| *last), false)
    }),
    ("compare_dicts", compare_dicts),
    ("compare_lists", |_, old, call| {
        let new = call.one("new")?;
        let only = |these: &Val, those: &Val| keep(&these.items()?, |item| Ok(!contains(those, item)?));
        let sides = [("new", only(&new, &old)?), ("old", only(&old, &new)?)];
        Ok(Val::dict(
            sides
                .into_iter()
                .filter(|(_, items)| !items.is_empty())
                .map(|(side, items)| (side, items.into())),
        ))
    }),
    ("compress", |_, val, call| {
        let mut selectors = call.one("selectors")?.items()?.into_iter();
        keep(&val.items()?, |_| selectors.next().map_or(Ok(false), |selector| selector.truth()))
            .map(Val::from)
    }),
    ("difference", |_, val, call| combine(&val, call, |a, b| ops::sift(a, b, false))),
    ("exactly_n_true", |_, val, call| {
        Ok((keep(&val.items()?, Val::truth)?.len() == call.bind(["amount"])?[0].size_or(1)?).into())
    }),
    ("exactly_one_true", |_, val, call| {
        call.none().and_then(|()| Ok((keep(&val.items()?, Val::truth)?.len() == 1).into()))
    }),
    ("extend_dict_key_value", |vm, val, call| change_at(vm, val, call, "extend")),
    ("flatten", |_, val, call| {
        let ([levels, nulls], flat) =
            (call.bind(["levels", "preserve_nulls"])?, Seq::new(Kind::List, Vec::new()));
        flatten(&val, levels.size_or(usize::MAX)?, nulls.flag(false)?, &flat, 0).map(|()| Val::Seq(flat))
    }),
    ("from_entries", from_entries),
    ("intersect", |_, val, call| combine(&val, call, |a, b| ops::sift(a, b, true))),
    ("is_iter", |_, val, call| call.none().and_then(|()| Ok(is_collection(val.usable()?).into()))),
    ("is_list", |_, val, call| call.none().map(|()| (val.kind() == Some(Kind::List)).into())),
    ("method_call", |vm, val, mut call| {
        let name = if call.positional.is_empty() {
            call.take("f_name").need()?.clone()
        } else {
            call.positional.remove(0)
        };
        vm.member(val.defined()?, name.text()?).map_or(Ok(Val::None), |method| vm.call(&method, call))
    }),
    ("mysql_to_dict", rows_of_table),
    ("permutations", |_, val, call| choose(&val, &call.bind(["r"])?[0].or(val.len()?), |_| 0, true)),
    ("product", product),
    ("random_sample", |_, val, call| {
        let [size, seed] = call.bind(["size", "seed"])?;
        sample(&val, size.size()?, &seed)
    }),
    ("random_shuffle", |_, val, call| sample(&val, val.len()?, &call.bind(["seed"])?[0])),
    ("sequence", |_, val, call| {
        call.none().map(|()| if matches!(val, Val::Seq(_) | Val::Dict(_)) { val } else { vec![val].into() })
    }),
    ("set_dict_key_value", |vm, val, call| change_at(vm, val, call, "set")),
    ("sorted_ignorecase", |_, val, call| {
        call.none()
            .and_then(|()| sorted(val.items()?, false, |item| Ok(item.text()?.to_lowercase().into())))
            .map(Val::from)
    }),
    ("substring_in_list", |_, val, call| {
        Ok((!keep(&call.one("list_to_search")?.items()?, |item| contains(item, &val))?.is_empty()).into())
    }),
    ("symmetric_difference", |_, val, call| {
        combine(&val, call, |a, b| Ok([ops::sift(a, b, false)?, ops::sift(b, a, false)?].concat()))
    }),
    ("to_entries", |_, val, call| {
        let keys = match call.none().and_then(|()| val.defined())? {
            Val::Dict(_) => val.items()?,
            Val::Seq(_) => (0..val.len()?).map(Val::from).collect(),
            _ => bail!("Input data must be a dict or list"),
        };
        gather(
            keys.iter()
                .map(|key| Ok(Val::dict([("key", key.clone()), ("value", ops::item(&val, key)?.into())]))),
        )
        .map(Val::from)
    }),
    ("traverse", traverse),
    ("union", |_, val, call| combine(&val, call, |a, b| distinct([a.items()?, b.items()?].concat()))),
    ("update_dict_key_value", |vm, val, call| change_at(vm, val, call, "update")),
    ("zip", |_, val, call| zip(val, call, None)),
    ("zip_longest", |_, val, mut call| {
        let filler = call.take("fillvalue").or(());
        zip(val, call, Some(filler))
    }),
];

fn is_collection(val: &Val) -> bool {
    val.is_iterable() && val.as_str().is_none()
}

/// Salt makes a set of such a value, and a list of any other.
pub fn is_hashable(val: &Val) -> bool {
    val.as_str().is_some() || val.kind() == Some(Kind::Tuple)
}

fn combine(a: &Val, call: Call, operation: fn(&Val, &Val) -> Outcome<Vec<Val>>) -> Outcome {
    let b = call.one("lst2")?;
    Ok(Val::seq(if is_hashable(a) && is_hashable(&b) { Kind::Set } else { Kind::List }, operation(a, &b)?))
}

fn flatten(val: &Val, levels: usize, keep_nulls: bool, flat: &Rc<Seq>, depth: usize) -> Outcome<()> {
    let Val::Seq(items) = Val::from(val.items()?) else { return Ok(()) };
    for item in items.read().iter() {
        let depth = descend(depth)?;
        if is_collection(item.usable()?) && levels > 0 {
            flatten(item, levels - 1, keep_nulls, flat, depth)?;
        } else if keep_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null"))) {
            flat.edit(|flat| flat.push(item.clone()));
        }
    }
    Ok(())
}

/// The input and each argument, as lists that count against the budget.
fn operands(first: Val, mut call: Call) -> Outcome<Vec<Val>> {
    let rest = std::mem::take(&mut call.positional);
    call.none()?;
    gather([first].iter().chain(&rest).map(|operand| operand.items().map(Val::from)))
}

fn zip(first: Val, call: Call, filler: Option<Val>) -> Outcome {
    let lists = operands(first, call)?;
    let lengths = lists.iter().filter_map(|list| list.len().ok());
    let length = if filler.is_some() { lengths.max() } else { lengths.min() }.unwrap_or(0);
    let row = |index: usize| {
        gather(lists.iter().map(|list| Ok(ops::item(list, &index.into())?.or(filler.clone()).into())))
    };
    gather((0..length).map(|index| row(index).map(Val::tuple))).map(Val::from)
}

fn product(_: &Vm, first: Val, mut call: Call) -> Outcome {
    let repeat = call.take("repeat").size_or(1)?;
    let (lists, mut rows) = (operands(first, call)?, Val::from(vec![Val::tuple([])]));
    for list in lists.iter().cycle().take(lists.len().saturating_mul(repeat)) {
        let (before, items) = (rows.items()?, list.items()?);
        let longer = |(row, item): (&Val, &Val)| ops::Arithmetic::Add.apply(row, &Val::tuple([item.clone()]));
        rows = gather(before.iter().flat_map(|row| items.iter().map(move |item| (row, item))).map(longer))?
            .into();
        tick()?;
    }
    Ok(rows)
}

/// Every way to choose `count` items, where `first` gives the lowest index that may follow those chosen.
fn choose(val: &Val, count: &Val, first: fn(&[usize]) -> usize, each_once: bool) -> Outcome {
    let (items, count, rows) = (val.items()?, count.int()?.max(0), Seq::new(Kind::List, Vec::new()));
    crate::python::budget::reserve(
        usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size_of::<Val>()),
    )?;
    let (mut chosen, mut next) = (Vec::new(), 0);
    loop {
        tick()?;
        if chosen.len() as i128 == count {
            let row =
                Val::tuple(chosen.iter().map(|index: &usize| items[*index].clone()).collect::<Vec<_>>());
            rows.edit(|rows| rows.push(row));
        } else if let Some(index) = (next..items.len()).find(|index| !each_once || !chosen.contains(index)) {
            chosen.push(index);
            next = first(&chosen);
            continue;
        }
        let Some(last) = chosen.pop() else { return Ok(Val::Seq(rows)) };
        next = last + 1;
    }
}

fn sample(val: &Val, size: usize, seed: &Arg) -> Outcome {
    let mut items = val.items()?;
    if size > items.len() {
        bail!("Sample larger than population or is negative");
    }
    if let Some(seed) = seed.some() {
        // An order that no release of a library can change.
        let (seed, mut ranked): (_, Vec<_>) = (seed.repr()?, items.into_iter().enumerate().collect());
        let seed = <sha2::Sha256 as sha2::Digest>::digest(seed);
        ranked.sort_by_cached_key(|(index, _)| {
            <sha2::Sha256 as sha2::Digest>::digest([&seed[..], &(*index as u64).to_be_bytes()].concat())
        });
        items = ranked.into_iter().map(|(_, item)| item).collect();
    } else {
        note_difference();
        items.shuffle(&mut rand::rng());
    }
    items.truncate(size);
    Ok(items.into())
}

fn compare_dicts(_: &Vm, old: Val, call: Call) -> Outcome {
    let (new, changes) = (call.one("new")?, Dict::blank());
    for key in distinct([new.items()?, old.items()?].concat())? {
        let change = match (old.mapping()?.lookup(&key)?, new.mapping()?.lookup(&key)?) {
            (Some(old), Some(new)) if compare::equal(&old, &new)? => continue,
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, new) => [("old", old.unwrap_or("".into())), ("new", new.into())],
        };
        changes.set(Key::new(key)?, Val::dict(change));
    }
    Ok(Val::Dict(changes))
}

fn from_entries(_: &Vm, val: Val, call: Call) -> Outcome {
    let dict = call.none().map(|()| Dict::blank())?;
    for entry in val.items()? {
        tick()?;
        let entries = entry.mapping()?.entries();
        let field = |name: &str| {
            let found = entries
                .iter()
                .find(|(key, _)| key.val().as_str().is_some_and(|key| key.eq_ignore_ascii_case(name)));
            found.map(|(_, val)| val.clone())
        };
        if let Some(key) =
            ["key", "name"].into_iter().filter_map(field).find(|key| key.truth().unwrap_or(true))
        {
            dict.set(Key::new(key)?, field("value").into());
        }
    }
    Ok(Val::Dict(dict))
}

/// The rows of a table that is drawn with `+` and `|`, by their value in one column.
fn rows_of_table(vm: &Vm, val: Val, call: Call) -> Outcome {
    let (column, rows, mut titles) = (call.one("key")?, Dict::blank(), Vec::new());
    for line in val.items()? {
        let line = line.text()?;
        if line.is_empty() || line.starts_with('+') {
            continue;
        }
        let Some((inner, _)) = line.split_once('|').and_then(|(_, rest)| rest.rsplit_once('|')) else {
            continue;
        };
        let cells = Val::gather(inner.split('|').map(str::trim))?.items()?;
        if titles.is_empty() {
            titles = cells;
            continue;
        }
        let row = Dict::blank();
        for (title, cell) in titles.iter().zip(cells) {
            row.set(title.text()?, super::numbers::to_number(vm, cell, Call::default())?);
        }
        let Some(key) = row.lookup(&column)? else { bail!("{}", column.repr()?) };
        rows.set(Key::new(key)?, Val::Dict(row));
    }
    Ok(Val::Dict(rows))
}

/// Salt's `traverse_dict_and_list`. What it finds is shared, not copied.
fn traverse(_: &Vm, val: Val, call: Call) -> Outcome {
    let [key, default, delimiter] = call.bind(["key", "default", "delimiter"])?;
    let steps = match key.need()? {
        Val::Str(path) => Val::gather(path.split(delimiter.text_or(":")?))?.items()?,
        key if key.is_iterable() => key.items()?,
        key => vec![key.defined()?.clone()],
    };
    let mut here = val;
    for step in steps {
        tick()?;
        let typed = step.as_str().map_or(step.clone(), |text| Val::from(&args::yamlify(text)));
        let next = match here.defined()? {
            Val::Seq(items) => {
                let step = if typed.as_int().is_some() { typed } else { step };
                let embedded =
                    items.read().iter().find_map(|item| item.mapping().ok()?.lookup(&step).ok()?);
                embedded.or(ops::item(&here, &step)?)
            }
            Val::Dict(_) => ops::item(&here, &step)?.or(ops::item(&here, &typed)?),
            _ => None,
        };
        let Some(next) = next else { return Ok(default.or(())) };
        here = next;
    }
    Ok(here)
}

/// `set_dict_key_value` and its kin. They change the dict in place, and make the levels that it lacks.
fn change_at(vm: &Vm, val: Val, call: Call, verb: &str) -> Outcome {
    let [keys, new, delimiter, ordered] = call.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let order = if ordered.flag(false)? { Order::Ordered } else { Order::Plain };
    let (blank, new) = (|| Dict::new(order, Default::default()), new.need()?.clone());
    let (mut dict, mut steps) = (val.mapping()?.clone(), keys.text()?.split(delimiter.text_or(":")?));
    let mut last = steps.next().unwrap_or_default();
    for step in steps {
        tick()?;
        let inner = if let Some(Val::Dict(inner)) = dict.get(last) { inner } else { blank() };
        dict.set(last, Val::Dict(inner.clone()));
        (dict, last) = (inner, step);
    }
    if verb == "set" {
        dict.set(last, new);
        return Ok(val);
    }
    let empty = || if verb == "update" { Val::Dict(blank()) } else { Vec::new().into() };
    let target = dict.get(last).filter(|target| !target.is_none()).unwrap_or_else(empty);
    dict.set(last, target.clone());
    let Some(method) = vm.member(&target, verb) else {
        let why = format!("The last key contains a <class '{}'>, which cannot {verb}.", target.type_name());
        return Err(proxyhost_types::Error::invocation(why).into());
    };
    vm.call(&method, Call::of([new])).map(|_| val)
}

fn is_allowed(_: &Vm, val: Val, call: Call) -> Outcome {
    let [allowed, denied] = call.bind(["whitelist", "blacklist"])?;
    let text = val.text()?;
    let fits = |pattern: &Val| {
        let pattern = pattern.text()?;
        Ok(glob(pattern, text)
            || Regex::new(&format!(r"(?:{pattern})\Z")).is_ok_and(|regex| regex.matches(text)))
    };
    let is_in = |list: &Arg| match list.some() {
        Some(list) if list.truth()? => {
            let patterns = if list.as_str().is_some() { vec![list.clone()] } else { list.items()? };
            Ok::<_, Fault>(Some(!keep(&patterns, fits)?.is_empty()))
        }
        _ => Ok(None),
    };
    Ok((is_in(&allowed)? != Some(false) && is_in(&denied)? != Some(true)).into())
}
