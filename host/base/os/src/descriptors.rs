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
pub fn raise_limit(wanted: usize) {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
            _ = setrlimit(RLIMIT_NOFILE, soft.max(hard.min(wanted as u64)), hard);
        }
    }
}

/// Lets [`raise_limit`] go as far as `wanted`. It does nothing for any user but root.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn raise_ceiling(wanted: usize) {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
            _ = setrlimit(RLIMIT_NOFILE, soft, hard.max(wanted as u64));
        }
    }
}

/// Fails once the open files are so near their limit that the rest must be kept for short uses.
pub fn check_room_for_connection() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::fd::{AsFd, AsRawFd};
        const MOST_KEPT: usize = 512;
        let limit = limit();
        // A new descriptor gets the lowest free number, so all below it are taken.
        let probe = std::io::stderr().as_fd().try_clone_to_owned();
        let taken = probe.map_or(limit, |probe| probe.as_raw_fd().unsigned_abs() as usize);
        if taken >= limit - (limit / 4).min(MOST_KEPT) {
            return Err(std::io::Error::other(format!(
                "the host is at its limit of {limit} open files; raise LimitNOFILE in the service, or `ulimit -Hn`"
            )));
        }
    }
    Ok(())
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
