//! The interfaces `io`, `ssh`, `http`, `tcp` and `datagram`.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Error, Map, Result, msgpack};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use wasmtime::component::Resource;

use super::{State, unpack};
use crate::bindings::{Reply, wit};
use crate::handles::{Open, OpenChannel, OpenSession};
use crate::limits::Limit;
use crate::transport::{Endpoint, Request, Response, Transports};

impl State {
    /// `outgoing` is all that the guest gave for the request, its options included.
    pub(super) fn reach(
        &self,
        transport: &str,
        name: &str,
        outgoing: &[&[u8]],
    ) -> Result<(Arc<dyn Transports>, Endpoint)> {
        let endpoint = Endpoint { settings: self.env.endpoint(transport, name)?, name: name.to_owned() };
        outgoing.iter().try_for_each(|data| self.env.check_outgoing(Some(name), data))?;
        Ok((self.transports.clone().ok_or_else(|| Error::denied("there is no network here"))?, endpoint))
    }

    pub(super) fn options(&self, packed: &[u8]) -> Result<Map> {
        Ok(unpack::<Option<Map>>(packed, &*self.env)?.unwrap_or_default())
    }

    pub(super) fn keep<T: ?Sized + Send + Sync + 'static>(
        &mut self,
        open: Open<T>,
    ) -> Reply<Resource<Open<T>>> {
        self.table.push(open).map_err(|_| Limit::Handles.error(&*self.env).into())
    }

    /// `outgoing` is as for [`State::reach`].
    pub(super) fn link<T: ?Sized + 'static>(
        &self,
        handle: &Resource<Open<T>>,
        outgoing: &[&[u8]],
    ) -> Result<Arc<T>> {
        let open = self.table.get(handle).map_err(Error::exception)?;
        self.env.endpoint(open.transport, &open.endpoint)?;
        outgoing.iter().try_for_each(|data| self.env.check_outgoing(Some(&open.endpoint), data))?;
        Ok(open.link.clone())
    }
}

/// Runs transport work off the guest's fiber. It is aborted if the call into the guest is.
pub(super) async fn apart<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Reply<T> {
    let task = AbortOnDropHandle::new(tokio::spawn(work.in_current_span()));
    Ok(task.await.map_err(Error::exception)??)
}

impl wit::io::Host for State {}

impl wit::io::HostChannel for State {
    async fn write(&mut self, handle: Resource<OpenChannel>, data: Vec<u8>) -> Reply<()> {
        let channel = self.link(&handle, &[&data])?;
        apart(async move { channel.write(data).await }).await
    }

    async fn write_secret(&mut self, handle: Resource<OpenChannel>, name: String) -> Reply<()> {
        let secret = self.env.secret(&name)?;
        wit::io::HostChannel::write(self, handle, secret.into_bytes()).await
    }

    async fn read(&mut self, handle: Resource<OpenChannel>, max: u32, timeout_ms: u32) -> Reply<Vec<u8>> {
        let (channel, wait) = (self.link(&handle, &[])?, Duration::from_millis(timeout_ms.into()));
        apart(async move { channel.read(max as usize, wait).await }).await
    }

    async fn read_until(
        &mut self,
        handle: Resource<OpenChannel>,
        regex: String,
        timeout_ms: u32,
    ) -> Reply<Vec<u8>> {
        let (channel, wait) = (self.link(&handle, &[])?, Duration::from_millis(timeout_ms.into()));
        apart(async move { channel.read_until(regex, wait).await }).await
    }

    async fn drop(&mut self, handle: Resource<OpenChannel>) -> wasmtime::Result<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}

impl wit::ssh::Host for State {
    async fn connect(&mut self, endpoint: String, options: Vec<u8>) -> Reply<Resource<OpenSession>> {
        let ((transports, target), options) =
            (self.reach("ssh", &endpoint, &[&options])?, self.options(&options)?);
        let link = apart(async move { transports.ssh(target, options).await }).await?;
        self.keep(Open { link, transport: "ssh", endpoint })
    }
}

impl wit::ssh::HostSession for State {
    async fn exec(
        &mut self,
        handle: Resource<OpenSession>,
        command: String,
        options: Vec<u8>,
    ) -> Reply<Vec<u8>> {
        let (session, options) =
            (self.link(&handle, &[command.as_bytes(), &options])?, self.options(&options)?);
        apart(async move { Ok(msgpack::encode_map(&session.exec(command, options).await?)) }).await
    }

    async fn shell(
        &mut self,
        handle: Resource<OpenSession>,
        options: Vec<u8>,
    ) -> Reply<Resource<OpenChannel>> {
        let (session, options) = (self.link(&handle, &[&options])?, self.options(&options)?);
        let endpoint = self.table.get(&handle).map_err(Error::exception)?.endpoint.clone();
        let link = apart(async move { session.shell(options).await }).await?;
        self.keep(Open { link, transport: "ssh", endpoint })
    }

    async fn alive(&mut self, handle: Resource<OpenSession>) -> bool {
        let Ok(session) = self.link(&handle, &[]) else { return false };
        apart(async move { Ok(session.alive().await) }).await.unwrap_or(false)
    }

    async fn drop(&mut self, handle: Resource<OpenSession>) -> wasmtime::Result<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}

impl wit::http::Host for State {
    async fn send(
        &mut self,
        endpoint: String,
        method: String,
        path: String,
        body: Vec<u8>,
        options: Vec<u8>,
    ) -> Reply<wit::http::Response> {
        let (transports, target) =
            self.reach("http", &endpoint, &[method.as_bytes(), path.as_bytes(), &body, &options])?;
        let request = Request { method, path, body, options: self.options(&options)? };
        let Response { status, headers, body } =
            apart(async move { transports.http(target, request).await }).await?;
        Ok(wit::http::Response { status, headers, body })
    }
}

impl wit::tcp::Host for State {
    async fn connect(&mut self, endpoint: String, options: Vec<u8>) -> Reply<Resource<OpenChannel>> {
        let ((transports, target), options) =
            (self.reach("tcp", &endpoint, &[&options])?, self.options(&options)?);
        let link = apart(async move { transports.tcp(target, options).await }).await?;
        self.keep(Open { link, transport: "tcp", endpoint })
    }
}

impl wit::datagram::Host for State {
    async fn send(&mut self, endpoint: String, data: Vec<u8>) -> Reply<()> {
        let (transports, target) = self.reach("datagram", &endpoint, &[&data])?;
        apart(async move { transports.datagram(target, data).await }).await
    }
}
