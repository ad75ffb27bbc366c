//! The manual's list of every function and state, made from the signatures.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use proxyhost_core::Plugin as _;
use proxyhost_types::{Map, Signature};

use crate::known::{Known, Provider};

const INTRODUCTION: &str = "\
# Reference

Every function and state in the binary. `make reference` writes this page from their signatures, so edit those and not
this file. `sys.doc NAME` and `sys.state_doc NAME` give the full text, with examples.

A device has the built-ins and its own driver's functions, and the driver's win. A plugin needs a
[grant](sandbox.md) to call a built-in that is marked †.
";

/// The page, as Markdown. `compiled_dir` is as in [`crate::Request`].
pub async fn reference(compiled_dir: Option<PathBuf>) -> Result<String> {
    let known = Known::new(crate::runtime_opts(&Map::new(), compiled_dir)).await?;
    let mut sections = Vec::new();
    for provider in &known.providers {
        match &provider.code {
            None => sections.extend([
                ("Built-in functions".into(), by_module(provider, "module")),
                ("Built-in states".into(), by_module(provider, "state")),
            ]),
            Some(code) => {
                let role = if provider.is_driver { "Driver" } else { "Plugin" };
                sections.push((format!("{role} {}", provider.name), by_kind(provider, &code.manifest().doc)));
            }
        }
    }
    sections.sort_by(|a, b| a.0.cmp(&b.0));
    let link =
        |(title, _): &(String, _)| format!("- [{title}](#{})\n", title.to_lowercase().replace(' ', "-"));
    let mut page = format!("{INTRODUCTION}\n{}", sections.iter().map(link).collect::<String>());
    page.extend(sections.iter().map(|(title, body)| format!("\n## {title}\n{body}")));
    Ok(page)
}

/// The rows of each group, as a table under the group's heading.
fn tables(provider: &Provider, heading: impl Fn(&str, &str) -> Option<String>) -> String {
    let mut groups: BTreeMap<_, String> = BTreeMap::new();
    for ((kind, name), function) in &provider.functions {
        if let Some((heading, signature)) = heading(kind, name).zip(function.signature.as_ref()) {
            let mark = if function.open || kind == "state" { "" } else { " †" };
            let cells = [format!("`{name}`{mark}"), parameters(signature), summary(&signature.doc)];
            *groups.entry(heading).or_default() +=
                &format!("| {} |\n", cells.map(|it| it.replace('|', "\\|")).join(" | "));
        }
    }
    let table =
        |(heading, rows)| format!("\n### {heading}\n\n| Name | Parameters | Does |\n|---|---|---|\n{rows}");
    groups.into_iter().map(table).collect()
}

fn by_module(provider: &Provider, wanted: &str) -> String {
    tables(provider, |kind, name| name.split('.').next().filter(|_| kind == wanted).map(Into::into))
}

fn by_kind(provider: &Provider, doc: &str) -> String {
    let heading = |kind: &str, _: &str| {
        Some(match kind {
            "module" => "Functions".into(),
            "proxy" => "Functions in `__proxy__`".into(),
            "state" => "States".into(),
            other => format!("Hooks of the {other}"),
        })
    };
    format!("\n{}\n{}", summary(doc), tables(provider, heading))
}

fn parameters(Signature { params, varargs, kwargs, .. }: &Signature) -> String {
    let named = params.iter().map(|param| match &param.default {
        Some(default) => format!("{}={}", param.name, default.repr()),
        None => param.name.clone(),
    });
    let rest =
        varargs.iter().map(|name| format!("*{name}")).chain(kwargs.iter().map(|name| format!("**{name}")));
    let all = named.chain(rest).reduce(|all, next| format!("{all}, {next}"));
    all.map(|all| format!("`{all}`")).unwrap_or_default()
}

/// The first paragraph, on one line.
fn summary(doc: &str) -> String {
    doc.trim().split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
