//! Records that a plugin saves for a device: timed calls, guards for changes under way, and data that is only kept.
//!
//! A record belongs to an endpoint and the key that was shown there, never to an id. The disk is the only copy.
//!
//! A device's [`Records`] follow the disk and tell its agenda, and [`Deferred`] is what one call may do with them.
//! Nothing here runs a call.

mod access;
mod archive;
mod firing;
mod first_format;
mod listing;
mod locks;
mod place;
mod record;
mod records;
mod shelf;
mod turn;
mod undos;
mod watcher;

pub use self::access::Deferred;
pub(crate) use self::access::Probe;
pub(crate) use self::archive::Archive;
pub(crate) use self::firing::{Admission, Firing};
pub(crate) use self::records::Records;
pub(crate) use self::turn::{Holdings, Turn};
pub use self::undos::Undos;
pub(crate) use self::watcher::Watcher;
