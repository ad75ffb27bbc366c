//! Rebooting, powering off and erasing a device.

use proxyhost_sdk::prelude::*;

use super::facts::{self, is_set, text_of};
use super::{finish, message, options_of_write, quoting, within};
use crate::job::pop;
use crate::junos::Junos;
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
        junos.netconf.order("reboot", &format!("<{rpc}>{scope}{when}</{rpc}>")).map(drop)
    }
}

pub fn shutdown(junos: &mut Junos, mut kwargs: Map) -> Result<Map> {
    let (reboots, powers_off): (Option<bool>, _) =
        (pop(&mut kwargs, "reboot")?, pop(&mut kwargs, "shutdown")?);
    let when = match (pop::<u32>(&mut kwargs, "in_min")?, pop::<String>(&mut kwargs, "at")?) {
        (Some(_), Some(_)) => return Err(Error::invocation("give in_min or at, not both")),
        (None, Some(time)) => element("at", &time)?,
        (minutes, None) => element("in", &minutes.unwrap_or(0).to_string())?,
    };
    let wait = options_of_write("junos.shutdown", kwargs)?;
    let outcome = match (reboots, powers_off) {
        (None, None) => Err(Error::invocation("Provide either one of the arguments: shutdown or reboot.")),
        (Some(true), _) | (_, Some(true)) => go_down(junos, wait, reboots == Some(true), &when)
            .map_err(|error| error.reword(quoting("Could not poweroff/reboot because")).into()),
        _ => Err(Error::invocation("Nothing to be done.")),
    };
    finish(junos, outcome.map(|()| message("Successfully powered off/rebooted.")))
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
    junos.netconf.order("request", &request).map(drop)
}

pub fn zeroize(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let wait = options_of_write("junos.zeroize", kwargs)?;
    let request = "<command format=\"text\">request system zeroize</command>";
    let erased = within(junos, wait).map_err(ChangeError::from);
    let erased = erased.and_then(|junos| junos.netconf.order("request", request));
    let erased = erased.map_err(|error| error.reword(quoting("Could not zeroize due to :")).into());
    finish(junos, erased.map(|_| message("Completed zeroize and rebooted")))
}
