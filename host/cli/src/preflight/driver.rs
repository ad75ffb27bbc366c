//! Finds the driver of a proxytype, and asks it about settings without letting it reach a device.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use proxyhost_core::{Call, Fleet, Plugin as _, Source, withhold};
use proxyhost_options as opt;
use proxyhost_types::{Args, Code, Error, Map, Result, Value, map};
use proxyhost_wasm::{Environment, Guest, Plugin, Runtime, Tree};

use crate::boot::roots;
use crate::plugin::{bundled_source, is_bundled_row, signature_path};

/// The driver that the fleet will use. `None` if there is none, or if it has no manifest to read here: a Python
/// module, or a file that comes from `salt://`.
pub async fn find(fleet: &Fleet, opts: &Map, proxytype: &str) -> Option<Plugin> {
    if is_in_file_roots(opts, proxytype) {
        return None;
    }
    // Unlike a lasting host's, this runtime compiles a bundled driver in a moment.
    let runtime = Runtime::new(opts, false).ok()?;
    for row in fleet.plugin_report() {
        if is_bundled_row(&row) || row.get("driver") != Some(&Value::Bool(true)) {
            continue;
        }
        let text = |key| row.get(key).and_then(Value::as_str).unwrap_or_default();
        let plugin = load(&runtime, text("name"), Path::new(text("file"))).await;
        let claims = |plugin: &Plugin| plugin.manifest().proxytypes.iter().any(|name| name == proxytype);
        if text("name") == proxytype || plugin.as_ref().is_some_and(claims) {
            return plugin;
        }
    }
    let plugin = runtime.plugin(bundled_source(proxytype)?).await.ok();
    plugin.filter(Plugin::is_driver)
}

/// Such a file is synced when the device starts, and then outranks every other.
fn is_in_file_roots(opts: &Map, proxytype: &str) -> bool {
    let names = [format!("{proxytype}.wasm"), format!("{proxytype}.py"), proxytype.to_owned()];
    let has_it = |root: &Path| names.iter().any(|name| root.join("_proxy").join(name).exists());
    roots(opts, opt::FILE_ROOTS).iter().any(|root| has_it(root))
}

async fn load(runtime: &Runtime, name: &str, file: &Path) -> Option<Plugin> {
    let source = Source::new(name, fs::read(file).ok()?, fs::read(signature_path(file)).ok());
    runtime.plugin(source).await.ok()
}

/// The driver's own words, if it refuses these settings outright.
///
/// A refusal counts only if the driver had asked the host for nothing, since it would then refuse at every start.
pub async fn refusal(plugin: &Plugin, settings: &Map) -> Option<String> {
    let manifest = plugin.manifest();
    // A driver reads its folders without asking.
    if !manifest.needs.folders.is_empty() {
        return None;
    }
    let shown =
        withhold(&manifest.name, &map! { "proxy" => settings.clone() }).remove("proxy")?.into_map()?;
    let host = Arc::new(EmptyHost::default());
    let error = Guest::new(plugin.clone(), None).run(host.clone(), Call::Init(shown)).await.err()?;
    if error.code != Code::Invocation || host.was_asked.load(Ordering::Relaxed) {
        return None;
    }
    Some(error.message)
}

/// It gives a driver nothing, and notes that the driver wanted something.
#[derive(Default)]
struct EmptyHost {
    was_asked: AtomicBool,
}

impl EmptyHost {
    fn refuse<T>(&self) -> Result<T> {
        self.was_asked.store(true, Ordering::Relaxed);
        Err(Error::denied("the device has not started"))
    }
}

#[async_trait]
impl Environment for EmptyHost {
    async fn call(&self, _kind: String, _name: String, _args: Args) -> Result<Value> {
        self.refuse()
    }

    fn lookup(&self, _tree: Tree, _path: &[String]) -> Option<Value> {
        self.refuse().ok()
    }

    fn set_context(&self, _key: &str, _packed: Option<Vec<u8>>) -> Result<()> {
        self.refuse()
    }

    fn endpoint(&self, _transport: &str, _name: &str) -> Result<Map> {
        self.refuse()
    }

    fn secret(&self, _name: &str) -> Result<String> {
        self.refuse()
    }
}
