//! The time and memory of the render on this thread.
//!
//! Values count their own size while they live. Every loop over values calls [`tick`], and whatever
//! can make a value much larger than its inputs calls [`reserve`] first.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Weak;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use proxyhost_types::{Error, MAX_DEPTH};
use tokio_util::sync::CancellationToken;

use super::Val;
use crate::fault::{Fault, Outcome, bail};

/// The longest text, a template's output included.
pub const MAX_TEXT: usize = 16 << 20;
const MAX_LIVE: usize = 128 << 20;
/// One faulty template runs on many devices at once. Past this total, the renders above `MODEST` fail.
const MAX_LIVE_IN_ALL: usize = 512 << 20;
const MODEST: usize = 8 << 20;
const TICKS_PER_LOOK: u32 = 16;
/// How long a render may be kept from the processor. Without this, an endless template on a whole fleet would hold
/// the seats for hours.
const MAX_DELAY: Duration = Duration::from_secs(600);

static LIVE_IN_ALL: AtomicUsize = AtomicUsize::new(0);

/// Counts the thread's processor time, since a long render gives way to all other work.
struct Clock {
    allowed: Duration,
    /// Both starts are moved on by each pause.
    started: Instant,
    cpu_at_start: Duration,
    /// Reading the processor time costs a system call, and it cannot have run out before this.
    next_look: Instant,
    stop: CancellationToken,
}

impl Clock {
    fn has_run_out(&mut self) -> bool {
        let now = Instant::now();
        if now <= self.next_look {
            return false;
        }
        let left = self.allowed.saturating_sub(cpu_time().saturating_sub(self.cpu_at_start));
        let overdue = (now - self.started).saturating_sub(self.allowed);
        self.next_look = now + left.min(MAX_DELAY.saturating_sub(overdue));
        self.next_look == now
    }
}

fn cpu_time() -> Duration {
    ThreadTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
}

/// A list or dict, which may come to contain itself.
pub trait Container {
    fn empty(&self);
}

thread_local! {
    static LIVE: Cell<usize> = const { Cell::new(0) };
    /// This thread's part of `LIVE_IN_ALL`.
    static DECLARED: Cell<usize> = const { Cell::new(0) };
    static TICKS: Cell<u32> = const { Cell::new(0) };
    static CLOCK: RefCell<Option<Clock>> = const { RefCell::new(None) };
    static EDITED: RefCell<Vec<Weak<dyn Container>>> = const { RefCell::new(Vec::new()) };
    /// `Some` while values are being freed.
    static DOOMED: RefCell<Option<Vec<Val>>> = const { RefCell::new(None) };
}

/// Lasts for one render, and then frees the values that hold each other.
pub struct Budget(());

impl Budget {
    pub fn start(allowed: Duration, stop: CancellationToken) -> Self {
        let started = Instant::now();
        CLOCK.set(Some(Clock {
            allowed,
            started,
            cpu_at_start: cpu_time(),
            next_look: started + allowed,
            stop,
        }));
        Self(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        EDITED.take().iter().filter_map(Weak::upgrade).for_each(|container| container.empty());
        CLOCK.set(None);
        declare(0);
    }
}

/// Runs `wait` with the clock stopped.
pub fn pause<T>(wait: impl FnOnce() -> T) -> T {
    let (start, cpu_at_start) = (Instant::now(), cpu_time());
    let result = wait();
    CLOCK.with_borrow_mut(|clock| {
        if let Some(clock) = clock {
            clock.started += start.elapsed();
            clock.cpu_at_start += cpu_time().saturating_sub(cpu_at_start);
        }
    });
    result
}

fn declare(live: usize) -> usize {
    let change = live.wrapping_sub(DECLARED.replace(live));
    LIVE_IN_ALL.fetch_add(change, Ordering::Relaxed).wrapping_add(change)
}

/// Fails unless there is room for so many more bytes.
pub fn reserve(bytes: usize) -> Outcome<()> {
    let live = LIVE.get().saturating_add(bytes);
    if live > MAX_LIVE {
        bail!("the template's values would take more than {} MiB", MAX_LIVE >> 20);
    }
    if live.max(DECLARED.get()) > MODEST && declare(live) > MAX_LIVE_IN_ALL && live > MODEST {
        bail!("the templates being rendered would take more than {} MiB in all", MAX_LIVE_IN_ALL >> 20);
    }
    Ok(())
}

pub fn reserve_text(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT {
        bail!("the text would be longer than {} MiB", MAX_TEXT >> 20);
    }
    reserve(bytes)
}

/// One step of work. Fails if time or memory has run out, or the job was killed.
pub fn tick() -> Outcome<()> {
    reserve(0)?;
    if !TICKS.replace(TICKS.get().wrapping_add(1)).is_multiple_of(TICKS_PER_LOOK) {
        return Ok(());
    }
    CLOCK.with_borrow_mut(|clock| {
        let Some(clock) = clock else { return Ok(()) };
        if clock.stop.is_cancelled() {
            return Err(Error::cancelled("rendering was stopped").into());
        }
        if clock.has_run_out() {
            let allowed = clock.allowed;
            return Err(Fault::other(format_args!(
                "rendering took more than {allowed:?}; see render_timeout"
            )));
        }
        Ok(())
    })
}

/// One step down into a value; gives the new depth.
pub fn descend(depth: usize) -> Outcome<usize> {
    if depth >= MAX_DEPTH {
        bail!("a value contains itself, or is nested more than {MAX_DEPTH} deep");
    }
    tick().map(|()| depth + 1)
}

/// Notes a container that is changed after it was made. Only such a one can close a circle.
pub fn watch(container: Weak<dyn Container>) {
    EDITED.with_borrow_mut(|edited| {
        if edited.len() == edited.capacity() {
            edited.retain(|container| container.strong_count() > 0);
            edited.reserve(edited.len());
        }
        edited.push(container);
    });
}

/// Frees values without recursion, since a template can nest them deeper than any stack.
pub fn free(values: impl Iterator<Item = Val>) {
    let mut nested: Vec<_> =
        values.filter(|val| matches!(val, Val::Seq(_) | Val::Dict(_) | Val::Object(_))).collect();
    if nested.is_empty()
        || DOOMED.with_borrow_mut(|doomed| doomed.as_mut().map(|all| all.append(&mut nested))).is_some()
    {
        return;
    }
    DOOMED.set(Some(nested));
    while let Some(val) = DOOMED.with_borrow_mut(|doomed| doomed.as_mut()?.pop()) {
        drop(val);
    }
    DOOMED.set(None);
}

/// The bytes that one value holds.
#[derive(Default)]
pub struct Account(Cell<usize>);

impl Account {
    /// What a value costs before it holds anything.
    const OVERHEAD: usize = 64;

    pub fn new(bytes: usize) -> Self {
        let account = Self::default();
        account.set(bytes);
        account
    }

    pub fn set(&self, bytes: usize) {
        let bytes = bytes + Self::OVERHEAD;
        LIVE.set(LIVE.get() + bytes - self.0.replace(bytes));
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - self.0.get());
    }
}

/// Text that is being built, within the budget.
#[derive(Default)]
pub struct Out {
    text: String,
    account: Account,
}

impl Out {
    pub fn push(&mut self, text: &str) -> Outcome<()> {
        if self.text.len() + text.len() > MAX_TEXT {
            return reserve_text(usize::MAX);
        }
        self.text += text;
        self.account.set(self.text.len());
        tick()
    }

    pub fn show(&mut self, what: impl fmt::Display) -> Outcome<()> {
        self.push(&what.to_string())
    }

    pub fn repeat(&mut self, text: &str, count: usize) -> Outcome<()> {
        reserve_text(text.len().saturating_mul(count))?;
        self.push(&text.repeat(count))
    }

    pub fn finish(self) -> String {
        self.text
    }
}
