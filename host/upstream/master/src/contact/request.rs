//! Requests under an id's session key.

use std::sync::Arc;

use proxyhost_types::{Value, msgpack};

use super::Contact;
use crate::answer::{means_expired_session, refusal};
use crate::error::{Fault, Outcome};
use crate::load::{Load, pack_entries, unix_time};
use crate::member::Member;
use crate::pool::Priority;
use crate::rsa::{KeyPair, off_thread};
use crate::secret::{self, Secret};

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

pub(super) enum Reply {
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

    pub(super) async fn ask(&self, member: &Member, load: &Load, priority: Priority) -> Outcome<Reply> {
        let pair = self.pair_of(member).await?;
        let mut stale = None;
        loop {
            let session = self.session(member, stale.as_ref(), priority).await?;
            let nonce = secret::nonce();
            let request = self.envelope(member, pair, &session, &nonce, load);
            let value = self.pool.exchange(member.id(), priority, request).await?;
            if let Some(plain) = value.as_bytes().and_then(|sealed| session.open(sealed, nonce.as_bytes())) {
                return msgpack::decode(&plain).map(Reply::Opened).map_err(Fault::garbled);
            }
            if !means_expired_session(&value) || stale.is_some() {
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
            let (pair, load, id, digest) = (pair.clone(), load.clone(), member.shared_id(), options.signing);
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
}
