//! Which devices the fleet holds: one id, an inventory, or what a control id's pillar lists.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_format::inventory::Entry;
use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_settings::control::{IDS, PARALLEL_STARTUP};
use proxyhost_types::{Map, Result};
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use super::capacity;
use super::members::{Listed, Members};
use super::startup::{Launchpad, live};
use crate::catalog::{SyncRequest, Synced};
use crate::config::{Sources, opts};
use crate::device::{Device, Role, Site};
use crate::job::{Minion, Owner, Process};
use crate::policy::check_without_driver;

/// How long a removed device's jobs may go on.
const REMOVAL_GRACE: Duration = Duration::from_secs(60);

/// Admits and dismisses devices.
pub struct Roster {
    process: Arc<Process>,
    members: Arc<Members>,
    pad: Arc<Launchpad>,
    site: Arc<Site>,
    /// The parent of every device's own, so that it also reaches those that are leaving.
    stop: CancellationToken,
}

impl Roster {
    pub(super) fn new(process: Arc<Process>, members: Arc<Members>, pad: Arc<Launchpad>) -> Self {
        let upstream = process.upstream();
        let site =
            Site::new(process.opts(), upstream.finds_devices_by_address(), upstream.is_worth_caching());
        Self { process, members, pad, site: Arc::new(site), stop: CancellationToken::new() }
    }

    /// Starts the process's own id: a lone proxy or a control id.
    pub fn start_sole(&self, entry: Entry) {
        self.enrol(&Role::Sole, vec![entry], true);
    }

    /// Adds and updates an inventory's devices, and if it is `whole` removes those that it no longer lists.
    /// Those that stay keep their connections, unless their settings changed.
    pub fn set_inventory(&self, entries: Vec<Entry>, whole: bool) {
        self.enrol(&Role::Listed, entries, whole);
    }

    /// Fetches the pillar of the process's own id and of every control id, so that added and removed ids take effect.
    pub async fn reload(&self) {
        for minion in self.members.all() {
            let device = minion.device();
            if (device.is_sole() || device.facts().is_control())
                && let Err(error) = device.pillar().refresh(&minion, true).await
            {
                error!(device = device.id(), "Cannot reload pillar: {error}");
            }
        }
    }

    /// Follows a control id's list.
    fn enrol_members(&self, control: &Device) {
        let facts = control.facts();
        if !facts.is_control() {
            return;
        }
        if matches!(control.role(), Role::Member(_)) {
            return error!(
                device = control.id(),
                "A control id cannot be listed by another; its ids are ignored"
            );
        }
        let ids = match check_without_driver(&facts).and_then(|()| IDS.read(&facts.proxy)) {
            Ok(ids) => ids.unwrap_or_default(),
            Err(error) => {
                return error!(device = control.id(), "Keeping the present devices, since proxy: {error}");
            }
        };
        self.pad.logins.take_turns(PARALLEL_STARTUP.read(&facts.proxy) == Ok(false));
        let entries = ids.into_iter().map(|id| Entry { id, ..Entry::default() }).collect();
        let role = Role::Member(control.id().into());
        let mut before = self.members.all();
        before.retain(|minion| *minion.device().role() == role);
        self.enrol(&role, entries, true);
        // An id that this one has let go may be waiting in another's list.
        if before.iter().any(|minion| self.members.get(minion.id()).is_none()) {
            for other in self.members.all().iter().filter(|other| other.id() != control.id()) {
                self.enrol_members(other.device());
            }
        }
    }

    fn enrol(&self, role: &Role, entries: Vec<Entry>, whole: bool) {
        if self.process.is_closing() {
            return;
        }
        let listed: HashSet<_> = entries.iter().map(|entry| entry.id.as_str()).collect();
        self.dismiss(REMOVAL_GRACE, |device| whole && device.role() == role && !listed.contains(device.id()));
        let config = self.config_of(role);
        capacity::raise_descriptors(self.members.count() + entries.len());
        // A single command must answer for each device, so it leaves none out here.
        let most = if self.process.is_lasting() { capacity::most_devices() } else { usize::MAX };
        let mut surplus = Vec::new();
        for Entry { id, proxy, pillar, grains } in entries {
            let list = |sources: &mut Sources| {
                (sources.listed_proxy, sources.listed_pillar, sources.listed_grains) =
                    (proxy, pillar, grains);
            };
            match (opts::check_id(&id), self.members.get(&id)) {
                (Err(error), _) => error!("Skipping a device: {error}"),
                (_, Some(minion)) if minion.device().role() != role => {
                    warn!(device = id, "This id is listed twice; the first counts")
                }
                (_, Some(minion)) if *role == Role::Listed => {
                    minion.device().store().update(list);
                    minion.agenda().replan();
                }
                (_, Some(_)) => {}
                (_, None) if self.members.count() >= most => surplus.push(id),
                (_, None) => {
                    let mut sources = Sources { config: config.clone(), ..Sources::default() };
                    list(&mut sources);
                    self.admit(&mut self.members.edit(), id, role.clone(), sources);
                }
            }
        }
        if let Some(first) = surplus.first() {
            error!(
                "The host has memory for {most} devices, so {} are left out, from {first} on; give it more, or move \
                 them to another host",
                surplus.len()
            );
        }
    }

    /// A member's settings are its own, never the control id's.
    fn config_of(&self, role: &Role) -> Map {
        let mut config = self.process.opts().clone();
        if *role != Role::Sole {
            config.remove(opt::PROXY.name);
        }
        // As in Salt, these of the control id's config are its own too.
        if matches!(role, Role::Member(_)) {
            config.remove(opt::BEACONS.name);
            config.remove(opt::ENGINES.name);
        }
        config
    }

    /// Starts a device. One with the same id gives up its place to it.
    fn admit(&self, listed: &mut Listed, id: String, role: Role, sources: Sources) {
        let device = Device::new(id.clone(), role, sources, self.site.clone(), self.stop.child_token());
        let (minion, orders) = Minion::new(self.process.clone(), device);
        listed.insert(id, minion.clone());
        tokio::spawn(live(self.pad.clone(), minion, orders));
    }

    /// Takes devices out of the fleet, with their members. Each logs out once its jobs have ended.
    fn dismiss(&self, grace: Duration, unwanted: impl Fn(&Device) -> bool) {
        let mut gone = self.members.all();
        gone.retain(|minion| unwanted(minion.device()));
        let mut listed = self.members.edit();
        let ids: HashSet<_> = gone.iter().map(|minion| minion.id().to_owned()).collect();
        let orphan = |minion: &Minion| matches!(minion.device().role(), Role::Member(control) if ids.contains(&**control));
        gone.extend(listed.values().filter(|minion| orphan(minion)).cloned());
        listed.retain(|id, minion| !ids.contains(id) && !orphan(minion));
        drop(listed);
        for minion in gone {
            info!(device = minion.id(), "Leaving the fleet");
            let members = self.members.clone();
            self.process.tasks().spawn(async move {
                retire(&minion, grace).await;
                if members.get(minion.id()).is_none() {
                    minion.process().upstream().leave(minion.id());
                }
            });
        }
    }

    /// Starts a device afresh that has stopped, unless it has left the fleet meanwhile.
    fn readmit(&self, minion: &Arc<Minion>) {
        let (device, mut listed) = (minion.device(), self.members.edit());
        let is_listed = listed.get(device.id()).is_some_and(|listed| Arc::ptr_eq(listed, minion));
        if !is_listed || self.process.is_closing() {
            return;
        }
        let Sources { listed_proxy, listed_pillar, listed_grains, .. } = device.store().sources();
        let config = self.config_of(device.role());
        let sources = Sources { config, listed_proxy, listed_pillar, listed_grains, ..Sources::default() };
        self.process.upstream().leave(device.id());
        self.admit(&mut listed, device.id().to_owned(), device.role().clone(), sources);
    }

    /// Tells every device to stop.
    pub(super) fn stop_all(&self) {
        self.stop.cancel();
    }
}

/// Gives a device's jobs `grace` to end, and shuts its driver down.
async fn retire(minion: &Minion, grace: Duration) {
    minion.running().drain(grace).await;
    minion.device().stop().cancel();
    minion.device().life().stopped().await;
    // The returns of jobs that were cut short still need the device's session.
    minion.running().drain(REMOVAL_GRACE).await;
}

#[async_trait]
impl Owner for Roster {
    fn minions(&self) -> Vec<Arc<Minion>> {
        self.members.all()
    }

    fn named_by(&self, target: &Target) -> Option<Vec<Arc<Minion>>> {
        self.members.named_by(target)
    }

    fn minion(&self, id: &str) -> Option<Arc<Minion>> {
        self.members.get(id)
    }

    fn size(&self) -> usize {
        self.members.count()
    }

    fn follow_pillar(&self, device: &Device) {
        self.enrol_members(device);
        if let Some(minion) = self.members.get(device.id()) {
            minion.agenda().replan();
        }
    }

    fn end(&self, id: &str, grace: Duration) {
        self.dismiss(grace, |device| device.id() == id);
    }

    fn restart(self: Arc<Self>, minion: Arc<Minion>, grace: Duration) {
        let roster = self.clone();
        self.process.tasks().spawn(async move {
            info!(device = minion.id(), "Restarting");
            // It stays listed meanwhile, so that a reload can still remove it or change its settings.
            retire(&minion, grace).await;
            roster.readmit(&minion);
        });
    }

    async fn sync(
        &self,
        id: &str,
        jid: Option<String>,
        request: SyncRequest,
        by_hand: bool,
    ) -> Result<Synced> {
        self.pad.syncer.sync(id, jid, request, by_hand).await
    }
}
