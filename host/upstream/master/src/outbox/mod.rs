//! Returns and events on their way to a master.
//!
//! An entry starts in memory, and normally leaves within milliseconds. If its master is away, or a second
//! passes, it is written to the spool. It is removed only when a master has acknowledged it, so one that was
//! in flight when the master went is sent again.

mod deliver;
mod limits;
mod record;
mod save;
mod stand_in;
mod state;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};

pub use self::record::queued_senders;
pub(crate) use self::state::Lane;
use self::state::{Body, Entry, State};
use crate::error::Once;
use crate::load::Load;
use crate::member::Member;
use crate::options::Options;
use crate::spool::Spool;

/// The most that waits in memory, of moving entries and of stuck ones, when the disk fails or cannot keep up.
const MAX_UNSAVED: u64 = 256 << 20;

/// The state of the queue of returns and events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueHealth {
    /// Entries that no master has acknowledged yet.
    pub length: usize,
    pub bytes: u64,
    /// Entries given up since the start.
    pub dropped: u64,
    /// Whether jobs wait for the master to catch up.
    pub is_full: bool,
    /// Why entries are being dropped, or cannot be saved.
    pub problem: Option<String>,
}

/// Follows one entry. Dropping it changes nothing.
pub(crate) struct Receipt(oneshot::Receiver<()>);

impl Receipt {
    /// Ends once a master has acknowledged the entry, or cannot for now, so that it is left to the queue.
    pub async fn settled(self) {
        _ = self.0.await;
    }
}

pub(crate) struct Outbox {
    options: Arc<Options>,
    state: Mutex<State>,
    spool: Mutex<Spool>,
    /// One for each master, to wake its couriers.
    work: Box<[Notify]>,
    unsaved: Notify,
    hurried: Notify,
    is_full: watch::Sender<bool>,
    /// The id whose entries fill the queue, if one alone does.
    filled_by: watch::Sender<Option<Arc<str>>>,
    /// Keeps the held jobs of each id in order.
    first_held: proxyhost_fair::Pool,
    /// Held by the first of the jobs that wait for room.
    held_jobs: tokio::sync::Mutex<()>,
    reported: Once,
}

impl Outbox {
    /// Queues a request, however full the queue is: its sender is held back afterwards, by [`Outbox::room`].
    /// `away` says that no master can take it now, so it is saved at once.
    pub fn push(&self, member: &Arc<Member>, lane: Lane, mut load: Load, away: bool) -> Receipt {
        // It would take the room of many that can be delivered.
        if let Some(why) = load.excess(&self.options) {
            load = stand_in::error_return(&load, member.id(), &why).unwrap_or(load);
        }
        let (sender, receiver) = oneshot::channel();
        let size = load.packed.len();
        let mut entry = Entry::new(member.clone(), lane, Body::Memory(load), size);
        if !away {
            entry.receipt = Some(sender);
        }
        let mut state = self.state.lock();
        let ready = state.add(entry);
        self.gauge(&state);
        drop(state);
        if ready {
            self.wake(lane);
        }
        self.unsaved.notify_one();
        if away {
            self.hurry();
        }
        Receipt(receiver)
    }

    /// To be called after any change to the totals.
    fn gauge(&self, state: &State) {
        let moving = &state.totals.moving;
        let is_full = moving.bytes > self.options.queue_max_bytes
            || moving.count > self.options.queue_max_entries
            || moving.unsaved_bytes > MAX_UNSAVED;
        self.is_full.send_if_modified(|was_full| std::mem::replace(was_full, is_full) != is_full);
        // Finding such an id is left to the next review, but no job may pass on the strength of one that has ceased to be.
        self.filled_by
            .send_if_modified(|filler| filler.take_if(|id| !self.is_filled_by(state, id)).is_some());
    }

    fn wake(&self, lane: Lane) {
        match lane {
            Some(master) => self.work[master].notify_one(),
            None => self.work.iter().for_each(Notify::notify_one),
        }
    }

    /// A master is reached for the first time. However long that took, it has not yet failed to take anything.
    pub fn welcome(&self, master: usize) {
        let mut state = self.state.lock();
        state.note_success(master);
        self.gauge(&state);
    }

    /// A master has gone: what it would have taken is saved, and nobody need wait for it.
    pub fn set_aside(&self, master: usize) {
        let mut state = self.state.lock();
        for entry in state.entries.values_mut() {
            if entry.lane.is_none_or(|lane| lane == master) {
                entry.receipt = None;
            }
        }
        state.note_failure(master);
        drop(state);
        self.unsaved.notify_one();
        self.hurry();
    }

    /// Has everything saved now.
    fn hurry(&self) {
        self.state.lock().hurry = true;
        self.hurried.notify_one();
    }

    /// True while an entry waits for a master that `is_connected`.
    pub fn has_work(&self, is_connected: impl Fn(Lane) -> bool) -> bool {
        self.state.lock().lines.iter().any(|((lane, _), line)| !line.is_empty() && is_connected(*lane))
    }

    pub fn health(&self) -> QueueHealth {
        let state = self.state.lock();
        let mut problem = state.disk_fault.clone();
        if problem.is_none() && !state.entries.is_empty() {
            problem = state.loss.clone();
        }
        QueueHealth {
            length: state.entries.len(),
            bytes: state.totals.bytes(),
            dropped: state.dropped,
            is_full: *self.is_full.borrow(),
            problem,
        }
    }

    fn give_up(&self, state: &mut State, number: u64, why: &str) {
        let Some(entry) = state.remove(number) else { return };
        state.dropped += 1;
        state.loss = Some(why.to_owned());
        if self.reported.is_news(why) {
            tracing::error!(
                device = entry.member.id(),
                "Dropped a return or event, since {why}. Status counts further ones"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{Map, map};

    use super::*;
    use crate::options::tests::options;

    pub fn open(dir: &std::path::Path, opts: Map) -> Arc<Outbox> {
        Outbox::open(&Arc::new(options(dir, opts).unwrap())).unwrap()
    }

    pub fn push(outbox: &Outbox, jids: std::ops::Range<i64>) {
        let member = Member::new("sw1", "/pki".into(), None, 1);
        for jid in jids {
            outbox.push(&member, None, Load::new(map! { "cmd" => "_return", "jid" => jid }), false);
        }
    }
}
