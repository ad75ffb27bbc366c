//! Calls as entries of the schedule, and what an operator can do to them there.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_types::{Error, Map, Result, Value, list, map};
use tracing::{error, warn};

use super::PREFIX;
use super::record::{Form, Record, Tie};
use super::shelf::Shelf;
use crate::{Context, Device, Fleet};

/// What a device remembers between its readings of the disk. Its lock keeps an old reading from landing last.
#[derive(Default)]
pub(crate) struct Reviews {
    /// The files of the held records that the log has told of.
    warned: HashSet<PathBuf>,
    /// Why the last reading failed.
    pub(super) failure: Option<Error>,
}

/// A call, under its name in the schedule.
struct Listed {
    key: String,
    record: Record,
    tie: Tie,
}

impl Listed {
    fn entry(&self) -> Map {
        let mut entry = map! { "args" => list![&self.record.name] };
        if let Some(call) = &self.record.call {
            entry.extend(map! { "function" => &call.function, "due" => call.due.to_string() });
        }
        if let Tie::Held(why) = &self.tie {
            entry.insert("held", why);
        }
        entry
    }

    fn remedy(&self) -> String {
        let delete = format!("schedule.delete {}", self.key);
        if matches!(self.record.form, Form::Unreadable(_)) {
            return format!("To drop it, call {delete}");
        }
        let name = self.key.trim_start_matches(PREFIX);
        format!("If it is meant for this device, call deferred.release {name}; to drop it, {delete}")
    }
}

impl Shelf {
    /// Where several have one name, this device's own keeps it, and the others get `~2`, `~3` and so on.
    fn listed(&self) -> Result<Vec<Listed>> {
        let mut records = self.records()?;
        records.retain(Record::is_listed);
        records.sort_by_key(|record| match self.tie(record) {
            Tie::Own => 0,
            Tie::Unconfirmed => 1,
            Tie::Held(_) => 2,
        });
        let mut listed: Vec<Listed> = Vec::new();
        for record in records {
            let namesakes =
                listed.iter().filter(|it| it.record.is_named(&record.plugin, &record.name)).count();
            let suffix = if namesakes == 0 { String::new() } else { format!("~{}", namesakes + 1) };
            listed.push(Listed {
                key: format!("{PREFIX}{}{suffix}", record.full_name()),
                tie: self.tie(&record),
                record,
            });
        }
        Ok(listed)
    }

    fn listed_as(&self, key: &str) -> Result<Option<Listed>> {
        Ok(self.listed()?.into_iter().find(|listed| listed.key == key))
    }
}

impl Device {
    /// Brings the schedule into line with the calls on disk.
    pub(crate) async fn review_calls(self: &Arc<Self>, fleet: &Arc<Fleet>) {
        let mut reviews = self.reviews.lock().await;
        let Ok(shelf) = self.shelf(fleet) else { return };
        let calls = match shelf.run(Shelf::listed).await {
            Ok(calls) => calls,
            Err(failure) => {
                if reviews.failure.replace(failure.clone()).as_ref() != Some(&failure) {
                    error!(device = self.id, "Cannot read the deferred calls in {failure}");
                }
                return;
            }
        };
        reviews.failure = None;
        reviews.warned.retain(|file| calls.iter().any(|call| call.record.file == *file));
        for call in &calls {
            if let Tie::Held(why) = &call.tie
                && reviews.warned.insert(call.record.file.clone())
            {
                warn!(
                    device = self.id,
                    "The saved call {} will not run: {why}. {}",
                    call.record.full_name(),
                    call.remedy()
                );
            }
        }
        self.set_calls(fleet, calls.iter().map(|call| (&call.key, call.entry())).collect());
    }

    pub(crate) fn review_calls_soon(self: &Arc<Self>, fleet: &Arc<Fleet>) {
        if fleet.lasting {
            let (fleet, device) = (fleet.clone(), self.clone());
            tokio::spawn(async move { device.review_calls(&fleet).await });
        }
    }
}

impl Context {
    /// Reads the deferred calls again, since another process may have changed them.
    pub async fn review_deferred(&self) -> Result<()> {
        self.device.review_calls(&self.fleet).await;
        self.device.reviews.lock().await.failure.clone().map_or(Ok(()), Err)
    }

    /// Deletes the call that the schedule shows under `key`. Nothing else can be done to its entry.
    pub(crate) async fn set_deferred_entry(&self, key: &str, entry: Option<Value>) -> Result<()> {
        self.check_attached("change the schedule")?;
        if entry.is_some() {
            return Err(Error::invocation(format!(
                "{key} is a plugin's deferred call, which can only be deleted"
            )));
        }
        let (shelf, key) = (self.device.shelf(&self.fleet)?, key.to_owned());
        self.change(move |_| shelf.listed_as(&key)?.map_or(Ok(()), |call| shelf.remove(&call.record))).await
    }

    /// Ties a held call, named `PLUGIN.NAME`, to the device that is connected now. False if it was not held.
    pub async fn release_deferred(&self, name: &str) -> Result<bool> {
        if self.is_guest() {
            return Err(Error::denied("only an operator may release a held call"));
        }
        // The record is to note the key, which only a connection shows.
        if !self.ping().await? {
            return Err(Error::execution(format!(
                "{} does not answer, so nothing can be tied to it",
                self.id()
            )));
        }
        let shelf = self.device.shelf(&self.fleet)?;
        let key = format!("{PREFIX}{}", name.trim_start_matches(PREFIX));
        self.change(move |_| {
            let missing = || Error::invocation(format!("there is no {key}; see schedule.list show_all=True"));
            let call = shelf.listed_as(&key)?.ok_or_else(missing)?;
            if call.tie == Tie::Own {
                return Ok(false);
            }
            shelf.adopt(&call.record).map(|()| true)
        })
        .await
    }
}
