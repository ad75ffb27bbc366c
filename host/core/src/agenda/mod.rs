//! What a device does without being asked: its schedule, beacons and engines.
//!
//! Each device keeps its own entries, and has one place in the fleet's timer: the time of its earliest.

mod beacons;
mod engines;
mod saved;
mod schedule;
mod timer;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use proxyhost_timetable::Timetable;
use proxyhost_types::{Error, Map, Result, Value};
use tracing::error;

pub use self::beacons::settings as beacon_settings;
pub(crate) use self::schedule::MINE;
pub use self::schedule::{EntryStatus, SETTINGS as SCHEDULE_SETTINGS};
pub(crate) use self::timer::Timer;
use crate::deferred::is_deferred;
use crate::{Context, Device, Fleet};

/// About what one return costs the master. Intervals start this much apart for each device in the fleet.
const SPREAD_PER_DEVICE: Duration = Duration::from_millis(10);
const MAX_ENTRIES: usize = 1000;

/// The two lists of timed entries, which config and pillar hold under these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timed {
    Schedule,
    Beacons,
}

impl Timed {
    fn key(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::Beacons => "beacons",
        }
    }
}

#[derive(Default)]
pub(crate) struct Agenda {
    /// Set once the device's first attempt to start is over.
    open: bool,
    /// What `schedule.*` and `beacons.*` have changed, on top of the config. Nil stands for a deletion.
    edits: Map,
    /// The deferred calls, as they were last read from disk.
    calls: Map,
    slots: Vec<Slot>,
    engines: Vec<engines::Engine>,
    /// This device's place in the timer.
    queued: Option<Timestamp>,
}

struct Slot {
    list: Timed,
    name: String,
    entry: Map,
    timetable: Result<Timetable>,
    /// The next regular time, and the same after its splay.
    planned: Option<(Timestamp, Timestamp)>,
    /// The next irregular one.
    extra: Option<Timestamp>,
    /// When `run_on_start` is due.
    first: Option<Timestamp>,
    last_run: Option<Timestamp>,
    skipped: Option<&'static str>,
    /// Each run holds a clone, so this counts them.
    running: Arc<()>,
}

impl Slot {
    fn due(&self) -> Option<Timestamp> {
        [self.planned.map(|(_, due)| due), self.extra, self.first].into_iter().flatten().min()
    }

    fn plan(&mut self, from: &Zoned) {
        let timetable = self.timetable.as_ref().ok();
        self.planned = timetable.and_then(|timetable| {
            let time = timetable.next_after(from)?;
            Some((time, time.checked_add(timetable.splay()).ok()?))
        });
    }

    /// Moves on to the next run. It gives the time that this one was meant for, unless it is `run_on_start`'s.
    fn advance(&mut self, now: &Zoned) -> Option<Zoned> {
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
}

impl Device {
    /// The entries that are not from pillar: Salt's own, the config's, and the edits.
    fn own_entries(&self, fleet: &Fleet, edits: &Map, list: Timed) -> Map {
        let mut entries = self.configured_entries(fleet, list);
        entries.extend(section(edits, list));
        entries.retain(|_, entry| !entry.is_nil());
        entries
    }

    fn configured_entries(&self, fleet: &Fleet, list: Timed) -> Map {
        let mut entries = section(&self.facts().config, list);
        if list == Timed::Schedule {
            entries.extend(schedule::salts_own(fleet, self));
        }
        entries
    }

    /// Starts the schedule, beacons and engines. False if they were running already.
    pub(crate) fn open_agenda(self: &Arc<Self>, fleet: &Arc<Fleet>) -> bool {
        let opened = fleet.lasting && !std::mem::replace(&mut self.agenda.lock().open, true);
        self.replan(fleet);
        opened
    }

    /// Follows a change to config, pillar or the edits. An entry whose timing is unchanged keeps its place.
    pub(crate) fn replan(self: &Arc<Self>, fleet: &Arc<Fleet>) {
        let spread = self.spread(fleet);
        let mut agenda = self.agenda.lock();
        if !agenda.open || self.stop.is_cancelled() {
            return;
        }
        let (facts, now) = (self.facts(), Zoned::now());
        let mut old = std::mem::take(&mut agenda.slots);
        for list in [Timed::Schedule, Timed::Beacons] {
            let mut entries = section(&facts.pillar, list);
            entries.extend(self.own_entries(fleet, &agenda.edits, list));
            if list == Timed::Schedule {
                // They go first, so that no limit cuts them off. A damaged one has no function.
                entries.retain(|name, _| !is_deferred(&name.to_string()));
                let calls = agenda.calls.iter().filter(|(_, call)| call.get("function").is_some());
                entries = calls.chain(&entries).collect();
            }
            let mut wanted = match list {
                Timed::Schedule => schedule::timetables(fleet, self, &entries),
                Timed::Beacons => beacons::timetables(&facts, &entries),
            };
            if wanted.len() > MAX_ENTRIES {
                error!(device = self.id, "Only the first {MAX_ENTRIES} entries of '{}' are used", list.key());
                wanted.truncate(MAX_ENTRIES);
            }
            for (name, entry, timetable) in wanted {
                let before = old
                    .iter()
                    .position(|slot| slot.list == list && slot.name == name)
                    .map(|at| old.swap_remove(at));
                if let Err(why) = &timetable
                    && before.as_ref().is_none_or(|before| before.entry != entry)
                {
                    error!(device = self.id, "Ignoring {}:{name}: {why}", list.key());
                }
                agenda.slots.push(slot(before, list, name, entry, timetable, &now, spread));
            }
        }
        agenda.slots.shrink_to_fit();
        engines::follow(fleet, self, &mut agenda.engines);
        fleet.timer.place(self, &mut agenda);
    }

    pub(crate) fn set_calls(self: &Arc<Self>, fleet: &Arc<Fleet>, calls: Map) {
        let before = std::mem::replace(&mut self.agenda.lock().calls, calls.clone());
        if before != calls {
            self.replan(fleet);
        }
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.agenda.lock().calls.is_empty()
    }

    /// This device's steady share of a span that grows with the fleet.
    fn spread(&self, fleet: &Fleet) -> (f64, Duration) {
        let phase =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.id) as f64 / u64::MAX as f64;
        (phase, SPREAD_PER_DEVICE * fleet.devices.read().len() as u32)
    }

    /// Starts whatever is due.
    fn tick(self: &Arc<Self>, fleet: &Arc<Fleet>) {
        let (mut agenda, now) = (self.agenda.lock(), Zoned::now());
        if self.stop.is_cancelled() || fleet.jobs.is_closed() {
            return;
        }
        for slot in
            agenda.slots.iter_mut().filter(|slot| slot.due().is_some_and(|due| due <= now.timestamp()))
        {
            let meant = slot.advance(&now);
            match slot.list {
                Timed::Schedule => schedule::start_if_allowed(fleet, self, slot, meant.as_ref()),
                Timed::Beacons => beacons::start(fleet, self, slot),
            }
        }
        fleet.timer.place(self, &mut agenda);
    }
}

fn slot(
    before: Option<Slot>,
    list: Timed,
    name: String,
    entry: Map,
    timetable: Result<Timetable>,
    now: &Zoned,
    (phase, span): (f64, Duration),
) -> Slot {
    let extra = timetable.as_ref().ok().and_then(|timetable| timetable.extra_after(now));
    let interval = timetable.as_ref().ok().and_then(Timetable::interval);
    let start =
        now.checked_add(span.min(interval.unwrap_or(span)).mul_f64(phase)).unwrap_or_else(|_| now.clone());
    let (mut slot, same) = match before {
        Some(before) => {
            let same =
                matches!((&before.timetable, &timetable), (Ok(old), Ok(new)) if old.has_trigger_of(new));
            (Slot { entry, timetable, extra, ..before }, same)
        }
        None => {
            let at_start =
                timetable.is_ok() && (list == Timed::Beacons || entry.read("run_on_start") == Ok(Some(true)));
            let (first, running) = (at_start.then(|| start.timestamp()), Arc::default());
            (
                Slot {
                    list,
                    name,
                    entry,
                    timetable,
                    planned: None,
                    extra,
                    first,
                    last_run: None,
                    skipped: None,
                    running,
                },
                false,
            )
        }
    };
    if !same {
        slot.plan(if interval.is_some() { &start } else { now });
    }
    slot
}

fn section(tree: &Map, list: Timed) -> Map {
    tree.get(list.key()).and_then(Value::as_map).cloned().unwrap_or_default()
}

impl Context {
    /// The entries that can be changed here, which is all but pillar's.
    pub fn own_entries(&self, list: Timed) -> Map {
        let agenda = self.device.agenda.lock();
        let mut entries = self.device.own_entries(&self.fleet, &agenda.edits, list);
        if list == Timed::Schedule {
            entries.extend(&agenda.calls);
        }
        self.shown_section(list.key(), &entries)
    }

    /// The names of the entries that differ from the config.
    pub fn edited_names(&self, list: Timed) -> Vec<Value> {
        section(&self.device.agenda.lock().edits, list).keys().cloned().collect()
    }

    pub fn pillar_entries(&self, list: Timed) -> Map {
        section(&self.pillar(), list)
    }

    /// Adds, replaces or with `None` deletes one entry. If it is to be saved and cannot be, nothing changes.
    pub async fn set_entry(&self, list: Timed, name: &str, entry: Option<Value>, save: bool) -> Result<()> {
        // A plugin that edits an entry must not store what it was shown in place of the entry's secret.
        entry.iter().try_for_each(proxyhost_types::withheld::refuse_within)?;
        if list == Timed::Schedule && is_deferred(name) {
            return self.set_deferred_entry(name, entry).await;
        }
        let configured = self.device.configured_entries(&self.fleet, list).get(name).cloned();
        self.edit_entries(list, save, |edits| match entry == configured {
            true => _ = edits.remove(name),
            false => _ = edits.insert(name, entry),
        })
        .await
    }

    /// Changes the edits themselves: clearing them goes back to the config.
    pub async fn edit_entries(&self, list: Timed, save: bool, edit: impl FnOnce(&mut Map)) -> Result<()> {
        self.check_attached("change the schedule or the beacons")?;
        let _turn = self.device.refresh_lock.lock().await;
        let mut edits = section(&self.device.agenda.lock().edits, list);
        edit(&mut edits);
        if save {
            self.device.save_entries(&self.fleet, list, &edits).await?;
        }
        self.device.agenda.lock().edits.insert(list.key(), edits);
        self.device.replan(&self.fleet);
        Ok(())
    }
}

/// A key that is ignored for its spelling, such as `enabeld: false`, would let an entry run as it was not meant to.
fn refuse_misspelt(entry: &Map, what: &str, meant: impl Fn(&str) -> Option<&'static str>) -> Result<()> {
    for key in entry.keys().filter_map(Value::as_str).filter(|key| !key.starts_with('_')) {
        if let Some(meant) = meant(key) {
            return Err(Error::invocation(format!(
                "'{key}' is not a key of {what}; did you mean '{meant}'?"
            )));
        }
    }
    Ok(())
}
