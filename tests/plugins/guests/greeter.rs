//! A plugin with no lifecycle, which asks for next to nothing.

use proxyhost_sdk::prelude::*;

/// Greetings.
#[plugin(needs(calls("test.echo", "greeter.*", "rogue.*")))]
mod greeter {
    use super::*;

    /// Greet someone.
    pub fn hello(#[default("world")] name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// The id of the device.
    pub fn whoami() -> Option<Value> {
        salt::grains("id")
    }

    /// Call a function of `__salt__`.
    pub fn call(function: &str, args: Rest) -> Result<Value> {
        salt::call(function, Args::new(args.0))
    }

    /// Call a function of `__proxy__`.
    pub fn proxy(function: &str, args: Rest) -> Result<Value> {
        salt::proxy(function, Args::new(args.0))
    }

    /// Use a transport that the manifest does not ask for.
    pub fn fetch(path: &str) -> Result<String> {
        Ok(http::get(path).send()?.text())
    }

    /// Return `value`, with a return code.
    pub fn exit(retcode: i64, value: Option<Value>) -> Result<Option<Value>> {
        salt::set_retcode(retcode).map(|()| value)
    }
}
