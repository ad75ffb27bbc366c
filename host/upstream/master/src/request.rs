//! Requests under an id's session key.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use proxyhost_types::{Map, Value, map, msgpack};

use crate::contact::Contact;
use crate::error::{Fault, Outcome, excerpt};
use crate::member::Member;
use crate::options::Options;
use crate::pool::Priority;
use crate::rsa::{KeyPair, off_thread};
use crate::secret::{self, Secret};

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

    /// Why no master would take it, if it is too large.
    pub fn excess(&self, options: &Options) -> Option<String> {
        let (size, most) = (self.packed.len() as u64, options.max_message_bytes);
        (size > most).then(|| {
            format!("it has {size} bytes, and the master takes at most {most} (master_max_message_bytes)")
        })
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
    fn entries(&self) -> Outcome<(u32, &[u8])> {
        match self.packed[..] {
            [marker @ 0x80..=0x8f, ref rest @ ..] => Ok((u32::from(marker & 0xf), rest)),
            [0xde, a, b, ref rest @ ..] => Ok((u16::from_be_bytes([a, b]).into(), rest)),
            _ => Err(Fault::Refused("the request is not a mapping of at most 65,535 keys".into())),
        }
    }
}

pub(crate) fn bytes<'a>(value: &'a Value, key: &str) -> Option<&'a [u8]> {
    value.get(key)?.as_bytes()
}

pub(crate) fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}

/// Reads a reply that is not what was asked for.
pub(crate) fn refusal(reply: &Value) -> Fault {
    match reply.get("error").unwrap_or(reply) {
        _ if reply.get("cluster_retry").is_some() => Fault::Away("the master asked for a retry".into()),
        Value::Str(text) => Fault::Refused(format!("the master answered '{}'", excerpt(text))),
        other => Fault::garbled(format!("a reply of type {} that cannot be opened", other.type_name())),
    }
}

/// The master verifies a signature after unpacking and packing again, which makes text of any valid UTF-8.
fn as_repacked(value: Value) -> Value {
    match value {
        Value::Bytes(bytes) => Value::from_utf8_or_bytes(bytes),
        Value::List(items) => items.into_iter().map(as_repacked).collect(),
        Value::Map(map) => {
            Value::Map(map.into_iter().map(|(k, v)| (as_repacked(k), as_repacked(v))).collect())
        }
        other => other,
    }
}

enum Reply {
    Opened(Value),
    Plain { value: Value, nonce: String },
}

impl Contact {
    /// Sends a request and gives its result.
    pub async fn request(&self, member: &Member, load: &Load, priority: Priority) -> Outcome<Value> {
        match self.ask(member, load, priority).await? {
            Reply::Opened(result) => Ok(result),
            Reply::Plain { value, .. } => Err(refusal(&value)),
        }
    }

    async fn ask(&self, member: &Member, load: &Load, priority: Priority) -> Outcome<Reply> {
        let pair = member.pair(&self.master.keys, self.options().keysize).await?;
        let mut stale = None;
        loop {
            let session = self.session(member, stale.as_ref(), priority).await?;
            let nonce = secret::nonce();
            let request = self.envelope(member, pair, &session, &nonce, load);
            let value = self.pool.exchange(priority, request).await?;
            if let Some(plain) = value.as_bytes().and_then(|sealed| session.open(sealed, nonce.as_bytes())) {
                return msgpack::decode(&plain).map(Reply::Opened).map_err(Fault::garbled);
            }
            // `bad load` is all that a master says about an expired session. One that expires in mid-request
            // gives a box under its successor.
            let expired = value.as_str() == Some("bad load") || matches!(value, Value::Bytes(_));
            if !expired || stale.is_some() {
                return Ok(Reply::Plain { value, nonce });
            }
            stale = Some(session);
        }
    }

    async fn envelope(
        &self,
        member: &Member,
        pair: &Arc<KeyPair>,
        session: &Secret,
        nonce: &str,
        load: &Load,
    ) -> Outcome<Vec<u8>> {
        let options = self.options();
        let (count, entries) = load.entries()?;
        let now = unix_time();
        let mut extra = vec![
            ("id", Value::from(member.id())),
            ("ts", now.into()),
            ("nonce", nonce.into()),
            ("tok", Value::Bytes(pair.token.clone())),
        ];
        if load.is_return && options.sign_returns {
            let (pair, load, id, digest) = (pair.clone(), load.clone(), member.id.clone(), options.signing);
            let sign = move || {
                let mut signed = as_repacked(msgpack::decode(&load.packed).ok()?).into_map()?;
                signed.extend([("id", Value::from(&*id)), ("ts", now.into())]);
                pair.sign(digest, &msgpack::encode_map(&signed))
            };
            let unsignable = || Fault::Refused("the return cannot be signed".into());
            extra.push(("sig", Value::Bytes(off_thread(move || sign().ok_or_else(unsignable)).await?)));
        }
        let header = (count + extra.len() as u32).to_be_bytes();
        let sealed = session.seal(&[&[0xdf], &header, entries, &pack_entries(extra)]);
        let outer = [
            ("enc", Value::from("aes")),
            ("version", 3.into()),
            ("id", member.id().into()),
            ("enc_algo", options.encryption.name("OAEP").into()),
            ("sig_algo", options.signing.name("PKCS1v15").into()),
            ("load", Value::Bytes(sealed)),
        ];
        Ok([&[0x80 | outer.len() as u8][..], &pack_entries(outer)].concat())
    }

    /// Has the master compile a pillar, which comes under a key of its own.
    pub async fn pillar(&self, member: &Member, load: &Load, priority: Priority) -> Outcome<Map> {
        let (reply, nonce) = match self.ask(member, load, priority).await? {
            Reply::Plain { value, nonce } if value.get("pillar").is_some() => (value, nonce),
            Reply::Plain { value, .. } => return Err(refusal(&value)),
            Reply::Opened(_) => return Err(Fault::Refused("the master gave no pillar; see its log".into())),
        };
        let (options, grant) = (self.options().clone(), self.granted()?);
        let pair = member.pair(&self.master.keys, options.keysize).await?.clone();
        let open = move || {
            let key = bytes(&reply, "key")?;
            let secret = Secret::parse(&pair.decrypt(options.encryption, key)?)?;
            let signed = msgpack::decode(&secret.open(bytes(&reply, "pillar")?, b"")?).ok()?;
            let data = bytes(&signed, "data")?;
            grant.master_key.verifies(options.signing, data, bytes(&signed, "sig")?).then_some(())?;
            Some(msgpack::decode(data).map(|data| {
                let ours =
                    bytes(&data, "key") == Some(key) && bytes(&data, "nonce") == Some(nonce.as_bytes());
                data.into_map().filter(|_| ours)?.remove("pillar")
            }))
        };
        match off_thread(move || Ok(open())).await? {
            Some(Ok(Some(Value::Map(pillar)))) => Ok(pillar),
            Some(Ok(Some(_))) => {
                Err(Fault::Refused("the master failed to compile the pillar; see its log".into()))
            }
            Some(Err(error)) => Err(Fault::Refused(format!("the pillar cannot be read: {error}"))),
            _ => Err(Fault::Untrusted("the pillar is not signed by the master for this request".into())),
        }
    }

    /// Sends a pillar request only so that the master learns the grains in it.
    pub async fn introduce(&self, member: &Member, load: &Load) -> Outcome<()> {
        self.ask(member, load, Priority::Background).await.map(drop)
    }

    /// The message that makes a TCP master send an id's jobs to a connection.
    pub async fn identification(&self, member: &Member) -> Outcome<Vec<u8>> {
        let pair = member.pair(&self.master.keys, self.options().keysize).await?;
        let load =
            msgpack::encode_map(&map! { "id" => member.id(), "tok" => Value::Bytes(pair.token.clone()) });
        let sealed = Value::Bytes(self.granted()?.publish_key.secret.seal(&[&load]));
        Ok(msgpack::encode_map(&map! { "enc" => "aes", "load" => sealed, "version" => 3 }))
    }
}

/// Packs a map's entries, without the cost of building the map. Keys are shorter than 32 bytes.
fn pack_entries(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    for (key, value) in entries {
        out.push(0xa0 | key.len() as u8);
        out.extend_from_slice(key.as_bytes());
        out.extend_from_slice(&msgpack::encode(&value));
    }
    out
}
