//! Runs the guards of a call that was cut short, before the driver does anything else.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Args, Code, Error, Kind, Result, Value, list, map};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::Driver;
use crate::agenda::DEFERRED_PREFIX;
use crate::deferred::{Holdings, Turn};
use crate::job::{Chain, Context, Job, Return, for_each_function, return_scheduled};
use crate::runtime::{Call, Health};

/// The longest that the guards of one call may take together.
pub(crate) const UNDO_TIME: Duration = Duration::from_secs(3600);
/// How often a guard's function is called while the plugin's limits keep stopping it.
const MAX_TRIES: usize = 20;
const STAYS_SAVED: &str = "The undo stays saved, for a running host or the next change to this device.";

impl Driver<'_> {
    /// Gives what the user is to be told. `is_heard` says whether the job can still pass that on.
    pub(super) async fn undo(&mut self, holdings: Holdings, is_heard: impl Fn() -> bool) -> String {
        let _exposure = self.process().archive().expose(self.device.id());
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
            warn!(device = self.device.id(), "A change was cut short. Its undo {plugin}.{name} {verdict}");
            if let Ok(value) = outcome
                && is_settled
                && !is_heard()
            {
                self.send_return(job, value);
            }
        }
        drop(turn.end().await);
        let comment = self.device.store().scrub(&comments.join("\n"));
        if !self.process().is_lasting() && !is_heard() {
            self.process().archive().tell(self.device.id(), &comment);
        }
        comment
    }

    /// It looks like a timer's job, but nothing can kill it.
    fn job_for(&self, plugin: &str, name: &str, function: &str) -> Job {
        let fields = map! {
            "id" => self.device.id(), "fun" => function, "fun_args" => list![name],
            "schedule" => format!("{DEFERRED_PREFIX}{plugin}.{name}"),
        };
        Job::scheduled(fields, Args::new([name]), false, None)
    }

    async fn run_guard(&mut self, turn: &Turn, job: &Arc<Job>, plugin: &str, name: &str) -> Result<Value> {
        let function = job.fun().to_string();
        let export =
            self.session.as_ref().and_then(|session| session.plugin.export(&Kind::Module, &function));
        let export = export.ok_or_else(|| Error::unavailable(format!("'{function}' is not available.")))?;
        let args = export.signature.bind(Args::new([name]))?;
        let own = Chain {
            names: vec![function.clone()],
            in_driver: true,
            turn: Some(turn.clone()),
            ..Chain::default()
        };
        let cx = Context::new(&self.minion, Some(job.clone()), CancellationToken::new())
            .with_chain(|chain| *chain = own);
        let mut tries = 0;
        loop {
            self.restart_for(plugin, name).await?;
            let call = Call::Invoke { kind: Kind::Module, name: function.clone(), args: args.clone() };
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
        if self.minion.records().has_moved().await {
            return Err(Error::execution("the device's settings now name another endpoint"));
        }
        self.discard_instance();
        self.process().counters().instances_replaced.add(1);
        self.init_until(CancellationToken::new()).await?;
        if !self.minion.records().has_record(plugin, name).await? {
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
        if !self.process().is_lasting() || value.is_nil() {
            return;
        }
        let failed = value.get("result").is_some_and(|result| !result.is_truthy());
        let minion = self.minion.clone();
        self.process().tasks().spawn(async move {
            let ret = for_each_function(minion.device(), &job, Return::new(value, i32::from(failed), None));
            return_scheduled(&minion, &job, &map! {}, ret).await;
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
