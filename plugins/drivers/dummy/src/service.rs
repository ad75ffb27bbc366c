//! The dummy's services.

use proxyhost_sdk::prelude::*;

use crate::{Dummy, key_error};

fn services(device: &Dummy) -> Map {
    device.table("services", &[("apache", "running"), ("ntp", "running"), ("samba", "stopped")])
}

fn set(device: &Dummy, name: Value, state: &'static str) -> Result<&'static str> {
    let mut services = services(device);
    services.insert(name, state);
    salt::set_context("services", services).map(|()| state)
}

fn is_running(device: &Dummy, name: &Value) -> Result<bool> {
    Ok(services(device).get_key(name).ok_or_else(|| key_error(name))?.as_str() == Some("running"))
}

#[module(kind = "proxy")]
pub mod proxy {
    use super::*;

    pub fn service_list(device: &mut Dummy) -> Value {
        services(device).keys().collect()
    }

    pub fn service_start(device: &mut Dummy, name: Value) -> Result<&'static str> {
        set(device, name, "running")
    }

    pub fn service_stop(device: &mut Dummy, name: Value) -> Result<&'static str> {
        set(device, name, "stopped")
    }

    pub fn service_restart(_device: &mut Dummy, _name: Value) -> bool {
        true
    }

    pub fn service_status(device: &mut Dummy, name: Value) -> Result<Map> {
        Ok(map! { "comment" => if is_running(device, &name)? { "running" } else { "stopped" } })
    }
}

#[module(name = "service")]
pub mod module {
    use super::*;

    /// List the services.
    #[alias("list")]
    pub fn get_all(device: &mut Dummy) -> Value {
        proxy::service_list(device)
    }

    /// Start a service.
    pub fn start(device: &mut Dummy, name: Value, _sig: Option<Value>) -> Result<&'static str> {
        proxy::service_start(device, name)
    }

    /// Stop a service.
    pub fn stop(device: &mut Dummy, name: Value, _sig: Option<Value>) -> Result<&'static str> {
        proxy::service_stop(device, name)
    }

    /// Restart a service.
    pub fn restart(device: &mut Dummy, name: Value, _sig: Option<Value>) -> bool {
        proxy::service_restart(device, name)
    }

    /// Tell whether a service is running.
    #[alias("running")]
    pub fn status(device: &mut Dummy, name: Value, _sig: Option<Value>) -> Result<bool> {
        is_running(device, &name)
    }

    /// Tell whether a service starts at boot. Only `redbull` does.
    pub fn enabled(_device: &mut Dummy, name: Value, _sig: Option<Value>) -> bool {
        name.as_str() == Some("redbull")
    }
}
