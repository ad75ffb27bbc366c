//! Clients for the structured interfaces of network devices. Text from users is escaped here, and what a device
//! rejects is an error of code `execution` that quotes it.

#[cfg(feature = "json")]
pub mod eapi;
pub mod job;
pub mod junos;
mod junos_rpc;
pub mod netconf;
#[cfg(feature = "json")]
pub mod nxapi;

/// A JSON-RPC reply. Devices send their errors under any status, so that counts only if the body is not one.
#[cfg(feature = "json")]
fn json_rpc_reply(response: proxyhost_sdk::http::Response) -> proxyhost_sdk::Result<proxyhost_sdk::Value> {
    match response.json() {
        Ok(reply) if reply.as_list().is_some() || reply.get("jsonrpc").is_some() => Ok(reply),
        _ => response.check()?.json(),
    }
}
