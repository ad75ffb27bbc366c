//! Scheduled jobs: which there are, and how one is run and returned.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use proxyhost_options as opt;
use proxyhost_timetable::Timetable;
use proxyhost_types::{Args, Error, Map, Result, Value, map};
use tracing::{info, warn};

use super::{Slot, Timed, refuse_misspelt};
use crate::deferred::{Firing, is_deferred};
use crate::facts::Facts;
use crate::{Context, Device, Filing, Fleet, Job, Return};

/// The keys of `schedule` that are not jobs.
pub const SETTINGS: [&str; 4] = ["enabled", "skip_function", "skip_during_range", "splay"];
/// The keys of one job. A site may add its own.
const KEYS: &str = "name function func fun args kwargs seconds minutes hours days cron when once once_fmt splay range \
                    after until skip_during_range skip_function run_after_skip_range skip_explicit run_explicit \
                    run_on_start maxrunning jid_include enabled dry_run metadata return_job returner return_config \
                    return_kwargs persist saved";
const KEEPALIVE: &str = "__proxy_keepalive";
pub(crate) const MINE: &str = "__mine_interval";

/// Where a scheduled job stands.
#[derive(Clone, Debug, Default)]
pub struct EntryStatus {
    pub next: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub skip_reason: Option<&'static str>,
    pub error: Option<String>,
}

/// The entries that Salt adds by itself.
pub(super) fn salts_own(fleet: &Fleet, device: &Device) -> Map {
    let facts = device.facts();
    let entry = |name: &str, function: &str, minutes: Option<&Value>, maxrunning: i64, more: Map| {
        let mut entry = map! {
            "function" => function, "minutes" => minutes, "jid_include" => true, "maxrunning" => maxrunning,
            "return_job" => false, "enabled" => true, "name" => name,
        };
        entry.extend(more);
        (name.to_owned(), entry)
    };
    let mut entries = if device.is_sole() { fleet.upstream.own_schedule() } else { Map::new() };
    if opt::MINE_ENABLED.get(&facts.opts) {
        let from_pillar =
            opt::MINE_INTERVAL.given(&facts.pillar).filter(|_| opt::PROXY_MINES_PILLAR.get(&facts.opts));
        let more = map! { "run_on_start" => true, "return_job" => opt::MINE_RETURN_JOB.get(&facts.opts) };
        entries.extend([entry(
            MINE,
            "mine.update",
            from_pillar.or(opt::MINE_INTERVAL.given(&facts.opts)),
            2,
            more,
        )]);
    }
    if device.has_alive.load(Ordering::Relaxed) && facts.keeps_alive() {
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
pub(super) fn timetables(
    fleet: &Fleet,
    device: &Device,
    entries: &Map,
) -> Vec<(String, Map, Result<Timetable>)> {
    let facts = device.facts();
    let whens = whens(&facts);
    let enabled = is_enabled(entries);
    let mut found = Vec::new();
    for (name, value) in
        entries.iter().filter(|(name, _)| !name.as_str().is_some_and(|name| SETTINGS.contains(&name)))
    {
        let mut entry = value.as_map().cloned().unwrap_or_default();
        // A pause in the schedule must not hold back the undoing of a bad change.
        let bound = !is_deferred(&name.to_string());
        let lacking = SETTINGS.into_iter().filter(|key| bound && value.get(key).is_none());
        entry.extend(lacking.filter_map(|key| Some((key, entries.get(key)?))));
        if bound && !enabled {
            entry.insert("enabled", false);
        }
        let timetable = call_of(&entry).and_then(|_| Timetable::parse(&entry, &whens));
        found.push((name.to_string(), entry, timetable));
    }
    let mut take_interval = |wanted: &str| -> Option<Duration> {
        let (_, entry, timetable) = found.remove(found.iter().position(|(name, ..)| name == wanted)?);
        timetable.ok().filter(|_| is_enabled(&entry))?.interval()
    };
    device.set_keepalive(take_interval(KEEPALIVE));
    if device.is_sole() {
        for name in fleet.upstream.own_schedule().keys().map(Value::to_string) {
            fleet.upstream.set_own_interval(&name, take_interval(&name));
        }
    }
    // With nothing to mine, 10,000 hourly jobs would do nothing.
    let mines = [&facts.opts, &facts.pillar, &facts.grains]
        .iter()
        .any(|tree| tree.contains(opt::MINE_FUNCTIONS.name));
    found.retain(|(name, ..)| mines || name != MINE);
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

fn call_of(entry: &Map) -> Result<(String, Args)> {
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

/// `meant` is the time that the run was planned for. The run at the start has none, and no range holds it back.
pub(super) fn start_if_allowed(
    fleet: &Arc<Fleet>,
    device: &Arc<Device>,
    slot: &mut Slot,
    meant: Option<&Zoned>,
) {
    let reason = meant.zip(slot.timetable.as_ref().ok()).and_then(|(meant, timetable)| {
        timetable
            .skip_reason(meant)
            .or_else(|| timetable.skip_reason(&Zoned::now()).filter(|_| timetable.has_splay()))
    });
    let stand_in = slot
        .entry
        .get("skip_function")
        .filter(|_| matches!(reason, Some("in_skip_range" | "not_in_range" | "skip_explicit")));
    let most = slot.entry.read("maxrunning").ok().flatten().unwrap_or(1);
    let counted = slot.entry.read("jid_include") != Ok(Some(false));
    slot.skipped = match reason {
        _ if !is_enabled(&slot.entry) => Some("disabled"),
        _ if slot.entry.read("dry_run") == Ok(Some(true)) => Some("dry_run"),
        Some(reason) if stand_in.is_none() => Some(reason),
        _ if counted && Arc::strong_count(&slot.running) > most => Some("maxrunning"),
        _ => None,
    };
    match slot.skipped {
        Some(reason) => info!(device = device.id, "Skipping the scheduled job {}: {reason}", slot.name),
        None => {
            let mut entry = slot.entry.clone();
            entry.extend(stand_in.map(|function| ("function", function)));
            slot.last_run = Some(Timestamp::now());
            start(fleet, device, &slot.name, entry, slot.running.clone());
        }
    }
}

fn start(fleet: &Arc<Fleet>, device: &Arc<Device>, name: &str, entry: Map, running: Arc<()>) {
    let Ok((function, args)) = call_of(&entry) else { return };
    let mut firing = None;
    if is_deferred(name) {
        firing = Firing::new(fleet, device, name, &entry).map(Arc::new);
        if firing.is_none() || entry.contains("held") {
            return device.review_calls_soon(fleet);
        }
    }
    let mut shown = args.positional.clone();
    shown.extend(entry.get("kwargs").cloned());
    let mut fields = map! { "id" => &device.id, "fun" => function, "fun_args" => shown, "schedule" => name };
    if let Some(Value::Map(mut metadata)) = entry.get("metadata").cloned() {
        let now = Zoned::now();
        metadata.insert("_TOS", now.strftime("%z").to_string());
        metadata.insert("_TS", now.strftime("%a %b %e %T %Y").to_string());
        metadata.insert("_TT", now.timestamp().strftime("%Y %B %d %a %H %m").to_string());
        fields.insert("metadata", metadata);
    }
    let settings = [("return_config", "ret_config"), ("return_kwargs", "ret_kwargs")];
    fields.extend(settings.into_iter().filter_map(|(from, to)| Some((to, entry.get(from)?))));
    let job = Job::scheduled(fields, args, entry.read("jid_include") != Ok(Some(false)));
    let job = Arc::new(Job { firing, ..job });
    let Some(registered) = device.register(&job) else {
        return warn!(device = device.id, "Skipping the scheduled job {name}: the device has too many jobs");
    };
    let (owner, fleet, name) = (fleet, fleet.clone(), name.to_owned());
    owner.jobs.spawn(async move {
        let Some(ret) = fleet.attend(&registered).await else { return };
        drop(running);
        let device = &registered.device;
        if let Some(firing) = &job.firing {
            device.review_calls(&fleet).await;
            // Only the try that settles a deferred call is news.
            if !firing.ran() || device.has_pending_call(&name) || ret.value.is_nil() {
                return;
            }
        }
        fleet.return_scheduled(device, &job, &entry, ret).await;
    });
}

impl Fleet {
    /// Gives a scheduled job's return to the master and the returners, as its entry says.
    pub(crate) async fn return_scheduled(
        self: &Arc<Self>,
        device: &Arc<Device>,
        job: &Job,
        entry: &Map,
        ret: Return,
    ) {
        let common = opt::SCHEDULE_RETURNER.given(&device.facts().opts).cloned();
        let returners: Value =
            entry.get("returner").cloned().into_iter().chain(common).filter(Value::is_truthy).collect();
        let wish = entry.get("return_job");
        let is_wanted = wish.is_none_or(Value::is_truthy) && entry.read("return_job") != Ok(Some(false));
        if is_wanted && device.returns_to_master() {
            let filing = if returners.is_truthy() {
                // A returner sees our jid, so the master must too.
                Filing::OwnJid
            } else if wish.and_then(Value::as_str) == Some("nocache") {
                Filing::Uncached
            } else {
                Filing::NewJid
            };
            if let Err(error) = self.upstream.return_scheduled(&device.id, job, &ret, filing).await {
                warn!(device = device.id, jid = job.jid, "Cannot send a scheduled job's return: {error}");
            }
        }
        let mut load = ret.into_load(job);
        load.extend(job.describe());
        self.pass_on(device, job, load, &returners).await;
    }
}

impl Device {
    /// A held call that has taken over the name does not count.
    fn has_pending_call(&self, name: &str) -> bool {
        self.agenda.lock().calls.get(name).is_some_and(|call| call.get("held").is_none())
    }

    /// Runs a scheduled job now, if its entry lets it.
    pub(crate) fn hasten(self: &Arc<Self>, fleet: &Arc<Fleet>, name: &str) {
        let mut agenda = self.agenda.lock();
        let slot = agenda.slots.iter_mut().find(|slot| slot.list == Timed::Schedule && slot.name == name);
        slot.into_iter().for_each(|slot| start_if_allowed(fleet, self, slot, None));
    }
}

impl Context {
    /// Runs an entry now, whatever its timetable says. False if `maxrunning` stands in the way.
    pub fn run_scheduled(&self, name: &str, entry: Map) -> Result<bool> {
        if let Some(why) = entry.get("held").filter(|_| is_deferred(name)) {
            return Err(Error::execution(format!("{name} is held: {why}")));
        }
        call_of(&entry)?;
        let agenda = self.device.agenda.lock();
        let slot = agenda.slots.iter().find(|slot| slot.list == Timed::Schedule && slot.name == name);
        let running = slot.map(|slot| slot.running.clone()).unwrap_or_default();
        let room = slot.is_none()
            || Arc::strong_count(&running) <= entry.read("maxrunning")?.unwrap_or(1usize).saturating_add(1);
        if room {
            start(&self.fleet, &self.device, name, entry, running);
        }
        Ok(room)
    }

    /// Why an entry could not be scheduled on this device, if it could not.
    pub fn check_scheduled(&self, entry: &Map) -> Result<()> {
        call_of(entry).and_then(|_| Timetable::parse(entry, &whens(&self.device.facts()))).map(drop)
    }

    pub fn scheduled_status(&self, name: &str) -> EntryStatus {
        let agenda = self.device.agenda.lock();
        let slot = agenda.slots.iter().find(|slot| slot.list == Timed::Schedule && slot.name == name);
        slot.map_or_else(EntryStatus::default, |slot| EntryStatus {
            next: slot.due(),
            last_run: slot.last_run,
            skip_reason: slot.skipped,
            error: slot.timetable.as_ref().err().map(ToString::to_string),
        })
    }
}
