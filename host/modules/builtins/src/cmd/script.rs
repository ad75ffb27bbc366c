//! `cmd.script`: fetches a file, and runs a private copy of it.

use std::io;
use std::path::{Path, PathBuf};

use proxyhost_core::Context;
use proxyhost_os::fs::set_mode;
use proxyhost_os::{Account, Capture, Launch};
use proxyhost_types::{Args, Error, Map, Result, Value};
use tempfile::TempDir;

use super::options::Options;
use super::run::{Outcome, check_permitted, execute, split};
use crate::cp::source::Source;
use crate::rendering;

/// The script's bytes, rendered if `template` says so. `None` if there is no such file.
pub async fn fetch(cx: &Context, source: &str, kwargs: &mut Map) -> Result<Option<Vec<u8>>> {
    let saltenv: Option<String> = kwargs.read("saltenv")?;
    let Some(template) = kwargs.remove("template").filter(Value::is_truthy) else {
        return Source::parse(cx, source, saltenv)?.read(cx).await;
    };
    let slips = cx.slips_of("cmd.script", kwargs);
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
    let args = match args {
        None => Vec::new(),
        Some(Value::List(words)) => words.iter().map(Value::to_string).collect(),
        Some(line) => split(&line.to_string())?,
    };
    let launch = options.launch(cx).await?;
    let script = as_unix_text(script);
    // The kernel runs only these by itself.
    let interpreter = (cfg!(unix) && !script.starts_with(b"#!") && !script.starts_with(b"\x7fELF"))
        .then(|| options.shell.clone());
    let extension = Path::new(source.split('?').next().unwrap_or(source)).extension().unwrap_or_default();
    let name = Path::new("script").with_extension(extension);
    // As in Salt, `cwd` is the way round a /tmp that is mounted noexec.
    let (parent, account) =
        (options.cwd.clone().map_or_else(std::env::temp_dir, Into::into), launch.account.clone());
    let saved = tokio::task::spawn_blocking(move || save(&parent, &name, &script, account.as_ref())).await;
    let (folder, path) = saved
        .map_err(Error::exception)?
        .map_err(|error| Error::execution(format!("cannot save the script: {error}")))?;
    let words: Vec<_> = [path.display().to_string()].into_iter().chain(args).collect();
    check_permitted(cx, options, &words.join(" "))?;
    let argv = interpreter.iter().chain(&words).map(Into::into).collect();
    execute(cx, &Launch { argv, ..launch }, &words.into(), options, Capture::Apart, folder).await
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
    owner.map_or(Ok(()), |owner| owner.give_folder(folder.path()))?;
    Ok((folder, path))
}

/// A script that was saved on Windows names no interpreter that exists.
fn as_unix_text(script: Vec<u8>) -> Vec<u8> {
    let Some(text) = proxyhost_encoding::decode(&script).ok().filter(|_| cfg!(unix)) else { return script };
    match text.split('\n').next().is_some_and(|line| line.ends_with('\r')) {
        true => text.replace("\r\n", "\n").into(),
        false => text.into(),
    }
}
