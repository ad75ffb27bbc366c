//! One state run at a time on each device.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_core::Context;
use tokio::sync::Notify;

const LONGEST_WAIT: Duration = Duration::from_secs(6 * 3600);

/// Each device's runs, oldest first. The device's own limit on jobs bounds a line.
static LINES: LazyLock<Mutex<HashMap<String, Vec<Arc<Ticket>>>>> = LazyLock::new(Mutex::default);

struct Ticket {
    jid: String,
    fun: String,
    moved_up: Notify,
}

/// What a run does about others.
#[derive(Clone, Copy)]
pub enum Patience {
    Refuse,
    /// Waits, unless this many are already ahead.
    Queue(usize),
    Concurrent,
}

/// A place in a device's line, given up when it is dropped.
pub struct Turn {
    device: String,
    ticket: Arc<Ticket>,
}

impl Turn {
    /// The error describes the runs that are in the way.
    pub async fn take(cx: &Context, fun: &str, patience: Patience) -> Result<Self, Vec<String>> {
        let jid = cx.job().map(|job| job.jid.clone()).unwrap_or_default();
        let fun = cx.job().and_then(|job| job.fun().as_str()).unwrap_or(fun).to_owned();
        let turn =
            Self { device: cx.id().into(), ticket: Arc::new(Ticket { jid, fun, moved_up: Notify::new() }) };
        let nested = {
            let mut lines = LINES.lock();
            let line = lines.entry(turn.device.clone()).or_default();
            let nested =
                cx.overlaid("test").is_some() && line.iter().any(|other| other.jid == turn.ticket.jid);
            line.push(turn.ticket.clone());
            nested
        };
        let room = match patience {
            // A run inside a run, from a template or `module.run`, would wait for itself.
            _ if nested => return Ok(turn),
            Patience::Concurrent => return Ok(turn),
            Patience::Refuse => 0,
            Patience::Queue(room) => room,
        };
        if turn.ahead().len() < room {
            let wait = async {
                while !turn.ahead().is_empty() {
                    turn.ticket.moved_up.notified().await;
                }
            };
            _ = tokio::time::timeout(LONGEST_WAIT, wait).await;
        }
        let ahead = turn.ahead();
        if ahead.is_empty() { Ok(turn) } else { Err(ahead.iter().map(|other| other.describe()).collect()) }
    }

    fn ahead(&self) -> Vec<Arc<Ticket>> {
        let lines = LINES.lock();
        let line = lines.get(&self.device).into_iter().flatten();
        line.take_while(|other| !Arc::ptr_eq(other, &self.ticket)).cloned().collect()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut lines = LINES.lock();
        let Some(line) = lines.get_mut(&self.device) else { return };
        line.retain(|other| !Arc::ptr_eq(other, &self.ticket));
        match line.first() {
            Some(next) => next.moved_up.notify_one(),
            None => drop(lines.remove(&self.device)),
        }
    }
}

/// The device's other runs, described.
pub fn running(cx: &Context) -> Vec<String> {
    let lines = LINES.lock();
    let line = lines.get(cx.id()).into_iter().flatten();
    line.filter(|other| cx.job().is_none_or(|job| job.jid != other.jid))
        .map(|other| other.describe())
        .collect()
}

impl Ticket {
    fn describe(&self) -> String {
        let Self { jid, fun, .. } = self;
        let started = jid.split_at_checked(14).and_then(|(seconds, rest)| {
            let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", seconds).ok()?;
            Some(format!("{}.{}", time.strftime("%Y, %b %d %H:%M:%S"), rest.get(..6)?))
        });
        let (pid, started) = (std::process::id(), started.unwrap_or_default());
        format!("The function \"{fun}\" is running as PID {pid} and was started at {started} with jid {jid}")
    }
}
