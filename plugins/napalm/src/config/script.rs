//! Config as a person writes it: the lines to type, and what typing them would do.

use proxyhost_sdk::{Error, Result};

use super::editor::Editor;
use super::syntax::{self, Dialect, abbreviates, starts};
use super::tree::{Node, Tree, check_depth, commands};

/// Commands that act outside the config, where no dry run, candidate or undo could hold them back.
/// Each has the length of its shortest abbreviation.
const ACTIONS: [(&str, usize); 13] = [
    ("abort", 2),
    ("bash", 3),
    ("clear", 3),
    ("commit", 4),
    ("configure", 4),
    ("copy", 4),
    ("delete", 3),
    ("do", 2),
    ("do-exec", 3),
    ("erase", 3),
    ("reload", 4),
    ("rollback", 4),
    ("write", 2),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    /// The sections that it is in, outermost first.
    pub parents: Vec<String>,
    /// Whether they are a guess, since it was not indented.
    guessed: bool,
    /// Whether the lines before it may have left the device in some other section.
    after_exit: bool,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub lines: Vec<Line>,
    dialect: Dialect,
}

impl Script {
    /// `exit`, `end` and `configure terminal` only close sections: typed, they could leave config mode.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        let commands = commands(text, dialect)?;
        let settings = || commands.iter().filter(|(_, line)| !syntax::is_noise(line, false));
        let margin = settings().map(|(indent, _)| *indent).min().unwrap_or_default();
        let flat = settings().all(|(indent, _)| *indent == margin);
        let (mut lines, mut open, mut after_exit) = (Vec::new(), Vec::<(usize, String)>::new(), false);
        for (indent, text) in commands {
            let words: Vec<_> = text.split(' ').collect();
            let starts_over = match words[..] {
                [first, second] => abbreviates(first, "configure", 4) && abbreviates(second, "terminal", 1),
                [only] => only.eq_ignore_ascii_case("end") || abbreviates(only, "configure", 4),
                _ => false,
            };
            if starts_over || syntax::is_exit(&text) {
                if flat {
                    open.truncate(if starts_over { 0 } else { open.len().saturating_sub(1) });
                }
                after_exit = true;
                continue;
            }
            if syntax::is_noise(&text, indent == margin && (!flat || open.is_empty())) {
                continue;
            }
            if ACTIONS.iter().any(|(action, shortest)| abbreviates(words[0], action, *shortest)) {
                return Err(Error::invocation(format!(
                    "'{text}' is an action, not config; use net.cli for it"
                )));
            }
            let inner = starts(&text, "address-family") || starts(&text, "class");
            let opens = !flat || inner || syntax::opens_section(&text);
            match flat {
                true if opens => open.truncate(usize::from(inner)),
                true => {}
                false => open.retain(|(outer, _)| *outer < indent),
            }
            check_depth(open.len())?;
            let parents = open.iter().map(|(_, line)| line.clone()).collect();
            open.extend(opens.then(|| (indent, text.clone())));
            lines.push(Line { text, parents, guessed: !opens, after_exit: std::mem::take(&mut after_exit) });
        }
        Ok(Self { lines, dialect })
    }

    /// What can be typed in one go from the top of config mode: the sections of line `at`, that line, and those
    /// after it up to the next `exit`. It also gives the line to go on from.
    pub fn batch(&self, at: usize) -> (Vec<String>, usize) {
        let end = at + 1 + self.lines[at + 1..].iter().take_while(|line| !line.after_exit).count();
        let texts = self.lines[at..end].iter().map(|line| &line.text);
        (self.lines[at].parents.iter().chain(texts).cloned().collect(), end)
    }

    /// Makes the script's changes to a copy of a config. False if the device may do more than that shows.
    pub fn apply(&self, config: &mut Tree) -> bool {
        let mut top = Editor::new(std::mem::take(config));
        let mut sure = true;
        for lines in self.lines.chunk_by(|one, next| !next.guessed && one.parents == next.parents) {
            let global = lines[0].guessed && !lines[0].parents.is_empty() && is_for_top(&lines[0].text, &top);
            sure &= self.apply_in(if global { &[] } else { &lines[0].parents }, lines, &mut top) && !global;
        }
        *config = top.finish();
        sure
    }

    fn apply_in(&self, parents: &[String], lines: &[Line], level: &mut Editor) -> bool {
        let Some((parent, rest)) = parents.split_first() else {
            return lines.iter().filter(|line| !self.apply_line(line, level)).count() == 0;
        };
        let section = level.put(parent);
        let mut inside = Editor::new(std::mem::take(&mut section.children));
        let sure = self.apply_in(rest, lines, &mut inside);
        section.children = inside.finish();
        sure
    }

    fn apply_line(&self, line: &Line, level: &mut Editor) -> bool {
        let text = &*line.text;
        let Some(removed) = text.strip_prefix("no ") else {
            let list = syntax::numbered_list(text, self.dialect);
            let node = level.put(list.unwrap_or(text));
            if list.is_some() && !node.children.0.iter().any(|entry| entry.line == text) {
                node.implied = true;
                node.children.0.push(Node::new(text));
            }
            return true;
        };
        let removed = syntax::numbered_list(removed, self.dialect).unwrap_or(removed);
        if level.has(text) || level.remove(removed) {
            return true;
        }
        // NX-OS shows whichever of `shutdown` and `no shutdown` is not the port's default.
        if removed == "description" || (removed == "shutdown" && self.dialect != Dialect::Nxos) {
            return !line.parents.is_empty();
        }
        // It turns off a default, or else removes what is absent or is spelt otherwise.
        if !syntax::has_one_spelling(removed) {
            level.put(text);
        }
        false
    }
}

/// A device tries a line that its section does not know at the top level.
fn is_for_top(line: &str, top: &Editor) -> bool {
    let line = line.strip_prefix("no ").unwrap_or(line);
    let is_like = |node: &Node| node.line.split(' ').take(2).eq(line.split(' ').take(2));
    syntax::is_global(line) || top.nodes().iter().any(is_like)
}
