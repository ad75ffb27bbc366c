//! Signing an id in.

use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_types::{Map, Value, map, msgpack};

use super::{Contact, Grant};
use crate::answer::{bytes, refusal, sign_in_refusal};
use crate::error::{Fault, Outcome};
use crate::keyring::PublishKey;
use crate::keys;
use crate::master::Master;
use crate::member::Member;
use crate::pool::Priority;
use crate::rsa::{self, KeyPair, PublicKey, off_thread};
use crate::secret::{self, Secret};

impl Contact {
    /// Makes sure of this id's session and of the contact's grant.
    pub async fn admit(&self, member: &Member, retry: bool) -> Outcome<()> {
        if retry {
            let _alone = self.turn_to_retry().await;
            return self.sign_in(member, Priority::Background).await.map(drop);
        }
        if self.granted().is_err() {
            let _alone = self.sponsor.lock().await;
            if self.granted().is_err() {
                self.sign_in(member, Priority::Normal).await?;
            }
        }
        self.session(member, None, Priority::Normal).await.map(drop)
    }

    /// The id's session key. It signs in if it has none, or only the `stale` one.
    pub(super) async fn session(
        &self,
        member: &Member,
        stale: Option<&Arc<Secret>>,
        priority: Priority,
    ) -> Outcome<Arc<Secret>> {
        let seat = member.seat(self.master.index());
        let is_stale = |session: &Arc<Secret>| stale.is_some_and(|old| Arc::ptr_eq(old, session));
        let held = || seat.session().filter(|session| !is_stale(session));
        if let Some(session) = held() {
            return Ok(session);
        }
        let _alone = seat.turn_to_sign_in().await;
        match held() {
            Some(session) => Ok(session),
            None => Box::pin(self.sign_in(member, priority)).await,
        }
    }

    /// Gets the id's session key, and brings the grant up to date.
    pub async fn sign_in(&self, member: &Member, priority: Priority) -> Outcome<Arc<Secret>> {
        let options = self.options();
        let pair = self.pair_of(member).await?.clone();
        let nonce = secret::nonce();
        let request = async {
            // No `token`: the signed nonce proves as much, and spares each side a private operation.
            let mut load = map! {
                "cmd" => "_auth",
                "id" => member.id(),
                "nonce" => &nonce,
                "pub" => &pair.public_pem,
                "enc_algo" => options.encryption.name("OAEP"),
                "sig_algo" => options.signing.name("PKCS1v15"),
            };
            if let Some(grains) = member.autosign_grains() {
                load.insert("autosign_grains", grains.clone());
            }
            Ok(msgpack::encode_map(&map! { "enc" => "clear", "load" => load, "version" => 3 }))
        };
        let reply = self.pool.exchange(member.id(), priority, request).await?;
        let check = Check { master: self.master.clone(), pki_dir: member.pki_dir().to_owned(), pair, nonce };
        let seat = member.seat(self.master.index());
        match off_thread(move || check.reply(&reply)).await {
            Ok((session, grant)) => {
                let session = Arc::new(session);
                seat.set_session(session.clone());
                self.adopt(grant);
                Ok(session)
            }
            Err(fault) => {
                if !matches!(fault, Fault::Away(_)) {
                    seat.lose_session();
                }
                Err(fault)
            }
        }
    }

    fn adopt(&self, grant: Grant) {
        self.grant.send_if_modified(|held| {
            // Replies overtake each other, so one may bring a key that has since been replaced.
            let news = held.as_ref().is_none_or(|old| {
                !Arc::ptr_eq(&old.publish_key, &grant.publish_key)
                    && self.master.keyring().is_newest(&grant.publish_key)
            });
            if news {
                *held = Some(Arc::new(grant));
            }
            news
        });
    }
}

/// What it takes to judge the reply to one sign-in.
struct Check {
    master: Arc<Master>,
    pki_dir: PathBuf,
    pair: Arc<KeyPair>,
    nonce: String,
}

fn untrusted(error: anyhow::Error) -> Fault {
    Fault::Untrusted(format!("{error:#}"))
}

impl Check {
    /// Nothing is decrypted until the master has proved who it is.
    fn reply(&self, reply: &Value) -> Outcome<(Secret, Grant)> {
        let options = self.master.options();
        let (Some(blob), Some(signature)) = (bytes(reply, "load"), bytes(reply, "sig")) else {
            return Err(refusal(reply.get("load").and_then(|load| load.get("ret")).unwrap_or(reply)));
        };
        let load = msgpack::decode(blob).map_err(Fault::garbled)?;
        if bytes(&load, "nonce") != Some(self.nonce.as_bytes()) {
            return Err(Fault::garbled("the reply is not for this sign-in"));
        }
        let Some(pem) = load.get("pub_key").and_then(Value::as_str) else {
            return Err(self.verdict(&load, blob, signature)?);
        };
        let master_key =
            PublicKey::parse(pem).map_err(|error| Fault::garbled(format!("pub_key: {error}")))?;
        if !master_key.verifies(options.signing, blob, signature) {
            return Err(Fault::Untrusted("the reply to the sign-in has a wrong signature".into()));
        }
        keys::trust(options, &self.pki_dir, pem, &master_key, bytes(&load, "pub_sig")).map_err(untrusted)?;
        if load.get("session").is_none() {
            return Err(Fault::Refused("the master is too old: it gives no session key; upgrade it".into()));
        }
        let announced = load.as_map().and_then(|load: &Map| load.read("publish_port").ok()?);
        let publish_port =
            options.publish_port.or(announced).ok_or_else(|| Fault::garbled("no publish_port"))?;
        let (_, session) = self.decrypt(&load, "session")?;
        let publish_key = self.publish_key(&load, &master_key)?;
        Ok((session, Grant { master_key, publish_key, publish_port }))
    }

    /// Reads a reply that is not an acceptance. It names no key, so only a pinned one can vouch for it.
    fn verdict(&self, load: &Value, blob: &[u8], signature: &[u8]) -> Outcome<Fault> {
        let options = self.master.options();
        let pin = keys::pinned(&self.pki_dir).map_err(untrusted)?;
        if options.sign_key_name.is_none()
            && pin.is_some_and(|pin| !pin.verifies(options.signing, blob, signature))
        {
            return Ok(Fault::Untrusted(keys::changed_key(&self.pki_dir)));
        }
        Ok(sign_in_refusal(load.get("ret").unwrap_or(&Value::Nil)))
    }

    fn decrypt(&self, load: &Value, field: &str) -> Outcome<(Vec<u8>, Secret)> {
        let open = || {
            let text = self.pair.decrypt(self.master.options().encryption, bytes(load, field)?)?;
            Secret::parse(&text).map(|secret| (text, secret))
        };
        open().ok_or_else(|| Fault::garbled(format!("the '{field}' key of the sign-in cannot be decrypted")))
    }

    /// The master's signature of a publish key is always the same, so a known one needs no decryption.
    fn publish_key(&self, load: &Value, master_key: &PublicKey) -> Outcome<Arc<PublishKey>> {
        let proof = bytes(load, "sig").unwrap_or_default();
        if let Some(known) = self.master.keyring().find(proof) {
            return Ok(known);
        }
        let (text, secret) = self.decrypt(load, "aes")?;
        let digest = hex::encode(rsa::hash("sha256", &text).unwrap_or_default());
        if !master_key.verifies_x931(digest.as_bytes(), proof) {
            return Err(Fault::Untrusted("the publish key has a wrong signature".into()));
        }
        Ok(self.master.keyring().add(proof, secret))
    }
}
