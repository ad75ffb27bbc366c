//! A device's options, pillar and grains, and how they are put together from their sources.

use std::sync::{Arc, OnceLock};

use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_settings::device::{ALWAYS_ALIVE, PROXYTYPE};
use proxyhost_types::sharing::{share, weight};
use proxyhost_types::{Kind, Map, Value, map};

use super::secrets::Secrets;
use super::switches::Switches;

/// The host acts on these grains, so no plugin may supply them: `mine_functions` would run outside the sandbox.
const OPERATORS_GRAINS: [&str; 6] = [
    "mine_functions",
    "whens",
    "minion_blackout",
    "minion_blackout_whitelist",
    "state_runs_disabled",
    "test",
];

/// Searching more bytes than this for credentials takes too long for a thread of the runtime.
pub(crate) const LARGE_DATA: usize = 32 << 10;

/// Everything that a device's facts are made from.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// The config, with this device's overlay.
    pub config: Map,
    /// What an inventory or the command line says.
    pub listed_proxy: Map,
    pub listed_pillar: Map,
    pub listed_grains: Map,
    /// As compiled upstream.
    pub pillar: Map,
    /// The last `proxy` that pillar had. A pillar that fails to render must not log a working device out.
    pub pillar_proxy: Map,
    /// A digest of the grains that `pillar` was compiled for.
    pub pillar_grains: Option<u64>,
    pub plugin_grains: Map,
    pub driver_grains: Map,
    /// Whether the driver has ever given its grains, in this process or an earlier one.
    pub has_driver_grains: bool,
    /// Whether the pillar was compiled before the driver had given any grains.
    pub pillar_is_early: bool,
    /// From `grains.setval` and its kin.
    pub set_grains: Map,
}

/// A snapshot, which is swapped whole.
#[derive(Default)]
pub(crate) struct Facts {
    /// The operator's own settings, which pillar never changes.
    pub config: Map,
    /// `config`, with pillar merged in if it says so.
    pub opts: Map,
    /// The driver's settings, credentials included.
    pub proxy: Map,
    pub pillar: Map,
    pub grains: Map,
    secrets: OnceLock<Arc<Secrets>>,
}

impl Facts {
    /// With `presence`, this machine's addresses stay among the device's: a master finds it by them.
    pub fn new(id: &str, sources: &Sources, host_grains: &Map, presence: bool) -> Self {
        let mut pillar = sources.pillar.clone();
        pillar.merge(sources.listed_pillar.clone(), false);
        let configured = opt::PROXY.given(&sources.config).and_then(Value::as_map);
        let mut proxy = configured.unwrap_or(&sources.pillar_proxy).clone();
        if !sources.listed_proxy.is_empty() {
            proxyhost_settings::overlay(&mut proxy, sources.listed_proxy.clone());
            pillar.insert("proxy", proxy.clone());
        }
        let mut facts = Self {
            config: sources.config.clone(),
            opts: sources.config.clone(),
            proxy,
            pillar: share(pillar),
            ..Self::default()
        };
        if opt::PROXY_MERGE_PILLAR_IN_OPTS.get(&facts.opts) {
            facts.merge_pillar_in_opts();
        }
        proxyhost_settings::settle_flags(&mut facts.proxy);
        facts.proxy = share(facts.proxy);
        facts.grains = facts.layer_grains(sources, host_grains, presence);
        facts.grains.insert("id", id);
        facts.grains.shrink_to_fit();
        facts
    }

    /// Salt's `dictupdate.merge`. As there, pillar cannot point the proxy at another master.
    fn merge_pillar_in_opts(&mut self) {
        let mut pillar = self.pillar.clone();
        pillar.remove(opt::MASTER.name);
        let lists = opt::PROXY_DEEP_MERGE_PILLAR_IN_OPTS.get(&self.opts);
        self.opts.insert("proxy", self.proxy.clone());
        match opt::PROXY_MERGE_PILLAR_IN_OPTS_STRATEGY.get(&self.config).as_str() {
            "overwrite" => self.opts.overwrite(pillar),
            "list" => {
                for (key, new) in pillar.into_iter().filter(|(key, _)| key.as_str() != Some("proxy")) {
                    if self.opts.get_key(&key).is_some() {
                        let slot = self.opts.slot(key);
                        *slot = Value::List(vec![std::mem::take(slot), new]);
                    }
                }
            }
            "smart" | "recurse" => self.opts.merge(pillar, lists),
            _ => self.opts.merge(pillar, false),
        }
        if let Some(Value::Map(proxy)) = self.opts.remove("proxy") {
            self.proxy = proxy;
        }
        self.opts = share(std::mem::take(&mut self.opts));
    }

    fn layer_grains(&self, sources: &Sources, host_grains: &Map, presence: bool) -> Map {
        let mut grains =
            if self.switches().disables(&Kind::Grains, "core") { Map::new() } else { host_grains.clone() };
        let deep = opt::GRAINS_DEEP_MERGE.get(&self.opts);
        let blacklist = opt::GRAINS_BLACKLIST.get(&self.opts);
        let add = |grains: &mut Map, layer: &Map| {
            if deep { grains.merge(layer.clone(), false) } else { grains.overwrite(layer.clone()) }
        };
        add(&mut grains, &sources.plugin_grains);
        if opt::PROXY_MERGE_GRAINS_IN_MODULE.get(&self.opts)
            && !self.switches().disables(&Kind::Grains, self.proxytype())
        {
            add(&mut grains, &sources.driver_grains);
        }
        let is_barred = |key: &Value| {
            key.as_str().is_some_and(|key| OPERATORS_GRAINS.contains(&key))
                || blacklist.iter().any(|pattern| glob(pattern, &key.to_string()))
        };
        // This would give the device a copy of the machine's grains.
        if grains.keys().any(is_barred) {
            grains.retain(|key, _| !is_barred(key));
        }
        add(&mut grains, &sources.listed_grains);
        add(&mut grains, &sources.set_grains);
        add(&mut grains, &opt::GRAINS.get(&self.config));
        if presence {
            let addresses = ["ipv4", "ipv6"].into_iter().filter(|key| grains.contains(key));
            let addresses = addresses.filter_map(|key| Some((key, host_grains.get(key)?))).collect();
            grains.merge(addresses, true);
        }
        grains
    }

    pub fn proxytype(&self) -> &str {
        self.proxy.get(PROXYTYPE.name()).and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether this id stands for other devices, and has none of its own.
    pub fn is_control(&self) -> bool {
        self.proxytype() == "deltaproxy"
    }

    pub fn switches(&self) -> Switches<'_> {
        Switches::new(&self.config, &self.opts, self.proxytype())
    }

    pub fn always_alive(&self) -> bool {
        ALWAYS_ALIVE.read(&self.proxy) != Ok(false) && opt::PROXY_ALWAYS_ALIVE.get(&self.opts)
    }

    /// Whether the master is sent what the device's jobs return.
    pub fn returns_to_master(&self) -> bool {
        opt::PUB_RET.get(&self.config) && opt::PUB_RET.get(&self.opts)
    }

    pub fn keeps_alive(&self) -> bool {
        opt::PROXY_KEEP_ALIVE.get(&self.opts) && opt::PROXY_KEEP_ALIVE_INTERVAL.get(&self.opts) > 0.0
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Arc::new(self.secrets_with(&Map::new())))
    }

    /// Takes over the credentials that `other` has found, if these facts have the same.
    pub fn adopt_secrets(&self, other: &Self) {
        if let Some(secrets) = other.secrets.get()
            && self.proxy == other.proxy
            && self.pillar == other.pillar
            && opt::PLUGIN_GRANTS.given(&self.config) == opt::PLUGIN_GRANTS.given(&other.config)
            && opt::SECRET_KEYS.given(&self.opts) == opt::SECRET_KEYS.given(&other.opts)
        {
            self.secrets.get_or_init(|| secrets.clone());
        }
    }

    pub fn has_large_pillar(&self) -> bool {
        weight(&self.pillar) > LARGE_DATA
    }

    /// The credentials that are in use, and those in a pillar that is not.
    pub fn secrets_with(&self, pillar: &Map) -> Secrets {
        self.secrets_among(&[pillar])
    }

    /// As [`Self::secrets_with`], for several trees.
    pub fn secrets_among(&self, trees: &[&Map]) -> Secrets {
        let mut settings = map! { "proxy" => self.proxy.clone() };
        settings.insert(opt::PLUGIN_GRANTS.key(), opt::PLUGIN_GRANTS.given(&self.config));
        let trees = [&settings, &self.pillar].into_iter().chain(trees.iter().copied());
        Secrets::find(trees, opt::SECRET_KEYS.get(&self.opts))
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{list, map};

    use super::*;

    #[test]
    fn grains_are_layered_and_the_id_cannot_be_changed() {
        let sources = Sources {
            config: map! { "grains" => map! { "site" => "config" } },
            driver_grains: map! { "os" => "acme", "id" => "other", "mine_functions" => map! { "cmd.run" => list!["true"] }, "role" => "driver", "ipv4" => list!["192.0.2.7"] },
            set_grains: map! { "role" => "set", "site" => "set" },
            ..Sources::default()
        };
        let host = map! { "os" => "proxy", "ipv4" => list!["192.0.2.1"] };
        let mut expected = map! {
            "id" => "sw1", "os" => "acme", "role" => "set", "site" => "config", "ipv4" => list!["192.0.2.7"],
        };
        assert_eq!(Facts::new("sw1", &sources, &host, false).grains, expected);
        expected.insert("ipv4", list!["192.0.2.7", "192.0.2.1"]);
        assert_eq!(Facts::new("sw1", &sources, &host, true).grains, expected);
    }

    #[test]
    fn pillar_merges_into_opts_by_strategy() {
        let merged = |strategy: &str, deep: bool| {
            let config = map! {
                "proxy_merge_pillar_in_opts" => true,
                "proxy_merge_pillar_in_opts_strategy" => strategy,
                "proxy_deep_merge_pillar_in_opts" => deep,
                "master" => "127.0.0.1",
                "ntp" => map! { "servers" => list!["a"], "key" => 1 },
            };
            let pillar = map! { "master" => "elsewhere", "ntp" => map! { "servers" => list!["b"] } };
            let facts =
                Facts::new("sw1", &Sources { config, pillar, ..Sources::default() }, &Map::new(), false);
            assert_eq!(facts.opts.get("master"), Some(&"127.0.0.1".into()));
            facts.opts.get("ntp").unwrap().to_string()
        };
        assert_eq!(merged("smart", false), "{'servers': ['b'], 'key': 1}");
        assert_eq!(merged("smart", true), "{'servers': ['a', 'b'], 'key': 1}");
        assert_eq!(merged("overwrite", true), "{'servers': ['b']}");
        assert_eq!(merged("list", false), "[{'servers': ['a'], 'key': 1}, {'servers': ['b']}]");
    }
}
