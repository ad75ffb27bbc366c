//! The interfaces `netconf` and `snmp`.

use proxyhost_types::msgpack;
use wasmtime::component::Resource;

use super::State;
use super::network::apart;
use crate::bindings::{Reply, wit};
use crate::handles::{Open, OpenNetconf};
use crate::transport::Snmp;

impl wit::netconf::Host for State {
    async fn connect(&mut self, endpoint: String, options: Vec<u8>) -> Reply<Resource<OpenNetconf>> {
        let ((transports, target), options) =
            (self.reach("netconf", &endpoint, &[&options])?, self.options(&options)?);
        if options.contains("fallback_command") {
            // Running a command is more than NETCONF allows.
            self.env.endpoint("terminal", &endpoint).or_else(|_| self.env.endpoint("ssh", &endpoint))?;
        }
        let link = apart(async move { transports.netconf(target, options).await }).await?;
        self.keep(Open { link, transport: "netconf", endpoint })
    }
}

impl wit::netconf::HostSession for State {
    async fn hello(&mut self, handle: Resource<OpenNetconf>) -> Reply<Vec<u8>> {
        Ok(msgpack::encode_map(&self.link(&handle, &[])?.hello()))
    }

    async fn rpc(
        &mut self,
        handle: Resource<OpenNetconf>,
        operation: String,
        options: Vec<u8>,
    ) -> Reply<String> {
        let (session, options) =
            (self.link(&handle, &[operation.as_bytes(), &options])?, self.options(&options)?);
        apart(async move { session.rpc(operation, options).await }).await
    }

    async fn alive(&mut self, handle: Resource<OpenNetconf>) -> bool {
        let Ok(session) = self.link(&handle, &[]) else { return false };
        apart(async move { Ok(session.alive().await) }).await.unwrap_or(false)
    }

    async fn drop(&mut self, handle: Resource<OpenNetconf>) -> wasmtime::Result<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}

impl State {
    async fn snmp(&mut self, endpoint: &str, request: Snmp, options: &[u8]) -> Reply<Vec<u8>> {
        let oids = match &request {
            Snmp::Get(oids) => oids.join(" "),
            Snmp::Walk(oid) => oid.clone(),
        };
        let (transports, target) = self.reach("snmp", endpoint, &[oids.as_bytes(), options])?;
        let options = self.options(options)?;
        apart(async move { Ok(msgpack::encode(&transports.snmp(target, request, options).await?)) }).await
    }
}

impl wit::snmp::Host for State {
    async fn get(&mut self, endpoint: String, oids: Vec<String>, options: Vec<u8>) -> Reply<Vec<u8>> {
        self.snmp(&endpoint, Snmp::Get(oids), &options).await
    }

    async fn walk(&mut self, endpoint: String, oid: String, options: Vec<u8>) -> Reply<Vec<u8>> {
        self.snmp(&endpoint, Snmp::Walk(oid), &options).await
    }
}
