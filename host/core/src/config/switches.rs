//! What `disable_modules`, `whitelist_modules` and their kin turn off.

use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_options::Opt;
use proxyhost_types::{Kind, Map};

use super::names::module_of;

type Names = Opt<Vec<String>>;

/// The options that name what is off, and all that is on, for a kind of function.
fn options(kind: &Kind) -> Option<(Names, Option<Names>)> {
    Some(match kind {
        Kind::Module => (opt::DISABLE_MODULES, Some(opt::WHITELIST_MODULES)),
        Kind::State => (opt::DISABLE_STATES, Some(opt::WHITELIST_STATE_MODULES)),
        Kind::Returner => (opt::DISABLE_RETURNERS, None),
        Kind::Beacon => (opt::DISABLE_BEACONS, None),
        Kind::Engine => (opt::DISABLE_ENGINES, None),
        Kind::Executor => (opt::DISABLE_EXECUTORS, None),
        Kind::Grains => (opt::DISABLE_GRAINS, None),
        Kind::Proxy => (opt::DISABLE_PROXYS, None),
        _ => return None,
    })
}

/// What serves a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider<'a> {
    Builtin,
    /// A driver or a bundled plugin, which stands for Salt's own files.
    Standard,
    /// A site's module, in a file of this name.
    File(&'a str),
}

/// Those options, as they stand for one device.
pub(crate) struct Switches<'a> {
    config: &'a Map,
    opts: &'a Map,
    proxytype: &'a str,
}

impl<'a> Switches<'a> {
    pub fn new(config: &'a Map, opts: &'a Map, proxytype: &'a str) -> Self {
        Self { config, opts, proxytype }
    }

    /// Whether a function may be used.
    pub fn allows(&self, kind: &Kind, name: &str, provider: Provider) -> bool {
        let Some((off, only)) = options(kind) else { return true };
        let module = module_of(name);
        let names_it = |entry: &str| {
            let names_file = match provider {
                // A site's module has a file of its own, and `cmdmod` says nothing about it.
                Provider::File(file) => glob(entry, file),
                Provider::Builtin | Provider::Standard => self.salt_files(module).any(|file| entry == file),
            };
            names_file || glob(entry, if entry.contains('.') { name } else { module })
        };
        // Salt's `file` states do their work through the module of that name.
        let is_file_state = *kind == Kind::State && module == "file" && provider == Provider::Builtin;
        if is_file_state && self.disables(&Kind::Module, module) {
            return false;
        }
        self.trees().all(|tree| {
            let is_left_out = only.is_some_and(|only| listed(only, tree, names_it) == Some(false));
            listed(off, tree, names_it) != Some(true) && !is_left_out
        })
    }

    /// Whether the `disable_` option of a kind names this file. It is then as if the file were not there.
    pub fn disables(&self, kind: &Kind, file: &str) -> bool {
        let Some((off, _)) = options(kind) else { return false };
        let names_it = |entry: &str| {
            glob(entry, file) || (*kind == Kind::Proxy && opt::SALT_PROXY_FILES.contains(&(file, entry)))
        };
        self.trees().any(|tree| listed(off, tree, names_it) == Some(true))
    }

    /// Pillar that is merged into the options can add a restriction, and cannot lift one.
    fn trees(&self) -> impl Iterator<Item = &Map> {
        [self.config, self.opts].into_iter()
    }

    fn salt_files(&self, module: &str) -> impl Iterator<Item = &'static str> {
        let serves = |only: Option<&str>| only.is_none_or(|only| only == self.proxytype);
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
