//! Turns the arguments of `cmd.*` into one script for the device, and its outcome into Salt's return.

use std::fmt::Write;

use proxyhost_sdk::prelude::*;

use crate::{START, Unix, after_start, items, pattern, refuse};

/// Exit codes of the script's own checks, which come before [`START`].
const NO_CWD: i64 = 91;
const NO_PROGRAM: i64 = 92;

const C_LOCALE: &str = "export LC_CTYPE=C LC_NUMERIC=C LC_TIME=C LC_COLLATE=C LC_MONETARY=C LC_MESSAGES=C \
    LC_PAPER=C LC_NAME=C LC_ADDRESS=C LC_TELEPHONE=C LC_MEASUREMENT=C LC_IDENTIFICATION=C LANGUAGE=C; ";

/// What to run.
pub enum Program {
    /// Text for a shell or to be split into words, or a list of words.
    Command(Value),
    /// A file to make on the device, run and remove.
    File { text: String, interpreter: Option<String>, args: Vec<String> },
}

pub struct Outcome {
    pub pid: i64,
    pub retcode: i64,
    pub stdout: String,
    pub stderr: String,
}

impl From<Outcome> for Value {
    fn from(Outcome { pid, retcode, stdout, stderr }: Outcome) -> Self {
        map! { "pid" => pid, "retcode" => retcode, "stdout" => stdout, "stderr" => stderr }.into()
    }
}

/// Runs a program with the options of Salt's `cmdmod._run`, and sets the job's return code.
pub fn run(device: &Unix, program: &Program, options: &Map) -> Result<Outcome> {
    refuse(options, &["template", "group"])?;
    if options
        .read::<String>("output_encoding")?
        .is_some_and(|name| !matches!(&*name, "utf-8" | "utf8" | "UTF-8"))
    {
        refuse(options, &["output_encoding"])?;
    }
    let flag = |name, default| Ok::<_, Error>(options.read(name)?.unwrap_or(default));
    let successes = items(options.get("success_retcodes"))?;
    let successes: Result<Vec<i64>, _> = successes.iter().map(|code| code.parse()).collect();
    let successes =
        successes.map_err(|_| Error::invocation("success_retcodes must be a list of integers"))?;
    let good_output = [items(options.get("success_stdout"))?, items(options.get("success_stderr"))?];
    let (rstrip, hidden, ignored) =
        (flag("rstrip", true)?, flag("hide_output", false)?, flag("ignore_retcode", false)?);
    let background = flag("bg", false)?;
    if background && options.get("timeout").is_some_and(Value::is_truthy) {
        return Err(Error::invocation("a command in the background cannot have a timeout"));
    }

    let mut outcome = execute(device, program, options)?;
    if rstrip {
        for text in [&mut outcome.stdout, &mut outcome.stderr] {
            text.truncate(text.trim_end().len());
        }
    }
    let says = |text: &str, marks: &[String]| marks.iter().any(|mark| text.contains(mark));
    let timed_out = outcome.pid == 0;
    let says_so = says(&outcome.stdout, &good_output[0]) || says(&outcome.stderr, &good_output[1]);
    if !timed_out && (successes.contains(&outcome.retcode) || says_so) {
        outcome.retcode = 0;
    }
    salt::set_retcode(if ignored || background { 0 } else { outcome.retcode })?;
    if hidden {
        (outcome.stdout, outcome.stderr) = Default::default();
    }
    Ok(outcome)
}

fn execute(device: &Unix, program: &Program, options: &Map) -> Result<Outcome> {
    let cwd = options.read::<String>("cwd")?.filter(|cwd| !cwd.is_empty());
    let no_cwd = || {
        let cwd = cwd.as_deref().unwrap_or_default();
        Error::execution(format!("Specified cwd '{cwd}' either not absolute or does not exist"))
    };
    let mut script = Script::default();
    match &cwd {
        Some(cwd) if !cwd.starts_with('/') => return Err(no_cwd()),
        Some(cwd) => script.add(format_args!("cd {} 2>/dev/null || exit {NO_CWD}; ", quote(cwd))),
        None => script.add(format_args!("cd 2>/dev/null || cd /; ")),
    }
    script.environment(options)?;
    let shown = script.program(device, program, cwd.as_deref(), options)?;

    let timeout = options.get("timeout").cloned().unwrap_or_default();
    let exec = map! {
        "stdin" => script.stdin(options)?,
        "timeout" => &timeout,
        "runas" => options.read::<String>("runas")?.filter(|user| !user.is_empty()),
    };
    let launcher = if options.read("clean_env")? == Some(true) { "exec env -i" } else { "exec" };
    let output =
        match device.session.exec_with(&format!("{launcher} /bin/sh -c {}", quote(&script.text())), &exec) {
            Err(error) if error.code == Code::Timeout && timeout.is_truthy() => {
                let stdout = format!("{shown} : Timed out after {timeout} seconds");
                return Ok(Outcome { pid: 0, retcode: 1, stdout, stderr: String::new() });
            }
            output => output?,
        };
    let rest = after_start(&output).map_err(|error| match output.retcode {
        NO_CWD => no_cwd(),
        NO_PROGRAM => Error::execution(output.stderr.trim_ascii()),
        _ => error,
    })?;
    let (pid, stdout) = rest.split_once('\n').unwrap_or((rest, ""));
    Ok(Outcome {
        pid: pid.parse().unwrap_or(-1),
        retcode: output.retcode,
        stdout: stdout.into(),
        stderr: output.stderr,
    })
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

    fn text(&self) -> String {
        // A shell's `read` takes one line from a pipe and no more.
        let read = r#"IFS= read -r _line || exit; _nl=$(printf '\n.'); _nl=${_nl%.}; "#;
        [if self.private.is_empty() { "" } else { read }, &self.public].concat()
    }

    fn stdin(&self, options: &Map) -> Result<Value> {
        let mut stdin =
            if self.private.is_empty() { Vec::new() } else { format!("{}\n", self.private).into_bytes() };
        match options.get("stdin") {
            None | Some(Value::Nil) => {}
            Some(Value::Bytes(bytes)) => stdin.extend(bytes),
            Some(text) if options.read("stdin_raw_newlines")? == Some(true) => {
                stdin.extend(text.to_string().bytes())
            }
            Some(text) => stdin.extend(text.to_string().replace("\\n", "\n").bytes()),
        }
        Ok(Value::Bytes(stdin))
    }

    fn environment(&mut self, options: &Map) -> Result<()> {
        if options.read("reset_system_locale")?.unwrap_or(true) {
            self.public += C_LOCALE;
        }
        let env = options.read::<Vec<Map>>("env")?.unwrap_or_default();
        for (name, value) in env.into_iter().flatten() {
            let name = name.to_string();
            let valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !valid || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
                return Err(Error::invocation(format!("env: '{name}' is not a valid name for a variable")));
            }
            self.hide(
                &format!("export {name}"),
                &if value.is_nil() { String::new() } else { value.to_string() },
            )?;
        }
        self.public += r#"eval "$_line"; "#;
        if let Some(path) = options.read::<String>("prepend_path")? {
            self.add(format_args!("export PATH={}:\"$PATH\"; ", quote(&path)));
        }
        if let Some(umask) = options.read::<String>("umask")? {
            match u32::from_str_radix(&umask, 8) {
                Ok(0) => return Err(Error::execution("Zero umask is not allowed.")),
                Ok(mask @ ..=0o777) => self.add(format_args!("umask {mask:o}; ")),
                _ => return Err(Error::execution(format!("Invalid umask: '{umask}'"))),
            }
        }
        Ok(())
    }

    /// Gives the name under which messages speak of the program.
    fn program(
        &mut self,
        device: &Unix,
        program: &Program,
        cwd: Option<&str>,
        options: &Map,
    ) -> Result<String> {
        let merge = if options.read("redirect_stderr")? == Some(true) { " 2>&1" } else { "" };
        let (launch, shown) = match program {
            Program::Command(command) => {
                let words = command_words(device, command, options)?;
                let is_shell = options.get("shell").and_then(Value::as_str) == Some(&words[0]);
                self.require(&words[0], is_shell);
                (format!("exec {}{merge}", join(&words)), command.to_string())
            }
            Program::File { text, interpreter, args } => {
                permit(&[interpreter.as_deref().unwrap_or("script"), &args.join(" ")].join(" "), options)?;
                self.hide("_text", text)?;
                interpreter.iter().for_each(|name| self.require(name, false));
                let folder = cwd.map_or("\"${TMPDIR:-/tmp}\"".into(), quote);
                self.add(format_args!(
                    "_file=$(mktemp {folder}/salt.XXXXXX) && printf %s \"$_text\" >\"$_file\" && \
                     chmod 500 \"$_file\" || exit {NO_PROGRAM}; "
                ));
                let interpreter = interpreter.as_deref().map(quote).unwrap_or_default();
                let cleanup = r#"trap 'rm -f "$_file"' EXIT; trap 'exit 143' HUP TERM"#;
                (format!("{cleanup}; {interpreter} \"$_file\" {}{merge}; exit", join(args)), "script".into())
            }
        };
        if options.read("bg")? == Some(true) {
            self.add(format_args!("(trap '' HUP; {launch}) </dev/null >/dev/null 2>&1 & echo {START}$!"));
        } else {
            self.add(format_args!("echo {START}$$; {launch}"));
        }
        Ok(shown)
    }

    fn require(&mut self, program: &str, is_shell: bool) {
        let complaint = quote(&if is_shell {
            format!("The shell {program} is not available")
        } else {
            format!("Unable to run command '{program}': it was not found on the device")
        });
        let program = quote(program);
        self.add(format_args!(
            "command -v -- {program} >/dev/null || {{ printf %s {complaint} >&2; exit {NO_PROGRAM}; }}; "
        ));
    }
}

/// The program and its arguments: at least one word.
fn command_words(device: &Unix, command: &Value, options: &Map) -> Result<Vec<String>> {
    // As in Salt, a command from a template or a module gets no shell unless it asks for one.
    let from_job = options.contains("__pub_jid") || salt::opts("cmd_safe") == Some(false.into());
    let words = match command {
        Value::List(_) => Vec::from_value(command.clone())?,
        _ if options.read("python_shell")?.unwrap_or(from_job) => {
            let shell = options.read("shell")?.unwrap_or_else(|| device.shell.clone());
            // YAML has made a boolean of the commands `true` and `false`.
            let text = command
                .as_bool()
                .map_or_else(|| String::from_value(command.clone()), |it| Ok(it.to_string()))?;
            permit(&text, options)?;
            return Ok(vec![shell, "-c".into(), text]);
        }
        _ => split(&command.to_string())?,
    };
    permit(&words.join(" "), options)?;
    if words.is_empty() { Err(Error::invocation("the command is empty")) } else { Ok(words) }
}

/// Salt's `cmd_blacklist_glob` and `cmd_whitelist_glob`, which bind jobs and not states.
fn permit(command: &str, options: &Map) -> Result<()> {
    let verdict = |key| -> Result<Option<bool>> {
        let setting = [salt::opts, salt::grains, salt::pillar].iter().find_map(|source| source(key));
        let mut matched = None;
        for text in Vec::<String>::from_value(setting.unwrap_or_default())? {
            matched = matched.max(Some(pattern(&text)?.matches(command)));
        }
        Ok(matched)
    };
    let from_job = options.contains("__pub_jid");
    if from_job
        && (verdict("cmd_blacklist_glob")? == Some(true) || verdict("cmd_whitelist_glob")? == Some(false))
    {
        return Err(Error::execution(format!("The shell command \"{command}\" is not permitted")));
    }
    Ok(())
}

fn join(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Python's `shlex.split`, which unlike a shell knows no comments and no escapes but `\"` and `\\` in quotes.
pub fn split(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut open) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if open.is_none() && " \t\r\n".contains(c) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (open, c) {
            (None, '\'' | '"') => open = Some(c),
            (Some(mark), _) if mark == c => open = None,
            (None | Some('"'), '\\') => {
                let next = chars.next().ok_or_else(|| Error::invocation("No escaped character"))?;
                word.extend((open.is_some() && !"\"\\".contains(next)).then_some('\\'));
                word.push(next);
            }
            _ => word.push(c),
        }
    }
    words.extend(word);
    if open.is_some() { Err(Error::invocation("No closing quotation")) } else { Ok(words) }
}
