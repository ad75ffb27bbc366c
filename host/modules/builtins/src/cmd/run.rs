//! Runs one command, and words the outcome as Salt's `cmdmod._run` does.

use proxyhost_core::Context;
use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_os::{Capture, Finished, Launch, MAX_OUTPUT_BYTES};
use proxyhost_types::{Error, Map, Result, Value, map};
use tokio::sync::Semaphore;
use tracing::{debug, warn};

use super::options::{Options, setting};

/// One job may ask for a command on each of thousands of devices. The rest wait their turn.
static RUNNING: Semaphore = Semaphore::const_new(256);

#[derive(Default)]
pub struct Outcome {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn into_map(self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => self.stdout, "stderr" => self.stderr }
    }
}

/// `cmd` is a line, or a list of words.
pub async fn command(cx: &Context, cmd: &Value, options: &Options, capture: Capture) -> Result<Outcome> {
    let argv = match cmd {
        Value::List(words) => words.iter().map(Value::to_string).collect(),
        Value::Nil | Value::Map(_) | Value::Bytes(_) => {
            return Err(Error::invocation(
                "'cmd' must be text or a list of words; quote a command that has a colon",
            ));
        }
        line if options.python_shell => proxyhost_os::through_shell(&options.shell, &line.to_string()),
        line => split(&line.to_string())?,
    };
    check_permitted(cx, options, &cmd.as_list().map_or_else(|| cmd.to_string(), |_| argv.join(" ")))?;
    let shown =
        if options.python_shell && cmd.as_list().is_none() { cmd.clone() } else { argv.clone().into() };
    let launch = Launch { argv: argv.into_iter().map(Into::into).collect(), ..options.launch(cx).await? };
    execute(cx, &launch, &shown, options, capture, ()).await
}

/// Python's `shlex.split`, to which `#` is an ordinary character.
pub fn split(line: &str) -> Result<Vec<String>> {
    let hidden = line.replace('#', "\0");
    let hidden = if cfg!(windows) { hidden.replace('\\', "\\\\") } else { hidden };
    let words = shlex::split(&hidden).filter(|_| !line.contains('\0'));
    let words = words.ok_or_else(|| Error::execution("No closing quotation"))?;
    Ok(words.into_iter().map(|word| word.replace('\0', "#")).collect())
}

/// `cmd_blacklist_glob` and `cmd_whitelist_glob`, which bind jobs but not states.
pub fn check_permitted(cx: &Context, options: &Options, line: &str) -> Result<()> {
    let listed = |option: opt::Opt<Vec<String>>| {
        let patterns = option.parse(setting(cx, option.name))?;
        Ok::<_, Error>((!patterns.is_empty()).then(|| patterns.iter().any(|pattern| glob(pattern, line))))
    };
    if options.published
        && (listed(opt::CMD_BLACKLIST_GLOB)? == Some(true) || listed(opt::CMD_WHITELIST_GLOB)? == Some(false))
    {
        return Err(Error::execution(format!("The shell command \"{line}\" is not permitted")));
    }
    Ok(())
}

/// `keep` lives until the command has exited. The log gets neither words nor output: either may hold a secret.
pub async fn execute(
    cx: &Context,
    launch: &Launch,
    shown: &Value,
    options: &Options,
    capture: Capture,
    keep: impl Send + 'static,
) -> Result<Outcome> {
    let program = launch.argv.first().map(|name| name.display().to_string()).unwrap_or_default();
    let unable = |error| Error::execution(format!("Unable to run command '{program}', reason: {error}"));
    let _turn = RUNNING.acquire().await;
    if options.bg && options.timeout.is_some() {
        return Err(Error::invocation("a command in the background cannot have a timeout"));
    }
    if options.bg {
        let pid = launch.detach(keep).await.map_err(unable)?;
        cx.set_retcode(0);
        return Ok(Outcome { pid, ..Outcome::default() });
    }
    let capture =
        options.redirect_stderr.map_or(capture, |merge| if merge { Capture::Merged } else { Capture::Apart });
    let (time, seconds) = options.timeout.clone().unzip();
    let finished = launch.output(options.stdin.clone(), capture, time).await.map_err(unable)?;
    let (pid, jid) = (finished.pid, cx.job().map(|job| job.jid.as_str()));
    debug!(device = cx.id(), jid, "Command {pid} ended with {:?}", finished.code);
    let mut outcome = match finished.code {
        Some(code) if finished.cut && !options.hide_output => {
            return Err(Error::execution(format!(
                "The command ended with code {code}, but wrote more than {} MiB. Send its output to a file, or give hide_output=True",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        Some(code) => judge(code, finished, options),
        None => {
            let stdout = format!("{shown} : Timed out after {} seconds", seconds.unwrap_or_default());
            Outcome { pid, retcode: Some(1), stdout, stderr: String::new() }
        }
    };
    let retcode = outcome.retcode.filter(|_| !options.ignore_retcode).unwrap_or(0);
    if retcode != 0 {
        warn!(device = cx.id(), jid, "A command failed with return code: {retcode}");
    }
    cx.set_retcode(retcode);
    if options.hide_output {
        (outcome.stdout, outcome.stderr) = Default::default();
    }
    Ok(outcome)
}

fn judge(code: i32, finished: Finished, options: &Options) -> Outcome {
    let text = |bytes: Vec<u8>| {
        let mut text: String = match options.latin1 {
            true => bytes.iter().copied().map(char::from).collect(),
            false => String::from_utf8_lossy(&bytes).into_owned(),
        };
        if options.rstrip {
            text.truncate(text.trim_end().len());
        }

        text
    };
    let (stdout, stderr) = (text(finished.stdout), text(finished.stderr));
    let holds = |text: &str, wanted: &[String]| wanted.iter().any(|part| text.contains(part));
    let succeeded = options.success_retcodes.contains(&code)
        || holds(&stdout, &options.success_stdout)
        || holds(&stderr, &options.success_stderr);
    Outcome { pid: finished.pid, retcode: Some(if succeeded { 0 } else { code }), stdout, stderr }
}
