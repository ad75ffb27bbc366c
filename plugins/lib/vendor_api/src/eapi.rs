//! Arista's eAPI. It needs `needs(http)`; the host adds the enable password.

pub mod settings;

use netconfig::{Command, Rules};
use proxyhost_sdk::prelude::*;

pub const UNSURE: &str = "The commit got no clear answer, and is not sent again. It may have taken effect";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    /// Each result is `{output}`.
    Text,
}

impl Format {
    pub fn name(self) -> &'static str {
        if self == Self::Text { "text" } else { "json" }
    }
}

#[derive(Clone)]
pub struct Eapi {
    /// Whether each request starts with `enable`.
    pub send_enable: bool,
    /// Further members of each request's `params`, such as `autoComplete`.
    pub params: Map,
    /// For each request, in place of the device's `timeout`.
    pub timeout: Option<Duration>,
}

/// The device's refusal of a command.
pub struct Refused {
    /// Which of the commands.
    pub at: usize,
    /// eAPI's number for the kind of error.
    pub code: Option<i64>,
    pub message: String,
}

impl Eapi {
    /// `config` is the device's settings.
    pub fn new(config: &Map) -> Result<Self> {
        Ok(Self { send_enable: settings::SEND_ENABLE.read(config)?, params: Map::new(), timeout: None })
    }

    /// One result for each command. The device stops at the first that it rejects.
    pub fn run(&self, commands: &[impl AsRef<str>], format: Format) -> Result<Vec<Value>> {
        self.run_values(commands.iter().map(|command| command.as_ref().into()).collect(), format)
    }

    /// As [`Eapi::run`], where a command may also be `{cmd, input, revision}`.
    pub fn run_values(&self, commands: Vec<Value>, format: Format) -> Result<Vec<Value>> {
        self.attempt(commands, format)?.map_err(|refused| Error::execution(refused.message))
    }

    /// As [`Eapi::run_values`], where the outer error means that the device's word is not known.
    pub fn attempt(&self, mut commands: Vec<Value>, format: Format) -> Result<Result<Vec<Value>, Refused>> {
        let (mut request, wanted) = (http::post("command-api"), commands.len());
        if self.send_enable {
            commands.insert(0, "enable".into());
            request = request.eapi_enable();
        }
        request = request.timeout(self.timeout.map_or_else(crate::api_timeout, Ok)?);
        let mut params = map! { "version" => 1, "cmds" => commands, "format" => format.name() };
        params.extend(self.params.clone());
        let call =
            map! { "jsonrpc" => "2.0", "method" => "runCmds", "params" => params, "id" => "proxyhost" };
        let mut reply = crate::json_rpc_reply(request.json(call).send()?)?.into_map().unwrap_or_default();
        if let Some(error) = reply.get("error") {
            let each = error.get("data").and_then(Value::as_list).unwrap_or_default();
            let details = each.iter().filter_map(|result| result.get("errors")?.as_list()).flatten();
            let words: Vec<_> =
                error.get("message").into_iter().chain(details).map(Value::to_string).collect();
            let message = if words.is_empty() { error.to_string() } else { words.join(": ") };
            let at = each.len().saturating_sub(1 + usize::from(self.send_enable));
            return Ok(Err(Refused { at, code: error.get("code").and_then(Value::as_i64), message }));
        }
        let mut results: Vec<Value> = reply.take("result")?;
        if results.len() != wanted + usize::from(self.send_enable) {
            return Err(Error::execution("eAPI did not give one result for each command"));
        }
        results.drain(..usize::from(self.send_enable));
        Ok(Ok(results))
    }

    pub fn json(&self, command: &str) -> Result<Value> {
        Ok(self.run(&[command], Format::Json)?.pop().unwrap_or_default())
    }

    pub fn text(&self, command: &str) -> Result<String> {
        let result = self.run(&[command], Format::Text)?.pop();
        result.and_then(Value::into_map).unwrap_or_default().take("output")
    }

    /// Loads lines into a configuration session, and gives their results. A failure aborts the session.
    pub fn stage(&self, session: &str, lines: &[impl AsRef<str>], replace: bool) -> Result<Vec<Value>> {
        let mut commands = vec![enter(session)?.into()];
        if replace {
            commands.push("rollback clean-config".into());
        }
        let preamble = commands.len();
        commands.extend(staged(lines)?);
        let results = self.run_values(commands, Format::Json).inspect_err(|_| _ = self.abort(session))?;
        Ok(results.into_iter().skip(preamble).collect())
    }

    /// What a commit would change, without the two lines of file names. Empty if nothing.
    pub fn session_diff(&self, session: &str) -> Result<String> {
        enter(session)?;
        Ok(without_file_names(&self.text(&format!("show session-config named {session} diffs"))?))
    }

    /// With a timer, the device undoes the commit unless it is committed again in time.
    /// If the answer is missing or unclear, the error starts with [`UNSURE`].
    pub fn commit(&self, session: &str, timer: Option<Duration>) -> Result<()> {
        let commands = match timer {
            Some(_) => vec![enter(session)?, commit_command(timer)],
            None => vec![enter(session)? + " commit"],
        };
        match self.attempt(commands.into_iter().map(Value::from).collect(), Format::Json) {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(refused)) => Err(Error::execution(refused.message)),
            Err(error) => Err(error.context(UNSURE)),
        }
    }

    pub fn abort(&self, session: &str) -> Result<()> {
        self.run(&[enter(session)? + " abort"], Format::Json).map(drop)
    }
}

/// A session's diff without its two lines of file names.
pub fn without_file_names(diff: &str) -> String {
    let is_name = |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
    diff.lines().skip_while(is_name).collect::<Vec<_>>().join("\n").trim().to_owned()
}

pub fn commit_command(timer: Option<Duration>) -> String {
    let Some(all) = timer.map(|timer| timer.as_secs()) else { return "commit".into() };
    format!("commit timer {:02}:{:02}:{:02}", all / 3600, all / 60 % 60, all % 60)
}

fn enter(session: &str) -> Result<String> {
    if session.is_empty() || !session.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::invocation("a session's name may hold letters, digits, - and _"));
    }
    Ok(format!("configure session {session}"))
}

/// The warnings in the results of some commands.
pub fn warnings(results: &[Value]) -> Vec<String> {
    let lists = results.iter().filter_map(|result| result.get("warnings")?.as_list());
    lists.flatten().map(|warning| warning.to_string().trim().to_owned()).collect()
}

/// Lines as eAPI takes them. None may end the session, since what followed would be applied at once.
fn staged(lines: &[impl AsRef<str>]) -> Result<Vec<Value>> {
    let text: Vec<_> = lines.iter().map(AsRef::as_ref).collect();
    let mut commands = Vec::new();
    for Command { indent, text, .. } in netconfig::commands(&text.join("\n"), &Rules::load("arista_eos")?)? {
        let word = text.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let shortens = |whole: &str| word.len() >= 3 && whole.starts_with(&word);
        if ["commit", "configure", "abort"].into_iter().any(shortens) {
            return Err(Error::invocation(format!("'{text}' would leave the configuration session")));
        } else if text.starts_with("!!") && indent == 0 {
            // It may be outside any section, where `comment` is no command.
            commands.extend(text.lines().map(Value::from));
        } else if !text.is_empty() && word != "end" && (!text.starts_with('!') || text.starts_with("!!")) {
            commands.push(with_input(&text));
        }
    }
    Ok(commands)
}

/// A whole command as eAPI takes it. The text of a block is its `input`, and so is that of a `!!` comment.
pub fn with_input(command: &str) -> Value {
    if command.starts_with("!!") {
        let text: Vec<_> =
            command.lines().map(|line| line.trim_start().trim_start_matches('!').trim_start()).collect();
        return map! { "cmd" => "comment", "input" => text.join("\n") }.into();
    }
    let Some((head, text)) = command.split_once('\n') else { return command.into() };
    let text = text.rsplit_once('\n').map_or("", |(text, _end)| text);
    map! { "cmd" => head.trim_end(), "input" => text }.into()
}
