//! `net.load_template`, for any device that has a `net.load_config`.

use std::sync::Arc;

use proxyhost_core::Context;
use proxyhost_render::config::{self, Origin, Request};
use proxyhost_types::{Error, Map, Result, Value, map};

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
}
