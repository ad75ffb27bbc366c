//! Salt's `rest_sample` proxy: packages and services behind a small REST interface.

mod settings;

use proxyhost_sdk::prelude::*;

pub struct Sample;

/// Salt's example of a device with a REST interface.
#[proxy(name = "rest_sample", settings(settings), needs(http), modules(pkg, service, utils))]
impl Sample {
    fn init(config: Map) -> Result<Self> {
        if settings::URL.given(&config).is_some() {
            Ok(Self)
        } else {
            Err(Error::invocation("rest_sample needs the setting url"))
        }
    }

    fn alive(&mut self) -> bool {
        self.ping()
    }

    #[kind("proxy")]
    pub fn ping(&mut self) -> bool {
        let reply = self.get("ping", &[]).inspect_err(|error| log::warning(format!("ping failed: {error}")));
        reply.is_ok_and(|reply| reply.get("ret").is_some_and(Value::is_truthy))
    }

    #[kind("proxy")]
    #[alias("grains_refresh")]
    pub fn grains(&mut self) -> Result<Map> {
        let mut grains = map! {
            "os" => "RestExampleOS",
            "os_data" => "funkyHttp release 1.0.a.4.g",
            "location" => "In this darn virtual machine.  Let me out!",
            "proxy_functions" => self.fns(),
        };
        grains.extend(Map::from_value(self.get("info", &[])?).map_err(|error| error.context("info"))?);
        Ok(grains)
    }

    #[kind("proxy")]
    pub fn fns(&mut self) -> Map {
        map! {
            "details" =>
                "This key is here because a function in grains/rest_sample.py called fns() here in the proxymodule."
        }
    }

    /// The device's own name for itself.
    #[kind("proxy")]
    pub fn id(&mut self) -> Result<Option<Value>> {
        Ok(self.get("id", &[])?.get("id").cloned())
    }
}

impl Sample {
    fn get(&self, route: &str, names: &[&str]) -> Result<Value> {
        let mut path = route.to_owned();
        for name in names {
            path = format!("{path}/{}", http::segment(name)?);
        }
        http::get(&path).send()?.check().and_then(|reply| reply.json()).map_err(|error| error.context(route))
    }
}

#[module(name = "pkg")]
pub mod pkg {
    use super::*;

    /// The installed packages.
    pub fn list_pkgs(
        device: &mut Sample,
        #[default(false)] _versions_as_list: bool,
        _kwargs: Kwargs,
    ) -> Result<Value> {
        device.get("package/list", &[])
    }

    /// Install a package, at version 1.0 unless another is given.
    pub fn install(device: &mut Sample, name: &str, kwargs: Kwargs) -> Result<Value> {
        let version = kwargs.0.read::<String>("version")?.filter(|version| !version.is_empty());
        device.get("package/install", &[name, version.as_deref().unwrap_or("1.0")])
    }

    /// Remove a package.
    pub fn remove(device: &mut Sample, name: &str, _kwargs: Kwargs) -> Result<Value> {
        device.get("package/remove", &[name])
    }

    /// What the device says about one package, as text.
    pub fn version(device: &mut Sample, names: Rest, _kwargs: Kwargs) -> Result<Option<String>> {
        let [name] = &names.0[..] else { return Ok(None) };
        Ok(Some(device.get("package/status", &[&name.to_string()])?.to_string()))
    }

    /// Whether a package is installed, or installed at a version.
    pub fn installed(
        device: &mut Sample,
        name: &str,
        version: Option<Value>,
        _kwargs: Kwargs,
    ) -> Result<Value> {
        let status = device.get("package/status", &[name])?;
        Ok(match version {
            Some(version) => (version.to_string() == status.to_string()).into(),
            None => status.get("ret").map_or(true.into(), |ret| ret.to_string().into()),
        })
    }
}

#[module(name = "service")]
pub mod service {
    use super::*;

    /// All services and their states.
    #[alias("list")]
    pub fn get_all(device: &mut Sample) -> Result<Value> {
        device.get("service/list", &[])
    }

    /// Start a service.
    pub fn start(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.get("service/start", &[name])
    }

    /// Stop a service.
    pub fn stop(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.get("service/stop", &[name])
    }

    /// Restart a service.
    pub fn restart(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        device.get("service/restart", &[name])
    }

    /// Whether a service is running.
    pub fn running(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<bool> {
        Ok(device.get("service/status", &[name])?.get("comment").and_then(Value::as_str) == Some("running"))
    }

    /// Whether a service is running. A name with wildcards gives a mapping of the services that match.
    pub fn status(device: &mut Sample, name: &str, _sig: Option<Value>) -> Result<Value> {
        let pattern = match glob::Pattern::new(name) {
            Ok(pattern) if name.contains(['*', '?', '[']) => pattern,
            _ => return Ok(running(device, name, None)?.into()),
        };
        let services = Map::from_value(get_all(device)?)?;
        let matching = services.keys().filter_map(Value::as_str).filter(|name| pattern.matches(name));
        matching
            .map(|name| Ok((name, running(device, name, None)?)))
            .collect::<Result<Map>>()
            .map(Value::from)
    }

    /// Whether a service starts at boot. The sample device has no such notion; Salt says so of redbull alone.
    pub fn enabled(name: &str, _sig: Option<Value>) -> bool {
        name == "redbull"
    }
}

#[module(name = "rest_sample_utils")]
pub mod utils {
    use super::*;

    /// Tell the device that its outage is over.
    pub fn fix_outage(_device: &mut Sample) -> Result<Map> {
        Ok(map! { "body" => http::get("fix_outage").send()?.check()?.text() })
    }

    /// A fixed string, which shows that a state can reach the driver.
    pub fn get_test_string(_device: &mut Sample) -> &'static str {
        "testvalue"
    }
}
