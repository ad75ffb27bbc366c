//! Salt's `netmiko` proxy and module.

mod settings;

use cli::Cli;
use netmiko_lib::Connection;
use proxyhost_sdk::prelude::*;

pub struct Netmiko {
    cli: Cli,
    /// `read_timeout_override`.
    read_timeout: Option<Duration>,
}

/// Network equipment with a command line, over SSH or telnet.
#[proxy(
    name = "netmiko",
    settings(settings, cli::settings, netmiko_lib::settings),
    needs(terminal, calls("cp.get_file_str", "cp.get_argument_str"))
)]
impl Netmiko {
    fn init(config: Map) -> Result<Self> {
        let name = settings::DEVICE_TYPE.read(&config)?;
        let name = name.ok_or_else(|| Error::invocation("set device_type, such as cisco_ios"))?;
        let read_timeout = netmiko_lib::settings::READ_TIMEOUT_OVERRIDE.read(&config)?;
        Ok(Self { cli: Cli::open_device_type(&name, &config)?, read_timeout })
    }

    fn alive(&mut self) -> bool {
        self.cli.alive()
    }

    fn ping(&mut self) -> Result<bool> {
        let answers = self.cli.alive();
        Ok(answers
            || self.cli.ready().inspect_err(|error| log::warning(format!("ping failed: {error}"))).is_ok())
    }

    /// Run one of netmiko's connection methods, such as `save_config`, `send_multiline` or `write_channel`.
    ///
    ///     salt sw1 netmiko.call save_config
    #[kind("module", "proxy")]
    pub fn call(&mut self, method: &str, args: Rest, kwargs: Kwargs) -> Result<Value> {
        self.connection().call(method, args.0, kwargs)
    }

    /// Run several methods, each given as `{name, args, kwargs}`, with no other job between them.
    ///
    ///     salt sw1 netmiko.multi_call '{name: enable}' '{name: send_command, args: [show clock]}'
    pub fn multi_call(&mut self, methods: Rest, kwargs: Kwargs) -> Result<Vec<Value>> {
        self.connection().multi_call(methods.0, kwargs)
    }

    /// Run a command and return its output. With `use_textfsm=True`, return rows.
    ///
    /// Keywords: expect_string, read_timeout (10), strip_prompt, strip_command, normalize, use_textfsm,
    /// textfsm_template, raise_parsing_error.
    ///
    ///     salt sw1 netmiko.send_command 'show version'
    pub fn send_command(&mut self, command_string: Value, kwargs: Kwargs) -> Result<Value> {
        self.call("send_command", Rest(vec![command_string]), kwargs)
    }

    /// Run a command that may end on a question, and return once the device has been silent for `last_read`
    /// seconds (2).
    ///
    ///     salt sw1 netmiko.send_command_timing 'clear counters'
    pub fn send_command_timing(&mut self, command_string: Value, kwargs: Kwargs) -> Result<Value> {
        self.call("send_command_timing", Rest(vec![command_string]), kwargs)
    }

    /// Enter configuration mode.
    ///
    ///     salt sw1 netmiko.enter_config_mode
    pub fn enter_config_mode(&mut self, kwargs: Kwargs) -> Result<Value> {
        self.call("config_mode", Rest::default(), kwargs)
    }

    /// Leave configuration mode.
    ///
    ///     salt sw1 netmiko.exit_config_mode
    pub fn exit_config_mode(&mut self, kwargs: Kwargs) -> Result<Value> {
        self.call("exit_config_mode", Rest::default(), kwargs)
    }

    /// Commit the candidate config. The keywords are the platform's, such as comment, confirm and confirm_delay.
    ///
    /// It refuses a candidate that may hold part of a failed push, unless you pass `anyway=True`.
    ///
    ///     salt mx1 netmiko.commit comment='new peer'
    pub fn commit(&mut self, kwargs: Kwargs) -> Result<Value> {
        self.call("commit", Rest::default(), kwargs)
    }

    /// Render config from a file or from commands, type it, and return the transcript.
    ///
    /// A line that the device rejects stops the push and fails the job. With `test=True` nothing is typed.
    ///
    /// ```text
    /// salt sw1 netmiko.send_config config_commands="['ntp server {{ pillar.ntp }}']"
    /// salt mx1 netmiko.send_config salt://ntp.jinja commit=True
    /// ```
    pub fn send_config(
        &mut self,
        #[template(
            file = "config_file",
            text = "config_commands",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default(false)] commit: bool,
        _context: Option<Value>,
        _defaults: Option<Value>,
        #[default("base")] _saltenv: Value,
        kwargs: Kwargs,
    ) -> Result<Value> {
        self.connection().send_config(config, commit, kwargs)
    }

    /// Tell `proxyhost doctor` what would fail.
    #[kind("check")]
    pub fn check(settings: Map, call: Option<Map>) -> Result<()> {
        if let Some(mut call) = call {
            let name: String = call.take("name")?;
            return netmiko_lib::check(
                name.trim_start_matches("netmiko."),
                call.take("args")?,
                call.take("kwargs")?,
            );
        }
        match settings::DEVICE_TYPE.read(&settings)? {
            Some(name) => cli::Platform::find(&name, &settings).map(drop),
            None => Ok(()),
        }
    }

    fn connection(&mut self) -> Connection<'_> {
        Connection::new(&mut self.cli, self.read_timeout)
    }
}
