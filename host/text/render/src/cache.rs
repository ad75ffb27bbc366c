//! What the devices of a fleet would each work out for themselves, kept while any of them asks for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proxyhost_types::Result;
use tokio::sync::OnceCell;

const MAX_CELLS: usize = 1024;
/// Dropping a deeply nested value takes some.
const SWEEPER_STACK_BYTES: usize = 2 << 20;
const MAX_BYTES: usize = 256 << 20;
/// A cell that nobody has asked for in this time is dropped, so an idle host keeps nothing.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// Cells by key. Those that were asked for longest ago make room for new ones.
///
/// A cell starts empty, and has its own way to let one device fill it while the others wait.
pub struct Cache<K, V>(LazyLock<Mutex<Shelf<K, V>>>);

struct Shelf<K, V> {
    items: HashMap<K, Item<V>>,
    has_sweeper: bool,
}

struct Item<V> {
    cell: Arc<V>,
    used: Instant,
    bytes: usize,
}

impl<K: Hash + Eq + Send, V: Default + Send + Sync> Cache<K, V> {
    pub const fn new() -> Self {
        Self(LazyLock::new(|| Mutex::new(Shelf { items: HashMap::new(), has_sweeper: false })))
    }

    pub fn cell(&'static self, key: K) -> Arc<V> {
        let (mut shelf, now) = (self.0.lock(), Instant::now());
        let item =
            shelf.items.entry(key).or_insert_with(|| Item { cell: Arc::default(), used: now, bytes: 0 });
        item.used = now;
        let cell = item.cell.clone();
        if !shelf.has_sweeper {
            // Without one the limits still hold, and the next call tries again.
            shelf.has_sweeper =
                proxyhost_os::thread::spawn("cache", SWEEPER_STACK_BYTES, || self.sweep()).is_ok();
        }
        let evicted =
            if shelf.items.len() > MAX_CELLS { shelf.keep_newest(MAX_CELLS / 2) } else { Vec::new() };
        // Freeing large values takes a while.
        drop(shelf);
        drop(evicted);
        cell
    }

    /// Notes how much a cell holds.
    pub fn charge(&self, cell: &Arc<V>, bytes: usize) {
        // The limit on their number is enough for small ones.
        if bytes < MAX_BYTES / MAX_CELLS / 4 {
            return;
        }
        let mut shelf = self.0.lock();
        if let Some(item) = shelf.items.values_mut().find(|item| Arc::ptr_eq(&item.cell, cell)) {
            (item.bytes, item.used) = (bytes, Instant::now());
        }
        let evicted = shelf.keep_newest(MAX_CELLS);
        drop(shelf);
        drop(evicted);
    }

    fn sweep(&self) {
        loop {
            std::thread::sleep(IDLE_TIME / 2);
            let mut shelf = self.0.lock();
            let idle: Vec<_> = shelf.items.extract_if(|_, item| item.used.elapsed() > IDLE_TIME).collect();
            let is_empty = shelf.items.is_empty();
            shelf.has_sweeper = !is_empty;
            drop(shelf);
            drop(idle);
            if is_empty {
                return;
            }
        }
    }
}

impl<K: Hash + Eq + Send, V: Default + Send + Sync> Default for Cache<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Hash + Eq + Send, T: Clone + Send + Sync> Cache<K, OnceCell<T>> {
    /// What `make` gave for this key. It runs off the runtime's threads, for the first caller.
    pub async fn computed(
        &'static self,
        key: K,
        bytes: usize,
        make: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let cell = self.cell(key);
        let fill = || {
            self.charge(&cell, bytes);
            // Every device waits for this, so it must not wait for the other work of one of them.
            proxyhost_fair::compute("", make)
        };
        cell.get_or_try_init(fill).await.cloned()
    }
}

impl<K: Hash + Eq, V> Shelf<K, V> {
    /// Takes out all but `count` items, or more if they are too large together. The newest always stays.
    fn keep_newest(&mut self, count: usize) -> Vec<Item<V>> {
        let mut items: Vec<_> = self.items.drain().collect();
        items.sort_by_key(|(_, item)| std::cmp::Reverse(item.used));
        let (mut bytes, mut evicted) = (0, Vec::new());
        for (key, item) in items {
            if self.items.is_empty() || (self.items.len() < count && bytes + item.bytes <= MAX_BYTES) {
                bytes += item.bytes;
                self.items.insert(key, item);
            } else {
                evicted.push(item);
            }
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_in_use_outlasts_any_number_of_others() {
        static CACHE: Cache<usize, ()> = Cache::new();
        let (busy, forgotten) = (CACHE.cell(0), CACHE.cell(1));
        for key in 2..5 * MAX_CELLS {
            CACHE.cell(key);
            assert!(Arc::ptr_eq(&busy, &CACHE.cell(0)));
            assert!(CACHE.0.lock().items.len() <= MAX_CELLS);
        }
        assert!(!Arc::ptr_eq(&forgotten, &CACHE.cell(1)));
    }

    #[test]
    fn large_cells_make_room_for_each_other() {
        static CACHE: Cache<usize, ()> = Cache::new();
        for key in 0..10 {
            CACHE.charge(&CACHE.cell(key), MAX_BYTES / 3);
        }
        assert_eq!(CACHE.0.lock().items.len(), 3);
    }
}
