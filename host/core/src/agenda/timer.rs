//! The one timer of the fleet.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Agenda;
use crate::{Device, Fleet};

/// Times are the wall clock's, which may be set while the timer sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Timer {
    /// The device's address only keeps equal times apart.
    queue: Mutex<BTreeMap<(Timestamp, usize), Weak<Device>>>,
    earlier: Notify,
}

impl Timer {
    /// Moves a device to the time of its earliest entry.
    pub(super) fn place(&self, device: &Arc<Device>, agenda: &mut Agenda) {
        let address = Arc::as_ptr(device).addr();
        let due = agenda.slots.iter().filter_map(|slot| slot.due()).min();
        let mut queue = self.queue.lock();
        if let Some(old) = std::mem::replace(&mut agenda.queued, due) {
            queue.remove(&(old, address));
        }
        if let Some(due) = due {
            if queue.first_key_value().is_none_or(|((first, _), _)| due < *first) {
                self.earlier.notify_one();
            }
            queue.insert((due, address), Arc::downgrade(device));
        }
    }

    /// The first device that is due, or else how long to sleep.
    fn pop(&self) -> Result<Weak<Device>, Duration> {
        let mut queue = self.queue.lock();
        let first = queue.first_entry().ok_or(LONGEST_SLEEP)?;
        match Duration::try_from(first.key().0.duration_since(Timestamp::now())) {
            Ok(wait) if !wait.is_zero() => Err(wait.min(LONGEST_SLEEP)),
            _ => Ok(first.remove()),
        }
    }
}

impl Device {
    /// Intervals are real time, so they move with a clock that is set back.
    fn shift_intervals(self: &Arc<Self>, fleet: &Fleet, by: Duration) {
        let mut agenda = self.agenda.lock();
        for slot in agenda
            .slots
            .iter_mut()
            .filter(|slot| slot.timetable.as_ref().is_ok_and(|it| it.interval().is_some()))
        {
            slot.planned = slot
                .planned
                .and_then(|(meant, due)| meant.checked_sub(by).ok().zip(due.checked_sub(by).ok()));
        }
        fleet.timer.place(self, &mut agenda);
    }
}

impl Fleet {
    pub(crate) async fn keep_time(self: Arc<Self>) {
        let mut last = (Timestamp::now(), Instant::now());
        while !self.jobs.is_closed() {
            let (wall, steady) = std::mem::replace(&mut last, (Timestamp::now(), Instant::now()));
            let set_back = (last.1 - steady).as_secs_f64() - last.0.duration_since(wall).as_secs_f64();
            if set_back > 1.0 {
                self.devices()
                    .iter()
                    .for_each(|device| device.shift_intervals(&self, Duration::from_secs_f64(set_back)));
            }
            match self.timer.pop() {
                Ok(device) => {
                    device.upgrade().iter().for_each(|device| device.tick(&self));
                    tokio::task::coop::consume_budget().await;
                }
                Err(wait) => _ = tokio::time::timeout(wait, self.timer.earlier.notified()).await,
            }
        }
    }
}
