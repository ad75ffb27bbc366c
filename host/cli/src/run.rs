//! `proxyhost run`: reads the settings once, and hands them to a supervised worker.

pub mod exit;
mod prepare;
mod tidy;
mod worker;

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use proxyhost_options as opt;
use proxyhost_os::Supervision;
use tracing::error;

use crate::boot::{ConfigDir, Devices, Secrets};
use worker::Brief;

/// Set for a host that restarts itself, which finds its settings and the answers to its prompts on standard input.
const ANSWERS_VARIABLE: &str = "PROXYHOST_ANSWERS_ON_STDIN";
/// What a worker may need beyond `shutdown_timeout`, for its drivers and its last returns.
const WIND_DOWN_TIME: Duration = Duration::from_secs(45);

// Like Salt's parser, this takes a flag twice or cut short.
#[derive(clap::Args, Debug)]
#[command(version, args_override_self = true, infer_long_args = true)]
pub struct Args {
    #[command(flatten)]
    config: ConfigDir,
    #[command(flatten)]
    devices: Devices,
    /// The salt-master, in place of the config's
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// quiet, error, warning, info, debug or trace [default: warning]
    #[arg(short, long, value_name = "LEVEL")]
    log_level: Option<String>,
    /// Also log to this file
    #[arg(long, value_name = "F")]
    log_file: Option<PathBuf>,
    /// The level for the log file [default: the same]
    #[arg(long, value_name = "LEVEL")]
    log_file_level: Option<String>,
    /// Go into the background once started
    #[arg(short, long)]
    daemon: bool,
    /// Prepare folders as root, then run as this user of this machine. The device's login is --username
    // Salt takes these short forms, which would otherwise also fit `--username`.
    #[arg(short, long, aliases = ["u", "us", "use"])]
    user: Option<String>,
    /// The pid file, in place of the config's `pidfile`
    #[arg(long, value_name = "F")]
    pid_file: Option<PathBuf>,
    /// Run without a supervisor, so that nothing here restarts after a crash
    #[arg(long)]
    disable_keepalive: bool,
}

/// No thread may have been started yet.
pub fn main(args: Args) -> ExitCode {
    start(args).map_or_else(|error| crate::fail(&error, exit::at_start(&error)), ExitCode::from)
}

fn start(mut args: Args) -> anyhow::Result<u8> {
    crate::mask::command_line(&args.devices.settings, &[]);
    args.devices.check()?;
    let mut secrets = inherited_secrets();
    // The command line of a host that restarts itself is the masked one.
    for (index, setting) in args.devices.settings.iter_mut().enumerate() {
        let label = format!("--set number {}", index + 1);
        *setting = secrets.answers.entry(label).or_insert_with(|| setting.clone()).clone();
    }
    let mut plan = prepare::plan(&args)?;
    prepare::log(&args, &plan)?.install();
    let shutdown_timeout = opt::SHUTDOWN_TIMEOUT.get(&plan.opts);
    let supervision = Supervision {
        keepalive: !args.disable_keepalive,
        daemon: args.daemon,
        retry_delay: opt::RANDOM_REAUTH_DELAY.get(&plan.opts),
        stop_time: WIND_DOWN_TIME.saturating_add(shutdown_timeout),
        pid_file: prepare::pid_file(&args, &plan)?,
    };
    // Not before, since a host that has the pid file may be using them. Not later, since other configs wait.
    plan.folders.claim();

    secrets.resolve(&mut plan.inventory);
    // Later there may be no terminal, and a question would hold up every device.
    secrets.silent = true;
    if plan.inventory.devices.is_empty() && !plan.inventory.problems.is_empty() {
        bail!("{}", plan.inventory.problems.join("\n"));
    }
    plan.inventory.notes.iter().for_each(|note| tracing::warn!("{note}"));
    plan.inventory.problems.iter().for_each(|problem| error!("{problem}"));

    // The supervisor does not keep a file's thousands of devices.
    let listed = if plan.sole { Default::default() } else { std::mem::take(&mut plan.inventory) };
    let brief = Brief { args, plan, secrets, shutdown_timeout };
    Ok(proxyhost_os::supervise(supervision, listed, |worker, listed| worker::main(worker, brief, listed))?)
}

fn inherited_secrets() -> Secrets {
    if std::env::var_os(ANSWERS_VARIABLE).is_none() {
        return Secrets::default();
    }
    match serde_json::from_reader(std::io::stdin().take(1 << 20)) {
        Ok(answers) => Secrets { answers, silent: true },
        Err(_) => Secrets::default(),
    }
}
