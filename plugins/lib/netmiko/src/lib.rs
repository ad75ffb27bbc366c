//! The methods of netmiko's connection, and the functions of Salt's `netmiko` module that use them.
//!
//! A driver that uses this needs `needs(terminal, calls("cp.get_file_str", "cp.get_argument_str"))`.

mod by_hand;
mod call;
mod check;
mod methods;
mod multiline;
pub mod settings;

use call::Call;
pub use check::check;
use cli::Cli;
use proxyhost_sdk::prelude::*;

/// A command line, for the length of one job.
pub struct Connection<'a> {
    cli: &'a mut Cli,
    /// `read_timeout_override`.
    read_timeout: Option<Duration>,
    /// Whether keys have been typed with `write_channel` since the prompt was last made sure of.
    was_written_to: bool,
}

impl<'a> Connection<'a> {
    /// `read_timeout` is the setting `read_timeout_override`.
    pub fn new(cli: &'a mut Cli, read_timeout: Option<Duration>) -> Self {
        Self { cli, read_timeout, was_written_to: false }
    }

    /// `netmiko.call`.
    pub fn call(&mut self, method: &str, args: Vec<Value>, kwargs: Kwargs) -> Result<Value> {
        self.run(Call::bind(method, args, kwargs.clean())?)
    }

    /// `netmiko.multi_call`. Every method is bound before the first one runs.
    pub fn multi_call(&mut self, methods: Vec<Value>, kwargs: Kwargs) -> Result<Vec<Value>> {
        let mut kwargs = kwargs.clean();
        let test = kwargs.take::<Option<bool>>("test")?.filter(|test| *test);
        if let Some(key) = kwargs.keys().find(|key| key.as_str() != Some("test")) {
            return Err(Error::arguments(format!("multi_call() got an unexpected keyword argument '{key}'")));
        }
        let bind = |method: Value| {
            let mut method = Map::from_value(method).map_err(|error| error.context("each method"))?;
            let mut kwargs: Map = method.read("kwargs")?.unwrap_or_default();
            kwargs.extend(test.map(|test| ("test", test)));
            Call::bind(&method.take::<String>("name")?, method.take("args")?, kwargs)
        };
        let calls = methods.into_iter().map(bind).collect::<Result<Vec<_>>>()?;
        self.run_all(calls)
    }

    /// `netmiko.send_config`, with a config that the host has rendered.
    pub fn send_config(&mut self, config: &str, commit: bool, kwargs: Kwargs) -> Result<Value> {
        let lines: Vec<_> = netconfig::filled_lines(config, &self.rules()?)?;
        let mut kwargs = kwargs.clean();
        if commit {
            // Refused here, since afterwards the lines would be live.
            if self.cli.platform.commit.is_empty() {
                return Err(Error::execution("Network device does not support 'commit()' method"));
            }
            kwargs.insert("exit_config_mode", false);
        }
        let push = Call::bind("send_config_set", vec![lines.into()], kwargs)?;
        let commit = commit && !push.is_dry;
        if commit {
            self.check_candidate()?;
        }
        let mut answer = self.run(push)?;
        if let (true, Value::Str(transcript)) = (commit, &mut answer) {
            *transcript += &self.commit_or_discard()?;
        }
        Ok(answer)
    }
}
