use std::hash::{BuildHasher, RandomState};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proxyhost_types::{Map, Value, list, map};

use crate::{scalar, seeded, value};

/// Maps in maps, with so few keys that two of them share some.
fn tree() -> impl Strategy<Value = Map> {
    let map_of = |inner| vec(("[a-c]", inner), 0..4).prop_map(Map::from_iter);
    let leaf = (0..9).prop_map(Value::from);
    map_of(leaf.prop_recursive(2, 8, 3, move |inner| map_of(inner).prop_map(Value::Map)).boxed())
}

/// Each value that is no map, with its path.
fn leaves(map: &Map) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (key, value) in map {
        match value {
            Value::Map(inner) => {
                found.extend(leaves(inner).into_iter().map(|(path, leaf)| (format!("{key}:{path}"), leaf)));
            }
            leaf => found.push((key.to_string(), leaf.clone())),
        }
    }
    found
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn entries_keep_the_order_of_their_first_insertion(edits in vec(("[a-e]", option::of(0..99_i64)), 0..20)) {
        let (mut map, mut model) = (Map::new(), Vec::<(Value, Value)>::new());
        for (key, number) in edits {
            let place = model.iter().position(|(known, _)| known.as_str() == Some(&key));
            let old = place.map(|place| model.remove(place).1);
            match number {
                Some(number) => {
                    model.insert(place.unwrap_or(model.len()), (key.as_str().into(), number.into()));
                    prop_assert_eq!(map.insert(key, number), old);
                }
                None => prop_assert_eq!(map.remove(&key), old),
            }
        }
        prop_assert_eq!(Vec::from_iter(map), model);
    }

    #[test]
    fn order_changes_neither_equality_nor_the_hash(entries in vec((scalar(), scalar()), 0..6)) {
        let map = Map::from_iter(entries);
        let reversed = Value::Map(map.clone().into_iter().rev().collect());
        let (map, hasher) = (Value::Map(map), RandomState::new());
        prop_assert_eq!(hasher.hash_one(&map), hasher.hash_one(&reversed));
        prop_assert_eq!(map, reversed);
    }

    #[test]
    fn any_value_can_be_a_key(key in value()) {
        let map = map! { "first" => 0, "second" => 0, key.clone() => 1 };
        prop_assert_eq!(map.get_key(&key), Some(&1.into()));
    }

    #[test]
    fn a_change_to_a_clone_leaves_the_original(map in tree(), other in tree()) {
        let before = format!("{map:?}");
        let mut clone = map.clone();
        clone.merge(other, false);
        clone.values_mut().for_each(|value| *value = Value::Nil);
        prop_assert_eq!(format!("{map:?}"), before);
    }

    #[test]
    fn a_merge_has_every_new_leaf_and_the_old_ones_that_nothing_replaces(old in tree(), new in tree()) {
        let mut merged = old.clone();
        merged.merge(new.clone(), false);
        for (path, leaf) in leaves(&new) {
            prop_assert_eq!(merged.lookup(&path, ":"), Some(&leaf));
        }
        for (path, leaf) in leaves(&old) {
            let is_under_leaf = leaves(&new).iter().any(|(above, _)| path.starts_with(above));
            if !is_under_leaf && new.lookup(&path, ":").is_none() {
                prop_assert_eq!(merged.lookup(&path, ":"), Some(&leaf));
            }
        }
        prop_assert!(merged.keys().take(old.len()).eq(old.keys()));
    }

    #[test]
    fn a_step_indexes_a_list_as_python_does(length in 0..5_i64, index in prop_oneof![-6..6_i64, any::<i64>()]) {
        let list: Value = (0..length).collect();
        let expected = if (-length..length).contains(&index) { Some(index.rem_euclid(length)) } else { None };
        prop_assert_eq!(list.child(&index.to_string()).and_then(Value::as_i64), expected);
    }
}

#[test]
fn merged_lists_gain_only_what_they_lack() {
    for (merge_lists, expected) in [(true, list![1, 2, 3]), (false, list![3, 1])] {
        let mut map = map! { "vlans" => list![1, 2] };
        map.merge(map! { "vlans" => list![3, 1] }, merge_lists);
        assert_eq!(map.get("vlans"), Some(&expected));
    }
}

#[test]
fn long_lists_are_merged_as_short_ones_are() {
    let mut map = map! { "vlans" => (0..20).collect::<Value>() };
    map.merge(map! { "vlans" => (10..30).rev().chain([25]).collect::<Value>() }, true);
    assert_eq!(map.get("vlans"), Some(&(0..20).chain((20..30).rev()).chain([25]).collect()));
}

#[test]
fn keys_that_differ_have_different_hashes() {
    let hasher = RandomState::new();
    for (one, other) in [
        (Value::Map(map! { 1 => () }), Value::Map(map! { 2 => () })),
        (list![(), 1], list![1, ()]),
        (list![0.0], list![Value::Bytes(Vec::new())]),
    ] {
        assert_ne!(hasher.hash_one(&one), hasher.hash_one(&other), "{one} and {other}");
    }
}
