//! Compiled things, by their source, shared by all devices.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::Result;

pub(crate) struct Cache<T> {
    capacity: usize,
    /// The count of lookups, and each entry with that count at its last use.
    state: Mutex<(u64, BTreeMap<String, Entry<T>>)>,
}

type Entry<T> = (u64, Arc<T>);

impl<T> Cache<T> {
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::new((0, BTreeMap::new())) }
    }

    pub fn get(&self, source: &str, compile: impl FnOnce(&str) -> Result<T>) -> Result<Arc<T>> {
        {
            let (clock, entries) = &mut *self.state.lock();
            *clock += 1;
            if let Some((used, found)) = entries.get_mut(source) {
                *used = *clock;
                return Ok(found.clone());
            }
        }
        let compiled = Arc::new(compile(source)?);
        let (clock, entries) = &mut *self.state.lock();
        if entries.len() >= self.capacity {
            let oldest = entries.values().map(|(used, _)| *used).min();
            entries.retain(|_, (used, _)| Some(*used) != oldest);
        }
        entries.insert(source.to_owned(), (*clock, compiled.clone()));
        Ok(compiled)
    }
}
