//! Plain TCP, to an endpoint's `host` and `port`. It needs `needs(tcp)`.

use proxyhost_types::{Map, Result, msgpack};

use crate::bindings::host;
use crate::{Channel, DEVICE};

/// Connects to the device.
pub fn connect() -> Result<Channel> {
    connect_to(DEVICE, &Map::new())
}

/// Connects to an endpoint. The one option is `timeout` (seconds).
pub fn connect_to(endpoint: &str, options: &Map) -> Result<Channel> {
    Ok(Channel(host::tcp::connect(endpoint, &msgpack::encode_map(options))?))
}
