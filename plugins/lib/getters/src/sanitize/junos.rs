//! The secrets of Junos, in its text and in `set` commands. A value is one word, in quotes if need be, so each is
//! hidden by the keyword before it.

use super::{REMOVED, has_hash, is_telling, join, names_secret, parts, prose};

/// The last parts of keywords whose value is a secret, besides those that tell of one on any platform.
const TELLING_ENDS: [&str; 6] = ["key", "apikey", "cak", "token", "pin", "credential"];
/// These come between such a keyword and its value.
const FORMS: [&str; 5] = ["ascii-text", "hexadecimal", "hex", "text", "value"];
/// The name of a trap group is the community that its traps carry.
const SNMP_NAMES: [&str; 4] = ["community", "community-name", "snmp-community", "trap-group"];
/// A community under one of these is BGP's.
const ROUTING: [&str; 3] = ["policy-options", "routing-options", "protocols"];
/// Junos's own mark, in text only.
const MARK: &str = "## SECRET-DATA";

/// What the statements of a block are.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Plain,
    /// A community in it is BGP's.
    Routing,
    /// A script's arguments. Any of them may be a secret, whatever its name.
    Arguments,
    /// Values with names that the site chose.
    Macro,
}

#[derive(Default)]
pub struct Reader {
    blocks: Vec<Block>,
    /// Whether the last line ended inside a hidden value's quotes.
    in_hidden_value: bool,
}

impl Reader {
    pub fn hide(&mut self, line: &str) -> Option<String> {
        if self.in_hidden_value {
            self.in_hidden_value = closing_quote(line).is_none();
            return Some(REMOVED.to_owned());
        }
        if line.starts_with(['#', '*']) || line.starts_with("/*") {
            return hide_in_prose(line);
        }
        let words = words(line);
        let statement = words.iter().position(|word| matches!(*word, ";" | "{")).unwrap_or(words.len());
        let opens_block = words.get(statement) == Some(&"{");
        let hidden = self.secrets(&words[..statement], opens_block, line.ends_with(MARK));
        if opens_block {
            self.blocks.push(self.block_of(&words[..statement]));
        } else if words.first() == Some(&"}") {
            self.blocks.pop();
        }
        let mut shown: Vec<String> = Vec::new();
        for (at, word) in words.iter().enumerate() {
            if hidden.get(at) == Some(&true) {
                self.in_hidden_value =
                    word.strip_prefix('"').is_some_and(|rest| closing_quote(rest).is_none());
                shown.push(REMOVED.to_owned());
            } else {
                shown.push(hide_in_prose(word).unwrap_or_else(|| (*word).to_owned()));
            }
        }
        if shown == words {
            return None;
        }
        // As NAPALM writes it, a line that has lost its secret keeps all else.
        Some(shown.join(" ").replace(" ;", ";"))
    }

    fn block_of(&self, words: &[&str]) -> Block {
        match words {
            [.., "arguments"] => Block::Arguments,
            [.., "apply-macro", _] => Block::Macro,
            _ if self.is_routing(words) => Block::Routing,
            _ => Block::Plain,
        }
    }

    /// Where the secret starts, in a statement that gives a value to a name of the site's own.
    fn own_value(&self, words: &[&str]) -> Option<usize> {
        let after = |keyword| words.iter().position(|word| *word == keyword).map(|at| at + 1);
        // Such as `inactive:` and `protect:`.
        let tags = words.iter().take_while(|word| word.ends_with(':')).count();
        let (block, name) = match (self.blocks.last(), after("arguments"), after("apply-macro")) {
            (Some(block @ (Block::Arguments | Block::Macro)), ..) => (*block, tags),
            // An op script only declares the names of its arguments.
            _ if words.windows(2).any(|pair| pair == ["scripts", "op"]) => return None,
            // An application has all its arguments in one text.
            (_, Some(text), _) if text + 1 == words.len() => return Some(text),
            (_, Some(name), _) => (Block::Arguments, name),
            (_, _, Some(title)) => (Block::Macro, title + 1),
            _ => return None,
        };
        let name_of_value = words.get(name)?;
        (block == Block::Arguments || names_secret(name_of_value)).then_some(name + 1)
    }

    fn is_routing(&self, words: &[&str]) -> bool {
        let is_inside = self.blocks.last() == Some(&Block::Routing);
        !words.contains(&"snmp") && (is_inside || words.iter().any(|word| ROUTING.contains(word)))
    }

    /// For each word of a statement, whether it is to be hidden.
    fn secrets(&self, words: &[&str], opens_block: bool, is_marked: bool) -> Vec<bool> {
        let mut hidden: Vec<_> =
            words.iter().map(|word| has_hash(word) || word.contains("PRIVATE KEY")).collect();
        let defines_members = words.get(2) == Some(&"members");
        let has_communities = !self.is_routing(words) && !defines_members;
        let lists_methods = words.contains(&"authentication-order");
        let mut after_key = false;
        for (at, pair) in words.windows(2).enumerate() {
            let (keyword, value) = (pair[0], pair[1]);
            let is_rule = at > 0 && words[at - 1] == "login" && keyword == "password";
            let tells =
                (tells(keyword) && !is_rule && !lists_methods) || (after_key && FORMS.contains(&keyword));
            after_key |= tells;
            // As in `authentication-key 1 type md5 value ...`.
            let goes_on = opens_block || at + 2 < words.len();
            let is_index = keyword.ends_with("key") && value.parse::<u32>().is_ok() && goes_on;
            let is_form = FORMS.contains(&value) && goes_on;
            hidden[at + 1] |=
                (tells && !is_index && !is_form) || (has_communities && SNMP_NAMES.contains(&keyword));
        }
        if !opens_block && let Some(value) = self.own_value(words) {
            hidden[value..].fill(true);
        }
        if is_marked && !hidden.contains(&true) {
            hidden.iter_mut().rev().take(1).for_each(|last| *last = true);
        }
        // A list of secrets is hidden whole.
        if let Some(list) = (0..words.len()).find(|at| hidden[*at] && words[*at] == "[") {
            hidden[list..].fill(true);
        }
        hidden
    }
}

fn tells(keyword: &str) -> bool {
    let is_keyword = !keyword.starts_with('"') && keyword != "trusted-key";
    is_keyword
        && (is_telling(keyword) || parts(keyword).last().is_some_and(|end| TELLING_ENDS.contains(&end)))
}

/// For a comment, or a value such as a description or a URL.
fn hide_in_prose(text: &str) -> Option<String> {
    let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let words = crate::scan::words(inner.unwrap_or(text));
    // One word is a name or a URL, and tells of nothing after it.
    let kept = if words.len() == 1 && !words[0].contains('=') { words.clone() } else { prose(&words) };
    let shown = join(&words, &kept)?;
    Some(if inner.is_some() { format!("\"{shown}\"") } else { shown })
}

/// A value in quotes is one word, and so are the `;` that ends a statement and the comment after it.
fn words(line: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), line);
    while !rest.is_empty() {
        let length = match rest.strip_prefix('"') {
            Some(quoted) => closing_quote(quoted).map_or(rest.len(), |at| at + 2),
            None if rest.starts_with(';') => 1,
            None if rest.starts_with("##") => rest.len(),
            None => rest.find(|c: char| c.is_whitespace() || c == ';').unwrap_or(rest.len()),
        };
        words.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    words
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, c) in text.char_indices() {
        if c == '"' && !is_escaped {
            return Some(at);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    None
}
