//! The functions that change lines of the configuration.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{check_effect, commands, running_diff, with_remains};

use crate::Nxos;
use crate::link::{PLATFORM, SAVE};
use crate::replace::Replacement;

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
        lines.iter().try_for_each(|line| check_single(line))?;
        nxos.changing(with_save(kwargs, save_config), |nxos| nxos.apply(&lines))
    }

    /// Replace a text in each line of the configuration that has it, and give the `old` and the `new` lines.
    ///
    /// With `full_match`, `old_value` is a pattern for whole words at the start of a line.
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
        let commands: Vec<_> = lines.iter().flat_map(|line| line.split(" ; ")).map(String::from).collect();
        self.apply_checked(lines, |before, after| {
            // In an alias or a banner, the switch may have taken ` ; ` as text.
            check_effect(PLATFORM, &commands, before, after).or_else(|error| {
                if commands == lines { Err(error) } else { check_effect(PLATFORM, lines, before, after) }
            })
        })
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

/// The command that takes a line back.
pub fn negation(line: &str) -> String {
    let line = line.trim();
    line.strip_prefix("no ").map_or_else(|| format!("no {line}"), Into::into)
}

/// NX-OS ends a command at ` ;`, even within a description, and runs the rest as another.
pub fn check_single(line: &str) -> Result<()> {
    if line.split(char::is_whitespace).skip(1).any(|word| word.starts_with(';')) {
        return Err(Error::invocation(format!(
            "the switch would run what follows the ';' in '{}' as a command; nothing was changed",
            line.trim()
        )));
    }
    Ok(())
}
