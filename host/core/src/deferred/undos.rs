//! The guarded changes that are under way in a process.

use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::watch;

/// The changes that would have to be undone before the process exits, and what came of those that were.
#[derive(Default)]
pub struct Undos {
    exposed: BTreeMap<String, usize>,
    /// Ids with comments, for a single command to print. Their jobs were past returning anything.
    told: Vec<(String, String)>,
}

impl Undos {
    /// The ids that have a guarded change, or its undo, under way.
    pub fn pending(&self) -> BTreeSet<String> {
        self.exposed.keys().cloned().collect()
    }

    pub fn is_idle(&self) -> bool {
        self.exposed.is_empty()
    }

    pub(super) fn tell(&mut self, id: &str, comment: &str) {
        self.told.push((id.to_owned(), comment.to_owned()));
    }

    /// Oldest first. It only grows.
    pub fn comments(&self) -> &[(String, String)] {
        &self.told
    }
}

/// Keeps an id among [`Undos::pending`].
pub(crate) struct Exposure {
    undos: watch::Sender<Undos>,
    id: String,
}

impl Exposure {
    pub(super) fn new(undos: &watch::Sender<Undos>, id: &str) -> Self {
        undos.send_modify(|undos| *undos.exposed.entry(id.to_owned()).or_default() += 1);
        Self { undos: undos.clone(), id: id.to_owned() }
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        self.undos.send_modify(|undos| match undos.exposed.get_mut(&self.id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = undos.exposed.remove(&self.id),
        });
    }
}
