//! `proxyhost plugin new`: a project that builds and passes its test as it stands.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub(super) static SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
/// The name that the templates are written for.
const EXAMPLE: &str = "acme";

pub fn run(folder: &Path, module: bool) -> Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_'),
        "{name:?} cannot name a Salt module: use a-z, 0-9 and _, and start with a letter"
    );
    let taken = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!taken, "{} already exists, and is not empty", folder.display());

    let (source, test) = if module {
        (include_str!("template/module.rs.in"), include_str!("template/module.yaml"))
    } else {
        (include_str!("template/driver.rs.in"), include_str!("template/driver.yaml"))
    };
    for (path, template) in [
        ("Cargo.toml", include_str!("template/Cargo.toml.in")),
        ("src/lib.rs", source),
        ("tests/basics.yaml", test),
        (".gitignore", "/target\n/acme.wasm\n"),
    ] {
        write(&folder.join(path), &template.replace(EXAMPLE, &name))?;
    }
    // Cargo keeps the versions that the SDK was tested with, and drops the entries that it does not need.
    write(&folder.join("Cargo.lock"), include_str!("../../../../plugins/Cargo.lock"))?;
    for (path, text) in SDK {
        write(&folder.join("vendor/proxyhost").join(path), text)?;
    }
    Ok(())
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    let written = fs::create_dir_all(parent).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
