//! The modes of a command line beside the everyday one, such as a shell, and the commands between them.

use std::collections::VecDeque;

use proxyhost_sdk::prelude::*;

use crate::catalog::{only_fields, pattern};
use crate::step::Step;
use crate::{Cli, Platform, Steps, matches};

/// The everyday mode, which is any that no other describes.
const EXEC: &str = "exec";

#[derive(Clone, Debug)]
struct Mode {
    name: String,
    prompt: String,
    /// Each neighbour, and the command that leads there.
    to: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Modes(Vec<Mode>);

impl Mode {
    fn read(name: String, fields: Value) -> Result<Self> {
        let fields = Map::from_value(fields)?;
        only_fields(&fields, if name == EXEC { &["to"] } else { &["prompt", "to"] })?;
        if ["enable", "config", "here"].contains(&name.as_str()) {
            return Err(Error::invocation("that name is taken"));
        }
        let prompt: String = fields.read("prompt")?.unwrap_or_default();
        if prompt.is_empty() && name != EXEC {
            return Err(Error::invocation("give its prompt"));
        }
        let to = fields.read::<Map>("to")?.unwrap_or_default().into_iter();
        let to = to.map(|(mode, command)| Ok((mode.to_string(), String::from_value(command)?)));
        Ok(Self { name, prompt, to: to.collect::<Result<_>>()? })
    }
}

impl FromValue for Modes {
    fn from_value(value: Value) -> Result<Self> {
        let read = |(name, fields): (Value, Value)| {
            Mode::read(name.to_string(), fields).map_err(|error| error.context(name))
        };
        Map::from_value(value)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }
}

impl Modes {
    fn get(&self, name: &str) -> Option<&Mode> {
        self.0.iter().find(|mode| mode.name == name)
    }

    fn others(&self) -> impl Iterator<Item = &Mode> {
        self.0.iter().filter(|mode| mode.name != EXEC)
    }

    /// The first command on the shortest way from one mode to another.
    fn first_hop(&self, from: &str, goal: &str) -> Option<&str> {
        let mut ways: VecDeque<_> =
            self.get(from)?.to.iter().map(|(mode, command)| (mode, command)).collect();
        let mut seen = vec![from];
        while let Some((mode, first)) = ways.pop_front() {
            if mode == goal {
                return Some(first);
            }
            if !seen.contains(&mode.as_str()) {
                seen.push(mode);
                ways.extend(self.get(mode).into_iter().flat_map(|it| &it.to).map(|(next, _)| (next, first)));
            }
        }
        None
    }

    pub fn can_reach(&self, goal: &str) -> bool {
        self.first_hop(EXEC, goal).is_some()
    }

    pub fn check_patterns(&self) -> Result<()> {
        self.0.iter().try_for_each(|mode| pattern(&mode.prompt).map_err(|error| error.context(&mode.name)))
    }

    pub fn check_routes(&self) -> Result<()> {
        for mode in &self.0 {
            let wrong = |problem: String| Err(Error::invocation(problem).context(&mode.name));
            if let Some((next, _)) = mode.to.iter().find(|(next, _)| next != EXEC && self.get(next).is_none())
            {
                return wrong(format!("to: there is no mode '{next}'"));
            }
            if mode.name != EXEC && self.first_hop(&mode.name, EXEC).is_none() {
                return wrong(format!("to: no command leads from it to the mode '{EXEC}'"));
            }
        }
        Ok(())
    }

    /// A pattern for the prompt of any mode but the everyday one.
    pub fn prompts(&self) -> String {
        self.others().map(|mode| format!("(?:{})", mode.prompt)).collect::<Vec<_>>().join("|")
    }

    /// For each mode that a login may land in, the step towards the everyday one.
    pub fn detours(&self) -> Steps {
        let step = |mode: &Mode| Step {
            text: self.first_hop(&mode.name, EXEC).map(str::to_owned),
            at: mode.prompt.clone(),
            ..Step::default()
        };
        Steps(self.others().map(step).collect())
    }
}

impl Platform {
    /// The pattern for the prompt of a mode that a step names. It is empty if there is none.
    pub(crate) fn prompt_of(&self, mode: &str) -> &str {
        match mode {
            "config" => &self.config_prompt,
            "enable" => &self.enable_prompt,
            _ => self.modes.get(mode).map_or("", |mode| &mode.prompt),
        }
    }
}

impl Cli {
    /// Comes to a mode that the platform's data names. Gives the transcript of entering config mode.
    pub(crate) fn go_to(&mut self, goal: &str) -> Result<String> {
        match goal {
            "here" => {}
            "config" => return self.enter_config(None),
            "enable" => {
                self.go_to(EXEC)?;
                self.enable()?;
            }
            _ => {
                self.exit_config()?;
                self.walk_to(goal)?;
            }
        }
        Ok(String::new())
    }

    fn mode(&self) -> Result<&str> {
        for mode in self.platform.modes.others() {
            if matches(&mode.prompt, &self.prompt())? {
                return Ok(&mode.name);
            }
        }
        Ok(EXEC)
    }

    fn walk_to(&mut self, goal: &str) -> Result<()> {
        let mut left = Vec::new();
        loop {
            let mode = self.mode()?.to_owned();
            if mode == goal {
                return Ok(());
            }
            let hop = self.platform.modes.first_hop(&mode, goal).filter(|_| !left.contains(&mode));
            let Some(command) = hop.map(str::to_owned) else {
                return Err(Error::execution(format!(
                    "cannot come from '{}' to the mode {goal}",
                    self.prompt()
                )));
            };
            self.order(&command)?;
            left.push(mode);
        }
    }

    /// Types the steps that fit the prompt. Each must be accepted. Gives the transcript.
    pub(crate) fn take_steps(&mut self, steps: &Steps) -> Result<String> {
        let mut transcript = String::new();
        for step in &steps.0 {
            let at = if step.mode.is_empty() { &step.at } else { self.platform.prompt_of(&step.mode) };
            if !at.is_empty() && !matches(at, &self.terminal.prompt())? {
                continue;
            }
            let text = step.text.as_deref().unwrap_or_default();
            transcript += &if step.is_key { self.press(text)? } else { self.order(text)? };
        }
        Ok(transcript)
    }
}
