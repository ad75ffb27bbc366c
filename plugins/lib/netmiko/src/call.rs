//! Binds the arguments of a connection method, as Python would.

use proxyhost_sdk::prelude::*;

const SEND_COMMAND: &str = "command_string expect_string read_timeout delay_factor max_loops auto_find_prompt \
    strip_prompt strip_command normalize use_textfsm textfsm_template use_ttp ttp_template use_genie cmd_verify \
    raise_parsing_error";
const SEND_COMMAND_TIMING: &str = "command_string last_read read_timeout delay_factor max_loops strip_prompt \
    strip_command normalize use_textfsm textfsm_template use_ttp ttp_template use_genie cmd_verify raise_parsing_error";
const SEND_CONFIG_SET: &str = "config_commands exit_config_mode read_timeout delay_factor max_loops strip_prompt \
    strip_command config_mode_command cmd_verify enter_config_mode error_pattern terminator bypass_commands";

/// Each method, whether it changes the device, and its parameters in netmiko's order.
const METHODS: &[(&str, bool, &str)] = &[
    ("send_command", false, SEND_COMMAND),
    ("send_command_timing", false, SEND_COMMAND_TIMING),
    ("send_multiline", false, "commands multiline"),
    ("send_multiline_timing", false, "commands multiline"),
    ("send_config_set", true, SEND_CONFIG_SET),
    ("send_config_from_file", true, "config_file"),
    ("commit", true, "confirm confirm_delay check comment and_quit label read_timeout delay_factor"),
    ("save_config", true, "cmd confirm confirm_response"),
    ("config_mode", false, "config_command pattern re_flags"),
    ("exit_config_mode", false, "exit_config pattern"),
    ("check_config_mode", false, "check_string pattern force_regex"),
    ("enable", false, "cmd pattern enable_pattern check_state re_flags"),
    ("exit_enable_mode", false, "exit_command"),
    ("check_enable_mode", false, "check_string"),
    ("find_prompt", false, "delay_factor pattern"),
    ("disable_paging", false, "command delay_factor cmd_verify pattern"),
    ("clear_buffer", false, "backoff backoff_max delay_factor"),
    ("write_channel", false, "out_data"),
    ("read_channel", false, ""),
    ("read_channel_timing", false, "last_read read_timeout delay_factor max_loops"),
    ("read_until_pattern", false, "pattern read_timeout re_flags max_loops"),
    ("read_until_prompt", false, "read_timeout read_entire_line re_flags max_loops"),
    ("read_until_prompt_or_pattern", false, "pattern read_timeout read_entire_line re_flags max_loops"),
    ("set_base_prompt", false, "pri_prompt_terminator alt_prompt_terminator delay_factor pattern"),
    ("set_terminal_width", false, "command delay_factor cmd_verify pattern"),
    ("session_preparation", false, ""),
    ("is_alive", false, ""),
    ("disconnect", false, ""),
];

/// The keywords that a method hands on to another: all but that one's first parameter.
fn handed_on(method: &str) -> impl Iterator<Item = &'static str> {
    let names = match method {
        "send_multiline" => SEND_COMMAND,
        "send_multiline_timing" => SEND_COMMAND_TIMING,
        "send_config_from_file" => SEND_CONFIG_SET,
        _ => "",
    };
    names.split_ascii_whitespace().skip(1)
}

pub struct Call {
    pub method: &'static str,
    pub args: Map,
    /// Whether nothing may be typed.
    pub is_dry: bool,
}

impl Call {
    pub fn bind(method: &str, positional: Vec<Value>, args: Map) -> Result<Self> {
        let call = Self::check(method, positional, args)?;
        if call.method == "send_config_from_file" { call.with_lines_of_file() } else { Ok(call) }
    }

    /// As [`Call::bind`], but it reads no file.
    pub fn check(method: &str, positional: Vec<Value>, mut args: Map) -> Result<Self> {
        let method = if method == "send_command_expect" { "send_command" } else { method };
        let Some(&(method, writes, names)) = METHODS.iter().find(|(name, ..)| *name == method) else {
            let known = METHODS.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
            return Err(Error::invocation(format!("'{method}' is not a supported method; use {known}")));
        };
        let is_dry = match args.take::<Option<bool>>("test")? {
            Some(test) => test,
            None => writes && bool::from_value(salt::opts("test").into())?,
        };
        args.remove("test");
        let names: Vec<_> = names.split_ascii_whitespace().collect();
        let wrong = |what: String| Err(Error::arguments(format!("{method}() {what}")));
        // Each platform has its own keywords for a commit, and checks them itself.
        let is_known = |key: &str| {
            method == "commit" || names.contains(&key) || handed_on(method).any(|name| name == key)
        };
        if let Some(key) = args.keys().find(|key| !is_known(key.as_str().unwrap_or_default())) {
            return wrong(format!("got an unexpected keyword argument '{key}'"));
        }
        if positional.len() > names.len() {
            return wrong(format!("takes {} positional arguments at most", names.len()));
        }
        for (name, value) in names.into_iter().zip(positional) {
            if args.insert(name, value).is_some() {
                return wrong(format!("got multiple values for argument '{name}'"));
            }
        }
        let call = Self { method, args, is_dry };
        if call.flag("use_ttp", false)? || call.flag("use_genie", false)? {
            return Err(Error::invocation("use_ttp and use_genie are not supported; use use_textfsm"));
        }
        Ok(call)
    }

    /// The call of `send_config_set` that `send_config_from_file` stands for.
    fn with_lines_of_file(mut self) -> Result<Self> {
        let path = self.required("config_file")?;
        let reader = if path.starts_with("salt://") { "cp.get_file_str" } else { "cp.get_argument_str" };
        let text = match salt::call(reader, Args::new([&*path]))? {
            Value::Str(text) => text,
            Value::Bytes(_) => return Err(Error::execution(format!("Source file {path} is not text"))),
            _ => return Err(Error::execution(format!("Source file {path} not found"))),
        };
        self.args.insert("config_commands", text);
        Ok(Self { method: "send_config_set", ..self })
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.args.read(name)?.ok_or_else(|| Error::invocation(format!("give {name}")))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.args.read(name)?.unwrap_or(default))
    }

    /// An empty string is netmiko's way to leave an argument out.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.args.read::<String>(name)?.filter(|text| !text.is_empty()))
    }
}
