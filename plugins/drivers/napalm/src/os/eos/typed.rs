//! EOS's commands on a terminal.

use cli::{Cli, Push};
use netconfig::{Refusal, Rules};
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::{self, UNSURE};

use super::Commands;
use crate::link::{self, is_lost};

pub struct Typed<'a> {
    cli: &'a mut Cli,
    push: Push<'a>,
}

impl<'a> Typed<'a> {
    pub fn new(cli: &'a mut Cli, rules: &'a Rules) -> Self {
        Self { cli, push: Push::new(rules) }
    }

    /// Comes back to the everyday prompt. A question that nothing answered has ended the login.
    fn leave_session(&mut self) -> Result<()> {
        if self.cli.prompt().is_empty() {
            self.cli.ready()?;
        }
        self.cli.exit_config().map(drop)
    }
}

impl Commands for Typed<'_> {
    fn reconnect(&mut self) -> Result<()> {
        self.cli.ready()?;
        self.leave_session()
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        link::json_in(command, &self.text(&format!("{command} | json"))?)
    }

    fn text(&mut self, command: &str) -> Result<String> {
        self.leave_session()?;
        self.cli.config(command)
    }

    fn order(&mut self, command: &str) -> Result<()> {
        self.leave_session()?;
        self.cli.slowly(command).map(drop)
    }

    fn load(&mut self, session: &str, batches: &[Vec<String>]) -> Result<Option<Refusal>> {
        for batch in batches {
            self.leave_session()?;
            self.cli.enter_config(Some(&format!("configure session {session}")))?;
            // Outside a session, each line would take effect at once.
            if !self.cli.prompt().contains("(config-s-") {
                return Err(Error::execution(format!("'{}' is not a session's prompt", self.cli.prompt())));
            }
            let pushed = self.cli.push(batch, &mut self.push)?;
            self.leave_session()?;
            if let Some(rejection) = pushed.rejected {
                return Ok(Some(super::refusal(pushed.applied, Error::from(rejection).message)));
            }
        }
        Ok(None)
    }

    fn commit(&mut self, session: &str, timer: Option<Duration>) -> Result<()> {
        let committed = self.order(&format!("configure session {session} {}", eapi::commit_command(timer)));
        committed.map_err(|error| if is_lost(&error) { error.context(UNSURE) } else { error })
    }

    fn save(&mut self) -> Result<()> {
        self.cli.save().map(drop)
    }

    fn remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.push.remarks)
    }
}
