//! One device's records: where they are, which are due, and how they change.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_types::{Error, Result};
use tracing::{error, warn};

use super::archive::Archive;
use super::firing::{Admission, Firing};
use super::listing;
use super::place::{Peer, Place};
use super::record::Tie;
use super::shelf::Shelf;
use super::turn::{Holdings, Turn};
use crate::agenda::Agenda;
use crate::device::Device;

/// What a device remembers between its readings of the disk. Its lock keeps an old reading from landing last.
#[derive(Default)]
struct Reviews {
    /// The files of the held records that the log has told of.
    warned: HashSet<PathBuf>,
    /// Why the last reading failed.
    failure: Option<Error>,
}

pub(crate) struct Records {
    archive: Arc<Archive>,
    device: Arc<Device>,
    agenda: Arc<Agenda>,
    peer: Arc<Peer>,
    reviews: tokio::sync::Mutex<Reviews>,
}

impl Records {
    pub fn new(archive: Arc<Archive>, device: Arc<Device>, agenda: Arc<Agenda>) -> Self {
        Self { archive, device, agenda, peer: Arc::default(), reviews: tokio::sync::Mutex::default() }
    }

    pub(super) fn id(&self) -> &str {
        self.device.id()
    }

    pub(super) fn archive(&self) -> &Archive {
        &self.archive
    }

    pub fn peer(&self) -> &Arc<Peer> {
        &self.peer
    }

    pub(super) fn shelf(&self) -> Result<Shelf> {
        let place = self.peer.place().ok_or_else(|| self.device.not_ready())?;
        Ok(self.archive.shelf(self.id(), place, self.peer.keys()))
    }

    /// For a call on the driver that is about to begin.
    pub fn new_turn(&self) -> Turn {
        Turn::new(Holdings::new(self.peer.clone()))
    }

    async fn place_by_settings(&self) -> Place {
        self.archive.place(self.id(), &self.device.facts().proxy).await
    }

    /// Starts afresh, for a driver that is about to be opened with the present settings.
    pub async fn locate(self: &Arc<Self>) {
        if self.peer.move_to(self.place_by_settings().await) {
            self.review_soon();
        }
    }

    /// Whether the settings now lead elsewhere than the driver was opened for. Its next connection would follow them.
    pub async fn has_moved(&self) -> bool {
        let place = self.place_by_settings().await;
        self.peer.place().as_deref() != Some(&place)
    }

    /// Whether the device that is connected now still has this record.
    pub async fn has_record(&self, plugin: &str, name: &str) -> Result<bool> {
        let (plugin, name) = (plugin.to_owned(), name.to_owned());
        self.shelf()?.run(move |shelf| Ok(shelf.find(&plugin, &name)?.is_some())).await
    }

    /// Brings the schedule into line with the calls on disk.
    pub async fn review(&self) {
        let mut reviews = self.reviews.lock().await;
        let Ok(shelf) = self.shelf() else { return };
        let calls = match shelf.run(listing::listed).await {
            Ok(calls) => calls,
            Err(failure) => {
                if reviews.failure.replace(failure.clone()).as_ref() != Some(&failure) {
                    error!(device = self.id(), "Cannot read the deferred calls in {failure}");
                }
                return;
            }
        };
        reviews.failure = None;
        let files: HashSet<_> = calls.iter().map(|call| &call.record.file).collect();
        reviews.warned.retain(|file| files.contains(file));
        for call in &calls {
            if let Tie::Held(why) = &call.tie
                && reviews.warned.insert(call.record.file.clone())
            {
                warn!(
                    device = self.id(),
                    "The saved call {} will not run: {why}. {}",
                    call.record.full_name(),
                    call.remedy()
                );
            }
        }
        self.agenda.set_calls(calls.iter().map(|call| (&call.key, call.entry())).collect());
    }

    pub fn review_soon(self: &Arc<Self>) {
        if self.archive.is_lasting() {
            let records = self.clone();
            tokio::spawn(async move { records.review().await });
        }
    }

    /// Why the last review failed, if it did.
    pub(super) async fn failure(&self) -> Option<Error> {
        self.reviews.lock().await.failure.clone()
    }

    /// As [`Records::failure`], but false while a review is under way.
    pub(super) fn has_failed(&self) -> bool {
        self.reviews.try_lock().is_ok_and(|reviews| reviews.failure.is_some())
    }

    /// Changes the disk, the turn and the timers together. Killing the job cannot leave them at odds.
    pub(super) async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        turn: Option<&Turn>,
        work: impl FnOnce(Option<&mut Holdings>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut holdings = match turn {
            Some(turn) => Some(turn.enter().await?),
            None => None,
        };
        let records = self.clone();
        let task = tokio::spawn(async move {
            // Records of the first format share their file with the schedule.
            let schedule = records.agenda.lock_files().await;
            let work = move || work(holdings.as_mut().and_then(|holdings| holdings.as_mut()));
            let outcome = tokio::task::spawn_blocking(work).await.map_err(Error::exception)?;
            drop(schedule);
            if records.archive.is_lasting() {
                records.review().await;
            }
            outcome
        });
        task.await.map_err(Error::exception)?
    }

    /// Whether a call is waiting for the device to show its key.
    pub async fn has_unconfirmed_call(&self) -> Result<bool> {
        let shelf = self.shelf()?;
        let records = shelf.run(Shelf::records).await?;
        Ok(records.iter().any(|record| record.is_listed() && shelf.tie(record) == Tie::Unconfirmed))
    }

    /// The last check before a timer's function runs. `None` if it is not to run here and now.
    ///
    /// `peer_of` finds another id of this host.
    pub async fn admit(
        &self,
        firing: &Firing,
        is_on_driver: bool,
        peer_of: impl Fn(&str) -> Option<Arc<Peer>>,
    ) -> Result<Option<Admission>> {
        if self.has_moved().await {
            return Ok(None);
        }
        let (plugin, name) = (firing.plugin.clone(), firing.name.clone());
        let claimed = self.shelf()?.run(move |shelf| shelf.claim(&plugin, &name)).await?;
        let Some((record, claim)) = claimed else { return Ok(None) };
        let is_left_to_saver =
            record.id != self.id() && peer_of(&record.id).is_some_and(|saver| self.may_be_with(&saver));
        if !firing.is_for(&record) || is_left_to_saver {
            return Ok(None);
        }
        if is_on_driver {
            self.peer.pin(&record.keys);
        }
        firing.note_run();
        Ok(Some(Admission { _claim: Some(claim) }))
    }

    /// Whether another id leads to this device or may yet do so, and so can be expected to run its own calls.
    fn may_be_with(&self, other: &Peer) -> bool {
        let place = other.place();
        place.is_none() || place == self.peer.place()
    }
}
