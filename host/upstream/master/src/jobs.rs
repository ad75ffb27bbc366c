//! Opening publications: signatures, repeats, and the refresh of a publish key that has been rotated.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use proxyhost_types::{Map, Value, msgpack};
use tokio::time::{Instant, sleep, sleep_until};

use crate::answer::bytes;
use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::keyring::WINDOW;
use crate::members::Members;
use crate::pool::Priority;
use crate::rsa::Digest;
use crate::wire::Message;

const REFRESH_GAP: Duration = Duration::from_secs(1);

/// Turns one contact's publications into jobs, each once.
pub(crate) struct Opener<'a> {
    members: &'a Members,
    contact: &'a Contact,
    /// The MACs of recent jobs. On TCP and with `zmq_filtering` a job comes once for each id that it targets.
    seen: HashSet<[u8; 32]>,
    order: VecDeque<[u8; 32]>,
    last: Option<Message>,
    next_refresh: Instant,
}

impl<'a> Opener<'a> {
    pub fn new(members: &'a Members, contact: &'a Contact) -> Self {
        let (seen, order) = Default::default();
        Self { members, contact, seen, order, last: None, next_refresh: Instant::now() }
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
        if self.order.len() > WINDOW
            && let Some(oldest) = self.order.pop_front()
        {
            self.seen.remove(&oldest);
        }

        let master = self.contact.master();
        let mut opened = master.keyring().open(sealed);
        if opened.is_none() {
            // This is the only sign that the master has rotated its key. Later jobs wait their turn.
            self.refresh().await?;
            opened = master.keyring().open(sealed);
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
        let digest = match publication.get("sig_algo").and_then(Value::as_str) {
            Some(name) => Digest::parse("PKCS1v15", name),
            None => Some(Digest::Sha1),
        };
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
        let master = self.contact.master();
        let mut outcome =
            Err(Fault::Refused("dropped a job, since the master accepts no id of this host".into()));
        'members: for member in self.members.present() {
            while member.seat(master.index()).has_session() {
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
