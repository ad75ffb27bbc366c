//! The arguments and returns of Salt's `cmd` functions, as its `cmdmod._run` has them.
//!
//! This crate does not know where a command runs, and does no I/O. The built-in `cmd` module runs commands on
//! the proxy's machine, and the `ssh` driver runs them on the device.

mod line;
mod options;
mod outcome;

pub use line::{Command, Permitted, script_args, split, with_unix_line_ends};
pub use options::{Encoding, LOCALE_VARIABLES, Options, Timeout, items};
pub use outcome::{Outcome, missing_script};
use proxyhost_types::Error;

pub fn no_such_cwd(cwd: &str) -> Error {
    Error::execution(format!("Specified cwd '{cwd}' either not absolute or does not exist"))
}

pub fn no_such_shell(shell: &str) -> Error {
    Error::execution(format!("The shell {shell} is not available"))
}
