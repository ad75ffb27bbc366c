//! `str`, `repr`, `pprint`, and what `{{ }}` writes.

use proxyhost_types::Value;

use super::budget::{Out, descend};
use super::{Kind, Order, Text, Val, compare};
use crate::fault::Outcome;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Repr,
    /// Salt's `PrintableDict`, which can be read back as YAML.
    Printable,
    /// With sorted keys.
    Pretty,
}

impl Val {
    /// `str()`.
    pub fn string(&self) -> Outcome<Text> {
        match self.usable()? {
            Self::Str(text) => Ok(text.clone()),
            Self::Undefined(_) => Ok(Text::new("")),
            Self::Object(object) => Ok(object.string()),
            _ => self.repr().map(Text::new),
        }
    }

    pub fn repr(&self) -> Outcome<String> {
        let mut out = Out::default();
        write(&mut out, self, Style::Repr, 0).map(|()| out.finish())
    }
}

/// Writes the value of a `{{ }}`.
pub fn emit(out: &mut Out, val: &Val) -> Outcome<()> {
    match val {
        Val::Seq(_) | Val::Dict(_) => write(out, val, Style::Printable, 0),
        _ => out.push(&val.string()?),
    }
}

fn brackets(val: &Val, length: usize) -> (String, &'static str) {
    match val.kind() {
        Some(Kind::Tuple) => ("(".into(), if length == 1 { ",)" } else { ")" }),
        Some(Kind::Set) if length == 0 => ("set(".into(), ")"),
        Some(Kind::Set) | None => ("{".into(), "}"),
        Some(Kind::View(name)) => (format!("{name}(["), "])"),
        _ => ("[".into(), "]"),
    }
}

fn write(out: &mut Out, val: &Val, style: Style, depth: usize) -> Outcome<()> {
    let depth = descend(depth)?;
    let comma = |index| if index == 0 { "" } else { ", " };
    match (val, val.kind()) {
        (_, Some(Kind::Range(start, stop, 1))) => out.show(format_args!("range({start}, {stop})")),
        (_, Some(Kind::Range(start, stop, step))) => out.show(format_args!("range({start}, {stop}, {step})")),
        (Val::Seq(seq), _) => {
            let (open, close) = brackets(val, seq.read().len());
            out.push(&open)?;
            for (index, item) in seq.read().iter().enumerate() {
                out.push(comma(index))?;
                write(out, item, style, depth)?;
            }
            out.push(close)
        }
        (Val::Dict(dict), _) => {
            let ordered = dict.kind == Order::Ordered && style == Style::Repr;
            if ordered && dict.read().is_empty() {
                return out.push("OrderedDict()");
            }
            let [open, before, between, after, close] =
                if ordered { ["OrderedDict([", "(", ", ", ")", "])"] } else { ["{", "", ": ", "", "}"] };
            out.push(open)?;
            let keys = Val::from(if style == Style::Pretty { pretty_keys(val)? } else { val.items()? });
            for (index, key) in keys.items()?.iter().enumerate() {
                out.push(comma(index))?;
                out.push(before)?;
                write(out, key, style, depth)?;
                out.push(between)?;
                match dict.lookup(key)?.unwrap_or(Val::None) {
                    Val::Str(text) if style == Style::Printable && text.contains(['\n', '\r', '\t']) => {
                        out.push(&double_quoted(&text, true))?;
                    }
                    item => write(out, &item, style, depth)?,
                }
                out.push(after)?;
            }
            out.push(close)
        }
        // Python would write the word `Undefined` into a device's configuration.
        (Val::Undefined(_), _) => val.usable().and_then(|_| out.push("Undefined")),
        (Val::Object(object), _) => out.push(&object.string()),
        (Val::Str(_), _) => out.push(&Value::from(val.text()?).repr()),
        _ => out.push(&val.export()?.repr()),
    }
}

fn pretty_keys(dict: &Val) -> Outcome<Vec<Val>> {
    compare::sorted_keys(dict.mapping()?).or_else(|_| dict.items())
}

/// A YAML scalar in double quotes, on one line, as PyYAML writes it.
pub fn double_quoted(text: &str, keep_unicode: bool) -> String {
    const SHORT: &str = "\x000\x07a\x08b\tt\nn\x0bv\x0cf\rr\x1be\"\"\\\\\u{85}N\u{2028}L\u{2029}P";
    let short = |c| SHORT.chars().step_by(2).zip(SHORT.chars().skip(1).step_by(2)).find(|pair| pair.0 == c);
    let mut out = String::from('"');
    for c in text.chars() {
        match (c, u32::from(c)) {
            (' ' | '!' | '#'..='[' | ']'..='~', _) => out.push(c),
            _ if let Some((_, letter)) = short(c) => out.extend(['\\', letter]),
            (_, 0xa0..0xfeff | 0xff00..=0xfffd) if keep_unicode => out.push(c),
            ('\u{a0}', _) => out += "\\_",
            (_, code @ ..=0xff) => out += &format!("\\x{code:02X}"),
            (_, code @ ..=0xffff) => out += &format!("\\u{code:04X}"),
            (_, code) => out += &format!("\\U{code:08X}"),
        }
    }
    out + "\""
}

/// `pprint.pformat`, except that long strings stay whole.
pub fn pretty(val: &Val) -> Outcome {
    let mut out = Out::default();
    fold(&mut out, val, 0, 0, 0).map(|()| out.into())
}

/// `indent` columns are taken before the value, and `allowance` after it.
fn fold(out: &mut Out, val: &Val, indent: usize, allowance: usize, depth: usize) -> Outcome<()> {
    const WIDTH: usize = 80;
    let mut line = Out::default();
    write(&mut line, val, Style::Pretty, depth)?;
    let line = Text::new(line.finish());
    let members = match val {
        _ if indent + line.chars().count() + allowance <= WIDTH => return out.push(&line),
        Val::Dict(_) => pretty_keys(val)?,
        _ if val.is_list_or_tuple() => val.items()?,
        _ => return out.push(&line),
    };
    let (open, close) = brackets(val, members.len());
    out.push(&open)?;
    for (index, member) in members.iter().enumerate() {
        if index > 0 {
            out.push(",\n")?;
            out.repeat(" ", indent + 1)?;
        }
        let (label, item) = match val {
            Val::Dict(dict) => (member.repr()? + ": ", dict.lookup(member)?.unwrap_or(Val::None)),
            _ => (String::new(), member.clone()),
        };
        out.push(&label)?;
        let after = if index + 1 == members.len() { allowance + close.len() } else { 1 };
        fold(out, &item, indent + 1 + label.chars().count(), after, depth + 1)?;
    }
    out.push(close)
}
