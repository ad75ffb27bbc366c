//! The plugins that stand around a job: matchers before it, executors about it and returners after it.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Export, Map, Result, Value};
use tokio_util::sync::CancellationToken;
use tracing::error;

use crate::catalog::Loaded;
use crate::function::Function;
use crate::{Context, Device, Fleet, Job, Return};

impl Context {
    /// Finds a plugin's function, such as the beacon `watch.beacon`. A bundled plugin is loaded on first use.
    pub(crate) async fn find_extension(&self, kind: &str, name: &str) -> Result<(Arc<Loaded>, Arc<Export>)> {
        if let Ok(Function::Plugin(plugin, export)) = self.resolve(kind, name) {
            return Ok((plugin, export));
        }
        if !self.device.facts().allows(kind, name, None) {
            return Err(Error::unavailable(format!("the config turns the {kind} function '{name}' off")));
        }
        let plugin = self.fleet.catalog.bundled_extension(crate::function::module_of(name)).await;
        let found = plugin.and_then(|plugin| Some((plugin.clone(), plugin.export(kind, name)?.clone())));
        found.ok_or_else(|| Error::unavailable(format!("no plugin offers the {kind} function '{name}'")))
    }

    pub async fn call_extension(&self, kind: &str, name: &str, args: Args) -> Result<Value> {
        let (plugin, export) = self.find_extension(kind, name).await?;
        self.invoke(&Function::Plugin(plugin, export), args).await
    }

    async fn call_returner(&self, name: &str, load: &Map) -> Result<Value> {
        let (plugin, export) = self.find_extension("returner", &format!("{name}.returner")).await?;
        let args = Args::new([self.conceal(&plugin, &load.clone().into())?]);
        self.with_masks().invoke(&Function::Plugin(plugin, export), args).await
    }

    /// The functions of a kind such as `beacon`, the bundled plugins' included.
    pub async fn extensions(&self, kind: &str) -> Vec<proxyhost_types::Signature> {
        let mut found = self.functions(kind);
        for plugin in self.fleet.catalog.bundled_extensions().await {
            let new = |export: &&Arc<Export>| found.iter().all(|known| known.name != export.signature.name);
            found.extend(
                plugin
                    .exports_of(kind)
                    .filter(new)
                    .map(|export| export.signature.clone())
                    .collect::<Vec<_>>(),
            );
        }
        let facts = self.device.facts();
        found.retain(|signature| facts.allows(kind, &signature.name, None));
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found
    }

    /// Runs the job's executors up to `direct_call`. `None` means that the function is now to be called.
    pub(crate) async fn run_executors(&self, job: &Job, function: &str) -> Result<Option<Value>> {
        if job.is_urgent() || job.is_scheduled() {
            return Ok(None);
        }
        let mut chosen = job.load.get("module_executors").filter(|names| names.is_truthy()).cloned();
        if chosen.is_none()
            && self.device.plugin().is_some_and(|driver| driver.export("proxy", "module_executors").is_some())
        {
            chosen = self
                .call_kind("proxy", "module_executors", Args::default())
                .await
                .ok()
                .filter(Value::is_truthy);
        }
        let Some(chosen) = chosen.or_else(|| opt::MODULE_EXECUTORS.given(&self.device.facts().opts).cloned())
        else {
            return Ok(None);
        };
        if !matches!(chosen, Value::Str(_) | Value::List(_)) || !chosen.is_truthy() {
            return Err(Error::invocation(format!(
                "Wrong executors specification: {chosen}. String or non-empty list expected"
            )));
        }
        for name in names(&chosen) {
            if name == "direct_call" {
                return Ok(None);
            }
            let found = self.find_extension("executor", &format!("{name}.execute")).await;
            let (plugin, export) =
                found.map_err(|_| Error::invocation(format!("Executor '{name}' is not available")))?;
            let args = Args::new([function.into(), self.conceal(&plugin, &job.load.clone().into())?]);
            let answer = self.with_masks().invoke(&Function::Plugin(plugin, export), args).await?;
            let mut answer = answer.into_map().unwrap_or_default();
            // The host waits, so that 10,000 delayed jobs hold no instances.
            tokio::time::sleep(answer.read::<Duration>("delay")?.unwrap_or_default()).await;
            if let Some(value) = answer.remove("return") {
                return Ok(Some(value));
            }
        }
        // As in Salt, a list without `direct_call` never runs the function.
        Ok(Some(Value::Nil))
    }
}

impl Fleet {
    /// The return and the returners for [`Fleet::pass_on`], unless no plugin is listening.
    pub(crate) fn copy_for_plugins(&self, device: &Device, job: &Job, ret: &Return) -> Option<(Map, Value)> {
        let facts = device.facts();
        let common = opt::RETURN.given(&facts.opts).filter(|_| !job.is_urgent());
        let returners: Value =
            job.load.get("ret").into_iter().chain(common).filter(|names| names.is_truthy()).collect();
        (returners.is_truthy() || (device.has_engines() && !job.is_urgent()))
            .then(|| (ret.clone().into_load(job), returners))
    }

    /// Gives a return to the device's engines and to each returner. One that fails stops no other.
    pub(crate) async fn pass_on(
        self: &Arc<Self>,
        device: &Arc<Device>,
        job: &Job,
        mut load: Map,
        returners: &Value,
    ) {
        load.insert("id", &device.id);
        load.extend(
            ["ret_config", "ret_kwargs"].into_iter().filter_map(|key| Some((key, job.load.get(key)?))),
        );
        device.fire_local(&format!("salt/job/{}/ret/{}", job.jid, device.id), &load.clone().into());
        for name in names(returners) {
            // The returns of a device that is stopping still count.
            let cx = Context::new(self.clone(), device.clone(), None, CancellationToken::new());
            if let Err(error) = cx.call_returner(&name, &load).await {
                let cause = cx.scrub(&error.message);
                error!(device = device.id, jid = job.jid, "The returner {name} failed: {cause}");
            }
        }
    }

    /// The matcher plugin's function for a job's target type. Only a plugin from a file can replace one of Salt's.
    pub(crate) fn matcher_for(&self, job: &Job) -> Option<String> {
        let module = format!("{}_match", job.tgt_type());
        let name = format!("{module}.match");
        (self.catalog.active().offers_function("matcher", &name) || self.catalog.is_bundled(&module))
            .then_some(name)
    }

    /// A matcher that fails matches nothing.
    pub(crate) async fn asks_for(self: &Arc<Self>, matcher: &str, device: &Arc<Device>, job: &Job) -> bool {
        let cx = Context::new(self.clone(), device.clone(), None, device.stop.clone());
        let answer = cx.call_extension("matcher", matcher, Args::new(job.load.get("tgt"))).await;
        answer
            .inspect_err(|why| error!(device = device.id, jid = job.jid, "{matcher} failed: {why}"))
            .is_ok_and(|it| it.is_truthy())
    }
}

/// Each name once, from lists and comma-separated text.
fn names(value: &Value) -> IndexSet<String> {
    match value {
        Value::List(items) => items.iter().flat_map(names).collect(),
        other => other
            .to_string()
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect(),
    }
}
