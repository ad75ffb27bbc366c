//! What `disable_modules`, `whitelist_modules` and their kin turn off.

use proxyhost_matcher::glob;
use proxyhost_options::{self as opt, Opt};
use proxyhost_types::{Map, Value};

use crate::catalog::{Loaded, Origin};
use crate::facts::Facts;
use crate::function::module_of;

type Names = Opt<Vec<String>>;

/// Salt's loader goes by a module's file. These are the files whose names are not their modules', by module, with the
/// proxytype that they serve if it is only one.
const SALT_FILES: [(&str, Option<&str>, &[&str]); 18] = [
    ("cmd", None, &["cmdmod"]),
    ("log", None, &["logmod"]),
    ("sys", None, &["sysmod"]),
    ("net", None, &["napalm_network"]),
    ("napalm", None, &["napalm_mod"]),
    ("bgp", None, &["napalm_bgp"]),
    ("snmp", Some("napalm"), &["napalm_snmp"]),
    ("netmiko", None, &["netmiko_mod"]),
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

/// The options that name what is off, and all that is on, for a kind of function.
fn options(kind: &str) -> Option<(Names, Option<Names>)> {
    Some(match kind {
        "module" => (opt::DISABLE_MODULES, Some(opt::WHITELIST_MODULES)),
        "state" => (opt::DISABLE_STATES, Some(opt::WHITELIST_STATE_MODULES)),
        "returner" => (opt::DISABLE_RETURNERS, None),
        "beacon" => (opt::DISABLE_BEACONS, None),
        "engine" => (opt::DISABLE_ENGINES, None),
        "executor" => (opt::DISABLE_EXECUTORS, None),
        "grains" => (opt::DISABLE_GRAINS, None),
        "proxy" => (opt::DISABLE_PROXYS, None),
        _ => return None,
    })
}

impl Facts {
    /// Whether a function may be used. `plugin` serves it, unless it is built in.
    pub(crate) fn allows(&self, kind: &str, name: &str, plugin: Option<&Loaded>) -> bool {
        let Some((off, only)) = options(kind) else { return true };
        let module = module_of(name);
        // A site's module has a file of its own, and `cmdmod` says nothing about it.
        let own_file =
            plugin.filter(|it| it.origin != Origin::Bundled && !it.code.is_driver()).map(|it| &it.name);
        let names_it = |entry: &str| {
            let names_file = match own_file {
                Some(file) => glob(entry, file),
                None => self.salt_files(module).any(|file| entry == file),
            };
            names_file || entry == name || glob(entry, module)
        };
        // Salt's `file` states do their work through the module of that name.
        if (kind, module) == ("state", "file") && plugin.is_none() && self.disables("module", module) {
            return false;
        }
        self.trees().all(|tree| {
            let is_left_out = only.is_some_and(|only| listed(only, tree, names_it) == Some(false));
            listed(off, tree, names_it) != Some(true) && !is_left_out
        })
    }

    /// Whether the `disable_` option of a kind names this file. It is then as if the file were not there.
    pub(crate) fn disables(&self, kind: &str, file: &str) -> bool {
        let Some((off, _)) = options(kind) else { return false };
        self.trees().any(|tree| listed(off, tree, |entry| glob(entry, file)) == Some(true))
    }

    /// Pillar that is merged into the options can add a restriction, and cannot lift one.
    fn trees(&self) -> impl Iterator<Item = &Map> {
        [&self.config, &self.opts].into_iter()
    }

    fn salt_files(&self, module: &str) -> impl Iterator<Item = &'static str> {
        let serves = |only: Option<&str>| only.is_none_or(|only| only == self.proxytype());
        let rows = SALT_FILES.into_iter().filter(move |(name, only, _)| *name == module && serves(*only));
        rows.flat_map(|(.., files)| files.iter().copied())
    }
}

/// Whether an entry of the option fits, or `None` if it has none. Every call asks this, so nothing is copied.
fn listed(option: Names, tree: &Map, fits: impl Fn(&str) -> bool) -> Option<bool> {
    let entries = option.given(tree).filter(|entries| entries.is_truthy())?;
    let entries = entries.as_list().unwrap_or(std::slice::from_ref(entries));
    // People write `cmd, file` for a list, and the name of a file in full.
    let names = entries.iter().filter_map(Value::as_str).flat_map(|entry| entry.split(','));
    Some(names.map(|name| name.trim().trim_end_matches(".py")).any(fits))
}
