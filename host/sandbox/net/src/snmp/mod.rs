//! Reading from SNMP agents, with versions 2c and 3. An idle device holds no socket and no buffer.

mod ber;
mod keys;
mod line;
mod pdu;
mod usm;

use std::collections::HashMap;

use parking_lot::Mutex;
use proxyhost_settings::snmp::{COMMUNITY, MAX_REPETITIONS, VERSION};
use proxyhost_types::{Error, Map, Result, Value};

use crate::endpoint::only_options;
use crate::{Connections, Endpoint, blocking};
use ber::{OCTETS, Oid, Reader};
use line::Line;
use pdu::{Answer, Binding};
use usm::{Engine, User};

const LARGEST_MESSAGE: u32 = 65_507;
const OIDS_PER_GET: usize = 16;
const TOO_BIG: u32 = 1;
/// `usmStats`, under which a report names what was wrong.
const USM_STATS: [u32; 9] = [1, 3, 6, 1, 6, 3, 15, 1, 1];

/// The version 3 agents that have been met, by endpoint name.
#[derive(Default)]
pub(crate) struct Engines(Mutex<HashMap<String, Engine>>);

impl Connections {
    /// A list of `[oid, type, value]`, one for each OID.
    pub async fn snmp_get(&self, endpoint: &Endpoint, oids: &[String], options: &Map) -> Result<Value> {
        let oids = oids.iter().map(|oid| Oid::parse(oid)).collect::<Result<Vec<_>>>()?;
        let mut agent = Agent::open(self, endpoint, options).await?;
        let outcome = agent.get(&oids).await;
        agent.finish(outcome)
    }

    /// As [`Connections::snmp_get`], for everything below an OID.
    pub async fn snmp_walk(&self, endpoint: &Endpoint, root: &str, options: &Map) -> Result<Value> {
        let root = Oid::parse(root)?;
        let repetitions = endpoint.get(&MAX_REPETITIONS)?.clamp(1, 1000);
        let mut agent = Agent::open(self, endpoint, options).await?;
        let outcome = agent.walk(&root, repetitions).await;
        agent.finish(outcome)
    }
}

enum Security {
    Community(String),
    User(User),
}

impl Security {
    fn read(endpoint: &Endpoint) -> Result<Self> {
        let community = endpoint.secret(&COMMUNITY)?;
        let version = endpoint.get(&VERSION)?.map(|version| version.trim().to_ascii_lowercase());
        match (version.as_deref().map(|version| version.trim_start_matches('v')), community) {
            (None | Some("2" | "2c"), Some(community)) => Ok(Self::Community(community)),
            (None, None) if endpoint.username()?.is_some() => User::read(endpoint).map(Self::User),
            (Some("3"), _) => User::read(endpoint).map(Self::User),
            (None | Some("2" | "2c"), None) => {
                Err(Error::invocation("set community, or username for version 3"))
            }
            _ => Err(Error::invocation("version must be 2c or 3")),
        }
    }
}

/// One get or walk in progress.
struct Agent<'a> {
    connections: &'a Connections,
    endpoint: &'a Endpoint,
    security: Security,
    line: Line,
    engine: Option<Engine>,
    found: Vec<Value>,
    size: usize,
}

impl<'a> Agent<'a> {
    async fn open(connections: &'a Connections, endpoint: &'a Endpoint, options: &Map) -> Result<Self> {
        only_options(options, &[])?;
        let (security, line) = (Security::read(endpoint)?, Line::open(endpoint).await?);
        let known = connections.0.snmp.0.lock().remove(&endpoint.name);
        let engine = known.filter(|engine| matches!(&security, Security::User(user) if *user == engine.user));
        Ok(Self { connections, endpoint, security, line, engine, found: Vec::new(), size: 0 })
    }

    fn finish(self, outcome: Result<()>) -> Result<Value> {
        outcome.map_err(|error| error.context(&self.line.peer))?;
        if let Some(engine) = self.engine {
            self.connections.0.snmp.0.lock().insert(self.endpoint.name.clone(), engine);
        }
        Ok(self.found.into())
    }

    fn keep(&mut self, binding: Binding) -> Result<()> {
        let scope = &self.connections.0.scope;
        self.size += binding.size();
        self.found.push(binding.into());
        if self.size > scope.max_bytes { Err(scope.too_large("the answer")) } else { Ok(()) }
    }

    async fn get(&mut self, oids: &[Oid]) -> Result<()> {
        for oids in oids.chunks(OIDS_PER_GET) {
            let bindings = checked(self.ask(pdu::GET, 0, oids).await?)?;
            if !bindings.iter().map(|binding| &binding.oid).eq(oids) {
                return Err(Error::execution("the agent answered for other OIDs than were asked for"));
            }
            bindings.into_iter().try_for_each(|binding| self.keep(binding))?;
        }
        Ok(())
    }

    async fn walk(&mut self, root: &Oid, mut repetitions: u32) -> Result<()> {
        let mut last = root.clone();
        loop {
            let answer = self.ask(pdu::GET_BULK, repetitions, std::slice::from_ref(&last)).await?;
            if answer.status == TOO_BIG && repetitions > 1 {
                repetitions /= 2;
                continue;
            }
            for binding in checked(answer)? {
                if binding.kind == pdu::END_OF_VIEW || !binding.oid.0.starts_with(&root.0) {
                    return Ok(());
                }
                if binding.oid <= last {
                    return Err(Error::execution(format!("the agent's OIDs go back after {}", last.text())));
                }
                last = binding.oid.clone();
                self.keep(binding)?;
            }
        }
    }

    async fn ask(&mut self, kind: u8, repetitions: u32, oids: &[Oid]) -> Result<Answer> {
        let user = match &self.security {
            Security::User(user) => user,
            Security::Community(community) => {
                let id = new_id();
                let head = [ber::integer(1), ber::item(OCTETS, community.as_bytes())].concat();
                let request = ber::sequence(&[head, pdu::request(kind, id, repetitions, oids)]);
                let read = |message: &[u8]| {
                    let mut body = Reader(message).sequence()?;
                    let (_version, _community) = (body.integer()?, body.take(OCTETS)?);
                    Some(Answer::read(body)?).filter(|answer| answer.id == id).ok_or_else(ber::malformed)
                };
                return self.line.exchange(&request, "community", read).await;
            }
        };
        // The agent may first have to tell its id, and then its clock.
        for _ in 0..3 {
            let (id, mut unknown) = (new_id(), Engine::default());
            let (engine, pdu, suspect) = match &mut self.engine {
                Some(engine) => {
                    (engine, pdu::request(kind, id, repetitions, oids), "priv_password and context")
                }
                None => (&mut unknown, pdu::request(pdu::GET, id, 0, &[]), "version"),
            };
            let request = engine.seal(id, pdu)?;
            let (answer, sender) =
                self.line.exchange(&request, suspect, |reply| engine.open(id, reply)).await?;
            let counter = answer.bindings.first().and_then(|it| it.oid.0.strip_prefix(&USM_STATS)?.first());
            let why = match counter {
                _ if answer.kind != pdu::REPORT && self.engine.is_some() => return Ok(answer),
                Some(2) if self.engine.is_some() => continue,
                _ if self.engine.is_none() || counter == Some(&4) => {
                    let user = user.clone();
                    self.engine = Some(blocking(move || Ok(Engine::new(user, sender))).await?);
                    continue;
                }
                Some(1) => "the user has another security level; check auth_password and priv_password",
                Some(3) => "it does not know the username",
                Some(5) => "auth_password or auth_protocol is wrong",
                Some(6) => "priv_password or priv_protocol is wrong",
                _ => "check context",
            };
            return Err(Error::auth(format!("the agent refused the request: {why}")));
        }
        Err(Error::auth("the agent keeps refusing its own engine id or clock"))
    }
}

fn new_id() -> u32 {
    rand::random::<u32>() >> 1
}

fn checked(answer: Answer) -> Result<Vec<Binding>> {
    let refused = |why: &str| format!("the agent answered {why}");
    match answer.status {
        0 if answer.kind == pdu::RESPONSE && !answer.bindings.is_empty() => Ok(answer.bindings),
        0 => Err(ber::malformed()),
        TOO_BIG => Err(Error::execution(refused("tooBig"))),
        2 => Err(Error::execution(refused("noSuchName"))),
        5 => Err(Error::execution(refused("genErr"))),
        16 => Err(Error::auth(refused("authorizationError"))),
        status => Err(Error::execution(refused(&format!("with error status {status}")))),
    }
}
