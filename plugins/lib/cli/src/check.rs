//! What a platform must get right before a device is tried with it.

use proxyhost_sdk::prelude::*;

use crate::catalog::pattern;
use crate::step::typed_text;
use crate::{Platform, Steps};

fn named(field: &str, outcome: Result<()>) -> Result<()> {
    outcome.map_err(|error| error.context(field))
}

fn wrong(field: &str, problem: impl std::fmt::Display) -> Result<()> {
    named(field, Err(Error::invocation(problem)))
}

impl Platform {
    fn dialogues(&self) -> [(&'static str, &Steps); 10] {
        macro_rules! with_names {
            ($($field:ident)*) => { [$((stringify!($field), &self.$field)),*] };
        }
        with_names!(login setup logout enable disable config_enter config_exit before_commit abort before_save)
    }

    /// Checks each field by itself. It compiles every pattern, so it is kept for the rows that a site wrote.
    pub(crate) fn check_fields(&self) -> Result<()> {
        macro_rules! patterns {
            ($($field:ident)*) => { $(named(stringify!($field), pattern(&self.$field))?;)* };
        }
        patterns! {
            prompt context pager login_errors ssh_consent enable_prompt enable_again config_prompt log_message
            errors more_errors doubts notices accepted conflicts absences commit_errors committed ahead
            ahead_in_file saved save_errors shared_candidate
        }
        for (field, steps) in self.dialogues() {
            named(field, steps.check(matches!(field, "setup" | "logout")))?;
        }
        if self.login.0.iter().any(|step| step.at.is_empty()) {
            return wrong("login", "each step needs at, a pattern for its question");
        }
        for (field, answers) in [
            ("answers", &self.answers),
            ("commit_answers", &self.commit_answers),
            ("save_answers", &self.save_answers),
            ("dialects", &self.dialects),
        ] {
            for (question, answer) in answers.iter() {
                named(field, pattern(&question.to_string()))?;
                named(field, typed_text(answer.clone()).map(drop))?;
            }
        }
        for (field, ending) in
            [("enter", &self.enter), ("telnet_enter", &self.telnet_enter), ("login_enter", &self.login_enter)]
        {
            if !["", "\n", "\r", "\r\n", r"\n", r"\r", r"\r\n"].contains(&ending.as_str()) {
                return wrong(field, r#"a line ends in "\n", "\r" or "\r\n""#);
            }
        }
        if let Some(word) = self.leave_after.iter().find(|word| !["commit", "save"].contains(&word.as_str()))
        {
            return wrong("leave_after", format!("'{word}' is neither commit nor save"));
        }
        if !self.rules.is_empty() && platforms::config(&self.rules).is_none() {
            return wrong("rules", format!("there are no line rules for '{}'", self.rules));
        }
        named("modes", self.modes.check_patterns())?;
        named("commit_options", self.commit_options.check_patterns())?;
        named("detect", self.detect.iter().try_for_each(|probe| probe.check_patterns()))
    }

    /// Checks that the fields fit together, once `like` has supplied the rest.
    pub(crate) fn check_whole(&self) -> Result<()> {
        named("modes", self.modes.check_routes())?;
        for (field, mode) in
            [("config_from", &self.config_from), ("commit_in", &self.commit_in), ("save_in", &self.save_in)]
        {
            let is_usual = ["", "here", "exec", "enable"].contains(&mode.as_str())
                || (mode == "config" && field != "config_from");
            if !is_usual && !self.modes.can_reach(mode) {
                return wrong(field, format!("no command leads to a mode '{mode}'"));
            }
        }
        for (field, steps) in self.dialogues() {
            let is_unknown = |mode: &&String| !mode.is_empty() && self.prompt_of(mode).is_empty();
            if let Some(mode) = steps.0.iter().map(|step| &step.mode).find(is_unknown) {
                return wrong(field, format!("in: there is no mode '{mode}' with a prompt"));
            }
        }
        Ok(())
    }
}
