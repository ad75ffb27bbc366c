//! Tells a map's own entries from those that it may have in common with others, so that work on those is done once.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use crate::map::entries::{Entries, Patch, Sealed, Slot, WIDE};
use crate::{Map, Value};

/// Going through lighter data again costs less than remembering what came of it.
const HEAVY: usize = 4096;

/// Some of a map's entries.
pub enum Portion<'a> {
    Entry(&'a Value, &'a Value),
    Common(Common<'a>),
}

/// Heavy entries that have been through [`share`](super::share).
pub struct Common<'a>(Held<'a>);

enum Held<'a> {
    Entry(&'a Value, &'a Arc<Sealed>),
    /// The entries of a wide map, but for those that a patch changes.
    Base(&'a Arc<Entries>, Option<&'a Patch>),
}

/// Stands for some data in memory. Two are equal only if their data is, and it takes no time to tell.
#[derive(Clone)]
pub struct Identity {
    /// While this is held, the data cannot change in place, and its address cannot be used for other data.
    data: Option<Weak<dyn Any + Send + Sync>>,
    key: Option<Value>,
    left_out: Vec<usize>,
}

/// Each of a map's entries is in one of these. Common entries may come before their turn.
pub fn portions(map: &Map) -> Vec<Portion<'_>> {
    let Some(entries) = &map.0 else { return Vec::new() };
    let patch = entries.patch.as_deref();
    let base = patch.map_or(entries, |patch| &patch.base);
    if base.own.len() < WIDE || base.seal.is_none_or(|seal| seal.weight < HEAVY) {
        return entries.slots().map(portion).collect();
    }
    let mut all = vec![Portion::Common(Common(Held::Base(base, patch)))];
    if let Some(patch) = patch {
        for (index, slot) in &patch.changes {
            let key = base.own.get_index(*index).map(|(key, _)| key);
            all.extend(key.zip(slot.as_ref()).map(portion));
        }
        all.extend(entries.own.iter().map(portion));
    }
    all
}

fn portion<'a>((key, slot): (&'a Value, &'a Slot)) -> Portion<'a> {
    match slot {
        Slot::Shared(sealed) if sealed.seal.weight >= HEAVY => {
            Portion::Common(Common(Held::Entry(key, sealed)))
        }
        _ => Portion::Entry(key, slot.get()),
    }
}

impl<'a> Common<'a> {
    pub fn identity(&self) -> Identity {
        match self.0 {
            Held::Entry(key, sealed) => Identity { key: Some(key.clone()), ..Identity::of_data(sealed) },
            Held::Base(base, patch) => {
                let changes = patch.into_iter().flat_map(|patch| &patch.changes);
                Identity { left_out: changes.map(|(index, _)| *index).collect(), ..Identity::of_data(base) }
            }
        }
    }

    /// What these entries are made of.
    pub fn portions(&self) -> Vec<Portion<'a>> {
        match self.0 {
            Held::Entry(key, sealed) => vec![Portion::Entry(key, &sealed.value)],
            Held::Base(base, patch) => {
                let is_kept = |index: usize| patch.is_none_or(|patch| patch.find(index).is_err());
                let kept = base.own.iter().enumerate().filter(|(index, _)| is_kept(*index));
                kept.map(|(_, entry)| portion(entry)).collect()
            }
        }
    }
}

impl Identity {
    /// That of a whole map, and of its clones until they are changed.
    pub fn of(map: &Map) -> Self {
        map.0.as_ref().map_or(Self { data: None, key: None, left_out: Vec::new() }, Self::of_data)
    }

    fn of_data<T: Any + Send + Sync>(data: &Arc<T>) -> Self {
        let data: Weak<T> = Arc::downgrade(data);
        Self { data: Some(data), key: None, left_out: Vec::new() }
    }

    fn address(&self) -> Option<usize> {
        self.data.as_ref().map(|data| data.as_ptr().addr())
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        (self.address(), &self.key, &self.left_out) == (other.address(), &other.key, &other.left_out)
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.address(), &self.key, &self.left_out).hash(state);
    }
}
