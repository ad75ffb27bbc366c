//! Arithmetic, indexing and slicing, and numbers from text.

use super::budget::{Out, reserve, reserve_text};
use super::{Counted, Kind, Val, compare, format};
use crate::fault::{Fault, Outcome, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

use Arithmetic::{Add, Divide, FloorDivide, Multiply, Power, Remainder, Subtract};

pub fn too_large() -> Fault {
    Fault::other("the integer does not fit in 128 bits")
}

impl Arithmetic {
    pub fn apply(self, a: &Val, b: &Val) -> Outcome {
        if let (Remainder, Val::Str(pattern)) = (self, a) {
            return format::percent(pattern, b);
        }
        if let (Some(a), Some(b)) = (a.defined()?.as_int(), b.defined()?.as_int())
            && self != Divide
            && (self != Power || b >= 0)
        {
            return self.integers(a, b).map(Val::Int);
        }
        if let (Some(x), Some(y)) = (a.as_float(), b.as_float()) {
            if y == 0.0 && matches!(self, Divide | FloorDivide | Remainder) {
                bail!("{}division by zero", if a.as_int().and(b.as_int()).is_some() { "" } else { "float " });
            }
            return Ok(self.floats(x, y).into());
        }
        match (self, a, b) {
            (Add, Val::Str(a), Val::Str(b)) => concat(a, b),
            (Add, Val::Bytes(a), Val::Bytes(b)) => {
                reserve_text(a.len() + b.len()).map(|()| Val::Bytes(Counted::new([&**a, &**b].concat())))
            }
            (Add, Val::Seq(seq), _) if a.is_list_or_tuple() && a.kind() == b.kind() => {
                reserve((a.len()? + b.len()?) * size_of::<Val>())?;
                Ok(Val::seq(a.kind().unwrap_or(seq.kind), [a.items()?, b.items()?].concat()))
            }
            (Add, ..) if a.as_str().is_some() || a.is_list_or_tuple() => {
                bail!("can only concatenate {0} (not \"{1}\") to {0}", a.type_name(), b.type_name())
            }
            (Subtract, ..) if is_set(a) && b.is_iterable() => {
                sift(a, b, false).map(|rest| Val::seq(Kind::Set, rest))
            }
            (Multiply, ..)
                if let Some(times) = b.as_int()
                    && a.is_iterable() =>
            {
                repeat(a, times)
            }
            (Multiply, ..)
                if let Some(times) = a.as_int()
                    && b.is_iterable() =>
            {
                repeat(b, times)
            }
            _ => {
                let symbol = ["+", "-", "*", "/", "//", "%", "** or pow()"][self as usize];
                bail!("unsupported operand type(s) for {symbol}: '{}' and '{}'", a.type_name(), b.type_name())
            }
        }
    }

    fn integers(self, a: i128, b: i128) -> Outcome<i128> {
        // Python rounds a quotient down, where Rust rounds it towards zero.
        let is_high = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
        let result = match self {
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Power => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
            Remainder if b == 0 => bail!("integer modulo by zero"),
            _ if b == 0 => bail!("integer division or modulo by zero"),
            Remainder => a.checked_rem(b).map(|rest| if is_high() { rest + b } else { rest }),
            Divide | FloorDivide => a.checked_div(b).map(|quotient| quotient - i128::from(is_high())),
        };
        result.ok_or_else(too_large)
    }

    fn floats(self, a: f64, b: f64) -> f64 {
        let rest = if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { (a % b).copysign(b) };
        match self {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            FloorDivide => ((a - rest) / b).round(),
            Remainder => rest,
            Power => a.powf(b),
        }
    }
}

fn is_set(val: &Val) -> bool {
    matches!(val.kind(), Some(Kind::Set | Kind::View("dict_keys" | "dict_items")))
}

/// The distinct items of `a` that are, or are not, in `b`.
pub fn sift(a: &Val, b: &Val, wanted: bool) -> Outcome<Vec<Val>> {
    let mut kept = Vec::new();
    for item in compare::distinct(a.items()?)? {
        if compare::contains(b, &item)? == wanted {
            kept.push(item);
        }
    }
    Ok(kept)
}

pub fn concat(a: &str, b: &str) -> Outcome {
    reserve_text(a.len() + b.len()).map(|()| [a, b].concat().into())
}

fn repeat(val: &Val, times: i128) -> Outcome {
    let times = times.clamp(0, isize::MAX as i128) as usize;
    match (val, val.kind()) {
        (Val::Str(text), _) => {
            let mut out = Out::default();
            out.repeat(text, times).map(|()| out.into())
        }
        (_, Some(kind @ (Kind::List | Kind::Tuple))) => {
            let (items, length) = (val.items()?, val.len()?.saturating_mul(times));
            reserve(length.saturating_mul(size_of::<Val>()))?;
            Ok(Val::seq(kind, items.iter().cycle().take(length).cloned().collect()))
        }
        _ => bail!("unsupported operand type(s) for *: '{}' and 'int'", val.type_name()),
    }
}

pub fn negate(val: &Val) -> Outcome {
    match (val.defined()?, val.as_int()) {
        (Val::Float(number), _) => Ok(Val::Float(-number)),
        (_, Some(number)) => number.checked_neg().map(Val::Int).ok_or_else(too_large),
        _ => bail!("bad operand type for unary -: '{}'", val.type_name()),
    }
}

/// Counts from the end if negative; `None` if out of range.
pub fn index(at: i128, length: usize) -> Option<usize> {
    usize::try_from(if at < 0 { at + length as i128 } else { at }).ok().filter(|at| *at < length)
}

/// `val[key]`; `None` where Python raises a `TypeError` or a `LookupError`.
pub fn item(val: &Val, key: &Val) -> Outcome<Option<Val>> {
    let at = |length| index(key.as_int()?, length);
    Ok(match (val, key.usable()?) {
        (Val::Dict(dict), _) => dict.lookup(key).unwrap_or(None),
        (Val::Seq(seq), _) if !matches!(seq.kind, Kind::Set | Kind::View(_)) => {
            at(seq.read().len()).map(|at| seq.read()[at].clone())
        }
        (Val::Str(text), _) => {
            at(text.chars().count()).and_then(|at| text.chars().nth(at)).map(|c| c.to_string().into())
        }
        (Val::Bytes(bytes), _) => at(bytes.len()).map(|at| usize::from(bytes[at]).into()),
        _ => None,
    })
}

/// `val[start:stop:step]`.
pub fn slice(val: &Val, bounds: [Option<i128>; 3]) -> Outcome {
    if bounds[2] == Some(0) {
        bail!("slice step cannot be zero");
    }
    Ok(match (val.defined()?, val.kind()) {
        (Val::Str(text), _) => pick(&text.chars().collect::<Vec<_>>(), bounds).collect::<String>().into(),
        (Val::Bytes(bytes), _) => Val::Bytes(Counted::new(pick(bytes, bounds).collect::<Vec<_>>())),
        (Val::Seq(seq), Some(Kind::Tuple)) => Val::tuple(pick(&seq.read(), bounds).collect::<Vec<_>>()),
        (Val::Seq(seq), Some(Kind::List | Kind::Range(..))) => {
            pick(&seq.read(), bounds).collect::<Vec<_>>().into()
        }
        _ => bail!("'{}' object is not subscriptable", val.type_name()),
    })
}

fn pick<T: Clone>(items: &[T], [start, stop, step]: [Option<i128>; 3]) -> impl Iterator<Item = T> {
    let (length, step) = (items.len() as i128, step.unwrap_or(1));
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |at: i128| if at < 0 { at + length } else { at }.clamp(low, high);
    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(from, place), stop.map_or(to, place));
    std::iter::successors(Some(start), move |at| at.checked_add(step))
        .take_while(move |at| if step > 0 { *at < stop } else { *at > stop })
        .map(|at| items[at as usize].clone())
}

/// Without the underscores that Python allows between digits.
fn ungrouped(digits: &str) -> Option<String> {
    if digits.starts_with('_') || digits.ends_with('_') || digits.contains("__") {
        return None;
    }
    Some(digits.replace('_', ""))
}

/// `int(text, base)`.
pub fn parse_int(text: &str, base: i128) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, radix) = match (digits.split_at_checked(2), base) {
        (Some(("0x", rest)), 0 | 16) => (rest, 16),
        (Some(("0o", rest)), 0 | 8) => (rest, 8),
        (Some(("0b", rest)), 0 | 2) => (rest, 2),
        (_, 0) => (digits, 10),
        _ => (digits, base),
    };
    if !(2..=36).contains(&radix) || digits.starts_with(['+', '-']) {
        return None;
    }
    let number = i128::from_str_radix(&ungrouped(digits)?, radix as u32).ok()?;
    Some(if text.starts_with('-') { -number } else { number })
}

/// `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    ungrouped(text.trim())?.parse().ok()
}

/// `int(number)`.
pub fn truncate(number: f64) -> Outcome<i128> {
    if number.abs() < i128::MAX as f64 { Ok(number as i128) } else { Err(too_large()) }
}
