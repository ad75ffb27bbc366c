//! A call with no running host: it opens the targeted devices itself.

use std::sync::Arc;

use anyhow::{Result, bail};
use proxyhost_core::Fleet;
use proxyhost_format::inventory::{Entry, Inventory};
use proxyhost_matcher::Subject;
use proxyhost_options as opt;
use proxyhost_settings::device::PROXYTYPE;
use proxyhost_settings::endpoint::HOST;
use proxyhost_settings::http::URL;
use proxyhost_types::Map;

use super::Args;
use super::report::{Report, condition};
use crate::boot::{Devices, Master, Plan, Secrets, roots};
use crate::preflight;

/// The devices that the target may match, with their secrets, ready to be opened.
pub struct Direct {
    plan: Plan,
    /// The job's one function, if nothing else about the job can go by grains.
    only_function: Option<String>,
    /// Whether a device that the target may have meant could not be read.
    pub is_incomplete: bool,
}

impl Direct {
    pub fn prepare(args: &Args, report: &mut Report) -> Result<Self> {
        let mut plan = Plan::new(&args.config, &args.devices, Master::Never)?;
        plan.move_in()?;
        let mut target = args.target.compile(&plan.opts)?;
        if args.target.may_read_pillar() && has_pillar_roots(&plan.opts) {
            target = None;
        }
        let is_by_id = target.as_ref().is_some_and(|target| !target.reads_pillar() && !target.reads_grains());
        let has_extensions = args.returners.is_some() || args.module_executors.is_some();
        let is_plain = is_by_id && !has_extensions && !has_pillar_roots(&plan.opts);
        let only_function = if is_plain { Some(args.function.clone()) } else { None };
        let Plan { inventory, opts, sole, .. } = &mut plan;
        if inventory.devices.is_empty() && !inventory.problems.is_empty() {
            bail!("{}", inventory.problems.join("\n"));
        }
        if let Some(file) = &args.devices.inventory
            && inventory.devices.is_empty()
        {
            report.terminal.note(format!("{} lists no devices", file.display()));
        }
        inventory.devices.retain(|entry| {
            let (grains, pillar) = (final_grains(entry, opts), pillar(entry));
            target.as_ref().is_none_or(|target| {
                target.may_match(&Subject { id: &entry.id, grains: &grains, pillar: &pillar })
            })
        });
        Secrets::default().resolve(inventory);
        if *sole && !inventory.problems.is_empty() {
            bail!("{}", inventory.problems.join("\n"));
        }
        if *sole {
            add_configured_settings(inventory, opts);
        }
        inventory.notes.iter().chain(&inventory.problems).for_each(|line| report.terminal.note(line));
        let named = target.as_ref().and_then(|target| target.ids());
        let all_named = named.is_some_and(|ids| ids.len() == inventory.devices.len());
        Ok(Self { is_incomplete: !inventory.problems.is_empty() && !all_named, plan, only_function })
    }

    pub async fn open(&mut self, devices: &Devices) -> Result<Arc<Fleet>> {
        let (fleet, _) = self.plan.fleet(false).await?;
        let mut entries = std::mem::take(&mut self.plan.inventory.devices);
        if let [entry] = &mut entries[..] {
            preflight::check(devices, &self.plan, &fleet, entry).await?;
        }
        if let Some(function) = &self.only_function {
            fleet.process().expect_only(function);
        }
        fleet.roster().set_inventory(entries, true);
        Ok(fleet)
    }
}

/// Lays `--set` over the config's `proxy`, as `run` does. But one device's login is not for another.
fn add_configured_settings(inventory: &mut Inventory, opts: &Map) {
    let Some(configured) = opt::PROXY.get(opts).filter(|settings| !settings.is_empty()) else { return };
    let Some(entry) = inventory.devices.first_mut() else { return };
    let address = |settings: &Map| {
        [HOST.read(settings), URL.read(settings)].into_iter().find_map(|address| address.ok().flatten())
    };
    let is_elsewhere =
        matches!((address(&configured), address(&entry.proxy)), (Some(one), Some(other)) if one != other);
    let proxytype = configured.get(PROXYTYPE.name());
    if is_elsewhere || (proxytype.is_some() && proxytype != entry.proxy.get(PROXYTYPE.name())) {
        inventory.notes.push("The config's 'proxy' describes another device, so it is not used".into());
        return;
    }
    let given = std::mem::replace(&mut entry.proxy, configured);
    proxyhost_settings::overlay(&mut entry.proxy, given);
}

/// If so, a device's pillar is not known before it starts.
fn has_pillar_roots(opts: &Map) -> bool {
    roots(opts, opt::PILLAR_ROOTS).iter().any(|folder| folder.is_dir())
}

fn pillar(entry: &Entry) -> Map {
    let mut pillar = entry.pillar.clone();
    pillar.insert("proxy", entry.proxy.clone());
    pillar
}

/// The inventory's grains outrank the driver's, and so spare a login, unless something outranks them in turn.
fn final_grains(entry: &Entry, opts: &Map) -> Map {
    let folders = [opt::SAVED_DIR.get(opts), opt::CONF_FILE.get(opts).with_file_name("proxy.d")];
    let has_own_files = || folders.iter().any(|folder| folder.join(&entry.id).exists());
    if entry.grains.is_empty() || opt::GRAINS_DEEP_MERGE.get(opts) || has_own_files() {
        return Map::new();
    }
    let mut grains = entry.grains.clone();
    grains.extend(opt::GRAINS.get(opts));
    grains
}

/// A device that was opened only for its grains, and failed, may have been meant.
pub fn report_unmatched(fleet: &Fleet, report: &mut Report) {
    for device in fleet.process().devices() {
        let id = device.id().to_owned();
        let is_reported = report.matched.contains(&id) || report.skipped.contains(&id);
        if !is_reported && !device.status().state.is_usable() {
            report.skip(id, &condition(&device.report()));
        }
    }
}
