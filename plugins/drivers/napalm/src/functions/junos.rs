//! The functions that hand a call on to Salt's `junos` module, over the driver's own session.

use proxyhost_sdk::prelude::*;
use vendor_api::job::Unbound;
use vendor_api::junos::Junos;
use vendor_api::junos_module::{by_name, config, facts, files, finish, install, operate};

use super::staged::Staged;
use crate::Napalm;
use crate::link::Link;
use crate::os::Access;

fn failure(comment: impl Into<Value>) -> Map {
    map! { "out" => (), "result" => false, "comment" => comment }
}

fn on_junos<T: From<Map>>(device: &mut Napalm, work: impl FnOnce(&mut Junos) -> Result<T>) -> Result<T> {
    device.with(|link| {
        let Link::Junos(junos, access) = link else {
            return Ok(failure("This function is only available on Junos").into());
        };
        junos.is_always_locked = *access == Access::AlwaysLocked;
        junos.usual_timeout = junos.netconf.timeout;
        work(junos)
    })
}

/// In Salt, what `net.load_config commit=False` has loaded is in the candidate. Here it waits on disk.
fn commit_staged(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let staged = Staged::read()?;
    if staged.is_lost {
        staged.check_whole()?;
    }
    if staged.loads.is_empty() {
        return config::commit(junos, kwargs);
    }
    let commit = config::CommitOf::read(kwargs)?;
    let mut work = || commit.run(junos, |junos| staged.loads.iter().try_for_each(|load| load.send_to(junos)));
    let outcome = if commit.is_dry { work() } else { staged.consume(work) };
    finish(junos, outcome)
}

#[proxyhost_sdk::module(name = "napalm")]
pub mod module {
    use super::*;

    /// Run an RPC on Junos, as `junos.rpc` does. Keywords are its arguments, and `format` is xml, text or json.
    ///
    /// ```text
    /// salt mx1 napalm.junos_rpc get-interface-information interface_name=lo0 terse=True
    /// ```
    pub fn junos_rpc(
        device: &mut Napalm,
        cmd: Option<String>,
        dest: Option<String>,
        format: Option<String>,
        kwargs: Kwargs,
    ) -> Map {
        let mut kwargs = kwargs.clean();
        kwargs.insert("format", format.filter(|format| !format.is_empty()));
        let returned = on_junos(device, |junos| {
            let mut returned = operate::rpc(junos, cmd, dest, kwargs)?;
            let envelope = map! {
                "comment" => returned.remove("message").unwrap_or("".into()),
                "result" => returned.remove("out"),
                "out" => returned.remove("rpc_reply"),
            };
            returned.extend(envelope);
            Ok(returned)
        });
        returned.unwrap_or_else(|error| failure(error.message))
    }

    /// Run an operational command on Junos, as `junos.cli` does.
    pub fn junos_cli(
        device: &mut Napalm,
        command: String,
        format: Option<String>,
        dev_timeout: Option<Value>,
        dest: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        kwargs.extend(map! { "format" => format, "dev_timeout" => dev_timeout, "dest" => dest });
        on_junos(device, |junos| operate::cli(junos, Some(command), kwargs))
    }

    /// Commit on Junos what was loaded with `commit=False`, with the keywords of `junos.commit`.
    #[pushes]
    pub fn junos_commit(device: &mut Napalm, kwargs: Kwargs) -> Result<Map> {
        on_junos(device, |junos| commit_staged(junos, kwargs.clean()))
    }

    /// PyEZ's facts.
    pub fn junos_facts(device: &mut Napalm, _kwargs: Kwargs) -> Result<Map> {
        on_junos(device, facts::gather)
    }

    /// Install a Junos image, as `junos.install_os` does.
    #[pushes]
    pub fn junos_install_os(device: &mut Napalm, path: Option<String>, kwargs: Kwargs) -> Result<Map> {
        on_junos(device, |junos| install::install_os(junos, path, kwargs.clean()))
    }

    /// Copy a salt:// or local file to a Junos device, as `junos.file_copy` does.
    #[pushes]
    pub fn junos_copy_file(device: &mut Napalm, src: &str, dst: &str, kwargs: Kwargs) -> Result<Map> {
        on_junos(device, |junos| files::file_copy(junos, src, dst, kwargs.clean()))
    }

    /// Call any function of the `junos` module by its name.
    ///
    /// ```text
    /// salt mx1 napalm.junos_call ping 192.0.2.1 count=2
    /// ```
    #[pushes]
    pub fn junos_call(device: &mut Napalm, fun: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        let name = fun.strip_prefix("junos.").unwrap_or(fun);
        let args = Unbound::new(args, kwargs.clean());
        on_junos(device, |junos| {
            if name == "commit" {
                return commit_staged(junos, args.rest()?).map(Into::into);
            }
            let returned = by_name::call(junos, name, args)?;
            Ok(returned.unwrap_or_else(|| failure(format!("{fun} is not a valid function")).into()))
        })
    }
}
