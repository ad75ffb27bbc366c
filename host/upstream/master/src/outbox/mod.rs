//! Returns and events on their way to a master.
//!
//! An entry starts in memory, and normally leaves within milliseconds. If its master is away, or a second
//! passes, it is written to the spool. It is removed only when a master has acknowledged it, so one that was
//! in flight when the master went is sent again.

mod deliver;
mod limits;
mod save;
mod stand_in;

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;

use self::limits::Totals;
pub use self::save::queued_senders;
use crate::error::Once;
use crate::member::Member;
use crate::options::Options;
use crate::request::{Load, unix_time};
use crate::spool::{Place, Spool};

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
    /// The time of day, which is saved for people to read. Nothing is decided by it.
    made: u64,
    /// When this process took it on.
    queued: Instant,
    is_from_earlier_run: bool,
    /// See [`limits`].
    is_stuck: bool,
    refusals: u32,
    /// Why the master is to get an error in its place.
    excuse: Option<String>,
    /// Dropping this settles the entry's [`Receipt`].
    receipt: Option<oneshot::Sender<()>>,
}

impl Entry {
    fn new(member: Arc<Member>, lane: Lane, body: Body, size: usize) -> Self {
        Self {
            is_from_earlier_run: matches!(body, Body::Disk(_)),
            member,
            lane,
            body,
            size: size as u64,
            made: unix_time(),
            queued: Instant::now(),
            is_stuck: false,
            refusals: 0,
            excuse: None,
            receipt: None,
        }
    }

    fn unsaved_bytes(&self) -> u64 {
        if matches!(self.body, Body::Memory(_)) { self.size } else { 0 }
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
    totals: Totals,
    /// For each master, the first failure since it last took an entry.
    failing_since: Vec<Option<Instant>>,
    /// The masters that have been failing for too long.
    away: HashSet<usize>,
    /// The lines whose id a master turns away, whatever it sends.
    barred: HashSet<LineKey>,
    dropped: u64,
    loss: Option<String>,
    disk_fault: Option<String>,
}

impl State {
    /// True if this made a line ready.
    fn add(&mut self, mut entry: Entry) -> bool {
        let number = self.next_number;
        self.next_number += 1;
        let key = (entry.lane, entry.member.id.clone());
        entry.is_stuck = self.is_stuck(&key);
        self.totals.add(&entry);
        let line = self.lines.entry(key);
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
        self.totals.subtract(&entry);
        if let Body::Disk(place) = &entry.body {
            place.settle();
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
    is_full: watch::Sender<bool>,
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
        let entry = Entry::new(member.clone(), lane, Body::Memory(load), size);
        let mut state = self.state.lock();
        let ready = state.add(Entry { receipt: (!away).then_some(sender), ..entry });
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
        let affected =
            state.entries.values_mut().filter(|entry| entry.lane.is_none_or(|lane| lane == master));
        affected.for_each(|entry| entry.receipt = None);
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
        let problem =
            state.disk_fault.clone().or_else(|| state.loss.clone().filter(|_| !state.entries.is_empty()));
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
