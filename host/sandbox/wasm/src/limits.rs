//! Holds a guest to its limits, and words each failure so that it names the setting.

use std::fmt;

use proxyhost_types::Error;
use wasmtime::component::ResourceTableError;
use wasmtime::{ResourceLimiter, Trap};

use crate::Environment;

/// A limit that a guest has run into.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Memory,
    Cpu,
    Wall,
    Handles,
    Reply,
    Log,
}

impl Limit {
    pub fn error(self, env: &dyn Environment) -> Error {
        let (limits, mebibytes) = (env.limits(), |bytes| bytes as f64 / f64::from(1 << 20));
        let (what, key) = match self {
            Self::Memory => {
                (format!("needs more than {} MiB of memory", mebibytes(limits.memory)), "memory_mb")
            }
            Self::Cpu => (format!("computed for more than {} s", limits.cpu.as_secs_f64()), "cpu_seconds"),
            Self::Wall => {
                let (time, key) = env.wall_time();
                (format!("did not finish within {} s", time.as_secs_f64()), key)
            }
            Self::Handles => (format!("needs more than {} open handles", limits.handles), "handles"),
            Self::Reply => {
                (format!("passed a value of more than {} MiB", mebibytes(limits.reply)), "reply_mb")
            }
            Self::Log => {
                (format!("logs more than {} lines a second", limits.log_rate), "log_lines_per_second")
            }
        };
        let message = format!("{} {what}{}", env.subject(), env.remedy(key));
        if matches!(self, Self::Cpu | Self::Wall) { Error::timeout(message) } else { Error::denied(message) }
    }
}

/// So that it can travel out of the guest as a trap.
impl std::error::Error for Limit {}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the limit {self:?} was reached")
    }
}

/// Says why a guest stopped. `panic` is what it told the host just before.
pub fn explain(trap: &wasmtime::Error, panic: Option<String>, env: &dyn Environment) -> Error {
    if let Some(limit) = trap.downcast_ref::<Limit>() {
        return limit.error(env);
    }
    let cause = trap.root_cause().to_string();
    if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) {
        return Limit::Handles.error(env);
    }
    // Wasmtime keeps the type of this error private. A test fails if its wording changes.
    if cause.contains("fuel allocated for hostcalls") {
        return Limit::Reply.error(env);
    }
    let what = match (panic, trap.downcast_ref::<Trap>()) {
        (Some(text), _) => format!("panicked: {text}"),
        (_, Some(Trap::StackOverflow)) => "overflowed its stack".to_owned(),
        // A guest's own stack lies at the bottom of its memory, and overflows off the end.
        (_, Some(Trap::MemoryOutOfBounds)) => "overflowed its stack, or used memory out of bounds".to_owned(),
        _ if trap.is::<wasmtime_wasi::I32Exit>() => "called exit".to_owned(),
        _ => format!("stopped: {cause}"),
    };
    Error::exception(format!("{} {what}", env.subject()))
}

/// All of an instance's memories and tables, against one limit.
#[derive(Default)]
pub struct Memory {
    pub used: usize,
    pub allowed: usize,
}

impl Memory {
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        if most.is_some_and(|most| desired > most) {
            return Ok(false);
        }
        let total = self.used.saturating_add(desired.saturating_sub(current).saturating_mul(unit));
        // A trap, because a guest that is merely refused aborts without saying why.
        if total > self.allowed {
            return Err(Limit::Memory.into());
        }
        self.used = total;
        Ok(true)
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, most, 1)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, most, size_of::<usize>())
    }

    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        64
    }

    /// Each one costs the whole process two of its mappings.
    fn memories(&self) -> usize {
        4
    }
}
