//! The two ways to reach IOS XR. Each gives a session with a candidate of its own.

mod agent;
mod netconf;

use proxyhost_getters::Device;
use proxyhost_sdk::prelude::*;

pub use self::agent::Agent;
pub use self::netconf::Netconf;
use crate::change::Load;

/// A commit or a rollback of a large config takes minutes.
const SLOW: Duration = Duration::from_secs(180);
const UNSURE: &str = "The commit got no clear answer, and is not sent again. It may have taken effect";

/// A router's refusal has the code `execution`. After any other error of a commit, its outcome is not known.
pub trait Router: Device {
    /// Starts a job. It replaces a session that has ended, and takes the lock that a session is to hold.
    fn ready(&mut self) -> Result<()>;

    fn alive(&self) -> bool;

    /// The time for each request.
    fn timeout(&mut self) -> &mut Duration;

    /// The router then drops the session's lock and candidate, and reverts its [`Trial`].
    fn end_session(&mut self);

    /// For the driver's shutdown. A session with a [`Trial`] goes to the driver's next instance.
    fn leave(&mut self);

    /// The running config, in the form in which loads are written.
    fn running(&mut self) -> Result<String>;

    /// Takes the lock, and loads these into an empty candidate. Only the first may replace the config. It gives what
    /// the router said to the lines that it took.
    fn load(&mut self, loads: &[Load]) -> Result<Vec<String>>;

    /// What a commit would change. Empty if nothing.
    fn diff(&mut self, replaces: bool) -> Result<String>;

    /// The longest time for which the router is asked to wait for a confirmation.
    fn longest_trial(&self) -> Duration;

    /// False if the router found nothing to commit.
    fn commit(&mut self, id: &str, replaces: bool, trial: Option<Duration>) -> Result<bool>;

    /// Keeps the commit of a [`Trial`].
    fn confirm(&mut self) -> Result<()>;

    /// Empties the candidate, and gives back a lock that was taken for it. Failing that, it ends the session.
    fn release(&mut self);

    /// Undoes the router's last commit, whoever made it.
    fn roll_back(&mut self) -> Result<()>;
}

/// A commit that the router reverts unless this same session confirms it. The session keeps the lock meanwhile.
pub struct Trial {
    pub id: String,
    /// Seconds since 1970.
    pub ends: f64,
}

impl Trial {
    /// A key of `__context__`, which outlasts the driver's instance as the session does.
    const KEY: &str = "xr_trial";

    pub fn read() -> Option<Self> {
        let mut trial = salt::context(Self::KEY)?.into_map()?;
        Some(Self { id: trial.take("id").ok()?, ends: trial.take("ends").ok()? })
    }

    pub fn keep(&self) -> Result<()> {
        salt::set_context(Self::KEY, map! { "id" => &self.id, "ends" => self.ends })
    }

    pub fn forget() {
        _ = salt::remove_context(Self::KEY);
    }
}

/// Does work that may take minutes.
fn slowly<R: Router, T>(router: &mut R, work: impl FnOnce(&mut R) -> T) -> T {
    let usual = *router.timeout();
    *router.timeout() = usual.max(SLOW);
    let outcome = work(router);
    *router.timeout() = usual;
    outcome
}

/// A config from its heading on. A router may print the time before that.
pub fn from_heading(shown: &str) -> &str {
    shown.find("!! IOS XR Configuration").filter(|at| *at < 200).map_or(shown, |at| &shown[at..])
}

/// A config or a diff, without the lines that XR prints around it.
pub fn bare(shown: &str) -> String {
    let is_heading = |line: &&str| {
        line.trim().is_empty() || line.starts_with("Building configuration") || line.starts_with("!!")
    };
    let mut lines: Vec<_> = from_heading(shown).trim_end().lines().skip_while(is_heading).collect();
    lines.pop_if(|last| *last == "end");
    lines.join("\n").trim_end().to_owned()
}

/// XR's own diff. It marks a line with `+` or `-`, or with `#` if the line is changed in place.
fn marked_diff(shown: &str) -> String {
    let diff = bare(shown);
    if diff.lines().any(|line| line.starts_with(['+', '-', '#'])) { diff } else { String::new() }
}

/// A diff with the empty file names that NAPALM's has.
fn unified_diff(running: &str, candidate: &str) -> Result<String> {
    let hunks = text::diff(&format!("{running}\n"), &format!("{candidate}\n"), 3)?;
    Ok(if hunks.is_empty() { hunks } else { format!("--- \n+++ \n{}", hunks.trim_end()) })
}
