//! The manual's list of every function, state and device setting, made from their declarations.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use proxyhost_core::Plugin as _;
use proxyhost_settings::TABLES;
use proxyhost_types::setting::Setting;
use proxyhost_types::{Kind, Manifest, Map, Signature};

use crate::known::{Known, Provider};

const INTRODUCTION: &str = "\
# Reference

Every function, state and device setting in the binary. `make reference` writes this page from their declarations, so
edit those and not this file. `sys.doc NAME` and `sys.state_doc NAME` give the full text, with examples.

A device has the built-ins and its own driver's functions, and the driver's win. A plugin needs a
[grant](../operate/sandbox.md) to call a built-in that is marked †.
";

/// The page, as Markdown. `compiled_dir` is as in [`crate::Request`].
pub async fn reference(compiled_dir: Option<PathBuf>) -> Result<String> {
    let known = Known::new(crate::runtime_opts(&Map::new(), compiled_dir)).await?;
    let mut sections = vec![("Device settings".to_owned(), shared_settings())];
    for provider in &known.providers {
        match &provider.code {
            None => sections.extend([
                ("Built-in functions".into(), by_module(provider, &Kind::Module)),
                ("Built-in states".into(), by_module(provider, &Kind::State)),
            ]),
            Some(code) => {
                let role = if provider.is_driver { "Driver" } else { "Plugin" };
                sections.push((format!("{role} {}", provider.name), by_kind(provider, code.manifest())));
            }
        }
    }
    sections.sort_by(|a, b| a.0.cmp(&b.0));
    let contents: String = sections.iter().map(|(title, _)| format!("- {}\n", link(title))).collect();
    let mut page = format!("{INTRODUCTION}\n{contents}");
    page.extend(sections.iter().map(|(title, body)| format!("\n## {title}\n{body}")));
    Ok(page)
}

/// The rows of each group, as a table under the group's heading.
fn tables(provider: &Provider, heading: impl Fn(&Kind, &str) -> Option<String>) -> String {
    let mut groups: BTreeMap<_, String> = BTreeMap::new();
    for ((kind, name), function) in &provider.functions {
        if let Some((heading, signature)) = heading(kind, name).zip(function.signature.as_ref()) {
            let mark = if function.open || *kind == Kind::State { "" } else { " †" };
            let cells = [format!("`{name}`{mark}"), parameters(signature), summary(&signature.doc)];
            *groups.entry(heading).or_default() +=
                &format!("| {} |\n", cells.map(|it| it.replace('|', "\\|")).join(" | "));
        }
    }
    let table =
        |(heading, rows)| format!("\n### {heading}\n\n| Name | Parameters | Does |\n|---|---|---|\n{rows}");
    groups.into_iter().map(table).collect()
}

fn by_module(provider: &Provider, wanted: &Kind) -> String {
    tables(provider, |kind, name| if kind == wanted { name.split('.').next().map(Into::into) } else { None })
}

fn by_kind(provider: &Provider, manifest: &Manifest) -> String {
    let heading = |kind: &Kind, _: &str| {
        Some(match kind {
            Kind::Module => "Functions".into(),
            Kind::Proxy => "Functions in `__proxy__`".into(),
            Kind::State => "States".into(),
            // Only doctor calls it.
            Kind::Other(_) => return None,
            other => format!("Hooks of the {other}"),
        })
    };
    let settings = if provider.is_driver { driver_settings(manifest) } else { String::new() };
    format!("\n{}\n{settings}{}", summary(&manifest.doc), tables(provider, heading))
}

/// Those that the host reads.
fn shared_settings() -> String {
    let mut text = "\nThe keys under `proxy` that the host reads. Of a setting's names, the first that has a value counts. \
                    They are [checked](../drivers/README.md#settings-are-checked) before any login.\n"
        .to_owned();
    for table in TABLES.iter() {
        text += &format!("\n### {}\n{}", table.title, settings_table(&table.settings));
    }
    text
}

fn driver_settings(manifest: &Manifest) -> String {
    let shared = TABLES.iter().filter(|table| table.serves(&manifest.needs.transports));
    let links: Vec<_> = shared.map(|table| link(table.title)).collect();
    let own = manifest.settings.as_deref().filter(|own| !own.is_empty()).map(settings_table);
    format!("\n### Settings\n\nShared: {}.\n{}", links.join(", "), own.unwrap_or_default())
}

fn settings_table(settings: &[Setting]) -> String {
    let mut table = "\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n".to_owned();
    for Setting { names, kind, default, doc } in settings {
        let default = if default.is_nil() { String::new() } else { format!("`{default}`") };
        let cells = [format!("`{}`", names.join("`, `")), kind.as_str().into(), default, summary(doc)];
        table += &format!("| {} |\n", cells.map(|it| it.replace('|', "\\|")).join(" | "));
    }
    table
}

fn link(title: &str) -> String {
    format!("[{title}](#{})", title.to_lowercase().replace(' ', "-"))
}

fn parameters(signature: &Signature) -> String {
    let list = signature.parameter_list();
    if list.is_empty() { list } else { format!("`{list}`") }
}

/// The first paragraph, on one line.
fn summary(doc: &str) -> String {
    doc.trim().split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
