//! A compiled plugin: linked, checked against the contract, and asked for its manifest.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use proxyhost_net::Network;
use proxyhost_types::{Manifest, Map};
use wasmtime::component::{Component, InstancePre, Linker};

use crate::bindings::{functions, lifecycle};
use crate::engine::Ticker;
use crate::environment::Nowhere;
use crate::imports::{State, unpack};
use crate::instance::Instance;
use crate::limits::supervise;
use crate::{Environment, Guest};

const FUNCTIONS: &str = "proxyhost:plugin/functions@1.0.0";
const LIFECYCLE: &str = "proxyhost:plugin/lifecycle@1.0.0";
const TRANSPORTS: [&str; 7] = ["ssh", "http", "tcp", "datagram", "terminal", "netconf", "snmp"];

/// A cheap handle.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) code: Arc<Code>,
    /// Only for a plugin that needs a transport.
    pub(crate) network: Option<Arc<Network>>,
    manifest: Arc<Manifest>,
}

pub(crate) struct Code {
    pub pre: InstancePre<State>,
    pub functions: functions::GuestIndices,
    pub lifecycle: Option<lifecycle::GuestIndices>,
    pub uses_wasi: bool,
    pub ticker: Arc<Ticker>,
}

impl Code {
    pub fn link(component: &Component, linker: &Linker<State>, ticker: Arc<Ticker>) -> Result<Self> {
        let is_driver = exports(component, LIFECYCLE, &["init", "shutdown", "alive", "ping", "grains"])?;
        let is_plugin = exports(component, FUNCTIONS, &["describe", "invoke"])?;
        ensure!(is_plugin, "it is a component, but not a proxyhost plugin: it does not export {FUNCTIONS}");
        let pre = linker
            .instantiate_pre(component)
            .map_err(|error| anyhow!("it needs an import that this release does not offer: {error:#}"))?;
        let shape = component.component_type();
        Ok(Self {
            functions: functions::GuestIndices::new(&pre)?,
            lifecycle: is_driver.then(|| lifecycle::GuestIndices::new(&pre)).transpose()?,
            uses_wasi: shape.imports(component.engine()).any(|(name, _)| name.starts_with("wasi:")),
            pre,
            ticker,
        })
    }

    pub async fn describe(&self, env: Arc<dyn Environment>) -> proxyhost_types::Result<Map> {
        let describe = async { Instance::new(self, &env, None, Arc::default()).await?.describe(&env).await };
        unpack(&supervise(describe, &self.ticker, &*env).await?, &*env)
    }
}

/// Whether the component exports an interface. One that lacks some of its functions is an error.
fn exports(component: &Component, interface: &str, functions: &[&str]) -> Result<bool> {
    let Some(index) = component.get_export_index(None, interface) else { return Ok(false) };
    let absent = functions.iter().filter(|name| component.get_export_index(Some(&index), **name).is_none());
    let missing: Vec<_> = absent.map(|name| format!("{name}()")).collect();
    ensure!(missing.is_empty(), "it is missing {} of {interface}", missing.join(", "));
    Ok(true)
}

impl Plugin {
    pub(crate) async fn new(code: Code, network: &Arc<Network>) -> Result<Self> {
        let manifest = code.describe(Arc::new(Nowhere)).await.and_then(Manifest::from_map);
        let manifest = manifest.map_err(|error| anyhow!("its manifest cannot be read: {error}"))?;
        Self::with_manifest(Arc::new(code), manifest, network)
    }

    pub(crate) fn with_manifest(code: Arc<Code>, manifest: Manifest, network: &Arc<Network>) -> Result<Self> {
        check(&manifest)?;
        let network = (!manifest.needs.transports.is_empty()).then(|| network.clone());
        Ok(Self { code, network, manifest: Arc::new(manifest) })
    }
}

fn check(manifest: &Manifest) -> Result<()> {
    if let Some(unknown) = manifest.needs.transports.iter().find(|name| !TRANSPORTS.contains(&name.as_str()))
    {
        bail!("it needs the transport {unknown:?}, and this release offers only {}", TRANSPORTS.join(", "));
    }
    // These reach logs and terminals.
    let printable = |text: &str| text.len() <= 200 && !text.contains(char::is_control);
    let labels = [&manifest.name, &manifest.version].into_iter().chain(&manifest.proxytypes);
    ensure!(labels.map(String::as_str).all(printable), "its name, version or proxytypes are not plain text");
    let mut seen = HashSet::new();
    for export in &manifest.functions {
        let (kind, name) = (&export.kind, &export.signature.name);
        ensure!(printable(kind) && printable(name), "a function's name is not plain text");
        ensure!(
            kind != "module" || name.contains('.'),
            "its function {name:?} lacks a module, as in pkg.{name}"
        );
        ensure!(seen.insert((kind, name)), "it defines {name} twice");
    }
    Ok(())
}

impl proxyhost_core::Plugin for Plugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn is_driver(&self) -> bool {
        self.code.lifecycle.is_some()
    }

    fn guest(&self) -> Box<dyn proxyhost_core::Guest> {
        Box::new(Guest::new(self.clone(), None))
    }
}
