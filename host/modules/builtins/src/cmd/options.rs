//! The keyword arguments that the `cmd` functions share, and the launch that they describe.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proxyhost_core::Context;
use proxyhost_format::inventory::is_secret_variable;
use proxyhost_options as opt;
use proxyhost_os::{Account, Launch};
use proxyhost_types::{Error, FromValue, Map, Result, Value};

/// Set to `C`, so that a command's output can be parsed.
const LOCALE: [&str; 13] = [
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
/// All that another user's command inherits. The rest may hold the devices' passwords.
const SHARED: [&str; 4] = ["PATH", "LANG", "TZ", "TERM"];

pub struct Options {
    pub cwd: Option<String>,
    pub stdin: Option<Vec<u8>>,
    pub runas: Option<String>,
    pub group: Option<String>,
    pub shell: String,
    pub python_shell: bool,
    /// Whether a job asked for this itself, rather than through a state or a template.
    pub published: bool,
    pub env: Map,
    pub clean_env: bool,
    pub reset_system_locale: bool,
    pub prepend_path: Option<String>,
    pub umask: Option<u32>,
    /// With the number as it was given, for the message.
    pub timeout: Option<(Duration, String)>,
    pub bg: bool,
    pub rstrip: bool,
    pub hide_output: bool,
    pub ignore_retcode: bool,
    pub raise_err: bool,
    pub redirect_stderr: Option<bool>,
    pub latin1: bool,
    pub success_retcodes: Vec<i32>,
    pub success_stdout: Vec<String>,
    pub success_stderr: Vec<String>,
}

/// As `config.get`, but never from grains: a device must not choose what runs on this machine.
pub fn setting(cx: &Context, key: &str) -> Option<Value> {
    [cx.opts(), cx.pillar()]
        .iter()
        .find_map(|place| place.lookup(key, ":").filter(|it| !it.is_nil()).cloned())
}

pub fn wants_scope(cx: &Context) -> Result<bool> {
    let wanted = setting(cx, opt::SYSTEMD_SCOPE.name).or_else(|| setting(cx, "systemd:scope"));
    opt::SYSTEMD_SCOPE.parse(wanted)
}

impl Options {
    pub fn new(
        cx: &Context,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Map,
    ) -> Result<Self> {
        let flag = |key, default| Ok::<_, Error>(kwargs.read(key)?.unwrap_or(default));
        let text = |key| Ok::<_, Error>(kwargs.read::<String>(key)?.filter(|text| !text.is_empty()));
        if text("template")?.is_some() {
            return Err(Error::invocation(
                "'template' is for cmd.script; render the command in the SLS file",
            ));
        }
        let published = kwargs.get("__pub_jid").is_some_and(Value::is_truthy);
        let unsafe_default = !opt::CMD_SAFE.read(&cx.opts())?;
        let timeout = kwargs.read::<Duration>("timeout")?.filter(|time| !time.is_zero());
        let retcodes =
            items(&kwargs, "success_retcodes")?.iter().map(|code| code.parse()).collect::<Result<_, _>>();
        Ok(Self {
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            stdin: match stdin {
                Some(Value::Bytes(bytes)) => Some(bytes),
                Some(text) if flag("stdin_raw_newlines", false)? => Some(text.to_string().into_bytes()),
                text => text.map(|text| text.to_string().replace("\\n", "\n").into_bytes()),
            },
            runas: runas.filter(|name| !name.is_empty()),
            group: text("group")?,
            shell: text("shell")?.unwrap_or_else(proxyhost_os::default_shell),
            python_shell: flag("python_shell", published || unsafe_default)?,
            published,
            env: environment(kwargs.get("env"))?,
            clean_env: flag("clean_env", false)?,
            reset_system_locale: flag("reset_system_locale", true)?,
            prepend_path: text("prepend_path")?,
            umask: text("umask")?.as_deref().map(umask).transpose()?,
            timeout: timeout.zip(text("timeout")?),
            bg: flag("bg", false)?,
            rstrip: flag("rstrip", true)?,
            hide_output: flag("hide_output", false)?,
            ignore_retcode: flag("ignore_retcode", false)?,
            raise_err: flag("raise_err", false)?,
            redirect_stderr: kwargs.read("redirect_stderr")?,
            latin1: is_latin1(text("output_encoding")?)?,
            success_retcodes: retcodes
                .map_err(|_| Error::invocation("success_retcodes must be a list of integers"))?,
            success_stdout: items(&kwargs, "success_stdout")?,
            success_stderr: items(&kwargs, "success_stderr")?,
        })
    }

    /// Everything but the command's words.
    pub async fn launch(&self, cx: &Context) -> Result<Launch> {
        if proxyhost_os::which(&self.shell).is_none() {
            return Err(Error::execution(format!("The shell {} is not available", self.shell)));
        }
        let account = self.account().await?;
        let mut launch = Launch::new([""; 0]);
        let foreign = account.as_ref().is_some_and(|account| !account.is_current_user());
        launch.env.retain(|name, _| !self.clean_env && (!foreign || SHARED.iter().any(|kept| name == kept)));
        launch.env.retain(|name, _| !is_secret_variable(name));
        let mut set = |name: &str, value: OsString| launch.env.insert(name.into(), value);
        if cfg!(unix) && self.reset_system_locale {
            LOCALE.iter().for_each(|name| _ = set(name, "C".into()));
        }
        account.iter().flat_map(Account::variables).for_each(|(name, value)| _ = set(name, value.into()));
        for (name, value) in &self.env {
            set(&name.to_string(), if value.is_nil() { String::new() } else { value.to_string() }.into());
        }
        if let Some(first) = &self.prepend_path {
            let name = launch.env.keys().find(|name| name.eq_ignore_ascii_case("PATH")).cloned();
            let path = launch.env.entry(name.unwrap_or("PATH".into())).or_default();
            let folders = std::env::split_paths(first).chain(std::env::split_paths(path));
            let folders: Vec<_> = folders.filter(|folder| !folder.as_os_str().is_empty()).collect();
            *path = std::env::join_paths(folders).map_err(Error::invocation)?;
        }
        Ok(Launch {
            cwd: Some(self.folder(account.as_ref())?),
            account,
            umask: self.umask,
            scope: wants_scope(cx)?,
            ..launch
        })
    }

    async fn account(&self) -> Result<Option<Account>> {
        let (user, group) = (self.runas.clone(), self.group.clone());
        if user.is_none() && group.is_none() {
            return Ok(None);
        }
        // The lookup may go to a directory server.
        let found =
            tokio::task::spawn_blocking(move || Account::find(user.as_deref(), group.as_deref())).await;
        found.map_err(Error::exception)?.map(Some).map_err(Error::execution)
    }

    fn folder(&self, account: Option<&Account>) -> Result<PathBuf> {
        match &self.cwd {
            Some(cwd) if Path::new(cwd).is_absolute() && Path::new(cwd).is_dir() => Ok(cwd.into()),
            Some(cwd) => {
                Err(Error::execution(format!("Specified cwd '{cwd}' either not absolute or does not exist")))
            }
            None => {
                let home = account.map(|account| account.home.clone()).or_else(std::env::home_dir);
                Ok(home.filter(|home| home.read_dir().is_ok()).unwrap_or_else(|| "/".into()))
            }
        }
    }
}

/// A list, or text with commas.
fn items(kwargs: &Map, key: &str) -> Result<Vec<String>> {
    match kwargs.get(key) {
        Some(Value::Str(text)) => Ok(text.split(',').map(|item| item.trim().to_owned()).collect()),
        _ => Ok(kwargs.read(key)?.unwrap_or_default()),
    }
}

/// A mapping, or a list of mappings as in a state.
fn environment(given: Option<&Value>) -> Result<Map> {
    let Some(given) = given.filter(|given| given.is_truthy()) else { return Ok(Map::new()) };
    let parts =
        Vec::<Map>::from_value(given.clone()).map_err(|error| Error::invocation(format!("'env' {error}")))?;
    let env: Map = parts.into_iter().flatten().collect();
    match env.keys().map(Value::to_string).find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(name) => {
            Err(Error::invocation(format!("{name:?} cannot be the name of an environment variable")))
        }
        None => Ok(env),
    }
}

fn umask(text: &str) -> Result<u32> {
    match u32::from_str_radix(text, 8) {
        Ok(0) => Err(Error::execution("Zero umask is not allowed.")),
        Ok(mask) if mask <= 0o777 => Ok(mask),
        _ => Err(Error::execution(format!("Invalid umask: '{text}'"))),
    }
}

fn is_latin1(encoding: Option<String>) -> Result<bool> {
    match encoding.map(|name| name.to_ascii_lowercase().replace(['-', '_'], "")).as_deref() {
        None | Some("utf8" | "ascii") => Ok(false),
        Some("latin1" | "iso88591") => Ok(true),
        Some(_) => Err(Error::invocation("'output_encoding' must be utf-8 or latin-1")),
    }
}
