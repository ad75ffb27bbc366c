//! Wasmtime's settings, and the clock that interrupts guests.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Config, Engine, Strategy};

/// How long a guest may compute before the other tasks of its thread get a turn.
const TICK: Duration = Duration::from_millis(10);

/// Four mappings an instance, where Wasmtime's defaults take seven: 10,000 fit Linux's default of 65,530.
pub fn engine() -> anyhow::Result<Engine> {
    Ok(Engine::new(&config())?)
}

/// Compiles several times faster than [`engine`], to slower code. Only on x86-64, where it has been tested.
pub fn baseline() -> Option<Engine> {
    cfg!(target_arch = "x86_64").then(|| Engine::new(config().strategy(Strategy::Winch)).ok()).flatten()
}

/// Python's memory starts at some 20 MiB, which its instances share until they write to it.
pub fn for_python() -> anyhow::Result<Engine> {
    Ok(Engine::new(config().memory_init_cow(true).max_wasm_stack(1 << 20).async_stack_size(2 << 20))?)
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // A guest that is allowed more than this is moved when it grows.
        .memory_reservation(64 << 20)
        .memory_reservation_for_growth(64 << 20)
        .memory_guard_size(64 << 10)
        .guard_before_linear_memory(false)
        .memory_init_cow(false)
        // Imports run on what the guest leaves of the stack, and overflowing that would abort the process.
        .max_wasm_stack(256 << 10)
        .async_stack_size(1 << 20)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    config
}

/// Advances the engine's epoch, from a thread that sleeps while no guest is computing.
pub struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    running: AtomicUsize,
    /// Set by each guest and cleared by each tick, so that a run of short calls wakes the thread only once.
    wanted: AtomicBool,
    stopped: AtomicBool,
}

/// Keeps the epoch advancing until it is dropped.
pub struct Ticking<'a>(&'a Shared);

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let state = shared.clone();
        let handle = thread::Builder::new().name("wasm-epoch".into()).spawn(move || {
            while !state.stopped.load(SeqCst) {
                if state.wanted.swap(false, SeqCst) || state.running.load(SeqCst) > 0 {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                } else {
                    thread::park();
                }
            }
        })?;
        Ok(Self { shared, thread: handle.thread().clone() })
    }

    pub fn enter(&self) -> Ticking<'_> {
        self.shared.running.fetch_add(1, SeqCst);
        if !self.shared.wanted.swap(true, SeqCst) {
            self.thread.unpark();
        }
        Ticking(&self.shared)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
