//! Signals as bytes on a socket, so that one `poll` waits for them and for the other process.

use std::io::{self, Read};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const CAUGHT: [Signal; 4] = [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGCHLD];

static WRITER: AtomicI32 = AtomicI32::new(-1);

#[expect(unsafe_code, reason = "a signal handler can hold no owned descriptor")]
extern "C" fn note(number: libc::c_int) {
    let (saved, byte) = (Errno::last_raw(), number as u8);
    // SAFETY: `write` is async-signal-safe, the byte outlives the call, and the descriptor is never closed.
    unsafe { libc::write(WRITER.load(Ordering::Relaxed), (&raw const byte).cast(), 1) };
    Errno::set_raw(saved);
}

/// Holds signals back until [`Signals::catch`] or [`release`], so that none is lost or misplaced in a `fork`.
pub fn hold() -> io::Result<()> {
    Ok(SigSet::from_iter(CAUGHT).thread_block()?)
}

pub fn release() -> io::Result<()> {
    Ok(SigSet::from_iter(CAUGHT).thread_unblock()?)
}

pub struct Signals(UnixStream);

pub enum Woken {
    Signal(Signal),
    /// A byte from the other process.
    Word(u8),
    /// The other process is gone.
    Closed,
    Nothing,
}

impl Signals {
    /// From now on this process's signals come here.
    #[expect(unsafe_code, reason = "tokio's handlers need a runtime, and would be shared across `fork`")]
    pub fn catch() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
        for signal in CAUGHT {
            // SAFETY: `note` does only what a signal handler may.
            unsafe { sigaction(signal, &action) }?;
        }
        release()?;
        Ok(Self(reader))
    }

    /// Sleeps until a signal comes, `peer` speaks or closes, or the time is up.
    pub fn wait(&self, peer: Option<&UnixStream>, time: Option<Duration>) -> Woken {
        let sockets = || [&self.0].into_iter().chain(peer);
        let mut polled: Vec<_> = sockets().map(|it| PollFd::new(it.as_fd(), PollFlags::POLLIN)).collect();
        let rounded_up =
            |time| PollTimeout::try_from(time + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX);
        if poll(&mut polled, time.map(rounded_up)).is_err() {
            return Woken::Nothing;
        }
        // The peer's last word comes before the signal that it has exited.
        let mut byte = [0];
        if let Some(mut peer) = peer
            && polled[1].any() == Some(true)
        {
            return peer.read_exact(&mut byte).map_or(Woken::Closed, |()| Woken::Word(byte[0]));
        }
        if polled[0].any() == Some(true) && (&self.0).read_exact(&mut byte).is_ok() {
            return Signal::try_from(i32::from(byte[0])).map_or(Woken::Nothing, Woken::Signal);
        }
        Woken::Nothing
    }
}
