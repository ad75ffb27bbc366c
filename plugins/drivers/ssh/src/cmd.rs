//! `cmd.*`, on the device.

use proxyhost_command::{Command, Options, Outcome, missing_script, script_args, split, with_unix_line_ends};
use proxyhost_sdk::prelude::*;

use crate::command::{self, Program};
use crate::{Unix, refuse};

fn options(
    cwd: Option<String>,
    stdin: Option<Value>,
    runas: Option<String>,
    kwargs: &Map,
) -> Result<Options> {
    refuse(kwargs, &["template", "group"])?;
    let cmd_safe = salt::opts("cmd_safe") != Some(false.into());
    Options::read(cwd, stdin, runas, kwargs, cmd_safe)
}

/// For the functions that take `stdin` and `runas` only by name.
fn named_options(cwd: Option<String>, kwargs: &Map) -> Result<Options> {
    options(cwd, kwargs.read("stdin")?, kwargs.read("runas")?, kwargs)
}

/// Sends stderr to stdout, unless the caller has said otherwise.
fn merged(options: Options) -> Options {
    Options { redirect_stderr: options.redirect_stderr.or(Some(true)), ..options }
}

fn run_command(device: &Unix, cmd: &Value, options: &Options) -> Result<Outcome> {
    command::run(device, &Program::Command(Command::read(cmd, options, split)?), options)
}

fn run_script(
    device: &Unix,
    source: &str,
    args: Option<Value>,
    kwargs: &Map,
    options: &Options,
) -> Result<Map> {
    if !source.starts_with("salt://") {
        return Err(Error::invocation(
            "source must be a salt:// URL; use cmd.run for a script on the device",
        ));
    }
    let args = script_args(args, split)?;
    let mut fetch = Args::new([source]);
    if let Some(saltenv) = kwargs.read::<String>("saltenv")? {
        fetch.keywords.insert("saltenv", saltenv);
    }
    match salt::call("cp.get_file_str", fetch)? {
        Value::Str(text) => {
            let program = Program::File { text: with_unix_line_ends(text), interpreter: None, args };
            command::run(device, &program, options).map(Outcome::into_map)
        }
        Value::Bytes(_) => Err(Error::execution(format!("{source} is not UTF-8 text"))),
        _ => {
            salt::set_retcode(1)?;
            Ok(missing_script())
        }
    }
}

#[module(name = "cmd")]
pub mod functions {
    use super::*;

    /// Run a command on the device and return its output, stderr included.
    ///
    /// Keywords, here and in the other functions: shell, python_shell, env, clean_env, prepend_path, umask,
    /// timeout, rstrip, hide_output, ignore_retcode, success_retcodes, success_stdout, success_stderr,
    /// redirect_stderr, reset_system_locale, stdin_raw_newlines, output_encoding, bg. Here also raise_err.
    ///
    /// CLI Example:
    ///
    ///     salt '*' cmd.run 'ls -l | wc -l' cwd=/etc
    pub fn run(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<String> {
        let options = merged(options(cwd, stdin, runas, &kwargs.0)?);
        run_command(device, &cmd, &options)?.into_text(&options)
    }

    /// As cmd.run, but through a shell even when called from a template or a module.
    pub fn shell(
        device: &mut Unix,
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
        run(device, cmd, cwd, stdin, runas, Kwargs(kwargs))
    }

    /// Run a command on the device and return its pid, retcode, stdout and stderr.
    pub fn run_all(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        run_command(device, &cmd, &options(cwd, stdin, runas, &kwargs.0)?)
    }

    /// Run a command on the device and return its stdout.
    pub fn run_stdout(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<String> {
        Ok(run_all(device, cmd, cwd, stdin, runas, kwargs)?.stdout)
    }

    /// Run a command on the device and return its stderr.
    pub fn run_stderr(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<String> {
        Ok(run_all(device, cmd, cwd, stdin, runas, kwargs)?.stderr)
    }

    /// Run a command on the device and return its exit status.
    pub fn retcode(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Option<i32>> {
        let options = merged(options(cwd, stdin, runas, &kwargs.0)?);
        Ok(run_command(device, &cmd, &options)?.retcode)
    }

    /// Start a command on the device without waiting for it, and return its pid.
    pub fn run_bg(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<String>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        let Kwargs(mut kwargs) = kwargs;
        kwargs.insert("bg", true);
        Ok(map! { "pid" => run_all(device, cmd, cwd, None, runas, Kwargs(kwargs))?.pid })
    }

    /// Copy a script from the file server to the device, run it and remove it. Returns what cmd.run_all does.
    ///
    /// CLI Example:
    ///
    ///     salt '*' cmd.script salt://scripts/rotate.sh 'daily "two words"'
    pub fn script(
        device: &mut Unix,
        source: &str,
        args: Option<Value>,
        cwd: Option<String>,
        stdin: Option<Value>,
        runas: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        run_script(device, source, args, &kwargs.0, &options(cwd, stdin, runas, &kwargs.0)?)
    }

    /// As cmd.script, but return only the exit status.
    pub fn script_retcode(
        device: &mut Unix,
        source: &str,
        args: Option<Value>,
        cwd: Option<String>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        run_script(device, source, args, &kwargs.0, &named_options(cwd, &kwargs.0)?)?.take("retcode")
    }

    /// Give a piece of code to an interpreter on the device. Returns what cmd.run_all does.
    ///
    /// CLI Example:
    ///
    ///     salt '*' cmd.exec_code_all python3 'print(6 * 7)'
    pub fn exec_code_all(
        device: &mut Unix,
        lang: String,
        code: String,
        cwd: Option<String>,
        args: Option<Vec<String>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let program = Program::File { text: code, interpreter: Some(lang), args: args.unwrap_or_default() };
        command::run(device, &program, &named_options(cwd, &kwargs.0)?)
    }

    /// As cmd.exec_code_all, but return only stdout.
    pub fn exec_code(
        device: &mut Unix,
        lang: String,
        code: String,
        cwd: Option<String>,
        args: Option<Vec<String>>,
        kwargs: Kwargs,
    ) -> Result<String> {
        Ok(exec_code_all(device, lang, code, cwd, args, kwargs)?.stdout)
    }

    /// The path of a program on the device, or None.
    pub fn which(device: &mut Unix, cmd: String) -> Result<Option<String>> {
        which_bin(device, vec![cmd])
    }

    /// The path of the first of these programs that the device has, or None.
    pub fn which_bin(device: &mut Unix, cmds: Vec<String>) -> Result<Option<String>> {
        // Not `command -v`, which answers for the shell's built-ins too.
        let names: Vec<_> = cmds.iter().map(|name| quote(name)).collect();
        let script = format!(
            r#"set -f; IFS=:; for name in {}; do for dir in $PATH; do case $name in /*) file=$name;; *) file=$dir/$name;; esac; if [ -f "$file" ] && [ -x "$file" ]; then printf %s "$file"; exit; fi; done; done"#,
            names.join(" ")
        );
        Ok(Some(crate::checked(device.tool(&script)?)?).filter(|path| !path.is_empty()))
    }

    /// Whether the device has a program.
    pub fn has_exec(device: &mut Unix, cmd: String) -> Result<bool> {
        Ok(which(device, cmd)?.is_some())
    }
}
