//! The list of devices.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use parking_lot::{RwLock, RwLockWriteGuard};
use proxyhost_matcher::Target;

use crate::job::Minion;

/// By id, in the order in which they were listed.
pub(super) type Listed = IndexMap<String, Arc<Minion>>;

#[derive(Default)]
pub(super) struct Members(RwLock<Listed>);

impl Members {
    pub fn get(&self, id: &str) -> Option<Arc<Minion>> {
        self.0.read().get(id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Minion>> {
        self.0.read().values().cloned().collect()
    }

    /// The devices that a target is worth trying on, if it names them.
    pub fn named_by(&self, target: &Target) -> Option<Vec<Arc<Minion>>> {
        if let Some(ids) = target.ids() {
            return Some(self.among(ids));
        }
        let (ids, listed) = (target.only_among()?, self.0.read());
        let places: BTreeSet<_> = ids.into_iter().filter_map(|id| listed.get_index_of(id)).collect();
        Some(places.into_iter().map(|place| listed[place].clone()).collect())
    }

    /// Those of these ids that are there, each once.
    pub fn among(&self, ids: &[String]) -> Vec<Arc<Minion>> {
        let ids: IndexSet<_> = ids.iter().collect();
        let listed = self.0.read();
        ids.into_iter().filter_map(|id| listed.get(id)).cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.0.read().len()
    }

    pub fn edit(&self) -> RwLockWriteGuard<'_, Listed> {
        self.0.write()
    }
}
