//! Builds, lists and changes schedule entries, with Salt's wording.

use proxyhost_core::{Context, SCHEDULE_SETTINGS, Timed, is_deferred};
use proxyhost_options as opt;
use proxyhost_timetable::{Moment, TIME_FORMAT, UNITS};
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

/// Arguments that become keys of the same name.
const COPIED: [&str; 19] = [
    "seconds",
    "minutes",
    "hours",
    "days",
    "return_job",
    "metadata",
    "splay",
    "range",
    "when",
    "once",
    "once_fmt",
    "cron",
    "returner",
    "after",
    "return_config",
    "return_kwargs",
    "until",
    "run_on_start",
    "skip_during_range",
];
/// With `COPIED`, the keys that `schedule.list` shows.
const ALSO_LISTED: [&str; 8] =
    ["name", "maxrunning", "function", "jid_include", "args", "kwargs", "enabled", "run_after_skip_range"];

pub fn outcome(result: bool, comment: impl Into<Value>) -> Map {
    map! { "comment" => comment, "result" => result }
}

pub fn changed(result: bool, comment: impl Into<Value>, changes: Map) -> Map {
    map! { "comment" => comment, "result" => result, "changes" => changes }
}

pub fn is_test(cx: &Context, kwargs: &Kwargs) -> bool {
    kwargs.0.get("test").or(opt::TEST.given(&cx.opts())).is_some_and(Value::is_truthy)
}

pub fn persists(kwargs: &Kwargs) -> Result<bool> {
    Ok(kwargs.0.read("persist")?.unwrap_or(true))
}

fn is_job(name: &Value) -> bool {
    !name.as_str().is_some_and(|name| SCHEDULE_SETTINGS.contains(&name))
}

/// Whether this names a job that is neither Salt's own nor a deferred call.
pub fn is_sites_job(name: &Value) -> bool {
    is_job(name) && !name.as_str().is_some_and(|name| name.starts_with("__"))
}

/// Entries as they are written, from `pillar`, from `opts` or from both.
pub fn raw(cx: &Context, place: Option<&str>) -> Map {
    let mut entries = Map::new();
    if place != Some("opts") {
        entries.extend(cx.agenda().in_pillar(Timed::Schedule));
    }
    if place != Some("pillar") {
        entries.extend(cx.agenda().own(Timed::Schedule));
    }
    entries
}

/// One entry of either kind, as it is shown.
pub fn listed(cx: &Context, name: &str) -> Option<Value> {
    Some(shown(&name.into(), raw(cx, None).get(name)?.clone()))
}

/// An entry with Salt's defaults filled in, and without the keys that it does not show.
pub fn shown(name: &Value, entry: Value) -> Value {
    match entry {
        Value::Map(entry) if is_job(name) => {
            let mut shown = map! { "enabled" => true, "name" => name };
            let known = |key: &Value| {
                name.as_str().is_some_and(is_deferred)
                    || key.as_str().is_some_and(|key| COPIED.contains(&key) || ALSO_LISTED.contains(&key))
            };
            shown.extend(entry.into_iter().filter(|(key, value)| known(key) && !value.is_nil()));
            shown.into()
        }
        other => other,
    }
}

/// Why keywords make no entry, with the comment to return.
pub enum Refusal {
    /// They say in two ways when the job runs.
    Conflict(String),
    Invalid(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Invalid(error.message)
    }
}

/// An entry from a call's keywords. `conflict` is the comment for an interval beside `when` or `cron`.
pub fn build(cx: &Context, name: &str, given: &Map, conflict: &str) -> Result<Map, Refusal> {
    let has = |key| given.contains(key);
    let refuse = |comment: &str| Err(Refusal::Invalid(comment.into()));
    if name.is_empty() {
        return refuse("Job name is required.");
    } else if UNITS.iter().any(|(unit, _)| has(unit)) && (has("when") || has("cron")) {
        return Err(Refusal::Conflict(conflict.into()));
    } else if has("when") && has("cron") {
        let comment = "Unable to use \"when\" and \"cron\" options together.  Ignoring.";
        return Err(Refusal::Conflict(comment.into()));
    } else if given.get("job_args").is_some_and(|args| args.as_list().is_none()) {
        return refuse("job_args is not a list. please correct and try again.");
    } else if given.get("job_kwargs").is_some_and(|kwargs| kwargs.as_map().is_none()) {
        return refuse("job_kwargs is not a dict. please correct and try again.");
    }
    let mut entry = map! { "maxrunning" => 1, "name" => name, "enabled" => true, "jid_include" => true };
    let same = COPIED.into_iter().chain([
        "function",
        "maxrunning",
        "enabled",
        "jid_include",
        "run_after_skip_range",
    ]);
    let keys = same.map(|key| (key, key)).chain([("job_args", "args"), ("job_kwargs", "kwargs")]);
    entry.extend(keys.filter_map(|(from, to)| Some((to, given.get(from)?))));
    for when in given.read::<Vec<Value>>("when")?.unwrap_or_default() {
        if cx.agenda().check_job(&map! { "function" => "test.true", "when" => &when }).is_err() {
            return refuse(&format!("Schedule item {when} for \"when\" in invalid."));
        }
    }
    cx.agenda()
        .check_job(&entry)
        .map_err(|error| error.context(format!("Job {name} cannot be scheduled")))?;
    Ok(entry)
}

pub enum Edited {
    Done,
    Missing,
    InPillar,
}

/// Changes one of the device's own entries. Pillar's are changed in pillar.
pub async fn edit(
    cx: &Context,
    name: &str,
    save: bool,
    change: impl FnOnce(Map) -> Option<Map>,
) -> Result<Edited> {
    if is_deferred(name) {
        cx.deferred().review().await?;
    }
    match raw(cx, Some("opts")).remove(name) {
        Some(entry) => {
            let entry = change(entry.into_map().unwrap_or_default());
            cx.agenda().set(Timed::Schedule, name, entry.map(Into::into), save).await.map(|()| Edited::Done)
        }
        None if raw(cx, Some("pillar")).contains(name) => Ok(Edited::InPillar),
        None => Ok(Edited::Missing),
    }
}

pub async fn switch_job(cx: &Context, name: &str, on: bool, kwargs: &Kwargs) -> Result<Map> {
    let (verb, capital) = if on { ("enable", "Enabled") } else { ("disable", "Disabled") };
    if is_test(cx, kwargs) {
        return Ok(changed(true, format!("Job: {name} would be {verb}d in schedule."), map! {}));
    }
    let switch = |mut entry: Map| {
        entry.insert("enabled", on);
        Some(entry)
    };
    Ok(match edit(cx, name, persists(kwargs)?, switch).await? {
        Edited::Done => {
            changed(true, format!("{capital} Job {name} in schedule."), map! { name => format!("{verb}d") })
        }
        Edited::Missing => changed(false, format!("Job {name} does not exist."), map! {}),
        Edited::InPillar => changed(false, format!("Failed to {verb} job {name} in schedule."), map! {}),
    })
}

pub async fn switch_all(cx: &Context, on: bool, kwargs: &Kwargs) -> Result<Map> {
    let (done, capital) = if on { ("enabled", "Enabled") } else { ("disabled", "Disabled") };
    if is_test(cx, kwargs) {
        return Ok(changed(true, format!("Schedule would be {done}."), map! {}));
    }
    cx.agenda().set(Timed::Schedule, "enabled", Some(on.into()), persists(kwargs)?).await?;
    Ok(changed(true, format!("{capital} schedule on minion."), map! { "schedule" => done }))
}

/// Adds times to an entry's `skip_explicit` and `run_explicit`. `words` are Salt's three forms of the verb.
pub async fn mark(
    cx: &Context,
    name: &str,
    times: &[(&str, &str)],
    kwargs: &Kwargs,
    words: [&str; 3],
) -> Result<Map> {
    let ([verb, participle, done], format) =
        (words, kwargs.0.read("time_fmt")?.unwrap_or_else(|| TIME_FORMAT.to_owned()));
    if times.iter().any(|(_, time)| Moment::with_format(time, &format).is_err()) {
        return Ok(outcome(false, "Date string could not be parsed."));
    } else if is_test(cx, kwargs) {
        return Ok(outcome(true, format!("Job: {name} would be {participle} in schedule.")));
    }
    let add = |mut entry: Map| {
        let one = |time| vec![map! { "time" => time, "time_fmt" => &format }];
        entry.merge(times.iter().map(|(key, time)| (*key, one(*time))).collect(), true);
        Some(entry)
    };
    Ok(match edit(cx, name, persists(kwargs)?, add).await? {
        Edited::Done => outcome(true, format!("{done} Job {name} in schedule.")),
        Edited::Missing => outcome(false, format!("Job {name} does not exist.")),
        Edited::InPillar => outcome(false, format!("Failed to {verb} job {name} in schedule.")),
    })
}
