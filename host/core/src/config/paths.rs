//! Where a process keeps its files.

use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value};

/// Where state goes when the config does not say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Salt's system folders, under `root_dir`.
    System,
    /// A user's XDG folders.
    User { state: PathBuf, cache: PathBuf, data: PathBuf, runtime: PathBuf },
}

impl Layout {
    pub fn user() -> anyhow::Result<Self> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = |name, fallback| {
            let base = variable(name).or_else(|| Some(std::env::home_dir()?.join(fallback)));
            base.map(|base| base.join("proxyhost")).with_context(|| format!("neither {name} nor HOME is set"))
        };
        let state = folder("XDG_STATE_HOME", ".local/state")?;
        Ok(Self::User {
            runtime: variable("XDG_RUNTIME_DIR")
                .map_or_else(|| state.join("run"), |base| base.join("proxyhost")),
            cache: folder("XDG_CACHE_HOME", ".cache")?,
            data: folder("XDG_DATA_HOME", ".local/share")?,
            state,
        })
    }
}

/// Gives `opts` every path that the config left out, and makes them all absolute.
pub(super) fn resolve(opts: &mut Map, config_dir: &Path, id: &str, layout: &Layout) -> anyhow::Result<()> {
    let config_dir = std::path::absolute(config_dir)?;
    let paths: [(opt::Opt<PathBuf>, PathBuf); 8] = match layout {
        Layout::System => [
            (opt::PKI_DIR, "/etc/salt/pki/proxy".into()),
            (opt::CACHEDIR, "/var/cache/salt/proxy".into()),
            (opt::EXTENSION_MODULES, "/var/cache/salt/proxy/extmods".into()),
            (opt::SOCK_DIR, "/var/run/salt/proxy".into()),
            (opt::PIDFILE, "/var/run/salt-minion.pid".into()),
            (opt::LOG_FILE, "/var/log/salt/proxy".into()),
            (opt::SAVED_DIR, config_dir.join("proxy.d")),
            (opt::PLUGINS_DIR, config_dir.join("plugins")),
        ],
        Layout::User { state, cache, data, runtime } => [
            (opt::PKI_DIR, state.join("pki")),
            // Queued returns live here, so it is state and not a cache that may be wiped.
            (opt::CACHEDIR, state.join("hosts")),
            (opt::EXTENSION_MODULES, cache.join("extmods")),
            (opt::SOCK_DIR, runtime.clone()),
            (opt::PIDFILE, runtime.join("proxyhost.pid")),
            (opt::LOG_FILE, state.join("log")),
            (opt::SAVED_DIR, state.join("devices")),
            (opt::PLUGINS_DIR, data.join("plugins")),
        ],
    };
    if opt::CONF_FILE.given(opts).is_none() {
        opts.insert(opt::CONF_FILE.name, text(&config_dir.join("proxy")));
    }
    opts.insert(opt::PLUGINS_DIR_IS_SET.name, opt::PLUGINS_DIR.given(opts).is_some_and(Value::is_truthy));
    let root = std::path::absolute(opt::ROOT_DIR.read(opts)?).context(opt::ROOT_DIR.name)?;
    opts.insert(opt::ROOT_DIR.name, text(&root));
    for (option, default) in paths {
        let key = option.name;
        let path = if option.given(opts).is_some() { option.read(opts)? } else { default };
        let path = if [opt::SAVED_DIR.name, opt::PLUGINS_DIR.name].contains(&key) {
            config_dir.join(path)
        } else if key == opt::LOG_FILE.name && text(&path).contains("://") {
            // Such as `file:///dev/log`.
            continue;
        } else {
            under_root(&root, &path)
        };
        if key == opt::CACHEDIR.name && !opts.contains(opt::COMPILED_DIR.name) {
            // Compiled code is the same for every process.
            let shared = if let Layout::User { cache, .. } = layout { cache } else { &path };
            let default = std::env::var_os("PROXYHOST_COMPILED_DIR")
                .map_or_else(|| shared.join(".compiled"), PathBuf::from);
            opts.insert(opt::COMPILED_DIR.name, text(&default));
        }
        opts.insert(key, text(&with_id(opts, key, path, id)));
    }
    Ok(())
}

/// The folder of one device's keys, if its `overlay` or the process's `opts` give it its own.
pub(super) fn own_pki_dir(opts: &Map, overlay: &Map, id: &str) -> Option<String> {
    let key = opt::PKI_DIR.name;
    let dir = if opt::PKI_DIR.given(overlay).is_some() {
        under_root(&opt::ROOT_DIR.get(opts), &opt::PKI_DIR.get(overlay))
    } else if appends_id(opts, key) {
        opt::PKI_DIR.get(opts).parent()?.to_owned()
    } else {
        return None;
    };
    Some(text(&with_id(opts, key, dir, id)))
}

fn appends_id(opts: &Map, key: &str) -> bool {
    opt::APPEND_MINIONID_CONFIG_DIRS.get(opts).iter().any(|item| item == key)
}

fn with_id(opts: &Map, key: &str, path: PathBuf, id: &str) -> PathBuf {
    match (key, path.parent(), path.file_name()) {
        _ if !appends_id(opts, key) => path,
        ("pki_dir" | "cachedir" | "extension_modules", ..) => path.join(id),
        ("pidfile", Some(folder), Some(name)) => folder.join("salt").join(id).join(name),
        _ => path,
    }
}

/// Salt's `prepend_root_dir`.
fn under_root(root: &Path, path: &Path) -> PathBuf {
    if path.starts_with(root) {
        return path.to_owned();
    }
    root.join(path.components().filter(|part| !matches!(part, Component::RootDir)).collect::<PathBuf>())
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
