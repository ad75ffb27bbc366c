//! What all the devices of a process take from the machine that it runs on.

use std::net::IpAddr;
use std::path::PathBuf;

use proxyhost_options as opt;
use proxyhost_types::{Map, Value, list, map};

use crate::config::{Facts, Sources};

/// The release of Salt whose proxy this one answers like.
const SALT_VERSION: (i64, i64) = (3007, 16);

#[derive(Default)]
pub(crate) struct Site {
    grains: Map,
    /// Whether this machine's addresses stay among each device's grains.
    shows_addresses: bool,
    /// `None` if pillar and grains are not kept for the next start.
    cache_dir: Option<PathBuf>,
    saved_dir: PathBuf,
}

impl Site {
    pub fn new(opts: &Map, shows_addresses: bool, caches: bool) -> Self {
        Self {
            grains: grains_of_this_machine(opts),
            shows_addresses,
            cache_dir: caches.then_some(opt::CACHEDIR.get(opts).join("proxyhost")),
            saved_dir: opt::SAVED_DIR.get(opts),
        }
    }

    pub(super) fn facts(&self, id: &str, sources: &Sources) -> Facts {
        Facts::new(id, sources, &self.grains, self.shows_addresses)
    }

    pub(super) fn cache_file(&self, what: &str, id: &str) -> Option<PathBuf> {
        Some(self.cache_dir.as_ref()?.join(what).join(id))
    }

    pub(super) fn saved_dir(&self, id: &str) -> PathBuf {
        self.saved_dir.join(id)
    }
}

/// The grains of a proxy before its driver has spoken, as Salt has them, less those about Python.
fn grains_of_this_machine(opts: &Map) -> Map {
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
