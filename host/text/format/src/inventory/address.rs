//! Which of an entry's keys holds the address to connect to.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use proxyhost_types::{Map, Value};

use super::names::{self, ADDRESSES};

/// The names of Salt's own setting.
const SETTING: [&str; 4] = ["host", "hostname", "fqdn", "ip"];

/// The keys that may hold it, the best first. `id_key` is the key that named the device.
pub fn keys(id_key: &str) -> Vec<&'static str> {
    let (before, after): (&[_], &[_]) = match id_key {
        // An entry with an `id` is no export. Salt's settings say where it is, and `mgmt_ip` is the site's own data.
        "id" => (&SETTING, &["address", "dns_name"]),
        "host" => (&[], &["address", "host", "hostname", "fqdn", "dns_name"]),
        _ => (&["host"], &["address", "hostname", "fqdn", "dns_name"]),
    };
    [before, &ADDRESSES, after].concat()
}

/// Whether a key may be the site's own data, as the `mgmt_ip` of a device that is reached through a console server.
pub fn may_only_describe(key: &str, id_key: &str) -> bool {
    id_key == "id" && !SETTING.contains(&key)
}

/// The best of those keys that has an address, with that address.
pub fn find(settings: &Map, id_key: &str) -> Option<(&'static str, String)> {
    let mut found = Vec::new();
    for (key, value) in settings.iter() {
        if let Some(key) = key.as_str()
            && let Some(name) = names::meaning(key)
        {
            // Of `Host Name` and `hostname`, the second is Salt's setting.
            found.insert(if key == name { 0 } else { found.len() }, (name, value));
        }
    }
    keys(id_key).into_iter().find_map(|key| {
        let mut values = found.iter().filter(|(name, _)| *name == key);
        Some((key, values.find_map(|(_, value)| read(key, value))?))
    })
}

/// A key that is for an address, and has some text.
pub fn attempted<'a>(settings: &'a Map, id_key: &str) -> Option<&'a str> {
    let is_for_address = |name: &str| name != "address" && keys(id_key).contains(&name);
    let filled =
        settings.iter().filter(|(_, value)| value.as_str().is_some_and(|text| !text.trim().is_empty()));
    filled.filter_map(|(key, _)| key.as_str()).find(|key| names::meaning(key).is_some_and(is_for_address))
}

/// The address in the value of one of the keys. Exports also have `N/A` and `dhcp` there, and sites `ipv4: true`.
pub fn read(key: &str, value: &Value) -> Option<String> {
    if !matches!(value, Value::Str(_) | Value::Int(_) | Value::Float(_)) {
        return None;
    }
    let text = value.to_string();
    let text = without_prefix(text.trim());
    let is_address = match key {
        // The setting itself. Whatever is wrong with it, the login will say.
        "host" => !text.is_empty(),
        // It may be that of a street.
        "address" => is_ip(text),
        _ if is_ip(text) || text.starts_with("secret:") => true,
        "hostname" | "fqdn" | "dns_name" => is_name(text),
        _ => is_name(text) && is_qualified(text),
    };
    is_address.then(|| text.to_owned())
}

fn is_ip(text: &str) -> bool {
    let bare = text.trim_start_matches('[').split(['%', ']']).next().unwrap_or_default();
    let ip = bare.parse::<IpAddr>().or_else(|_| text.parse::<SocketAddr>().map(|socket| socket.ip()));
    ip.is_ok_and(|ip| !ip.is_unspecified())
}

fn is_name(text: &str) -> bool {
    let name = without_port(text);
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        && name.parse::<IpAddr>().is_err()
}

/// A lone word where an IP address belongs is a remark, and so is `n.a.`. A faulty IPv4 address is kept, to be refused.
fn is_qualified(text: &str) -> bool {
    let name = without_port(text);
    let has_domain = name.trim_end_matches('.').rsplit_once('.').is_some_and(|(_, top)| top.len() > 1);
    has_domain || is_faulty_ipv4(name) || name == "localhost"
}

fn without_port(text: &str) -> &str {
    text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(text, |(name, _)| name)
}

/// A resolver would take `010` for 8, and `10.1` for 10.0.0.1.
pub fn is_faulty_ipv4(host: &str) -> bool {
    host.contains('.')
        && host.bytes().all(|c| c.is_ascii_digit() || c == b'.')
        && host.parse::<Ipv4Addr>().is_err()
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
