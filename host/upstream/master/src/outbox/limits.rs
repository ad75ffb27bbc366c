//! What happens when the queue is full.
//!
//! An entry is *moving* while its master takes entries, however slowly. Too many of those hold jobs back, and
//! none is ever dropped. It is *stuck* once its master is away or has turned its id away. Those hold nothing
//! back, since that might last for days, and so they alone are given up.
//!
//! An id that fills the queue by itself holds back only its own jobs.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::state::{Body, Entry, State};
use super::{MAX_UNSAVED, Outbox};

/// A master that has failed, and then taken nothing for this long, is away. A shorter break loses nothing.
const PATIENCE: Duration = Duration::from_secs(10);
const REVIEW: Duration = Duration::from_secs(1);
/// The time between held jobs. Were they let go at once, all would start before one return could stop them.
const PACE: Duration = Duration::from_millis(1);

impl Outbox {
    /// Ends once the queue is not full of moving entries. Each of those is delivered or gets stuck in time.
    pub async fn room(&self, id: &str) {
        let mut is_full = self.is_full.subscribe();
        tokio::select! {
            biased;
            _ = is_full.wait_for(|is_full| !is_full) => {}
            () = self.filled_by_another(id) => {}
        }
    }

    /// As [`Outbox::room`], for a job that is yet to start. Those that had to wait go in order, one by one.
    pub async fn turn(&self, id: &str) {
        let was_full = *self.is_full.borrow();
        if !was_full && self.is_full.receiver_count() == 0 {
            return;
        }
        let mut is_full = self.is_full.subscribe();
        let _first_of_id = self.first_held.take(id).await;
        let in_line = async {
            let _first = self.held_jobs.lock().await;
            // One that only keeps its place behind others needs no pause, and the line would never end if it made one.
            let was_held = was_full || is_full.has_changed().unwrap_or(false);
            _ = is_full.wait_for(|is_full| !is_full).await;
            if was_held {
                sleep(PACE).await;
            }
        };
        tokio::select! {
            () = in_line => {}
            () = self.filled_by_another(id) => sleep(PACE).await,
        }
    }

    async fn filled_by_another(&self, id: &str) {
        let is_another = |filler: &Option<Arc<str>>| filler.as_deref().is_some_and(|filler| filler != id);
        _ = self.filled_by.subscribe().wait_for(is_another).await;
    }

    /// Whether the queue is full, and would be at most half full without this id.
    pub(super) fn is_filled_by(&self, state: &State, id: &str) -> bool {
        let (all, Some(own)) = (&state.totals.moving, state.totals.moving_by_id.get(id)) else {
            return false;
        };
        *self.is_full.borrow()
            && all.bytes - own.bytes <= self.options.queue_max_bytes / 2
            && all.count - own.count <= self.options.queue_max_entries / 2
            && all.unsaved_bytes - own.unsaved_bytes <= MAX_UNSAVED / 2
    }

    /// Notices masters that are away, and entries that are too old. Runs for ever.
    pub async fn keep_watch(&self) {
        loop {
            sleep(REVIEW).await;
            let mut state = self.state.lock();
            for master in 0..state.failing_since.len() {
                let is_away = state.failing_since[master].is_some_and(|since| since.elapsed() >= PATIENCE);
                state.set_away(master, is_away);
            }
            self.expire(&mut state);
            self.gauge(&state);
            let filler = state.totals.moving_by_id.keys().find(|id| self.is_filled_by(&state, id)).cloned();
            self.filled_by.send_if_modified(|old| std::mem::replace(old, filler.clone()) != filler);
        }
    }

    /// Ages are on the monotonic clock. The time of day may jump, and so the time before a start does not count.
    fn expire(&self, state: &mut State) {
        if state.totals.stuck.count == 0 {
            return;
        }
        let limit = self.options.queue_max_age;
        let old = state.entries.iter().take_while(|(_, entry)| entry.queued.elapsed() > limit);
        let numbers: Vec<_> = old.filter(|(_, entry)| entry.is_stuck).map(|(number, _)| *number).collect();
        for number in numbers {
            self.give_up(state, number, "it waited longer than return_queue_max_age");
        }
    }

    /// Gives up the oldest stuck entries, while there are too many or the disk has left too much in memory.
    pub(super) fn shed(&self) {
        let mut state = self.state.lock();
        let most = self.options.queue_max_entries;
        let mut from = 0;
        while state.totals.stuck.count > most
            && let Some((&number, _)) = state.entries.range(from..).find(|(_, entry)| entry.is_stuck)
        {
            let why = format!("the return queue is full (return_queue_max_entries is {most})");
            self.give_up(&mut state, number, &why);
            from = number;
        }
        let is_in_memory = |entry: &Entry| entry.is_stuck && matches!(entry.body, Body::Memory(_));
        from = 0;
        while state.totals.stuck.unsaved_bytes > MAX_UNSAVED
            && let Some((&number, _)) = state.entries.range(from..).find(|(_, entry)| is_in_memory(entry))
        {
            self.give_up(&mut state, number, "the return queue is full: 256 MiB wait in memory");
            from = number;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proxyhost_types::map;

    use super::super::tests::{open, push};
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_full_queue_holds_jobs_back_until_its_master_is_away() {
        for limit in [map! { "return_queue_max_bytes" => 100 }, map! { "return_queue_max_entries" => 5 }] {
            let dir = tempfile::tempdir().unwrap();
            let outbox = open(dir.path(), limit);
            let watcher = outbox.clone();
            tokio::spawn(async move { watcher.keep_watch().await });
            outbox.state.lock().note_success(0);
            assert!(outbox.turn("sw1").now_or_never().is_some());
            push(&outbox, 0..10);
            sleep(PATIENCE * 2).await;
            assert!(outbox.turn("sw1").now_or_never().is_none());
            outbox.set_aside(0);
            sleep(PATIENCE / 2).await;
            assert!(outbox.room("sw1").now_or_never().is_none());
            sleep(PATIENCE).await;
            assert!(outbox.turn("sw1").now_or_never().is_some());
        }
    }

    #[tokio::test(start_paused = true)]
    async fn an_id_that_fills_the_queue_alone_holds_back_only_its_own_jobs() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! { "return_queue_max_entries" => 6 });
        let watcher = outbox.clone();
        tokio::spawn(async move { watcher.keep_watch().await });
        outbox.state.lock().note_success(0);
        let starts = async |id| tokio::time::timeout(REVIEW * 3, outbox.turn(id)).await.is_ok();
        push(&outbox, 0..10);
        assert_eq!((starts("sw1").await, starts("sw2").await), (false, true));
        let second = crate::member::Member::new("sw2", "/pki".into(), None, 1);
        for _ in 0..4 {
            outbox.push(&second, None, crate::load::Load::new(map! { "cmd" => "_return" }), false);
        }
        assert_eq!((starts("sw3").await, starts("sw1").await), (false, false));
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_stuck_entry_expires_and_not_by_the_time_of_day() {
        let dir = tempfile::tempdir().unwrap();
        let outbox = open(dir.path(), map! { "return_queue_max_age" => 100 });
        push(&outbox, 0..1);
        sleep(Duration::from_secs(101)).await;
        push(&outbox, 1..2);
        let mut state = outbox.state.lock();
        state.entries.get_mut(&1).unwrap().made = 0;
        outbox.expire(&mut state);
        assert_eq!(state.dropped, 0);
        state.set_away(0, true);
        outbox.expire(&mut state);
        assert_eq!((state.entries.keys().collect::<Vec<_>>(), state.dropped), (vec![&1], 1));
    }
}
