//! `net.load_template`. It is built in because a driver sees pillar without credentials, and a template needs
//! them; the driver gets only the text. It also leaves the driver free for a template that queries the device.

pub use module::functions;

#[proxyhost_macros::module(name = "net")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Args, Error, Kwargs, Map, Result, Value, map};

    use crate::rendering::{self, Template};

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
        #[default("jinja")] template_engine: &str,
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
        if cx.signature("net.load_config").is_none() {
            return Err(Error::unavailable("'net.load_template' is not available."));
        }
        let jid = template_vars.0.get("__pub_jid").cloned();
        let context = defaults.into_iter().chain(context).flatten().chain(template_vars.clean()).collect();
        let blank = Template { saltenv: saltenv.unwrap_or("base".into()), context, ..Template::default() };
        let rendered = match rendering::check_engine(template_engine) {
            Ok(()) if template_hash.is_some_and(|hash| hash.is_truthy()) => {
                Err(Error::invocation("template_hash is for templates on the web, which cannot be read"))
            }
            Ok(()) => render(cx, template_name, template_source, blank).await,
            Err(error) => Err(error),
        };
        let mut keywords = map! {
            "test" => test, "commit" => commit, "debug" => debug, "replace" => replace, "commit_in" => commit_in,
            "commit_at" => commit_at, "revert_in" => revert_in, "revert_at" => revert_at, "__pub_jid" => jid,
        };
        match rendered {
            Ok(text) => _ = keywords.insert("text", text),
            Err(error) => {
                let failure = map! {
                    "result" => false, "comment" => cx.scrub(&error.message), "already_configured" => false,
                    "diff" => "", "loaded_config" => "",
                };
                return Ok(failure.into());
            }
        }
        cx.call("net.load_config", Args { positional: Vec::new(), keywords }).await
    }

    async fn render(
        cx: &Context,
        urls: Vec<String>,
        source: Option<String>,
        blank: Template,
    ) -> Result<String> {
        if let Some(text) = source.filter(|text| !text.is_empty()) {
            return rendering::text(cx, Template { name: "<string>".into(), text, ..blank }).await;
        }
        if urls.is_empty() {
            return Err(Error::invocation("Give template_name or template_source"));
        }
        let mut config = String::new();
        for url in urls {
            let found = rendering::read(cx, &url, Some(blank.saltenv.clone())).await?;
            let found = found.ok_or_else(|| Error::execution(format!("Source file {url} not found")))?;
            if !config.is_empty() && !config.ends_with('\n') {
                config.push('\n');
            }
            config += &rendering::text(cx, Template { context: blank.context.clone(), ..found }).await?;
        }
        Ok(config)
    }
}
