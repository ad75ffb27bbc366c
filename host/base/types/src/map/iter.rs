//! The iterators of a map.

use std::ops::Range;

use super::entries::{Entries, Slot};
use crate::Value;

/// Goes through a map's own entries and those of its base, in the map's order.
#[derive(Clone)]
pub struct Slots<'a> {
    entries: &'a Entries,
    own: Range<usize>,
    base: Range<usize>,
    left: usize,
}

impl Entries {
    pub fn slots(&self) -> Slots<'_> {
        let in_base = self.patch.as_ref().map_or(0, |patch| patch.base.own.len());
        Slots { entries: self, own: 0..self.own.len(), base: 0..in_base, left: self.len() }
    }
}

impl<'a> Iterator for Slots<'a> {
    type Item = (&'a Value, &'a Slot);

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        while let Some(patch) = &self.entries.patch
            && (self.own.is_empty() || patch.places[self.own.start] > self.base.start)
            && let Some(index) = self.base.next()
        {
            if let Some(slot) = patch.slot_at(index) {
                return Some((patch.base.own.get_index(index)?.0, slot));
            }
        }
        self.entries.own.get_index(self.own.next()?)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl DoubleEndedIterator for Slots<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        while let Some(patch) = &self.entries.patch
            && (self.own.is_empty() || patch.places[self.own.end - 1] < self.base.end)
            && let Some(index) = self.base.next_back()
        {
            if let Some(slot) = patch.slot_at(index) {
                return Some((patch.base.own.get_index(index)?.0, slot));
            }
        }
        self.entries.own.get_index(self.own.next_back()?)
    }
}

#[derive(Clone)]
pub struct Iter<'a>(pub(super) Slots<'a>);
#[derive(Clone)]
pub struct Keys<'a>(pub(super) Slots<'a>);
#[derive(Clone)]
pub struct Values<'a>(pub(super) Slots<'a>);
pub struct ValuesMut<'a>(pub(super) indexmap::map::ValuesMut<'a, Value, Slot>);
#[derive(Clone)]
pub struct IntoIter(pub(super) indexmap::map::IntoIter<Value, Slot>);

macro_rules! iterators {
    ($($name:ident $(<$life:lifetime>)?: $item:ty = $convert:expr;)*) => {$(
        impl$(<$life>)? Iterator for $name$(<$life>)? {
            type Item = $item;

            fn next(&mut self) -> Option<$item> {
                self.0.next().map($convert)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl$(<$life>)? DoubleEndedIterator for $name$(<$life>)? {
            fn next_back(&mut self) -> Option<$item> {
                self.0.next_back().map($convert)
            }
        }

        impl$(<$life>)? ExactSizeIterator for $name$(<$life>)? {}
    )*};
}
iterators! {
    Iter<'a>: (&'a Value, &'a Value) = |(key, slot)| (key, slot.get());
    Keys<'a>: &'a Value = |(key, _)| key;
    Values<'a>: &'a Value = |(_, slot)| slot.get();
    ValuesMut<'a>: &'a mut Value = Slot::get_mut;
    IntoIter: (Value, Value) = |(key, slot)| (key, slot.into_value());
}
