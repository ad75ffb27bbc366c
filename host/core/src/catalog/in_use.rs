//! Which plugin there is for a name: one from a file, or a bundled one.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value, map};
use tokio::sync::{Notify, OnceCell};

use super::active::{Active, Problem};
use super::claims::LIFECYCLE;
use super::loaded::{Loaded, Origin, Verdict};
use super::{claims, folder};
use crate::config::Form;
use crate::runtime::{Runtime, Source};

type Bundled = (&'static str, &'static [u8], OnceCell<Result<Arc<Loaded>, String>>);

pub(crate) struct Catalog {
    runtime: Arc<dyn Runtime>,
    /// Each is compiled when a device first needs it.
    bundled: Vec<Bundled>,
    plugins_dir: PathBuf,
    plugins_dir_is_set: bool,
    synced_dir: PathBuf,
    active: ArcSwap<Active>,
    rolling: AtomicBool,
    /// A device has passed a verdict on a version.
    judged: Notify,
}

impl Catalog {
    pub fn new(
        opts: &Map,
        runtime: Arc<dyn Runtime>,
        bundled: &'static [(&'static str, &'static [u8])],
    ) -> anyhow::Result<Self> {
        Ok(Self {
            runtime,
            bundled: bundled.iter().map(|(name, bytes)| (*name, *bytes, OnceCell::new())).collect(),
            plugins_dir: opt::PLUGINS_DIR.read(opts)?,
            plugins_dir_is_set: opt::PLUGINS_DIR_IS_SET.get(opts),
            synced_dir: opt::EXTENSION_MODULES.read(opts)?,
            active: ArcSwap::default(),
            rolling: AtomicBool::new(false),
            judged: Notify::new(),
        })
    }

    pub fn active(&self) -> Arc<Active> {
        self.active.load_full()
    }

    pub(super) fn set_active(&self, active: Active) {
        self.active.store(Arc::new(active));
    }

    pub(crate) fn runtime(&self) -> &dyn Runtime {
        &*self.runtime
    }

    pub(super) fn plugins_dir(&self) -> &Path {
        &self.plugins_dir
    }

    pub(super) fn synced_dir(&self) -> &Path {
        &self.synced_dir
    }

    pub fn set_rolling(&self, is_rolling: bool) {
        self.rolling.store(is_rolling, Ordering::SeqCst);
    }

    /// Whether an upgrade is choosing the devices' versions just now.
    pub fn is_rolling(&self) -> bool {
        self.rolling.load(Ordering::SeqCst)
    }

    /// Whether the operator keeps a folder that a missing driver may yet be dropped in.
    pub fn is_expecting(&self) -> bool {
        self.plugins_dir_is_set || self.plugins_dir.is_dir()
    }

    pub async fn driver_for(&self, proxytype: &str) -> Result<Arc<Loaded>, String> {
        self.driver_in(&self.active(), proxytype).await
    }

    pub async fn driver_in(&self, active: &Active, proxytype: &str) -> Result<Arc<Loaded>, String> {
        if proxytype.is_empty() {
            return Err("The proxy settings have no proxytype".into());
        }
        let claims = |plugin: &&Arc<Loaded>| {
            let named = plugin.name == proxytype
                || plugin.code.manifest().proxytypes.iter().any(|name| name == proxytype);
            plugin.code.is_driver() && named
        };
        let best = active
            .plugins
            .values()
            .filter(claims)
            .max_by_key(|plugin| (plugin.origin, plugin.name == proxytype));
        if let Some(plugin) = best {
            return Ok(plugin.clone());
        }
        let cause = match (
            self.load_bundled(proxytype).await,
            active.problems.get(proxytype),
            active.plugins.get(proxytype),
        ) {
            (Some(Ok(plugin)), ..) if plugin.code.is_driver() => return Ok(plugin),
            (_, Some(Problem { place, why, .. }), _) => format!("{place}: {why}"),
            (_, _, Some(plugin)) => {
                return Err(format!(
                    "Proxymodule {proxytype} is missing an init() or a shutdown() or both: {} is not a driver",
                    plugin.place
                ));
            }
            (Some(Err(why)), ..) => why,
            _ => self.unknown_driver(active, proxytype),
        };
        Err(format!("Proxymodule {proxytype} could not be loaded: {cause}"))
    }

    /// Why no driver has this name, with the names that would do.
    fn unknown_driver(&self, active: &Active, proxytype: &str) -> String {
        let mut drivers = BTreeSet::new();
        for (name, bytes, _) in &self.bundled {
            // Finding this out by compiling would take seconds for each driver.
            if claims::contains(bytes, LIFECYCLE) {
                drivers.insert(*name);
            }
        }
        let own = active.plugins.values().filter(|plugin| plugin.code.is_driver());
        drivers.extend(own.map(|plugin| plugin.name.as_str()));
        let listed = Vec::from_iter(drivers.iter().copied()).join(", ");
        if self.is_bundled(proxytype) {
            return format!("{proxytype} is a plugin, but not a driver. The drivers are {listed}");
        }
        let typed = proxytype.to_lowercase();
        let within = |edits| drivers.iter().find(|name| opt::near::is_within(edits, &typed, name));
        let guess = match (0..=2).find_map(within) {
            Some(name) => format!(" Did you mean {name}?"),
            None => String::new(),
        };
        format!(
            "there is no {proxytype}.wasm or {proxytype}.py in {} or salt://_proxy.{guess} The drivers are {listed}",
            self.plugins_dir.display()
        )
    }

    pub(super) async fn load_bundled(&self, wanted: &str) -> Option<Result<Arc<Loaded>, String>> {
        let (name, bytes, cell) = self.bundled.iter().find(|(name, ..)| *name == wanted)?;
        let load = async || {
            let source = Source { bundled: true, ..Source::new(name, *bytes, None) };
            let loaded =
                Loaded::new(&*self.runtime, source, Origin::Bundled, format!("bundled {name}.wasm")).await;
            loaded.map_err(|error| format!("{error:#}"))
        };
        Some(cell.get_or_init(load).await.clone())
    }

    pub fn is_bundled(&self, wanted: &str) -> bool {
        self.bundled.iter().any(|(name, ..)| *name == wanted)
    }

    /// A bundled plugin other than a driver.
    pub async fn bundled_extension(&self, name: &str) -> Option<Arc<Loaded>> {
        let (_, bytes, cell) = self.bundled.iter().find(|(stem, ..)| *stem == name)?;
        if let Some(loaded) = cell.get() {
            return loaded.clone().ok().filter(|plugin| !plugin.code.is_driver());
        }
        // Finding this out by compiling would take seconds for each driver.
        let is_driver = claims::contains(bytes, LIFECYCLE);
        if is_driver {
            return None;
        }
        self.load_bundled(name).await?.ok()
    }

    pub async fn bundled_extensions(&self) -> Vec<Arc<Loaded>> {
        let mut found = Vec::new();
        for (name, ..) in &self.bundled {
            found.extend(self.bundled_extension(name).await);
        }
        found
    }

    /// A device has opened with this version.
    pub fn prove(&self, plugin: &Loaded) {
        if plugin.pass() {
            self.judged.notify_one();
        }
    }

    /// This version failed on a device where the one before it works.
    pub fn reject(&self, plugin: &Loaded, why: String) {
        plugin.set_verdict(Verdict::Rejected(why));
        self.judged.notify_one();
    }

    /// Ends when a device has passed a verdict.
    pub(super) async fn judged(&self) {
        self.judged.notified().await;
    }

    /// `proxyhost plugin list`: a row for each plugin, and for each file that is not in use.
    ///
    /// `drivers` has the driver of each device.
    pub fn report(&self, drivers: &[Arc<Loaded>]) -> Vec<Map> {
        let active = self.active();
        let mut users: HashMap<_, usize> = HashMap::new();
        for plugin in drivers {
            *users.entry(Arc::as_ptr(plugin)).or_default() += 1;
        }
        let row = |name: &str, place: &str, plugin: Option<&Arc<Loaded>>, error: Option<&str>| {
            map! {
                "name" => name,
                "file" => place,
                "version" => plugin.map(|plugin| &plugin.code.manifest().version),
                "driver" => plugin.map(|plugin| plugin.code.is_driver()),
                "sha256" => plugin.map(|plugin| &plugin.hash),
                "devices" => Value::from(plugin.and_then(|plugin| users.get(&Arc::as_ptr(plugin))).copied().unwrap_or(0)),
                "error" => error,
            }
        };
        let used = active.plugins.values().map(|plugin| row(&plugin.name, &plugin.place, Some(plugin), None));
        let unused = active
            .problems
            .iter()
            .map(|(slot, Problem { place, why, .. })| row(slot, place, None, Some(why)));
        let bundled = self.bundled.iter().filter(|(name, ..)| !active.plugins.contains_key(*name));
        let bundled = bundled.map(|(name, _, cell)| {
            row(
                name,
                &format!("bundled {name}.wasm"),
                cell.get().and_then(|loaded| loaded.as_ref().ok()),
                None,
            )
        });
        used.chain(unused).chain(bundled).collect()
    }

    /// The names of the synced plugins of one form.
    pub fn synced(&self, form: Form) -> Vec<String> {
        let mut names: Vec<_> =
            folder::synced(&self.synced_dir, form).into_iter().flatten().map(|file| file.stem).collect();
        names.dedup();
        names
    }
}
