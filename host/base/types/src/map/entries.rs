//! How a map holds its entries: on its own, or as its differences from a map that others hold too.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};

use crate::Value;

/// A map with fewer entries is copied when it is changed. A wider one is patched.
pub const WIDE: usize = 16;
/// A patch with more changes becomes a copy. That keeps each change cheap.
pub const MAX_CHANGES: usize = 1024;

#[derive(Clone, Default)]
pub struct Entries {
    /// With a patch, only the keys that its base lacks or has lost.
    pub own: IndexMap<Value, Slot>,
    pub patch: Option<Box<Patch>>,
    /// Set once the map has been shared, and until it is changed.
    pub seal: Option<Seal>,
}

#[derive(Clone)]
pub struct Patch {
    /// It has no patch itself.
    pub base: Arc<Entries>,
    /// Sorted by their index in the base. `None` stands for an entry that is removed.
    pub changes: Vec<(usize, Option<Slot>)>,
    pub removed: usize,
    /// For each own entry, how many of the base's entries come before it.
    pub places: Vec<usize>,
}

/// An entry's value. It is no larger than a [`Value`].
#[derive(Clone)]
pub enum Slot {
    Own(Value),
    Shared(Arc<Sealed>),
}

/// A large value, which is never changed.
pub struct Sealed {
    pub value: Value,
    pub seal: Seal,
}

/// What is known of a shared value without a walk through it.
#[derive(Clone, Copy, Default)]
pub struct Seal {
    pub digest: u64,
    pub weight: usize,
}

impl Default for Slot {
    fn default() -> Self {
        Self::Own(Value::Nil)
    }
}

impl Slot {
    pub fn get(&self) -> &Value {
        match self {
            Self::Own(value) => value,
            Self::Shared(sealed) => &sealed.value,
        }
    }

    pub fn get_mut(&mut self) -> &mut Value {
        match self {
            Self::Own(value) => value,
            Self::Shared(_) => {
                *self = Self::Own(std::mem::take(self).into_value());
                self.get_mut()
            }
        }
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Own(value) => value,
            Self::Shared(sealed) => sealed.value.clone(),
        }
    }
}

impl Entries {
    /// The same entries as `base`.
    pub fn over(base: Arc<Self>) -> Self {
        let patch = Patch { base, changes: Vec::new(), removed: 0, places: Vec::new() };
        Self { patch: Some(Box::new(patch)), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.own.len() + self.patch.as_ref().map_or(0, |patch| patch.base.own.len() - patch.removed)
    }

    pub fn get<Q: Hash + Equivalent<Value> + ?Sized>(&self, key: &Q) -> Option<&Slot> {
        self.own.get(key).or_else(|| {
            let patch = self.patch.as_ref()?;
            patch.slot_at(patch.base.own.get_index_of(key)?)
        })
    }

    pub fn get_mut<Q: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &Q) -> Option<&mut Slot> {
        match self.index_in_base(key) {
            Some(index) => self.patch.as_mut()?.change(index).as_mut(),
            None => self.own.get_mut(key),
        }
    }

    /// The slot of a key, and whether the key was there before.
    pub fn entry(&mut self, key: Value) -> (&mut Slot, bool) {
        match (self.index_in_base(&key), &mut self.patch) {
            (Some(index), Some(patch)) => (patch.change(index).get_or_insert_default(), true),
            (_, patch) => {
                let entry = self.own.entry(key);
                let was_there = matches!(entry, indexmap::map::Entry::Occupied(_));
                if !was_there && let Some(patch) = patch {
                    patch.places.push(patch.base.own.len());
                }
                (entry.or_default(), was_there)
            }
        }
    }

    pub fn remove<Q: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &Q) -> Option<Slot> {
        if let Some(index) = self.index_in_base(key) {
            let patch = self.patch.as_mut()?;
            patch.removed += 1;
            return patch.change(index).take();
        }
        let (index, _, slot) = self.own.shift_remove_full(key)?;
        if let Some(patch) = &mut self.patch {
            patch.places.remove(index);
        }
        Some(slot)
    }

    /// Makes every entry its own.
    pub fn flatten(&mut self) -> &mut IndexMap<Value, Slot> {
        if self.patch.is_some() {
            self.own = self.slots().map(|(key, slot)| (key.clone(), slot.clone())).collect();
            self.patch = None;
        }
        &mut self.own
    }

    pub fn shrink_to_fit(&mut self) {
        self.own.shrink_to_fit();
        if let Some(patch) = &mut self.patch {
            patch.changes.shrink_to_fit();
            patch.places.shrink_to_fit();
        }
    }

    fn index_in_base<Q: Hash + Equivalent<Value> + ?Sized>(&self, key: &Q) -> Option<usize> {
        let patch = self.patch.as_ref()?;
        patch.base.own.get_index_of(key).filter(|index| patch.slot_at(*index).is_some())
    }
}

impl Patch {
    /// What has become of the base's entry at `index`.
    pub fn slot_at(&self, index: usize) -> Option<&Slot> {
        match self.find(index) {
            Ok(at) => self.changes[at].1.as_ref(),
            Err(_) => Some(&self.base.own[index]),
        }
    }

    pub fn find(&self, index: usize) -> Result<usize, usize> {
        self.changes.binary_search_by_key(&index, |(index, _)| *index)
    }

    fn change(&mut self, index: usize) -> &mut Option<Slot> {
        let at = self.find(index).unwrap_or_else(|at| {
            self.changes.insert(at, (index, Some(self.base.own[index].clone())));
            at
        });
        &mut self.changes[at].1
    }
}
