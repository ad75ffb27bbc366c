//! Makes the connections of an HTTP client. The server's key is judged here, before any request is written.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use proxyhost_types::{Error, Result};
use tower::{Service, ServiceExt};

use super::tls::Guard;
use crate::endpoint::printable;
use crate::names::Resolver;
use crate::{Stream, root_cause};

/// The silence after which the system probes a connection, and the time between its probes.
const KEEPALIVE: Duration = Duration::from_secs(15);

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

/// It has no guard for plain HTTP.
#[derive(Clone)]
pub(super) struct Dialler(pub Option<Arc<Guard>>);

impl Dialler {
    async fn dial(self, uri: Uri) -> Result<TokioIo<Box<dyn Stream>>> {
        let mut tcp = HttpConnector::new_with_resolver(Resolver);
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(3));
        let failed =
            |error| Error::disconnected(format!("cannot connect: {}", printable(&root_cause(&error))));
        let stream = tcp.oneshot(uri).await.map_err(failed)?.into_inner();
        Ok(TokioIo::new(match self.0 {
            Some(guard) => guard.secure(stream).await?,
            None => Box::new(stream),
        }))
    }
}

impl Service<Uri> for Dialler {
    type Response = TokioIo<Box<dyn Stream>>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().dial(uri))
    }
}
