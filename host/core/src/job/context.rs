//! What a running function is handed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_types::sharing::weight_of_value;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};
use tokio_util::sync::CancellationToken;

use super::call;
use super::chain::{Chain, Run};
use super::load::Job;
use super::minion::Minion;
use super::process::Process;
use super::view::{DriverLine, Entries, Files, Freshness, Functions, Sight, Transfers};
use crate::catalog::Loaded;
use crate::config::{LARGE_DATA, Overlay};
use crate::deferred::{Deferred, Probe};
use crate::device::Device;
use crate::policy::Sandbox;
use crate::upstream::Upstream;

/// One device, as one job sees it. Once a guest is in the chain of calls, credentials here are withheld.
///
/// It has only what most functions need. The rest is in the views that it leads to.
#[derive(Clone)]
pub struct Context {
    minion: Arc<Minion>,
    cancel: CancellationToken,
    run: Arc<Run>,
    chain: Chain,
    overlay: Overlay,
}

impl Context {
    pub(crate) fn new(minion: &Arc<Minion>, job: Option<Arc<Job>>, cancel: CancellationToken) -> Self {
        Self {
            minion: minion.clone(),
            cancel,
            run: Arc::new(Run::new(job)),
            chain: Chain::default(),
            overlay: Overlay::default(),
        }
    }

    /// For work that no job asked for. It ends when the device stops.
    pub(crate) fn without_job(minion: &Arc<Minion>) -> Self {
        Self::new(minion, None, minion.device().stop().clone())
    }

    // Who is calling, and on which device.

    pub fn id(&self) -> &str {
        self.minion.id()
    }

    pub fn minion(&self) -> &Arc<Minion> {
        &self.minion
    }

    pub fn device(&self) -> &Arc<Device> {
        self.minion.device()
    }

    pub fn process(&self) -> &Process {
        self.minion.process()
    }

    /// The master or its stand-in, for files and other requests. Pillar comes from [`Context::facts`].
    pub fn upstream(&self) -> &dyn Upstream {
        self.process().upstream()
    }

    /// The folder of what the device has saved.
    pub fn saved_dir(&self) -> std::path::PathBuf {
        self.device().store().saved_dir()
    }

    /// `None` while a driver is starting or being probed.
    pub fn job(&self) -> Option<&Job> {
        self.run.job().map(Arc::as_ref)
    }

    /// Whether the job itself called this function, so that its return goes to a person and not into a program.
    pub fn is_jobs_own_call(&self) -> bool {
        self.chain.names.len() <= 1
    }

    /// Whether a plugin is among the callers.
    pub fn is_guest(&self) -> bool {
        self.chain.sandbox.is_some()
    }

    /// Whether the running function's arguments are those of a command line, which no template, plugin or saved
    /// schedule has put together.
    pub fn is_from_command_line(&self) -> bool {
        self.chain.names.len() == 1 && !self.is_guest() && self.job().is_some_and(|job| !job.is_scheduled())
    }

    /// The file on this machine that a caller has asked the running plugin to write.
    pub fn named_output(&self) -> Option<&str> {
        self.chain.output.as_deref()
    }

    /// The device's other jobs, each as published, plus `pid`.
    pub fn other_jobs(&self) -> Vec<Map> {
        let own = self.job().map(|job| &job.jid);
        let others =
            self.minion.running().jobs().into_iter().filter(|job| Some(&job.jid) != own && job.is_listed());
        others.map(|job| job.describe()).collect()
    }

    pub(crate) fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    pub(crate) fn run(&self) -> &Run {
        &self.run
    }

    pub(crate) fn chain(&self) -> &Chain {
        &self.chain
    }

    pub(crate) fn overlay(&self) -> &Overlay {
        &self.overlay
    }

    // Salt's dunders.

    pub fn retcode(&self) -> i32 {
        self.run.retcode()
    }

    /// Salt's `__context__["retcode"]`.
    pub fn set_retcode(&self, code: i32) {
        self.run.set_retcode(code);
    }

    /// `__opts__`. This and the other trees are cheap snapshots.
    pub fn opts(&self) -> Map {
        self.sight().opts()
    }

    /// `__pillar__`.
    pub fn pillar(&self) -> Map {
        self.sight().pillar()
    }

    /// `__grains__`.
    pub fn grains(&self) -> Map {
        self.device().grains()
    }

    /// An option as an overlay sets it, if one does.
    pub fn overlaid(&self, key: &str) -> Option<&Value> {
        self.overlay.opts.get(key)
    }

    /// The text, with the device's credentials masked.
    pub fn scrub(&self, text: &str) -> String {
        self.device().store().scrub(text)
    }

    /// As [`Sight::conceal`], and on another thread for a large return, such as a backup.
    pub(crate) async fn conceal(&self, plugin: &Arc<Loaded>, load: Value) -> Result<Value> {
        if weight_of_value(&load) <= LARGE_DATA {
            return self.sight().conceal(plugin, &load);
        }
        let (cx, plugin) = (self.clone(), plugin.clone());
        Box::pin(proxyhost_fair::compute(self.id(), move || cx.sight().conceal(&plugin, &load))).await?
    }

    /// `__salt__[name](...)`.
    pub async fn call(&self, name: &str, args: Args) -> Result<Value> {
        self.call_kind(&Kind::Module, name, args).await
    }

    pub async fn call_kind(&self, kind: &Kind, name: &str, args: Args) -> Result<Value> {
        call::by_name(self, kind, name, args).await
    }

    /// Calls an execution function with a config that has been rendered already, and must not be again.
    pub async fn call_with_rendered(&self, name: &str, args: Args) -> Result<Value> {
        call::with_rendered(self, name, args).await
    }

    /// Asks each plugin that may offer `module`, or with `None` every one, what it has for this device.
    ///
    /// A call does this by itself. It is for whoever looks a function up without calling it.
    pub async fn prepare(&self, module: Option<&str>) {
        call::prepare(self, module).await;
    }

    // The views.

    /// The device's data, as the caller may see it.
    pub fn sight(&self) -> Sight<'_> {
        Sight::new(self.device(), self.chain.sandbox.as_deref(), &self.overlay)
    }

    /// The functions that the device has.
    pub fn functions(&self) -> Functions<'_> {
        let process = self.process();
        Functions::new(self.device(), process.catalog(), process.builtins(), &self.chain, &self.overlay)
    }

    pub fn files(&self) -> Files<'_> {
        Files::new(self.upstream(), self.id(), self.run.job(), self.sight())
    }

    /// Fetching pillar and grains, and making sure of them.
    pub fn facts(&self) -> Freshness<'_> {
        Freshness::new(self)
    }

    /// The schedule and the beacons.
    pub fn agenda(&self) -> Entries<'_> {
        Entries::new(self.minion.agenda(), self.deferred(), self.sight(), &self.overlay)
    }

    pub fn deferred(&self) -> Deferred<'_> {
        let Chain { sandbox, turn, in_driver, .. } = &self.chain;
        let plugin = sandbox.as_deref().map(Sandbox::plugin);
        Deferred::new(self.minion.records(), &self.overlay, plugin, turn.as_ref(), *in_driver, self)
    }

    pub fn driver(&self) -> DriverLine<'_> {
        DriverLine::new(self)
    }

    /// Transfers of files with the device, or with the server of a `login` that the caller has given.
    pub async fn transfers(&self, login: Option<Map>) -> Result<Transfers<'_>> {
        Transfers::new(self, login).await
    }

    /// A local file that a plugin may read because its caller named it, as it may the file of a template parameter.
    pub fn file_among_arguments(&self, path: &str) -> Result<PathBuf> {
        if !Path::new(path).is_absolute() {
            return Err(Error::execution(format!("Path '{path}' is not absolute")));
        }
        if self.is_guest() && !self.chain.was_given(path) {
            return Err(Error::denied(
                "a plugin may only read a local file that a job or a state has named to it; use a salt:// file",
            ));
        }
        Ok(path.into())
    }

    // Contexts for the calls beneath this one.

    /// This context, with `opts` laid over its options.
    pub fn with_opts(&self, opts: Map) -> Self {
        self.clone().with_overlay(|overlay| overlay.opts.extend(opts))
    }

    /// This context, with `pillar` in place of the device's.
    pub fn with_pillar(&self, pillar: Map) -> Self {
        self.clone().with_overlay(|overlay| overlay.pillar = Some(Arc::new(pillar)))
    }

    /// This context, for calls that run beside the job's others. Their return code is not the job's.
    pub fn branch(&self) -> Self {
        Self { run: Arc::new(self.run.branch()), ..self.clone() }
    }

    /// This context, for clearing up after a job that may have been killed.
    pub fn outlasting(&self) -> Self {
        Self { cancel: CancellationToken::new(), ..self.clone() }
    }

    /// See [`Overlay::detached`].
    pub(crate) fn detached(self) -> Self {
        self.with_overlay(|overlay| overlay.detached = true)
    }

    pub(crate) fn with_overlay(mut self, change: impl FnOnce(&mut Overlay)) -> Self {
        change(&mut self.overlay);
        self
    }

    pub(crate) fn with_chain(mut self, change: impl FnOnce(&mut Chain)) -> Self {
        change(&mut self.chain);
        self
    }
}

#[async_trait]
impl Probe for Context {
    async fn ping(&self) -> Result<bool> {
        self.driver().ping().await
    }
}
