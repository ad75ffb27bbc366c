//! What exists: the built-ins, the manifests of plugins, and what the site's Python defines.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::future::join_all;
use proxyhost_core::{Builtin, Form, Plugin as _, Source};
use proxyhost_types::{Kind, Map, Signature};
use proxyhost_wasm::{Plugin, Runtime};

use crate::files::{self, File};
use crate::report::{Level, Report};

const MAX_PLUGIN_BYTES: u64 = 128 << 20;

pub struct Function {
    /// A Python function's is not read.
    pub signature: Option<Signature>,
    /// Whether a plugin may call it without a grant.
    pub open: bool,
}

/// The built-ins, one plugin, or one Python file.
#[derive(Default)]
pub struct Provider {
    /// Its file's stem; empty for the built-ins.
    pub name: String,
    pub is_driver: bool,
    /// As in a manifest.
    pub proxytypes: Vec<String>,
    /// By kind and name. `module.*` stands for functions that cannot be listed. Those of `__proxy__` have no module.
    pub functions: BTreeMap<(Kind, String), Function>,
    pub code: Option<Plugin>,
}

impl Provider {
    fn of_plugin(name: &str, plugin: Plugin) -> Self {
        let manifest = plugin.manifest();
        let functions = manifest.functions.iter().map(|export| {
            let function = Function { signature: Some(export.signature.clone()), open: true };
            ((export.kind.clone(), export.signature.name.clone()), function)
        });
        Self {
            name: name.into(),
            is_driver: plugin.is_driver(),
            proxytypes: manifest.proxytypes.clone(),
            functions: functions.collect(),
            code: Some(plugin),
        }
    }

    /// Whether a device of this type has its functions.
    pub fn serves(&self, proxytype: &str) -> bool {
        let named = self.proxytypes.iter().any(|name| name == proxytype || (name == "*" && !self.is_driver));
        named || if self.is_driver { self.name == proxytype } else { self.proxytypes.is_empty() }
    }

    /// A beacon, an engine, a returner or an executor is named without its hook.
    pub fn function(&self, kind: &Kind, name: &str) -> Option<&Function> {
        let (module, bare) = name.split_once('.').unwrap_or((name, ""));
        let get = |name: String| self.functions.get(&(kind.clone(), name));
        match kind {
            Kind::Module | Kind::State => get(name.into()).or_else(|| get(format!("{module}.*"))),
            Kind::Proxy if self.serves(module) => get(bare.into()).or_else(|| get("*".into())),
            Kind::Proxy => None,
            _ => self.in_module(kind, name).next().map(|(_, function)| function),
        }
    }

    pub fn in_module<'a>(
        &'a self,
        kind: &Kind,
        module: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Function)> {
        // In ASCII, a slash follows the full stop.
        let range = (kind.clone(), format!("{module}."))..(kind.clone(), format!("{module}/"));
        self.functions.range(range).map(|((_, name), function)| (&**name, function))
    }
}

pub struct Known {
    /// In rising precedence.
    pub providers: Vec<Provider>,
    runtime: Arc<Runtime>,
}

impl Known {
    /// What is in the binary.
    pub async fn new(opts: Map) -> Result<Self> {
        let runtime = Runtime::new(&opts, false)?;
        let modules = proxyhost_builtins::all().into_iter().chain(proxyhost_states::functions());
        let states = proxyhost_states::states().into_iter().map(|builtin| (&Kind::State, builtin));
        let entry = |(kind, Builtin { signature, guest_safe, .. }): (&Kind, Builtin)| {
            (
                (kind.clone(), signature.name.clone()),
                Function { signature: Some(signature), open: guest_safe },
            )
        };
        let functions = modules.map(|builtin| (&Kind::Module, builtin)).chain(states).map(entry).collect();
        let mut providers = vec![Provider { functions, ..Provider::default() }];
        let load = async |&(name, bytes): &(&str, &[u8])| {
            let source = Source { bundled: true, ..Source::new(name, bytes, None) };
            let plugin = runtime.plugin(source).await.with_context(|| format!("bundled {name}.wasm"))?;
            anyhow::Ok(Provider::of_plugin(name, plugin))
        };
        for provider in join_all(proxyhost_wasm::bundled().iter().map(load)).await {
            providers.push(provider?);
        }
        Ok(Self { providers, runtime })
    }

    /// Adds the plugins of the folder, and then those that would be synced.
    pub async fn add_plugins(&mut self, folder: &Path, served: &[File], report: &mut Report) {
        let synced = served.iter().filter_map(|file| {
            let (form, rest) = file.form()?;
            Form::named(form)?;
            Some(File { path: file.path.clone(), name: rest.replace('/', ".") })
        });
        for file in files::in_folder(folder).into_iter().chain(synced) {
            if file.name == proxyhost_core::PYTHON_RUNTIME {
                continue;
            }
            let Some(name) = file.name.strip_suffix(".wasm") else {
                continue;
            };
            report.files_read += 1;
            match self.load(name, &file.path).await {
                Ok(plugin) => self.add(Provider::of_plugin(name, plugin)),
                Err(why) => {
                    let (problem, remedy) =
                        (format!("It does not load: {why:#}"), "Replace or remove the file.");
                    report.add(Level::Blocker, &file.at(None), ("plugin", name), problem, remedy);
                }
            }
        }
    }

    /// A driver replaces any of its name.
    pub fn add(&mut self, provider: Provider) {
        self.providers.retain(|old| !(provider.is_driver && old.is_driver && old.name == provider.name));
        self.providers.push(provider);
    }

    async fn load(&self, name: &str, path: &Path) -> Result<Plugin> {
        let bytes = files::read(path, MAX_PLUGIN_BYTES)?;
        let signature = Some(path.with_added_extension("sig")).filter(|path| path.is_file());
        let signature = signature.map(|path| files::read(&path, 1 << 20)).transpose()?;
        self.runtime.plugin(Source::new(name, bytes, signature)).await
    }

    pub fn driver(&self, proxytype: &str) -> Option<&Provider> {
        self.providers.iter().rev().find(|it| it.is_driver && it.serves(proxytype))
    }
}
