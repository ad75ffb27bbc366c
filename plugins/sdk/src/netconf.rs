//! NETCONF over SSH. The host logs in, says hello, and frames and numbers messages. It needs `needs(netconf)`.

use std::time::Duration;

use proxyhost_types::{FromValue, Map, Result};

use crate::DEVICE;
use crate::bindings::{host, unpack};
use crate::options::Options;

/// One session. Dropping it ends the session, and the server then releases its locks.
pub struct Session(host::netconf::Session);

/// What the server said when the session began.
#[derive(Clone, Debug, PartialEq)]
pub struct Hello {
    pub session_id: Option<u64>,
    /// The version that both sides speak: `1.0` or `1.1`.
    pub version: String,
    pub capabilities: Vec<String>,
    /// Whether this session came from [`Request::hand_over`].
    pub resumed: bool,
}

#[must_use = "a request does nothing until it is sent"]
pub struct Request<'a> {
    session: &'a Session,
    operation: &'a str,
    options: Options,
}

/// Where a server may be found, besides the subsystem `netconf` on port 830.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Route {
    /// Unless the device has a `port`, try SSH's own port before 830.
    pub ssh_port_first: bool,
    /// The command that starts NETCONF where there is no subsystem. It takes `needs(ssh)` or `needs(terminal)`.
    pub fallback_command: Option<&'static str>,
}

impl Route {
    /// Opens a new session with the device.
    pub fn connect(self) -> Result<Session> {
        let mut options = Options::default();
        if self.ssh_port_first {
            options.set("ssh_port_first", true);
        }
        if let Some(command) = self.fallback_command {
            options.set("fallback_command", command);
        }
        Ok(Session(host::netconf::connect(DEVICE, &options.pack())?))
    }
}

/// Opens a new session with the device.
pub fn connect() -> Result<Session> {
    connect_to(DEVICE)
}

/// As [`connect`], for an endpoint that the operator has granted.
pub fn connect_to(endpoint: &str) -> Result<Session> {
    Ok(Session(host::netconf::connect(endpoint, &Options::none())?))
}

impl Session {
    pub fn hello(&self) -> Result<Hello> {
        let mut hello = Map::from_value(unpack(self.0.hello()?)?)?;
        Ok(Hello {
            session_id: hello.take("session_id")?,
            version: hello.take("version")?,
            capabilities: hello.take("capabilities")?,
            resumed: hello.take("resumed")?,
        })
    }

    /// Sends one operation, such as `<get/>`, and gives the whole `<rpc-reply>`, even if it holds errors.
    pub fn rpc(&self, operation: &str) -> Result<String> {
        self.request(operation).send()
    }

    /// As [`Session::rpc`], for an operation that needs options.
    pub fn request<'a>(&'a self, operation: &'a str) -> Request<'a> {
        Request { session: self, operation, options: Options::default() }
    }

    /// Whether the session still stands. It sends no RPC.
    pub fn alive(&self) -> bool {
        self.0.alive()
    }
}

impl Request<'_> {
    /// How long the reply may take, in place of the endpoint's `timeout`. After a timeout the session has ended.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.set_seconds("timeout", timeout);
        self
    }

    /// After the reply the session leaves its handle, and the plugin's next [`connect`] within 30 seconds gets it.
    pub fn hand_over(mut self) -> Self {
        self.options.set("hand_over", true);
        self
    }

    /// The operation is never sent twice.
    pub fn send(self) -> Result<String> {
        Ok(self.session.0.rpc(self.operation, &self.options.pack())?)
    }
}
