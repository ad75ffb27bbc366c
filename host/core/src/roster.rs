//! Which devices the fleet holds: one id, an inventory, or what a control id's pillar lists.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use proxyhost_format::inventory::Entry;
use proxyhost_options as opt;
use proxyhost_settings::control::{IDS, PARALLEL_STARTUP};
use proxyhost_types::{Error, Map, Result};
use tracing::{error, info, warn};

use crate::device::Role;
use crate::facts::Sources;
use crate::{Device, Fleet, opts, startup};

/// How long a removed device's jobs may go on.
const REMOVAL_GRACE: Duration = Duration::from_secs(60);

impl Fleet {
    /// Starts the process's own id: a lone proxy or a control id.
    pub fn start_sole(self: &Arc<Self>, entry: Entry) {
        self.enrol(&Role::Sole, vec![entry], true);
    }

    /// Adds and updates an inventory's devices, and if it is `whole` removes those that it no longer lists.
    /// Those that stay keep their connections, unless their settings changed.
    pub fn set_inventory(self: &Arc<Self>, entries: Vec<Entry>, whole: bool) {
        self.enrol(&Role::Listed, entries, whole);
    }

    /// Fetches the pillar of the process's own id and of every control id, so that added and removed ids take effect.
    pub async fn reload(self: &Arc<Self>) {
        for device in self.devices().iter().filter(|device| device.is_sole() || device.facts().is_control()) {
            if let Err(error) = device.refresh_pillar(self, true).await {
                error!(device = device.id, "Cannot reload pillar: {error}");
            }
        }
    }

    /// Follows a control id's list.
    pub(crate) fn enrol_members(self: &Arc<Self>, control: &Device) {
        let facts = control.facts();
        if !facts.is_control() {
            return;
        }
        if matches!(control.role, Role::Member(_)) {
            return error!(
                device = control.id,
                "A control id cannot be listed by another; its ids are ignored"
            );
        }
        match crate::settings::check_without_driver(&facts).and_then(|()| IDS.read(&facts.proxy)) {
            Ok(ids) => {
                self.logins.take_turns(PARALLEL_STARTUP.read(&facts.proxy) == Ok(false));
                let entry = |id| Entry { id, ..Entry::default() };
                let entries = ids.unwrap_or_default().into_iter().map(entry).collect();
                let role = Role::Member(control.id.as_str().into());
                let members = || {
                    self.devices()
                        .into_iter()
                        .filter(|device| device.role == role)
                        .map(|device| device.id.clone())
                };
                let before: Vec<_> = members().collect();
                self.enrol(&role, entries, true);
                // An id that this one has let go may be waiting in another's list.
                if before.iter().any(|id| self.device(id).is_none()) {
                    self.devices()
                        .iter()
                        .filter(|other| other.id != control.id)
                        .for_each(|other| self.enrol_members(other));
                }
            }
            Err(error) => error!(device = control.id, "Keeping the present devices, since proxy: {error}"),
        }
    }

    fn enrol(self: &Arc<Self>, role: &Role, entries: Vec<Entry>, whole: bool) {
        if self.jobs.is_closed() {
            return;
        }
        let listed: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
        self.dismiss(|device| whole && device.role == *role && !listed.contains(&device.id));
        let config = self.config_of(role);
        for Entry { id, proxy, pillar, grains } in entries {
            let list = |sources: &mut Sources| {
                (sources.listed_proxy, sources.listed_pillar, sources.listed_grains) =
                    (proxy, pillar, grains);
            };
            match (opts::check_id(&id), self.device(&id)) {
                (Err(error), _) => error!("Skipping a device: {error}"),
                (_, Some(device)) if device.role != *role => {
                    warn!(device = id, "This id is listed twice; the first counts")
                }
                (_, Some(device)) if *role == Role::Listed => {
                    device.update(self, list);
                    device.replan(self);
                }
                (_, Some(_)) => {}
                (_, None) => {
                    let mut sources = Sources { config: config.clone(), ..Sources::default() };
                    list(&mut sources);
                    self.admit(id, role.clone(), sources);
                }
            }
        }
        crate::capacity::check(self.devices.read().len());
    }

    /// A member's settings are its own, never the control id's.
    pub(crate) fn config_of(&self, role: &Role) -> Map {
        let mut config = self.opts.clone();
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

    fn admit(self: &Arc<Self>, id: String, role: Role, sources: Sources) {
        self.admit_into(&mut self.devices.write(), id, role, sources);
    }

    /// Starts a device. One with the same id gives up its place to it.
    pub(crate) fn admit_into(
        self: &Arc<Self>,
        devices: &mut IndexMap<String, Arc<Device>>,
        id: String,
        role: Role,
        sources: Sources,
    ) {
        let (device, orders) = Device::new(self, id.clone(), role, sources);
        devices.insert(id, device.clone());
        tokio::spawn(startup::live(self.clone(), device, orders));
    }

    /// Takes devices out of the fleet, with their members. Each logs out once its jobs have ended.
    pub(crate) fn dismiss(self: &Arc<Self>, unwanted: impl Fn(&Device) -> bool) {
        self.dismiss_within(REMOVAL_GRACE, unwanted);
    }

    pub(crate) fn dismiss_within(self: &Arc<Self>, grace: Duration, unwanted: impl Fn(&Device) -> bool) {
        let mut gone: Vec<_> = self.devices().into_iter().filter(|device| unwanted(device)).collect();
        let mut devices = self.devices.write();
        let ids: HashSet<_> = gone.iter().map(|device| device.id.clone()).collect();
        let orphan =
            |device: &Device| matches!(&device.role, Role::Member(control) if ids.contains(&**control));
        gone.extend(devices.values().filter(|device| orphan(device)).cloned());
        devices.retain(|id, device| !ids.contains(id) && !orphan(device));
        drop(devices);
        for device in gone {
            info!(device = device.id, "Leaving the fleet");
            let fleet = self.clone();
            self.jobs.spawn(async move {
                device.retire(grace).await;
                if fleet.device(&device.id).is_none() {
                    fleet.upstream.leave(&device.id);
                }
            });
        }
    }

    /// The config with the device's own `proxy.d/<id>/*.conf` on top. The sole id's is in the config already.
    pub(crate) async fn config_for(&self, device: &Device) -> Result<Map> {
        let mut config = device.facts().config.clone();
        if device.is_sole() {
            return Ok(config);
        }
        let (base, id) = (self.opts.clone(), device.id.clone());
        let overlay =
            tokio::task::spawn_blocking(move || opts::overlay(&base, &id)).await.map_err(Error::exception)?;
        let refusal = |error: anyhow::Error| Error::invocation(format!("{error:#}"));
        let overlay = overlay.map_err(refusal)?;
        if !overlay.is_empty() {
            let names = |kind| {
                Vec::from_iter(
                    self.builtins.get(kind).into_iter().flat_map(|table| table.keys()).map(String::as_str),
                )
            };
            opts::check_functions(&overlay, &self.opts, &device.id, &names("module"), &names("state"))
                .map_err(refusal)?;
        }
        config.extend(overlay);
        Ok(config)
    }
}

impl Device {
    /// Gives its jobs `grace` to end, and shuts its driver down.
    pub(crate) async fn retire(&self, grace: Duration) {
        self.drain(grace).await;
        self.stop.cancel();
        self.stopped.cancelled().await;
        // The returns of jobs that were cut short still need the device's session.
        self.drain(REMOVAL_GRACE).await;
    }

    async fn drain(&self, patience: Duration) {
        let idle = async {
            while self.job_count() > 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        _ = tokio::time::timeout(patience, idle).await;
    }
}
