//! Holds the one device of `--proxytype` against its driver, before the device starts.
//!
//! A device whose settings are incomplete is normally tried again and again, since its pillar or its config may
//! be mended meanwhile. A command line cannot be, so the command ends and shows the flags that are missing.

mod driver;
mod flags;

use anyhow::{Result, bail};
use proxyhost_core::{Fleet, Plugin as _};
use proxyhost_format::inventory::Entry;
use proxyhost_options as opt;
use proxyhost_settings::Rules;
use proxyhost_settings::endpoint::{HOST, USERNAME};
use proxyhost_settings::http::URL;
use proxyhost_settings::snmp::COMMUNITY;
use proxyhost_types::setting::{Kind, Setting, value_of};
use proxyhost_types::{Manifest, Map, Value};
use proxyhost_wasm::Plugin;

use crate::boot::{Devices, Plan, roots};
use crate::run::exit::usage;
use crate::table::Table;

/// Stands in for a missing address, so that the driver goes on to say what else it lacks. It is never dialled.
const SOME_HOST: &str = "device.invalid";

/// Fits the flags to the driver, and fails if the device could never start. `entry` has its secrets.
pub async fn check(devices: &Devices, plan: &Plan, fleet: &Fleet, entry: &mut Entry) -> Result<()> {
    let Some(proxytype) = devices.proxytype.as_deref().map(str::trim) else { return Ok(()) };
    // The fleet says what is wrong with a driver that is missing or broken.
    let Some(plugin) = driver::find(fleet, &plan.opts, proxytype).await else { return Ok(()) };
    let has_more = has_other_settings(plan);
    // A community travels in the clear, and a username from elsewhere would make the answer a password.
    if has_more
        && devices.ask_pass
        && flags::is_snmp(plugin.manifest())
        && USERNAME.given(&entry.proxy).is_none()
    {
        bail!(usage(
            "the config or pillar may add to these settings, so --ask-pass could be a community or a password; \
             give --username for version 3, or use --set community=secret:prompt"
        ));
    }
    flags::fit(devices, plugin.manifest(), &mut entry.proxy)?;
    if has_more {
        return Ok(());
    }
    if let Some(lacks) = lacks(&plugin, &entry.proxy).await {
        bail!(usage(format!("--proxytype {proxytype} cannot start with these flags.\n{lacks}")));
    }
    Ok(())
}

/// Whether a master, the config or a pillar of this machine may add to what the command line says.
fn has_other_settings(plan: &Plan) -> bool {
    let top = opt::STATE_TOP.get(&plan.opts);
    let top = top.trim_start_matches("salt://").trim_start_matches('/');
    let has_pillar = roots(&plan.opts, opt::PILLAR_ROOTS)
        .iter()
        .any(|root| root.join(top).exists() || root.to_string_lossy().contains("__env__"));
    !plan.masterless || opt::PROXY.given(&plan.opts).is_some_and(Value::is_truthy) || has_pillar
}

/// What is missing, and the flags that give it. `None` if the device may be able to start.
async fn lacks(plugin: &Plugin, settings: &Map) -> Option<String> {
    let manifest = plugin.manifest();
    let (mut text, mut needed, mut tried) = (String::new(), Table::default(), settings.clone());
    if lacks_address(manifest, settings) {
        needed.row(["", "--host HOST", "The device's name or address"]);
        tried.insert(HOST.name(), SOME_HOST);
        flags::add_url(manifest, &mut tried);
    }
    if flags::is_snmp(manifest) && COMMUNITY.given(settings).is_none() && USERNAME.given(settings).is_none() {
        needed.row(["", "--ask-pass", "Ask for the community. For SNMP version 3, add --username NAME"]);
    }
    if !needed.is_empty() {
        text += &format!("It needs:\n{}", needed.render());
    }
    if let Some(refusal) = driver::refusal(plugin, &tried).await {
        text += &format!("The driver says: {refusal}\n{}", own_settings(manifest, &tried));
    }
    if text.is_empty() {
        return None;
    }
    // A setting may be missing only because its key is misspelt.
    if let Some(fault) = Rules::of_driver(manifest).faults(settings, &|_| false).first() {
        text += &format!("In --set, {}\n", fault.error());
    }
    let login = flags::for_login(manifest);
    if !login.is_empty() {
        text += &format!("The flags for the login are:\n{}", login.render());
    }
    Some(text.trim_end().to_owned())
}

/// A driver that names other endpoints may have no use for the device's own.
fn lacks_address(manifest: &Manifest, settings: &Map) -> bool {
    let needs = &manifest.needs;
    let has_url = flags::has_transport(manifest, "http") && URL.given(settings).is_some();
    let has_address = HOST.given(settings).is_some() || has_url;
    !needs.transports.is_empty() && needs.endpoints.is_empty() && !has_address
}

/// The driver's own settings that have neither a value nor a default, as flags.
fn own_settings(manifest: &Manifest, settings: &Map) -> String {
    let is_unset = |setting: &&Setting| {
        let is_plain = matches!(setting.kind, Kind::Text | Kind::Integer | Kind::Secret);
        let has_value = setting.names.iter().any(|name| value_of(settings, name).is_some());
        is_plain && setting.default.is_nil() && !has_value
    };
    let mut table = Table::default();
    for setting in manifest.settings.iter().flatten().filter(is_unset) {
        let value = if setting.kind == Kind::Secret { "secret:prompt" } else { "VALUE" };
        table.row(["", &format!("--set {}={value}", setting.names[0]), &setting.doc]);
    }
    if table.is_empty() {
        return String::new();
    }
    format!("These settings of the driver have no default:\n{}", table.render())
}
