//! One device's entries, and the slots that follow from them.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use parking_lot::Mutex;
use proxyhost_types::{Error, Map, Result, Value};
use tokio::sync::MutexGuard;
use tracing::{error, info, warn};

use super::clock::Clock;
use super::engines::Engines;
use super::entries::{MAX_ENTRIES, Timed, is_deferred, section};
use super::runner::Runner;
use super::saved::SavedFile;
use super::schedule::{EntryStatus, MINE, call_of};
use super::slot::{Slot, Spread, Wanted};
use super::timer::Timer;
use super::{beacons, schedule};
use crate::config::Facts;
use crate::device::Device;

/// About what one return costs the master. Intervals start this much apart for each device in the fleet.
const SPREAD_PER_DEVICE: Duration = Duration::from_millis(10);

type Slots = HashMap<(Timed, String), Slot>;

pub(crate) struct Agenda {
    device: Arc<Device>,

    /// `None` for a single command, which runs nothing by itself.
    timer: Option<Arc<Timer<Agenda>>>,
    runner: Weak<dyn Runner>,
    plan: Mutex<Plan>,
    /// Orders changes to the saved files and to deferred calls.
    saving: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Plan {
    /// Set once the device's first attempt to start is over.
    open: bool,
    /// What `schedule.*` and `beacons.*` have changed, on top of the config. Nil stands for a deletion.
    edits: Map,
    /// The lists whose saved files could not be read, so that `edits` lacks what is in them.
    unread: Vec<Timed>,
    /// The deferred calls, as they were last read from disk.
    calls: Map,
    slots: Vec<Slot>,
    engines: Engines,
    /// This device's place in the timer.
    queued: Option<Timestamp>,
    /// The clock by which the slots are planned.
    clock: Clock,
}

impl Plan {
    /// The time, once the slots have followed any jump of the clock.
    fn now(&mut self) -> Zoned {
        let (step, now) = (self.clock.step(), Zoned::now());
        if let Some(step) = step {
            self.slots.iter_mut().for_each(|slot| slot.follow_clock(step, &now));
        }
        now
    }

    fn slot(&mut self, list: Timed, name: &str) -> Option<&mut Slot> {
        self.slots.iter_mut().find(|slot| slot.is(list, name))
    }
}

impl Agenda {
    pub fn new(device: Arc<Device>, timer: Option<Arc<Timer<Self>>>, runner: Weak<dyn Runner>) -> Self {
        Self { device, timer, runner, plan: Mutex::default(), saving: tokio::sync::Mutex::default() }
    }

    /// Starts the schedule, beacons and engines. False if they were running already.
    pub fn open(self: &Arc<Self>) -> bool {
        let opened = self.timer.is_some() && !std::mem::replace(&mut self.plan.lock().open, true);
        self.replan();
        opened
    }

    /// Follows a change to config, pillar or the edits. An entry whose timing is unchanged keeps its place.
    pub fn replan(self: &Arc<Self>) {
        let Some(runner) = self.runner.upgrade() else { return };
        let (device, spread) = (self.device.id(), self.spread(runner.fleet_size()));
        let mut plan = self.plan.lock();
        if !plan.open || self.device.stop().is_cancelled() {
            return;
        }
        let (facts, now) = (self.device.facts(), plan.now());
        let mut old: Slots = std::mem::take(&mut plan.slots)
            .into_iter()
            .map(|slot| ((slot.list, slot.name.clone()), slot))
            .collect();
        for list in [Timed::Schedule, Timed::Beacons] {
            for wanted in self.wanted(&*runner, &plan, &facts, list, &old) {
                let before = old.remove(&(list, wanted.name.clone()));
                if let Err(why) = &wanted.timetable
                    && before.as_ref().is_none_or(|before| before.entry != wanted.entry)
                {
                    error!(device, "Ignoring {}:{}: {why}", list.key(), wanted.name);
                }
                plan.slots.push(Slot::new(list, wanted, before, &now, spread));
            }
        }
        plan.slots.shrink_to_fit();
        plan.engines.follow(&self.device.facts(), |engine| runner.clone().start_engine(engine));
        self.queue(&mut plan);
    }

    fn wanted(
        &self,
        runner: &dyn Runner,
        plan: &Plan,
        facts: &Facts,
        list: Timed,
        old: &Slots,
    ) -> Vec<Wanted> {
        let mut entries = section(&facts.pillar, list);
        entries.extend(self.edited(list, section(&plan.edits, list)));
        let mut wanted = match list {
            Timed::Schedule => {
                // Deferred calls go first, so that no limit cuts them off. A damaged one has no function.
                entries.retain(|name, _| !is_deferred(&name.to_string()));
                let calls = plan.calls.iter().filter(|(_, call)| call.get("function").is_some());
                let parsed = |name: &str, entry: &Map| {
                    let slot = old.get(&(list, name.to_owned())).filter(|slot| slot.entry == *entry)?;
                    Some(slot.timetable.clone())
                };
                schedule::timetables(runner, &self.device, &calls.chain(&entries).collect(), parsed)
            }
            Timed::Beacons => beacons::timetables(facts, &entries),
        };
        if wanted.len() > MAX_ENTRIES {
            error!(
                device = self.device.id(),
                "Only the first {MAX_ENTRIES} entries of '{}' are used",
                list.key()
            );
            wanted.truncate(MAX_ENTRIES);
        }
        wanted
    }

    fn spread(&self, fleet_size: usize) -> Spread {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.device.id());
        Spread { phase: hash as f64 / u64::MAX as f64, span: SPREAD_PER_DEVICE * fleet_size as u32 }
    }

    /// Moves the device to the time of its earliest entry.
    fn queue(self: &Arc<Self>, plan: &mut Plan) {
        let Some(timer) = &self.timer else { return };
        let due = plan.slots.iter().filter_map(Slot::due).min();
        timer.place(self, std::mem::replace(&mut plan.queued, due), due);
    }

    /// The machine's clock has jumped.
    pub fn follow_clock(self: &Arc<Self>) {
        let mut plan = self.plan.lock();
        plan.now();
        self.queue(&mut plan);
    }

    /// Starts whatever is due.
    pub fn tick(self: &Arc<Self>) {
        let Some(runner) = self.runner.upgrade() else { return };
        let mut plan = self.plan.lock();
        let now = plan.now();
        if self.device.stop().is_cancelled() || runner.is_closing() {
            return;
        }
        for slot in plan.slots.iter_mut().filter(|slot| slot.due().is_some_and(|due| due <= now.timestamp()))
        {
            let meant = slot.advance(&now);
            match slot.list {
                Timed::Schedule => self.start_job(runner.clone(), slot, meant.as_ref()),
                Timed::Beacons => start_beacon(runner.clone(), slot),
            }
        }
        self.queue(&mut plan);
    }

    fn start_job(&self, runner: Arc<dyn Runner>, slot: &mut Slot, meant: Option<&Zoned>) {
        match schedule::judge(slot, meant) {
            Ok(entry) => {
                (slot.skipped, slot.last_run) = (None, Some(Timestamp::now()));
                runner.start_job(&slot.name, entry, slot.running.clone());
            }
            Err(reason) => {
                slot.skipped = Some(reason);
                info!(device = self.device.id(), "Skipping the scheduled job {}: {reason}", slot.name);
            }
        }
    }

    /// Fills the mine now, if its entry lets it.
    pub fn hasten_mine(&self) {
        if let Some(runner) = self.runner.upgrade()
            && let Some(slot) = self.plan.lock().slot(Timed::Schedule, MINE)
        {
            self.start_job(runner, slot, None);
        }
    }

    /// Runs an entry now, whatever its timetable says. False if `maxrunning` stands in the way.
    pub fn run_now(&self, name: &str, entry: Map) -> Result<bool> {
        if is_deferred(name)
            && let Some(why) = entry.get("held")
        {
            return Err(Error::execution(format!("{name} is held: {why}")));
        }
        call_of(&entry)?;
        let runner = self.runner.upgrade().ok_or_else(|| self.device.not_ready())?;
        let mut plan = self.plan.lock();
        let mut running = Arc::default();
        if let Some(slot) = plan.slot(Timed::Schedule, name) {
            if Arc::strong_count(&slot.running) > entry.read("maxrunning")?.unwrap_or(1) {
                return Ok(false);
            }
            running = slot.running.clone();
        }
        runner.start_job(name, entry, running);
        Ok(true)
    }

    /// Why an entry could not be scheduled on this device, if it could not.
    pub fn check(&self, entry: &Map) -> Result<()> {
        schedule::check(entry, &self.device.facts())
    }

    pub fn status(&self, name: &str) -> EntryStatus {
        let mut plan = self.plan.lock();
        let Some(slot) = plan.slot(Timed::Schedule, name) else { return EntryStatus::default() };
        EntryStatus {
            next: slot.due(),
            last_run: slot.last_run,
            skip_reason: slot.skipped,
            error: slot.timetable.as_ref().err().map(ToString::to_string),
        }
    }

    /// Logs a beacon's failure once, not at every interval.
    pub fn note_beacon(&self, name: &str, error: Option<Error>) {
        let mut plan = self.plan.lock();
        let Some(slot) = plan.slot(Timed::Beacons, name) else { return };
        let before = std::mem::replace(&mut slot.skipped, error.as_ref().map(|error| error.code.as_str()));
        if let Some(error) = error
            && before != slot.skipped
        {
            let cause = self.device.store().scrub(&error.message);
            warn!(device = self.device.id(), "The beacon {name} failed: {cause}");
        }
    }

    pub fn has_engines(&self) -> bool {
        !self.plan.lock().engines.is_empty()
    }

    /// Gives an event to the device's engines.
    pub fn fire_local(&self, tag: &str, data: &Value) {
        self.plan.lock().engines.fire(self.device.id(), tag, data);
    }

    pub fn set_calls(self: &Arc<Self>, calls: Map) {
        let before = std::mem::replace(&mut self.plan.lock().calls, calls.clone());
        if before != calls {
            self.replan();
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.plan.lock().calls.is_empty()
    }

    /// A held call that has taken over the name does not count.
    pub fn has_pending_call(&self, name: &str) -> bool {
        self.plan.lock().calls.get(name).is_some_and(|call| call.get("held").is_none())
    }

    /// Salt's own entries and the config's.
    pub fn configured(&self, list: Timed) -> Map {
        let mut entries = section(&self.device.facts().config, list);
        if list == Timed::Schedule
            && let Some(runner) = self.runner.upgrade()
        {
            entries.extend(schedule::salts_own(&*runner, &self.device));
        }
        entries
    }

    fn edited(&self, list: Timed, edits: Map) -> Map {
        let mut entries = self.configured(list);
        entries.extend(edits);
        entries.retain(|_, entry| !entry.is_nil());
        entries
    }

    /// The entries that are not from pillar.
    pub fn own_entries(&self, list: Timed) -> Map {
        let plan = self.plan.lock();
        let mut entries = self.edited(list, section(&plan.edits, list));
        if list == Timed::Schedule {
            entries.extend(&plan.calls);
        }
        entries
    }

    pub fn edits(&self, list: Timed) -> Map {
        section(&self.plan.lock().edits, list)
    }

    /// If the edits are to be saved and cannot be, nothing changes.
    pub async fn edit(self: &Arc<Self>, list: Timed, save: bool, edit: impl FnOnce(&mut Map)) -> Result<()> {
        let _turn = self.device.store().turn().await;
        let caught_up = self.catch_up_with_file(list).await;
        let mut edits = self.edits(list);
        edit(&mut edits);
        if save {
            caught_up?;
            let _saving = self.lock_files().await;
            self.file(list).write(&edits, |edits| self.edited(list, edits)).await?;
        }
        self.plan.lock().edits.insert(list.key(), edits);
        self.replan();
        Ok(())
    }

    /// Takes in a file that was damaged at the start and has been mended since, so that saving does not lose it.
    async fn catch_up_with_file(self: &Arc<Self>, list: Timed) -> Result<()> {
        if !self.plan.lock().unread.contains(&list) {
            return Ok(());
        }
        let mut edits = self.file(list).edits().await?;
        {
            let mut plan = self.plan.lock();
            edits.extend(section(&plan.edits, list));
            plan.edits.insert(list.key(), edits);
            plan.unread.retain(|unread| *unread != list);
        }
        self.replan();
        Ok(())
    }

    pub async fn lock_files(&self) -> MutexGuard<'_, ()> {
        self.saving.lock().await
    }

    pub fn file(&self, list: Timed) -> SavedFile {
        SavedFile::new(&self.device.store().saved_dir(), list)
    }

    /// A damaged file is reported, and is not written over until it is mended or removed.
    pub async fn load_saved(&self) {
        for list in [Timed::Schedule, Timed::Beacons] {
            match self.file(list).edits().await {
                Ok(edits) if edits.is_empty() => {}
                Ok(edits) => _ = self.plan.lock().edits.insert(list.key(), edits),
                Err(error) => {
                    error!(device = self.device.id(), "Ignoring the saved {} in {error}", list.key());
                    self.plan.lock().unread.push(list);
                }
            }
        }
    }
}

fn start_beacon(runner: Arc<dyn Runner>, slot: &mut Slot) {
    let held = slot.entry.read("disable_during_state_run") == Ok(Some(true)) && runner.is_running_states();
    if held || Arc::strong_count(&slot.running) > 1 {
        return;
    }
    if slot.entry.read("run_once") == Ok(Some(true)) {
        slot.end();
    }
    runner.start_beacon(&slot.name, slot.entry.clone(), slot.running.clone());
}
