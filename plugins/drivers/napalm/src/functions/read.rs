//! The functions of Salt's `net` module that read.

use netconfig::bytes::faithful;
use proxyhost_sdk::prelude::*;

/// Whether a command is a `show` that leads to no other, and writes no file.
fn only_shows(command: &str) -> bool {
    const FILTERS: [&str; 10] =
        ["include", "exclude", "begin", "section", "count", "match", "except", "json", "display", "no-more"];
    let is_short_for = |part: &str, words: &[&str]| {
        let word = part.split_whitespace().next().unwrap_or_default();
        !word.is_empty() && words.iter().any(|whole| whole.starts_with(word))
    };
    let mut parts = command.split('|');
    !command.contains([';', '>', '\n'])
        && parts
            .next()
            .is_some_and(|first| first.trim_start().starts_with("sh") && is_short_for(first, &["show"]))
        && parts.all(|filter| is_short_for(filter, &FILTERS))
}

/// Keeps the rows that have each value that is given.
fn filtered(table: Value, wanted: &[(&str, Value)]) -> Result<Vec<Value>> {
    let mut rows = Vec::<Value>::from_value(table)?;
    rows.retain(|row| wanted.iter().all(|(key, value)| !value.is_truthy() || row.get(key) == Some(value)));
    Ok(rows)
}

/// A keyword, or else the same setting in the config or in pillar.
fn option(kwargs: &Map, key: &str, setting: &str) -> Option<Value> {
    let set = |value: Option<Value>| value.filter(Value::is_truthy);
    set(kwargs.get(key).cloned()).or_else(|| set(salt::opts(setting))).or_else(|| set(salt::pillar(setting)))
}

fn parse(driver: &str, command: &str, text: &str, kwargs: &Map) -> Result<Option<Vec<Map>>> {
    let templates = option(kwargs, "textfsm_template_dict", "napalm_cli_textfsm_template_dict");
    let template = templates.as_ref().and_then(|all| all.get(command)).or(kwargs.get("textfsm_template"));
    let template = template.filter(|template| template.is_truthy()).map(Value::to_string);
    let path = option(kwargs, "textfsm_path", "textfsm_path").map(|path| path.to_string());
    let grain = option(kwargs, "platform_grain_name", "textfsm_platform_grain");
    let named = grain.and_then(|grain| salt::grains(&grain.to_string())).map(|name| name.to_string());
    let usual = match driver {
        "eos" => "arista_eos",
        "ios" => "cisco_ios",
        "junos" => "juniper_junos",
        "nxos" | "nxos_ssh" => "cisco_nxos",
        other => other,
    };
    // Salt looks an index up by the `os` grain, while ntc-templates has netmiko's names.
    let attempt = |platform: &str| {
        let parse = cli::Parse { platform, command, template: template.as_deref(), path: path.as_deref() };
        cli::structured(&parse, text)
    };
    match attempt(named.as_deref().unwrap_or(driver)) {
        Ok(Some(rows)) => Ok(Some(rows)),
        _ => attempt(usual),
    }
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use proxyhost_getters::Device;
    use vendor_api::job::refuse_sanitized;

    use super::*;
    use crate::change::journal;
    use crate::{Napalm, reply};

    /// Whether the device can be reached, as `{out: BOOL}`.
    pub fn connected(_kwargs: Kwargs) -> Map {
        map! { "out" => salt::proxy("ping", Args::default()).is_ok_and(|up| up.is_truthy()) }
    }

    /// The device's names, model, version, serial number, uptime and interfaces.
    pub fn facts(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_facts", &Map::new()))
    }

    /// The state, description, address, MTU and speed of each interface.
    pub fn interfaces(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_interfaces", &Map::new()))
    }

    /// The IP addresses of each interface.
    pub fn ipaddrs(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_interfaces_ip", &Map::new()))
    }

    /// The ARP table, or those of its rows that match exactly.
    pub fn arp(
        device: &mut Napalm,
        #[default("")] interface: Option<String>,
        #[default("")] ipaddr: Option<String>,
        #[default("")] macaddr: Option<String>,
        _kwargs: Kwargs,
    ) -> Map {
        let wanted = [("interface", interface.into()), ("ip", ipaddr.into()), ("mac", macaddr.into())];
        reply(device.get("get_arp_table", &Map::new()).and_then(|table| filtered(table, &wanted)))
    }

    /// The MAC address table, or those of its rows that match exactly.
    pub fn mac(
        device: &mut Napalm,
        #[default("")] address: Option<String>,
        #[default("")] interface: Option<String>,
        #[default(0)] vlan: Option<i64>,
        _kwargs: Kwargs,
    ) -> Map {
        let wanted = [("mac", address.into()), ("interface", interface.into()), ("vlan", vlan.into())];
        reply(device.get("get_mac_address_table", &Map::new()).and_then(|table| filtered(table, &wanted)))
    }

    /// The LLDP neighbors of each port, or of one.
    pub fn lldp(device: &mut Napalm, #[default("")] interface: Option<String>, _kwargs: Kwargs) -> Map {
        let ports = device.get("get_lldp_neighbors_detail", &Map::new());
        reply(ports.map(|ports| match interface.filter(|port| !port.is_empty()) {
            Some(port) => map! { &port => ports.get(&port) }.into(),
            None => ports,
        }))
    }

    /// The running, startup and candidate configs. With a `source`, the other two are empty.
    ///
    /// Keywords: `sanitized`, which hides secrets, `full`, and on Junos `format`.
    pub fn config(device: &mut Napalm, source: Option<String>, kwargs: Kwargs) -> Map {
        // The host refuses a keyword that resembles one of these.
        let mut options = kwargs.0;
        options.retain(|key, _| matches!(key.as_str(), Some("sanitized" | "full" | "format" | "retrieve")));
        match source.as_deref().unwrap_or("all") {
            source @ ("all" | "running" | "startup" | "candidate") => {
                if !options.contains("retrieve") {
                    options.insert("retrieve", source);
                }
                let mut answer = reply(device.get("get_config", &options));
                if answer.get("result").is_some_and(Value::is_truthy) {
                    answer.insert("comment", journal::unfinished().unwrap_or_else(|error| error.message));
                }
                answer
            }
            _ => reply(Err::<Value, _>(Error::invocation("source must be running, startup or candidate"))),
        }
    }

    /// Run commands, and give the output of each.
    ///
    /// With `textfsm_parse=True`, each output becomes rows: by `textfsm_template`, `textfsm_template_dict`, or
    /// the index in `textfsm_path`.
    ///
    /// ```text
    /// salt sw1 net.cli 'show version' 'show clock'
    /// ```
    #[name = "cli"]
    pub fn run(device: &mut Napalm, commands: Rest, kwargs: Kwargs) -> Result<Map> {
        let (commands, kwargs) = (Vec::<String>::from_value(Value::List(commands.0))?, kwargs.0);
        if kwargs.read::<bool>("test")? == Some(true) && !commands.iter().all(|command| only_shows(command)) {
            return Err(Error::invocation(
                "net.cli has a dry run only for show commands, so nothing was sent",
            ));
        }
        refuse_sanitized(&kwargs)?;
        let as_json = kwargs.lookup("cli_kwargs:encoding", ":").is_some_and(|it| it.as_str() == Some("json"));
        let outputs = device.with(|link| {
            let run = |command: &String| {
                Ok((
                    command.clone(),
                    if as_json { link.json(command)? } else { faithful(link.text(command)?.into()) },
                ))
            };
            commands.iter().map(run).collect::<Result<Map>>()
        });
        let parses = option(&kwargs, "textfsm_parse", "napalm_cli_textfsm_parse").is_some();
        let (true, Ok(outputs)) = (parses && !as_json, &outputs) else { return Ok(reply(outputs)) };
        let (mut out, mut comments) = (outputs.clone(), Vec::new());
        for (command, text) in outputs {
            match parse(&device.driver, &command.to_string(), &text.to_string(), &kwargs) {
                Ok(Some(rows)) if rows.is_empty() => comments.push(format!(
                    "Processing \"{command}\" didn't fail, but didn't return anything either. Dumping raw."
                )),
                Ok(Some(rows)) => _ = out.insert(command, rows),
                Ok(None) => comments.push(format!("Unable to process the output from {command}.")),
                Err(error) => comments.push(format!("Unable to process the output from {command}: {error}")),
            }
        }
        Ok(map! { "out" => out, "result" => true, "comment" => comments.join("\n") })
    }
}
