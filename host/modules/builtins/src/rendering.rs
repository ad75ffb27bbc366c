//! Renders SLS files and templates for a device. Errors name the file and line.

use std::sync::Arc;

use proxyhost_core::Context;
use proxyhost_core::safety::Slip;
pub use proxyhost_render::condition::Condition;
use proxyhost_render::config::{File, Files};
pub use proxyhost_render::config::{check_engine, is_rendered};
pub use proxyhost_render::{Cache, FleetFile, Template, decode, mark, regex_escape, states, top};
use proxyhost_types::{Result, Value};

/// Renders Jinja, and nothing else.
pub async fn text(cx: &Context, template: Template) -> Result<String> {
    proxyhost_render::text(Arc::new(cx.clone()), template).await
}

/// Renders through the pipeline of the first line, or else `default_renderer`, or else the option `renderer`.
pub async fn data(cx: &Context, template: Template, default_renderer: Option<&str>) -> Result<Value> {
    proxyhost_render::data(Arc::new(cx.clone()), template, default_renderer).await
}

/// As [`data`], but it is rendered once for all devices if it asks nothing about them.
pub async fn fleet_data(cx: &Context, file: FleetFile) -> Result<Value> {
    proxyhost_render::fleet_data(Arc::new(cx.clone()), file).await
}

/// The file `salt://{path}`; `None` if there is none. The devices of one job share one fetch.
pub async fn fetch(cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
    cx.files().served(saltenv, path).await
}

/// The template at a `salt://` URL or, for any caller but a plugin, at a local path; `None` if there is none.
pub async fn read(cx: &Context, url: &str, saltenv: Option<String>) -> Result<Option<Template>> {
    let Some(File { name, saltenv, bytes }) = cx.read_url(url, saltenv).await? else { return Ok(None) };
    Ok(Some(Template { text: decode(&name, &bytes)?, name, saltenv, ..Template::default() }))
}

/// Refuses a keyword that looks like a safety word, unless one of the templates reads it as a variable.
pub async fn refuse_unused(
    cx: &Context,
    function: &str,
    mut slips: Vec<Slip>,
    templates: &[Template],
) -> Result<()> {
    for template in templates {
        if slips.is_empty() {
            break;
        }
        let keys = slips.iter().map(|slip| slip.key.clone()).collect();
        let unused = proxyhost_render::unused(Arc::new(cx.clone()), template.clone(), keys).await?;
        slips.retain(|slip| unused.contains(&slip.key));
    }
    let Some(slip) = slips.first() else { return Ok(()) };
    let mut refusal = slip.refusal(function);
    if !templates.is_empty() {
        let stop = if refusal.message.ends_with('?') { "" } else { "." };
        refusal.message +=
            &format!("{stop} The template does not read it; to keep it as data, give it under 'context'");
    }
    Err(refusal)
}

/// Whether this much YAML or JSON is too much to parse on one of the runtime's threads.
pub(crate) fn is_long_to_parse(text: &str) -> bool {
    text.len() > 1024
}
