use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proxyhost_types::sharing::{Identity, Portion, portions, share};
use proxyhost_types::{Map, Value, map};

use crate::{seeded, value};

fn wide(entries: usize) -> Map {
    (0..entries).map(|number| (format!("k{number}"), format!("value {number}"))).collect()
}

fn entries_of(portions: Vec<Portion>) -> Vec<(Value, Value)> {
    let entries = |portion| match portion {
        Portion::Entry(key, value) => vec![(key.clone(), value.clone())],
        Portion::Common(common) => entries_of(common.portions()),
    };
    portions.into_iter().flat_map(entries).collect()
}

/// How many of its values lie at another address than those of `other`.
fn copies(map: &Map, other: &Map) -> usize {
    map.iter()
        .filter(|(key, value)| !other.get_key(key).is_some_and(|other| std::ptr::eq(*value, other)))
        .count()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_shared_map_takes_edits_as_any_other(edits in vec((45..75_usize, option::of(0..3_i64), 0..4), 0..24)) {
        let original = share(wide(60));
        let (mut map, mut model) = (original.clone(), Vec::from_iter(wide(60)));
        for (key, number, then) in edits {
            let key = format!("k{key}");
            let place = model.iter().position(|(known, _)| known.as_str() == Some(&key));
            let old = place.map(|place| model.remove(place).1);
            match number {
                Some(number) => {
                    model.insert(place.unwrap_or(model.len()), (key.as_str().into(), number.into()));
                    prop_assert_eq!(map.insert(&key, number), old);
                }
                None => prop_assert_eq!(map.remove(&key), old),
            }
            if then == 0 {
                map = share(map);
            } else if then == 1 {
                // As from a master: built afresh, and with a key of its own in the middle.
                let moved = model.remove(number.unwrap_or(7) as usize);
                model.insert(30, moved);
                map = share(model.iter().cloned().collect());
            }
            let expected = || model.iter().map(|(key, value)| (key, value));
            prop_assert_eq!(map.len(), model.len());
            prop_assert!(map.iter().eq(expected()) && map.iter().rev().eq(expected().rev()));
            prop_assert!(expected().all(|(key, value)| map.get_key(key) == Some(value)));
            prop_assert_eq!(map.contains(&key), number.is_some());
        }
        let apportioned = entries_of(portions(&map));
        prop_assert_eq!(apportioned.len(), map.len());
        prop_assert_eq!(&Map::from_iter(apportioned), &map);
        prop_assert_eq!(Vec::from_iter(map), model);
        prop_assert!(original.iter().eq(&wide(60)));
    }

    #[test]
    fn sharing_changes_no_value(one in value(), other in value()) {
        let map = map! { "one" => one, "other" => other };
        prop_assert_eq!(format!("{:?}", share(map.clone())), format!("{map:?}"));
    }
}

#[test]
fn maps_in_another_order_are_not_taken_for_each_other() {
    let (one, other) = (share(map! { "a" => 1, "b" => 2 }), share(map! { "b" => 2, "a" => 1 }));
    assert!(one.keys().eq(other.keys().rev()));
    assert!(Identity::of(&one) == Identity::of(&share(map! { "a" => 1, "b" => 2 })));
}

#[test]
fn pillars_that_differ_in_one_key_hold_the_rest_once() {
    let narrow = || map! { "text" => "x".repeat(5000), "list" => (0..500).collect::<Value>() };
    for common in [narrow, || wide(5000)] {
        let of_device = |id: &str| {
            let mut inner = map! { id => true };
            inner.extend(common());
            share(map! { "proxy" => id, "inner" => inner })
        };
        let [one, other] = ["r1", "r2"].map(|id| of_device(id).take::<Map>("inner").unwrap());
        assert_eq!(copies(&other, &one), 1);
        let mut merged = one.clone();
        merged.merge(map! { "more" => 1 }, false);
        assert!(copies(&merged, &one) <= 2);
    }
}

#[test]
fn many_changes_to_a_shared_map_are_all_kept() {
    let original = wide(3000);
    let mut map = original.clone();
    map.extend(original.keys().rev().map(|key| (key, 0)));
    assert!(map.keys().eq(original.keys()) && map.values().all(|value| *value == 0.into()));
}
