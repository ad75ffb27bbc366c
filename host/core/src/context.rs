//! What a running function can see and do.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use proxyhost_types::{Args, Error, Export, Map, Result, Value};
use tokio::sync::{Mutex, OwnedRwLockReadGuard, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use crate::catalog::Loaded;
use crate::deferred::Turn;
use crate::driver::Request;
use crate::function::{BoxFuture, Function, module_of};
use crate::grant::Grant;
use crate::overlay::Overlay;
use crate::sandbox::Sandbox;
use crate::{Call, Device, Fleet, Host, Job, PillarQuery, SyncRequest, Synced, Upstream};

/// The longest chain of functions calling functions.
const MAX_CALL_DEPTH: usize = 32;
/// A chain moves to a new task, and so to an empty stack, this often. State runs within state runs take much of one.
const CALLS_PER_TASK: usize = 4;

/// One device, as one job sees it. Once a guest is in the chain of calls, credentials here are withheld.
#[derive(Clone)]
pub struct Context {
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) device: Arc<Device>,
    pub(crate) cancel: CancellationToken,
    pub(crate) run: Arc<Run>,
    /// The functions that led here, outermost first.
    pub(crate) chain: Vec<String>,
    /// Whether one of them is occupying the driver.
    pub(crate) in_driver: bool,
    /// What that call holds, if a job asked for it.
    pub(crate) turn: Option<Turn>,
    /// The innermost guest among them.
    pub(crate) sandbox: Option<Arc<Sandbox>>,
    pub(crate) overlay: Overlay,
}

/// What all the calls of one job share.
pub(crate) struct Run {
    pub job: Option<Arc<Job>>,
    retcode: AtomicI32,
    /// Held from the job's first use of the driver, so that an upgrade waits for the whole job.
    pin: Mutex<Option<OwnedRwLockReadGuard<()>>>,
}

impl Context {
    pub(crate) fn new(
        fleet: Arc<Fleet>,
        device: Arc<Device>,
        job: Option<Arc<Job>>,
        cancel: CancellationToken,
    ) -> Self {
        let run = Arc::new(Run { job, retcode: AtomicI32::new(0), pin: Mutex::new(None) });
        let overlay = Overlay::default();
        Self {
            fleet,
            device,
            cancel,
            run,
            chain: Vec::new(),
            in_driver: false,
            turn: None,
            sandbox: None,
            overlay,
        }
    }

    pub fn id(&self) -> &str {
        &self.device.id
    }

    pub fn fleet(&self) -> &Arc<Fleet> {
        &self.fleet
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The master or its stand-in, for files and other requests. Pillar comes from [`Context::fetch_pillar`].
    pub fn upstream(&self) -> &dyn Upstream {
        &*self.fleet.upstream
    }

    /// `None` while a driver is starting or being probed.
    pub fn job(&self) -> Option<&Job> {
        self.run.job.as_deref()
    }

    /// Whether the job itself called this function, so that its return goes to a person and not into a program.
    pub fn is_jobs_own_call(&self) -> bool {
        self.chain.len() <= 1
    }

    /// Whether a plugin is among the callers.
    pub fn is_guest(&self) -> bool {
        self.sandbox.is_some()
    }

    pub fn retcode(&self) -> i32 {
        self.run.retcode.load(Ordering::Relaxed)
    }

    /// Salt's `__context__["retcode"]`.
    pub fn set_retcode(&self, code: i32) {
        self.run.retcode.store(code, Ordering::Relaxed);
    }

    /// `__opts__`. This and the other trees are cheap snapshots.
    pub fn opts(&self) -> Map {
        let mut opts = self.opts_without_pillar();
        opts.insert("pillar", self.pillar());
        opts
    }

    /// For a guest, pillar is the costly part.
    pub(crate) fn opts_without_pillar(&self) -> Map {
        let facts = self.device.facts();
        let mut opts = match &self.sandbox {
            Some(sandbox) => facts.secrets().view(&sandbox.reader).tree(&facts.opts),
            None => facts.opts.clone(),
        };
        opts.extend(&self.overlay.opts);
        opts.extend([("id", self.id()), ("proxyid", self.id())]);
        opts.extend([("proxy", self.shown_section("proxy", &facts.proxy)), ("grains", self.grains())]);
        opts
    }

    /// `__pillar__`.
    pub fn pillar(&self) -> Map {
        match &self.sandbox {
            Some(sandbox) => sandbox.pillar(&self.device.facts(), self.overlay.pillar.as_ref()),
            None => self.true_pillar(),
        }
    }

    pub(crate) fn true_pillar(&self) -> Map {
        self.overlay.pillar.as_deref().cloned().unwrap_or_else(|| self.device.facts().pillar.clone())
    }

    /// `__grains__`.
    pub fn grains(&self) -> Map {
        self.device.facts().grains.clone()
    }

    /// Compiles pillar afresh, without storing it. What the query leaves out comes from the config.
    pub async fn fetch_pillar(&self, query: PillarQuery) -> Result<Map> {
        let pillar = self.inspect_pillar(query).await?;
        self.device.check_rendered(&pillar)?;
        Ok(pillar)
    }

    /// As [`Context::fetch_pillar`], but a broken pillar is given as far as it rendered, with its `_errors`.
    pub async fn inspect_pillar(&self, mut query: PillarQuery) -> Result<Map> {
        if self.overlay.detached {
            return Ok(self.pillar());
        }
        query.pillarenv = query.pillarenv.or_else(|| Some(self.overlaid("pillarenv")?.as_str()?.to_owned()));
        self.require_set_grains("pillar").await?;
        let pillar = self.device.compile_pillar(&self.fleet, query).await?;
        Ok(match &self.sandbox {
            Some(sandbox) => sandbox.other_pillar(&self.device.facts(), &pillar),
            None => pillar,
        })
    }

    /// Compiles and stores pillar. Changed `proxy` settings, and a control id's list of devices, take effect.
    /// With `clean_cache`, a master that caches pillar compiles it afresh.
    pub async fn refresh_pillar(&self, clean_cache: bool) -> Result<()> {
        self.check_attached("refresh pillar")?;
        self.refresh_modules();
        self.device.refresh_pillar(&self.fleet, clean_cache).await
    }

    /// Reads every source of grains again. If the device cannot be asked, its last grains stay.
    pub async fn refresh_grains(&self) -> Result<()> {
        self.check_attached("refresh grains")?;
        self.refresh_modules();
        self.device.load_grains(&self.fleet).await?;
        if let Err(error) = self.ask_driver(Request::Grains).await {
            tracing::warn!(device = self.id(), "Keeping the device's last grains: {error}");
        }
        // Grains outlast this call, so they must not be made from its overlay.
        Self { overlay: Overlay::default(), ..self.clone() }.load_plugin_grains().await;
        Ok(())
    }

    /// Changes the grains that were set by hand, on disk and in memory. It does not refresh pillar.
    pub async fn edit_grains(&self, edit: impl FnOnce(&mut Map) + Send) -> Result<()> {
        self.check_attached("change grains")?;
        self.device.edit_grains(&self.fleet, edit).await
    }

    /// Whether the device answers. If it could not be opened, the error says why.
    pub async fn ping(&self) -> Result<bool> {
        Ok(self.ask_driver(Request::Ping).await?.is_truthy())
    }

    /// One round of keepalive, now, even during backoff. False if the driver has no `alive`.
    pub async fn reconnect(&self) -> Result<bool> {
        Ok(self.ask_driver(Request::Reconnect).await?.is_truthy())
    }

    /// The device's other jobs, each as published, plus `pid`.
    pub fn running(&self) -> Vec<Map> {
        let own = self.job().map(|job| &job.jid);
        let others = self.device.jobs().into_iter().filter(|job| Some(&job.jid) != own && job.is_listed());
        others.map(|job| job.describe()).collect()
    }

    /// Ends one of the device's jobs. False if it is not running.
    pub fn kill(&self, jid: &str) -> bool {
        self.device.kill(jid)
    }

    /// Fetches plugins from the file server and brings them into use. Devices in one job share the work.
    pub async fn sync(&self, request: SyncRequest) -> Result<Synced> {
        if self.in_driver {
            return Err(self.reentrant());
        }
        self.refresh_modules();
        // An upgrade would otherwise wait for this very job.
        self.unpin().await;
        let (fleet, device, jid) =
            (self.fleet.clone(), self.device.clone(), self.job().map(|job| job.jid.clone()));
        let by_hand = self.is_jobs_own_call();
        // In a task of its own, so that killing the job cannot stop an upgrade halfway.
        tokio::spawn(async move { fleet.sync(&device, jid, request, by_hand).await })
            .await
            .map_err(Error::exception)?
    }

    /// The names of the synced plugins of one form, such as `modules`.
    pub fn synced(&self, form: &str) -> Vec<String> {
        self.fleet.catalog.synced(form)
    }

    /// `__salt__[name](...)`.
    pub async fn call(&self, name: &str, args: Args) -> Result<Value> {
        self.call_kind("module", name, args).await
    }

    /// Calls a function of any kind: `module`, `proxy`, `grains` and so on.
    pub async fn call_kind(&self, kind: &str, name: &str, args: Args) -> Result<Value> {
        // A Python driver exports these like any other function, and they may return anything.
        let is_lifecycle = || !self.device.plugin().is_some_and(|driver| driver.code.is_python());
        match (kind, name.rsplit('.').next()) {
            ("proxy", Some("ping")) if is_lifecycle() => return self.ask_driver(Request::Ping).await,
            ("proxy", Some("grains")) if is_lifecycle() => return self.ask_driver(Request::Grains).await,
            _ => {}
        }
        let function = self.find(kind, name).await?;
        self.invoke(&function, args).await
    }

    /// Resolves a name. If it is the driver's, that version of the driver stays for the rest of the job.
    pub(crate) async fn find(&self, kind: &str, name: &str) -> Result<Function> {
        let (module, lists) = (module_of(name), module_of(name) == "sys" || name == "mine.valid");
        self.prepare(Some(module).filter(|_| !lists)).await;
        let function = self.resolve(kind, name)?;
        if matches!(&function, Function::Plugin(plugin, _) if plugin.code.is_driver()) && self.pin().await {
            return self.resolve(kind, name);
        }
        Ok(function)
    }

    pub(crate) async fn unpin(&self) {
        self.run.pin.lock().await.take();
    }

    /// True if the pin is new, in which case an upgrade may just have ended.
    async fn pin(&self) -> bool {
        let mut pin = self.run.pin.lock().await;
        let new = pin.is_none() && !self.in_driver;
        if new {
            *pin = Some(self.device.version_lock.clone().read_owned().await);
        }
        new
    }

    pub(crate) fn invoke<'a>(
        &'a self,
        function: &'a Function,
        mut args: Args,
    ) -> BoxFuture<'a, Result<Value>> {
        Box::pin(async move {
            let name = &function.signature().name;
            self.check_grant(function)?;
            if let Some(sandbox) = &self.sandbox {
                sandbox.check_arguments(function, &args)?;
            }
            let mut cx = self.screen(function, &mut args)?;
            let args = function.signature().bind(args)?;
            self.check_place(function)?;
            self.check_pillar_for(function).await?;
            cx.chain.push(name.clone());
            if cx.chain.len() > MAX_CALL_DEPTH {
                let (first, last) = (&cx.chain[0], cx.chain[MAX_CALL_DEPTH - 3..].join(" -> "));
                let message =
                    format!("calls are nested more than {MAX_CALL_DEPTH} deep: {first} -> ... -> {last}");
                return Err(Error::reentrant(message));
            }
            match function {
                Function::Builtin(builtin) if cx.chain.len().is_multiple_of(CALLS_PER_TASK) => {
                    let call = builtin.call;
                    let task = tokio::spawn(async move { call(&cx, args).await });
                    tokio_util::task::AbortOnDropHandle::new(task).await.map_err(Error::exception)?
                }
                Function::Builtin(builtin) => (builtin.call)(&cx, args).await,
                Function::Plugin(plugin, export) => match &export.template {
                    Some(template) => Box::pin(cx.run_with_config(plugin, export, template, args)).await,
                    None => cx.run_plugin(plugin, export, args).await,
                },
            }
        })
    }

    /// Runs a plugin's function, on the driver or in a fresh instance. `args` are bound.
    pub(crate) async fn run_plugin(&self, plugin: &Arc<Loaded>, export: &Export, args: Map) -> Result<Value> {
        let call = Call::Invoke { kind: export.kind.clone(), name: export.signature.name.clone(), args };
        self.confirm_for_timer().await?;
        if export.on_driver {
            return self.ask_driver(Request::Invoke(plugin.clone(), call)).await;
        }
        let _places = self.take_places().await;
        let Some(_admission) = self.admit().await? else { return Ok(Value::Nil) };
        let mut guest = plugin.code.guest();
        let result = guest.call(Host::new(self, plugin, false)?, call).await;
        guest.close().await;
        result
    }

    /// Waits for room for a fresh instance.
    ///
    /// A call from a guest takes no place, or callers could fill them all and wait for each other.
    /// The device's own share comes first, so that one that hangs cannot take the fleet's.
    pub(crate) async fn take_places(&self) -> Option<[SemaphorePermit<'_>; 2]> {
        if self.is_guest() {
            return None;
        }
        Some([self.device.instances.acquire().await.ok()?, self.fleet.instances.acquire().await.ok()?])
    }

    /// Checked at every depth, so a harmless built-in cannot be made to call a harmful one.
    fn check_grant(&self, function: &Function) -> Result<()> {
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let safe = match function {
            Function::Builtin(builtin) => builtin.guest_safe,
            // Plugins of one name have one grant.
            Function::Plugin(plugin, _) if plugin.name == sandbox.plugin.name => true,
            // An object of a Python driver's, such as a session, does whatever its holder asks.
            Function::Plugin(plugin, export)
                if plugin.code.is_driver() && export.signature.name != "__object__" =>
            {
                true
            }
            // Calling another plugin would borrow whatever that one has been granted.
            Function::Plugin(plugin, _) => {
                let facts = self.device.facts();
                // What all Python has, a Python caller has too.
                let as_python = plugin.code.is_python() && !sandbox.plugin.code.is_python();
                !Grant::resolve(&plugin.name, as_python, &facts.config, &facts.pillar)?.is_privileged()
            }
        };
        let name = &function.signature().name;
        if safe || sandbox.grant.lists_call(name) {
            return Ok(());
        }
        Err(sandbox.denied(&format!("call {name}"), &format!("add {name} to {}", sandbox.setting("calls"))))
    }

    pub(crate) async fn ask_driver(&self, request: Request) -> Result<Value> {
        self.check_attached("reach the device")?;
        if self.in_driver {
            return Err(self.reentrant());
        }
        self.pin().await;
        self.device.ask(Context { in_driver: true, ..self.clone() }, request).await
    }

    fn reentrant(&self) -> Error {
        Error::reentrant(format!(
            "call cycle: the driver is busy with this very call ({})",
            self.chain.join(" -> ")
        ))
    }

    /// Runs every function of kind `grains`. One that fails is logged and left out.
    pub(crate) async fn load_plugin_grains(&self) {
        let (catalog, facts) = (self.fleet.catalog.active(), self.device.facts());
        let mut grains = Map::new();
        for plugin in catalog.modules_for(facts.proxytype()) {
            if facts.disables("grains", &plugin.name) {
                continue;
            }
            for export in plugin.exports_of("grains") {
                match self.invoke(&Function::Plugin(plugin.clone(), export.clone()), Args::default()).await {
                    Ok(found) => grains.extend(found.into_map().unwrap_or_default()),
                    Err(error) => {
                        let error = facts.secrets().scrub(&error.message);
                        tracing::error!(device = self.id(), "Grains from {} failed: {error}", plugin.place);
                    }
                }
            }
        }
        self.device.update(&self.fleet, |sources| {
            sources.plugin_grains = facts.secrets().withhold_from_grains(&grains)
        });
    }
}
