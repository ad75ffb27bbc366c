//! Sending returns and events: which master each is queued for.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Map, Result};
use tokio::time::{sleep, timeout};

use crate::load::Load;
use crate::masters::Masters;
use crate::member::Member;
use crate::notice::Origin;
use crate::options::Options;
use crate::outbox::{Lane, Outbox, Receipt};
use crate::pool::Priority;

pub(crate) struct Post {
    options: Arc<Options>,
    masters: Arc<Masters>,
    outbox: Arc<Outbox>,
}

impl Post {
    pub fn new(options: &Arc<Options>, masters: &Arc<Masters>, outbox: &Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self { options: options.clone(), masters: masters.clone(), outbox: outbox.clone() })
    }

    /// With one master in use at a time, whatever is queued goes to the one in use.
    fn lane(&self, master: usize) -> Lane {
        let has_several_in_use = self.options.masters.len() > 1 && !self.options.failover;
        if has_several_in_use { Some(master) } else { None }
    }

    fn is_connected(&self, lane: Lane) -> bool {
        let routes = self.masters.routes();
        match lane {
            Some(master) => routes[master].connected().is_some(),
            None => routes.iter().any(|route| route.connected().is_some()),
        }
    }

    fn push(&self, member: &Arc<Member>, lane: Lane, load: Load) -> Receipt {
        self.outbox.push(member, lane, load, !self.is_connected(lane))
    }

    /// Queues a `_return` or an event for one master.
    pub fn send(&self, member: &Arc<Member>, origin: Origin, fields: Map) -> Receipt {
        self.push(member, self.lane(origin.0), Load::new(fields))
    }

    /// Queues an event for every connected master or, if there is none, for the first that comes back.
    /// It is queued at once, and then this waits while the queue is full.
    pub async fn broadcast(&self, member: &Arc<Member>, fields: Map) -> Result<()> {
        let load = Load::sendable(fields, &self.options)?;
        let mut lanes: Vec<_> = self
            .masters
            .contacts(member)
            .into_iter()
            .map(|contact| self.lane(contact.master().index()))
            .collect();
        if lanes.is_empty() {
            lanes.push(None);
        }
        for lane in lanes {
            self.push(member, lane, load.clone());
        }
        drop(load);
        self.outbox.room(member.id()).await;
        Ok(())
    }

    /// Answers `saltutil.find_job` ahead of all else. It is never queued: a late answer is of no use.
    pub fn send_urgent(&self, member: &Arc<Member>, origin: Origin, fields: Map) {
        let Some(contact) = self.masters.routes()[origin.0].connected() else { return };
        let (member, load) = (member.clone(), Load::new(fields));
        tokio::spawn(async move {
            if let Err(fault) = contact.during(contact.request(&member, &load, Priority::Urgent)).await {
                tracing::debug!(device = member.id(), "The answer to find_job was not sent: {fault}");
            }
        });
    }

    /// Gives connected masters until `deadline` to take what is queued, and saves the rest.
    pub async fn flush(&self, deadline: Duration) {
        let drained = async {
            while self.outbox.has_work(|lane| self.is_connected(lane)) {
                sleep(Duration::from_millis(20)).await;
            }
        };
        _ = timeout(deadline, drained).await;
        let lost = self.outbox.save_finally().await;
        if lost > 0 {
            tracing::error!("Up to {lost} returns and events are lost, since they cannot be saved");
        }
        let left = self.outbox.health().length.saturating_sub(lost);
        if left > 0 {
            tracing::warn!("{left} returns and events stay queued for the next start");
        }
    }
}
