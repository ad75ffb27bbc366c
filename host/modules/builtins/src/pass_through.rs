//! The functions of Salt's `napalm` module that only hand their arguments on.
//!
//! They are here, and not in the driver, so that local files and templates have the caller's rights.

pub use module::functions;

#[proxyhost_macros::module(name = "napalm")]
mod module {
    use proxyhost_core::Context;
    use proxyhost_types::{Args, Error, Kind, Kwargs, Map, Rest, Result, Value};

    /// The driver's `netmiko.send_config`.
    const SEND_CONFIG: &str = "netmiko_send_config";

    /// As `scp.put`, to the device itself.
    ///
    /// ```text
    /// salt sw1 napalm.scp_put salt://images/os.bin flash:os.bin
    /// ```
    #[guest_safe]
    pub async fn scp_put(
        cx: &Context,
        files: Value,
        remote_path: Option<Value>,
        #[default(false)] recursive: Value,
        #[default(false)] preserve_times: Value,
        #[default("base")] saltenv: Value,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let positional = vec![files, remote_path.into(), recursive, preserve_times, saltenv];
        cx.call("scp.put", Args { positional, keywords: for_device(cx, "scp_put", kwargs)? }).await
    }

    /// As `scp.get`, from the device itself.
    #[guest_safe]
    pub async fn scp_get(
        cx: &Context,
        remote_path: Value,
        #[default("")] local_path: Value,
        #[default(false)] recursive: Value,
        #[default(false)] preserve_times: Value,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let positional = vec![remote_path, local_path, recursive, preserve_times];
        cx.call("scp.get", Args { positional, keywords: for_device(cx, "scp_get", kwargs)? }).await
    }

    /// As `netmiko.send_config`, on a new login to the device's command line.
    ///
    /// ```text
    /// salt sw1 napalm.netmiko_config 'ntp server 192.0.2.1' 'no ntp server 192.0.2.9'
    /// salt mx1 napalm.netmiko_config config_file=salt://ntp.jinja commit=True
    /// ```
    #[guest_safe]
    pub async fn netmiko_config(cx: &Context, config_commands: Rest, kwargs: Kwargs) -> Result<Value> {
        let mut keywords = for_device(cx, "netmiko_config", kwargs)?;
        if !config_commands.0.is_empty() && keywords.insert("config_commands", config_commands.0).is_some() {
            return Err(Error::arguments(
                "netmiko_config() got multiple values for argument 'config_commands'",
            ));
        }
        cx.call_kind(&Kind::Proxy, SEND_CONFIG, Args { positional: Vec::new(), keywords }).await
    }

    /// Call a function of the `netmiko` module, on a new login to the device's command line.
    ///
    /// ```text
    /// salt sw1 napalm.netmiko_fun send_command 'show version'
    /// ```
    #[guest_safe]
    pub async fn netmiko_fun(cx: &Context, fun: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        let mut args = Args { positional: args.0, keywords: for_device(cx, "netmiko_fun", kwargs)? };
        let fun = fun.strip_prefix("netmiko.").unwrap_or(fun);
        if fun == "send_config" {
            return cx.call_kind(&Kind::Proxy, SEND_CONFIG, args).await;
        }
        args.positional.insert(0, fun.into());
        cx.call_kind(&Kind::Proxy, "netmiko_fun", args).await
    }

    /// The keywords to hand on, if the device has these functions at all.
    fn for_device(cx: &Context, function: &str, kwargs: Kwargs) -> Result<Map> {
        if cx.functions().with_signature(&Kind::Proxy, SEND_CONFIG, |_| ()).is_none() {
            return Err(Error::unavailable(format!("'napalm.{function}' is not available.")));
        }
        if kwargs.0.contains("hostname") {
            return Err(Error::invocation(format!(
                "napalm.{function} is for the device itself, so it refuses 'hostname'"
            )));
        }
        Ok(kwargs.0)
    }
}
