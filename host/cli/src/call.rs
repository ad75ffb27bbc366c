//! `proxyhost call`: the `salt` command, for running hosts or for devices that it opens itself.

mod direct;
mod report;
mod target;
pub mod terminal;
mod undoing;
mod words;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use futures::{StreamExt, stream};
use proxyhost_format::output::Outputter;
use proxyhost_types::{Map, map};

use crate::boot::{ConfigDir, Devices};
use crate::control::{Batch, DEFAULT_TIMEOUT, Host};
use crate::logging::{self, Log};
use crate::run::exit;
use direct::Direct;
use report::{Report, some};
use target::TargetArgs;
use terminal::ColorArgs;

/// As `salt` exits.
const EXIT_NO_MATCH: u8 = 2;
/// As the parser exits.
const EXIT_USAGE: u8 = 2;
const MAX_HOSTS_AT_ONCE: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigDir,
    #[command(flatten)]
    devices: Devices,
    /// How to print returns [default: as each function asks, else nested]
    #[arg(long, alias = "output", value_name = "FORMAT", value_parser = PossibleValuesParser::new(Outputter::NAMES))]
    out: Option<String>,
    /// How long each device has to answer
    #[arg(short, long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT, value_parser = seconds)]
    timeout: f64,
    /// Run on this many devices at a time, or on this share of them, such as 25%
    #[arg(short, long, alias = "batch-size", value_name = "N")]
    batch: Option<Batch>,
    /// quiet, error, warning, info, debug or trace, for devices that this command opens
    #[arg(short, long, value_name = "LEVEL", default_value = "quiet")]
    log_level: String,
    /// Also give each return to these returners, parted by commas
    #[arg(long = "return", value_name = "RETURNER")]
    returners: Option<String>,
    /// Run the job through these executors, parted by commas: splay,direct_call
    #[arg(long, value_name = "EXECUTOR")]
    module_executors: Option<String>,
    #[command(flatten)]
    color: ColorArgs,
    #[command(flatten)]
    target: TargetArgs,
    /// A function such as test.ping, or several parted by commas
    #[arg(value_name = "FUN", help_heading = None)]
    function: String,
    /// VALUE or NAME=VALUE, each read as YAML. Put -- before one that starts with a dash
    #[arg(value_name = "ARG", allow_negative_numbers = true, help_heading = None)]
    arguments: Vec<String>,
}

impl Args {
    /// No thread may have been started yet.
    pub fn mask(&self) {
        crate::mask::command_line(&self.devices.settings, &self.arguments);
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| *seconds > 0.0 && seconds.is_finite())
        .ok_or("expected seconds, more than 0")
}

pub fn exit_code(error: &anyhow::Error) -> u8 {
    if exit::at_start(error) == exit::USAGE { EXIT_USAGE } else { exit::FAILURE }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    args.devices.check()?;
    Log::console(logging::level(&args.log_level)?).install();
    logging::write_in_background(logging::WhenFull::Wait);
    let request = request(&args)?;
    let outputter = args.out.as_deref().and_then(Outputter::from_name);
    let mut report = Report::new(outputter, args.color.wanted(), args.timeout);
    let code = if args.devices.are_given() {
        directly(&args, &request, &mut report).await?
    } else {
        ensure!(args.devices.plugins_dir.is_none(), "--plugins-dir needs --inventory or --proxytype");
        let hosts = Host::required(&args.config, args.devices.proxyid.as_deref()).await?;
        match follow(&args, &hosts, &request, &mut report, &mut Signals::new()?).await? {
            Some(code) => {
                report
                    .terminal
                    .note("Devices that have started the job will finish it; no others will start.");
                code
            }
            None => verdict(&args, &mut report, false),
        }
    };
    report.terminal.finish()?;
    Ok(code)
}

fn request(args: &Args) -> Result<Map> {
    let (fun, arg) = words::parse(&args.function, &args.arguments)?;
    let user = ["SUDO_USER", "USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let mut request = args.target.fields();
    request.extend(
        map! { "fun" => fun, "arg" => arg, "timeout" => args.timeout, "batch" => args.batch, "user" => user },
    );
    request.extend(args.returners.as_ref().map(|names| ("ret", names)));
    request.extend(
        args.module_executors.as_ref().map(|names| ("module_executors", names.trim_matches(['[', ']']))),
    );
    Ok(request)
}

async fn directly(args: &Args, request: &Map, report: &mut Report) -> Result<ExitCode> {
    let mut direct = Direct::prepare(args, report)?;
    let fleet = direct.open(&args.devices).await?;
    let mut signals = Signals::new()?;
    let outcome = follow(args, &[Host::Within(fleet.clone())], request, report, &mut signals).await;
    let was_interrupted = matches!(outcome, Ok(Some(_)));
    let code = match outcome {
        Ok(Some(interrupted)) => Ok(interrupted),
        Ok(None) => {
            direct::report_unmatched(&fleet, report);
            let is_incomplete = direct.is_incomplete || !report.skipped.is_empty();
            Ok(verdict(args, report, is_incomplete))
        }
        Err(error) => Err(error),
    };
    let left_early = undoing::shut_down(&fleet, &mut report.terminal, &mut signals, was_interrupted).await;
    left_early.map_or(code, Ok)
}

/// Gives an exit code if a signal cut the run short. What has come by then is printed.
async fn follow(
    args: &Args,
    hosts: &[Host],
    request: &Map,
    report: &mut Report,
    signals: &mut Signals,
) -> Result<Option<ExitCode>> {
    // Each host keeps to the batch by itself, so they take turns.
    let at_once = if args.batch.is_some() { 1 } else { MAX_HOSTS_AT_ONCE };
    let replies =
        stream::iter(hosts).flat_map_unordered(at_once, |host| Box::pin(host.request("call", request)));
    let interrupted = tokio::select! {
        followed = report.follow(replies) => followed.map(|()| None)?,
        code = signals.next() => Some(code),
    };
    tokio::select! {
        () = report.flush() => {}
        code = signals.next() => return Ok(Some(code)),
    }
    if !report.waiting.is_empty() {
        report.terminal.note(format!("No answer had come from {}", some(&report.waiting)));
    }
    Ok(interrupted)
}

/// `is_incomplete` says that the target may have meant a device that was left out.
fn verdict(args: &Args, report: &mut Report, is_incomplete: bool) -> ExitCode {
    if !report.errors.is_empty() {
        return ExitCode::FAILURE;
    }
    if report.matched.is_empty() && !is_incomplete {
        report.terminal.note("No minions matched the target.");
        if let Some(advice) = advice_on_target(args) {
            report.terminal.note(advice);
        }
        return EXIT_NO_MATCH.into();
    }
    let listed = args.target.listed().unwrap_or_default();
    let missing: BTreeSet<_> =
        listed.into_iter().filter(|id| !report.matched.contains(*id)).map(str::to_owned).collect();
    if !missing.is_empty() {
        report.terminal.note(format!("No such device: {}", some(&missing)));
    }
    if report.failed > 0 {
        report.terminal.note("ERROR: Minions returned with non-zero exit code");
    }
    u8::from(report.failed > 0 || is_incomplete || !missing.is_empty()).into()
}

/// The likely slip, when a target has matched nothing.
fn advice_on_target(args: &Args) -> Option<String> {
    let target = args.target.glob()?;
    if is_function_name(target) && !args.function.split(',').all(is_function_name) {
        return Some(format!("The target comes before the function, as in: proxyhost call '*' {target} ..."));
    }
    if Path::new(target).exists() {
        return Some(format!(
            "The target {target} is the name of a file. If you typed *, put it in quotes: '*'"
        ));
    }
    if args.devices.proxytype.is_some() {
        return Some("With --proxytype there is one device, and the target '*' matches it.".to_owned());
    }
    None
}

/// Such as `cmd.run`.
fn is_function_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    text.split_once('.').is_some_and(|(module, function)| is_word(module) && is_word(function))
}

/// Ctrl-C and SIGTERM. Once this exists, neither ends the process by itself.
struct Signals {
    #[cfg(unix)]
    both: [tokio::signal::unix::Signal; 2],
}

#[cfg(unix)]
impl Signals {
    fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { both: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    /// The exit code that a shell would give for the signal.
    async fn next(&mut self) -> ExitCode {
        let [interrupt, terminate] = &mut self.both;
        tokio::select! {
            _ = interrupt.recv() => 130.into(),
            _ = terminate.recv() => 143.into(),
        }
    }
}

#[cfg(not(unix))]
impl Signals {
    fn new() -> Result<Self> {
        Ok(Self {})
    }

    async fn next(&mut self) -> ExitCode {
        _ = tokio::signal::ctrl_c().await;
        130.into()
    }
}
