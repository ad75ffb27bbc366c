//! Lets a fleet hold equal data once, wherever each device got it from. Plugins have no use for this.
//!
//! [`share`] swaps each map and each large value for an equal one that is in memory already. Nothing can tell the
//! difference, since equal here also means in the same order.

mod portion;
mod similar;
mod table;

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

pub use self::portion::{Common, Identity, Portion, portions};
pub use self::table::WeakTable;
use crate::map::entries::{Entries, Patch, Seal, Sealed, Slot, WIDE};
use crate::{Map, Value};

/// A lighter value is copied with the map that it is in.
const LARGE: usize = 1024;
const MAP_WEIGHT: usize = size_of::<Entries>();

/// Its keys are random, so nobody can choose data whose digests collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
static MAPS: WeakTable<u64, Entries> = WeakTable::new();
static VALUES: WeakTable<u64, Sealed> = WeakTable::new();

/// The same map, made of parts that are in memory already, as far as there are any.
///
/// What has been shared before, and not changed since, takes no time.
pub fn share(mut map: Map) -> Map {
    seal_map(&mut map);
    map
}

/// As [`share`], for the maps in any value.
pub fn share_value(mut value: Value) -> Value {
    seal_value(&mut value);
    value
}

/// About how many bytes a map would take if it shared nothing. It takes no time for what has been shared.
pub fn weight(map: &Map) -> usize {
    weight_of_entries(map.entries())
}

/// As [`weight`], for any value.
pub fn weight_of_value(value: &Value) -> usize {
    let inside = match value {
        Value::List(items) => items.iter().map(weight_of_value).sum(),
        Value::Map(map) => weight(map),
        scalar => scalar.as_bytes().map_or(0, <[u8]>::len),
    };
    size_of::<Value>() + inside
}

fn weight_of_entries(entries: &Entries) -> usize {
    if let Some(seal) = entries.seal {
        return seal.weight;
    }
    let of_slot = |slot: &Slot| match slot {
        Slot::Own(value) => weight_of_value(value),
        Slot::Shared(sealed) => sealed.seal.weight,
    };
    let own: usize = entries.own.iter().map(|(key, slot)| weight_of_value(key) + of_slot(slot)).sum();
    let Some(patch) = &entries.patch else { return MAP_WEIGHT + own };
    let changed: usize = patch.changes.iter().filter_map(|(_, slot)| slot.as_ref()).map(of_slot).sum();
    weight_of_entries(&patch.base) + own + changed
}

fn seal_value(value: &mut Value) -> Seal {
    let mut seal = match value {
        Value::List(items) => {
            items.shrink_to_fit();
            let (mut hasher, mut weight) = (HASHER.build_hasher(), 0);
            for item in items {
                let seal = seal_value(item);
                hasher.write_u64(seal.digest);
                weight += seal.weight;
            }
            Seal { digest: hasher.finish(), weight }
        }
        Value::Map(map) => seal_map(map),
        scalar => {
            Seal { digest: HASHER.hash_one(&*scalar), weight: scalar.as_bytes().map_or(0, <[u8]>::len) }
        }
    };
    seal.weight += size_of::<Value>();
    seal
}

fn seal_slot(slot: &mut Slot) -> Seal {
    let value = match slot {
        Slot::Own(value) => value,
        Slot::Shared(sealed) => return sealed.seal,
    };
    let seal = seal_value(value);
    if seal.weight >= LARGE {
        let sealed = Arc::new(Sealed { value: std::mem::take(value), seal });
        let known = VALUES.get_or_insert(seal.digest, || sealed.clone());
        *slot = Slot::Shared(if is_same(&known.value, &sealed.value) { known } else { sealed });
    }
    seal
}

fn seal_map(map: &mut Map) -> Seal {
    if map.is_empty() {
        *map = Map::new();
    }
    let Some(held) = &mut map.0 else { return Seal::default() };
    if let Some(seal) = held.seal {
        return seal;
    }
    let entries = Arc::make_mut(held);
    if !is_slight_patch(entries) {
        entries.flatten();
    }
    let (seal, digests) = seal_entries(entries);
    if let Some(known) = MAPS.get(&seal.digest)
        && is_same_map(&known, entries)
    {
        *held = known;
        return seal;
    }
    let is_wide = entries.patch.is_none() && entries.own.len() >= WIDE;
    let marks = if is_wide { similar::marks(digests) } else { Vec::new() };
    if let Some(patched) = similar::as_patch(entries, &marks) {
        *entries = patched;
    }
    entries.shrink_to_fit();
    entries.seal = Some(seal);
    // Another thread may have come with the same map meanwhile.
    let known = MAPS.get_or_insert(seal.digest, || held.clone());
    if is_same_map(&known, held) {
        *held = known;
    }
    if held.patch.is_none() {
        similar::offer(held, &marks);
    }
    seal
}

/// Whether it is worth staying a patch. Otherwise its differences may be what it has in common with other maps.
fn is_slight_patch(entries: &Entries) -> bool {
    entries.patch.as_ref().is_some_and(|patch| {
        let differences = entries.own.len() + patch.changes.len();
        patch.base.seal.is_some() && differences <= similar::most_differences(entries.len())
    })
}

/// Shares the values. Gives the seal of the whole, and the digest of each own entry.
fn seal_entries(entries: &mut Entries) -> (Seal, Vec<u64>) {
    let (mut digests, mut weight) = (Vec::with_capacity(entries.own.len()), MAP_WEIGHT);
    for (key, slot) in &mut entries.own {
        let seal = seal_slot(slot);
        digests.push(HASHER.hash_one((key, seal.digest)));
        weight += weight_of_value(key) + seal.weight;
    }
    let mut hasher = HASHER.build_hasher();
    digests.hash(&mut hasher);
    if let Some(patch) = &mut entries.patch {
        let base = patch.base.seal.unwrap_or_default();
        (base.digest, &patch.places).hash(&mut hasher);
        weight += base.weight;
        for (index, slot) in &mut patch.changes {
            let seal = slot.as_mut().map(seal_slot);
            (index, seal.map(|seal| seal.digest)).hash(&mut hasher);
            weight += seal.unwrap_or_default().weight;
        }
    }
    (Seal { digest: hasher.finish(), weight }, digests)
}

/// Stricter than `==`, which ignores the order of a map.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        _ if std::ptr::eq(one, other) => true,
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Map(one), Value::Map(other)) => is_same_map(one.entries(), other.entries()),
        _ => one == other,
    }
}

fn is_same_map(one: &Entries, other: &Entries) -> bool {
    if std::ptr::eq(one, other) {
        return true;
    }
    let is_same_entry = |(one, other): ((&Value, &Slot), (&Value, &Slot))| {
        is_same(one.0, other.0) && is_same(one.1.get(), other.1.get())
    };
    if let (Some(patch), Some(other_patch)) = (&one.patch, &other.patch)
        && is_same_patch(patch, other_patch)
    {
        return one.own.iter().zip(&other.own).all(is_same_entry);
    }
    one.len() == other.len() && one.slots().zip(other.slots()).all(is_same_entry)
}

fn is_same_patch(one: &Patch, other: &Patch) -> bool {
    type Change = (usize, Option<Slot>);
    let is_same_change = |(one, other): (&Change, &Change)| match (one, other) {
        ((index, _), (other_index, _)) if index != other_index => false,
        ((_, Some(one)), (_, Some(other))) => is_same(one.get(), other.get()),
        ((_, one), (_, other)) => one.is_none() && other.is_none(),
    };
    Arc::ptr_eq(&one.base, &other.base)
        && one.places == other.places
        && one.changes.len() == other.changes.len()
        && one.changes.iter().zip(&other.changes).all(is_same_change)
}
