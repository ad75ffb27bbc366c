//! Finds, with no device, the calls that are sure to be refused.

use proxyhost_sdk::prelude::*;

use crate::call::Call;

/// `function` is one of Salt's `netmiko` module. Arguments may be missing, since a template may compute them.
pub fn check(function: &str, mut args: Vec<Value>, mut kwargs: Map) -> Result<()> {
    let method = match function {
        "send_command" | "send_command_timing" => function.to_owned(),
        "call" if !args.is_empty() => args.remove(0).to_string(),
        "call" => match kwargs.remove("method") {
            Some(method) => method.to_string(),
            None => return Ok(()),
        },
        "multi_call" => {
            for mut method in args.into_iter().filter_map(Value::into_map) {
                let args = [vec![method.take("name")?], method.take("args")?].concat();
                check("call", args, method.read("kwargs")?.unwrap_or_default())?;
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    Call::check(&method, args, kwargs).map(drop)
}
