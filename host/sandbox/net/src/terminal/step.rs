//! The commands that are typed after a login and before a logout.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_parse::regex::{self, Regex};
use proxyhost_types::{FromValue, Map, Result, Value, map};

use super::console::Console;
use super::plan::{self, Enter};
use super::request::{Encoding, Request};
use super::{Style, matches};
use crate::endpoint::only_options;

/// A logout is a courtesy, which must not hold up a shutdown.
const LOGOUT_TIME: Duration = Duration::from_secs(3);
/// After the last command of a logout, a device may show anything or nothing.
const LAST_WORD: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Step {
    /// Nothing for a step that only changes the line ending.
    pub text: Option<String>,
    /// Whether it goes without Enter.
    pub is_key: bool,
    at: Option<Arc<Regex>>,
    /// The notes that must have been taken, and those that must not.
    needs: Vec<String>,
    unless: Vec<String>,
    /// Each is taken if the step's output matches its pattern.
    notes: Vec<(String, Arc<Regex>)>,
    enter: Option<Enter>,
}

impl FromValue for Step {
    fn from_value(value: Value) -> Result<Self> {
        let Value::Map(fields) = value else { return String::from_value(value).map(Self::line) };
        only_options(&fields, &["send", "press", "at", "if", "unless", "note", "enter"])?;
        let key: Option<String> = fields.read("press")?;
        let mut notes = Vec::new();
        for (name, pattern) in fields.read::<Map>("note")?.unwrap_or_default() {
            notes.push((name.to_string(), regex::compile(&String::from_value(pattern)?)?));
        }
        Ok(Self {
            is_key: key.is_some(),
            text: key.or(fields.read("send")?),
            at: plan::pattern(&fields, "at")?,
            needs: fields.read("if")?.unwrap_or_default(),
            unless: fields.read("unless")?.unwrap_or_default(),
            notes,
            enter: plan::text(&fields, "enter")?.map(|it| plan::enter(&it)).transpose()?,
        })
    }
}

impl Step {
    pub fn line(text: String) -> Self {
        Self { text: Some(text), ..Self::default() }
    }

    pub fn list(options: &Map, key: &str) -> Result<Vec<Self>> {
        if options.get(key).and_then(Value::as_str) == Some("") {
            return Ok(Vec::new());
        }
        Ok(options.read(key)?.unwrap_or_default())
    }

    /// Whether the step is for a device that shows this.
    pub fn fits(&self, shown: &str) -> bool {
        self.at.as_ref().is_none_or(|at| matches(at, shown))
    }

    fn agrees_with(&self, notes: &[String]) -> bool {
        self.needs.iter().all(|it| notes.contains(it)) && !self.unless.iter().any(|it| notes.contains(it))
    }

    fn request(&self, encoding: Encoding) -> Result<Option<Request>> {
        self.text.as_ref().map(|it| Request::new(it, &map! { "raw" => self.is_key }, encoding)).transpose()
    }
}

/// Types the steps that apply, whatever the device makes of them. Gives the notes that they have taken.
pub(super) async fn set_up(
    steps: &[Step],
    console: &mut Console,
    style: &Style,
    encoding: Encoding,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for step in steps {
        if !step.agrees_with(&notes) || !step.fits(&console.whole_prompt()) {
            continue;
        }
        if let Some(enter) = step.enter {
            console.line.enter = enter;
        }
        let Some(request) = step.request(encoding)? else { continue };
        let output: String = console.send(&request, style).await?.take("output")?;
        let taken = step.notes.iter().filter(|(_, pattern)| matches(pattern, &output));
        notes.extend(taken.map(|(name, _)| name.clone()));
    }
    Ok(notes)
}

/// What to type before hanging up.
pub(super) struct Logout {
    steps: Vec<Step>,
    /// The prompt for which the steps are meant. In another mode they could do anything.
    home: String,
}

/// A prompt without the counter of commands, and the mark of unsaved changes, that some have.
fn steady(prompt: &str) -> String {
    prompt.replace(|it: char| it.is_ascii_digit() || "*! ".contains(it), "")
}

impl Logout {
    pub fn new(mut steps: Vec<Step>, notes: &[String], console: &Console) -> Option<Self> {
        steps.retain(|step| step.agrees_with(notes));
        steps.shrink_to_fit();
        (!steps.is_empty()).then(|| Self { steps, home: steady(&console.whole_prompt()) })
    }

    pub async fn run(&self, console: &mut Console, style: &Style, encoding: Encoding) {
        if console.question().is_none() && steady(&console.whole_prompt()) == self.home {
            // It usually ends with the device hanging up.
            _ = tokio::time::timeout(LOGOUT_TIME, self.type_steps(console, style, encoding)).await;
        }
    }

    async fn type_steps(&self, console: &mut Console, style: &Style, encoding: Encoding) -> Result<()> {
        for (place, step) in self.steps.iter().enumerate() {
            let is_due = match console.question() {
                Some(question) => step.at.is_some() && step.fits(question),
                None => step.fits(&console.whole_prompt()),
            };
            let Some(mut request) = step.request(encoding)?.filter(|_| is_due) else { continue };
            match self.steps.get(place + 1) {
                Some(next) => request.question.clone_from(&next.at),
                None => request.quiet = Some(LAST_WORD),
            }
            console.send(&request, style).await?;
        }
        Ok(())
    }
}
