//! Where the records of a process are, and what its devices share about them.

use std::path::PathBuf;
use std::sync::Arc;

use proxyhost_options as opt;
use proxyhost_types::Map;
use tokio::sync::watch;

use super::place::{Keys, Place};
use super::shelf::Shelf;
use super::undos::{Exposure, Undos};
use crate::runtime::Runtime;

pub(crate) struct Archive {
    saved_dir: PathBuf,
    deferred_dir: PathBuf,
    config: Option<String>,
    runtime: Arc<dyn Runtime>,
    lasting: bool,
    undos: watch::Sender<Undos>,
}

impl Archive {
    pub fn new(opts: &Map, runtime: Arc<dyn Runtime>, lasting: bool) -> Self {
        let saved_dir = opt::SAVED_DIR.get(opts);
        Self {
            deferred_dir: opt::DEFERRED_DIR.get(opts).unwrap_or_else(|| saved_dir.clone()),
            config: opt::DEFERRED_OWNER.get(opts),
            undos: watch::Sender::default(),
            saved_dir,
            runtime,
            lasting,
        }
    }

    /// Whether this process will still be there when a call is due.
    pub(super) fn is_lasting(&self) -> bool {
        self.lasting
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.deferred_dir.clone()
    }

    pub(super) fn shelf(&self, id: &str, place: Arc<Place>, keys: Keys) -> Shelf {
        let (saved_dir, deferred_dir) = (self.saved_dir.clone(), self.folder());
        Shelf { saved_dir, deferred_dir, config: self.config.clone(), id: id.to_owned(), place, keys }
    }

    /// Where a device's `proxy` settings lead.
    pub(super) async fn place(&self, id: &str, settings: &Map) -> Place {
        Place::new(id, self.runtime.endpoint(settings).await)
    }

    pub fn undos(&self) -> watch::Receiver<Undos> {
        self.undos.subscribe()
    }

    pub fn expose(&self, id: &str) -> Exposure {
        Exposure::new(&self.undos, id)
    }

    /// Keeps the comment on an undo that no job could return.
    pub fn tell(&self, id: &str, comment: &str) {
        self.undos.send_modify(|undos| undos.tell(id, comment));
    }
}
