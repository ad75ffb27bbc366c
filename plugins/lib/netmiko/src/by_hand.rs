//! The methods that type keys and read answers apart from each other.

use proxyhost_sdk::prelude::*;

use crate::methods::last_read;
use crate::{Call, Connection};

/// Python's flags by their numbers. `re.UNICODE` is the default, and so has no letter.
const FLAGS: [(u32, &str); 5] = [(2, "i"), (8, "m"), (16, "s"), (32, ""), (64, "x")];
/// IOS shortens a longer name to make room for the mode.
const SURE_LENGTH: usize = 16;

pub(crate) fn is_by_hand(method: &str) -> bool {
    method.starts_with("read_") || matches!(method, "write_channel" | "clear_buffer")
}

impl Connection<'_> {
    pub(crate) fn by_hand(&mut self, call: &Call) -> Result<Value> {
        let reading = self.cli.line("");
        let shown = match call.method {
            "write_channel" => {
                let keys = call.required("out_data")?;
                self.cli.line(&keys).write()?;
                self.was_written_to = true;
                return Ok(Value::Nil);
            }
            "read_channel" | "clear_buffer" => reading.read()?,
            "read_channel_timing" => reading.quiet(last_read(call)?).read()?,
            _ => reading.until(&self.awaited(call)?).read()?,
        };
        Ok(shown.into())
    }

    /// Lets the answer to `write_channel` arrive, since its prompt tells the mode.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        if std::mem::take(&mut self.was_written_to) {
            self.cli.line("").read()?;
        }
        Ok(())
    }

    /// The prompt without its mode and its last character, as netmiko keeps it.
    pub(crate) fn base_prompt(&self) -> String {
        let prompt = self.cli.prompt();
        let mut base = prompt.trim_ascii();
        if base.chars().count() > 1 {
            base = &base[..base.floor_char_boundary(base.len() - 1)];
        }
        if self.cli.in_config() && base.ends_with(')') {
            base = base.rsplit_once('(').map_or(base, |(name, _)| name);
        }
        base.to_owned()
    }

    /// The pattern that one of the `read_until_` methods waits for.
    fn awaited(&self, call: &Call) -> Result<String> {
        let mut choices = Vec::new();
        if call.method != "read_until_pattern" {
            let rest_of_line = if call.flag("read_entire_line", false)? { ".*" } else { "" };
            choices.push(prompt_pattern(&self.base_prompt()) + rest_of_line);
        }
        choices.extend(call.text("pattern")?);
        Ok(inline_flags(call.args.read("re_flags")?.unwrap_or(0))? + &choices.join("|"))
    }
}

fn prompt_pattern(base: &str) -> String {
    let mut pattern = String::new();
    for character in base.chars().take(SURE_LENGTH) {
        if r"\.^$*+?()[]{}|# ".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    if base.chars().count() > SURE_LENGTH {
        pattern += r"[\w.@/-]*";
    }
    pattern
}

fn inline_flags(flags: u32) -> Result<String> {
    let known: u32 = FLAGS.iter().map(|(number, _)| number).sum();
    if flags & !known != 0 {
        return Err(Error::invocation("re_flags may be a sum of 2 (I), 8 (M), 16 (S), 32 (U) and 64 (X)"));
    }
    let letters: String = FLAGS.iter().filter(|(number, _)| flags & number != 0).map(|flag| flag.1).collect();
    Ok(if letters.is_empty() { letters } else { format!("(?{letters})") })
}
