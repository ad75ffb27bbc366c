//! NETCONF 1.0 and 1.1 over SSH.

mod framing;
mod handover;
mod message;
mod ports;

use std::time::Duration;

use proxyhost_settings as settings;
use proxyhost_types::{Code, Error, Map, Result, map};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::endpoint::{Address, only_options, printable, seconds};
use crate::ssh::subsystem::Subsystem;
use crate::{Connections, Endpoint, Scope, ssh};
use framing::Framing;
pub(crate) use handover::Handover;

/// One NETCONF session, which ends when it is dropped.
///
/// It is never reopened behind its owner's back: locks and uncommitted edits belong to a session.
pub struct Session {
    ssh: ssh::Session,
    peer: Address,
    timeout: Duration,
    hello: Map,
    handover: Handover,
    /// Taken out during an RPC, so that one that fails or is abandoned ends the session.
    wire: Mutex<Option<Wire>>,
}

struct Wire {
    scope: Scope,
    channel: Subsystem,
    framing: Framing,
    last_id: u64,
    hello: Map,
}

impl Connections {
    /// The session that was handed over, or else a new one, on a standing SSH connection that only NETCONF uses.
    ///
    /// Options: `ssh_port_first` and `fallback_command`.
    pub async fn netconf(&self, endpoint: &Endpoint, options: &Map) -> Result<Session> {
        only_options(options, &["ssh_port_first", "fallback_command"])?;
        let fallback: Option<String> = options.read("fallback_command")?;
        let mut endpoint = endpoint.plain()?;
        endpoint.name += " netconf";
        let mut failures = Vec::new();
        for place in self.netconf_places(endpoint, options.read("ssh_port_first")?.unwrap_or(false)).await? {
            match Box::pin(self.netconf_at(&place, fallback.as_deref())).await {
                // A refused password is not tried on another port, and nor is a device with a wrong key.
                Err(error) if error.code == Code::Disconnected => failures.push(error.message),
                outcome => return outcome,
            }
        }
        Err(Error::disconnected(failures.join("; ")))
    }

    async fn netconf_at(&self, endpoint: &Endpoint, fallback: Option<&str>) -> Result<Session> {
        let versions: &[&str] = match endpoint.get(&settings::netconf::VERSION)?.as_deref() {
            None => &["1.0", "1.1"],
            Some("1.0") => &["1.0"],
            Some("1.1") => &["1.1"],
            Some(_) => return Err(Error::invocation("netconf_version must be 1.0 or 1.1")),
        };
        let (ssh, wait) = (self.ssh(endpoint, &Map::new()).await?, endpoint.timeout()?);
        let peer = ssh.settings().address.clone();
        let handover = self.0.netconf.lock().entry(endpoint.name.clone()).or_default().clone();
        let greeting = async {
            if let Some(mut wire) = handover.take()
                && wire.is_open().await
            {
                wire.hello.insert("resumed", true);
                return Ok(wire);
            }
            let starting = async {
                let (channel, early) = Subsystem::start(&ssh, "netconf", fallback).await?;
                let (scope, framing) = (self.0.scope.clone(), Framing::default());
                let mut wire = Wire { scope, channel, framing, last_id: 0, hello: Map::new() };
                wire.framing.feed(&early);
                wire.hello = wire.greet(versions).await?;
                Ok(wire)
            };
            let late =
                |_| Error::disconnected(format!("timed out after {wait:?} waiting for NETCONF's hello"));
            timeout(wait, starting).await.map_err(late)?
        };
        let wire = greeting.await.map_err(|error: Error| error.context(&peer))?;
        Ok(Session {
            ssh,
            peer,
            timeout: wait,
            hello: wire.hello.clone(),
            handover,
            wire: Mutex::new(Some(wire)),
        })
    }
}

impl Session {
    /// `{session_id, version, capabilities}`, and `resumed` if the session was handed over.
    pub fn hello(&self) -> Map {
        self.hello.clone()
    }

    /// Sends one operation, once, and gives the whole `<rpc-reply>`. Options: `timeout`, and
    /// `hand_over`, with which the session then leaves this handle for the next one that is opened.
    pub async fn rpc(&self, operation: &str, options: &Map) -> Result<String> {
        only_options(options, &["timeout", "hand_over"])?;
        let hand_over = options.read("hand_over")?.unwrap_or(false);
        let wait = seconds(options, "timeout")?.unwrap_or(self.timeout);
        let mut slot = self.wire.lock().await;
        let gone =
            || Error::disconnected("the NETCONF session has ended; nothing was sent").context(&self.peer);
        let wire = slot.as_mut().ok_or_else(gone)?;
        wire.last_id += 1;
        let request = wire.framing.wrap(&message::rpc(wire.last_id, operation)?)?;
        let mut wire = slot.take().ok_or_else(gone)?;
        if !wire.is_open().await {
            return Err(gone());
        }
        let late = |_| Err(Error::timeout(format!("timed out after {wait:?} waiting for a reply")));
        match timeout(wait, wire.exchange(request)).await.unwrap_or_else(late) {
            Ok(reply) => {
                if hand_over {
                    self.handover.leave(wire);
                } else {
                    *slot = Some(wire);
                }
                Ok(reply)
            }
            Err(error) => Err(error.context(&self.peer).context("the RPC may have run, and is not repeated")),
        }
    }

    /// Whether the server answers an SSH probe and has not closed the session. It sends no RPC.
    pub async fn alive(&self) -> bool {
        let mut slot = self.wire.lock().await;
        let Some(wire) = slot.as_mut() else { return false };
        let alive = self.ssh.alive().await && wire.is_open().await;
        if !alive {
            *slot = None;
        }
        alive
    }
}

impl Wire {
    async fn greet(&mut self, versions: &[&str]) -> Result<Map> {
        // The server's hello is not awaited, since the server may be waiting for ours (RFC 6241, 8.1).
        self.channel.write(self.framing.wrap(&message::hello(versions))?).await?;
        let (capabilities, id) = message::read_hello(&self.receive().await?)?;
        // Old Junos names the base by its XML namespace.
        let offered =
            |version: &&&str| capabilities.iter().any(|it| it.ends_with(&format!(":base:{version}")));
        let Some(version) = versions.iter().rfind(offered) else {
            return Err(Error::disconnected(format!("the server lacks NETCONF {}", versions.join(" and "))));
        };
        // Some servers lose an RPC that they read together with the hello.
        tokio::time::sleep(Duration::from_millis(100)).await;
        self.framing.chunked = *version == "1.1";
        Ok(map! { "session_id" => id, "version" => *version, "capabilities" => capabilities })
    }

    /// Takes in what came while the session was idle, which shows whether that ended it.
    async fn is_open(&mut self) -> bool {
        while let Ok(read) = timeout(Duration::ZERO, self.fill()).await {
            if read.is_err() {
                return false;
            }
        }
        true
    }

    async fn fill(&mut self) -> Result<()> {
        self.framing.feed(&self.channel.read().await?);
        if self.framing.held() > self.scope.max_bytes {
            Err(self.scope.too_large("the reply"))
        } else {
            Ok(())
        }
    }

    async fn receive(&mut self) -> Result<String> {
        loop {
            if let Some(message) = self.framing.next()? {
                return Ok(String::from_utf8_lossy(message.trim_ascii()).into_owned());
            }
            self.fill().await?;
        }
    }

    async fn exchange(&mut self, request: Vec<u8>) -> Result<String> {
        self.channel.write(request).await?;
        loop {
            let reply = self.receive().await?;
            let (root, id) = message::envelope(&reply)?;
            match (root.as_str(), id) {
                ("notification", _) => {}
                ("rpc-reply", Some(id)) if id != self.last_id.to_string() => {
                    let (id, sent) = (printable(&id), self.last_id);
                    return Err(Error::disconnected(format!("the reply is to message {id}, not {sent}")));
                }
                // A server that could not parse the request cannot repeat its id.
                ("rpc-reply", _) => return Ok(reply),
                _ => return Err(Error::disconnected(format!("the server sent <{}>", printable(&root)))),
            }
        }
    }
}
