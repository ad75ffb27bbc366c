//! A zone file, in the shape that Salt's `dnsutil.parse_zone` gives it.

use proxyhost_types::{Error, Map, Result, Value, map};

/// Salt gives no time that is longer than a week.
const MAX_SECONDS: u64 = 7 * 86_400;

pub fn parse(text: &str) -> Result<Map> {
    let (mut zone, mut record, mut owner) = (Map::new(), String::new(), "@".to_owned());
    let mut is_open = false;
    for (line, number) in text.lines().zip(1..) {
        add_line(&mut record, line, &mut is_open);
        if is_open {
            continue;
        }
        let whole = std::mem::take(&mut record);
        let mut words: Vec<_> = whole.split_whitespace().collect();
        match words[..] {
            [] => continue,
            [directive, value, ..] if directive.starts_with('$') => {
                zone.insert(directive[1..].to_uppercase(), value);
                continue;
            }
            // A record with no name has that of the one before it.
            [first, ..] if whole.starts_with([' ', '\t']) && is_after_name(first) => {}
            _ => owner = words.remove(0).to_owned(),
        }
        add(&mut zone, &owner, &words)
            .ok_or_else(|| Error::execution(format!("line {number} of the zone is not a record")))?;
    }
    if is_open {
        return Err(Error::execution("the zone ends inside brackets"));
    }
    Ok(zone)
}

/// Adds a line without its comment and its brackets. `is_open` tells whether a bracket holds the record open.
fn add_line(record: &mut String, line: &str, is_open: &mut bool) {
    let mut is_quoted = false;
    for c in line.chars() {
        is_quoted ^= c == '"';
        match c {
            ';' if !is_quoted => break,
            '(' | ')' if !is_quoted => {
                *is_open = c == '(';
                record.push(' ');
            }
            _ => record.push(c),
        }
    }
    record.push(' ');
}

fn is_time(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && seconds(word).is_some()
}

fn is_class(word: &str) -> bool {
    word.eq_ignore_ascii_case("IN")
}

/// Whether a word is a time, the class or a type.
fn is_after_name(word: &str) -> bool {
    is_time(word) || is_class(word) || word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// `words` follow the record's name. `None` if they are not a record.
fn add(zone: &mut Map, owner: &str, words: &[&str]) -> Option<()> {
    let origin = zone.get("ORIGIN").map(Value::to_string);
    let in_full = |name: &str| match &origin {
        Some(origin) if name == "@" => origin.clone(),
        Some(origin) if !name.ends_with('.') => format!("{name}.{origin}"),
        _ => name.to_owned(),
    };
    let (before, rest) = words.split_at(words.iter().position(|word| !is_class(word) && !is_time(word))?);
    let (kind, data) = rest.split_first()?;
    match (&*kind.to_uppercase(), data) {
        ("SOA", &[source, contact, serial, refresh, retry, expire, minimum]) => zone.extend(map! {
            "ORIGIN" => in_full(owner), "NETWORK" => "IN", "SOURCE" => source,
            "CONTACT" => contact.replacen('.', "@", 1), "SERIAL" => serial,
            "REFRESH" => seconds(refresh)?, "RETRY" => seconds(retry)?, "EXPIRE" => seconds(expire)?,
            "MINTTL" => seconds(minimum)?,
        }),
        ("NS", &[server]) => push(zone.slot("NS"), server.into()),
        ("MX", &[priority, host]) => {
            push(zone.slot("MX"), map! { "priority" => priority, "host" => host }.into())
        }
        (kind, &[first, ..]) => {
            let target = if first == "@" { in_full(first) } else { data.join(" ") };
            let data = match before.iter().find(|word| is_time(word)) {
                Some(time) if matches!(kind, "A" | "AAAA") => {
                    map! { "TARGET" => target, "TTL" => *time }.into()
                }
                _ => Value::from(target),
            };
            match zone.slot(kind) {
                Value::Map(records) => _ = records.insert(in_full(owner), data),
                slot => *slot = map! { in_full(owner) => data }.into(),
            }
        }
        _ => return None,
    }
    Some(())
}

fn push(slot: &mut Value, item: Value) {
    match slot {
        Value::List(items) => items.push(item),
        _ => *slot = Value::List(vec![item]),
    }
}

/// A time such as `3600` or `1h30m`.
fn seconds(text: &str) -> Option<u64> {
    let mut total = 0u64;
    for part in text.split_inclusive(|c: char| c.is_ascii_alphabetic()) {
        let digits = part.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = match &*part[digits.len()..].to_lowercase() {
            "" | "s" => 1,
            "m" => 60,
            "h" => 3600,
            "d" => 86_400,
            "w" => MAX_SECONDS,
            _ => return None,
        };
        total = total.saturating_add(digits.parse::<u64>().ok()?.saturating_mul(unit));
    }
    Some(total.min(MAX_SECONDS))
}
