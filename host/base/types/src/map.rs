//! An ordered map whose keys may be any value.

pub(crate) mod entries;
mod iter;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use self::entries::{Entries, MAX_CHANGES, Slot, WIDE};
use self::iter::{IntoIter, Iter, Keys, Values, ValuesMut};
use crate::{Code, Error, FromValue, Result, Value};

/// Keeps insertion order, as Python's `dict` does, and like it ignores order when compared.
///
/// A clone shares its entries, and a change to a wide one stores only the difference. So a fleet holds common data once.
#[derive(Clone, Default)]
pub struct Map(pub(crate) Option<Arc<Entries>>);

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn entries(&self) -> &Entries {
        static NONE: LazyLock<Entries> = LazyLock::new(Entries::default);
        self.0.as_deref().unwrap_or_else(|| &NONE)
    }

    fn edit(&mut self) -> &mut Entries {
        let entries = self.0.get_or_insert_default();
        if entries.own.len() >= WIDE && entries.patch.is_none() && Arc::strong_count(entries) > 1 {
            *entries = Arc::new(Entries::over(entries.clone()));
        }
        let entries = Arc::make_mut(entries);
        entries.seal = None;
        if entries.patch.as_ref().is_some_and(|patch| patch.changes.len() >= MAX_CHANGES) {
            entries.flatten();
        }
        entries
    }

    fn into_slots(self) -> indexmap::map::IntoIter<Value, Slot> {
        let mut entries = self.0.map(Arc::unwrap_or_clone).unwrap_or_default();
        entries.flatten();
        entries.own.into_iter()
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries().get(key).map(Slot::get)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        // A map that lacks the key stays shared.
        self.get(key)?;
        self.edit().get_mut(key).map(Slot::get_mut)
    }

    /// As [`Map::get`], for a key that need not be text.
    pub fn get_key(&self, key: &Value) -> Option<&Value> {
        self.entries().get(key).map(Slot::get)
    }

    /// The value under `key`, which is first set to nil if it is absent.
    pub fn slot(&mut self, key: impl Into<Value>) -> &mut Value {
        self.edit().entry(key.into()).0.get_mut()
    }

    /// A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.replace(key.into(), Slot::Own(value.into())).map(Slot::into_value)
    }

    fn replace(&mut self, key: Value, new: Slot) -> Option<Slot> {
        let (slot, was_there) = self.edit().entry(key);
        let old = std::mem::replace(slot, new);
        was_there.then_some(old)
    }

    /// This moves the entries that follow, so [`Map::retain`] is the way to remove many.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.get(key)?;
        self.edit().remove(key).map(Slot::into_value)
    }

    pub fn remove_key(&mut self, key: &Value) -> Option<Value> {
        self.get_key(key)?;
        self.edit().remove(key).map(Slot::into_value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.edit().flatten().retain(|key, slot| keep(key, slot.get_mut()));
    }

    pub fn iter(&self) -> Iter<'_> {
        Iter(self.entries().slots())
    }

    pub fn keys(&self) -> Keys<'_> {
        Keys(self.entries().slots())
    }

    pub fn values(&self) -> Values<'_> {
        Values(self.entries().slots())
    }

    pub fn values_mut(&mut self) -> ValuesMut<'_> {
        ValuesMut(self.edit().flatten().values_mut())
    }

    /// The entry that a step of a path names: `10` also finds the integer key 10, and `True` the boolean.
    pub fn child(&self, step: &str) -> Option<&Value> {
        self.get(step).or_else(|| {
            self.get_key(&match step {
                "true" | "True" => Value::Bool(true),
                "false" | "False" => Value::Bool(false),
                _ => Value::Int(step.parse().ok()?),
            })
        })
    }

    /// Follows a path such as `site:racks:1`, as Salt's `traverse_dict_and_list` does.
    pub fn lookup(&self, path: &str, delimiter: &str) -> Option<&Value> {
        if delimiter.is_empty() {
            return self.child(path);
        }
        let mut steps = path.split(delimiter);
        self.child(steps.next()?)?.descend(steps)
    }

    /// Reads a setting as a `T`; absent and nil are `None`. The error names the key, never the value.
    pub fn read<T: FromValue>(&self, key: &str) -> Result<Option<T>> {
        named(key, self.get(key).cloned().unwrap_or_default())
    }

    /// Moves a bound argument out, as a `T`.
    pub fn take<T: FromValue>(&mut self, key: &str) -> Result<T> {
        named(key, self.get_mut(key).map(std::mem::take).unwrap_or_default())
    }

    /// Salt's `dictupdate.update`: maps merge at every level, and anything else in `other` wins.
    /// With `merge_lists`, a list gains the items that it lacks.
    pub fn merge(&mut self, other: Map, merge_lists: bool) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (key, new) in other.into_slots() {
            let (old, _) = self.edit().entry(key);
            match (old.get(), new.get()) {
                (Value::Map(_), Value::Map(_)) => {
                    if let (Value::Map(old), Value::Map(new)) = (old.get_mut(), new.into_value()) {
                        old.merge(new, merge_lists);
                    }
                }
                (Value::List(known), Value::List(items)) if merge_lists => {
                    let mut gained = missing_from(known, items);
                    if !gained.is_empty()
                        && let Value::List(old) = old.get_mut()
                    {
                        old.append(&mut gained);
                    }
                }
                _ => *old = new,
            }
        }
    }

    /// Python's `dict.update`. Unlike `extend`, it does not copy the large values that `other` shares with more maps.
    pub fn overwrite(&mut self, other: Map) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (key, new) in other.into_slots() {
            self.replace(key, new);
        }
    }

    pub fn shrink_to_fit(&mut self) {
        if let Some(entries) = self.0.as_mut().and_then(Arc::get_mut) {
            entries.shrink_to_fit();
        }
    }
}

/// Those of `items` that `known` lacks, in their order.
fn missing_from(known: &[Value], items: &[Value]) -> Vec<Value> {
    /// So few are compared sooner than the others are hashed.
    const FEW: usize = 8;
    if known.len().min(items.len()) <= FEW {
        return items.iter().filter(|item| !known.contains(item)).cloned().collect();
    }
    let known: HashSet<_> = known.iter().collect();
    items.iter().filter(|item| !known.contains(item)).cloned().collect()
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        let is_in_other = |(key, value): (&Value, &Value)| {
            other.get_key(key).is_some_and(|other| std::ptr::eq(value, other) || value == other)
        };
        std::ptr::eq(self.entries(), other.entries())
            || (self.len() == other.len() && self.iter().all(is_in_other))
    }
}

impl Eq for Map {}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

fn named<T: FromValue>(key: &str, value: Value) -> Result<T> {
    T::from_value(value).map_err(|error| match error.code {
        Code::Withheld => error,
        _ => Error::invocation(format!("'{key}' {}", error.message)),
    })
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        if self.is_empty()
            && let (count @ 1.., _) = entries.size_hint()
        {
            self.edit().own.reserve(count);
        }
        for (key, value) in entries {
            self.replace(key.into(), Slot::Own(value.into()));
        }
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        IntoIter(self.into_slots())
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
