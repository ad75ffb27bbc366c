//! Turns the command line and the config files into a fleet.

mod devices;
mod folders;
mod identity;
mod inherit;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use proxyhost_core::opts::{self, Layout};
use proxyhost_core::{Builtin, Fleet, Setup, Upstream};
use proxyhost_format::config;
use proxyhost_format::inventory::{self, Entry, Inventory};
use proxyhost_local::Masterless;
use proxyhost_master::Link;
use proxyhost_options as opt;
use proxyhost_types::{Map, Value};

pub use self::devices::Devices;
use self::folders::Folders;
use self::identity::DEFAULT_CONFIG_DIR;
pub use self::identity::Identity;
pub use self::secrets::Secrets;
use crate::run::exit::usage;

/// In `sock_dir`.
const SOCKET_FOLDER: &str = "control";

/// Where Salt's config files are.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ConfigDir {
    /// The folder that holds `proxy` and `proxy.d` [default: $SALT_CONFIG_DIR, else /etc/salt]
    #[arg(short = 'c', long = "config-dir", value_name = "DIR")]
    pub config_dir: Option<PathBuf>,
}

/// Whether a process may have a master.
pub enum Master {
    /// If the config or this `--master` names one.
    Allowed(Option<String>),
    Never,
}

/// Everything that is decided before anything starts.
pub struct Plan {
    pub opts: Map,
    pub masterless: bool,
    pub layout: Layout,
    pub folders: Folders,
    /// The devices. Their secrets are still references: see [`Secrets`].
    pub inventory: Inventory,
    /// Whether the one device is the process's own id, rather than a row of an inventory.
    pub sole: bool,
}

impl ConfigDir {
    pub fn path(&self) -> PathBuf {
        if let Some(dir) = &self.config_dir {
            return dir.clone();
        }
        match std::env::var_os("SALT_CONFIG_DIR") {
            Some(dir) if !dir.is_empty() => dir.into(),
            _ => DEFAULT_CONFIG_DIR.into(),
        }
    }

    fn read(&self) -> anyhow::Result<Option<Map>> {
        if let Some(dir) = self.config_dir.as_ref().filter(|dir| !dir.is_dir()) {
            bail!("{} is not a folder; -c takes the folder that holds the file `proxy`", dir.display());
        }
        config::read(&self.path())
    }

    /// The options of a process that has no devices of its own, such as `plugin list`.
    pub fn opts(&self, plugins_dir: Option<&Path>) -> anyhow::Result<Map> {
        let file = self.read()?;
        let layout = layout(file.as_ref(), file.as_ref().is_none_or(opts::is_masterless))?;
        let mut config = file.unwrap_or_default();
        set_plugins_dir(&mut config, plugins_dir)?;
        Ok(Folders::resolve(config, &self.path(), "proxyhost", &layout)?.1)
    }

    /// The control sockets where this config's hosts would be. Some may be stale, or another config's.
    pub fn control_sockets(&self) -> anyhow::Result<Vec<PathBuf>> {
        let config = self.read()?;
        let file = config.as_ref();
        // Whether a host has a master, and so which folders it uses, also depends on its command line.
        let surely_has_master = file.is_some_and(|file| names_master(file) && !opts::is_masterless(file));
        let likely = layout(file, !surely_has_master).or_else(|_| layout(file, false))?;
        let other = layout(file, surely_has_master).ok().filter(|other| *other != likely);
        let mut sockets = self.sockets_in(file, &likely)?;
        if let Some(other) = other {
            // These folders may well be another user's.
            sockets.extend(self.sockets_in(file, &other).unwrap_or_default());
        }
        sockets.sort();
        sockets.dedup();
        Ok(sockets)
    }

    fn sockets_in(&self, config: Option<&Map>, layout: &Layout) -> anyhow::Result<Vec<PathBuf>> {
        let (folders, _) =
            Folders::resolve(config.cloned().unwrap_or_default(), &self.path(), "proxyhost", layout)?;
        let mut sockets = Vec::new();
        for sock_dir in folders.sock_dirs() {
            let folder = sock_dir.join(SOCKET_FOLDER);
            match std::fs::read_dir(&folder) {
                Ok(entries) => sockets.extend(entries.flatten().map(|entry| entry.path())),
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(error) => return Err(error).with_context(|| format!("cannot read {}", folder.display())),
            }
        }
        sockets.retain(|path| path.extension().is_some_and(|extension| extension == "sock"));
        Ok(sockets)
    }
}

/// Otherwise Salt's default applies, which is the host called `salt`.
fn names_master(config: &Map) -> bool {
    opt::MASTER.given(config).is_some_and(Value::is_truthy)
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    return nix::unistd::geteuid().is_root();
    #[cfg(not(unix))]
    true
}

fn layout(config: Option<&Map>, masterless: bool) -> anyhow::Result<Layout> {
    let rooted = config.is_some_and(|config| opt::ROOT_DIR.given(config).is_some_and(Value::is_truthy));
    if rooted || (!masterless && (config.is_some() || is_root())) {
        Ok(Layout::System)
    } else {
        Layout::user()
    }
}

fn set_plugins_dir(config: &mut Map, folder: Option<&Path>) -> anyhow::Result<()> {
    if let Some(folder) = folder {
        config.insert(
            opt::PLUGINS_DIR.name,
            std::path::absolute(folder).context("--plugins-dir")?.display().to_string(),
        );
    }
    Ok(())
}

impl Plan {
    pub fn new(dir: &ConfigDir, devices: &Devices, master: Master) -> anyhow::Result<Self> {
        let file = dir.read()?;
        let mut config = file.clone().unwrap_or_default();
        let named = devices.proxyid.clone().or(opt::ID.read(&config)?);
        let (id, mut inventory) = match (&devices.inventory, &devices.proxytype, named) {
            (Some(file), _, named) => {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                (named.unwrap_or(stem), inventory::read(file)?)
            }
            (None, Some(proxytype), named) => only(devices.entry(named.as_deref(), proxytype)?),
            (None, None, Some(id)) => only(Entry { id, ..Entry::default() }),
            (None, None, None) => bail!(usage(
                "no device is named. Give --proxyid ID for one that a master or the config describes, \
                 --proxytype DRIVER --host HOST for one of your own, or --inventory FILE"
            )),
        };
        opts::check_id(&id)?;
        config.extend(config::read_overlay(&dir.path(), &config, &id)?);
        // It is written over below, and a slip in it must not pass for `remote`.
        opt::FILE_CLIENT.read(&config)?;
        // Whoever answers to the name `salt` would get to command devices whose logins are on this machine.
        let forgoes_salt = matches!(master, Master::Allowed(None))
            && file.is_some()
            && devices.are_given()
            && !names_master(&config)
            && !opts::is_masterless(&config);
        let masterless = match master {
            Master::Never => true,
            Master::Allowed(None) => forgoes_salt || file.is_none() || opts::is_masterless(&config),
            Master::Allowed(Some(host)) => {
                config.insert(opt::MASTER.name, host);
                if opt::MASTER_TYPE.get(&config) == "disable" {
                    config.remove(opt::MASTER_TYPE.name);
                }
                false
            }
        };
        config.insert(opt::FILE_CLIENT.name, if masterless { "local" } else { "remote" });
        set_plugins_dir(&mut config, devices.plugins_dir.as_deref())?;
        let place = || format!("in the configuration under {}", dir.path().display());
        let in_system =
            || Folders::resolve(config.clone(), &dir.path(), &id, &Layout::System).with_context(place);
        // Earlier releases dialled it, and so kept such a host's pinned keys and undos in the system's folders.
        let layout = if forgoes_salt && in_system()?.0.has_had_master() {
            Layout::System
        } else {
            let from_file = if file.is_some() { Some(&config) } else { None };
            layout(from_file, masterless)?
        };
        let (folders, opts) = Folders::reserve(config, &dir.path(), &id, &layout).with_context(place)?;
        let (functions, states) = (functions(), proxyhost_states::states());
        opts::check_functions(&opts, &opts, &id, &Builtin::names(&functions), &Builtin::names(&states))
            .with_context(place)?;
        if devices.inventory.is_some() && opt::PROXY.given(&opts).is_some_and(Value::is_truthy) {
            let note = "The config's 'proxy' describes one device, and does not apply to an inventory. \
                        Put what its devices share under 'defaults', or in a column";
            inventory.notes.push(note.into());
        }
        Ok(Self { opts, masterless, layout, folders, inventory, sole: devices.inventory.is_none() })
    }

    pub fn control_socket(&self) -> PathBuf {
        self.socket_in(&opt::SOCK_DIR.get(&self.opts))
    }

    /// Where an earlier release has the socket of a host with this id, whatever its config.
    pub fn common_socket(&self) -> PathBuf {
        self.socket_in(&self.folders.common_sock_dir())
    }

    fn socket_in(&self, sock_dir: &Path) -> PathBuf {
        sock_dir.join(SOCKET_FOLDER).join(format!("{}.sock", opt::ID.get(&self.opts).unwrap_or_default()))
    }

    /// To be called before anything stored is read.
    pub fn move_in(&mut self) -> anyhow::Result<()> {
        self.folders.move_in(&mut self.opts)
    }

    /// An empty fleet, and its link if it has a master. See [`Setup::lasting`].
    pub async fn fleet(&self, lasting: bool) -> anyhow::Result<(Arc<Fleet>, Option<Arc<Link>>)> {
        let link = if self.masterless { None } else { Some(Link::new(&self.opts)?) };
        let upstream: Arc<dyn Upstream> = match &link {
            Some(link) => link.clone(),
            None => Arc::new(Masterless::new(&self.opts)?),
        };
        let setup = Setup {
            opts: self.opts.clone(),
            upstream,
            runtime: proxyhost_wasm::Runtime::new(&self.opts, lasting)?,
            bundled: proxyhost_wasm::bundled(),
            builtins: functions(),
            states: proxyhost_states::states(),
            lasting,
        };
        Ok((Fleet::new(setup).await?, link))
    }
}

/// The cache of compiled plugins for a command that has no config, or must write nothing beside it.
pub fn user_compiled_dir() -> Option<PathBuf> {
    let opts = opts::resolve(Map::new(), Path::new("."), "proxyhost", &Layout::user().ok()?).ok()?;
    opt::COMPILED_DIR.get(&opts)
}

fn functions() -> Vec<Builtin> {
    proxyhost_builtins::all().into_iter().chain(proxyhost_states::functions()).collect()
}

fn only(entry: Entry) -> (String, Inventory) {
    (entry.id.clone(), Inventory { devices: vec![entry], ..Inventory::default() })
}

/// The folders of every environment in `file_roots` or `pillar_roots`.
pub fn roots(opts: &Map, option: opt::Opt<Map>) -> Vec<PathBuf> {
    let mut all = Vec::new();
    for folders in option.get(opts).values() {
        let folders = folders.as_list().unwrap_or(std::slice::from_ref(folders));
        all.extend(folders.iter().map(|folder| PathBuf::from(folder.to_string())));
    }
    all
}
