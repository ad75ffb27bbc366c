//! Reading from SNMP agents, with versions 2c and 3. An idle device holds no socket and no buffer.

mod agent;
mod binding;
mod garbled;
mod line;
mod security;

use std::collections::HashMap;
use std::sync::Arc;

use async_snmp::Oid;
use parking_lot::Mutex;
use proxyhost_settings::snmp::{MAX_REPETITIONS, RETRIES, TIMEOUT};
use proxyhost_types::{Error, Map, Result, Value};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use crate::endpoint::{Address, only_options};
use crate::{Connections, Endpoint};
use agent::{Agent, Answer, OIDS_PER_GET, Request, unreachable};
use binding::{Binding, parse_oid};
use line::{Line, Patience};
use security::Security;

/// The version 3 agents that have been met, by endpoint name. Their keys are slow to derive.
#[derive(Default)]
pub(crate) struct Agents(Mutex<HashMap<String, Box<Agent>>>);

impl Connections {
    /// A list of `[oid, type, value]`, one for each OID.
    pub async fn snmp_get(&self, endpoint: &Endpoint, oids: &[String], options: &Map) -> Result<Value> {
        let oids = oids.iter().map(|oid| parse_oid(oid)).collect::<Result<Vec<_>>>()?;
        let mut reading = Reading::open(self, endpoint, options).await?;
        let outcome = reading.get(&oids).await;
        reading.finish(outcome)
    }

    /// As [`Connections::snmp_get`], for everything below an OID.
    pub async fn snmp_walk(&self, endpoint: &Endpoint, root: &str, options: &Map) -> Result<Value> {
        let root = parse_oid(root)?;
        let repetitions = endpoint.get(&MAX_REPETITIONS)?.clamp(1, 1000);
        let mut reading = Reading::open(self, endpoint, options).await?;
        let outcome = reading.walk(&root, repetitions).await;
        reading.finish(outcome)
    }
}

/// One get or walk in progress.
struct Reading<'a> {
    connections: &'a Connections,
    name: &'a str,
    address: Address,
    agent: Box<Agent>,
    /// The agent's line only borrows it.
    _socket: Arc<UdpSocket>,
    found: Vec<Value>,
    size: usize,
}

impl<'a> Reading<'a> {
    async fn open(connections: &'a Connections, endpoint: &'a Endpoint, options: &Map) -> Result<Self> {
        only_options(options, &[])?;
        let security = Security::read(endpoint)?;
        endpoint.refuse_jump_host("SNMP")?;
        let address = endpoint.address(Some(161))?;
        let tries = endpoint.get(&RETRIES)?.saturating_add(1);
        let patience = Patience { wait: endpoint.time(&TIMEOUT)?, tries };

        let failed = |error| unreachable(&error).context(&address);
        let connected = timeout(patience.total(), line::connect(&address)).await;
        let socket = Arc::new(connected.unwrap_or_else(|late| Err(late.into())).map_err(failed)?);
        let peer = socket.peer_addr().map_err(failed)?;

        let known = connections.0.snmp.0.lock().remove(&endpoint.name);
        let agent = match known {
            Some(agent)
                if agent.security == security
                    && agent.line.peer == peer
                    && agent.line.patience == patience =>
            {
                agent
            }
            _ => Box::new(Agent::new(security, Line::new(peer, patience)).await?),
        };
        agent.line.borrow_socket(&socket);
        Ok(Self {
            connections,
            name: &endpoint.name,
            address,
            agent,
            _socket: socket,
            found: Vec::new(),
            size: 0,
        })
    }

    /// After a failure the agent is forgotten, and the next reading starts afresh.
    fn finish(self, outcome: Result<()>) -> Result<Value> {
        outcome.map_err(|error| error.context(&self.address))?;
        if matches!(self.agent.security, Security::User(_)) {
            self.connections.0.snmp.0.lock().insert(self.name.to_owned(), self.agent);
        }
        Ok(self.found.into())
    }

    fn keep(&mut self, binding: Binding) -> Result<()> {
        let scope = &self.connections.0.scope;
        self.size += binding.size();
        self.found.push(binding.into());
        if self.size > scope.max_bytes { Err(scope.too_large("the answer")) } else { Ok(()) }
    }

    async fn get(&mut self, mut oids: &[Oid]) -> Result<()> {
        let mut batch_size = OIDS_PER_GET;
        while !oids.is_empty() {
            let (batch, rest) = oids.split_at(batch_size.min(oids.len()));
            let Answer::Bindings(bindings) = self.agent.ask(Request::Get(batch)).await? else {
                batch_size = batch.len() / 2;
                continue;
            };
            if !bindings.iter().map(|binding| &binding.oid).eq(batch) {
                return Err(Error::execution("the agent answered for other OIDs than were asked for"));
            }
            bindings.into_iter().try_for_each(|binding| self.keep(binding))?;
            oids = rest;
        }
        Ok(())
    }

    async fn walk(&mut self, root: &Oid, mut repetitions: u32) -> Result<()> {
        let mut last = root.clone();
        loop {
            let Answer::Bindings(bindings) = self.agent.ask(Request::Bulk(&last, repetitions)).await? else {
                repetitions /= 2;
                continue;
            };
            for binding in bindings {
                if binding.is_end_of_view() || !binding.oid.starts_with(root) {
                    return Ok(());
                }
                if binding.oid <= last {
                    return Err(Error::execution(format!("the agent's OIDs go back after {last}")));
                }
                last = binding.oid.clone();
                self.keep(binding)?;
            }
        }
    }
}
