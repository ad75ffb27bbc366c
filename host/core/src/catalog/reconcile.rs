//! Makes the plugins in use match the files on disk, without ever trading a working one for a broken one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_types::Map;
use tracing::{error, info, warn};

use super::active::{Active, Problem, Undelivered};
use super::claims::Claim;
use super::folder;
use super::folder::File;
use super::in_use::Catalog;
use super::ledger::Ledger;
use super::library::Library;
use super::loaded::{Loaded, Origin, Verdict, fingerprint};
use crate::config::{Form, store};
use crate::runtime::Source;

/// A dropped file is taken once it has looked the same twice, this far apart.
const POLL: Duration = Duration::from_millis(500);

/// Those who run the plugins.
#[async_trait]
pub(crate) trait Users: Send + Sync {
    /// Tries a driver on the devices that it would serve. Until the outcome is committed, none changes version by itself.
    async fn roll_out(&self, proposed: &Active, new: &Arc<Loaded>);

    fn plugins_changed(&self);

    fn is_closing(&self) -> bool;
}

/// The only writer of the catalogue.
pub(crate) struct Reconciler {
    catalog: Arc<Catalog>,
    users: Arc<dyn Users>,
    lasting: bool,
    staging: tokio::sync::Mutex<Staging>,
}

struct Staging {
    ledger: Arc<Ledger>,
    /// The files in `plugins_dir` that have stopped changing.
    dropped: Vec<File>,
    staged: HashMap<String, Staged>,
    /// The Python files and their runtime, as they were when the library was read.
    python: Vec<File>,
    library: Arc<Library>,
}

/// What loading a file draws on.
#[derive(Clone)]
struct Shelf {
    ledger: Arc<Ledger>,
    library: Arc<Library>,
}

/// The file that has the best claim to a slot, and what came of loading it.
struct Staged {
    file: File,
    outcome: Result<Arc<Loaded>, String>,
    /// Kept until the ledger has the verdict.
    source: Option<Source>,
    /// Whether what is wrong may be gone next time, though the file is the same.
    passing: bool,
    claims: Vec<Claim>,
}

impl Staging {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            ledger: Arc::new(ledger),
            dropped: Vec::new(),
            staged: HashMap::new(),
            python: Vec::new(),
            library: Arc::default(),
        }
    }
}

async fn blocking<T: Default + Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_default()
}

impl Reconciler {
    pub fn new(
        catalog: Arc<Catalog>,
        users: Arc<dyn Users>,
        opts: &Map,
        lasting: bool,
    ) -> anyhow::Result<Self> {
        let folder = opt::CACHEDIR.read(opts)?.join("proxyhost/plugins");
        let staging = Staging::new(Ledger::open(lasting.then_some(folder)));
        Ok(Self { catalog, users, lasting, staging: tokio::sync::Mutex::new(staging) })
    }

    pub(super) fn synced_dir(&self) -> PathBuf {
        self.catalog.synced_dir().to_owned()
    }

    pub(super) fn active(&self) -> Arc<Active> {
        self.catalog.active()
    }

    /// No file is loaded until the result is dropped.
    pub(super) async fn pause(&self) -> impl Send {
        self.staging.lock().await
    }

    async fn look(&self) -> proxyhost_types::Result<Vec<File>> {
        store::on_file(self.catalog.plugins_dir().to_owned(), folder::dropped).await
    }

    /// Fails if the operator's folder cannot be read, since built-ins would then answer for the modules in it.
    pub async fn take_first_look(&self) -> anyhow::Result<()> {
        match self.look().await {
            Ok(files) => self.staging.lock().await.dropped = files,
            Err(error) if self.catalog.is_expecting() => anyhow::bail!("cannot read the plugins in {error}"),
            Err(error) => error!("Cannot look for plugins in {error}"),
        }
        Ok(())
    }

    /// Notes the modules in these folders of the file server that no file here stands for.
    pub(super) async fn set_undelivered(&self, forms: &[Form], undelivered: Vec<Undelivered>) {
        let _staging = self.staging.lock().await;
        let mut active = Active::clone(&self.catalog.active());
        active.undelivered.retain(|old| !forms.contains(&old.form));
        active.undelivered.extend(undelivered);
        if active.undelivered != self.catalog.active().undelivered {
            self.catalog.set_active(active);
        }
    }

    async fn stage(&self, shelf: &Shelf, file: &File, before: Option<&Staged>) -> Staged {
        let (reader, Shelf { ledger, library }) = (file.clone(), shelf.clone());
        let read = blocking(move || {
            Some(reader.read().map(|source| {
                let source = library.complete(&reader, source);
                let hash = fingerprint(&source);
                (ledger.rejection(&reader.slot, &hash), hash, reader.claims(&source.bytes), source)
            }))
        });
        let read = read.await;
        let passing = !matches!(read, Some(Ok(_)));
        let claims = match &read {
            Some(Ok((_, _, claims, _))) => claims.clone(),
            _ => file.claims(&[]),
        };
        let (outcome, source) = match read {
            None => (Err("it could not be read".into()), None),
            Some(Err(error)) => (Err(error.to_string()), None),
            Some(Ok((Some(why), ..))) => (Err(why), None),
            Some(Ok((None, hash, _, source))) => {
                let known = before.and_then(|before| before.outcome.as_ref().ok()).cloned();
                let known = known.or_else(|| self.catalog.active().plugins.get(&file.slot).cloned());
                let outcome = match known.filter(|known| known.hash == hash && known.place == file.place) {
                    Some(known) => Ok(known),
                    None => {
                        Loaded::new(self.catalog.runtime(), source.clone(), file.origin, file.place.clone())
                            .await
                    }
                };
                (outcome.map_err(|error| format!("{error:#}")), Some(source))
            }
        };
        Staged { file: file.clone(), outcome, source, passing, claims }
    }

    /// What the slot falls back on: the version in use, else the ledger's, else the file that `file` hides.
    async fn previous(
        &self,
        shelf: &Shelf,
        files: &[&File],
        not: Option<&Arc<Loaded>>,
    ) -> Option<Arc<Loaded>> {
        let file = files.first()?;
        let differs = |plugin: &Arc<Loaded>| not.is_none_or(|not| not.hash != plugin.hash);
        let good = |plugin: &Arc<Loaded>| differs(plugin) && matches!(plugin.verdict(), Verdict::Good);
        if let Some(current) = self.catalog.active().plugins.get(&file.slot)
            && let Some(found) = [Some(current.clone()), current.fallback()].into_iter().flatten().find(good)
        {
            return if found.origin == Origin::Bundled { None } else { Some(found) };
        }
        let (ledger, new) = (shelf.ledger.clone(), File::clone(file));
        let kept = blocking(move || ledger.good(&new.slot, &new.name, new.is_python)).await;
        if let Some(source) = kept.filter(|source| not.is_none_or(|not| not.hash != fingerprint(source))) {
            let place = format!("the last good {}", file.place);
            match Loaded::new(self.catalog.runtime(), source, file.origin, place).await {
                Ok(plugin) => {
                    self.catalog.prove(&plugin);
                    return Some(plugin);
                }
                Err(error) => warn!("Cannot load the last good version of {}: {error:#}", file.place),
            }
        }
        self.stage(shelf, files.get(1)?, None).await.outcome.ok().filter(differs)
    }

    /// Follows `plugins_dir`, and the verdicts of devices, until the fleet closes.
    pub async fn watch(self: Arc<Self>) {
        let mut last = Vec::new();
        while !self.users.is_closing() {
            if tokio::time::timeout(POLL, self.catalog.judged()).await.is_ok() {
                self.reconcile().await;
                continue;
            }
            let Ok(now) = self.look().await else { continue };
            let mut staging = self.staging.lock().await;
            let taken = &mut staging.dropped;
            // One file that keeps changing holds up no other, and one that is being replaced is not missed.
            let unsteady = |file: &File| {
                let find = |files: &[File]| files.iter().find(|other| other.path == file.path).cloned();
                find(&now) != find(&last)
            };
            let steady = now.iter().filter(|file| !unsteady(file));
            let mut files: Vec<_> =
                steady.chain(taken.iter().filter(|file| unsteady(file))).cloned().collect();
            files.sort_by(File::order);
            let changed = files != *taken;
            (*taken, last) = (files, now);
            drop(staging);
            if changed {
                self.reconcile().await;
            }
        }
    }

    /// Ends when every change has been rolled out or rolled back.
    pub async fn reconcile(&self) {
        let mut staging = self.staging.lock().await;
        let root = self.synced_dir();
        let scan = move |root: &Path| {
            Form::ALL.into_iter().map(|form| folder::synced(root, form)).collect::<io::Result<Vec<_>>>()
        };
        let mut files = match store::on_file(root, scan).await {
            Ok(found) => found.concat(),
            // A folder that cannot be read just now is not an empty one.
            Err(error) if !staging.staged.is_empty() => {
                return error!("Leaving the plugins as they are: {error}");
            }
            Err(_) => Vec::new(),
        };
        files.extend(staging.dropped.iter().cloned());
        let python: Vec<_> =
            files.iter().filter(|file| file.is_python || file.is_runtime()).cloned().collect();
        if python != staging.python {
            // What a module imports may have changed, though its own file has not.
            staging.staged.values_mut().for_each(|staged| staged.passing |= staged.file.is_python);
            staging.python = python.clone();
            staging.library = blocking(move || Arc::new(Library::read(&python))).await;
        }
        let mut slots: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
        for file in files.iter().filter(|file| file.is_plugin()) {
            slots.entry(&file.slot).or_default().push(file);
        }

        // Python beside WASM of the same name is what the site's remaining salt-proxies run.
        for files in slots.values_mut().filter(|files| files.iter().any(|file| !file.is_python)) {
            files.retain(|file| !file.is_python);
        }

        let vacant: BTreeSet<_> =
            staging.staged.keys().filter(|slot| !slots.contains_key(slot.as_str())).cloned().collect();
        for slot in vacant {
            staging.staged.remove(&slot);
            let (ledger, name) = (staging.ledger.clone(), slot.clone());
            blocking(move || ledger.forget(&name)).await;
            self.commit(&slot, None, None);
        }
        for (slot, files) in slots {
            self.settle_slot(&mut staging, slot, &files).await;
        }
    }

    /// `files` are those that claim the slot, best first.
    async fn settle_slot(&self, staging: &mut Staging, slot: &str, files: &[&File]) {
        let (catalog, ledger) = (&self.catalog, staging.ledger.clone());
        let shelf = Shelf { ledger: ledger.clone(), library: staging.library.clone() };
        let Some(&file) = files.first() else { return };
        let mut staged = match staging.staged.remove(slot) {
            Some(staged) if staged.file == *file && !staged.passing => staged,
            before => self.stage(&shelf, file, before.as_ref()).await,
        };
        let current = catalog.active().plugins.get(slot).cloned();
        if let Ok(plugin) = staged.outcome.clone()
            && !current.is_some_and(|current| Arc::ptr_eq(&current, &plugin))
        {
            match clash(&catalog.active(), slot, &plugin) {
                Some(why) => (staged.outcome, staged.passing) = (Err(why), true),
                None => self.introduce(&shelf, slot, files, &plugin).await,
            }
        }
        if let Ok(plugin) = staged.outcome.clone() {
            let (verdict, slot, ledger) = (plugin.verdict(), slot.to_owned(), ledger.clone());
            match verdict {
                Verdict::Untried(_) => {}
                // A stop may have cut the upgrade short, and then the version before is still the last good one.
                Verdict::Good if self.users.is_closing() => {}
                Verdict::Good => {
                    if let Some(source) = staged.source.take() {
                        blocking(move || ledger.keep_good(&slot, &source)).await;
                    }
                }
                Verdict::Rejected(why) => {
                    staged.outcome = Err(why.clone());
                    blocking(move || ledger.keep_rejection(&slot, &plugin.hash, &why)).await;
                }
            }
        }
        match &staged.outcome {
            Ok(plugin) => self.commit(slot, Some(plugin.clone()), None),
            Err(why) => {
                staged.source = None;
                let current = catalog.active().plugins.get(slot).cloned();
                let kept = match current.filter(|plugin| !matches!(plugin.verdict(), Verdict::Rejected(_))) {
                    Some(plugin) => Some(plugin),
                    None => self.previous(&shelf, files, None).await,
                };
                // A bundled plugin of the same name counts as the version before.
                let is_missing = kept.is_none() && !catalog.is_bundled(slot);
                let claims = if is_missing { staged.claims.clone() } else { Vec::new() };
                self.commit(
                    slot,
                    kept,
                    Some(Problem {
                        place: file.place.clone(),
                        why: why.clone(),
                        is_source: file.is_python,
                        claims,
                    }),
                );
            }
        }
        staging.staged.insert(slot.to_owned(), staged);
    }

    /// Tries a new version on the devices that it would serve. Its verdict says how that went.
    async fn introduce(&self, shelf: &Shelf, slot: &str, files: &[&File], plugin: &Arc<Loaded>) {
        if !matches!(plugin.verdict(), Verdict::Untried(_)) {
            return;
        }
        if self.lasting {
            let fallback = match self.previous(shelf, files, Some(plugin)).await {
                Some(previous) => Some(previous),
                None => {
                    let mut names = std::iter::once(slot)
                        .chain(plugin.code.manifest().proxytypes.iter().map(String::as_str));
                    let name = names.find(|name| self.catalog.is_bundled(name)).unwrap_or(slot);
                    self.catalog.load_bundled(name).await.and_then(Result::ok)
                }
            };
            plugin.set_verdict(Verdict::Untried(fallback.filter(|fallback| fallback.code.is_driver())));
        }
        let mut proposed = Active::clone(&self.catalog.active());
        proposed.plugins.insert(slot.to_owned(), plugin.clone());
        self.users.roll_out(&proposed, plugin).await;
    }

    fn commit(&self, slot: &str, plugin: Option<Arc<Loaded>>, problem: Option<Problem>) {
        let mut active = Active::clone(&self.catalog.active());
        let was_rolling = self.catalog.is_rolling();
        let same = active.plugins.get(slot).map(Arc::as_ptr) == plugin.as_ref().map(Arc::as_ptr);
        if same && active.problems.get(slot) == problem.as_ref() && !was_rolling {
            return;
        }
        match &plugin {
            Some(plugin) if !same => {
                info!("Using {}, version {}", plugin.place, plugin.code.manifest().version)
            }
            None if !same => info!("The plugin {slot} is gone"),
            _ => {}
        }
        if let Some(Problem { place, why, .. }) = &problem {
            let kept = plugin
                .as_ref()
                .map(|plugin| format!("; staying on version {}", plugin.code.manifest().version));
            error!("Not using {place}: {why}{}", kept.unwrap_or_default());
        }
        active.plugins.remove(slot);
        active.problems.remove(slot);
        active.plugins.extend(plugin.map(|plugin| (slot.to_owned(), plugin)));
        active.problems.extend(problem.map(|problem| (slot.to_owned(), problem)));
        self.catalog.set_active(active);
        self.catalog.set_rolling(false);
        self.users.plugins_changed();
    }
}

/// Two plugins of one origin that offer the same function to the same device have no order.
fn clash(active: &Active, slot: &str, new: &Loaded) -> Option<String> {
    let manifest = new.code.manifest();
    let mut rivals = active.plugins.iter().filter(|(other, old)| {
        let overlap = manifest.proxytypes.is_empty()
            || manifest.proxytypes.iter().any(|name| name == "*" || old.is_for(name));
        *other != slot
            && old.origin == new.origin
            && !old.code.is_driver()
            && !new.code.is_driver()
            && overlap
    });
    rivals.find_map(|(_, old)| {
        let shared = manifest
            .functions
            .iter()
            .find(|export| old.export(&export.kind, &export.signature.name).is_some())?;
        Some(format!("{} already defines {}", old.place, shared.signature.name))
    })
}
