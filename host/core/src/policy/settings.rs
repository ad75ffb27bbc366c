//! Holds a device's settings against what its plugin and the transports declare, before any login.

use proxyhost_settings::ssh::LEGACY_ALGORITHMS;
use proxyhost_settings::{Cause, Fault, Rules, has_host_option};
use proxyhost_types::{Map, Result};

use crate::catalog::Loaded;
use crate::config::{Facts, check_granted};

fn faults(driver: &Loaded, settings: &Map) -> Vec<Fault> {
    let manifest = driver.code.manifest();
    let rules = if driver.code.conventions().makes_own_logins {
        Rules::of_own_logins()
    } else {
        Rules::of_driver(manifest)
    };
    let is_own = |key: &str| {
        manifest.needs.secrets.iter().any(|secret| secret == key)
            || (manifest.settings.is_none() && driver.wording.has(key))
    };
    rules.faults(settings, &is_own)
}

/// Refuses a misspelt key, a wrong value, and a secret that is only a reference.
pub(crate) fn check_settings(driver: &Loaded, facts: &Facts) -> Result<()> {
    if let Some(fault) = faults(driver, &facts.proxy).first() {
        return Err(fault.error().context("proxy"));
    }
    for name in driver.grant(facts)?.secrets {
        check_granted(&facts.proxy, &name)?;
    }
    Ok(())
}

/// Refuses a job while a restriction stands among the device's settings, where nothing applies it.
///
/// The check before a login would not do, since `cmd.run` and `file.managed` need none.
pub(crate) fn check_no_host_option(driver: Option<&Loaded>, facts: &Facts) -> Result<()> {
    if !has_host_option(&facts.proxy) {
        return Ok(());
    }
    let faults = match driver {
        Some(driver) => faults(driver, &facts.proxy),
        None => rules_without_driver(facts).faults(&facts.proxy, &|_| false),
    };
    match faults.iter().find(|fault| fault.cause == Cause::Misplaced) {
        Some(fault) => Err(fault.error().context("proxy")),
        None => Ok(()),
    }
}

/// Why a device without a driver has none, if it is for a misspelt `proxytype`; or what is wrong with a control proxy.
pub(crate) fn check_without_driver(facts: &Facts) -> Result<()> {
    rules_without_driver(facts).check(&facts.proxy, &|_| false).map_err(|error| error.context("proxy"))
}

fn rules_without_driver(facts: &Facts) -> Rules<'static> {
    if facts.is_control() { Rules::of_control() } else { Rules::of_transports(&[]) }
}

/// A device's settings for the host's own login to it. Settings that its driver would be refused for are refused here.
pub(crate) fn settings_for_transfer(driver: &Loaded, facts: &Facts) -> Result<Map> {
    check_settings(driver, facts)?;
    Ok(with_defaults(driver, "ssh", &facts.proxy))
}

/// A device's settings, as the transports are to read them for this driver.
///
/// `legacy_algorithms` is the only setting of a transport whose default a driver may change. The others say where a login
/// goes and whom it trusts, which is not a plugin's to decide. Nor is old TLS, so the default is for SSH alone.
pub(super) fn with_defaults(driver: &Loaded, transport: &str, settings: &Map) -> Map {
    let mut settings = settings.clone();
    if transport == "http" {
        return settings;
    }
    let name = LEGACY_ALGORITHMS.name();
    let mut declared = driver.code.manifest().settings.iter().flatten();
    if let Some(own) = declared.find(|setting| setting.names[0] == name)
        && LEGACY_ALGORITHMS.given(&settings).is_none()
    {
        settings.insert(name, own.default.clone());
    }
    settings
}
