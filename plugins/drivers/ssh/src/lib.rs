//! A Unix host over SSH exec channels. It needs only a POSIX shell there.

mod cmd;
mod command;
mod files;
mod grains;
mod pkg;
mod service;
mod settings;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::ssh::{Output, Session};

pub struct Unix {
    session: Session,
    /// The shell of `cmd.run`, unless a call names another.
    shell: String,
    /// Seconds that the driver's own quick questions may take.
    timeout: f64,
    packages: Option<pkg::Manager>,
    services: Option<service::Init>,
}

/// A Unix host over SSH: commands, files, packages, services and grains, all of the device.
#[proxy(
    name = "ssh",
    settings(settings),
    needs(ssh, calls("cp.get_file_str")),
    modules(cmd::functions, files::functions, pkg::functions, service::functions)
)]
impl Unix {
    fn init(config: Map) -> Result<Self> {
        let timeout = settings::TIMEOUT.read(&config)?;
        Ok(Self {
            shell: settings::SHELL.read(&config)?,
            timeout: if timeout > 0.0 { timeout } else { settings::TIMEOUT.read(&Map::new())? },
            session: ssh::connect()?,
            packages: None,
            services: None,
        })
    }

    fn alive(&mut self) -> bool {
        self.session.alive()
    }

    /// Whether the device runs a command now.
    #[kind("proxy")]
    pub fn ping(&mut self) -> bool {
        self.ask("exit 0").inspect_err(|error| log::warning(format!("ping failed: {error}"))).is_ok()
    }

    /// The device's grains, read afresh.
    #[kind("proxy")]
    #[alias("grains_refresh")]
    pub fn grains(&mut self) -> Result<Map> {
        Ok(grains::parse(&self.ask(grains::SCRIPT)?))
    }
}

impl Unix {
    /// Runs a quick script as the login user, and gives its output.
    fn ask(&self, script: &str) -> Result<String> {
        checked(self.sh(script, &map! { "sudo" => false, "timeout" => self.timeout })?)
    }

    /// Runs a package or service tool, through sudo if that is set.
    fn tool(&self, script: &str) -> Result<Output> {
        self.sh(script, &Map::new())
    }

    fn sh(&self, script: &str, options: &Map) -> Result<Output> {
        let mut output = self.session.exec_with(&launcher(script), options)?;
        output.stdout = after_start(&output)?.trim_start_matches('\n').into();
        Ok(output)
    }
}

/// Printed before a command starts. What precedes it is a greeting from the login shell's start-up files.
const START: &str = "proxyhost-start:";

/// The command that runs one of the driver's own scripts.
fn launcher(script: &str) -> String {
    let script = format!("PATH=$PATH:/usr/sbin:/sbin; export LC_ALL=C; echo {START}; {script}");
    format!("exec /bin/sh -c {}", quote(&script))
}

fn after_start(output: &Output) -> Result<&str> {
    let missing = || Error::execution(format!("the device did not run /bin/sh: {}", complaint(output)));
    output.stdout.split_once(START).map(|(_, rest)| rest).ok_or_else(missing)
}

/// The output of a tool that has to succeed.
fn checked(output: Output) -> Result<String> {
    if output.retcode == 0 { Ok(output.stdout) } else { Err(Error::execution(complaint(&output))) }
}

fn complaint(output: &Output) -> String {
    let said = [&output.stderr, &output.stdout]
        .map(|text| text.trim_ascii())
        .into_iter()
        .find(|text| !text.is_empty());
    said.map_or_else(|| format!("exit status {}", output.retcode), String::from)
}

/// Quotes the name of a package or a service, having made sure that no tool reads it as an option or a path.
fn operand(name: &str) -> Result<String> {
    let odd = |byte: u8| byte.is_ascii_control() || b" /".contains(&byte);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') || name.bytes().any(odd) {
        return Err(Error::invocation(format!("{} is not a valid name", Value::from(name).repr())));
    }
    Ok(quote(name))
}

/// Python's `fnmatch`, where a run of stars is one star.
fn pattern(text: &str) -> Result<glob::Pattern> {
    let mut chars: Vec<char> = text.chars().collect();
    chars.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    glob::Pattern::new(&String::from_iter(chars))
        .map_err(|error| Error::invocation(format!("the pattern '{text}' is not valid: {}", error.msg)))
}

/// Refuses the arguments of Salt's that this driver lacks, where going on without one would do something else.
fn refuse(options: &Map, names: &[&str]) -> Result<()> {
    match names.iter().find(|name| options.get(name).is_some_and(Value::is_truthy)) {
        Some(name) => {
            Err(Error::invocation(format!("the ssh driver does not support the argument '{name}'")))
        }
        None => Ok(()),
    }
}

/// Salt's `split_input`: a list, or text with commas.
fn items(value: Option<&Value>) -> Result<Vec<String>> {
    match value {
        Some(Value::Str(text)) => Ok(text.split(',').map(|item| item.trim_ascii().into()).collect()),
        other => Vec::from_value(other.cloned().unwrap_or_default()),
    }
}
