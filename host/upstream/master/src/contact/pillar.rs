//! Pillar, which comes under a key of its own and signed.

use proxyhost_types::sharing::share;
use proxyhost_types::{Map, Value, msgpack};

use super::Contact;
use super::request::Reply;
use crate::answer::{bytes, refusal};
use crate::error::{Fault, Outcome};
use crate::load::Load;
use crate::member::Member;
use crate::options::Options;
use crate::pool::Priority;
use crate::rsa::{KeyPair, PublicKey, off_thread};
use crate::secret::Secret;

impl Contact {
    /// Has the master compile a pillar.
    pub async fn pillar(&self, member: &Member, load: &Load, priority: Priority) -> Outcome<Map> {
        let (reply, nonce) = match self.ask(member, load, priority).await? {
            Reply::Plain { value, nonce } if value.get("pillar").is_some() => (value, nonce),
            Reply::Plain { value, .. } => return Err(refusal(&value)),
            Reply::Opened(_) => return Err(Fault::Refused("the master gave no pillar; see its log".into())),
        };
        let (options, grant) = (self.options().clone(), self.granted()?);
        let pair = self.pair_of(member).await?.clone();
        off_thread(move || open(&options, &pair, &grant.master_key, &reply, &nonce)).await
    }

    /// Sends a pillar request only so that the master learns the grains in it.
    pub async fn introduce(&self, member: &Member, load: &Load) -> Outcome<()> {
        self.ask(member, load, Priority::Background).await.map(drop)
    }
}

fn open(
    options: &Options,
    pair: &KeyPair,
    master_key: &PublicKey,
    reply: &Value,
    nonce: &str,
) -> Outcome<Map> {
    let unsigned = || Fault::Untrusted("the pillar is not signed by the master for this request".into());
    let key = bytes(reply, "key").ok_or_else(unsigned)?;
    let signed = unseal(options, pair, key, reply).ok_or_else(unsigned)?;
    let (Some(data), Some(signature)) = (bytes(&signed, "data"), bytes(&signed, "sig")) else {
        return Err(unsigned());
    };
    if !master_key.verifies(options.signing, data, signature) {
        return Err(unsigned());
    }
    let data = msgpack::decode(data)
        .map_err(|error| Fault::Refused(format!("the pillar cannot be read: {error}")))?;
    if bytes(&data, "key") != Some(key) || bytes(&data, "nonce") != Some(nonce.as_bytes()) {
        return Err(unsigned());
    }
    match data.into_map().and_then(|mut data| data.remove("pillar")) {
        Some(Value::Map(pillar)) => Ok(share(pillar)),
        Some(_) => Err(Fault::Refused("the master failed to compile the pillar; see its log".into())),
        None => Err(unsigned()),
    }
}

/// What the reply's box holds. `key` is the box's key, encrypted for the id.
fn unseal(options: &Options, pair: &KeyPair, key: &[u8], reply: &Value) -> Option<Value> {
    let secret = Secret::parse(&pair.decrypt(options.encryption, key)?)?;
    msgpack::decode(&secret.open(bytes(reply, "pillar")?, b"")?).ok()
}
