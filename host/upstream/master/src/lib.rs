//! A Salt master as the fleet's upstream: the client side of Salt's wire protocol, for many ids at once.
//!
//! This crate knows ids, keys and masters. It knows nothing of drivers, and does not match or run jobs.
//!
//! A [`Link`] keeps a *contact* with each master that it uses: a pool of request sockets and one
//! subscription, which end together. Each id is a *member*, with a small task for each master that signs
//! it in. Returns and events go through an outbox, which puts on disk whatever is not delivered promptly.
//!
//! The files form layers, and none uses a layer above its own:
//!
//! 1. `link` owns the parts, and alone meets the fleet.
//! 2. `supervise` is the loop for each master, and `attend` the loop for each id and master.
//! 3. `post`, `files` and `jobs` send returns, fetch files and open publications.
//! 4. `masters` and `route` say which contacts there are, and `outbox` holds what waits for one.
//! 5. `contact` signs in and sends requests.
//! 6. `master`, `members` and `member` hold what outlasts a contact.
//! 7. The rest are sockets, keys, formats and options.

mod answer;
mod attend;
mod checks;
mod contact;
mod error;
mod files;
mod jobs;
mod keyring;
mod keys;
mod link;
mod load;
mod master;
mod masters;
mod member;
mod members;
mod notice;
mod options;
mod outbox;
mod pool;
mod post;
mod route;
mod rsa;
mod secret;
mod spool;
mod standing;
mod supervise;
mod wire;

pub use link::{Health, Link};
pub use options::queue_dir;
pub use outbox::{QueueHealth, queued_senders};
pub use route::MasterHealth;

/// Refuses the options that a [`Link`] would refuse, and touches nothing.
pub fn check_options(opts: &proxyhost_types::Map) -> anyhow::Result<()> {
    options::Options::parse(opts).map(drop)
}
