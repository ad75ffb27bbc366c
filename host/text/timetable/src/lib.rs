//! Works out when an entry of Salt's schedule is due. It reads no clock and runs nothing.

mod moment;

use std::time::Duration;

use croner::Cron;
use jiff::{Timestamp, Zoned};
use proxyhost_types::{Error, FromValue, Map, Result, Value};

pub use moment::Moment;

pub const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
pub const UNITS: [(&str, u32); 4] = [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400)];
const OVERDUE_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(100 * 365 * 86_400);

/// The timing keys of one entry.
#[derive(Clone, Debug, Default)]
pub struct Timetable {
    trigger: Trigger,
    /// The least and the most delay.
    splay: (Duration, Duration),
    /// With whether it is inverted.
    range: Option<(Window, bool)>,
    skip: Option<Window>,
    run_after_skip: bool,
    after: Option<Moment>,
    until: Option<Moment>,
    /// From `schedule.skip_job` and `postpone_job`.
    skip_explicit: Vec<Moment>,
    run_explicit: Vec<Moment>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Trigger {
    /// It runs only at the start, or when asked.
    #[default]
    Never,
    Every(Duration),
    /// With whether it names its hours and minutes, and has no `*` for either.
    Cron(Box<Cron>, bool),
    At(Vec<Moment>),
    /// From this time on, however long ago it was, for as long as the entry stays.
    Due(Timestamp),
}

#[derive(Clone, Debug)]
struct Window {
    start: Moment,
    end: Moment,
}

impl Window {
    fn parse(entry: &Map, key: &str) -> Result<Option<Self>> {
        let Some(range) = entry.read::<Map>(key)?.filter(|range| !range.is_empty()) else { return Ok(None) };
        let edge = |name| match range.get(name) {
            Some(value) => Moment::parse(value).map_err(|error| error.context(format!("{key}:{name}"))),
            None => Err(Error::invocation(format!("'{key}' needs a start and an end"))),
        };
        Ok(Some(Self { start: edge("start")?, end: edge("end")? }))
    }

    /// Open if it has started since it last ended, so a window may span midnight or a weekend.
    fn holds(&self, now: &Zoned) -> bool {
        let ended = now.checked_sub(Duration::from_secs(1)).ok().and_then(|before| self.end.last_by(&before));
        self.start.last_by(now) > ended
    }
}

impl Timetable {
    /// `whens` gives names to times, as the pillar and the grain of that name do.
    pub fn parse(entry: &Map, whens: &Map) -> Result<Self> {
        let moment = |key| {
            entry
                .read::<Value>(key)?
                .map(|it| Moment::parse(&it).map_err(|error| error.context(key)))
                .transpose()
        };
        let explicit = |key| {
            let one = |mut item: Map| formatted(&item.take::<String>("time")?, item.take("time_fmt")?);
            entry.read::<Vec<Map>>(key)?.unwrap_or_default().into_iter().map(one).collect::<Result<Vec<_>>>()
        };
        let inverted = entry.lookup("range:invert", ":").is_some_and(Value::is_truthy);
        Ok(Self {
            trigger: trigger(entry, whens)?,
            splay: splay(entry)?,
            range: Window::parse(entry, "range")?.map(|window| (window, inverted)),
            skip: Window::parse(entry, "skip_during_range")?,
            run_after_skip: entry.read("run_after_skip_range")?.unwrap_or(false),
            after: moment("after")?,
            until: moment("until")?,
            skip_explicit: explicit("skip_explicit")?,
            run_explicit: explicit("run_explicit")?,
        })
    }

    pub fn every(interval: Duration) -> Self {
        Self {
            trigger: Trigger::Every(interval.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)),
            ..Self::default()
        }
    }

    pub fn interval(&self) -> Option<Duration> {
        if let Trigger::Every(interval) = self.trigger { Some(interval) } else { None }
    }

    /// How often it comes once its time has come, if it then keeps coming.
    pub fn overdue_interval(&self) -> Option<Duration> {
        matches!(self.trigger, Trigger::Due(_)).then_some(OVERDUE_INTERVAL)
    }

    /// The time between its next two runs, if it is a `cron` that has a `*` for its hours or its minutes.
    pub fn rhythm(&self, now: &Zoned) -> Option<Duration> {
        let Trigger::Cron(_, false) = self.trigger else { return None };
        let next = self.next_after(now)?;
        let after_next = self.next_after(&next.to_zoned(now.time_zone().clone()))?;
        after_next.duration_since(next).try_into().ok()
    }

    /// Whether the two come at the same regular times, whatever else differs.
    pub fn has_trigger_of(&self, other: &Self) -> bool {
        self.trigger == other.trigger
    }

    /// The next regular time. An interval is real time; the others follow the local clock.
    pub fn next_after(&self, now: &Zoned) -> Option<Timestamp> {
        match &self.trigger {
            Trigger::Never => None,
            Trigger::Every(interval) => now.timestamp().checked_add(*interval).ok(),
            Trigger::Cron(cron, _) => {
                let whole = Timestamp::from_second(now.timestamp().as_second())
                    .ok()?
                    .to_zoned(now.time_zone().clone());
                cron.iter_after(whole).map(|next| next.timestamp()).find(|next| *next > now.timestamp())
            }
            Trigger::Due(time) if *time > now.timestamp() => Some(*time),
            Trigger::Due(_) => now.timestamp().checked_add(OVERDUE_INTERVAL).ok(),
            Trigger::At(moments) => moments.iter().filter_map(|moment| moment.next_after(now)).min(),
        }
    }

    /// The next run that is outside the regular ones: one that was postponed, or the one after a skipped range.
    pub fn extra_after(&self, now: &Zoned) -> Option<Timestamp> {
        let resume = self.resume_after(now);
        self.run_explicit.iter().filter_map(|moment| moment.next_after(now)).chain(resume).min()
    }

    /// The second after the skipped range next ends, if the job runs then.
    fn resume_after(&self, now: &Zoned) -> Option<Timestamp> {
        const SECOND: Duration = Duration::from_secs(1);
        if !self.run_after_skip {
            return None;
        }
        let just_before = now.checked_sub(SECOND).ok()?;
        let end = self.skip.as_ref()?.end.next_after(&just_before)?;
        end.checked_add(SECOND).ok()
    }

    pub fn has_splay(&self) -> bool {
        !self.splay.1.is_zero()
    }

    /// A fresh random delay.
    pub fn splay(&self) -> Duration {
        rand::random_range(self.splay.0..=self.splay.1)
    }

    /// Why the run that is due at `now` must not happen, in Salt's words.
    pub fn skip_reason(&self, now: &Zoned) -> Option<&'static str> {
        let is_now = |moment: &Moment| {
            moment.last_by(now).is_some_and(|time| time.as_second() == now.timestamp().as_second())
        };
        match &self.range {
            Some((window, true)) if window.holds(now) => Some("in_skip_range"),
            Some((window, false)) if !window.holds(now) => Some("not_in_range"),
            _ if self.skip.as_ref().is_some_and(|window| window.holds(now)) => Some("in_skip_range"),
            _ if self.skip_explicit.iter().any(is_now) => Some("skip_explicit"),
            _ if self.until.as_ref().is_some_and(|until| until.has_passed(now)) => Some("until_passed"),
            _ if self.after.as_ref().is_some_and(|after| !after.has_passed(now)) => Some("after_not_passed"),
            _ => None,
        }
    }
}

fn formatted(text: &str, format: Option<String>) -> Result<Moment> {
    Moment::with_format(text, format.as_deref().unwrap_or(TIME_FORMAT))
}

fn trigger(entry: &Map, whens: &Map) -> Result<Trigger> {
    let has = |key: &str| entry.get(key).is_some_and(|value| !value.is_nil());
    let unit = UNITS.iter().map(|(unit, _)| *unit).find(|unit| has(unit));
    let kinds: Vec<_> =
        unit.into_iter().chain(["when", "cron", "once", "due"].into_iter().filter(|key| has(key))).collect();
    match kinds[..] {
        [] => Ok(Trigger::Never),
        ["once"] => Ok(Trigger::At(vec![formatted(
            &entry.read::<String>("once")?.unwrap_or_default(),
            entry.read("once_fmt")?,
        )?])),
        ["due"] => {
            let time = entry.read::<String>("due")?.unwrap_or_default().parse();
            time.map(Trigger::Due).map_err(|error| Error::invocation(format!("due: {error}")))
        }
        ["when"] => {
            let moment = |when: &Value| {
                Moment::parse(whens.get_key(when).unwrap_or(when)).map_err(|error| error.context("when"))
            };
            Ok(Trigger::At(
                entry
                    .read::<Vec<Value>>("when")?
                    .unwrap_or_default()
                    .iter()
                    .map(moment)
                    .collect::<Result<_>>()?,
            ))
        }
        ["cron"] => {
            let text: String = entry.read("cron")?.unwrap_or_default();
            let mut fields: Vec<_> = text.split_whitespace().collect();
            // Salt's croniter takes seconds as a sixth field, and croner as the first.
            if fields.len() == 6 {
                fields.rotate_right(1);
            }
            let has_set_times = match fields[..] {
                [.., minute, hour, _, _, _] => !minute.starts_with('*') && !hour.starts_with('*'),
                _ => !text.trim().eq_ignore_ascii_case("@hourly"),
            };
            let cron = fields.join(" ").parse().map(|cron| Trigger::Cron(Box::new(cron), has_set_times));
            cron.map_err(|error| Error::invocation(format!("Invalid cron string '{text}': {error}")))
        }
        [_] => {
            let add = |sum: Duration, (unit, size): (&str, u32)| {
                Ok(sum + entry.read::<Duration>(unit)?.unwrap_or_default() * size)
            };
            let interval: Result<Duration> = UNITS.into_iter().try_fold(Duration::ZERO, add);
            // Salt runs an interval of 0 at each turn of its one-second loop.
            Ok(Timetable::every(Some(interval?).filter(|it| !it.is_zero()).unwrap_or(Duration::from_secs(1)))
                .trigger)
        }
        _ => Err(Error::invocation(format!("'{}' cannot be used together", kinds.join("' and '")))),
    }
}

fn splay(entry: &Map) -> Result<(Duration, Duration)> {
    let (least, most) = match entry.get("splay").filter(|splay| splay.is_truthy()).cloned() {
        None => Default::default(),
        Some(Value::Map(mut range)) => (range.take("start")?, range.take("end")?),
        Some(most) => {
            let most =
                Duration::from_value(most).map_err(|error| Error::invocation(format!("'splay' {error}")))?;
            (most.min(Duration::from_secs(1)), most)
        }
    };
    if least > most {
        Err(Error::invocation("splay's end must not be before its start"))
    } else {
        Ok((least, most))
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use proxyhost_types::{list, map};

    use super::*;

    /// New York's rules, which need no database. In 2027 clocks go forward on 14 March and back on 7 November.
    fn zone() -> TimeZone {
        TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap()
    }

    pub fn local(text: &str) -> Zoned {
        zone().to_zoned(text.parse().unwrap()).unwrap()
    }

    pub fn shown(time: Option<Timestamp>) -> String {
        time.unwrap().to_zoned(zone()).strftime(TIME_FORMAT).to_string()
    }

    fn runs(entry: Map, from: &str, count: usize) -> Vec<String> {
        let timetable = Timetable::parse(&entry, &map! { "tea time" => "4pm" }).unwrap();
        let times =
            std::iter::successors(Some(local(from)), |now| Some(timetable.next_after(now)?.to_zoned(zone())));
        times.skip(1).take(count).map(|time| time.strftime("%m-%d %T %z").to_string()).collect()
    }

    #[test]
    fn a_daily_job_runs_once_on_the_days_that_the_clocks_change() {
        assert_eq!(
            runs(map! { "when" => "2:30am" }, "2027-03-13T12:00", 2),
            ["03-14 03:30:00 -0400", "03-15 02:30:00 -0400"]
        );
        assert_eq!(
            runs(map! { "cron" => "30 2 * * *" }, "2027-03-13T12:00", 2),
            ["03-14 03:00:00 -0400", "03-15 02:30:00 -0400"]
        );
        for entry in [map! { "when" => "1:30am" }, map! { "cron" => "30 1 * * *" }] {
            assert_eq!(runs(entry, "2027-11-06T12:00", 2), ["11-07 01:30:00 -0400", "11-08 01:30:00 -0500"]);
        }
    }

    #[test]
    fn an_hourly_job_keeps_real_time_when_the_clocks_go_back() {
        for entry in [
            map! { "hours" => 1 },
            map! { "minutes" => "30", "seconds" => 1800 },
            map! { "cron" => "0 * * * *" },
        ] {
            let expected = ["11-07 01:00:00 -0400", "11-07 01:00:00 -0500", "11-07 02:00:00 -0500"];
            assert_eq!(runs(entry.clone(), "2027-11-07T00:00", 3), expected, "{entry:?}");
        }
    }

    #[test]
    fn once_lists_names_and_seconds() {
        let from = "2027-01-01T00:00";
        assert_eq!(
            runs(map! { "once" => "02.01.2027", "once_fmt" => "%d.%m.%Y" }, from, 3),
            ["01-02 00:00:00 -0500"]
        );
        assert!(runs(map! { "once" => "2020-01-01T00:00:00" }, from, 1).is_empty());
        assert_eq!(
            runs(map! { "when" => list!["tea time", "9am"] }, from, 2),
            ["01-01 09:00:00 -0500", "01-01 16:00:00 -0500"]
        );
        assert_eq!(runs(map! { "cron" => "5 * * * * 20" }, from, 1), ["01-01 00:05:20 -0500"]);
    }

    #[test]
    fn what_is_due_comes_at_its_time_and_then_keeps_coming() {
        let entry = map! { "due" => "2027-01-01T17:00:00Z" };
        assert_eq!(
            runs(entry.clone(), "2027-01-01T00:00", 2),
            ["01-01 12:00:00 -0500", "01-01 12:00:05 -0500"]
        );
        assert_eq!(runs(entry, "2027-02-01T00:00", 1), ["02-01 00:00:05 -0500"]);
    }

    #[test]
    fn runs_are_skipped_for_salts_reasons() {
        let reason = |entry: Map, at| Timetable::parse(&entry, &Map::new()).unwrap().skip_reason(&local(at));
        let night = map! { "start" => "10pm", "end" => "2am" };
        for (at, inside) in [
            ("2027-01-01T21:59", false),
            ("2027-01-01T22:00", true),
            ("2027-01-02T02:00", true),
            ("2027-01-02T02:01", false),
        ] {
            assert_eq!(reason(map! { "range" => night.clone() }, at), (!inside).then_some("not_in_range"));
            assert_eq!(
                reason(map! { "skip_during_range" => night.clone() }, at),
                inside.then_some("in_skip_range")
            );
        }
        assert_eq!(reason(map! { "until" => "2027-01-01 1pm" }, "2027-01-01T13:00"), Some("until_passed"));
        assert_eq!(
            reason(map! { "after" => "2027-01-01 1pm" }, "2027-01-01T12:00"),
            Some("after_not_passed")
        );
        assert_eq!(reason(map! { "after" => "2027-01-01 1pm" }, "2027-02-01T12:00"), None);
    }

    #[test]
    fn mistakes_are_named() {
        let error = |entry: Map| Timetable::parse(&entry, &Map::new()).unwrap_err().message;
        assert_eq!(
            error(map! { "seconds" => 1, "cron" => "* * * * *" }),
            "'seconds' and 'cron' cannot be used together"
        );
        assert!(error(map! { "cron" => "61 * * * *" }).starts_with("Invalid cron string '61 * * * *'"));
        assert!(error(map! { "minutes" => "often" }).starts_with("'minutes' must be a number"));
        assert_eq!(error(map! { "range" => map! { "start" => "1pm" } }), "'range' needs a start and an end");
    }
}
