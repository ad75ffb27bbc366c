//! What the contacts with masters bring to the fleet.

use proxyhost_types::Map;

/// The master that published a job, by its place in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(pub usize);

/// A master's name is as the configuration spells it.
#[derive(Debug)]
pub(crate) enum Notice {
    /// A verified job, once, whichever ids it targets.
    Job(Origin, Map),
    Connected(String),
    Disconnected(String),
    /// The first master of a failover list is back, and is about to be used.
    Failback(String),
}
