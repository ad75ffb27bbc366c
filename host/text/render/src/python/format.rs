//! `%` and `str.format`. The fields are found here, and minijinja lays each one out.

use minijinja::formatting::{self, FormatStyle};

use super::budget::{Out, reserve_text};
use super::{Call, Val, ops};
use crate::fault::{Fault, Outcome, bail};

fn lay_out(style: FormatStyle, field: &str, val: &Val) -> Outcome<String> {
    // A width or a precision is an order to allocate that much.
    for digits in field.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()) {
        reserve_text(digits.parse().unwrap_or(usize::MAX))?;
    }
    let value = match (val, val.as_int()) {
        (Val::Float(number), _) => minijinja::Value::from(*number),
        (_, Some(number)) => i64::try_from(number).map_or(minijinja::Value::from(number), Into::into),
        _ => minijinja::Value::from(&*val.string()?),
    };
    formatting::format(style, field, &[value])
        .map_err(|error| Fault::other(error.detail().unwrap_or("bad format")))
}

/// `pattern % values`.
pub fn percent(pattern: &str, values: &Val) -> Outcome {
    let is_tuple = values.type_name() == "tuple";
    let mut queue = if is_tuple { values.items()? } else { vec![values.clone()] }.into_iter();
    let (mut out, mut rest) = (Out::default(), pattern);
    while let Some((before, after)) = rest.split_once('%') {
        out.push(before)?;
        let mut next = || queue.next().ok_or_else(|| Fault::other("not enough arguments for format string"));
        let named = after.strip_prefix('(').and_then(|after| after.split_once(')'));
        let after = named.map_or(after, |(_, after)| after);
        let Some((end, kind)) = after.char_indices().find(|(_, c)| !"#0123456789-+ .*hlL".contains(*c))
        else {
            bail!("incomplete format")
        };
        rest = &after[end + kind.len_utf8()..];
        if kind == '%' {
            out.push("%")?;
            continue;
        }
        let mut spec = after[..end].replace(['h', 'l', 'L'], "");
        while spec.contains('*') {
            spec = spec.replacen('*', &next()?.int()?.to_string(), 1);
        }
        let val = match (named, values) {
            (None, _) => next()?,
            (Some((name, _)), Val::Dict(dict)) => {
                dict.get(name).ok_or_else(|| Fault::other(format_args!("'{name}'")))?
            }
            _ => bail!("format requires a mapping"),
        };
        let (kind, val) = match (kind, val.usable()?) {
            ('s', _) => ('s', Val::Str(val.string()?)),
            ('r' | 'a', _) => ('s', val.repr()?.into()),
            ('c', _) => ('c', val),
            ('d' | 'i' | 'u', Val::Float(number)) => ('d', ops::truncate(*number)?.into()),
            ('d' | 'i' | 'u', _) if val.as_int().is_some() => ('d', val),
            ('x' | 'X' | 'o', _) if val.as_int().is_some() => (kind, val),
            ('d' | 'i' | 'u', _) => {
                bail!("%{kind} format: a real number is required, not {}", val.type_name())
            }
            ('x' | 'X' | 'o', _) => bail!("%{kind} format: an integer is required, not {}", val.type_name()),
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => (kind, val.float()?.into()),
            _ => bail!("unsupported format character '{kind}' ({:#x})", u32::from(kind)),
        };
        out.push(&lay_out(FormatStyle::Printf, &format!("%{spec}{kind}"), &val)?)?;
    }
    // Python takes a lone list or dict for a mapping, which need not be used.
    if queue.next().is_some() && !matches!(values.type_name(), "dict" | "list") {
        bail!("not all arguments converted during string formatting");
    }
    out.push(rest).map(|()| out.into())
}

/// `pattern.format(...)`.
pub fn braces(pattern: &str, args: &Call) -> Outcome {
    Formatter { args, next: 0 }.run(pattern, true).map(Val::from)
}

struct Formatter<'a> {
    args: &'a Call,
    /// The argument that `{}` takes.
    next: usize,
}

impl Formatter<'_> {
    fn run(&mut self, mut rest: &str, outermost: bool) -> Outcome<String> {
        let mut out = Out::default();
        while let Some(at) = rest.find(['{', '}']) {
            out.push(&rest[..at])?;
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                out.push(brace)?;
                rest = after;
                continue;
            }
            let mut open = 1;
            let end = after.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            });
            let Some(end) = end.filter(|_| brace == "{") else {
                bail!("Single '{brace}' encountered in format string")
            };
            out.push(&self.field(&after[..end], outermost)?)?;
            rest = &after[end + 1..];
        }
        out.push(rest).map(|()| out.finish())
    }

    fn field(&mut self, field: &str, outermost: bool) -> Outcome<String> {
        let (path, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = path.split_once('!').unwrap_or((path, ""));
        let val = self.find(path)?;
        let val = match conversion {
            "" => val,
            "s" => Val::Str(val.string()?),
            "r" | "a" => val.repr()?.into(),
            _ => bail!("Unknown conversion specifier {conversion}"),
        };
        if spec.is_empty() {
            return Ok(val.string()?.to_string());
        }
        if !outermost {
            bail!("Max string recursion exceeded");
        }
        if val.usable()?.as_float().is_none() && val.as_str().is_none() {
            bail!("unsupported format string passed to {}.__format__", val.type_name());
        }
        let spec = self.run(spec, false)?;
        let Some(spec) = spec.strip_suffix('%') else {
            return lay_out(FormatStyle::StrFormat, &format!("{{:{spec}}}"), &val);
        };
        // minijinja has no percentages. The sign takes the last column of the field.
        let (layout, precision) = spec.rsplit_once('.').unwrap_or((spec, "6"));
        let (flags, width) = layout.split_at(layout.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let zero = if width.starts_with('0') { "0" } else { "" };
        let width =
            width.parse::<usize>().ok().filter(|width| *width > 1).map(|width| (width - 1).to_string());
        let field = format!("{{:{flags}{zero}{}.{precision}f}}", width.unwrap_or_default());
        let mut text = lay_out(FormatStyle::StrFormat, &field, &(val.float()? * 100.0).into())?;
        text.insert(text.rfind(|c: char| c.is_ascii_digit()).map_or(text.len(), |at| at + 1), '%');
        Ok(text)
    }

    /// Such as `0`, `host.name` or `ports[2]`.
    fn find(&mut self, path: &str) -> Outcome {
        let mut steps = path.split(['.', '[']).map(|step| step.trim_end_matches(']'));
        let first = steps.next().unwrap_or_default();
        let position = if first.is_empty() { Some(self.next) } else { first.parse().ok() };
        self.next += usize::from(first.is_empty());
        let mut val = match position {
            Some(position) => {
                self.args.positional.get(position).ok_or_else(|| Fault::other("tuple index out of range"))?
            }
            None => match self.args.keywords.iter().find(|(name, _)| &**name == first) {
                Some((_, val)) => val,
                None => bail!("'{first}'"),
            },
        }
        .clone();
        for step in steps {
            let key = step.parse().map_or_else(|_| step.into(), Val::Int);
            let missing =
                || Fault::undefined(format_args!("'{} object' has no attribute '{step}'", val.type_name()));
            val = ops::item(val.defined()?, &key)?.ok_or_else(missing)?;
        }
        Ok(val)
    }
}
