//! One unbroken stretch of contact with a master: a pool of request sockets and a subscription, which end together.

mod auth;
mod pillar;
mod request;
mod tcp;

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::error::{Fault, Outcome};
use crate::keyring::PublishKey;
use crate::master::Master;
use crate::member::Member;
use crate::options::Options;
use crate::pool::Pool;
use crate::rsa::{KeyPair, PublicKey};
use crate::wire::{Connection, Message, Role};

/// What an accepted sign-in gives to the whole host.
pub(crate) struct Grant {
    pub master_key: PublicKey,
    publish_key: Arc<PublishKey>,
    publish_port: u16,
}

pub(crate) struct Contact {
    master: Arc<Master>,
    pool: Pool,
    grant: watch::Sender<Option<Arc<Grant>>>,
    /// Held by the one id that signs in for the grant, so that a restart costs the master one sign-in.
    sponsor: tokio::sync::Mutex<()>,
    /// Lets ids that were turned away ask again one at a time.
    retrying: tokio::sync::Mutex<()>,
    /// Bounds how many ids open their own subscription at once, on TCP.
    dialling: Semaphore,
    publications: mpsc::Sender<Message>,
    /// Used as a latch: "cancelled" once the subscription is up.
    subscribed: CancellationToken,
    ended: CancellationToken,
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

    pub fn master(&self) -> &Master {
        &self.master
    }

    pub fn options(&self) -> &Arc<Options> {
        self.master.options()
    }

    async fn pair_of<'a>(&self, member: &'a Member) -> Outcome<&'a Arc<KeyPair>> {
        member.pair(self.master.keys(), self.options().keysize).await
    }

    /// Held by an id that asks for something that nobody waits for.
    pub async fn turn_to_retry(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.retrying.lock().await
    }

    /// Opens a connection on which jobs come. It takes the grant to know the port.
    pub async fn subscribe(&self) -> Outcome<Connection> {
        let address = SocketAddr::new(self.pool.address.ip(), self.granted()?.publish_port);
        Connection::open(self.options(), address, Role::Jobs).await
    }

    /// Hands a publication on to be opened, and waits while too many are held.
    pub async fn pass_on(&self, publication: Message) {
        _ = self.publications.send(publication).await;
    }

    pub fn note_subscribed(&self) {
        self.subscribed.cancel();
    }

    pub async fn until_subscribed(&self) {
        self.subscribed.cancelled().await;
    }

    pub fn is_subscribed(&self) -> bool {
        self.subscribed.is_cancelled() && !self.ended.is_cancelled()
    }

    pub fn grants(&self) -> watch::Receiver<Option<Arc<Grant>>> {
        self.grant.subscribe()
    }

    pub fn granted(&self) -> Outcome<Arc<Grant>> {
        self.grant.borrow().clone().ok_or_else(|| Fault::Away("no id has signed in yet".into()))
    }

    /// Cancelled once the contact has ended.
    pub fn ended(&self) -> &CancellationToken {
        &self.ended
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
