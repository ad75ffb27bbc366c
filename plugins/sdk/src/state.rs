//! State functions: what an SLS file calls to bring something to the way it should be.
//!
//! A state takes `name` and its own arguments, and must change nothing if [`is_dry_run`].
//!
//! ```ignore
//! /// Have this hostname.
//! #[kind("state")]
//! pub fn hostname(&mut self, name: &str) -> Result<state::Outcome> {
//!     let old = self.read_hostname()?;
//!     if old == name {
//!         return Ok(state::Outcome::ok("The hostname is right"));
//!     }
//!     state::change("Set the hostname", map! { "old" => old, "new" => name }, || self.set_hostname(name))
//! }
//! ```

use proxyhost_types::{Map, Result, Value, map};

/// How a state ended. The host adds its name, its times and its place in the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// `None` is a change that a dry run held back.
    pub result: Option<bool>,
    pub comment: String,
    /// Unless this is empty, the state sets off `watch`, `onchanges` and `listen`.
    pub changes: Map,
}

impl Outcome {
    /// All is as it should be.
    pub fn ok(comment: impl Into<String>) -> Self {
        Self { result: Some(true), comment: comment.into(), changes: Map::new() }
    }

    /// It could not be brought about.
    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::ok(comment) }
    }

    /// A real run would change something.
    pub fn pending(comment: impl Into<String>) -> Self {
        Self { result: None, ..Self::ok(comment) }
    }

    /// With what changed, or would.
    pub fn with_changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }
}

impl From<Outcome> for Value {
    fn from(Outcome { result, comment, changes }: Outcome) -> Self {
        map! { "result" => result, "comment" => comment, "changes" => changes }.into()
    }
}

/// Whether this is a dry run, wherever that was asked for. A `prereq` also makes one.
pub fn is_dry_run() -> bool {
    crate::salt::opts("test").is_some_and(|test| test.is_truthy())
}

/// Reports a change, and makes it unless this is a dry run.
pub fn change(comment: &str, changes: Map, make: impl FnOnce() -> Result<()>) -> Result<Outcome> {
    let outcome =
        if is_dry_run() { Outcome::pending(comment) } else { make().map(|()| Outcome::ok(comment))? };
    Ok(outcome.with_changes(changes))
}
