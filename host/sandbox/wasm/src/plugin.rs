//! A compiled plugin: linked, checked against the contract, and asked for its manifest.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use proxyhost_net::Network;
use proxyhost_types::{Kind, Manifest};

use crate::code::Code;
use crate::environment::Nowhere;
use crate::instance::describe;

const TRANSPORTS: [&str; 7] = ["ssh", "http", "tcp", "datagram", "terminal", "netconf", "snmp"];

/// A cheap handle.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) code: Arc<Code>,
    /// Only for a plugin that needs a transport.
    pub(crate) network: Option<Arc<Network>>,
    pub(crate) manifest: Arc<Manifest>,
}

impl Plugin {
    pub(crate) async fn new(code: Code, network: &Arc<Network>) -> Result<Self> {
        let code = Arc::new(code);
        let manifest = describe(&code, Arc::new(Nowhere)).await.and_then(Manifest::from_map);
        let manifest = manifest.map_err(|error| anyhow!("its manifest cannot be read: {error}"))?;
        Self::with_manifest(code, manifest, network)
    }

    pub(crate) fn with_manifest(code: Arc<Code>, manifest: Manifest, network: &Arc<Network>) -> Result<Self> {
        check(&manifest)?;
        let network = if manifest.needs.transports.is_empty() { None } else { Some(network.clone()) };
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
        ensure!(printable(kind.as_str()) && printable(name), "a function's name is not plain text");
        ensure!(
            *kind != Kind::Module || name.contains('.'),
            "its function {name:?} lacks a module, as in pkg.{name}"
        );
        ensure!(seen.insert((kind, name)), "it defines {name} twice");
    }
    Ok(())
}
