//! Making contact with masters, noticing its loss, and choosing among them.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rand::seq::IndexedRandom;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::client::{Checks, Client, Notice, Origin};
use crate::contact::{Contact, Master, State};
use crate::error::{Fault, Outcome, jitter};
use crate::jobs::Opener;
use crate::options::Transport;
use crate::pool::{Pool, Priority};
use crate::wire::{self, Connection, Message, Role};

const HEARTBEAT: Duration = Duration::from_secs(10);
const SHORTEST_CHECK: Duration = Duration::from_secs(1);
const MISSED_HEARTBEATS: u32 = 3;
/// Publications that wait while the publish key is fetched again.
const HELD_JOBS: usize = 4096;
/// A contact that lasted this long starts the backoff afresh.
const STEADY: Duration = Duration::from_secs(10);

pub(crate) struct Supervisor<'a> {
    pub client: &'a Arc<Client>,
    pub notify: &'a (dyn Fn(Notice) + Send + Sync),
}

impl Supervisor<'_> {
    /// Stays in contact with one of `masters`, going to the next whenever it is lost.
    pub async fn keep(&self, masters: &[Arc<Master>]) {
        let options = &self.client.options;
        let mut delay = options.reconnect_first;
        let mut turn = 0;
        loop {
            let master = &masters[turn];
            let began = Instant::now();
            let mut connected = false;
            let lost = tokio::select! {
                Err(fault) = self.visit(master, masters, &mut connected) => Some(fault),
                () = self.await_return(&masters[0]), if turn > 0 => None,
            };
            if connected && began.elapsed() > STEADY {
                delay = options.reconnect_first;
                master.forget_reports();
            }
            self.client.outbox.set_aside(master.index);
            let Some(fault) = lost else {
                tracing::info!("Master {} is back, so {} is left", masters[0].name(), master.name());
                master.state.send_replace(State::Standby);
                (self.notify)(Notice::Failback(masters[0].name().to_owned()));
                turn = 0;
                continue;
            };
            master.set_away(fault);
            if connected {
                (self.notify)(Notice::Disconnected(master.name().to_owned()));
            }
            turn = (turn + 1) % masters.len();
            if turn == 0 {
                sleep(jitter(delay)).await;
                delay = (delay * 2).min(options.reconnect_max);
            }
        }
    }

    async fn pool(&self, master: &Master) -> Outcome<Pool> {
        let options = &self.client.options;
        Pool::open(options, wire::resolve(options, &master.address.host, master.address.port).await?).await
    }

    /// Sleeps for one period of a check, starting again whenever the periods are changed.
    async fn pause(&self, period: impl Fn(&Checks) -> Option<Duration>) {
        let mut checks = self.client.checks.subscribe();
        loop {
            let period = period(&checks.borrow_and_update());
            match period {
                Some(period) if timeout(period.max(SHORTEST_CHECK), checks.changed()).await.is_err() => {
                    return;
                }
                Some(_) => {}
                None => _ = checks.changed().await,
            }
        }
    }

    /// Ends once `master` accepts an id. One that only answers might leave the fleet pending, with no jobs.
    async fn await_return(&self, master: &Arc<Master>) {
        loop {
            self.pause(|checks| checks.failback).await;
            let Some(member) = self.client.members().choose(&mut rand::rng()).cloned() else { continue };
            let Ok(pool) = self.pool(master).await else { continue };
            match Contact::new(master, pool, mpsc::channel(1).0).sign_in(&member, Priority::Urgent).await {
                Ok(_) => return,
                Err(fault) => master.set_away(fault),
            }
        }
    }

    /// One contact, from its first connection to the fault that ends it.
    async fn visit(
        &self,
        master: &Arc<Master>,
        all: &[Arc<Master>],
        connected: &mut bool,
    ) -> Outcome<Infallible> {
        let (publications, mut received) = mpsc::channel(HELD_JOBS);
        let contact = Contact::new(master, self.pool(master).await?, publications);
        let _end = contact.ended.clone().drop_guard();
        master.state.send_replace(State::Open(contact.clone()));
        for untried in all.iter().filter(|other| matches!(*other.state.borrow(), State::Trying)) {
            untried.state.send_replace(State::Standby);
        }
        let work = async {
            // Only an accepted id is told the publish port and its key.
            _ = contact.grant.subscribe().wait_for(Option::is_some).await;
            let address = SocketAddr::new(contact.pool.address.ip(), contact.granted()?.publish_port);
            let subscription = Connection::open(contact.options(), address, Role::Jobs).await?;
            *connected = true;
            // Not at every connection, or a master that keeps hanging up would hold jobs back for ever.
            if !master.was_ever_connected() {
                self.client.outbox.welcome(master.index);
            }
            master.note_connected();
            contact.subscribed.cancel();
            tracing::info!("Connected to master {}", master.name());
            (self.notify)(Notice::Connected(master.name().to_owned()));

            let mut couriers = JoinSet::new();
            for _ in 0..contact.options().request_sockets {
                let (client, contact) = (self.client.clone(), contact.clone());
                couriers.spawn(async move { client.outbox.deliver(&client, &contact).await });
            }
            tokio::select! {
                lost = self.listen(&contact, subscription) => lost,
                never = self.dispatch(&contact, &mut received) => Ok(never),
            }
        };
        let lost = contact.during(work).await;
        lost.inspect_err(|fault| contact.end(fault.clone()))
    }

    async fn dispatch(&self, contact: &Contact, received: &mut mpsc::Receiver<Message>) -> Infallible {
        let mut opener = Opener::new(self.client, contact);
        while let Some(message) = received.recv().await {
            match opener.open(message).await {
                Ok(Some(job)) => (self.notify)(Notice::Job(Origin(contact.master.index), job)),
                Ok(None) => {}
                Err(fault) => contact.master.report(&fault),
            }
        }
        std::future::pending().await
    }

    /// Reads the subscription until it breaks or falls silent. TCP has no heartbeat, and relies on keepalive.
    async fn listen(&self, contact: &Contact, mut subscription: Connection) -> Outcome<Infallible> {
        let options = contact.options();
        let pause = || self.pause(|checks| checks.alive.or(Some(HEARTBEAT)));
        let mut beat = std::pin::pin!(pause());
        let (mut heard, mut missed) = (subscription.heard, 0);
        loop {
            tokio::select! {
                biased;
                message = subscription.receive() => { _ = contact.publications.send(message?).await }
                () = &mut beat, if options.transport == Transport::ZeroMq => {
                    missed = if subscription.heard == heard { missed + 1 } else { 0 };
                    if missed >= MISSED_HEARTBEATS {
                        return Err(Fault::Away("the master does not answer heartbeats".into()));
                    }
                    heard = subscription.heard;
                    subscription.ping();
                    beat.set(pause());
                }
            }
        }
    }
}
