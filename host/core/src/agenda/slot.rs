//! One entry's place in time.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp, Zoned};
use proxyhost_timetable::Timetable;
use proxyhost_types::{Map, Result};

use super::entries::Timed;

/// After a step back of the clock that is no longer than this, no time is run twice.
const SLIGHT_STEP: Duration = Duration::from_secs(60);
/// A longer step means that the clock was wrong, so what it showed before no longer counts. cron has the same bound.
const LARGE_STEP: Duration = Duration::from_secs(3 * 3600);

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
    /// When a deferred call's delay ends, if a step of the clock has moved that beyond the time in its record.
    delay_ends: Option<Timestamp>,
    /// The next irregular one.
    extra: Option<Timestamp>,
    /// When `run_on_start` is due.
    first: Option<Timestamp>,
    /// From the first to the last of the times that it has come for.
    served: Option<RangeInclusive<Timestamp>>,
    /// Those of them that come again, because the clock was set back, and are then passed over.
    passed_over: Option<RangeInclusive<Timestamp>>,
    pub last_run: Option<Timestamp>,
    pub skipped: Option<&'static str>,
    /// Each run holds a clone, so this counts them.
    pub running: Arc<()>,
}

impl Slot {
    /// An entry whose timing is unchanged keeps the place that it had `before`.
    pub fn new(list: Timed, wanted: Wanted, before: Option<Self>, now: &Zoned, spread: Spread) -> Self {
        let Wanted { name, entry, timetable } = wanted;
        let interval = timetable.as_ref().ok().and_then(Timetable::interval);
        let delay = spread.span.min(interval.unwrap_or(spread.span)).mul_f64(spread.phase);
        let start = now.checked_add(delay).unwrap_or_else(|_| now.clone());
        let keeps_place = before.as_ref().is_some_and(
            |before| matches!((&before.timetable, &timetable), (Ok(old), Ok(new)) if old.has_trigger_of(new)),
        );
        let mut slot = match before {
            Some(before) => Self { entry, timetable, ..before },
            None => {
                let runs_on_start = list == Timed::Beacons || entry.read("run_on_start") == Ok(Some(true));
                let first = if timetable.is_ok() && runs_on_start { Some(start.timestamp()) } else { None };
                Self {
                    list,
                    name,
                    entry,
                    timetable,
                    planned: None,
                    delay_ends: None,
                    extra: None,
                    first,
                    served: None,
                    passed_over: None,
                    last_run: None,
                    skipped: None,
                    running: Arc::default(),
                }
            }
        };
        if !keeps_place {
            (slot.served, slot.passed_over) = (None, None);
            slot.plan(if interval.is_some() { &start } else { now });
        }
        slot.plan_extra(now);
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
            if self.overdue_interval().is_some() {
                self.note_served(time);
                self.plan(now);
            }
            return None;
        }
        if let Some(extra) = self.extra.filter(|extra| *extra <= time) {
            self.note_served(extra);
            self.plan_extra(now);
            return Some(extra.to_zoned(zone.clone()));
        }
        let meant = self.planned.map_or(time, |(meant, _)| meant);
        self.note_served(meant);
        // The clock may have been set back during the splay.
        self.plan(&meant.min(time).to_zoned(zone.clone()));
        // Runs that were missed, as in a suspend, are not made up for.
        if self.planned.is_some_and(|(next, _)| next <= time) {
            self.plan(now);
        }
        Some(meant.to_zoned(zone.clone()))
    }

    fn note_served(&mut self, time: Timestamp) {
        let (first, last) = self.served.take().map_or((time, time), RangeInclusive::into_inner);
        self.served = Some(first.min(time)..=last.max(time));
    }

    fn overdue_interval(&self) -> Option<Duration> {
        self.timetable.as_ref().ok()?.overdue_interval()
    }

    fn plan(&mut self, from: &Zoned) {
        let next = match self.overdue_interval() {
            // A call that has been due stays due, whatever the clock says.
            Some(interval) if self.served.is_some() => from.timestamp().checked_add(interval).ok(),
            _ => self.next_new(from, Timetable::next_after),
        };
        self.delay_ends = None;
        let splay = self.timetable.as_ref().map_or(Duration::ZERO, Timetable::splay);
        self.planned = next.and_then(|time| Some((time, time.checked_add(splay).ok()?)));
    }

    fn plan_extra(&mut self, from: &Zoned) {
        self.extra = self.next_new(from, Timetable::extra_after);
    }

    fn plan_extra_unless_due(&mut self, now: &Zoned) {
        if self.extra.is_none_or(|extra| extra > now.timestamp()) {
            self.plan_extra(now);
        }
    }

    /// The next time that `next` gives, and that is not to be passed over.
    fn next_new(&self, from: &Zoned, next: fn(&Timetable, &Zoned) -> Option<Timestamp>) -> Option<Timestamp> {
        let timetable = self.timetable.as_ref().ok()?;
        let time = next(timetable, from)?;
        match &self.passed_over {
            Some(times) if times.contains(&time) => {
                next(timetable, &times.end().to_zoned(from.time_zone().clone()))
            }
            _ => Some(time),
        }
    }

    /// It has no more regular runs.
    pub fn end(&mut self) {
        self.planned = None;
    }

    /// The clock has jumped by `step`, and now shows `now`.
    pub fn follow_clock(&mut self, step: SignedDuration, now: &Zoned) {
        let Ok(timetable) = &self.timetable else { return };
        let shift = |time: Timestamp| time.checked_add(step).unwrap_or(time);
        self.first = self.first.map(shift);
        if timetable.interval().is_some() {
            self.planned = self.planned.map(|(meant, due)| (shift(meant), shift(due)));
            self.plan_extra_unless_due(now);
        } else if timetable.overdue_interval().is_some() {
            // A call waits for a length of time too, but not beyond the time in its record, which others go by.
            let latest = timetable.next_after(now).unwrap_or(Timestamp::MAX);
            self.delay_ends = self.planned.map(|(_, due)| shift(self.delay_ends.unwrap_or(due)));
            self.planned = self.delay_ends.map(|end| (end.min(latest), end.min(latest)));
        } else if step.is_negative() {
            self.go_back(step, now);
        } else if step.unsigned_abs() > LARGE_STEP {
            self.plan(now);
            self.plan_extra(now);
        }
    }

    fn go_back(&mut self, step: SignedDuration, now: &Zoned) {
        let by_old_clock = now.timestamp().checked_sub(step).unwrap_or(Timestamp::MAX);
        let in_splay = self.planned.filter(|(meant, due)| meant < due && *meant <= by_old_clock);
        if let Some((meant, _)) = in_splay {
            self.note_served(meant);
        }
        // An entry that comes all the time must not fall silent for much longer than it does anyway.
        let rhythm = self.timetable.as_ref().ok().and_then(|timetable| timetable.rhythm(now));
        if step.unsigned_abs() > rhythm.map_or(LARGE_STEP, |rhythm| rhythm.clamp(SLIGHT_STEP, LARGE_STEP)) {
            self.served = None;
        }
        self.passed_over = self.served.clone();
        match in_splay {
            Some((meant, due)) => self.planned = Some((meant, due.checked_add(step).unwrap_or(due))),
            // It is due by either clock, as when the step is only noticed at the time of the run.
            None if self.planned.is_some_and(|(_, due)| due <= now.timestamp()) => {}
            None => self.plan(now),
        }
        self.plan_extra_unless_due(now);
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use proxyhost_types::{list, map};

    use super::*;

    /// One entry, on a clock that the test turns.
    struct Bench {
        slot: Slot,
        now: Zoned,
    }

    impl Bench {
        fn new(entry: Map, start: &str) -> Self {
            let now = TimeZone::UTC.to_zoned(format!("2027-01-10T{start}").parse().unwrap()).unwrap();
            Self { slot: Self::slot(entry, None, &now), now }
        }

        fn slot(entry: Map, before: Option<Slot>, now: &Zoned) -> Slot {
            let wanted =
                Wanted { name: "job".into(), timetable: Timetable::parse(&entry, &Map::new()), entry };
            Slot::new(Timed::Schedule, wanted, before, now, Spread { phase: 0.0, span: Duration::ZERO })
        }

        /// What the clock shows at each run.
        fn wait(&mut self, time: &str) -> Vec<String> {
            let (end, mut runs) = (&self.now + time.parse::<SignedDuration>().unwrap(), Vec::new());
            while let Some(due) = self.slot.due().filter(|due| *due <= end.timestamp()) {
                self.now = due.max(self.now.timestamp()).to_zoned(TimeZone::UTC);
                self.slot.advance(&self.now);
                runs.push(self.now.strftime("%d %T").to_string());
            }
            self.now = end;
            runs
        }

        /// The entry is then planned again, as after a refresh of pillar.
        fn set(mut self, step: &str) -> Self {
            let step = step.parse().unwrap();
            let now = &self.now + step;
            self.slot.follow_clock(step, &now);
            Self { slot: Self::slot(self.slot.entry.clone(), Some(self.slot), &now), now }
        }
    }

    /// The runs during `after`, when the clock is set once `before` has passed since `start`.
    fn runs(entry: Map, [start, before, step, after]: [&str; 4]) -> Vec<String> {
        let mut bench = Bench::new(entry, start);
        bench.wait(before);
        bench.set(step).wait(after)
    }

    #[test]
    fn a_slight_step_back_runs_no_time_twice() {
        assert_eq!(runs(map! { "cron" => "* * * * *" }, ["11:59:30", "40s", "-30s", "90s"]), ["10 12:01:00"]);
        assert_eq!(runs(map! { "cron" => "0 * * * *" }, ["11:59:30", "5m", "-20m", "90m"]), ["10 13:00:00"]);
    }

    #[test]
    fn a_frequent_entry_goes_on_by_the_new_clock() {
        let entry = map! { "cron" => "*/5 * * * *" };
        assert_eq!(runs(entry, ["10:00:30", "2h", "-1h", "10m"]), ["10 11:05:00", "10 11:10:00"]);
    }

    #[test]
    fn a_set_time_comes_once_unless_the_clock_was_far_out() {
        for entry in [map! { "cron" => "0 3 * * *" }, map! { "when" => "3am" }] {
            assert_eq!(runs(entry.clone(), ["02:00", "90m", "-2h", "26h"]), ["11 03:00:00"]);
            assert_eq!(runs(entry.clone(), ["02:00", "90m", "-120h", "24h"]), ["06 03:00:00"]);
            // It had not come before the step.
            assert_eq!(runs(entry, ["03:10", "10m", "-1h", "1h"]), ["10 03:00:00"]);
        }
    }

    #[test]
    fn a_time_that_is_jumped_over_is_made_up_for_once_unless_the_clock_was_far_out() {
        let entry = map! { "when" => list!["3am", "3:10am"] };
        assert_eq!(runs(entry.clone(), ["02:00", "0s", "2h", "1h"]), ["10 04:00:00"]);
        assert_eq!(runs(entry, ["02:00", "0s", "12h", "13h"]), ["11 03:00:00"]);
    }

    #[test]
    fn a_step_that_is_noticed_at_the_time_of_a_run_does_not_drop_it() {
        let mut bench = Bench::new(map! { "cron" => "0 3 * * *" }, "02:00");
        bench.now = &bench.now + SignedDuration::from_secs(3602);
        assert_eq!(bench.set("-2s").wait("1s"), ["10 03:00:00"]);
    }

    #[test]
    fn intervals_and_splays_keep_their_length() {
        assert_eq!(runs(map! { "minutes" => 10 }, ["12:00", "4m", "-5h", "10m"]), ["10 07:10:00"]);
        assert_eq!(runs(map! { "minutes" => 10 }, ["12:00", "4m", "5h", "10m"]), ["10 17:10:00"]);
        let splayed = map! { "cron" => "0 3 * * *", "splay" => map! { "start" => 600, "end" => 600 } };
        assert_eq!(runs(splayed.clone(), ["02:59", "5m", "-1h", "3h"]), ["10 02:10:00"]);
        assert_eq!(runs(splayed, ["02:59", "5m", "-120h", "25h"]), ["05 03:10:00", "06 03:10:00"]);
    }

    #[test]
    fn a_deferred_call_comes_after_its_delay_and_then_keeps_coming() {
        let call = map! { "due" => "2027-01-10T12:05:00Z" };
        assert_eq!(runs(call.clone(), ["12:00", "4m", "-1h", "65s"]), ["10 11:05:00", "10 11:05:05"]);
        assert_eq!(runs(call.clone(), ["12:00", "6m", "-1h", "10s"]), ["10 11:06:05", "10 11:06:10"]);
        assert_eq!(runs(call.clone(), ["12:00", "0s", "5h", "5s"]), ["10 17:00:05"]);
        assert_eq!(Bench::new(call.clone(), "11:00").set("1h").set("-1h").wait("65m"), ["10 12:05:00"]);
        assert_eq!(Bench::new(call, "12:00").set("-5h").set("5h").wait("5m"), ["10 12:05:00"]);
        let guard = map! { "due" => "2027-01-10T12:05:00Z", "run_on_start" => true };
        assert_eq!(Bench::new(guard, "09:00").wait("10s"), ["10 09:00:00", "10 09:00:05", "10 09:00:10"]);
    }
}
