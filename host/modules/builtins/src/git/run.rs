//! Runs `git` on the proxy's machine, with a login that never shows on its command line.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Map, Result, Value, map};

use crate::cmd::split;

/// A server that stops answering must not hold a job for good.
const SECONDS_ALLOWED: i64 = 1800;

/// How to run git: where, as whom, and with which login.
#[derive(Clone)]
pub struct Git {
    cx: Context,
    cwd: Option<String>,
    user: Option<String>,
    /// The words between `git` and its command.
    options: Vec<String>,
    env: Map,
}

/// The words of `opts` or `git_opts`, which are a list or one text.
pub fn words(opts: &Value) -> Result<Vec<String>> {
    match opts {
        Value::Nil => Ok(Vec::new()),
        Value::List(items) => Ok(items.iter().map(Value::to_string).collect()),
        text if text.to_string().trim().is_empty() => Ok(Vec::new()),
        text => split(&text.to_string()),
    }
}

/// A name that git cannot take for an option.
pub fn plain(name: &str) -> Result<&str> {
    if name.starts_with('-') {
        return Err(Error::invocation(format!(
            "'{name}' starts with a dash, so git would take it for an option"
        )));
    }
    Ok(name)
}

/// The text, with what stands before the `@` of each URL hidden.
fn without_logins(text: &str) -> String {
    let hide = |word: &str| match word
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)))
    {
        Some((scheme, (_, place))) if scheme.contains("http") => format!("{scheme}://<redacted>@{place}"),
        _ => word.to_owned(),
    };
    text.split_inclusive(char::is_whitespace).map(hide).collect()
}

impl Git {
    pub fn new(cx: &Context, cwd: Option<&str>, user: Option<String>, git_opts: &Value) -> Result<Self> {
        Ok(Self {
            cx: cx.branch().with_opts(map! { opt::CMD_ON_PROXY.name => true }),
            cwd: cwd.map(Into::into),
            user,
            options: words(git_opts)?,
            env: map! { "GIT_TERMINAL_PROMPT" => "0" },
        })
    }

    pub fn within(&self, cwd: &str) -> Self {
        Self { cwd: Some(cwd.into()), ..self.clone() }
    }

    /// Logs in over SSH with these key files.
    pub fn identity(mut self, files: &[String]) -> Result<Self> {
        let mut ssh = vec!["ssh", "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes"];
        for file in files {
            if file.contains("://") {
                return Err(Error::invocation(
                    "'identity' must be a file on the proxy's machine, and not a URL",
                ));
            }
            ssh.extend(["-i", file]);
        }
        if !files.is_empty() {
            self.env.insert("GIT_SSH_COMMAND", shlex::try_join(ssh).map_err(Error::invocation)?);
        }
        Ok(self)
    }

    /// Takes the login for an HTTPS URL from the arguments, or else out of the URL. Gives the URL without it.
    pub fn login(&mut self, url: &str, user: Option<String>, password: Option<String>) -> Result<String> {
        let is_given = user.is_some() || password.is_some();
        if is_given && !url.starts_with("https://") {
            return Err(Error::invocation("Basic Auth only supported for HTTPS"));
        }
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return Ok(url.to_owned());
        }
        let mut parsed = url::Url::parse(url)
            .map_err(|why| Error::invocation(format!("{} is not a URL: {why}", without_logins(url))))?;
        // With only a user's name, git asks its own helpers for the password.
        if !is_given && parsed.password().is_none() {
            return Ok(url.to_owned());
        }
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = user.unwrap_or_else(|| decoded(parsed.username()));
        let password = password.or_else(|| parsed.password().map(decoded));
        // Neither can fail for an HTTP URL.
        _ = (parsed.set_username(""), parsed.set_password(None));
        let login = STANDARD.encode(format!("{user}:{}", password.unwrap_or_default()));
        self.env.extend(map! {
            "GIT_CONFIG_COUNT" => "1",
            "GIT_CONFIG_KEY_0" => format!("http.{}.extraHeader", parsed.origin().ascii_serialization()),
            "GIT_CONFIG_VALUE_0" => format!("Authorization: Basic {login}"),
        });
        Ok(parsed.into())
    }

    /// As [`Git::login`], for a remote of the repository.
    pub async fn login_to(
        &mut self,
        remote: &str,
        user: Option<String>,
        password: Option<String>,
    ) -> Result<()> {
        if user.is_some() || password.is_some() {
            let url = self.run(&["ls-remote", "--get-url", plain(remote)?]).await?;
            self.login(&url, user, password)?;
        }
        Ok(())
    }

    /// What a command prints on standard output. It must succeed.
    pub async fn run(&self, command: &[&str]) -> Result<String> {
        self.checked(command, false).await
    }

    /// As [`Git::run`], for a command that reports on standard error.
    pub async fn run_merged(&self, command: &[&str]) -> Result<String> {
        self.checked(command, true).await
    }

    /// For a command that says no by ending with code 1.
    pub async fn ask(&self, command: &[&str]) -> Result<Option<String>> {
        let ran = self.start(command, false).await?;
        if ran.get("retcode") == Some(&Value::Int(1)) {
            return Ok(None);
        }
        self.output(command, &ran).map(Some)
    }

    async fn checked(&self, command: &[&str], merged: bool) -> Result<String> {
        self.output(command, &self.start(command, merged).await?)
    }

    fn line(&self, command: &[&str]) -> Vec<String> {
        let options = self.options.iter().map(String::as_str);
        ["git"].into_iter().chain(options).chain(command.iter().copied()).map(Into::into).collect()
    }

    /// Through `cmd.run_all`, so that whatever restricts commands restricts git.
    async fn start(&self, command: &[&str], merged: bool) -> Result<Value> {
        let keywords = map! {
            "cwd" => self.cwd.clone(),
            "runas" => self.user.clone(),
            "env" => self.env.clone(),
            "python_shell" => false,
            "ignore_retcode" => true,
            "redirect_stderr" => merged,
            "timeout" => SECONDS_ALLOWED,
        };
        self.cx.call("cmd.run_all", Args { positional: vec![self.line(command).into()], keywords }).await
    }

    fn output(&self, command: &[&str], ran: &Value) -> Result<String> {
        let text = |stream| ran.get(stream).map(Value::to_string).unwrap_or_default();
        if ran.get("retcode") == Some(&Value::Int(0)) {
            return Ok(text("stdout"));
        }
        // `git commit` says on standard output that there is nothing to commit.
        let said = Some(text("stderr")).filter(|said| !said.is_empty()).unwrap_or_else(|| text("stdout"));
        Err(Error::execution(without_logins(&format!(
            "Command '{}' failed: {said}",
            self.line(command).join(" ")
        ))))
    }
}
