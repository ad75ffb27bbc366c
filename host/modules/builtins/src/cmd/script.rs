//! `cmd.script`: fetches a file, and runs a private copy of it.

use std::io;
use std::path::{Path, PathBuf};

use proxyhost_command::{Options, Outcome, script_args, with_unix_line_ends};
use proxyhost_core::Context;
use proxyhost_os::fs::set_mode;
use proxyhost_os::{Account, Capture, Launch};
use proxyhost_types::{Args, Error, Map, Result, Value};
use tempfile::TempDir;

use super::launch;
use super::run::{check_permitted, execute, split};
use crate::cp::source::Source;
use crate::rendering;

/// The script's bytes, rendered if `template` says so. `None` if there is no such file.
pub async fn fetch(cx: &Context, source: &str, kwargs: &mut Map) -> Result<Option<Vec<u8>>> {
    let saltenv: Option<String> = kwargs.read("saltenv")?;
    let Some(template) = kwargs.remove("template").filter(Value::is_truthy) else {
        return Source::parse(cx, source, saltenv)?.read(cx).await;
    };
    let slips = cx.functions().slips_of("cmd.script", kwargs);
    if !slips.is_empty()
        && let Some(script) = rendering::read(cx, source, saltenv).await?
    {
        let script = rendering::Template { context: kwargs.clone(), ..script };
        rendering::refuse_unused(cx, "cmd.script", slips, &[script]).await?;
    }
    let folder = tempfile::tempdir().map_err(Error::execution)?;
    let rendered = folder.path().join("script");
    // As in Salt, every keyword is also a variable of the template.
    let mut keywords = kwargs.clone();
    keywords.insert("template", template);
    let positional = vec![source.into(), rendered.display().to_string().into()];
    if !cx.call("cp.get_template", Args { positional, keywords }).await?.is_truthy() {
        return Ok(None);
    }
    tokio::fs::read(rendered).await.map(Some).map_err(Error::execution)
}

pub async fn run(
    cx: &Context,
    source: &str,
    script: Vec<u8>,
    args: Option<Value>,
    options: &Options,
) -> Result<Outcome> {
    let args = script_args(args, split)?;
    let launch = launch::prepare(cx, options).await?;
    let script = as_unix_text(script);
    // The kernel runs only these by itself.
    let runs_itself = script.starts_with(b"#!") || script.starts_with(b"\x7fELF");
    let interpreter = if cfg!(unix) && !runs_itself { Some(launch::shell(options)) } else { None };
    let extension = Path::new(source.split('?').next().unwrap_or(source)).extension().unwrap_or_default();
    let name = Path::new("script").with_extension(extension);
    // As in Salt, `cwd` is the way round a /tmp that is mounted noexec.
    let (parent, account) =
        (options.cwd.clone().map_or_else(std::env::temp_dir, Into::into), launch.account.clone());
    let saved =
        proxyhost_fair::blocking(cx.id(), move || save(&parent, &name, &script, account.as_ref())).await?;
    let (folder, path) =
        saved.map_err(|error| Error::execution(format!("cannot save the script: {error}")))?;
    let words: Vec<_> = [path.display().to_string()].into_iter().chain(args).collect();
    check_permitted(cx, options, &words.join(" "))?;
    let argv = interpreter.iter().chain(&words).map(Into::into).collect();
    let shown = Value::from(words).to_string();
    execute(cx, &Launch { argv, ..launch }, &shown, options, Capture::Apart, folder).await
}

fn save(
    parent: &Path,
    name: &Path,
    script: &[u8],
    owner: Option<&Account>,
) -> io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::Builder::new().prefix("proxyhost-").tempdir_in(parent)?;
    let path = folder.path().join(name);
    set_mode(folder.path(), 0o700)?;
    std::fs::write(&path, script)?;
    set_mode(&path, 0o700)?;
    if let Some(owner) = owner {
        owner.give_folder(folder.path())?;
    }
    Ok((folder, path))
}

/// Removes a byte order mark and carriage returns from a script that is text.
fn as_unix_text(script: Vec<u8>) -> Vec<u8> {
    match proxyhost_encoding::decode(&script) {
        Ok(text) if cfg!(unix) => with_unix_line_ends(text).into_bytes(),
        _ => script,
    }
}
