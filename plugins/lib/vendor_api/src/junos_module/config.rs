//! The functions that change configuration.

use proxyhost_sdk::prelude::*;

pub use super::change::Done;
use super::change::{self, Job};
use super::database::Database;
use super::load::{Ignored, Load};
use super::output::Output;
use super::{finish, message, options_of_read, options_of_write, quoting, timeout, within};
use crate::job::{dry_run, pop, refuse_rest};
use crate::junos::{Commit, Junos};

/// `config` is what has been rendered from the file at `path`.
pub fn install_config(junos: &mut Junos, path: String, config: &str, kwargs: Map) -> Result<Map> {
    let installed = install(junos, path, config, kwargs);
    finish(junos, installed.map(|done| map! { "message" => done.message, "diff" => done.diff }))
}

/// As [`install_config`], for a caller that gives the outcome a shape of its own.
pub fn install(junos: &mut Junos, path: String, config: &str, mut kwargs: Map) -> Result<Done> {
    let database = Database::read(&mut kwargs)?;
    let (load, options) = (Load::read(path, config, &mut kwargs)?, commit_options(&mut kwargs)?);
    if !database.has_diff() && kwargs.get("diffs_file").is_some_and(Value::is_truthy) {
        return Err(Error::invocation(
            "Write diff is not supported with dynamic/ephemeral configuration mode",
        ));
    }
    with_diffs_file(junos, kwargs, |job| job.install(&load, &options, &database))
}

pub fn load(junos: &mut Junos, path: String, config: &str, mut kwargs: Map) -> Result<Map> {
    let loaded = Load::read(path, config, &mut kwargs).and_then(|load| start(junos, kwargs)?.load(load));
    finish(junos, loaded.map(described))
}

pub fn commit(junos: &mut Junos, mut kwargs: Map) -> Result<Map> {
    let done = commit_options(&mut kwargs).and_then(|options| start(junos, kwargs)?.commit(&options));
    finish(junos, done.map(described))
}

/// The keywords of [`commit`], for a commit of what the caller has kept itself.
pub struct CommitOf {
    options: Commit,
    wait: Option<Duration>,
    pub is_dry: bool,
}

impl CommitOf {
    pub fn read(mut kwargs: Map) -> Result<Self> {
        let (options, is_dry) = (commit_options(&mut kwargs)?, dry_run(&mut kwargs)?);
        Ok(Self { options, wait: options_of_read(kwargs)?, is_dry })
    }

    /// Commits what `load` puts into an empty candidate.
    pub fn run(&self, junos: &mut Junos, load: impl FnOnce(&mut Junos) -> Result<()>) -> Result<Map> {
        Job::begin(junos, self.wait, self.is_dry)?
            .change(load, &self.options, "Commit Successful.")
            .map(described)
    }
}

pub fn rollback(junos: &mut Junos, mut kwargs: Map) -> Result<Map> {
    let id = rollback_id(&mut kwargs)?;
    let done = commit_options(&mut kwargs)
        .and_then(|options| with_diffs_file(junos, kwargs, |job| job.rollback(id, &options)));
    finish(junos, done.map(described))
}

pub fn set_hostname(junos: &mut Junos, hostname: Option<String>, mut kwargs: Map) -> Result<Map> {
    let Some(hostname) = hostname else {
        return finish(junos, Err(Error::invocation("Please provide the hostname.")));
    };
    let name = crate::netconf::element("host-name", &hostname)?;
    let load = |junos: &mut Junos| {
        let loaded = junos.load(&format!("<system>{name}</system>"), Some("xml"), "merge");
        loaded.map_err(quoting("Could not load configuration due to error"))
    };
    let done = commit_options(&mut kwargs)
        .and_then(|options| start(junos, kwargs)?.change(load, &options, "Successfully changed hostname."));
    finish(junos, done.map(described))
}

pub fn commit_check(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let checked = start(junos, kwargs).and_then(Job::check);
    let failed = |error| Error::execution(format!("Commit check failed with {error}"));
    finish(junos, checked.map(|()| message("Commit check succeeded.")).map_err(failed))
}

pub fn diff(junos: &mut Junos, mut kwargs: Map) -> Result<Map> {
    let id = rollback_id(&mut kwargs)?;
    let diff = within(junos, options_of_read(kwargs)?).and_then(|junos| change::diff(junos, id));
    let diff = diff.map(|diff| message(Some(diff).filter(|diff| !diff.is_empty())));
    finish(junos, diff.map_err(quoting("Could not get diff with error")))
}

pub fn lock(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let locked = start_for_real(junos, kwargs, "junos.lock").and_then(Job::keep_lock);
    finish(junos, locked.map(|()| message("Successfully locked the configuration.")))
}

pub fn unlock(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let unlocked = start_for_real(junos, kwargs, "junos.unlock").and_then(Job::unlock);
    let unlocked = unlocked.map_err(quoting("Could not unlock configuration due to :"));
    finish(junos, unlocked.map(|()| message("Successfully unlocked the configuration.")))
}

/// Starts the job, once all other keywords have been read.
fn start(junos: &mut Junos, mut kwargs: Map) -> Result<Job<'_>> {
    let (wait, is_dry) = (timeout(&mut kwargs)?, dry_run(&mut kwargs)?);
    refuse_rest(kwargs)?;
    Job::begin(junos, wait, is_dry)
}

fn start_for_real<'a>(junos: &'a mut Junos, kwargs: Map, function: &str) -> Result<Job<'a>> {
    Job::begin(junos, options_of_write(function, kwargs)?, false)
}

/// Does a job, and writes its diff to the keyword `diffs_file`. As in Salt, no diff makes no file.
fn with_diffs_file(
    junos: &mut Junos,
    mut kwargs: Map,
    work: impl FnOnce(Job) -> Result<Done>,
) -> Result<Done> {
    let file = Output::open(pop(&mut kwargs, "diffs_file")?, dry_run(&mut kwargs.clone())?)?;
    let done = work(start(junos, kwargs)?)?;
    if !done.diff.is_empty() {
        let lead = if done.dry { "Nothing was committed" } else { "The commit was made" };
        file.write(junos, || done.diff.clone()).map_err(|error| error.context(lead))?;
    }
    Ok(done)
}

/// Salt's return. A dry run adds the diff, which is all that it has to show.
fn described(done: Done) -> Map {
    let mut ret = message(done.detail.unwrap_or(done.message.into()));
    if done.dry {
        ret.insert("diff", done.diff);
    }
    ret
}

fn commit_options(kwargs: &mut Map) -> Result<Commit> {
    // A commit's warnings are shown and fail nothing, so there is nothing for this to let pass.
    Ignored::read(kwargs)?;
    let confirm_minutes = match pop::<Value>(kwargs, "confirm")? {
        None | Some(Value::Bool(false) | Value::Int(0)) => None,
        // Junos's own default.
        Some(Value::Bool(true)) => Some(10),
        Some(minutes) => Some(u32::from_value(minutes).map_err(|error| error.context("confirm"))?),
    };
    let comment = pop(kwargs, "comment")?;
    let mut flag = |key| pop(kwargs, key).map(Option::unwrap_or_default);
    let (sync, force_sync, full, detail) =
        (flag("sync")?, flag("force_sync")?, flag("full")?, flag("detail")?);
    Ok(Commit { comment, confirm_minutes, check: false, sync, force_sync, full, detail })
}

fn rollback_id(kwargs: &mut Map) -> Result<u32> {
    let other = pop(kwargs, "d_id")?;
    Ok(pop(kwargs, "id")?.or(other).unwrap_or(0))
}
