//! States that run commands, wherever `cmd.run_all` runs them.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Code, Error, Kind, Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, call, is_dry, saltenv};
use crate::place::Place;

pub use states::functions;

/// Options of `cmd.run_all` and `cmd.script` that a state hands on as they are.
const HANDED_ON: [&str; 22] = [
    "args",
    "bg",
    "clean_env",
    "encoded_cmd",
    "group",
    "hide_output",
    "ignore_retcode",
    "output_encoding",
    "output_loglevel",
    "prepend_path",
    "redirect_stderr",
    "reset_system_locale",
    "rstrip",
    "shell",
    "stdin",
    "stdin_raw_newlines",
    "success_retcodes",
    "success_stderr",
    "success_stdout",
    "template",
    "timeout",
    "use_vt",
];

/// A command that is ready to run.
struct Command {
    /// In a dry run this is the `test_name` of `stateful`, if there is one.
    line: String,
    /// Whether the command says itself what it changed.
    stateful: bool,
    /// Whether this is a dry run with nothing that may be run in it.
    held: bool,
    options: Map,
    unused: Map,
}

impl Command {
    fn new(cx: &Context, name: &str, stateful: &Value, named: Map, Kwargs(kwargs): Kwargs) -> Self {
        let rehearsal = stateful.child("test_name").filter(|_| is_dry(cx));
        let (mut options, unused): (Map, Map) =
            kwargs.into_iter().partition(|(key, _)| key.as_str().is_some_and(|key| HANDED_ON.contains(&key)));
        options.extend(named);
        options.extend(map! { "python_shell" => true, "saltenv" => saltenv(cx) });
        let line = rehearsal.map_or(name.into(), Value::to_string);
        Self {
            line,
            stateful: stateful.is_truthy(),
            held: is_dry(cx) && rehearsal.is_none(),
            options,
            unused,
        }
    }

    async fn run(self, cx: &Context, function: &str, target: &str, shown: &str) -> Result<Outcome> {
        if !matches!(self.options.get("env"), None | Some(Value::Nil | Value::List(_) | Value::Map(_))) {
            return Ok(Outcome::failed("Invalidly-formatted 'env' parameter. See documentation."));
        }
        let cwd = self.options.get("cwd").filter(|cwd| cwd.is_truthy()).map(Value::to_string);
        let ran = match call(cx, function, target, self.options).await {
            Ok(ran) => ran
                .into_map()
                .ok_or_else(|| Error::exception(format!("{function} did not return a mapping")))?,
            Err(error) => return Ok(not_started(cx, &error, cwd).await),
        };
        let succeeded = !ran.get("retcode").is_some_and(Value::is_truthy);
        let comment = if ran.contains("cache_error") {
            format!("Unable to cache script {target} from saltenv '{}'", saltenv(cx))
        } else {
            format!("Command {shown} run")
        };
        let mut outcome = if self.stateful {
            interpret(ran, succeeded)?
        } else {
            Outcome::new(Some(succeeded), comment).changing(ran)
        };
        if is_dry(cx) && succeeded && !outcome.changes.is_empty() {
            outcome.result = None;
        }
        Ok(outcome.ignoring(&self.unused))
    }

    fn withheld(&self, shown: &str, changes: Map) -> Outcome {
        let outcome = if self.stateful {
            Outcome::pending("")
        } else {
            Outcome::pending(format!("Command {shown} would have been executed")).changing(changes)
        };
        outcome.ignoring(&self.unused)
    }
}

/// Salt looks for `cwd` before each command. Looking only after a failure spares a device that round trip.
async fn not_started(cx: &Context, error: &Error, cwd: Option<String>) -> Outcome {
    if error.code == Code::Execution
        && let Some(cwd) = cwd
        && is_missing_folder(cx, &cwd).await
    {
        return Outcome::failed(format!("Desired working directory \"{cwd}\" is not available"));
    }
    Outcome::failed(cx.scrub(&error.message))
}

/// Looks where commands run. It is false also where there is no way to look.
async fn is_missing_folder(cx: &Context, path: &str) -> bool {
    let place = map! { "on_proxy" => Place::of_commands(cx) == Place::Proxy };
    call(cx, "file.directory_exists", path, place).await == Ok(false.into())
}

/// Reads what a stateful command printed: a JSON object, or a last line such as `changed=yes comment='done'`.
fn interpret(ran: Map, succeeded: bool) -> Result<Outcome> {
    let [stdout, stderr] =
        ["stdout", "stderr"].map(|key| ran.get(key).map(Value::to_string).unwrap_or_default());
    if stdout.is_empty() {
        return Ok(Outcome::new(Some(succeeded), stderr));
    }
    let (before, last) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", &stdout));
    let pair = |word: &String| word.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
    let (mut said, output) = match proxyhost_format::json::load(&stdout) {
        Ok(Value::Map(said)) => (said, ""),
        Ok(_) => return Ok(Outcome::failed("script JSON output must be a JSON object (e.g., {})!")),
        Err(_) => {
            match shlex::split(last).and_then(|words| words.iter().map(pair).collect::<Option<Map>>()) {
                Some(said) => (said, before),
                None => {
                    let comment =
                        "Failed parsing script output! Stdout must be JSON or a line of name=value pairs.";
                    return Ok(Outcome::failed(comment).changing(ran));
                }
            }
        }
    };
    let outcome = Outcome::new(Some(succeeded), said.remove("comment").unwrap_or("".into()));
    if said.read::<bool>("changed")? != Some(true) {
        return Ok(outcome);
    }
    let mut changes = ran;
    changes.extend(said);
    changes.insert("stdout", output);
    Ok(outcome.changing(changes))
}

#[module(name = "cmd")]
mod states {
    use super::*;

    /// Run a command through a shell. It counts as a change each time, unless it is `stateful`.
    ///
    /// It also takes the options of `cmd.run_all`, such as timeout, shell, stdin and success_retcodes.
    pub async fn run(
        cx: &Context,
        name: &str,
        cwd: Option<Value>,
        runas: Option<Value>,
        env: Option<Value>,
        umask: Option<Value>,
        #[default(false)] stateful: Value,
        #[default(false)] ignore_timeout: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let mut command = Command::new(
            cx,
            name,
            &stateful,
            map! { "cwd" => cwd, "runas" => runas, "env" => env, "umask" => umask },
            kwargs,
        );
        let line = command.line.clone();
        let shown = format!("\"{line}\"");
        if command.held {
            return Ok(command.withheld(&shown, map! { "cmd" => &line }));
        }
        // Only the function can tell a timeout from a command that fails with the same words.
        if ignore_timeout {
            command.options.insert("ignore_timeout", true);
        }
        command.run(cx, "cmd.run_all", &line, &shown).await
    }

    /// Fetch a script from `source`, or else from the first word of `name`, and run it. Other words are its `args`.
    pub async fn script(
        cx: &Context,
        name: &str,
        source: Option<String>,
        cwd: Option<Value>,
        runas: Option<Value>,
        env: Option<Value>,
        umask: Option<Value>,
        #[default(false)] stateful: Value,
        defaults: Option<Map>,
        context: Option<Map>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let mut variables = defaults.unwrap_or_default();
        variables.extend(context.unwrap_or_default());
        let mut command = Command::new(
            cx,
            name,
            &stateful,
            map! { "cwd" => cwd, "runas" => runas, "env" => env, "umask" => umask },
            kwargs,
        );
        if command.options.get("template").is_some_and(Value::is_truthy) {
            variables.extend(std::mem::take(&mut command.unused));
            command.options.insert("context", variables);
        }
        let line = command.line.clone();
        let (first, words) = line.split_once(' ').unwrap_or((&line, ""));
        // With the state's own `args`, a rehearsal would be the real thing.
        if !words.is_empty() && (is_dry(cx) || !command.options.get("args").is_some_and(Value::is_truthy)) {
            command.options.insert("args", words);
        }
        let shown = format!("'{line}'");
        if command.held {
            return Ok(command.withheld(&shown, Map::new()));
        }
        command.run(cx, "cmd.script", source.as_deref().unwrap_or(first), &shown).await
    }

    /// As `cmd.run`, or as `cmd.script` for `wait_script`, but only when a watched state has changed.
    #[alias("watch", "wait_script")]
    pub fn wait(_name: Value, _runas: Option<Value>, _umask: Option<Value>, _kwargs: Kwargs) -> Outcome {
        Outcome::ok("")
    }

    /// Run the command or the script, since a watched state has changed.
    pub async fn mod_watch(
        cx: &Context,
        name: Value,
        sfun: &str,
        runas: Option<Value>,
        umask: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let mut keywords = kwargs.clean();
        keywords.extend(map! { "runas" => runas, "umask" => umask });
        let function = if sfun.ends_with("script") { "cmd.script" } else { "cmd.run" };
        cx.call_kind(&Kind::State, function, Args { positional: vec![name], keywords }).await
    }
}
