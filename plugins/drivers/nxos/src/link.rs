//! The two ways to a switch.

use cli::{Cli, Platform, Push};
use netconfig::Rules;
use proxyhost_sdk::prelude::*;
use vendor_api::nxapi;

use crate::settings::{CONNECTION, TIMEOUT};

pub const PLATFORM: &str = "cisco_nxos";
pub const SAVE: &str = "copy running-config startup-config";

pub enum Link {
    Ssh(Box<Cli>),
    Api,
}

impl Link {
    pub fn open(config: &Map) -> Result<Self> {
        match CONNECTION.read(config)?.to_ascii_lowercase().as_str() {
            "ssh" => {
                let mut cli = Cli::open(Platform::find(PLATFORM, config)?)?;
                // Saving takes a switch many seconds.
                cli.timeout = TIMEOUT.read(config)?;
                Ok(Self::Ssh(cli.into()))
            }
            "nxapi" => nxapi::text("show clock").map(|_| Self::Api),
            _ => Err(Error::invocation("connection must be ssh or nxapi")),
        }
    }

    pub fn alive(&self) -> bool {
        match self {
            Self::Ssh(cli) => cli.alive(),
            Self::Api => true,
        }
    }

    pub fn close(&mut self) {
        if let Self::Ssh(cli) = self {
            cli.close();
        }
    }

    pub fn text(&mut self, command: &str) -> Result<String> {
        match self {
            Self::Ssh(cli) => cli.ready().and_then(|()| cli.checked(command)),
            Self::Api => nxapi::text(command),
        }
    }

    pub fn send(&mut self, commands: &[String], as_text: bool) -> Result<Value> {
        if matches!(self, Self::Ssh(_)) {
            return self.text(&commands.join(" ; ")).map(Into::into);
        }
        let commands: Vec<_> = commands.iter().flat_map(|command| command.split(" ; ")).collect();
        let outputs = nxapi::results(&commands, if as_text { "cli_ascii" } else { "cli" })?;
        let nothing: Value = if as_text { "".into() } else { Map::new().into() };
        Ok(outputs
            .into_iter()
            .map(nxapi::content)
            .map(|it| if it.is_nil() { nothing.clone() } else { it })
            .collect())
    }

    /// What the device said. A rejected line ends it.
    pub fn configure(&mut self, lines: &[String]) -> Result<String> {
        let Self::Ssh(cli) = self else { return Ok(nxapi::configure(lines)?.concat()) };
        let rules = Rules::load(PLATFORM)?;
        let mut push = Push::new(&rules);
        push.check(lines)?;
        cli.enter_config(None)?;
        let pushed = cli.push(lines, &mut push);
        let left = cli.exit_config();
        match pushed?.rejected {
            Some(rejection) => Err(rejection.into()),
            None => left.map(|_| push.remarks.join("\n")),
        }
    }

    /// What the device said, which has to be that it has saved its config.
    pub fn save(&mut self) -> Result<String> {
        let Self::Ssh(cli) = self else { return nxapi::save(&Platform::find(PLATFORM, &Map::new())?) };
        cli.ready()?;
        let reply = cli.save_by(SAVE)?;
        cli.bare(reply)
    }
}
