//! The task that keeps one id signed in to one master.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::contact::Contact;
use crate::error::{Fault, Outcome, jitter};
use crate::load::Load;
use crate::member::Member;
use crate::notice::Origin;
use crate::options::Transport;
use crate::post::Post;
use crate::route::State;
use crate::standing::Standing;

/// A TCP master ignores an identification under a key that it has just replaced, and does not say so.
const DOUBTFUL: Duration = Duration::from_secs(120);

/// A rejected id of a fleet does not end the process, and must be able to come back without a restart.
const REJECTED_RETRY: Duration = Duration::from_secs(600);

/// Follows the `states` of the route to the master whose place is `master`.
pub(crate) async fn attend(
    member: Arc<Member>,
    master: usize,
    mut states: watch::Receiver<State>,
    post: Arc<Post>,
) {
    loop {
        let state = states.borrow_and_update().clone();
        match state {
            State::Trying => _ = member.stand(master, Standing::Unknown),
            State::Standby => _ = member.stand(master, Standing::Unused),
            State::Away(fault) => _ = member.stand(master, Standing::Out(fault)),
            State::Open(contact) => {
                let visit = Visit { post: &post, member: &member, contact: &contact };
                contact.ended().run_until_cancelled(visit.stay()).await;
            }
        }
        if states.changed().await.is_err() {
            return;
        }
    }
}

/// An id's part in one contact. Its large futures are boxed, since an idle fleet holds one of these per id.
struct Visit<'a> {
    post: &'a Post,
    member: &'a Arc<Member>,
    contact: &'a Contact,
}

impl Visit<'_> {
    async fn stay(&self) {
        let (master, options) = (self.contact.master(), self.contact.options());
        let mut wait = options.acceptance_wait;
        let mut retry = false;
        loop {
            if let Err(fault) = Box::pin(self.contact.admit(self.member, retry)).await {
                self.turned_away(&fault);
                match fault {
                    Fault::Rejected if !options.rejected_retry => {
                        _ = timeout(REJECTED_RETRY, self.member.seat(master.index()).woken()).await;
                    }
                    _ => sleep(jitter(wait)).await,
                }
                wait = (wait + options.acceptance_wait).min(options.acceptance_wait_max);
                retry = true;
                continue;
            }
            self.contact.until_subscribed().await;
            let lost = match options.transport {
                Transport::ZeroMq => self.present().await,
                Transport::Tcp => Box::pin(self.present_on_tcp()).await,
            };
            if let Err(fault) = lost {
                self.member.stand(master.index(), Standing::Out(fault.clone()));
                // If the whole master has gone, the contact ends meanwhile and says so once for all ids.
                sleep(jitter(options.reconnect_first)).await;
                master.report(&fault);
            }
            (wait, retry) = (options.acceptance_wait, true);
        }
    }

    fn turned_away(&self, fault: &Fault) {
        let (master, options) = (self.contact.master(), self.contact.options());
        let news = self.member.stand(master.index(), Standing::Out(fault.clone()));
        if !matches!(fault, Fault::Pending | Fault::Rejected | Fault::Full) {
            master.report(fault);
        } else if news && (options.masters.len() > 1 || self.member.greeting().is_some()) {
            tracing::warn!(device = self.member.id(), "Master {}: {fault}", master.name());
        }
        if self.contact.granted().is_ok() {
            return;
        }
        master.set_problem(fault);
        // A fault in one id's own folder must not move the whole host to the next master.
        let hopeless = options.failover && self.member.pki_dir() == options.pki_dir;
        if matches!(fault, Fault::Away(_)) || (hopeless && matches!(fault, Fault::Untrusted(_) | Fault::Full))
        {
            self.contact.end(fault.clone());
        }
    }

    /// Lasts until the master takes the id's session away.
    async fn present(&self) -> Outcome<()> {
        let index = self.contact.master().index();
        let seat = self.member.seat(index);
        self.member.stand(index, Standing::In);
        let mut greeted = false;
        while seat.has_session() {
            if let Some(greeting) = self.member.greeting() {
                if !greeted {
                    greeted = true;
                    for event in greeting() {
                        self.post.send(self.member, Origin(index), event);
                    }
                }
                Box::pin(self.introduce()).await;
            }
            seat.woken().await;
        }
        Ok(())
    }

    /// A master that did not compile the id's pillar does not know its grains, and cannot target them.
    async fn introduce(&self) {
        let master = self.contact.master();
        while !self.member.seat(master.index()).knows_grains() {
            let _alone = self.contact.turn_to_retry().await;
            let Some(request) = self.member.introduction() else { return };
            if let Err(fault) = self.contact.introduce(self.member, &Load::new(request.clone())).await {
                return master.report(&fault);
            }
            self.member.note_introduced(master.index(), &request);
        }
    }

    /// As [`Visit::present`], while it reads the id's own subscription.
    async fn present_on_tcp(&self) -> Outcome<()> {
        let contact = self.contact;
        let mut grants = contact.grants();
        let mut connection = Box::pin(contact.subscribe_as(self.member)).await?;
        let since = Instant::now();
        let listen = async {
            loop {
                tokio::select! {
                    message = connection.receive() => contact.pass_on(message?).await,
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
