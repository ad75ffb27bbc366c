//! `net.load_config` and `net.load_template`. They are built in because a driver can read neither this machine's
//! files nor pillar's credentials; it gets only the text. That also leaves it free for a template that queries the device.

use proxyhost_core::Context;
use proxyhost_core::safety::Slip;
use proxyhost_types::{Error, FromValue, Map, Result, Value, map};

use crate::rendering::{self, Template};

pub use module::functions;

/// What a load returns when it has not reached the driver.
fn failure(cx: &Context, error: &Error) -> Value {
    let failure = map! {
        "result" => false, "comment" => cx.scrub(&error.message), "already_configured" => false,
        "diff" => "", "loaded_config" => "",
    };
    failure.into()
}

fn refuse_keywords(keywords: &Map) -> Result<()> {
    if let Some(slip) = Slip::among(keywords).first() {
        return Err(slip.refusal("net.load_config"));
    }
    match keywords.keys().next() {
        Some(key) => Err(Error::invocation(format!("'{key}' is not an argument of net.load_config"))),
        None => Ok(()),
    }
}

/// The config of `net.load_config`, as text or as bytes.
async fn config(
    cx: &Context,
    filename: Option<String>,
    text: Option<Value>,
    saltenv: Option<String>,
) -> Result<Value> {
    match (filename.filter(|name| !name.is_empty()), text) {
        (Some(url), _) => read_config(cx, &url, saltenv).await,
        (None, Some(bytes @ Value::Bytes(_))) => Ok(bytes),
        (None, Some(text)) => match String::from_value(text) {
            Ok(text) => Ok(text.into()),
            Err(error) => Err(Error::invocation(format!("'text' {error}"))),
        },
        (None, None) => Err(Error::invocation("Give the config as filename or as text")),
    }
}

async fn read_config(cx: &Context, url: &str, saltenv: Option<String>) -> Result<Value> {
    let Some(file) = rendering::read_file(cx, url, saltenv).await? else {
        return Err(Error::invocation(format!(
            "Unable to read from {url}. Please specify a valid file or text."
        )));
    };
    // A device keeps whatever bytes were typed into a description, and a backup must put the same ones back.
    // UTF-16 and binary files are told apart by their NULs.
    if std::str::from_utf8(&file.bytes).is_err() && !file.bytes.contains(&0) {
        return Ok(Value::Bytes(file.bytes.to_vec()));
    }
    rendering::decode(&file.name, &file.bytes).map(Value::from)
}

/// The templates of `net.load_template`, each with the variables of `blank`.
async fn templates(
    cx: &Context,
    urls: Vec<String>,
    source: Option<String>,
    blank: Template,
) -> Result<Vec<Template>> {
    if let Some(text) = source.filter(|text| !text.is_empty()) {
        return Ok(vec![Template { name: "<string>".into(), text, ..blank }]);
    }
    if urls.is_empty() {
        return Err(Error::invocation("Give template_name or template_source"));
    }
    let mut templates = Vec::new();
    for url in urls {
        let found = rendering::read(cx, &url, Some(blank.saltenv.clone())).await?;
        let found = found.ok_or_else(|| Error::execution(format!("Source file {url} not found")))?;
        templates.push(Template { context: blank.context.clone(), ..found });
    }
    Ok(templates)
}

async fn render(cx: &Context, templates: Vec<Template>) -> Result<String> {
    let mut config = String::new();
    for template in templates {
        if !config.is_empty() && !config.ends_with('\n') {
            config.push('\n');
        }
        config += &rendering::text(cx, template).await?;
    }
    Ok(config)
}

#[proxyhost_macros::module(name = "net")]
mod module {
    use proxyhost_types::{Args, Kwargs};

    use super::*;

    /// Load config from a salt:// file, a local file or text, and commit it. If a line is rejected, nothing changes.
    ///
    /// `test` only shows the diff, `commit=False` waits for `net.commit`, and `replace` removes all else.
    /// `commit_in` and `commit_at` put it off. After `revert_in` or `revert_at` it needs `net.confirm_commit`.
    ///
    /// ```text
    /// salt sw1 net.load_config text='ntp server 192.0.2.1' revert_in=5m
    /// ```
    #[guest_safe]
    pub async fn load_config(
        cx: &Context,
        filename: Option<String>,
        text: Option<Value>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(false)] replace: bool,
        commit_in: Option<Value>,
        commit_at: Option<Value>,
        revert_in: Option<Value>,
        revert_at: Option<Value>,
        #[default("base")] saltenv: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let jid = kwargs.0.get("__pub_jid").filter(|jid| !jid.is_nil()).cloned();
        let read = async {
            refuse_keywords(&kwargs.clean())?;
            config(cx, filename, text, saltenv).await
        };
        let text = match read.await {
            Ok(text) => text,
            Err(error) => return Ok(failure(cx, &error)),
        };
        let test = test || cx.overlaid("test").is_some_and(Value::is_truthy);
        let mut keywords = map! {
            "text" => text, "test" => test, "commit" => commit, "debug" => debug, "replace" => replace,
            "commit_in" => commit_in, "commit_at" => commit_at, "revert_in" => revert_in, "revert_at" => revert_at,
        };
        keywords.extend(jid.map(|jid| ("__pub_jid", jid)));
        cx.call_kind("proxy", "load_config", Args { positional: Vec::new(), keywords }).await
    }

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
        let variables = template_vars.clean();
        let slips = Slip::among(&variables);
        let context = defaults.into_iter().chain(context).flatten().chain(variables).collect();
        let blank = Template { saltenv: saltenv.unwrap_or("base".into()), context, ..Template::default() };
        let rendered = async {
            rendering::check_engine(template_engine)?;
            if template_hash.is_some_and(|hash| hash.is_truthy()) {
                return Err(Error::invocation(
                    "template_hash is for templates on the web, which cannot be read",
                ));
            }
            let templates = templates(cx, template_name, template_source, blank).await?;
            rendering::refuse_unused(cx, "net.load_template", slips, &templates).await?;
            render(cx, templates).await
        };
        let text = match rendered.await {
            Ok(text) => text,
            Err(error) => return Ok(failure(cx, &error)),
        };
        let keywords = map! {
            "text" => text, "test" => test, "commit" => commit, "debug" => debug, "replace" => replace,
            "commit_in" => commit_in, "commit_at" => commit_at, "revert_in" => revert_in, "revert_at" => revert_at,
            "__pub_jid" => jid,
        };
        cx.call("net.load_config", Args { positional: Vec::new(), keywords }).await
    }
}
