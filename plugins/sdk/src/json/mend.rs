//! Rewrites the values that devices get wrong in JSON. The structure around them is left as it is.

pub fn document(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut rest = text.trim_start_matches('\u{feff}');
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    while let Some(first) = rest.chars().next() {
        if first == '"' {
            rest = string(&rest[1..], &mut mended);
            continue;
        }
        let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        let (word, after) = rest.split_at(length);
        let is_not_finite = word.parse::<f64>().is_ok_and(|number| !number.is_finite());
        mended += if is_not_finite { "null" } else { word };
        rest = after;
    }
    mended
}

/// Copies a string whose opening quote has been read, and gives what follows it.
fn string<'a>(mut rest: &'a str, mended: &mut String) -> &'a str {
    mended.push('"');
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '\\' => length = escape(rest, mended),
            '\0'..' ' => *mended += &format!("\\u{:04x}", u32::from(first)),
            _ => mended.push(first),
        }
        rest = &rest[length..];
        if first == '"' {
            break;
        }
    }
    rest
}

/// Copies the escape that `text` starts with, and gives its length.
fn escape(text: &str, mended: &mut String) -> usize {
    let (length, replacement) = match (code_unit(text), text.get(6..).and_then(code_unit)) {
        (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
        // Python writes a byte that is not UTF-8 as half of a surrogate pair.
        (Some(0xd800..0xe000), _) => (6, Some("\u{fffd}")),
        (Some(_), _) => (6, None),
        (None, _) if text[1..].starts_with(['"', '\\', '/', 'b', 'f', 'n', 'r', 't']) => (2, None),
        (None, _) => (1, Some(r"\\")),
    };
    *mended += replacement.unwrap_or(&text[..length]);
    length
}

/// The number in a `\uXXXX` at the start of `text`.
fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix(r"\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
