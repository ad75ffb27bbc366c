//! Copies plugins from the file server into `extension_modules`, once for the whole process.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::sync::Arc;
use std::time::Instant;

use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Code, Error, Map, Result, Value};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use tracing::warn;

use super::claims::claims;
use super::top::Top;
use super::{Active, Problem, Undelivered, folder};
use crate::{Device, FileHash, Fleet, store};

/// The kinds of plugin, each in the file server's folder `_FORM`.
pub const FORMS: [&str; 10] = [
    "proxy",
    "modules",
    "states",
    "grains",
    "beacons",
    "returners",
    "engines",
    "executors",
    "matchers",
    "utils",
];

/// How many jobs' outcomes are kept for the devices that have yet to run them.
const REMEMBERED_SYNCS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncRequest {
    /// Some of [`FORMS`]. Any other form has nothing to sync.
    pub forms: Vec<String>,
    /// A list or comma-separated names. Nil means `saltenv`, else the top file's environments, else `base`.
    pub saltenv: Value,
    /// Comma-separated names, or a map from form to names. Nil means the config's `extmod_whitelist`.
    pub whitelist: Value,
    pub blacklist: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Synced {
    /// For each form asked for, the plugins that changed, as `form.name`. One that is not in use is listed
    /// at every sync, as `form.name: why`.
    pub changed: BTreeMap<String, Vec<String>>,
    /// Whether any is not in use.
    pub failed: bool,
}

#[derive(Default)]
pub(crate) struct Syncer(tokio::sync::Mutex<History>);

#[derive(Default)]
struct History {
    /// The environments that starting devices have needed so far.
    environments: Vec<String>,
    top: Option<Top>,
    recent: VecDeque<Past>,
    /// Python files that the log has already named.
    skipped: BTreeSet<String>,
}

/// A sync that serves the other devices of its job, and all that were already waiting when it began.
struct Past {
    jid: Option<String>,
    request: SyncRequest,
    began: Instant,
    outcome: Result<Synced>,
}

impl Fleet {
    /// Costs the master nothing unless the device brings an environment that no other has.
    pub(crate) async fn sync_at_start(self: &Arc<Self>, device: &Arc<Device>) -> Result<()> {
        let mut history = self.syncer.0.lock().await;
        let top = match history.top.take() {
            Some(top) => top,
            None => Top::read(self, &device.id).await?,
        };
        let mut environments = history.environments.clone();
        let top = history.top.insert(top).environments(self, device).await;
        add_environments(&mut environments, top, device);
        // Devices that have yet to start may need what came from the other environments.
        let clean = top.iter().all(|(name, _)| environments.contains(name));
        if environments.len() > history.environments.len() {
            let request = SyncRequest { forms: FORMS.map(String::from).into(), ..SyncRequest::default() };
            self.fetch(&mut history, &device.id, &request, &environments, clean).await?;
            history.environments = environments;
        }
        Ok(())
    }

    pub(crate) async fn sync(
        self: &Arc<Self>,
        device: &Device,
        jid: Option<String>,
        request: SyncRequest,
        by_hand: bool,
    ) -> Result<Synced> {
        let asked_at = Instant::now();
        let mut history = self.syncer.0.lock().await;
        let serves = |past: &&Past| {
            past.request == request && (past.began >= asked_at || (jid.is_some() && past.jid == jid))
        };
        if let Some(past) = history.recent.iter().find(serves) {
            return past.outcome.clone();
        }
        let began = Instant::now();
        let outcome = self.sync_afresh(&mut history, device, &request, by_hand).await;
        history.recent.truncate(REMEMBERED_SYNCS - 1);
        history.recent.push_front(Past { jid, request, began, outcome: outcome.clone() });
        outcome
    }

    /// The fleet's own environments are always synced, or the clean-up would take other devices' plugins.
    async fn sync_afresh(
        self: &Arc<Self>,
        history: &mut History,
        device: &Device,
        request: &SyncRequest,
        by_hand: bool,
    ) -> Result<Synced> {
        let mut asked = names(&request.saltenv);
        if asked.is_empty() {
            let (top, mut needed) = (history.top.insert(Top::read(self, &device.id).await?), Vec::new());
            for device in &self.devices() {
                add_environments(&mut needed, top.environments(self, device).await, device);
            }
            history.environments = needed;
        }
        let mut environments = history.environments.clone();
        // An operator's choice wins. Highstates keep the order, or they would switch versions to and fro.
        match by_hand {
            true => environments.retain(|env| !asked.contains(env)),
            false => asked.retain(|env| !environments.contains(env)),
        }
        environments.extend(asked);
        self.fetch(history, &device.id, request, &environments, true).await
    }

    async fn fetch(
        &self,
        history: &mut History,
        id: &str,
        request: &SyncRequest,
        envs: &[String],
        clean: bool,
    ) -> Result<Synced> {
        // What came from an environment that a broken top file no longer names is still wanted.
        let clean = clean && !history.top.as_ref().is_some_and(|top| top.is_broken);
        let mut listings = Vec::new();
        for env in envs {
            listings.push((env, self.upstream.file_list(id, env, "_").await?));
        }
        let mut offered = Vec::new();
        for form in request.forms.iter().filter(|form| FORMS.contains(&form.as_str())) {
            // As in Salt, a later environment wins.
            let mut wanted = BTreeMap::new();
            for (env, listing) in &listings {
                for path in listing {
                    let Some(relative) = path.strip_prefix(&format!("_{form}/")) else { continue };
                    let file_name = relative.replace(['/', '\\'], ".");
                    match folder::stem(&file_name, form) {
                        Some((name, python)) if self.is_allowed(request, form, name) => {
                            let signed = listing.contains(&format!("{path}.sig"));
                            wanted.insert((name.to_owned(), python.is_some()), (env.as_str(), path, signed));
                        }
                        None if relative.ends_with(".py") && history.skipped.insert(path.clone()) => {
                            warn!("Skipping salt://{path}: a plugin in _{form} cannot be Python");
                        }
                        _ => {}
                    }
                }
            }
            // Both kinds can share a tree, and then the Python one is salt-proxy's.
            let is_hidden =
                |(name, python): &(String, bool)| *python && wanted.contains_key(&(name.clone(), false));
            for ((name, python), (env, path, signed)) in wanted.iter().filter(|(key, _)| !is_hidden(key)) {
                let file_name = format!("{name}.{}", if *python { "py" } else { "wasm" });
                match self.download(id, env, path, *signed, form, &file_name).await {
                    Err(error) if matches!(error.code, Code::Disconnected | Code::Timeout) => {
                        return Err(error);
                    }
                    outcome => {
                        outcome
                            .as_ref()
                            .err()
                            .iter()
                            .for_each(|error| warn!("Cannot sync salt://{path}: {error}"));
                        let (name, is_python) = (name.clone(), *python);
                        offered.push(Offer { form, name, is_python, path, outcome });
                    }
                }
            }
            // A list on one call says what to fetch. It is no wish to take a driver from under its devices.
            let narrowed = form == "proxy" && !(request.whitelist.is_nil() && request.blacklist.is_nil());
            if clean && !narrowed && opt::CLEAN_DYNAMIC_MODULES.get(&self.opts) {
                let (form, wanted) = (form.clone(), wanted.into_keys().collect::<BTreeSet<_>>());
                store::on_file(self.catalog.synced_dir.clone(), move |root| {
                    let is_stale =
                        |file: &&folder::File| !wanted.contains(&(file.stem.clone(), file.python.is_some()));
                    for file in folder::synced(root, &form)?.iter().filter(is_stale) {
                        _ = fs::remove_file(folder::signature_path(&file.path));
                        fs::remove_file(&file.path)?;
                    }
                    Ok(())
                })
                .await?;
            }
        }
        self.reconcile().await;
        let active = self.catalog.active();
        let undelivered = offered.iter().filter_map(|offer| offer.undelivered(&active)).collect();
        self.catalog.set_undelivered(&request.forms, undelivered).await;
        Ok(report(request, &offered, &active))
    }

    /// Whether the local copy changed.
    async fn download(
        &self,
        id: &str,
        env: &str,
        path: &str,
        signed: bool,
        form: &str,
        file_name: &str,
    ) -> Result<bool> {
        let local = self.catalog.synced_dir.join(form).join(file_name);
        let gone =
            || Error::execution(format!("salt://{path} changed while it was being fetched; sync again"));
        let hash = self.upstream.file_hash(id, env, path).await?.ok_or_else(gone)?;
        let signature =
            if signed { self.upstream.file(id, env, &format!("{path}.sig")).await? } else { None };
        let kept = store::on_file(local.clone(), |path| {
            Ok((fs::read(path).ok(), fs::read(folder::signature_path(path)).ok()))
        });
        let (kept, kept_signature) = kept.await?;
        let bytes = match kept.as_ref().filter(|kept| has_hash(kept, &hash) == Some(true)) {
            Some(kept) => kept.clone(),
            None => self.upstream.file(id, env, path).await?.ok_or_else(gone)?,
        };
        let intact = match has_hash(&bytes, &hash) {
            Some(intact) => intact,
            // The master's `hash_type` is one of the broken ones; at least the file must have held still.
            None => self.upstream.file_hash(id, env, path).await? == Some(hash),
        };
        if !intact {
            return Err(gone());
        }
        if kept.as_ref() == Some(&bytes) && kept_signature == signature {
            return Ok(false);
        }
        // Locked, so that nobody loads the file with the other version's signature.
        let _staging = self.catalog.staging.lock().await;
        store::on_file(local, move |path| {
            match signature {
                Some(signature) => store::write_private(&folder::signature_path(path), &signature, true)?,
                None => _ = fs::remove_file(folder::signature_path(path)),
            }
            store::write_private(path, &bytes, true).map(|()| true)
        })
        .await
    }

    fn is_allowed(&self, request: &SyncRequest, form: &str, name: &str) -> bool {
        let listed = |given: &Value, option: opt::Opt<Map>| {
            let list = match if given.is_nil() { option.given(&self.opts)? } else { given } {
                Value::Map(by_form) => by_form.get(form)?,
                list => list,
            };
            Some(names(list).iter().any(|listed| listed == name))
        };
        listed(&request.whitelist, opt::EXTMOD_WHITELIST) != Some(false)
            && listed(&request.blacklist, opt::EXTMOD_BLACKLIST) != Some(true)
    }
}

/// A plugin on the file server, and what came of fetching it.
struct Offer<'a> {
    form: &'a str,
    name: String,
    is_python: bool,
    path: &'a str,
    /// Whether the local copy changed.
    outcome: Result<bool>,
}

impl Offer<'_> {
    fn module(&self) -> &str {
        self.name.strip_suffix(".__init__").unwrap_or(&self.name)
    }

    fn slot(&self) -> String {
        folder::slot(self.form, self.module())
    }

    /// `None` if some copy of it has been loaded, or has failed to load.
    fn undelivered(&self, active: &Active) -> Option<Undelivered> {
        let slot = self.slot();
        if active.plugins.contains_key(&slot) || active.problems.contains_key(&slot) {
            return None;
        }
        let why = match &self.outcome {
            Ok(_) => format!("its copy in {} cannot be read", opt::EXTENSION_MODULES),
            Err(error) => format!("it could not be synced: {error}"),
        };
        let claims = claims(self.form, self.module(), self.is_python, &[]);
        let problem = Problem { place: format!("salt://{}", self.path), why, claims };
        Some(Undelivered { form: self.form.to_owned(), problem })
    }
}

fn report(request: &SyncRequest, offered: &[Offer], active: &Active) -> Synced {
    let mut synced = Synced::default();
    synced.changed.extend(request.forms.iter().map(|form| (form.clone(), Vec::new())));
    for offer in offered {
        let (Offer { form, name, outcome, .. }, slot) = (offer, offer.slot());
        // A tree also holds Python for other minions. That fails no sync, and is named only when it changes.
        let counts = !offer.is_python || active.plugins.contains_key(&slot);
        let problem = active.problems.get(&slot).filter(|_| counts || *outcome == Ok(true));
        let why = outcome.as_ref().err().map(|error| &error.message).or(problem.map(|problem| &problem.why));
        synced.failed |= why.is_some() && (counts || outcome.is_err());
        let lines = synced.changed.entry((*form).to_owned()).or_default();
        if let Some(why) = why {
            lines.push(format!("{form}.{name}: {why}"));
        } else if *outcome == Ok(true) {
            lines.push(format!("{form}.{name}"));
        }
    }
    synced
}

fn add_environments(environments: &mut Vec<String>, top: &[(String, Vec<Target>)], device: &Device) {
    let matching =
        top.iter().filter(|(_, targets)| targets.iter().any(|target| device.matches(target) != Some(false)));
    let own = match opt::SALTENV.get(&device.facts().opts) {
        Some(env) => vec![env],
        None => matching.map(|(env, _)| env.clone()).collect(),
    };
    for env in if own.is_empty() { vec!["base".to_owned()] } else { own } {
        if !environments.contains(&env) {
            environments.push(env);
        }
    }
}

fn names(value: &Value) -> Vec<String> {
    match value {
        Value::Nil => Vec::new(),
        Value::List(items) => items.iter().map(Value::to_string).collect(),
        other => other.to_string().split(',').map(|name| name.trim().to_owned()).collect(),
    }
}

/// `None` if the algorithm is not one that we compute.
fn has_hash(bytes: &[u8], hash: &FileHash) -> Option<bool> {
    let digest = match hash.algorithm.as_str() {
        "sha224" => hex::encode(Sha224::digest(bytes)),
        "sha256" => hex::encode(Sha256::digest(bytes)),
        "sha384" => hex::encode(Sha384::digest(bytes)),
        "sha512" => hex::encode(Sha512::digest(bytes)),
        _ => return None,
    };
    Some(digest == hash.hex)
}
