//! A request's own fields, packed.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use proxyhost_types::{Error, Map, Result, Value, msgpack};

use crate::error::{Fault, Outcome};
use crate::options::Options;

/// The fields that the transport sets. The master strips `serial` from any box, and checks it.
const RESERVED: [&str; 6] = ["id", "ts", "tok", "nonce", "sig", "serial"];

/// A request's own fields, packed once however often it is sent.
#[derive(Clone)]
pub(crate) struct Load {
    pub packed: Arc<Vec<u8>>,
    /// Only returns are ever signed, since the master checks nothing else.
    pub is_return: bool,
}

impl Load {
    pub fn new(mut fields: Map) -> Self {
        for key in RESERVED {
            if fields.contains(key) {
                fields.remove(key);
            }
        }
        let is_return = fields.get("cmd").and_then(Value::as_str) == Some("_return");
        Self { packed: Arc::new(msgpack::encode_map(&fields)), is_return }
    }

    /// A return that is too large becomes an error return in the queue. Of anything else, the sender is told.
    pub fn sendable(fields: Map, options: &Options) -> Result<Self> {
        let load = Self::new(fields);
        match load.excess(options) {
            Some(why) if !load.is_return => Err(Error::execution(format!("the message was not sent: {why}"))),
            _ => Ok(load),
        }
    }

    /// Why no master would take it, if it is too large.
    pub fn excess(&self, options: &Options) -> Option<String> {
        let (size, most) = (self.packed.len() as u64, options.max_message_bytes);
        if size <= most {
            return None;
        }
        Some(format!("it has {size} bytes, and the master takes at most {most} (master_max_message_bytes)"))
    }

    /// Makes a return storable on a master that does not know its job.
    ///
    /// Such a master takes the first return for the job's description. If that names no target, Salt's
    /// `local_cache.get_load` fails from then on, and every other id's return is lost.
    pub fn with_target(&self, id: &str) -> Outcome<Self> {
        let (count, entries) = self.entries()?;
        let count = u16::try_from(count + 2).unwrap_or(u16::MAX).to_be_bytes();
        let target = pack_entries([("tgt", vec![id].into()), ("tgt_type", "list".into())]);
        Ok(Self { packed: Arc::new([&[0xde][..], &count, entries, &target].concat()), is_return: true })
    }

    /// The number of entries, and the entries without the map's header.
    pub fn entries(&self) -> Outcome<(u32, &[u8])> {
        match self.packed[..] {
            [marker @ 0x80..=0x8f, ref rest @ ..] => Ok((u32::from(marker & 0xf), rest)),
            [0xde, a, b, ref rest @ ..] => Ok((u16::from_be_bytes([a, b]).into(), rest)),
            _ => Err(Fault::Refused("the request is not a mapping of at most 65,535 keys".into())),
        }
    }
}

pub(crate) fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}

/// Packs a map's entries, without the cost of building the map. Keys are shorter than 32 bytes.
pub(crate) fn pack_entries(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    for (key, value) in entries {
        out.push(0xa0 | key.len() as u8);
        out.extend_from_slice(key.as_bytes());
        out.extend_from_slice(&msgpack::encode(&value));
    }
    out
}
