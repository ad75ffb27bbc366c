//! Options and pillar that hold for one call and everything beneath it, as in a state run.
//!
//! An overlay changes only what functions read. Grants, endpoints and credentials come from the device itself.

use std::sync::Arc;

use proxyhost_types::{Error, Map, Result};

#[derive(Clone, Default)]
pub(crate) struct Overlay {
    pub opts: Map,
    pub pillar: Option<Arc<Map>>,
    /// Whether the call was handed a return or an event with masks in it.
    pub concealed: bool,
    /// Set while rendering what the device itself waits for: its pillar, and the top file that leads to its driver.
    /// Functions then run as on a master, with no driver, and none may start that same work again.
    pub detached: bool,
}

impl Overlay {
    pub fn check_attached(&self, what: &str) -> Result<()> {
        if self.detached {
            return Err(Error::reentrant(format!("a pillar or top file cannot {what}")));
        }
        Ok(())
    }
}
