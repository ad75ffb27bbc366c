//! The seam to the sandbox. Core decides what runs and what it may do; the runtime runs it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_types::{Args, Kind, Manifest, Map, Result, Value};

use crate::config::{Folder, Form, Limits};

/// A plugin's file, not yet trusted.
#[derive(Clone)]
pub struct Source {
    /// The file's stem, which is the plugin's name in grants and messages.
    pub name: String,
    pub bytes: Arc<[u8]>,
    /// The contents of `NAME.wasm.sig`, if there is one.
    pub signature: Option<Vec<u8>>,
    /// Part of the binary, so it needs no signature.
    pub bundled: bool,
    /// For a `.py` file.
    pub python: Option<Arc<Python>>,
}

impl Source {
    pub fn new(name: &str, bytes: impl Into<Arc<[u8]>>, signature: Option<Vec<u8>>) -> Self {
        Self { name: name.to_owned(), bytes: bytes.into(), signature, bundled: false, python: None }
    }
}

/// A Python module's own file, and then the site's other files that it may import.
pub struct Python {
    pub files: Vec<PythonFile>,
}

#[derive(Clone)]
pub struct PythonFile {
    /// `None` for a file that is loose in `plugins_dir`.
    pub form: Option<Form>,
    /// Its path in that folder, with dots and without `.py`.
    pub name: String,
    pub place: String,
    pub bytes: Arc<[u8]>,
    pub signature: Option<Vec<u8>>,
}

#[async_trait]
pub trait Runtime: Send + Sync {
    /// Checks the signature, compiles, links and reads the manifest. The caller adds the file's name to an error.
    async fn load(&self, source: Source) -> anyhow::Result<Arc<dyn Plugin>>;

    /// How many instances can stand at once, within the machine's limits.
    fn room_for_instances(&self) -> usize;

    /// Where the transports would connect with these `proxy` settings, in one spelling. `None` if nowhere.
    async fn endpoint(&self, settings: &Map) -> Option<String>;

    /// Sends files to the SSH server of these settings. Each item is a name with its local file, or a folder, which
    /// has none and comes just before what it holds. The options are the transport's.
    async fn upload(
        &self,
        settings: Map,
        items: &[(String, Option<PathBuf>)],
        remote: &str,
        options: &Map,
    ) -> Result<()>;

    /// Fetches a file or a folder from that server.
    async fn download(&self, settings: Map, remote: &str, local: PathBuf, options: &Map) -> Result<()>;
}

/// Compiled code, shared by every device that uses it.
pub trait Plugin: Send + Sync {
    fn manifest(&self) -> &Manifest;

    /// Whether it exports the lifecycle.
    fn is_driver(&self) -> bool;

    /// How its runtime's plugins differ from those that are compiled for the WIT.
    fn conventions(&self) -> Conventions {
        Conventions::default()
    }

    /// What it may offer, if its functions depend on the device.
    /// A call of [`Kind::Offer`] then gives a manifest that lists them.
    fn may_offer(&self) -> Option<&Offering> {
        None
    }

    /// A place for this plugin on one device. It costs nothing until its first call.
    fn guest(&self) -> Box<dyn Guest>;
}

/// What a runtime declares about its plugins. The default suits one that states its needs in a manifest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    /// A name in `plugin_grants` whose grant holds for each of these plugins, beside what it has under its own.
    pub shared_grant: Option<&'static str>,
    /// It cannot state its needs, so it counts as asking for every secret and folder that it is granted.
    pub needs_what_is_granted: bool,
    /// It logs in by itself, so the host does not know what its settings mean.
    pub makes_own_logins: bool,
    /// A driver's `ping` and `grains` are functions like any other, and may return anything.
    pub exports_lifecycle: bool,
    /// A driver's functions that another plugin may call only with a grant.
    pub guarded_functions: &'static [&'static str],
    /// The key of `__context__` that is forgotten when Salt would reload its modules.
    pub context_until_reload: Option<&'static str>,
}

/// The modules that a plugin's functions may belong to, before it has been asked about a device.
#[derive(Clone, Debug)]
pub struct Offering {
    pub kind: Kind,
    pub modules: Vec<String>,
}

/// One device's connections for one plugin, and the instance that is using them.
///
/// The connections outlive an instance. Dropping the guest drops both.
#[async_trait]
pub trait Guest: Send {
    /// Runs one export, in a new instance if there is none.
    ///
    /// It enforces `host.limits()` and `host.wall_time()`, and ends soon after `host.cancelled()`.
    /// A trap is an error, after which the instance is gone. If the future is dropped, so is the instance.
    async fn call(&mut self, host: Arc<dyn Host>, call: Call) -> Result<Value>;

    fn health(&self) -> Health;

    /// Waits for the room for one call that no other guest has made. It is held until the result is dropped.
    async fn admit(&mut self) -> Result<Box<dyn Send + Sync>>;

    /// Claims the room to keep an instance between calls, until the guest is dropped.
    fn stand(&mut self) -> Result<()>;

    /// Drops the idle instance of a stateless driver. The next call runs `init` in a new one first.
    fn rest(&mut self);

    /// Drops the instance and its channels, but keeps the connections.
    fn discard(&mut self);

    /// Drops the instance and logs out of every connection.
    async fn close(&mut self);
}

/// What a guest sees of its device during one call, and may ask for. Every answer has passed the sandbox's checks.
#[async_trait]
pub trait Host: Send + Sync {
    fn plugin_name(&self) -> &str;

    fn device_id(&self) -> &str;

    fn is_driver(&self) -> bool;

    /// For a driver: what is to hear of the keys that the device shows.
    fn peer(&self) -> Option<Arc<dyn KeyWatcher>>;

    fn limits(&self) -> &Limits;

    /// How long this call may take, and the key of that limit.
    fn wall_time(&self) -> (Duration, &'static str);

    /// The full name of the setting that changes a limit, given its key, such as `memory_mb`.
    fn limit_setting(&self, key: &str) -> String;

    /// Ends when the job is killed or the device is stopped.
    async fn cancelled(&self);

    /// `__salt__` and `__proxy__`. The callee runs in a task of its own, off the guest's small stack.
    async fn call(&self, kind: Kind, name: String, args: Args) -> Result<Value>;

    /// This call, with `test` on for whatever it calls.
    fn rehearsing(&self) -> Arc<dyn Host>;

    /// Whether the device has a function.
    async fn has(&self, kind: Kind, name: String) -> Result<bool>;

    /// The full names of the device's functions of a kind.
    async fn function_names(&self, kind: Kind) -> Result<Value>;

    /// Does on another thread what would take long in [`Host::pillar`].
    async fn prepare_pillar(&self, path: &[String]);

    fn pillar(&self, path: &[String]) -> Option<Value>;

    fn grains(&self, path: &[String]) -> Option<Value>;

    fn opts(&self, path: &[String]) -> Option<Value>;

    /// The grants that decide which credentials it is shown.
    fn granted_paths(&self) -> Vec<String>;

    /// If the value is withheld, this is a use of it: the call will fail, whatever the guest does next.
    fn note_use(&self, value: &Value);

    /// Refuses to send or write anything that a withheld value may have shaped.
    fn check_outgoing(&self, to_device: bool, data: &[u8]) -> Result<()>;

    /// The outcome of the call, unless it has used a withheld value or, with `is_return`, hands one back.
    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value>;

    /// A value of `__context__`, packed as it was stored.
    fn get_context(&self, key: &str) -> Option<Vec<u8>>;

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()>;

    /// The settings of an endpoint, credentials included. They are for the transport, never for the guest.
    fn endpoint(&self, transport: &str, name: &str) -> Result<Map>;

    /// The device's settings and the granted endpoints, credentials included, for a guest that names URLs.
    fn endpoints(&self) -> (Map, &Map);

    /// A credential from the device's `proxy` settings.
    fn secret(&self, name: &str) -> Result<String>;

    fn folder(&self, name: &str, write: bool) -> Result<Folder>;

    /// Every folder that is both needed and granted.
    fn folders(&self) -> Vec<(String, Folder)>;

    /// Logs a guest's line, less any credential in it. The caller limits the rate.
    fn log(&self, level: &str, message: &str);
}

/// Hears of each host key or certificate that a driver's connections are shown.
pub trait KeyWatcher: Send + Sync {
    /// The error refuses the connection: a call that reconnects must not go on with another device.
    fn shows(&self, protocol: &str, fingerprint: &str) -> Result<()>;
}

/// An export, with what it gives.
#[derive(Clone, Debug)]
pub enum Call {
    /// Nil. The settings hold no credentials.
    Init(Map),
    /// A boolean, or nil if the driver cannot tell.
    Alive,
    /// A boolean.
    Ping,
    /// A map.
    Grains,
    /// Nil.
    Shutdown,
    /// The arguments are already bound.
    Invoke { kind: Kind, name: String, args: Map },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// Its memory has grown enough to be worth a new instance, since WASM never gives memory back.
    Grown,
    /// There is no instance: the next call to a driver must be `Init`.
    Gone,
}
