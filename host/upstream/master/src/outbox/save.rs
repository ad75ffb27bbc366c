//! Moving entries to the spool, and finding them there after a restart.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use proxyhost_types::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::state::{Body, Entry, State};
use super::{Outbox, record};
use crate::error::Once;
use crate::member::Member;
use crate::options::Options;
use crate::spool::{Place, Spool};

/// How long an entry may be in memory alone while its master seems well.
const GRACE: Duration = Duration::from_secs(1);
/// The wait after the disk has failed, or the queue's files were full.
const DISK_RETRY: Duration = Duration::from_secs(2);

/// How much of what is in memory a save writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    WhatFits,
    /// The process is ending, and files that are over their limit for a while are better than a loss.
    All,
}

impl Outbox {
    /// Opens the queue, with whatever an earlier run left in it.
    pub fn open(options: &Arc<Options>) -> Result<Arc<Self>> {
        let mut state = State::new(options.masters.len());
        let mut members = HashMap::new();
        let mut restore = |place: &Place, body: &[u8]| {
            let (label, request) = record::split(body)?;
            let (id, pki_dir) = record::sender(&label)?;
            let stand_in = || Member::new(&id, pki_dir, None, options.masters.len());
            // If the entry's master has left the configuration, any other will do.
            let master = if options.failover { None } else { label.get("master").and_then(Value::as_str) };
            let member = members.entry(id.clone()).or_insert_with(stand_in).clone();
            let lane = options.masters.iter().position(|address| Some(address.name.as_str()) == master);
            Some(Entry::new(member, lane, Body::Disk(place.clone()), request.len()))
        };
        let spool = Spool::open(&options.queue_dir, options.queue_max_bytes, |found| {
            let Some((place, body)) = found else {
                state.dropped += 1;
                return;
            };
            match restore(&place, body) {
                Some(entry) => _ = state.add(entry),
                None => {
                    place.settle();
                    state.dropped += 1;
                }
            }
        })?;
        state.considered = state.next_number;
        if !state.entries.is_empty() {
            tracing::info!(
                "{} returns and events from an earlier run wait for the master",
                state.entries.len()
            );
        }
        let outbox = Self {
            options: options.clone(),
            state: Mutex::new(state),
            spool: Mutex::new(spool),
            work: options.masters.iter().map(|_| Notify::new()).collect(),
            unsaved: Notify::new(),
            hurried: Notify::new(),
            is_full: watch::Sender::new(false),
            filled_by: watch::Sender::new(None),
            first_held: proxyhost_fair::Pool::new(usize::MAX, 1),
            held_jobs: tokio::sync::Mutex::default(),
            reported: Once::default(),
        };
        outbox.gauge(&outbox.state.lock());
        Ok(Arc::new(outbox))
    }

    /// Saves each entry when its time comes. Runs for ever.
    pub async fn keep_safe(self: &Arc<Self>) {
        loop {
            let (oldest, hurry) = {
                let mut state = self.state.lock();
                let oldest = state.entries.range(state.considered..).next().map(|(_, entry)| entry.queued);
                (oldest, std::mem::take(&mut state.hurry))
            };
            match oldest.map(|queued| GRACE.saturating_sub(queued.elapsed())) {
                None => _ = timeout(DISK_RETRY, self.unsaved.notified()).await,
                Some(left) if !hurry && !left.is_zero() => {
                    _ = timeout(left, self.hurried.notified()).await;
                    continue;
                }
                Some(_) if self.save(Extent::WhatFits).await => {}
                Some(_) => {
                    self.shed();
                    sleep(DISK_RETRY).await;
                    continue;
                }
            }
            self.shed();
        }
    }

    /// Writes what is only in memory. False if the disk failed or the files are full; the rest still goes if it can.
    async fn save(self: &Arc<Self>, extent: Extent) -> bool {
        let outbox = self.clone();
        let written = tokio::task::spawn_blocking(move || outbox.write(extent)).await;
        let written = written.unwrap_or_else(|error| Err(error.into()));
        let fault = written.as_ref().err().map(|error| {
            format!("cannot write the return queue in {}: {error}", self.options.queue_dir.display())
        });
        if let Some(fault) = &fault
            && self.reported.is_news(fault)
        {
            tracing::error!("{fault}; returns wait in memory, and will be lost if proxyhost stops");
        }
        self.state.lock().disk_fault = fault;
        written.unwrap_or(false)
    }

    /// Saves for the last time, and gives the number of entries that are not safe on disk.
    pub async fn save_finally(self: &Arc<Self>) -> usize {
        let saved = self.save(Extent::All).await;
        let state = self.state.lock();
        state.entries.values().filter(|entry| !saved || matches!(entry.body, Body::Memory(_))).count()
    }

    /// False if it stopped at an entry for which there is no room yet, so that the files stay in order.
    fn write(&self, extent: Extent) -> std::io::Result<bool> {
        let mut spool = self.spool.lock();
        let end = {
            let mut state = self.state.lock();
            if extent == Extent::All {
                state.considered = 0;
            }
            state.next_number
        };
        while let Some((number, body)) = self.next_unsaved(end) {
            if extent == Extent::WhatFits {
                if Spool::cost(body.len()) > self.options.queue_max_bytes {
                    self.leave_in_memory(number);
                    continue;
                }
                if !self.make_room(&spool, number, body.len()) {
                    return spool.sync().map(|()| false);
                }
            }
            let place = spool.append(&body)?;
            self.note_saved(number, place);
        }
        self.state.lock().considered = end;
        spool.sync().map(|()| true)
    }

    fn leave_in_memory(&self, number: u64) {
        self.state.lock().considered = number + 1;
        let why = "A return or event is larger than return_queue_max_bytes, and waits in memory only";
        if self.reported.is_news(why) {
            tracing::warn!("{why}");
        }
    }

    fn note_saved(&self, number: u64, place: Place) {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        state.considered = number + 1;
        let Some(entry) = state.entries.get_mut(&number) else {
            // It was delivered meanwhile.
            return place.settle();
        };
        state.totals.subtract(entry);
        entry.body = Body::Disk(place);
        state.totals.add(entry);
        self.gauge(state);
    }

    fn next_unsaved(&self, end: u64) -> Option<(u64, Vec<u8>)> {
        let state = self.state.lock();
        let (number, entry, load) =
            state.entries.range(state.considered..end).find_map(|(number, entry)| match &entry.body {
                Body::Memory(load) => Some((*number, entry, load.clone())),
                Body::Disk(_) => None,
            })?;
        let label = record::label(entry, &load, &self.options);
        drop(state);
        Some((number, record::join(&label, &load)))
    }

    /// A stuck entry displaces the oldest stuck ones, so a master that is gone for good cannot fill the
    /// queue for ever. Nothing is given up for, or taken from, a master that is only busy.
    fn make_room(&self, spool: &Spool, number: u64, length: usize) -> bool {
        let (limit, cost) = (self.options.queue_max_bytes, Spool::cost(length));
        while spool.usage() + cost > limit {
            let mut state = self.state.lock();
            if !state.entries.get(&number).is_some_and(|entry| entry.is_stuck) {
                return false;
            }
            let mut older = state.entries.range(..number);
            let oldest = older.find(|(_, entry)| entry.is_stuck && matches!(entry.body, Body::Disk(_)));
            let Some((&oldest, _)) = oldest else { return false };
            let why = format!("the return queue is full (return_queue_max_bytes is {limit})");
            self.give_up(&mut state, oldest, &why);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{map, msgpack};

    use super::super::tests::{open, push};
    use super::*;

    fn saved_jids(outbox: &Outbox) -> Vec<i64> {
        let jid = |entry: &Entry| match &entry.body {
            Body::Disk(place) => {
                msgpack::decode(&record::read(place).unwrap().packed).unwrap().get("jid")?.as_i64()
            }
            Body::Memory(_) => None,
        };
        outbox.state.lock().entries.values().filter_map(jid).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn an_entry_is_written_only_after_its_grace() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! {});
        let saver = outbox.clone();
        tokio::spawn(async move { saver.keep_safe().await });
        push(&outbox, 0..2);
        sleep(GRACE / 2).await;
        assert_eq!(outbox.spool.lock().usage(), 0);
        sleep(GRACE).await;
        assert_eq!(saved_jids(&outbox), [0, 1]);
    }

    #[tokio::test]
    async fn a_full_queue_keeps_the_newest_and_says_so() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! { "return_queue_max_bytes" => 2000 });
        push(&outbox, 0..100);
        assert!(!outbox.save(Extent::WhatFits).await);
        assert_eq!((outbox.health().length, outbox.health().dropped), (100, 0), "the master is only busy");
        outbox.state.lock().set_away(0, true);
        assert!(outbox.save(Extent::WhatFits).await);
        let health = outbox.health();
        assert!(outbox.spool.lock().usage() <= 2000);
        assert_eq!(health.length as u64 + health.dropped, 100);
        assert!(health.length > 10 && health.problem.unwrap().contains("return_queue_max_bytes is 2000"));
        drop(outbox);
        assert_eq!(saved_jids(&open(dir.path(), map! {})), (health.dropped as i64..100).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn the_last_save_keeps_what_does_not_fit() {
        let dir = tempfile::tempdir().unwrap();
        let limit = map! { "return_queue_max_bytes" => 2000 };
        let outbox = open(dir.path(), limit.clone());
        push(&outbox, 0..100);
        assert!(!outbox.save(Extent::WhatFits).await);
        assert_eq!(outbox.save_finally().await, 0);
        drop(outbox);
        assert_eq!(saved_jids(&open(dir.path(), limit)), (0..100).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn a_failing_disk_is_reported_and_loses_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! {});
        let queue = &outbox.options.queue_dir;
        std::fs::remove_dir_all(queue).unwrap();
        std::fs::write(queue, "in the way").unwrap();
        push(&outbox, 0..3);
        assert!(!outbox.save(Extent::WhatFits).await);
        assert!(outbox.health().problem.unwrap().starts_with("cannot write the return queue in "));
        std::fs::remove_file(queue).unwrap();
        assert!(outbox.save(Extent::WhatFits).await);
        assert_eq!((saved_jids(&outbox), outbox.health().problem), (vec![0, 1, 2], None));
    }
}
