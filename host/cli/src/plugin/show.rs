//! `proxyhost plugin inspect` and `proxyhost plugin list`.

use std::path::Path;

use anyhow::Result;
use proxyhost_core::{Fleet, Plugin as _, Setup, Source};
use proxyhost_local::Masterless;
use proxyhost_types::setting::Setting;
use proxyhost_types::{Export, Map, Param, Signature, Value, map};
use proxyhost_wasm::{Runtime, bundled, trust};
use sha2::{Digest, Sha256};
use ssh_key::HashAlg;

use super::{Out, load, read, say, signature_path};
use crate::boot::ConfigDir;
use crate::control::Host;

pub async fn inspect(file: &Path, out: Out) -> Result<()> {
    let (plugin, bytes) = (load(file).await?, read(file)?);
    let signer = std::fs::read(signature_path(file)).ok().map(|signature| trust::signer(&bytes, &signature));
    let manifest = plugin.manifest();
    let mut report = manifest.clone().into_map();
    report.extend(map! {
        "driver" => plugin.is_driver(),
        "bytes" => bytes.len(),
        "sha256" => hex::encode(Sha256::digest(&bytes)),
        "signed_by" => signer.iter().flatten().next().map(|key| key.fingerprint(HashAlg::Sha256).to_string()),
        "signature_error" => signer.and_then(Result::err).map(|error| error.to_string()),
    });
    if out == Out::Json {
        say(proxyhost_format::json::dump_pretty(&report.into(), 2));
        return Ok(());
    }
    let field = |key| report.get(key).filter(|value| value.is_truthy()).map(words);
    let role = if plugin.is_driver() { "a driver" } else { "a plugin of functions" };
    let mut lines = vec![format!("{} {}, {role}", manifest.name, manifest.version)];
    lines.extend(manifest.doc.lines().next().map(str::to_owned));
    lines.push(String::new());
    let needs = report.get("needs").and_then(Value::as_map).into_iter().flatten();
    let needs = needs.filter(|need| need.1.is_truthy()).map(|(key, list)| format!("{key}: {}", words(list)));
    let needs = needs.reduce(|all, next| format!("{all}; {next}"));
    let signer = field("signed_by").or_else(|| field("signature_error").map(|why| format!("nobody: {why}")));
    for (label, text) in [
        ("sha256", field("sha256")),
        ("signed by", signer.or(Some("nobody".into()))),
        ("proxytypes", field("proxytypes")),
        ("needs", needs.or(Some("nothing".into()))),
    ] {
        lines.extend(text.map(|text| format!("{label:<11}{text}")));
    }
    lines.push(String::new());
    lines.extend(manifest.settings.iter().flatten().map(setting));
    lines.extend(manifest.functions.iter().map(synopsis));
    lines.into_iter().for_each(say);
    Ok(())
}

fn words(value: &Value) -> String {
    let list = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
    value.as_list().map_or_else(|| value.to_string(), list)
}

fn setting(Setting { names, kind, default, doc }: &Setting) -> String {
    let default = if default.is_nil() { String::new() } else { format!(" = {}", default.repr()) };
    format!("{:<11}{}: {}{default}  {doc}", "setting", names.join(", "), kind.as_str())
}

fn synopsis(export: &Export) -> String {
    let Signature { name, doc, params, varargs, kwargs, .. } = &export.signature;
    let param = |Param { name, default }: &Param| match default {
        Some(default) => format!("{name}={}", default.repr()),
        None => name.clone(),
    };
    let mut params: Vec<_> = params.iter().map(param).collect();
    params.extend(
        varargs.iter().map(|name| format!("*{name}")).chain(kwargs.iter().map(|name| format!("**{name}"))),
    );
    let summary = doc.lines().next().map(|line| format!("  {line}")).unwrap_or_default();
    format!("{:<11}{name}({}){summary}", export.kind, params.join(", "))
}

pub async fn list(config: &ConfigDir, plugins_dir: Option<&Path>, out: Out) -> Result<()> {
    let available = available(config.opts(plugins_dir)?).await?;
    let mut running = Map::new();
    for host in Host::running(config, None).await? {
        if let Host::At(socket) = &host {
            let rows: Value = host.ask("plugins", &Map::new()).await?.take("plugins")?;
            running.insert(socket.file_stem().unwrap_or_default().display().to_string(), rows);
        }
    }
    if out == Out::Json {
        let report = map! { "available" => available, "running" => running };
        say(proxyhost_format::json::dump_pretty(&report.into(), 2));
        return Ok(());
    }
    table(&available, &["name", "version", "file", "error"]);
    for (id, rows) in &running {
        say(format!("\nRunning in {id}:"));
        table(rows, &["name", "version", "devices", "file", "error"]);
    }
    Ok(())
}

/// What a host that started now would load.
async fn available(opts: Map) -> Result<Value> {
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
        let is_this = |name: &str| row.get("file") == Some(&format!("bundled {name}.wasm").into());
        if let Some(&(name, bytes)) = bundled().iter().find(|(name, _)| is_this(name)) {
            let source = Source { bundled: true, ..Source::new(name, bytes, None) };
            let plugin = runtime.plugin(source).await?;
            row.extend(map! {
                "version" => &plugin.manifest().version,
                "driver" => plugin.is_driver(),
                "sha256" => hex::encode(Sha256::digest(bytes)),
            });
        }
    }
    Ok(rows.into())
}

fn table(rows: &Value, columns: &[&str]) {
    let cell =
        |row: &Value, key| row.get(key).filter(|it| !it.is_nil()).map(|it| it.to_string().replace('\n', " "));
    let rows = rows.as_list().unwrap_or_default().iter();
    let lines: Vec<Vec<String>> = [columns.iter().map(|key| key.to_uppercase()).collect()]
        .into_iter()
        .chain(rows.map(|row| columns.iter().map(|key| cell(row, *key).unwrap_or_default()).collect()))
        .collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0) + 2;
    for line in &lines {
        let padded =
            line.iter().enumerate().map(|(column, text)| format!("{text:<0$}", width(column).min(80)));
        say(padded.collect::<String>().trim_end());
    }
}
