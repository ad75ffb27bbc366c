//! An entry as the spool holds it.
//!
//! A record's body is two MessagePack maps: a label (`id`, `pki_dir`, `master`, `time`, `return`), then the
//! request. It holds no key or token, so it can be sent under any later session.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use proxyhost_types::{Map, Value, map, msgpack};

use super::state::Entry;
use crate::answer::bytes;
use crate::error::{Fault, Outcome};
use crate::load::Load;
use crate::options::Options;
use crate::spool::{Place, Spool};

pub(super) fn label(entry: &Entry, load: &Load, options: &Options) -> Map {
    map! {
        "id" => entry.member.id(),
        "pki_dir" => Value::Bytes(entry.member.pki_dir().as_os_str().as_encoded_bytes().to_vec()),
        "master" => entry.lane.map(|master| &options.masters[master].name),
        "time" => entry.made,
        "return" => load.is_return,
    }
}

pub(super) fn join(label: &Map, load: &Load) -> Vec<u8> {
    [&msgpack::encode_map(label)[..], &load.packed].concat()
}

/// The label and the packed request.
pub(super) fn split(body: &[u8]) -> Option<(Value, &[u8])> {
    let (label, used) = msgpack::decode_prefix(body).ok()??;
    Some((label, &body[used..]))
}

pub(super) fn read(place: &Place) -> Outcome<Load> {
    let unreadable =
        |why: &dyn std::fmt::Display| Fault::Refused(format!("it cannot be read from disk: {why}"));
    let body = place.read().map_err(|error| unreadable(&error))?;
    let (label, request) = split(&body).ok_or_else(|| unreadable(&"the file has changed"))?;
    Ok(Load {
        packed: Arc::new(request.to_vec()),
        is_return: label.get("return").is_some_and(Value::is_truthy),
    })
}

/// The id and the folder of keys of each sender that has an entry in a queue. Fails if a host is using the queue.
pub fn queued_senders(queue_dir: &Path) -> Result<BTreeSet<(String, PathBuf)>> {
    let mut senders = BTreeSet::new();
    if queue_dir.is_dir() {
        Spool::open(queue_dir, 0, |found| {
            if let Some((_, body)) = found
                && let Some((label, _)) = split(body)
            {
                senders.extend(sender(&label));
            }
        })?;
    }
    Ok(senders)
}

pub(super) fn sender(label: &Value) -> Option<(String, PathBuf)> {
    let pki_dir = proxyhost_os::fs::path_from_bytes(bytes(label, "pki_dir")?);
    Some((label.get("id")?.as_str()?.to_owned(), pki_dir))
}
