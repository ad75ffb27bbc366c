//! What was loaded with `commit=False`. It is on disk, and each id of a device has its own.

use proxyhost_sdk::prelude::*;

use super::when;
use crate::change::{Load, journal};

/// Set in `__context__` once this process has loaded or discarded: to whether it has left anything staged.
const KNOWN: &str = "knows_staged";

#[derive(Default)]
pub struct Staged {
    pub loads: Vec<Load>,
    /// When it was last added to, if that was in another process.
    pub since: Option<String>,
    /// Whether there was some, and a push that failed has dropped it.
    pub is_lost: bool,
    exists: bool,
}

/// An id may be too long for a name.
fn name() -> String {
    format!("staged_{}", journal::fingerprint(&salt::opts("id").unwrap_or_default().to_string()))
}

impl Staged {
    pub fn read() -> Result<Self> {
        let Some(mut record) = journal::read(&name())? else {
            if salt::context(KNOWN).is_some_and(|has_staged| has_staged.is_truthy()) {
                salt::remove_context(KNOWN)?;
                return Err(Error::execution(
                    "Nothing was done: the config that was staged for this device is gone",
                ));
            }
            return Ok(Self::default());
        };
        let since = if salt::context(KNOWN).is_none() { record.take("since")? } else { None };
        Ok(Self { loads: record.take("loads")?, since, is_lost: record.take("is_lost")?, exists: true })
    }

    /// Fails unless a commit of `loads` is sure to hold all that the user has staged.
    pub fn check_whole(&self) -> Result<()> {
        if self.is_lost {
            return Err(Error::execution(
                "Nothing was committed: a push that failed has dropped the staged config",
            ));
        } else if !self.exists && salt::context(KNOWN).is_none() {
            return Err(Error::execution("Nothing was committed: no config is staged for this device"));
        }
        Ok(())
    }

    pub fn keep(loads: Vec<Load>) -> Result<()> {
        let has_staged = !loads.is_empty();
        let record = map! { "loads" => loads, "since" => when::local(Duration::ZERO)? };
        journal::keep(&name(), record)
            .map_err(|error| error.context("The config cannot wait for a later commit"))?;
        salt::set_context(KNOWN, has_staged)
    }

    pub fn discard() -> Result<()> {
        journal::cancel(&name())?;
        salt::set_context(KNOWN, false)
    }

    /// Does the work that uses up the staged config. Whatever goes wrong, no later push finds any of it.
    pub fn consume<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.loads.is_empty() {
            journal::keep(&name(), map! { "is_lost" => true })?;
        }
        let dropped =
            if self.loads.is_empty() { "" } else { "\nThe config that was staged has been dropped." };
        let done = work().map_err(|error| Error { message: error.message + dropped, ..error })?;
        if self.exists {
            journal::cancel(&name())?;
        }
        salt::set_context(KNOWN, false).map(|()| done)
    }
}
