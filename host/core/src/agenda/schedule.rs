//! Scheduled jobs: which there are, and whether one that is due may run.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp, Zoned};
use proxyhost_options as opt;
use proxyhost_timetable::Timetable;
use proxyhost_types::{Args, Error, Map, Result, Value, map};

use super::entries::{MAX_ENTRIES, is_deferred, refuse_misspelt};
use super::runner::Runner;
use super::slot::{Slot, Wanted};
use crate::config::Facts;
use crate::device::Device;

/// The keys of `schedule` that are not jobs.
pub const SCHEDULE_SETTINGS: [&str; 4] = ["enabled", "skip_function", "skip_during_range", "splay"];
/// The keys of one job. A site may add its own.
const KEYS: &str = "name function func fun args kwargs seconds minutes hours days cron when once once_fmt splay range \
                    after until skip_during_range skip_function run_after_skip_range skip_explicit run_explicit \
                    run_on_start maxrunning jid_include enabled dry_run metadata return_job returner return_config \
                    return_kwargs persist saved";
const KEEPALIVE: &str = "__proxy_keepalive";
pub(crate) const MINE: &str = "__mine_interval";
const LATE: SignedDuration = SignedDuration::from_mins(1);

/// Where a scheduled job stands.
#[derive(Clone, Debug, Default)]
pub struct EntryStatus {
    pub next: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub skip_reason: Option<&'static str>,
    pub error: Option<String>,
}

/// The entries that Salt adds by itself.
pub(super) fn salts_own(runner: &dyn Runner, device: &Device) -> Map {
    let facts = device.facts();
    let entry = |name: &str, function: &str, minutes: Option<&Value>, maxrunning: i64, more: Map| {
        let mut entry = map! {
            "function" => function, "minutes" => minutes, "jid_include" => true, "maxrunning" => maxrunning,
            "return_job" => false, "enabled" => true, "name" => name,
        };
        entry.extend(more);
        (name.to_owned(), entry)
    };
    let mut entries = if device.is_sole() { runner.master_checks() } else { Map::new() };
    if opt::MINE_ENABLED.get(&facts.opts) {
        let from_pillar = if opt::PROXY_MINES_PILLAR.get(&facts.opts) {
            opt::MINE_INTERVAL.given(&facts.pillar)
        } else {
            None
        };
        let more = map! { "run_on_start" => true, "return_job" => opt::MINE_RETURN_JOB.get(&facts.opts) };
        entries.extend([entry(
            MINE,
            "mine.update",
            from_pillar.or(opt::MINE_INTERVAL.given(&facts.opts)),
            2,
            more,
        )]);
    }
    if device.driver().has_alive() && facts.keeps_alive() {
        let more = map! { "kwargs" => map! { "proxy_name" => facts.proxytype() } };
        entries.extend([entry(
            KEEPALIVE,
            "status.proxy_reconnect",
            opt::PROXY_KEEP_ALIVE_INTERVAL.given(&facts.opts),
            1,
            more,
        )]);
    }
    entries
}

/// Keepalive and the checks on the master keep their own time: they are only told their intervals.
///
/// `parsed` gives the timetable of an entry that is as it was.
pub(super) fn timetables(
    runner: &dyn Runner,
    device: &Device,
    entries: &Map,
    parsed: impl Fn(&str, &Map) -> Option<Result<Timetable>>,
) -> Vec<Wanted> {
    let facts = device.facts();
    let whens = whens(&facts);
    let enabled = is_enabled(entries);
    let mut found = Vec::new();
    for (name, value) in entries
        .iter()
        .filter(|(name, _)| !name.as_str().is_some_and(|name| SCHEDULE_SETTINGS.contains(&name)))
    {
        let name = name.to_string();
        // The caller drops the surplus. Salt's own entries may stand behind it.
        if found.len() > 2 * MAX_ENTRIES && !name.starts_with("__") {
            continue;
        }
        let mut entry = value.as_map().cloned().unwrap_or_default();
        // A pause in the schedule must not hold back the undoing of a bad change.
        let bound = !is_deferred(&name);
        let lacking = SCHEDULE_SETTINGS.into_iter().filter(|key| bound && value.get(key).is_none());
        for (key, setting) in lacking.filter_map(|key| Some((key, entries.get(key)?))) {
            entry.insert(key, setting);
        }
        if bound && !enabled {
            entry.insert("enabled", false);
        }
        // The times that `when` names may have changed, even if the entry has not.
        let known = if entry.contains("when") { None } else { parsed(&name, &entry) };
        let timetable =
            known.unwrap_or_else(|| call_of(&entry).and_then(|_| Timetable::parse(&entry, &whens)));
        found.push(Wanted { name, entry, timetable });
    }
    let mut take_interval = |wanted: &str| -> Option<Duration> {
        let taken = found.remove(found.iter().position(|it| it.name == wanted)?);
        if is_enabled(&taken.entry) { taken.timetable.ok()?.interval() } else { None }
    };
    device.set_keepalive(take_interval(KEEPALIVE));
    if device.is_sole() {
        for name in runner.master_checks().keys().map(Value::to_string) {
            runner.set_check_interval(&name, take_interval(&name));
        }
    }
    // With nothing to mine, 10,000 hourly jobs would do nothing.
    let mines = [&facts.opts, &facts.pillar, &facts.grains]
        .iter()
        .any(|tree| tree.contains(opt::MINE_FUNCTIONS.name));
    found.retain(|it| mines || it.name != MINE);
    found
}

fn whens(facts: &Facts) -> Map {
    [&facts.grains, &facts.pillar]
        .into_iter()
        .filter_map(|tree| tree.get("whens")?.as_map())
        .flatten()
        .collect()
}

fn is_enabled(entry: &Map) -> bool {
    entry.read("enabled") != Ok(Some(false))
}

fn check_keys(entry: &Map) -> Result<()> {
    refuse_misspelt(entry, "a scheduled job", |key| match key {
        "job_args" => Some("args"),
        "job_kwargs" | "test" => Some("kwargs"),
        "disabled" => Some("enabled"),
        _ => opt::near::miss(key, KEYS.split_whitespace()),
    })?;
    entry.read::<bool>("enabled")?;
    entry.read::<bool>("dry_run")?;
    Ok(())
}

/// The function that an entry names, with its arguments.
pub(crate) fn call_of(entry: &Map) -> Result<(String, Args)> {
    check_keys(entry)?;
    let name = ["function", "func", "fun"].into_iter().find_map(|key| entry.read(key).transpose());
    let name = name.ok_or_else(|| Error::invocation("it must be a mapping that names a function"))??;
    Ok((
        name,
        Args {
            positional: entry.read("args")?.unwrap_or_default(),
            keywords: entry.read("kwargs")?.unwrap_or_default(),
        },
    ))
}

/// Why an entry could not be scheduled on a device, if it could not.
pub(super) fn check(entry: &Map, facts: &Facts) -> Result<()> {
    call_of(entry)?;
    Timetable::parse(entry, &whens(facts)).map(drop)
}

/// The entry to run for a slot that is due, or the reason to skip it.
///
/// `meant` is the time that the run was planned for. The run at the start has none, and no range holds it back.
pub(super) fn judge(slot: &Slot, meant: Option<&Zoned>) -> Result<Map, &'static str> {
    if !is_enabled(&slot.entry) {
        return Err("disabled");
    }
    if slot.entry.read("dry_run") == Ok(Some(true)) {
        return Err("dry_run");
    }
    let mut entry = slot.entry.clone();
    if let Some(reason) = reason_in_timetable(slot, meant) {
        let has_stand_in = matches!(reason, "in_skip_range" | "not_in_range" | "skip_explicit");
        match slot.entry.get("skip_function") {
            Some(function) if has_stand_in => _ = entry.insert("function", function),
            _ => return Err(reason),
        }
    }
    let most = slot.entry.read("maxrunning").ok().flatten().unwrap_or(1);
    let counted = slot.entry.read("jid_include") != Ok(Some(false));
    if counted && Arc::strong_count(&slot.running) > most {
        return Err("maxrunning");
    }
    Ok(entry)
}

fn reason_in_timetable(slot: &Slot, meant: Option<&Zoned>) -> Option<&'static str> {
    let timetable = slot.timetable.as_ref().ok()?;
    let (reason, now) = (timetable.skip_reason(meant?), Zoned::now());
    // After a jump of the clock, the run may be far outside the range that it was meant for.
    let is_late = now.duration_since(meant?) > LATE;
    if reason.is_none() && (timetable.has_splay() || is_late) {
        return timetable.skip_reason(&now);
    }
    reason
}
