//! The plugins in use, and how they change: dropped in a folder, synced, upgraded and rolled back.
//!
//! [`Catalog`] answers which plugin there is, and [`Reconciler`] alone changes that. Neither knows a device or a job:
//! a new version is tried through [`Users`].

mod active;
mod claims;
mod fetch;
mod folder;
mod in_use;
mod ledger;
mod library;
mod loaded;
mod reconcile;
mod wording;

pub(crate) use self::active::Active;
pub(crate) use self::fetch::{Fetch, FileServer};
pub use self::fetch::{FileHash, SyncRequest, Synced};
pub use self::folder::{MAX_PYTHON_BYTES, PYTHON_RUNTIME};
pub(crate) use self::in_use::Catalog;
pub(crate) use self::loaded::{Loaded, Origin};
pub(crate) use self::reconcile::{Reconciler, Users};
