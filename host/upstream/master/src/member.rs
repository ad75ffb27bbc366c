//! One id, and where it stands with each master.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::Map;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::sync::CancellationToken;

use crate::admission::Obstacle;
use crate::error::{Fault, Outcome};
use crate::keys::SharedKeys;
use crate::rsa::{KeyPair, off_thread};
use crate::secret::Secret;

/// Makes an id's start events afresh, for each master that it comes to.
pub(crate) type Greeting = Arc<dyn Fn() -> Vec<Map> + Send + Sync>;

/// An id that a [`Client`](crate::Client) speaks for.
pub struct Member {
    pub(crate) id: Arc<str>,
    pub(crate) pki_dir: PathBuf,
    pub(crate) autosign_grains: Option<Map>,
    pair: OnceCell<Arc<KeyPair>>,
    /// One for each master, as are the standings.
    pub(crate) seats: Box<[Seat]>,
    pub(crate) standings: watch::Sender<Box<[Standing]>>,
    pub(crate) greeting: Mutex<Option<Greeting>>,
    /// The last pillar request, which is how a master learns an id's grains.
    pub(crate) introduction: Mutex<Option<Map>>,
    /// What [`Client::admission`](crate::Client::admission) said last.
    pub(crate) told: Mutex<Option<Obstacle>>,
    pub(crate) left: CancellationToken,
}

#[derive(Default)]
pub(crate) struct Seat {
    /// Outlives a contact, since a master keeps sessions across its restarts.
    pub session: Mutex<Option<Arc<Secret>>>,
    pub signing_in: tokio::sync::Mutex<()>,
    pub knows_grains: Mutex<bool>,
    /// Tells the seat's task that something above has changed.
    pub wake: Notify,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The first attempt is under way.
    Unknown,
    /// Another master of a failover list is in use.
    Unused,
    /// Accepted, and listening for jobs.
    In,
    Out(Fault),
}

impl Member {
    pub(crate) fn new(id: &str, pki_dir: PathBuf, autosign_grains: Option<Map>, masters: usize) -> Arc<Self> {
        Arc::new(Self {
            id: id.into(),
            pki_dir,
            autosign_grains,
            pair: OnceCell::new(),
            seats: (0..masters).map(|_| Seat::default()).collect(),
            standings: watch::Sender::new(vec![Standing::Unknown; masters].into()),
            greeting: Mutex::default(),
            introduction: Mutex::default(),
            told: Mutex::default(),
            left: CancellationToken::new(),
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) async fn pair(&self, store: &SharedKeys, bits: usize) -> Outcome<&Arc<KeyPair>> {
        let load = || async {
            let (mut store, dir) = (store.clone().lock_owned().await, self.pki_dir.clone());
            off_thread(move || store.load(&dir, bits).map_err(|error| Fault::Keyless(format!("{error:#}"))))
                .await
        };
        match self.pair.get() {
            Some(pair) => Ok(pair),
            None => Box::pin(self.pair.get_or_try_init(load)).await,
        }
    }

    /// True if this is a change.
    pub(crate) fn stand(&self, master: usize, standing: Standing) -> bool {
        self.standings.send_if_modified(|all| std::mem::replace(&mut all[master], standing) != all[master])
    }

    pub(crate) fn wake(&self) {
        self.seats.iter().for_each(|seat| seat.wake.notify_one());
    }
}
