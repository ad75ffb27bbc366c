//! The options of one request, as the host takes them.

use std::time::Duration;

use proxyhost_types::{Map, Value, msgpack};

#[derive(Default)]
pub(crate) struct Options(Map);

impl From<&Map> for Options {
    fn from(options: &Map) -> Self {
        Self(options.clone())
    }
}

impl Options {
    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.0.insert(name, value);
    }

    pub fn set_seconds(&mut self, name: &'static str, time: Duration) {
        self.set(name, time.as_secs_f64());
    }

    /// Adds an entry to an option that is a map.
    pub fn set_entry(&mut self, name: &'static str, key: &str, value: impl Into<Value>) {
        let mut entries = self.0.remove(name).and_then(Value::into_map).unwrap_or_default();
        entries.insert(key, value);
        self.set(name, entries);
    }

    pub fn pack(&self) -> Vec<u8> {
        msgpack::encode_map(&self.0)
    }

    /// For a request that has no options.
    pub fn none() -> Vec<u8> {
        Self::default().pack()
    }
}
