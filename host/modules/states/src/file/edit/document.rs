//! A file that is being edited as text. Whatever an edit does not touch keeps its bytes.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proxyhost_builtins::diff;
use proxyhost_core::{Context, aside};
use proxyhost_fair::Pool;
use proxyhost_types::{Error, FromValue, Map, Result, Value};

use crate::file::access::Access;
use crate::file::disk::{Disk, Stat, fault};
use crate::file::has_folder;
use crate::place::Place;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// A byte that is not UTF-8 stands in the text as the private character at this place plus its value.
const STRAY_BYTES: u32 = 0x10_fe00;
/// A device's driver gets this much in one call.
const MAX_ADDED_IN_PLACE: usize = 1 << 20;

/// Waits until no other job of this process is editing a file. The devices of a fleet may each add a line to one.
pub async fn take_turn(cx: &Context, disk: &dyn Disk, path: &Path) -> Result<proxyhost_fair::Place> {
    static TURNS: LazyLock<Pool> = LazyLock::new(|| Pool::new(1 << 20, 1));
    // The file may not exist yet, and nor may its folder.
    let real = if has_folder(disk, path, None).await? { disk.settled(path).await? } else { path.to_owned() };
    let machine = if disk.place() == Place::Device { cx.id() } else { "" };
    Ok(TURNS.take(&format!("{machine}:{}", real.display())).await)
}

/// The ending for a copy of the old file, if one is wanted.
#[derive(Clone)]
pub struct Backup(pub Option<String>);

impl FromValue for Backup {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            _ if !value.is_truthy() => Ok(Self(None)),
            Value::Bool(_) => Ok(Self(Some(".bak".into()))),
            ending => String::from_value(ending).map(|ending| Self(Some(ending))),
        }
    }
}

pub struct Document<'a> {
    disk: &'a dyn Disk,
    /// The file itself, behind any links.
    path: PathBuf,
    /// `None` if there is no such file yet.
    pub stat: Option<Stat>,
    bytes: Vec<u8>,
    /// Without a byte order mark. If all the file's lines end in CRLF, they end in LF here.
    pub text: String,
    has_crlf: bool,
    _turn: proxyhost_fair::Place,
}

impl<'a> Document<'a> {
    pub async fn open(cx: &Context, disk: &'a dyn Disk, name: &str) -> Result<Self> {
        let (path, _) = disk.resolve(Path::new(name)).await?;
        let turn = take_turn(cx, disk, &path).await?;
        let stat = disk.look(&path).await?.own;
        let bytes = if stat.is_some() { disk.read(&path).await? } else { Vec::new() };
        if bytes.contains(&0) {
            return Err(Error::invocation(format!(
                "Cannot perform string replacements on a binary file: {name}"
            )));
        }
        let (text, has_crlf) = aside::run_if(is_long(&bytes), || decode(&bytes)).await;
        Ok(Self { disk, path, stat, bytes, text, has_crlf, _turn: turn })
    }

    /// As [`Document::open`], for a file that must exist.
    pub async fn existing(cx: &Context, disk: &'a dyn Disk, name: &str) -> Result<Self> {
        let document = Self::open(cx, disk, name).await?;
        if document.stat.is_none() {
            return Err(Error::invocation(format!("File not found: {name}")));
        }
        Ok(document)
    }

    /// Shows the line ends as they are, to an edit that is about them.
    pub fn show_line_ends(&mut self) {
        if std::mem::take(&mut self.has_crlf) {
            self.text = self.text.replace('\n', "\r\n");
        }
    }

    /// Works on the text off the runtime's threads, since even a short pattern can take long.
    pub async fn examine<T>(&self, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        aside::run_if(true, || work(&self.text)).await
    }

    /// Gives the file this text, unless the run is dry. The diff is empty if nothing changes.
    pub async fn save(&self, text: &str, backup: &Backup, is_dry: bool) -> Result<String> {
        let bytes = aside::run_if(is_long(text.as_bytes()), || self.encode(text)).await;
        if bytes == self.bytes {
            return Ok(String::new());
        }
        if !is_dry {
            if let (Backup(Some(ending)), Some(_)) = (backup, self.stat) {
                let mut copy = self.path.clone().into_os_string();
                copy.push(ending);
                self.write(Path::new(&copy), &self.bytes).await?;
            }
            self.write(&self.path, &bytes).await?;
        }
        let [old, new] = [&self.bytes, &bytes].map(|bytes| String::from_utf8_lossy(bytes));
        let diff = diff::describe(old.as_bytes(), new.as_bytes(), ["", ""]).await;
        Ok(if diff.is_empty() { "Replace binary file".into() } else { diff })
    }

    /// Gives the file a text that starts with its own. Where it can, it adds to the file in place, so that a program
    /// which has the file open loses no line, and the file's folder need not be writable.
    pub async fn extend_to(&self, text: &str) -> Result<()> {
        let bytes = aside::run_if(is_long(text.as_bytes()), || self.encode(text)).await;
        let mut added = bytes.strip_prefix(&self.bytes[..]);
        if self.bytes.last().is_some_and(|last| *last != b'\n') {
            // The disk ends the last line itself, but only with a line feed.
            added = added.and_then(|added| added.strip_prefix(b"\n"));
        }
        match added.map(str::from_utf8) {
            Some(Ok(lines)) if self.stat.is_some() && lines.len() <= MAX_ADDED_IN_PLACE => {
                self.disk.append(&self.path, lines.to_owned()).await
            }
            _ => self.write(&self.path, &bytes).await,
        }
    }

    /// Makes the file if there is none, and gives it this owner and mode. Gives what changed about a file that was
    /// there. `None` if a dry run would have made it.
    pub async fn settle(&self, access: &Access, is_dry: bool) -> Result<Option<Map>> {
        match (&self.stat, is_dry) {
            (Some(stat), true) => Ok(Some(access.changes(stat))),
            (Some(stat), false) => access.enforce(self.disk, &self.path, stat).await.map(Some),
            (None, true) => Ok(None),
            (None, false) => access.write(self.disk, &self.path, None, &[]).await.map(|_| Some(Map::new())),
        }
    }

    /// In one step, and with the file's owner and mode.
    async fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if bytes.len() > proxyhost_core::MAX_FILE_BYTES {
            return Err(fault(path, crate::file::disk::too_large()));
        }
        Access::default().write(self.disk, path, self.stat, bytes).await.map(drop)
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len());
        if self.bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            bytes.extend(BYTE_ORDER_MARK.bytes());
        }
        for c in text.chars() {
            if c == '\n' && self.has_crlf && bytes.last() != Some(&b'\r') {
                bytes.push(b'\r');
            }
            match stray_byte(c) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes
    }
}

fn is_long(bytes: &[u8]) -> bool {
    bytes.len() > 4096
}

fn stray_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STRAY_BYTES)?).ok()
}

/// The text, and whether all its lines ended in CRLF.
fn decode(bytes: &[u8]) -> (String, bool) {
    let stand_in = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes).utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray_byte(c) {
                // The file's own private character must not be taken for a stand-in.
                Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(stand_in)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    let lines = text.matches('\n').count();
    let has_crlf = lines > 0 && text.matches("\r\n").count() == lines && !text.contains("\r\r\n");
    (if has_crlf { text.replace("\r\n", "\n") } else { text }, has_crlf)
}

/// Ends the last line, so that more can follow it.
pub fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// Whether `lines` are in the text as whole lines.
pub fn has_lines(text: &str, lines: &str) -> bool {
    let framed = |text: &str| text.lines().fold("\n".to_owned(), |all, line| all + line + "\n");
    framed(text).contains(&framed(lines))
}
