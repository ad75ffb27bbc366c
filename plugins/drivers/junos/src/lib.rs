//! Salt's `junos` proxy. What its functions do is in `vendor_api`, which the napalm driver shares.

mod functions;
mod settings;
mod states;

use proxyhost_sdk::prelude::*;
use vendor_api::job::answered;
use vendor_api::junos::Junos;
use vendor_api::junos_module::facts;

pub struct Device {
    junos: Junos,
}

/// Juniper devices, over NETCONF.
#[proxy(
    name = "junos",
    settings(settings, vendor_api::junos_module::table::settings),
    needs(
        netconf,
        ssh,
        calls(
            "cp.get_argument_str",
            "cp.hash_file",
            "cp.write_output",
            "deferred.*",
            "scp.put",
            "slsutil.*"
        )
    ),
    modules(functions::module, states::module)
)]
impl Device {
    fn init() -> Result<Self> {
        Ok(Self { junos: Junos::open()? })
    }

    fn alive(&mut self) -> bool {
        self.junos.netconf.alive()
    }

    fn ping(&mut self) -> bool {
        let client = &mut self.junos.netconf;
        answered(client.revive().and_then(|()| client.raw("<get-system-uptime-information/>")))
    }

    fn grains(&mut self) -> Result<Map> {
        let facts = self.junos.netconf.revive().and_then(|()| facts::gather(&mut self.junos));
        // No job is there to show them.
        self.junos.netconf.take_warnings().iter().for_each(log::warning);
        Ok(map! { "kernel" => "unknown", "os_family" => "junos", "junos_facts" => facts? })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.junos.netconf.leave()
    }
}
