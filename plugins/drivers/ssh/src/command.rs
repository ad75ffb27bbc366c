//! Turns the arguments of `cmd.*` into one script for the device, and its outcome into Salt's return.

use std::fmt::Write;

use proxyhost_command::{Command, LOCALE_VARIABLES, Options, Outcome, Permitted, no_such_cwd, no_such_shell};
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::ssh::Output;

use crate::{START, Unix, after_start, no_shell, pattern};

/// Exit codes of the script's own checks, which come before [`START`].
const NO_CWD: i64 = 91;
const NO_PROGRAM: i64 = 92;

/// What to run.
pub enum Program {
    Command(Command),
    /// A file to make on the device, run and remove.
    File {
        text: String,
        interpreter: Option<String>,
        args: Vec<String>,
    },
}

impl Program {
    /// What `cmd_blacklist_glob` and `cmd_whitelist_glob` compare.
    fn line(&self) -> String {
        match self {
            // Quotes and spaces that the split removes must not hide a command from the blacklist.
            Self::Command(Command::Words { words, .. }) => words.join(" "),
            Self::Command(command) => command.line().into(),
            Self::File { interpreter, args, .. } => {
                format!("{} {}", interpreter.as_deref().unwrap_or("script"), args.join(" "))
            }
        }
    }

    fn shown(&self) -> String {
        match self {
            Self::Command(command) => command.shown(),
            Self::File { .. } => "script".into(),
        }
    }
}

/// Runs a program, and sets the job's return code.
pub fn run(device: &Unix, program: &Program, options: &Options) -> Result<Outcome> {
    if options.published {
        check_permitted(&program.line())?;
    }
    let mut script = Script::default();
    script.folder(options)?;
    script.environment(options)?;
    script.program(device, program, options)?;
    let outcome = match script.run(device, options) {
        // The process id is lost with the rest of the output.
        Err(error) if error.code == Code::Timeout && options.timeout.is_some() => {
            Outcome::timed_out(0, &program.shown(), options)
        }
        output => outcome(output?, options)?,
    };
    salt::set_retcode(outcome.job_retcode(options).into())?;
    Ok(outcome)
}

/// The script prints the process id on a line of its own, and the program's output follows.
fn outcome(output: Output<Vec<u8>>, options: &Options) -> Result<Outcome> {
    let Some(rest) = after_start(&output.stdout) else {
        let output = output.into_text();
        return Err(match (output.retcode, &options.cwd) {
            (NO_CWD, Some(cwd)) => no_such_cwd(cwd),
            (NO_PROGRAM, _) => Error::execution(output.stderr.trim_ascii()),
            _ => no_shell(&output),
        });
    };
    let mut parts = rest.splitn(2, |byte| *byte == b'\n');
    let pid = String::from_utf8_lossy(parts.next().unwrap_or_default()).parse().unwrap_or_default();
    if options.bg {
        return Ok(Outcome::in_background(pid));
    }
    let code = i32::try_from(output.retcode).unwrap_or(-1);
    Ok(Outcome::exited(pid, code, parts.next().unwrap_or_default(), &output.stderr, options))
}

/// A script in two parts. Anyone on the device can read a command line, and sudo logs it, so the
/// environment and the text of a file travel as the first line of stdin.
#[derive(Default)]
struct Script {
    public: String,
    private: String,
}

impl Script {
    fn add(&mut self, text: std::fmt::Arguments) {
        _ = self.public.write_fmt(text);
    }

    fn hide(&mut self, assignment: &str, value: &str) -> Result<()> {
        if value.contains('\0') {
            return Err(Error::invocation("a script or a variable cannot hold a NUL character"));
        }
        let word = format!("'{}'", value.replace('\'', r"'\''").replace('\n', "'\"$_nl\"'"));
        _ = write!(self.private, "{assignment}={word}; ");
        Ok(())
    }

    fn run(self, device: &Unix, options: &Options) -> Result<Output<Vec<u8>>> {
        let (mut text, mut stdin) = (String::new(), Vec::new());
        if !self.private.is_empty() {
            // A shell's `read` takes one line from a pipe and no more.
            text += r#"IFS= read -r _line || exit; _nl=$(printf '\n.'); _nl=${_nl%.}; "#;
            stdin = format!("{}\n", self.private).into_bytes();
        }
        text += &self.public;
        stdin.extend(options.stdin.as_deref().unwrap_or_default());

        let launcher = if options.clean_env { "exec env -i" } else { "exec" };
        let line = format!("{launcher} /bin/sh -c {}", quote(&text));
        let mut command = device.session.command(&line).stdin(stdin);
        if let Some(timeout) = &options.timeout {
            command = command.timeout(timeout.limit);
        }
        if let Some(user) = &options.runas {
            command = command.runas(user);
        }
        command.run_bytes()
    }

    fn folder(&mut self, options: &Options) -> Result<()> {
        match &options.cwd {
            Some(cwd) if !cwd.starts_with('/') => return Err(no_such_cwd(cwd)),
            Some(cwd) => self.add(format_args!("cd {} 2>/dev/null || exit {NO_CWD}; ", quote(cwd))),
            None => self.add(format_args!("cd 2>/dev/null || cd /; ")),
        }
        Ok(())
    }

    fn environment(&mut self, options: &Options) -> Result<()> {
        if options.reset_system_locale {
            self.add(format_args!("export {}=C; ", LOCALE_VARIABLES.join("=C ")));
        }
        for (name, value) in &options.env {
            let valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !valid || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
                return Err(Error::invocation(format!("env: '{name}' is not a valid name for a variable")));
            }
            self.hide(&format!("export {name}"), value)?;
        }
        self.public += r#"eval "$_line"; "#;
        if let Some(path) = &options.prepend_path {
            self.add(format_args!("export PATH={}:\"$PATH\"; ", quote(path)));
        }
        if let Some(mask) = options.umask {
            self.add(format_args!("umask {mask:o}; "));
        }
        Ok(())
    }

    fn program(&mut self, device: &Unix, program: &Program, options: &Options) -> Result<()> {
        let merge = if options.redirect_stderr == Some(true) { " 2>&1" } else { "" };
        let launch = match program {
            Program::Command(Command::Shell(line)) => {
                let shell = options.shell.as_ref().unwrap_or(&device.shell);
                self.require(shell, &no_such_shell(shell).message);
                format!("exec {} -c {}{merge}", quote(shell), quote(line))
            }
            Program::Command(Command::Words { words, .. }) => {
                self.require_program(words.first().map_or("", String::as_str));
                format!("exec {}{merge}", join(words))
            }
            Program::File { text, interpreter, args } => {
                self.hide("_text", text)?;
                if let Some(name) = interpreter {
                    self.require_program(name);
                }
                let folder = options.cwd.as_deref().map_or("\"${TMPDIR:-/tmp}\"".into(), quote);
                self.add(format_args!(
                    "_file=$(mktemp {folder}/salt.XXXXXX) && printf %s \"$_text\" >\"$_file\" && \
                     chmod 500 \"$_file\" || exit {NO_PROGRAM}; "
                ));
                let interpreter = interpreter.as_deref().map(quote).unwrap_or_default();
                let cleanup = r#"trap 'rm -f "$_file"' EXIT; trap 'exit 143' HUP TERM"#;
                format!("{cleanup}; {interpreter} \"$_file\" {}{merge}; exit", join(args))
            }
        };
        if options.bg {
            self.add(format_args!("(trap '' HUP; {launch}) </dev/null >/dev/null 2>&1 & echo {START}$!"));
        } else {
            self.add(format_args!("echo {START}$$; {launch}"));
        }
        Ok(())
    }

    fn require_program(&mut self, program: &str) {
        self.require(program, &format!("Unable to run command '{program}': it was not found on the device"));
    }

    fn require(&mut self, program: &str, complaint: &str) {
        let (program, complaint) = (quote(program), quote(complaint));
        self.add(format_args!(
            "command -v -- {program} >/dev/null || {{ printf %s {complaint} >&2; exit {NO_PROGRAM}; }}; "
        ));
    }
}

fn check_permitted(line: &str) -> Result<()> {
    let patterns = |key| {
        let setting = [salt::opts, salt::grains, salt::pillar].iter().find_map(|source| source(key));
        Vec::from_value(setting.unwrap_or_default())
    };
    let permitted =
        Permitted { blacklist: patterns("cmd_blacklist_glob")?, whitelist: patterns("cmd_whitelist_glob")? };
    permitted.check(line, |text| Ok(pattern(text)?.matches(line)))
}

fn join(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
