//! What a guest sees of its device, and the checks on everything that it asks for.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_matcher::glob;
use proxyhost_types::{Args, Code, Error, FromValue, Map, Needs, Result, Value, map, msgpack};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, debug, error, info, trace, warn};

use crate::catalog::Loaded;
use crate::function::module_of;
use crate::sandbox::Sandbox;
use crate::secrets::{refuse_mask, refuse_withheld};
use crate::{Context, Folder, Limits, Peer};

/// The most that one plugin may keep in `__context__` for one device.
const MAX_CONTEXT_BYTES: usize = 1 << 20;

/// The host's side of one call into a guest. A grant counts only if the manifest also asks for it.
#[derive(Clone)]
pub struct Host {
    cx: Context,
    sandbox: Arc<Sandbox>,
    lifecycle: bool,
}

impl Host {
    pub(crate) fn new(cx: &Context, plugin: &Arc<Loaded>, lifecycle: bool) -> Result<Self> {
        let sandbox = Arc::new(Sandbox::new(cx, plugin)?);
        Ok(Self { cx: Context { sandbox: Some(sandbox.clone()), ..cx.clone() }, sandbox, lifecycle })
    }

    pub fn device_id(&self) -> &str {
        self.cx.id()
    }

    pub fn plugin_name(&self) -> &str {
        &self.sandbox.plugin.name
    }

    pub fn is_driver(&self) -> bool {
        self.sandbox.plugin.code.is_driver()
    }

    /// For a driver: what is to hear of the keys that the device shows.
    pub fn peer(&self) -> Option<Arc<Peer>> {
        (self.is_driver() && self.cx.in_driver).then(|| self.cx.device.peer.clone())
    }

    pub fn limits(&self) -> &Limits {
        &self.sandbox.grant.limits
    }

    /// How long this call may take, and the key of that limit.
    pub fn wall_time(&self) -> (Duration, &'static str) {
        if self.lifecycle {
            (self.limits().connect, "connect_seconds")
        } else {
            (self.limits().wall, "wall_seconds")
        }
    }

    /// The full name of the setting that changes a limit, given its key, such as `memory_mb`.
    pub fn limit_setting(&self, key: &str) -> String {
        self.sandbox.setting(&format!("limits:{key}"))
    }

    /// Ends when the job is killed or the device is stopped.
    pub async fn cancelled(&self) {
        self.cx.cancel.cancelled().await;
    }

    pub fn is_cancelled(&self) -> bool {
        self.cx.cancel.is_cancelled()
    }

    /// `__salt__` and `__proxy__`. The callee runs in a task of its own, off the guest's small stack.
    pub async fn call(&self, kind: String, name: String, args: Args) -> Result<Value> {
        let own = self.sandbox.plugin.export(&kind, &name).is_some();
        if kind != "proxy" && !own && !self.needs().calls.iter().any(|pattern| glob(pattern, &name)) {
            return Err(self.undeclared(&format!("call {name}"), "calls", &name));
        }
        let cx = self.cx.clone();
        let call = async move {
            match kind.as_str() {
                "returner" => cx.call_extension(&kind, &name, args).await,
                _ => cx.call_kind(&kind, &name, args).await,
            }
        };
        let call = call.in_current_span();
        let outcome = AbortOnDropHandle::new(tokio::spawn(call)).await.map_err(Error::exception)?;
        let verdict = outcome.as_ref().map_err(Error::clone).and_then(Value::usable).map(drop);
        let outcome = self.sandbox.enforce(verdict).and(outcome);
        // Passed on by a driver, these would be taken to mean that its device is in trouble.
        outcome.map_err(|error| match error.code {
            Code::Auth | Code::Disconnected if self.cx.in_driver => Error::execution(error),
            _ => error,
        })
    }

    /// This call, with `test` on for whatever it calls.
    pub fn rehearsing(&self) -> Self {
        Self { cx: self.cx.with_opts(map! { "test" => true }), ..self.clone() }
    }

    /// Whether the device has a function.
    pub async fn has(&self, kind: String, name: String) -> Result<bool> {
        let cx = self.cx.clone();
        let look = async move {
            cx.prepare(Some(module_of(&name))).await;
            match kind.as_str() {
                "returner" => cx.find_extension(&kind, &name).await.is_ok(),
                "proxy" if module_of(&name) != cx.device.facts().proxytype() => false,
                "proxy" if cx.device.plugin().is_some_and(|driver| driver.code.is_python()) => {
                    cx.resolve(&kind, &name).is_ok()
                }
                _ => proxyhost_render::Host::has(&cx, &kind, &name),
            }
        };
        AbortOnDropHandle::new(tokio::spawn(look.in_current_span())).await.map_err(Error::exception)
    }

    /// The full names of the device's functions of a kind.
    pub async fn function_names(&self, kind: String) -> Result<Value> {
        let cx = self.cx.clone();
        let list = async move {
            cx.prepare(None).await;
            let prefix =
                if kind == "proxy" { format!("{}.", cx.device.facts().proxytype()) } else { String::new() };
            cx.functions(&kind).iter().map(|function| format!("{prefix}{}", function.name)).collect()
        };
        AbortOnDropHandle::new(tokio::spawn(list.in_current_span())).await.map_err(Error::exception)
    }

    pub fn pillar(&self, path: &[String]) -> Option<Value> {
        // Drivers ask in each job for keys that are seldom there, which should not cost a walk through all of pillar.
        if let Some(key) = path.first() {
            self.cx.true_pillar().child(key)?;
        }
        descend(self.cx.pillar(), path)
    }

    pub fn grains(&self, path: &[String]) -> Option<Value> {
        descend(self.cx.grains(), path)
    }

    pub fn opts(&self, path: &[String]) -> Option<Value> {
        let has_pillar = path.first().is_none_or(|key| key == "pillar");
        descend(if has_pillar { self.cx.opts() } else { self.cx.opts_without_pillar() }, path)
    }

    /// What a driver's `init` gets.
    pub(crate) fn settings(&self) -> Map {
        self.cx.shown_section("proxy", &self.cx.device.facts().proxy)
    }

    /// The grants that decide which credentials it is shown.
    pub fn granted_paths(&self) -> Vec<String> {
        [&self.sandbox.grant.pillar[..], &self.sandbox.grant.secrets].concat()
    }

    /// If the value is withheld, this is a use of it: the call will fail, whatever the guest does next.
    pub fn note_use(&self, value: &Value) {
        if let Err(error) = value.usable() {
            self.sandbox.note(&error);
        }
    }

    /// Refuses to send or write anything that a withheld value may have shaped.
    pub fn check_outgoing(&self, to_device: bool, data: &[u8]) -> Result<()> {
        self.sandbox.enforce(refuse_withheld(data))?;
        // A driver at its own work has met no mask, and must be able to remove one from its device's config.
        let is_driving = self.is_driver() && self.cx.in_driver && !self.cx.overlay.concealed;
        if to_device && !is_driving {
            self.sandbox.enforce(refuse_mask(self.plugin_name(), data))?;
        }
        Ok(())
    }

    /// The outcome of the call, unless it has used a withheld value or, with `is_return`, hands one back.
    pub fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        self.sandbox.enforce(Ok(()))?;
        let value = outcome?;
        if is_return {
            self.sandbox.check_return(&value, || self.cx.opts().into())?;
        }
        Ok(value)
    }

    /// A value of `__context__`, packed as it was stored.
    pub fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        if key == "retcode" {
            return Some(msgpack::encode(&self.cx.retcode().into()));
        }
        Some(self.cx.device.contexts.lock().get(self.plugin_name())?.get(key)?.as_bytes()?.to_vec())
    }

    pub fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()> {
        if key == "retcode" {
            let code = packed.map_or(Ok(0), |packed| msgpack::decode(&packed).and_then(i32::from_value));
            self.cx.set_retcode(code.map_err(|error| error.context("retcode"))?);
            return Ok(());
        }
        let mut contexts = self.cx.device.contexts.lock();
        let slot = contexts.slot(self.plugin_name());
        let mut context = slot.as_map().cloned().unwrap_or_default();
        match packed {
            Some(packed) => context.insert(key, Value::Bytes(packed)),
            None => context.remove(key),
        };
        let length = |value: &Value| value.as_bytes().map_or(0, <[u8]>::len) + 64;
        if context.iter().map(|(key, value)| length(key) + length(value)).sum::<usize>() > MAX_CONTEXT_BYTES {
            return Err(self.sandbox.denied("keep more than 1 MiB in __context__", "store less there"));
        }
        *slot = context.into();
        Ok(())
    }

    /// The settings of an endpoint, credentials included. They are for the transport, never for the guest.
    pub fn endpoint(&self, transport: &str, name: &str) -> Result<Map> {
        if !self.needs().transports.iter().any(|needed| needed == transport) {
            return Err(self.undeclared(&format!("use {transport}"), "transports", transport));
        }
        let granted = self.sandbox.grant.endpoints.get(name);
        let setting = self.sandbox.setting(&format!("endpoints:{name}"));
        if name == "device" {
            let facts = self.cx.device.facts();
            if self.sandbox.plugin.code.is_driver() {
                return Ok(facts.proxy.clone());
            }
            if granted == Some(&Value::Bool(true)) {
                // Settings that the driver was refused for must not reach the device by another way.
                if let Some(driver) = self.cx.device.plugin() {
                    driver.check_settings(&facts)?;
                }
                return Ok(facts.proxy.clone());
            }
            return Err(self.sandbox.denied("connect to the device", &format!("set {setting} to true")));
        }
        let what = format!("connect to the endpoint '{name}'");
        if !self.needs().endpoints.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "endpoints", name));
        }
        let remedy =
            || format!("set {setting} to its settings, such as {{host: HOST, port: PORT}} or {{url: URL}}");
        granted.and_then(Value::as_map).cloned().ok_or_else(|| self.sandbox.denied(&what, &remedy()))
    }

    /// The device's settings and the granted endpoints, credentials included, for a guest that names URLs.
    pub fn endpoints(&self) -> (Map, &Map) {
        (self.cx.device.facts().proxy.clone(), &self.sandbox.grant.endpoints)
    }

    /// A credential from the device's `proxy` settings.
    pub fn secret(&self, name: &str) -> Result<String> {
        let what = format!("use the secret '{name}'");
        if !self.needs().secrets.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "secrets", name));
        }
        if !self.sandbox.grant.secrets.iter().any(|granted| granted == name) {
            return Err(self
                .sandbox
                .denied(&what, &format!("add {name} to {}", self.sandbox.setting("secrets"))));
        }
        proxyhost_settings::secret_at(&self.cx.device.facts().proxy, name)?
            .ok_or_else(|| Error::invocation(format!("the device has no setting proxy:{name}")))
    }

    pub fn folder(&self, name: &str, write: bool) -> Result<Folder> {
        let what = format!("{} the folder '{name}'", if write { "write to" } else { "read" });
        if !self.needs().folders.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "folders", name));
        }
        let found = self
            .folders()
            .into_iter()
            .find(|(granted, folder)| granted == name && (folder.writable || !write));
        let form = if write { "{path: PATH, write: true}" } else { "its path" };
        let setting = self.sandbox.setting(&format!("folders:{name}"));
        found
            .map(|(_, folder)| folder)
            .ok_or_else(|| self.sandbox.denied(&what, &format!("set {setting} to {form}")))
    }

    /// Every folder that is both needed and granted.
    pub fn folders(&self) -> Vec<(String, Folder)> {
        self.sandbox
            .grant
            .folders
            .iter()
            .filter(|(name, _)| self.sandbox.plugin.code.is_python() || self.needs().folders.contains(name))
            .cloned()
            .collect()
    }

    /// Logs a guest's line, less any credential in it. The caller limits the rate.
    pub fn log(&self, level: &str, message: &str) {
        let message = self.cx.device.facts().secrets().scrub(message);
        let (device, plugin, jid) =
            (self.device_id(), self.plugin_name(), self.cx.job().map(|job| job.jid.as_str()));
        match level {
            "trace" => trace!(device, jid, plugin, "{message}"),
            "debug" => debug!(device, jid, plugin, "{message}"),
            "warning" | "warn" => warn!(device, jid, plugin, "{message}"),
            "error" | "critical" => error!(device, jid, plugin, "{message}"),
            _ => info!(device, jid, plugin, "{message}"),
        }
    }

    fn needs(&self) -> &Needs {
        &self.sandbox.plugin.code.manifest().needs
    }

    fn undeclared(&self, what: &str, need: &str, name: &str) -> Error {
        let mut remedy = format!("its manifest must list {name} in needs.{need}");
        if !matches!(need, "transports" | "calls") {
            remedy += &format!(", and {} must grant it", self.sandbox.setting(need));
        }
        self.sandbox.denied(what, &remedy)
    }
}

fn descend(tree: Map, path: &[String]) -> Option<Value> {
    Value::Map(tree).descend(path.iter().map(String::as_str)).cloned()
}
