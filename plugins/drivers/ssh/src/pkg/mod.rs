//! `pkg.*`, with Salt's return shapes whatever the device's package manager.

mod manager;
mod rpm;

use proxyhost_command::items;
use proxyhost_sdk::prelude::*;

use crate::{Unix, complaint, operand, pattern, refuse};
use manager::Action;
pub use manager::Manager;

fn manager(device: &mut Unix) -> Result<Manager> {
    let manager = device.packages.map_or_else(|| Manager::detect(device), Ok)?;
    Ok(*device.packages.insert(manager))
}

/// The manager, with its lists brought up to date if the call asks for that.
fn refreshed(device: &mut Unix, refresh: bool) -> Result<Manager> {
    let manager = manager(device)?;
    if refresh {
        manager.refresh(device)?;
    }
    Ok(manager)
}

/// Names and versions, from `pkgs: [vim, {curl: 8.0}]` or else from `name` and `version`.
fn wanted(
    name: Option<Value>,
    pkgs: Option<Vec<Value>>,
    version: Option<String>,
) -> Result<Vec<(String, Option<String>)>> {
    let mut all = Vec::new();
    for item in pkgs.unwrap_or_default() {
        match item {
            Value::Map(pins) => {
                for (name, version) in pins {
                    all.push((String::from_value(name)?, Option::from_value(version)?));
                }
            }
            name => all.push((String::from_value(name)?, None)),
        }
    }
    if all.is_empty() {
        all.extend(items(name.as_ref())?.into_iter().map(|name| (name, version.clone())));
    }
    for (name, _) in &all {
        operand(name)?;
        if name.ends_with('-') {
            // To apt this asks for the opposite.
            return Err(Error::invocation(format!("'{name}' is not a valid name")));
        }
    }
    Ok(all)
}

/// Runs a change, and gives `{name: {old, new}}` for all that it did.
fn change(device: &Unix, manager: Manager, before: &Map, command: &str, doing: &str) -> Result<Map> {
    let output = manager.run(device, command)?;
    let after = manager.installed(device)?;
    let mut changes = Map::new();
    for name in after.keys().chain(before.keys()) {
        let [old, new] = [before, &after].map(|list| list.get_key(name).cloned().unwrap_or("".into()));
        if old != new {
            changes.insert(name, map! { "old" => old, "new" => new });
        }
    }
    if output.retcode == 0 {
        return Ok(changes);
    }
    Err(Error::execution(format!(
        "Problem encountered {doing}. Additional info follows:\n\nchanges:\n    {}\nerrors:\n    - {}",
        Value::from(changes),
        complaint(&output).replace('\n', "\n      ")
    )))
}

fn uninstall(
    device: &mut Unix,
    action: Action,
    name: Option<Value>,
    pkgs: Option<Vec<Value>>,
) -> Result<Map> {
    let wanted = wanted(name, pkgs, None)?;
    let manager = manager(device)?;
    let mut before = manager.installed(device)?;
    // A package that was removed may have left its configuration, which a purge is meant to delete.
    let remains = if action == Action::Purge { manager.remains(device)? } else { Map::new() };
    let mut targets = Vec::new();
    for (name, _) in wanted {
        before.extend(remains.get(&name).map(|version| (&name, version)));
        if before.contains(&name) {
            targets.push(quote(&name));
        }
    }
    if targets.is_empty() {
        return Ok(Map::new());
    }
    change(device, manager, &before, &manager.command(action, None, &targets)?, "removing package(s)")
}

/// One name gives a bare answer, and several a mapping.
fn answer(versions: Map, bare: bool) -> Value {
    if bare { versions.values().next().cloned().unwrap_or("".into()) } else { versions.into() }
}

#[module(name = "pkg")]
pub mod functions {
    use super::*;

    /// The installed packages, as {name: version}. With removed=True, those of which something remains.
    pub fn list_pkgs(
        device: &mut Unix,
        #[default(false)] versions_as_list: bool,
        kwargs: Kwargs,
    ) -> Result<Map> {
        refuse(&kwargs.0, &["purge_desired", "attr"])?;
        let manager = manager(device)?;
        let mut packages = if kwargs.0.read("removed")? == Some(true) {
            manager.remains(device)?
        } else {
            manager.installed(device)?
        };
        if versions_as_list {
            for version in packages.values_mut() {
                *version = version.to_string().split(',').collect();
            }
        }
        Ok(packages)
    }

    /// The installed version of a package, or an empty string. Several names, or wildcards, give a mapping.
    pub fn version(device: &mut Unix, names: Rest, _kwargs: Kwargs) -> Result<Value> {
        let installed = manager(device)?.installed(device)?;
        let (mut versions, mut bare) = (Map::new(), names.0.len() < 2);
        for name in names.0.iter().map(Value::to_string) {
            if name.contains('*') {
                let pattern = pattern(&name)?;
                versions.extend(installed.iter().filter(|(name, _)| pattern.matches(&name.to_string())));
                bare = false;
            } else {
                versions.insert(name.as_str(), installed.get(&name).cloned().unwrap_or("".into()));
            }
        }
        Ok(answer(versions, bare))
    }

    /// The version that pkg.install would bring, or an empty string if that is installed already.
    /// Several names give a mapping. It refreshes the package lists unless refresh=False.
    #[alias("available_version")]
    pub fn latest_version(device: &mut Unix, names: Rest, kwargs: Kwargs) -> Result<Value> {
        refuse(&kwargs.0, &["fromrepo"])?;
        let manager = refreshed(device, kwargs.0.read("refresh")?.unwrap_or(true))?;
        let (installed, upgrades) = (manager.installed(device)?, manager.upgrades(device)?);
        let mut versions = Map::new();
        for name in names.0.iter().map(Value::to_string) {
            let version = if installed.contains(&name) {
                upgrades.get(&name).map(Value::to_string)
            } else {
                manager.candidate(device, &operand(&name)?)?
            };
            versions.insert(name, version.unwrap_or_default());
        }
        Ok(answer(versions, names.0.len() < 2))
    }

    /// -1, 0 or 1, as the first version is older than, equal to or newer than the second to the device's package manager.
    pub fn version_cmp(device: &mut Unix, pkg1: String, pkg2: String) -> Result<i64> {
        Ok(manager(device)?.compare(device, &pkg1, &pkg2)? as i64)
    }

    /// Whether a newer version of a package can be installed.
    pub fn upgrade_available(device: &mut Unix, name: Value, kwargs: Kwargs) -> Result<bool> {
        Ok(latest_version(device, Rest(vec![name]), kwargs)?.is_truthy())
    }

    /// The upgrades that are waiting, as {name: version}.
    pub fn list_upgrades(device: &mut Unix, #[default(true)] refresh: bool, kwargs: Kwargs) -> Result<Map> {
        refuse(&kwargs.0, &["fromrepo"])?;
        refreshed(device, refresh)?.upgrades(device)
    }

    /// Bring the package lists up to date.
    pub fn refresh_db(device: &mut Unix, _kwargs: Kwargs) -> Result<Value> {
        manager(device)?.refresh(device)
    }

    /// Install packages, and return {name: {old, new}} for all that changed.
    ///
    /// CLI Example:
    ///
    ///     salt '*' pkg.install curl refresh=True
    ///     salt '*' pkg.install pkgs='[vim, {curl: 7.88.1-10}]'
    pub fn install(
        device: &mut Unix,
        name: Option<Value>,
        #[default(false)] refresh: bool,
        fromrepo: Option<String>,
        pkgs: Option<Vec<Value>>,
        version: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let lacking = [
            "sources",
            "debconf",
            "reinstall",
            "downloadonly",
            "download_only",
            "only_upgrade",
            "skip_verify",
        ];
        refuse(&kwargs.0, &lacking)?;
        refuse(&kwargs.0, &["enablerepo", "disablerepo", "root", "force_conf_new"])?;
        let wanted = wanted(name, pkgs, version)?;
        let manager = refreshed(device, refresh)?;
        let mut targets = Vec::new();
        for (name, version) in wanted {
            let version = version.filter(|version| version != "latest");
            targets.push(operand(&version.map_or(name.clone(), |version| manager.pinned(&name, &version)))?);
        }
        if targets.is_empty() {
            return Ok(Map::new());
        }
        if manager == Manager::Apt && kwargs.0.read("install_recommends")? == Some(false) {
            targets.push("--no-install-recommends".into());
        }
        let command =
            manager.command(Action::Install, fromrepo.as_deref().map(operand).transpose()?, &targets)?;
        change(device, manager, &manager.installed(device)?, &command, "installing package(s)")
    }

    /// Remove packages, and return {name: {old, new}} for all that changed.
    pub fn remove(
        device: &mut Unix,
        name: Option<Value>,
        pkgs: Option<Vec<Value>>,
        _kwargs: Kwargs,
    ) -> Result<Map> {
        uninstall(device, Action::Remove, name, pkgs)
    }

    /// Remove packages with their configuration.
    pub fn purge(
        device: &mut Unix,
        name: Option<Value>,
        pkgs: Option<Vec<Value>>,
        _kwargs: Kwargs,
    ) -> Result<Map> {
        uninstall(device, Action::Purge, name, pkgs)
    }

    /// Upgrade all packages, and return {name: {old, new}} for those that changed.
    pub fn upgrade(
        device: &mut Unix,
        #[default(true)] refresh: bool,
        #[default(false)] dist_upgrade: bool,
        kwargs: Kwargs,
    ) -> Result<Map> {
        refuse(
            &kwargs.0,
            &["name", "pkgs", "fromrepo", "dryrun", "downloadonly", "download_only", "security", "exclude"],
        )?;
        refuse(&kwargs.0, &["enablerepo", "disablerepo", "skip_verify", "force_conf_new"])?;
        let manager = refreshed(device, refresh)?;
        let command =
            manager.command(if dist_upgrade { Action::DistUpgrade } else { Action::Upgrade }, None, &[])?;
        change(device, manager, &manager.installed(device)?, &command, "upgrading packages")
    }
}
