//! The entries of the schedule and the beacons, as one call may read and change them.

use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_types::{Map, Result, Value};

use super::sight::Sight;
use crate::agenda::{Agenda, EntryStatus, Timed, is_deferred, section};
use crate::config::Overlay;
use crate::deferred::Deferred;

pub struct Entries<'a> {
    agenda: &'a Arc<Agenda>,
    deferred: Deferred<'a>,
    sight: Sight<'a>,
    overlay: &'a Overlay,
}

impl<'a> Entries<'a> {
    pub(crate) fn new(
        agenda: &'a Arc<Agenda>,
        deferred: Deferred<'a>,
        sight: Sight<'a>,
        overlay: &'a Overlay,
    ) -> Self {
        Self { agenda, deferred, sight, overlay }
    }

    /// The entries that can be changed here, which is all but pillar's.
    pub fn own(&self, list: Timed) -> Map {
        self.sight.section(list.key(), &self.agenda.own_entries(list))
    }

    pub fn in_pillar(&self, list: Timed) -> Map {
        section(&self.sight.pillar(), list)
    }

    /// The names of the entries that differ from the config.
    pub fn edited_names(&self, list: Timed) -> Vec<Value> {
        self.agenda.edits(list).keys().cloned().collect()
    }

    /// Adds, replaces or with `None` deletes one entry. If it is to be saved and cannot be, nothing changes.
    pub async fn set(&self, list: Timed, name: &str, entry: Option<Value>, save: bool) -> Result<()> {
        // A plugin that edits an entry must not store what it was shown in place of the entry's secret.
        entry.iter().try_for_each(proxyhost_types::withheld::refuse_within)?;
        if list == Timed::Schedule && is_deferred(name) {
            return self.deferred.set_entry(name, entry).await;
        }
        let is_as_configured = entry.as_ref() == self.agenda.configured(list).get(name);
        let change = |edits: &mut Map| {
            if is_as_configured {
                edits.remove(name);
            } else {
                edits.insert(name, entry);
            }
        };
        self.edit(list, save, change).await
    }

    /// Deletes the jobs that are named by the keys of `names`, with one write of the file. None is a deferred call.
    pub async fn delete_jobs(&self, names: &Map, save: bool) -> Result<()> {
        let configured = self.agenda.configured(Timed::Schedule);
        let change = |edits: &mut Map| {
            edits.retain(|name, _| names.get_key(name).is_none());
            edits.extend(
                names.keys().filter(|name| configured.get_key(name).is_some()).map(|name| (name, ())),
            );
        };
        self.edit(Timed::Schedule, save, change).await
    }

    /// Changes the edits themselves: clearing them goes back to the config.
    pub async fn edit(&self, list: Timed, save: bool, edit: impl FnOnce(&mut Map)) -> Result<()> {
        self.overlay.check_attached("change the schedule or the beacons")?;
        self.agenda.edit(list, save, edit).await
    }

    pub fn saved_path(&self, list: Timed) -> PathBuf {
        self.agenda.file(list).path
    }

    /// The edits that a restart would bring back.
    pub async fn saved_edits(&self, list: Timed) -> Result<Map> {
        self.agenda.file(list).edits().await
    }

    /// Runs a scheduled job now, whatever its timetable says. False if `maxrunning` stands in the way.
    pub fn run_now(&self, name: &str, entry: Map) -> Result<bool> {
        self.agenda.run_now(name, entry)
    }

    /// Why a job could not be scheduled on this device, if it could not.
    pub fn check_job(&self, entry: &Map) -> Result<()> {
        self.agenda.check(entry)
    }

    pub fn status(&self, name: &str) -> EntryStatus {
        self.agenda.status(name)
    }
}
