//! Salt's `junos` states. Each calls the function of its name, and has that function's return as its `changes`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;
use vendor_api::junos::{command_only_reads, rpc_only_reads};
use vendor_api::junos_module::config::Done;
use vendor_api::junos_module::{config, files, install, operate, power, table};

use crate::Device;

/// A state's `test: False` does not overrule a dry run.
fn keywords(kwargs: Kwargs) -> Map {
    let mut kwargs = kwargs.clean();
    if state::is_dry_run() && kwargs.get("test").and_then(Value::as_str).is_none() {
        kwargs.insert("test", true);
    }
    kwargs
}

/// For a function that only reads.
fn read(returned: Result<Map>) -> Outcome {
    match returned {
        Ok(changes) if changes.get("out").is_some_and(Value::is_truthy) => {
            Outcome::ok("").with_changes(changes)
        }
        Ok(changes) => Outcome::failed("").with_changes(changes),
        Err(error) => Outcome::failed(error.message),
    }
}

/// For a function that changes something, and has a dry run of its own.
fn previewed(returned: Result<Map>) -> Outcome {
    let mut outcome = read(returned);
    if state::is_dry_run() && outcome.result == Some(true) {
        outcome.result = None;
    }
    outcome
}

/// For a function that has no dry run. `what` completes "The state would".
fn unless_dry(what: &str, work: impl FnOnce() -> Result<Map>) -> Outcome {
    if state::is_dry_run() {
        let message = format!("The state would {what}");
        return Outcome::pending(&message).with_changes(map! { "message" => message, "out" => true });
    }
    read(work())
}

/// For a command or an RPC, which may read the device, write a file or change the device.
fn sent(name: &str, only_reads: bool, has_dest: bool, work: impl FnOnce() -> Result<Map>) -> Outcome {
    if !only_reads {
        unless_dry(&format!("send '{name}'"), work)
    } else if has_dest {
        previewed(work())
    } else {
        read(work())
    }
}

#[module(name = "junos", kind = "state")]
pub mod module {
    use super::*;

    /// Run the operational command `name`. It takes the keywords of `junos.cli`, such as `dest`.
    pub fn cli(device: &mut Device, name: String, kwargs: Kwargs) -> Outcome {
        let has_dest = kwargs.0.get("dest").is_some_and(Value::is_truthy);
        let work = || operate::cli(&mut device.junos, Some(name.clone()), keywords(kwargs));
        sent(&name, command_only_reads(&name), has_dest, work)
    }

    /// Run the RPC `name`. It takes the keywords of `junos.rpc`.
    pub fn rpc(
        device: &mut Device,
        name: String,
        dest: Option<String>,
        #[default("xml")] format: &str,
        args: Option<Value>,
        kwargs: Kwargs,
    ) -> Outcome {
        let (mut kwargs, has_dest) = (keywords(kwargs), dest.as_ref().is_some_and(|it| !it.is_empty()));
        kwargs.insert("format", format);
        kwargs.extend(args.map(|args| ("args", args)));
        let work = || operate::rpc(&mut device.junos, Some(name.clone()), dest, kwargs);
        sent(&name, rpc_only_reads(&name), has_dest, work)
    }

    /// Read a table, as `junos.get_table` does.
    pub fn get_table(
        device: &mut Device,
        _name: Value,
        table: String,
        table_file: String,
        path: Option<String>,
        target: Option<String>,
        key: Option<Value>,
        key_items: Option<Value>,
        filters: Option<Vec<String>>,
        table_args: Option<Map>,
        kwargs: Kwargs,
    ) -> Outcome {
        let query = table::Query { table, table_file, path, target, key, key_items, filters, table_args };
        read(table::get_table(&mut device.junos, &query, keywords(kwargs)))
    }

    /// Have the configuration in the file `name`. It takes the keywords of `junos.install_config`.
    pub fn install_config(
        device: &mut Device,
        name: String,
        #[template(file = "name", saltenv, variable = "template_vars", engine = "template_engine")]
        config: &str,
        kwargs: Kwargs,
    ) -> Outcome {
        let mut outcome = match config::install(&mut device.junos, name, config, keywords(kwargs)) {
            Err(error) => Outcome::failed(error.message),
            Ok(done) if done.is_idle => Outcome::ok(done.message),
            Ok(Done { message, diff, dry, .. }) => {
                let outcome = if dry { Outcome::pending(message) } else { Outcome::ok(message) };
                outcome.with_changes(map! { "message" => message, "out" => true, "diff" => diff })
            }
        };
        outcome.comment = device.junos.netconf.with_warnings(outcome.comment);
        outcome
    }

    /// Load the file `name` into the candidate. It takes the keywords of `junos.load`.
    pub fn load(
        device: &mut Device,
        name: String,
        #[template(file = "name", saltenv, variable = "template_vars", engine = "template_engine")]
        config: &str,
        kwargs: Kwargs,
    ) -> Outcome {
        previewed(config::load(&mut device.junos, name, config, keywords(kwargs)))
    }

    /// Commit what was loaded. It takes the keywords of `junos.commit`.
    pub fn commit(device: &mut Device, _name: Value, kwargs: Kwargs) -> Outcome {
        previewed(config::commit(&mut device.junos, keywords(kwargs)))
    }

    /// Go back to the commit `d_id`. It takes the keywords of `junos.rollback`.
    pub fn rollback(device: &mut Device, _name: Value, d_id: u32, kwargs: Kwargs) -> Outcome {
        let mut kwargs = keywords(kwargs);
        kwargs.insert("d_id", d_id);
        previewed(config::rollback(&mut device.junos, kwargs))
    }

    /// Set the host name to `name`, and commit.
    #[pushes]
    pub fn set_hostname(device: &mut Device, name: String, kwargs: Kwargs) -> Outcome {
        previewed(config::set_hostname(&mut device.junos, Some(name), keywords(kwargs)))
    }

    /// Check the candidate, as `junos.commit_check` does.
    pub fn commit_check(device: &mut Device, _name: Value) -> Outcome {
        read(config::commit_check(&mut device.junos, Map::new()))
    }

    /// Show how the candidate differs from the commit `d_id`.
    pub fn diff(device: &mut Device, _name: Value, #[default(0)] d_id: u32, kwargs: Kwargs) -> Outcome {
        let mut kwargs = keywords(kwargs);
        kwargs.insert("d_id", d_id);
        read(config::diff(&mut device.junos, kwargs))
    }

    /// Lock the candidate.
    pub fn lock(device: &mut Device, _name: Value) -> Outcome {
        unless_dry("lock the configuration", || config::lock(&mut device.junos, Map::new()))
    }

    /// Unlock the candidate, and drop what has been loaded but not committed.
    pub fn unlock(device: &mut Device, _name: Value) -> Outcome {
        unless_dry("unlock the configuration", || config::unlock(&mut device.junos, Map::new()))
    }

    /// Reboot or power off. It takes the keywords of `junos.shutdown`.
    #[pushes]
    pub fn shutdown(device: &mut Device, _name: Value, kwargs: Kwargs) -> Outcome {
        unless_dry("reboot the device or power it off", || power::shutdown(&mut device.junos, kwargs.clean()))
    }

    /// Erase all configuration and data, and reboot.
    #[pushes]
    pub fn zeroize(device: &mut Device, _name: Value) -> Outcome {
        unless_dry("erase the device", || power::zeroize(&mut device.junos, Map::new()))
    }

    /// Install the image `name`. It takes the keywords of `junos.install_os`.
    #[pushes]
    pub fn install_os(device: &mut Device, name: String, kwargs: Kwargs) -> Outcome {
        unless_dry("install the image", || install::install_os(&mut device.junos, Some(name), kwargs.clean()))
    }

    /// Copy the salt:// or local file `name` to `dest` on the device.
    #[pushes]
    pub fn file_copy(device: &mut Device, name: &str, dest: Option<String>, kwargs: Kwargs) -> Outcome {
        let Some(dest) = dest else {
            return Outcome::failed("Please provide dest, the file's path on the device.");
        };
        unless_dry(&format!("copy the file to {dest}"), || {
            files::file_copy(&mut device.junos, name, &dest, kwargs.clean())
        })
    }
}
