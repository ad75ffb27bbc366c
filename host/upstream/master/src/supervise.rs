//! Making contact with masters, noticing its loss, and choosing among them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use rand::seq::IndexedRandom;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::checks::Checks;
use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::jobs::Opener;
use crate::master::Master;
use crate::members::Members;
use crate::notice::{Notice, Origin};
use crate::options::{Options, Transport};
use crate::outbox::Outbox;
use crate::pool::{Pool, Priority};
use crate::route::Route;
use crate::wire::{self, Connection, Message};

const MISSED_HEARTBEATS: u32 = 3;
/// Publications that wait while the publish key is fetched again.
const HELD_JOBS: usize = 4096;
/// A contact that lasted this long starts the backoff afresh.
const STEADY: Duration = Duration::from_secs(10);

pub(crate) struct Supervisor<'a> {
    pub options: &'a Arc<Options>,
    pub members: &'a Arc<Members>,
    pub outbox: &'a Arc<Outbox>,
    pub checks: &'a Checks,
    /// Must not block.
    pub notify: &'a (dyn Fn(Notice) + Send + Sync),
}

impl Supervisor<'_> {
    /// Stays in contact with every master or, of a failover list, with one. Runs for ever.
    pub async fn run(&self, routes: &[Route]) {
        let groups = routes.chunks(if self.options.failover { routes.len() } else { 1 });
        join_all(groups.map(|group| self.keep(group))).await;
    }

    /// Stays in contact along one of `routes`, going to the next whenever it is lost.
    async fn keep(&self, routes: &[Route]) {
        let (options, first) = (self.options, &routes[0]);
        let mut delay = options.reconnect_first;
        let mut turn = 0;
        loop {
            let route = &routes[turn];
            let master = route.master();
            let began = Instant::now();
            let mut connected = false;
            let lost = tokio::select! {
                Err(fault) = self.visit(route, routes, &mut connected) => Some(fault),
                () = self.await_return(first), if turn > 0 => None,
            };
            if connected && began.elapsed() > STEADY {
                delay = options.reconnect_first;
                master.forget_reports();
            }
            self.outbox.set_aside(master.index());
            let Some(fault) = lost else {
                tracing::info!("Master {} is back, so {} is left", first.master().name(), master.name());
                route.set_standby();
                (self.notify)(Notice::Failback(first.master().name().to_owned()));
                turn = 0;
                continue;
            };
            route.set_away(fault);
            if connected {
                (self.notify)(Notice::Disconnected(master.name().to_owned()));
            }
            turn = (turn + 1) % routes.len();
            if turn == 0 {
                sleep(jitter(delay)).await;
                delay = (delay * 2).min(options.reconnect_max);
            }
        }
    }

    async fn pool(&self, master: &Master) -> Outcome<Pool> {
        let address = master.address();
        Pool::open(self.options, wire::resolve(self.options, &address.host, address.port).await?).await
    }

    /// Ends once the route's master accepts an id. One that only answers might leave the fleet pending, with no jobs.
    async fn await_return(&self, route: &Route) {
        let master = route.master();
        loop {
            self.checks.failback_due().await;
            let Some(member) = self.members.present().choose(&mut rand::rng()).cloned() else { continue };
            let Ok(pool) = self.pool(master).await else { continue };
            match Contact::new(master, pool, mpsc::channel(1).0).sign_in(&member, Priority::Urgent).await {
                Ok(_) => return,
                Err(fault) => route.set_away(fault),
            }
        }
    }

    /// One contact, from its first connection to the fault that ends it.
    async fn visit(&self, route: &Route, all: &[Route], connected: &mut bool) -> Outcome<Infallible> {
        let master = route.master();
        let (publications, mut received) = mpsc::channel(HELD_JOBS);
        let contact = Contact::new(master, self.pool(master).await?, publications);
        let _end = contact.ended().clone().drop_guard();
        route.set_open(contact.clone());
        for untried in all.iter().filter(|other| other.is_untried()) {
            untried.set_standby();
        }
        let work = async {
            // Only an accepted id is told the publish port and its key.
            _ = contact.grants().wait_for(Option::is_some).await;
            let subscription = contact.subscribe().await?;
            *connected = true;
            // Not at every connection, or a master that keeps hanging up would hold jobs back for ever.
            if !master.was_ever_connected() {
                self.outbox.welcome(master.index());
            }
            master.note_connected();
            contact.note_subscribed();
            tracing::info!("Connected to master {}", master.name());
            (self.notify)(Notice::Connected(master.name().to_owned()));

            let mut couriers = JoinSet::new();
            for _ in 0..contact.options().request_sockets {
                let (outbox, members, contact) = (self.outbox.clone(), self.members.clone(), contact.clone());
                couriers.spawn(async move { outbox.deliver(&members, &contact).await });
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
        let mut opener = Opener::new(self.members, contact);
        while let Some(message) = received.recv().await {
            match opener.open(message).await {
                Ok(Some(job)) => (self.notify)(Notice::Job(Origin(contact.master().index()), job)),
                Ok(None) => {}
                Err(fault) => contact.master().report(&fault),
            }
        }
        std::future::pending().await
    }

    /// Reads the subscription until it breaks or falls silent. TCP has no heartbeat, and relies on keepalive.
    async fn listen(&self, contact: &Contact, mut subscription: Connection) -> Outcome<Infallible> {
        let options = contact.options();
        let pause = || self.checks.heartbeat_due();
        let mut beat = std::pin::pin!(pause());
        let (mut heard, mut missed) = (subscription.heard, 0);
        loop {
            tokio::select! {
                biased;
                message = subscription.receive() => contact.pass_on(message?).await,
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
