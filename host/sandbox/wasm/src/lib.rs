//! Runs plugins as sandboxed WebAssembly components.
//!
//! This crate does not know which plugin serves which device, nor what has been granted: it asks core.

mod backend;
mod bindings;
mod code;
mod compile;
mod datagram;
mod engine;
mod environment;
mod guest;
mod handles;
mod imports;
mod instance;
mod limits;
mod log;
mod plugin;
mod python;
mod room;
mod supervise;
#[cfg(test)]
mod tests;
pub mod transport;
pub mod trust;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use proxyhost_core::Source;
use proxyhost_net::{Connections, Endpoint, Network};
use proxyhost_options as opt;
use proxyhost_types::{Error, Map};

use backend::Backend;
pub use environment::{Environment, Tree};
pub use guest::Guest;
pub use plugin::Plugin;
pub use python::ALL_PYTHON;

/// The plugins inside the binary, as each one's stem and bytes.
pub fn bundled() -> &'static [(&'static str, &'static [u8])] {
    // As a plain expression, all the bytes would be copied into each crate that inlines this function.
    static BUNDLED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
    BUNDLED
}

pub struct Runtime {
    optimising: Backend,
    /// For the bundled plugins of a single command.
    baseline: Option<Backend>,
    network: Arc<Network>,
    trust: trust::Trust,
    python: python::Interpreter,
}

impl Runtime {
    /// `opts` is the Salt config. Without `compiled_dir`, nothing is cached.
    ///
    /// A process that is not `lasting` would spend longer optimising a bundled plugin than running it, so it does not.
    pub fn new(opts: &Map, lasting: bool) -> Result<Arc<Self>> {
        let trust = trust::Trust::from_config(opts)?;
        let cache = opt::COMPILED_DIR.read(opts)?;
        let compiler = compile::Compiler::new(cache, lasting);
        let baseline = if lasting { None } else { engine::baseline() };
        Ok(Arc::new(Self {
            optimising: Backend::new(engine::engine()?, &compiler)?,
            baseline: baseline.map(|engine| Backend::new(engine, &compiler)).transpose()?,
            python: python::Interpreter::new(opts, compiler)?,
            network: Network::new(opts)?,
            trust,
        }))
    }

    /// A transfer gathers no output, so it needs no room for any.
    fn for_transfer(&self) -> Connections {
        Connections::new(self.network.clone(), 0)
    }

    /// Leaves the native code of a new Python runtime where a host with these options will find it.
    pub async fn precompile_python(&self, bytes: Arc<[u8]>) -> Result<()> {
        self.python.compile(bytes).await.map(drop)
    }

    /// [`proxyhost_core::Runtime::load`], for a caller that brings its own [`Environment`].
    pub async fn plugin(&self, source: Source) -> Result<Plugin> {
        // A half-copied file is named as that, and not as a forgery. The compiler sees nothing untrusted.
        compile::check_shape(&source.bytes)?;
        if !source.bundled {
            self.trust.check(&source.bytes, source.signature.as_deref())?;
        }
        // The baseline compiler lacks parts of WebAssembly that another plugin may use.
        let backend = match &self.baseline {
            Some(baseline) if source.bundled => baseline,
            _ => &self.optimising,
        };
        Plugin::new(backend.code(source.bytes).await?, &self.network).await
    }
}

#[async_trait]
impl proxyhost_core::Runtime for Runtime {
    async fn load(&self, source: Source) -> Result<Arc<dyn proxyhost_core::Plugin>> {
        Ok(match &source.python {
            Some(python) => {
                Arc::new(self.python.load(&source.name, python, &self.trust, &self.network).await?)
            }
            None => Arc::new(self.plugin(source).await?),
        })
    }

    fn room_for_instances(&self) -> usize {
        room::ROOM.most_standing()
    }

    async fn endpoint(&self, settings: &Map) -> Option<String> {
        device(settings.clone()).location().await
    }

    async fn upload(
        &self,
        settings: Map,
        items: &[(String, Option<PathBuf>)],
        remote: &str,
        options: &Map,
    ) -> Result<(), Error> {
        self.for_transfer().upload(&device(settings), items, remote, options).await
    }

    async fn download(
        &self,
        settings: Map,
        remote: &str,
        local: PathBuf,
        options: &Map,
    ) -> Result<(), Error> {
        self.for_transfer().download(&device(settings), remote, local, options).await
    }
}

fn device(settings: Map) -> Endpoint {
    Endpoint { name: "device".into(), settings }
}
