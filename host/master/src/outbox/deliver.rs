//! The couriers, which take entries to one master.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::Value;

use super::{Body, LineKey, Outbox, State, save};
use crate::client::Client;
use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::member::Member;
use crate::pool::Priority;
use crate::request::unix_time;
use crate::rsa::off_thread;

/// An entry that the master itself turns down so often never will go, and must not hold up those behind it.
const MAX_REFUSALS: u32 = 3;
/// After this many seconds a master may have cleaned the job from its cache, or have been replaced.
const FORGOTTEN: u64 = 60;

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
    made: u64,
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
                    let parcel =
                        Parcel { sender: entry.member.clone(), body: entry.body.clone(), made: entry.made };
                    return Some((claim, *number, parcel));
                }
                state.lines.remove(&key);
            }
        }
        None
    }

    /// Sends entries until it is cancelled.
    pub async fn deliver(self: &Arc<Self>, client: &Client, contact: &Contact) {
        let master = &contact.master;
        loop {
            let Some((claim, number, parcel)) = self.claim(master.index) else {
                self.work[master.index].notified().await;
                continue;
            };
            // An entry from before a restart has only a stand-in for its id.
            let joined = client.member(parcel.sender.id());
            let fault = match send(contact, joined.as_ref().unwrap_or(&parcel.sender), &parcel).await {
                Ok(()) => {
                    let mut state = self.state.lock();
                    state.remove(number);
                    if state.entries.is_empty() {
                        (state.loss, state.disk_fault) = (None, None);
                    }
                    continue;
                }
                Err(fault) => fault,
            };
            self.hurry();
            let rest = jitter(self.failed(&claim.key, number, &fault, joined.is_some()));
            if matches!(fault, Fault::Away(_)) {
                master.report(&fault);
            }
            let ended = contact.ended.clone();
            tokio::spawn(async move {
                ended.run_until_cancelled(tokio::time::sleep(rest)).await;
                drop(claim);
            });
            if matches!(fault, Fault::Away(_)) {
                // Other lines would fail in the same way, at once.
                tokio::time::sleep(rest).await;
            }
        }
    }

    /// Counts a failure, and gives the time for which the line rests.
    fn failed(&self, key: &LineKey, number: u64, fault: &Fault, in_fleet: bool) -> Duration {
        let mut state = self.state.lock();
        let State { lines, entries, .. } = &mut *state;
        for waiting in lines.get(key).into_iter().flatten() {
            entries.entry(*waiting).and_modify(|entry| entry.receipt = None);
        }
        let Some(entry) = entries.get_mut(&number) else { return Duration::ZERO };
        let rest = match fault {
            Fault::Away(_) => return self.options.reconnect_first,
            Fault::Refused(_) => self.options.reconnect_first * (1 << entry.refusals),
            // The key may yet be accepted.
            _ if in_fleet => return self.options.acceptance_wait,
            _ => self.options.acceptance_wait,
        };
        entry.refusals += 1;
        if entry.refusals < MAX_REFUSALS {
            return rest;
        }
        self.give_up(&mut state, number, &format!("it failed {MAX_REFUSALS} times: {fault}"));
        Duration::ZERO
    }
}

async fn send(contact: &Contact, member: &Member, parcel: &Parcel) -> Outcome<()> {
    let mut load = match parcel.body.clone() {
        Body::Memory(load) => load,
        Body::Disk(place) => off_thread(move || save::read(&place)).await?,
    };
    if load.is_return && (contact.options().failover || parcel.made + FORGOTTEN <= unix_time()) {
        load = load.with_target(member.id())?;
    }
    match contact.request(member, &load, Priority::Return).await? {
        Value::Bool(false) if load.is_return => Err(Fault::Refused(
            "the master refused the return; if it has require_minion_sign_messages, set minion_sign_messages"
                .into(),
        )),
        Value::Str(text) if text.is_empty() => {
            Err(Fault::Refused("the master failed to handle it; see the master's log".into()))
        }
        _ => Ok(()),
    }
}
