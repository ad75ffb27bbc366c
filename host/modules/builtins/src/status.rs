//! The part of Salt's `status` module that is not about the proxy's machine.

pub use module::functions;

#[proxyhost_macros::module(name = "status")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Error, Result, Value};

    /// Check the connection now, and open it again if it is down.
    ///
    /// Returns false if `proxy_name` is not the device's proxytype, or if its driver has no such check.
    ///
    /// ```text
    /// salt sw1 status.proxy_reconnect ssh
    /// ```
    pub async fn proxy_reconnect(
        cx: &Context,
        proxy_name: &str,
        #[default(None)] _opts: Value,
    ) -> Result<bool> {
        let is_own = cx.opts().lookup("proxy:proxytype", ":").and_then(Value::as_str) == Some(proxy_name);
        Ok(is_own && cx.driver().reconnect().await?)
    }

    /// Return the proxy's local time, in a `strftime` format.
    pub fn time(#[default("%A, %d. %B %Y %I:%M%p")] format: &str) -> Result<String> {
        let text = jiff::fmt::strtime::format(format, &jiff::Zoned::now());
        text.map_err(|error| Error::invocation(format!("'format' cannot be used: {error}")))
    }
}
