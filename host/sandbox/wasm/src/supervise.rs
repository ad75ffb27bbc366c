//! Runs a call into a guest: it counts the call's CPU, and keeps a guest that computes off the runtime's threads.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use cpu_time::ThreadTime;
use futures::FutureExt;
use proxyhost_fair::{Pool, Workers, is_heavy};
use proxyhost_types::{Code, Error, Result};
use tokio::sync::{Mutex, Notify};
use tracing::Span;

use crate::Environment;
use crate::engine::Ticker;
use crate::limits::Limit;

/// A guest that has computed for this long at a stretch is taken to go on like that.
const LONG_STRETCH: Duration = Duration::from_millis(2);
/// After this much CPU, it lets the next such guest have its thread.
const TURN: Duration = Duration::from_millis(100);

/// Guests have threads of their own, or those that never end would hold up all other long work.
/// Their stacks are small, since a guest runs on its own.
static WORKERS: LazyLock<Workers> = LazyLock::new(|| Workers::new("guest", 1 << 20, Pool::new(64, 2)));

/// Runs a call until it ends, uses up its time, or is cancelled. By then the guest has stopped.
pub async fn supervise<T: Send + 'static>(
    call: impl Future<Output = Result<T>> + Send + 'static,
    ticker: &Arc<Ticker>,
    env: &dyn Environment,
) -> Result<T> {
    let signal = Arc::new(Signal::default());
    let metered = Arc::new(Mutex::new(Metered {
        call: Box::pin(call),
        signal: signal.clone(),
        ticker: ticker.clone(),
        left: Some(env.limits().cpu),
    }));
    let _stop = StopOnDrop(&signal);
    let interruption = tokio::select! {
        biased;
        () = env.cancelled() => Error::cancelled("the job was killed"),
        outcome = drive(&metered, &signal, env) => return outcome,
        () = tokio::time::sleep(env.wall_time().0) => Limit::Wall.error(env),
    };
    // What comes next may be an undo, so a guest on another thread must have sent its last line.
    signal.is_stopped.store(true, Ordering::Relaxed);
    metered.lock().await.call = Box::pin(std::future::pending());
    Err(interruption)
}

async fn drive<T: Send + 'static>(
    metered: &Arc<Mutex<Metered<T>>>,
    signal: &Signal,
    env: &dyn Environment,
) -> Result<T> {
    let mut is_computing = false;
    loop {
        let mut call = metered.clone().lock_owned().await;
        let stretch = if is_computing || is_heavy(env.owner()) {
            let span = Span::current();
            let run = move || span.in_scope(|| call.run_until_it_waits());
            match Box::pin(WORKERS.run(env.owner(), run)).await {
                // With no thread to be had it goes on here, since it may already have changed the device.
                Err(error) if error.code == Code::Execution => metered.lock().await.run(),
                stretch => stretch?,
            }
        } else {
            call.run()
        };
        match stretch {
            Stretch::Ended(outcome) => return outcome,
            Stretch::OverLimit => return Err(Limit::Cpu.error(env)),
            Stretch::Paused(took) => is_computing = took >= LONG_STRETCH,
        }
        signal.woken.notified().await;
    }
}

struct Metered<T> {
    call: Pin<Box<dyn Future<Output = Result<T>> + Send>>,
    signal: Arc<Signal>,
    ticker: Arc<Ticker>,
    /// `None` once the call has used more CPU than it may.
    left: Option<Duration>,
}

enum Stretch<T> {
    Ended(Result<T>),
    OverLimit,
    /// After this much CPU, it waits for something or has yielded at a tick of the epoch.
    Paused(Duration),
}

impl<T> Metered<T> {
    fn run(&mut self) -> Stretch<T> {
        let (_ticking, waker) = (self.ticker.enter(), Waker::from(self.signal.clone()));
        // The thread's own clock stands still while the machine is busy with others, or paused.
        let start = ThreadTime::now();
        if let Poll::Ready(outcome) = self.call.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Stretch::Ended(outcome);
        }
        let took = start.elapsed();
        self.left = self.left.and_then(|left| left.checked_sub(took));
        if self.left.is_some() { Stretch::Paused(took) } else { Stretch::OverLimit }
    }

    fn run_until_it_waits(&mut self) -> Stretch<T> {
        let mut total = Duration::ZERO;
        while !self.signal.is_stopped.load(Ordering::Relaxed) {
            match self.run() {
                Stretch::Paused(took) => total += took,
                end => return end,
            }
            if total >= TURN || self.signal.woken.notified().now_or_never().is_none() {
                break;
            }
        }
        Stretch::Paused(total)
    }
}

/// What reaches a call, whichever thread it is on.
#[derive(Default)]
struct Signal {
    woken: Notify,
    is_stopped: AtomicBool,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.woken.notify_one();
    }
}

struct StopOnDrop<'a>(&'a Signal);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.is_stopped.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use proxyhost_core::Limits;

    use super::*;

    struct Brief;

    impl Environment for Brief {
        fn limits(&self) -> Limits {
            Limits { cpu: Duration::from_millis(20), ..Limits::default() }
        }
    }

    fn ticker() -> Arc<Ticker> {
        Arc::new(Ticker::start(crate::engine::engine().unwrap()).unwrap())
    }

    fn compute_for(time: Duration) {
        let start = ThreadTime::now();
        while start.elapsed() < time {}
    }

    #[tokio::test]
    async fn time_in_which_the_thread_did_not_run_is_not_counted() {
        let paused = async {
            thread::sleep(Duration::from_millis(60));
            tokio::task::yield_now().await;
            Ok(7)
        };
        assert_eq!(supervise(paused, &ticker(), &Brief).await, Ok(7));
    }

    #[tokio::test]
    async fn a_call_that_computes_leaves_the_runtime_and_meets_its_limit() {
        let (home, at_home) = (thread::current().id(), Arc::new(parking_lot::Mutex::new(Vec::new())));
        let stretches = at_home.clone();
        let endless = async move {
            while stretches.lock().len() < 1000 {
                stretches.lock().push(thread::current().id() == home);
                compute_for(LONG_STRETCH);
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        let error = supervise(endless, &ticker(), &Brief).await.unwrap_err();
        assert!(error.message.contains("computed for more than 0.02 s"), "{error}");
        let at_home = at_home.lock();
        assert!(at_home.len() <= 10 && at_home[0] && !at_home[1..].contains(&true), "{at_home:?}");
    }
}
