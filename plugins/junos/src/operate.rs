//! Operational commands and RPCs.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{pop, refuse_rest};
use vendor_api::junos::Junos;

use crate::{Device, finish, message, quoting, timeout};

#[module(name = "junos")]
pub mod module {
    use super::*;

    /// Run an operational command. `format` is `text` or `xml`.
    pub fn cli(device: &mut Device, command: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let format =
            pop(&mut kwargs, "format")?.filter(|it: &String| !it.is_empty()).unwrap_or("text".into());
        let wait = timeout(&mut kwargs)?;
        refuse_rest(kwargs)?;
        let Some(command) = command else {
            return finish(Err(Error::invocation("Please provide the CLI command to be executed.")));
        };
        let reply = device.within(wait).and_then(|junos| junos.show(&command, &format));
        finish(reply.map(message).map_err(quoting("Execution failed due to")))
    }

    /// Run an RPC, such as `get-interface-information`. Keywords are its arguments, but for `format` (`xml`, `text`
    /// or `json`) and `dev_timeout`. For `get-config` they are its attributes, but for `filter`.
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
            return finish(Err(Error::invocation("Please provide the rpc to execute.")));
        };
        let mut kwargs = kwargs.clean();
        let (format, wait) = (pop(&mut kwargs, "format")?.unwrap_or("xml".to_owned()), timeout(&mut kwargs)?);
        let reply = device.within(wait).and_then(|junos| junos.call(&cmd, &format, kwargs));
        finish(
            reply.map(|reply| map! { "rpc_reply" => reply }).map_err(quoting("RPC execution failed due to")),
        )
    }

    /// Ping from the device. Keywords are options of Junos's ping, such as `count`, `rapid` and `routing_instance`.
    pub fn ping(device: &mut Device, dest_ip: Option<String>, kwargs: Kwargs) -> Result<Map> {
        let Some(host) = dest_ip else {
            return finish(Err(Error::invocation("Please specify the destination ip to ping.")));
        };
        let mut options = map! { "host" => host, "count" => 5 };
        options.extend(kwargs.clean());
        let reply =
            device.within(timeout(&mut options)?).and_then(|junos| junos.call("ping", "xml", options));
        finish(reply.map(message).map_err(quoting("Execution failed due to")))
    }
}

impl Device {
    fn within(&mut self, wait: Option<Duration>) -> Result<&mut Junos> {
        self.junos.netconf.revive()?;
        self.junos.netconf.timeout = wait;
        Ok(&mut self.junos)
    }
}
