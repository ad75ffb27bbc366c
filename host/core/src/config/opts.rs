//! Salt's defaults and paths, applied to what the config files say.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use proxyhost_format::{config, inventory};
use proxyhost_options as opt;
use proxyhost_types::{Map, Value};

pub use proxyhost_options::is_masterless;

use super::grant::Grant;
use super::paths;
pub use super::paths::Layout;

/// An id becomes part of paths here and on the master.
pub fn check_id(id: &str) -> anyhow::Result<()> {
    inventory::check_id(id).map_err(|why| anyhow!("{id:?} cannot be an id: {why}"))
}

/// The options of the process `id`: defaults, then `config`, with every path made absolute.
pub fn resolve(config: Map, config_dir: &Path, id: &str, layout: &Layout) -> anyhow::Result<Map> {
    check_id(id)?;
    refuse(&opt::faults(&config, &config), config_dir, id)?;
    let shown = opt::all().filter(|option| option.is_shown);
    let mut opts: Map = shown.map(|option| (option.name, (option.default)())).collect();
    for (key, value) in config {
        // A key with nothing after it is how people comment a value out.
        if !value.is_nil() || opts.get_key(&key).is_none() {
            opts.insert(key, value);
        }
    }
    opts.insert(opt::ID.name, id);
    if opt::SALTENV.read(&opts)?.is_none() {
        opts.insert(opt::SALTENV.name, opt::ENVIRONMENT.given(&opts).cloned());
    }
    normalise(&mut opts)?;
    paths::resolve(&mut opts, config_dir, id, layout)?;
    Ok(opts)
}

/// What `proxy.d/<id>/*.conf` changes for one device of the process that has the options `opts`.
pub(crate) fn overlay(opts: &Map, id: &str) -> anyhow::Result<Map> {
    let config_dir = &config_dir(opts);
    let mut overlay = config::read_overlay(config_dir, opts, id)?;
    if !overlay.is_empty() {
        refuse(&opt::faults(&overlay, &laid_over(opts, &overlay)), config_dir, id)?;
        normalise(&mut overlay).with_context(|| format!("in proxy.d/{id}"))?;
        refuse_process_wide(&overlay, opts, config_dir, id)?;
    }
    if let Some(dir) = paths::own_pki_dir(opts, &overlay, id) {
        overlay.insert(opt::PKI_DIR.name, dir);
    }
    Ok(overlay)
}

/// The options of one device. The site's own keys are those of both files.
pub fn laid_over(common: &Map, overlay: &Map) -> Map {
    let mut opts = common.clone();
    opts.extend(overlay);
    if overlay.contains(opt::SITE_KEYS.name) {
        opts.insert(opt::SITE_KEYS.name, [opt::SITE_KEYS.get(common), opt::SITE_KEYS.get(overlay)].concat());
    }
    opts
}

/// Fails if `keys`, which are all or part of `opts`, name a single function that is a slip for one of these built-ins.
pub fn check_functions(
    keys: &Map,
    opts: &Map,
    id: &str,
    functions: &[&str],
    states: &[&str],
) -> anyhow::Result<()> {
    refuse(&opt::function_faults(keys, &laid_over(opts, keys), functions, states), &config_dir(opts), id)
}

fn config_dir(opts: &Map) -> PathBuf {
    let conf_file = opt::CONF_FILE.get(opts);
    conf_file.parent().unwrap_or(&conf_file).to_owned()
}

/// Fails with every fault, each with the place that sets it.
fn refuse(faults: &[opt::Fault], config_dir: &Path, id: &str) -> anyhow::Result<()> {
    if faults.is_empty() {
        return Ok(());
    }
    let places = config::Places::read(config_dir, id);
    let lines: Vec<_> = faults.iter().map(|fault| places.prefix(&fault.key, fault)).collect();
    bail!(lines.join("\n"))
}

/// One of these would seem to guard a device, and would not, since the whole process shares it.
fn refuse_process_wide(overlay: &Map, opts: &Map, config_dir: &Path, id: &str) -> anyhow::Result<()> {
    let process_wide = [
        *opt::MASTER_FINGER,
        *opt::VERIFY_MASTER_PUBKEY_SIGN,
        *opt::SIGN_PUB_MESSAGES,
        *opt::MINION_SIGN_MESSAGES,
        *opt::ENCRYPTION_ALGORITHM,
        *opt::SIGNING_ALGORITHM,
        *opt::SOURCE_ADDRESS,
        *opt::PLUGIN_TRUSTED_KEYS,
        *opt::EXTMOD_WHITELIST,
        *opt::EXTMOD_BLACKLIST,
    ];
    for option in process_wide {
        let common = option.given(opts).cloned().unwrap_or_else(option.default);
        let differs = |own: &Value| *own != common && (own.is_truthy() || common.is_truthy());
        if option.given(overlay).is_some_and(differs) {
            let problem =
                format!("'{}' holds for every device of a host, so set it in the common config", option.name);
            bail!(config::Places::read(config_dir, id).prefix(option.name, problem));
        }
    }
    Ok(())
}

/// Gives each option its declared type, so that `"4506"` and `"False"` mean what they say.
fn normalise(opts: &mut Map) -> anyhow::Result<()> {
    for option in opt::all() {
        if let Some(value) = opts.get_mut(option.name) {
            *value = option.normalise(std::mem::take(value))?;
        }
    }
    Ok(Grant::check_all(opts)?)
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{list, map};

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
