//! Each plugin's `__context__` on one device.

use proxyhost_types::{Map, Value};

use crate::catalog::Loaded;

/// The most that one plugin may keep for one device.
const MAX_BYTES: usize = 1 << 20;

/// By the plugin's name.
#[derive(Clone, Default)]
pub(crate) struct Contexts(Vec<Kept>);

#[derive(Clone)]
struct Kept {
    plugin: String,
    /// Packed, as the plugin stored them.
    values: Map,
    /// The key that a reload of the modules removes.
    until_reload: Option<&'static str>,
}

impl Contexts {
    pub fn get(&self, plugin: &str, key: &str) -> Option<Vec<u8>> {
        let kept = self.0.iter().find(|kept| kept.plugin == plugin)?;
        Some(kept.values.get(key)?.as_bytes()?.to_vec())
    }

    /// Stores or removes a value. False, with nothing changed, if the plugin would keep too much.
    pub fn set(&mut self, plugin: &Loaded, key: &str, packed: Option<Vec<u8>>) -> bool {
        let at = self.0.iter().position(|kept| kept.plugin == plugin.name);
        let mut values = at.map(|at| self.0[at].values.clone()).unwrap_or_default();
        match packed {
            Some(packed) => values.insert(key, Value::Bytes(packed)),
            None => values.remove(key),
        };
        let length = |value: &Value| value.as_bytes().map_or(0, <[u8]>::len) + 64;
        if values.iter().map(|(key, value)| length(key) + length(value)).sum::<usize>() > MAX_BYTES {
            return false;
        }
        let until_reload = plugin.code.conventions().context_until_reload;
        match at {
            Some(at) => {
                let kept = &mut self.0[at];
                (kept.values, kept.until_reload) = (values, until_reload.or(kept.until_reload));
            }
            None => self.0.push(Kept { plugin: plugin.name.clone(), values, until_reload }),
        }
        true
    }

    pub(super) fn reload(&mut self) {
        for kept in &mut self.0 {
            if let Some(key) = kept.until_reload {
                kept.values.remove(key);
            }
        }
    }
}
