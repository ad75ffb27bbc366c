//! One id, and where it stands with each master.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_types::{Error, Map};
use tokio::sync::futures::Notified;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::sync::CancellationToken;

use crate::error::{Fault, Outcome};
use crate::keys::SharedKeys;
use crate::options::Options;
use crate::rsa::{KeyPair, off_thread};
use crate::secret::Secret;
use crate::standing::{self, Obstacle, Standing};

/// How long [`Member::admission`] waits for news.
const PATIENCE: Duration = Duration::from_secs(60);

/// Makes an id's start events afresh, for each master that it comes to.
pub(crate) type Greeting = Arc<dyn Fn() -> Vec<Map> + Send + Sync>;

/// An id that this host speaks for.
pub(crate) struct Member {
    id: Arc<str>,
    pki_dir: PathBuf,
    autosign_grains: Option<Map>,
    pair: OnceCell<Arc<KeyPair>>,
    /// One for each master, as are the standings.
    seats: Box<[Seat]>,
    standings: watch::Sender<Box<[Standing]>>,
    greeting: Mutex<Option<Greeting>>,
    /// The last pillar request, which is how a master learns an id's grains.
    introduction: Mutex<Option<Map>>,
    /// What [`Member::admission`] said last.
    told: Mutex<Option<Obstacle>>,
    left: CancellationToken,
}

/// What an id holds for one master.
#[derive(Default)]
pub(crate) struct Seat {
    /// Outlives a contact, since a master keeps sessions across its restarts.
    session: Mutex<Option<Arc<Secret>>>,
    signing_in: tokio::sync::Mutex<()>,
    knows_grains: Mutex<bool>,
    /// Tells the seat's task that the seat or its member has changed.
    wake: Notify,
}

impl Seat {
    pub fn session(&self) -> Option<Arc<Secret>> {
        self.session.lock().clone()
    }

    /// Whether the master has accepted the id. If not, the id must not run that master's jobs.
    pub fn has_session(&self) -> bool {
        self.session.lock().is_some()
    }

    pub fn set_session(&self, session: Arc<Secret>) {
        *self.session.lock() = Some(session);
    }

    pub fn lose_session(&self) {
        if self.session.lock().take().is_some() {
            self.wake.notify_one();
        }
    }

    /// Held while the id signs in for a session, so that its other requests wait for the same one.
    pub async fn turn_to_sign_in(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.signing_in.lock().await
    }

    pub fn knows_grains(&self) -> bool {
        *self.knows_grains.lock()
    }

    pub fn woken(&self) -> Notified<'_> {
        self.wake.notified()
    }
}

impl Member {
    pub fn new(id: &str, pki_dir: PathBuf, autosign_grains: Option<Map>, masters: usize) -> Arc<Self> {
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

    pub fn shared_id(&self) -> Arc<str> {
        self.id.clone()
    }

    pub fn pki_dir(&self) -> &Path {
        &self.pki_dir
    }

    pub fn autosign_grains(&self) -> Option<&Map> {
        self.autosign_grains.as_ref()
    }

    pub fn seat(&self, master: usize) -> &Seat {
        &self.seats[master]
    }

    pub async fn pair(&self, store: &SharedKeys, bits: usize) -> Outcome<&Arc<KeyPair>> {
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
    pub fn stand(&self, master: usize, standing: Standing) -> bool {
        self.standings.send_if_modified(|all| std::mem::replace(&mut all[master], standing) != all[master])
    }

    /// Succeeds once some master accepts the id and its jobs can arrive.
    ///
    /// A new obstacle is given at once, and one that was given before only after a minute, so this can be
    /// called in a tight loop.
    pub async fn admission(&self, options: &Options) -> Result<(), Obstacle> {
        let mut standings = self.standings.subscribe();
        let told = self.told.lock().take();
        let news = standings.wait_for(|all| match standing::verdict(options, all) {
            Some(Ok(())) => true,
            Some(Err(obstacle)) => told.as_ref() != Some(&obstacle),
            None => false,
        });
        _ = tokio::time::timeout(PATIENCE, news).await;
        let verdict = standing::verdict(options, &self.standings.borrow());
        let verdict =
            verdict.unwrap_or_else(|| Err(Obstacle::Waiting("waiting to sign in to the master".into())));
        *self.told.lock() = verdict.clone().err();
        verdict
    }

    pub fn why_out(&self, options: &Options) -> Option<Error> {
        standing::cause(options, &self.standings.borrow())
    }

    /// Has the id's start events sent to each master, now and whenever the id comes to a master anew.
    pub fn announce(&self, greeting: Greeting) {
        *self.greeting.lock() = Some(greeting);
        self.wake();
    }

    /// `None` until the device has started.
    pub fn greeting(&self) -> Option<Greeting> {
        self.greeting.lock().clone()
    }

    /// The master `source` has compiled a pillar for this request. If its grains are new, the others are told.
    pub fn note_pillar(&self, source: usize, request: Map) {
        let mut introduction = self.introduction.lock();
        let changed = introduction.as_ref().map(|old| old.get("grains")) != Some(request.get("grains"));
        *introduction = Some(request);
        for (index, seat) in self.seats.iter().enumerate() {
            let mut knows = seat.knows_grains.lock();
            *knows = index == source || (*knows && !changed);
        }
        self.wake();
    }

    pub fn introduction(&self) -> Option<Map> {
        self.introduction.lock().clone()
    }

    /// A master has been sent `request`. That counts only if no other has taken its place meanwhile.
    pub fn note_introduced(&self, master: usize, request: &Map) {
        let latest = self.introduction.lock();
        *self.seats[master].knows_grains.lock() |= latest.as_ref() == Some(request);
    }

    pub fn wake(&self) {
        for seat in &self.seats {
            seat.wake.notify_one();
        }
    }

    pub fn leave(&self) {
        self.left.cancel();
    }

    pub fn has_left(&self) -> bool {
        self.left.is_cancelled()
    }

    /// Runs a task for no longer than the id stays.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.left.clone().run_until_cancelled_owned(task));
    }
}
