//! The device's driver, from one call.

use proxyhost_types::{Result, Value};

use crate::job::context::Context;
use crate::job::mailbox::Request;

/// A request takes the caller's context along, since the driver may call back into it.
pub struct DriverLine<'a>(&'a Context);

impl<'a> DriverLine<'a> {
    pub(crate) fn new(cx: &'a Context) -> Self {
        Self(cx)
    }

    /// Whether the device answers. If it could not be opened, the error says why.
    pub async fn ping(&self) -> Result<bool> {
        Ok(self.ask(Request::Ping).await?.is_truthy())
    }

    /// One round of keepalive, now, even during backoff. False if the driver has no `alive`.
    pub async fn reconnect(&self) -> Result<bool> {
        Ok(self.ask(Request::Reconnect).await?.is_truthy())
    }

    pub(crate) async fn ask(&self, request: Request) -> Result<Value> {
        let cx = self.0;
        cx.overlay().check_attached("reach the device")?;
        cx.chain().check_driver_is_free()?;
        self.pin().await;
        let in_driver = cx.clone().with_chain(|chain| chain.in_driver = true);
        cx.minion().mailbox().ask(cx.device(), in_driver, request).await
    }

    /// Keeps this version of the driver for the rest of the job. True if the pin is new.
    pub(crate) async fn pin(&self) -> bool {
        self.0.run().pin(self.0.device().driver(), self.0.chain()).await
    }
}
