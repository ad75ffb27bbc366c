//! The four ways to reach a device.

use cli::{Cli, Platform};
use proxyhost_getters::Device;
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::Eapi;
use vendor_api::junos::Junos;
use vendor_api::nxapi;

use crate::os::Access;
use crate::settings::{FORCE_NO_ENABLE, TIMEOUT};

/// The systems that are reached through a terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Frr,
    Ios,
    Nxos,
}

pub enum Link {
    Terminal(Box<Cli>, Dialect),
    Eapi(Eapi),
    Nxapi,
    Junos(Junos, Access),
}

/// Whether the device may have done something that we did not see.
pub fn is_lost(error: &Error) -> bool {
    matches!(error.code, Code::Disconnected | Code::Timeout | Code::Auth)
}

/// Such output has to keep its bytes, since it may be put back one day.
fn shows_config(command: &str) -> bool {
    matches!(command, "show running-config" | "show running-config all" | "show startup-config")
}

impl Link {
    pub fn open(driver: &str, settings: &Map) -> Result<Self> {
        let terminal = |platform, dialect| -> Result<Self> {
            let mut cli = Cli::open(Platform::find(platform, settings)?)?;
            cli.timeout = TIMEOUT.read(settings)?;
            if !FORCE_NO_ENABLE.read(settings)? {
                cli.enable()?;
            }
            Ok(Self::Terminal(Box::new(cli), dialect))
        };
        let mut api = match driver {
            "frr" => return terminal("frr", Dialect::Frr),
            "ios" => return terminal("cisco_ios", Dialect::Ios),
            "nxos_ssh" => return terminal("cisco_nxos", Dialect::Nxos),
            "junos" => {
                let (access, mut junos) = (Access::read(settings)?, Junos::open_on_ssh_port()?);
                access.begin_session(&mut junos)?;
                return Ok(Self::Junos(junos, access));
            }
            "eos" => {
                let mut eapi = Eapi::new(settings)?;
                eapi.send_enable &= !FORCE_NO_ENABLE.read(settings)?;
                Self::Eapi(eapi)
            }
            "nxos" => Self::Nxapi,
            _ => {
                let known = "eos, frr, ios, junos, nxos and nxos_ssh";
                return Err(Error::invocation(format!(
                    "there is no napalm driver '{driver}'; there are {known}"
                )));
            }
        };
        // HTTP has no login that would show a wrong address or password.
        api.probe()?;
        Ok(api)
    }

    /// Replaces a session that ended while it was idle.
    pub fn ready(&mut self) -> Result<()> {
        match self {
            // A killed job, or `net.cli`, may have left it in config mode.
            Self::Terminal(cli, _) => cli.ready().and_then(|()| cli.exit_config().map(drop)),
            Self::Junos(junos, access) => access.begin_session(junos),
            Self::Eapi(_) | Self::Nxapi => Ok(()),
        }
    }

    pub fn alive(&mut self) -> bool {
        match self {
            Self::Terminal(cli, _) => cli.alive(),
            Self::Junos(junos, _) => junos.netconf.alive(),
            Self::Eapi(_) | Self::Nxapi => true,
        }
    }

    pub fn probe(&mut self) -> Result<()> {
        match self {
            Self::Eapi(_) | Self::Nxapi => self.json("show hostname").map(drop),
            _ => {
                if self.alive() {
                    Ok(())
                } else {
                    Err(Error::disconnected("the connection is down"))
                }
            }
        }
    }

    pub fn close(self) {
        match self {
            Self::Terminal(mut cli, _) => cli.close(),
            // A lock or an open candidate goes to the driver's next instance.
            Self::Junos(mut junos, _) => {
                _ = junos.netconf.remember_locks().and_then(|()| junos.netconf.leave())
            }
            Self::Eapi(_) | Self::Nxapi => {}
        }
    }

    /// As `text`, but a command that the device rejects is an error.
    pub fn checked(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Terminal(cli, _) if !shows_config(command) => cli.checked(command),
            Self::Terminal(cli, _) => cli.config(command),
            Self::Eapi(_) | Self::Nxapi | Self::Junos(..) => self.text(command),
        }
    }
}

impl Device for Link {
    fn text(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Terminal(cli, _) if shows_config(command) => cli.exactly(command),
            Self::Terminal(cli, _) => cli.command(command),
            Self::Eapi(eapi) => eapi.text(command),
            Self::Nxapi => nxapi::text(command),
            Self::Junos(junos, _) => junos.cli(command),
        }
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        let suffix = match self {
            Self::Eapi(eapi) => return eapi.json(command),
            Self::Nxapi => return nxapi::json(command),
            Self::Terminal(_, Dialect::Frr) => "json",
            _ => "| json",
        };
        match self.checked(&format!("{command} {suffix}"))?.trim() {
            "" => Ok(Value::Nil),
            text if text.starts_with(['{', '[']) => json::parse(text),
            text => {
                Err(Error::execution(format!("'{command}' gave: {}", text.lines().next().unwrap_or(text))))
            }
        }
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        match self {
            Self::Junos(junos, _) => junos.netconf.raw(xml),
            _ => Err(Error::unavailable("this driver does not speak NETCONF")),
        }
    }
}
