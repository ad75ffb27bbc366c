//! Renders configs for `proxyhost plugin test`, from a script's files, pillar and grains.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_render::config::{self, File, Files};
use proxyhost_render::{Host, Lane};
use proxyhost_types::{Args, Error, Export, Kind, Map, Result, Value, map};

pub struct Templates {
    opts: Map,
    files: Map,
}

impl Templates {
    pub fn new(opts: &Map, pillar: &Map, grains: &Map, files: Map) -> Self {
        let mut opts = opts.clone();
        opts.extend(map! { "pillar" => pillar.clone(), "grains" => grains.clone() });
        Self { opts, files }
    }

    /// The arguments as the function gets them.
    pub async fn bind(self: &Arc<Self>, export: &Export, args: Args) -> Result<Map> {
        let mut args = export.signature.bind(args)?;
        if let Some(template) = &export.template {
            config::supply(self.clone(), template, &mut args).await?;
        }
        Ok(args)
    }
}

#[async_trait]
impl Host for Templates {
    fn opts(&self) -> Map {
        self.opts.clone()
    }

    fn has(&self, _kind: &Kind, _name: &str) -> bool {
        true
    }

    fn has_module(&self, _kind: &Kind, _module: &str) -> bool {
        true
    }

    async fn call(&self, _kind: &Kind, name: &str, _args: Args) -> Result<Value> {
        Err(Error::unavailable(format!("a template in a test script cannot call {name}")))
    }

    async fn file(&self, _saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        Ok(self.files.read::<String>(path)?.map(|text| text.into_bytes().into()))
    }

    fn owner(&self) -> &str {
        ""
    }

    fn lane(&self) -> Lane {
        Lane::default()
    }
}

#[async_trait]
impl Files for Templates {
    async fn read_url(&self, url: &str, saltenv: Option<String>) -> Result<Option<File>> {
        let name = url.strip_prefix("salt://").unwrap_or(url).to_owned();
        let saltenv = saltenv.unwrap_or_else(|| "base".to_owned());
        Ok(self.file(&saltenv, &name).await?.map(|bytes| File { name, saltenv, bytes }))
    }
}
