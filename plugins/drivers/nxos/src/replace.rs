//! The lines that `nxos.replace` changes. They come from the switch, so each is vetted before it is typed.

use std::collections::BTreeMap;

use netconfig::{Command, Rules};
use proxyhost_sdk::prelude::*;

use crate::Nxos;
use crate::config::{check_single, negation};
use crate::link::PLATFORM;

pub struct Replacement(Vec<Edit>);

struct Edit {
    /// The lines that open the sections around it. Outside of them it would mean something else.
    sections: Vec<String>,
    old: String,
    new: String,
}

impl Replacement {
    pub fn find(config: &str, old: &str, new: &str, is_pattern: bool) -> Result<Self> {
        if old.is_empty() {
            return Err(Error::invocation("the text to replace is empty"));
        }
        let mut matched = if is_pattern { starts_matching(old, config)? } else { BTreeMap::new() };
        let mut commands = netconfig::commands(config, &Rules::load(PLATFORM)?)?;
        commands.retain(|command| !command.text.is_empty() && !command.text.starts_with('!'));
        // A command's own text has IOS's delimiters for a banner.
        let lines: Vec<_> = config.lines().collect();
        let first_line = |command: &Command| lines[command.number - 1].trim_end().to_owned();
        let (mut edits, mut open) = (Vec::new(), Vec::<&Command>::new());
        for (place, command) in commands.iter().enumerate() {
            open.retain(|outer| outer.indent < command.indent);
            let (line, is_block) = (first_line(command), command.text.contains('\n'));
            let change = match matched.remove(&command.number) {
                Some(start) => Some((start.clone(), text::replace(&format!("(?m){old}"), new, &start)?)),
                None if !is_pattern && line.contains(old) => Some((line.clone(), line.replace(old, new))),
                None if !is_pattern && is_block && command.text.contains(old) => return Err(too_wide(&line)),
                None => None,
            };
            if let Some((old, new)) = change.filter(|(old, new)| old != new) {
                let has_lines = commands.get(place + 1).is_some_and(|next| next.indent > command.indent);
                if has_lines || is_block {
                    return Err(too_wide(&line));
                }
                let sections: Vec<_> = open.iter().map(|outer| first_line(outer)).collect();
                sections.iter().chain([&old, &new]).try_for_each(|line| check_single(line))?;
                edits.push(Edit { sections, old, new });
            }
            open.push(command);
        }
        Ok(Self(edits))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(&self) -> Map {
        let (old, new): (Vec<_>, Vec<_>) = self.0.iter().map(|edit| (&edit.old, &edit.new)).unzip();
        map! { "old" => old, "new" => new }
    }

    /// Each section has a push of its own, which starts at the top of config mode.
    pub fn apply(&self, nxos: &mut Nxos) -> Result<()> {
        for (place, edits) in self.0.chunk_by(|a, b| a.sections == b.sections).enumerate() {
            let mut lines = edits[0].sections.clone();
            let margin = "  ".repeat(lines.len());
            lines.extend(edits.iter().map(|edit| format!("{margin}{}", negation(&edit.old))));
            let new = edits.iter().flat_map(|edit| edit.new.lines()).filter(|new| !new.trim().is_empty());
            lines.extend(new.map(|new| format!("{margin}{}", new.trim())));
            nxos.apply(&lines).map_err(|mut error| {
                if place > 0 {
                    error.message += "\nThe lines in the sections before this one stay replaced.";
                }
                error
            })?;
        }
        Ok(())
    }
}

fn too_wide(line: &str) -> Error {
    let line = line.trim();
    Error::execution(format!("to replace '{line}' would remove the lines in it too; nothing was changed"))
}

/// The matches that are whole words at the start of a line, by the line's number.
///
/// Elsewhere `vlan 10` would match a port's VLAN, and `no vlan 10` would then remove the VLAN itself.
fn starts_matching(pattern: &str, config: &str) -> Result<BTreeMap<usize, String>> {
    let (mut starts, mut number, mut counted) = (BTreeMap::new(), 1, 0);
    for found in text::find_all(&format!("(?m){pattern}"), config)? {
        let words = found[0].trim();
        let start = found.end - found[0].trim_start().len();
        number += config[counted..start].matches('\n').count();
        counted = start;
        if words.contains('\n') {
            return Err(Error::invocation(
                "the pattern matches more than one line at once; nothing was changed",
            ));
        }
        let (before, after) = (config[..start].trim_end_matches(' '), &config[start + words.len()..]);
        let starts_line = before.is_empty() || before.ends_with('\n');
        if !words.is_empty() && starts_line && after.chars().next().is_none_or(char::is_whitespace) {
            starts.insert(number, found[0].to_owned());
        }
    }
    Ok(starts)
}
