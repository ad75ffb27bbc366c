//! Python's way of printing values, which Salt's messages and matchers depend on.

use std::fmt::{self, Write};

use crate::Value;

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> String {
        Repr(self).to_string()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.write_str(text),
            other => Repr(other).fmt(f),
        }
    }
}

struct Repr<'a>(&'a Value);

impl fmt::Display for Repr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self.0 {
            Value::Nil => f.write_str("None"),
            Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Value::Int(number) => write!(f, "{number}"),
            Value::Float(number) => float(f, *number),
            Value::Str(text) => quoted(f, text.chars(), |c| !c.is_control()),
            Value::Bytes(bytes) => {
                f.write_char('b')?;
                quoted(f, bytes.iter().map(|byte| char::from(*byte)), |c| matches!(c, ' '..='~'))
            }
            Value::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", comma(index), Repr(item))?;
                }
                f.write_char(']')
            }
            Value::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", comma(index), Repr(key), Repr(value))?;
                }
                f.write_char('}')
            }
        }
    }
}

fn float(f: &mut fmt::Formatter<'_>, number: f64) -> fmt::Result {
    // Rust switches to an exponent at the same sizes as Python, but writes it without a sign or padding.
    let text = format!("{number:?}").replace("NaN", "nan");
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => write!(f, "{digits}e{power:+03}"),
        None => f.write_str(&text),
    }
}

fn quoted(
    f: &mut fmt::Formatter<'_>,
    chars: impl Iterator<Item = char> + Clone,
    printable: fn(char) -> bool,
) -> fmt::Result {
    let has = |wanted| chars.clone().any(|c| c == wanted);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in chars.clone() {
        match c {
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            _ if c == quote || c == '\\' => write!(f, "\\{c}")?,
            _ if printable(c) => f.write_char(c)?,
            _ => write!(f, "\\x{:02x}", u32::from(c))?,
        }
    }
    f.write_char(quote)
}
