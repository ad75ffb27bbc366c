//! One-way messages, over UDP or a Unix socket such as `/dev/log`. It needs `needs(datagram)`.

use proxyhost_types::Result;

use crate::bindings::host;

/// Success means only that the message was sent, not that it arrived.
pub fn send(endpoint: &str, data: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::datagram::send(endpoint, data.as_ref())?)
}
