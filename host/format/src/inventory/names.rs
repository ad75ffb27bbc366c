//! What people and their tools call the columns of an inventory.

/// The keys that can name a device, the best first.
const IDS: [&str; 12] = [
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

const OTHERS: [&str; 10] =
    ["proxytype", "proxy", "pillar", "grains", "port", "username", "user", "password", "passwd", "key_file"];

/// Of the keys that a row has, the one that names its device.
pub fn id_key(has: impl Fn(&str) -> bool) -> Option<&'static str> {
    IDS.into_iter().chain(ADDRESSES).find(|key| has(key))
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

/// As [`column_path`], for a key in YAML or JSON. There a site's own `myKey` keeps its case.
pub fn key_path(name: &str) -> Vec<String> {
    let steps = steps(name);
    if known(steps[0]).is_some_and(|key| key != "proxy") || name.trim().contains(' ') {
        return column_path(name);
    }
    steps.into_iter().map(|step| known(step).unwrap_or(step).to_owned()).collect()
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

/// The usual spelling of one of the keys that inventories share.
fn known(name: &str) -> Option<&'static str> {
    let letters = name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    let mut keys = OTHERS.into_iter().chain(IDS).chain(ADDRESSES);
    keys.find(|key| key.bytes().filter(|c| *c != b'_').eq(letters.bytes()))
}

pub fn is_proxytype(path: &[String]) -> bool {
    path.last().is_some_and(|key| key == "proxytype")
}

/// Whether a key names the device and is no setting besides, as a `hostname` is.
pub fn is_only_id(path: &[String], id_key: &str) -> bool {
    let is_address =
        matches!(id_key, "hostname" | "host" | "fqdn" | "dns_name") || ADDRESSES.contains(&id_key);
    path == [id_key] && !is_address
}
