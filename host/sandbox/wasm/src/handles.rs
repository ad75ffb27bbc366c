//! The resources of the WIT, as the host keeps them.

use std::sync::Arc;

use crate::transport::{Channel, Netconf, Session, Terminal};

/// What a guest's handle stands for. Its grant is checked at every use, as a refresh can take that away.
pub struct Open<T: ?Sized> {
    pub link: Arc<T>,
    pub transport: &'static str,
    pub endpoint: String,
}

pub type OpenSession = Open<dyn Session>;
pub type OpenChannel = Open<dyn Channel>;
pub type OpenNetconf = Open<dyn Netconf>;
pub type OpenTerminal = Open<dyn Terminal>;
