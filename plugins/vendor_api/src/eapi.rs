//! Arista's eAPI. It needs `needs(http)`; the host adds the enable password.

use proxyhost_sdk::prelude::*;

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
    pub fn run_values(&self, mut commands: Vec<Value>, format: Format) -> Result<Vec<Value>> {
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
            return Err(Error::execution(if words.is_empty() {
                error.to_string()
            } else {
                words.join(": ")
            }));
        }
        let mut results: Vec<Value> = reply.take("result")?;
        if results.len() != wanted + usize::from(self.send_enable) {
            return Err(Error::execution("eAPI did not give one result for each command"));
        }
        results.drain(..usize::from(self.send_enable));
        Ok(results)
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
    pub fn commit(&self, session: &str, timer: Option<Duration>) -> Result<()> {
        let commands = match timer.map(|timer| timer.as_secs()) {
            Some(all) => {
                let (hours, minutes, seconds) = (all / 3600, all / 60 % 60, all % 60);
                vec![enter(session)?, format!("commit timer {hours:02}:{minutes:02}:{seconds:02}")]
            }
            None => vec![enter(session)? + " commit"],
        };
        self.run(&commands, Format::Json).map(drop)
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

/// Lines as eAPI takes them. None may end the session, since what followed would be applied at once.
fn staged(lines: &[impl AsRef<str>]) -> Result<Vec<Value>> {
    let (mut lines, mut commands) = (lines.iter().flat_map(|line| line.as_ref().split('\n')), Vec::new());
    while let Some(line) = lines.next() {
        let line = line.trim();
        let word = line.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let shortens = |command: &str| word.len() >= 3 && command.starts_with(&word);
        if line.is_empty() || word == "end" || (line.starts_with('!') && !line.starts_with("!!")) {
            continue;
        } else if ["commit", "configure", "abort"].into_iter().any(shortens) {
            return Err(Error::invocation(format!("'{line}' would leave the configuration session")));
        } else if word == "banner" || line == "comment" {
            let text: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "EOF").collect();
            commands.push(map! { "cmd" => line, "input" => text.join("\n") }.into());
        } else {
            commands.push(line.into());
        }
    }
    Ok(commands)
}
