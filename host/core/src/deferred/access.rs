//! What one call may do with its device's records: the functions of the module `deferred`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use proxyhost_types::{Error, Kind, Map, Result, Value};
use tokio::time::Instant;

use super::record::{Form, Record, SavedCall, Tie};
use super::records::Records;
use super::shelf::{Draft, Shelf};
use super::turn::{Guard, Turn};
use super::{listing, locks};
use crate::agenda::DEFERRED_PREFIX;
use crate::catalog::Loaded;
use crate::config::{Overlay, store};

const MAX_NAME: usize = 64;
const LOCK_WAIT: Duration = Duration::from_secs(600);
const LOCK_RETRY: Duration = Duration::from_millis(100);
const UNCONFIRMED: &str = "no connection has shown the host key or certificate that it was saved with";

/// Has the device connect, and so show its key.
#[async_trait]
pub(crate) trait Probe: Send + Sync {
    async fn ping(&self) -> Result<bool>;
}

/// A device's records, as one call sees them.
pub struct Deferred<'a> {
    records: &'a Arc<Records>,
    overlay: &'a Overlay,
    /// The innermost guest among the callers.
    plugin: Option<&'a Arc<Loaded>>,
    /// What the call on the driver holds, if one is among the callers.
    turn: Option<&'a Turn>,
    in_driver: bool,
    probe: &'a dyn Probe,
}

impl<'a> Deferred<'a> {
    pub(crate) fn new(
        records: &'a Arc<Records>,
        overlay: &'a Overlay,
        plugin: Option<&'a Arc<Loaded>>,
        turn: Option<&'a Turn>,
        in_driver: bool,
        probe: &'a dyn Probe,
    ) -> Self {
        Self { records, overlay, plugin, turn, in_driver, probe }
    }

    /// The call on the driver that the calling plugin is in.
    fn own_turn(&self) -> Option<&Turn> {
        if self.plugin?.code.is_driver() { self.turn } else { None }
    }

    fn deferring_plugin(&self) -> Result<&Arc<Loaded>> {
        self.overlay.check_attached("defer a call")?;
        self.plugin.ok_or_else(|| {
            Error::invocation("only a plugin has deferred calls; see schedule.list show_all=True")
        })
    }

    fn required_turn(&self, what: &str) -> Result<&Turn> {
        let refusal = || Error::invocation(format!("only a function that runs on the driver can {what}"));
        self.own_turn().ok_or_else(refusal)
    }

    /// The calling plugin's records, oldest first. The device is asked for its key if one of them waits for that.
    async fn plugins_records(&self) -> Result<Vec<(Record, Tie)>> {
        let plugin = &self.deferring_plugin()?.name;
        let mut shelf = self.records.shelf()?;
        let mut records = shelf.run(Shelf::records).await?;
        records.retain(|record| record.plugin == *plugin);
        if !self.in_driver && records.iter().any(|record| shelf.tie(record) == Tie::Unconfirmed) {
            // If it is down, those records stay unconfirmed.
            _ = self.probe.ping().await;
            shelf.keys = self.records.peer().keys();
        }
        let ties: Vec<_> = records.iter().map(|record| shelf.tie(record)).collect();
        Ok(records.into_iter().zip(ties).collect())
    }

    /// The calling plugin's records for this device, oldest first: each name with its time, if it has one.
    pub async fn list(&self) -> Result<Map> {
        let own = self.plugins_records().await?.into_iter().filter(|(_, tie)| *tie == Tie::Own);
        Ok(own.map(|(record, _)| (record.name, record.call.map(|call| call.due.to_string()))).collect())
    }

    /// The calling plugin's calls that cannot be tied to this device: each name with the reason.
    pub async fn held(&self) -> Result<Map> {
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
    pub async fn data(&self, name: &str) -> Result<Option<Value>> {
        check_name(name)?;
        let mut records = self.plugins_records().await?;
        records.retain(|(record, _)| record.name == name);
        let own = records.iter().rfind(|(_, tie)| *tie == Tie::Own);
        // A record that cannot be read is an error, and never reads as a missing one.
        let damaged = records.iter().find(|(record, _)| matches!(record.form, Form::Unreadable(_)));
        let Some((record, _)) = own.or(damaged).cloned() else { return Ok(None) };
        if let Some(turn) = self.own_turn() {
            let _running = turn.enter().await?;
            self.records.peer().pin(&record.keys);
        }
        store::on_file(record.file.clone(), move |_| record.data()).await.map(Some)
    }

    /// Has `function(name)` called from `due` on, until it is cancelled. False, with nothing saved, if this
    /// process ends with its job and so could not keep the promise.
    pub async fn save(&self, name: &str, function: &str, due: Timestamp, data: Value) -> Result<bool> {
        let draft =
            self.draft(name, Some(SavedCall { function: function.to_owned(), due, is_guard: false }), data)?;
        if !self.records.archive().is_lasting() {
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
        if call.as_ref().is_some_and(|call| plugin.export(&Kind::Module, &call.function).is_none()) {
            return Err(Error::denied(format!("plugin {} may only defer its own functions", plugin.name)));
        }
        Ok(Draft { plugin: plugin.name.clone(), name: name.to_owned(), call, data })
    }

    async fn write(&self, draft: Draft) -> Result<()> {
        let shelf = Shelf { keys: self.records.peer().keys_at_work(), ..self.records.shelf()? };
        let guarding = draft.call.clone().filter(|call| call.is_guard);
        let guarding = guarding.map(|call| (call.function, self.records.archive().expose(self.records.id())));
        let name = draft.name.clone();
        self.records
            .change(self.own_turn(), move |holdings| {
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
    pub async fn cancel(&self, name: &str) -> Result<bool> {
        check_name(name)?;
        let mut records = self.plugins_records().await?;
        records.retain(|(record, _)| record.name == name);
        let has_own = records.iter().any(|(_, tie)| *tie == Tie::Own);
        records.retain(|(record, tie)| if has_own { *tie == Tie::Own } else { record.is_listed() });
        let (shelf, name) = (self.records.shelf()?, name.to_owned());
        self.records
            .change(self.own_turn(), move |holdings| {
                records.iter().try_for_each(|(record, _)| shelf.remove(record))?;
                if let Some(holdings) = holdings {
                    holdings.guards.retain(|guard| guard.name != name);
                }
                Ok(!records.is_empty())
            })
            .await
    }

    /// Keeps every other id and process that asks for this lock out, until the present call on the driver ends.
    pub async fn lock_device(&self, wait: bool) -> Result<bool> {
        self.deferring_plugin()?;
        let (turn, shelf) = (self.required_turn("lock its device")?, self.records.shelf()?);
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
                    shelf.place.endpoint.as_deref().unwrap_or(self.records.id()),
                    LOCK_WAIT.as_secs() / 60,
                    shelf.device_lock().display()
                )));
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    /// Deletes the call that the schedule shows under `key`. Nothing else can be done to its entry.
    pub(crate) async fn set_entry(&self, key: &str, entry: Option<Value>) -> Result<()> {
        self.overlay.check_attached("change the schedule")?;
        if entry.is_some() {
            return Err(Error::invocation(format!(
                "{key} is a plugin's deferred call, which can only be deleted"
            )));
        }
        let (shelf, key) = (self.records.shelf()?, key.to_owned());
        self.records
            .change(self.own_turn(), move |_| {
                listing::listed_as(&shelf, &key)?.map_or(Ok(()), |call| shelf.remove(&call.record))
            })
            .await
    }

    /// Ties a held call, named `PLUGIN.NAME`, to the device that is connected now. False if it was not held.
    pub async fn release(&self, name: &str) -> Result<bool> {
        if self.plugin.is_some() {
            return Err(Error::denied("only an operator may release a held call"));
        }
        // The record is to note the key, which only a connection shows.
        if !self.probe.ping().await? {
            return Err(Error::execution(format!(
                "{} does not answer, so nothing can be tied to it",
                self.records.id()
            )));
        }
        let shelf = self.records.shelf()?;
        let key = format!("{DEFERRED_PREFIX}{}", name.trim_start_matches(DEFERRED_PREFIX));
        self.records
            .change(self.own_turn(), move |_| {
                let missing =
                    || Error::invocation(format!("there is no {key}; see schedule.list show_all=True"));
                let call = listing::listed_as(&shelf, &key)?.ok_or_else(missing)?;
                if call.tie == Tie::Own {
                    return Ok(false);
                }
                shelf.adopt(&call.record).map(|()| true)
            })
            .await
    }

    /// Reads the deferred calls again, since another process may have changed them.
    pub async fn review(&self) -> Result<()> {
        self.records.review().await;
        self.records.failure().await.map_or(Ok(()), Err)
    }
}

fn check_name(name: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(plain) {
        return Err(Error::invocation(format!("a name is 1 to {MAX_NAME} letters, digits, '_' and '-'")));
    }
    Ok(())
}
