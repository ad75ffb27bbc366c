//! A context as the world of a template. Every call and value passes through it, so a guest gains nothing.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_render::Lane;
use proxyhost_types::{Args, Error, Map, Result, Value};

use crate::Context;
use crate::function::module_of;

impl Context {
    /// For rendering what the device itself waits for: its pillar, and the top file that leads to its driver.
    /// Functions then run as on a master, with no driver, and none may start that same work again.
    pub(crate) fn detached(mut self) -> Self {
        self.overlay.detached = true;
        self
    }

    pub(crate) fn check_attached(&self, what: &str) -> Result<()> {
        match self.overlay.detached {
            true => Err(Error::reentrant(format!("a pillar or top file cannot {what}"))),
            false => Ok(()),
        }
    }
}

#[async_trait]
impl proxyhost_render::Host for Context {
    fn opts(&self) -> Map {
        Context::opts(self)
    }

    async fn ready(&self) -> Result<()> {
        self.require_facts_for_template().await
    }

    async fn ready_for_config(&self) -> Result<()> {
        self.require_driver_grains("a config template").await
    }

    fn failed(&self, error: &Error) {
        if let Some(sandbox) = &self.sandbox {
            sandbox.note(error);
        }
    }

    fn has(&self, kind: &str, name: &str) -> bool {
        // Any other failure, such as a device that is not ready, is for the call to report.
        !matches!(self.resolve(kind, name), Err(error) if error.code == proxyhost_types::Code::Unavailable)
            || (kind == "proxy" && matches!(name.rsplit('.').next(), Some("ping" | "grains")))
            || !self.unasked(Some(module_of(name))).is_empty()
    }

    async fn prepare(&self, name: &str) -> Result<()> {
        Context::prepare(self, Some(module_of(name))).await;
        Ok(())
    }

    fn has_module(&self, kind: &str, module: &str) -> bool {
        let is_its = |name: &String| module_of(name) == module;
        let (catalog, facts, driver) =
            (self.fleet.catalog.active(), self.device.facts(), self.device.plugin());
        let mut plugins = self.modules(&catalog, &facts).chain(driver);
        kind == "proxy"
            || self.fleet.builtins.get(kind).is_some_and(|table| table.keys().any(is_its))
            || plugins.any(|plugin| plugin.exports_of(kind).any(|export| is_its(&export.signature.name)))
            || !self.unasked(Some(module)).is_empty()
    }

    async fn call(&self, kind: &str, name: &str, args: Args) -> Result<Value> {
        self.call_kind(kind, name, args).await
    }

    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.shared_file(saltenv, path).await
    }

    fn lane(&self) -> Lane {
        Lane { group: if self.overlay.detached { 2 } else { self.in_driver.into() }, depth: self.chain.len() }
    }
}
