//! What the rest of the host sees: ids join, ask and send, and jobs come out.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::RwLock;
use proxyhost_types::{Error, Map, Result, Value, map};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::attend::attend;
use crate::contact::{Contact, Master};
use crate::error::{Fault, Outcome};
use crate::keys::SharedKeys;
use crate::member::Member;
use crate::options::Options;
use crate::outbox::{Lane, Outbox, QueueHealth, Receipt};
use crate::pool::Priority;
use crate::request::Load;
use crate::supervise::Supervisor;

/// How long an id that has left may still send.
const FAREWELL: Duration = Duration::from_secs(60);

/// The master that published a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub(crate) usize);

/// What [`Client::run`] reports. A master's name is as the configuration spells it.
#[derive(Debug)]
pub enum Notice {
    /// A verified job, once, whichever ids it targets.
    Job(Origin, Map),
    Connected(String),
    Disconnected(String),
    /// The first master of a failover list is back, and is about to be used.
    Failback(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    pub masters: Vec<MasterHealth>,
    pub queue: QueueHealth,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MasterHealth {
    pub name: String,
    /// True while its jobs can arrive.
    pub connected: bool,
    /// How often it has become connected since the start.
    pub connections: u64,
    /// Why it is not connected; `None` also for a failover master that has not been needed.
    pub problem: Option<String>,
}

/// The periods of the checks that Salt runs from its schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// With `None`, heartbeats go at their own pace.
    pub alive: Option<Duration>,
    /// With `None`, the host stays on the master that it has failed over to.
    pub failback: Option<Duration>,
}

/// Speaks to the configured masters for any number of ids.
pub struct Client {
    pub(crate) options: Arc<Options>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) masters: Vec<Arc<Master>>,
    pub(crate) checks: watch::Sender<Checks>,
    members: RwLock<HashMap<Arc<str>, Arc<Member>>>,
}

impl Client {
    /// Checks Salt's options and opens the queue. Nothing touches the network before [`Client::run`].
    pub fn new(opts: &Map) -> anyhow::Result<Arc<Self>> {
        let options = Arc::new(Options::parse(opts)?);
        let keys = SharedKeys::default();
        Ok(Arc::new(Self {
            outbox: Outbox::open(&options)?,
            masters: (0..options.masters.len()).map(|index| Master::new(index, &options, &keys)).collect(),
            checks: watch::Sender::new(Checks { alive: options.alive_interval, failback: options.failback }),
            members: RwLock::default(),
            options,
        }))
    }

    /// Keeps in contact with the masters, for ever. `notify` must not block.
    pub async fn run(self: &Arc<Self>, notify: impl Fn(Notice) + Send + Sync) {
        let supervisor = Supervisor { client: self, notify: &notify };
        let groups = self.masters.chunks(if self.options.failover { self.masters.len() } else { 1 });
        let contacts = join_all(groups.map(|group| supervisor.keep(group)));
        tokio::join!(self.outbox.keep_safe(), self.outbox.keep_watch(), contacts);
    }

    /// Starts signing `id` in, with the key in `pki_dir`. An id that has joined already stays as it is, but
    /// asks again if it was rejected.
    pub fn join(
        self: &Arc<Self>,
        id: &str,
        pki_dir: PathBuf,
        autosign_grains: Option<Map>,
    ) -> Result<Arc<Member>> {
        if id.is_empty() || id.contains(['/', '\\', '\0']) || id == "." || id == ".." {
            return Err(Error::invocation(format!(
                "a master does not accept the id '{}'",
                id.escape_debug()
            )));
        }
        let mut members = self.members.write();
        if let Some(member) = members.get(id).filter(|old| old.pki_dir == pki_dir && !old.left.is_cancelled())
        {
            member.wake();
            return Ok(member.clone());
        }
        let member = Member::new(id, pki_dir, autosign_grains, self.masters.len());
        if let Some(replaced) = members.insert(member.id.clone(), member.clone()) {
            replaced.left.cancel();
        }
        for master in &self.masters {
            let task = attend(self.clone(), member.clone(), master.clone());
            tokio::spawn(member.left.clone().run_until_cancelled_owned(task));
        }
        Ok(member)
    }

    /// Stops listening for `id`. Its last returns can still be sent, and what it has queued is delivered.
    pub fn leave(self: &Arc<Self>, id: &str) {
        let Some(member) = self.member(id) else { return };
        member.left.cancel();
        let client = self.clone();
        tokio::spawn(async move {
            sleep(FAREWELL).await;
            let mut members = client.members.write();
            if members.get(&member.id).is_some_and(|present| Arc::ptr_eq(present, &member)) {
                members.remove(&member.id);
            }
        });
    }

    pub fn member(&self, id: &str) -> Option<Arc<Member>> {
        self.members.read().get(id).cloned()
    }

    pub(crate) fn members(&self) -> Vec<Arc<Member>> {
        self.members.read().values().filter(|member| !member.left.is_cancelled()).cloned().collect()
    }

    /// The contacts through which the id can be heard.
    fn contacts<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = Arc<Contact>> + 'a {
        let usable = |master: &&Arc<Master>| self.obeys(member, Origin(master.index));
        self.masters.iter().filter(usable).filter_map(|master| master.connected())
    }

    /// Tries each connected master in the configured order, until one answers.
    pub(crate) async fn ask<T, F>(&self, member: &Member, request: impl Fn(Arc<Contact>) -> F) -> Result<T>
    where
        F: Future<Output = Outcome<T>>,
    {
        let mut error = None;
        for contact in self.contacts(member).collect::<Vec<_>>() {
            match Box::pin(contact.during(request(contact.clone()))).await {
                Ok(result) => return Ok(result),
                Err(fault @ Fault::Refused(_)) => return Err(fault.into_error(contact.master.name())),
                Err(fault) => error = Some(fault.into_error(contact.master.name())),
            }
        }
        let error = error.or_else(|| self.cause(&member.standings.borrow()));
        Err(error.unwrap_or_else(|| Error::disconnected("no master is connected")))
    }

    /// Sends any command, such as `_mine_get`, and gives its result. Fails at once if no master is connected.
    pub async fn request(&self, member: &Member, fields: Map, priority: Priority) -> Result<Value> {
        let load = &self.sendable(fields)?;
        self.ask(member, |contact| async move { contact.request(member, load, priority).await }).await
    }

    /// A return that is too large becomes an error return in the queue. Of anything else, the sender is told.
    fn sendable(&self, fields: Map) -> Result<Load> {
        let load = Load::new(fields);
        match load.excess(&self.options) {
            Some(why) if !load.is_return => Err(Error::execution(format!("the message was not sent: {why}"))),
            _ => Ok(load),
        }
    }

    /// Has a master compile the id's pillar. `fields` holds `grains`, and may override `saltenv`,
    /// `pillarenv`, `pillar_override`, `extra_minion_data` and the like.
    pub async fn pillar(&self, member: &Member, fields: Map) -> Result<Map> {
        let mut request = map! {
            "cmd" => "_pillar", "ver" => "2", "grains" => Map::new(), "saltenv" => (), "pillarenv" => (),
            "pillar_override" => Map::new(), "extra_minion_data" => Map::new(),
        };
        request.extend(fields);
        let load = &Load::new(request.clone());
        let fetch = |contact: Arc<Contact>| async move {
            Ok((contact.master.index, contact.pillar(member, load, Priority::Normal).await?))
        };
        let (source, pillar) = self.ask(member, fetch).await?;
        let one_off =
            ["pillar_override", "ext"].iter().any(|key| request.get(key).is_some_and(Value::is_truthy));
        if self.masters.len() > 1 && !one_off {
            let mut introduction = member.introduction.lock();
            let changed = introduction.as_ref().map(|old| old.get("grains")) != Some(request.get("grains"));
            *introduction = Some(request);
            for (index, seat) in member.seats.iter().enumerate() {
                let mut knows = seat.knows_grains.lock();
                *knows = index == source || (*knows && !changed);
            }
            member.wake();
        }
        Ok(pillar)
    }

    /// With one master in use at a time, whatever is queued goes to the one in use.
    fn lane(&self, master: usize) -> Lane {
        (self.masters.len() > 1 && !self.options.failover).then_some(master)
    }

    fn is_connected(&self, lane: Lane) -> bool {
        let masters = lane.map_or(&self.masters[..], |master| &self.masters[master..=master]);
        masters.iter().any(|master| master.connected().is_some())
    }

    fn push(&self, member: &Arc<Member>, lane: Lane, load: Load) -> Receipt {
        self.outbox.push(member, lane, load, !self.is_connected(lane))
    }

    /// Queues a `_return` or an event for the master of a job or, with no `origin`, for any one master.
    pub fn send(&self, member: &Arc<Member>, origin: Option<Origin>, fields: Map) -> Receipt {
        self.push(member, origin.and_then(|origin| self.lane(origin.0)), Load::new(fields))
    }

    /// Queues an event for every connected master or, if there is none, for the first that comes back.
    /// It is queued at once, and then this waits while the queue is full.
    pub async fn broadcast(&self, member: &Arc<Member>, fields: Map) -> Result<()> {
        let load = self.sendable(fields)?;
        let mut lanes: Vec<_> =
            self.contacts(member).map(|contact| self.lane(contact.master.index)).collect();
        if lanes.is_empty() {
            lanes.push(None);
        }
        lanes.into_iter().for_each(|lane| _ = self.push(member, lane, load.clone()));
        drop(load);
        self.outbox.room().await;
        Ok(())
    }

    /// Ends once a job may start. That is at once, unless a master that is at work has a full queue before it.
    pub async fn turn(&self) {
        self.outbox.turn().await;
    }

    /// Answers `saltutil.find_job` ahead of all else. It is never queued: a late answer is of no use.
    pub fn send_urgent(&self, member: &Arc<Member>, origin: Origin, fields: Map) {
        let Some(contact) = self.masters[origin.0].connected() else { return };
        let (member, load) = (member.clone(), Load::new(fields));
        tokio::spawn(async move {
            if let Err(fault) = contact.during(contact.request(&member, &load, Priority::Urgent)).await {
                tracing::debug!(device = member.id(), "The answer to find_job was not sent: {fault}");
            }
        });
    }

    /// Sends the id's start events to each master, now and whenever the id comes to a master anew.
    pub fn announce(&self, member: &Member, events: impl Fn() -> Vec<Map> + Send + Sync + 'static) {
        *member.greeting.lock() = Some(Arc::new(events));
        member.wake();
    }

    pub(crate) fn greet(&self, member: &Arc<Member>, master: usize, event: Map) {
        self.send(member, Some(Origin(master)), event);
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
        if let left @ 1.. = self.outbox.health().length.saturating_sub(lost) {
            tracing::warn!("{left} returns and events stay queued for the next start");
        }
    }

    /// As configured, whatever [`Client::change_checks`] has done since.
    pub fn configured_checks(&self) -> Checks {
        Checks { alive: self.options.alive_interval, failback: self.options.failback }
    }

    pub fn change_checks(&self, change: impl FnOnce(&mut Checks)) {
        self.checks.send_if_modified(|checks| {
            let before = *checks;
            change(checks);
            *checks != before
        });
    }

    /// Takes a few short locks, and does no I/O.
    pub fn health(&self) -> Health {
        let describe = |master: &Arc<Master>| MasterHealth {
            name: master.name().to_owned(),
            connected: master.connected().is_some(),
            connections: master.connections.load(Ordering::Relaxed),
            problem: master.problem.lock().clone(),
        };
        Health { masters: self.masters.iter().map(describe).collect(), queue: self.outbox.health() }
    }
}
