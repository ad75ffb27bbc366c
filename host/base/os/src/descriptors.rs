//! The limit on open files, and whether a stream has room.

use std::time::Duration;

/// How many files the process may have open.
pub fn limit() -> usize {
    #[cfg(unix)]
    if let Ok((soft, _)) = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE) {
        return soft.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}

/// Raises [`limit`] towards `wanted`, as far as any user may.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn raise_limit(wanted: u32) {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
            _ = setrlimit(RLIMIT_NOFILE, soft.max(hard.min(wanted.into())), hard);
        }
    }
}

/// Waits until a short write would not block. False if `patience` ran out first.
#[cfg(unix)]
pub fn await_room(stream: &impl std::os::fd::AsFd, patience: Option<Duration>) -> bool {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    let timeout = patience.and_then(|time| PollTimeout::try_from(time).ok());
    loop {
        // Any other failure is for the write to report.
        match poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)], timeout) {
            Err(nix::errno::Errno::EINTR) => {}
            outcome => return outcome != Ok(0),
        }
    }
}

/// Windows cannot tell.
#[cfg(not(unix))]
pub fn await_room<T>(_stream: &T, _patience: Option<Duration>) -> bool {
    true
}
