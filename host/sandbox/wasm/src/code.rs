//! A component that is linked, and has the exports of a plugin.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use wasmtime::component::{Component, InstancePre, Linker};

use crate::bindings::{functions, lifecycle};
use crate::engine::Ticker;
use crate::imports::State;

const FUNCTIONS: &str = "proxyhost:plugin/functions@1.0.0";
const LIFECYCLE: &str = "proxyhost:plugin/lifecycle@1.0.0";

pub(crate) struct Code {
    pub pre: InstancePre<State>,
    pub functions: functions::GuestIndices,
    pub lifecycle: Option<lifecycle::GuestIndices>,
    pub uses_wasi: bool,
    pub ticker: Arc<Ticker>,
    /// How much of the [room](crate::room) an instance takes.
    pub places: u32,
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
            lifecycle: if is_driver { Some(lifecycle::GuestIndices::new(&pre)?) } else { None },
            uses_wasi: shape.imports(component.engine()).any(|(name, _)| name.starts_with("wasi:")),
            // An image that instances share splits their memory into twice as many mappings.
            places: if component.engine().get_memory_init_cow() { 2 } else { 1 },
            pre,
            ticker,
        })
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
