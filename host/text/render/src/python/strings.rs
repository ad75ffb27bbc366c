//! The methods of `str` and `bytes`.

use super::budget::{Out, reserve_text};
use super::{Arg, Call, Counted, Val, format, ops};
use crate::fault::{Fault, Outcome, bail};

pub type Method = fn(&str, Call) -> Outcome;

pub fn method(name: &str) -> Option<Method> {
    Some(match name {
        "capitalize" => |text, call| call.none().map(|()| capitalize(text).into()),
        "casefold" => |text, call| call.none().map(|()| text.to_lowercase().replace('ß', "ss").into()),
        "center" => |text, call| pad(text, call, |room, width| room / 2 + (room & width & 1)),
        "count" => {
            |text, call| search(text, call, |text, part| Some(text.matches(part).count()), Found::Count)
        }
        "encode" => |text, call| encoding(call).map(|()| Val::Bytes(Counted::new(text.as_bytes()))),
        "endswith" => |text, call| affix(text, call, |text, end| text.ends_with(end)),
        "expandtabs" => expand_tabs,
        "find" => |text, call| search(text, call, |text, part| text.find(part), Found::OrMinusOne),
        "format" => |text, call| format::braces(text, &call),
        "format_map" => |text, call| {
            let entries = call.one("mapping")?.mapping()?.entries().into_iter();
            let keywords =
                entries.map(|(key, val)| Ok((key.val().string()?, val))).collect::<Outcome<_>>()?;
            format::braces(text, &Call { positional: Vec::new(), keywords })
        },
        "index" => |text, call| search(text, call, |text, part| text.find(part), Found::OrFail),
        "isalnum" => |text, call| each(text, call, char::is_alphanumeric),
        "isalpha" => |text, call| each(text, call, char::is_alphabetic),
        "isascii" => |text, call| call.none().map(|()| text.is_ascii().into()),
        "isdecimal" | "isdigit" => |text, call| each(text, call, |c| c.is_ascii_digit()),
        "isidentifier" => |text, call| {
            each(text, call, |c| (c == '_' || c.is_alphanumeric()) && !text.starts_with(char::is_numeric))
        },
        "islower" => |text, call| call.none().map(|()| is_lower(text).into()),
        "isnumeric" => |text, call| each(text, call, char::is_numeric),
        "isprintable" => |text, call| call.none().map(|()| (!text.contains(char::is_control)).into()),
        "isspace" => |text, call| each(text, call, is_space),
        "istitle" => |text, call| {
            call.none().map(|()| (text.contains(char::is_uppercase) && title(text) == text).into())
        },
        "isupper" => |text, call| call.none().map(|()| is_upper(text).into()),
        "join" => |text, call| join(text, &call.one("iterable")?.items()?),
        "ljust" => |text, call| pad(text, call, |_, _| 0),
        "lower" => |text, call| call.none().map(|()| text.to_lowercase().into()),
        "lstrip" => |text, call| Ok(text.trim_start_matches(strippable(call)?).into()),
        "partition" => |text, call| partition(text, call, false),
        "removeprefix" => {
            |text, call| Ok(text.strip_prefix(call.one("prefix")?.text()?).unwrap_or(text).into())
        }
        "removesuffix" => {
            |text, call| Ok(text.strip_suffix(call.one("suffix")?.text()?).unwrap_or(text).into())
        }
        "replace" => |text, call| {
            let [old, new, count] = call.bind(["old", "new", "count"])?;
            replace(text, old.text()?, new.text()?, count.limit()?)
        },
        "rfind" => |text, call| search(text, call, |text, part| text.rfind(part), Found::OrMinusOne),
        "rindex" => |text, call| search(text, call, |text, part| text.rfind(part), Found::OrFail),
        "rjust" => |text, call| pad(text, call, |room, _| room),
        "rpartition" => |text, call| partition(text, call, true),
        "rsplit" => |text, call| split(text, call, true),
        "rstrip" => |text, call| Ok(text.trim_end_matches(strippable(call)?).into()),
        "split" => |text, call| split(text, call, false),
        "splitlines" => |text, call| {
            let keep = call.bind(["keepends"])?[0].flag(false)?;
            Val::gather(lines(text).map(|(line, end)| if keep { [line, end].concat() } else { line.into() }))
        },
        "startswith" => |text, call| affix(text, call, |text, start| text.starts_with(start)),
        "strip" => strip,
        "swapcase" => |text, call| {
            let swap = |c: char| {
                if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
            };
            call.none().map(|()| text.chars().map(swap).collect::<String>().into())
        },
        "title" => |text, call| call.none().map(|()| title(text).into()),
        "upper" => |text, call| call.none().map(|()| text.to_uppercase().into()),
        "zfill" => |text, call| {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            let width = call.bind(["width"])?[0].size()?.saturating_sub(sign.len());
            ops::concat(sign, pad(digits, Call::of([width.into(), "0".into()]), |room, _| room)?.text()?)
        },
        _ => return None,
    })
}

pub fn bytes_method(name: &str) -> Option<fn(&[u8], Call) -> Outcome> {
    Some(match name {
        "decode" => |bytes, call| {
            encoding(call).and_then(|()| Ok(str::from_utf8(bytes).map_err(Fault::other)?.into()))
        },
        "hex" => {
            |bytes, call| call.none().and(reserve_text(2 * bytes.len())).map(|()| hex::encode(bytes).into())
        }
        _ => return None,
    })
}

fn encoding(call: Call) -> Outcome<()> {
    let [name, _] = call.bind(["encoding", "errors"])?;
    match name.text_or("utf8")?.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "ascii" => Ok(()),
        other => bail!("unknown encoding: {other}"),
    }
}

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

fn each(text: &str, call: Call, test: impl Fn(char) -> bool) -> Outcome {
    call.none().map(|()| (!text.is_empty() && text.chars().all(test)).into())
}

pub fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).collect::<String>() + &chars.as_str().to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c: char| !c.is_lowercase() && !c.is_uppercase()).map(capitalize).collect()
}

/// Each line and its ending, as `splitlines` sees them.
pub fn lines(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_break = |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (line, after) = rest.split_at(rest.find(is_break).unwrap_or(rest.len()));
        let length =
            if after.starts_with("\r\n") { 2 } else { after.chars().next().map_or(0, char::len_utf8) };
        let end;
        (end, rest) = after.split_at(length);
        (line.len() + length > 0).then_some((line, end))
    })
}

pub fn join(separator: &str, items: &[Val]) -> Outcome {
    let mut out = Out::default();
    for (index, item) in items.iter().enumerate() {
        let Some(text) = item.usable()?.as_str() else {
            bail!("sequence item {index}: expected str instance, {} found", item.type_name())
        };
        out.push(if index == 0 { "" } else { separator })?;
        out.push(text)?;
    }
    Ok(out.into())
}

pub fn replace(text: &str, old: &str, new: &str, limit: usize) -> Outcome {
    let count = text.matches(old).take(limit).count();
    reserve_text((text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len())))?;
    Ok(text.replacen(old, new, limit).into())
}

/// `left` says how much of the room, in a field of a width, goes on the left.
fn pad(text: &str, call: Call, left: fn(usize, usize) -> usize) -> Outcome {
    let [width, fill] = call.bind(["width", "fillchar"])?;
    let (width, fill, mut out) = (width.size()?, fill.text_or(" ")?, Out::default());
    if fill.chars().count() != 1 {
        bail!("The fill character must be exactly one character long");
    }
    let room = width.saturating_sub(text.chars().count());
    out.repeat(fill, left(room, width))?;
    out.push(text)?;
    out.repeat(fill, room - left(room, width)).map(|()| out.into())
}

fn strippable(call: Call) -> Outcome<impl Fn(char) -> bool> {
    let [chars] = call.bind(["chars"])?;
    let set = chars
        .some()
        .map(|set| Outcome::Ok(set.text()?.chars().collect::<std::collections::HashSet<_>>()))
        .transpose()?;
    Ok(move |c| set.as_ref().map_or_else(|| is_space(c), |set| set.contains(&c)))
}

pub fn strip(text: &str, call: Call) -> Outcome {
    Ok(text.trim_matches(strippable(call)?).into())
}

/// The part of `text` between two optional bounds, and how many characters come before it.
fn window(text: &str, start: &Arg, end: &Arg) -> Outcome<(Val, usize)> {
    let [start, end] = [start, end].map(|bound| bound.some().map(Val::int).transpose());
    let (text, start) = (Val::from(text), start?);
    let skipped = start.map_or(Ok(0), |start| ops::slice(&text, [None, Some(start), None])?.len())?;
    Ok((ops::slice(&text, [start, end?, None])?, skipped))
}

enum Found {
    Count,
    OrMinusOne,
    OrFail,
}

fn search(text: &str, call: Call, find: fn(&str, &str) -> Option<usize>, meaning: Found) -> Outcome {
    let [part, start, end] = call.bind(["sub", "start", "end"])?;
    let (text, skipped) = window(text, &start, &end)?;
    Ok(match (find(text.text()?, part.text()?), meaning) {
        (count, Found::Count) => count.into(),
        (Some(at), _) => (skipped + text.text()?[..at].chars().count()).into(),
        (None, Found::OrMinusOne) => Val::Int(-1),
        (None, Found::OrFail) => bail!("substring not found"),
    })
}

fn affix(text: &str, call: Call, test: fn(&str, &str) -> bool) -> Outcome {
    let [wanted, start, end] = call.bind(["prefix", "start", "end"])?;
    let (wanted, (text, _)) = (wanted.need()?, window(text, &start, &end)?);
    for choice in if wanted.type_name() == "tuple" { wanted.items()? } else { vec![wanted.clone()] } {
        super::budget::tick()?;
        if test(text.text()?, choice.text()?) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn partition(text: &str, call: Call, from_end: bool) -> Outcome {
    let separator = call.one("sep")?;
    let parts = match separator.text()? {
        "" => bail!("empty separator"),
        mark if from_end => text.rsplit_once(mark).map_or(["", "", text], |(a, b)| [a, mark, b]),
        mark => text.split_once(mark).map_or([text, "", ""], |(a, b)| [a, mark, b]),
    };
    Ok(Val::tuple(parts.map(Val::from)))
}

fn split(text: &str, call: Call, from_end: bool) -> Outcome {
    let [separator, limit] = call.bind(["sep", "maxsplit"])?;
    let mut left = limit.limit()?;
    let parts = match separator.some().map(Val::text).transpose()? {
        Some("") => bail!("empty separator"),
        Some(mark) if from_end => Val::gather(text.rsplitn(left.saturating_add(1), mark)),
        Some(mark) => Val::gather(text.splitn(left.saturating_add(1), mark)),
        None => {
            let mut rest = text;
            Val::gather(std::iter::from_fn(|| {
                let text = if from_end {
                    rest.trim_end_matches(is_space)
                } else {
                    rest.trim_start_matches(is_space)
                };
                let cut = if from_end {
                    text.rsplit_once(is_space).map(|(a, b)| (b, a))
                } else {
                    text.split_once(is_space)
                };
                let word;
                (word, rest) = match cut {
                    Some(cut) if left > 0 => cut,
                    _ => (text, ""),
                };
                left = left.saturating_sub(1);
                (!word.is_empty()).then_some(word)
            }))
        }
    }?;
    if from_end { ops::slice(&parts, [None, None, Some(-1)]) } else { Ok(parts) }
}

fn expand_tabs(text: &str, call: Call) -> Outcome {
    let (size, mut out, mut column) = (call.bind(["tabsize"])?[0].size_or(8)?, Out::default(), 0);
    for c in text.chars() {
        let width = if c == '\t' { size - usize::checked_rem(column, size).unwrap_or(0) } else { 1 };
        out.repeat(if c == '\t' { ' ' } else { c }.encode_utf8(&mut [0; 4]), width)?;
        column = if matches!(c, '\n' | '\r') { 0 } else { column + width };
    }
    Ok(out.into())
}
