//! A master, and one unbroken stretch of contact with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::error::{Fault, Once, Outcome};
use crate::jobs::{Keyring, PublishKey};
use crate::keys::SharedKeys;
use crate::options::{Address, Options};
use crate::pool::Pool;
use crate::rsa::PublicKey;
use crate::wire::Message;

pub(crate) struct Master {
    pub index: usize,
    pub address: Address,
    pub options: Arc<Options>,
    pub keys: SharedKeys,
    pub state: watch::Sender<State>,
    pub keyring: Mutex<Keyring>,
    /// Why jobs are not coming from this master.
    pub problem: Mutex<Option<String>>,
    pub connections: AtomicU64,
    reported: Once,
}

#[derive(Clone)]
pub(crate) enum State {
    Trying,
    /// Another master of a failover list is in use.
    Standby,
    Away(Fault),
    Open(Arc<Contact>),
}

impl Master {
    pub fn new(index: usize, options: &Arc<Options>, keys: &SharedKeys) -> Arc<Self> {
        Arc::new(Self {
            index,
            address: options.masters[index].clone(),
            options: options.clone(),
            keys: keys.clone(),
            state: watch::Sender::new(State::Trying),
            keyring: Mutex::default(),
            problem: Mutex::default(),
            connections: AtomicU64::new(0),
            reported: Once::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.address.name
    }

    /// The contact, once jobs can come through it.
    pub fn connected(&self) -> Option<Arc<Contact>> {
        match &*self.state.borrow() {
            State::Open(contact) if contact.is_subscribed() => Some(contact.clone()),
            _ => None,
        }
    }

    /// Logs a fault, unless it was logged a short while ago. Until a lone master has first been reached,
    /// whoever waits for admission is told, and reports it.
    pub fn report(&self, fault: &Fault) {
        let told_elsewhere = self.options.masters.len() == 1 && !self.was_ever_connected();
        if !told_elsewhere && self.reported.is_news(&fault.to_string()) {
            tracing::error!("Master {}: {fault}", self.name());
        }
    }

    pub fn set_away(&self, fault: Fault) {
        self.report(&fault);
        *self.problem.lock() = Some(fault.to_string());
        // Each change wakes a task for every id.
        self.state.send_if_modified(|state| {
            let same = matches!(state, State::Away(old) if *old == fault);
            *state = State::Away(fault);
            !same
        });
    }

    pub fn was_ever_connected(&self) -> bool {
        self.connections.load(Ordering::Relaxed) > 0
    }

    pub fn note_connected(&self) {
        *self.problem.lock() = None;
        self.connections.fetch_add(1, Ordering::Relaxed);
    }

    pub fn forget_reports(&self) {
        self.reported.reset();
    }
}

/// What an accepted sign-in gives to the whole host.
pub(crate) struct Grant {
    pub master_key: PublicKey,
    pub publish_key: Arc<PublishKey>,
    pub publish_port: u16,
}

pub(crate) struct Contact {
    pub master: Arc<Master>,
    pub pool: Pool,
    pub grant: watch::Sender<Option<Arc<Grant>>>,
    /// Held by the one id that signs in for the grant, so that a restart costs the master one sign-in.
    pub sponsor: tokio::sync::Mutex<()>,
    /// Lets ids that were turned away ask again one at a time.
    pub retrying: tokio::sync::Mutex<()>,
    /// Bounds how many ids open their own subscription at once, on TCP.
    pub dialling: Semaphore,
    pub publications: mpsc::Sender<Message>,
    /// Used as a latch: "cancelled" once the subscription is up.
    pub subscribed: CancellationToken,
    pub ended: CancellationToken,
    cause: Mutex<Option<Fault>>,
}

impl Contact {
    pub fn new(master: &Arc<Master>, pool: Pool, publications: mpsc::Sender<Message>) -> Arc<Self> {
        Arc::new(Self {
            master: master.clone(),
            pool,
            grant: watch::Sender::new(None),
            sponsor: tokio::sync::Mutex::default(),
            retrying: tokio::sync::Mutex::default(),
            dialling: Semaphore::new(16),
            publications,
            subscribed: CancellationToken::new(),
            ended: CancellationToken::new(),
            cause: Mutex::default(),
        })
    }

    pub fn options(&self) -> &Arc<Options> {
        &self.master.options
    }

    pub fn is_subscribed(&self) -> bool {
        self.subscribed.is_cancelled() && !self.ended.is_cancelled()
    }

    pub fn granted(&self) -> Outcome<Arc<Grant>> {
        self.grant.borrow().clone().ok_or_else(|| Fault::Away("no id has signed in yet".into()))
    }

    /// The first cause given is the one kept.
    pub fn end(&self, cause: Fault) {
        self.cause.lock().get_or_insert(cause);
        self.ended.cancel();
    }

    /// Runs `work` for no longer than this contact lasts.
    pub async fn during<T>(&self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        match self.ended.run_until_cancelled(work).await {
            Some(outcome) => outcome,
            None => Err(self.cause.lock().clone().unwrap_or_else(|| Fault::Away("the contact ended".into()))),
        }
    }
}
