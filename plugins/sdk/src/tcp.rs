//! Plain TCP, to an endpoint's `host` and `port`. It needs `needs(tcp)`.

use std::time::Duration;

use proxyhost_types::Result;

use crate::bindings::host;
use crate::options::Options;
use crate::{Channel, DEVICE};

/// A connection that is yet to be made.
#[must_use = "a connection does nothing until it is opened"]
pub struct Connection {
    endpoint: String,
    options: Options,
}

/// Connects to the device.
pub fn connect() -> Result<Channel> {
    connection().open()
}

/// As [`connect`], for an endpoint that the operator has granted.
pub fn connect_to(endpoint: &str) -> Result<Channel> {
    connection().endpoint(endpoint).open()
}

/// As [`connect`], for a connection that needs options.
pub fn connection() -> Connection {
    Connection { endpoint: DEVICE.into(), options: Options::default() }
}

impl Connection {
    /// Connects to an endpoint that the operator has granted, in place of the device.
    pub fn endpoint(mut self, name: &str) -> Self {
        self.endpoint = name.into();
        self
    }

    /// How long connecting may take, in place of the endpoint's `timeout`.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.set_seconds("timeout", timeout);
        self
    }

    pub fn open(self) -> Result<Channel> {
        Ok(Channel(host::tcp::connect(&self.endpoint, &self.options.pack())?))
    }
}
