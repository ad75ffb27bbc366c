//! The ways to reach a device.

use cli::{Cli, Platform};
use proxyhost_getters::Device;
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::Eapi;
use vendor_api::junos::Junos;
use vendor_api::nxapi;

use crate::os::Access;
use crate::settings::{FORCE_NO_ENABLE, TIMEOUT, TRANSPORT};
use crate::xr;

/// Seconds. The arguments of a ping can add up to years.
const MOST_PATIENCE: f64 = 6.0 * 3600.0;

/// The systems that are reached through a terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Eos,
    Frr,
    Ios,
    Nxos,
}

pub enum Link {
    Terminal(Box<Cli>, Dialect),
    Eapi(Eapi),
    /// With the time for each request.
    Nxapi(Duration),
    Junos(Junos, Access),
    Xr(Box<dyn xr::Router>),
}

/// Whether the device may have done something that we did not see.
pub fn is_lost(error: &Error) -> bool {
    matches!(error.code, Code::Disconnected | Code::Timeout | Code::Auth)
}

pub fn no_such_driver(driver: &str) -> Error {
    let known = "eos, frr, ios, iosxr, iosxr_netconf, junos, nxos and nxos_ssh";
    Error::invocation(format!("there is no napalm driver '{driver}'; there are {known}"))
}

/// Such output has to keep its bytes, since it may be put back one day.
fn shows_config(command: &str) -> bool {
    matches!(command, "show running-config" | "show running-config all" | "show startup-config")
}

fn is_on_terminal(settings: &Map) -> Result<bool> {
    let transport = TRANSPORT.read(settings)?.unwrap_or_default();
    Ok(["ssh", "telnet"].iter().any(|name| transport.trim().eq_ignore_ascii_case(name)))
}

/// The data in what a command has printed on a terminal.
pub fn json_in(command: &str, output: &str) -> Result<Value> {
    let mut text = output.trim();
    // EOS may print warnings first.
    while text.starts_with('!') {
        text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    let gave = |words: &str| Error::execution(format!("'{command}' gave: {words}"));
    if text.is_empty() {
        return Ok(Value::Nil);
    } else if !text.starts_with(['{', '[']) {
        return Err(gave(text.lines().next().unwrap_or(text)));
    }
    let data = json::parse_lenient(text)?;
    // That is how EOS refuses a command when it was asked for JSON.
    match data.get("errors").and_then(Value::as_list) {
        Some([first, ..]) => Err(gave(&first.to_string())),
        _ => Ok(data),
    }
}

impl Link {
    pub fn open(driver: &str, settings: &Map) -> Result<Self> {
        let terminal = |platform, dialect| -> Result<Self> {
            let mut cli = Cli::open(Platform::find(platform, settings)?)?;
            cli.timeout = crate::settings::command_timeout(settings)?;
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
            "iosxr" => return Ok(Self::Xr(Box::new(xr::Agent::open(settings)?))),
            "iosxr_netconf" => return Ok(Self::Xr(Box::new(xr::Netconf::open(settings)?))),
            "eos" if is_on_terminal(settings)? => return terminal("arista_eos", Dialect::Eos),
            "eos" => {
                let mut eapi = Eapi::new(settings)?;
                eapi.send_enable &= !FORCE_NO_ENABLE.read(settings)?;
                eapi.params = crate::settings::eapi_params(settings)?;
                Self::Eapi(eapi)
            }
            "nxos" => Self::Nxapi(TIMEOUT.read(settings)?),
            _ => return Err(no_such_driver(driver)),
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
            Self::Xr(router) => router.ready(),
            Self::Eapi(_) | Self::Nxapi(_) => Ok(()),
        }
    }

    /// Sets the time for each request. A job starts with this, and so ends the patience of the job before it.
    pub fn set_timeout(&mut self, timeout: Duration) {
        match self {
            Self::Terminal(cli, _) => cli.timeout = timeout,
            Self::Eapi(eapi) => eapi.timeout = Some(timeout),
            Self::Nxapi(usual) => *usual = timeout,
            Self::Junos(junos, _) => junos.netconf.timeout = Some(timeout),
            Self::Xr(router) => *router.timeout() = timeout,
        }
    }

    fn timeout(&mut self) -> Duration {
        match self {
            Self::Terminal(cli, _) => cli.timeout,
            Self::Eapi(eapi) => eapi.timeout.unwrap_or_default(),
            Self::Nxapi(timeout) => *timeout,
            Self::Junos(junos, _) => junos.netconf.timeout.unwrap_or_default(),
            Self::Xr(router) => *router.timeout(),
        }
    }

    pub fn alive(&mut self) -> bool {
        match self {
            Self::Terminal(cli, _) => cli.alive(),
            Self::Junos(junos, _) => junos.netconf.alive(),
            Self::Xr(router) => router.alive(),
            // No connection stands, so only a request shows that the device has gone down.
            Self::Eapi(_) | Self::Nxapi(_) => self.probe().is_ok(),
        }
    }

    pub fn probe(&mut self) -> Result<()> {
        match self {
            Self::Eapi(_) | Self::Nxapi(_) => self.json("show hostname").map(drop),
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
            Self::Xr(mut router) => router.leave(),
            Self::Eapi(_) | Self::Nxapi(_) => {}
        }
    }

    /// As `text`, but a command that the device rejects is an error.
    pub fn checked(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Terminal(cli, _) if !shows_config(command) => cli.checked(command),
            Self::Terminal(cli, _) => cli.config(command),
            Self::Eapi(_) | Self::Nxapi(_) | Self::Junos(..) | Self::Xr(_) => self.text(command),
        }
    }
}

impl Device for Link {
    fn text(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Terminal(cli, _) if shows_config(command) => cli.exactly(command),
            Self::Terminal(cli, _) => cli.command(command),
            Self::Eapi(eapi) => eapi.text(command),
            Self::Nxapi(timeout) => {
                let output = nxapi::content_within(command, "cli_ascii", *timeout)?;
                Ok(Option::from_value(output)?.unwrap_or_default())
            }
            Self::Junos(junos, _) => junos.cli(command),
            Self::Xr(router) => router.text(command),
        }
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        let suffix = match self {
            Self::Eapi(eapi) => return eapi.json(command),
            Self::Nxapi(timeout) => return nxapi::content_within(command, "cli", *timeout),
            Self::Xr(router) => return router.json(command),
            Self::Terminal(_, Dialect::Frr) => "json",
            _ => "| json",
        };
        json_in(command, &self.checked(&format!("{command} {suffix}"))?)
    }

    fn interrupted(&mut self, command: &str, enough: &str, silence: f64) -> Result<String> {
        let Self::Terminal(cli, _) = self else { return self.text(command) };
        let reply = cli.line(command).until(enough).quiet(Duration::from_secs_f64(silence)).send()?;
        if reply.prompt.is_none() {
            cli.line("\x03").raw().send()?;
        }
        Ok(reply.output)
    }

    fn be_patient(&mut self, seconds: f64) {
        let more = Duration::try_from_secs_f64(seconds.min(MOST_PATIENCE)).unwrap_or_default();
        let timeout = self.timeout().saturating_add(more);
        self.set_timeout(timeout);
    }

    fn has_xml_config(&self) -> bool {
        matches!(self, Self::Xr(router) if router.has_xml_config())
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        match self {
            Self::Junos(junos, _) => junos.netconf.raw(xml),
            Self::Xr(router) => router.rpc(xml),
            _ => Err(Error::unavailable("this driver does not speak NETCONF")),
        }
    }
}
