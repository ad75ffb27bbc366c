//! The seam to the sandbox. Core decides what runs and what it may do; the runtime runs it.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_types::{Manifest, Map, Result, Value};

use crate::Host;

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
    /// Its folder, such as `modules` for `_modules`. Empty for a file that is loose in `plugins_dir`.
    pub form: &'static str,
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

    /// Where the transports would connect with these `proxy` settings, in one spelling. `None` if nowhere.
    async fn endpoint(&self, settings: &Map) -> Option<String>;
}

/// Compiled code, shared by every device that uses it.
pub trait Plugin: Send + Sync {
    fn manifest(&self) -> &Manifest;

    /// Whether it exports the lifecycle.
    fn is_driver(&self) -> bool;

    /// A Python module has no manifest of needs, so it counts as asking for whatever it is granted.
    fn is_python(&self) -> bool {
        false
    }

    /// If its functions depend on the device, the modules that they may belong to.
    /// A call of kind `offer` then gives a manifest that lists them.
    fn may_offer(&self) -> &[String] {
        &[]
    }

    /// A place for this plugin on one device. It costs nothing until its first call.
    fn guest(&self) -> Box<dyn Guest>;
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
    async fn call(&mut self, host: Host, call: Call) -> Result<Value>;

    fn health(&self) -> Health;

    /// Drops the instance and its channels, but keeps the connections.
    fn discard(&mut self);

    /// Drops the instance and logs out of every connection.
    async fn close(&mut self);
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
    Invoke { kind: String, name: String, args: Map },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// Its memory has grown enough to be worth a new instance, since WASM never gives memory back.
    Grown,
    /// There is no instance: the next call to a driver must be `Init`.
    Gone,
}
