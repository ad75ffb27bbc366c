//! Arista's eAPI. It needs `needs(http)`; the host adds the enable password.

use netconfig::{Rules, block_length};
use proxyhost_sdk::prelude::*;

pub const UNSURE: &str = "The commit got no clear answer, and is not sent again. It may have taken effect";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    /// Each result is `{output}`.
    Text,
}

#[derive(Clone)]
pub struct Eapi {
    /// Whether each request starts with `enable`.
    pub send_enable: bool,
    /// Further members of each request's `params`, such as `autoComplete`.
    pub params: Map,
}

/// The device's refusal of a command.
pub struct Refused {
    /// Which of the commands.
    pub at: usize,
    pub message: String,
}

impl Eapi {
    /// `config` is the device's settings.
    pub fn new(config: &Map) -> Self {
        Self { send_enable: config.read("send_enable") != Ok(Some(false)), params: Map::new() }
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
        let format = if format == Format::Text { "text" } else { "json" };
        let mut params = map! { "version" => 1, "cmds" => commands, "format" => format };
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
            return Ok(Err(Refused { at, message }));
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
        commands.extend(replace.then(|| "rollback clean-config".into()));
        let preamble = commands.len();
        commands.extend(staged(lines)?);
        let results = self.run_values(commands, Format::Json).inspect_err(|_| _ = self.abort(session))?;
        Ok(results.into_iter().skip(preamble).collect())
    }

    /// What a commit would change, without the two lines of file names. Empty if nothing.
    pub fn session_diff(&self, session: &str) -> Result<String> {
        enter(session)?;
        let diff = self.text(&format!("show session-config named {session} diffs"))?;
        let is_name = |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
        Ok(diff.lines().skip_while(is_name).collect::<Vec<_>>().join("\n").trim().to_owned())
    }

    /// With a timer, the device undoes the commit unless it is committed again in time.
    /// If the answer is missing or unclear, the error starts with [`UNSURE`].
    pub fn commit(&self, session: &str, timer: Option<Duration>) -> Result<()> {
        let commands = match timer.map(|timer| timer.as_secs()) {
            Some(all) => {
                let (hours, minutes, seconds) = (all / 3600, all / 60 % 60, all % 60);
                vec![enter(session)?, format!("commit timer {hours:02}:{minutes:02}:{seconds:02}")]
            }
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
    let rules = Rules::load("arista_eos")?;
    let lines: Vec<_> = lines.iter().flat_map(|line| line.as_ref().split('\n')).collect();
    let (mut at, mut commands) = (0, Vec::new());
    while at < lines.len() {
        let count = block_length(&lines[at..], &rules)?;
        let command = lines[at..at + count].join("\n").trim().to_owned();
        at += count;
        let word = command.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let shortens = |whole: &str| word.len() >= 3 && whole.starts_with(&word);
        if ["commit", "configure", "abort"].into_iter().any(shortens) {
            return Err(Error::invocation(format!("'{command}' would leave the configuration session")));
        }
        let is_remark = command.starts_with('!') && !command.starts_with("!!");
        if !command.is_empty() && word != "end" && !is_remark {
            commands.push(command);
        }
    }
    Ok(with_input(&commands).into_iter().map(|(_, command)| command).collect())
}

/// Whole commands as eAPI takes them, each with the place of the one that it starts at. The text of a block is its
/// `input`, and so is a run of `!!` comments.
pub fn with_input(commands: &[String]) -> Vec<(usize, Value)> {
    let is_comment = |command: &String| command.starts_with("!!");
    let mut at = 0;
    let convert = |run: &[String]| {
        let command = if is_comment(&run[0]) {
            let text: Vec<_> =
                run.iter().map(|line| line[2..].strip_prefix(' ').unwrap_or(&line[2..])).collect();
            map! { "cmd" => "comment", "input" => text.join("\n") }.into()
        } else if let Some((head, text)) = run[0].split_once('\n') {
            let text = text.rsplit_once('\n').map_or("", |(text, _end)| text);
            map! { "cmd" => head.trim_end(), "input" => text }.into()
        } else {
            Value::from(&run[0])
        };
        at += run.len();
        (at - run.len(), command)
    };
    commands.chunk_by(|one, next| is_comment(one) && is_comment(next)).map(convert).collect()
}
