//! Salt's `napalm.netmiko_*` functions. As in Salt, each logs in to a terminal of its own, so that nothing typed
//! there can disturb a change that the driver has staged.

use cli::{Cli, Platform};
use netmiko_lib::Connection;
use netmiko_lib::settings::READ_TIMEOUT_OVERRIDE;
use proxyhost_sdk::prelude::*;

use crate::settings::{DRIVER, TIMEOUT};

const DEVICE_TYPE_MAP: &str = "netmiko_device_type_map";
/// netmiko's name for each of NAPALM's drivers.
const DEVICE_TYPES: [(&str, &str); 8] = [
    ("eos", "arista_eos"),
    ("frr", "frr"),
    ("ios", "cisco_ios"),
    ("iosxr", "cisco_xr"),
    ("iosxr_netconf", "cisco_xr"),
    ("junos", "juniper_junos"),
    ("nxos", "cisco_nxos"),
    ("nxos_ssh", "cisco_nxos"),
];
/// The arguments of netmiko's connection that NAPALM takes from `optional_args`, less the credentials.
const OPTIONAL: &str = "port verbose global_delay_factor global_cmd_verify use_keys key_file disabled_algorithms \
    disable_sha2_fix allow_agent ssh_strict system_host_keys alt_host_keys alt_key_file ssh_config_file conn_timeout \
    auth_timeout banner_timeout blocking_timeout session_timeout read_timeout_override keepalive default_enter \
    response_return fast_cli session_log session_log_record_writes session_log_file_mode allow_auto_change encoding \
    auto_connect delay_factor_compat disable_lf_normalization";

fn settings() -> Map {
    salt::opts("proxy").and_then(Value::into_map).unwrap_or_default()
}

fn device_type(settings: &Map) -> Result<String> {
    let driver = DRIVER.read(settings)?.trim().to_lowercase();
    let sites = [salt::opts, salt::grains, salt::pillar].iter().find_map(|tree| tree(DEVICE_TYPE_MAP));
    if let Some(name) = sites.as_ref().and_then(|names| names.get(&driver)) {
        return Ok(name.to_string());
    }
    match DEVICE_TYPES.iter().find(|(name, _)| *name == driver) {
        Some((_, device_type)) => Ok((*device_type).to_owned()),
        None => Err(Error::execution(format!(
            "netmiko has no known device type for the driver '{driver}'; add it to {DEVICE_TYPE_MAP}"
        ))),
    }
}

fn connected<T>(work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    let settings = settings();
    let read_timeout = READ_TIMEOUT_OVERRIDE.read(&settings)?;
    let outcome =
        Cli::open_second(Platform::find(&device_type(&settings)?, &settings)?).and_then(|mut cli| {
            let outcome = work(&mut Connection::new(&mut cli, read_timeout));
            cli.close();
            outcome
        });
    // With these codes, the host would take the driver's own connection for lost, and drop it.
    outcome.map_err(|error| if crate::link::is_lost(&error) { Error::execution(error) } else { error })
}

#[proxyhost_sdk::module(name = "napalm")]
pub mod module {
    use super::*;
    use crate::Napalm;

    /// The arguments that netmiko would connect with, without the credentials.
    pub fn netmiko_args(_kwargs: Kwargs) -> Result<Map> {
        let settings = settings();
        let first = |keys: &[&str]| keys.iter().filter_map(|key| settings.get(key)).find(|it| it.is_truthy());
        let timeout = settings.get("timeout").cloned();
        let mut args = map! {
            "host" => first(&["host", "hostname", "fqdn", "ip"]),
            "username" => first(&["username", "user"]),
            "timeout" => timeout.unwrap_or(TIMEOUT.read(&Map::new())?.as_secs().into()),
        };
        let mut optional: Map = settings.read("optional_args")?.unwrap_or_default();
        if settings.read("always_alive") != Ok(Some(false)) && !optional.contains("keepalive") {
            optional.insert("keepalive", 5);
        }
        for key in OPTIONAL.split_ascii_whitespace() {
            args.extend(optional.get(key).filter(|value| !value.is_withheld()).map(|value| (key, value)));
        }
        args.insert("device_type", device_type(&settings)?);
        Ok(args)
    }

    /// As `netmiko.call`, on a new login to the device's command line.
    ///
    /// ```text
    /// salt sw1 napalm.netmiko_call find_prompt
    /// ```
    pub fn netmiko_call(_device: &mut Napalm, method: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        connected(|connection| connection.call(method, args.0, kwargs))
    }

    /// As `netmiko.multi_call`, on a new login to the device's command line.
    pub fn netmiko_multi_call(_device: &mut Napalm, methods: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        connected(|connection| connection.multi_call(methods.0, kwargs))
    }

    /// Run commands on a new login to the device's command line, and return a list of their outputs.
    ///
    /// The keywords are those of `netmiko.send_command`.
    ///
    /// ```text
    /// salt sw1 napalm.netmiko_commands 'show version' 'show clock'
    /// ```
    pub fn netmiko_commands(_device: &mut Napalm, commands: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        let kwargs = kwargs.clean();
        let method = |command: Value| {
            map! { "name" => "send_command", "args" => vec![command], "kwargs" => kwargs.clone() }.into()
        };
        let methods = commands.0.into_iter().map(method).collect();
        connected(|connection| connection.multi_call(methods, Kwargs::default()))
    }

    /// The functions of `napalm.netmiko_fun` that take no config.
    #[kind("proxy")]
    pub fn netmiko_fun(_device: &mut Napalm, fun: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        let (mut args, mut kwargs) = (args.0, kwargs.0);
        let method = match fun {
            "send_command" | "send_command_timing" | "exit_config_mode" | "commit" => fun.to_owned(),
            "enter_config_mode" => "config_mode".to_owned(),
            "call" if args.is_empty() => String::from_value(kwargs.remove("method").unwrap_or_default())
                .map_err(|error| error.context("'method'"))?,
            "call" => String::from_value(args.remove(0))?,
            "multi_call" => {
                return connected(|connection| connection.multi_call(args, Kwargs(kwargs))).map(Value::from);
            }
            _ => return Err(Error::invocation(format!("'netmiko.{fun}' is not available."))),
        };
        connected(|connection| connection.call(&method, args, Kwargs(kwargs)))
    }

    /// `netmiko.send_config`, for `napalm.netmiko_config` and `napalm.netmiko_fun`.
    #[kind("proxy")]
    pub fn netmiko_send_config(
        _device: &mut Napalm,
        #[template(
            file = "config_file",
            text = "config_commands",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default(false)] commit: bool,
        _context: Option<Value>,
        _defaults: Option<Value>,
        #[default("base")] _saltenv: Value,
        kwargs: Kwargs,
    ) -> Result<Value> {
        connected(|connection| connection.send_config(config, commit, kwargs))
    }
}
