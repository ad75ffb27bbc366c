//! What a driver asks of a login. It is read only when there is a login to make, and is not kept afterwards.

use std::sync::Arc;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_settings::terminal::{DEFAULT_ENTER, ENCODING};
use proxyhost_types::{Error, Map, Result, Value};

use super::request::Encoding;
use super::step::Step;
use crate::{Endpoint, ssh};

pub(super) const ENABLE_PROMPT: &str = r"#\s*\Z";
pub(super) const OPTIONS: [&str; 23] = [
    "login",
    "login_errors",
    "second_login",
    "skip_login",
    "detours",
    "enable",
    "enable_at_login",
    "enable_first",
    "enable_by_login",
    "enable_again",
    "setup",
    "logout",
    "enter",
    "telnet_enter",
    "login_enter",
    "encoding",
    "echo_end",
    "prompt_ends_line",
    "width",
    "user_suffix",
    "ssh_user",
    "ssh_consent",
    "greeting",
];

pub(super) struct Plan {
    /// The answer to each question of a login that asks for no credential.
    pub answers: Vec<Step>,
    pub errors: Option<Arc<Regex>>,
    pub second_login: bool,
    pub skip_login: bool,
    /// What to type at each prompt that is not yet the command line's.
    pub detours: Vec<Step>,
    pub enable: Vec<Step>,
    pub enable_at_login: bool,
    pub enable_first: bool,
    /// The command that gains privilege with the login's own password, where there is no secret.
    pub enable_by_login: Option<String>,
    /// What a device says when it wants the secret once more.
    pub enable_again: Option<Arc<Regex>>,
    pub setup: Vec<Step>,
    pub logout: Vec<Step>,
    pub ssh_enter: Enter,
    pub telnet_enter: Enter,
    /// What ends a credential over telnet.
    pub login_enter: Option<Enter>,
    pub encoding: Encoding,
    pub echo_end: Option<String>,
    pub prompt_ends_line: bool,
    pub width: Option<u32>,
    pub greeting: bool,
    /// Whether it has none of the options with which a driver could get a question answered by other keys than
    /// ours, or have a failure pass for a success.
    pub is_plain: bool,
    user_suffix: String,
    ssh_user: Option<String>,
    ssh_consent: Option<String>,
}

/// The bytes of the Enter key.
pub(super) type Enter = &'static [u8];

pub(super) fn enter(text: &str) -> Result<Enter> {
    // Between single quotes, YAML leaves an escape as it is written.
    match text {
        "\n" | r"\n" => Ok(b"\n"),
        "\r" | r"\r" => Ok(b"\r"),
        "\r\n" | r"\r\n" => Ok(b"\r\n"),
        _ => Err(Error::invocation(r#"a line ends in "\n", "\r" or "\r\n""#)),
    }
}

/// An empty text counts as left out.
pub(super) fn text(options: &Map, key: &str) -> Result<Option<String>> {
    Ok(options.read::<String>(key)?.filter(|text| !text.is_empty()))
}

pub(super) fn pattern(options: &Map, key: &str) -> Result<Option<Arc<Regex>>> {
    text(options, key)?.map(|it| regex::compile(&it).map_err(|error| error.context(key))).transpose()
}

impl Plan {
    /// The operator's settings come before the driver's options.
    pub fn read(options: &Map, endpoint: &Endpoint) -> Result<Self> {
        let flag = |key| Ok::<_, Error>(options.read(key)?.unwrap_or(false));
        let ending = |name: &str, given: Option<String>| {
            given.map(|it| enter(&it).map_err(|error| error.context(name))).transpose()
        };
        let option = |key| ending(key, text(options, key)?);
        let chosen = ending(DEFAULT_ENTER.name(), endpoint.get(&DEFAULT_ENTER)?)?;
        let encoding = match text(options, "encoding")? {
            Some(name) if !endpoint.has(&ENCODING) => name,
            _ => endpoint.get(&ENCODING)?,
        };
        Ok(Self {
            answers: Step::list(options, "login")?,
            errors: pattern(options, "login_errors")?,
            second_login: flag("second_login")?,
            skip_login: flag("skip_login")?,
            detours: Step::list(options, "detours")?,
            enable: Step::list(options, "enable")?,
            enable_at_login: options.read("enable_at_login")?.unwrap_or(true),
            enable_first: flag("enable_first")?,
            enable_by_login: text(options, "enable_by_login")?,
            enable_again: pattern(options, "enable_again")?,
            setup: Step::list(options, "setup")?,
            logout: Step::list(options, "logout")?,
            ssh_enter: chosen.or(option("enter")?).unwrap_or(b"\n"),
            telnet_enter: chosen.or(option("telnet_enter")?).unwrap_or(b"\r\n"),
            login_enter: option("login_enter")?,
            encoding: Encoding::named(&encoding)?,
            echo_end: text(options, "echo_end")?,
            prompt_ends_line: flag("prompt_ends_line")?,
            width: options.read("width")?,
            greeting: flag("greeting")?,
            is_plain: is_plain(options)?,
            user_suffix: user_suffix(options)?,
            ssh_user: text(options, "ssh_user")?,
            ssh_consent: text(options, "ssh_consent")?,
        })
    }

    pub fn with_suffix(&self, user: &str) -> String {
        format!("{user}{}", self.user_suffix)
    }

    pub fn adapt(&self, settings: &mut ssh::Settings) {
        let login = &mut settings.login;
        login.user = self.with_suffix(&login.user);
        if let Some(user) = &self.ssh_user {
            // An account that the driver has named is offered no credential.
            login.user.clone_from(user);
            login.methods.clear();
        }
        if let Some(question) = &self.ssh_consent {
            login.consent_to(question);
        }
    }
}

fn is_plain(options: &Map) -> Result<bool> {
    let bending = ["enter", "telnet_enter", "login_enter", "prompt_ends_line", "second_login"];
    let is_bent = bending.iter().any(|key| options.get(key).is_some_and(Value::is_truthy));
    Ok(!is_bent && options.read::<String>("enable_prompt")?.is_none_or(|pattern| pattern == ENABLE_PROMPT))
}

/// Any other ending could make the name of another account.
fn user_suffix(options: &Map) -> Result<String> {
    let suffix = text(options, "user_suffix")?.unwrap_or_default();
    let is_flags = |flags: &str| flags.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if suffix.is_empty() || suffix.strip_prefix('+').is_some_and(is_flags) {
        return Ok(suffix);
    }
    Err(Error::invocation("user_suffix must be a + with letters and digits after it"))
}
