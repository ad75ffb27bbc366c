//! Values kept outside the inventory: `secret:env:NAME`, `secret:file:PATH` and `secret:prompt[:LABEL]`.
//!
//! The notation needs no quotes in YAML, CSV or a shell. `secret:text:TEXT` is TEXT itself.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result, anyhow};
use proxyhost_settings::device::LITERAL_VALUES;
use proxyhost_settings::is_reference;
use proxyhost_types::sharing::{Identity, Portion, portions, share};
use proxyhost_types::{Map, Value};

use super::{Entry, Inventory};
use crate::{paths, text};

/// The variables that any reference has named. The environment is the process's, so this is too.
static SECRET_VARIABLES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
/// A reference may name these, as in `username: secret:env:USER`, but they are no secrets and programs need them.
const ORDINARY_VARIABLES: [&str; 7] =
    ["HOME", "HOSTNAME", "LOGNAME", "PATH", "SSH_AUTH_SOCK", "USER", "USERNAME"];

/// Whether an environment variable holds a device's secret, which no command or event is to get.
pub fn is_secret_variable(name: &OsStr) -> bool {
    let named = SECRET_VARIABLES.read().unwrap_or_else(PoisonError::into_inner);
    name.to_str().is_some_and(|name| named.contains(&canonical(name)))
}

fn note_variable(name: &str) {
    let name = canonical(name);
    if !ORDINARY_VARIABLES.contains(&&*name) {
        SECRET_VARIABLES.write().unwrap_or_else(PoisonError::into_inner).insert(name);
    }
}

/// Windows ignores the case of a variable's name.
fn canonical(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.to_owned() }
}

enum Source<'a> {
    Env(&'a str),
    File(&'a str),
    Prompt(Option<&'a str>),
    Text(&'a str),
}

fn source(reference: &str) -> Result<Source<'_>> {
    Ok(match reference.split_once(':') {
        None if reference == "prompt" => Source::Prompt(None),
        Some(("text", text)) => Source::Text(text),
        Some(("env", name)) if !name.is_empty() => Source::Env(name),
        Some(("file", path)) if !path.is_empty() => Source::File(path),
        Some(("prompt", label)) if !label.is_empty() => Source::Prompt(Some(label)),
        _ => anyhow::bail!("after 'secret:' comes env:NAME, file:PATH, prompt, prompt:LABEL or text:TEXT"),
    })
}

impl Inventory {
    /// As [`Entry::resolve_secrets`], for each device. One whose secret cannot be had becomes one of the problems.
    pub fn resolve_secrets(&mut self, prompt: &mut dyn FnMut(&str) -> io::Result<String>) {
        let mut rewriter = Rewriter::default();
        for mut entry in std::mem::take(&mut self.devices) {
            match entry.resolve_with(prompt, &mut rewriter) {
                Ok(()) => self.devices.push(entry),
                Err(error) => self.problems.push(format!("{error:#}")),
            }
        }
    }
}

impl Entry {
    /// Replaces each reference in `proxy` and `pillar` by its secret. Call it once.
    ///
    /// `prompt` gets a label, such as `password for sw1`. Devices that share a secret share a label, so
    /// the caller should remember each answer.
    pub fn resolve_secrets(&mut self, prompt: &mut dyn FnMut(&str) -> io::Result<String>) -> Result<()> {
        self.resolve_with(prompt, &mut Rewriter::default())
    }

    fn resolve_with(
        &mut self,
        prompt: &mut dyn FnMut(&str) -> io::Result<String>,
        rewriter: &mut Rewriter,
    ) -> Result<()> {
        let id = self.id.clone();
        let mut resolve = |key: &str, source: Source| match source {
            Source::Text(text) => Ok(text.to_owned()),
            // `VarError` would quote a value that is not Unicode.
            Source::Env(name) => std::env::var(name)
                .map_err(|_| anyhow!("the environment variable {name} is not set, or is not UTF-8")),
            Source::File(path) => {
                let text = text::read(Path::new(path))?;
                Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
            }
            Source::Prompt(label) => {
                let label = label.map_or_else(|| format!("{key} for {id}"), str::to_owned);
                prompt(&crate::output::printable(&label)).context("cannot ask for it")
            }
        };
        // What a person typed as the secret itself must not be refused later for looking like a reference.
        let mut literal = Vec::new();
        let in_proxy = rewriter.rewrite(&mut self.proxy, &mut |key, source| {
            let is_typed = matches!(source, Source::Text(_) | Source::Prompt(_));
            let secret = resolve(key, source)?;
            if is_typed && is_reference(&secret) {
                literal.push(key.to_owned());
            }
            Ok(Some(secret))
        });
        let resolved = in_proxy.and_then(|()| {
            rewriter.rewrite(&mut self.pillar, &mut |key, source| resolve(key, source).map(Some))
        });
        resolved.map_err(|why| anyhow!("device '{id}': {why}"))?;
        if !literal.is_empty() {
            literal.extend(LITERAL_VALUES.read(&self.proxy)?);
            self.proxy.insert(LITERAL_VALUES.name(), literal);
        }
        Ok(())
    }

    /// Checks the references, and makes their paths independent of the working folder. Variables are noted here,
    /// since `call` resolves only the secrets of the devices that it opens.
    pub(super) fn anchor_secrets(&mut self, folder: &Path, rewriter: &mut Rewriter) -> Result<(), String> {
        let mut anchor = |_: &str, source: Source| match source {
            Source::File(path) => Ok(Some(format!("secret:file:{}", paths::resolve(folder, path).display()))),
            Source::Env(name) => {
                note_variable(name);
                Ok(None)
            }
            _ => Ok(None),
        };
        rewriter.rewrite(&mut self.proxy, &mut anchor)?;
        rewriter.rewrite(&mut self.pillar, &mut anchor)
    }
}

/// From a key and the reference under it to a new text, if there is one.
type Replace<'a> = dyn FnMut(&str, Source) -> Result<Option<String>> + 'a;

/// Replaces references, and leaves shared whatever has none.
#[derive(Default)]
pub(super) struct Rewriter {
    /// The common data that has been found to have no reference, and is not searched again for the next device.
    plain: HashSet<Identity>,
    references: usize,
}

impl Rewriter {
    fn rewrite(&mut self, map: &mut Map, replace: &mut Replace) -> Result<(), String> {
        if let Some(new) = self.in_map(map, replace)? {
            *map = share(new);
        }
        Ok(())
    }

    /// `None` if nothing changes.
    fn in_map(&mut self, map: &Map, replace: &mut Replace) -> Result<Option<Map>, String> {
        let mut changes = Map::new();
        self.in_portions(portions(map), replace, &mut changes)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let mut new = map.clone();
        new.overwrite(changes);
        Ok(Some(new))
    }

    fn in_portions(
        &mut self,
        portions: Vec<Portion>,
        replace: &mut Replace,
        changes: &mut Map,
    ) -> Result<(), String> {
        for portion in portions {
            match portion {
                Portion::Entry(key, value) => {
                    changes.extend(self.in_value(key, value, replace)?.map(|new| (key, new)))
                }
                Portion::Common(common) if self.plain.contains(&common.identity()) => {}
                Portion::Common(common) => {
                    let before = self.references;
                    self.in_portions(common.portions(), replace, changes)?;
                    if self.references == before {
                        self.plain.insert(common.identity());
                    }
                }
            }
        }
        Ok(())
    }

    fn in_value(
        &mut self,
        key: &Value,
        value: &Value,
        replace: &mut Replace,
    ) -> Result<Option<Value>, String> {
        match value {
            Value::Map(map) => Ok(self.in_map(map, replace)?.map(Value::Map)),
            Value::List(items) => {
                let mut changed = None;
                for (index, item) in items.iter().enumerate() {
                    if let Some(new) = self.in_value(key, item, replace)? {
                        changed.get_or_insert_with(|| items.clone())[index] = new;
                    }
                }
                Ok(changed.map(Value::List))
            }
            Value::Str(text) => {
                let Some(reference) = text.strip_prefix("secret:") else { return Ok(None) };
                self.references += 1;
                let new = source(reference).and_then(|source| replace(&key.to_string(), source));
                Ok(new.map_err(|why| format!("'{key}': {why:#}"))?.map(Value::Str))
            }
            _ => Ok(None),
        }
    }
}
