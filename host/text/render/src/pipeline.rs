//! Shebang pipelines, such as `#!jinja|yaml`.

use proxyhost_format::{json, yaml};
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value};

use crate::pool::Link;
use crate::{Outline, Template, jinja};

/// The renderers that a pipeline may name.
pub const RENDERERS: [&str; 3] = ["jinja", "yaml", "json"];

/// The renderers for `text`, in order.
fn stages(opts: &Map, name: &str, text: &str, default: Option<&str>) -> Result<Vec<&'static str>> {
    let first = text.lines().next().unwrap_or_default();
    let shebang = first.strip_prefix("#!").filter(|rest| !rest.starts_with('/'));
    let configured = opt::RENDERER.get(opts);
    let pipe = match shebang.or(default).unwrap_or(&configured).trim() {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        pipe => pipe,
    };
    let (allowed, denied) = (opt::RENDERER_WHITELIST.read(opts)?, opt::RENDERER_BLACKLIST.read(opts)?);
    let denied = [denied, opt::DISABLE_RENDERS.read(opts)?].concat();
    let stage = |part: &str| {
        let (renderer, option) = part.trim().split_once(' ').unwrap_or((part.trim(), ""));
        let refuse = |why: &str| Error::execution(format!("The renderer \"{renderer}\" {why}; in {name}"));
        let named = |names: &[String]| names.iter().any(|listed| listed == renderer);
        if named(&denied) || !(allowed.is_empty() || named(&allowed)) {
            return Err(refuse("is disallowed by configuration"));
        }
        if renderer == "jinja" && !matches!(option.trim(), "" | "-s") {
            return Err(Error::execution(format!("Unknown renderer option: {}; in {name}", option.trim())));
        }
        let known = RENDERERS.into_iter().find(|known| *known == renderer);
        known.ok_or_else(|| refuse("is not available: there are jinja, yaml and json"))
    };
    pipe.split('|').map(stage).collect()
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
            _ => load(Some(link), stage, input).map_err(|error| locate(error, name, input != text))?,
        };
    }
    Ok(value)
}

/// Data can be checked only if no Jinja comes before it.
pub fn check(opts: &Map, template: &Template) -> Vec<Error> {
    let (name, text) = (&template.name, template.text.as_str());
    match stages(opts, name, text, None).as_deref() {
        Ok(["jinja", ..]) => jinja::check(opts, template),
        Ok([format, ..]) => {
            load(None, format, text).err().map(|error| locate(error, name, false)).into_iter().collect()
        }
        Ok([]) => Vec::new(),
        Err(error) => vec![error.clone()],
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

/// A check has no `link`.
fn load(link: Option<&Link>, format: &str, text: &str) -> Result<Value, yaml::Error> {
    if format == "yaml" {
        let value = link.map_or_else(|| yaml::load(text), |link| link.load_yaml(text))?;
        return Ok(if value.is_truthy() { value } else { Map::new().into() });
    }
    // The shebang's line ending stays, so that lines keep their numbers.
    let text = if text.starts_with("#!") { text.find('\n').map_or("", |end| &text[end..]) } else { text };
    if text.trim().is_empty() {
        return Ok(Map::new().into());
    }
    link.map_or_else(|| json::load(text), |link| link.load_json(text))
}
