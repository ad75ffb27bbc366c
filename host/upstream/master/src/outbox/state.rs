//! The queue's entries, their lines, and which of them are stuck. All of it is under one lock.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::load::{Load, unix_time};
use crate::member::Member;
use crate::spool::Place;

/// The master that an entry is for, or `None` for whichever is connected.
pub(crate) type Lane = Option<usize>;

/// One id's entries for one lane. They leave in order, one at a time, and hold up no other id.
pub(super) type LineKey = (Lane, Arc<str>);

#[derive(Clone)]
pub(super) enum Body {
    Memory(Load),
    Disk(Place),
}

pub(super) struct Entry {
    pub member: Arc<Member>,
    pub lane: Lane,
    pub body: Body,
    pub size: u64,
    /// The time of day, which is saved for people to read. Nothing is decided by it.
    pub made: u64,
    /// When this process took it on.
    pub queued: Instant,
    pub is_from_earlier_run: bool,
    /// See [`super::limits`].
    pub is_stuck: bool,
    pub refusals: u32,
    /// Why the master is to get an error in its place.
    pub excuse: Option<String>,
    /// Dropping this settles the entry's receipt.
    pub receipt: Option<oneshot::Sender<()>>,
}

impl Entry {
    pub fn new(member: Arc<Member>, lane: Lane, body: Body, size: usize) -> Self {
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
pub(super) struct Tally {
    pub count: usize,
    pub bytes: u64,
    pub unsaved_bytes: u64,
}

impl Tally {
    fn add(&mut self, entry: &Entry) {
        self.count += 1;
        self.bytes += entry.size;
        self.unsaved_bytes += entry.unsaved_bytes();
    }

    fn subtract(&mut self, entry: &Entry) {
        self.count -= 1;
        self.bytes -= entry.size;
        self.unsaved_bytes -= entry.unsaved_bytes();
    }
}

#[derive(Default)]
pub(super) struct Totals {
    pub moving: Tally,
    pub stuck: Tally,
    /// Only the ids that have a moving entry.
    pub moving_by_id: HashMap<Arc<str>, Tally>,
}

impl Totals {
    pub fn add(&mut self, entry: &Entry) {
        if entry.is_stuck {
            return self.stuck.add(entry);
        }
        self.moving.add(entry);
        self.moving_by_id.entry(entry.member.shared_id()).or_default().add(entry);
    }

    pub fn subtract(&mut self, entry: &Entry) {
        if entry.is_stuck {
            return self.stuck.subtract(entry);
        }
        self.moving.subtract(entry);
        if let Slot::Occupied(mut own) = self.moving_by_id.entry(entry.member.shared_id()) {
            own.get_mut().subtract(entry);
            if own.get().count == 0 {
                own.remove();
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.moving.bytes + self.stuck.bytes
    }
}

#[derive(Default)]
pub(super) struct State {
    pub entries: BTreeMap<u64, Entry>,
    /// A line is here exactly while it is ready, being sent or resting after a failure.
    pub lines: HashMap<LineKey, VecDeque<u64>>,
    pub ready: BTreeMap<Lane, VecDeque<Arc<str>>>,
    pub next_number: u64,
    /// Entries below this number have been through the saver.
    pub considered: u64,
    pub hurry: bool,
    pub totals: Totals,
    /// For each master, the first failure since it last took an entry.
    pub failing_since: Vec<Option<Instant>>,
    /// The masters that have been failing for too long.
    away: HashSet<usize>,
    /// The lines whose id a master turns away, whatever it sends.
    pub barred: HashSet<LineKey>,
    pub dropped: u64,
    pub loss: Option<String>,
    pub disk_fault: Option<String>,
}

impl State {
    pub fn new(masters: usize) -> Self {
        // Until a master has been reached, nothing says that it will be.
        Self { failing_since: vec![Some(Instant::now()); masters], ..Self::default() }
    }

    /// True if this made a line ready.
    pub fn add(&mut self, mut entry: Entry) -> bool {
        let number = self.next_number;
        self.next_number += 1;
        let key = (entry.lane, entry.member.shared_id());
        entry.is_stuck = self.is_stuck(&key);
        self.totals.add(&entry);
        let line = self.lines.entry(key);
        let new = matches!(line, Slot::Vacant(_));
        line.or_default().push_back(number);
        if new {
            self.ready.entry(entry.lane).or_default().push_back(entry.member.shared_id());
        }
        self.entries.insert(number, entry);
        new
    }

    pub fn remove(&mut self, number: u64) -> Option<Entry> {
        let entry = self.entries.remove(&number)?;
        self.totals.subtract(&entry);
        if let Body::Disk(place) = &entry.body {
            place.settle();
        }
        if let Some(line) = self.lines.get_mut(&(entry.lane, entry.member.shared_id()))
            && let Some(position) = line.iter().position(|other| *other == number)
        {
            line.remove(position);
        }
        Some(entry)
    }

    fn is_away(&self, lane: Lane) -> bool {
        match lane {
            Some(master) => self.away.contains(&master),
            None => self.away.len() == self.failing_since.len(),
        }
    }

    fn is_stuck(&self, key: &LineKey) -> bool {
        self.is_away(key.0) || self.barred.contains(key)
    }

    /// Notes whether a line's master turns its id away.
    pub fn set_barred(&mut self, key: &LineKey, is_barred: bool) {
        let changed = if is_barred { self.barred.insert(key.clone()) } else { self.barred.remove(key) };
        if changed {
            self.sort_line(key);
        }
    }

    pub fn note_failure(&mut self, master: usize) {
        self.failing_since[master].get_or_insert_with(Instant::now);
    }

    /// The master has taken an entry, or has been reached for the first time.
    pub fn note_success(&mut self, master: usize) {
        self.failing_since[master] = None;
        self.set_away(master, false);
    }

    pub fn set_away(&mut self, master: usize, is_away: bool) {
        let changed = if is_away { self.away.insert(master) } else { self.away.remove(&master) };
        if changed {
            let keys: Vec<_> = self.lines.keys().cloned().collect();
            for key in &keys {
                self.sort_line(key);
            }
        }
    }

    fn sort_line(&mut self, key: &LineKey) {
        let is_stuck = self.is_stuck(key);
        for number in self.lines.get(key).into_iter().flatten() {
            let Some(entry) = self.entries.get_mut(number) else { continue };
            self.totals.subtract(entry);
            entry.is_stuck = is_stuck;
            self.totals.add(entry);
        }
    }
}
