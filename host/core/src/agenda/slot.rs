//! One entry's place in time.

use std::sync::Arc;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use proxyhost_timetable::Timetable;
use proxyhost_types::{Map, Result};

use super::entries::Timed;

/// An entry by its name, with its times or what is wrong with them.
pub(super) struct Wanted {
    pub name: String,
    pub entry: Map,
    pub timetable: Result<Timetable>,
}

/// A device's steady share of a span that grows with the fleet, so that intervals do not all start together.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub phase: f64,
    pub span: Duration,
}

pub(super) struct Slot {
    pub list: Timed,
    pub name: String,
    pub entry: Map,
    pub timetable: Result<Timetable>,
    /// The next regular time, and the same after its splay.
    planned: Option<(Timestamp, Timestamp)>,
    /// The next irregular one.
    extra: Option<Timestamp>,
    /// When `run_on_start` is due.
    first: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub skipped: Option<&'static str>,
    /// Each run holds a clone, so this counts them.
    pub running: Arc<()>,
}

impl Slot {
    /// An entry whose timing is unchanged keeps the place that it had `before`.
    pub fn new(list: Timed, wanted: Wanted, before: Option<Self>, now: &Zoned, spread: Spread) -> Self {
        let Wanted { name, entry, timetable } = wanted;
        let extra = timetable.as_ref().ok().and_then(|timetable| timetable.extra_after(now));
        let interval = timetable.as_ref().ok().and_then(Timetable::interval);
        let delay = spread.span.min(interval.unwrap_or(spread.span)).mul_f64(spread.phase);
        let start = now.checked_add(delay).unwrap_or_else(|_| now.clone());
        let keeps_place = before.as_ref().is_some_and(
            |before| matches!((&before.timetable, &timetable), (Ok(old), Ok(new)) if old.has_trigger_of(new)),
        );
        let mut slot = match before {
            Some(before) => Self { entry, timetable, extra, ..before },
            None => {
                let runs_on_start = list == Timed::Beacons || entry.read("run_on_start") == Ok(Some(true));
                let first = if timetable.is_ok() && runs_on_start { Some(start.timestamp()) } else { None };
                Self {
                    list,
                    name,
                    entry,
                    timetable,
                    planned: None,
                    extra,
                    first,
                    last_run: None,
                    skipped: None,
                    running: Arc::default(),
                }
            }
        };
        if !keeps_place {
            slot.plan(if interval.is_some() { &start } else { now });
        }
        slot
    }

    pub fn is(&self, list: Timed, name: &str) -> bool {
        self.list == list && self.name == name
    }

    pub fn due(&self) -> Option<Timestamp> {
        [self.planned.map(|(_, due)| due), self.extra, self.first].into_iter().flatten().min()
    }

    /// Moves on to the next run. It gives the time that this one was meant for, unless it is `run_on_start`'s.
    pub fn advance(&mut self, now: &Zoned) -> Option<Zoned> {
        let (zone, time) = (now.time_zone(), now.timestamp());
        if self.first.take_if(|first| *first <= time).is_some() {
            return None;
        }
        if let Some(extra) = self.extra.filter(|extra| *extra <= time) {
            self.extra = self.timetable.as_ref().ok().and_then(|timetable| timetable.extra_after(now));
            return Some(extra.to_zoned(zone.clone()));
        }
        let meant = self.planned.map_or(time, |(meant, _)| meant).to_zoned(zone.clone());
        self.plan(&meant);
        // Runs that were missed, as in a suspend, are not made up for.
        if self.planned.is_some_and(|(next, _)| next <= time) {
            self.plan(now);
        }
        Some(meant)
    }

    fn plan(&mut self, from: &Zoned) {
        let timetable = self.timetable.as_ref().ok();
        self.planned = timetable.and_then(|timetable| {
            let time = timetable.next_after(from)?;
            Some((time, time.checked_add(timetable.splay()).ok()?))
        });
    }

    /// It has no more regular runs.
    pub fn end(&mut self) {
        self.planned = None;
    }

    /// Intervals are real time, so they move with a clock that is set back.
    pub fn shift_interval(&mut self, by: Duration) {
        if self.timetable.as_ref().is_ok_and(|timetable| timetable.interval().is_some()) {
            self.planned = self
                .planned
                .and_then(|(meant, due)| meant.checked_sub(by).ok().zip(due.checked_sub(by).ok()));
        }
    }
}
