//! The couriers, which take entries to one master.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::map;

use super::state::{Body, LineKey, State};
use super::{Outbox, record, stand_in};
use crate::answer::check_taken;
use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::load::Load;
use crate::member::Member;
use crate::members::Members;
use crate::pool::Priority;
use crate::rsa::off_thread;

/// An entry that the master itself turns down so often never will go, and must not hold up those behind it.
const MAX_REFUSALS: u32 = 3;
/// After this long a master may have cleaned the job from its cache, or have been replaced.
const FORGOTTEN: Duration = Duration::from_secs(60);
/// An entry of this size may be why a request gets no answer. A smaller one never is.
const HEAVY_BYTES: u64 = 1 << 20;

/// The right to send a line's first entry. The line is ready again once this is dropped.
struct Claim {
    outbox: Arc<Outbox>,
    key: LineKey,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = self.outbox.state.lock();
        if state.lines.get(&self.key).is_none_or(|line| line.is_empty()) {
            state.lines.remove(&self.key);
            state.barred.remove(&self.key);
        } else {
            state.ready.entry(self.key.0).or_default().push_back(self.key.1.clone());
            drop(state);
            self.outbox.wake(self.key.0);
        }
    }
}

/// What a courier takes of an entry, which stays queued meanwhile.
struct Parcel {
    sender: Arc<Member>,
    body: Body,
    size: u64,
    is_late: bool,
    excuse: Option<String>,
}

/// Why an entry has not been delivered.
enum Setback {
    /// The master takes nothing at present.
    Master(Fault),
    /// It takes nothing from this id.
    Id(Fault),
    /// It takes other requests of this id.
    Entry(Fault),
    /// It is known that no master would take this.
    Hopeless(String),
}

impl Outbox {
    fn claim(self: &Arc<Self>, master: usize) -> Option<(Claim, u64, Parcel)> {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        for lane in [Some(master), None] {
            while let Some(id) = state.ready.get_mut(&lane).and_then(|ready| ready.pop_front()) {
                let key = (lane, id);
                let first = state.lines.get(&key).and_then(|line| state.entries.get_key_value(line.front()?));
                if let Some((number, entry)) = first {
                    let claim = Claim { outbox: self.clone(), key };
                    let parcel = Parcel {
                        sender: entry.member.clone(),
                        body: entry.body.clone(),
                        size: entry.size,
                        is_late: entry.is_from_earlier_run || entry.queued.elapsed() >= FORGOTTEN,
                        excuse: entry.excuse.clone(),
                    };
                    return Some((claim, *number, parcel));
                }
                state.lines.remove(&key);
                state.barred.remove(&key);
            }
        }
        None
    }

    /// Sends entries until it is cancelled.
    pub async fn deliver(self: &Arc<Self>, members: &Members, contact: &Contact) {
        let master = contact.master();
        loop {
            let Some((claim, number, parcel)) = self.claim(master.index()) else {
                self.work[master.index()].notified().await;
                continue;
            };
            // An entry from before a restart has only a stand-in for its id.
            let joined = members.get(parcel.sender.id());
            let sender = joined.as_ref().unwrap_or(&parcel.sender);
            let Err(setback) = attempt(contact, sender, &parcel).await else {
                self.delivered(&claim.key, number, master.index());
                continue;
            };
            self.hurry();
            let rest = jitter(self.failed(&claim.key, number, master.index(), &setback, joined.is_some()));
            let ended = contact.ended().clone();
            tokio::spawn(async move {
                ended.run_until_cancelled(tokio::time::sleep(rest)).await;
                drop(claim);
            });
            if let Setback::Master(fault) = &setback {
                master.report(fault);
                // Other lines would fail in the same way, at once.
                tokio::time::sleep(rest).await;
            }
        }
    }

    fn delivered(&self, key: &LineKey, number: u64, master: usize) {
        let mut state = self.state.lock();
        state.remove(number);
        state.note_success(master);
        state.set_barred(key, false);
        if state.entries.is_empty() {
            (state.loss, state.disk_fault) = (None, None);
        }
        self.gauge(&state);
    }

    /// Notes a failure, and gives the time for which the line rests.
    fn failed(
        &self,
        key: &LineKey,
        number: u64,
        master: usize,
        setback: &Setback,
        in_fleet: bool,
    ) -> Duration {
        let mut state = self.state.lock();
        let State { lines, entries, .. } = &mut *state;
        for waiting in lines.get(key).into_iter().flatten() {
            entries.entry(*waiting).and_modify(|entry| entry.receipt = None);
        }
        let rest = match setback {
            Setback::Master(_) => {
                state.note_failure(master);
                self.options.reconnect_first
            }
            Setback::Id(fault) => {
                state.set_barred(key, true);
                // The key of an id in the fleet may yet be accepted, and a master's refusal of all may end.
                if !in_fleet && !matches!(fault, Fault::Refused(_)) {
                    self.count_refusal(&mut state, number, fault, false);
                }
                self.options.acceptance_wait
            }
            Setback::Entry(fault) => self.count_refusal(&mut state, number, fault, true),
            Setback::Hopeless(why) => {
                self.give_up(&mut state, number, why);
                Duration::ZERO
            }
        };
        self.gauge(&state);
        rest
    }

    /// After the last refusal an error goes in the entry's place, if `may_excuse`. After that one's, nothing does.
    fn count_refusal(&self, state: &mut State, number: u64, fault: &Fault, may_excuse: bool) -> Duration {
        let Some(entry) = state.entries.get_mut(&number) else { return Duration::ZERO };
        let rest = self.options.reconnect_first * (1 << entry.refusals);
        entry.refusals += 1;
        if entry.refusals < MAX_REFUSALS {
            return rest;
        }
        let why = format!("it failed {MAX_REFUSALS} times: {fault}");
        if may_excuse && entry.excuse.is_none() {
            (entry.excuse, entry.refusals) = (Some(why), 0);
        } else {
            self.give_up(state, number, &why);
        }
        Duration::ZERO
    }
}

async fn attempt(contact: &Contact, member: &Member, parcel: &Parcel) -> Result<(), Setback> {
    let load = unpack(contact, member, parcel).await?;
    let Err(fault) = send(contact, member, load, parcel.is_late).await else { return Ok(()) };
    let is_heavy = parcel.size >= HEAVY_BYTES && parcel.excuse.is_none();
    let may_be_to_blame = match fault {
        Fault::Away(_) => is_heavy,
        Fault::Refused(_) => true,
        _ => false,
    };
    if !may_be_to_blame {
        return Err(Setback::of_others(fault));
    }
    // A master does not say why. It refuses every request of a host whose clock is behind, for instance.
    let harmless = Load::new(map! { "cmd" => "_file_envs" });
    match contact.request(member, &harmless, Priority::Return).await {
        Ok(_) => Err(Setback::Entry(fault)),
        Err(fault) => Err(Setback::of_others(fault)),
    }
}

impl Setback {
    /// For a fault that is not the entry's.
    fn of_others(fault: Fault) -> Self {
        if matches!(fault, Fault::Away(_)) { Self::Master(fault) } else { Self::Id(fault) }
    }
}

/// What is to be sent for a parcel: its request, or an error in place of that.
async fn unpack(contact: &Contact, member: &Member, parcel: &Parcel) -> Result<Load, Setback> {
    let load = match parcel.body.clone() {
        Body::Memory(load) => load,
        Body::Disk(place) => off_thread(move || record::read(&place)).await.map_err(Setback::Entry)?,
    };
    // An earlier run may have had another limit.
    let Some(why) = parcel.excuse.clone().or_else(|| load.excess(contact.options())) else { return Ok(load) };
    stand_in::error_return(&load, member.id(), &why).ok_or(Setback::Hopeless(why))
}

async fn send(contact: &Contact, member: &Member, mut load: Load, is_late: bool) -> Outcome<()> {
    if load.is_return && (contact.options().failover || is_late) {
        load = load.with_target(member.id())?;
    }
    let result = contact.request(member, &load, Priority::Return).await?;
    check_taken(&result, load.is_return)
}
