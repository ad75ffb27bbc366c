//! Runs a `.py` file as a plugin, in the component that `proxyhost plugin setup-python` builds.

mod environment;
mod modules;
mod spares;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use proxyhost_core::{Call, Conventions, Form, Health, Host, Offering, PYTHON_RUNTIME};
use proxyhost_net::Network;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Manifest, Map, Needs, Value};
use tokio::sync::Mutex;

use self::environment::PythonEnvironment;
use self::modules::Modules;
use self::spares::Spares;
use crate::backend::Backend;
use crate::code::Code;
use crate::compile::{self, Compiler};
use crate::instance::describe;
use crate::trust::Trust;
use crate::{Guest, Plugin, engine};

/// What is granted under this name holds for each of a site's Python files, beside what it has under its own.
pub const ALL_PYTHON: &str = "all_python";

const CONVENTIONS: Conventions = Conventions {
    shared_grant: Some(ALL_PYTHON),
    needs_what_is_granted: true,
    makes_own_logins: true,
    exports_lifecycle: true,
    // An object of a driver's, such as a session, does whatever its holder asks.
    guarded_functions: &["__object__"],
    context_until_reload: Some("__python__"),
};

/// Nothing of it is started before a Python file is found.
pub struct Interpreter {
    file: PathBuf,
    compiler: Compiler,
    path: Vec<PathBuf>,
    loaded: Mutex<Option<(Stamp, Outcome)>>,
}

/// When the runtime and its signature last changed.
type Stamp = [Option<SystemTime>; 2];
type Outcome = Result<Arc<Code>, String>;

impl Interpreter {
    pub fn new(opts: &Map, compiler: Compiler) -> Result<Self> {
        let (folder, config) = (opt::PLUGINS_DIR.read(opts)?, opt::CONF_FILE.read(opts)?);
        let path = opt::PYTHON_PATH.read(opts)?;
        let path = path.iter().map(|entry| config.parent().unwrap_or(&config).join(entry)).collect();
        Ok(Self { file: folder.join(PYTHON_RUNTIME), compiler, path, loaded: Mutex::default() })
    }

    async fn code(&self, trust: &Trust) -> Result<Arc<Code>> {
        let signature = self.file.with_added_extension("sig");
        let changed = |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok();
        let stamp = [changed(&self.file), changed(&signature)];
        if stamp[0].is_none() {
            bail!(
                "it is Python, and needs the runtime: run `proxyhost plugin setup-python --plugins-dir {}`",
                self.file.parent().unwrap_or(&self.file).display()
            );
        }
        let mut loaded = self.loaded.lock().await;
        let (_, code) = match loaded.take().filter(|(known, _)| *known == stamp) {
            Some(known) => loaded.insert(known),
            None => {
                let code = async {
                    let bytes = tokio::fs::read(&self.file).await?;
                    compile::check_shape(&bytes)?;
                    trust.check(&bytes, tokio::fs::read(&signature).await.ok().as_deref())?;
                    self.compile(bytes.into()).await
                };
                loaded.insert((stamp, code.await.map_err(|error| format!("{error:#}"))))
            }
        };
        code.clone().map_err(|why| anyhow!("the Python runtime {}: {why}", self.file.display()))
    }

    /// Also leaves the native code in the cache.
    pub(crate) async fn compile(&self, bytes: Arc<[u8]>) -> Result<Arc<Code>> {
        Ok(Arc::new(Backend::new(engine::for_python()?, &self.compiler)?.code(bytes).await?))
    }

    pub async fn load(
        &self,
        name: &str,
        python: &proxyhost_core::Python,
        trust: &Trust,
        network: &Arc<Network>,
    ) -> Result<PythonPlugin> {
        let modules = Arc::new(Modules::new(name, python, self.path.clone(), trust)?);
        let code = self.code(trust).await?;
        let mut described = describe(&code, Arc::new(PythonEnvironment::new(modules.clone(), None))).await?;
        if let Some(error) = described.read::<String>("error")? {
            bail!(
                "{}",
                error.chars().take(1000).map(|c| if c.is_control() { ' ' } else { c }).collect::<String>()
            );
        }
        let is_driver = described.take("driver")?;
        let spares = if described.take("unloads")? { Some(Arc::default()) } else { None };
        let kind = if modules.form() == Some(Form::States) { Kind::State } else { Kind::Module };
        let offering = Offering { kind, modules: described.take("may_offer")? };
        let needs = Needs { transports: vec!["http".into()], calls: vec!["*".into()], ..Needs::default() };
        let plugin =
            Plugin::with_manifest(code, Manifest { needs, ..Manifest::from_map(described)? }, network)?;
        Ok(PythonPlugin { plugin, modules, is_driver, offering, spares })
    }
}

pub struct PythonPlugin {
    plugin: Plugin,
    modules: Arc<Modules>,
    is_driver: bool,
    offering: Offering,
    /// Only if an interpreter unloads the module after each call.
    spares: Option<Arc<Spares>>,
}

impl proxyhost_core::Plugin for PythonPlugin {
    fn manifest(&self) -> &Manifest {
        self.plugin.manifest()
    }

    fn is_driver(&self) -> bool {
        self.is_driver
    }

    fn conventions(&self) -> Conventions {
        CONVENTIONS
    }

    fn may_offer(&self) -> Option<&Offering> {
        if self.offering.modules.is_empty() { None } else { Some(&self.offering) }
    }

    fn guest(&self) -> Box<dyn proxyhost_core::Guest> {
        let guest = Guest::new(self.plugin.clone(), None);
        Box::new(PythonGuest {
            guest,
            modules: self.modules.clone(),
            spares: self.spares.clone(),
            served: None,
        })
    }
}

struct PythonGuest {
    guest: Guest,
    modules: Arc<Modules>,
    spares: Option<Arc<Spares>>,
    /// The device, once a call for it has ended well.
    served: Option<String>,
}

#[async_trait]
impl proxyhost_core::Guest for PythonGuest {
    async fn call(&mut self, host: Arc<dyn Host>, call: Call) -> proxyhost_types::Result<Value> {
        let device = host.device_id().to_owned();
        if self.guest.health() == Health::Gone
            && let Some(spare) = self.spares.as_ref().and_then(|spares| spares.take(&device))
        {
            self.guest = spare;
        }
        self.served = None;
        let env = Arc::new(PythonEnvironment::new(self.modules.clone(), Some(host)));
        let value = self.guest.run(env, call).await?;
        self.served = Some(device);
        Ok(value)
    }

    fn health(&self) -> Health {
        self.guest.health()
    }

    async fn admit(&mut self) -> proxyhost_types::Result<Box<dyn Send + Sync>> {
        self.guest.admit().await
    }

    fn stand(&mut self) -> proxyhost_types::Result<()> {
        self.guest.stand()
    }

    fn rest(&mut self) {
        self.guest.rest();
    }

    fn discard(&mut self) {
        self.guest.discard();
    }

    async fn close(&mut self) {
        if let (Some(spares), Some(device)) = (&self.spares, self.served.take())
            && self.guest.renew().await
        {
            let blank = Guest::new(self.guest.plugin().clone(), None);
            return spares.keep(device, std::mem::replace(&mut self.guest, blank));
        }
        self.guest.close().await;
    }
}
