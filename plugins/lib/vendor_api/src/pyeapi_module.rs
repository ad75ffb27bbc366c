//! The work of Salt's `pyeapi` module, which a napalm proxy offers as `napalm.pyeapi_*`.

use proxyhost_sdk::prelude::*;

use crate::eapi::{self, Eapi, Format};
use crate::job::{Unbound, commands, dry_run, no_dry_run, pop, refuse_rest, running_diff, with_warnings};

/// A key of `__context__`: the name of the session that `configure_session` has begun.
const SESSION: &str = "pyeapi_session";
/// eAPI's code for a command that has no JSON form.
const ONLY_TEXT: i64 = 1003;

/// A client with the keywords of one call.
struct Request {
    eapi: Eapi,
    format: Format,
    is_dry: bool,
}

impl Request {
    fn read(eapi: &Eapi, mut kwargs: Map) -> Result<Self> {
        let mut eapi = eapi.clone();
        let format = match pop::<String>(&mut kwargs, "encoding")?.as_deref() {
            None | Some("json") => Format::Json,
            Some("text") => Format::Text,
            Some(_) => return Err(Error::invocation("encoding must be json or text")),
        };
        eapi.send_enable = pop(&mut kwargs, "send_enable")?.unwrap_or(eapi.send_enable);
        for key in ["autoComplete", "expandAliases"] {
            eapi.params.extend(pop::<bool>(&mut kwargs, key)?.map(|flag| (key, flag)));
        }
        eapi.params.extend(pop::<Value>(&mut kwargs, "apiVersion")?.map(|version| ("version", version)));
        let is_dry = dry_run(&mut kwargs)?;
        refuse_rest(kwargs).map(|()| Self { eapi, format, is_dry })
    }

    /// A dry run refuses all but `show`, with no pipe or redirection, since those can write a file.
    fn checked(&self, commands: Vec<Value>) -> Result<Vec<Value>> {
        let only_shows = |command: &Value| {
            command
                .as_str()
                .is_some_and(|text| text.starts_with("show ") && !text.contains(['|', '>', ';', '\n']))
        };
        if self.is_dry && !commands.iter().all(only_shows) {
            return Err(no_dry_run("this command"));
        }
        Ok(commands.into_iter().map(with_input).collect())
    }

    fn run(&self, commands: Vec<Value>) -> Result<Vec<Value>> {
        self.eapi.run_values(self.checked(commands)?, self.format)
    }

    /// The results of commands in a mode, without that of the command which enters it.
    fn run_in(&self, mode: &str, mut commands: Vec<Value>) -> Result<Vec<Value>> {
        commands.insert(0, mode.into());
        Ok(self.run(commands)?.into_iter().skip(1).collect())
    }

    /// pyeapi's `enable`. Unless it `is_strict`, a command that has no JSON form is asked for again as text.
    fn enable(&self, commands: Vec<Value>, is_strict: bool) -> Result<Vec<Value>> {
        if commands.contains(&"configure".into()) {
            return Err(Error::invocation("config mode commands not supported"));
        }
        let entry = |command: &Value, result: Value, format: Format| {
            let mut entry = map! { "command" => command, "result" => &result, "encoding" => format.name() };
            if is_strict {
                entry.insert("response", result);
            }
            Value::from(entry)
        };
        if is_strict {
            let results = commands.iter().zip(self.run(commands.clone())?);
            return Ok(results.map(|(command, result)| entry(command, result, self.format)).collect());
        }
        let mut entries = Vec::new();
        for (command, sent) in commands.iter().zip(self.checked(commands.clone())?) {
            let (mut results, format) = match self.eapi.attempt(vec![sent.clone()], self.format)? {
                Ok(results) => (results, self.format),
                Err(refused) if refused.code == Some(ONLY_TEXT) => {
                    (self.eapi.run_values(vec![sent], Format::Text)?, Format::Text)
                }
                Err(refused) => return Err(Error::execution(refused.message)),
            };
            entries.push(entry(command, results.pop().unwrap_or_default(), format));
        }
        Ok(entries)
    }
}

/// pyeapi's way to write a command with its input: `banner login MULTILINE: text`.
fn with_input(command: Value) -> Value {
    match command.as_str().and_then(|text| text.split_once("MULTILINE:")) {
        Some((head, input)) => map! { "cmd" => head, "input" => format!("{}\n", input.trim()) }.into(),
        None => command,
    }
}

pub fn run_commands(eapi: &Eapi, commands: Vec<Value>, kwargs: Map) -> Result<Vec<Value>> {
    let request = Request::read(eapi, kwargs)?;
    let results = request.run(commands)?;
    if request.format == Format::Text {
        return Ok(results.iter().map(|result| result.get("output").into()).collect());
    }
    Ok(results)
}

pub fn config(eapi: &Eapi, config: &str, test: Option<bool>) -> Result<String> {
    let (lines, before) = (commands("arista_eos", config)?, read(eapi, "running-config", None)?);
    let session = new_session();
    let warnings = eapi::warnings(&eapi.stage(&session, &lines, false)?);
    if test.unwrap_or_else(state::is_dry_run) {
        let diff = eapi.session_diff(&session);
        return eapi.abort(&session).and(diff).map(|diff| with_warnings(diff, &warnings));
    }
    eapi.commit(&session, None).inspect_err(|_| _ = eapi.abort(&session))?;
    let after = read(eapi, "running-config", None).map_err(|error| error.context("The commit was made"))?;
    running_diff(&before, &after).map(|diff| with_warnings(diff, &warnings))
}

fn new_session() -> String {
    format!("proxyhost-{}", time::now().as_micros())
}

pub fn get_config(eapi: &Eapi, config: &str, params: Option<&str>, as_string: bool) -> Result<Value> {
    let text = read(eapi, config, params)?;
    Ok(if as_string { text.trim().into() } else { text.split('\n').collect() })
}

/// The first line that matches, with the lines that are indented under it.
pub fn section(eapi: &Eapi, regex: &str, config: &str) -> Result<String> {
    let config = config.replace('_', "-");
    let whole = read(eapi, &config, (config == "running-config").then_some("all"))?;
    let found = text::search(&format!("(?m){regex}"), &whole)?;
    let found = found.ok_or_else(|| Error::execution("config section not found"))?;
    let start = whole[..found.start].rfind('\n').map_or(0, |newline| newline + 1);
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut lines = whole[start..].split_inclusive('\n');
    let head = lines.next().unwrap_or_default();
    Ok(std::iter::once(head).chain(lines.take_while(|line| depth(line) > depth(head))).collect())
}

fn read(eapi: &Eapi, config: &str, params: Option<&str>) -> Result<String> {
    if !matches!(config, "running-config" | "startup-config") {
        return Err(Error::invocation("config must be running-config or startup-config"));
    }
    eapi.text(format!("show {config} {}", params.unwrap_or_default()).trim_end())
}

/// A method of pyeapi's `Node`.
pub fn call(eapi: &Eapi, method: &str, mut args: Unbound) -> Result<Value> {
    match method {
        "run_commands" | "enable" => {
            let (commands, encoding) = (args.take("commands")?, args.take::<Value>("encoding")?);
            let is_strict = method == "enable" && args.take("strict")?;
            let mut kwargs =
                map! { "encoding" => encoding, "send_enable" => args.take::<Value>("send_enable")? };
            kwargs.extend(args.rest()?);
            let request = Request::read(eapi, kwargs)?;
            let results =
                if method == "enable" { request.enable(commands, is_strict) } else { request.run(commands) };
            results.map(Into::into)
        }
        "config" => {
            let commands = args.take("commands")?;
            let mode = salt::context(SESSION).map_or("terminal".into(), |name| format!("session {name}"));
            Request::read(eapi, args.rest()?)?.run_in(&format!("configure {mode}"), commands).map(Into::into)
        }
        "get_config" => {
            let (config, params): (Option<String>, Option<String>) =
                (args.take("config")?, args.take("params")?);
            let as_string = args.take("as_string")?;
            refuse_rest(args.rest()?)?;
            get_config(eapi, config.as_deref().unwrap_or("running-config"), params.as_deref(), as_string)
        }
        "section" => {
            let (regex, config): (String, Option<String>) = (args.take("regex")?, args.take("config")?);
            refuse_rest(args.rest()?)?;
            section(eapi, &regex, config.as_deref().unwrap_or("running-config")).map(Into::into)
        }
        // It empties pyeapi's copy of the config, and none is kept here.
        "refresh" => refuse_rest(args.rest()?).map(Into::into),
        "configure_session" | "diff" | "commit" | "abort" => {
            in_session(&Request::read(eapi, args.rest()?)?, method)
        }
        _ => Err(Error::invocation(format!(
            "pyeapi's method '{method}' is not supported; there are run_commands, enable, config, get_config, section, \
             refresh, configure_session, diff, commit and abort"
        ))),
    }
}

fn in_session(request: &Request, method: &str) -> Result<Value> {
    if request.is_dry && method != "diff" {
        return Err(no_dry_run(method));
    }
    let session = salt::context(SESSION).map(|name| name.to_string());
    if method == "configure_session" {
        return salt::set_context(SESSION, session.unwrap_or_else(new_session)).map(Into::into);
    }
    let session = session.ok_or_else(|| Error::execution("Not currently in a session"))?;
    if method == "diff" {
        return request.eapi.text(&format!("show session-config named {session} diffs")).map(Into::into);
    }
    if method == "commit" {
        request.eapi.commit(&session, None)?;
    } else {
        request.eapi.abort(&session)?;
    }
    salt::remove_context(SESSION)?;
    Ok(list![Map::new()])
}
