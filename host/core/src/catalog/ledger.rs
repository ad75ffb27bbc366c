//! Remembers each slot's last good and last rejected version, so that a restart repeats no outage.
//!
//! `good/SLOT.wasm` is a copy of the good one, with its signature beside it. `good/SLOT.python` is a
//! MessagePack list of a module's file and those that it imports. `rejected/SLOT` holds the bad one's SHA-256
//! on its first line, and the reason after it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use proxyhost_os::fs::read_saved;
use proxyhost_types::{Value, map, msgpack};

use super::folder::signature_path;
use super::loaded::fingerprint;
use crate::config::{Form, store};
use crate::runtime::{Python, PythonFile, Source};

/// Without a folder it remembers nothing, which suits a single command.
pub(super) struct Ledger(Option<PathBuf>);

impl Ledger {
    pub fn open(folder: Option<PathBuf>) -> Self {
        Self(folder)
    }

    fn good_path(&self, slot: &str, python: bool) -> Option<PathBuf> {
        let ending = if python { "python" } else { "wasm" };
        Some(self.0.as_ref()?.join("good").join(format!("{slot}.{ending}")))
    }

    fn rejected_path(&self, slot: &str) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join("rejected").join(slot))
    }

    pub fn good(&self, slot: &str, name: &str, python: bool) -> Option<Source> {
        let path = self.good_path(slot, python)?;
        if python {
            return unpack(name, &read(&path)?).or_else(|| ignore(&path, "it is damaged"));
        }
        let signature = read(&signature_path(&path));
        Some(Source::new(name, read(&path)?, signature))
    }

    pub fn keep_good(&self, slot: &str, source: &Source) {
        let same =
            |kept: Source| fingerprint(&kept) == fingerprint(source) && kept.signature == source.signature;
        let python = source.python.is_some();
        let Some(path) = self.good_path(slot, python) else { return };
        if self.good(slot, "", python).is_some_and(same) {
            return;
        }
        if let Some(python) = &source.python {
            return write(path, &pack(python));
        }
        match &source.signature {
            Some(signature) => write(signature_path(&path), signature),
            None => _ = fs::remove_file(signature_path(&path)),
        }
        write(path, &source.bytes);
    }

    /// Why this version was rejected, if it was.
    pub fn rejection(&self, slot: &str, hash: &str) -> Option<String> {
        let path = self.rejected_path(slot)?;
        let text = String::from_utf8(read(&path)?).unwrap_or_default();
        let Some((rejected, why)) = text.split_once('\n') else { return ignore(&path, "it is damaged") };
        (rejected == hash).then(|| why.trim().to_owned())
    }

    pub fn keep_rejection(&self, slot: &str, hash: &str, why: &str) {
        if let Some(path) = self.rejected_path(slot) {
            write(path, format!("{hash}\n{why}\n").as_bytes());
        }
    }

    /// The slot has no file any more. A rejected version that comes back gets another chance.
    pub fn forget(&self, slot: &str) {
        let good = [false, true].into_iter().filter_map(|python| self.good_path(slot, python));
        let paths = good.flat_map(|path| [signature_path(&path), path]).chain(self.rejected_path(slot));
        paths.for_each(|path| _ = fs::remove_file(path));
    }
}

fn pack(python: &Python) -> Vec<u8> {
    let entry = |file: &PythonFile| {
        map! {
            "form" => file.form.map_or("", Form::as_str),
            "name" => &file.name,
            "place" => &file.place,
            "source" => Value::Bytes(file.bytes.to_vec()),
            "signature" => file.signature.clone().map(Value::Bytes),
        }
    };
    msgpack::encode(&python.files.iter().map(entry).collect())
}

fn unpack(name: &str, packed: &[u8]) -> Option<Source> {
    let file = |entry: &Value| {
        let (text, bytes) = (|key| entry.get(key)?.as_str(), |key| entry.get(key)?.as_bytes());
        Some(PythonFile {
            form: text("form").and_then(Form::named).filter(|form| form.may_be_python()),
            name: text("name")?.to_owned(),
            place: text("place")?.to_owned(),
            bytes: bytes("source")?.into(),
            signature: bytes("signature").map(<[u8]>::to_vec),
        })
    };
    let files: Vec<_> = msgpack::decode(packed).ok()?.as_list()?.iter().map(file).collect::<Option<_>>()?;
    let own = files.first()?.clone();
    Some(Source { python: Some(Python { files }.into()), ..Source::new(name, own.bytes, own.signature) })
}

/// `None` if the file is missing, or cannot be read.
fn read(path: &Path) -> Option<Vec<u8>> {
    match read_saved(path, store::MAX_STORED_BYTES) {
        Ok(bytes) => Some(bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => ignore(path, &error.to_string()),
    }
}

fn ignore<T>(path: &Path, why: &str) -> Option<T> {
    tracing::warn!("Ignoring {}, which remembers an earlier plugin: {why}", path.display());
    None
}

fn write(path: PathBuf, bytes: &[u8]) {
    if let Err(error) = store::write_private(&path, bytes, true) {
        tracing::error!(
            "Cannot write {}, so a restart may not find the last good plugin: {error}",
            path.display()
        );
    }
}
