//! Dates and times as people write them in a schedule: `5:00pm`, `Monday 17:00`, `2027-01-31T16:00:00`.

use jiff::civil::{Date, Time, Weekday};
use jiff::{Timestamp, Zoned};
use proxyhost_types::{Error, Result, Value};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// The longest gap between two 29ths of February.
const SEARCH_DAYS: usize = 8 * 366;

/// A time on the local clock. What it leaves out recurs: `Monday 5pm` comes every week.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    /// Written with its offset, so the local clock does not come into it.
    instant: Option<Timestamp>,
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    weekday: Option<Weekday>,
    time: Time,
}

impl Moment {
    pub fn parse(value: &Value) -> Result<Self> {
        match value {
            Value::Str(text) => {
                Self::read(text).ok_or_else(|| Error::invocation(format!("'{text}' is not a date or a time")))
            }
            // YAML 1.1 reads 17:00 as 17 * 60.
            other => Err(Error::invocation(format!(
                "{other} is not a date or a time; put a time such as '17:00' in quotes"
            ))),
        }
    }

    /// Reads with a `strptime` format.
    pub fn with_format(text: &str, format: &str) -> Result<Self> {
        let parsed = jiff::fmt::strtime::parse(format, text).and_then(|parsed| {
            let (date, time) = (parsed.to_date()?, parsed.to_time().unwrap_or_default());
            Ok(Self { instant: parsed.to_timestamp().ok(), time, ..Self::on(date) })
        });
        parsed.map_err(|_| Error::invocation(format!("Date string could not be parsed: {text}, {format}")))
    }

    fn on(date: Date) -> Self {
        Self { year: Some(date.year()), month: Some(date.month()), day: Some(date.day()), ..Self::default() }
    }

    fn read(text: &str) -> Option<Self> {
        if let Ok(instant) = text.trim().parse() {
            return Some(Self { instant: Some(instant), ..Self::default() });
        }
        let mut text =
            text.to_ascii_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace(',', " ");
        if let Some(at) = text
            .as_bytes()
            .windows(3)
            .position(|w| w[0].is_ascii_digit() && w[1] == b't' && w[2].is_ascii_digit())
        {
            text.replace_range(at + 1..at + 2, " ");
        }
        let text =
            text.split_whitespace().collect::<Vec<_>>().join(" ").replace(" am", "am").replace(" pm", "pm");
        let (mut moment, mut time) = (Self::default(), None);
        for word in text.split(' ').filter(|word| !matches!(*word, "at" | "on" | "of")) {
            let named = |names: &[&str]| {
                names.iter().position(|name| word.len() >= 3 && name.starts_with(word.trim_end_matches('.')))
            };
            if word.contains(':') || word.ends_with("am") || word.ends_with("pm") {
                once(&mut time, clock(word)?)?;
            } else if let Some(index) = named(&WEEKDAYS) {
                once(&mut moment.weekday, Weekday::from_monday_zero_offset(index as i8).ok()?)?;
            } else if let Some(index) = named(&MONTHS) {
                once(&mut moment.month, index as i8 + 1)?;
            } else {
                moment.numbers(word)?;
            }
        }
        moment.time = time.unwrap_or_default();
        // A leap year, so that 29 February passes when no year is given.
        Date::new(moment.year.unwrap_or(2028), moment.month.unwrap_or(1), moment.day.unwrap_or(1)).ok()?;
        let whole = moment.day.is_some() || (moment.month.is_none() && moment.year.is_none());
        (whole && (time.is_some() || moment != Self::default())).then_some(moment)
    }

    /// A year, a day of the month or a whole date. As in Salt, `01/02/2027` has the month first.
    fn numbers(&mut self, word: &str) -> Option<()> {
        let digits =
            ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
        let numbers: Vec<i16> =
            digits.split(['-', '/', '.']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let (year, month, day) = match numbers[..] {
            [year @ 1000..=9999] => return once(&mut self.year, year),
            [day] => return once(&mut self.day, day.try_into().ok()?),
            [year @ 1000..=9999, month, day]
            | [day @ 13..=9999, month, year @ 1000..=9999]
            | [month, day, year @ 1000..=9999] => (year, month, day),
            _ => return None,
        };
        once(&mut self.year, year)?;
        once(&mut self.month, month.try_into().ok()?)?;
        once(&mut self.day, day.try_into().ok()?)
    }

    /// Whether it comes again, as `5pm` does.
    pub(crate) fn recurs(&self) -> bool {
        self.instant.is_none() && self.year.is_none()
    }

    /// Each time that it comes, from the day of `now` onwards or backwards.
    /// A time that daylight saving skips comes an hour later, and one that it repeats comes the first time.
    fn occurrences(&self, now: &Zoned, step: i64) -> impl Iterator<Item = Timestamp> {
        let fixed = self.year.and_then(|year| Date::new(year, self.month?, self.day?).ok());
        let days = if self.recurs() { SEARCH_DAYS } else { usize::from(fixed.is_some()) };
        let fits = |date: &Date| match self.day {
            Some(day) => date.day() == day && self.month.is_none_or(|month| month == date.month()),
            None => self.weekday.is_none_or(|weekday| weekday == date.weekday()),
        };
        let dates = fixed.unwrap_or(now.date()).series(jiff::Span::new().days(step)).take(days).filter(fits);
        self.instant
            .into_iter()
            .chain(dates.filter_map(|date| now.time_zone().to_timestamp(date.to_datetime(self.time)).ok()))
    }

    pub fn next_after(&self, now: &Zoned) -> Option<Timestamp> {
        self.occurrences(now, 1).find(|time| *time > now.timestamp())
    }

    pub(crate) fn last_by(&self, now: &Zoned) -> Option<Timestamp> {
        self.occurrences(now, -1).find(|time| *time <= now.timestamp())
    }

    /// Whether it has come. One that recurs counts afresh each day, as in Salt.
    pub(crate) fn has_passed(&self, now: &Zoned) -> bool {
        self.occurrences(now, 1).next().is_some_and(|time| time <= now.timestamp())
    }
}

fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

fn clock(word: &str) -> Option<Time> {
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(suffix, hours)| Some((word.strip_suffix(suffix)?, hours)));
    let mut parts = half.map_or(word, |(digits, _)| digits).splitn(3, ':');
    let mut hour: i8 = parts.next()?.parse().ok()?;
    let minute = parts.next().unwrap_or("0").parse().ok()?;
    let second = parts.next().unwrap_or("0").split('.').next()?.parse().ok()?;
    if let Some((_, hours)) = half {
        if !(0..=12).contains(&hour) {
            return None;
        }
        hour = hour % 12 + hours;
    }
    Time::new(hour, minute, second, 0).ok()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::tests::{local, shown};

    #[test]
    fn the_usual_spellings_mean_what_dateutil_takes_them_for() {
        // A Friday.
        let now = local("2026-12-25T08:00");
        for (text, next) in [
            ("5:00pm", "2026-12-25T17:00:00"),
            ("7 A.M.", "2026-12-26T07:00:00"),
            ("12am", "2026-12-26T00:00:00"),
            ("17:00:30", "2026-12-25T17:00:30"),
            ("Monday 5:00pm", "2026-12-28T17:00:00"),
            ("fri at 7am", "2027-01-01T07:00:00"),
            ("2027-01-31T16:00:00", "2027-01-31T16:00:00"),
            ("2027-01-31 4:00 PM", "2027-01-31T16:00:00"),
            ("2027-01-31T16:00:00Z", "2027-01-31T11:00:00"),
            ("January 31st, 2027", "2027-01-31T00:00:00"),
            ("29 Feb 1pm", "2028-02-29T13:00:00"),
            ("01/02/2027", "2027-01-02T00:00:00"),
            ("31/01/2027", "2027-01-31T00:00:00"),
        ] {
            assert_eq!(shown(Moment::parse(&text.into()).unwrap().next_after(&now)), next, "{text}");
        }
        for text in ["", "soon", "25:00", "13pm", "Feb 30", "1pm 2pm", "2027", "March"] {
            assert!(Moment::parse(&text.into()).is_err(), "{text}");
        }
        assert!(Moment::parse(&1020.into()).unwrap_err().message.contains("in quotes"));
    }

    #[test]
    fn whatever_parses_has_a_next_time_in_the_future_or_none() {
        let pieces = [
            "1", "12", "31", "9999", "127", "-", "/", ":", ".", "t", "am", "pm", " ", "mon", "feb", "é",
            "th", "Z",
        ];
        let (mut random, now) = (StdRng::seed_from_u64(7), local("2026-12-25T08:00"));
        for _ in 0..5000 {
            let text: String =
                (0..random.random_range(1..9)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            if let Ok(moment) = Moment::parse(&text.as_str().into()) {
                assert!(moment.next_after(&now).is_none_or(|next| next > now.timestamp()), "{text}");
            }
        }
    }
}
