//! Salt's `textfsm` module: a device's text as rows.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_core::Context;
use proxyhost_core::location::{Location, confined};
use proxyhost_options as opt;
use proxyhost_parse::Budget;
use proxyhost_parse::textfsm::{self, Folder};
use proxyhost_types::{Error, Map, Result, Value, map};

use crate::rendering;

pub use module::functions;

const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_RESULT_BYTES: usize = 64 << 20;

/// The rows, or else the comment of a return whose `result` is false.
type Verdict = Result<Vec<Map>, String>;

fn answer(verdict: Verdict) -> Map {
    match verdict {
        Ok(rows) => map! { "out" => rows, "result" => true, "comment" => "" },
        Err(comment) => map! { "out" => (), "result" => false, "comment" => comment },
    }
}

async fn compute<T: Send + 'static>(
    cx: &Context,
    work: impl FnOnce(&mut Budget) -> T + Send + 'static,
) -> Result<T> {
    proxyhost_fair::compute(cx.id(), move || work(&mut Budget::new(MAX_TIME, MAX_RESULT_BYTES))).await
}

async fn text_at(cx: &Context, url: &str, saltenv: &str) -> Result<Option<String>> {
    Ok(rendering::read(cx, url, Some(saltenv.into())).await?.map(|file| file.text))
}

/// The text to parse, or else what a file holds. `None` if there is no such file.
async fn input(
    cx: &Context,
    text: Option<String>,
    file: Option<&str>,
    saltenv: &str,
) -> Result<Option<String>> {
    match (text.unwrap_or_default(), file) {
        (text, Some(file)) if text.is_empty() => text_at(cx, file, saltenv).await,
        (text, _) => Ok(Some(text)),
    }
}

/// A setting under `proxy`, in the config or in pillar. Grains are never read, since drivers write them.
fn setting(cx: &Context, key: &str) -> Option<String> {
    let (opts, pillar) = (cx.opts(), cx.pillar());
    let places = [opts.get(opt::PROXY.name).and_then(|own| own.get(key)), opts.get(key), pillar.get(key)];
    places.into_iter().flatten().find(|value| value.is_truthy()).map(Value::to_string)
}

/// The folder of an index.
enum Shelf {
    Served { url: String, saltenv: String },
    Local(Arc<Folder>),
}

impl Shelf {
    async fn find(cx: &Context, asked: Option<String>, saltenv: &str) -> Result<Self> {
        let path = match &asked {
            // This refuses a local folder that a plugin names.
            Some(url) => match cx.files().locate(url, None)? {
                Location::Local(path) => Some(path.display().to_string()),
                _ => asked,
            },
            None => setting(cx, opt::TEXTFSM_PATH.name),
        };
        if let Some(url) = path.as_ref().filter(|path| path.starts_with("salt://")) {
            return Ok(Self::Served { url: url.clone(), saltenv: saltenv.into() });
        }
        let plugins_dir = opt::PLUGINS_DIR.get(cx.process().opts());
        let folder =
            proxyhost_fair::blocking(cx.id(), move || Folder::find(path, Some(&plugins_dir))).await?;
        Ok(Self::Local(folder?.into()))
    }

    async fn read(&self, cx: &Context, name: &str) -> Result<String> {
        let Some(name) = confined(name) else {
            return Err(Error::invocation(format!("{name} is outside the folder of templates")));
        };
        match self {
            Self::Served { url, saltenv } => {
                let folder = url.strip_suffix('/').unwrap_or(url);
                let (folder, saltenv) = folder.split_once("?saltenv=").unwrap_or((folder, saltenv));
                text_at(cx, &format!("{folder}/{name}"), saltenv).await?.ok_or_else(|| {
                    Error::execution(format!(
                        "Unable to fetch from {url}. Is the TextFSM path correctly specified?"
                    ))
                })
            }
            Self::Local(folder) => {
                let folder = folder.clone();
                proxyhost_fair::blocking(cx.id(), move || folder.read(&name)).await?
            }
        }
    }
}

/// What to look up in an index.
struct Search {
    index_file: String,
    column: String,
    platform: String,
    command: String,
}

impl Search {
    /// The names and texts of the templates.
    async fn templates(self, cx: &Context, shelf: &Shelf) -> Result<Vec<(String, String)>> {
        let Self { index_file, column, platform, command } = self;
        let attributes = Value::from(map! { "Command" => &command, &column => &platform });
        let index = shelf.read(cx, &index_file).await?;
        let choose = move |budget: &mut Budget| {
            textfsm::choose_by_column(&index, Some(&column), &platform, &command, budget)
        };
        let mut templates = Vec::new();
        for name in compute(cx, choose).await?? {
            let text = shelf.read(cx, &name).await?;
            templates.push((name, text));
        }
        if templates.is_empty() {
            return Err(Error::execution(format!(
                "Unable to process the output: No template found for attributes: \"{attributes}\""
            )));
        }
        Ok(templates)
    }
}

fn platform_of(cx: &Context, grain: Option<String>) -> Result<String, String> {
    let Some(grain) = grain.or_else(|| setting(cx, "textfsm_platform_grain")) else {
        return Err("No platform specified, no platform grain identifier configured.".into());
    };
    let platform = cx.grains().get(&grain).filter(|name| name.is_truthy()).map(Value::to_string);
    platform.ok_or_else(|| format!("Unable to identify the platform name using the {grain} grain."))
}

async fn rows(cx: &Context, templates: Vec<(String, String)>, text: String) -> Result<Verdict> {
    let parsed = compute(cx, move |budget| textfsm::parse(&templates, &text, budget)).await?;
    Ok(parsed.map_err(|error| format!("Unable to process the output: {error}")))
}

#[proxyhost_macros::module(name = "textfsm")]
mod module {
    use super::*;

    /// Parse a text, or a file, with one TextFSM template. The rows are under `out`.
    ///
    /// ```text
    /// salt sw1 textfsm.extract salt://textfsm/version.textfsm raw_text_file=salt://version.txt
    /// ```
    #[guest_safe]
    pub async fn extract(
        cx: &Context,
        template_path: String,
        raw_text: Option<String>,
        raw_text_file: Option<String>,
        #[default("base")] saltenv: &str,
    ) -> Result<Map> {
        let Some(template) = text_at(cx, &template_path, saltenv).await? else {
            return Ok(answer(Err(format!("Unable to read the TextFSM template from {template_path}"))));
        };
        let verdict = match input(cx, raw_text, raw_text_file.as_deref(), saltenv).await? {
            Some(text) if text.is_empty() => Err("Please specify a valid input file or text.".into()),
            Some(text) => rows(cx, vec![(template_path, template)], text).await?,
            None => Err(format!(
                "Unable to read from {}. Please specify a valid input file or text.",
                raw_text_file.unwrap_or_default()
            )),
        };
        Ok(answer(verdict))
    }

    /// Parse a command's output with the templates that an index gives for it. The rows are under `out`.
    ///
    /// The index is in `textfsm_path`, or else it is that of ntc-templates.
    ///
    /// ```text
    /// salt sw1 textfsm.index 'show version' platform=cisco_ios output_file=salt://version.txt
    /// ```
    #[guest_safe]
    pub async fn index(
        cx: &Context,
        command: String,
        platform: Option<String>,
        platform_grain_name: Option<String>,
        platform_column_name: Option<String>,
        output: Option<String>,
        output_file: Option<String>,
        textfsm_path: Option<String>,
        index_file: Option<String>,
        #[default("base")] saltenv: &str,
        // These three choose what Salt caches. Here only the files that are needed are read.
        #[default(false)] _include_empty: Value,
        _include_pat: Option<Value>,
        _exclude_pat: Option<Value>,
    ) -> Result<Map> {
        let platform = platform.filter(|name| !name.is_empty());
        let platform = match platform.map_or_else(|| platform_of(cx, platform_grain_name), Ok) {
            Ok(platform) => platform,
            Err(comment) => return Ok(answer(Err(comment))),
        };
        let text = match input(cx, output, output_file.as_deref(), saltenv).await? {
            Some(text) if text.is_empty() => {
                return Ok(answer(Err("Please specify a valid output text or file".into())));
            }
            Some(text) => text,
            None => {
                let file = output_file.unwrap_or_default();
                return Ok(answer(Err(format!(
                    "Unable to read from {file}. Please specify a valid file or text."
                ))));
            }
        };
        let or_setting = |given: Option<String>, key, default: &str| {
            given.or_else(|| setting(cx, key)).unwrap_or_else(|| default.into())
        };
        let search = Search {
            index_file: or_setting(index_file, "textfsm_index_file", "index"),
            column: or_setting(platform_column_name, "textfsm_platform_column_name", "Platform"),
            platform,
            command,
        };
        let find = async {
            let shelf = Shelf::find(cx, textfsm_path.filter(|path| !path.is_empty()), saltenv).await?;
            search.templates(cx, &shelf).await
        };
        Ok(answer(match find.await {
            Ok(templates) => rows(cx, templates, text).await?,
            Err(error) => Err(error.message),
        }))
    }
}
