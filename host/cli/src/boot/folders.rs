//! Keeps the files of two configs apart, wherever a config does not name the place itself.
//!
//! In a user's folders each config has its own. The system's folders are Salt's, and are divided by id: the first
//! config to use an id's folders keeps them, and another with the same id gets folders beside them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use proxyhost_core::opts::{self, Layout};
use proxyhost_core::store;
use proxyhost_options::{self as opt, Opt};
use proxyhost_os::fs::DirBuilderExt;
use proxyhost_os::fs::read_saved;
use proxyhost_types::Map;

use super::identity::Identity;
use super::inherit::Heir;

/// In the system's `cachedir` and `extension_modules`, the path of the config that it belongs to.
const OWNER_FILE: &str = "proxyhost.config";
const PIN_FILE: &str = "minion_master.pub";
const MAX_NOTE_BYTES: u64 = 1 << 20;
const TURN_WAIT: Duration = Duration::from_secs(30);

/// The options that say where state is kept.
const PLACES: [Opt<PathBuf>; 6] =
    [opt::PKI_DIR, opt::CACHEDIR, opt::SAVED_DIR, opt::EXTENSION_MODULES, opt::SOCK_DIR, opt::PIDFILE];

pub struct Folders {
    pub config: Identity,
    layout: Layout,
    /// The names of the places that the config leaves to us.
    unnamed: Vec<&'static str>,
    /// The options with the paths that all configs have in common.
    common: Map,
    is_masterless: bool,
    /// The system's folders that are nobody's yet, and are to become this config's.
    claims: Vec<PathBuf>,
    /// Keeps other configs from finding them free until they have been claimed.
    turn: Option<File>,
}

impl Folders {
    /// The options of the process `id`, with this config's own paths. It makes no folder.
    pub fn resolve(config: Map, dir: &Path, id: &str, layout: &Layout) -> Result<(Self, Map)> {
        Ok(Self::new(config, dir, id, layout)?.with_opts())
    }

    /// As [`Folders::resolve`], for a process that will use the folders. Others may wait for its [`Folders::claim`].
    pub fn reserve(config: Map, dir: &Path, id: &str, layout: &Layout) -> Result<(Self, Map)> {
        let mut folders = Self::new(config, dir, id, layout)?;
        let is_free = |option| folders.tenure(option) == Tenure::Free;
        if *layout == Layout::System && (is_free(&opt::CACHEDIR) || is_free(&opt::EXTENSION_MODULES)) {
            folders.turn = take_turn(&opt::ROOT_DIR.get(&folders.common));
        }
        Ok(folders.with_opts())
    }

    fn new(config: Map, dir: &Path, id: &str, layout: &Layout) -> Result<Self> {
        let unnamed = PLACES.iter().filter(|it| it.given(&config).is_none()).map(|it| it.name).collect();
        let is_masterless = opt::FILE_CLIENT.get(&config) == "local";
        let common = opts::resolve(config, dir, id, layout)?;
        let (config, layout) = (Identity::of(dir)?, layout.clone());
        Ok(Self { config, layout, unnamed, common, is_masterless, claims: Vec::new(), turn: None })
    }

    fn with_opts(mut self) -> (Self, Map) {
        let mut opts = self.common.clone();
        let apart = if self.layout == Layout::System { self.share_out() } else { PLACES.to_vec() };
        for option in &apart {
            opts.extend(self.own(option).map(|path| (option.name, text(&path))));
        }
        if self.own(&opt::SAVED_DIR).is_some() {
            // Two configs may lead to one router. They must take turns on it, and finish each other's undos.
            opts.insert(opt::DEFERRED_DIR.name, text(&opt::SAVED_DIR.get(&self.common)));
            opts.insert(opt::DEFERRED_OWNER.name, self.config.text());
        }
        (self, opts)
    }

    /// Where this config keeps something apart from the others. `None` if it never does.
    fn own(&self, option: &Opt<PathBuf>) -> Option<PathBuf> {
        if !self.unnamed.contains(&option.name) {
            return None;
        }
        let (common, name) = (option.get(&self.common), self.config.name());
        let is_one_of = |options: [Opt<PathBuf>; 2]| options.iter().any(|it| it.name == option.name);
        let Layout::User { state, cache, runtime, .. } = &self.layout else {
            // Salt's keys are for the whole machine, and the saved state is in the config's folder.
            if is_one_of([opt::PKI_DIR, opt::SAVED_DIR]) {
                return None;
            }
            return Some(common.with_file_name(format!("{}@{name}", common.file_name()?.display())));
        };
        let base = if is_one_of([opt::SOCK_DIR, opt::PIDFILE]) {
            // Nothing lasting is here, so tools can find the default config's hosts with no name to work out.
            if self.config.is_default() {
                return None;
            }
            runtime
        } else if option.name == opt::EXTENSION_MODULES.name {
            cache
        } else {
            state
        };
        Some(base.join("configs").join(name).join(common.strip_prefix(base).ok()?))
    }

    /// The `sock_dir` that all configs have, unless they have their own.
    pub fn common_sock_dir(&self) -> PathBuf {
        opt::SOCK_DIR.get(&self.common)
    }

    /// Every `sock_dir` that a host of this config may have.
    pub fn sock_dirs(&self) -> Vec<PathBuf> {
        std::iter::once(self.common_sock_dir()).chain(self.own(&opt::SOCK_DIR)).collect()
    }

    /// Notes which of the system's folders are to be claimed, and gives the places that another config has.
    fn share_out(&mut self) -> Vec<Opt<PathBuf>> {
        let mut cache = self.tenure(&opt::CACHEDIR);
        if cache == Tenure::Free {
            cache = self.tenure_by_queue();
        }
        let mut synced = self.tenure(&opt::EXTENSION_MODULES);
        if synced == Tenure::Free && cache == Tenure::Taken {
            synced = Tenure::Taken;
        }
        let mut taken = Vec::new();
        for (option, tenure) in [(opt::CACHEDIR, cache), (opt::EXTENSION_MODULES, synced)] {
            match tenure {
                Tenure::Free => self.claims.push(option.get(&self.common)),
                Tenure::Held => {}
                Tenure::Taken => taken.push(option),
            }
        }
        if !taken.is_empty() {
            taken.extend([opt::SOCK_DIR, opt::PIDFILE]);
        }
        taken
    }

    fn tenure(&self, option: &Opt<PathBuf>) -> Tenure {
        let Some(own) = self.own(option) else { return Tenure::Held };
        let owner = read_saved(&option.get(&self.common).join(OWNER_FILE), MAX_NOTE_BYTES);
        match owner.map(|owner| String::from_utf8_lossy(&owner).into_owned()) {
            Ok(owner) if owner == self.config.text() => Tenure::Held,
            Ok(owner) if Path::new(&owner).is_dir() || own.is_dir() => Tenure::Taken,
            // If the owner's folder has gone, this is most likely that config under its new name.
            _ => Tenure::Free,
        }
    }

    /// Whether a host with this id has had a master in the system's folders, and may have been this config's.
    pub fn has_had_master(&self) -> bool {
        let is_guest = self.own(&opt::CACHEDIR).is_some_and(|own| own.is_dir());
        let is_anothers = self.tenure(&opt::CACHEDIR) == Tenure::Taken && !is_guest;
        proxyhost_master::queue_dir(&self.common).is_dir() && !is_anothers
    }

    /// For a `cachedir` that names no owner, since an earlier release made it.
    fn tenure_by_queue(&self) -> Tenure {
        match proxyhost_master::queued_senders(&proxyhost_master::queue_dir(&self.common)) {
            Ok(senders) if senders.is_empty() => Tenure::Free,
            Ok(senders) if senders.iter().any(|(id, keys)| self.is_for_our_master(id, keys)) => Tenure::Free,
            Ok(_) => Tenure::Taken,
            // A host is running there, whose locks will refuse a second one.
            Err(_) => Tenure::Held,
        }
    }

    /// Whether returns that `id` queued with the keys in `pki_dir` are for this config's master.
    fn is_for_our_master(&self, id: &str, pki_dir: &Path) -> bool {
        let ours = opt::PKI_DIR.get(&self.common);
        let is_ours = pki_dir == ours || pki_dir == ours.with_file_name(id);
        // A folder that has been moved tells nothing.
        !self.is_masterless && (is_ours || pin(pki_dir).is_none_or(|theirs| Some(theirs) == pin(&ours)))
    }

    /// Takes the system's folders that were free, as the user that the process is to run as.
    pub fn claim(&mut self) {
        for folder in std::mem::take(&mut self.claims) {
            // Were the parents private too, no `user` could be set later.
            _ = fs::create_dir_all(folder.parent().unwrap_or(&folder));
            // Nothing else can be stored in a folder that this fails in.
            _ = store::write_private(&folder.join(OWNER_FILE), self.config.text().as_bytes(), true);
        }
        self.turn = None;
    }

    /// Takes the folders and what earlier releases stored, once the process is sure to run.
    pub fn move_in(&mut self, opts: &mut Map) -> Result<()> {
        self.claim();
        let Layout::User { state, .. } = &self.layout else { return Ok(()) };
        self.inherit(state).context("cannot take over what an earlier release stored")?;
        self.adopt_queue(opts);
        Ok(())
    }

    /// Earlier releases had one set of a user's folders, and did not note which config had stored what.
    fn inherit(&self, state: &Path) -> Result<()> {
        let home = state.join("configs").join(self.config.name());
        let pair = |option: &Opt<PathBuf>| Some((option.get(&self.common), self.own(option)?));
        let mut trees = Vec::new();
        // With the keys of every id, if each has its own.
        if self.own(&opt::PKI_DIR).is_some() {
            trees.push((state.join("pki"), home.join("pki")));
        }
        trees.extend(pair(&opt::SAVED_DIR));
        trees.extend(pair(&opt::EXTENSION_MODULES));
        trees.extend(pair(&opt::CACHEDIR).map(|(from, to)| (from.join("proxyhost"), to.join("proxyhost"))));
        Heir::inherit(&home, &trees)
    }

    /// Returns cannot be copied, so they stay where they are until a config that trusts their master has sent them.
    fn adopt_queue(&self, opts: &mut Map) {
        let (former, own) = (proxyhost_master::queue_dir(&self.common), proxyhost_master::queue_dir(opts));
        if self.is_masterless || former == own {
            return;
        }
        let waits = |queue: &Path| proxyhost_master::queued_senders(queue).is_ok_and(|it| !it.is_empty());
        let trusts_it = pin(&opt::PKI_DIR.get(&self.common)) == pin(&opt::PKI_DIR.get(opts));
        if trusts_it && waits(&former) && !waits(&own) {
            opts.insert(opt::RETURN_QUEUE_DIR.name, text(&former));
        }
    }
}

/// How a config stands to the system's folders for its id.
#[derive(PartialEq, Eq)]
enum Tenure {
    Free,
    Held,
    /// By another config.
    Taken,
}

/// Locks `root_dir`, the one folder that configs with the same folders can all open before any of those exists.
///
/// Some systems cannot lock a folder, and anyone can hold this lock, so the process goes on if it cannot have it.
fn take_turn(root_dir: &Path) -> Option<File> {
    DirBuilder::new().recursive(true).mode(0o755).create(root_dir).ok()?;
    let (folder, start) = (File::open(root_dir).ok()?, Instant::now());
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < TURN_WAIT {
        std::thread::sleep(Duration::from_millis(10));
    }
    Some(folder)
}

/// The master's key that a folder of keys trusts.
fn pin(pki_dir: &Path) -> Option<Vec<u8>> {
    read_saved(&pki_dir.join(PIN_FILE), MAX_NOTE_BYTES).ok()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
