//! How each network OS changes its config. What is common to all of them is in `change`.

mod console;
mod eos;
mod frr;
mod ios;
mod junos;
mod nxos;
mod typed;
mod xr;

use netconfig::{Login, Rules, Running, Script, Tree};
use proxyhost_sdk::prelude::*;

pub use self::junos::Access;
use crate::change::Load;
use crate::link::{Dialect, Link};

/// One push, from its text to its commit.
pub struct Change<'a> {
    pub id: &'a str,
    pub loads: &'a [Load],
    pub rules: &'a Rules,
    pub login: &'a Login,
    pub before: Tree,
    /// What is typed. A commit that stops early cuts it down to the lines that it came to.
    pub script: Script,
}

/// What a commit would do.
#[derive(Default)]
pub struct Staged {
    pub diff: String,
    /// Whether it is sure to do nothing.
    pub is_idle: bool,
    /// Whether it takes a line away, if only to type it again.
    pub disturbs: bool,
    /// The commands that no undo can take back.
    pub irreversible: Vec<String>,
}

/// What a commit did.
#[derive(Default)]
pub struct Committed {
    pub diff: String,
    /// The config from before with this change, and without anyone else's.
    pub after: Tree,
    /// Lines that the device took, and does not show.
    pub unshown: Vec<String>,
    /// What else has changed meanwhile, as a diff.
    pub others: String,
    /// Whether it took a line away although no forecast said so.
    pub disturbed: bool,
}

impl Committed {
    /// `after` is this change's part of the config `now`.
    fn new(change: &Change, after: Tree, now: &Tree, unshown: Vec<String>) -> Self {
        let (diff, others) = (change.before.diff(&after, change.rules), after.diff(now, change.rules));
        Self { diff, after, unshown, others, disturbed: false }
    }
}

/// A timer of the device's that will revert a commit.
#[derive(PartialEq)]
pub enum Timer {
    /// For the commit of ours with this id.
    Ours(String),
    /// Set by our account, on a device that does not say for what.
    OurAccount,
    Foreign,
}

/// `Running::read` is the snapshot, and `Running::write` serves the typed undo.
pub trait Os: Running {
    /// Whether a commit takes effect whole or not at all, so that a failed one needs no undo.
    fn is_atomic(&self) -> bool;

    /// Whether the device keeps the configs of past commits. Then it has no snapshots, and `restore` goes by that.
    fn keeps_history(&self) -> bool {
        false
    }

    /// Whether the lock stays taken after the device's timer has run out, so that the host has to come back then.
    fn timer_holds_lock(&self) -> bool {
        false
    }

    /// Whether the device may go on with a push after its connection has broken.
    fn runs_ahead(&self) -> bool {
        false
    }

    /// Logs in again if need be, and leaves config mode.
    fn reconnect(&mut self) -> Result<()>;

    /// Loads the change into a candidate, the device's or a forecast, and compares that with the running config.
    fn stage(&mut self, change: &mut Change) -> Result<Staged>;

    /// Drops what is staged or written and has not taken effect.
    fn discard(&mut self) {}

    /// Makes what is staged take effect. With a `timer` from [`Os::timer_for`], the device reverts it unless it
    /// is confirmed.
    fn commit(&mut self, change: &mut Change, staged: &Staged, timer: Option<Duration>) -> Result<Committed>;

    /// Makes what was written take effect.
    fn commit_writes(&mut self) -> Result<()> {
        Ok(())
    }

    /// How long the device's own timer would run for this delay. `None` if it has none that fits.
    fn timer_for(&mut self, _delay: Duration) -> Result<Option<Duration>> {
        Ok(None)
    }

    fn running_timer(&mut self) -> Result<Option<Timer>> {
        Ok(None)
    }

    /// Stops the running timer, and with `revert` has the device revert at once.
    fn stop_timer(&mut self, _id: &str, _revert: bool) -> Result<()> {
        Err(Error::unavailable("this device has no timer"))
    }

    /// Keeps the running config on the device, and gives its name there. `None` if the device cannot, or will not.
    fn checkpoint(&mut self, _id: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Has the device go back to a checkpoint, whole. Only reading the config back shows whether it has.
    /// One that keeps its history is given the id of the commit to undo instead, or none for our last.
    fn restore(&mut self, _checkpoint: &str) -> Result<()> {
        Err(Error::unavailable("this device has no checkpoints"))
    }

    fn delete_checkpoint(&mut self, _checkpoint: &str) -> Result<()> {
        Ok(())
    }

    /// Makes the running config the startup config.
    fn save(&mut self) -> Result<()>;

    /// The advice and warnings that the device has given since this was last called.
    fn remarks(&mut self) -> Vec<String>;
}

impl Link {
    /// The platform whose line rules hold.
    pub fn rules(&self) -> Result<Rules> {
        Rules::load(match self {
            Self::Terminal(_, Dialect::Frr) => "frr",
            Self::Terminal(_, Dialect::Ios) => "cisco_ios",
            Self::Terminal(_, Dialect::Nxos) | Self::Nxapi(_) => "cisco_nxos",
            Self::Terminal(_, Dialect::Eos) | Self::Eapi(_) => "arista_eos",
            Self::Junos(..) | Self::Xr(_) => "generic",
        })
    }

    pub fn os<'a>(&'a mut self, rules: &'a Rules, settings: &Map, login: &Login) -> Result<Box<dyn Os + 'a>> {
        use self::console::Console;
        Ok(match self {
            Self::Terminal(cli, Dialect::Frr) => Box::new(frr::Frr::new(Console::new(cli, rules))),
            Self::Terminal(cli, Dialect::Ios) => {
                Box::new(ios::Ios::new(Console::new(cli, rules), settings, login)?)
            }
            Self::Terminal(cli, Dialect::Nxos) => Box::new(nxos::Nxos::Ssh(Console::new(cli, rules))),
            Self::Nxapi(_) => Box::new(nxos::Nxos::api(rules, settings)?),
            Self::Terminal(cli, Dialect::Eos) => Box::new(eos::Eos::new(eos::Typed::new(cli, rules), rules)),
            Self::Eapi(eapi) => Box::new(eos::Eos::new(eos::Api::new(eapi), rules)),
            Self::Xr(router) => Box::new(xr::Xr::new(&mut **router, settings)),
            Self::Junos(device, access) => Box::new(junos::Junos::new(device, *access)),
        })
    }
}

/// `None` if the device refuses, as it may for lack of a feature, of space or of authorization.
fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code == Code::Execution => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// An undo towards a config that was not really read would remove everything.
fn parse_running(config: &str, rules: &Rules) -> Result<Tree> {
    let config = Tree::parse(config, rules)
        .map_err(|error| Error::execution(format!("the running config: {error}")))?;
    if config.is_empty() {
        return Err(Error::execution("the device showed no running config"));
    }
    Ok(config)
}
