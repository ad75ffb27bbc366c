//! Threads that are started when there is work, and end when there is none.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::ThreadId;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{Place, Pool, watch};

const IDLE_TIME: Duration = Duration::from_secs(10);

/// Threads for one kind of work. The caller bounds their number, with a [`Pool`] of its own.
pub struct Crew {
    name: &'static str,
    stack_bytes: usize,
    /// Held by work until it ends, waits or turns out long. So a flood of small work needs only a few threads.
    turns: Pool,
    /// The last to finish is the next to be used, which lets the others end.
    idle: Mutex<Vec<(ThreadId, SyncSender<Task>)>>,
}

struct Task {
    turn: Place,
    /// Gives the step that hands its result over.
    work: Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>,
}

impl Crew {
    pub fn new(name: &'static str, stack_bytes: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { name, stack_bytes, turns: Pool::new(2 * cores, cores), idle: Mutex::default() }
    }

    /// Runs `work` on a thread. `keep` lives until the work has ended, even if the future is dropped before.
    pub async fn run<T: Send + 'static>(
        &'static self,
        owner: &str,
        keep: impl Send + 'static,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.take(owner).await;
        let (runtime, (done, result)) = (Handle::current(), oneshot::channel());
        let work = Box::new(move || -> Box<dyn FnOnce()> {
            let _runtime = runtime.enter();
            let outcome = catch_unwind(AssertUnwindSafe(work));
            Box::new(move || {
                drop(keep);
                _ = done.send(outcome);
            })
        });
        self.assign(Task { turn, work }).map_err(|error| {
            Error::execution(format!("the host cannot start another {} thread: {error}", self.name))
        })?;
        match result.await {
            Ok(Ok(value)) => Ok(value),
            _ => Err(Error::exception(format!("a {} thread failed; see the host's log", self.name))),
        }
    }

    fn assign(&'static self, mut task: Task) -> std::io::Result<()> {
        let idle = self.idle.lock().pop();
        if let Some((_, thread)) = idle {
            match thread.send(task) {
                Ok(()) => return Ok(()),
                Err(unsent) => task = unsent.0,
            }
        }
        watch::ensure_running()?;
        proxyhost_os::thread::spawn(self.name, self.stack_bytes, move || self.serve(task))
    }

    fn serve(&self, first: Task) {
        let (me, (sender, tasks)) = (std::thread::current().id(), mpsc::sync_channel(1));
        // A thread inherits the priority of the one that started it.
        let began_lowered = proxyhost_os::thread::Id::current().is_lowered();
        let mut next = Some(first);
        while let Some(Task { turn, work }) = next {
            watch::begin(turn);
            let hand_over = work();
            let ended = watch::end();
            // A thread cannot get its priority back.
            if ended.is_lowered || began_lowered {
                return hand_over();
            }
            // The thread is offered before anyone is woken, or else the next work would start another.
            self.idle.lock().push((me, sender.clone()));
            drop(ended.turn);
            hand_over();
            next = self.await_task(me, &tasks);
        }
    }

    fn await_task(&self, me: ThreadId, tasks: &Receiver<Task>) -> Option<Task> {
        if let Ok(task) = tasks.recv_timeout(IDLE_TIME) {
            return Some(task);
        }
        let mut idle = self.idle.lock();
        if let Some(index) = idle.iter().position(|(thread, _)| *thread == me) {
            idle.remove(index);
            return None;
        }
        // Someone has just chosen this thread.
        drop(idle);
        tasks.recv().ok()
    }
}
