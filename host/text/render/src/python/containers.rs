//! The methods of lists, tuples, sets and dicts.

use std::rc::Rc;

use super::budget::{descend, reserve, tick};
use super::compare::{self, position};
use super::{Call, Contents, Dict, Key, Kind, Seq, Shared, Val, gather, ops};
use crate::fault::{Fault, Outcome, bail};

pub fn seq_method(kind: Kind, name: &str) -> Option<fn(&Rc<Seq>, Call) -> Outcome> {
    Some(match (kind, name) {
        (Kind::Set, "union") => {
            |set, call| as_set([set.read().clone(), call.one("other")?.items()?].concat())
        }
        (Kind::Set, "intersection") => {
            |set, call| as_set(ops::sift(&Val::Seq(set.clone()), &call.one("other")?, true)?)
        }
        (Kind::Set, "difference") => {
            |set, call| as_set(ops::sift(&Val::Seq(set.clone()), &call.one("other")?, false)?)
        }
        (Kind::Set | Kind::View(_), _) => return None,
        (_, "count") => |seq, call| {
            let wanted = call.one("value")?;
            let count =
                |count, item| tick().and_then(|()| Ok(count + usize::from(compare::equal(item, &wanted)?)));
            seq.read().iter().try_fold(0, count).map(Val::from)
        },
        (_, "index") => |seq, call| {
            let [wanted, start] = call.bind(["value", "start"])?;
            let start = start.size_or(0)?.min(seq.read().len());
            let Some(at) = position(&seq.read()[start..], wanted.need()?)? else {
                bail!("{} is not in list", wanted.need()?.repr()?)
            };
            Ok((start + at).into())
        },
        (Kind::Tuple | Kind::Range(..) | Kind::Group, _) => return None,
        (_, "append") => |list, call| call.one("object").map(|item| change(list, |items| items.push(item))),
        (_, "clear") => |list, call| call.none().map(|()| change(list, Vec::clear)),
        (_, "copy") => |list, call| call.none().map(|()| list.read().clone().into()),
        (_, "extend") => |list, call| {
            let more = call.one("iterable")?.items()?;
            reserve(size_of_val(&more[..])).map(|()| change(list, |items| items.extend(more)))
        },
        (_, "insert") => |list, call| {
            let [at, item] = call.bind(["index", "object"])?;
            let (at, item, length) = (at.need()?.int()?, item.need()?.clone(), list.read().len() as i128);
            let at = if at < 0 { at + length } else { at }.clamp(0, length) as usize;
            Ok(change(list, |items| items.insert(at, item)))
        },
        (_, "pop") => |list, call| {
            let length = list.read().len();
            match ops::index(call.bind(["index"])?[0].int_or(-1)?, length) {
                Some(at) => Ok(list.edit(|items| items.remove(at))),
                None if length == 0 => bail!("pop from empty list"),
                None => bail!("pop index out of range"),
            }
        },
        (_, "remove") => |list, call| {
            let Some(at) = position(&list.read(), &call.one("value")?)? else {
                bail!("list.remove(x): x not in list")
            };
            Ok(change(list, |items| drop(items.remove(at))))
        },
        (_, "reverse") => |list, call| call.none().map(|()| change(list, |items| items.reverse())),
        (_, "sort") => |list, call| {
            let reverse = call.bind(["reverse"])?[0].flag(false)?;
            let sorted = compare::sorted(list.read().clone(), reverse, |item| Ok(item.clone()))?;
            Ok(change(list, |items| *items = sorted))
        },
        _ => return None,
    })
}

/// A method that changes its owner returns `None`.
fn change<K: 'static, T: Contents>(owner: &Rc<Shared<K, T>>, edit: impl FnOnce(&mut T)) -> Val {
    owner.edit(edit);
    Val::None
}

pub fn as_set(items: Vec<Val>) -> Outcome {
    Ok(Val::seq(Kind::Set, compare::distinct(items)?))
}

pub fn dict_method(name: &str) -> Option<fn(&Rc<Dict>, Call) -> Outcome> {
    Some(match name {
        "clear" => |dict, call| call.none().map(|()| change(dict, |entries| entries.clear())),
        "copy" => |dict, call| call.none().map(|()| Val::Dict(Dict::new(dict.kind, dict.read().clone()))),
        "fromkeys" => |_, call| {
            let [keys, val] = call.bind(["iterable", "value"])?;
            let entry = |key| Ok((Key::new(key)?, val.or(())));
            Ok(Val::dict(keys.need()?.items()?.into_iter().map(entry).collect::<Outcome<Vec<_>>>()?))
        },
        "get" => |dict, call| {
            let [key, default] = call.bind(["key", "default"])?;
            Ok(dict.lookup(key.need()?)?.unwrap_or_else(|| default.or(())))
        },
        "items" => {
            |dict, call| call.none().and_then(|()| Ok(Val::seq(Kind::View("dict_items"), pairs(dict)?)))
        }
        "keys" => |dict, call| {
            call.none()
                .map(|()| Val::seq(Kind::View("dict_keys"), dict.read().keys().map(Key::val).collect()))
        },
        "pop" => |dict, call| {
            let [key, default] = call.bind(["key", "default"])?;
            let hashed = Key::new(key.need()?.clone())?;
            let Some(val) = dict.edit(|entries| entries.shift_remove(&hashed)).or(default.given) else {
                bail!("{}", key.need()?.repr()?)
            };
            Ok(val)
        },
        "popitem" => |dict, call| match call.none().map(|()| dict.edit(|entries| entries.pop()))? {
            Some((key, val)) => Ok(Val::tuple([key.val(), val])),
            None => bail!("'popitem(): dictionary is empty'"),
        },
        "setdefault" => |dict, call| {
            let [key, default] = call.bind(["key", "default"])?;
            let key = Key::new(key.need()?.clone())?;
            Ok(dict.edit(|entries| entries.entry(key).or_insert(default.or(())).clone()))
        },
        "update" => |dict, call| update(dict, call).map(Val::from),
        "values" => |dict, call| {
            call.none().map(|()| Val::seq(Kind::View("dict_values"), dict.read().values().cloned().collect()))
        },
        _ => return None,
    })
}

pub fn pairs(dict: &Dict) -> Outcome<Vec<Val>> {
    gather(dict.read().iter().map(|(key, val)| Ok(Val::tuple([key.val(), val.clone()]))))
}

/// `dict.update`: from a mapping or from pairs, and then from keywords.
pub fn update(dict: &Rc<Dict>, mut call: Call) -> Outcome<()> {
    let keywords = std::mem::take(&mut call.keywords);
    match call.bind(["other"])?[0].given.as_ref() {
        Some(Val::Dict(other)) => other.entries().into_iter().for_each(|(key, val)| dict.set(key, val)),
        Some(pairs) => {
            for (index, pair) in pairs.items()?.iter().enumerate() {
                let [key, val] = pair.items()?.try_into().map_err(|wrong: Vec<_>| {
                    let length = wrong.len();
                    Fault::other(format_args!(
                        "dictionary update sequence element #{index} has length {length}; 2 is required"
                    ))
                })?;
                dict.set(Key::new(key)?, val);
                tick()?;
            }
        }
        None => {}
    }
    keywords.into_iter().for_each(|(key, val)| dict.set(key, val));
    Ok(())
}

/// Makes `dict` equal to `new`. The dicts inside it change in place too, and equal values stay as they are.
pub fn become_like(dict: &Rc<Dict>, new: &Dict, depth: usize) -> Outcome<()> {
    for (key, val) in new.entries() {
        match (dict.lookup(&key.val())?, &val) {
            (Some(Val::Dict(old)), Val::Dict(inner)) => become_like(&old, inner, descend(depth)?)?,
            (Some(old), _) if old.type_name() == val.type_name() && old.repr()? == val.repr()? => {}
            _ => dict.set(key, val),
        }
    }
    let rank = new.read();
    dict.edit(|entries| {
        entries.retain(|key, _| rank.contains_key(key));
        entries.sort_by_cached_key(|key, _| rank.get_index_of(key));
    });
    Ok(())
}
