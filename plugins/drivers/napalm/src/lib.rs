//! Salt's `napalm` proxy: one set of functions and states for routers and switches.

mod change;
mod functions;
mod lines;
mod link;
mod os;
mod outline;
mod rewrite;
mod settings;
mod xr;

use proxyhost_sdk::prelude::*;

use crate::link::Link;

pub struct Napalm {
    /// NAPALM's name for the kind of device.
    driver: String,
    settings: Map,
    /// Dropped when a connection breaks or stalls, since it may hold half an answer.
    link: Option<Link>,
}

/// Routers and switches, with NAPALM's drivers ios, iosxr, iosxr_netconf, eos, junos, nxos and nxos_ssh, and frr.
#[proxy(
    name = "napalm",
    settings(
        settings,
        cli::settings,
        vendor_api::eapi::settings,
        vendor_api::junos_module::table::settings,
        netmiko_lib::settings
    ),
    needs(
        terminal,
        http,
        netconf,
        calls(
            "cp.get_argument_str",
            "cp.get_file_str",
            "cp.hash_file",
            "cp.write_output",
            "deferred.*",
            "scp.put",
            "slsutil.*"
        )
    ),
    modules(
        functions::apis::module,
        functions::call::module,
        functions::check::module,
        functions::commands::module,
        functions::commit::module,
        functions::edit::module,
        functions::formula::module,
        functions::inspect::module,
        functions::junos::module,
        functions::load::module,
        functions::netmiko::module,
        functions::ntp::module,
        functions::ntp::states,
        functions::probes::module,
        functions::probes::states,
        functions::read::module,
        functions::routing::bgp,
        functions::routing::route,
        functions::snmp::module,
        functions::snmp::states,
        functions::states::module,
        functions::users::module,
        functions::users::states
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

    /// A config of this device's kind, without its secrets.
    #[kind("proxy")]
    pub fn sanitize_config(&mut self, text: Value) -> Result<String> {
        let text = match text {
            Value::Bytes(raw) => netconfig::bytes::readable(&netconfig::bytes::decode(&raw)),
            text => String::from_value(text)?,
        };
        proxyhost_getters::sanitize(&self.driver, &text)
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
        link.set_timeout(settings::command_timeout(&self.settings)?);
        let outcome = work(&mut link);
        let is_lost = outcome.as_ref().is_err_and(link::is_lost);
        self.link = if is_lost { None } else { Some(link) };
        outcome
    }

    /// Ends the session. The next piece of work opens a new one.
    fn disconnect(&mut self) {
        if let Some(Link::Junos(junos, _)) = &mut self.link {
            // Otherwise a session that holds a lock is handed on.
            junos.netconf.close();
        }
        self.link.take().into_iter().for_each(Link::close);
    }

    fn offers(&self, getter: &str) -> bool {
        getter == "is_alive" || proxyhost_getters::offered(&self.driver).contains(&getter)
    }

    /// The running, startup or candidate config, in a form that keeps its bytes.
    fn config(&mut self, source: &str) -> Result<String> {
        if !matches!(source, "running" | "startup" | "candidate") {
            return Err(Error::invocation("source must be running, startup or candidate"));
        }
        let configs = self.get("get_config", &map! { "retrieve" => source })?;
        Ok(netconfig::bytes::decode(configs.get(source).and_then(Value::as_bytes).unwrap_or_default()))
    }

    fn get(&mut self, getter: &str, args: &Map) -> Result<Value> {
        if getter == "is_alive" {
            return Ok(map! { "is_alive" => self.alive() }.into());
        } else if !self.offers(getter) {
            let driver = &self.driver;
            return Err(Error::unavailable(format!(
                "{getter} is not implemented for the NAPALM {driver} driver!"
            )));
        }
        let driver = self.driver.clone();
        let options = Some(settings::junos_config_options(&self.settings)?);
        let answer = self.with(|link| proxyhost_getters::get_with(&driver, getter, link, args, options));
        let mut answer = netconfig::bytes::faithful(answer?);
        if settings::CANONICAL_INT.read(&self.settings)? {
            proxyhost_getters::spell_out_interfaces(&driver, getter, &mut answer);
        }
        Ok(answer)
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
