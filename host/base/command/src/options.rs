//! The keyword arguments that the `cmd` functions share.

use std::time::Duration;

use proxyhost_types::{Error, FromValue, Map, Result, Value};

/// `reset_system_locale` sets these to `C`, so that a command's output can be parsed.
pub const LOCALE_VARIABLES: [&str; 13] = [
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_MESSAGES",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
    "LANGUAGE",
];

pub struct Options {
    pub cwd: Option<String>,
    pub stdin: Option<Vec<u8>>,
    pub runas: Option<String>,
    pub group: Option<String>,
    pub shell: Option<String>,
    pub python_shell: bool,
    /// Whether a job asked for this itself, rather than through a state or a template.
    pub published: bool,
    pub env: Vec<(String, String)>,
    pub clean_env: bool,
    pub reset_system_locale: bool,
    pub prepend_path: Option<String>,
    pub umask: Option<u32>,
    pub timeout: Option<Timeout>,
    /// Whether a command that runs out of time counts as a success. The `cmd.run` state asks for this.
    pub ignore_timeout: bool,
    pub bg: bool,
    pub rstrip: bool,
    pub hide_output: bool,
    pub ignore_retcode: bool,
    pub raise_err: bool,
    pub redirect_stderr: Option<bool>,
    pub output_encoding: Encoding,
    pub success_retcodes: Vec<i32>,
    pub success_stdout: Vec<String>,
    pub success_stderr: Vec<String>,
}

pub struct Timeout {
    pub limit: Duration,
    /// The number as it was given, for the message.
    pub written: String,
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Latin1,
}

impl Options {
    /// The first three arguments are those that may come by position. `cmd_safe` is Salt's option of that name.
    pub fn read(
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: &Map,
        cmd_safe: bool,
    ) -> Result<Self> {
        let flag = |key, default| Ok::<_, Error>(kwargs.read(key)?.unwrap_or(default));
        let text = |key| Ok::<_, Error>(kwargs.read::<String>(key)?.filter(|text| !text.is_empty()));
        // As in Salt, a command from a template or a module gets no shell unless it asks for one.
        let shell_by_default = kwargs.get("__pub_jid").is_some_and(Value::is_truthy) || !cmd_safe;
        let raw_newlines = flag("stdin_raw_newlines", false)?;
        let options = Self {
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            stdin: stdin.map(|stdin| input(stdin, raw_newlines)),
            runas: runas.filter(|name| !name.is_empty()),
            group: text("group")?,
            shell: text("shell")?,
            python_shell: flag("python_shell", shell_by_default)?,
            published: kwargs.contains("__pub_jid"),
            env: environment(kwargs.get("env"))?,
            clean_env: flag("clean_env", false)?,
            reset_system_locale: flag("reset_system_locale", true)?,
            prepend_path: text("prepend_path")?,
            umask: text("umask")?.as_deref().map(umask).transpose()?,
            timeout: timeout(kwargs)?,
            ignore_timeout: flag("ignore_timeout", false)?,
            bg: flag("bg", false)?,
            rstrip: flag("rstrip", true)?,
            hide_output: flag("hide_output", false)?,
            ignore_retcode: flag("ignore_retcode", false)?,
            raise_err: flag("raise_err", false)?,
            redirect_stderr: kwargs.read("redirect_stderr")?,
            output_encoding: Encoding::named(text("output_encoding")?.as_deref().unwrap_or("utf-8"))?,
            success_retcodes: retcodes(kwargs.get("success_retcodes"))?,
            success_stdout: items(kwargs.get("success_stdout")).map_err(|it| it.context("success_stdout"))?,
            success_stderr: items(kwargs.get("success_stderr")).map_err(|it| it.context("success_stderr"))?,
        };
        if options.bg && options.timeout.is_some() {
            return Err(Error::invocation("a command in the background cannot have a timeout"));
        }
        Ok(options)
    }
}

impl Encoding {
    fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "ascii" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            _ => Err(Error::invocation("'output_encoding' must be utf-8 or latin-1")),
        }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes).into_owned(),
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
        }
    }
}

/// Salt's `split_input`: a list, or text with commas.
pub fn items(given: Option<&Value>) -> Result<Vec<String>> {
    match given {
        Some(Value::Str(text)) => Ok(text.split(',').map(|item| item.trim().to_owned()).collect()),
        other => Vec::from_value(other.cloned().unwrap_or_default()),
    }
}

fn input(stdin: Value, raw_newlines: bool) -> Vec<u8> {
    match stdin {
        Value::Bytes(bytes) => bytes,
        text if raw_newlines => text.to_string().into_bytes(),
        text => text.to_string().replace("\\n", "\n").into_bytes(),
    }
}

/// A timeout of 0 is none.
fn timeout(kwargs: &Map) -> Result<Option<Timeout>> {
    let limit = kwargs.read::<Duration>("timeout")?.unwrap_or_default();
    if limit.is_zero() {
        return Ok(None);
    }
    Ok(Some(Timeout { limit, written: kwargs.read("timeout")?.unwrap_or_default() }))
}

fn retcodes(given: Option<&Value>) -> Result<Vec<i32>> {
    let wrong = || Error::invocation("success_retcodes must be a list of integers");
    let codes = items(given).map_err(|_| wrong())?;
    codes.iter().map(|code| code.parse().map_err(|_| wrong())).collect()
}

/// A mapping, or a list of mappings as in a state. A variable with no value is empty.
fn environment(given: Option<&Value>) -> Result<Vec<(String, String)>> {
    let Some(given) = given.filter(|given| given.is_truthy()) else { return Ok(Vec::new()) };
    let parts =
        Vec::<Map>::from_value(given.clone()).map_err(|error| Error::invocation(format!("'env' {error}")))?;
    let mut variables = Vec::new();
    for (name, value) in parts.into_iter().flatten() {
        let name = name.to_string();
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(Error::invocation(format!("{name:?} cannot be the name of an environment variable")));
        }
        variables.push((name, if value.is_nil() { String::new() } else { value.to_string() }));
    }
    Ok(variables)
}

fn umask(text: &str) -> Result<u32> {
    match u32::from_str_radix(text, 8) {
        Ok(0) => Err(Error::execution("Zero umask is not allowed.")),
        Ok(mask) if mask <= 0o777 => Ok(mask),
        _ => Err(Error::execution(format!("Invalid umask: '{text}'"))),
    }
}
