//! SNMPv3 messages, under the user-based security model of RFC 3414.

use proxyhost_settings::Secret;
use proxyhost_settings::snmp::{AUTH_PASSWORD, AUTH_PROTOCOL, CONTEXT, PRIV_PASSWORD, PRIV_PROTOCOL};
use proxyhost_types::setting::Key;
use proxyhost_types::{Error, Result};
use tokio::time::Instant;

use super::ber::{self, OCTETS, Reader, integer, item, sequence};
use super::keys::{self, Cipher, Hash};
use super::pdu::{Answer, REPORT};
use crate::Endpoint;

const SIGNED: u8 = 1;
const ENCRYPTED: u8 = 2;
const REPORTABLE: u8 = 4;
const MODEL: u32 = 3;
const TIME_WINDOW: u32 = 150;

#[derive(Clone, Default, PartialEq)]
pub(super) struct User {
    name: String,
    context: String,
    auth: Option<(Hash, String)>,
    privacy: Option<(Cipher, String)>,
}

impl User {
    pub fn read(endpoint: &Endpoint) -> Result<Self> {
        // A protocol without its password is refused, since it would silently send in the clear.
        let pair = |protocol: &Key<String>, key: &Key<Option<Secret>>| match endpoint.secret(key)? {
            None if !endpoint.has(protocol) => Ok(None),
            Some(password) if password.len() >= 8 => Ok(Some((endpoint.get(protocol)?, password))),
            _ => Err(Error::invocation(format!("{} must have at least 8 characters", key.name()))),
        };
        let auth = pair(&AUTH_PROTOCOL, &AUTH_PASSWORD)?;
        let auth = auth.map(|(name, password)| Hash::named(&name).map(|it| (it, password)));
        let privacy = pair(&PRIV_PROTOCOL, &PRIV_PASSWORD)?;
        let privacy = privacy.map(|(name, password)| Cipher::named(&name).map(|it| (it, password)));
        if privacy.is_some() && auth.is_none() {
            return Err(Error::invocation("priv_password needs auth_password too"));
        }
        Ok(Self {
            name: endpoint.username()?.ok_or_else(|| Error::invocation("SNMP version 3 needs username"))?,
            context: endpoint.get(&CONTEXT)?.unwrap_or_default(),
            auth: auth.transpose()?,
            privacy: privacy.transpose()?,
        })
    }
}

/// What is known of an agent, with a user's keys for it. The default is what discovery sends.
#[derive(Clone, Default)]
pub(super) struct Engine {
    pub user: User,
    id: Vec<u8>,
    boots: u32,
    /// The agent's clock, and when it was read. Only a signed message sets it.
    clock: Option<(u32, Instant)>,
    auth: Option<(Hash, Vec<u8>)>,
    privacy: Option<Vec<u8>>,
}

impl Engine {
    /// Slow: it derives the keys.
    pub fn new(user: User, id: Vec<u8>) -> Self {
        let auth =
            user.auth.as_ref().map(|(hash, password)| (*hash, hash.localize(password.as_bytes(), &id)));
        let privacy = user.privacy.as_ref().zip(auth.as_ref());
        let privacy =
            privacy.map(|((cipher, password), auth)| cipher.localize(auth.0, password.as_bytes(), &id));
        Self { user, id, boots: 0, clock: None, auth, privacy }
    }

    fn level(&self) -> u8 {
        self.auth.as_ref().map_or(0, |_| SIGNED) | self.privacy.as_ref().map_or(0, |_| ENCRYPTED)
    }

    fn time(&self) -> u32 {
        self.clock.map_or(0, |(time, read)| time.saturating_add(read.elapsed().as_secs() as u32))
    }

    pub fn seal(&self, id: u32, pdu: Vec<u8>) -> Result<Vec<u8>> {
        let (time, mut salt) = (self.time(), Vec::new());
        let mut scoped = sequence(&[item(OCTETS, &self.id), item(OCTETS, self.user.context.as_bytes()), pdu]);
        if let Some(key) = &self.privacy {
            salt.extend(rand::random::<[u8; 8]>());
            keys::encrypt(key, &iv(self.boots, time, &salt), &mut scoped)?;
            scoped = item(OCTETS, &scoped);
        }
        let flags = item(OCTETS, &[self.level() | REPORTABLE]);
        let header = sequence(&[integer(id), integer(super::LARGEST_MESSAGE), flags, integer(MODEL)]);
        let message = |tag: &[u8]| {
            let security = sequence(&[
                item(OCTETS, &self.id),
                integer(self.boots),
                integer(time),
                item(OCTETS, self.user.name.as_bytes()),
                item(OCTETS, tag),
                item(OCTETS, &salt),
            ]);
            sequence(&[integer(3), header.clone(), item(OCTETS, &security), scoped.clone()])
        };
        Ok(match &self.auth {
            Some((hash, key)) => message(&hash.sign(key, &message(&vec![0; hash.tag_size()]))?),
            None => message(&[]),
        })
    }

    /// The answer to message `id`, and the id of the engine that sent it. Anything else is an error.
    pub fn open(&mut self, id: u32, message: &[u8]) -> Result<(Answer, Vec<u8>)> {
        let require = |fact: bool| if fact { Ok(()) } else { Err(ber::malformed()) };
        let mut body = Reader(message).sequence()?;
        require(body.integer()? == 3)?;
        let mut header = body.sequence()?;
        require(header.integer()? == id)?;
        header.integer()?;
        let level = header.take(OCTETS)?.first().ok_or_else(ber::malformed)? & (SIGNED | ENCRYPTED);
        require(header.integer()? == MODEL && level != ENCRYPTED)?;
        let mut security = Reader(body.take(OCTETS)?).sequence()?;
        let (engine, boots, time) = (security.take(OCTETS)?, security.integer()?, security.integer()?);
        let (user, tag, salt) = (security.take(OCTETS)?, security.take(OCTETS)?, security.take(OCTETS)?);
        if level & SIGNED != 0 {
            let (hash, key) = self.auth.as_ref().ok_or_else(ber::malformed)?;
            let (mut unsigned, at) = (message.to_vec(), tag.as_ptr().addr() - message.as_ptr().addr());
            unsigned[at..at + tag.len()].fill(0);
            require(
                engine == self.id && user == self.user.name.as_bytes() && hash.verify(key, &unsigned, tag),
            )?;
        }
        let mut plain;
        if level & ENCRYPTED != 0 {
            plain = body.take(OCTETS)?.to_vec();
            keys::decrypt(
                self.privacy.as_ref().ok_or_else(ber::malformed)?,
                &iv(boots, time, salt),
                &mut plain,
            )?;
            body = Reader(&plain);
        }
        let mut scoped = body.sequence()?;
        let (_engine, _context) = (scoped.take(OCTETS)?, scoped.take(OCTETS)?);
        let answer = Answer::read(scoped)?;
        // Only a report may be less protected than the request.
        require(answer.kind == REPORT || (level == self.level() && answer.id == id))?;
        if level & SIGNED != 0 {
            // A report may set the clock back: it is signed, it names this request, and agents do lose count.
            let timely = (boots, time.saturating_add(TIME_WINDOW)) >= (self.boots, self.time());
            require(timely || answer.kind == REPORT)?;
            (self.boots, self.clock) = (boots, Some((time, Instant::now())));
        }
        Ok((answer, engine.to_vec()))
    }
}

fn iv(boots: u32, time: u32, salt: &[u8]) -> Vec<u8> {
    [&boots.to_be_bytes(), &time.to_be_bytes(), salt].concat()
}
