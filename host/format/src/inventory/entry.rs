//! Builds one device's entry from its keys, whatever the format.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use proxyhost_types::{MAX_DEPTH, Map, Value};

use super::{Entry, check_id, names, typing};

/// Two names for one setting. A device's own value wins over a default under either.
const SYNONYMS: [[&str; 2]; 2] = [["username", "user"], ["password", "passwd"]];

impl Entry {
    /// Stores a value under `pillar`, `grains` or, for any other path, `proxy`. Nothing is overwritten.
    pub(super) fn set(&mut self, path: &[String], value: Value) -> Result<(), String> {
        if path.len() > MAX_DEPTH / 2 || path.iter().any(String::is_empty) {
            return Err("the key is empty, has an empty part or has too many".to_owned());
        }
        let (section, steps) = match path.split_first() {
            Some((first, rest)) if matches!(first.as_str(), "pillar" | "grains" | "proxy") => {
                (first.as_str(), rest)
            }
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

    /// These defaults, with `own` laid over them at every level.
    pub(super) fn overlaid(mut self, own: Self) -> Self {
        for names in SYNONYMS {
            if names.iter().any(|name| own.proxy.contains(name)) {
                self.proxy.retain(|key, _| !key.as_str().is_some_and(|key| names.contains(&key)));
            }
        }
        self.proxy.merge(own.proxy, false);
        self.pillar.merge(own.pillar, false);
        self.grains.merge(own.grains, false);
        self
    }

    /// Sets `host` from whichever key has the address. `id_key` is the key that named the device.
    pub(super) fn choose_host(&mut self, id_key: &str) -> Result<(), String> {
        let text = |key: &str| {
            let text = self.proxy.get(key).filter(|value| value.is_truthy())?.to_string();
            Some(without_prefix(text.trim()).to_owned()).filter(|text| !text.is_empty())
        };
        // A bare `Address` may be that of a street.
        let bare = text("address").filter(|text| text.parse::<IpAddr>().is_ok());
        let mut address = names::ADDRESSES.into_iter().find_map(text).or(bare);
        // An entry with an `id` is no export. Salt's settings say where it is, and `mgmt_ip` is the site's own data.
        if id_key == "id" {
            address = ["hostname", "fqdn", "ip"].into_iter().find_map(text).or(address);
        }
        let candidates = if id_key == "host" { [address, text("host")] } else { [text("host"), address] };
        let host = candidates.into_iter().flatten().next().or_else(|| text("hostname"));
        let Some(host) = host.or_else(|| text("dns_name").filter(|_| text("fqdn").is_none())) else {
            return Ok(());
        };
        // A resolver would take `010` for 8, and `10.1` for 10.0.0.1.
        if host.contains('.')
            && host.bytes().all(|c| c.is_ascii_digit() || c == b'.')
            && host.parse::<Ipv4Addr>().is_err()
        {
            return Err("an IPv4 address is four numbers up to 255, with no leading zeros".to_owned());
        }
        if !matches!(self.proxy.get("host"), Some(Value::List(_) | Value::Map(_))) {
            self.proxy.insert("host", host);
        }
        Ok(())
    }

    pub(super) fn finish(mut self, id: &str, folder: &Path) -> Result<Self, String> {
        check_id(id)?;
        id.clone_into(&mut self.id);
        match self.proxy.get_mut("proxytype") {
            Some(Value::Str(name)) if !name.trim().is_empty() => *name = name.trim().to_owned(),
            _ => return Err("it has no proxytype".to_owned()),
        }
        if let Some(port) = self.proxy.get_mut("port").filter(|port| !port.is_nil()) {
            *port = typing::port(port).ok_or("'port' must be a number from 1 to 65535")?;
        }
        self.anchor_secrets(folder)?;
        Ok(self)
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

/// NetBox exports an address with the length of its prefix: `192.0.2.1/24`.
pub fn without_prefix(host: &str) -> &str {
    match host.split_once('/') {
        Some((address, length)) if address.parse::<IpAddr>().is_ok() && length.parse::<u8>().is_ok() => {
            address
        }
        _ => host,
    }
}
