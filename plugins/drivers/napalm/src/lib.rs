//! Salt's `napalm` proxy: one set of functions and states for routers and switches.

mod change;
mod frr;
mod functions;
mod link;
mod os;
mod settings;

use proxyhost_sdk::prelude::*;

use crate::functions::{bgp, commit, load, read, states};
use crate::link::Link;

pub struct Napalm {
    /// NAPALM's name for the kind of device.
    driver: String,
    settings: Map,
    /// Dropped when a connection breaks or stalls, since it may hold half an answer.
    link: Option<Link>,
}

/// Routers and switches, with NAPALM's drivers ios, eos, junos, nxos and nxos_ssh, and frr.
#[proxy(
    name = "napalm",
    settings(settings, cli::settings, vendor_api::eapi::settings, netmiko_lib::settings),
    needs(
        terminal,
        http,
        netconf,
        calls("cp.get_file_str", "cp.get_argument_str", "deferred.*", "slsutil.deserialize")
    ),
    modules(
        bgp::module,
        commit::module,
        load::module,
        states::module,
        read::module,
        functions::netmiko::module
    )
)]
impl Napalm {
    fn init(config: Map) -> Result<Self> {
        let driver = settings::DRIVER.read(&config)?.trim().to_lowercase();
        let link = Some(Link::open(&driver, &config)?);
        Ok(Self { driver, settings: config, link })
    }

    fn alive(&mut self) -> bool {
        self.link.as_mut().is_some_and(Link::alive)
    }

    fn ping(&mut self) -> bool {
        self.with(Link::probe).is_ok()
    }

    fn grains(&mut self) -> Result<Map> {
        let facts = match self.get("get_facts", &Map::new()) {
            Ok(facts) => facts,
            Err(error) if link::is_lost(&error) => return Err(error),
            // As in Salt, a device that refuses or garbles its facts is still managed, with None for those grains.
            Err(error) => {
                log::warning(format!("The device gave no facts: {error}"));
                Value::Nil
            }
        };
        let mut optional_args = map! { "config_lock" => false };
        if self.settings.read("always_alive") != Ok(Some(false)) {
            optional_args.insert("keepalive", 5);
        }
        let given = self.settings.get("optional_args").and_then(Value::as_map).into_iter().flatten();
        optional_args.extend(given.filter(|(_, value)| !value.is_withheld()));
        let mut grains = map! {
            "os" => &self.driver,
            "host" => first(&self.settings, &["host", "hostname", "fqdn", "ip"]),
            "username" => first(&self.settings, &["username", "user"]),
            "optional_args" => optional_args,
        };
        let renamed =
            [("version", "os_version"), ("serial", "serial_number"), ("interfaces", "interface_list")];
        let kept = ["hostname", "model", "uptime", "vendor"].map(|key| (key, key));
        grains.extend(renamed.into_iter().chain(kept).map(|(grain, fact)| (grain, facts.get(fact))));
        Ok(grains)
    }

    fn shutdown(&mut self) {
        self.link.take().into_iter().for_each(Link::close);
    }

    /// Call one of NAPALM's getters by its name, with keyword arguments.
    ///
    /// ```text
    /// salt sw1 napalm.call get_arp_table vrf=mgmt
    /// ```
    pub fn call(&mut self, method: &str, kwargs: Kwargs) -> Map {
        reply(self.get(method, &kwargs.clean()))
    }

    /// A config of this device's kind, without its secrets.
    #[kind("proxy")]
    pub fn sanitize_config(&mut self, text: Value) -> Result<String> {
        let text = match text {
            Value::Bytes(raw) => netconfig::bytes::readable(&netconfig::bytes::decode(&raw)),
            text => String::from_value(text)?,
        };
        proxyhost_getters::sanitize(&self.driver, &text)
    }

    /// Whether the connection stands.
    #[name = "alive"]
    pub fn is_alive(&mut self) -> Map {
        reply(Ok(map! { "is_alive" => self.alive() }))
    }

    /// Run an RPC on Junos. Keywords are its arguments, and `format` is xml, text or json.
    ///
    /// ```text
    /// salt mx1 napalm.junos_rpc get-interface-information interface_name=lo0 terse=True
    /// ```
    pub fn junos_rpc(
        &mut self,
        cmd: &str,
        dest: Option<String>,
        format: Option<String>,
        kwargs: Kwargs,
    ) -> Map {
        let mut kwargs = kwargs.clean();
        let answer = self.with(|link| match (link, dest) {
            (Link::Junos(..), Some(_)) => Err(Error::invocation("dest is not supported; use the return")),
            (Link::Junos(junos, _), None) => {
                let only_reads = vendor_api::junos::rpc_only_reads(cmd);
                // As in `get-probe-results test=icmp`.
                let names_test = only_reads && kwargs.get("test").and_then(Value::as_str).is_some();
                let is_dry = !names_test && kwargs.remove("test").is_some_and(|test| test.is_truthy());
                if is_dry && !only_reads {
                    return Err(Error::invocation(format!("{cmd} has no dry run, so it was not sent")));
                }
                junos.call_by_hand(cmd, format.as_deref().unwrap_or("xml"), kwargs).map_err(|error| Error {
                    message: format!("RPC execution failed due to \"{error}\""),
                    ..error
                })
            }
            _ => Err(Error::invocation("This function is only available on Junos")),
        });
        match answer {
            Ok(out) => reply(Ok(out)),
            Err(error) => map! { "out" => (), "result" => false, "comment" => error.message },
        }
    }
}

impl Napalm {
    /// Does one piece of work on a live connection. It logs in again beforehand if need be, and never after.
    fn with<T>(&mut self, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let mut link = match self.link.take() {
            Some(link) => link,
            None => Link::open(&self.driver, &self.settings)?,
        };
        link.ready()?;
        let outcome = work(&mut link);
        let is_lost = outcome.as_ref().is_err_and(link::is_lost);
        self.link = if is_lost { None } else { Some(link) };
        outcome
    }

    fn get(&mut self, getter: &str, args: &Map) -> Result<Value> {
        if getter == "is_alive" {
            return Ok(map! { "is_alive" => self.alive() }.into());
        }
        let driver = self.driver.clone();
        let answer = self.with(|link| match &*driver {
            "frr" => frr::get(getter, link, args),
            _ => proxyhost_getters::get(&driver, getter, link, args),
        });
        let mut answer = netconfig::bytes::faithful(answer?);
        if (&*driver, getter) == ("ios", "get_mac_address_table")
            && settings::CANONICAL_INT.read(&self.settings)?
        {
            spell_out_interfaces(&mut answer);
        }
        Ok(answer)
    }
}

fn spell_out_interfaces(table: &mut Value) {
    let Value::List(rows) = table else { return };
    for row in rows {
        if let Value::Map(row) = row
            && let Some(Value::Str(name)) = row.get_mut("interface")
        {
            *name = proxyhost_getters::names::interface(name);
        }
    }
}

fn first<'a>(settings: &'a Map, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().filter_map(|key| settings.get(key)).find(|value| value.is_truthy())
}

/// The envelope of Salt's `napalm.call`.
fn reply(outcome: Result<impl Into<Value>>) -> Map {
    match outcome {
        Ok(out) => map! { "out" => out, "result" => true, "comment" => "" },
        Err(error) => {
            map! { "out" => Map::new(), "result" => false, "comment" => error.message, "traceback" => "" }
        }
    }
}
