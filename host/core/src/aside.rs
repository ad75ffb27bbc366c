//! Lets a built-in function go on off the runtime's threads for a while, with all that it has borrowed.
//!
//! The function's whole future moves to a thread for long work, and is polled there. It comes back when it asks to,
//! or as soon as it waits for anything, so it never holds that thread while it waits.
//!
//! That thread may have a low priority, which the threads and programs that it starts would inherit. So a function
//! calls [`leave`] before it does anything but compute.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use proxyhost_types::{Error, Result, Value};

/// About as many values as can be copied or written out in a fifth of a millisecond.
const FEW_VALUES: usize = 200;
/// This much text counts as one more value.
const BYTES_PER_VALUE: usize = 32;

type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// Not within [`movable`].
    Fixed,
    Runtime,
    /// On the runtime, and asking to be moved.
    Entering,
    Aside,
}

thread_local! {
    /// Where the work that this thread is polling stands.
    static SIDE: Cell<Side> = const { Cell::new(Side::Fixed) };
}

/// Runs work that may call [`enter`]. The thread that it gets counts against the share of `owner`.
pub(crate) async fn movable<T: Send + 'static>(owner: &str, mut work: Work<T>) -> Result<T> {
    loop {
        let until_it_enters = poll_fn(|waker| match poll_on(Side::Runtime, &mut work, waker) {
            (Poll::Ready(outcome), _) => Poll::Ready(Some(outcome)),
            (Poll::Pending, Side::Entering) => Poll::Ready(None),
            (Poll::Pending, _) => Poll::Pending,
        });
        if let Some(outcome) = until_it_enters.await {
            return outcome;
        }
        let waiting = Arc::new(Mutex::new(Some(work)));
        let aside = waiting.clone();
        let polled = match Box::pin(proxyhost_fair::compute(owner, move || poll_aside(&aside))).await {
            Ok(polled) => polled,
            // With no thread to be had it goes on here, since it may already have changed the device.
            Err(error) => Some(poll_aside(&waiting).ok_or(error)?),
        };
        match polled.ok_or_else(|| Error::exception("the function was lost"))? {
            (Poll::Ready(outcome), _) => return outcome,
            (Poll::Pending, unfinished) => work = unfinished,
        }
    }
}

/// Takes the work and polls it once, unless it is gone. It needs no waker, since it is polled again once it is back.
fn poll_aside<T>(waiting: &Mutex<Option<Work<T>>>) -> Option<(Poll<Result<T>>, Work<T>)> {
    let mut work = waiting.lock().take()?;
    Some((poll_on(Side::Aside, &mut work, &mut Context::from_waker(Waker::noop())).0, work))
}

/// Also gives where the work stood at the end.
fn poll_on<T>(side: Side, work: &mut Work<T>, waker: &mut Context<'_>) -> (Poll<Result<T>>, Side) {
    /// Functions call functions, and any of them may panic.
    struct Outer(Side);
    impl Drop for Outer {
        fn drop(&mut self) {
            SIDE.set(self.0);
        }
    }
    let _outer = Outer(SIDE.replace(side));
    (work.as_mut().poll(waker), SIDE.get())
}

pub fn is_entered() -> bool {
    SIDE.get() == Side::Aside
}

/// Goes on off the runtime's threads, until the function leaves, waits or ends. Outside a built-in it does nothing.
pub async fn enter() {
    if SIDE.get() == Side::Runtime {
        SIDE.set(Side::Entering);
        end_poll().await;
    }
}

pub async fn enter_if(is_long: bool) {
    if is_long {
        enter().await;
    }
}

/// Goes on on the runtime's threads.
pub async fn leave() {
    if is_entered() {
        end_poll().await;
    }
}

/// Does some work, and takes it aside if it is long.
pub async fn run_if<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    enter_if(is_long).await;
    let outcome = work();
    leave().await;
    outcome
}

/// [`movable`] then polls the work again at once, on the other side.
async fn end_poll() {
    let mut has_ended = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_ended, true) {
            return Poll::Ready(());
        }
        // A set of futures polls only those that have been woken.
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Whether going through these values is long work.
pub fn is_large<'a>(values: impl IntoIterator<Item = &'a Value>) -> bool {
    has_more_than(FEW_VALUES, values)
}

/// Whether these values, with all that is in them, are more than `most`. It looks at no more than that many.
pub fn has_more_than<'a>(most: usize, values: impl IntoIterator<Item = &'a Value>) -> bool {
    values.into_iter().try_fold(most, room_after).is_none()
}

fn room_after(room: usize, value: &Value) -> Option<usize> {
    let text = |value: &Value| value.as_bytes().map_or(0, <[u8]>::len) / BYTES_PER_VALUE;
    let room = room.checked_sub(1 + text(value))?;
    match value {
        Value::List(items) => items.iter().try_fold(room, room_after),
        Value::Map(map) => {
            map.iter().try_fold(room, |room, (key, it)| room_after(room.checked_sub(text(key))?, it))
        }
        _ => Some(room),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn the_only_thread_of_a_runtime_is_free_while_work_is_aside() {
        let ((began, beginning), (release, released)) = (oneshot::channel(), mpsc::channel());
        let work = async move {
            let home = thread::current().id();
            let compute = move || {
                began.send(()).unwrap();
                released.recv().unwrap();
                thread::current().id()
            };
            assert_ne!(run_if(true, compute).await, home);
            assert_eq!(thread::current().id(), home);
            Ok(())
        };
        let other = async move {
            beginning.await.unwrap();
            release.send(()).unwrap();
        };
        tokio::join!(movable("sw1", Box::pin(work)), other).0.unwrap();
    }

    #[tokio::test]
    async fn work_that_waits_comes_back() {
        let (wake, woken) = oneshot::channel();
        let (ask, asked) = oneshot::channel();
        let work = async move {
            enter().await;
            assert!(is_entered());
            ask.send(()).unwrap();
            tokio::task::yield_now().await;
            woken.await.unwrap();
            Ok(is_entered())
        };
        let other = async move {
            asked.await.unwrap();
            wake.send(()).unwrap();
        };
        assert_eq!(tokio::join!(movable("sw2", Box::pin(work)), other).0, Ok(false));
    }
}
