//! What the functions and states for NTP, accounts, SNMP and probes share: each is one push of the change engine.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::load::{failure, load};
use crate::Napalm;
use crate::lines::{Lines, Syntax};

pub const DRY: &str = "Testing mode: configuration was not changed!";

/// Salt's words for a change that an OS has no lines for.
pub fn no_template(name: &str, driver: &str) -> String {
    format!("The '{name}' template is not available for the '{driver}' driver.")
}

/// The return of `net.load_config`, with no secret in its comment.
fn push(device: &mut Napalm, lines: &Lines, options: Map) -> Map {
    let mut loaded = load(device, lines.text().into(), options);
    if let Some(Value::Str(comment)) = loaded.get_mut("comment") {
        *comment = lines.without_secrets(comment);
    }
    loaded
}

/// The call of a function that changes a service.
pub struct Request {
    /// NAPALM's name for the change.
    template: String,
    /// The keywords of `net.load_config`.
    options: Map,
}

impl Request {
    pub fn new(template: &str, kwargs: Kwargs) -> Self {
        Self { template: template.to_owned(), options: kwargs.0 }
    }

    pub fn with_switches(mut self, test: bool, commit: bool) -> Self {
        self.options.extend(map! { "test" => test, "commit" => commit });
        self
    }

    pub fn run(self, device: &mut Napalm, write: impl FnOnce(&mut Napalm, &mut Lines) -> Result<()>) -> Map {
        self.run_on(|_| true, device, write)
    }

    /// For a change that only some systems have.
    pub fn run_on(
        self,
        has_it: impl Fn(Syntax) -> bool,
        device: &mut Napalm,
        write: impl FnOnce(&mut Napalm, &mut Lines) -> Result<()>,
    ) -> Map {
        const KNOWN: [&str; 8] = [
            "test",
            "commit",
            "debug",
            "commit_in",
            "commit_at",
            "revert_in",
            "revert_at",
            "inherit_napalm_device",
        ];
        let Some(mut lines) = Lines::new(&device.driver).filter(|lines| has_it(lines.syntax)) else {
            return map! { "result" => false, "out" => (), "comment" => no_template(&self.template, &device.driver) };
        };
        let mut keys = self.options.keys().map(Value::to_string);
        if let Some(key) = keys.find(|key| !key.starts_with("__") && !KNOWN.contains(&key.as_str())) {
            return failure(&format!("'{key}' is not an argument of this function"));
        }
        match write(device, &mut lines) {
            Ok(()) => push(device, &lines, self.options),
            Err(error) => failure(&error.message),
        }
    }
}

/// What a state has to do.
pub struct Plan {
    pub lines: Lines,
    /// What the device takes only in a commit of its own, afterwards.
    pub later: Lines,
    pub changes: Map,
    /// Whether something has to go.
    pub removes: bool,
    /// The comment once it is done.
    pub done: String,
}

impl Plan {
    fn new(lines: Lines) -> Self {
        Self {
            later: Lines::of(lines.syntax),
            lines,
            changes: Map::new(),
            removes: false,
            done: String::new(),
        }
    }
}

/// A state's own words.
pub struct Wording {
    /// NAPALM's name for the change.
    pub template: &'static str,
    pub same: &'static str,
    pub dry: &'static str,
}

/// Runs a state. `prepare` reads the device, and fills in the plan.
pub fn manage(
    device: &mut Napalm,
    wording: &Wording,
    prepare: impl Fn(&mut Napalm, &mut Plan) -> Result<()>,
) -> Outcome {
    let make_plan = |device: &mut Napalm| {
        let lines = Lines::new(&device.driver);
        let mut plan = Plan::new(
            lines.ok_or_else(|| Error::unavailable(no_template(wording.template, &device.driver)))?,
        );
        prepare(device, &mut plan).map(|()| plan)
    };
    let outcome = make_plan(device).and_then(|plan| {
        let removes = plan.removes;
        let outcome = carry_out(device, plan, wording)?;
        // Junos takes the removal of what it inherits from a group, and keeps it.
        if removes && outcome.result == Some(true) && make_plan(device)?.removes {
            let comment =
                "The device still has some of what was to be removed. On Junos, it may inherit that from a group.";
            return Ok(Outcome::failed(comment).with_changes(outcome.changes));
        }
        Ok(outcome)
    });
    outcome.unwrap_or_else(|error| Outcome::failed(error.message))
}

/// Whether the push has changed anything, or would, and its comment.
fn push_for_state(device: &mut Napalm, lines: &Lines) -> Result<(bool, String)> {
    let mut loaded = push(device, lines, Map::new());
    let comment: String = loaded.take("comment")?;
    if !loaded.take::<bool>("result")? {
        return Err(Error::execution(comment));
    }
    Ok((!loaded.take::<bool>("already_configured")?, comment))
}

fn carry_out(device: &mut Napalm, plan: Plan, wording: &Wording) -> Result<Outcome> {
    if plan.lines.is_empty() {
        return Ok(Outcome::ok(wording.same));
    }
    // A getter may not show all that the device has, so the engine has the last word.
    let (has_changed, notes) = push_for_state(device, &plan.lines)?;
    if !has_changed {
        return Ok(Outcome::ok(wording.same));
    } else if state::is_dry_run() {
        return Ok(Outcome::pending(wording.dry).with_changes(plan.changes));
    }
    if !plan.later.is_empty()
        && let Err(error) = push_for_state(device, &plan.later)
    {
        return Ok(Outcome::failed(error.message).with_changes(plan.changes));
    }
    let parts: Vec<_> = [plan.done, notes].into_iter().filter(|part| !part.is_empty()).collect();
    Ok(Outcome::ok(parts.join("\n")).with_changes(plan.changes))
}
