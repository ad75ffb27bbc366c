//! Shebang pipelines, such as `#!jinja|yaml`.

use proxyhost_format::{json, yaml};
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value};

use crate::pool::Link;
use crate::{Cause, Flaw, Outline, Template, jinja, reuse};

/// The renderers that a pipeline may name.
pub const RENDERERS: [&str; 3] = ["jinja", "yaml", "json"];

/// What the options say about renderers.
struct Policy {
    default: String,
    /// An empty list allows all.
    allowed: Vec<String>,
    denied: Vec<String>,
}

impl Policy {
    fn read(opts: &Map) -> Result<Self> {
        let allowed = opt::RENDERER_WHITELIST.read(opts)?;
        let denied = [opt::RENDERER_BLACKLIST.read(opts)?, opt::DISABLE_RENDERS.read(opts)?].concat();
        Ok(Self { default: opt::RENDERER.get(opts), allowed, denied })
    }

    /// The renderers for `text`, in order.
    fn stages(&self, text: &str, default: Option<&str>) -> Result<Vec<&'static str>, Flaw> {
        let first = text.lines().next().unwrap_or_default();
        let shebang = first.strip_prefix("#!").filter(|rest| !rest.starts_with('/'));
        let pipe = match shebang.or(default).unwrap_or(&self.default).trim() {
            "yaml_jinja" => "jinja|yaml",
            "json_jinja" => "jinja|json",
            pipe => pipe,
        };
        pipe.split('|').map(|part| self.stage(part.trim())).collect()
    }

    fn stage(&self, part: &str) -> Result<&'static str, Flaw> {
        let (renderer, option) = part.split_once(' ').unwrap_or((part, ""));
        let refuse = |why: &str| Flaw {
            cause: Cause::Renderer(renderer.to_owned()),
            problem: format!("The renderer \"{renderer}\" {why}"),
            line: None,
        };
        let is_in = |names: &[String]| names.iter().any(|listed| listed == renderer);
        if is_in(&self.denied) || !(self.allowed.is_empty() || is_in(&self.allowed)) {
            return Err(refuse("is disallowed by configuration"));
        }
        if renderer == "jinja" && !matches!(option.trim(), "" | "-s") {
            return Err(Flaw::syntax(format!("Unknown renderer option: {}", option.trim()), None));
        }
        let known = RENDERERS.into_iter().find(|known| *known == renderer);
        known.ok_or_else(|| refuse("is not available: there are jinja, yaml and json"))
    }
}

/// As [`Policy::stages`], with an error that names the template.
fn stages(opts: &Map, name: &str, text: &str, default: Option<&str>) -> Result<Vec<&'static str>> {
    let stages = Policy::read(opts)?.stages(text, default);
    stages.map_err(|flaw| Error::execution(format!("{}; in {name}", flaw.problem)))
}

pub fn render(link: &Link, template: &Template, default: Option<&str>) -> Result<Value> {
    let (name, text) = (&template.name, template.text.as_str());
    if text.trim().is_empty() {
        return Ok(Map::new().into());
    }
    let mut value = Value::from(text);
    for stage in stages(&link.opts, name, text, default)? {
        let Value::Str(input) = &value else {
            let found = value.type_name();
            return Err(Error::execution(format!(
                "The renderer \"{stage}\" needs text, not a {found}; in {name}"
            )));
        };
        value = match stage {
            "jinja" => jinja::render(link, template, input)?.into(),
            _ => {
                let parsed = reuse::load(link, stage, document(stage, input), true)?;
                let parsed = parsed.map_err(|error| locate(error, name, input != text))?;
                if stage == "yaml" && !parsed.is_truthy() { Map::new().into() } else { parsed }
            }
        };
    }
    Ok(value)
}

/// As [`jinja::check`]. Data can be checked only if no Jinja comes before it.
pub fn check(opts: &Map, template: &Template) -> Result<Vec<Flaw>, Flaw> {
    let text = template.text.as_str();
    match Policy::read(opts)?.stages(text, None)?.first() {
        Some(&"jinja") => jinja::check(opts, template),
        Some(format) => match check_data(format, text) {
            Ok(_) => Ok(Vec::new()),
            Err(error) => Err(Flaw::syntax(error.message, Some(error.line))),
        },
        None => Ok(Vec::new()),
    }
}

pub fn outline(opts: &Map, template: &Template) -> Result<Outline> {
    let text = template.text.as_str();
    if stages(opts, &template.name, text, None)?.first() == Some(&"jinja") {
        return jinja::outline(opts, template);
    }
    Ok(Outline { text: vec![(1..).zip(text.lines().map(Into::into)).collect()], ..Outline::default() })
}

/// The rendered text is not shown: pillar has been written into it.
fn locate(yaml::Error { line, column, message }: yaml::Error, name: &str, rendered: bool) -> Error {
    let whose = if rendered { " as rendered" } else { "" };
    Error::execution(format!("{message}; line {line}, column {column} of {name}{whose}"))
}

fn check_data(format: &str, text: &str) -> Result<Value, yaml::Error> {
    if format == "yaml" { yaml::load(text) } else { json::load(document(format, text)) }
}

/// The part of a text that a parser of this format gets.
fn document<'a>(format: &str, text: &'a str) -> &'a str {
    if format == "yaml" {
        return text;
    }
    // The shebang's line ending stays, so that lines keep their numbers.
    let text = if text.starts_with("#!") { text.find('\n').map_or("", |end| &text[end..]) } else { text };
    if text.trim().is_empty() { "{}" } else { text }
}
