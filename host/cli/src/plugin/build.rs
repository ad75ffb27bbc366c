//! `proxyhost plugin build`: cargo, set up to give a component.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds the project in `folder`, and gives the path of the `NAME.wasm` that it puts there.
pub fn run(folder: &Path) -> Result<PathBuf> {
    ensure!(
        folder.join("Cargo.toml").is_file(),
        "{} has no Cargo.toml; `proxyhost plugin new NAME` makes a project",
        folder.display()
    );
    let path = toolchain(folder)?;
    let cargo = |args: &[&str]| {
        let mut command = Command::new("cargo");
        command.args(args).args(["--target", TARGET]).current_dir(folder).env("PATH", &path);
        command
    };
    ensure!(cargo(&["fetch"]).status().context("cannot run cargo")?.success(), "the build failed");
    let output = cargo(&["build", "--release", "--message-format=json-render-diagnostics"])
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld")
        .env("CARGO_ENCODED_RUSTFLAGS", flags().join("\x1f"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the build failed");

    let built = String::from_utf8_lossy(&output.stdout).lines().rev().find_map(component);
    let built = built.context("the build gave no .wasm; Cargo.toml needs [lib] crate-type = [\"cdylib\"]")?;
    let destination = folder.join(built.file_name().unwrap_or_default());
    super::replace(&destination, &fs::read(&built)?)?;
    Ok(destination)
}

/// The `.wasm` that a line of cargo's report names.
fn component(line: &str) -> Option<PathBuf> {
    let message: serde_json::Value = serde_json::from_str(line).ok()?;
    let mut files = message.get("filenames")?.as_array()?.iter().filter_map(serde_json::Value::as_str);
    files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
}

/// A `PATH` whose `rustc` has the target.
fn toolchain(folder: &Path) -> Result<OsString> {
    let usual = env::var_os("PATH").unwrap_or_default();
    let conda = home("PROXYHOST_CACHE", ".cache/proxyhost").join("rust-wasm");
    let with_conda = env::join_paths([conda.join("bin")].into_iter().chain(env::split_paths(&usual)))?;
    let has_target = |path: &OsString| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(folder).env("PATH", path);
        rustc.output().is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    };
    [usual, with_conda].into_iter().find(has_target).with_context(|| {
        format!(
            "no Rust toolchain has the target {TARGET}. Install it with one of:\n  \
             rustup target add {TARGET}\n  \
             micromamba create --prefix {} --channel conda-forge rust rust-std-{TARGET}",
            conda.display()
        )
    })
}

/// Panic messages hold source paths, which would otherwise carry this machine's folders.
fn flags() -> Vec<String> {
    let cargo_home = home("CARGO_HOME", ".cargo");
    let remap = |from: &Path, to| format!("--remap-path-prefix={}={to}", from.display());
    let registries = fs::read_dir(cargo_home.join("registry/src")).into_iter().flatten().flatten();
    ["-Clink-arg=-zstack-size=262144".to_owned(), remap(&cargo_home, "/cargo")]
        .into_iter()
        .chain(registries.map(|registry| remap(&registry.path(), "/crates")))
        .collect()
}

fn home(variable: &str, otherwise: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| env::home_dir().unwrap_or_default().join(otherwise), PathBuf::from)
}
