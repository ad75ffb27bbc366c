//! Salt's `minion` module: ending and restarting the process, or one device of it.

pub use module::functions;

#[proxyhost_macros::module(name = "minion")]
mod module {
    use std::path::Path;
    use std::time::Duration;

    use proxyhost_core::{Context, Exit, Successor};
    use proxyhost_options as opt;
    use proxyhost_os::{Launch, Service};
    use proxyhost_types::{Error, FromValue, Map, Result, Value, map};

    use crate::cmd::{setting, split, wants_scope};

    /// Salt's `EX_SOFTWARE`.
    const FAILED: i32 = 70;
    /// What `minion.kill` allows by default, and so what a restart does.
    const KILL_TIME: Duration = Duration::from_secs(15);

    /// List the keys of a salt-master on this machine, as `salt-key -L` does.
    pub async fn list(cx: &Context) -> Result<Map> {
        let pki_dir =
            setting(cx, opt::PKI_DIR.name).unwrap_or_default().to_string().replace("minion", "master");
        let list = move || {
            let kinds = ["minions", "minions_pre", "minions_rejected", "minions_denied"];
            kinds.into_iter().map(|kind| (kind, key_names(&Path::new(&pki_dir).join(kind)))).collect()
        };
        tokio::task::spawn_blocking(list).await.map_err(Error::exception)
    }

    fn key_names(folder: &Path) -> Vec<String> {
        let files = folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
        let names = files.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort_by_key(|name| name.to_lowercase());
        names
    }

    /// End the process, once this job's return has gone. Other jobs get `timeout` seconds to end.
    ///
    /// Aimed at one device of a fleet, end that device alone.
    ///
    /// ```text
    /// salt sw1 minion.kill
    /// ```
    pub fn kill(cx: &Context, #[default(15)] timeout: Duration) -> Map {
        let mut ret = map! { "killed" => std::process::id(), "retcode" => 0 };
        if cx.device().is_sole() {
            cx.process().ask_to_exit(Exit { grace: timeout, successor: None });
        } else {
            cx.process().end_device(cx.id(), timeout);
            ret.insert("comment", vec![format!("Stopping {} alone; the process keeps running", cx.id())]);
        }
        ret
    }

    /// Restart the process, by the first of these that applies: `minion_restart_command`, systemd, the Windows
    /// service manager, or the same command line if that has `-d`. Otherwise only end it.
    ///
    /// With `schedule_retry=True`, the service is started after `retry_delay` seconds if it is not running then.
    /// Aimed at one device of a fleet, restart that device alone.
    ///
    /// ```text
    /// salt sw1 minion.restart schedule_retry=True
    /// ```
    pub async fn restart(
        cx: &Context,
        #[default(true)] systemd: bool,
        #[default(true)] win_service: bool,
        #[default(false)] schedule_retry: bool,
        #[default(180)] retry_delay: Value,
    ) -> Result<Map> {
        let mut report = Report::default();
        let managed = if cfg!(windows) { win_service } else { systemd };
        match Duration::from_value(retry_delay.clone()) {
            Err(_) => {
                let why = format!("Invalid retry_delay value: {retry_delay}. Must be a number of seconds.");
                if schedule_retry {
                    report.service_restart.insert("schedule_retry", Map::new());
                }
                report.service_failed("Adding scheduled retry failed", why);
            }
            Ok(_) if !cx.device().is_sole() => {
                cx.process().restart_device(cx.minion(), KILL_TIME);
                report.killed = true;
                report.comment.push(format!("Restarting {} alone; the process keeps running", cx.id()));
            }
            Ok(delay) => {
                if let Some(command) = setting(cx, opt::MINION_RESTART_COMMAND.name).filter(Value::is_truthy)
                {
                    let words = command.as_str().map_or_else(|| Vec::from_value(command.clone()), split);
                    let words = words.map_err(|error| error.context(opt::MINION_RESTART_COMMAND.name))?;
                    report.comment.push("Using configuration minion_restart_command:".into());
                    report.replace_with(cx, words, false)?;
                } else if managed && let Some(service) = Service::of_this_process().await {
                    report.through(&service, schedule_retry.then_some((delay, retry_delay))).await;
                } else if opt::DAEMON.get(cx.process().opts()) {
                    report.comment.push("Restart using process argv:".into());
                    report.replace_with(
                        cx,
                        std::env::args_os().map(|word| word.display().to_string()).collect(),
                        true,
                    )?;
                } else {
                    report
                        .comment
                        .push("Not running in daemon mode - will not restart process after killing".into());
                    report.killed = true;
                    cx.process().ask_to_exit(Exit { grace: KILL_TIME, successor: None });
                }
            }
        }
        cx.set_retcode(report.retcode);
        Ok(map! {
            "killed" => report.killed.then(std::process::id),
            "restart" => report.restart,
            "service_restart" => report.service_restart,
            "retcode" => report.retcode,
            "comment" => report.comment,
        })
    }

    #[derive(Default)]
    struct Report {
        killed: bool,
        restart: Map,
        service_restart: Map,
        retcode: i32,
        comment: Vec<String>,
    }

    impl Report {
        /// The command runs after this process, so all that can be known now is whether it exists.
        fn replace_with(&mut self, cx: &Context, argv: Vec<String>, same: bool) -> Result<()> {
            self.comment.extend(
                argv.iter().enumerate().map(|(index, word)| format!("    {}", masked(&argv[..index], word))),
            );
            let missing = Launch::new(&argv).program().err().map(|error| error.to_string());
            self.restart = map! { "stdout" => "", "stderr" => missing.as_deref().unwrap_or_default() };
            if missing.is_some() {
                self.comment.push("Restart failed".into());
                self.retcode = 127;
                return Ok(());
            }
            let successor = Successor { argv, same, scope: wants_scope(cx)? };
            cx.process().ask_to_exit(Exit { grace: KILL_TIME, successor: Some(successor) });
            self.killed = true;
            Ok(())
        }

        async fn through(&mut self, service: &Service, retry: Option<(Duration, Value)>) {
            self.comment.push(format!("Using {} to restart {}", Service::MANAGER, service.name()));
            if let Some((delay, given)) = retry {
                self.service_restart.insert("schedule_retry", Map::new());
                let detail = match service.start_later(delay).await {
                    Ok(detail) => detail,
                    Err(error) => {
                        return self.service_failed("Adding scheduled retry failed", error.to_string());
                    }
                };
                self.comment.push(format!("Scheduled retry for minion restart in {given} seconds"));
                let mut scheduled = Map::new();
                if cfg!(unix) {
                    scheduled.insert("detail", detail);
                }
                scheduled.insert("delay", given);
                self.service_restart.insert("schedule_retry", scheduled);
            }
            if let Err(error) = service.restart().await {
                return self.service_failed("Service restart failed", error.to_string());
            }
            self.service_restart.insert("result", true);
            self.comment.push("Service restart successful".into());
        }

        fn service_failed(&mut self, comment: &str, why: String) {
            self.comment.push(comment.into());
            self.service_restart.extend(map! { "result" => false, "stderr" => why });
            self.retcode = FAILED;
        }
    }

    /// A device's setting on the command line may be its password.
    fn masked(before: &[String], word: &str) -> String {
        let setting =
            word.strip_prefix("--set=").or(before.last().filter(|flag| *flag == "--set").map(|_| word));
        match setting.and_then(|setting| setting.split_once('=')) {
            Some((_, value)) => format!("{}********", &word[..word.len() - value.len()]),
            None => word.to_owned(),
        }
    }
}
