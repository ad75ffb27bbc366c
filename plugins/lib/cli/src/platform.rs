//! What tells one vendor's command line from another's.

use netconfig::Refusal;
use proxyhost_sdk::prelude::*;

use crate::Steps;
use crate::catalog::only_fields;
use crate::commit::CommitOptions;
use crate::detect::Probe;
use crate::modes::Modes;

/// Declares each field once, for the struct and for its reader.
macro_rules! platform {
    ($($(#[$doc:meta])* $seen:vis $field:ident: $kind:ty,)*) => {
        /// A row of data. docs/drivers/platforms.md describes each field; an empty one means that there is no such thing.
        #[derive(Clone, Debug, Default)]
        pub struct Platform {
            pub name: String,
            /// The platforms that `dialects` names, each with the pattern of its prompt.
            pub(crate) variants: Vec<(String, Platform)>,
            $($(#[$doc])* $seen $field: $kind,)*
        }

        impl Platform {
            pub(crate) fn read(name: &str, mut fields: Map) -> Result<Self> {
                only_fields(&fields, &["like", $(stringify!($field)),*])?;
                Ok(Self {
                    name: name.to_owned(),
                    variants: Vec::new(),
                    $($field: fields.take::<Option<_>>(stringify!($field))?.unwrap_or_default(),)*
                })
            }
        }
    };
}

platform! {
    pub prompt: String,
    pub context: String,
    pub(crate) mode_in_context: bool,
    pub pager: String,
    pub log_message: String,
    pub(crate) echo: bool,
    pub(crate) echo_end: String,
    pub(crate) repaints: bool,
    pub(crate) retypes: bool,
    pub(crate) prompt_ends_line: bool,
    pub(crate) enter: String,
    pub(crate) telnet_enter: String,
    pub(crate) login_enter: String,
    pub(crate) encoding: String,
    pub(crate) width: Option<u32>,

    pub(crate) login: Steps,
    pub(crate) login_errors: String,
    pub(crate) second_login: bool,
    pub(crate) skip_login: bool,
    pub(crate) user_suffix: String,
    pub(crate) ssh_user: String,
    pub(crate) ssh_consent: String,
    pub setup: Steps,
    pub(crate) allow_auto_change: bool,
    pub(crate) logout: Steps,

    pub(crate) modes: Modes,
    pub enable: Steps,
    pub(crate) enable_prompt: String,
    pub enable_at_login: bool,
    pub(crate) enable_first: bool,
    pub(crate) enable_by_login: String,
    pub(crate) enable_again: String,
    pub disable: Steps,
    pub(crate) config_from: String,
    pub config_enter: Steps,
    pub config_exit: Steps,
    pub(crate) config_exit_check: String,
    pub config_prompt: String,
    pub(crate) config_refusal: String,
    pub push_outside_config: bool,
    pub stay_in_config: bool,

    pub quote_help: bool,
    /// The platform whose line rules hold.
    pub rules: String,
    pub show_config: String,
    pub errors: String,
    pub(crate) more_errors: String,
    pub doubts: String,
    pub notices: String,
    pub(crate) accepted: String,
    pub conflicts: String,
    pub absences: String,
    /// Patterns of questions, and their answers.
    pub answers: Map,
    pub ahead: String,
    pub ahead_in_file: String,

    pub commit: String,
    pub(crate) commit_in: String,
    pub(crate) before_commit: Steps,
    pub(crate) commit_options: CommitOptions,
    pub(crate) commit_answers: Map,
    pub commit_errors: String,
    pub committed: String,
    pub(crate) applies_at_once: bool,
    pub abort: Steps,
    pub(crate) shared_candidate: String,
    pub(crate) candidate_check: String,
    pub save: String,
    pub(crate) save_in: String,
    pub(crate) before_save: Steps,
    pub(crate) save_answers: Map,
    pub save_confirm: Option<Value>,
    pub saved: String,
    pub(crate) save_errors: String,
    pub(crate) saves_itself: bool,
    pub(crate) leave_after: Vec<String>,

    pub textfsm: Vec<String>,
    pub(crate) dialects: Map,
    pub(crate) detect: Vec<Probe>,
}

impl Platform {
    /// The operator's choice comes before the platform's.
    pub(crate) fn set_encoding(&mut self, chosen: Option<String>) {
        let Some(chosen) = chosen else { return };
        self.variants.iter_mut().for_each(|(_, variant)| variant.encoding.clone_from(&chosen));
        self.encoding = chosen;
    }

    /// Whether text goes to the device as we hold it.
    pub(crate) fn speaks_utf_8(&self) -> bool {
        ["", "utf8", "ascii"].contains(&self.encoding.to_ascii_lowercase().replace(['-', '_'], "").as_str())
    }

    /// The dialect that has this prompt, or else the platform itself.
    pub(crate) fn for_prompt(mut self, prompt: &str) -> Result<Self> {
        for (pattern, variant) in std::mem::take(&mut self.variants) {
            if matches(&pattern, prompt)? {
                return Ok(variant);
            }
        }
        Ok(self)
    }

    /// What a device's answer to a line of config says about that line.
    pub fn judge(&self, answer: &str) -> Result<Verdict> {
        if answer.trim_ascii().is_empty() {
            return Ok(Verdict::Accepted);
        } else if self.has_complaint(&self.errors, answer)?
            || self.has_complaint(&self.more_errors, answer)?
        {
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

    /// A save has worked only if the device says so, or, where its word for that is unknown, tells of no failure.
    pub fn check_saved(&self, answer: &str) -> Result<()> {
        let is_saved = self.saved.is_empty() || matches(&self.saved, answer)?;
        if is_saved && !matches(&self.save_errors, answer)? {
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
