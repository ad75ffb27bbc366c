//! Going into the background, and keeping one worker running.
//!
//! Workers are forks of the supervisor, which never starts a thread. So each has the settings that were read as
//! root and the secrets that were typed, and none of that passes through a file, argv or the environment.

use std::io::{self, PipeWriter, Read};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{self, Pid};
use tracing::{error, warn};

use super::files::null;
use super::process::leader;
use super::signals::{self, Signals, Woken};
use super::worker::{News, Worker, heartbeat};
use crate::{EXIT_RETRY, EXTRA_TIME, Supervision};

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// What a Rust program exits with after a panic.
const EXIT_PANIC: i32 = 101;

/// Runs `work` as the worker, and gives this process's exit code. The process must have no other thread.
///
/// `first` is for the first worker. The supervisor frees it, so later ones get `None`.
pub fn supervise<T>(
    plan: Supervision,
    first: T,
    work: impl FnOnce(Worker, Option<T>) -> u8 + Send + 'static,
) -> io::Result<u8>
where
    T: Send + 'static,
{
    let mut caller = None;
    if plan.daemon {
        let (reader, writer) = io::pipe()?;
        if let Some(daemon) = fork()? {
            drop(writer);
            let report = await_daemon(reader);
            // Whoever ran `-d` may try again at once, and a failed daemon holds the pid file until it ends.
            if !matches!(report, Ok(0)) {
                await_end(daemon, plan.stop_time);
            }
            return report;
        }
        unistd::setsid()?;
        let null = null()?;
        unistd::dup2_stdin(&null)?;
        unistd::dup2_stdout(&null)?;
        unistd::dup2_stderr(&null)?;
        caller = Some(writer);
    }
    leader();
    let mut first = Some(first);
    let heartbeat = heartbeat();
    signals::hold()?;
    if let Some(pid_file) = &plan.pid_file {
        pid_file.write()?;
    }
    let role = if plan.keepalive {
        Supervisor::new(&plan, heartbeat)?.run(&mut caller, || release(first.take()))?
    } else {
        Role::Worker(None)
    };
    let (code, last) = match role {
        Role::Done(code) => (code, true),
        Role::Worker(lifeline) => {
            let alone = lifeline.is_none();
            let code = work(Worker::new(lifeline, caller, heartbeat)?, first);
            // A successor may start the moment this worker is gone, and so before the supervisor is.
            (code, alone || code == 0)
        }
    };
    if last && let Some(pid_file) = &plan.pid_file {
        pid_file.vacate();
    }
    Ok(code)
}

/// Gives the child's id in the parent, and `None` in the child.
#[expect(unsafe_code, reason = "there is no safe `fork`")]
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the process has one thread, so the child inherits no lock that is held.
    Ok(match unsafe { unistd::fork() }? {
        unistd::ForkResult::Parent { child } => Some(child),
        unistd::ForkResult::Child => None,
    })
}

fn release<T>(memory: T) {
    drop(memory);
    crate::memory::give_back();
}

/// The daemon's report is its exit code, or 0 for ready, and then any message.
fn await_daemon(mut reader: io::PipeReader) -> io::Result<u8> {
    let mut report = Vec::new();
    reader.read_to_end(&mut report)?;
    let (code, why) =
        report.split_first().ok_or_else(|| io::Error::other("the daemon ended before it was ready"))?;
    if !why.is_empty() {
        eprintln!("proxyhost: {}", String::from_utf8_lossy(why));
    }
    Ok(*code)
}

fn await_end(child: Pid, longest: Duration) {
    let started = Instant::now();
    while waitpid(child, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive)
        && started.elapsed() < longest
    {
        std::thread::sleep(Duration::from_millis(5));
    }
}

enum Role {
    /// This process is a worker, with its line to the supervisor.
    Worker(Option<UnixStream>),
    Done(u8),
}

struct Supervisor<'a> {
    plan: &'a Supervision,
    signals: Signals,
    heartbeat: Option<Duration>,
    was_ready: bool,
    /// Once the worker is stopping, when it is to be killed.
    stop_by: Option<Instant>,
}

impl<'a> Supervisor<'a> {
    fn new(plan: &'a Supervision, heartbeat: Option<Duration>) -> io::Result<Self> {
        Ok(Self { plan, signals: Signals::catch()?, heartbeat, was_ready: false, stop_by: None })
    }

    fn run(mut self, caller: &mut Option<PipeWriter>, mut forked: impl FnMut()) -> io::Result<Role> {
        let mut crashes = Crashes::default();
        for attempt in 0_u64.. {
            let (near, far) = UnixStream::pair()?;
            signals::hold()?;
            let worker = match fork() {
                Ok(None) => return Ok(Role::Worker(Some(far))),
                Ok(Some(worker)) => Ok(worker),
                Err(error) if attempt == 0 => {
                    warn!("Running without a supervisor, since no process can be started: {error}");
                    return Ok(Role::Worker(None));
                }
                Err(error) => Err(error),
            };
            signals::release()?;
            drop((far, caller.take()));
            forked();
            let started = Instant::now();
            let (what, delay) = match worker.and_then(|worker| self.watch(worker, near)) {
                Ok(WaitStatus::Exited(_, code)) if code == i32::from(EXIT_RETRY) => {
                    let longest = self.plan.retry_delay.as_secs().max(1);
                    ("failed".to_owned(), Duration::from_secs(rand::random_range(1..=longest)))
                }
                Ok(WaitStatus::Exited(_, code)) if code != EXIT_PANIC => return Ok(Role::Done(code as u8)),
                Ok(WaitStatus::Signaled(_, signal, _)) => {
                    (format!("died of {signal}"), crashes.delay(started.elapsed()))
                }
                Ok(_) => ("crashed".to_owned(), crashes.delay(started.elapsed())),
                Err(error) => (format!("was lost ({error})"), crashes.delay(started.elapsed())),
            };
            // Whoever ran `-d` has been told that it failed, and must not find it running after all.
            if self.stop_by.is_some() || (self.plan.daemon && !self.was_ready) {
                error!("The worker {what}");
                return Ok(Role::Done(1));
            }
            error!("The worker {what}; starting another in {} s", delay.as_secs());
            if !self.rest(delay) {
                break;
            }
        }
        Ok(Role::Done(0))
    }

    /// Passes signals down and news up until the worker ends. Until it is reaped its id cannot be reused.
    fn watch(&mut self, worker: Pid, lifeline: UnixStream) -> io::Result<WaitStatus> {
        let mut lifeline = Some(lifeline);
        let deadline = || Instant::now() + self.plan.stop_time;
        loop {
            let left = self.stop_by.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                error!("Killing the worker, which has not stopped in time");
                kill(worker, Signal::SIGKILL)?;
                return Ok(waitpid(worker, None)?);
            }
            match self.signals.wait(lifeline.as_ref(), left) {
                Woken::Signal(Signal::SIGCHLD) => {
                    // As a container's first process, this one also inherits every orphan.
                    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                        match status.pid() {
                            Some(pid) if pid == worker => return Ok(status),
                            Some(_) => {}
                            None => break,
                        }
                    }
                }
                Woken::Signal(signal) => {
                    if signal != Signal::SIGHUP {
                        self.stop_by.get_or_insert_with(deadline);
                    }
                    kill(worker, signal)?;
                }
                Woken::Word(word) => {
                    let Some(news) = News::from_word(word) else { continue };
                    if news == News::Stopping {
                        self.stop_by.get_or_insert_with(deadline);
                    }
                    if news == News::NeedsTime {
                        self.stop_by = self.stop_by.map(|end| end.max(Instant::now() + EXTRA_TIME));
                    }
                    self.was_ready |= news == News::Ready;
                    news.tell_systemd();
                }
                Woken::Closed => lifeline = None,
                Woken::Nothing => {}
            }
        }
    }

    /// Waits between workers. False if told to stop.
    fn rest(&self, delay: Duration) -> bool {
        let end = Instant::now() + delay;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            let woken = self.signals.wait(None, Some(left.min(self.heartbeat.unwrap_or(left))));
            if matches!(woken, Woken::Signal(Signal::SIGTERM | Signal::SIGINT)) {
                return false;
            }
            if self.heartbeat.is_some() {
                News::Alive.tell_systemd();
            }
        }
        true
    }
}

#[derive(Default)]
struct Crashes {
    last_delay: Duration,
}

impl Crashes {
    /// The wait after a worker that lived for `life`. One that lasted is no longer "still crashing".
    fn delay(&mut self, life: Duration) -> Duration {
        let doubled = (self.last_delay * 2).clamp(FIRST_DELAY, LONGEST_DELAY);
        self.last_delay = if life >= LONGEST_DELAY { FIRST_DELAY } else { doubled };
        self.last_delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_a_minute_until_a_worker_lasts() {
        let mut crashes = Crashes::default();
        let delays =
            [0, 5, 0, 59, 0, 0, 0, 0, 60, 0].map(|life| crashes.delay(Duration::from_secs(life)).as_secs());
        assert_eq!(delays, [1, 2, 4, 8, 16, 32, 60, 60, 1, 2]);
    }
}
