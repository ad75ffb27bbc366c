//! Lets the caller judge the key that a device shows.

use std::fmt;
use std::sync::Arc;

use proxyhost_types::Result;

/// Hears of each key that the device shows, before any credential is sent. Its error refuses the connection.
#[derive(Clone)]
pub struct Witness(Arc<Hearing>);

type Hearing = dyn Fn(&str, &str) -> Result<()> + Send + Sync;

impl Witness {
    /// `hear` gets the protocol (`ssh`, `netconf` or `tls`) and a fingerprint.
    pub fn new(hear: impl Fn(&str, &str) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(hear))
    }

    pub(crate) fn tell(&self, protocol: &str, fingerprint: &str) -> Result<()> {
        (self.0)(protocol, fingerprint)
    }
}

impl fmt::Debug for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Witness")
    }
}
