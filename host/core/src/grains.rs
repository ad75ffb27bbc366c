//! Where grains come from: this machine, the driver, and the file that `grains.setval` writes.

use std::net::IpAddr;
use std::path::PathBuf;

use proxyhost_format::yaml;
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value, list, map, msgpack};

use crate::{Device, Fleet, store};

/// The release of Salt whose proxy this one answers like.
const SALT_VERSION: (i64, i64) = (3007, 16);

/// Grains are held for every device and sent with every request for pillar.
const MAX_DRIVER_GRAINS_BYTES: usize = 1 << 20;

/// The grains of a proxy before its driver has spoken, as Salt has them, less those about Python.
pub(crate) fn of_this_machine(opts: &Map) -> Map {
    let (major, minor) = SALT_VERSION;
    let path = std::env::var("PATH").unwrap_or_default();
    let mut addresses: Vec<IpAddr> =
        if_addrs::get_if_addrs().unwrap_or_default().iter().map(|nic| nic.ip()).collect();
    addresses.sort();
    addresses.dedup();
    let family =
        |v4| addresses.iter().filter(|ip| ip.is_ipv4() == v4).map(IpAddr::to_string).collect::<Value>();
    let mut grains = map! {
        "osfinger" => "proxy-proxy",
        "osrelease_info" => list!["proxy"],
        "mem_total" => 0,
        "num_gpus" => 0,
        "gpus" => list![],
        "locale_info" => map! {},
        "fqdns" => list![],
        "cpuarch" => std::env::consts::ARCH,
        "osarch" => std::env::consts::ARCH,
        "cwd" => std::env::current_dir().unwrap_or_default().display().to_string(),
        "systempath" => std::env::split_paths(&path).map(|dir| dir.display().to_string()).collect::<Value>(),
        "path" => path,
        "shell" => std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into()),
        "ipv4" => family(true),
        "ipv6" => family(false),
        "pid" => std::process::id(),
        "master" => opt::MASTER.given(opts),
        "saltversion" => format!("{major}.{minor}"),
        "saltversioninfo" => list![major, minor],
        "proxyhost_version" => env!("CARGO_PKG_VERSION"),
    };
    let placeholders =
        ["os", "os_family", "osfullname", "osrelease", "kernel", "kernelrelease", "kernelversion"];
    grains.extend(placeholders.map(|key| (key, "proxy")));
    grains.extend(
        std::fs::read_to_string("/etc/machine-id").ok().map(|id| ("machine_id", id.trim().to_owned())),
    );
    #[cfg(unix)]
    grains.extend(
        nix::unistd::gethostname().ok().map(|name| ("nodename", name.to_string_lossy().into_owned())),
    );
    grains
}

impl Device {
    /// Salt's own place for a proxy's grains, so that they survive a move in either direction.
    fn grains_file(&self, fleet: &Fleet) -> PathBuf {
        opt::SAVED_DIR.get(&fleet.opts).join(&self.id).join("grains")
    }

    pub(crate) async fn load_grains(&self, fleet: &Fleet) -> Result<()> {
        let _turn = self.refresh_lock.lock().await;
        let grains = store::read_yaml(self.grains_file(fleet)).await?;
        if grains != self.sources().set_grains {
            self.update(fleet, |sources| sources.set_grains = grains);
        }
        // The flag goes last, or another job could take the old pillar for whole.
        if self.lacks_set_grains() {
            self.distrust_early_pillar();
            self.pillar_health.lock().lacks_set_grains = false;
        }
        Ok(())
    }

    /// Reads the file first, so that an edit by hand is kept and a broken file is never overwritten.
    pub(crate) async fn edit_grains(&self, fleet: &Fleet, edit: impl FnOnce(&mut Map)) -> Result<()> {
        let _turn = self.refresh_lock.lock().await;
        let mut grains = store::read_yaml(self.grains_file(fleet)).await?;
        edit(&mut grains);
        let text = yaml::dump(&grains.clone().into());
        store::on_file(self.grains_file(fleet), move |path| {
            store::write_private(path, text.as_bytes(), true)
        })
        .await?;
        self.update(fleet, |sources| sources.set_grains = grains);
        Ok(())
    }

    /// Takes the driver's grains, and keeps them for the next start, which then needs only one pillar.
    pub(crate) async fn set_driver_grains(&self, fleet: &Fleet, grains: &Map) -> Result<Map> {
        if msgpack::encode_map(grains).len() > MAX_DRIVER_GRAINS_BYTES {
            return Err(Error::execution("the driver's grains are larger than 1 MiB"));
        }
        let mut grains = self.facts().secrets().withhold_from_grains(grains);
        grains.shrink_to_fit();
        let known = self.sources();
        if !known.has_driver_grains || grains != known.driver_grains {
            self.update(fleet, |sources| {
                (sources.driver_grains, sources.has_driver_grains) = (grains.clone(), true)
            });
            self.save_last_grains(fleet).await;
        }
        Ok(grains)
    }

    pub(crate) fn lacks_driver_grains(&self) -> bool {
        let facts = self.facts();
        let wants_them = !facts.is_control() && opt::PROXY_MERGE_GRAINS_IN_MODULE.get(&facts.opts);
        wants_them && !self.sources().has_driver_grains
    }

    /// If some grains have never come in, those that they could not change.
    pub(crate) fn grains_if_incomplete(&self) -> Option<Map> {
        let configured = opt::GRAINS.get(&self.facts().config);
        if self.lacks_set_grains() {
            return Some(configured);
        }
        if !self.lacks_driver_grains() {
            return None;
        }
        let (facts, sources) = (self.facts(), self.sources());
        let layers = [&sources.listed_grains, &sources.set_grains, &configured];
        let mut grains = facts.grains.clone();
        grains.retain(|key, _| {
            key.as_str() == Some("id") || layers.iter().any(|layer| layer.get_key(key).is_some())
        });
        Some(grains)
    }

    pub(crate) async fn save_last_grains(&self, fleet: &Fleet) {
        if fleet.upstream.is_worth_caching() {
            let sources = self.sources();
            let last = map! { "driver" => sources.driver_grains, "plugins" => sources.plugin_grains };
            store::write_cache(fleet.cache_file("grains", &self.id), last.into()).await;
        }
    }

    pub(crate) async fn recall_last_grains(&self, fleet: &Fleet) {
        if fleet.upstream.is_worth_caching()
            && let Some(Value::Map(mut last)) = store::read_cache(fleet.cache_file("grains", &self.id)).await
        {
            self.update(fleet, |sources| {
                sources.driver_grains = last.take("driver").unwrap_or_default();
                sources.has_driver_grains = !sources.driver_grains.is_empty();
                sources.plugin_grains = last.take("plugins").unwrap_or_default();
            });
        }
    }
}
