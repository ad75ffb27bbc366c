//! One version of one plugin, and what devices have made of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock, Weak};

use anyhow::ensure;
use parking_lot::Mutex;
use proxyhost_types::{Export, Kind, Result};
use sha2::{Digest, Sha256};

use super::wording::Wording;
use crate::config::{Facts, Grant, Provider, RESERVED, module_of};
use crate::runtime::{Plugin, PythonFile, Runtime, Source};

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
    pub wording: Wording,
    /// See [`Loaded::own_words`].
    words: OnceLock<BTreeSet<String>>,
    /// By kind, then by name.
    exports: Exports,
    verdict: Mutex<Verdict>,
    /// This plugin with each set of functions that it has on some device.
    variants: Mutex<Vec<Weak<Loaded>>>,
}

type Exports = HashMap<Kind, BTreeMap<String, Arc<Export>>>;

#[derive(Clone)]
pub(super) enum Verdict {
    /// No device has opened with it yet. One that cannot tries the version before, if there is one.
    Untried(Option<Arc<Loaded>>),
    Good,
    Rejected(String),
}

impl Loaded {
    pub(super) async fn new(
        runtime: &dyn Runtime,
        source: Source,
        origin: Origin,
        place: String,
    ) -> anyhow::Result<Arc<Self>> {
        let (name, hash, words) = (source.name.clone(), fingerprint(&source), OnceLock::new());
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
            let reserved = export.kind == Kind::Module && RESERVED.contains(&module_of(function));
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

    pub fn export(&self, kind: &Kind, name: &str) -> Option<&Arc<Export>> {
        self.exports.get(kind)?.get(name)
    }

    pub fn exports_of(&self, kind: &Kind) -> impl Iterator<Item = &Arc<Export>> {
        self.exports.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn fallback(&self) -> Option<Arc<Loaded>> {
        if let Verdict::Untried(fallback) = &*self.verdict.lock() { fallback.clone() } else { None }
    }

    pub(super) fn has_kind(&self, kind: &Kind) -> bool {
        self.exports.contains_key(kind)
    }

    pub(super) fn verdict(&self) -> Verdict {
        self.verdict.lock().clone()
    }

    pub(super) fn set_verdict(&self, verdict: Verdict) {
        *self.verdict.lock() = verdict;
    }

    /// Passes a version that was untried. False if it had a verdict already.
    pub(super) fn pass(&self) -> bool {
        let mut verdict = self.verdict.lock();
        let is_untried = matches!(*verdict, Verdict::Untried(_));
        if is_untried {
            *verdict = Verdict::Good;
        }
        is_untried
    }

    /// The look-alikes of safety words, such as `dry_run`, that its source has a use for. `find` is asked once.
    pub fn own_words(&self, find: fn(&str) -> BTreeSet<String>) -> &BTreeSet<String> {
        let in_file = |file: &PythonFile| find(&String::from_utf8_lossy(&file.bytes));
        self.words.get_or_init(|| self.wording.sources().iter().flat_map(in_file).collect())
    }

    pub fn provider(&self) -> Provider<'_> {
        if self.origin == Origin::Bundled || self.code.is_driver() {
            return Provider::Standard;
        }
        Provider::File(&self.name)
    }

    /// What the operator allows it on a device.
    pub fn grant(&self, facts: &Facts) -> Result<Grant> {
        Grant::resolve(&self.name, self.code.conventions().shared_grant, &facts.config, &facts.pillar)
    }

    pub(super) fn is_for(&self, proxytype: &str) -> bool {
        let names = &self.code.manifest().proxytypes;
        names.is_empty() || names.iter().any(|name| name == "*" || name == proxytype)
    }
}

/// The SHA-256 of a plugin's file, followed for a Python module by the files that it imports.
pub(super) fn fingerprint(source: &Source) -> String {
    let mut digest = Sha256::new_with_prefix(&source.bytes);
    for file in source.python.iter().flat_map(|python| python.files.iter().skip(1)) {
        digest.update(format!("\0{}\0{}\0", file.place, file.bytes.len()));
        digest.update(&file.bytes);
        digest.update(file.signature.as_deref().unwrap_or_default());
    }
    hex::encode(digest.finalize())
}
