//! The signatures of Salt's `junos` module. Most functions return `{out, message}`, where `out` says whether they
//! succeeded.

use proxyhost_sdk::prelude::*;
use vendor_api::junos_module::{config, facts, files, install, operate, power, table};

use crate::Device;

/// The return for a file that the host cannot read or render.
fn failure(message: &str) -> Map {
    map! { "message" => message, "out" => false }
}

#[module(name = "junos")]
pub mod module {
    use super::*;

    /// PyEZ's facts, as they were read when the device was opened.
    pub fn facts(device: &mut Device) -> Result<Map> {
        facts::facts(&mut device.junos)
    }

    /// Read the facts again.
    pub fn facts_refresh(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        facts::facts_refresh(&mut device.junos, kwargs.clean())
    }

    /// Run an operational command. `format` is `text`, `xml` or `json`, and `dest` is a file for the output on the
    /// proxy's machine. A dry run refuses a command that may change something.
    pub fn cli(device: &mut Device, command: Option<String>, kwargs: Kwargs) -> Result<Map> {
        operate::cli(&mut device.junos, command, kwargs.clean())
    }

    /// Run an RPC, such as `get-interface-information`. Keywords are its arguments, but for `format` (`xml`, `text`
    /// or `json`) and `dev_timeout`. For `get-config` they are its attributes, but for `filter`.
    /// `dest` is a file for the reply on the proxy's machine. A dry run refuses an RPC that may change something.
    pub fn rpc(
        device: &mut Device,
        cmd: Option<String>,
        dest: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        operate::rpc(&mut device.junos, cmd, dest, kwargs.clean())
    }

    /// Ping from the device. Keywords are options of Junos's ping, such as `count`, `rapid` and `routing_instance`.
    pub fn ping(device: &mut Device, dest_ip: Option<String>, kwargs: Kwargs) -> Result<Map> {
        operate::ping(&mut device.junos, dest_ip, kwargs.clean())
    }

    /// Read one of PyEZ's Tables, which is defined in the file `table_file` in the salt:// folder `path`.
    ///
    /// ```text
    /// salt mx1 junos.get_table RouteTable routes.yml path=salt://tables table_args='{protocol: bgp}'
    /// ```
    pub fn get_table(
        device: &mut Device,
        table: String,
        table_file: String,
        path: Option<String>,
        target: Option<String>,
        key: Option<Value>,
        key_items: Option<Value>,
        filters: Option<Vec<String>>,
        table_args: Option<Map>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let query = table::Query { table, table_file, path, target, key, key_items, filters, table_args };
        table::get_table(&mut device.junos, &query, kwargs.clean())
    }

    /// Load a file and commit it, or change nothing.
    ///
    /// The file is a Jinja template unless `template_engine` is None.
    /// Keywords: `format`, one of `merge`, `replace`, `overwrite` and `update`, `comment`, `confirm` (minutes),
    /// `sync`, `mode`, `ephemeral_instance`, `diffs_file`, `ignore_warning`, `test` and `dev_timeout`.
    pub fn install_config(
        device: &mut Device,
        path: Option<String>,
        #[template(file = "path", variable = "template_vars", saltenv, engine = "template_engine", on_error = failure)]
        config: &str,
        kwargs: Kwargs,
    ) -> Result<Map> {
        config::install_config(&mut device.junos, path.unwrap_or_default(), config, kwargs.clean())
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
        config::load(&mut device.junos, path.unwrap_or_default(), config, kwargs.clean())
    }

    /// Commit what was loaded, or confirm a commit.
    ///
    /// Keywords: `comment`, `confirm`, `sync`, `force_sync`, `full`, `detail` and `test`.
    pub fn commit(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::commit(&mut device.junos, kwargs.clean())
    }

    /// Drop what was loaded, go back to the commit `id` (or `d_id`), and commit that.
    ///
    /// It takes `diffs_file`, and the keywords of `junos.commit`.
    pub fn rollback(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::rollback(&mut device.junos, kwargs.clean())
    }

    /// Set the host name, and commit. It takes the keywords of `junos.commit`.
    #[pushes]
    pub fn set_hostname(device: &mut Device, hostname: Option<String>, kwargs: Kwargs) -> Result<Map> {
        config::set_hostname(&mut device.junos, hostname, kwargs.clean())
    }

    /// Check the candidate without committing it. With nothing loaded, this confirms a commit that is waiting.
    pub fn commit_check(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::commit_check(&mut device.junos, kwargs.clean())
    }

    /// How the candidate differs from the commit `id` (or `d_id`), which is 0 by default.
    pub fn diff(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::diff(&mut device.junos, kwargs.clean())
    }

    /// Lock the candidate until `junos.unlock`.
    pub fn lock(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::lock(&mut device.junos, kwargs.clean())
    }

    /// Unlock the candidate, and drop what has been loaded but not committed.
    pub fn unlock(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        config::unlock(&mut device.junos, kwargs.clean())
    }

    /// Reboot every routing engine with `reboot=True`, or power them off with `shutdown=True`.
    ///
    /// That happens at once, or after `in_min` minutes, or `at` a time in Junos's form. It has no dry run.
    #[pushes]
    pub fn shutdown(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        power::shutdown(&mut device.junos, kwargs.clean())
    }

    /// Erase all configuration and data, and reboot. The device can then be reached only by its console.
    #[pushes]
    pub fn zeroize(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        power::zeroize(&mut device.junos, kwargs.clean())
    }

    /// Copy a salt:// or local image to the device, and install it on every routing engine. It has no dry run.
    ///
    /// Keywords: `reboot`, `validate`, `no_copy`, `remote_path`, `force_copy`, `cleanfs`, `checksum`,
    /// `checksum_algorithm`, `issu`, `nssu`, `vmhost`, `all_re` and `member_id`. Others are arguments of the RPC.
    #[pushes]
    pub fn install_os(device: &mut Device, path: Option<String>, kwargs: Kwargs) -> Result<Map> {
        install::install_os(&mut device.junos, path, kwargs.clean())
    }

    /// Copy a salt:// or local file to the device with SCP. It has no dry run.
    #[pushes]
    pub fn file_copy(device: &mut Device, src: &str, dest: &str, kwargs: Kwargs) -> Result<Map> {
        files::file_copy(&mut device.junos, src, dest, kwargs.clean())
    }

    /// Copy a folder on the device to its whole path under `dest`, such as `re1:`. It has no dry run.
    ///
    /// Files that are there already and identical are left, unless `force` is set.
    #[pushes]
    pub fn dir_copy(
        device: &mut Device,
        source: &str,
        dest: &str,
        #[default(false)] force: bool,
        kwargs: Kwargs,
    ) -> Result<Value> {
        files::dir_copy(&mut device.junos, source, dest, force, kwargs.clean())
    }

    /// Whether two files on the device are `identical`. `success` is false unless both exist.
    pub fn file_compare(device: &mut Device, file1: &str, file2: &str, kwargs: Kwargs) -> Result<Map> {
        files::file_compare(&mut device.junos, file1, file2, kwargs.clean())
    }

    /// Whether a path on the device `exists`, and `is_dir`.
    pub fn fsentry_exists(device: &mut Device, dir: &str, kwargs: Kwargs) -> Result<Map> {
        files::fsentry_exists(&mut device.junos, dir, kwargs.clean())
    }

    /// The device's listing of a path.
    pub fn rpc_file_list(device: &mut Device, path: &str, kwargs: Kwargs) -> Result<Map> {
        files::rpc_file_list(&mut device.junos, path, kwargs.clean())
    }

    /// Which routing engine is the `master`, and which are `backup`, in the form `re0:`.
    pub fn routing_engine(device: &mut Device, kwargs: Kwargs) -> Result<Map> {
        files::routing_engine(&mut device.junos, kwargs.clean())
    }
}
