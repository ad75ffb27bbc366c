//! A context as the world of a template. Every call and value passes through it, so a guest gains nothing.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_render::Lane;
use proxyhost_render::config::File;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};

use super::context::Context;
use super::location::{Location, read_local};
use crate::config::module_of;

#[async_trait]
impl proxyhost_render::Host for Context {
    fn opts(&self) -> Map {
        Context::opts(self)
    }

    async fn ready(&self) -> Result<()> {
        self.facts().require_for_template().await
    }

    async fn ready_for_config(&self) -> Result<()> {
        self.facts().require_driver_grains("a config template").await
    }

    fn failed(&self, error: &Error) {
        if let Some(sandbox) = &self.chain().sandbox {
            sandbox.note(error);
        }
    }

    fn has(&self, kind: &Kind, name: &str) -> bool {
        self.functions().may_have(kind, name)
    }

    async fn prepare(&self, name: &str) -> Result<()> {
        Context::prepare(self, Some(module_of(name))).await;
        Ok(())
    }

    fn has_module(&self, kind: &Kind, module: &str) -> bool {
        self.functions().may_have_module(kind, module)
    }

    async fn call(&self, kind: &Kind, name: &str, args: Args) -> Result<Value> {
        self.call_kind(kind, name, args).await
    }

    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.files().served(saltenv, path).await
    }

    fn owner(&self) -> &str {
        self.id()
    }

    fn lane(&self) -> Lane {
        let group = if self.overlay().detached { 2 } else { self.chain().in_driver.into() };
        Lane { group, depth: self.chain().names.len() }
    }
}

#[async_trait]
impl proxyhost_render::config::Files for Context {
    async fn read_url(&self, url: &str, saltenv: Option<String>) -> Result<Option<File>> {
        let files = self.files();
        let (name, saltenv, bytes) = match files.locate(url, saltenv.clone())? {
            Location::Outside => return Ok(None),
            Location::Served { saltenv, path } => {
                let bytes = files.served(&saltenv, &path).await?;
                (path, saltenv, bytes)
            }
            Location::Local(path) => {
                (url.to_owned(), files.choose_saltenv(saltenv)?, read_local(path).await?.map(Arc::from))
            }
        };
        Ok(bytes.map(|bytes| File { name, saltenv, bytes }))
    }
}
