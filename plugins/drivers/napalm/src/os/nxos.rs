//! Cisco NX-OS, over SSH or NX-API. It keeps checkpoints and rolls back to them, and has no revert timer.

use cli::Platform;
use netconfig::{Refusal, Rules, Running, Tree};
use proxyhost_sdk::prelude::*;
use vendor_api::nxapi;

use super::console::Console;
use super::{Change, Committed, Os, Staged, if_allowed, parse_running, typed};

pub enum Nxos<'a> {
    Ssh(Console<'a>),
    Api { rules: &'a Rules, platform: Box<Platform>, remarks: Vec<String> },
}

impl<'a> Nxos<'a> {
    pub fn api(rules: &'a Rules, settings: &Map) -> Result<Self> {
        Ok(Self::Api { rules, platform: Platform::find("cisco_nxos", settings)?.into(), remarks: Vec::new() })
    }

    /// Runs a command with its questions turned off, and gives its output.
    fn run(&mut self, command: &str) -> Result<String> {
        const QUIET: &str = "terminal dont-ask";
        let Self::Ssh(console) = self else {
            let results = nxapi::results(&[QUIET, command], "cli_ascii")?;
            let said = results.into_iter().map(nxapi::content).filter(Value::is_truthy);
            return Ok(said.map(|said| said.to_string()).collect());
        };
        console.ask(QUIET)?;
        let said = console.ask(command)?;
        console.ask(&format!("no {QUIET}")).map(|_| said)
    }
}

impl Running for Nxos<'_> {
    fn read(&mut self) -> Result<Tree> {
        match self {
            Self::Ssh(console) => console.read(),
            Self::Api { rules, .. } => parse_running(&nxapi::text("show running-config")?, rules),
        }
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        match self {
            Self::Ssh(console) => console.write(sections, lines),
            Self::Api { rules, platform, remarks } => {
                let commands = sections.iter().chain(lines).map(|line| netconfig::typable(line, rules));
                let configured = nxapi::apply(&commands.collect::<Result<Vec<_>>>()?, platform)?;
                remarks.extend(configured.remarks);
                Ok(configured.refusal)
            }
        }
    }
}

impl Os for Nxos<'_> {
    fn is_atomic(&self) -> bool {
        false
    }

    /// NX-API gets a push as one request.
    fn runs_ahead(&self) -> bool {
        matches!(self, Self::Api { .. })
    }

    fn reconnect(&mut self) -> Result<()> {
        match self {
            Self::Ssh(console) => console.reconnect(),
            Self::Api { .. } => Ok(()),
        }
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        typed::stage(change)
    }

    fn commit(
        &mut self,
        change: &mut Change,
        _staged: &Staged,
        _timer: Option<Duration>,
    ) -> Result<Committed> {
        typed::commit(self, change)
    }

    fn checkpoint(&mut self, id: &str) -> Result<Option<String>> {
        let path = format!("bootflash:proxyhost-{id}");
        let Some(said) = if_allowed(self.run(&format!("checkpoint file {path}")))? else { return Ok(None) };
        // NX-API may give a result without any text.
        if said.contains("Done") || (said.trim().is_empty() && self.runs_ahead()) {
            return Ok(Some(path));
        }
        self.delete_checkpoint(&path).map(|()| None)
    }

    fn restore(&mut self, checkpoint: &str) -> Result<()> {
        self.run(&format!("rollback running-config file {checkpoint}")).map(drop)
    }

    fn delete_checkpoint(&mut self, checkpoint: &str) -> Result<()> {
        if_allowed(self.run(&format!("delete {checkpoint}"))).map(drop)
    }

    fn save(&mut self) -> Result<()> {
        match self {
            Self::Ssh(console) => console.cli.save().map(drop),
            Self::Api { platform, .. } => nxapi::save(platform).map(drop),
        }
    }

    fn remarks(&mut self) -> Vec<String> {
        match self {
            Self::Ssh(console) => console.remarks(),
            Self::Api { remarks, .. } => std::mem::take(remarks),
        }
    }
}
