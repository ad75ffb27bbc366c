//! One record, and its file: a MessagePack header, and then the data. A listing reads only the header.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use proxyhost_os::fs::{open_saved, read_saved};
use proxyhost_types::{Map, Value, map, msgpack};
use sha2::{Digest, Sha256};

use super::place::{Keys, Place};
use crate::config::store::MAX_STORED_BYTES;

const FORMAT: i64 = 2;
const MAX_HEADER_BYTES: u64 = 16 << 10;
pub(super) const DAMAGED: &str = "it is damaged, or from a later release";

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub file: PathBuf,
    pub form: Form,
    pub plugin: String,
    pub name: String,
    /// The id that saved it.
    pub id: String,
    /// The config of that id, where several share the folder.
    pub config: Option<String>,
    pub endpoint: Option<String>,
    pub keys: Keys,
    /// Lower is older.
    pub order: i64,
    /// `None` for a record that is only kept.
    pub call: Option<SavedCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Present,
    /// An entry of `_schedule.conf`, with a file of data. It names no device.
    First {
        enabled: bool,
    },
    /// Only the name of its file is known. This is why.
    Unreadable(String),
}

#[derive(Clone, Debug)]
pub(super) struct SavedCall {
    pub function: String,
    pub due: Timestamp,
    pub is_guard: bool,
}

/// How a record stands to a device.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tie {
    Own,
    /// The endpoint is right, but no connection has shown a key yet.
    Unconfirmed,
    /// With the reason.
    Held(String),
}

impl Record {
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.plugin, self.name)
    }

    pub fn is_named(&self, plugin: &str, name: &str) -> bool {
        self.plugin == plugin && self.name == name
    }

    /// Whether an operator has to know of it: it is a call, or may have been one.
    pub fn is_listed(&self) -> bool {
        self.call.is_some() || matches!(self.form, Form::Unreadable(_))
    }

    pub fn tie(&self, place: &Place, shown: &Keys) -> Tie {
        match &self.form {
            Form::Unreadable(why) => return Tie::Held(format!("{}: {why}", self.file.display())),
            Form::First { enabled: false } => return Tie::Held("it was disabled".into()),
            Form::First { .. } if place.endpoint.is_some() => {
                return Tie::Held("an earlier release saved it, and did not note for which device".into());
            }
            Form::First { .. } | Form::Present => {}
        }
        if self.endpoint != place.endpoint {
            let [then, now] = [&self.endpoint, &place.endpoint]
                .map(|it| it.as_deref().unwrap_or("a device with no address"));
            return Tie::Held(format!("it was saved for {then}, and this is {now}"));
        }
        for (protocol, then) in &self.keys {
            if let Some(now) = shown.get(protocol).filter(|now| *now != then) {
                let what = if protocol == "tls" { "certificate" } else { "host key" };
                return Tie::Held(format!(
                    "it was saved for a device with the {what} {then}, and this one shows {now}"
                ));
            }
        }
        let is_confirmed = self.keys.values().any(|then| shown.values().any(|now| now == then));
        if self.keys.is_empty() || is_confirmed { Tie::Own } else { Tie::Unconfirmed }
    }

    /// The contents of its file.
    pub fn encode(&self, data: &Value) -> Vec<u8> {
        let data = msgpack::encode(data);
        let mut header = map! {
            "format" => FORMAT, "id" => &self.id, "endpoint" => self.endpoint.clone(),
            "keys" => self.keys.iter().collect::<Map>(), "order" => self.order,
            "bytes" => data.len(), "sha256" => hex::encode(Sha256::digest(&data)),
        };
        header.extend(self.config.as_ref().map(|config| ("config", config)));
        if let Some(SavedCall { function, due, is_guard }) = &self.call {
            header.extend(map! { "function" => function, "due" => due.to_string(), "guard" => *is_guard });
        }
        [msgpack::encode_map(&header), data].concat()
    }

    /// The record in a file called `PLUGIN.NAME.TOKEN.p`. `None` if it has another name, or has just gone.
    pub fn read(file: PathBuf) -> Option<Self> {
        let stem = file.file_name()?.to_str()?.strip_suffix(".p")?;
        let (plugin, name) = stem.rsplit_once('.')?.0.rsplit_once('.')?;
        let mut record = Self::named(file.clone(), plugin, name);
        match record.read_header() {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => (record.form, record.call) = (Form::Unreadable(error.to_string()), None),
        }
        Some(record)
    }

    pub fn named(file: PathBuf, plugin: &str, name: &str) -> Self {
        let (plugin, name) = (plugin.to_owned(), name.to_owned());
        Self {
            file,
            form: Form::Present,
            plugin,
            name,
            id: String::new(),
            config: None,
            endpoint: None,
            keys: Keys::new(),
            order: 0,
            call: None,
        }
    }

    fn read_header(&mut self) -> io::Result<()> {
        let (file, mut start) = (open_saved(&self.file)?, Vec::new());
        let size = file.metadata()?.len();
        file.take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
        let (header, length) = header(&start).ok_or_else(damaged)?;
        let data_size = header.read::<u64>("bytes").ok().flatten();
        if data_size != size.checked_sub(length as u64) {
            return Err(damaged());
        }
        self.take_in(&header).ok_or_else(damaged)
    }

    fn take_in(&mut self, header: &Map) -> Option<()> {
        let text = |key| Some(header.get(key)?.as_str()?.to_owned());
        (self.id, self.endpoint, self.order) =
            (text("id")?, text("endpoint"), header.get("order")?.as_i64()?);
        self.config = text("config");
        let keys = header.get("keys")?.as_map()?;
        self.keys = keys.iter().map(|(protocol, key)| (protocol.to_string(), key.to_string())).collect();
        if let Some(function) = text("function") {
            let (due, is_guard) = (text("due")?.parse().ok()?, header.get("guard")?.as_bool()?);
            self.call = Some(SavedCall { function, due, is_guard });
        }
        Some(())
    }

    pub fn data(&self) -> io::Result<Value> {
        match &self.form {
            Form::Present => present_data(&std::fs::read(&self.file)?).ok_or_else(damaged),
            Form::First { .. } => first_data(&self.file),
            Form::Unreadable(why) => Err(io::Error::other(why.clone())),
        }
    }
}

/// The header, and its length.
fn header(bytes: &[u8]) -> Option<(Map, usize)> {
    let (header, length) = msgpack::decode_prefix(bytes).ok()??;
    let header = header.into_map()?;
    (header.get("format")?.as_i64()? == FORMAT).then_some((header, length))
}

fn present_data(bytes: &[u8]) -> Option<Value> {
    let (header, length) = header(bytes)?;
    let data = bytes.get(length..)?;
    if header.get("sha256")?.as_str()? != hex::encode(Sha256::digest(data)) {
        return None;
    }
    msgpack::decode(data).ok()
}

fn first_data(file: &Path) -> io::Result<Value> {
    let stored = msgpack::decode(&read_saved(file, MAX_STORED_BYTES)?).ok().and_then(Value::into_map);
    let mut stored = stored.filter(|it| it.get("format") == Some(&Value::Int(1))).ok_or_else(damaged)?;
    stored.remove("data").ok_or_else(damaged)
}

fn damaged() -> io::Error {
    io::Error::other(DAMAGED)
}
