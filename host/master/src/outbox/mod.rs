//! Returns and events on their way to a master.
//!
//! An entry starts in memory, and normally leaves within milliseconds. If its master is away, or a second
//! passes, it is written to the spool. It is removed only when a master has acknowledged it, so one that was
//! in flight when the master went is sent again.

mod deliver;
mod save;

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use crate::error::Once;
use crate::member::Member;
use crate::options::Options;
use crate::request::{Load, unix_time};
use crate::spool::{Place, Spool};

/// The most that waits in memory, which matters only when the disk fails or cannot keep up.
const MAX_UNSAVED: u64 = 256 << 20;
const MAX_ENTRIES: usize = 1_000_000;

/// The state of the queue of returns and events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueHealth {
    /// Entries that no master has acknowledged yet.
    pub length: usize,
    pub bytes: u64,
    /// Entries given up since the start.
    pub dropped: u64,
    /// Why entries are being dropped, or cannot be saved.
    pub problem: Option<String>,
}

/// Follows one entry. Dropping it changes nothing.
pub struct Receipt(oneshot::Receiver<()>);

impl Receipt {
    /// Ends once a master has acknowledged the entry, or cannot for now, so that it is left to the queue.
    pub async fn settled(self) {
        _ = self.0.await;
    }
}

/// The master that an entry is for, or `None` for whichever is connected.
pub(crate) type Lane = Option<usize>;

/// One id's entries for one lane. They leave in order, one at a time, and hold up no other id.
type LineKey = (Lane, Arc<str>);

#[derive(Clone)]
enum Body {
    Memory(Load),
    Disk(Place),
}

struct Entry {
    member: Arc<Member>,
    lane: Lane,
    body: Body,
    size: u64,
    made: u64,
    queued: Instant,
    refusals: u32,
    /// Dropping this settles the entry's [`Receipt`].
    receipt: Option<oneshot::Sender<()>>,
}

impl Entry {
    /// Whether its master has gone or has failed it, as opposed to being busy.
    fn is_stuck(&self) -> bool {
        self.receipt.is_none()
    }
}

#[derive(Default)]
struct State {
    entries: BTreeMap<u64, Entry>,
    /// A line is here exactly while it is ready, being sent or resting after a failure.
    lines: HashMap<LineKey, VecDeque<u64>>,
    ready: BTreeMap<Lane, VecDeque<Arc<str>>>,
    next_number: u64,
    /// Entries below this number have been through the saver.
    considered: u64,
    hurry: bool,
    /// Entries that were left in memory for want of room are to be considered again.
    reconsider: bool,
    bytes: u64,
    unsaved_bytes: u64,
    dropped: u64,
    loss: Option<String>,
    disk_fault: Option<String>,
}

impl State {
    /// True if this made a line ready.
    fn add(&mut self, entry: Entry) -> bool {
        let number = self.next_number;
        self.next_number += 1;
        self.bytes += entry.size;
        if let Body::Memory(_) = entry.body {
            self.unsaved_bytes += entry.size;
        }
        let line = self.lines.entry((entry.lane, entry.member.id.clone()));
        let new = matches!(line, Slot::Vacant(_));
        line.or_default().push_back(number);
        if new {
            self.ready.entry(entry.lane).or_default().push_back(entry.member.id.clone());
        }
        self.entries.insert(number, entry);
        new
    }

    fn remove(&mut self, number: u64) -> Option<Entry> {
        let entry = self.entries.remove(&number)?;
        self.bytes -= entry.size;
        match &entry.body {
            Body::Memory(_) => self.unsaved_bytes -= entry.size,
            Body::Disk(place) => place.settle(),
        }
        if let Some(line) = self.lines.get_mut(&(entry.lane, entry.member.id.clone()))
            && let Some(position) = line.iter().position(|other| *other == number)
        {
            line.remove(position);
        }
        Some(entry)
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
    reported: Once,
}

impl Outbox {
    /// Queues a request. `away` says that no master can take it now, so it is saved at once.
    pub fn push(&self, member: &Arc<Member>, lane: Lane, load: Load, away: bool) -> Receipt {
        let (sender, receiver) = oneshot::channel();
        let size = load.packed.len() as u64;
        let mut state = self.state.lock();
        if state.entries.len() >= MAX_ENTRIES {
            self.give_up_oldest(&mut state, "the return queue is full: it holds a million entries");
        }
        if state.unsaved_bytes + size > MAX_UNSAVED {
            self.note_loss(&mut state, member.id(), "the return queue is full: 256 MiB wait in memory");
            return Receipt(receiver);
        }
        let ready = state.add(Entry {
            member: member.clone(),
            lane,
            body: Body::Memory(load),
            size,
            made: unix_time(),
            queued: Instant::now(),
            refusals: 0,
            receipt: (!away).then_some(sender),
        });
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

    fn wake(&self, lane: Lane) {
        match lane {
            Some(master) => self.work[master].notify_one(),
            None => self.work.iter().for_each(Notify::notify_one),
        }
    }

    /// A master has gone: what it would have taken is saved, and nobody need wait for it.
    pub fn set_aside(&self, master: usize) {
        let mut state = self.state.lock();
        let affected =
            state.entries.values_mut().filter(|entry| entry.lane.is_none_or(|lane| lane == master));
        affected.for_each(|entry| entry.receipt = None);
        state.reconsider = true;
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
        let problem =
            state.disk_fault.clone().or_else(|| state.loss.clone().filter(|_| !state.entries.is_empty()));
        QueueHealth { length: state.entries.len(), bytes: state.bytes, dropped: state.dropped, problem }
    }

    fn give_up_oldest(&self, state: &mut State, why: &str) {
        if let Some(&number) = state.entries.keys().next() {
            self.give_up(state, number, why);
        }
    }

    fn give_up(&self, state: &mut State, number: u64, why: &str) {
        if let Some(entry) = state.remove(number) {
            self.note_loss(state, entry.member.id(), why);
        }
    }

    fn note_loss(&self, state: &mut State, id: &str, why: &str) {
        state.dropped += 1;
        state.loss = Some(why.to_owned());
        if self.reported.is_news(why) {
            tracing::error!(
                device = id,
                "Dropped a return or event, since {why}. Status counts further ones"
            );
        }
    }
}
