//! Threads that are started when there is work, and end when there is none.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::ThreadId;
use std::time::Duration;

use cpu_time::ThreadTime;
use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{Place, Pool, heavy, starter, watch};

const IDLE_TIME: Duration = Duration::from_secs(10);
/// Each piece of work that turns out long leaves one more lowered thread behind.
const MOST_IDLE_LOWERED: usize = 8;

/// The last to finish is the next to be used, which lets the others end.
type Idle = Mutex<Vec<(ThreadId, SyncSender<Task>)>>;

/// Threads for one kind of work. The caller bounds their number, with a [`Pool`] of its own.
pub struct Crew {
    name: &'static str,
    stack_bytes: usize,
    /// Held by work until it ends, waits or turns out long. So a flood of small work needs only a few threads.
    turns: Pool,
    idle: Idle,
    /// A thread cannot get its priority back, so these serve only heavy owners.
    idle_lowered: Idle,
}

struct Task {
    owner: String,
    /// A heavy owner's work takes none, and starts at the low priority.
    turn: Option<Place>,
    /// Gives the step that hands its result over.
    work: Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>,
}

impl Crew {
    pub fn new(name: &'static str, stack_bytes: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let turns = Pool::new(2 * cores, cores);
        Self { name, stack_bytes, turns, idle: Idle::default(), idle_lowered: Idle::default() }
    }

    /// Runs `work` on a thread. `keep` lives until the work has ended, even if the future is dropped before.
    ///
    /// An error of execution means that no thread could start, and the work has not run. An exception is a panic.
    pub async fn run<T: Send + 'static>(
        &'static self,
        owner: &str,
        keep: impl Send + 'static,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let turn = if heavy::is_heavy(owner) { None } else { Some(self.turns.take(owner).await) };
        let (runtime, (done, result)) = (Handle::current(), oneshot::channel());
        let work = Box::new(move || -> Box<dyn FnOnce()> {
            let _runtime = runtime.enter();
            let outcome = catch_unwind(AssertUnwindSafe(work));
            Box::new(move || {
                drop(keep);
                _ = done.send(outcome);
            })
        });
        self.assign(Task { owner: owner.to_owned(), turn, work }).await.map_err(|error| {
            Error::execution(format!("the host cannot start another {} thread: {error}", self.name))
        })?;
        match result.await {
            Ok(Ok(value)) => Ok(value),
            _ => Err(Error::exception(format!("a {} thread failed; see the host's log", self.name))),
        }
    }

    async fn assign(&'static self, mut task: Task) -> std::io::Result<()> {
        let idle = if task.turn.is_some() { &self.idle } else { &self.idle_lowered };
        let chosen = idle.lock().pop();
        if let Some((_, thread)) = chosen {
            match thread.send(task) {
                Ok(()) => return Ok(()),
                Err(unsent) => task = unsent.0,
            }
        }
        Box::pin(starter::start(self.name, self.stack_bytes, move || self.serve(task))).await
    }

    fn serve(&self, first: Task) {
        let (me, (sender, tasks)) = (std::thread::current().id(), mpsc::sync_channel(1));
        if first.turn.is_none() {
            proxyhost_os::thread::Id::current().lower_priority();
        }
        let mut next = Some(first);
        while let Some(Task { owner, turn, work }) = next {
            let start = ThreadTime::now();
            if let Some(turn) = turn {
                watch::begin(turn);
            }
            let hand_over = work();
            let ended = watch::end();
            heavy::note(owner, start.elapsed());
            let idle = if ended.is_lowered { &self.idle_lowered } else { &self.idle };
            if ended.is_lowered && idle.lock().len() >= MOST_IDLE_LOWERED {
                return hand_over();
            }
            // The thread is offered before anyone is woken, or else the next work would start another.
            idle.lock().push((me, sender.clone()));
            drop(ended.turn);
            hand_over();
            next = await_task(idle, me, &tasks);
        }
    }
}

fn await_task(idle: &Idle, me: ThreadId, tasks: &Receiver<Task>) -> Option<Task> {
    if let Ok(task) = tasks.recv_timeout(IDLE_TIME) {
        return Some(task);
    }
    let mut idle = idle.lock();
    if let Some(index) = idle.iter().position(|(thread, _)| *thread == me) {
        idle.remove(index);
        return None;
    }
    // Someone has just chosen this thread.
    drop(idle);
    tasks.recv().ok()
}
