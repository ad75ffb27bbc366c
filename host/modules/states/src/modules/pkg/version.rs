//! Whether an installed version is one that a state asks for.

use std::cmp::Ordering;

use proxyhost_core::Context;
use proxyhost_matcher::glob;
use proxyhost_types::{Args, Error, Result};

use crate::outcome::has;

/// `wanted` is a version, a glob, or comparisons such as `>=1.2, <2`. With `or_later`, a plain version is a minimum.
pub async fn fulfils(cx: &Context, installed: &str, wanted: &str, or_later: bool) -> Result<bool> {
    for condition in wanted.split(',').map(str::trim) {
        let version = condition.trim_start_matches(['<', '>', '=', '!']);
        let operator = &condition[..condition.len() - version.len()];
        let version = version.trim();
        // As in Salt, an epoch counts only if the state gives one.
        let installed = if version.contains(':') {
            installed
        } else {
            installed.split_once(':').map_or(installed, |(_, rest)| rest)
        };
        let holds = match operator {
            "<" => order(cx, installed, version).await?.is_lt(),
            "<=" => order(cx, installed, version).await?.is_le(),
            ">" => order(cx, installed, version).await?.is_gt(),
            ">=" => order(cx, installed, version).await?.is_ge(),
            "!=" => order(cx, installed, version).await?.is_ne(),
            _ if glob(version, installed) => true,
            _ if version.contains(['*', '?', '[']) => or_later && compare(installed, version).is_gt(),
            _ if or_later => order(cx, installed, version).await?.is_ge(),
            _ => order(cx, installed, version).await?.is_eq(),
        };
        if !holds {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Package managers disagree on this, so the driver is asked if it can tell.
async fn order(cx: &Context, a: &str, b: &str) -> Result<Ordering> {
    if a == b || !has(cx, "pkg.version_cmp") {
        return Ok(compare(a, b));
    }
    let sign = cx.call("pkg.version_cmp", Args::new([a, b])).await?.as_i64();
    sign.map(|sign| sign.cmp(&0))
        .ok_or_else(|| Error::execution(format!("cannot compare the versions {a} and {b}")))
}

/// Debian's order: epoch, version, then revision.
fn compare(a: &str, b: &str) -> Ordering {
    fn parts(text: &str) -> [&str; 3] {
        let (epoch, rest) = text.split_once(':').unwrap_or(("", text));
        let (version, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, version, revision]
    }
    parts(a)
        .into_iter()
        .zip(parts(b))
        .map(|(a, b)| compare_part(a, b))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

fn compare_part(mut a: &str, mut b: &str) -> Ordering {
    while !a.is_empty() || !b.is_empty() {
        let order = next_run(&mut a).cmp(&next_run(&mut b));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes some letters and the number after them, as a key that sorts as they do.
fn next_run<'a>(text: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
    let (letters, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *text = rest;
    // A tilde sorts before the end of the text, and letters before other signs.
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ => i32::from(byte) + if byte.is_ascii_alphabetic() { 0 } else { 256 },
    };
    let digits = digits.trim_start_matches('0');
    (letters.bytes().map(weight).chain([0]).collect(), digits.len(), digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_dpkg_sorts_them() {
        let rising = ["1.0~rc1", "1.0", "1.0-1", "1.0-2", "1.0-10", "1.0a", "1.0+b1", "1.2", "1.10", "1:0.9"];
        for (i, a) in rising.iter().enumerate() {
            for (j, b) in rising.iter().enumerate() {
                assert_eq!(compare(a, b), i.cmp(&j), "{a} {b}");
            }
        }
    }
}
