//! The plugins in use, and how they change: dropped in a folder, synced, upgraded and rolled back.

mod claims;
mod folder;
mod ledger;
mod library;
mod reconcile;
mod rollout;
mod sync;
mod top;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use anyhow::ensure;
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use proxyhost_options as opt;
use proxyhost_types::{Export, Map, Value, map};
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, OnceCell};

pub use self::folder::{MAX_PYTHON_BYTES, PYTHON_RUNTIME};
pub(crate) use self::sync::Syncer;
pub use self::sync::{FORMS, SyncRequest, Synced};
use crate::function::{RESERVED, module_of};
use crate::settings::Wording;
use crate::{Fleet, Plugin, Runtime, Source};

/// Where a plugin came from, in rising precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Bundled,
    Folder,
    Synced,
}

/// One version of one plugin, compiled.
pub(crate) struct Loaded {
    /// Its file's stem.
    pub name: String,
    pub origin: Origin,
    /// Its file, as the operator knows it.
    pub place: String,
    pub hash: String,
    pub code: Arc<dyn Plugin>,
    /// The look-alikes of safety words, such as `dry_run`, that its source has a use for.
    pub words: BTreeSet<String>,
    pub wording: Wording,
    /// By kind, then by name.
    exports: Exports,
    verdict: Mutex<Verdict>,
    /// This plugin with each set of functions that it has on some device.
    variants: Mutex<Vec<Weak<Loaded>>>,
}

type Exports = HashMap<String, BTreeMap<String, Arc<Export>>>;

#[derive(Clone)]
enum Verdict {
    /// No device has opened with it yet. One that cannot tries the version before, if there is one.
    Untried(Option<Arc<Loaded>>),
    Good,
    Rejected(String),
}

impl Loaded {
    async fn new(
        runtime: &dyn Runtime,
        source: Source,
        origin: Origin,
        place: String,
    ) -> anyhow::Result<Arc<Self>> {
        let (name, hash, words) =
            (source.name.clone(), fingerprint(&source), crate::safety::words_in(&source));
        let wording = Wording::of(&source);
        let code = runtime.load(source).await?;
        let exports = Self::index(&code.manifest().functions, code.is_driver())?;
        let verdict = Mutex::new(if code.is_driver() { Verdict::Untried(None) } else { Verdict::Good });
        let variants = Mutex::default();
        Ok(Arc::new(Self { name, origin, place, hash, code, words, wording, exports, verdict, variants }))
    }

    /// This plugin, with the functions that it has said it offers on a device.
    pub fn offering(&self, functions: Vec<Export>) -> anyhow::Result<Arc<Self>> {
        let exports = Self::index(&functions, false)?;
        let mut variants = self.variants.lock();
        variants.retain(|variant| variant.strong_count() > 0);
        if let Some(known) = variants.iter().filter_map(Weak::upgrade).find(|known| known.exports == exports)
        {
            return Ok(known);
        }
        let variant = Arc::new(Self {
            name: self.name.clone(),
            origin: self.origin,
            place: self.place.clone(),
            hash: self.hash.clone(),
            code: self.code.clone(),
            words: self.words.clone(),
            wording: self.wording.clone(),
            exports,
            verdict: Mutex::new(Verdict::Good),
            variants: Mutex::default(),
        });
        variants.push(Arc::downgrade(&variant));
        Ok(variant)
    }

    fn index(functions: &[Export], is_driver: bool) -> anyhow::Result<Exports> {
        let mut exports = Exports::new();
        for export in functions {
            let function = &export.signature.name;
            let reserved = export.kind == "module" && RESERVED.contains(&module_of(function));
            ensure!(!reserved, "it defines {function}, but no plugin may add to {}", RESERVED.join(", "));
            ensure!(
                is_driver || !export.on_driver,
                "{function} runs on a driver, but it has no init() or shutdown()"
            );
            exports
                .entry(export.kind.clone())
                .or_default()
                .insert(function.clone(), Arc::new(export.clone()));
        }
        Ok(exports)
    }

    pub fn export(&self, kind: &str, name: &str) -> Option<&Arc<Export>> {
        self.exports.get(kind)?.get(name)
    }

    pub fn exports_of(&self, kind: &str) -> impl Iterator<Item = &Arc<Export>> {
        self.exports.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn fallback(&self) -> Option<Arc<Loaded>> {
        if let Verdict::Untried(fallback) = &*self.verdict.lock() { fallback.clone() } else { None }
    }

    fn is_for(&self, proxytype: &str) -> bool {
        let names = &self.code.manifest().proxytypes;
        names.is_empty() || names.iter().any(|name| name == "*" || name == proxytype)
    }
}

/// The SHA-256 of a plugin's file, followed for a Python module by the files that it imports.
fn fingerprint(source: &Source) -> String {
    let mut digest = Sha256::new_with_prefix(&source.bytes);
    for file in source.python.iter().flat_map(|python| python.files.iter().skip(1)) {
        digest.update(format!("\0{}\0{}\0", file.place, file.bytes.len()));
        digest.update(&file.bytes);
        digest.update(file.signature.as_deref().unwrap_or_default());
    }
    hex::encode(digest.finalize())
}

/// The plugins that came from files, by slot: a driver's or a dropped file's stem, else `form.name`.
#[derive(Clone, Default)]
pub(crate) struct Active {
    plugins: BTreeMap<String, Arc<Loaded>>,
    /// The file in a slot that is not in use, and why.
    problems: BTreeMap<String, Problem>,
    undelivered: Vec<Undelivered>,
}

/// A plugin that the file server has, and of which no copy could be made or read.
#[derive(Clone, PartialEq)]
struct Undelivered {
    form: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Problem {
    place: String,
    why: String,
    /// The modules that are missing for it. There are none while an earlier version is in use.
    claims: Vec<claims::Claim>,
}

impl Active {
    /// The plugins other than drivers that a device of this type can use.
    pub fn modules_for<'a>(&'a self, proxytype: &'a str) -> impl Iterator<Item = &'a Arc<Loaded>> {
        self.plugins.values().filter(move |plugin| !plugin.code.is_driver() && plugin.is_for(proxytype))
    }

    pub fn has_place(&self, place: &str) -> bool {
        self.plugins.values().any(|plugin| plugin.place == place)
    }

    /// Why the Python file that is named after a module is not in use.
    pub fn python_problem(&self, kind: &str, module: &str) -> Option<String> {
        let slots = [folder::slot(&format!("{kind}s"), module), module.to_owned()];
        let mut problems = slots.iter().filter_map(|slot| self.problems.get(slot));
        let Problem { place, why, .. } = problems.find(|problem| problem.place.ends_with(".py"))?;
        Some(format!("{place}: {why}"))
    }

    /// Why a file that seems to define this module is not in use.
    pub fn failed_claimant(&self, kind: &str, module: &str) -> Option<String> {
        let is_claim = |claim: &claims::Claim| claim.0 == kind && claim.1 == module;
        let mut problems = self.problems.values().chain(self.undelivered.iter().map(|it| &it.problem));
        let problem = problems.find(|problem| problem.claims.iter().any(is_claim))?;
        Some(format!("{}: {}", problem.place, problem.why))
    }

    pub fn offers_function(&self, kind: &str, name: &str) -> bool {
        self.plugins.values().any(|plugin| plugin.export(kind, name).is_some())
    }

    pub fn offers(&self, kind: &str) -> bool {
        self.plugins.values().any(|plugin| plugin.exports.contains_key(kind))
    }
}

/// The name under which a component exports the lifecycle.
const LIFECYCLE: &[u8] = b"proxyhost:plugin/lifecycle@";

type Bundled = (&'static str, &'static [u8], OnceCell<Result<Arc<Loaded>, String>>);

pub(crate) struct Catalog {
    runtime: Arc<dyn Runtime>,
    /// Each is compiled when a device first needs it.
    bundled: Vec<Bundled>,
    plugins_dir: PathBuf,
    plugins_dir_is_set: bool,
    synced_dir: PathBuf,
    active: ArcSwap<Active>,
    staging: tokio::sync::Mutex<reconcile::Staging>,
    rolling: AtomicBool,
    /// A device has passed a verdict on a version.
    judged: Notify,
}

impl Catalog {
    pub fn new(
        opts: &Map,
        runtime: Arc<dyn Runtime>,
        bundled: &'static [(&'static str, &'static [u8])],
        lasting: bool,
    ) -> anyhow::Result<Self> {
        let ledger =
            ledger::Ledger::open(lasting.then_some(opt::CACHEDIR.read(opts)?.join("proxyhost/plugins")));
        Ok(Self {
            runtime,
            bundled: bundled.iter().map(|(name, bytes)| (*name, *bytes, OnceCell::new())).collect(),
            plugins_dir: opt::PLUGINS_DIR.read(opts)?,
            plugins_dir_is_set: opt::PLUGINS_DIR_IS_SET.get(opts),
            synced_dir: opt::EXTENSION_MODULES.read(opts)?,
            active: ArcSwap::default(),
            staging: tokio::sync::Mutex::new(reconcile::Staging::new(ledger)),
            rolling: AtomicBool::new(false),
            judged: Notify::new(),
        })
    }

    pub fn active(&self) -> Arc<Active> {
        self.active.load_full()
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

    async fn driver_in(&self, active: &Active, proxytype: &str) -> Result<Arc<Loaded>, String> {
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
            _ => format!(
                "there is no {proxytype}.wasm or {proxytype}.py in {} or salt://_proxy, and the bundled plugins are {}",
                self.plugins_dir.display(),
                self.bundled.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ")
            ),
        };
        Err(format!("Proxymodule {proxytype} could not be loaded: {cause}"))
    }

    async fn load_bundled(&self, wanted: &str) -> Option<Result<Arc<Loaded>, String>> {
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
        if is_driver { None } else { self.load_bundled(name).await?.ok() }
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
        let mut verdict = plugin.verdict.lock();
        if matches!(*verdict, Verdict::Untried(_)) {
            *verdict = Verdict::Good;
            self.judged.notify_one();
        }
    }

    /// This version failed on a device where the one before it works.
    pub fn reject(&self, plugin: &Loaded, why: String) {
        *plugin.verdict.lock() = Verdict::Rejected(why);
        self.judged.notify_one();
    }

    pub fn synced(&self, form: &str) -> Vec<String> {
        let mut names: Vec<_> =
            folder::synced(&self.synced_dir, form).into_iter().flatten().map(|file| file.stem).collect();
        names.dedup();
        names
    }
}

impl Fleet {
    /// `proxyhost plugin list`: a row for each plugin, and for each file that is not in use.
    pub fn plugin_report(&self) -> Vec<Map> {
        let active = self.catalog.active();
        let mut users: HashMap<_, usize> = HashMap::new();
        for plugin in self.devices().iter().filter_map(|device| device.plugin()) {
            *users.entry(Arc::as_ptr(&plugin)).or_default() += 1;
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
        let bundled = self.catalog.bundled.iter().filter(|(name, ..)| !active.plugins.contains_key(*name));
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
}
