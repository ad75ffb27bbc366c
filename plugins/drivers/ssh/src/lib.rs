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
    /// How long the driver's own quick questions may take.
    timeout: Duration,
    packages: Option<pkg::Manager>,
    services: Option<service::Init>,
}

/// A Unix host over SSH: commands, files, packages, services and grains, all of the device.
#[proxy(
    name = "ssh",
    stateless,
    ignores_grains,
    settings(settings),
    needs(ssh, calls("cp.get_file_str")),
    modules(cmd::functions, files::functions, pkg::functions, service::functions)
)]
impl Unix {
    fn init(config: Map) -> Result<Self> {
        let given = settings::TIMEOUT.read(&config)?;
        let seconds = if given > 0.0 { given } else { settings::TIMEOUT.read(&Map::new())? };
        Ok(Self {
            shell: settings::SHELL.read(&config)?,
            timeout: Duration::from_value(seconds.into())?,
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
        let output = self.session.command(&launcher(script)).without_sudo().timeout(self.timeout).run()?;
        checked(without_greeting(output)?)
    }

    /// Runs a package or service tool, through sudo if that is set.
    fn tool(&self, script: &str) -> Result<Output> {
        without_greeting(self.session.exec(&launcher(script))?)
    }
}

/// Printed before a command starts. What precedes it is a greeting from the login shell's start-up files.
const START: &str = "proxyhost-start:";

/// The command that runs one of the driver's own scripts.
fn launcher(script: &str) -> String {
    let script = format!("PATH=$PATH:/usr/sbin:/sbin; export LC_ALL=C; echo {START}; {script}");
    format!("exec /bin/sh -c {}", quote(&script))
}

fn without_greeting(mut output: Output) -> Result<Output> {
    let Some((_, rest)) = output.stdout.split_once(START) else { return Err(no_shell(&output)) };
    output.stdout = rest.trim_start_matches('\n').into();
    Ok(output)
}

/// What follows [`START`] in output that may be binary.
fn after_start(stdout: &[u8]) -> Option<&[u8]> {
    let at = stdout.windows(START.len()).position(|window| window == START.as_bytes())?;
    Some(&stdout[at + START.len()..])
}

fn no_shell(output: &Output) -> Error {
    Error::execution(format!("the device did not run /bin/sh: {}", complaint(output)))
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
