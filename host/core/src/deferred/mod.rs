//! Records that a plugin saves for a device: timed calls, guards for changes under way, and data that is only kept.
//!
//! A record belongs to an endpoint and the key that was shown there, never to an id. The disk is the only copy.

mod first_format;
mod listing;
mod locks;
mod place;
mod record;
mod shelf;
mod timers;
mod turn;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value};
use tokio::time::Instant;

pub(crate) use self::listing::Reviews;
pub use self::place::Peer;
use self::record::{Form, Record, SavedCall, Tie};
use self::shelf::{Draft, Shelf};
pub(crate) use self::timers::Firing;
use self::turn::Guard;
pub use self::turn::Undos;
pub(crate) use self::turn::{Exposure, Holdings, Turn};
use crate::catalog::Loaded;
use crate::{Context, Device, Fleet, store};

/// What the names of calls start with in the schedule.
pub(crate) const PREFIX: &str = "__deferred.";
const MAX_NAME: usize = 64;
const LOCK_WAIT: Duration = Duration::from_secs(600);
const LOCK_RETRY: Duration = Duration::from_millis(100);
const UNCONFIRMED: &str = "no connection has shown the host key or certificate that it was saved with";

/// Whether an entry of the schedule stands for a deferred call.
pub fn is_deferred(name: &str) -> bool {
    name.starts_with(PREFIX)
}

fn check_name(name: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(plain) {
        return Err(Error::invocation(format!("a name is 1 to {MAX_NAME} letters, digits, '_' and '-'")));
    }
    Ok(())
}

impl Shelf {
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shelf = self.clone();
        tokio::task::spawn_blocking(move || work(&shelf)).await.map_err(Error::exception)?
    }
}

impl Fleet {
    fn deferred_dir(&self) -> PathBuf {
        opt::DEFERRED_DIR.get(&self.opts).unwrap_or_else(|| opt::SAVED_DIR.get(&self.opts))
    }
}

impl Device {
    fn shelf(&self, fleet: &Fleet) -> Result<Shelf> {
        let place = self.peer.place().ok_or_else(|| self.not_ready())?;
        Ok(Shelf {
            saved_dir: opt::SAVED_DIR.get(&fleet.opts),
            deferred_dir: fleet.deferred_dir(),
            config: opt::DEFERRED_OWNER.get(&fleet.opts),
            id: self.id.clone(),
            place,
            keys: self.peer.keys(),
        })
    }

    /// Whether the device that is connected now still has this record.
    pub(crate) async fn has_record(&self, fleet: &Fleet, plugin: &str, name: &str) -> Result<bool> {
        let (plugin, name) = (plugin.to_owned(), name.to_owned());
        self.shelf(fleet)?.run(move |shelf| Ok(shelf.find(&plugin, &name)?.is_some())).await
    }
}

impl Context {
    fn deferring_plugin(&self) -> Result<&Arc<Loaded>> {
        self.check_attached("defer a call")?;
        let plugin = self.sandbox.as_ref().map(|sandbox| &sandbox.plugin);
        plugin.ok_or_else(|| {
            Error::invocation("only a plugin has deferred calls; see schedule.list show_all=True")
        })
    }

    /// The call on the driver that the calling plugin is in.
    fn own_turn(&self) -> Option<&Turn> {
        self.turn.as_ref().filter(|_| self.sandbox.as_ref().is_some_and(|it| it.plugin.code.is_driver()))
    }

    fn required_turn(&self, what: &str) -> Result<&Turn> {
        let refusal = || Error::invocation(format!("only a function that runs on the driver can {what}"));
        self.own_turn().ok_or_else(refusal)
    }

    /// The calling plugin's records, oldest first. The device is asked for its key if one of them waits for that.
    async fn plugins_records(&self) -> Result<Vec<(Record, Tie)>> {
        let plugin = &self.deferring_plugin()?.name;
        let mut shelf = self.device.shelf(&self.fleet)?;
        let mut records = shelf.run(Shelf::records).await?;
        records.retain(|record| record.plugin == *plugin);
        if !self.in_driver && records.iter().any(|record| shelf.tie(record) == Tie::Unconfirmed) {
            // If it is down, those records stay unconfirmed.
            _ = self.ping().await;
            shelf.keys = self.device.peer.keys();
        }
        let ties: Vec<_> = records.iter().map(|record| shelf.tie(record)).collect();
        Ok(records.into_iter().zip(ties).collect())
    }

    /// The calling plugin's records for this device, oldest first: each name with its time, if it has one.
    pub async fn deferred_calls(&self) -> Result<Map> {
        let own = self.plugins_records().await?.into_iter().filter(|(_, tie)| *tie == Tie::Own);
        Ok(own.map(|(record, _)| (record.name, record.call.map(|call| call.due.to_string()))).collect())
    }

    /// The calling plugin's calls that cannot be tied to this device: each name with the reason.
    pub async fn held_calls(&self) -> Result<Map> {
        let mut held = Map::new();
        for (record, tie) in self.plugins_records().await? {
            match tie {
                Tie::Held(why) if record.is_listed() => _ = held.insert(record.name, why),
                Tie::Unconfirmed if record.is_listed() => _ = held.insert(record.name, UNCONFIRMED),
                _ => {}
            }
        }
        Ok(held)
    }

    /// What was saved under a name; `None` if this device has no such record.
    pub async fn deferred_data(&self, name: &str) -> Result<Option<Value>> {
        check_name(name)?;
        let mut records = self.plugins_records().await?;
        records.retain(|(record, _)| record.name == name);
        let own = records.iter().rfind(|(_, tie)| *tie == Tie::Own);
        // A record that cannot be read is an error, and never reads as a missing one.
        let damaged = records.iter().find(|(record, _)| matches!(record.form, Form::Unreadable(_)));
        let Some((record, _)) = own.or(damaged).cloned() else { return Ok(None) };
        if let Some(turn) = self.own_turn() {
            let _running = turn.enter().await?;
            self.device.peer.pin(&record.keys);
        }
        store::on_file(record.file.clone(), move |_| record.data()).await.map(Some)
    }

    /// Has `function(name)` called from `due` on, until it is cancelled. False, with nothing saved, if this
    /// process ends with its job and so could not keep the promise.
    pub async fn defer(&self, name: &str, function: &str, due: Timestamp, data: Value) -> Result<bool> {
        let draft =
            self.draft(name, Some(SavedCall { function: function.to_owned(), due, is_guard: false }), data)?;
        if !self.fleet.lasting {
            return Ok(false);
        }
        self.write(draft).await.map(|()| true)
    }

    /// Saves data, with no call.
    pub async fn keep(&self, name: &str, data: Value) -> Result<()> {
        self.write(self.draft(name, None, data)?).await
    }

    /// Has `function(name)` called if the present call on the driver ends without cancelling it.
    pub async fn guard(&self, name: &str, function: &str, data: Value) -> Result<()> {
        let call = SavedCall { function: function.to_owned(), due: Timestamp::now(), is_guard: true };
        let draft = self.draft(name, Some(call), data)?;
        self.required_turn("set a guard")?;
        self.write(draft).await
    }

    fn draft(&self, name: &str, call: Option<SavedCall>, data: Value) -> Result<Draft> {
        check_name(name)?;
        let plugin = self.deferring_plugin()?;
        if call.as_ref().is_some_and(|call| plugin.export("module", &call.function).is_none()) {
            return Err(Error::denied(format!("plugin {} may only defer its own functions", plugin.name)));
        }
        Ok(Draft { plugin: plugin.name.clone(), name: name.to_owned(), call, data })
    }

    async fn write(&self, draft: Draft) -> Result<()> {
        let shelf = Shelf { keys: self.device.peer.keys_at_work(), ..self.device.shelf(&self.fleet)? };
        let guarding = draft.call.clone().filter(|call| call.is_guard);
        let guarding = guarding.map(|call| (call.function, Exposure::new(&self.fleet, self.id())));
        let name = draft.name.clone();
        self.change(move |holdings| {
            let live = shelf.write(draft)?;
            let Some(holdings) = holdings else { return Ok(()) };
            holdings.guards.retain(|guard| guard.name != name);
            if let Some((function, exposure)) = guarding {
                holdings.pin(&shelf.keys);
                holdings.guards.push(Guard { name, function, _live: live, _exposure: exposure });
            }
            Ok(())
        })
        .await
    }

    /// Drops this device's record of that name, or else a held call. False if there is neither.
    pub async fn cancel_deferred(&self, name: &str) -> Result<bool> {
        check_name(name)?;
        let mut records = self.plugins_records().await?;
        records.retain(|(record, _)| record.name == name);
        let has_own = records.iter().any(|(_, tie)| *tie == Tie::Own);
        records.retain(|(record, tie)| if has_own { *tie == Tie::Own } else { record.is_listed() });
        let (shelf, name) = (self.device.shelf(&self.fleet)?, name.to_owned());
        self.change(move |holdings| {
            records.iter().try_for_each(|(record, _)| shelf.remove(record))?;
            if let Some(holdings) = holdings {
                holdings.guards.retain(|guard| guard.name != name);
            }
            Ok(!records.is_empty())
        })
        .await
    }

    /// Changes the disk, the turn and the timers together. Killing the job cannot leave them at odds.
    async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(Option<&mut Holdings>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut holdings = match self.own_turn() {
            Some(turn) => Some(turn.enter().await?),
            None => None,
        };
        let (fleet, device) = (self.fleet.clone(), self.device.clone());
        let task = tokio::spawn(async move {
            // Records of the first format share their file with the schedule.
            let schedule = device.schedule_lock.lock().await;
            let work = move || work(holdings.as_mut().and_then(|holdings| holdings.as_mut()));
            let outcome = tokio::task::spawn_blocking(work).await.map_err(Error::exception)?;
            drop(schedule);
            if fleet.lasting {
                device.review_calls(&fleet).await;
            }
            outcome
        });
        task.await.map_err(Error::exception)?
    }

    /// Keeps every other id and process that asks for this lock out, until the present call on the driver ends.
    pub async fn lock_device(&self, wait: bool) -> Result<bool> {
        self.deferring_plugin()?;
        let (turn, shelf) = (self.required_turn("lock its device")?, self.device.shelf(&self.fleet)?);
        if turn.enter().await?.as_ref().is_some_and(|holdings| holdings.lock.is_some()) {
            return Ok(true);
        }
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            if let Some(lock) = store::on_file(shelf.device_lock(), locks::try_alone).await? {
                if let Some(holdings) = turn.enter().await?.as_mut() {
                    holdings.lock = Some(lock);
                }
                return Ok(true);
            }
            if !wait {
                return Ok(false);
            }
            if Instant::now() > deadline {
                return Err(Error::execution(format!(
                    "another id or process has been changing {} for more than {} minutes; it holds {}",
                    shelf.place.endpoint.as_deref().unwrap_or(self.id()),
                    LOCK_WAIT.as_secs() / 60,
                    shelf.device_lock().display()
                )));
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }
}
