//! Runs the guards of a call that was cut short, before the driver does anything else.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Args, Code, Error, Result, Value, list, map};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::Driver;
use crate::deferred::{Exposure, Holdings, PREFIX, Turn};
use crate::execute::for_each_function;
use crate::{Call, Context, Health, Job, Return};

/// The longest that the guards of one call may take together.
pub(crate) const UNDO_TIME: Duration = Duration::from_secs(3600);
/// How often a guard's function is called while the plugin's limits keep stopping it.
const MAX_TRIES: usize = 20;
const STAYS_SAVED: &str = "The undo stays saved, for a running host or the next change to this device.";

impl Driver {
    /// Gives what the user is to be told. `is_heard` says whether the job can still pass that on.
    pub(super) async fn undo(&mut self, holdings: Holdings, is_heard: impl Fn() -> bool) -> String {
        let _exposure = Exposure::new(&self.fleet, &self.device.id);
        let Some(plugin) = self.session.as_ref().map(|session| session.plugin.name.clone()) else {
            return STAYS_SAVED.to_owned();
        };
        let guards: Vec<_> =
            holdings.guards.iter().map(|guard| (guard.name.clone(), guard.function.clone())).collect();
        let (turn, deadline) = (Turn::new(holdings), Instant::now() + UNDO_TIME);
        let mut comments = Vec::new();
        for (name, function) in guards.into_iter().rev() {
            // The function of a later guard may have settled this one too.
            if !turn.is_guarding(&name).await {
                continue;
            }
            let job = Arc::new(self.job_for(&plugin, &name, &function));
            let outcome = timeout_at(deadline, self.run_guard(&turn, &job, &plugin, &name)).await;
            let late = |_| Err(Error::timeout(format!("it did not end within {} s", UNDO_TIME.as_secs())));
            let outcome = outcome.unwrap_or_else(late);
            let is_settled = !turn.is_guarding(&name).await;
            comments.push(comment(&outcome, is_settled));
            // The comment may quote config, so the log does not get it.
            let verdict = if is_settled { "has run" } else { "could not finish, and stays saved" };
            warn!(device = self.device.id, "A change was cut short. Its undo {plugin}.{name} {verdict}");
            if let Ok(value) = outcome
                && is_settled
                && !is_heard()
            {
                self.send_return(job, value);
            }
        }
        drop(turn.end().await);
        let comment = self.device.facts().secrets().scrub(&comments.join("\n"));
        if !self.fleet.lasting && !is_heard() {
            self.fleet.undos.send_modify(|undos| undos.told.push((self.device.id.clone(), comment.clone())));
        }
        comment
    }

    /// It looks like a timer's job, but nothing can kill it.
    fn job_for(&self, plugin: &str, name: &str, function: &str) -> Job {
        let fields = map! {
            "id" => &self.device.id, "fun" => function, "fun_args" => list![name],
            "schedule" => format!("{PREFIX}{plugin}.{name}"),
        };
        Job::scheduled(fields, Args::new([name]), false)
    }

    async fn run_guard(&mut self, turn: &Turn, job: &Arc<Job>, plugin: &str, name: &str) -> Result<Value> {
        let function = job.fun().to_string();
        let export = self.session.as_ref().and_then(|session| session.plugin.export("module", &function));
        let export = export.ok_or_else(|| Error::unavailable(format!("'{function}' is not available.")))?;
        let args = export.signature.bind(Args::new([name]))?;
        let cx = Context::new(
            self.fleet.clone(),
            self.device.clone(),
            Some(job.clone()),
            CancellationToken::new(),
        );
        let cx = Context { in_driver: true, chain: vec![function.clone()], turn: Some(turn.clone()), ..cx };
        let mut tries = 0;
        loop {
            self.restart_for(plugin, name).await?;
            let call = Call::Invoke { kind: "module".into(), name: function.clone(), args: args.clone() };
            let outcome = self.call(&cx, call).await;
            tries += 1;
            // Going on helps after a limit. A panic would only come again.
            let met_limit = self.was_cut_short(&outcome)
                && outcome.as_ref().is_err_and(|error| matches!(error.code, Code::Timeout | Code::Denied));
            if !met_limit || tries == MAX_TRIES || !turn.is_guarding(name).await {
                return outcome;
            }
        }
    }

    /// Starts a fresh instance, if the device that it would reach is still the one that the record is for.
    async fn restart_for(&mut self, plugin: &str, name: &str) -> Result<()> {
        if self.device.has_moved(&self.fleet).await {
            return Err(Error::execution("the device's settings now name another endpoint"));
        }
        self.session.iter_mut().for_each(|session| session.guest.discard());
        self.fleet.counters.instances_replaced.add(1);
        self.init_until(CancellationToken::new()).await?;
        if !self.device.has_record(&self.fleet, plugin, name).await? {
            return Err(Error::execution("its record was deleted, or the device shows another key"));
        }
        Ok(())
    }

    /// Whether the guest was stopped, and did not return by itself.
    pub(super) fn was_cut_short(&self, outcome: &Result<Value>) -> bool {
        outcome.is_err()
            && self.session.as_ref().is_some_and(|session| session.guest.health() == Health::Gone)
    }

    /// A job that was killed returns nothing, so the master hears of the undo as it would of a timer's.
    fn send_return(&self, job: Arc<Job>, value: Value) {
        if !self.fleet.lasting || value.is_nil() {
            return;
        }
        let failed = value.get("result").is_some_and(|result| !result.is_truthy());
        let (fleet, device) = (self.fleet.clone(), self.device.clone());
        self.fleet.jobs.spawn(async move {
            let ret = for_each_function(&device, &job, Return::new(value, i32::from(failed), None));
            fleet.return_scheduled(&device, &job, &map! {}, ret).await;
        });
    }
}

fn comment(outcome: &Result<Value>, is_settled: bool) -> String {
    let said = match outcome {
        Ok(value) => match value.get("comment").filter(|comment| comment.is_truthy()) {
            Some(comment) => comment.to_string(),
            None if is_settled => "The change was cut short, and its undo has run.".to_owned(),
            None => "The change was cut short, and may be half made.".to_owned(),
        },
        Err(error) => format!("The change may be half made, as its undo failed: {error}"),
    };
    if is_settled { said } else { format!("{said}\n{STAYS_SAVED}") }
}
