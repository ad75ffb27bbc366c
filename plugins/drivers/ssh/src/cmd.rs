//! `cmd.*`, on the device.

use proxyhost_sdk::prelude::*;

use crate::command::{self, Outcome, Program};
use crate::{Unix, refuse};

/// Puts the arguments that may come by position back among the keywords.
fn options(
    Kwargs(mut options): Kwargs,
    cwd: Option<Value>,
    stdin: Option<Value>,
    runas: Option<Value>,
) -> Map {
    options.extend([("cwd", cwd), ("stdin", stdin), ("runas", runas)]);
    options
}

fn defaulting(mut options: Map, name: &str) -> Map {
    let slot = options.slot(name);
    if slot.is_nil() {
        *slot = true.into();
    }
    options
}

fn all(device: &Unix, cmd: Value, options: &Map) -> Result<Outcome> {
    command::run(device, &Program::Command(cmd), options)
}

fn text(device: &Unix, cmd: Value, options: Map) -> Result<String> {
    let options = defaulting(options, "redirect_stderr");
    let raises = options.read("raise_err")? == Some(true) && options.read("ignore_retcode")? != Some(true);
    match all(device, cmd, &options)? {
        outcome if raises && outcome.retcode != 0 => Err(Error::execution(outcome.stdout)),
        outcome => Ok(outcome.stdout),
    }
}

fn run_script(device: &Unix, source: &str, args: Value, options: &Map) -> Result<Value> {
    refuse(options, &["template"])?;
    if !source.starts_with("salt://") {
        return Err(Error::invocation(
            "source must be a salt:// URL; use cmd.run for a script on the device",
        ));
    }
    let args = if let Value::Str(text) = &args { command::split(text)? } else { Vec::from_value(args)? };
    let mut fetch = Args::new([source]);
    fetch.keywords.extend(options.read::<String>("saltenv")?.map(|name| ("saltenv", name)));
    match salt::call("cp.get_file_str", fetch)? {
        Value::Str(text) => {
            // The kernel would read a carriage return as part of `#!/bin/sh`.
            let crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
            let text = if crlf { text.replace("\r\n", "\n") } else { text };
            Ok(command::run(device, &Program::File { text, interpreter: None, args }, options)?.into())
        }
        Value::Bytes(_) => Err(Error::execution(format!("{source} is not UTF-8 text"))),
        _ => {
            salt::set_retcode(1)?;
            Ok(map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true }
                .into())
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
    /// redirect_stderr, reset_system_locale, stdin_raw_newlines, bg. Here also raise_err.
    ///
    /// CLI Example:
    ///
    ///     salt '*' cmd.run 'ls -l | wc -l' cwd=/etc
    pub fn run(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<String> {
        text(device, cmd, options(kwargs, cwd, stdin, runas))
    }

    /// As cmd.run, but through a shell even when called from a template or a module.
    pub fn shell(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<String> {
        text(device, cmd, defaulting(options(kwargs, cwd, stdin, runas), "python_shell"))
    }

    /// Run a command on the device and return its pid, retcode, stdout and stderr.
    pub fn run_all(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        all(device, cmd, &options(kwargs, cwd, stdin, runas))
    }

    /// Run a command on the device and return its stdout.
    pub fn run_stdout(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<String> {
        Ok(run_all(device, cmd, cwd, stdin, runas, kwargs)?.stdout)
    }

    /// Run a command on the device and return its stderr.
    pub fn run_stderr(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<String> {
        Ok(run_all(device, cmd, cwd, stdin, runas, kwargs)?.stderr)
    }

    /// Run a command on the device and return its exit status.
    pub fn retcode(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<i64> {
        Ok(run_all(device, cmd, cwd, stdin, runas, kwargs)?.retcode)
    }

    /// Start a command on the device without waiting for it, and return its pid.
    pub fn run_bg(
        device: &mut Unix,
        cmd: Value,
        cwd: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Map> {
        Ok(map! { "pid" => all(device, cmd, &defaulting(options(kwargs, cwd, None, runas), "bg"))?.pid })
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
        cwd: Option<Value>,
        stdin: Option<Value>,
        runas: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        run_script(device, source, args.into(), &options(kwargs, cwd, stdin, runas))
    }

    /// As cmd.script, but return only the exit status.
    pub fn script_retcode(
        device: &mut Unix,
        source: &str,
        args: Option<Value>,
        cwd: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let mut options = kwargs.0;
        options.insert("cwd", cwd);
        Ok(run_script(device, source, args.into(), &options)?.get("retcode").cloned().unwrap_or_default())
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
        cwd: Option<Value>,
        args: Option<Vec<String>>,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let mut options = kwargs.0;
        options.insert("cwd", cwd);
        command::run(
            device,
            &Program::File { text: code, interpreter: Some(lang), args: args.unwrap_or_default() },
            &options,
        )
    }

    /// As cmd.exec_code_all, but return only stdout.
    pub fn exec_code(
        device: &mut Unix,
        lang: String,
        code: String,
        cwd: Option<Value>,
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
