//! What a guest's transport imports lead to: real connections, or the scripted device of `plugin test`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_net::Connections;
pub use proxyhost_net::Endpoint;
pub use proxyhost_net::http::Response;
use proxyhost_types::{Map, Result, Value};

pub struct Request {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
    pub options: Map,
}

pub enum Snmp {
    Get(Vec<String>),
    Walk(String),
}

/// Grants are checked before any of these is called.
#[async_trait]
pub trait Transports: Send + Sync {
    async fn ssh(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Session>>;
    async fn http(&self, endpoint: Endpoint, request: Request) -> Result<Response>;
    async fn tcp(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Channel>>;
    async fn datagram(&self, endpoint: Endpoint, data: Vec<u8>) -> Result<()>;
    async fn terminal(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Terminal>>;
    async fn netconf(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Netconf>>;
    async fn snmp(&self, endpoint: Endpoint, request: Snmp, options: Map) -> Result<Value>;
}

#[async_trait]
pub trait Netconf: Send + Sync {
    fn hello(&self) -> Map;
    async fn rpc(&self, operation: String, options: Map) -> Result<String>;
    async fn alive(&self) -> bool;
}

#[async_trait]
pub trait Terminal: Send + Sync {
    async fn send(&self, line: String, options: Map) -> Result<Map>;
    async fn prompt(&self) -> String;
    async fn alive(&self) -> bool;
    async fn close(&self);
}

#[async_trait]
pub trait Session: Send + Sync {
    async fn exec(&self, command: String, options: Map) -> Result<Map>;
    async fn shell(&self, options: Map) -> Result<Arc<dyn Channel>>;
    async fn alive(&self) -> bool;
}

#[async_trait]
pub trait Channel: Send + Sync {
    async fn write(&self, data: Vec<u8>) -> Result<()>;
    async fn read(&self, max: usize, wait: Duration) -> Result<Vec<u8>>;
    async fn read_until(&self, regex: String, wait: Duration) -> Result<Vec<u8>>;
}

#[async_trait]
impl Transports for Connections {
    async fn ssh(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Session>> {
        Ok(Arc::new(Self::ssh(self, &endpoint, &options).await?))
    }

    async fn http(&self, endpoint: Endpoint, request: Request) -> Result<Response> {
        Self::http(self, &endpoint, &request.method, &request.path, request.body, &request.options).await
    }

    async fn tcp(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self::tcp(self, &endpoint, &options).await?))
    }

    async fn datagram(&self, endpoint: Endpoint, data: Vec<u8>) -> Result<()> {
        crate::datagram::send(&endpoint, &data).await
    }

    async fn terminal(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Terminal>> {
        Ok(Arc::new(Self::terminal(self, &endpoint, &options).await?))
    }

    async fn netconf(&self, endpoint: Endpoint, options: Map) -> Result<Arc<dyn Netconf>> {
        Ok(Arc::new(Self::netconf(self, &endpoint, &options).await?))
    }

    async fn snmp(&self, endpoint: Endpoint, request: Snmp, options: Map) -> Result<Value> {
        match request {
            Snmp::Get(oids) => self.snmp_get(&endpoint, &oids, &options).await,
            Snmp::Walk(oid) => self.snmp_walk(&endpoint, &oid, &options).await,
        }
    }
}

#[async_trait]
impl Netconf for proxyhost_net::netconf::Session {
    fn hello(&self) -> Map {
        Self::hello(self)
    }

    async fn rpc(&self, operation: String, options: Map) -> Result<String> {
        Self::rpc(self, &operation, &options).await
    }

    async fn alive(&self) -> bool {
        Self::alive(self).await
    }
}

#[async_trait]
impl Terminal for proxyhost_net::Terminal {
    async fn send(&self, line: String, options: Map) -> Result<Map> {
        Self::send(self, &line, &options).await
    }

    async fn prompt(&self) -> String {
        Self::prompt(self).await
    }

    async fn alive(&self) -> bool {
        Self::alive(self).await
    }

    async fn close(&self) {
        Self::close(self).await;
    }
}

#[async_trait]
impl Session for proxyhost_net::ssh::Session {
    async fn exec(&self, command: String, options: Map) -> Result<Map> {
        Self::exec(self, &command, &options).await
    }

    async fn shell(&self, options: Map) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self::shell(self, &options).await?))
    }

    async fn alive(&self) -> bool {
        Self::alive(self).await
    }
}

#[async_trait]
impl Channel for proxyhost_net::Channel {
    async fn write(&self, data: Vec<u8>) -> Result<()> {
        Self::write(self, &data).await
    }

    async fn read(&self, max: usize, wait: Duration) -> Result<Vec<u8>> {
        Self::read(self, max, wait).await
    }

    async fn read_until(&self, regex: String, wait: Duration) -> Result<Vec<u8>> {
        Self::read_until(self, &regex, wait).await
    }
}
