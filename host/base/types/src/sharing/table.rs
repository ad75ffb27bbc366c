//! Finds what is in use somewhere, without keeping it alive.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

/// A table whose values last only as long as something else holds them.
pub struct WeakTable<K, V>(LazyLock<Mutex<HashMap<K, Weak<V>>>>);

impl<K: Hash + Eq, V> WeakTable<K, V> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.lock().get(key)?.upgrade()
    }

    /// The table is locked while `make` runs, so that must be quick.
    pub fn get_or_insert(&self, key: K, make: impl FnOnce() -> Arc<V>) -> Arc<V> {
        let mut table = self.lock();
        if let Some(known) = table.get(&key).and_then(Weak::upgrade) {
            return known;
        }
        let value = make();
        add(&mut table, key, &value);
        value
    }

    pub fn insert(&self, key: K, value: &Arc<V>) {
        add(&mut self.lock(), key, value);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<K, Weak<V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Hash + Eq, V> Default for WeakTable<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

/// A full table drops its dead entries. It is then left at most half full, so that this is seldom.
fn add<K: Hash + Eq, V>(table: &mut HashMap<K, Weak<V>>, key: K, value: &Arc<V>) {
    if table.len() == table.capacity() {
        table.retain(|_, value| value.strong_count() > 0);
        table.shrink_to(2 * table.len());
        table.reserve(table.len());
    }
    table.insert(key, Arc::downgrade(value));
}
