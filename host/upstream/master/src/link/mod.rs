//! Joins the fleet to its masters: jobs go one way, and pillar, files, returns and events the other.

mod upstream;
mod way_back;

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use proxyhost_core::{Fleet, Job};
use proxyhost_types::{Error, Map, Result, map};
use tokio::sync::SetOnce;
use tracing::{debug, warn};

use self::way_back::WayBack;
use crate::attend::attend;
use crate::checks::Checks;
use crate::masters::Masters;
use crate::member::Member;
use crate::members::Members;
use crate::notice::{Notice, Origin};
use crate::options::Options;
use crate::outbox::{Outbox, QueueHealth};
use crate::post::Post;
use crate::route::{MasterHealth, Route};
use crate::supervise::Supervisor;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    pub masters: Vec<MasterHealth>,
    pub queue: QueueHealth,
}

/// Speaks to the configured masters for any number of ids.
pub struct Link {
    opts: Map,
    options: Arc<Options>,
    masters: Arc<Masters>,
    members: Arc<Members>,
    outbox: Arc<Outbox>,
    post: Arc<Post>,
    checks: Checks,
    /// Weak, since the fleet holds this link.
    fleet: SetOnce<Weak<Fleet>>,
}

impl Link {
    /// Checks the options and opens the queue of returns. The network waits for [`Link::serve`].
    pub fn new(opts: &Map) -> anyhow::Result<Arc<Self>> {
        let options = Arc::new(Options::parse(opts)?);
        let outbox = Outbox::open(&options)?;
        let masters = Masters::new(&options);
        Ok(Arc::new(Self {
            opts: opts.clone(),
            members: Members::new(options.masters.len()),
            post: Post::new(&options, &masters, &outbox),
            checks: Checks::new(&options),
            fleet: SetOnce::new(),
            options,
            masters,
            outbox,
        }))
    }

    /// Keeps in contact with the masters and hands their jobs to the fleet, for ever.
    pub async fn serve(self: Arc<Self>, fleet: Arc<Fleet>) {
        _ = self.fleet.set(Arc::downgrade(&fleet));
        // As in Salt, these go to the devices' own buses, and never to a master.
        let tell = |tag, master: String| {
            debug!(master, "Event {tag}");
            let data = map! { "master" => master }.into();
            for minion in fleet.minions() {
                minion.fire_local(tag, &data);
            }
        };
        let notify = |notice| match notice {
            Notice::Job(origin, load) => match Job::from_load(load) {
                Ok(job) => fleet.dispatcher().publish(job, self.way_back(origin)),
                Err(error) => warn!("Ignoring a job: {error}"),
            },
            Notice::Connected(master) => tell("__master_connected", master),
            Notice::Disconnected(master) => tell("__master_disconnected", master),
            Notice::Failback(master) => tell("__master_failback", master),
        };
        let Self { options, members, outbox, checks, .. } = &*self;
        let supervisor = Supervisor { options, members, outbox, checks, notify: &notify };
        tokio::join!(outbox.keep_safe(), outbox.keep_watch(), supervisor.run(self.masters.routes()));
    }

    fn way_back(&self, origin: Origin) -> Arc<WayBack> {
        Arc::new(WayBack { members: self.members.clone(), post: self.post.clone(), origin })
    }

    /// Sends what is queued for up to `deadline`, and leaves the rest on disk for the next start.
    pub async fn flush(&self, deadline: Duration) {
        self.post.flush(deadline).await;
    }

    /// Each master's state and the queue's. It takes a few short locks, and so is cheap enough for every scrape.
    pub fn health(&self) -> Health {
        Health {
            masters: self.masters.routes().iter().map(Route::health).collect(),
            queue: self.outbox.health(),
        }
    }

    /// [`Link::health`] as `proxyhost status --masters` shows it.
    pub fn report(&self) -> Map {
        let Health { masters, queue } = self.health();
        let describe = |master: MasterHealth| {
            let fields = map! {
                "connected" => master.connected, "connections" => master.connections, "error" => master.problem,
            };
            (master.name, fields)
        };
        map! {
            "masters" => masters.into_iter().map(describe).collect::<Map>(),
            "queue" => map! {
                "length" => queue.length, "bytes" => queue.bytes, "dropped" => queue.dropped,
                "full" => queue.is_full, "error" => queue.problem,
            },
        }
    }

    /// Starts signing `id` in to every master.
    fn enrol(&self, id: &str, pki_dir: PathBuf, autosign_grains: Option<Map>) -> Result<Arc<Member>> {
        self.members.join(id, pki_dir, autosign_grains, |member| {
            for route in self.masters.routes() {
                member.spawn(attend(
                    member.clone(),
                    route.master().index(),
                    route.states(),
                    self.post.clone(),
                ));
            }
        })
    }

    fn member(&self, id: &str) -> Result<Arc<Member>> {
        self.members.get(id).ok_or_else(|| Error::disconnected(format!("{id} has not signed in to a master")))
    }
}
