//! What people and their tools call the columns of an inventory.

use std::collections::HashMap;
use std::sync::LazyLock;

use proxyhost_options::near::fold;

/// The keys that can name a device, the best first.
pub const IDS: [&str; 12] = [
    "id",
    "minion_id",
    "device_name",
    "node_name",
    "name",
    "caption",
    "device",
    "hostname",
    "system_name",
    "host",
    "fqdn",
    "dns_name",
];

/// The keys that hold the address to connect to, the best first.
pub const ADDRESSES: [&str; 18] = [
    "management_ip",
    "management_ip_address",
    "management_address",
    "mgmt_ip",
    "mgmt_ip_address",
    "mgmt_address",
    "ip_address",
    "ip_addr",
    "ip",
    "polling_ip_address",
    "primary_ip",
    "primary_ip4",
    "primary_ipv4",
    "ipv4_address",
    "ipv4",
    "primary_ip6",
    "primary_ipv6",
    "ipv6_address",
];

pub const SECTIONS: [&str; 3] = ["pillar", "grains", "proxy"];

/// With the sections, the keys that are stored in this spelling however they are typed. Any other may be the site's own.
const RESPELT: [&str; 9] =
    ["id", "proxytype", "host", "port", "username", "user", "password", "passwd", "key_file"];

/// Of the keys that a row has, the position of the one that names its device, and what that key means.
pub fn find_id(paths: &[Vec<String>]) -> Option<(usize, &'static str)> {
    let meanings: Vec<_> =
        paths.iter().map(|path| if let [key] = &path[..] { meaning(key) } else { None }).collect();
    IDS.into_iter().chain(ADDRESSES).find_map(|name| {
        let first = meanings.iter().position(|meaning| *meaning == Some(name))?;
        Some((paths.iter().position(|path| path == &[name]).unwrap_or(first), name))
    })
}

/// Which of the keys for an id or an address this is, whatever its case and separators.
pub fn meaning(key: &str) -> Option<&'static str> {
    static MEANINGS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        IDS.into_iter().chain(ADDRESSES).chain(["address"]).map(|name| (fold(name), name)).collect()
    });
    MEANINGS.get(&fold(key)).copied()
}

/// The steps of a column's name. `Proxy Type` is `proxytype`, and `Key File` is `key_file`.
///
/// Pillar and grains tell cases apart, so what follows a lower-case `pillar.` or `grains.` is kept as it is.
pub fn column_path(name: &str) -> Vec<String> {
    let steps = steps(name);
    if matches!(steps[0], "pillar" | "grains") {
        return steps.into_iter().map(str::to_owned).collect();
    }
    let is_setting = !matches!(known(steps[0]), Some("pillar" | "grains"));
    let spell = |(index, step): (usize, &&str)| match known(step) {
        Some(key) if is_setting || index == 0 => key.to_owned(),
        _ => snake_case(step),
    };
    steps.iter().enumerate().map(spell).collect()
}

/// As [`column_path`], for a key in YAML or JSON. `Device Type` is `device_type`, but a site's own
/// `myKey` or `Serial No.` stays as it was typed.
pub fn key_path(name: &str) -> Vec<String> {
    if name.contains(' ') && proxyhost_settings::is_declared(&snake_case(name)) {
        return vec![snake_case(name)];
    }
    let steps = steps(name);
    let settings_start = match known(steps[0]) {
        Some("pillar" | "grains") => return column_path(name),
        Some("proxy") => 1,
        _ => 0,
    };
    let spell = |(index, step): (usize, &str)| match known(step) {
        Some(name) if index <= settings_start => name.to_owned(),
        _ => step.to_owned(),
    };
    steps.into_iter().enumerate().map(spell).collect()
}

/// There is at least one. The dot of `Serial No.` or `Mgmt. IP` ends a word, and nests nothing.
fn steps(name: &str) -> Vec<&str> {
    let name = name.trim();
    let steps: Vec<_> = name.split('.').map(str::trim).collect();
    let is_section = matches!(known(steps[0]), Some("pillar" | "grains" | "proxy"));
    if !is_section && (name.ends_with('.') || name.contains(". ")) { vec![name] } else { steps }
}

fn snake_case(name: &str) -> String {
    name.to_lowercase().replace('.', " ").split_whitespace().collect::<Vec<_>>().join("_")
}

fn known(name: &str) -> Option<&'static str> {
    let letters = fold(name);
    let mut keys = RESPELT.into_iter().chain(SECTIONS);
    keys.find(|key| key.bytes().filter(|c| *c != b'_').eq(letters.bytes()))
}

pub fn is_proxytype(path: &[String]) -> bool {
    path.last().is_some_and(|key| key == "proxytype")
}

/// Whether the key that names the device is no setting besides, as a `hostname` is.
pub fn is_only_id(id_key: &str) -> bool {
    !matches!(id_key, "hostname" | "host" | "fqdn" | "dns_name") && !ADDRESSES.contains(&id_key)
}
