//! Renders SLS files and templates for a device. Errors name the file and line.

use std::sync::Arc;

use proxyhost_core::Context;
pub use proxyhost_render::{Template, decode, top};
use proxyhost_types::{Error, Result, Value};

use crate::cp::source::Source;

/// Renders Jinja, and nothing else.
pub async fn text(cx: &Context, template: Template) -> Result<String> {
    proxyhost_render::text(Arc::new(cx.clone()), template).await
}

/// Renders through the pipeline of the first line, or else `default_renderer`, or else the option `renderer`.
pub async fn data(cx: &Context, template: Template, default_renderer: Option<&str>) -> Result<Value> {
    proxyhost_render::data(Arc::new(cx.clone()), template, default_renderer).await
}

/// The file `salt://{path}`; `None` if there is none. The devices of one job share one fetch.
pub async fn fetch(cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
    cx.shared_file(saltenv, path).await
}

/// The template at a `salt://` URL or, for any caller but a plugin, at a local path; `None` if there is none.
pub async fn read(cx: &Context, url: &str, saltenv: Option<String>) -> Result<Option<Template>> {
    let (name, saltenv, bytes) = match Source::parse(cx, url, saltenv.clone())? {
        Source::Served(server, path) => {
            let bytes = fetch(cx, &server.saltenv, &path).await?;
            (path, server.saltenv, bytes)
        }
        other => (url.to_owned(), saltenv.unwrap_or("base".into()), other.read(cx).await?.map(Arc::from)),
    };
    let Some(bytes) = bytes else { return Ok(None) };
    Ok(Some(Template { text: decode(&name, &bytes)?, name, saltenv, ..Template::default() }))
}

/// Refuses any `template=` but Jinja.
pub fn check_engine(engine: &str) -> Result<()> {
    match engine {
        "jinja" => Ok(()),
        _ => Err(Error::execution(format!("Specified template format {engine} is not supported"))),
    }
}
