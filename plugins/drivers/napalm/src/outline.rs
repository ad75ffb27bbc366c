//! A config by its indentation alone, with each line just as it is written.
//!
//! The change engine's tree will not do where a user sees the lines, since it drops, folds and respells them.

use netconfig::Rules;
use proxyhost_sdk::prelude::*;

/// Trees are walked recursively.
const MAX_DEPTH: usize = 64;

pub struct Line<'a> {
    /// With its indentation.
    pub text: &'a str,
    /// The place of the line that it is under.
    pub parent: Option<usize>,
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('!')
}

/// All lines but the blank ones. With `rules`, the text of a banner is under the banner's first line.
pub fn parse<'a>(config: &'a str, rules: Option<&Rules>) -> Result<Vec<Line<'a>>> {
    read(&config.lines().collect::<Vec<_>>(), rules)
}

fn read<'a>(mut texts: &[&'a str], rules: Option<&Rules>) -> Result<Vec<Line<'a>>> {
    let mut lines = Vec::new();
    // The indentation and the place of each section that is open.
    let mut open: Vec<(usize, usize)> = Vec::new();
    while let Some(&text) = texts.first() {
        let length = match rules {
            Some(rules) => netconfig::block_length(texts, rules)?,
            None => 1,
        };
        let (block, rest) = texts.split_at(length);
        texts = rest;
        if text.trim().is_empty() {
            continue;
        }
        let (indent, place) = (text.len() - text.trim_start().len(), lines.len());
        let depth = open.partition_point(|(outer, _)| *outer < indent);
        if depth >= MAX_DEPTH {
            return Err(Error::invocation(format!("the config's sections nest more than {MAX_DEPTH} deep")));
        }
        lines.push(Line { text, parent: open[..depth].last().map(|(_, place)| *place) });
        lines.extend(block[1..].iter().map(|text| Line { text, parent: Some(place) }));
        if !is_comment(text) {
            open.truncate(depth);
            open.push((indent, place));
        }
    }
    Ok(lines)
}

/// The lines that start with one of these words or are under such a line, each behind the lines that it is under.
/// So IOS XR's `ntp` and ` server 192.0.2.1` give the `ntp server 192.0.2.1` of other systems.
pub fn commands(config: &str, rules: &Rules, starts: &[&str]) -> Result<Vec<String>> {
    let mut whole: Vec<Option<String>> = Vec::new();
    for Line { text, parent } in parse(config, Some(rules))? {
        let text = text.trim();
        whole.push(match parent {
            _ if is_comment(text) => None,
            Some(parent) => whole[parent].as_ref().map(|section| format!("{section} {text}")),
            None => starts.iter().any(|start| text.starts_with(start)).then(|| text.to_owned()),
        });
    }
    Ok(whole.into_iter().flatten().collect())
}

/// Each line, mapped to the lines under it. Comments are left out.
pub fn tree(config: &str) -> Result<Map> {
    let texts: Vec<_> = config.lines().filter(|line| !is_comment(line)).collect();
    Ok(level(&read(&texts, None)?, &mut 0, None))
}

fn level(lines: &[Line], next: &mut usize, parent: Option<usize>) -> Map {
    let mut found = Map::new();
    while let Some(line) = lines.get(*next).filter(|line| line.parent == parent) {
        let place = *next;
        *next += 1;
        let children = level(lines, next, Some(place));
        match found.slot(line.text.trim_start()) {
            Value::Map(earlier) => earlier.merge(children, false),
            slot => *slot = children.into(),
        }
    }
    found
}

/// A tree as a config, with one space for each level.
pub fn text(tree: &Map) -> String {
    fn write(tree: &Map, depth: usize, out: &mut String) {
        for (line, children) in tree {
            *out += &format!("{:depth$}{line}\n", "");
            if let Value::Map(children) = children {
                write(children, depth + 1, out);
            }
        }
    }
    let mut out = String::new();
    write(tree, 0, &mut out);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_banners_text_is_no_command() -> Result<()> {
        let config =
            "banner motd ^C\nntp server 192.0.2.9\n^C\nntp\n server 192.0.2.1\n !\n peer 192.0.2.2\n";
        let found = commands(config, &Rules::load("cisco_ios")?, &["ntp"])?;
        assert_eq!(found, ["ntp", "ntp server 192.0.2.1", "ntp peer 192.0.2.2"]);
        Ok(())
    }

    #[test]
    fn any_indentation_gives_a_tree_that_survives_its_own_text() -> Result<()> {
        let mut seed = 7_usize;
        let mut next = |bound: usize| {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            (seed >> 16) % bound
        };
        for _ in 0..500 {
            let mut line = |_| format!("{}{}\n", " ".repeat(next(5)), ["a", "b", "c", "!", ""][next(5)]);
            let config: String = (0..20).map(&mut line).collect();
            let parsed = tree(&config)?;
            assert_eq!(tree(&text(&parsed))?, parsed, "{config}");
            for word in ["a", "b", "c"] {
                assert_eq!(text(&parsed).contains(word), config.contains(word), "{config}");
            }
        }
        Ok(())
    }
}
