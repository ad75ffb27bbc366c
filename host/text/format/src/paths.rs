//! The paths that a config names, with their `~` and their wildcards.

use std::path::{Component, Path, PathBuf, is_separator};

use anyhow::{Context, Result, anyhow};
use glob::Pattern;

/// A path that a file in `base` names: `~` is the home folder, and a relative one starts at `base`.
pub fn resolve(base: &Path, path: &str) -> PathBuf {
    base.join(&*shellexpand::tilde(path))
}

/// What Python's `glob.glob` finds for a pattern that starts at `base` unless it is absolute, sorted as text.
///
/// Each folder that cannot be listed gives an error, and the errors come first.
pub fn find(base: &Path, pattern: &str) -> Vec<Result<PathBuf>> {
    try_find(base, pattern).unwrap_or_else(|error| vec![Err(error)])
}

fn try_find(base: &Path, pattern: &str) -> Result<Vec<Result<PathBuf>>> {
    let whole = map_names(base, Pattern::escape)?.join(map_names(pattern.as_ref(), from_python)?);
    let depth = whole.components().count();
    let whole = whole.to_string_lossy();
    let (mut errors, mut paths) = (Vec::new(), Vec::new());
    for found in glob::glob(&whole)? {
        match found {
            Ok(path) if is_hidden_from(&whole, &path) => {}
            // The library lets `.*` stand for the current folder, and then leaves that out of the path.
            Ok(path) if path.components().count() != depth => {}
            Ok(path) => paths.push(path),
            Err(error) if error.path() != Path::new(".") && is_hidden_from(&whole, error.path()) => {}
            Err(error) => {
                let context = format!("cannot read {}", error.path().display());
                errors.push(Err(anyhow!("{}", error.error()).context(context)));
            }
        }
    }
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(errors.into_iter().chain(paths.into_iter().map(Ok)).collect())
}

/// Rewrites each name in a path, and leaves its root or drive as it is.
fn map_names(path: &Path, rewrite: fn(&str) -> String) -> Result<PathBuf> {
    let mut rewritten = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => {
                let name = name.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
                rewritten.push(rewrite(name));
            }
            Component::CurDir => {}
            other => rewritten.push(other),
        }
    }
    Ok(rewritten)
}

/// To Python `**` is the same as `*`, and a `[` that is never closed is an ordinary character.
fn from_python(name: &str) -> String {
    let mut name = name.to_owned();
    while name.contains("**") {
        name = name.replace("**", "*");
    }
    match Pattern::new(&name) {
        Ok(_) => name,
        Err(error) => {
            let closed: String = name.chars().take(error.pos).collect();
            let unclosed = name[closed.len()..].replace('[', "[[]");
            closed + &unclosed
        }
    }
}

/// Whether a wildcard stands for a hidden name in `path`, or for `.` or `..`. Python's never does.
///
/// The library's option for this also hides such names from `.*`, and panics on a name that is not UTF-8.
fn is_hidden_from(pattern: &str, path: &Path) -> bool {
    let path = path.to_string_lossy();
    pattern.split(is_separator).zip(path.split(is_separator)).any(|(wanted, name)| match name {
        "." | ".." => wanted != name,
        _ => name.starts_with('.') && !wanted.starts_with('.'),
    })
}
