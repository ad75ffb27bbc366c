//! A terminal on which each line of config takes effect at once.

use cli::{Cli, Push};
use netconfig::{Refusal, Rules, Running, Tree};
use proxyhost_sdk::prelude::*;

pub struct Console<'a> {
    pub cli: &'a mut Cli,
    rules: &'a Rules,
    push: Push<'a>,
}

impl<'a> Console<'a> {
    pub fn new(cli: &'a mut Cli, rules: &'a Rules) -> Self {
        let mut push = Push::new(rules);
        push.skips_absent = true;
        Self { cli, rules, push }
    }

    pub fn reconnect(&mut self) -> Result<()> {
        self.cli.ready()?;
        self.cli.exit_config().map(drop)
    }

    /// Runs a command outside config mode, and gives whatever the device says, be it a complaint.
    pub fn ask(&mut self, command: &str) -> Result<String> {
        self.cli.exit_config()?;
        match self.cli.patiently(command) {
            // A question that the platform does not know has ended the session.
            Err(error) if error.code == Code::Execution => self.cli.ready().map(|()| error.message),
            reply => Ok(reply?.output),
        }
    }

    pub fn remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.push.remarks)
    }
}

impl Running for Console<'_> {
    fn read(&mut self) -> Result<Tree> {
        self.cli.exit_config()?;
        let config = super::parse_running(&self.cli.config("show running-config")?, self.rules)?;
        Ok(self.push.before.insert(config).clone())
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        let entered = if self.cli.is_in(sections) { sections.len() } else { 0 };
        if entered == 0 {
            self.cli.go_to_top()?;
        }
        let pushed = self.cli.push(&[&sections[entered..], lines].concat(), &mut self.push)?;
        let Some(rejection) = pushed.rejected else { return Ok(None) };
        // A question that no line answered has ended the session.
        if self.cli.prompt().is_empty() {
            self.reconnect()?;
        }
        self.cli.platform.refusal(entered + pushed.applied, &rejection.line, rejection.answer).map(Some)
    }
}
