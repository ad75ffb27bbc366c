//! The functions and the state that change configuration.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{pop, refuse_rest};
use vendor_api::junos::{Commit, Junos};

use crate::change::{Done, Job};
use crate::load::{Ignored, Load};
use crate::{Device, dry_run, message, no_dry_run, quoting, timeout};

pub const LOAD_FAILED: &str = "Could not load configuration due to :";

#[module(name = "junos")]
pub mod module {
    use super::*;

    /// Load a file and commit it, or change nothing.
    ///
    /// The file is a Jinja template unless `template_engine` is None.
    /// Keywords: `format`, one of `merge`, `replace`, `overwrite` and `update`, `comment`,
    /// `confirm` (minutes), `sync`, `ignore_warning`, `test` and `dev_timeout`.
    pub fn install_config(
        device: &mut Device,
        path: Option<String>,
        #[template(file = "path", variable = "template_vars", saltenv, engine = "template_engine", on_error = failure)]
        config: &str,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let installed = install(device, path.unwrap_or_default(), config, kwargs.clean());
        device.finish(installed.map(|done| map! { "message" => done.message, "diff" => done.diff }))
    }

    /// Load a file into the candidate, which stays locked until `junos.commit`, `rollback` or `unlock`.
    ///
    /// Keywords: `format`, one of `merge`, `replace`, `overwrite` and `update`,
    /// `ignore_warning` and `test`.
    pub fn load(
        device: &mut Device,
        path: Option<String>,
        #[template(file = "path", variable = "template_vars", saltenv, engine = "template_engine", on_error = failure)]
        config: &str,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let loaded = Load::read(path.unwrap_or_default(), config, &mut kwargs)
            .and_then(|load| start(device, kwargs)?.load(load));
        device.finish(loaded.map(described))
    }

    /// Commit what was loaded, or confirm a commit.
    ///
    /// Keywords: `comment`, `confirm`, `sync`, `force_sync`, `full` and `test`.
    pub fn commit(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let done = commit_options(&mut kwargs).and_then(|options| start(device, kwargs)?.commit(&options));
        device.finish(done.map(described))
    }

    /// Drop what was loaded, go back to the commit `id` (or `d_id`), and commit that.
    ///
    /// It takes the keywords of `junos.commit`.
    pub fn rollback(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let id = rollback_id(&mut kwargs)?;
        let done =
            commit_options(&mut kwargs).and_then(|options| start(device, kwargs)?.rollback(id, &options));
        device.finish(done.map(described))
    }

    /// Set the host name, and commit. It takes the keywords of `junos.commit`.
    #[pushes]
    pub fn set_hostname(device: &mut Device, hostname: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let Some(hostname) = hostname else {
            return device.finish(Err(Error::invocation("Please provide the hostname.")));
        };
        let name = vendor_api::netconf::element("host-name", &hostname)?;
        let load = |junos: &mut Junos| {
            let loaded = junos.load(&format!("<system>{name}</system>"), Some("xml"), "merge");
            loaded.map_err(quoting("Could not load configuration due to error"))
        };
        let mut kwargs = kwargs.clean();
        let done = commit_options(&mut kwargs).and_then(|options| {
            start(device, kwargs)?.change(load, &options, "Successfully changed hostname.")
        });
        device.finish(done.map(described))
    }

    /// Check the candidate without committing it. With nothing loaded, this confirms a commit that is waiting.
    pub fn commit_check(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let checked = start(device, kwargs.clean()).and_then(Job::check);
        let failed = |error| Error::execution(format!("Commit check failed with {error}"));
        device.finish(checked.map(|()| message("Commit check succeeded.")).map_err(failed))
    }

    /// How the candidate differs from the commit `id` (or `d_id`), which is 0 by default.
    pub fn diff(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let id = rollback_id(&mut kwargs)?;
        // It changes nothing, so it is its own dry run.
        dry_run(&mut kwargs)?;
        refuse_rest(kwargs)?;
        let diff = device.diff(id).map(|diff| message(Some(diff).filter(|diff| !diff.is_empty())));
        device.finish(diff.map_err(quoting("Could not get diff with error")))
    }

    /// Lock the candidate until `junos.unlock`.
    pub fn lock(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let locked = start_for_real(device, kwargs.clean(), "junos.lock").and_then(Job::keep_lock);
        device.finish(locked.map(|()| message("Successfully locked the configuration.")))
    }

    /// Unlock the candidate, and drop what has been loaded but not committed.
    pub fn unlock(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let unlocked = start_for_real(device, kwargs.clean(), "junos.unlock").and_then(Job::unlock);
        let unlocked = unlocked.map_err(quoting("Could not unlock configuration due to :"));
        device.finish(unlocked.map(|()| message("Successfully unlocked the configuration.")))
    }
}

#[module(name = "junos", kind = "state")]
pub mod states {
    use super::*;

    /// Have the configuration in the file `name`. It takes the keywords of `junos.install_config`.
    pub fn install_config(
        device: &mut Device,
        name: String,
        #[template(file = "name", saltenv, variable = "template_vars", engine = "template_engine")]
        config: &str,
        kwargs: Kwargs,
    ) -> state::Outcome {
        let mut kwargs = kwargs.clean();
        if state::is_dry_run() {
            kwargs.insert("test", true);
        }
        let mut outcome = match install(device, name, config, kwargs) {
            Err(error) => state::Outcome::failed(error.message),
            Ok(done) if done.diff.is_empty() => state::Outcome::ok(done.message),
            Ok(Done { message, diff, dry }) => {
                let outcome =
                    if dry { state::Outcome::pending(message) } else { state::Outcome::ok(message) };
                outcome.with_changes(map! { "message" => message, "out" => true, "diff" => diff })
            }
        };
        outcome.comment = device.junos.netconf.with_warnings(outcome.comment);
        outcome
    }
}

/// The return for a file that the host cannot read or render.
fn failure(message: &str) -> Map {
    map! { "message" => message, "out" => false }
}

/// Starts the job, once all other keywords have been read.
fn start(device: &mut Device, mut kwargs: Map) -> Result<Job<'_>> {
    let (wait, test) = (timeout(&mut kwargs)?, dry_run(&mut kwargs)?);
    refuse_rest(kwargs)?;
    Job::begin(&mut device.junos, wait, test)
}

fn start_for_real<'a>(device: &'a mut Device, kwargs: Map, function: &str) -> Result<Job<'a>> {
    if dry_run(&mut kwargs.clone())? {
        return Err(no_dry_run(function));
    }
    start(device, kwargs)
}

fn install(device: &mut Device, path: String, config: &str, mut kwargs: Map) -> Result<Done> {
    if let Some(mode) = pop::<String>(&mut kwargs, "mode")?.filter(|mode| mode != "exclusive") {
        return Err(Error::invocation(format!("not supported: mode={mode}")));
    }
    let (load, options) = (Load::read(path, config, &mut kwargs)?, commit_options(&mut kwargs)?);
    start(device, kwargs)?.install(&load, &options)
}

/// Salt's return. A dry run adds the diff, which is all that it has to show.
fn described(done: Done) -> Map {
    let mut ret = message(done.message);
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
    let mut flag = |key| pop(kwargs, key).map(Option::unwrap_or_default);
    let (sync, force_sync, full) = (flag("sync")?, flag("force_sync")?, flag("full")?);
    Ok(Commit { comment: pop(kwargs, "comment")?, confirm_minutes, check: false, sync, force_sync, full })
}

fn rollback_id(kwargs: &mut Map) -> Result<u32> {
    let other = pop(kwargs, "d_id")?;
    Ok(pop(kwargs, "id")?.or(other).unwrap_or(0))
}
