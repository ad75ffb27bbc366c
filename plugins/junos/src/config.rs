//! Changes of configuration. Each is made under the lock, so none commits or discards another client's edits.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{Source, pop, refuse_rest};
use vendor_api::junos::{Commit, Junos, guess_format};

use crate::{Device, finish, message, quoting, timeout};

const LOAD_FAILED: &str = "Could not load configuration due to :";

#[module(name = "junos")]
pub mod module {
    use super::*;

    /// Load a file, which is a Jinja template, and commit it, or change nothing.
    ///
    /// Keywords: `format`, `template_vars`, one of `merge`, `replace`, `overwrite` and `update`, `comment`,
    /// `confirm` (minutes), `sync`, `test` and `dev_timeout`.
    pub fn install_config(device: &mut Device, path: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let test = pop(&mut kwargs, "test")?.unwrap_or(false);
        finish(
            device.install(path, kwargs, test).map(|(text, diff)| map! { "message" => text, "diff" => diff }),
        )
    }

    /// Load a file into the candidate, which stays locked until `junos.commit`, `rollback` or `unlock`.
    pub fn load(device: &mut Device, path: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        finish(Load::read(path, &mut kwargs).and_then(|load| {
            device.start(kwargs)?;
            if let Err(error) = load.run(&mut device.junos) {
                return device.end(Err(error));
            }
            device.junos.netconf.remember_locks().map(|()| message("Successfully loaded the configuration."))
        }))
    }

    /// Commit the candidate, or confirm a commit. Keywords: `comment`, `confirm`, `sync`, `force_sync`, `full`.
    pub fn commit(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        finish(device.commit_after(kwargs.clean(), |_| Ok(())).map(|()| message("Commit Successful.")))
    }

    /// Go back to the commit `id` (or `d_id`), and commit that. It takes the keywords of `junos.commit`.
    pub fn rollback(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let id = rollback_id(&mut kwargs)?;
        let load = |junos: &mut Junos| junos.rollback(id).map_err(quoting("Rollback failed due to"));
        finish(device.commit_after(kwargs, load).map(|()| message("Rollback successful")))
    }

    /// Set the host name, and commit. It takes the keywords of `junos.commit`.
    pub fn set_hostname(device: &mut Device, hostname: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let Some(hostname) = hostname else {
            return finish(Err(Error::invocation("Please provide the hostname.")));
        };
        let name = vendor_api::netconf::element("host-name", &hostname)?;
        let load = |junos: &mut Junos| {
            let loaded = junos.load(&format!("<system>{name}</system>"), Some("xml"), "merge");
            loaded.map_err(quoting("Could not load configuration due to error"))
        };
        finish(device.commit_after(kwargs.clean(), load).map(|()| message("Successfully changed hostname.")))
    }

    /// Check the candidate without committing it.
    pub fn commit_check(device: &mut Device) -> Result<Map> {
        let checked = device.junos.netconf.ready().and_then(|()| check(&mut device.junos));
        let failed = |error| Error::execution(format!("Commit check failed with {error}"));
        finish(checked.map(|()| message("Commit check succeeded.")).map_err(failed))
    }

    /// How the candidate differs from the commit `id` (or `d_id`), which is 0 by default.
    pub fn diff(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let id = rollback_id(&mut kwargs)?;
        refuse_rest(kwargs)?;
        let diff = device.junos.netconf.revive().and_then(|()| device.junos.diff(id));
        let diff = diff.map(|diff| message(Some(diff).filter(|diff| !diff.is_empty())));
        finish(diff.map_err(quoting("Could not get diff with error")))
    }

    /// Lock the candidate until `junos.unlock`.
    pub fn lock(device: &mut Device) -> Result<Map> {
        finish(device.start(Map::new()).and_then(|()| {
            device.keeps_lock = true;
            device.junos.netconf.remember_locks().map(|()| message("Successfully locked the configuration."))
        }))
    }

    /// Unlock the candidate, and drop what has been loaded but not committed.
    pub fn unlock(device: &mut Device) -> Result<Map> {
        device.keeps_lock = false;
        let unlocked = device.junos.netconf.ready().and_then(|()| {
            let held = device.junos.is_locked().then_some(());
            device.end(held.ok_or_else(|| Error::execution("this proxy does not hold the lock")))
        });
        let unlocked = unlocked.map_err(quoting("Could not unlock configuration due to :"));
        finish(unlocked.map(|()| message("Successfully unlocked the configuration.")))
    }
}

#[module(name = "junos", kind = "state")]
pub mod states {
    use super::*;

    /// Have the configuration in the file `name`. It takes the keywords of `junos.install_config`.
    pub fn install_config(
        device: &mut Device,
        name: String,
        saltenv: Option<String>,
        kwargs: Kwargs,
    ) -> state::Outcome {
        let (mut kwargs, test) = (kwargs.clean(), state::is_dry_run());
        kwargs.insert("saltenv", saltenv);
        match device.install(Some(name), kwargs, test) {
            Err(error) => state::Outcome::failed(error.message),
            Ok((text, diff)) if diff.is_empty() => state::Outcome::ok(text),
            Ok((text, diff)) => {
                let outcome = if test { state::Outcome::pending(text) } else { state::Outcome::ok(text) };
                outcome.with_changes(map! { "message" => text, "out" => true, "diff" => diff })
            }
        }
    }
}

impl Device {
    /// Takes the lock, once all other keywords have been read.
    fn start(&mut self, mut kwargs: Map) -> Result<()> {
        let wait = timeout(&mut kwargs)?;
        refuse_rest(kwargs)?;
        self.junos.netconf.ready()?;
        self.junos.netconf.timeout = wait;
        self.keeps_lock &= self.junos.is_locked();
        self.junos.lock().map_err(quoting("Could not gain lock due to :"))
    }

    /// Leaves the candidate empty.
    fn end<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if self.keeps_lock {
            self.junos.netconf.discard()?
        } else {
            self.junos.discard()?
        }
        self.junos.netconf.remember_locks()?;
        outcome
    }

    fn commit_after(&mut self, mut kwargs: Map, load: impl FnOnce(&mut Junos) -> Result<()>) -> Result<()> {
        let options = commit_options(&mut kwargs)?;
        self.start(kwargs)?;
        let junos = &mut self.junos;
        let outcome = load(junos).and_then(|()| {
            check(junos).map_err(quoting("Could not perform commit check due to"))?;
            junos.commit(&options).map_err(quoting("Commit check succeeded but actual commit failed with"))
        });
        self.end(outcome)
    }

    /// Salt's message, and the diff.
    fn install(
        &mut self,
        path: Option<String>,
        mut kwargs: Map,
        test: bool,
    ) -> Result<(&'static str, String)> {
        if let Some(mode) = pop::<String>(&mut kwargs, "mode")?.filter(|mode| mode != "exclusive") {
            return Err(Error::invocation(format!("not supported: mode={mode}")));
        }
        let (load, options) = (Load::read(path, &mut kwargs)?, commit_options(&mut kwargs)?);
        let was_locked = self.junos.is_locked();
        self.start(kwargs)?;
        if was_locked && !self.junos.diff(0)?.is_empty() {
            return Err(Error::execution(
                "The candidate holds changes from junos.load; commit them or unlock it.",
            ));
        }
        let junos = &mut self.junos;
        let outcome = load.run(junos).and_then(|()| {
            let diff = junos.diff(0)?;
            if diff.is_empty() {
                return Ok(("Configuration already applied!", diff));
            }
            check(junos).map_err(quoting("Commit check threw the following exception:"))?;
            if test {
                return Ok((
                    "Commit check passed, but skipping commit for dry-run and rolling back configuration.",
                    diff,
                ));
            }
            junos.commit(&options).map_err(quoting("Commit check successful but commit failed with"))?;
            Ok(("Successfully loaded and committed!", diff))
        });
        self.end(outcome)
    }
}

struct Load {
    config: String,
    format: String,
    action: &'static str,
}

impl Load {
    fn read(path: Option<String>, kwargs: &mut Map) -> Result<Self> {
        let missing = || Error::invocation("Please provide the salt path where the configuration is present");
        let path = path.ok_or_else(missing)?;
        // As in Salt, `replace:` tags count unless merge is asked for, which overwrite=False also does.
        let mut action = if kwargs.read("overwrite")? == Some(false) { "merge" } else { "replace" };
        let mut chosen = Vec::new();
        for key in ["overwrite", "replace", "update", "merge"] {
            if pop(kwargs, key)? == Some(true) {
                action = if key == "overwrite" { "override" } else { key };
                chosen.push(key);
            }
        }
        if chosen.len() > 1 {
            let chosen = Value::from(chosen);
            return Err(Error::invocation(format!("Only one config_action is allowed. Provided: {chosen}")));
        }
        let by_name = ["set", "xml", "json"].into_iter().find(|ending| path.ends_with(ending));
        let context = pop::<Value>(kwargs, "template_vars")?.map(|vars| map! { "template_vars" => vars });
        let (engine, saltenv) = (Some("jinja".into()), pop(kwargs, "saltenv")?);
        let config = Source { file: Some(path), engine, context, saltenv, ..Source::default() }.text()?;
        if config.trim().is_empty() {
            return Err(Error::execution("Template failed to render"));
        }
        let format =
            pop(kwargs, "format")?.unwrap_or_else(|| by_name.unwrap_or(guess_format(&config)).to_owned());
        Ok(Self { config, format, action })
    }

    fn run(&self, junos: &mut Junos) -> Result<()> {
        junos.load(&self.config, Some(&self.format), self.action).map_err(quoting(LOAD_FAILED))
    }
}

fn check(junos: &mut Junos) -> Result<()> {
    junos.commit(&Commit { check: true, ..Commit::default() })
}

fn commit_options(kwargs: &mut Map) -> Result<Commit> {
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
