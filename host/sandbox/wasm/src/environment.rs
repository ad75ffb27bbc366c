//! What a guest runs in: a device of the fleet, the script of `plugin test`, or nothing at all.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_core::{Folder, Host, KeyWatcher, Limits, refuse_unless_carried, refuse_withheld};
use proxyhost_types::{Args, Error, Map, Result, Value};

/// One of Salt's dunder dictionaries that a guest can only read.
#[derive(Clone, Copy)]
pub enum Tree {
    Pillar,
    Grains,
    Opts,
}

impl Tree {
    pub(crate) fn read(self, host: &dyn Host, path: &[String]) -> Option<Value> {
        match self {
            Self::Pillar => host.pillar(path),
            Self::Grains => host.grains(path),
            Self::Opts => host.opts(path),
        }
    }
}

/// The other side of one call into a guest; [`Host`] documents each method. The defaults grant nothing.
#[async_trait]
pub trait Environment: Send + Sync {
    /// What messages call the guest, such as `plugin acme`.
    fn subject(&self) -> String {
        "the plugin".into()
    }

    /// Whose share of the threads the guest's work uses: the device's id, if there is one.
    fn owner(&self) -> &str {
        ""
    }

    fn limits(&self) -> Limits {
        Limits::default()
    }

    fn wall_time(&self) -> (Duration, &'static str) {
        (Duration::from_secs(30), "wall_seconds")
    }

    /// The end of a message about a limit, given the limit's key.
    fn remedy(&self, _key: &str) -> String {
        String::new()
    }

    async fn cancelled(&self) {
        std::future::pending().await
    }

    async fn call(&self, _kind: String, _name: String, _args: Args) -> Result<Value> {
        Err(no_device())
    }

    async fn prepare_pillar(&self, _path: &[String]) {}

    fn lookup(&self, _tree: Tree, _path: &[String]) -> Option<Value> {
        None
    }

    fn granted_paths(&self) -> Vec<String> {
        Vec::new()
    }

    /// `endpoint` is `None` for a file.
    fn check_outgoing(&self, _endpoint: Option<&str>, data: &[u8]) -> Result<()> {
        refuse_withheld(data)
    }

    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        let value = outcome?;
        if is_return {
            let shown =
                || [Tree::Pillar, Tree::Opts].into_iter().map(|tree| self.lookup(tree, &[])).collect();
            refuse_unless_carried(&value, shown)?;
        }
        Ok(value)
    }

    fn get_context(&self, _key: &str) -> Option<Vec<u8>> {
        None
    }

    fn set_context(&self, _key: &str, _packed: Option<Vec<u8>>) -> Result<()> {
        Err(no_device())
    }

    fn endpoint(&self, _transport: &str, _name: &str) -> Result<Map> {
        Err(no_device())
    }

    fn peer(&self) -> Option<Arc<dyn KeyWatcher>> {
        None
    }

    fn secret(&self, _name: &str) -> Result<String> {
        Err(no_device())
    }

    fn folder(&self, _name: &str, _write: bool) -> Result<Folder> {
        Err(no_device())
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        Vec::new()
    }

    fn log(&self, _level: &str, _message: &str) {}
}

fn no_device() -> Error {
    Error::denied("there is no device here")
}

/// Where `describe` runs, and what an instance holds between calls.
pub(crate) struct Nowhere;

impl Environment for Nowhere {
    fn limits(&self) -> Limits {
        // No grant applies yet, so there is room for the largest interpreter to start.
        Limits { memory: 256 << 20, cpu: Duration::from_secs(5), ..Limits::default() }
    }
}

/// A device of the fleet.
pub(crate) struct OnDevice(pub Arc<dyn Host>);

#[async_trait]
impl Environment for OnDevice {
    fn subject(&self) -> String {
        format!("plugin {}", self.0.plugin_name())
    }

    fn owner(&self) -> &str {
        self.0.device_id()
    }

    fn limits(&self) -> Limits {
        *self.0.limits()
    }

    fn wall_time(&self) -> (Duration, &'static str) {
        self.0.wall_time()
    }

    fn remedy(&self, key: &str) -> String {
        format!("; to allow more, raise {}", self.0.limit_setting(key))
    }

    async fn cancelled(&self) {
        self.0.cancelled().await;
    }

    async fn call(&self, kind: String, name: String, args: Args) -> Result<Value> {
        self.0.call(kind.as_str().into(), name, args).await
    }

    async fn prepare_pillar(&self, path: &[String]) {
        self.0.prepare_pillar(path).await;
    }

    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Value> {
        // The import cannot fail, and a guest might put a default in place of what it cannot read.
        tree.read(&*self.0, path).inspect(|found| self.0.note_use(found))
    }

    fn granted_paths(&self) -> Vec<String> {
        self.0.granted_paths()
    }

    fn check_outgoing(&self, endpoint: Option<&str>, data: &[u8]) -> Result<()> {
        self.0.check_outgoing(endpoint == Some("device"), data)
    }

    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        self.0.conclude(outcome, is_return)
    }

    fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        self.0.get_context(key)
    }

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()> {
        self.0.set_context(key, packed)
    }

    fn endpoint(&self, transport: &str, name: &str) -> Result<Map> {
        self.0.endpoint(transport, name)
    }

    fn peer(&self) -> Option<Arc<dyn KeyWatcher>> {
        self.0.peer()
    }

    fn secret(&self, name: &str) -> Result<String> {
        self.0.secret(name)
    }

    fn folder(&self, name: &str, write: bool) -> Result<Folder> {
        self.0.folder(name, write)
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        self.0.folders()
    }

    fn log(&self, level: &str, message: &str) {
        self.0.log(level, message);
    }
}
