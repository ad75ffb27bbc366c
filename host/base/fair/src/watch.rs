//! Notices the work that has turned out long, takes its turn away, and lowers its priority.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use proxyhost_os::thread;

use crate::Place;

/// Work that has run for this long is long.
pub(crate) const SHORT: Duration = Duration::from_millis(4);
const LOOK_EVERY: Duration = Duration::from_millis(2);

/// The work that is running, and still short.
static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());
static NOT_EMPTY: Condvar = Condvar::new();
static LOWERS: AtomicBool = AtomicBool::new(false);

struct Watched {
    key: ThreadId,
    thread: thread::Id,
    due: Instant,
    turn: Option<Place>,
}

thread_local! {
    static THREAD: thread::Id = thread::Id::current();
    /// How much longer this thread's work may run and be short, while it waits and is not watched.
    static TIME_LEFT: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// From now on, long work gives way to all other work on the machine.
///
/// That suits a host, whose other jobs come first. A single command has nothing to do but wait for its work.
pub fn lower_long_work() {
    LOWERS.store(true, Ordering::Relaxed);
}

pub(crate) fn lowers() -> bool {
    LOWERS.load(Ordering::Relaxed)
}

/// For work on a [`Crew`](crate::Crew) that blocks on `future`: while that is pending, the work holds no turn and
/// gets no closer to being long.
pub async fn idle_while_pending<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    std::future::poll_fn(|context| {
        if let Some(left) = TIME_LEFT.take() {
            watch(left, None);
        }
        let poll = future.as_mut().poll(context);
        if poll.is_pending() {
            TIME_LEFT.set(unwatch().map(|watched| watched.due.saturating_duration_since(Instant::now())));
        }
        poll
    })
    .await
}

pub(crate) struct Ended {
    pub turn: Option<Place>,
    pub is_lowered: bool,
}

pub(crate) fn begin(turn: Place) {
    watch(SHORT, Some(turn));
}

pub(crate) fn end() -> Ended {
    let was_waiting = TIME_LEFT.take().is_some();
    match unwatch() {
        Some(watched) => Ended { turn: watched.turn, is_lowered: false },
        None => Ended { turn: None, is_lowered: !was_waiting && lowers() },
    }
}

fn watch(left: Duration, turn: Option<Place>) {
    let (key, thread) = (std::thread::current().id(), THREAD.with(|thread| *thread));
    WATCHED.lock().push(Watched { key, thread, due: Instant::now() + left, turn });
    NOT_EMPTY.notify_one();
}

/// `None` if the work is long.
fn unwatch() -> Option<Watched> {
    let key = std::thread::current().id();
    let mut all = WATCHED.lock();
    let index = all.iter().position(|watched| watched.key == key)?;
    Some(all.swap_remove(index))
}

pub(crate) fn ensure_running() -> io::Result<()> {
    static IS_RUNNING: Mutex<bool> = Mutex::new(false);
    let mut is_running = IS_RUNNING.lock();
    if !*is_running {
        thread::spawn("watch", 256 << 10, look)?;
        *is_running = true;
    }
    Ok(())
}

fn look() {
    let mut all = WATCHED.lock();
    loop {
        if all.is_empty() {
            NOT_EMPTY.wait(&mut all);
        }
        MutexGuard::unlocked(&mut all, || std::thread::sleep(LOOK_EVERY));
        let now = Instant::now();
        // The lock keeps each thread from going on to other work before it has been lowered.
        for long in all.extract_if(.., |watched| watched.due <= now) {
            if lowers() {
                long.thread.lower_priority();
            }
        }
    }
}
