//! A guest's way to the host's log.

use std::time::Instant;

use tracing::{Level, event_enabled};

use crate::Environment;
use crate::bindings::shortened;
use crate::limits::Limit;

const LONGEST_LINE: usize = 8 << 10;
/// This many seconds' worth of lines may come at once.
const BURST_SECONDS: f64 = 2.0;
/// Lines over the rate are dropped. A call that gets this far ahead of the rate fails.
const FLOOD_SECONDS: f64 = 100.0;

/// It outlives an instance, so that a trap does not earn a new allowance.
#[derive(Default)]
pub struct Log {
    written: Backlog,
    /// Lines of every level, so that a job does not fail only while someone is debugging it.
    offered: Backlog,
    warned: bool,
}

/// Lines that the rate has not yet paid for.
#[derive(Default)]
struct Backlog(Option<(f64, Instant)>);

impl Backlog {
    fn admit(&mut self, rate: f64, seconds: f64) -> bool {
        let lines = self.0.map_or(0.0, |(lines, at)| (lines - at.elapsed().as_secs_f64() * rate).max(0.0));
        let fits = lines < rate * seconds;
        self.0 = Some((lines + f64::from(fits), Instant::now()));
        fits
    }
}

impl Log {
    pub fn begin_call(&mut self) {
        (self.offered, self.warned) = (Backlog::default(), false);
    }

    pub fn write(&mut self, env: &dyn Environment, level: &str, message: &str) -> Result<(), Limit> {
        let rate = f64::from(env.limits().log_rate.max(1));
        if !self.offered.admit(rate, FLOOD_SECONDS) {
            return Err(Limit::Log);
        }
        let shown = match level {
            "trace" => event_enabled!(Level::TRACE),
            "debug" => event_enabled!(Level::DEBUG),
            "info" => event_enabled!(Level::INFO),
            _ => true,
        };
        if shown && self.written.admit(rate, BURST_SECONDS) {
            env.log(level, &one_line(message));
        } else if shown && !std::mem::replace(&mut self.warned, true) {
            env.log("warning", &format!("Dropping lines: {}", Limit::Log.error(env)));
        }
        Ok(())
    }
}

/// Keeps a guest from forging a line of the host's, or from commanding the reader's terminal.
fn one_line(message: &str) -> String {
    let mut line = String::new();
    for c in shortened(message, LONGEST_LINE).chars() {
        if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}
