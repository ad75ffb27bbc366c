//! What `disable_modules`, `whitelist_modules` and their kin turn off.

use proxyhost_matcher::glob;
use proxyhost_options::{self as opt, Opt};
use proxyhost_types::Map;

use crate::catalog::{Loaded, Origin};
use crate::facts::Facts;
use crate::function::module_of;

type Names = Opt<Vec<String>>;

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
            names_file || glob(entry, if entry.contains('.') { name } else { module })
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
        let names_it = |entry: &str| {
            glob(entry, file) || (kind == "proxy" && opt::SALT_PROXY_FILES.contains(&(file, entry)))
        };
        self.trees().any(|tree| listed(off, tree, names_it) == Some(true))
    }

    /// Pillar that is merged into the options can add a restriction, and cannot lift one.
    fn trees(&self) -> impl Iterator<Item = &Map> {
        [&self.config, &self.opts].into_iter()
    }

    fn salt_files(&self, module: &str) -> impl Iterator<Item = &'static str> {
        let serves = |only: Option<&str>| only.is_none_or(|only| only == self.proxytype());
        let rows =
            opt::SALT_FILES.into_iter().filter(move |(name, only, _)| *name == module && serves(*only));
        rows.flat_map(|(.., files)| files.iter().copied())
    }
}

/// Whether an entry of the option fits, or `None` if it has none. Every call asks this, so nothing is copied.
fn listed(option: Names, tree: &Map, fits: impl Fn(&str) -> bool) -> Option<bool> {
    let entries = option.given(tree).filter(|entries| entries.is_truthy())?;
    Some(opt::entries(entries).any(fits))
}
