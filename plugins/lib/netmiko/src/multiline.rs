//! A dialogue: several commands, each of which may answer the question of the one before.

use proxyhost_sdk::prelude::*;

use crate::{Call, Connection};

/// The call of `send_command` or `send_command_timing` for each line of `send_multiline` or its timed twin.
pub(crate) fn steps(call: &Call) -> Result<Vec<Call>> {
    let is_timed = call.method == "send_multiline_timing";
    let method = if is_timed { "send_command_timing" } else { "send_command" };
    let mut common = call.args.clone();
    let commands = common.remove("commands").ok_or_else(|| Error::invocation("give commands"))?;
    if call.flag("use_textfsm", false)? {
        return Err(Error::invocation(format!("{} returns text, so it refuses use_textfsm", call.method)));
    }
    if call.flag("multiline", true)? {
        for key in ["strip_prompt", "strip_command"] {
            common.insert(key, call.flag(key, false)?);
        }
    }
    let wrong =
        || Error::invocation("each of commands must be a command, or a list of a command and a pattern");
    let mut steps = Vec::new();
    for item in Vec::<Value>::from_value(commands)? {
        let mut args = common.clone();
        let command = match item {
            Value::List(pair) if !is_timed => {
                let [command, pattern] = <[Value; 2]>::try_from(pair).map_err(|_| wrong())?;
                if pattern.is_truthy() {
                    args.insert("expect_string", pattern);
                }
                command
            }
            command => command,
        };
        // YAML has read `yes` as True, which is not what the device asks for.
        if matches!(command, Value::Bool(_)) {
            return Err(Error::invocation("one of commands was read as a boolean; put yes or no in quotes"));
        }
        let command = String::from_value(command).map_err(|_| wrong())?;
        // A fault in a later line must not leave the device in the middle of its dialogue.
        if call.flag("normalize", true)? && command.trim_ascii_end().contains(char::is_control) {
            return Err(Error::invocation("a command must be one line, without control characters"));
        }
        if let Some(pattern) = args.read::<String>("expect_string")? {
            text::is_match(&pattern, "")?;
        }
        args.insert("command_string", command);
        steps.push(Call { method, args, is_dry: call.is_dry });
    }
    Ok(steps)
}

impl Connection<'_> {
    pub(crate) fn multiline(&mut self, call: &Call) -> Result<String> {
        let steps = steps(call)?;
        let mut output = String::new();
        for (step, number) in steps.iter().zip(1..) {
            let stopped = |error: Error| error.context(format!("command {number} of {}", steps.len()));
            output += &String::from_value(self.command(step).map_err(stopped)?)?;
        }
        Ok(output)
    }
}
