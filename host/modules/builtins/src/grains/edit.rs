//! Works out how a change deep inside a grain alters the top-level grain, which is what gets stored.

use proxyhost_core::Context;
use proxyhost_types::{Error, Map, Result, Value, map};

/// Leaves room for the envelopes around grains, on the wire and on disk, within the decoders' limit.
const MAX_DEPTH: usize = proxyhost_types::MAX_DEPTH / 2;

/// Why nothing was changed. Salt reports these in the return, not as errors.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    AlreadySet,
    Because(String),
}

impl Refusal {
    pub fn comment(self) -> String {
        match self {
            Self::AlreadySet => "Grain is already set".to_owned(),
            Self::Because(reason) => reason,
        }
    }
}

/// The top-level grains to store.
type Change = Result<Map, Refusal>;

/// Stores what `change` makes of the present grains, with no other job's change in between.
pub async fn store(
    cx: &Context,
    destructive: bool,
    refresh_pillar: bool,
    change: impl FnOnce(&Map) -> Change + Send,
) -> Result<Change> {
    let mut outcome = Ok(Err(Refusal::AlreadySet));
    cx.facts()
        .edit_grains(|stored| {
            outcome = change(&cx.grains())
                .map_or_else(|refusal| Ok(Err(refusal)), |new| apply(stored, new, destructive).map(Ok));
        })
        .await?;
    // The grain is stored, so a master that is away is no reason to fail.
    if refresh_pillar
        && matches!(outcome, Ok(Ok(_)))
        && let Err(error) = cx.facts().refresh_pillar(false).await
    {
        tracing::warn!(device = cx.id(), "Grains have changed, but pillar could not be refreshed: {error}");
    }
    outcome
}

fn apply(stored: &mut Map, grains: Map, destructive: bool) -> Result<Map> {
    if grains.values().any(|value| depth(value) > MAX_DEPTH) {
        return Err(too_deep());
    }
    if grains.keys().any(is_nested) {
        return Err(Error::invocation("a grain's name cannot be a list or a mapping"));
    }
    stored.extend(&grains);
    if destructive {
        stored.retain(|name, _| !grains.get_key(name).is_some_and(Value::is_nil));
    }
    Ok(grains)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Map(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn too_deep() -> Error {
    Error::invocation(format!("a grain can be nested at most {MAX_DEPTH} levels deep"))
}

fn is_nested(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_))
}

fn needs_force(reason: String) -> Refusal {
    Refusal::Because(format!("{reason}. Use 'force=True' to overwrite."))
}

/// The key under which `step` is found in `map`, so that setting `vlans:10` does not add `"10"` beside `10`.
fn key_in(map: &Map, step: &str) -> Value {
    let found = map.child(step).and_then(|child| map.iter().find(|(_, value)| std::ptr::eq(*value, child)));
    found.map_or_else(|| step.into(), |(key, _)| key.clone())
}

pub struct Path<'a> {
    key: &'a str,
    delimiter: &'a str,
}

impl<'a> Path<'a> {
    pub fn new(key: &'a str, delimiter: &'a str) -> Result<Self> {
        if delimiter.is_empty() {
            return Err(Error::invocation("'delimiter' must not be empty"));
        }
        if key.matches(delimiter).count() > MAX_DEPTH {
            return Err(too_deep());
        }
        Ok(Self { key, delimiter })
    }

    pub fn append(&self, grains: &Map, new: Value, convert: bool) -> Change {
        let mut items = match grains.lookup(self.key, self.delimiter) {
            Some(Value::Nil) if convert => Vec::new(),
            Some(other) if convert && other.as_list().is_none() => vec![other.clone()],
            _ => self.list(grains)?,
        };
        match new {
            _ if items.contains(&new) => {
                return Err(Refusal::Because(format!("The val {new} was already in the list {}", self.key)));
            }
            Value::List(more) => items.extend(more),
            one => items.push(one),
        }
        self.wrap(grains, items.into(), false, false)
    }

    pub fn remove(&self, grains: &Map, old: &Value) -> Change {
        let mut items = self.list(grains)?;
        let Some(index) = items.iter().position(|item| item == old) else {
            return Err(Refusal::Because(format!("The val {old} was not in the list {}", self.key)));
        };
        items.remove(index);
        self.wrap(grains, items.into(), false, false)
    }

    pub fn set(&self, grains: &Map, new: Value, force: bool, destructive: bool) -> Change {
        let Self { key, delimiter } = self;
        let delete = destructive && new.is_nil();
        match grains.lookup(key, delimiter) {
            Some(old) if *old == new && !delete => Err(Refusal::AlreadySet),
            Some(old) if !force && is_nested(old) => {
                Err(needs_force(format!("The key '{key}' exists but is a dict or a list")))
            }
            Some(old) if !force && !old.is_nil() && is_nested(&new) => {
                Err(needs_force(format!("The key '{key}' exists and the given value is a dict or a list")))
            }
            _ => self.wrap(grains, new, force, delete),
        }
    }

    fn list(&self, grains: &Map) -> Result<Vec<Value>, Refusal> {
        match grains.lookup(self.key, self.delimiter) {
            None => Ok(Vec::new()),
            Some(Value::List(items)) => Ok(items.clone()),
            Some(_) => Err(Refusal::Because(format!("The key {} is not a valid list", self.key))),
        }
    }

    /// Puts `value` into a copy of its parent, and that into its own, up to the top.
    fn wrap(&self, grains: &Map, mut value: Value, force: bool, delete: bool) -> Change {
        let mut key = self.key;
        while let Some((parent, step)) = key.rsplit_once(self.delimiter) {
            value = match grains.lookup(parent, self.delimiter).cloned().unwrap_or_else(|| Map::new().into())
            {
                Value::Map(mut map) => {
                    let step = key_in(&map, step);
                    _ = if delete && value.is_nil() {
                        map.remove_key(&step)
                    } else {
                        map.insert(step, value)
                    };
                    map.into()
                }
                Value::List(items) => set_in_list(items, step, &value).into(),
                old if force || old.as_str() == Some(step) => map! { step => value }.into(),
                old => {
                    return Err(needs_force(format!(
                        "The key '{parent}' value is '{old}', which is different from the provided key '{step}'"
                    )));
                }
            };
            key = parent;
        }
        Ok(map! { key => value })
    }
}

/// As in `grains.set`, a list is a series of names and one-key maps here, and `step` is never an index.
fn set_in_list(mut items: Vec<Value>, step: &str, value: &Value) -> Vec<Value> {
    let mut found = false;
    for item in &mut items {
        match item {
            Value::Str(name) if name == step => *item = map! { step => value }.into(),
            Value::Map(map) if map.contains(step) => _ = map.insert(step, value),
            _ => continue,
        }
        found = true;
    }
    if !found {
        items.push(map! { step => value }.into());
    }
    items
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_forced_set_is_read_back_and_leaves_other_grains_alone() {
        let mut random = StdRng::seed_from_u64(1);
        let mut grains = map! { "other" => 1 };
        for round in 0..2000 {
            let steps =
                (0..random.random_range(1..5)).map(|_| ["a", "b", "", "é"][random.random_range(0..4)]);
            let key = steps.collect::<Vec<_>>().join(":");
            let value = if random.random() { Value::from(round) } else { vec![round].into() };
            let path = Path::new(&key, ":").expect("a short path");
            grains.extend(path.set(&grains, value.clone(), true, false).expect("force overrides all"));
            assert_eq!(grains.lookup(&key, ":"), Some(&value), "{key}");
        }
        assert_eq!(grains.get("other"), Some(&1.into()));
    }

    #[test]
    fn a_number_key_is_changed_in_place() {
        let grains = map! { "vlans" => map! { 10 => "users" } };
        let path = Path::new("vlans:10", ":").expect("a short path");
        assert_eq!(
            path.set(&grains, "voice".into(), false, false),
            Ok(map! { "vlans" => map! { 10 => "voice" } })
        );
        assert_eq!(path.set(&grains, Value::Nil, false, true), Ok(map! { "vlans" => Map::new() }));
    }
}
