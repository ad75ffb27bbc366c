//! The client side of Salt's wire protocol, for many ids at once.
//!
//! This crate knows ids, keys and masters. It knows nothing of drivers, and does not match or run jobs.
//!
//! A [`Client`] keeps a *contact* with each master that it uses: a pool of request sockets and one
//! subscription, which end together. Each id is a [`Member`], with a small task for each master that signs
//! it in. Returns and events go through an outbox, which puts on disk whatever is not delivered promptly.

mod admission;
mod attend;
mod auth;
mod client;
mod contact;
mod error;
mod files;
mod jobs;
mod keys;
mod link;
mod member;
mod options;
mod outbox;
mod pool;
mod request;
mod rsa;
mod secret;
mod spool;
mod supervise;
mod wire;

pub use admission::Obstacle;
pub use client::{Checks, Client, Health, MasterHealth, Notice, Origin};
pub use link::Link;
pub use member::Member;
pub use options::queue_dir;
pub use outbox::{QueueHealth, Receipt, queued_senders};
pub use pool::Priority;

/// Refuses the options that a [`Client`] would refuse, and touches nothing.
pub fn check_options(opts: &proxyhost_types::Map) -> anyhow::Result<()> {
    options::Options::parse(opts).map(drop)
}
