//! EOS's commands over eAPI.

use netconfig::{Refusal, bytes};
use proxyhost_sdk::prelude::*;
use vendor_api::eapi::{self, Eapi, Format};

use super::Commands;

pub struct Api<'a> {
    eapi: &'a Eapi,
    warnings: Vec<String>,
}

impl<'a> Api<'a> {
    pub fn new(eapi: &'a Eapi) -> Self {
        Self { eapi, warnings: Vec::new() }
    }
}

impl Commands for Api<'_> {
    fn reconnect(&mut self) -> Result<()> {
        Ok(())
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        self.eapi.json(command)
    }

    fn text(&mut self, command: &str) -> Result<String> {
        self.eapi.text(command)
    }

    fn order(&mut self, command: &str) -> Result<()> {
        self.eapi.json(command).map(drop)
    }

    fn load(&mut self, session: &str, batches: &[Vec<String>]) -> Result<Option<Refusal>> {
        if batches.iter().flatten().any(|line| bytes::has_strays(line)) {
            return Err(Error::invocation("the config is not UTF-8, which eAPI cannot carry"));
        }
        let mut commands: Vec<Value> = Vec::new();
        for batch in batches {
            commands.push(format!("configure session {session}").into());
            commands.extend(batch.iter().map(|line| eapi::with_input(line)));
            commands.push("end".into());
        }
        match self.eapi.attempt(commands, Format::Json)? {
            Ok(results) => self.warnings.extend(eapi::warnings(&results)),
            Err(refused) => return Ok(Some(super::refusal(refused.at.saturating_sub(1), refused.message))),
        }
        Ok(None)
    }

    fn commit(&mut self, session: &str, timer: Option<Duration>) -> Result<()> {
        self.eapi.commit(session, timer)
    }

    /// A result without any message is its word of success too.
    fn save(&mut self) -> Result<()> {
        let result = self.eapi.json("write memory")?;
        match result.get("messages").filter(|messages| messages.is_truthy()).map(Value::to_string) {
            Some(said) if !said.contains("Copy completed successfully") => Err(Error::execution(said)),
            _ => Ok(()),
        }
    }

    fn remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}
