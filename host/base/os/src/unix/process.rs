//! Processes that are known by their ids.

use std::sync::OnceLock;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// The id of the first of this host's processes, which a service manager knows it by, and its parent's.
pub(super) fn leader() -> (u32, u32) {
    static LEADER: OnceLock<(u32, u32)> = OnceLock::new();
    *LEADER.get_or_init(|| (std::process::id(), std::os::unix::process::parent_id()))
}

pub fn kill_group(leader: u32) {
    _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
}
