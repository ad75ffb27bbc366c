//! The functions that hand a call on to Salt's `pyeapi` and `nxos_api` modules, and `napalm.rpc`, which chooses one.
//!
//! As in Salt, they use the switch's HTTP API even if the driver itself does not.

use proxyhost_sdk::prelude::*;
use vendor_api::eapi::Eapi;
use vendor_api::job::Unbound;
use vendor_api::{nxos_api_module, pyeapi_module};

use crate::link::Link;
use crate::{Napalm, first, settings};

fn eapi(device: &Napalm) -> Result<Eapi> {
    match &device.link {
        Some(Link::Eapi(eapi)) => Ok(Eapi { timeout: None, ..eapi.clone() }),
        _ => Eapi::new(&device.settings),
    }
}

/// The function that `napalm.rpc` stands for on this kind of device.
fn native_function(driver: &str) -> String {
    let chosen = |tree: Option<Value>| Some(tree?.get(driver)?.to_string());
    let sources = [salt::opts, salt::grains, salt::pillar];
    if let Some(function) = sources.iter().find_map(|source| chosen(source("napalm_rpc_map"))) {
        return function;
    }
    let usual = match driver {
        "junos" => "napalm.junos_rpc",
        "eos" => "napalm.pyeapi_run_commands",
        "nxos" => "napalm.nxos_api_rpc",
        _ => "napalm.netmiko_commands",
    };
    usual.into()
}

fn device_settings() -> Map {
    salt::opts("proxy").and_then(Value::into_map).unwrap_or_default()
}

#[proxyhost_sdk::module(name = "napalm")]
pub mod module {
    use super::*;

    /// Send a request in the device's own way: `napalm.junos_rpc` on Junos, `pyeapi_run_commands` on EOS,
    /// `nxos_api_rpc` on NX-OS and `netmiko_commands` elsewhere. The option `napalm_rpc_map` chooses another.
    pub fn rpc(command: Value, kwargs: Kwargs) -> Result<Value> {
        let driver = settings::DRIVER.read(&device_settings())?.trim().to_lowercase();
        salt::call(&native_function(&driver), Args { positional: vec![command], keywords: kwargs.clean() })
    }

    /// The keywords, with the address and the user with which the switch's API is reached. It leaves out the password.
    pub fn pyeapi_nxos_api_args(kwargs: Kwargs) -> Map {
        let (device, mut all) = (device_settings(), kwargs.clean());
        let optional = |key| device.get("optional_args")?.get(key);
        let transport =
            optional("transport").filter(|it| it.is_truthy()).map_or("https".into(), Value::to_string);
        let usual_port = Value::from(if transport == "http" { 80 } else { 443 });
        all.remove("password");
        all.extend(map! {
            "host" => first(&device, &["host", "hostname", "fqdn", "ip"]),
            "username" => first(&device, &["username", "user"]),
            "timeout" => device.get("timeout").unwrap_or(&60.into()),
            "port" => optional("port").filter(|it| it.is_truthy()).unwrap_or(&usual_port),
            "transport" => transport,
            "verify" => optional("verify"),
        });
        all
    }

    /// Run commands over eAPI, as `pyeapi.run_commands` does.
    pub fn pyeapi_run_commands(device: &mut Napalm, commands: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        pyeapi_module::run_commands(&eapi(device)?, commands.0, kwargs.clean())
    }

    /// Call a method of pyeapi's `Node`, as `pyeapi.call` does.
    #[pushes]
    pub fn pyeapi_call(device: &mut Napalm, method: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        pyeapi_module::call(&eapi(device)?, method, Unbound::new(args, kwargs.clean()))
    }

    /// Apply commands over eAPI, all or none, as `pyeapi.config` does.
    pub fn pyeapi_config(
        device: &mut Napalm,
        #[template(
            text = "commands",
            file = "config_file",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default("base")] _saltenv: Value,
        test: Option<bool>,
    ) -> Result<String> {
        pyeapi_module::config(&eapi(device)?, config, test)
    }

    /// NX-API's reply to each command, as `nxos_api.rpc` gives it.
    pub fn nxos_api_rpc(
        _device: &mut Napalm,
        commands: Vec<String>,
        #[default("cli")] method: &str,
    ) -> Result<Vec<Value>> {
        nxos_api_module::rpc(&commands, method)
    }

    /// The output of commands over NX-API, as `nxos_api.show` gives it.
    pub fn nxos_api_show(
        _device: &mut Napalm,
        commands: Vec<String>,
        #[default(true)] raw_text: bool,
    ) -> Result<Vec<Value>> {
        nxos_api_module::show(&commands, raw_text)
    }

    /// Apply commands over NX-API, as `nxos_api.config` does. A failure is not undone, and there is no dry run.
    pub fn nxos_api_config(
        _device: &mut Napalm,
        #[template(
            text = "commands",
            file = "config_file",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default("base")] _saltenv: Value,
    ) -> Result<String> {
        nxos_api_module::config(config)
    }
}
