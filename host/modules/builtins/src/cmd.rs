//! Salt's `cmd` module, for commands on the proxy's own machine.

mod launch;
mod run;
mod script;
mod turns;

pub(crate) use launch::{setting, wants_scope};
pub use module::functions;
pub(crate) use run::split;

#[proxyhost_macros::module(name = "cmd")]
mod module {
    use proxyhost_command::{Options, Outcome, missing_script};
    use proxyhost_core::Context;
    use proxyhost_os::Capture;
    use proxyhost_types::{Kwargs, Map, Result, Value, map};

    use super::run as runner;

    /// Run a command on the proxy's machine, and return what it printed on both streams.
    ///
    /// It also takes `group`, `shell`, `python_shell`, `env`, `clean_env`, `prepend_path`, `umask`, `timeout`,
    /// `bg`, `rstrip`, `hide_output`, `ignore_retcode`, `raise_err`, `redirect_stderr`, `success_retcodes`,
    /// `success_stdout` and `success_stderr`. It returns when the command exits, whatever that has left running.
    ///
    /// ```text
    /// salt '*' cmd.run 'ping -c 1 sw1' timeout=5
    /// ```
    pub async fn run(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<String> {
        let options = runner::options(cx, cwd, stdin, runas, &kwargs.0)?;
        runner::command(cx, &cmd, &options, Capture::Merged).await?.into_text(&options)
    }

    /// As `cmd.run`, through the shell even when it is called from a template or a state.
    pub async fn shell(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<String> {
        let Kwargs(mut kwargs) = kwargs;
        if kwargs.get("python_shell").is_none_or(Value::is_nil) {
            kwargs.insert("python_shell", true);
        }
        run(cx, cmd, cwd, stdin, runas, Kwargs(kwargs)).await
    }

    /// As `cmd.run`, but return `pid`, `retcode`, `stdout` and `stderr`.
    pub async fn run_all(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let options = runner::options(cx, cwd, stdin, runas, &kwargs.0)?;
        runner::command(cx, &cmd, &options, Capture::Apart).await.map(Outcome::into_map)
    }

    /// As `cmd.run`, but return standard output alone.
    pub async fn run_stdout(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        run_all(cx, cmd, cwd, stdin, runas, kwargs).await?.take("stdout")
    }

    /// As `cmd.run`, but return standard error alone.
    pub async fn run_stderr(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        run_all(cx, cmd, cwd, stdin, runas, kwargs).await?.take("stderr")
    }

    /// As `cmd.run`, but return the exit code.
    pub async fn retcode(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Option<i32>> {
        let options = Options { hide_output: true, ..runner::options(cx, cwd, stdin, runas, &kwargs.0)? };
        Ok(runner::command(cx, &cmd, &options, Capture::Merged).await?.retcode)
    }

    /// Start a command, and return its `pid` at once. Its output is discarded.
    pub async fn run_bg(
        cx: &Context,
        cmd: Value,
        cwd: Option<String>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let Kwargs(mut kwargs) = kwargs;
        kwargs.insert("bg", true);
        let options = runner::options(cx, cwd, None, runas, &kwargs)?;
        Ok(map! { "pid" => runner::command(cx, &cmd, &options, Capture::Apart).await?.pid })
    }

    /// Fetch a script, run it, and return as `cmd.run_all` does. It also takes `saltenv` and `template`.
    ///
    /// ```text
    /// salt '*' cmd.script salt://scripts/backup.sh 'sw1 "full config"'
    /// ```
    pub async fn script(
        cx: &Context,
        source: &str,
        args: Option<Value>,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let Kwargs(mut kwargs) = kwargs;
        let Some(text) = super::script::fetch(cx, source, &mut kwargs).await? else {
            cx.set_retcode(1);
            return Ok(missing_script());
        };
        let options = runner::options(cx, cwd, stdin, runas, &kwargs)?;
        super::script::run(cx, source, text, args, &options).await.map(Outcome::into_map)
    }

    /// As `cmd.script`, but return the exit code.
    pub async fn script_retcode(
        cx: &Context,
        source: &str,
        args: Option<Value>,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        script(cx, source, args, cwd, stdin, runas, kwargs).await?.take("retcode")
    }

    /// Return the path of a program, or `None`.
    pub fn which(cmd: &str) -> Option<String> {
        proxyhost_os::which(cmd).map(|path| path.display().to_string())
    }

    /// Return the path of the first of these programs that exists, or `None`.
    pub fn which_bin(cmds: Vec<String>) -> Option<String> {
        cmds.iter().find_map(|name| which(name))
    }

    /// Return whether a program exists.
    pub fn has_exec(cmd: &str) -> bool {
        which(cmd).is_some()
    }
}
