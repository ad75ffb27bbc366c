//! What tells one vendor's command line from another's.

use netconfig::Refusal;
use proxyhost_sdk::prelude::*;

use crate::settings::CLI_PLATFORMS;

const SETTING: &str = CLI_PLATFORMS.name();
const MAX_LIKENESS: usize = 8;

/// A row of data. docs/drivers/netmiko.md describes each field; an empty one means that there is no such thing.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub name: String,
    pub prompt: String,
    pub context: String,
    pub pager: String,
    pub setup: Vec<String>,
    pub enable: String,
    pub enable_at_login: bool,
    pub disable: String,
    pub config_enter: String,
    pub config_exit: String,
    pub config_prompt: String,
    pub stay_in_config: bool,
    pub quote_help: bool,
    /// The platform whose line rules hold.
    pub rules: String,
    pub show_config: String,
    pub log_message: String,
    pub errors: String,
    pub doubts: String,
    pub notices: String,
    pub conflicts: String,
    pub absences: String,
    /// Patterns of questions, and their answers.
    pub answers: Map,
    pub commit: String,
    pub commit_errors: String,
    pub committed: String,
    pub abort: Vec<String>,
    pub ahead: String,
    pub ahead_in_file: String,
    pub save: String,
    pub saved: String,
    pub textfsm: Vec<String>,
}

/// A platform's row, on top of the one that it is `like`.
fn row(name: &str, custom: &Map, depth: usize) -> Result<Map> {
    let bare = name.strip_suffix("_telnet").or(name.strip_suffix("_ssh"));
    let own: Option<Map> = custom.read(name).map_err(|error| error.context(SETTING))?;
    let mut fields = match (platforms::terminal(name), bare, &own) {
        (Some(fields), ..) => fields,
        (None, Some(bare), _) if own.is_none() || platforms::terminal(bare).is_some() => {
            map! { "like" => bare }
        }
        (None, _, Some(_)) => map! { "like" => "generic" },
        (None, _, None) => {
            let known = platforms::names().join(", ");
            return Err(Error::invocation(format!(
                "Unsupported 'device_type' '{name}': use {known}, or describe it under {SETTING}"
            )));
        }
    };
    fields.extend(own.unwrap_or_default());
    let mut whole = match fields.remove("like") {
        None => Map::new(),
        Some(_) if depth == MAX_LIKENESS => {
            return Err(Error::invocation(format!("{SETTING}:{name}: 'like' goes round in a circle")));
        }
        Some(like) => row(&like.to_string(), custom, depth + 1)?,
    };
    whole.extend(fields);
    Ok(whole)
}

impl Platform {
    /// The platform of this name, changed or added by `cli_platforms` in the config, pillar or `proxy` settings.
    pub fn find(name: &str, config: &Map) -> Result<Self> {
        let name = name.trim().to_ascii_lowercase();
        let mut custom = Map::new();
        for rows in [salt::opts(SETTING), salt::pillar(SETTING), CLI_PLATFORMS.read(config)?.map(Value::from)]
        {
            let rows = Option::<Map>::from_value(rows.into()).map_err(|error| error.context(SETTING))?;
            custom.merge(rows.unwrap_or_default(), false);
        }
        let fields = row(&name, &custom, 0)?;
        Self::read(name.clone(), fields).map_err(|error| error.context(format!("{SETTING}:{name}")))
    }

    fn read(name: String, mut fields: Map) -> Result<Self> {
        macro_rules! read {
            ($($field:ident)*) => {{
                let known = [$(stringify!($field)),*];
                if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str().unwrap_or_default())) {
                    return Err(Error::invocation(format!("'{key}' is not a field; use like, {}", known.join(", "))));
                }
                Self { name, $($field: fields.take::<Option<_>>(stringify!($field))?.unwrap_or_default()),* }
            }};
        }
        Ok(read! {
            prompt context pager setup enable enable_at_login disable config_enter config_exit config_prompt
            stay_in_config quote_help rules show_config log_message errors doubts notices conflicts absences answers
            commit commit_errors committed abort ahead ahead_in_file save saved textfsm
        })
    }

    /// What a device's answer to a line of config says about that line.
    pub fn judge(&self, answer: &str) -> Result<Verdict> {
        if answer.trim_ascii().is_empty() {
            return Ok(Verdict::Accepted);
        } else if self.has_complaint(&self.errors, answer)? {
            return Ok(Verdict::Rejected);
        } else if self.has_complaint(&self.doubts, answer)? {
            return Ok(Verdict::Suspect);
        }
        let first = answer.lines().find(|line| !line.trim_ascii().is_empty()).unwrap_or_default();
        Ok(if matches(&self.notices, first)? { Verdict::Accepted } else { Verdict::Unknown })
    }

    /// Whether this output holds a complaint, or something that looks like one.
    pub fn rejects(&self, output: &str) -> Result<bool> {
        Ok(matches!(self.judge(output)?, Verdict::Rejected | Verdict::Suspect))
    }

    fn has_complaint(&self, pattern: &str, output: &str) -> Result<bool> {
        if pattern.is_empty() {
            return Ok(false);
        }
        for found in text::find_all(pattern, output)? {
            if !matches(&self.notices, &found[0])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the device has refused a `no` line only because there is nothing to remove.
    pub fn says_absent(&self, line: &str, answer: &str) -> Result<bool> {
        // It may quote the line, which may say anything.
        matches(&self.absences, &answer.replace(line.trim_ascii(), ""))
    }

    /// Reads the device's reason for refusing the line at this place.
    pub fn refusal(&self, at: usize, line: &str, answer: String) -> Result<Refusal> {
        let (is_conflict, is_absent) = (matches(&self.conflicts, &answer)?, self.says_absent(line, &answer)?);
        Ok(Refusal { at, answer, is_conflict, is_absent })
    }

    /// A save has worked only if the device says so.
    pub fn check_saved(&self, answer: &str) -> Result<()> {
        if self.saved.is_empty() || matches(&self.saved, answer)? {
            return Ok(());
        }
        Err(Error::execution(match answer.trim_ascii() {
            "" => "the device did not say that it has saved its config".to_owned(),
            answer => format!("the device did not say that it has saved its config, but: {answer}"),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Accepted,
    Rejected,
    /// It looks like a complaint, but may be advice.
    Suspect,
    /// It is no message that is known.
    Unknown,
}

/// An empty pattern matches nothing.
pub(crate) fn matches(pattern: &str, text: &str) -> Result<bool> {
    Ok(!pattern.is_empty() && text::is_match(pattern, text)?)
}
