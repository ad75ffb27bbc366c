//! Moving entries to the spool, and finding them there after a restart.
//!
//! A record's body is two MessagePack maps: a label (`id`, `pki_dir`, `master`, `time`, `return`), then the
//! request. It holds no key or token, so it can be sent under any later session.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use proxyhost_types::{Value, map, msgpack};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::{Body, Entry, Outbox, State};
use crate::error::{Fault, Once, Outcome};
use crate::member::Member;
use crate::options::Options;
use crate::request::{Load, bytes, unix_time};
use crate::spool::{Place, Spool};

/// How long an entry may be in memory alone while its master seems well.
const GRACE: Duration = Duration::from_secs(1);
const DISK_RETRY: Duration = Duration::from_secs(2);
const SWEEP: Duration = Duration::from_secs(60);

fn split(body: &[u8]) -> Option<(Value, &[u8])> {
    let (label, used) = msgpack::decode_prefix(body).ok()??;
    Some((label, &body[used..]))
}

pub(super) fn read(place: &Place) -> Outcome<Load> {
    let unreadable =
        |why: &dyn std::fmt::Display| Fault::Refused(format!("it cannot be read from disk: {why}"));
    let body = place.read().map_err(|error| unreadable(&error))?;
    let (label, request) = split(&body).ok_or_else(|| unreadable(&"the file has changed"))?;
    Ok(Load {
        packed: Arc::new(request.to_vec()),
        is_return: label.get("return").is_some_and(Value::is_truthy),
    })
}

impl Outbox {
    /// Opens the queue, with whatever an earlier run left in it.
    pub fn open(options: &Arc<Options>) -> Result<Arc<Self>> {
        let mut state = State::default();
        let mut members = HashMap::new();
        let mut restore = |place: &Place, body: &[u8]| {
            let (label, request) = split(body)?;
            let id = label.get("id")?.as_str()?;
            let pki_dir = proxyhost_os::fs::path_from_bytes(bytes(&label, "pki_dir")?);
            let stand_in = || Member::new(id, pki_dir, None, options.masters.len());
            // If the entry's master has left the configuration, any other will do.
            let master = label.get("master").and_then(Value::as_str).filter(|_| !options.failover);
            Some(Entry {
                member: members.entry(id.to_owned()).or_insert_with(stand_in).clone(),
                lane: options.masters.iter().position(|address| Some(address.name.as_str()) == master),
                body: Body::Disk(place.clone()),
                size: request.len() as u64,
                made: label.get("time")?.as_i64()?.try_into().ok()?,
                queued: Instant::now(),
                refusals: 0,
                receipt: None,
            })
        };
        let spool = Spool::open(&options.queue_dir, options.queue_max_bytes, |found| {
            let entry = found.and_then(|(place, body)| {
                restore(&place, body).or_else(|| {
                    place.settle();
                    None
                })
            });
            match entry {
                Some(entry) => _ = state.add(entry),
                None => state.dropped += 1,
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
            reported: Once::default(),
        };
        outbox.expire();
        Ok(Arc::new(outbox))
    }

    /// Saves each entry when its time comes. Runs for ever.
    pub async fn keep_safe(self: &Arc<Self>) {
        loop {
            self.expire();
            let (oldest, hurry) = {
                let mut state = self.state.lock();
                let oldest = state.entries.range(state.considered..).next().map(|(_, entry)| entry.queued);
                (
                    oldest.or(state.reconsider.then(Instant::now)),
                    std::mem::take(&mut state.hurry) || state.reconsider,
                )
            };
            match oldest.map(|queued| GRACE.saturating_sub(queued.elapsed())) {
                None => _ = timeout(SWEEP, self.unsaved.notified()).await,
                Some(left) if !hurry && !left.is_zero() => _ = timeout(left, self.hurried.notified()).await,
                Some(_) if self.save().await => {}
                Some(_) => sleep(DISK_RETRY).await,
            }
        }
    }

    fn expire(&self) {
        let limit = unix_time().saturating_sub(self.options.queue_max_age.as_secs());
        let mut state = self.state.lock();
        while state.entries.values().next().is_some_and(|entry| entry.made < limit) {
            self.give_up_oldest(&mut state, "it waited longer than return_queue_max_age");
        }
    }

    /// Writes all that is only in memory. False if the disk failed; those entries still go if they can.
    pub async fn save(self: &Arc<Self>) -> bool {
        let outbox = self.clone();
        let written = tokio::task::spawn_blocking(move || outbox.write_all()).await;
        let fault = written.unwrap_or_else(|error| Err(error.into())).err().map(|error| {
            format!("cannot write the return queue in {}: {error}", self.options.queue_dir.display())
        });
        if let Some(fault) = fault.as_ref().filter(|fault| self.reported.is_news(fault)) {
            tracing::error!("{fault}; returns wait in memory, and will be lost if proxyhost stops");
        }
        let saved = fault.is_none();
        self.state.lock().disk_fault = fault;
        saved
    }

    /// Saves for the last time, and gives the number of entries that are not safe on disk.
    pub async fn save_finally(self: &Arc<Self>) -> usize {
        self.state.lock().reconsider = true;
        let saved = self.save().await;
        let state = self.state.lock();
        state.entries.values().filter(|entry| !saved || matches!(entry.body, Body::Memory(_))).count()
    }

    fn write_all(&self) -> std::io::Result<()> {
        let mut spool = self.spool.lock();
        let end = {
            let mut state = self.state.lock();
            if std::mem::take(&mut state.reconsider) {
                state.considered = 0;
            }
            state.next_number
        };
        while let Some((number, body)) = self.next_unsaved(end) {
            let place =
                self.make_room(&spool, number, body.len()).then(|| spool.append(&body)).transpose()?;
            let mut guard = self.state.lock();
            let state = &mut *guard;
            state.considered = number + 1;
            match (state.entries.get_mut(&number), place) {
                (Some(entry), Some(place)) => {
                    entry.body = Body::Disk(place);
                    state.unsaved_bytes -= entry.size;
                }
                // It was delivered meanwhile.
                (None, Some(place)) => place.settle(),
                (_, None) => {}
            }
        }
        self.state.lock().considered = end;
        spool.sync()
    }

    fn next_unsaved(&self, end: u64) -> Option<(u64, Vec<u8>)> {
        let state = self.state.lock();
        let (number, entry, load) =
            state.entries.range(state.considered..end).find_map(|(number, entry)| match &entry.body {
                Body::Memory(load) => Some((*number, entry, load.clone())),
                Body::Disk(_) => None,
            })?;
        let label = map! {
            "id" => entry.member.id(),
            "pki_dir" => Value::Bytes(entry.member.pki_dir.as_os_str().as_encoded_bytes().to_vec()),
            "master" => entry.lane.map(|master| &self.options.masters[master].name),
            "time" => entry.made,
            "return" => load.is_return,
        };
        drop(state);
        Some((number, [&msgpack::encode_map(&label)[..], &load.packed].concat()))
    }

    /// A stuck entry displaces the oldest stuck ones, so a master that is gone for good cannot fill the
    /// queue for ever. Nothing is given up for, or taken from, a master that is only busy.
    fn make_room(&self, spool: &Spool, number: u64, length: usize) -> bool {
        let (limit, cost) = (self.options.queue_max_bytes, Spool::cost(length));
        while spool.usage() + cost > limit {
            let mut state = self.state.lock();
            let displaces = cost <= limit && state.entries.get(&number).is_some_and(Entry::is_stuck);
            let mut older = state.entries.range(..if displaces { number } else { 0 });
            let oldest = older.find(|(_, entry)| entry.is_stuck() && matches!(entry.body, Body::Disk(_)));
            let Some((&oldest, _)) = oldest else {
                let why =
                    "A return or event does not fit in return_queue_max_bytes, and waits in memory only";
                if self.reported.is_news(why) {
                    tracing::warn!("{why}");
                }
                return false;
            };
            let why = format!("the return queue is full (return_queue_max_bytes is {limit})");
            self.give_up(&mut state, oldest, &why);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::Map;

    use super::*;
    use crate::options::tests::options;

    fn open(dir: &std::path::Path, opts: Map) -> Arc<Outbox> {
        Outbox::open(&Arc::new(options(dir, opts).unwrap())).unwrap()
    }

    fn push(outbox: &Outbox, jids: std::ops::Range<i64>) {
        let member = Member::new("sw1", "/pki".into(), None, 1);
        for jid in jids {
            outbox.push(&member, None, Load::new(map! { "cmd" => "_return", "jid" => jid }), false);
        }
    }

    fn saved_jids(outbox: &Outbox) -> Vec<i64> {
        let jid = |entry: &Entry| match &entry.body {
            Body::Disk(place) => msgpack::decode(&read(place).unwrap().packed).unwrap().get("jid")?.as_i64(),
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
        assert!(outbox.save().await);
        assert_eq!((outbox.health().length, outbox.health().dropped), (100, 0), "the master is only busy");
        outbox.set_aside(0);
        assert!(outbox.save().await);
        let health = outbox.health();
        assert!(outbox.spool.lock().usage() <= 2000);
        assert_eq!(health.length as u64 + health.dropped, 100);
        assert!(health.length > 10 && health.problem.unwrap().contains("return_queue_max_bytes is 2000"));
        drop(outbox);
        assert_eq!(saved_jids(&open(dir.path(), map! {})), (health.dropped as i64..100).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn the_last_save_uses_room_that_has_come_free_and_counts_the_rest() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! { "return_queue_max_bytes" => 2000 });
        push(&outbox, 0..100);
        assert!(outbox.save().await);
        let delivered = saved_jids(&outbox).len();
        (0..delivered).for_each(|number| drop(outbox.state.lock().remove(number as u64)));
        let lost = outbox.save_finally().await;
        let kept = saved_jids(&outbox).len();
        assert!(kept > 0);
        assert_eq!(delivered + kept + lost, 100);
    }

    #[tokio::test]
    async fn a_failing_disk_is_reported_and_loses_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! {});
        let queue = &outbox.options.queue_dir;
        std::fs::remove_dir_all(queue).unwrap();
        std::fs::write(queue, "in the way").unwrap();
        push(&outbox, 0..3);
        assert!(!outbox.save().await);
        assert!(outbox.health().problem.unwrap().starts_with("cannot write the return queue in "));
        std::fs::remove_file(queue).unwrap();
        assert!(outbox.save().await);
        assert_eq!((saved_jids(&outbox), outbox.health().problem), (vec![0, 1, 2], None));
    }

    #[test]
    fn an_entry_past_its_age_is_counted_as_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! { "return_queue_max_age" => 100 });
        push(&outbox, 0..2);
        outbox.state.lock().entries.get_mut(&0).unwrap().made -= 101;
        outbox.expire();
        assert_eq!((outbox.health().length, outbox.health().dropped), (1, 1));
    }
}
