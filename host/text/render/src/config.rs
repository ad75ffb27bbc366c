//! Makes a device's config from the arguments of a call: files or text, and the variables for them.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Map, Result, TemplateParams, Value};

use crate::{Host, Template, decode, masks};

const INLINE: &str = "<string>";

/// A file that was asked for by its URL.
pub struct File {
    /// Its path under `salt://`, or else the URL.
    pub name: String,
    pub saltenv: String,
    pub bytes: Arc<[u8]>,
}

/// A host that can also read the files that a caller names.
#[async_trait]
pub trait Files: Host {
    /// The file at a `salt://` URL or a local path; `None` if there is none.
    async fn read_url(&self, url: &str, saltenv: Option<String>) -> Result<Option<File>>;
}

/// Where a config is to come from.
pub enum Origin {
    /// These files, one after another.
    Urls(Vec<String>),
    Text(Value),
}

pub struct Request {
    pub origin: Origin,
    pub saltenv: Option<String>,
    pub variables: Map,
}

/// Puts the config among the bound arguments of a function, in place of the text and the variables that made it.
pub async fn supply<H: Files + 'static>(host: Arc<H>, params: &TemplateParams, args: &mut Map) -> Result<()> {
    let engine = match &params.engine {
        Some(name) => args.get(name).cloned().unwrap_or_default(),
        None => "jinja".into(),
    };
    let request = Request::take(params, args)?;
    let config = if params.verbatim {
        request.verbatim(&*host).await?
    } else if is_rendered(&engine)? {
        let templates = request.templates(&*host).await?;
        render(host, templates).await?.into()
    } else {
        join(&request.templates(&*host).await?).into()
    };
    masks::refuse(&String::from_utf8_lossy(config.as_bytes().unwrap_or_default()))?;
    args.insert(&params.into, config);
    Ok(())
}

/// Whether a config with this `template_engine` is rendered. Any engine but Jinja is refused.
pub fn is_rendered(engine: &Value) -> Result<bool> {
    // In an SLS file, `None` is text.
    if !engine.is_truthy() || engine.as_str() == Some("None") {
        return Ok(false);
    }
    check_engine(&engine.to_string()).map(|()| true)
}

/// Refuses any engine but Jinja.
pub fn check_engine(engine: &str) -> Result<()> {
    match engine {
        "jinja" => Ok(()),
        _ => Err(Error::execution(format!("Specified template format {engine} is not supported"))),
    }
}

/// Joins texts that are not to be rendered.
pub fn join(parts: &[Template]) -> String {
    let mut config = String::new();
    parts.iter().for_each(|part| append(&mut config, &part.text));
    config
}

/// Renders each template, and joins the results.
pub async fn render(host: Arc<dyn Host>, templates: Vec<Template>) -> Result<String> {
    host.ready_for_config().await?;
    let mut config = String::new();
    for template in templates {
        append(&mut config, &crate::text(host.clone(), template).await?);
    }
    Ok(config)
}

fn append(config: &mut String, part: &str) {
    if !config.is_empty() && !config.ends_with('\n') {
        config.push('\n');
    }
    *config += part;
}

impl Request {
    /// The file's name and the environment stay in `args`, since a function may have a use for them.
    fn take(params: &TemplateParams, args: &mut Map) -> Result<Self> {
        let mut variables = Map::new();
        for name in [&params.defaults, &params.context].into_iter().flatten() {
            variables.extend(args.take::<Option<Map>>(name)?.unwrap_or_default());
        }
        if let Some(name) = &params.variable {
            variables.extend(args.take::<Option<Value>>(name)?.map(|value| (name, value)));
        }
        let saltenv = match &params.saltenv {
            Some(name) => args.read(name)?,
            None => None,
        };
        Ok(Self { origin: Origin::take(params, args)?, saltenv, variables })
    }

    /// The text, or that of each file, with the variables.
    pub async fn templates(self, host: &impl Files) -> Result<Vec<Template>> {
        let Self { origin, saltenv, variables } = self;
        let urls = match origin {
            Origin::Urls(urls) => urls,
            Origin::Text(text) => {
                let chosen = [saltenv, opt::SALTENV.read(&host.opts())?];
                let saltenv = chosen.into_iter().flatten().find(|name| !name.is_empty());
                let saltenv = saltenv.unwrap_or_else(|| "base".to_owned());
                let text = decode(INLINE, &bytes_of(text))?;
                return Ok(vec![Template {
                    name: INLINE.into(),
                    saltenv,
                    text,
                    sls: None,
                    context: variables,
                }]);
            }
        };
        let mut templates = Vec::new();
        for url in urls {
            let Some(File { name, saltenv, bytes }) = host.read_url(&url, saltenv.clone()).await? else {
                return Err(Error::execution(format!("Source file {url} not found")));
            };
            let text = decode(&name, &bytes)?;
            templates.push(Template { name, saltenv, text, sls: None, context: variables.clone() });
        }
        Ok(templates)
    }

    async fn verbatim(self, host: &impl Files) -> Result<Value> {
        let url = match self.origin {
            Origin::Text(text) => return text_or_bytes(INLINE, &bytes_of(text)),
            Origin::Urls(urls) => match <[String; 1]>::try_from(urls) {
                Ok([url]) => url,
                Err(_) => return Err(Error::invocation("Give one file")),
            },
        };
        let Some(file) = host.read_url(&url, self.saltenv).await? else {
            return Err(Error::invocation(format!(
                "Unable to read from {url}. Please specify a valid file or text."
            )));
        };
        text_or_bytes(&file.name, &file.bytes)
    }
}

impl Origin {
    fn take(params: &TemplateParams, args: &mut Map) -> Result<Self> {
        let mut urls = Vec::new();
        if let Some(name) = &params.file {
            urls = args.read::<Vec<String>>(name)?.unwrap_or_default();
            urls.retain(|url| !url.is_empty());
        }
        let text = match &params.text {
            Some(name) => take_text(name, args)?,
            None => None,
        };
        let names = [&params.file, &params.text].into_iter().flatten();
        let ways = names.map(|name| format!("as {name}")).collect::<Vec<_>>().join(" or ");
        match text {
            Some(text) if urls.is_empty() => Ok(Self::Text(text)),
            Some(text) if text.is_truthy() => {
                Err(Error::invocation(format!("Give the config {ways}, not both")))
            }
            _ if urls.is_empty() => Err(Error::invocation(format!("Give the config {ways}"))),
            _ => Ok(Self::Urls(urls)),
        }
    }
}

/// Text or bytes. A list is lines.
fn take_text(name: &str, args: &mut Map) -> Result<Option<Value>> {
    match args.take::<Value>(name)? {
        bytes @ Value::Bytes(_) => Ok(Some(bytes)),
        given => {
            let lines = Vec::<String>::from_value(given);
            let lines = lines.map_err(|error| Error::invocation(format!("'{name}' {error}")))?;
            Ok((!lines.is_empty()).then(|| lines.join("\n").into()))
        }
    }
}

fn bytes_of(text: Value) -> Vec<u8> {
    match text {
        Value::Bytes(bytes) => bytes,
        text => text.to_string().into_bytes(),
    }
}

/// A device keeps whatever bytes were typed into a description, and a backup must put the same ones back.
/// Binary files are told apart by their NULs.
fn text_or_bytes(name: &str, bytes: &[u8]) -> Result<Value> {
    if proxyhost_encoding::decode(bytes).is_err() && !bytes.contains(&0) {
        return Ok(Value::Bytes(bytes.to_vec()));
    }
    decode(name, bytes).map(Value::from)
}
