//! What a PATCH would leave, as far as that can be told without the schema.
//!
//! A list may have several keys, in any order. But keys are leaves, and both the server and a valid patch give
//! them all. So two entries that agree on every leaf that both have are one entry. Any other entry of a patch
//! counts as new, which at worst sends a request that changes nothing.

use std::collections::HashMap;

use proxyhost_sdk::prelude::*;

pub fn merged(old: &Value, patch: &Value) -> Value {
    match (old, patch) {
        (Value::Map(old), Value::Map(patch)) => {
            let mut new = old.clone();
            for (key, value) in patch {
                new.insert(key, old.get_key(key).map_or_else(|| value.clone(), |old| merged(old, value)));
            }
            new.into()
        }
        (Value::List(old), Value::List(patch)) => merged_list(old, patch).into(),
        _ => patch.clone(),
    }
}

fn merged_list(old: &[Value], patch: &[Value]) -> Vec<Value> {
    // The keys are among these, so they narrow the search in a long list.
    let common = common_leaves(old, patch);
    let mut places: HashMap<_, Vec<usize>> = HashMap::new();
    for (place, entry) in old.iter().enumerate() {
        places.entry(values_at(entry, &common)).or_default().push(place);
    }
    let mut new = old.to_vec();
    for item in patch {
        let near = places.get(&values_at(item, &common)).map(Vec::as_slice).unwrap_or_default();
        let mut same = near.iter().copied().filter(|place| is_same_entry(&old[*place], item));
        match (same.next(), same.next()) {
            (Some(place), None) => new[place] = merged(&new[place], item),
            _ => new.push(item.clone()),
        }
    }
    new
}

fn is_leaf(value: &Value) -> bool {
    // RFC 7951 writes a leaf of the type `empty` as [null].
    !matches!(value, Value::Map(_) | Value::List(_)) || matches!(value.as_list(), Some([Value::Nil]))
}

/// The names of the leaves that every entry has.
fn common_leaves<'a>(old: &'a [Value], patch: &[Value]) -> Vec<&'a str> {
    let Some(first) = old.first().and_then(Value::as_map) else { return vec![] };
    let everywhere = |name: &&str| old.iter().chain(patch).all(|entry| entry.get(name).is_some_and(is_leaf));
    first.keys().filter_map(Value::as_str).filter(everywhere).collect()
}

/// A member of a leaf-list is its own key.
fn values_at<'a>(entry: &'a Value, names: &[&str]) -> Vec<&'a Value> {
    if entry.as_map().is_none() {
        return vec![entry];
    }
    names.iter().filter_map(|name| entry.get(name)).collect()
}

fn is_same_entry(entry: &Value, item: &Value) -> bool {
    let (Some(entry), Some(item)) = (entry.as_map(), item.as_map()) else { return entry == item };
    let mut agrees = false;
    for (name, value) in item {
        match entry.get_key(name) {
            Some(other) if is_leaf(value) && other != value => return false,
            Some(_) if is_leaf(value) => agrees = true,
            _ => {}
        }
    }
    agrees || entry == item
}
