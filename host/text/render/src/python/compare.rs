//! Equality, order, membership and hashing.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use proxyhost_types::Value;

use super::budget::{descend, tick};
use super::{Dict, Kind, Text, Val};
use crate::fault::{Outcome, bail};

/// A value that can be a dict's key. As in Python, `1`, `1.0` and `True` are the same key.
#[derive(Clone)]
pub struct Key(Val);

impl Key {
    pub fn new(val: Val) -> Outcome<Self> {
        check_hashable(&val, 0).map(|()| Self(val))
    }

    pub fn val(&self) -> Val {
        self.0.clone()
    }
}

fn check_hashable(val: &Val, depth: usize) -> Outcome<()> {
    match val.usable()? {
        Val::Seq(seq) if val.kind() == Some(Kind::Tuple) => {
            seq.read().iter().try_for_each(|item| check_hashable(item, descend(depth)?))
        }
        Val::Seq(_) | Val::Dict(_) | Val::Object(_) => bail!("unhashable type: '{}'", val.type_name()),
        _ => Ok(()),
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<Text> for Key {
    fn from(name: Text) -> Self {
        Self(Val::Str(name))
    }
}

impl From<&Value> for Key {
    fn from(value: &Value) -> Self {
        Self(match value {
            Value::List(items) => Val::tuple(items.iter().map(|item| Self::from(item).0).collect::<Vec<_>>()),
            Value::Map(_) => value.to_string().into(),
            scalar => scalar.into(),
        })
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            // Exactly as `str` does, which lets a dict be searched by name.
            Val::Str(text) => text.hash(state),
            Val::Bytes(bytes) => bytes.hash(state),
            Val::Seq(seq) => seq.read().iter().for_each(|item| Self(item.clone()).hash(state)),
            other => other.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        // It fails only once the budget has, and then the next step fails too.
        equal(&self.0, &other.0).unwrap_or(false)
    }
}

impl Eq for Key {}

impl indexmap::Equivalent<Key> for str {
    fn equivalent(&self, key: &Key) -> bool {
        key.0.as_str() == Some(self)
    }
}

/// `is`, for what Python shares.
pub fn same(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::None, Val::None) => true,
        (Val::Bool(a), Val::Bool(b)) => a == b,
        (Val::Int(a), Val::Int(b)) => a == b,
        (Val::Str(a), Val::Str(b)) => **a == **b,
        (Val::Seq(a), Val::Seq(b)) => Rc::ptr_eq(a, b),
        (Val::Dict(a), Val::Dict(b)) => Rc::ptr_eq(a, b),
        (Val::Object(a), Val::Object(b)) => Rc::ptr_eq(a, b),
        _ => false,
    }
}

pub fn equal(a: &Val, b: &Val) -> Outcome<bool> {
    equal_at(a, b, 0)
}

fn all(mut verdicts: impl Iterator<Item = Outcome<bool>>) -> Outcome<bool> {
    verdicts.find(|verdict| !matches!(verdict, Ok(true))).unwrap_or(Ok(true))
}

fn equal_at(a: &Val, b: &Val, depth: usize) -> Outcome<bool> {
    Ok(match (a.usable()?, b.usable()?) {
        _ if same(a, b) => true,
        (Val::Undefined(_), Val::Undefined(_)) => true,
        (Val::Bytes(a), Val::Bytes(b)) => **a == **b,
        (Val::Seq(left), Val::Seq(right)) => {
            let unordered = |kind| matches!(kind, Kind::Set | Kind::View("dict_keys" | "dict_items"));
            let (ours, theirs) = (left.read(), right.read());
            if unordered(left.kind) && unordered(right.kind) {
                let found =
                    |item| Ok(!all(theirs.iter().map(|other| Ok(!equal_at(item, other, descend(depth)?)?)))?);
                return Ok(ours.len() == theirs.len() && all(ours.iter().map(found))?);
            }
            a.type_name() == b.type_name()
                && ours.len() == theirs.len()
                && all(ours.iter().zip(theirs.iter()).map(|(a, b)| equal_at(a, b, descend(depth)?)))?
        }
        (Val::Dict(a), Val::Dict(b)) => {
            let (a, b) = (a.read(), b.read());
            let matched = |(key, val)| {
                b.get::<Key>(key).map_or(Ok(false), |other| equal_at(val, other, descend(depth)?))
            };
            a.len() == b.len() && all(a.iter().map(matched))?
        }
        _ => numbers(a, b) == Some(Some(Ordering::Equal)),
    })
}

/// `None` unless both are numbers; `Some(None)` for a NaN.
fn numbers(a: &Val, b: &Val) -> Option<Option<Ordering>> {
    match (a.as_int(), b.as_int()) {
        (Some(a), Some(b)) => Some(Some(a.cmp(&b))),
        _ => Some(a.as_float()?.partial_cmp(&b.as_float()?)),
    }
}

/// `symbol` is for the error.
pub fn order(symbol: &str, a: &Val, b: &Val) -> Outcome<Option<Ordering>> {
    order_at(symbol, a, b, 0)
}

fn order_at(symbol: &str, a: &Val, b: &Val, depth: usize) -> Outcome<Option<Ordering>> {
    Ok(match (a.defined()?, b.defined()?) {
        (Val::Str(a), Val::Str(b)) => Some((**a).cmp(b)),
        (Val::Bytes(a), Val::Bytes(b)) => Some((**a).cmp(b)),
        (Val::Seq(left), Val::Seq(right)) if a.is_list_or_tuple() && a.kind() == b.kind() => {
            let (left, right) = (left.read(), right.read());
            for (a, b) in left.iter().zip(right.iter()) {
                let depth = descend(depth)?;
                if !equal_at(a, b, depth)? {
                    return order_at(symbol, a, b, depth);
                }
            }
            Some(left.len().cmp(&right.len()))
        }
        _ => match numbers(a, b) {
            Some(ordering) => ordering,
            None => bail!(
                "'{symbol}' not supported between instances of '{}' and '{}'",
                a.type_name(),
                b.type_name()
            ),
        },
    })
}

pub fn less(a: &Val, b: &Val) -> Outcome<bool> {
    Ok(order("<", a, b)? == Some(Ordering::Less))
}

pub fn position(items: &[Val], wanted: &Val) -> Outcome<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        tick()?;
        if equal(item, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// `item in container`.
pub fn contains(container: &Val, item: &Val) -> Outcome<bool> {
    Ok(match container.usable()? {
        Val::Undefined(_) => false,
        Val::Str(text) => match item.usable()?.as_str() {
            Some(part) => text.contains(part),
            None => bail!("'in <string>' requires string as left operand, not {}", item.type_name()),
        },
        Val::Seq(seq) => position(&seq.read(), item)?.is_some(),
        Val::Dict(dict) => dict.lookup(item)?.is_some(),
        _ => bail!("argument of type '{}' is not iterable", container.type_name()),
    })
}

/// A stable sort by `key`. The standard one cannot fail halfway, and may panic on what has no order.
pub fn sorted(items: Vec<Val>, reverse: bool, key: impl Fn(&Val) -> Outcome) -> Outcome<Vec<Val>> {
    let keys = super::gather(items.iter().map(key))?;
    let (mut indices, mut run): (Vec<usize>, _) = ((0..items.len()).collect(), 1);
    while run < indices.len() {
        let mut merged = Vec::with_capacity(indices.len());
        for pair in indices.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let (Some(a), Some(b)) = (left.first(), right.first()) {
                tick()?;
                let (a, b) = (&keys[*a], &keys[*b]);
                let side =
                    if if reverse { less(a, b)? } else { less(b, a)? } { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        (indices, run) = (merged, 2 * run);
    }
    Ok(indices.into_iter().map(|index| items[index].clone()).collect())
}

pub fn sorted_keys(dict: &Dict) -> Outcome<Vec<Val>> {
    sorted(dict.read().keys().map(Key::val).collect(), false, |key| Ok(key.clone()))
}

/// Each value once, in the order of first sight. Only what cannot be hashed is searched for.
pub fn distinct(items: Vec<Val>) -> Outcome<Vec<Val>> {
    let (mut seen, mut kept) = (indexmap::IndexSet::new(), Vec::new());
    for item in items {
        tick()?;
        if Key::new(item.clone())
            .map_or_else(|_| Ok(position(&kept, &item)?.is_none()), |key| Outcome::Ok(seen.insert(key)))?
        {
            kept.push(item);
        }
    }
    Ok(kept)
}
