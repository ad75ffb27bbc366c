//! Runs one command on the proxy's machine.

use proxyhost_command::{Command, Options, Outcome, Permitted};
use proxyhost_core::Context;
use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_os::{Capture, Launch, MAX_OUTPUT_BYTES};
use proxyhost_types::{Error, Map, Result, Value};
use tracing::{debug, warn};

use super::launch::{self, setting};
use super::turns;

pub fn options(
    cx: &Context,
    cwd: Option<String>,
    stdin: Option<Value>,
    runas: Option<String>,
    kwargs: &Map,
) -> Result<Options> {
    if kwargs.get("template").is_some_and(Value::is_truthy) {
        return Err(Error::invocation("'template' is for cmd.script; render the command in the SLS file"));
    }
    Options::read(cwd, stdin, runas, kwargs, opt::CMD_SAFE.read(&cx.opts())?)
}

/// `cmd` is a line, or a list of words.
pub async fn command(cx: &Context, cmd: &Value, options: &Options, capture: Capture) -> Result<Outcome> {
    let command = Command::read(cmd, options, split)?;
    check_permitted(cx, options, command.line())?;
    let shown = command.shown();
    let words = match command {
        Command::Shell(line) => proxyhost_os::through_shell(&launch::shell(options), &line),
        Command::Words { words, .. } => words,
    };
    let argv = words.into_iter().map(Into::into).collect();
    let launch = Launch { argv, ..launch::prepare(cx, options).await? };
    execute(cx, &launch, &shown, options, capture, ()).await
}

/// Splits a line into words. On Windows a backslash is part of a path, and escapes nothing.
pub fn split(line: &str) -> Result<Vec<String>> {
    if cfg!(windows) {
        return proxyhost_command::split(&line.replace('\\', r"\\"));
    }
    proxyhost_command::split(line)
}

pub fn check_permitted(cx: &Context, options: &Options, line: &str) -> Result<()> {
    if !options.published {
        return Ok(());
    }
    let patterns = |option: opt::Opt<Vec<String>>| option.parse(setting(cx, option.name));
    let permitted = Permitted {
        blacklist: patterns(opt::CMD_BLACKLIST_GLOB)?,
        whitelist: patterns(opt::CMD_WHITELIST_GLOB)?,
    };
    permitted.check(line, |pattern| Ok(glob(pattern, line)))
}

/// `keep` lives until the command has exited. The log gets neither words nor output: either may hold a secret.
pub async fn execute(
    cx: &Context,
    launch: &Launch,
    shown: &str,
    options: &Options,
    capture: Capture,
    keep: impl Send + 'static,
) -> Result<Outcome> {
    let program = launch.argv.first().map(|name| name.display().to_string()).unwrap_or_default();
    let unable = |error| Error::execution(format!("Unable to run command '{program}', reason: {error}"));
    if options.bg {
        let pid = turns::run(cx.id(), launch.detach(keep)).await?.map_err(unable)?;
        cx.set_retcode(0);
        return Ok(Outcome::in_background(pid));
    }
    let capture = match options.redirect_stderr {
        Some(true) => Capture::Merged,
        Some(false) => Capture::Apart,
        None => capture,
    };
    let limit = options.timeout.as_ref().map(|timeout| timeout.limit);
    let output = launch.output(options.stdin.clone(), capture, limit);
    let finished = turns::run(cx.id(), output).await?.map_err(unable)?;
    let (pid, jid) = (finished.pid, cx.job().map(|job| job.jid.as_str()));
    debug!(device = cx.id(), jid, "Command {pid} ended with {:?}", finished.code);
    let outcome = match finished.code {
        Some(code) if finished.cut && !options.hide_output => {
            return Err(Error::execution(format!(
                "The command ended with code {code}, but wrote more than {} MiB. Send its output to a file, or give hide_output=True",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        Some(code) => Outcome::exited(pid, code, &finished.stdout, &finished.stderr, options),
        None => Outcome::timed_out(pid, shown, options),
    };
    let retcode = outcome.job_retcode(options);
    if retcode != 0 {
        warn!(device = cx.id(), jid, "A command failed with return code: {retcode}");
    }
    cx.set_retcode(retcode);
    Ok(outcome)
}
