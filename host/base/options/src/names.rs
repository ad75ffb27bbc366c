//! The names of our own modules, so that a slip in an option that lists them does not leave one running.
//!
//! Any other name is allowed, since Salt has hundreds of modules and a site has its own.

use proxyhost_types::Value;

use crate::near;

/// Salt's loader goes by a module's file. These are the files whose names are not their modules', by module, with the
/// proxytype that they serve if it is only one.
pub const SALT_FILES: [(&str, Option<&str>, &[&str]); 24] = [
    ("cmd", None, &["cmdmod"]),
    ("log", None, &["logmod"]),
    ("sys", None, &["sysmod"]),
    ("textfsm", None, &["textfsm_mod"]),
    ("net", None, &["napalm_network"]),
    ("napalm", None, &["napalm_mod"]),
    ("bgp", None, &["napalm_bgp"]),
    ("ntp", None, &["napalm_ntp"]),
    ("probes", None, &["napalm_probes"]),
    ("route", None, &["napalm_route"]),
    ("users", None, &["napalm_users"]),
    ("snmp", Some("napalm"), &["napalm_snmp"]),
    ("netmiko", None, &["netmiko_mod"]),
    ("scp", None, &["scp_mod"]),
    ("pyeapi", None, &["arista_pyeapi"]),
    ("syslog", None, &["syslog_return"]),
    ("pkg", Some("dummy"), &["dummyproxy_pkg"]),
    ("pkg", Some("rest_sample"), &["rest_pkg"]),
    ("pkg", Some("ssh_sample"), &["ssh_pkg"]),
    ("pkg", Some("ssh"), &["aptpkg", "yumpkg", "zypperpkg", "apkpkg"]),
    ("service", Some("ssh"), &["systemd_service", "gentoo_service", "debian_service", "rh_service"]),
    ("service", Some("dummy"), &["dummyproxy_service"]),
    ("service", Some("rest_sample"), &["rest_service"]),
    ("service", Some("ssh_sample"), &["ssh_service"]),
];

/// The same for drivers: a proxytype, and Salt's file for it.
pub const SALT_PROXY_FILES: [(&str, &str); 2] = [("netmiko", "netmiko_px"), ("pyeapi", "arista_pyeapi")];

/// What an option's entries name. Each list has spaces between its names.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    /// Those that are built in or bundled.
    ours: &'static [&'static str],
    /// Whether an entry may be a glob or a file's name, and may hold several with commas between them.
    is_loose: bool,
}

const PROXYTYPES: &str = "dummy junos napalm netconf netmiko nxos nxos_api pyeapi redfish rest_sample restconf snmp ssh ssh_sample";

/// Salt's own, which are spelt much like one of ours.
const NEIGHBOURS: [&str; 4] = ["user", "ssh_pki", "cmd.shells", "file.get_pgroup"];

const LOOSE: Names = Names { ours: &[], is_loose: true };

pub(crate) const MODULES: Names = Names {
    ours: &[
        "beacons cmd config cp defaults deferred event file git grains log match mine minion net pillar saltutil schedule \
         slsutil state status sys test",
        "dig dnsutil hashutil http iosconfig network scp slack textfsm",
        "bgp junos napalm netconf netmiko nxos nxos_api pkg pyeapi redfish rest_sample_utils restconf service snmp",
        "napalm_formula ntp nxos_upgrade probes route users",
    ],
    ..LOOSE
};
pub(crate) const STATES: Names = Names {
    ours: &[
        "cmd event file git grains http loop module netconfig pkg schedule service test",
        "junos netconf nxos nxos_upgrade restconf",
        "netntp netsnmp netusers probes",
    ],
    ..LOOSE
};
pub(crate) const EXACT_STATES: Names = Names { is_loose: false, ..STATES };
pub(crate) const RETURNERS: Names = Names { ours: &["rawfile_json syslog"], ..LOOSE };
pub(crate) const BEACONS: Names = Names { ours: &["watch"], ..LOOSE };
pub(crate) const ENGINES: Names = Names { ours: &["webhook"], ..LOOSE };
pub(crate) const EXECUTORS: Names = Names { ours: &["splay"], ..LOOSE };
pub(crate) const GRAINS: Names = Names { ours: &["core", PROXYTYPES], ..LOOSE };
pub(crate) const PROXIES: Names = Names { ours: &[PROXYTYPES, "netmiko_px"], ..LOOSE };
pub(crate) const RENDERERS: Names = Names { ours: &["jinja yaml json"], is_loose: false };

/// The name of a module, without the ending of its file.
pub fn stem(entry: &str) -> &str {
    let entry = entry.trim();
    [".py", ".wasm"].iter().find_map(|ending| entry.strip_suffix(ending)).unwrap_or(entry)
}

/// The names in a list, in one text with commas, or in a list of such texts.
pub fn entries(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    items.iter().filter_map(Value::as_str).flat_map(|item| item.split(',')).map(stem)
}

impl Names {
    /// The names that an option's value holds. A mapping holds them as keys.
    pub(crate) fn among(self, value: &Value) -> Vec<&str> {
        match value {
            Value::Map(by_name) => by_name.keys().filter_map(Value::as_str).collect(),
            _ if self.is_loose => entries(value).collect(),
            Value::List(items) => items.iter().filter_map(Value::as_str).collect(),
            _ => value.as_str().filter(|text| !text.trim().is_empty()).into_iter().collect(),
        }
    }

    /// What to write in place of an entry that would name nothing, though it was surely meant to.
    pub(crate) fn meant(self, entry: &str) -> Option<String> {
        let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|');
        if entry.contains(is_gap) {
            let words: Vec<_> = entry.split(is_gap).filter(|word| !word.is_empty()).collect();
            return Some(format!("[{}]", words.join(", ")));
        }
        // As in `salt.modules.cmdmod` and `_modules/survey`.
        let (first, rest) = entry.split_once('.').unwrap_or((entry, ""));
        if entry.contains('/') || (first == "salt" && rest.contains('.')) {
            return entry.rsplit(['/', '.']).next().map(|last| format!("'{last}'"));
        }
        let module = self.module_meant(first)?;
        Some(if rest.is_empty() { format!("'{module}'") } else { format!("'{module}.{rest}'") })
    }

    fn module_meant(self, typed: &str) -> Option<String> {
        if typed.contains(['*', '?', '[']) && self.is_loose {
            // A glob may be meant for any names, unless only its letter case keeps it from ours.
            let (lower, start) = (typed.to_lowercase(), typed.trim_end_matches('*').to_lowercase());
            let would_fit = !start.is_empty() && self.all().any(|name| name.starts_with(&start));
            return (lower != typed && would_fit).then_some(lower);
        }
        if NEIGHBOURS.contains(&typed) {
            return None;
        }
        near::miss_of_short(typed, self.all()).map(str::to_owned)
    }

    fn all(self) -> impl Iterator<Item = &'static str> + Clone {
        let modules = self.ours.iter().flat_map(|list| list.split_whitespace());
        let is_ours =
            move |module: &str| self.ours.iter().any(|list| list.split_whitespace().any(|it| it == module));
        let rows = SALT_FILES.iter().filter(move |(module, ..)| self.is_loose && is_ours(module));
        modules.chain(rows.flat_map(|(.., files)| files.iter().copied()))
    }
}

/// The function that an entry such as `cmd.rnu` was meant to be, among these whole names.
pub(crate) fn function_meant(entry: &str, functions: &[&str]) -> Option<String> {
    if entry.contains(['*', '?', '[']) || NEIGHBOURS.contains(&entry) {
        return None;
    }
    let (module, typed) = entry.split_once('.')?;
    let kin = functions.iter().filter_map(|name| name.strip_prefix(module)?.strip_prefix('.'));
    near::miss_of_short(typed, kin).map(|name| format!("'{module}.{name}'"))
}
