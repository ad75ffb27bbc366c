//! Unix. Scopes and units are Linux's; elsewhere none is found.

mod account;
mod files;
mod helper;
mod process;
mod signals;
mod spawn;
mod supervisor;
mod systemd;
mod unit;
mod worker;

pub use account::Account;
pub(crate) use files::{SYSTEM_PATH, executable, is_alive, is_at, lock_pid_file, open_pid_file};
pub use helper::serve_as_helper;
pub(crate) use process::kill_group;
pub(crate) use spawn::{Pipe, exit_code, feed, spawn, spawn_after_exit};
pub use spawn::{default_shell, through_shell};
pub use supervisor::supervise;
pub use systemd::Service;
pub use worker::Worker;
