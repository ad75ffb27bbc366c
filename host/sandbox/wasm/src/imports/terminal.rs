//! The interface `terminal`.

use proxyhost_types::msgpack;
use wasmtime::component::Resource;

use super::State;
use super::network::apart;
use crate::bindings::{Reply, wit};
use crate::handles::{Open, OpenTerminal};

impl wit::terminal::Host for State {
    async fn open(&mut self, endpoint: String, options: Vec<u8>) -> Reply<Resource<OpenTerminal>> {
        let ((transports, target), options) =
            (self.reach("terminal", &endpoint, &[&options])?, self.options(&options)?);
        let link = apart(async move { transports.terminal(target, options).await }).await?;
        self.keep(Open { link, transport: "terminal", endpoint })
    }
}

impl wit::terminal::HostConsole for State {
    async fn send(
        &mut self,
        handle: Resource<OpenTerminal>,
        line: String,
        options: Vec<u8>,
    ) -> Reply<Vec<u8>> {
        let (terminal, options) =
            (self.link(&handle, &[line.as_bytes(), &options])?, self.options(&options)?);
        apart(async move { Ok(msgpack::encode_map(&terminal.send(line, options).await?)) }).await
    }

    async fn prompt(&mut self, handle: Resource<OpenTerminal>) -> String {
        let Ok(terminal) = self.link(&handle, &[]) else { return String::new() };
        terminal.prompt().await
    }

    async fn alive(&mut self, handle: Resource<OpenTerminal>) -> bool {
        let Ok(terminal) = self.link(&handle, &[]) else { return false };
        apart(async move { Ok(terminal.alive().await) }).await.unwrap_or(false)
    }

    async fn close(&mut self, handle: Resource<OpenTerminal>) {
        let Ok(terminal) = self.link(&handle, &[]) else { return };
        let closing = async move {
            terminal.close().await;
            Ok(())
        };
        _ = apart(closing).await;
    }

    async fn drop(&mut self, handle: Resource<OpenTerminal>) -> wasmtime::Result<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}
