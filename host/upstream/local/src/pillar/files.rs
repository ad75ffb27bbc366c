//! The files of `pillar_roots`, rendered for one device.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_core::Context;
use proxyhost_render::{FleetFile, Host, Lane};
use proxyhost_types::{Args, Kind, Map, Result, Value};

use crate::roots::Roots;

/// The world of a pillar file: the device's context, with `pillar_roots` for its imports.
pub struct Files {
    pub cx: Context,
    pub roots: Roots,
}

impl Files {
    /// The first of these files that exists, rendered, with its path.
    pub async fn render(
        self: &Arc<Self>,
        env: &str,
        paths: &[String],
        sls: &str,
        context: &Map,
    ) -> Result<Option<(String, Value)>> {
        for path in paths {
            let Some(bytes) = self.file(env, path).await? else { continue };
            let (name, context) = (path.clone(), context.clone());
            let file = FleetFile { name, saltenv: env.into(), bytes, sls: Some(sls.into()), context };
            let data = proxyhost_render::fleet_data(self.clone(), file)
                .await
                .map_err(proxyhost_render::without_excerpt)?;
            return Ok(Some((path.clone(), data)));
        }
        Ok(None)
    }
}

#[async_trait]
impl Host for Files {
    fn opts(&self) -> Map {
        self.cx.opts()
    }

    fn has(&self, kind: &Kind, name: &str) -> bool {
        self.cx.has(kind, name)
    }

    fn has_module(&self, kind: &Kind, module: &str) -> bool {
        self.cx.has_module(kind, module)
    }

    async fn call(&self, kind: &Kind, name: &str, args: Args) -> Result<Value> {
        self.cx.call_kind(kind, name, args).await
    }

    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.roots.read_shared(saltenv, path).await
    }

    fn owner(&self) -> &str {
        self.cx.id()
    }

    fn lane(&self) -> Lane {
        self.cx.lane()
    }

    fn is_pillar(&self) -> bool {
        true
    }
}

/// The files that an SLS name may stand for.
pub fn paths_of(sls: &str) -> [String; 2] {
    [".sls", "/init.sls"].map(|ending| sls.replace('.', "/") + ending)
}
