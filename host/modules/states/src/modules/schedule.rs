//! States for the device's schedule. A dry run never calls a function that could change it.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, call, is_dry};

pub use states::functions;

async fn current(cx: &Context, name: &str) -> Result<Option<Value>> {
    let keywords = map! { "show_all" => true, "return_yaml" => false };
    Ok(cx.call("schedule.list", Args { positional: Vec::new(), keywords }).await?.get(name).cloned())
}

/// Calls `schedule.<function>`, and puts `comment` in place of its own if it succeeds.
async fn change(
    cx: &Context,
    function: &str,
    name: &str,
    arguments: Map,
    comment: String,
) -> Result<Outcome> {
    let outcome = Outcome::of(&call(cx, &format!("schedule.{function}"), name, arguments).await?);
    Ok(if outcome.result == Some(true) { Outcome { comment, ..outcome } } else { outcome })
}

async fn switch(cx: &Context, name: &str, on: bool, arguments: Map) -> Result<Outcome> {
    let (function, done) = if on { ("enable_job", "Enabled") } else { ("disable_job", "Disabled") };
    match current(cx, name).await? {
        None => Ok(Outcome::ok(format!("Job {name} not present in schedule"))),
        Some(_) if is_dry(cx) => {
            Ok(Outcome::ok(format!("Job: {name} would be {} in schedule.", done.to_lowercase())))
        }
        Some(_) => Ok(change(cx, function, name, arguments, format!("{done} job {name} from schedule"))
            .await?
            .changing(Map::new())),
    }
}

#[module(name = "schedule")]
mod states {
    use super::*;

    /// Have a job in the schedule. The arguments are those of `schedule.add`: function, seconds, cron and so on.
    pub async fn present(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Outcome> {
        let arguments = kwargs.clean();
        let mut wanted = call(cx, "schedule.build_schedule_item", name, arguments.clone()).await?;
        if wanted.get("result") == Some(&Value::Bool(false)) {
            return Ok(Outcome::of(&wanted));
        }
        if let Value::Map(wanted) = &mut wanted
            && !wanted.contains("enabled")
        {
            wanted.insert("enabled", true);
        }
        let mut existing = current(cx, name).await?;
        if let Some(Value::Map(job)) = &mut existing {
            job.remove("saved");
        }
        match existing {
            Some(job) if job == wanted => Ok(Outcome::ok(format!("Job {name} in correct state"))),
            Some(job) if is_dry(cx) => {
                let changes = map! { name => map! { "old" => job, "new" => wanted } };
                Ok(Outcome::ok(format!("Job: {name} would be modified in schedule.")).changing(changes))
            }
            None if is_dry(cx) => Ok(Outcome::ok(format!("Job: {name} would be added to schedule."))
                .changing(map! { name => "added" })),
            Some(_) => {
                change(cx, "modify", name, arguments, format!("Modifying job {name} in schedule")).await
            }
            None => change(cx, "add", name, arguments, format!("Adding new job {name} to schedule")).await,
        }
    }

    /// Have no job of this name in the schedule.
    pub async fn absent(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Outcome> {
        match current(cx, name).await? {
            None => Ok(Outcome::ok(format!("Job {name} not present in schedule"))),
            Some(_) if is_dry(cx) => Ok(Outcome::ok(format!("Job: {name} would be deleted from schedule."))),
            Some(_) => {
                change(cx, "delete", name, kwargs.clean(), format!("Removed job {name} from schedule")).await
            }
        }
    }

    /// Let a job of the schedule run.
    pub async fn enabled(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Outcome> {
        switch(cx, name, true, kwargs.clean()).await
    }

    /// Keep a job in the schedule, but do not let it run.
    pub async fn disabled(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Outcome> {
        switch(cx, name, false, kwargs.clean()).await
    }
}
