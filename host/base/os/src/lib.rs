//! Processes, accounts and service managers: what differs between Unix and Windows.
//!
//! This crate knows nothing of Salt or of devices. Both platforms offer the names that are exported here.

mod arguments;
pub mod capacity;
pub mod descriptors;
pub mod fs;
mod launch;
pub mod memory;
mod pid_file;
mod run;
pub mod stamp;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod sys;
pub mod thread;

use std::time::Duration;

pub use arguments::mask_arguments;
pub use launch::{Launch, which};
pub use pid_file::PidFile;
pub use run::{Capture, Finished, MAX_OUTPUT_BYTES, Running};
pub use sys::{Account, Service, Worker, default_shell, serve_as_helper, supervise, through_shell};

/// Salt's `SALT_KEEPALIVE`: the worker failed, and may do better next time.
pub const EXIT_RETRY: u8 = 99;

/// What a stopping worker has left after [`Worker::ask_for_time`], at the least.
const EXTRA_TIME: Duration = Duration::from_secs(60);

/// How the worker is to be run.
pub struct Supervision {
    /// Whether to put a supervisor over it, where the platform has one.
    pub keepalive: bool,
    /// Whether to go into the background. The caller's process ends once the worker is ready or has failed.
    pub daemon: bool,
    /// The longest wait after [`EXIT_RETRY`].
    pub retry_delay: Duration,
    /// How long a worker that was told to stop may take before it is killed.
    pub stop_time: Duration,
    pub pid_file: Option<PidFile>,
}

/// What the outside asks of the worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Stop,
    Reload,
    /// The supervisor is gone, and the worker has less than a second left.
    Orphaned,
}
