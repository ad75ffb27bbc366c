//! What a guest runs in: a device of the fleet, the script of `plugin test`, or nothing at all.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_core::{Folder, Host, Limits, Peer, refuse_unless_carried, refuse_withheld};
use proxyhost_types::{Args, Error, Map, Result, Value};

/// One of Salt's dunder dictionaries that a guest can only read.
#[derive(Clone, Copy)]
pub enum Tree {
    Pillar,
    Grains,
    Opts,
}

impl Tree {
    pub(crate) fn read(self, host: &Host, path: &[String]) -> Option<Value> {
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

    fn peer(&self) -> Option<Arc<Peer>> {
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

#[async_trait]
impl Environment for Host {
    fn subject(&self) -> String {
        format!("plugin {}", self.plugin_name())
    }

    fn limits(&self) -> Limits {
        *Self::limits(self)
    }

    fn wall_time(&self) -> (Duration, &'static str) {
        Self::wall_time(self)
    }

    fn remedy(&self, key: &str) -> String {
        format!("; to allow more, raise {}", self.limit_setting(key))
    }

    async fn cancelled(&self) {
        Self::cancelled(self).await;
    }

    async fn call(&self, kind: String, name: String, args: Args) -> Result<Value> {
        Self::call(self, kind, name, args).await
    }

    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Value> {
        // The import cannot fail, and a guest might put a default in place of what it cannot read.
        tree.read(self, path).inspect(|found| self.note_use(found))
    }

    fn granted_paths(&self) -> Vec<String> {
        Self::granted_paths(self)
    }

    fn check_outgoing(&self, endpoint: Option<&str>, data: &[u8]) -> Result<()> {
        Self::check_outgoing(self, endpoint == Some("device"), data)
    }

    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        Self::conclude(self, outcome, is_return)
    }

    fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        Self::get_context(self, key)
    }

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()> {
        Self::set_context(self, key, packed)
    }

    fn endpoint(&self, transport: &str, name: &str) -> Result<Map> {
        Self::endpoint(self, transport, name)
    }

    fn peer(&self) -> Option<Arc<Peer>> {
        Self::peer(self)
    }

    fn secret(&self, name: &str) -> Result<String> {
        Self::secret(self, name)
    }

    fn folder(&self, name: &str, write: bool) -> Result<Folder> {
        Self::folder(self, name, write)
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        Self::folders(self)
    }

    fn log(&self, level: &str, message: &str) {
        Self::log(self, level, message);
    }
}
