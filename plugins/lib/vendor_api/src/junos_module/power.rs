//! Rebooting, powering off and erasing a device.

use proxyhost_sdk::prelude::*;

use super::facts::{self, is_set, text_of};
use super::{finish, message, options_of_write, quoting, within};
use crate::job::pop;
use crate::junos::{Junos, output};
use crate::netconf::element;
use crate::netconf::reply::ChangeError;

/// The parts of a system, which decide where an install or a reboot has to go.
pub(super) struct System {
    pub facts: Map,
    pub is_evolved: bool,
}

impl System {
    /// It asks afresh, since members and masters change.
    pub fn read(junos: &mut Junos) -> Result<Self> {
        Ok(Self { facts: facts::gather(junos)?, is_evolved: facts::is_evolved(junos)? })
    }

    /// The two nodes of a branch SRX cluster each count as a system.
    pub fn has_several_engines(&self) -> bool {
        let is_branch = text_of(&self.facts, "personality") == Some("SRX_BRANCH");
        is_set(&self.facts, "2RE") && !(is_branch && is_set(&self.facts, "srx_cluster"))
    }

    pub fn is_virtual_chassis(&self) -> bool {
        is_set(&self.facts, "vc_capable") && text_of(&self.facts, "vc_mode") != Some("Disabled")
    }

    pub fn is_mixed(&self) -> bool {
        text_of(&self.facts, "vc_mode") == Some("Mixed")
    }

    /// The argument with which a reboot or a power-off reaches every engine.
    fn everywhere(&self, is_vmhost: bool) -> &'static str {
        if self.has_several_engines() && is_vmhost {
            "<routing-engine>both</routing-engine>"
        } else if self.has_several_engines() && !self.is_virtual_chassis() {
            "<both-routing-engines/>"
        } else if self.is_mixed() {
            "<all-members/>"
        } else {
            ""
        }
    }

    fn reboot_rpc(&self, is_vmhost: bool) -> &'static str {
        if self.is_evolved {
            "request-system-reboot"
        } else if is_vmhost {
            "request-vmhost-reboot"
        } else {
            "request-reboot"
        }
    }

    /// Reboots at once.
    pub fn reboot(&self, junos: &mut Junos, everywhere: bool, is_vmhost: bool) -> Result<(), ChangeError> {
        let scope = if everywhere { self.everywhere(is_vmhost) } else { "" };
        let when = if is_vmhost { "" } else { "<in>0</in>" };
        let rpc = self.reboot_rpc(is_vmhost);
        order(junos, "reboot", &format!("<{rpc}>{scope}{when}</{rpc}>"))
    }
}

pub fn shutdown(junos: &mut Junos, mut kwargs: Map) -> Result<Map> {
    let (reboots, powers_off): (Option<bool>, _) =
        (pop(&mut kwargs, "reboot")?, pop(&mut kwargs, "shutdown")?);
    let when = moment(&mut kwargs)?;
    let wait = options_of_write("junos.shutdown", kwargs)?;
    let outcome = match (reboots, powers_off) {
        (None, None) => Err(Error::invocation("Provide either one of the arguments: shutdown or reboot.")),
        (Some(true), _) | (_, Some(true)) => go_down(junos, wait, reboots == Some(true), &when)
            .map_err(|error| error.reword(quoting("Could not poweroff/reboot because")).into()),
        _ => Err(Error::invocation("Nothing to be done.")),
    };
    finish(junos, outcome.map(|()| message("Successfully powered off/rebooted.")))
}

/// The argument that says when. A time that has got lost must not come to mean "now".
fn moment(kwargs: &mut Map) -> Result<String> {
    const MINUTES_IN_DAY: i128 = 24 * 60;
    let is_blank =
        |value: &Value| value.is_nil() || value.as_str().is_some_and(|text| text.trim().is_empty());
    let given: Vec<_> =
        ["in_min", "at"].into_iter().filter_map(|key| Some((key, kwargs.remove(key)?))).collect();
    let filled: Vec<_> = given.iter().filter(|(_, value)| !is_blank(value)).collect();
    match (&filled[..], given.first()) {
        ([], None) => element("in", "0"),
        ([], Some((key, _))) => Err(Error::invocation(format!("'{key}' has no value"))),
        ([("in_min", minutes)], _) => {
            let minutes = u32::from_value(minutes.clone()).map_err(|error| error.context("in_min"))?;
            element("in", &minutes.to_string())
        }
        // YAML reads 22:00 as the number 1320, which Junos would take for 13:20.
        ([(_, time)], _) if matches!(time, Value::Int(0..MINUTES_IN_DAY)) => {
            Err(Error::invocation(format!("'at' was read as the number {time}; put the time in quotes")))
        }
        ([(_, time)], _) => {
            element("at", &String::from_value(time.clone()).map_err(|error| error.context("at"))?)
        }
        _ => Err(Error::invocation("give in_min or at, not both")),
    }
}

/// Junos words some refusals as the output of a success.
fn order(junos: &mut Junos, what: &str, request: &str) -> Result<(), ChangeError> {
    let said = output(&junos.netconf.order(what, request)?);
    if said.lines().any(|line| line.trim_start().to_ascii_lowercase().starts_with("error:")) {
        return Err(Error::execution(said.trim()).into());
    }
    Ok(())
}

fn go_down(junos: &mut Junos, wait: Option<Duration>, reboots: bool, when: &str) -> Result<(), ChangeError> {
    let system = System::read(within(junos, wait)?)?;
    let rpc = if reboots {
        system.reboot_rpc(false)
    } else if system.is_evolved {
        "request-shutdown-power-off"
    } else {
        "request-power-off"
    };
    let request = format!("<{rpc}>{}{when}</{rpc}>", system.everywhere(false));
    order(junos, "request", &request)
}

pub fn zeroize(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let wait = options_of_write("junos.zeroize", kwargs)?;
    let request = "<command format=\"text\">request system zeroize</command>";
    let erased = within(junos, wait).map_err(ChangeError::from);
    let erased = erased.and_then(|junos| order(junos, "request", request));
    let erased = erased.map_err(|error| error.reword(quoting("Could not zeroize due to :")).into());
    finish(junos, erased.map(|()| message("Completed zeroize and rebooted")))
}
