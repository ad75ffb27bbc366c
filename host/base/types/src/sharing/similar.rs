//! Finds a wide map that another is nearly equal to, as two pillars are that differ only in `proxy`.

use std::sync::Arc;

use super::{WeakTable, is_same};
use crate::map::entries::{Entries, MAX_CHANGES, Slot, WIDE};

const MARKS: usize = 4;

/// The wide maps that have no patch, by each of their marks.
static BASES: WeakTable<u64, Entries> = WeakTable::new();

/// Many maps may repeat one patch, so it has to be a small part of the whole.
pub fn most_differences(entries: usize) -> usize {
    (WIDE / 2 + entries / 32).min(MAX_CHANGES / 2)
}

/// The smallest digests of a map's entries. Maps that have most entries in common are all but sure to have one of
/// these in common.
pub fn marks(mut digests: Vec<u64>) -> Vec<u64> {
    if digests.len() > MARKS {
        digests.select_nth_unstable(MARKS);
        digests.truncate(MARKS);
    }
    digests
}

pub fn offer(base: &Arc<Entries>, marks: &[u64]) {
    for mark in marks {
        BASES.insert(*mark, base);
    }
}

/// The same entries as a patch, if a map is known that is near enough.
pub fn as_patch(entries: &Entries, marks: &[u64]) -> Option<Entries> {
    marks.iter().filter_map(|mark| BASES.get(mark)).find_map(|base| patch_over(base, entries))
}

fn patch_over(base: Arc<Entries>, entries: &Entries) -> Option<Entries> {
    let most = most_differences(entries.len());
    if base.len().abs_diff(entries.len()) > most {
        return None;
    }
    let mut patched = Entries::over(base.clone());
    let patch = patched.patch.as_mut()?;
    let removal = |index| (index, None::<Slot>);
    // The base's entries before this one have been dealt with.
    let mut next = 0;
    for (key, slot) in &entries.own {
        match base.own.get_full(key) {
            Some((index, known_key, known))
                if (next..=next + most).contains(&index) && is_same(key, known_key) =>
            {
                patch.changes.extend((next..index).map(removal));
                if !is_same(slot.get(), known.get()) {
                    patch.changes.push((index, Some(slot.clone())));
                }
                next = index + 1;
            }
            _ => {
                patched.own.insert(key.clone(), slot.clone());
                patch.places.push(next);
            }
        }
        if patched.own.len() + patch.changes.len() > most {
            return None;
        }
    }
    patch.changes.extend((next..base.own.len()).map(removal));
    patch.removed = patch.changes.iter().filter(|(_, slot)| slot.is_none()).count();
    (patched.own.len() + patch.changes.len() <= most).then_some(patched)
}
