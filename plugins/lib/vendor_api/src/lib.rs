//! Clients for the structured interfaces of network devices. Text from users is escaped here, and what a device
//! rejects is an error of code `execution` that quotes it.

pub mod advice;
pub mod api_settings;
#[cfg(feature = "json")]
pub mod eapi;
#[cfg(feature = "json")]
pub mod ins_api;
pub mod job;
pub mod junos;
pub mod junos_module;
mod junos_rpc;
pub mod netconf;
#[cfg(feature = "json")]
pub mod nxapi;
#[cfg(feature = "json")]
pub mod nxos_api_module;
#[cfg(feature = "json")]
pub mod pyeapi_module;

/// How long a switch's HTTP API may take. Salt's proxies wait longer than the host would.
#[cfg(feature = "json")]
fn api_timeout() -> proxyhost_sdk::Result<std::time::Duration> {
    let device = proxyhost_sdk::salt::opts("proxy").and_then(proxyhost_sdk::Value::into_map);
    api_settings::TIMEOUT.read(&device.unwrap_or_default())
}

/// A JSON-RPC reply. Devices send their errors under any status, so that counts only if the body is not one.
#[cfg(feature = "json")]
fn json_rpc_reply(response: proxyhost_sdk::http::Response) -> proxyhost_sdk::Result<proxyhost_sdk::Value> {
    match response.json() {
        Ok(reply) if reply.as_list().is_some() || reply.get("jsonrpc").is_some() => Ok(reply),
        _ => response.check()?.json(),
    }
}
