//! Picking values out of a CLI's text.

use proxyhost_sdk::{Error, Result};

use crate::odd;

/// Says what was expected, and quotes the start of what stood in its place.
pub fn expected(what: &str, found: &str) -> Error {
    let line = found.trim().lines().next().unwrap_or_default();
    Error::execution(format!("expected {what}, found {:?}", line.chars().take(100).collect::<String>()))
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// The first word, which a comma or a semicolon also ends.
pub fn first_word(text: &str) -> &str {
    text.trim_start().split([' ', '\t', '\n', ',', ';']).next().unwrap_or_default()
}

/// The text up to the first space, and the rest.
pub fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A word of a device's answer, if it can go into the next command and mean nothing more there.
pub fn safe_word(word: &str) -> Result<&str> {
    if word.is_empty() || !word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%@+=#".contains(c)) {
        return Err(expected("a plain word", word));
    }
    Ok(word)
}

/// The lines that are not blank.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

pub fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// The rest of the first line that holds `label`.
pub fn after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(text.split_once(label)?.1.lines().next().unwrap_or_default().trim())
}

pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    after(text, label).map(first_word)
}

/// The word that ends where `label` first starts.
pub fn word_before<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.0.split_whitespace().next_back()
}

/// The rest of each line that starts with `label`, after any indentation.
pub fn labelled<'a>(text: &'a str, label: &str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.trim_start().strip_prefix(label)?.trim()))
}

pub fn number(text: &str) -> Result<i64> {
    text.trim().parse().map_err(|_| expected("a number", text))
}

pub fn number_or_unknown(text: &str) -> i64 {
    odd::value(number(text), -1)
}

pub fn float(text: &str) -> Result<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| expected("a number", text))
}

pub fn float_or_unknown(text: &str) -> f64 {
    odd::value(float(text), -1.0)
}

/// The number after `label`, or 0 if there is no such label.
pub fn count_after(text: &str, label: &str) -> Result<i64> {
    word_after(text, label).map_or(Ok(0), number)
}

/// As [`count_after`], with -1 if something else follows the label.
pub fn count_or_unknown(text: &str, label: &str) -> i64 {
    odd::value(count_after(text, label), -1)
}

/// As [`find_pair`], with zeros if there is no such line.
pub fn pair(text: &str, label: &str) -> (i64, i64) {
    find_pair(text, label).unwrap_or_default()
}

/// The first line that has `label` and then two numbers, such as those sent and received.
pub fn find_pair(text: &str, label: &str) -> Option<(i64, i64)> {
    labelled(text, label).find_map(|rest| {
        let mut numbers = rest.split_whitespace().map(|word| word.parse().ok());
        Some((numbers.next()??, numbers.next()??))
    })
}

/// Cuts `text` before each line that `is_header`, and drops what comes before the first.
/// Text that has no header at all is an error, unless it is blank.
pub fn sections<'a>(text: &'a str, what: &str, is_header: impl Fn(&str) -> bool) -> Result<Vec<&'a str>> {
    let mut starts = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if is_header(line) {
            starts.push(offset);
        }
        offset += line.len();
    }
    if starts.is_empty() && !text.trim().is_empty() {
        return Err(expected(what, text));
    }
    starts.push(text.len());
    Ok(starts.windows(2).map(|span| &text[span[0]..span[1]]).collect())
}

/// The lines below the first that `is_header`. Blank text is an empty table.
pub fn rows(text: &str, is_header: impl Fn(&str) -> bool) -> Result<impl Iterator<Item = &str>> {
    let mut rest = lines(text);
    if !rest.any(is_header) && !text.trim().is_empty() {
        return Err(expected("a table", text));
    }
    Ok(rest)
}

/// The seconds in `01:02:03`, `5d08h`, `2week(s) 2day(s)` or `1 year, 3 minutes`.
pub fn duration(text: &str) -> Option<f64> {
    if let [hours, minutes, seconds] = text.trim().split(':').collect::<Vec<_>>()[..] {
        let part = |digits: &str| digits.parse::<u32>().ok().map(f64::from);
        return Some(part(hours)? * 3600.0 + part(minutes)? * 60.0 + part(seconds)?);
    }
    let mut rest = text.trim();
    let mut total = None;
    while !rest.is_empty() {
        let (count, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let seconds = match unit.trim_start().chars().next()? {
            'y' => 365 * 86_400,
            'w' => 7 * 86_400,
            'd' => 86_400,
            'h' => 3600,
            'm' => 60,
            's' => 1,
            _ => return None,
        };
        *total.get_or_insert(0.0) += f64::from(count.parse::<u32>().ok()?) * f64::from(seconds);
        rest = unit.trim_start_matches(|c: char| !c.is_ascii_digit());
    }
    total
}

/// The whole seconds in a [`duration`], or in `0.73`, as NX-OS shows a very short one. -1 for `never`.
pub fn seconds(text: &str) -> i64 {
    duration(text).or_else(|| float(text).ok()).map_or(-1, |seconds| seconds as i64)
}
