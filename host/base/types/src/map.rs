//! An ordered map whose keys may be any value.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::{Code, Error, FromValue, Result, Value};

/// Keeps insertion order, as Python's `dict` does, and like it ignores order when compared.
///
/// A clone shares its entries until one side changes them, so a fleet holds common data once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(Arc<IndexMap<Value, Value>>);

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    fn entries(&mut self) -> &mut IndexMap<Value, Value> {
        Arc::make_mut(&mut self.0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.entries().get_mut(key)
    }

    /// As [`Map::get`], for a key that need not be text.
    pub fn get_key(&self, key: &Value) -> Option<&Value> {
        self.0.get(key)
    }

    /// The value under `key`, which is first set to nil if it is absent.
    pub fn slot(&mut self, key: impl Into<Value>) -> &mut Value {
        self.entries().entry(key.into()).or_default()
    }

    /// A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries().insert(key.into(), value.into())
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.entries().shift_remove(key)
    }

    pub fn remove_key(&mut self, key: &Value) -> Option<Value> {
        self.entries().shift_remove(key)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries().retain(|key, value| keep(key, value));
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.values()
    }

    pub fn values_mut(&mut self) -> indexmap::map::ValuesMut<'_, Value, Value> {
        self.entries().values_mut()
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
        for (key, new) in other {
            match (self.slot(key), new) {
                (Value::Map(old), Value::Map(new)) => old.merge(new, merge_lists),
                (Value::List(old), Value::List(mut new)) if merge_lists => {
                    new.retain(|item| !old.contains(item));
                    old.append(&mut new);
                }
                (old, new) => *old = new,
            }
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.entries().shrink_to_fit();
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
        self.entries().extend(entries.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
