//! A job on one device: what it can see and call, and what comes back from it.
//!
//! A [`Minion`] is a device as it takes jobs. `attend.rs` gives a job its turn, `execute.rs` words its return, and
//! `call.rs` makes each call in it. A function is handed a [`Context`], which leads to the narrower types in `view/`.
//! What the agenda starts is in `timed/`.
//!
//! Nothing here knows which devices there are, or how a driver is opened. The fleet is reached through [`Owner`], and
//! a driver through its [`Mailbox`].

mod attend;
mod backoff;
mod call;
mod chain;
mod config_template;
mod context;
mod counters;
mod execute;
mod extension;
mod file_cache;
mod function;
mod host;
mod load;
pub mod location;
mod mailbox;
mod minion;
mod process;
mod running;
mod sync;
mod templating;
mod timed;
mod view;

pub use self::attend::run_job;
pub(crate) use self::attend::{SETTLE_TIME, attend, overloaded};
pub(crate) use self::backoff::{Backoff, jitter};
pub(crate) use self::call::{admit, call_extension};
pub(crate) use self::chain::Chain;
pub use self::context::Context;
pub use self::counters::{Counter, Counters};
pub(crate) use self::execute::for_each_function;
pub(crate) use self::extension::{copy_for_plugins, pass_on};
pub use self::function::{BoxFuture, Builtin};
pub(crate) use self::function::{Builtins, Function};
pub(crate) use self::host::CallHost;
pub use self::load::{Job, Return};
pub(crate) use self::mailbox::{Order, Orders, Request, Swap};
pub use self::minion::Minion;
pub(crate) use self::process::Owner;
pub use self::process::{Exit, Process, Successor};
pub use self::sync::sync_plugins;
pub use self::timed::check_beacon;
pub(crate) use self::timed::return_scheduled;
pub(crate) use self::view::load_plugin_grains;
pub use self::view::{DriverLine, Entries, Files, Freshness, Functions, Sight, Transfers};
