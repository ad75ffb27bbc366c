//! The states that add lines at one end of a file.

use std::path::Path;

use proxyhost_builtins::diff;
use proxyhost_builtins::rendering::{self, regex_escape};
use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, Map, Result, Value, map, withheld};

use super::document::{Backup, Document, end_line, has_lines};
use super::functions::check_encoding;
use super::pattern::{End, is_in};
use crate::file::access::Access;
use crate::file::disk::Disk;
use crate::file::{has_folder, locate, relative, source};
use crate::outcome::{Outcome, caught, is_dry, items, saltenv};
use crate::place::OnProxy;

pub use module::functions;

/// The arguments that name files to take text from.
pub struct Sources {
    pub source: Option<Value>,
    pub sources: Option<Vec<Value>>,
    pub template: Option<String>,
    pub defaults: Option<Map>,
    pub context: Option<Map>,
}

impl Sources {
    pub async fn read(self, cx: &Context, disk: &dyn Disk) -> Result<Vec<String>> {
        let mut urls = self.sources.unwrap_or_default();
        if let Some(source) = self.source.filter(Value::is_truthy) {
            if !urls.is_empty() {
                return Err(Error::execution("source and sources are mutually exclusive"));
            }
            urls.push(source);
        }
        let variables: Map = self.defaults.into_iter().chain(self.context).flatten().collect();
        let mut texts = Vec::new();
        for url in urls {
            let found = source::first(cx, disk, url, saltenv(cx)).await?;
            let url = found.url.clone();
            let text = match self.template.as_deref() {
                None | Some("" | "False") => rendering::decode(&found.path, &found.bytes)?,
                Some(engine) => source::render(cx, engine, found.template(variables.clone())?).await?,
            };
            // It would empty a block. Salt refuses it too.
            if text.is_empty() {
                return Err(Error::execution(format!("The source {url} gives no text")));
            }
            texts.push(text);
        }
        Ok(texts)
    }
}

/// When a text counts as being in the file already.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    AnySpacing,
    Exactly,
    /// Only all the texts together, at the top.
    AsHeader,
}

struct Addition {
    end: End,
    presence: Presence,
    text: Option<Value>,
    sources: Sources,
    makedirs: bool,
}

/// Whether a text's lines are in the file, with any white space around their words.
fn has_words(file: &str, text: &str) -> Result<bool> {
    const GAP: &str = r"[ \t\r\n]*";
    if has_lines(file, text) {
        return Ok(true);
    }
    // A long text makes too large a pattern, so one is made only if the letters are all there.
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    if !letters(file).contains(&letters(text)) {
        return Ok(false);
    }
    let words: Vec<_> = text.split_whitespace().map(regex_escape).collect();
    is_in(&format!("(?m)^{GAP}{}{GAP}$", words.join(GAP)), file)
}

/// Salt's `file.append` joins the lines of its diff with line breaks, though the headings have their own.
fn with_spaced_headings(diff: &str) -> String {
    let mut spaced = String::new();
    for (number, line) in diff.split_inclusive('\n').enumerate() {
        spaced += line;
        if number < 2 || line.starts_with('@') {
            spaced.push('\n');
        }
    }
    spaced.pop();
    spaced
}

impl Addition {
    async fn make(self, cx: &Context, disk: &dyn Disk, name: &str) -> Result<Outcome> {
        let Self { end, presence, text, sources, makedirs } = self;
        let mut texts = sources.read(cx, disk).await?;
        if texts.is_empty() {
            let verb = if matches!(end, End::Top) { "prepend" } else { "append" };
            let text =
                text.ok_or_else(|| Error::execution(format!("No text found to {verb}. Nothing {verb}ed")))?;
            withheld::refuse_within(&text)?;
            texts.extend(items(&text).iter().map(Value::to_string));
        }
        if !is_dry(cx) && !has_folder(disk, Path::new(name), makedirs.then(Access::default)).await? {
            return Ok(Outcome::failed(format!("{name}: file not found")));
        }
        let document = Document::open(cx, disk, name).await?;
        if document.stat.is_none() && is_dry(cx) {
            return Ok(Outcome::pending(format!("File {name} is set to be created"))
                .changing(map! { "new" => name }));
        }
        let lines = document.examine(|file| lacking(file, &texts, presence)).await?;
        if lines.is_empty() {
            document.settle(&Access::default(), is_dry(cx)).await?;
            return Ok(Outcome::ok(format!("File {name} is in correct state")));
        }
        let (new, count) = (end.add(&document.text, &lines), lines.lines().count());
        let (comment, diff) = match end {
            End::Top => {
                (format!("Prepended {count} lines"), document.save(&new, &Backup(None), is_dry(cx)).await?)
            }
            End::Bottom => {
                if !is_dry(cx) {
                    document.extend_to(&new).await?;
                }
                let mut old = document.text.clone();
                end_line(&mut old);
                let diff = diff::describe(old.as_bytes(), new.as_bytes(), ["", ""]).await;
                (format!("Appended {count} lines"), with_spaced_headings(&diff))
            }
        };
        let outcome = if is_dry(cx) {
            Outcome::pending(format!("File {name} is set to be updated"))
        } else {
            Outcome::ok(comment)
        };
        Ok(outcome.changing(map! { "diff" => diff }))
    }

    async fn apply(self, cx: &Context, name: &str, on_proxy: Option<OnProxy>) -> Result<Outcome> {
        let (disk, name) = locate(cx, name, on_proxy).await?;
        if let Some(refusal) = relative(&name) {
            return Ok(refusal);
        }
        Ok(caught(cx, "", self.make(cx, &*disk, &name).await)?.named(name))
    }
}

/// The lines of those texts that the file does not have.
fn lacking(file: &str, texts: &[String], presence: Presence) -> Result<String> {
    let mut lines = String::new();
    for text in texts {
        let is_present = match presence {
            Presence::AnySpacing => has_words(file, text)?,
            Presence::Exactly => has_lines(file, text),
            Presence::AsHeader => false,
        };
        if !is_present {
            lines.extend(text.lines().flat_map(|line| [line, "\n"]));
        }
    }
    if presence == Presence::AsHeader && file.lines().take(lines.lines().count()).eq(lines.lines()) {
        lines.clear();
    }
    Ok(lines)
}

#[module(name = "file")]
mod module {
    use super::*;

    /// Have a text in a file, and add it at the end if it is not there. `text` may be a list of such texts.
    ///
    /// The texts may also come from `source` or `sources`, which are rendered as templates.
    pub async fn append(
        cx: &Context,
        name: &str,
        text: Option<Value>,
        #[default(false)] makedirs: bool,
        source: Option<Value>,
        _source_hash: Option<Value>,
        #[default("jinja")] template: Option<String>,
        sources: Option<Vec<Value>>,
        _source_hashes: Option<Value>,
        defaults: Option<Map>,
        context: Option<Map>,
        #[default(true)] ignore_whitespace: bool,
        encoding: Option<String>,
        #[default("strict")] _encoding_errors: Value,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        check_encoding(encoding)?;
        let presence = if ignore_whitespace { Presence::AnySpacing } else { Presence::Exactly };
        let sources = Sources { source, sources, template, defaults, context };
        Addition { end: End::Bottom, presence, text, sources, makedirs }.apply(cx, name, on_proxy).await
    }

    /// As `file.append`, at the top. With `header`, the text counts as present only if the file starts with it.
    pub async fn prepend(
        cx: &Context,
        name: &str,
        text: Option<Value>,
        #[default(false)] makedirs: bool,
        source: Option<Value>,
        _source_hash: Option<Value>,
        #[default("jinja")] template: Option<String>,
        sources: Option<Vec<Value>>,
        _source_hashes: Option<Value>,
        defaults: Option<Map>,
        context: Option<Map>,
        header: Option<bool>,
        encoding: Option<String>,
        #[default("strict")] _encoding_errors: Value,
        on_proxy: Option<OnProxy>,
    ) -> Result<Outcome> {
        check_encoding(encoding)?;
        let presence = if header == Some(true) { Presence::AsHeader } else { Presence::AnySpacing };
        let sources = Sources { source, sources, template, defaults, context };
        Addition { end: End::Top, presence, text, sources, makedirs }.apply(cx, name, on_proxy).await
    }
}
