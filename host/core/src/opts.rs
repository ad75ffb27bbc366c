//! Salt's defaults and paths, applied to what the config files say.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use proxyhost_format::{config, inventory};
use proxyhost_types::{FromValue, Map, Value, list, map};

use crate::grant::Grant;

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

/// Whether the config turns the master off.
pub fn is_masterless(config: &Map) -> bool {
    let is = |key, wanted: &str| {
        config.get(key).and_then(Value::as_str).is_some_and(|v| v.eq_ignore_ascii_case(wanted))
    };
    is("master_type", "disable")
        || (is("file_client", "local") && config.read("use_master_when_local") != Ok(Some(true)))
}

/// An id becomes part of paths here and on the master.
pub fn check_id(id: &str) -> anyhow::Result<()> {
    inventory::check_id(id).map_err(|why| anyhow!("{id:?} cannot be an id: {why}"))
}

/// The options of the process `id`: defaults, then `config`, with every path made absolute.
pub fn resolve(config: Map, config_dir: &Path, id: &str, layout: &Layout) -> anyhow::Result<Map> {
    check_id(id)?;
    let mut opts = defaults();
    let config_dir = std::path::absolute(config_dir)?;
    let paths: [(&str, PathBuf); 8] = match layout {
        Layout::System => [
            ("pki_dir", "/etc/salt/pki/proxy".into()),
            ("cachedir", "/var/cache/salt/proxy".into()),
            ("extension_modules", "/var/cache/salt/proxy/extmods".into()),
            ("sock_dir", "/var/run/salt/proxy".into()),
            ("pidfile", "/var/run/salt-minion.pid".into()),
            ("log_file", "/var/log/salt/proxy".into()),
            ("saved_dir", config_dir.join("proxy.d")),
            ("plugins_dir", config_dir.join("plugins")),
        ],
        Layout::User { state, cache, data, runtime } => [
            ("pki_dir", state.join("pki")),
            // Queued returns live here, so it is state and not a cache that may be wiped.
            ("cachedir", state.join("hosts")),
            ("extension_modules", cache.join("extmods")),
            ("sock_dir", runtime.clone()),
            ("pidfile", runtime.join("proxyhost.pid")),
            ("log_file", state.join("log")),
            ("saved_dir", state.join("devices")),
            ("plugins_dir", data.join("plugins")),
        ],
    };
    opts.extend(paths.iter().map(|(key, path)| (*key, text(path))));
    opts.insert("conf_file", text(&config_dir.join("proxy")));
    opts.insert("plugins_dir_is_set", config.get("plugins_dir").is_some_and(Value::is_truthy));
    // A key with nothing after it is how people comment a value out.
    let known = opts.clone();
    opts.extend(config.into_iter().filter(|(key, value)| !value.is_nil() || known.get_key(key).is_none()));
    opts.insert("id", id);
    if !opts.get("saltenv").is_some_and(Value::is_truthy) {
        opts.insert("saltenv", opts.get("environment").cloned());
    }
    normalise(&mut opts)?;
    let root =
        std::path::absolute(opts.read::<String>("root_dir")?.unwrap_or_default()).context("root_dir")?;
    opts.insert("root_dir", text(&root));
    for (key, _) in paths {
        let path: String = opts.read(key)?.unwrap_or_default();
        let path = match key {
            "saved_dir" | "plugins_dir" => config_dir.join(path),
            // Such as `file:///dev/log`.
            "log_file" if path.contains("://") => continue,
            _ => under_root(&root, Path::new(&path)),
        };
        if key == "cachedir" {
            // Compiled code is the same for every process.
            let shared = if let Layout::User { cache, .. } = layout { cache } else { &path };
            let default = std::env::var_os("PROXYHOST_COMPILED_DIR")
                .map_or_else(|| shared.join(".compiled"), PathBuf::from);
            opts.insert("compiled_dir", opts.get("compiled_dir").cloned().unwrap_or(text(&default).into()));
        }
        opts.insert(key, text(&with_id(&opts, key, path, id)));
    }
    Ok(opts)
}

/// What `proxy.d/<id>/*.conf` changes for one device of the process that has the options `opts`.
pub(crate) fn overlay(opts: &Map, id: &str) -> anyhow::Result<Map> {
    let path = |key| PathBuf::from(opts.get(key).and_then(Value::as_str).unwrap_or_default());
    let conf_file = path("conf_file");
    let mut overlay = config::read_overlay(conf_file.parent().unwrap_or(&conf_file), opts, id)?;
    normalise(&mut overlay).with_context(|| format!("in proxy.d/{id}"))?;
    let own_keys =
        overlay.read::<String>("pki_dir")?.map(|dir| under_root(&path("root_dir"), Path::new(&dir)));
    let common_keys = path("pki_dir").parent().filter(|_| appends_id(opts, "pki_dir")).map(Path::to_owned);
    overlay.extend(own_keys.or(common_keys).map(|dir| ("pki_dir", text(&with_id(opts, "pki_dir", dir, id)))));
    Ok(overlay)
}

fn appends_id(opts: &Map, key: &str) -> bool {
    let keys = opts.get("append_minionid_config_dirs").and_then(Value::as_list).unwrap_or_default();
    keys.iter().any(|item| item.as_str() == Some(key))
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

/// Gives each known option its default's type, so that `"4506"` and `"False"` mean what they say.
fn normalise(opts: &mut Map) -> anyhow::Result<()> {
    for (key, default) in defaults() {
        let key = key.to_string();
        let value: Option<Value> = match default {
            Value::Bool(_) => opts.read::<bool>(&key)?.map(Into::into),
            Value::Int(_) => match (opts.read::<u64>(&key), opts.read::<f64>(&key)?) {
                (Ok(whole), _) => whole.map(Into::into),
                (_, Some(number)) if number >= 0.0 => Some(number.into()),
                _ => bail!("'{key}' must be 0 or more"),
            },
            Value::Map(_) => opts.read::<Map>(&key)?.map(Into::into),
            Value::List(_) => opts.read::<Vec<Value>>(&key)?.map(Into::into),
            _ => None,
        };
        opts.extend(value.map(|value| (key, value)));
    }
    if let Some(proxy) = opts.get("proxy").filter(|proxy| !proxy.is_nil())
        && Map::from_value(proxy.clone()).is_err()
    {
        bail!("'proxy' must be a mapping, with proxytype and the driver's settings indented under it");
    }
    Ok(Grant::check_all(opts)?)
}

/// Every device shares these, and `config.get` finds them.
fn defaults() -> Map {
    map! {
        "master" => "salt",
        "master_type" => "str",
        "master_port" => 4506,
        "publish_port" => 4505,
        "transport" => "zeromq",
        "root_dir" => "/",
        "file_client" => "remote",
        "file_roots" => map! { "base" => list!["/srv/salt"] },
        "pillar_roots" => map! { "base" => list!["/srv/pillar"] },
        "saltenv" => (),
        "pillarenv" => (),
        "state_top" => "top.sls",
        "hash_type" => "sha256",
        "log_level" => "warning",
        "acceptance_wait_time" => 10,
        "random_reauth_delay" => 10,
        "multifunc_ordered" => false,
        "nodegroups" => map! {},
        "grains" => map! {},
        "grains_blacklist" => list![],
        "grains_deep_merge" => false,
        "pillar_raise_on_missing" => false,
        "pillarenv_from_saltenv" => false,
        "minion_pillar_cache" => false,
        "disable_modules" => list![],
        "whitelist_modules" => list![],
        "extmod_whitelist" => map! {},
        "extmod_blacklist" => map! {},
        "clean_dynamic_modules" => true,
        "append_minionid_config_dirs" => list!["cachedir", "pidfile", "default_include", "extension_modules"],
        "metaproxy" => "proxy",
    "mine_enabled" => true,
    "mine_interval" => 60,
    "mine_return_job" => false,
    "proxy_mines_pillar" => true,
    "loop_interval" => 1,
        "proxy_always_alive" => true,
        "proxy_keep_alive" => true,
        "proxy_keep_alive_interval" => 1,
        "proxy_merge_grains_in_module" => true,
        "proxy_merge_pillar_in_opts" => false,
        "proxy_merge_pillar_in_opts_strategy" => "smart",
        "proxy_deep_merge_pillar_in_opts" => false,
        "proxy_max_logins" => 64,
        "proxy_login_patience" => 10,
        "proxy_retry_max" => 60,
        "plugin_drain_timeout" => 60,
        "shutdown_timeout" => 30,
        "test" => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(config: Map) -> anyhow::Result<Map> {
        resolve(config, Path::new("/conf"), "sw1", &Layout::System)
    }

    #[test]
    fn paths_are_salts() {
        let opts = resolved(map! { "root_dir" => "/r", "sock_dir" => "/r/s" }).unwrap();
        let path = |key| opts.get(key).unwrap().to_string();
        assert_eq!(path("pki_dir"), "/r/etc/salt/pki/proxy");
        assert_eq!(path("cachedir"), "/r/var/cache/salt/proxy/sw1");
        assert_eq!(path("pidfile"), "/r/var/run/salt/sw1/salt-minion.pid");
        assert_eq!(path("sock_dir"), "/r/s");
        assert_eq!(path("saved_dir"), "/conf/proxy.d");
    }

    #[test]
    fn each_device_can_have_its_own_keys() {
        let opts = resolved(map! { "append_minionid_config_dirs" => list!["pki_dir"] }).unwrap();
        assert_eq!(overlay(&opts, "sw2").unwrap(), map! { "pki_dir" => "/etc/salt/pki/proxy/sw2" });
        assert_eq!(overlay(&resolved(map! {}).unwrap(), "sw2").unwrap(), map! {});
    }

    #[test]
    fn quoted_values_mean_what_they_say() {
        let config = map! { "master_port" => "14506", "proxy_keep_alive" => "False", "proxy_keep_alive_interval" => "0.5" };
        let opts = resolved(config).unwrap();
        assert_eq!(opts.get("master_port"), Some(&14506.into()));
        assert_eq!(opts.get("proxy_keep_alive"), Some(&false.into()));
        assert_eq!(opts.get("proxy_keep_alive_interval"), Some(&0.5.into()));
        let error = resolved(map! { "proxy_keep_alive" => "maybe" }).unwrap_err();
        assert_eq!(error.to_string(), "'proxy_keep_alive' must be true or false, not this text");
    }
}
