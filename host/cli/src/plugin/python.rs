//! `proxyhost plugin setup-python`: builds the Python runtime from the sources inside this binary.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use proxyhost_core::PYTHON_RUNTIME;
use proxyhost_options as opt;
use proxyhost_types::Map;
use proxyhost_wasm::Runtime;

use super::new::{SDK, write};
use super::{read, replace, say};

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/python.rs"));
const BUILDER: &str = "componentize-py==0.25.1";

pub async fn run(opts: &Map) -> Result<()> {
    let (folder, began) = (opt::PLUGINS_DIR.get(opts), Instant::now());
    // Before the slow part, in case it cannot be written.
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    tempfile::tempfile_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    let step =
        |number: u8, what: &str| say(format!("[{number}/3] {what} (at {} s)", began.elapsed().as_secs()));
    let work = tempfile::Builder::new().prefix("proxyhost-python-").tempdir()?;
    let dir = work.path();
    for (path, text) in SOURCES.iter().chain(SDK.iter().filter(|(path, _)| path.starts_with("wit/"))) {
        write(&dir.join(path), text)?;
    }

    step(1, &format!("Fetching {BUILDER}, requests and PyYAML with pip"));
    tool(dir, interpreter(), "-m venv tools")
        .context("this needs Python 3.10 or later, with venv; $PYTHON picks one")?;
    let tools = dir.join(if cfg!(windows) { "tools/Scripts" } else { "tools/bin" });
    let install = "-m pip install --disable-pip-version-check --no-deps --no-compile --only-binary :all:";
    tool(dir, tools.join("python"), &format!("{install} {BUILDER}"))?;
    let packages = "--target packages --requirement plugins/python/requirements.txt";
    tool(dir, tools.join("python"), &format!("{install} {packages}"))?;

    step(2, "Building the runtime");
    let build = "-d wit -w proxy componentize -p plugins/python -p packages app -o runtime.wasm";
    tool(dir, tools.join("componentize-py"), build)?;
    tool(dir, tools.join("python"), "plugins/python/immortalise.py runtime.wasm")?;

    step(3, "Compiling it for this machine");
    let bytes = read(&dir.join("runtime.wasm"))?;
    Runtime::new(opts, false)?.precompile_python(bytes.as_slice().into()).await?;
    let file = folder.join(PYTHON_RUNTIME);
    replace(&file, &bytes)?;
    say(format!("Wrote {} in {} s. Python modules now run.", file.display(), began.elapsed().as_secs()));
    if opt::PLUGIN_TRUSTED_KEYS.get(opts).is_some() {
        say("plugin_trusted_keys is set, so first sign that file with `proxyhost plugin sign`.");
    }
    Ok(())
}

pub fn interpreter() -> OsString {
    std::env::var_os("PYTHON").unwrap_or(if cfg!(windows) { "python" } else { "python3" }.into())
}

/// Shows what the program wrote only if it fails.
pub fn tool(dir: &Path, program: impl AsRef<OsStr>, words: &str) -> Result<()> {
    let name = Path::new(&program).file_name().unwrap_or_default().display().to_string();
    let mut command = Command::new(&program);
    command.args(words.split(' ')).current_dir(dir).stdin(Stdio::null());
    // Or componentize-py would take in the packages of whatever environment is active.
    command.env("VIRTUAL_ENV", dir.join("tools")).env_remove("PYTHONPATH");
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let said =
        String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    ensure!(output.status.success(), "`{name} {words}` failed:\n{}", said.trim_end());
    Ok(())
}
