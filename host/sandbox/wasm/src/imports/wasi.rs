//! WASI 0.2, with clocks, randomness, the log and the granted folders, and nothing else.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use proxyhost_core::Folder;
use proxyhost_types::{Error, Result};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::State;
use super::system::MOST_RANDOM_BYTES;
use crate::Environment;
use crate::log::Log;

pub struct Wasi {
    context: WasiCtx,
    /// As they were granted when the instance began.
    pub folders: Vec<(String, Folder)>,
    current: Current,
}

/// The environment of the running call, for streams that outlive it.
type Current = Arc<Mutex<Weak<dyn Environment>>>;

impl Wasi {
    /// Each granted folder appears as `/NAME`.
    pub fn new(env: &Arc<dyn Environment>, log: &Arc<Mutex<Log>>) -> Result<Self> {
        let (current, folders) = (Arc::new(Mutex::new(Arc::downgrade(env))), env.folders());
        let stream = |level| ToLog { level, current: current.clone(), log: log.clone() };
        let mut builder = sealed();
        builder.stdout(stream("info")).stderr(stream("warning"));
        for (name, Folder { path, writable }) in &folders {
            let permissions = if *writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            let unusable = |error| Error::execution(format!("the folder '{name}' cannot be opened: {error}"));
            builder.preopened_dir(path, format!("/{name}"), permissions).map_err(unusable)?;
        }
        Ok(Self { context: builder.build(), folders, current })
    }

    pub fn begin_call(&self, env: &Arc<dyn Environment>) {
        *self.current.lock() = Arc::downgrade(env);
    }
}

fn sealed() -> WasiCtxBuilder {
    let mut builder = WasiCtxBuilder::new();
    builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    builder.max_random_size(MOST_RANDOM_BYTES.into());
    builder
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // A guest that imports WASI has had its context from the start.
        let wasi = self.wasi.get_or_insert_with(|| {
            let current = Arc::new(Mutex::new(Arc::downgrade(&self.env)));
            Box::new(Wasi { context: sealed().build(), folders: Vec::new(), current })
        });
        WasiCtxView { ctx: &mut wasi.context, table: &mut self.table }
    }
}

#[derive(Clone)]
struct ToLog {
    level: &'static str,
    current: Current,
    log: Arc<Mutex<Log>>,
}

impl IsTerminal for ToLog {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for ToLog {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait]
impl Pollable for ToLog {
    async fn ready(&mut self) {}
}

impl OutputStream for ToLog {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let Some(env) = self.current.lock().upgrade() else { return Ok(()) };
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines().filter(|line| !line.is_empty());
        let written = lines.try_for_each(|line| self.log.lock().write(&*env, self.level, line));
        written.map_err(|limit| StreamError::Trap(limit.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
