//! An engine with all that is tied to it: code that one engine compiled cannot be linked or timed by another.

use std::sync::Arc;

use anyhow::{Context, Result};
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::code::Code;
use crate::compile::Compiler;
use crate::engine::Ticker;
use crate::imports::{self, State};

pub struct Backend {
    compiler: Compiler,
    linker: Linker<State>,
    ticker: Arc<Ticker>,
}

impl Backend {
    pub fn new(engine: Engine, compiler: &Compiler) -> Result<Self> {
        Ok(Self {
            compiler: compiler.clone(),
            linker: imports::linker(&engine)?,
            ticker: Arc::new(Ticker::start(engine).context("cannot start a thread")?),
        })
    }

    /// Also leaves the native code in the cache.
    pub async fn code(&self, bytes: Arc<[u8]>) -> Result<Code> {
        let component = self.compiler.compile(self.linker.engine(), bytes).await?;
        Code::link(&component, &self.linker, self.ticker.clone())
    }
}
