//! Filters on numbers, truth and time.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Table;
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::python::ops::{self, Arithmetic, parse_float, parse_int};
use crate::python::{Call, Kind, Val};
use crate::reuse::trace::note_difference;

pub const FILTERS: Table = &[
    ("abs", |_, val, call| {
        call.none().and_then(|()| if val.float()?.is_sign_negative() { ops::negate(&val) } else { Ok(val) })
    }),
    ("avg", |_, val, call| {
        call.none()?;
        if !val.is_iterable() {
            return val.float().map(Val::from);
        }
        Arithmetic::Divide.apply(&sum(Val::Int(0), &val.items()?)?, &val.len()?.into())
    }),
    ("date_format", strftime),
    ("filesizeformat", file_size),
    ("float", |_, val, call| {
        let [default] = call.bind(["default"])?;
        Ok(as_float(val.defined()?).map_or_else(|| default.or(0.0), Val::from))
    }),
    ("human_to_bytes", human_to_bytes),
    ("int", |_, val, call| {
        let [default, base] = call.bind(["default", "base"])?;
        let base = base.int_or(10)?;
        let exact = val.defined()?.as_int().or_else(|| parse_int(val.as_str()?, base));
        Ok(exact
            .or_else(|| ops::truncate(as_float(&val)?).ok())
            .map_or_else(|| default.or(Val::Int(0)), Val::Int))
    }),
    ("is_hex", |_, val, call| {
        let is_hex = |text: &str| {
            parse_int(text, 16).is_some() || (!text.is_empty() && text.bytes().all(|b| b.is_ascii_hexdigit()))
        };
        call.none().map(|()| val.as_str().is_some_and(is_hex).into())
    }),
    ("round", round),
    ("str_to_num", to_number),
    ("strftime", strftime),
    ("to_bool", |_, val, call| {
        call.none()?;
        Ok(Val::Bool(match val.defined()? {
            Val::Str(text) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
            Val::Seq(_) | Val::Dict(_) => val.kind() != Some(Kind::Tuple) && val.len()? > 0,
            _ => val.as_int().is_some_and(|number| number > 0),
        }))
    }),
    ("to_num", to_number),
];

fn as_float(val: &Val) -> Option<f64> {
    val.as_float().or_else(|| parse_float(val.as_str()?))
}

pub fn sum(start: Val, items: &[Val]) -> Outcome {
    items.iter().try_fold(start, |sum, item| {
        crate::python::budget::tick().and_then(|()| Arithmetic::Add.apply(&sum, item))
    })
}

pub fn to_number(_: &Vm, val: Val, call: Call) -> Outcome {
    call.none()?;
    Ok(match (&val, val.as_int()) {
        (Val::Str(text), _) => {
            parse_int(text, 10).map(Val::Int).or(parse_float(text).map(Val::Float)).unwrap_or(val)
        }
        (_, Some(number)) => number.into(),
        _ => ops::truncate(val.float()?)?.into(),
    })
}

fn round(_: &Vm, val: Val, call: Call) -> Outcome {
    let [precision, method] = call.bind(["precision", "method"])?;
    let (precision, number) = (precision.int_or(0)?.clamp(-300, 300) as i32, val.float()?);
    let scale = 10f64.powi(precision);
    let rounded = match method.text_or("common")? {
        "ceil" => return Ok(((number * scale).ceil() / scale + 0.0).into()),
        "floor" => return Ok(((number * scale).floor() / scale).into()),
        "common" if precision >= 0 && val.as_int().is_some() => return Ok(val),
        // Through text, which rounds the exact value as Python does.
        "common" if precision >= 0 => format!("{number:.0$}", precision as usize).parse().unwrap_or(number),
        "common" => (number / 10f64.powi(-precision)).round_ties_even() * 10f64.powi(-precision),
        _ => return Err(Fault::syntax("method must be common, ceil or floor")),
    };
    if val.as_int().is_some() { ops::truncate(rounded).map(Val::Int) } else { Ok(rounded.into()) }
}

fn file_size(_: &Vm, val: Val, call: Call) -> Outcome {
    let binary = call.bind(["binary"])?[0].flag(false)?;
    let (bytes, base) =
        (as_float(&val).map_or_else(|| val.float(), Ok)?, if binary { 1024f64 } else { 1000f64 });
    if bytes < base {
        return Ok(if bytes == 1.0 { "1 Byte".into() } else { format!("{} Bytes", bytes as i64).into() });
    }
    let power = (1..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let prefix = &if binary { "KMGTPEZY" } else { "kMGTPEZY" }[power as usize - 1..][..1];
    Ok(format!("{:.1} {prefix}{}B", bytes / base.powi(power), if binary { "i" } else { "" }).into())
}

fn human_to_bytes(_: &Vm, val: Val, call: Call) -> Outcome {
    let [default_unit, metric] = call.bind(["default_unit", "handle_metric"])?;
    let text = val.string()?;
    let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.trim().strip_suffix(unit).and_then(parse_float);
    let unit = if unit.is_empty() { default_unit.text_or("B")? } else { unit.trim() }.to_lowercase();
    let mut letters = unit.chars();
    let power = letters.next().and_then(|letter| "bkmgtpezy".find(letter));
    let (number, power, base) = match (number, power, letters.as_str()) {
        (Some(number), Some(power @ 1..), "b") if metric.flag(false)? => (number, power, 1000f64),
        (Some(number), Some(power @ 1..), "b" | "ib") | (Some(number), Some(power), "") => {
            (number, power, 1024f64)
        }
        _ => return Ok(Val::Int(0)),
    };
    ops::truncate(number * base.powi(power as i32)).map(Val::Int)
}

fn strftime(_: &Vm, val: Val, call: Call) -> Outcome {
    let [format] = call.bind(["format"])?;
    let moment = match (val.defined()?, as_float(&val)) {
        (_, Some(seconds)) => {
            Timestamp::from_microsecond((seconds * 1e6).round() as i64).map_err(Fault::other)?
        }
        _ if val.is_none() || val.as_str() == Some("now") => {
            note_difference();
            Timestamp::now()
        }
        _ => bail!("Unable to parse {}: give seconds since 1970, or None for now", &*val.string()?),
    };
    let (moment, format) = (moment.to_zoned(TimeZone::system()), format.text_or("%Y-%m-%d")?);
    // A directive can ask for a width of up to 255.
    crate::python::budget::reserve_text(format.len().saturating_mul(64))?;
    // Python's `%f` always has six digits.
    let parts: Vec<_> = format
        .split("%%")
        .map(|part| part.replace("%f", "%6f").replace("%c", "%a %b %e %T %Y").replace("%x", "%D"))
        .collect();
    Ok(jiff::fmt::strtime::format(parts.join("%%"), &moment).map_err(Fault::other)?.into())
}
