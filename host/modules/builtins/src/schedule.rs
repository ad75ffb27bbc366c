//! Salt's `schedule` module.

mod entries;

pub use module::functions;

#[proxyhost_macros::module(name = "schedule")]
mod module {
    use std::collections::HashSet;

    use proxyhost_core::{Context, MAX_ENTRIES, Timed, aside};
    use proxyhost_format::yaml;
    use proxyhost_timetable::TIME_FORMAT;
    use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

    use super::entries::{self, Edited, Refusal, changed, is_test, listed, outcome, persists};

    const CONFLICT: &str = "Unable to use \"seconds\", \"minutes\", \"hours\", or \"days\" with \"when\"";

    /// List the scheduled jobs, as YAML unless `return_yaml` is false.
    ///
    /// `show_all` adds Salt's own, and deferred calls, whose names start with two underscores.
    /// `where` is `opts` or `pillar`.
    pub async fn list(
        cx: &Context,
        #[default(false)] show_all: bool,
        #[default(true)] show_disabled: bool,
        r#where: Option<String>,
        #[default(true)] return_yaml: bool,
        #[default(false)] _offline: bool,
    ) -> Result<Value> {
        if show_all {
            cx.deferred().review().await?;
        }
        let raw = entries::raw(cx, r#where.as_deref());
        let is_large = aside::is_large(raw.values());
        aside::enter_if(is_large).await;
        let mut jobs: Map =
            raw.into_iter().map(|(name, entry)| (name.clone(), entries::shown(&name, entry))).collect();
        jobs.retain(|name, entry| {
            let off = entry.get("enabled").is_some_and(|enabled| !enabled.is_truthy());
            (show_all || !name.to_string().starts_with("__")) && (show_disabled || !off)
        });
        if !return_yaml {
            return Ok(jobs.into());
        }
        aside::leave().await;
        let (own, saved) = (entries::raw(cx, Some("opts")), cx.agenda().saved_edits(Timed::Schedule).await?);
        let edited = HashSet::<Value>::from_iter(cx.agenda().edited_names(Timed::Schedule));
        aside::enter_if(is_large).await;
        jobs.retain(|name, entry| {
            if let Value::Map(entry) = entry {
                entry.insert(
                    "saved",
                    saved.get_key(name).is_some() || (own.get_key(name).is_some() && !edited.contains(name)),
                );
            }
            true
        });
        Ok(yaml::dump(&map! { "schedule" => jobs }.into()).into())
    }

    /// Return a job's entry, or with no name whether the schedule runs at all.
    pub fn is_enabled(cx: &Context, name: Option<String>) -> Value {
        match name {
            Some(name) if name.starts_with("__") => Map::new().into(),
            Some(name) => listed(cx, &name).unwrap_or_else(|| Map::new().into()),
            None => listed(cx, "enabled").unwrap_or(true.into()),
        }
    }

    /// Return the entry that `schedule.add` would make of these arguments.
    pub fn build_schedule_item(cx: &Context, name: &str, kwargs: Kwargs) -> Map {
        let built = entries::build(cx, name, &kwargs.0, &format!("{CONFLICT} or \"cron\" options."));
        match built {
            Ok(entry) => entry,
            Err(Refusal::Conflict(comment) | Refusal::Invalid(comment)) => outcome(false, comment),
        }
    }

    /// Add a job, and save it unless `persist` is false.
    ///
    /// It takes the keys of an entry, with `job_args` and `job_kwargs` for the function's own arguments.
    ///
    /// ```text
    /// salt sw1 schedule.add backup function=state.apply job_args='[backup]' cron='0 3 * * *'
    /// ```
    pub async fn add(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        // An edit takes in a file that has been mended since the start, which may have a job of this name.
        _ = cx.agenda().edit(Timed::Schedule, false, |_| {}).await;
        let jobs = entries::raw(cx, None);
        if jobs.contains(name) {
            return Ok(changed(false, format!("Job {name} already exists in schedule."), map! {}));
        }
        if jobs.keys().filter(|name| entries::is_sites_job(name)).count() >= MAX_ENTRIES {
            return Ok(outcome(
                false,
                format!("Job {name} cannot be scheduled: a device has at most {MAX_ENTRIES} jobs"),
            ));
        }
        let entry =
            match entries::build(cx, name, &kwargs.0, &format!("Error: {CONFLICT} or \"cron\" options.")) {
                Ok(entry) => entry,
                Err(error) => return Ok(refused(error)),
            };
        if is_test(cx, &kwargs) {
            return Ok(changed(true, format!("Job: {name} would be added to schedule."), map! {}));
        }
        cx.agenda().set(Timed::Schedule, name, Some(entry.into()), persists(&kwargs)?).await?;
        Ok(changed(true, format!("Added job: {name} to schedule."), map! { name => "added" }))
    }

    /// Salt's answer has `changes` only when the keys conflict.
    fn refused(refusal: Refusal) -> Map {
        match refusal {
            Refusal::Conflict(comment) => changed(false, comment, map! {}),
            Refusal::Invalid(comment) => outcome(false, comment),
        }
    }

    /// Replace a job's entry. Only `function` is kept if it is not given.
    pub async fn modify(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        let Some(old) = listed(cx, name) else {
            return Ok(changed(false, format!("Job {name} does not exist in schedule."), map! {}));
        };
        let mut given = map! { "function" => old.get("function") };
        given.extend(&kwargs.0);
        let new = match entries::build(cx, name, &given, &format!("Error: {CONFLICT} option.")) {
            Ok(entry) => entry,
            Err(error) => return Ok(refused(error)),
        };
        if old.as_map() == Some(&new) {
            return Ok(changed(true, format!("Job {name} in correct state"), map! {}));
        }
        let changes = map! { name => map! { "old" => old, "new" => new.clone() } };
        if is_test(cx, &kwargs) {
            return Ok(changed(true, format!("Job: {name} would be modified in schedule."), changes));
        }
        Ok(match entries::edit(cx, name, persists(&kwargs)?, |_| Some(new)).await? {
            Edited::Done => changed(true, format!("Modified job: {name} in schedule."), changes),
            _ => changed(false, format!("Failed to modify job {name} in schedule."), map! {}),
        })
    }

    /// Delete a job. One that comes from pillar has to be deleted there.
    pub async fn delete(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        if is_test(cx, &kwargs) {
            return Ok(changed(true, format!("Job: {name} would be deleted from schedule."), map! {}));
        }
        Ok(match entries::edit(cx, name, persists(&kwargs)?, |_| None).await? {
            Edited::Done => {
                changed(true, format!("Deleted Job {name} from schedule."), map! { name => "removed" })
            }
            Edited::Missing => changed(false, format!("Job {name} does not exist."), map! {}),
            Edited::InPillar => {
                changed(false, format!("Failed to delete job {name} from schedule."), map! {})
            }
        })
    }

    /// Delete every job but Salt's own.
    pub async fn purge(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        let (mut comments, mut changes) = (Vec::new(), Map::new());
        let (all, own, is_test) =
            (entries::raw(cx, None), entries::raw(cx, Some("opts")), is_test(cx, &kwargs));
        for name in all.keys().filter(|name| entries::is_sites_job(name)).map(Value::to_string) {
            if is_test {
                comments.push(format!("Job: {name} would be deleted from schedule."));
            } else if own.contains(&name) {
                comments.push(format!("Deleted job: {name} from schedule."));
                changes.insert(name, "removed");
            } else {
                comments.push(format!("Failed to delete job {name} from schedule."));
            }
        }
        if !changes.is_empty() {
            cx.agenda().delete_jobs(&changes, persists(&kwargs)?).await?;
        }
        Ok(changed(true, comments, changes))
    }

    /// Run a job now. `force` runs one that is disabled.
    pub fn run_job(cx: &Context, name: &str, #[default(false)] force: bool) -> Result<Map> {
        Ok(match entries::raw(cx, None).remove(name).and_then(Value::into_map) {
            None => outcome(false, format!("Job {name} does not exist.")),
            Some(entry) if entry.read("enabled")? == Some(false) && !force => {
                outcome(true, format!("Job {name} is disabled."))
            }
            Some(entry) => {
                if cx.agenda().run_now(name, entry)? {
                    outcome(true, format!("Scheduling Job {name} on minion."))
                } else {
                    outcome(false, format!("Job {name} is already running as often as maxrunning allows."))
                }
            }
        })
    }

    /// Let a job run.
    pub async fn enable_job(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        entries::switch_job(cx, name, true, &kwargs).await
    }

    /// Pause a job.
    pub async fn disable_job(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        entries::switch_job(cx, name, false, &kwargs).await
    }

    /// Let the schedule run.
    pub async fn enable(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        entries::switch_all(cx, true, &kwargs).await
    }

    /// Pause the whole schedule, keepalive and the mine included.
    pub async fn disable(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        entries::switch_all(cx, false, &kwargs).await
    }

    /// Save the jobs that are not from pillar.
    pub async fn save(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        if is_test(cx, &kwargs) {
            return Ok(outcome(true, "Schedule would be saved."));
        }
        cx.agenda().edit(Timed::Schedule, true, |_| ()).await?;
        Ok(outcome(true, "Schedule (non-pillar items) saved."))
    }

    /// Read the jobs in pillar and in the saved file again.
    pub async fn reload(cx: &Context) -> Result<Map> {
        cx.facts().refresh_pillar(false).await?;
        let saved = cx.agenda().saved_edits(Timed::Schedule).await?;
        cx.agenda().edit(Timed::Schedule, false, |edits| edits.extend(saved)).await?;
        Ok(outcome(true, vec!["Reloaded schedule from pillar on minion."]))
    }

    /// Skip the run at `current_time`, and run at `new_time` instead. `time_fmt` is their format.
    pub async fn postpone_job(
        cx: &Context,
        name: &str,
        current_time: &str,
        new_time: &str,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let times = [("skip_explicit", current_time), ("run_explicit", new_time)];
        entries::mark(cx, name, &times, &kwargs, ["postpone", "postponed", "Postponed"]).await
    }

    /// Skip the run at `current_time`. `time_fmt` is its format.
    pub async fn skip_job(cx: &Context, name: &str, current_time: &str, kwargs: Kwargs) -> Result<Map> {
        entries::mark(
            cx,
            name,
            &[("skip_explicit", current_time)],
            &kwargs,
            ["skip", "skipped", "Added Skip"],
        )
        .await
    }

    /// Return when a job next runs, by the proxy's local clock.
    pub fn show_next_fire_time(cx: &Context, name: &str, _kwargs: Kwargs) -> Result<Map> {
        Ok(map! { "result" => true, "next_fire_time" => local(cx.agenda().status(name).next, TIME_FORMAT)? })
    }

    /// Return a job's entry, with when it last ran, when it next runs, and why it was skipped or cannot run.
    pub fn job_status(
        cx: &Context,
        name: &str,
        #[default("%Y-%m-%dT%H:%M:%S")] time_fmt: &str,
    ) -> Result<Map> {
        let Some(mut entry) = listed(cx, name).and_then(Value::into_map) else {
            return Ok(Map::new());
        };
        let status = cx.agenda().status(name);
        entry.insert("_next_fire_time", local(status.next, time_fmt)?);
        entry.extend(local(status.last_run, time_fmt)?.map(|time| ("_last_run", time)));
        entry.extend(status.skip_reason.map(|reason| ("_skip_reason", reason)));
        entry.extend(status.error.map(|error| ("_error", error)));
        Ok(entry)
    }

    fn local(time: Option<jiff::Timestamp>, format: &str) -> Result<Option<String>> {
        let shown =
            time.map(|time| jiff::fmt::strtime::format(format, &time.to_zoned(jiff::tz::TimeZone::system())));
        shown.transpose().map_err(|error| Error::invocation(format!("'time_fmt' cannot be used: {error}")))
    }
}
