//! The task that keeps one id signed in to one master.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::client::Client;
use crate::contact::{Contact, Master, State};
use crate::error::{Fault, Outcome, jitter};
use crate::member::{Member, Standing};
use crate::options::Transport;
use crate::pool::Priority;
use crate::request::Load;
use crate::wire::{Connection, Role};

/// A TCP master ignores an identification under a key that it has just replaced, and does not say so.
const DOUBTFUL: Duration = Duration::from_secs(120);

/// A rejected id of a fleet does not end the process, and must be able to come back without a restart.
const REJECTED_RETRY: Duration = Duration::from_secs(600);

pub(crate) async fn attend(client: Arc<Client>, member: Arc<Member>, master: Arc<Master>) {
    let mut states = master.state.subscribe();
    loop {
        let state = states.borrow_and_update().clone();
        match state {
            State::Trying => _ = member.stand(master.index, Standing::Unknown),
            State::Standby => _ = member.stand(master.index, Standing::Unused),
            State::Away(fault) => _ = member.stand(master.index, Standing::Out(fault)),
            State::Open(contact) => {
                let visit = Visit { client: &client, member: &member, contact: &contact };
                contact.ended.run_until_cancelled(visit.stay()).await;
            }
        }
        if states.changed().await.is_err() {
            return;
        }
    }
}

/// An id's part in one contact. Its large futures are boxed, since an idle fleet holds one of these per id.
struct Visit<'a> {
    client: &'a Client,
    member: &'a Arc<Member>,
    contact: &'a Contact,
}

impl Visit<'_> {
    async fn stay(&self) {
        let (master, options) = (&self.contact.master, self.contact.options());
        let mut wait = options.acceptance_wait;
        let mut retry = false;
        loop {
            if let Err(fault) = Box::pin(self.admit(retry)).await {
                self.turned_away(&fault);
                match fault {
                    Fault::Rejected if !options.rejected_retry => {
                        _ = timeout(REJECTED_RETRY, self.member.seats[master.index].wake.notified()).await;
                    }
                    _ => sleep(jitter(wait)).await,
                }
                wait = (wait + options.acceptance_wait).min(options.acceptance_wait_max);
                retry = true;
                continue;
            }
            self.contact.subscribed.cancelled().await;
            let lost = match options.transport {
                Transport::ZeroMq => self.present().await,
                Transport::Tcp => Box::pin(self.present_on_tcp()).await,
            };
            if let Err(fault) = lost {
                self.member.stand(master.index, Standing::Out(fault.clone()));
                // If the whole master has gone, the contact ends meanwhile and says so once for all ids.
                sleep(jitter(options.reconnect_first)).await;
                master.report(&fault);
            }
            (wait, retry) = (options.acceptance_wait, true);
        }
    }

    /// Makes sure of this id's session and of the contact's grant.
    async fn admit(&self, retry: bool) -> Outcome<()> {
        let contact = self.contact;
        if retry {
            let _alone = contact.retrying.lock().await;
            return contact.sign_in(self.member, Priority::Background).await.map(drop);
        }
        if contact.granted().is_err() {
            let _alone = contact.sponsor.lock().await;
            if contact.granted().is_err() {
                contact.sign_in(self.member, Priority::Normal).await?;
            }
        }
        contact.session(self.member, None, Priority::Normal).await.map(drop)
    }

    fn turned_away(&self, fault: &Fault) {
        let (master, options) = (&self.contact.master, self.contact.options());
        let news = self.member.stand(master.index, Standing::Out(fault.clone()));
        if !matches!(fault, Fault::Pending | Fault::Rejected | Fault::Full) {
            master.report(fault);
        } else if news && (options.masters.len() > 1 || self.member.greeting.lock().is_some()) {
            tracing::warn!(device = self.member.id(), "Master {}: {fault}", master.name());
        }
        if self.contact.granted().is_ok() {
            return;
        }
        *master.problem.lock() = Some(fault.to_string());
        // A fault in one id's own folder must not move the whole host to the next master.
        let hopeless = options.failover && self.member.pki_dir == options.pki_dir;
        if matches!(fault, Fault::Away(_)) || (hopeless && matches!(fault, Fault::Untrusted(_) | Fault::Full))
        {
            self.contact.end(fault.clone());
        }
    }

    /// Lasts until the master takes the id's session away.
    async fn present(&self) -> Outcome<()> {
        let index = self.contact.master.index;
        let seat = &self.member.seats[index];
        self.member.stand(index, Standing::In);
        let mut greeted = false;
        while seat.session.lock().is_some() {
            let greeting = self.member.greeting.lock().clone();
            if let Some(greeting) = greeting {
                if !std::mem::replace(&mut greeted, true) {
                    greeting().into_iter().for_each(|event| self.client.greet(self.member, index, event));
                }
                Box::pin(self.introduce()).await;
            }
            seat.wake.notified().await;
        }
        Ok(())
    }

    /// A master that did not compile the id's pillar does not know its grains, and cannot target them.
    async fn introduce(&self) {
        let master = &self.contact.master;
        let knows = &self.member.seats[master.index].knows_grains;
        while !*knows.lock() {
            let _alone = self.contact.retrying.lock().await;
            let Some(request) = self.member.introduction.lock().clone() else { return };
            if let Err(fault) = self.contact.introduce(self.member, &Load::new(request.clone())).await {
                return master.report(&fault);
            }
            let latest = self.member.introduction.lock();
            *knows.lock() |= latest.as_ref() == Some(&request);
        }
    }

    /// A TCP master sends most jobs only to a connection that has named a targeted id.
    async fn present_on_tcp(&self) -> Outcome<()> {
        let contact = self.contact;
        let mut grants = contact.grant.subscribe();
        let mut connection = Box::pin(async {
            let _turn = contact.dialling.acquire().await;
            let address = SocketAddr::new(contact.pool.address.ip(), contact.granted()?.publish_port);
            let mut connection = Connection::open(contact.options(), address, Role::Jobs).await?;
            connection.send(&contact.identification(self.member).await?).await?;
            Outcome::Ok(connection)
        })
        .await?;
        let since = Instant::now();
        let listen = async {
            loop {
                tokio::select! {
                    message = connection.receive() => { _ = contact.publications.send(message?).await }
                    Ok(()) = grants.changed() => if since.elapsed() < DOUBTFUL {
                        connection.send(&Box::pin(contact.identification(self.member)).await?).await?;
                    },
                }
            }
        };
        tokio::select! {
            evicted = self.present() => evicted,
            lost = listen => lost,
        }
    }
}
