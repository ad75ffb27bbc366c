//! Operational commands and RPCs.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{pop, refuse_rest};
use vendor_api::junos::{Junos, command_only_reads, request, rpc_only_reads, shaped};
use vendor_api::netconf::reply::ChangeError;

use crate::load::Ignored;
use crate::{Device, dry_run, message, no_dry_run, quoting, timeout};

#[module(name = "junos")]
pub mod module {
    use super::*;

    /// Run an operational command. `format` is `text` or `xml`. A dry run refuses one that may change something.
    pub fn cli(device: &mut Device, command: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let format =
            pop(&mut kwargs, "format")?.filter(|it: &String| !it.is_empty()).unwrap_or("text".into());
        let (wait, test) = (timeout(&mut kwargs)?, dry_run(&mut kwargs)?);
        refuse_rest(kwargs)?;
        let Some(command) = command else {
            return device.finish(Err(Error::invocation("Please provide the CLI command to be executed.")));
        };
        if test && !command_only_reads(&command) {
            return Err(no_dry_run("this command"));
        }
        let reply = device.within(wait).and_then(|junos| junos.show(&command, &format));
        device.finish(reply.map(message).map_err(quoting("Execution failed due to")))
    }

    /// Run an RPC, such as `get-interface-information`. Keywords are its arguments, but for `format` (`xml`, `text`
    /// or `json`) and `dev_timeout`. For `get-config` they are its attributes, but for `filter`.
    /// A dry run refuses an RPC that may change something.
    pub fn rpc(
        device: &mut Device,
        cmd: Option<String>,
        dest: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        if dest.is_some() {
            return Err(Error::invocation("not supported: dest"));
        }
        let Some(cmd) = cmd else {
            return device.finish(Err(Error::invocation("Please provide the rpc to execute.")));
        };
        let mut kwargs = kwargs.clean();
        let (format, wait) = (pop(&mut kwargs, "format")?.unwrap_or("xml".to_owned()), timeout(&mut kwargs)?);
        let ignored = Ignored::read(&mut kwargs)?;
        let cmd = cmd.replace('_', "-");
        // Some RPCs, such as get-probe-results, take the name of a test.
        let names_test = rpc_only_reads(&cmd) && kwargs.get("test").and_then(Value::as_str).is_some();
        if !names_test && dry_run(&mut kwargs)? && !rpc_only_reads(&cmd) {
            return Err(no_dry_run(&cmd));
        }
        let reply = device.any_rpc(&cmd, &format, kwargs, wait, &ignored);
        let reply = reply.map_err(|error| error.reword(quoting("RPC execution failed due to")).into());
        device.finish(reply.map(|reply| map! { "rpc_reply" => reply }))
    }

    /// Ping from the device. Keywords are options of Junos's ping, such as `count`, `rapid` and `routing_instance`.
    pub fn ping(device: &mut Device, dest_ip: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let Some(host) = dest_ip else {
            return device.finish(Err(Error::invocation("Please specify the destination ip to ping.")));
        };
        let mut options = map! { "host" => host, "count" => 5 };
        options.extend(kwargs.clean());
        // A ping changes nothing, so it is its own dry run.
        dry_run(&mut options)?;
        let reply =
            device.within(timeout(&mut options)?).and_then(|junos| junos.call("ping", "xml", options));
        device.finish(reply.map(message).map_err(quoting("Execution failed due to")))
    }
}

impl Device {
    /// RPCs that use the candidate work on what `junos.load` has staged there.
    fn any_rpc(
        &mut self,
        rpc: &str,
        format: &str,
        kwargs: Map,
        wait: Option<Duration>,
        ignored: &Ignored,
    ) -> Result<Value, ChangeError> {
        let reads_candidate = matches!(rpc, "get-config" | "get-configuration")
            && kwargs.get("database").and_then(Value::as_str) != Some("committed");
        let only_checks = kwargs.get("check").is_some_and(Value::is_truthy);
        let request = request(rpc, format, kwargs)?;
        self.within(wait)?;
        if !rpc_only_reads(rpc) {
            // It may begin something that lasts as long as the session.
            self.junos.netconf.keep_session();
        }
        if rpc.ends_with("-configuration")
            && !rpc_only_reads(rpc)
            && let Some(reply) = self.send_by_hand(rpc, &request)?
        {
            return Ok(shaped(&reply, format)?);
        }
        let reply = match rpc {
            "load-configuration" => self.raw_load(request, ignored)?,
            "commit" | "commit-configuration" => self.raw_commit(&request, only_checks)?,
            "discard-changes" => self.raw_discard(&request)?,
            _ => {
                if reads_candidate {
                    self.show_staged()?;
                }
                self.junos.netconf.rpc(&request)?
            }
        };
        Ok(shaped(&reply, format)?)
    }

    fn within(&mut self, wait: Option<Duration>) -> Result<&mut Junos> {
        self.junos.netconf.revive()?;
        self.junos.netconf.timeout = wait;
        Ok(&mut self.junos)
    }
}
