//! What a guest sees of its device, and the checks on everything that it asks for.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_types::{Args, Code, Error, FromValue, Kind, Map, Result, Value, map, msgpack};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, debug, error, info, trace, warn};

use super::call::call_extension;
use super::context::Context;
use crate::catalog::Loaded;
use crate::config::{Folder, Limits, module_of, refuse_mask, refuse_withheld};
use crate::policy::Sandbox;
use crate::runtime::{Host, KeyWatcher};

/// The host's side of one call into a guest.
#[derive(Clone)]
pub(crate) struct CallHost {
    cx: Context,
    sandbox: Arc<Sandbox>,
    lifecycle: bool,
}

impl CallHost {
    pub fn new(cx: &Context, plugin: &Arc<Loaded>, lifecycle: bool) -> Result<Arc<Self>> {
        let sandbox = Arc::new(Sandbox::new(plugin, &cx.device().facts(), cx.chain().sandbox.as_deref())?);
        let cx = cx.clone().with_chain(|chain| chain.sandbox = Some(sandbox.clone()));
        Ok(Arc::new(Self { cx, sandbox, lifecycle }))
    }

    /// What a driver's `init` gets.
    pub fn settings(&self) -> Map {
        self.cx.sight().section("proxy", &self.cx.device().facts().proxy)
    }
}

#[async_trait]
impl Host for CallHost {
    fn plugin_name(&self) -> &str {
        &self.sandbox.plugin().name
    }

    fn device_id(&self) -> &str {
        self.cx.id()
    }

    fn is_driver(&self) -> bool {
        self.sandbox.plugin().code.is_driver()
    }

    fn peer(&self) -> Option<Arc<dyn KeyWatcher>> {
        if self.is_driver() && self.cx.chain().in_driver {
            Some(self.cx.minion().records().peer().clone())
        } else {
            None
        }
    }

    fn limits(&self) -> &Limits {
        &self.sandbox.grant().limits
    }

    fn wall_time(&self) -> (Duration, &'static str) {
        if self.lifecycle {
            (self.limits().connect, "connect_seconds")
        } else {
            (self.limits().wall, "wall_seconds")
        }
    }

    fn limit_setting(&self, key: &str) -> String {
        self.sandbox.setting(&format!("limits:{key}"))
    }

    async fn cancelled(&self) {
        self.cx.cancel().cancelled().await;
    }

    async fn call(&self, kind: Kind, name: String, args: Args) -> Result<Value> {
        self.sandbox.check_declared(&kind, &name)?;
        // The driver reads pillar through imports of its own.
        if kind != Kind::Proxy {
            self.prepare_pillar(&[]).await;
        }
        let cx = self.cx.clone();
        let call = async move {
            match kind {
                Kind::Returner => call_extension(&cx, &kind, &name, args).await,
                _ => cx.call_kind(&kind, &name, args).await,
            }
        };
        let call = call.in_current_span();
        let outcome = AbortOnDropHandle::new(tokio::spawn(call)).await.map_err(Error::exception)?;
        let verdict = outcome.as_ref().map_err(Error::clone).and_then(Value::usable).map(drop);
        let outcome = self.sandbox.enforce(verdict).and(outcome);
        // Passed on by a driver, these would be taken to mean that its device is in trouble.
        outcome.map_err(|error| match error.code {
            Code::Auth | Code::Disconnected if self.cx.chain().in_driver => Error::execution(error),
            _ => error,
        })
    }

    fn rehearsing(&self) -> Arc<dyn Host> {
        Arc::new(Self { cx: self.cx.with_opts(map! { "test" => true }), ..self.clone() })
    }

    async fn has(&self, kind: Kind, name: String) -> Result<bool> {
        let cx = self.cx.clone();
        let look = async move {
            cx.prepare(Some(module_of(&name))).await;
            match kind {
                Kind::Returner => cx.functions().extension(&kind, &name).await.is_ok(),
                Kind::Proxy if module_of(&name) != cx.device().facts().proxytype() => false,
                Kind::Proxy if cx.functions().driver_exports_lifecycle() => {
                    cx.functions().resolve(&kind, &name).is_ok()
                }
                _ => cx.functions().may_have(&kind, &name),
            }
        };
        AbortOnDropHandle::new(tokio::spawn(look.in_current_span())).await.map_err(Error::exception)
    }

    async fn function_names(&self, kind: Kind) -> Result<Value> {
        let cx = self.cx.clone();
        let list = async move {
            cx.prepare(None).await;
            let prefix = if kind == Kind::Proxy {
                format!("{}.", cx.device().facts().proxytype())
            } else {
                String::new()
            };
            cx.functions().list(&kind).iter().map(|function| format!("{prefix}{}", function.name)).collect()
        };
        AbortOnDropHandle::new(tokio::spawn(list.in_current_span())).await.map_err(Error::exception)
    }

    async fn prepare_pillar(&self, path: &[String]) {
        let facts = self.cx.device().facts();
        let is_wanted = path.first().is_none_or(|key| facts.pillar.child(key).is_some());
        if is_wanted && facts.has_large_pillar() && !self.sandbox.has_been_shown_pillar() {
            let cx = self.cx.clone();
            // If this fails, the view is made when it is read.
            _ = Box::pin(proxyhost_fair::compute(self.cx.id(), move || cx.pillar())).await;
        }
    }

    fn pillar(&self, path: &[String]) -> Option<Value> {
        // Drivers ask in each job for keys that are seldom there, which should not cost a walk through all of pillar.
        if let Some(key) = path.first() {
            self.cx.sight().true_pillar().child(key)?;
        }
        descend(self.cx.pillar(), path)
    }

    fn grains(&self, path: &[String]) -> Option<Value> {
        descend(self.cx.grains(), path)
    }

    fn opts(&self, path: &[String]) -> Option<Value> {
        let Some((key, rest)) = path.split_first() else { return Some(self.cx.opts().into()) };
        self.cx.sight().option(key)?.descend(rest.iter().map(String::as_str)).cloned()
    }

    fn granted_paths(&self) -> Vec<String> {
        [&self.sandbox.grant().pillar[..], &self.sandbox.grant().secrets].concat()
    }

    fn note_use(&self, value: &Value) {
        if let Err(error) = value.usable() {
            self.sandbox.note(&error);
        }
    }

    fn check_outgoing(&self, to_device: bool, data: &[u8]) -> Result<()> {
        self.sandbox.enforce(refuse_withheld(data))?;
        // A driver at its own work has met no mask, and must be able to remove one from its device's config.
        let is_driving = self.is_driver() && self.cx.chain().in_driver && !self.cx.overlay().concealed;
        if to_device && !is_driving {
            self.sandbox.enforce(refuse_mask(self.plugin_name(), data))?;
        }
        Ok(())
    }

    fn conclude(&self, outcome: Result<Value>, is_return: bool) -> Result<Value> {
        self.sandbox.enforce(Ok(()))?;
        let value = outcome?;
        if is_return {
            self.sandbox.check_return(&value, || self.cx.opts().into())?;
        }
        Ok(value)
    }

    fn get_context(&self, key: &str) -> Option<Vec<u8>> {
        if key == "retcode" {
            return Some(msgpack::encode(&self.cx.retcode().into()));
        }
        self.cx.device().contexts().get(self.plugin_name(), key)
    }

    fn set_context(&self, key: &str, packed: Option<Vec<u8>>) -> Result<()> {
        if key == "retcode" {
            let code = packed.map_or(Ok(0), |packed| msgpack::decode(&packed).and_then(i32::from_value));
            self.cx.set_retcode(code.map_err(|error| error.context("retcode"))?);
            return Ok(());
        }
        if !self.cx.device().contexts().set(self.sandbox.plugin(), key, packed) {
            return Err(self.sandbox.denied("keep more than 1 MiB in __context__", "store less there"));
        }
        Ok(())
    }

    fn endpoint(&self, transport: &str, name: &str) -> Result<Map> {
        let device = self.cx.device();
        self.sandbox.endpoint(transport, name, &device.facts(), device.driver().plugin().as_deref())
    }

    fn endpoints(&self) -> (Map, &Map) {
        (self.cx.device().facts().proxy.clone(), &self.sandbox.grant().endpoints)
    }

    fn secret(&self, name: &str) -> Result<String> {
        self.sandbox.secret(name, &self.cx.device().facts().proxy)
    }

    fn folder(&self, name: &str, write: bool) -> Result<Folder> {
        self.sandbox.folder(name, write)
    }

    fn folders(&self) -> Vec<(String, Folder)> {
        self.sandbox.folders()
    }

    fn log(&self, level: &str, message: &str) {
        let message = self.cx.scrub(message);
        let (device, plugin, jid) =
            (self.cx.id(), self.plugin_name(), self.cx.job().map(|job| job.jid.as_str()));
        match level {
            "trace" => trace!(device, jid, plugin, "{message}"),
            "debug" => debug!(device, jid, plugin, "{message}"),
            "warning" | "warn" => warn!(device, jid, plugin, "{message}"),
            "error" | "critical" => error!(device, jid, plugin, "{message}"),
            _ => info!(device, jid, plugin, "{message}"),
        }
    }
}

fn descend(tree: Map, path: &[String]) -> Option<Value> {
    Value::Map(tree).descend(path.iter().map(String::as_str)).cloned()
}
