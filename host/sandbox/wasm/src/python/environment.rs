//! What the Python runtime runs in: a device, and the answers to its own questions.
//!
//! Those are calls of kind `python`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_core::{Folder, Form, Host, Limits};
use proxyhost_net::http::Origin;
use proxyhost_settings::tls::{CA_BUNDLE, CLIENT_CERT, VERIFY};
use proxyhost_types::{Args, Error, Map, Result, Value, map};
use tracing::{Level, event_enabled};

use super::modules::Modules;
use crate::environment::{Nowhere, OnDevice};
use crate::{Environment, Tree};

pub struct PythonEnvironment {
    modules: Arc<Modules>,
    /// `None` while the plugin loads.
    device: Option<OnDevice>,
}

impl PythonEnvironment {
    pub fn new(modules: Arc<Modules>, host: Option<Arc<dyn Host>>) -> Self {
        Self { modules, device: host.map(OnDevice) }
    }

    fn host(&self) -> Option<&dyn Host> {
        Some(&*self.device.as_ref()?.0)
    }

    fn inner(&self) -> &dyn Environment {
        self.device.as_ref().map_or(&Nowhere, |device| device)
    }

    async fn answer(&self, question: &str, args: Vec<Value>) -> Result<Value> {
        let text = |at: usize| args.get(at).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (modules, name) = (self.modules.clone(), text(0));
        let on_disk = |look: fn(&Modules, &str) -> Result<Value>| {
            let (modules, name) = (modules.clone(), name.clone());
            // In a task of its own, since a thread that the guest's thread started would inherit its priority.
            let work = async move { tokio::task::spawn_blocking(move || look(&modules, &name)).await };
            async move { tokio::spawn(work).await.flatten().map_err(Error::exception)? }
        };
        match (question, self.host()) {
            ("boot", _) => Ok(map! {
                "name" => &modules.name,
                "form" => modules.form().map_or("", Form::as_str),
                "module" => modules.own(),
                "log_level" => log_level(),
            }
            .into()),
            // These are in memory.
            ("find", _) if name.starts_with("salt.") => modules.find(&name),
            ("find", _) => on_disk(Modules::find).await,
            ("source", _) => on_disk(Modules::source).await,
            ("utils", _) => Ok(modules.utils()),
            ("keep", None) => {
                let code = args.get(1).and_then(Value::as_bytes).unwrap_or_default();
                modules.keep(&name, code.to_vec()).map(Value::from)
            }
            // Code from an instance that has met a device must not reach the other devices.
            ("keep", Some(_)) => Ok(Value::Nil),
            ("use", Some(host)) => {
                host.note_use(&name.into());
                Ok(Value::Nil)
            }
            ("certificates", Some(host)) => {
                let is_named = |at: usize| args.get(at).is_some_and(Value::is_truthy);
                let settings = self.endpoint("http", &name)?;
                check_certificates(host.plugin_name(), &name, &settings, is_named(1), is_named(2))
            }
            ("has", Some(host)) => host.has(name.as_str().into(), text(1)).await.map(Value::Bool),
            ("functions", Some(host)) => host.function_names(name.as_str().into()).await,
            _ => Err(Error::denied(format!("the Python runtime cannot ask for '{question}' here"))),
        }
    }
}

/// The host does TLS and reads no file that a module names, so the operator's settings must say what it meant to.
fn check_certificates(
    plugin: &str,
    origin: &str,
    settings: &Map,
    trusts: bool,
    shows: bool,
) -> Result<Value> {
    let (what, remedy) = if trusts && VERIFY.given(settings).is_none() && CA_BUNDLE.given(settings).is_none()
    {
        ("file of CAs", "ca_bundle")
    } else if shows && CLIENT_CERT.given(settings).is_none() {
        ("client certificate", "client_cert")
    } else {
        return Ok(Value::Nil);
    };
    Err(Error::denied(format!(
        "plugin {plugin} names its own {what} for {origin}, and cannot use one; set {remedy} to that file in the \
         device's settings, or in the granted endpoint's"
    )))
}

fn log_level() -> &'static str {
    if event_enabled!(Level::TRACE) {
        "trace"
    } else if event_enabled!(Level::DEBUG) {
        "debug"
    } else if event_enabled!(Level::INFO) {
        "info"
    } else {
        "warning"
    }
}

#[async_trait]
impl Environment for PythonEnvironment {
    fn subject(&self) -> String {
        format!("plugin {}", self.modules.name)
    }

    fn owner(&self) -> &str {
        self.inner().owner()
    }

    fn limits(&self) -> Limits {
        // Loading compiles the module, and all that it imports.
        let loading = Limits { cpu: Duration::from_secs(60), ..Nowhere.limits() };
        self.host().map_or(loading, |host| *host.limits())
    }

    fn wall_time(&self) -> (Duration, &'static str) {
        self.host().map_or((Duration::from_secs(120), "wall_seconds"), Host::wall_time)
    }

    fn remedy(&self, key: &str) -> String {
        self.inner().remedy(key)
    }

    async fn cancelled(&self) {
        self.inner().cancelled().await;
    }

    async fn call(&self, kind: String, name: String, args: Args) -> Result<Value> {
        match (kind.strip_prefix("dry "), self.host()) {
            _ if kind == "python" => self.answer(&name, args.positional).await,
            (Some(kind), Some(host)) => host.rehearsing().call(kind.into(), name, args).await,
            _ => self.inner().call(kind, name, args).await,
        }
    }

    async fn prepare_pillar(&self, path: &[String]) {
        self.inner().prepare_pillar(path).await;
    }

    /// Reading a withheld value is no use of it yet: the runtime makes it an object that reports its use.
    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Value> {
        tree.read(self.host()?, path)
    }

    fn granted_paths(&self) -> Vec<String> {
        self.inner().granted_paths()
    }

    /// Python is never handed masks to pass on, so every origin counts as the device.
    fn check_outgoing(&self, endpoint: Option<&str>, data: &[u8]) -> Result<()> {
        self.inner().check_outgoing(endpoint.and(Some("device")), data)
    }

    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        self.inner().conclude(outcome, is_return)
    }

    fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        self.inner().get_context(key)
    }

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()> {
        self.inner().set_context(key, packed)
    }

    /// A Python module knows URLs and not endpoints, so it names one by its origin.
    fn endpoint(&self, transport: &str, name: &str) -> Result<Map> {
        let (Some(host), "http") = (self.host(), transport) else {
            return Nowhere.endpoint(transport, name);
        };
        let origin = Origin::read(name)?;
        let (device, granted) = host.endpoints();
        let mut endpoints = granted.values().filter_map(Value::as_map);
        let logs_in = host.is_driver() || granted.get("device") == Some(&Value::Bool(true));
        let found =
            endpoints.find_map(|it| origin.as_granted(it)).or_else(|| origin.as_device(&device, logs_in));
        found.ok_or_else(|| {
            let plugin = host.plugin_name();
            Error::denied(format!(
                "plugin {plugin} may not connect to {origin}, which is not its device; \
                 set plugin_grants:{plugin}:endpoints:NAME to {{url: \"{origin}\"}}"
            ))
        })
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        self.inner().folders()
    }

    fn log(&self, level: &str, message: &str) {
        self.inner().log(level, message);
    }
}
