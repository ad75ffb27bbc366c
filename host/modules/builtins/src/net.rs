//! The `net` functions that need what a driver may not have: pillar's credentials, and the proxy's files.

use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_core::Context;
use proxyhost_core::store::on_file;
use proxyhost_render::config::{self, Origin, Request};
use proxyhost_types::{Error, Map, Result, Value, map};

use crate::cp::disk;
use crate::rendering;

pub use module::functions;

/// What a load returns when it has not reached the driver.
fn failure(error: Error) -> Value {
    let failure = map! {
        "result" => false, "comment" => error.message, "already_configured" => false,
        "diff" => "", "loaded_config" => "",
    };
    failure.into()
}

fn origin(names: Vec<String>, source: Option<String>) -> Result<Origin> {
    // Older states give a bare name as a label for their source.
    let is_file = |name: &String| name.contains("://") || std::path::Path::new(name).is_absolute();
    match source.filter(|text| !text.is_empty()) {
        Some(_) if names.iter().any(is_file) => {
            Err(Error::invocation("Give template_name or template_source, not both"))
        }
        Some(text) => Ok(Origin::Text(text.into())),
        None if names.is_empty() => Err(Error::invocation("Give template_name or template_source")),
        None => Ok(Origin::Urls(names)),
    }
}

/// A config holds a device's secrets, so only its owner may read the file. With no `path`, it is a new temporary one.
async fn write_privately(path: Option<String>, config: Vec<u8>) -> Result<String> {
    let path = match path.filter(|path| !path.is_empty()) {
        Some(path) => PathBuf::from(path),
        None => {
            on_file(std::env::temp_dir(), |folder| {
                let file = tempfile::Builder::new().prefix("proxyhost-config-").tempfile_in(folder)?;
                file.into_temp_path().keep().map_err(|failure| failure.error)
            })
            .await?
        }
    };
    let name = path.to_string_lossy().into_owned();
    if !path.is_absolute() {
        return Err(Error::invocation(format!("Path '{name}' is not absolute")));
    }
    on_file(path, move |file| disk::write_with_mode(file, &config, 0o600)).await?;
    Ok(name)
}

#[proxyhost_macros::module(name = "net")]
mod module {
    use proxyhost_types::{Args, Kwargs};

    use super::*;

    /// Render Jinja, and give the result to the driver's `net.load_config`. Other keywords become variables.
    ///
    /// `template_name` is a salt:// URL, a local path or a list of them, and `template_source` is the text itself.
    ///
    /// ```text
    /// salt sw1 net.load_template salt://ntp.jinja servers='[192.0.2.1]' test=True
    /// ```
    #[guest_safe]
    pub async fn load_template(
        cx: &Context,
        #[default(())] template_name: Vec<String>,
        template_source: Option<String>,
        context: Option<Map>,
        defaults: Option<Map>,
        #[default("jinja")] template_engine: Value,
        #[default("base")] saltenv: Option<String>,
        template_hash: Option<Value>,
        _template_hash_name: Option<Value>,
        #[default(false)] _skip_verify: Value,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(false)] replace: bool,
        commit_in: Option<Value>,
        commit_at: Option<Value>,
        revert_in: Option<Value>,
        revert_at: Option<Value>,
        _inherit_napalm_device: Option<Value>,
        template_vars: Kwargs,
    ) -> Result<Value> {
        if cx.functions().signature("net.load_config").is_none() {
            return Err(Error::unavailable("'net.load_template' is not available."));
        }
        let jid = template_vars.0.get("__pub_jid").cloned();
        let variables = template_vars.clean();
        let slips = cx.functions().slips_of("net.load_template", &variables);
        let variables: Map = defaults.into_iter().chain(context).flatten().chain(variables).collect();
        let rendered = async {
            let is_rendered = config::is_rendered(&template_engine)?;
            if template_hash.is_some_and(|hash| hash.is_truthy()) {
                return Err(Error::invocation(
                    "template_hash is for templates on the web, which cannot be read",
                ));
            }
            let origin = origin(template_name, template_source)?;
            let request = Request { origin, saltenv, variables: variables.clone() };
            let templates = request.templates(cx).await?;
            if !is_rendered {
                rendering::refuse_unused(cx, "net.load_template", slips, &[]).await?;
                return Ok(config::join(&templates));
            }
            rendering::refuse_unused(cx, "net.load_template", slips, &templates).await?;
            config::render(Arc::new(cx.clone()), templates).await
        };
        let text = match rendered.await {
            Ok(text) => text,
            Err(error) => return Ok(failure(cx.sight().scrub_error(error, &variables))),
        };
        let keywords = map! {
            "text" => text, "test" => test, "commit" => commit, "debug" => debug, "replace" => replace,
            "commit_in" => commit_in, "commit_at" => commit_at, "revert_in" => revert_in, "revert_at" => revert_at,
            "__pub_jid" => jid,
        };
        let mut loaded =
            cx.call_with_rendered("net.load_config", Args { positional: Vec::new(), keywords }).await;
        cx.sight().scrub_failure(&mut loaded, &variables);
        loaded
    }

    /// Write the config that `net.config` gives to a file on the proxy's machine, with mode 0600.
    ///
    /// `source` is `running`, `startup` or `candidate`. With no `path`, the file is a new temporary one.
    ///
    /// ```text
    /// salt sw1 net.save_config path=/srv/backups/sw1.conf
    /// ```
    pub async fn save_config(cx: &Context, source: Option<String>, path: Option<String>) -> Result<Value> {
        if cx.functions().signature("net.config").is_none() {
            return Err(Error::unavailable("'net.save_config' is not available."));
        }
        let source = source.filter(|source| !source.is_empty()).unwrap_or_else(|| "running".to_owned());
        let read = cx.call("net.config", Args::new([source.clone()])).await?;
        if !read.get("result").is_some_and(Value::is_truthy) {
            return Ok(read);
        }
        let config = read.get("out").and_then(|configs| configs.get(&source)).and_then(Value::as_bytes);
        let config = config.unwrap_or_default().to_vec();
        if config.is_empty() {
            let comment = format!("The device has no {source} config");
            return Ok(map! { "result" => false, "out" => (), "comment" => comment }.into());
        }
        let path = write_privately(path, config).await?;
        let comment = format!("{source} config saved to {path}");
        Ok(map! { "result" => true, "out" => path, "comment" => comment }.into())
    }
}
