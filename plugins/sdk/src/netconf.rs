//! NETCONF over SSH. The host logs in, says hello, and frames and numbers messages. It needs `needs(netconf)`.

use proxyhost_types::{FromValue, Map, Result, msgpack};

use crate::DEVICE;
use crate::bindings::{host, unpack};

/// One session. Dropping it ends the session, and the server then releases its locks.
pub struct Session(host::netconf::Session);

/// Opens a new session with the device.
pub fn connect() -> Result<Session> {
    connect_to(DEVICE)
}

/// As [`connect`], for an endpoint that the operator has granted.
pub fn connect_to(endpoint: &str) -> Result<Session> {
    Ok(Session(host::netconf::connect(endpoint, &msgpack::encode_map(&Map::new()))?))
}

impl Session {
    /// `{session_id, version, capabilities}`.
    pub fn hello(&self) -> Result<Map> {
        Map::from_value(unpack(self.0.hello()?)?)
    }

    /// Sends one operation, such as `<get/>`, and gives the whole `<rpc-reply>`, even if it holds errors.
    pub fn rpc(&self, operation: &str) -> Result<String> {
        self.rpc_with(operation, &Map::new())
    }

    /// As [`Session::rpc`], with options: `timeout` (seconds).
    pub fn rpc_with(&self, operation: &str, options: &Map) -> Result<String> {
        Ok(self.0.rpc(operation, &msgpack::encode_map(options))?)
    }

    /// Whether the session still stands. It sends no RPC.
    pub fn alive(&self) -> bool {
        self.0.alive()
    }
}
