//! Salt's exit codes, and which error gets which.

use std::{fmt, io};

pub use proxyhost_os::EXIT_RETRY as RETRY;

pub const FAILURE: u8 = 1;
pub const USAGE: u8 = 64;
pub const NO_USER: u8 = 67;
pub const REJECTED: u8 = 77;

/// An error that has an exit code of its own.
#[derive(Debug)]
pub struct Coded(pub u8, pub String);

/// The command line is wrong.
pub fn usage(message: impl Into<String>) -> Coded {
    Coded(USAGE, message.into())
}

impl fmt::Display for Coded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Coded {}

/// Before there is a worker, nothing is tried again.
pub fn at_start(error: &anyhow::Error) -> u8 {
    error.downcast_ref().map_or(FAILURE, |Coded(code, _)| *code)
}

/// A port or a disk that the system refused may be free next time. A wrong setting stays wrong.
pub fn of_worker(error: &anyhow::Error) -> u8 {
    let mut refusals = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if refusals.any(|refusal| refusal.raw_os_error().is_some()) { RETRY } else { at_start(error) }
}
