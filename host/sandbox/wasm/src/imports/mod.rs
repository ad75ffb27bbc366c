//! The WIT's imports, and the state that they share.
//!
//! They run on the guest's fiber, whose stack is small and stays as large as it has ever been.
//! So anything deep, such as SSH or TLS, runs in a task of its own.

mod files;
mod management;
mod network;
mod salt;
mod system;
mod terminal;
mod text;
pub mod wasi;

use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Error, FromValue, Result, msgpack};
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker, ResourceTable};

use crate::Environment;
use crate::bindings::{Proxy, wit};
use crate::limits::{Limit, Memory};
use crate::log::Log;
use crate::transport::Transports;

/// What each value counts for against the limit on replies. One byte on the wire is 32 in the host.
const BYTES_PER_VALUE: usize = 8;

/// A store's data.
pub struct State {
    pub env: Arc<dyn Environment>,
    pub transports: Option<Arc<dyn Transports>>,
    pub log: Arc<Mutex<Log>>,
    pub table: ResourceTable,
    pub memory: Memory,
    /// What the guest said just before it trapped.
    pub panic: Option<String>,
    /// Only for a guest that imports WASI.
    pub wasi: Option<Box<wasi::Wasi>>,
}

impl wit::types::Host for State {}

pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    Proxy::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    Ok(linker)
}

/// Reads a value that came from a guest.
pub fn unpack<T: FromValue>(packed: &[u8], env: &dyn Environment) -> Result<T> {
    let limit = env.limits().reply;
    if packed.len() > limit {
        return Err(Limit::Reply.error(env));
    }
    let blame = |why| Error::exception(format!("{} passed a bad value: {why}", env.subject()));
    let most_values = limit / BYTES_PER_VALUE;
    let value = msgpack::decode_at_most(packed, most_values).map_err(|error| {
        // Each value takes a byte at least, so a higher limit cannot help anything shorter.
        let remedy = if packed.len() > most_values { env.remedy("reply_mb") } else { String::new() };
        blame(error.message + &remedy)
    })?;
    T::from_value(value).map_err(|error| blame(format!("it {error}")))
}
