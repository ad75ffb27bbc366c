//! `proxyhost plugin inspect` and `proxyhost plugin list`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use proxyhost_core::{Fleet, Plugin as _, Setup, Source};
use proxyhost_local::Masterless;
use proxyhost_types::setting::Setting;
use proxyhost_types::{Map, Signature, Value, map};
use proxyhost_wasm::{Runtime, bundled, trust};
use sha2::{Digest, Sha256};
use ssh_key::HashAlg;

use super::{Out, bundled_source, compile, file_source, is_bundled_row, say};
use crate::boot::ConfigDir;
use crate::control::Host;
use crate::table::Table;

pub async fn inspect(file: &Path, out: Out) -> Result<()> {
    let source = source(file)?;
    let plugin = compile(source.clone()).await.with_context(|| file.display().to_string())?;
    let (mut signed_by, mut signature_error) = (None, None);
    if let Some(signature) = &source.signature {
        match trust::signer(&source.bytes, signature) {
            Ok(key) => signed_by = Some(key.fingerprint(HashAlg::Sha256).to_string()),
            Err(error) => signature_error = Some(error.to_string()),
        }
    }
    let (manifest, sha256) = (plugin.manifest(), hex::encode(Sha256::digest(&source.bytes)));
    let mut report = manifest.clone().into_map();
    report.extend(map! {
        "driver" => plugin.is_driver(),
        "bytes" => source.bytes.len(),
        "sha256" => &sha256,
        "signed_by" => signed_by.clone(),
        "signature_error" => signature_error.clone(),
    });
    if out == Out::Json {
        say(proxyhost_format::json::dump_pretty(&report.into(), 2));
        return Ok(());
    }
    let role = if plugin.is_driver() { "a driver" } else { "a plugin of functions" };
    say(format!("{} {}, {role}", manifest.name, manifest.version));
    if let Some(summary) = manifest.doc.lines().next() {
        say(summary);
    }
    say("");
    let signer = match (signed_by, signature_error) {
        (Some(fingerprint), _) => fingerprint,
        (None, Some(why)) => format!("nobody: {why}"),
        (None, None) if source.bundled => "nobody: it is bundled, and needs no signature".to_owned(),
        (None, None) => "nobody".to_owned(),
    };
    say_labelled("sha256", &sha256);
    say_labelled("signed by", &signer);
    if !manifest.proxytypes.is_empty() {
        say_labelled("proxytypes", &manifest.proxytypes.join(", "));
    }
    say_labelled("needs", &needs(&report));
    say("");
    for declared in manifest.settings.iter().flatten() {
        say_labelled("setting", &setting(declared));
    }
    for export in &manifest.functions {
        say_labelled(export.kind.as_str(), &synopsis(&export.signature));
    }
    Ok(())
}

/// A file wins over a bundled plugin of the same name.
fn source(file: &Path) -> Result<Source> {
    if file.is_file() {
        return file_source(file);
    }
    if let Some(source) = file.to_str().and_then(bundled_source) {
        return Ok(source);
    }
    let names: Vec<_> = bundled().iter().map(|(name, _)| *name).collect();
    file_source(file)
        .map_err(|error| anyhow!("{error:#}. Give a .wasm file, or one of: {}", names.join(", ")))
}

fn say_labelled(label: &str, text: &str) {
    say(format!("{label:<11}{text}"));
}

fn needs(report: &Map) -> String {
    let mut asked = Vec::new();
    for (key, wanted) in report.get("needs").and_then(Value::as_map).into_iter().flatten() {
        if wanted.is_truthy() {
            asked.push(format!("{key}: {}", words(wanted)));
        }
    }
    if asked.is_empty() { "nothing".to_owned() } else { asked.join("; ") }
}

fn words(value: &Value) -> String {
    let list = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
    value.as_list().map_or_else(|| value.to_string(), list)
}

fn setting(Setting { names, kind, default, doc }: &Setting) -> String {
    let default = if default.is_nil() { String::new() } else { format!(" = {}", default.repr()) };
    format!("{}: {}{default}  {doc}", names.join(", "), kind.as_str())
}

fn synopsis(signature: &Signature) -> String {
    let summary = signature.doc.lines().next().map(|line| format!("  {line}")).unwrap_or_default();
    format!("{}({}){summary}", signature.name, signature.parameter_list())
}

pub async fn list(config: &ConfigDir, plugins_dir: Option<&Path>, out: Out) -> Result<()> {
    let available = available(config.opts(plugins_dir)?).await?;
    let mut running = Vec::new();
    for host in Host::running(config, None).await? {
        if let Host::At(socket) = &host {
            let mut rows: Vec<Map> = host.ask("plugins", &Map::new()).await?.take("plugins")?;
            add_kinds(&mut rows, &available);
            running.push((socket.file_stem().unwrap_or_default().display().to_string(), rows));
        }
    }
    if out == Out::Json {
        let report = map! { "available" => available, "running" => Map::from_iter(running) };
        say(proxyhost_format::json::dump_pretty(&report.into(), 2));
        return Ok(());
    }
    say_groups(&available, &["name", "version", "file", "error"]);
    for (id, rows) in &running {
        say(format!("\nRunning in {id}:"));
        say_groups(rows, &["name", "version", "devices", "file", "error"]);
    }
    Ok(())
}

/// What a host that started now would load.
async fn available(opts: Map) -> Result<Vec<Map>> {
    let (runtime, upstream) = (Runtime::new(&opts, false)?, std::sync::Arc::new(Masterless::new(&opts)?));
    let setup = Setup {
        opts,
        upstream,
        runtime: runtime.clone(),
        bundled: bundled(),
        builtins: vec![],
        states: vec![],
        lasting: false,
    };
    let mut rows = Fleet::new(setup).await?.plugin_report();
    for row in &mut rows {
        row.remove("devices");
        // A fleet leaves a bundled plugin alone until a device needs it.
        if is_bundled_row(row)
            && let Some(source) = row.get("name").and_then(Value::as_str).and_then(bundled_source)
        {
            let sha256 = hex::encode(Sha256::digest(&source.bytes));
            let plugin = runtime.plugin(source).await?;
            row.extend(map! {
                "version" => &plugin.manifest().version,
                "driver" => plugin.is_driver(),
                "sha256" => sha256,
            });
        }
    }
    Ok(rows)
}

/// A host cannot say whether a bundled plugin is a driver until it has loaded that plugin.
fn add_kinds(rows: &mut [Map], available: &[Map]) {
    for row in rows.iter_mut().filter(|row| is_bundled_row(row)) {
        let same = available.iter().find(|known| known.get("file") == row.get("file"));
        if let Some(is_driver) = same.and_then(|known| known.get("driver")) {
            row.insert("driver", is_driver.clone());
        }
    }
}

const GROUPS: [&str; 3] =
    ["Drivers, which a proxytype can name:", "Other plugins:", "Files that are not in use:"];

/// One of [`GROUPS`].
fn group(row: &Map) -> &'static str {
    let [drivers, others, unused] = GROUPS;
    let has = |key| row.get(key).is_some_and(Value::is_truthy);
    if has("error") {
        unused
    } else if has("driver") {
        drivers
    } else {
        others
    }
}

fn say_groups(rows: &[Map], columns: &[&str]) {
    let mut parts = Vec::new();
    for title in GROUPS {
        let members: Vec<_> = rows.iter().filter(|row| group(row) == title).collect();
        if members.is_empty() {
            continue;
        }
        let mut table = Table::default();
        table.row(columns.iter().map(|key| key.to_uppercase()));
        for row in members {
            table.row(columns.iter().map(|key| match row.get(key) {
                None | Some(Value::Nil) => String::new(),
                Some(value) => value.to_string(),
            }));
        }
        parts.push(format!("{title}\n{}", table.render()));
    }
    say(parts.join("\n").trim_end());
}
