//! Where the contents of a managed file come from.

use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_builtins::rendering::{self, Template};
use proxyhost_core::Context;
use proxyhost_types::{Error, FromValue, Map, Result, Value};

use super::disk::Disk;
use crate::outcome::items;
use crate::place::Place;

pub struct Source {
    /// As the state gave it.
    pub url: String,
    /// Its path under `salt://`, or on the disk.
    pub path: String,
    pub saltenv: String,
    pub bytes: Arc<[u8]>,
    is_from_device: bool,
}

impl Source {
    pub fn template(self, context: Map) -> Result<Template> {
        if self.is_from_device {
            return Err(Error::execution(format!(
                "The source {} is a file on the device, and a template would run on the proxy's machine. Serve it \
                 from salt://",
                self.url
            )));
        }
        let text = rendering::decode(&self.path, &self.bytes)?;
        Ok(Template { name: self.path, saltenv: self.saltenv, text, sls: None, context })
    }
}

/// The first of `sources` that exists. A plain path is on `disk`.
pub async fn first(cx: &Context, disk: &dyn Disk, sources: Value, saltenv: &str) -> Result<Source> {
    let several = sources.as_list().is_some();
    for url in
        Vec::<String>::from_value(sources).map_err(|error| Error::execution(format!("'source' {error}")))?
    {
        match fetch(cx, disk, &url, saltenv).await? {
            Some(source) => return Ok(source),
            None if several => {}
            None if url.starts_with("salt://") => {
                return Err(Error::execution(format!("Source file {url} not found in saltenv '{saltenv}'")));
            }
            None if disk.place() == Place::Device => {
                return Err(Error::execution(format!(
                    "Source file {} does not exist on the device; to copy a file to the device, serve it from salt://",
                    url.trim_start_matches("file://")
                )));
            }
            None => {
                return Err(Error::execution(format!(
                    "Local file source {} does not exist",
                    url.trim_start_matches("file://")
                )));
            }
        }
    }
    Err(Error::execution("none of the specified sources were found"))
}

async fn fetch(cx: &Context, disk: &dyn Disk, url: &str, saltenv: &str) -> Result<Option<Source>> {
    let (path, saltenv, bytes) = match url.split_once("://").unwrap_or(("file", url)) {
        ("salt", path) => {
            let (path, saltenv) = path.split_once("?saltenv=").unwrap_or((path, saltenv));
            let path = path.trim_start_matches('/');
            (path, saltenv, rendering::fetch(cx, saltenv, path).await?)
        }
        ("file", path) => {
            let full = PathBuf::from(disk.expand(path).await?);
            if disk.followed(&full).await?.is_none() {
                return Ok(None);
            }
            (path, saltenv, Some(disk.read(&full).await?.into()))
        }
        // The rest of the URL may hold a password.
        (scheme, _) => {
            return Err(Error::execution(format!(
                "proxyhost does not support {scheme}:// sources; use salt://"
            )));
        }
    };
    let is_from_device = disk.place() == Place::Device && !url.starts_with("salt://");
    Ok(bytes.map(|bytes| Source {
        url: url.into(),
        path: path.into(),
        saltenv: saltenv.into(),
        bytes,
        is_from_device,
    }))
}

pub async fn render(cx: &Context, engine: &str, template: Template) -> Result<String> {
    rendering::check_engine(engine)?;
    rendering::text(cx, template).await
}

/// The value of `contents_pillar` or `contents_grains`: one key, or a list of keys.
pub fn look_up(tree: &Map, kind: &str, keys: Value, delimiter: &str) -> Result<Value> {
    let find = |key: &Value| {
        tree.lookup(&key.to_string(), delimiter)
            .cloned()
            .ok_or_else(|| Error::invocation(format!("{kind} {key} does not exist")))
    };
    match &keys {
        Value::List(keys) => Ok(keys
            .iter()
            .map(|key| Ok(find(key)?.to_string()))
            .collect::<Result<Vec<_>>>()?
            .join("\n")
            .into()),
        key => find(key),
    }
}

/// Text, or a list of lines, with each line ended by a newline alone.
pub fn lines(contents: &Value, final_newline: bool) -> String {
    let mut text = String::new();
    for part in items(contents) {
        text.extend(
            part.to_string()
                .replace("\r\n", "\n")
                .split_terminator(['\n', '\r'])
                .flat_map(|line| [line, "\n"]),
        );
    }
    if !final_newline {
        text.truncate(text.trim_end_matches('\n').len());
    }
    text
}
