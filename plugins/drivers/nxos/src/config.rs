//! The functions that change lines of the configuration.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{check_effect, commands, literal, running_diff, with_remains};

use crate::Nxos;
use crate::link::{PLATFORM, SAVE};

#[module(name = "nxos")]
pub mod module {
    use super::*;

    /// Apply commands, or a file of them, up to the first that is rejected. Gives them, the reply and the diff.
    #[alias("add_config")]
    pub fn config(
        nxos: &mut Nxos,
        #[template(
            text = "commands",
            file = "config_file",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default("base")] _saltenv: Value,
        save_config: Option<bool>,
        kwargs: Kwargs,
    ) -> Result<String> {
        let lines = commands(PLATFORM, config)?;
        nxos.changing(with_save(kwargs, save_config), |nxos| nxos.apply(&lines))
    }

    /// Apply each line with `no` before it.
    #[pushes]
    pub fn delete_config(
        nxos: &mut Nxos,
        lines: Vec<String>,
        save_config: Option<bool>,
        kwargs: Kwargs,
    ) -> Result<String> {
        let lines: Vec<_> =
            lines.iter().flat_map(|line| line.lines()).map(|line| format!("no {line}")).collect();
        nxos.changing(with_save(kwargs, save_config), |nxos| nxos.apply(&lines))
    }

    /// Replace a text in each line of the configuration that has it, and give the `old` and the `new` lines.
    ///
    /// With `full_match`, `old_value` is a pattern for the whole of each command.
    #[pushes]
    pub fn replace(
        nxos: &mut Nxos,
        old_value: &str,
        new_value: &str,
        #[default(false)] full_match: bool,
        kwargs: Kwargs,
    ) -> Result<Map> {
        nxos.changing(kwargs.clean(), |nxos| {
            let replacement = Replacement::find(&nxos.running()?, old_value, new_value, full_match)?;
            replacement.apply(nxos).map(|()| replacement.lines())
        })
    }

    /// Copy the running configuration to the startup one.
    pub fn save_running_config(nxos: &mut Nxos, kwargs: Kwargs) -> Result<String> {
        let said = nxos.changing(with_save(kwargs, Some(false)), |nxos| nxos.link.save())?;
        Ok(format!("COMMAND_LIST: {SAVE}\n{said}\n"))
    }
}

fn with_save(kwargs: Kwargs, save_config: Option<bool>) -> Map {
    let mut kwargs = kwargs.clean();
    kwargs.insert("save_config", save_config);
    kwargs
}

impl Nxos {
    /// Applies lines, and fails if the config does not bear them out.
    pub(crate) fn apply(&mut self, lines: &[String]) -> Result<String> {
        self.apply_checked(lines, |before, after| check_effect(PLATFORM, lines, before, after))
    }

    /// `check` gets the running config from before and after. It gives Salt's account of the change.
    pub(crate) fn apply_checked(
        &mut self,
        lines: &[String],
        check: impl FnOnce(&str, &str) -> Result<()>,
    ) -> Result<String> {
        let before = self.running()?;
        let applied = self.link.configure(lines);
        let after = self.running();
        let diff = after.clone().and_then(|after| running_diff(&before, &after));
        let checked = applied.and_then(|reply| check(&before, &after?).map(|()| reply));
        let (reply, diff) = (with_remains(checked, &diff)?, diff?);
        let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
        Ok(format!("COMMAND_LIST: {}\n{reply}\n{diff}", lines.join(" ; ")))
    }
}

/// The lines that `nxos.replace` changes.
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
        let pattern = if is_pattern { format!("(?m){old}") } else { format!("(?m)^.*{}.*$", literal(old)) };
        let depth = |line: &str| line.len() - line.trim_start().len();
        let mut matches = text::find_all(&pattern, config)?.into_iter().peekable();
        let (mut edits, mut end) = (Vec::new(), 0);
        // The lines above the present one that it is indented under, each with whether it is itself replaced.
        let mut open: Vec<(&str, bool)> = Vec::new();
        for line in config.split_inclusive('\n') {
            end += line.len();
            let is_command = !line.trim().is_empty() && !line.starts_with('!');
            if is_command {
                open.retain(|(outer, _)| depth(outer) < depth(line));
            }
            let earlier = edits.len();
            while let Some(found) = matches.next_if(|found| found.start < end) {
                if !is_command || found[0].trim().is_empty() {
                    continue;
                }
                if let Some((outer, _)) = open.iter().find(|(_, is_replaced)| *is_replaced) {
                    let outer = outer.trim();
                    return Err(Error::execution(format!(
                        "both '{outer}' and a line in it match; nothing was changed"
                    )));
                }
                let new = if is_pattern {
                    text::replace(&pattern, new, &found[0])?
                } else {
                    found[0].replace(old, new)
                };
                let sections = open.iter().map(|(outer, _)| outer.trim_end().to_owned()).collect();
                edits.push(Edit { sections, old: found[0].to_owned(), new });
            }
            if is_command {
                open.push((line, edits.len() > earlier));
            }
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
            for old in edits.iter().flat_map(|edit| edit.old.lines()).map(str::trim) {
                lines.push(
                    old.strip_prefix("no ").map_or(format!("{margin}no {old}"), |on| format!("{margin}{on}")),
                );
            }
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
