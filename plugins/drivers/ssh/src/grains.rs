//! The device's grains, under Salt's names, from one script that prints `name value` lines.

use proxyhost_sdk::prelude::*;

pub const SCRIPT: &str = include_str!("grains.sh");

/// `ID` in os-release, where Salt's `os` is not simply `NAME` less the word Linux.
const OS_NAMES: &[(&str, &str)] = &[
    ("rhel", "RedHat"),
    ("ol", "OEL"),
    ("sles", "SUSE"),
    ("linuxmint", "Mint"),
    ("almalinux", "AlmaLinux"),
    ("cloudlinux", "CloudLinux"),
    ("pop", "Pop"),
    ("opensuse-leap", "Leap"),
];

/// Words of `ID` and `ID_LIKE`.
const FAMILIES: &[(&str, &str)] = &[
    ("debian", "Debian"),
    ("ubuntu", "Debian"),
    ("rhel", "RedHat"),
    ("fedora", "RedHat"),
    ("centos", "RedHat"),
    ("photon", "RedHat"),
    ("suse", "Suse"),
    ("sles", "Suse"),
    ("arch", "Arch"),
];

pub fn parse(output: &str) -> Map {
    // Left out, these would keep the values of the proxy's own machine.
    let mut grains = map! { "machine_id" => "", "mem_total" => 0, "shell" => "/bin/sh" };
    let (mut release, mut network) = (Map::new(), Network::default());
    for (name, value) in output.lines().filter_map(|line| line.split_once(' ')) {
        let value = value.trim_ascii();
        let words: Vec<_> = value.split_ascii_whitespace().collect();
        let number = words.first().and_then(|word| word.parse::<i64>().ok());
        match name {
            _ if value.is_empty() => {}
            "release" => {
                release.extend(value.split_once('=').map(|(key, text)| (key, text.trim_matches(['"', '\'']))))
            }
            "link" => network.link(&words),
            "address" => network.address(&words),
            "num_cpus" => grains.extend(number.map(|count| (name, count))),
            "mem_total" | "swap_total" => grains.extend(number.map(|kib| (name, kib / 1024))),
            _ => _ = grains.insert(name, value),
        }
    }
    names(&mut grains);
    system(&mut grains, &release);
    network.report(&mut grains);
    grains
}

fn text(map: &Map, key: &str) -> Option<String> {
    map.get(key)?.as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn names(grains: &mut Map) {
    let nodename = text(grains, "nodename").unwrap_or_default();
    let fqdn = text(grains, "fqdn").unwrap_or_else(|| nodename.clone());
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    grains.extend([("localhost", &*nodename), ("fqdn", &fqdn), ("host", host), ("domain", domain)]);
}

fn system(grains: &mut Map, release: &Map) {
    let lookup =
        |table: &[(&str, &str)], id: &str| table.iter().find(|row| row.0 == id).map(|row| row.1.to_owned());
    let id = text(release, "ID").unwrap_or_default();
    let full_name = text(release, "NAME").or_else(|| text(grains, "kernel")).unwrap_or_default();
    let short_name = full_name.replace(" GNU/Linux", "").replace(" Linux", "");
    let os = lookup(OS_NAMES, &id).unwrap_or(short_name);
    let kin = format!("{id} {}", text(release, "ID_LIKE").unwrap_or_default());
    let family = kin.split(' ').find_map(|id| lookup(FAMILIES, id)).unwrap_or_else(|| os.clone());
    // Without os-release, as on the BSDs, the kernel's release is the system's.
    let version = if release.is_empty() {
        let kernel = text(grains, "kernelrelease").unwrap_or_default();
        kernel.split('-').next().unwrap_or_default().to_owned()
    } else {
        text(release, "VERSION_ID").unwrap_or_default()
    };
    let parts: Vec<Value> =
        version.split('.').map(|part| part.parse::<i64>().map_or(part.into(), Value::from)).collect();
    let finger = match &*os {
        "Ubuntu" | "Pop" => format!("{full_name}-{version}"),
        "Debian" | "Raspbian" => format!("{os}-{}", parts[0]),
        _ => format!("{full_name}-{}", parts[0]),
    };
    let codename =
        text(release, "VERSION_CODENAME").or_else(|| text(release, "PRETTY_NAME")).unwrap_or_default();
    let arch = text(grains, "osarch").or_else(|| text(grains, "cpuarch")).unwrap_or_default();
    grains.extend([
        ("os", os),
        ("os_family", family),
        ("osfullname", full_name),
        ("oscodename", codename),
        ("osrelease", version),
        ("osfinger", finger),
        ("osarch", arch),
    ]);
    grains.extend(parts[0].as_i64().map(|major| ("osmajorrelease", major)));
    grains.insert("osrelease_info", parts);
}

/// What `ip -o` printed.
#[derive(Default)]
struct Network {
    hardware: Map,
    /// Interface and address.
    addresses: Vec<(String, String)>,
}

impl Network {
    fn link(&mut self, words: &[&str]) {
        let Some(name) = words.get(1).and_then(|name| name.trim_end_matches(':').split('@').next()) else {
            return;
        };
        let address = words.windows(2).find(|pair| pair[0].starts_with("link/")).map_or("", |pair| pair[1]);
        self.hardware.insert(name, if address.contains([':', '.']) { address } else { "" });
    }

    fn address(&mut self, words: &[&str]) {
        if let [_, name, "inet" | "inet6", address, ..] = words {
            self.addresses.push(((*name).into(), address.split('/').next().unwrap_or_default().into()));
        }
    }

    /// Every grain is set, even if empty, so that none is left describing the proxy's own machine.
    fn report(self, grains: &mut Map) {
        let select = |interface: Option<&Value>, v6: Option<bool>| -> Vec<&str> {
            let wanted = |(name, address): &&(String, String)| {
                interface.is_none_or(|it| it.as_str() == Some(name))
                    && v6.is_none_or(|v6| v6 == address.contains(':'))
            };
            self.addresses.iter().filter(wanted).map(|(_, address)| address.as_str()).collect()
        };
        for (grain, v6) in
            [("ip_interfaces", None), ("ip4_interfaces", Some(false)), ("ip6_interfaces", Some(true))]
        {
            grains.insert(
                grain,
                self.hardware.keys().map(|name| (name, select(Some(name), v6))).collect::<Map>(),
            );
        }
        grains.insert("ipv4", select(None, Some(false)));
        grains.insert("ipv6", select(None, Some(true)));
        grains.insert("hwaddr_interfaces", self.hardware);
    }
}
