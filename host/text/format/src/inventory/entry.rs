//! Builds one device's entry from its keys, whatever the format.

use std::collections::HashSet;
use std::path::Path;

use proxyhost_settings::device::SITE_KEYS;
use proxyhost_settings::http::URL;
use proxyhost_types::sharing::share;
use proxyhost_types::{MAX_DEPTH, Map, Value};

use super::secrets::Rewriter;
use super::{Entry, address, check_id, names, slips, typing};

impl Entry {
    /// Stores a value under `pillar`, `grains` or, for any other path, `proxy`. Nothing is overwritten.
    pub(super) fn set(&mut self, path: &[String], value: Value) -> Result<(), String> {
        if path.len() > MAX_DEPTH / 2 || path.iter().any(String::is_empty) {
            return Err("the key is empty, has an empty part or has too many".to_owned());
        }
        let (section, steps) = match path.split_first() {
            Some((first, rest)) if names::SECTIONS.contains(&first.as_str()) => (first.as_str(), rest),
            _ => ("proxy", path),
        };
        let nested =
            steps.iter().rev().fold(value, |inner, step| Map::from_iter([(step.as_str(), inner)]).into());
        let mut map = match nested {
            Value::Map(map) => map,
            Value::Nil => return Ok(()),
            other => return Err(format!("'{section}' must be a mapping, not {}", other.type_name())),
        };
        match section {
            "pillar" => {
                // An entry pasted from pillar keeps its settings there.
                if let Some(settings) = map.remove("proxy") {
                    self.set(&["proxy".to_owned()], settings)?;
                }
                join(&mut self.pillar, map, "pillar.")
            }
            "grains" => join(&mut self.grains, map, "grains."),
            _ => join(&mut self.proxy, map, ""),
        }
    }

    /// These defaults, with each of `layers` laid over them in turn. `id_key` is the key that named the device.
    pub(super) fn under(mut self, layers: Vec<Self>, id_key: &str) -> Result<Self, String> {
        let lister = layers.iter().rfind(|layer| SITE_KEYS.given(&layer.proxy).is_some()).unwrap_or(&self);
        let site_keys = SITE_KEYS.read(&lister.proxy).unwrap_or_default();
        let has_default_url = URL.given(&without(&self.proxy, &site_keys)).is_some()
            && !layers.iter().any(|layer| layer.proxy.contains(URL.name()));
        for mut layer in layers {
            // Each layer's address is settled first, or a default `host` would outrank a device's `ip_address`.
            let settings = without(&layer.proxy, &site_keys);
            let found = address::find(&settings, id_key);
            slips::refuse(&settings, id_key, found.as_ref().map(|(key, _)| *key))?;
            if let Some((key, host)) = found {
                if has_default_url {
                    return Err(format!(
                        "the 'url' of the defaults would be used, and not its '{key}'; set its 'url'"
                    ));
                }
                let is_other = self.proxy.get("host").is_some_and(|shared| shared.to_string() != host);
                if is_other && address::may_only_describe(key, id_key) {
                    return Err(format!(
                        "its '{key}' is not the shared 'host', and either may be meant; set its 'host', or list \
                         '{key}' in site_keys"
                    ));
                }
                layer.set_host(host)?;
            } else if self.proxy.contains("host")
                && let Some(key) = address::attempted(&settings, id_key)
            {
                return Err(format!(
                    "'{key}' holds no address, so a shared 'host' would be used; set its 'host'"
                ));
            }
            proxyhost_settings::overlay(&mut self.proxy, layer.proxy);
            self.pillar.merge(layer.pillar, false);
            self.grains.merge(layer.grains, false);
        }
        Ok(self.shared())
    }

    /// With whatever other devices have too held only once.
    pub(super) fn shared(self) -> Self {
        Self { id: self.id, proxy: share(self.proxy), pillar: share(self.pillar), grains: share(self.grains) }
    }

    fn set_host(&mut self, host: String) -> Result<(), String> {
        if address::is_faulty_ipv4(&host) {
            return Err("an IPv4 address is four numbers up to 255, with no leading zeros".to_owned());
        }
        if !matches!(self.proxy.get("host"), Some(Value::List(_) | Value::Map(_))) {
            self.proxy.insert("host", host);
        }
        Ok(())
    }

    pub(super) fn finish(mut self, id: &str, folder: &Path, rewriter: &mut Rewriter) -> Result<Self, String> {
        check_id(id)?;
        id.clone_into(&mut self.id);
        match self.proxy.get_mut("proxytype") {
            Some(Value::Str(name)) if !name.trim().is_empty() => *name = name.trim().to_owned(),
            _ => return Err("it has no proxytype".to_owned()),
        }
        if let Some(port) = self.proxy.get_mut("port").filter(|port| !port.is_nil()) {
            *port = typing::port(port).ok_or("'port' must be a number from 1 to 65535")?;
        }
        self.anchor_secrets(folder, rewriter)?;
        Ok(self.shared())
    }
}

/// Merges `new` into `map`, which `prefix` leads to, unless both have a value for one key.
fn join(map: &mut Map, new: Map, prefix: &str) -> Result<(), String> {
    for (key, value) in new {
        if map.get_key(&key).is_none() {
            map.insert(key, value);
            continue;
        }
        let name = format!("{prefix}{key}");
        match (map.slot(key), value) {
            (Value::Map(old), Value::Map(new)) => join(old, new, &format!("{name}."))?,
            _ => return Err(format!("'{name}' is set twice")),
        }
    }
    Ok(())
}

fn without(settings: &Map, keys: &[String]) -> Map {
    let mut rest = settings.clone();
    if !keys.is_empty() {
        let keys: HashSet<_> = keys.iter().map(String::as_str).collect();
        rest.retain(|key, _| !key.as_str().is_some_and(|key| keys.contains(key)));
    }
    rest
}
