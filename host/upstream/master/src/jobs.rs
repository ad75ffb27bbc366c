//! Opening publications: signatures, the publish key and its rotation, repeats.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_types::{Map, Value, msgpack};
use tokio::time::{Instant, sleep, sleep_until};

use crate::client::Client;
use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::pool::Priority;
use crate::request::bytes;
use crate::rsa::Digest;
use crate::secret::Secret;
use crate::wire::Message;

/// How many jobs are remembered. On TCP each id has its own connection, so jobs come out of order.
const WINDOW: usize = 4096;
/// How long jobs under a replaced key may still be on their way.
const OVERLAP: Duration = Duration::from_secs(60);
const REFRESH_GAP: Duration = Duration::from_secs(1);

pub(crate) struct PublishKey {
    pub secret: Secret,
    /// The master's signature of the key.
    proof: Vec<u8>,
    serials: Mutex<BTreeSet<i64>>,
}

impl PublishKey {
    /// False for a replay, and for a serial too old to tell.
    fn admits(&self, serial: i64) -> bool {
        let mut seen = self.serials.lock();
        seen.insert(serial) && (seen.len() <= WINDOW || seen.pop_first() != Some(serial))
    }
}

/// A master's publish key and the one before it. They outlive a contact, so that a replay cannot.
#[derive(Default)]
pub(crate) struct Keyring {
    newest: Option<Arc<PublishKey>>,
    replaced: Option<(Arc<PublishKey>, Instant)>,
}

impl Keyring {
    fn usable(&self) -> impl Iterator<Item = &Arc<PublishKey>> {
        let replaced = self.replaced.iter().filter(|(_, when)| when.elapsed() < OVERLAP);
        self.newest.iter().chain(replaced.map(|(key, _)| key))
    }

    pub fn find(&self, proof: &[u8]) -> Option<Arc<PublishKey>> {
        self.usable().find(|key| key.proof == proof).cloned()
    }

    pub fn is_newest(&self, key: &Arc<PublishKey>) -> bool {
        self.newest.as_ref().is_some_and(|newest| Arc::ptr_eq(newest, key))
    }

    pub fn add(&mut self, proof: &[u8], secret: Secret) -> Arc<PublishKey> {
        self.find(proof).unwrap_or_else(|| {
            let key = Arc::new(PublishKey { secret, proof: proof.to_vec(), serials: Mutex::default() });
            self.replaced = self.newest.replace(key.clone()).map(|old| (old, Instant::now()));
            key
        })
    }

    fn open(&self, sealed: &[u8]) -> Option<(Arc<PublishKey>, Vec<u8>)> {
        self.usable().find_map(|key| Some((key.clone(), key.secret.open(sealed, b"")?)))
    }
}

/// Turns one contact's publications into jobs, each once.
pub(crate) struct Opener<'a> {
    client: &'a Client,
    contact: &'a Contact,
    /// The MACs of recent jobs. On TCP and with `zmq_filtering` a job comes once for each id that it targets.
    seen: HashSet<[u8; 32]>,
    order: VecDeque<[u8; 32]>,
    last: Option<Message>,
    next_refresh: Instant,
}

impl<'a> Opener<'a> {
    pub fn new(client: &'a Client, contact: &'a Contact) -> Self {
        let (seen, order) = Default::default();
        Self { client, contact, seen, order, last: None, next_refresh: Instant::now() }
    }

    /// The job, or `None` for a repeat.
    pub async fn open(&mut self, message: Message) -> Outcome<Option<Map>> {
        if self.last.as_ref() == Some(&message) {
            return Ok(None);
        }
        self.last = Some(message.clone());
        let publication = message.unpack()?;
        let sealed = bytes(&publication, "load").unwrap_or_default();
        let mac =
            *sealed.last_chunk().ok_or_else(|| Fault::garbled("a publication holds no encrypted job"))?;
        if self.seen.contains(&mac) {
            return Ok(None);
        }
        self.verify(&publication, sealed)?;
        self.seen.insert(mac);
        self.order.push_back(mac);
        if self.order.len() > WINDOW {
            self.order.pop_front().map(|old| self.seen.remove(&old));
        }

        let keyring = &self.contact.master.keyring;
        let mut opened = keyring.lock().open(sealed);
        if opened.is_none() {
            // This is the only sign that the master has rotated its key. Later jobs wait their turn.
            self.refresh().await?;
            opened = keyring.lock().open(sealed);
        }
        let (key, plain) = opened.ok_or_else(|| Fault::garbled("a job is not under the publish key"))?;
        let job = msgpack::decode(&plain).map_err(Fault::garbled)?.into_map();
        let mut job = job.ok_or_else(|| Fault::garbled("a job is not a mapping"))?;
        match job.remove("serial").as_ref().and_then(Value::as_i64) {
            Some(serial) if !key.admits(serial) => {
                Err(Fault::Untrusted("dropped a job that was sent before".into()))
            }
            _ => Ok(Some(job)),
        }
    }

    /// Every accepted minion holds the publish key, so only the signature shows that the master sent a job.
    fn verify(&self, publication: &Value, sealed: &[u8]) -> Outcome<()> {
        if !self.contact.options().require_signed_jobs {
            return Ok(());
        }
        let Some(signature) = bytes(publication, "sig") else {
            return Err(Fault::Untrusted(
                "dropped a job with no signature; set 'sign_pub_messages: True' on the master, or False here"
                    .into(),
            ));
        };
        let named = publication.get("sig_algo").and_then(Value::as_str);
        let digest = named.map_or(Some(Digest::Sha1), |name| Digest::parse("PKCS1v15", name));
        let key = &self.contact.granted()?.master_key;
        if digest.is_some_and(|digest| key.verifies(digest, sealed, signature)) {
            Ok(())
        } else {
            Err(Fault::Untrusted("dropped a job with a wrong signature".into()))
        }
    }

    /// Signs in one accepted id, which brings the new key for all.
    async fn refresh(&mut self) -> Outcome<()> {
        sleep_until(self.next_refresh).await;
        let master = &self.contact.master;
        let mut outcome =
            Err(Fault::Refused("dropped a job, since the master accepts no id of this host".into()));
        'members: for member in self.client.members() {
            while member.seats[master.index].session.lock().is_some() {
                match self.contact.sign_in(&member, Priority::Urgent).await {
                    Ok(_) => {
                        tracing::debug!("Master {}: fetched the publish key again", master.name());
                        outcome = Ok(());
                        break 'members;
                    }
                    Err(fault @ Fault::Away(_)) => {
                        master.report(&fault);
                        sleep(jitter(REFRESH_GAP)).await;
                    }
                    // Deleting this very id may be what rotated the key.
                    Err(_) => break,
                }
            }
        }
        self.next_refresh = Instant::now() + REFRESH_GAP;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::tests::KEY;

    #[test]
    fn a_serial_is_admitted_once_in_any_order() {
        let key = Keyring::default().add(b"proof", Secret::parse(KEY).unwrap());
        assert_eq!([3, 1, 3, 1].map(|serial| key.admits(serial)), [true, true, false, false]);
        assert!((4..5000).all(|serial| key.admits(serial)));
        assert_eq!([1, 2, 4999, 5000].map(|serial| key.admits(serial)), [false, false, false, true]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_replaced_key_opens_jobs_for_a_minute() {
        let mut keyring = Keyring::default();
        let sealed = keyring.add(b"old", Secret::parse(KEY).unwrap()).secret.seal(&[b"job"]);
        keyring.add(b"new", Secret::parse(format!("{}=", "A".repeat(75)).as_bytes()).unwrap());
        assert!(keyring.open(&sealed).is_some());
        sleep(OVERLAP).await;
        assert!(keyring.open(&sealed).is_none());
    }
}
