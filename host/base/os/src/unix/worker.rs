//! The worker's side of its ties to the supervisor, to systemd, and to whoever started a daemon.

use std::io::{self, PipeWriter, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use sd_notify::NotifyState;
use tokio::sync::mpsc;

use super::signals::{Signals, Woken};
use crate::{EXTRA_TIME, Event};

/// What an orphaned worker gets for logging out and saving its returns.
const ORPHAN_TIME: Duration = Duration::from_millis(700);
/// systemd waits this much longer than the supervisor, which can then say why it kills the worker.
const SYSTEMD_MARGIN: Duration = Duration::from_secs(15);

/// What a worker tells its supervisor, or systemd if it has none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum News {
    Ready,
    Alive,
    Stopping,
    NeedsTime,
}

impl News {
    pub fn from_word(word: u8) -> Option<Self> {
        let all = [Self::Ready, Self::Alive, Self::Stopping, Self::NeedsTime];
        all.into_iter().find(|news| *news as u8 == word)
    }

    pub fn tell_systemd(self) {
        let state = match self {
            Self::Ready => NotifyState::Ready,
            Self::Alive => NotifyState::Watchdog,
            Self::Stopping => NotifyState::Stopping,
            Self::NeedsTime => {
                let microseconds = (EXTRA_TIME + SYSTEMD_MARGIN).as_micros();
                NotifyState::ExtendTimeoutUsec(microseconds.try_into().unwrap_or(u32::MAX))
            }
        };
        _ = sd_notify::notify(false, &[state]);
    }
}

/// How often systemd's watchdog must be fed, if this process has one.
pub(super) fn heartbeat() -> Option<Duration> {
    let mut microseconds = 0;
    if !sd_notify::watchdog_enabled(false, &mut microseconds) {
        return None;
    }
    Some(Duration::from_micros(microseconds / 3))
}

pub struct Worker {
    events: mpsc::Receiver<Event>,
    supervisor: Option<Arc<UnixStream>>,
    /// Leads to the process that ran `-d`, until that has been told how the start went.
    caller: Option<PipeWriter>,
    heartbeat: Option<Duration>,
}

impl Worker {
    pub(super) fn new(
        supervisor: Option<UnixStream>,
        caller: Option<PipeWriter>,
        heartbeat: Option<Duration>,
    ) -> io::Result<Self> {
        let (signals, supervisor) = (Signals::catch()?, supervisor.map(Arc::new));
        let ((sender, events), lifeline) = (mpsc::channel(16), supervisor.clone());
        // A thread of its own, so that it works even if the runtime is stuck.
        std::thread::Builder::new()
            .name("signals".into())
            .spawn(move || listen(&signals, lifeline.as_deref(), &sender))?;
        Ok(Self { events, supervisor, caller, heartbeat })
    }

    pub async fn event(&mut self) -> Event {
        self.events.recv().await.unwrap_or(Event::Stop)
    }

    /// Start-up is over. The watchdog is fed for as long as the runtime runs tasks.
    pub fn ready(&mut self) {
        tell(self.supervisor.as_deref(), News::Ready);
        if let Some(mut caller) = self.caller.take() {
            _ = caller.write_all(&[0]);
        }
        if let Some(period) = self.heartbeat {
            let supervisor = self.supervisor.clone();
            tokio::spawn(async move {
                loop {
                    tell(supervisor.as_deref(), News::Alive);
                    tokio::time::sleep(period).await;
                }
            });
        }
    }

    /// The worker is ending on purpose.
    pub fn stopping(&self) {
        tell(self.supervisor.as_deref(), News::Stopping);
    }

    /// The worker is stopping, and must not be killed for another minute.
    pub fn ask_for_time(&mut self) {
        tell(self.supervisor.as_deref(), News::NeedsTime);
    }

    /// Tells whoever started a daemon why it is not going to run, if they are still waiting.
    pub fn failed(&mut self, code: u8, why: &str) {
        if let Some(mut caller) = self.caller.take() {
            _ = caller.write_all(&[&[code], why.as_bytes()].concat());
        }
    }
}

fn tell(supervisor: Option<&UnixStream>, news: News) {
    match supervisor {
        Some(mut supervisor) => _ = supervisor.write_all(&[news as u8]),
        None => news.tell_systemd(),
    }
}

/// Only the supervisor holds the lifeline's other end, so the kernel closes it however the supervisor ends.
fn listen(signals: &Signals, lifeline: Option<&UnixStream>, events: &mpsc::Sender<Event>) {
    loop {
        match signals.wait(lifeline, None) {
            Woken::Signal(Signal::SIGTERM | Signal::SIGINT) => _ = events.try_send(Event::Stop),
            // One that is queued does the work of many, and must leave room for a stop.
            Woken::Signal(Signal::SIGHUP) if events.capacity() == events.max_capacity() => {
                _ = events.try_send(Event::Reload)
            }
            Woken::Closed => break,
            _ => {}
        }
    }
    _ = events.try_send(Event::Orphaned);
    std::thread::sleep(ORPHAN_TIME);
    _ = nix::sys::signal::raise(Signal::SIGKILL);
}
