//! Copies plugins from the file server into `extension_modules`, and brings them into use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_types::{Code, Error, Map, Result, Value};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use tracing::warn;

use super::active::{Active, Problem, Undelivered};
use super::claims::claims;
use super::folder;
use super::reconcile::Reconciler;
use crate::config::{Form, store};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncRequest {
    pub forms: Vec<Form>,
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
    pub changed: BTreeMap<Form, Vec<String>>,
    /// Whether any is not in use.
    pub failed: bool,
}

impl SyncRequest {
    /// The environments that it names.
    pub(crate) fn environments(&self) -> Vec<String> {
        names(&self.saltenv)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileHash {
    /// Such as `sha256`.
    pub algorithm: String,
    pub hex: String,
}

/// Where plugins are synced from. A file that is not there is `None`.
#[async_trait]
pub(crate) trait FileServer: Send + Sync {
    async fn list(&self, saltenv: &str, prefix: &str) -> Result<Vec<String>>;

    async fn hash(&self, saltenv: &str, path: &str) -> Result<Option<FileHash>>;

    async fn read(&self, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>>;
}

/// One sync.
pub(crate) struct Fetch<'a> {
    pub reconciler: &'a Reconciler,
    pub server: &'a dyn FileServer,
    pub opts: &'a Map,
    pub request: &'a SyncRequest,
}

/// A file of the file server.
struct Served<'a> {
    env: &'a str,
    path: &'a str,
    is_signed: bool,
}

/// By stem, and by whether it is Python.
type Wanted<'a> = BTreeMap<(String, bool), Served<'a>>;

impl Fetch<'_> {
    /// With `clean`, a copy that the file server no longer has is removed.
    /// `skipped` holds the Python files that the log has already named.
    pub async fn run(&self, envs: &[String], clean: bool, skipped: &mut BTreeSet<String>) -> Result<Synced> {
        let mut listings = Vec::new();
        for env in envs {
            listings.push((env.as_str(), self.server.list(env, "_").await?));
        }
        let mut offered = Vec::new();
        for &form in &self.request.forms {
            let wanted = self.wanted(form, &listings, skipped);
            offered.extend(self.download_all(form, &wanted).await?);
            // A list on one call says what to fetch. It is no wish to take a driver from under its devices.
            let has_list = !(self.request.whitelist.is_nil() && self.request.blacklist.is_nil());
            let narrowed = form == Form::Proxy && has_list;
            if clean && !narrowed && opt::CLEAN_DYNAMIC_MODULES.get(self.opts) {
                self.remove_stale(form, wanted.into_keys().collect()).await?;
            }
        }
        self.reconciler.reconcile().await;
        let active = self.reconciler.active();
        let undelivered = offered.iter().filter_map(|offer| offer.undelivered(&active)).collect();
        self.reconciler.set_undelivered(&self.request.forms, undelivered).await;
        Ok(report(self.request, &offered, &active))
    }

    /// As in Salt, a later environment wins.
    fn wanted<'a>(
        &self,
        form: Form,
        listings: &'a [(&str, Vec<String>)],
        skipped: &mut BTreeSet<String>,
    ) -> Wanted<'a> {
        let mut wanted = Wanted::new();
        for (env, listing) in listings {
            for path in listing {
                let Some(relative) = path.strip_prefix(&format!("_{form}/")) else { continue };
                let file_name = relative.replace(['/', '\\'], ".");
                match folder::stem(&file_name, Some(form)) {
                    Some((name, is_python)) if self.is_allowed(form, name) => {
                        let is_signed = listing.contains(&format!("{path}.sig"));
                        wanted.insert((name.to_owned(), is_python), Served { env, path, is_signed });
                    }
                    None if relative.ends_with(".py") && skipped.insert(path.clone()) => {
                        warn!("Skipping salt://{path}: a plugin in _{form} cannot be Python");
                    }
                    _ => {}
                }
            }
        }
        wanted
    }

    /// Fails only if the file server is away.
    async fn download_all<'a>(&self, form: Form, wanted: &Wanted<'a>) -> Result<Vec<Offer<'a>>> {
        let mut offered = Vec::new();
        for ((name, is_python), served) in wanted {
            // Both kinds can share a tree, and then the Python one is salt-proxy's.
            if *is_python && wanted.contains_key(&(name.clone(), false)) {
                continue;
            }
            let file_name = format!("{name}.{}", if *is_python { "py" } else { "wasm" });
            let outcome = self.download(served, form, &file_name).await;
            if let Err(error) = &outcome {
                if matches!(error.code, Code::Disconnected | Code::Timeout) {
                    return Err(error.clone());
                }
                warn!("Cannot sync salt://{}: {error}", served.path);
            }
            offered.push(Offer {
                form,
                name: name.clone(),
                is_python: *is_python,
                path: served.path,
                outcome,
            });
        }
        Ok(offered)
    }

    async fn remove_stale(&self, form: Form, wanted: BTreeSet<(String, bool)>) -> Result<()> {
        store::on_file(self.reconciler.synced_dir(), move |root| {
            for file in folder::synced(root, form)? {
                if !wanted.contains(&(file.stem, file.is_python)) {
                    _ = fs::remove_file(folder::signature_path(&file.path));
                    fs::remove_file(&file.path)?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Whether the local copy changed.
    async fn download(&self, served: &Served<'_>, form: Form, file_name: &str) -> Result<bool> {
        let &Served { env, path, is_signed } = served;
        let local = self.reconciler.synced_dir().join(form.as_str()).join(file_name);
        let gone =
            || Error::execution(format!("salt://{path} changed while it was being fetched; sync again"));
        let hash = self.server.hash(env, path).await?.ok_or_else(gone)?;
        let signature = if is_signed { self.server.read(env, &format!("{path}.sig")).await? } else { None };
        let kept = store::on_file(local.clone(), |path| {
            let read = |path: &_| proxyhost_os::fs::read_saved(path, store::MAX_STORED_BYTES).ok();
            Ok((read(path), read(&folder::signature_path(path))))
        });
        let (kept, kept_signature) = kept.await?;
        let bytes = match kept.as_ref().filter(|kept| has_hash(kept, &hash) == Some(true)) {
            Some(kept) => kept.clone(),
            None => self.server.read(env, path).await?.ok_or_else(gone)?,
        };
        let intact = match has_hash(&bytes, &hash) {
            Some(intact) => intact,
            // The master's `hash_type` is one of the broken ones; at least the file must have held still.
            None => self.server.hash(env, path).await? == Some(hash),
        };
        if !intact {
            return Err(gone());
        }
        if kept.as_ref() == Some(&bytes) && kept_signature == signature {
            return Ok(false);
        }
        // Locked, so that nobody loads the file with the other version's signature.
        let _paused = self.reconciler.pause().await;
        store::on_file(local, move |path| {
            match signature {
                Some(signature) => store::write_private(&folder::signature_path(path), &signature, true)?,
                None => _ = fs::remove_file(folder::signature_path(path)),
            }
            store::write_private(path, &bytes, true).map(|()| true)
        })
        .await
    }

    fn is_allowed(&self, form: Form, name: &str) -> bool {
        let listed = |given: &Value, option: opt::Opt<Map>| {
            let list = match if given.is_nil() { option.given(self.opts)? } else { given } {
                Value::Map(by_form) => by_form.get(form.as_str())?,
                list => list,
            };
            Some(names(list).iter().any(|listed| listed == name))
        };
        listed(&self.request.whitelist, opt::EXTMOD_WHITELIST) != Some(false)
            && listed(&self.request.blacklist, opt::EXTMOD_BLACKLIST) != Some(true)
    }
}

/// A plugin on the file server, and what came of fetching it.
struct Offer<'a> {
    form: Form,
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
        folder::slot(Some(self.form), self.module())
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
        let claims = claims(Some(self.form), self.module(), self.is_python, &[]);
        let problem =
            Problem { place: format!("salt://{}", self.path), why, is_source: self.is_python, claims };
        Some(Undelivered { form: self.form, problem })
    }
}

fn report(request: &SyncRequest, offered: &[Offer], active: &Active) -> Synced {
    let mut synced = Synced::default();
    synced.changed.extend(request.forms.iter().map(|form| (*form, Vec::new())));
    for offer in offered {
        let (Offer { form, name, outcome, .. }, slot) = (offer, offer.slot());
        // A tree also holds Python for other minions. That fails no sync, and is named only when it changes.
        let counts = !offer.is_python || active.plugins.contains_key(&slot);
        let problem = if counts || *outcome == Ok(true) { active.problems.get(&slot) } else { None };
        let why = match outcome {
            Err(error) => Some(&error.message),
            Ok(_) => problem.map(|problem| &problem.why),
        };
        synced.failed |= why.is_some() && (counts || outcome.is_err());
        let lines = synced.changed.entry(*form).or_default();
        if let Some(why) = why {
            lines.push(format!("{form}.{name}: {why}"));
        } else if *outcome == Ok(true) {
            lines.push(format!("{form}.{name}"));
        }
    }
    synced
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
