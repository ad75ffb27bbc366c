//! States for services, over the driver's `service.*`.

use std::time::Duration;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Error, Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, call, caught, has, is_dry};

pub use states::functions;

struct Service<'a> {
    cx: &'a Context,
    name: &'a str,
    /// Text to look for among the processes, in place of asking the service manager.
    sig: Option<String>,
    no_block: bool,
    init_delay: Option<Duration>,
}

impl<'a> Service<'a> {
    fn new(cx: &'a Context, name: &'a str) -> Self {
        Self { cx, name, sig: None, no_block: false, init_delay: None }
    }

    async fn ask(&self, function: &str, keywords: Map) -> Result<Value> {
        call(self.cx, &format!("service.{function}"), self.name, keywords).await
    }

    async fn act(&self, function: &str) -> Result<Value> {
        let done = self.ask(function, map! { "no_block" => self.no_block.then_some(true) }).await?;
        if done.is_truthy()
            && let Some(delay) = self.init_delay
        {
            tokio::time::sleep(delay).await;
        }
        Ok(done)
    }

    async fn is_running(&self) -> Result<bool> {
        Ok(self.ask("status", map! { "sig" => self.sig.clone() }).await?.is_truthy())
    }

    async fn is_enabled(&self) -> Result<bool> {
        Ok(!has(self.cx, "service.enabled") || self.ask("enabled", Map::new()).await?.is_truthy())
    }

    async fn exists(&self) -> Result<bool> {
        if has(self.cx, "service.available") {
            return Ok(self.ask("available", Map::new()).await?.is_truthy());
        }
        if !has(self.cx, "service.get_all") {
            return Err(Error::execution("This device's driver does not manage services"));
        }
        let all = self.cx.call("service.get_all", Args::default()).await?;
        Ok(all.get(self.name).is_some() || all.as_list().is_some_and(|all| all.contains(&self.name.into())))
    }

    /// A service that is not there. An earlier state of a real run might still install it.
    fn missing(&self, fine: bool, verb: Option<&str>) -> Outcome {
        let name = self.name;
        match verb {
            Some(verb) if is_dry(self.cx) => Outcome::pending(format!(
                "Service {name} not present; if created in this state run, it would have been {verb}"
            )),
            _ => Outcome::new(Some(fine), format!("The named service {name} is not available")),
        }
    }

    /// Brings the service to be running or not, and then sets whether it starts at boot.
    async fn bring(&self, up: bool, enable: Option<bool>) -> Result<Outcome> {
        let name = self.name;
        let (state, function, past, plan, failure) = if up {
            ("running", "start", "started", "start", "start")
        } else {
            ("dead", "stop", "stopped", "be killed", "die")
        };
        if !self.exists().await? {
            return Ok(self.missing(!up, Some(past)));
        }
        if self.is_running().await? == up {
            let outcome = Outcome::ok(format!("The service {name} is already {state}"));
            return match enable {
                Some(enable) if enable != self.is_enabled().await? => {
                    self.at_boot(enable, None, outcome).await
                }
                _ => Ok(outcome),
            };
        }
        if is_dry(self.cx) {
            return Ok(Outcome::pending(format!("Service {name} is set to {plan}")));
        }
        let running = if self.act(function).await?.is_truthy() { self.is_running().await? } else { !up };
        let mut outcome = match (running == up, up) {
            (true, true) => Outcome::ok(format!("Started service {name}")).changing(map! { name => true }),
            (true, false) => {
                Outcome::ok(format!("Service {name} was killed")).changing(map! { name => false })
            }
            (false, _) => Outcome::failed(format!("Service {name} failed to {failure}")),
        };
        if let Some(enable) = enable {
            outcome = self.at_boot(enable, Some(running), outcome).await?;
        }
        if up && let Some(delay) = self.init_delay {
            outcome.comment += &format!("\nDelayed return for {} seconds", delay.as_secs_f64());
        }
        Ok(outcome)
    }

    /// `running` is `None` if the state had no need to start or stop the service.
    async fn at_boot(&self, enable: bool, running: Option<bool>, so_far: Outcome) -> Result<Outcome> {
        let name = self.name;
        let (function, title, not) =
            if enable { ("enable", "Enable", "") } else { ("disable", "Disable", "not ") };
        let by_state = |up, down, neither| running.map_or(neither, |running| if running { up } else { down });
        let state = by_state("is running", "is dead", "is in the desired state");
        let query = format!("{function}d");
        if !has(self.cx, &format!("service.{function}")) || !has(self.cx, &format!("service.{query}")) {
            let state = by_state("started", "is dead", "is in the desired state");
            return Ok(Outcome {
                comment: format!("{title} is not available on this minion, service {name} {state}"),
                ..so_far
            });
        }
        if self.ask(&query, Map::new()).await?.is_truthy() {
            return Ok(Outcome {
                comment: format!("Service {name} is already {query}, and {state}"),
                ..so_far
            });
        }
        if is_dry(self.cx) {
            return Ok(Outcome::pending(format!("Service {name} set to be {query}")));
        }
        let detail = match self.ask(function, Map::new()).await {
            Ok(done) if done.is_truthy() => {
                let comment = format!("Service {name} has been {query}, and {state}");
                let changed = self.ask(&query, Map::new()).await?.is_truthy();
                return Ok(Outcome {
                    comment,
                    changes: if changed {
                        map! { name => true }
                    } else {
                        so_far.changes
                    },
                    ..so_far
                });
            }
            Ok(_) => String::new(),
            Err(error) => format!(". Additional information follows:\n\n{}", self.cx.scrub(&error.message)),
        };
        let up = if enable { "but the service is running" } else { "and is running" };
        let state = by_state(up, "and the service is dead", "but the service was already running");
        Ok(Outcome::failed(format!(
            "Failed when setting service {name} to {not}start at boot, {state}{detail}"
        ))
        .changing(so_far.changes))
    }

    async fn only_at_boot(&self, enable: bool) -> Result<Outcome> {
        if !self.exists().await? {
            return Ok(self.missing(!enable, enable.then_some("enabled")));
        }
        self.at_boot(enable, None, Outcome::ok("")).await
    }

    async fn react(&self, sfun: &str, asked: &Map) -> Result<Outcome> {
        let wants = |key, function| Ok::<_, Error>(asked.read(key)? == Some(true) && has(self.cx, function));
        let (function, verb, past) =
            match (sfun, matches!(sfun, "running" | "dead") && self.is_running().await?) {
                ("dead", true) => ("stop", "stop", "stopped"),
                ("dead", false) => return Ok(Outcome::ok("Service is already stopped")),
                ("running", false) => ("start", "start", "started"),
                ("running", true) if wants("reload", "service.reload")? => {
                    if wants("force", "service.force_reload")? {
                        ("force_reload", "forcefully reload", "forcefully reloaded")
                    } else {
                        ("reload", "reload", "reloaded")
                    }
                }
                ("running", true) if wants("full_restart", "service.full_restart")? => {
                    ("full_restart", "fully restart", "fully restarted")
                }
                ("running", true) => ("restart", "restart", "restarted"),
                _ => return Ok(Outcome::failed(format!("Unable to trigger watch for service.{sfun}"))),
            };
        if is_dry(self.cx) {
            return Ok(Outcome::pending(format!("Service is set to be {past}")));
        }
        let done = self.act(function).await?;
        let comment = if done.is_truthy() {
            format!("Service {past}")
        } else {
            format!("Failed to {verb} the service")
        };
        Ok(Outcome::new(Some(done.is_truthy()), comment).changing(map! { self.name => done }))
    }
}

async fn manage(
    service: Service<'_>,
    up: bool,
    enable: Option<bool>,
    Kwargs(mut others): Kwargs,
) -> Result<Outcome> {
    if others.contains("enabled") {
        let name = service.name;
        return Ok(Outcome::failed(format!(
            "Service {name} uses non-existent option \"enabled\".  Perhaps \"enable\" option was intended?"
        )));
    }
    others.retain(|key, _| !matches!(key.as_str(), Some("reload" | "force" | "full_restart")));
    Ok(caught(service.cx, "", service.bring(up, enable).await)?.ignoring(&others))
}

#[module(name = "service")]
mod states {
    use super::*;

    /// Have a service running. `enable` sets whether it starts at boot.
    ///
    /// When a watched state changes, the service is restarted, or with `reload: True` reloaded.
    pub async fn running(
        cx: &Context,
        name: &str,
        enable: Option<bool>,
        sig: Option<String>,
        init_delay: Option<Duration>,
        #[default(false)] no_block: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        manage(Service { cx, name, sig, no_block, init_delay }, true, enable, kwargs).await
    }

    /// Have a service stopped. `enable` sets whether it starts at boot.
    pub async fn dead(
        cx: &Context,
        name: &str,
        enable: Option<bool>,
        sig: Option<String>,
        init_delay: Option<Duration>,
        #[default(false)] no_block: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        manage(Service { cx, name, sig, no_block, init_delay }, false, enable, kwargs).await
    }

    /// Have a service start at boot.
    pub async fn enabled(cx: &Context, name: &str, _ignored: Kwargs) -> Result<Outcome> {
        caught(cx, "", Service::new(cx, name).only_at_boot(true).await)
    }

    /// Have a service not start at boot.
    pub async fn disabled(cx: &Context, name: &str, _ignored: Kwargs) -> Result<Outcome> {
        caught(cx, "", Service::new(cx, name).only_at_boot(false).await)
    }

    /// Restart, reload or stop the service, since a watched state has changed.
    pub async fn mod_watch(
        cx: &Context,
        name: &str,
        sfun: &str,
        sig: Option<String>,
        init_delay: Option<Duration>,
        #[default(false)] no_block: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        caught(cx, "", Service { cx, name, sig, no_block, init_delay }.react(sfun, &kwargs.0).await)
    }
}
