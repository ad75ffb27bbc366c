//! The methods of netmiko's connection.

use std::fmt;

use cli::{Commit, Parse, Push, Pushed, Rejection};
use netconfig::Rules;
use proxyhost_sdk::prelude::*;

use crate::by_hand::is_by_hand;
use crate::{Call, Connection, multiline};

/// What netmiko means by a `read_timeout` of 0. The job's own limit comes first.
const FOR_EVER: Duration = Duration::from_secs(86_400);
/// Set in `__context__` while the candidate holds edits that this device's jobs did not make.
const SHARED: &str = "shared_candidate";
/// The key in `__context__` that is set while the candidate may hold the start of a push that did not end.
const CUT_OFF: &str = "push_cut_off";
/// The keyword with which a caller commits such a candidate.
const ANYWAY: &str = "anyway";

/// What has become of the lines of a push that failed.
#[derive(PartialEq)]
enum Fate {
    Applied,
    Discarded,
    Left,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Applied => "The lines before it are applied.",
            Self::Discarded => "The candidate was discarded.",
            Self::Left => "The candidate was not discarded, and may hold part of the push.",
        })
    }
}

impl Connection<'_> {
    pub(crate) fn run(&mut self, call: Call) -> Result<Value> {
        Ok(self.run_all(vec![call])?.pop().unwrap_or_default())
    }

    /// A lost connection is made good before the first call only: each later one counts on the mode so far.
    pub(crate) fn run_all(&mut self, calls: Vec<Call>) -> Result<Vec<Value>> {
        let (mut answers, mut ready) = (Vec::new(), false);
        for call in calls {
            let connected = !call.is_dry && !matches!(call.method, "is_alive" | "disconnect");
            if connected && !std::mem::replace(&mut ready, true) {
                let had_candidate = call.method == "commit" && self.cli.in_config();
                self.cli.ready()?;
                if had_candidate && !self.cli.in_config() {
                    return Err(Error::execution(
                        "the connection was lost since the push; nothing was committed",
                    ));
                }
            }
            answers.push(if call.is_dry { self.rehearse(&call)? } else { self.perform(&call)? });
        }
        Ok(answers)
    }

    pub(crate) fn rules(&self) -> Result<Rules> {
        Rules::load(&self.cli.platform.rules)
    }

    fn rehearse(&self, call: &Call) -> Result<Value> {
        let commands = match call.method {
            "send_config_set" => config(call, &self.rules()?)?.0,
            "commit" => vec![self.commit_of(call)?.command],
            "save_config" => vec![call.text("cmd")?.unwrap_or(self.cli.platform.save.clone())],
            "send_multiline" | "send_multiline_timing" => multiline::steps(call)?
                .iter()
                .map(|step| step.required("command_string"))
                .collect::<Result<_>>()?,
            "write_channel" => vec![call.required("out_data")?],
            _ => call.text("command_string")?.into_iter().collect(),
        };
        Ok(map! { "test" => true, "commands" => commands }.into())
    }

    fn perform(&mut self, call: &Call) -> Result<Value> {
        let usual = match call.method {
            "send_command_timing" | "send_multiline_timing" | "read_channel_timing" | "commit" => 120,
            "send_command" | "send_multiline" => 10,
            method if is_by_hand(method) => 10,
            _ => 15,
        };
        let timeout =
            self.read_timeout.or(call.args.read("read_timeout")?).unwrap_or(Duration::from_secs(usual));
        self.cli.timeout = if timeout.is_zero() { FOR_EVER } else { timeout };
        if is_by_hand(call.method) {
            return self.by_hand(call);
        }
        self.catch_up()?;
        // A command of the caller's, in place of the platform's.
        let own = match call.method {
            "exit_config_mode" if self.cli.in_config() => call.text("exit_config")?,
            "exit_enable_mode" if self.cli.is_enabled() => call.text("exit_command")?,
            "save_config" => call.text("cmd")?,
            "disable_paging" | "set_terminal_width" => call.text("command")?,
            _ => None,
        };
        if let Some(command) = own {
            let mut line = self.cli.line(&command);
            if call.flag("confirm", false)? {
                line = line.quiet(Duration::from_secs(2));
            }
            let mut shown = line.send()?;
            let (mut transcript, mut said) = (shown.transcript(), shown.output.clone());
            if shown.prompt.is_none() {
                shown = self.cli.line(&call.text("confirm_response")?.unwrap_or_default()).send()?;
                transcript += &shown.transcript();
                said += &shown.output;
            }
            if self.cli.platform.rejects(&shown.output)? {
                return Err(Rejection { line: command, answer: shown.output }.into());
            } else if call.method == "save_config" {
                self.cli.platform.check_saved(&said)?;
            }
            return Ok(transcript.into());
        }
        Ok(match call.method {
            "send_command" | "send_command_timing" => self.command(call)?,
            "send_multiline" | "send_multiline_timing" => self.multiline(call)?.into(),
            "send_config_set" => self.push(call)?.into(),
            "commit" => {
                let commit = self.commit_of(call)?;
                if call.flag(ANYWAY, false)? {
                    salt::remove_context(CUT_OFF)?;
                }
                self.check_candidate()?;
                self.cli.commit_by(&commit)?.into()
            }
            "save_config" => self.save(call)?.into(),
            "config_mode" => self.enter(call.text("config_command")?.as_deref())?.into(),
            "exit_config_mode" => self.cli.exit_config()?.into(),
            "check_config_mode" => self.prompt_shows(call)?.unwrap_or(self.cli.in_config()).into(),
            "enable" if self.cli.is_enabled() => "".into(),
            "enable" => self.enable(call)?.into(),
            "exit_enable_mode" => self.cli.disable()?.into(),
            "check_enable_mode" => self.prompt_shows(call)?.unwrap_or(self.cli.is_enabled()).into(),
            "set_base_prompt" => self.base_prompt().into(),
            "session_preparation" => Value::Nil,
            "find_prompt" => self.cli.prompt().trim_ascii().into(),
            "is_alive" => self.cli.alive().into(),
            "disconnect" => {
                self.cli.close();
                Value::Nil
            }
            // The login has turned paging off, and set the width.
            _ => "".into(),
        })
    }

    /// The caller's `confirm` and `confirm_response` take the place of the platform's answer.
    fn save(&mut self, call: &Call) -> Result<String> {
        let usual = self.cli.platform.save_confirm.clone();
        if call.flag("confirm", usual.is_some())? {
            let response = call.text("confirm_response")?.map(Value::from);
            self.cli.platform.save_confirm = Some(response.or(usual.clone()).unwrap_or("".into()));
        } else {
            self.cli.platform.save_confirm = None;
        }
        let outcome = self.cli.save();
        self.cli.platform.save_confirm = usual;
        outcome
    }

    /// Whether the prompt holds the caller's `check_string`, if there is one.
    fn prompt_shows(&self, call: &Call) -> Result<Option<bool>> {
        let (Some(wanted), prompt) = (call.text("check_string")?, self.cli.prompt()) else { return Ok(None) };
        if call.flag("force_regex", false)? {
            return text::is_match(&wanted, &prompt).map(Some);
        }
        Ok(Some(prompt.contains(&wanted)))
    }

    fn enable(&mut self, call: &Call) -> Result<String> {
        if call.text("cmd")?.is_some_and(|command| !self.cli.platform.enable.has(&command)) {
            return Err(Error::invocation(
                "a job cannot name the command that gets the secret, so 'cmd' is refused; set enable_command",
            ));
        }
        self.cli.enable()?;
        Ok(self.cli.prompt())
    }

    pub(crate) fn command(&mut self, call: &Call) -> Result<Value> {
        let command = call.required("command_string")?;
        let normalize = call.flag("normalize", true)?;
        let (strip_prompt, strip_command) =
            (call.flag("strip_prompt", true)?, call.flag("strip_command", true)?);
        let parse = call.flag("use_textfsm", false)?;
        let mut line =
            if normalize { self.cli.line(command.trim_ascii_end()) } else { self.cli.line(&command).raw() };
        if call.method == "send_command_timing" {
            line = line.quiet(last_read(call)?);
        } else if let Some(pattern) = call.text("expect_string")? {
            line = line.until(&pattern);
        }
        let reply = line.send()?;
        let echo = reply.echo.clone();
        let mut output = if !strip_prompt {
            reply.output + &reply.prompt.unwrap_or_default()
        } else if reply.prompt.is_some() && normalize {
            let output = self.cli.bare(reply)?;
            let output = self.cli.without_log_messages(command.trim_ascii_end(), output)?;
            String::from_utf8_lossy(&netconfig::bytes::encode(&output)).into_owned()
        } else {
            self.cli.bare(reply)?
        };
        if !strip_command {
            output.insert_str(0, &echo);
        }
        if !parse {
            return Ok(output.into());
        }
        let (template, cli) = (call.text("textfsm_template")?, &*self.cli);
        let own_name = [cli.platform.name.clone()];
        for platform in if cli.platform.textfsm.is_empty() { &own_name[..] } else { &cli.platform.textfsm } {
            let parse = Parse { platform, command: &command, template: template.as_deref(), path: None };
            if let Some(rows) = cli::structured(&parse, &output)?.filter(|rows| !rows.is_empty()) {
                return Ok(rows.into());
            }
        }
        if call.flag("raise_parsing_error", false)? {
            return Err(Error::execution(
                "Failed to parse CLI output using TextFSM: no template, or no rows",
            ));
        }
        Ok(output.into())
    }

    fn push(&mut self, call: &Call) -> Result<String> {
        let rules = self.rules()?;
        let (lines, mut options) = config(call, &rules)?;
        let leave = call.flag("exit_config_mode", !self.cli.platform.stay_in_config)?;
        let mut transcript = String::new();
        if call.flag("enter_config_mode", !self.cli.platform.push_outside_config)? {
            transcript = self.enter(call.text("config_mode_command")?.as_deref())?;
        } else {
            self.note_edits("")?;
        }
        let marks = self.cli.platform.has_candidate() && salt::context(CUT_OFF).is_none();
        if marks {
            salt::set_context(CUT_OFF, true)?;
        }
        options.will_discard = self.may_discard();
        let pushed = self.cli.push(&lines, &mut options)?;
        if let Some(failure) = failure(&pushed) {
            let fate = self.withdraw();
            // Where lines are sent ahead, some from behind the first may have reached the candidate.
            let is_untouched = pushed.applied == 0 && !options.will_discard;
            if marks && (fate == Fate::Discarded || is_untouched) {
                salt::remove_context(CUT_OFF)?;
            }
            if pushed.is_garbled {
                self.cli.close();
            }
            let (at, all) = (pushed.applied + 1, lines.len());
            return Err(Error::execution(format!(
                "{failure}\nThe push stopped at line {at} of {all}. {fate}"
            )));
        }
        if marks {
            salt::remove_context(CUT_OFF)?;
        }
        transcript += &pushed.transcript;
        if leave {
            transcript += &self.cli.exit_config()?;
        }
        Ok(transcript)
    }

    /// Enters configuration mode, and notes what the device says of the candidate that its users share.
    fn enter(&mut self, command: Option<&str>) -> Result<String> {
        let transcript = self.cli.enter_config(command)?;
        self.note_edits(&transcript)?;
        Ok(transcript)
    }

    fn note_edits(&mut self, entry: &str) -> Result<()> {
        let Some(has_edits) = self.cli.has_edits(entry)? else { return Ok(()) };
        if !has_edits {
            salt::remove_context(CUT_OFF)?;
        }
        salt::set_context(SHARED, has_edits)
    }

    /// Refuses to commit half a push. It is not discarded, since others may have edited the candidate since.
    pub(crate) fn check_candidate(&mut self) -> Result<()> {
        if salt::context(CUT_OFF).is_some() && !self.enter(None)?.is_empty() {
            self.cli.exit_config()?;
        }
        match salt::context(CUT_OFF) {
            None => Ok(()),
            Some(_) => Err(Error::execution(
                "Nothing was committed: the candidate may hold part of a push that was cut off or failed. \
                 Discard it, or look at it and run netmiko.commit anyway=True",
            )),
        }
    }

    /// Whether there is a candidate that can be discarded, with nobody else's edits in it.
    fn may_discard(&self) -> bool {
        let platform = &self.cli.platform;
        platform.has_candidate() && !platform.abort.is_empty() && salt::context(SHARED) != Some(true.into())
    }

    /// Leaves configuration mode after a failure.
    fn withdraw(&mut self) -> Fate {
        let discard = self.may_discard() && self.cli.in_config();
        let left = if discard { self.cli.abort() } else { self.cli.exit_config() };
        if left.is_err() {
            self.cli.close();
        }
        if !self.cli.platform.has_candidate() {
            Fate::Applied
        } else if discard && left.is_ok() {
            Fate::Discarded
        } else {
            Fate::Left
        }
    }

    pub(crate) fn commit_or_discard(&mut self) -> Result<String> {
        self.cli.commit(None).map_err(|error| match error.code {
            Code::Execution => Error::execution(format!("{error}\n{}", self.withdraw())),
            _ => error,
        })
    }

    fn commit_of(&self, call: &Call) -> Result<Commit> {
        let mut options = call.args.clone();
        options.remove("read_timeout");
        options.remove("delay_factor");
        options.remove(ANYWAY);
        self.cli.platform.commit_with(&options)
    }
}

/// Why a push has stopped, if it has.
fn failure(pushed: &Pushed) -> Option<String> {
    if let Some(Rejection { line, answer }) = &pushed.rejected {
        let (line, answer) = (line.trim_ascii(), answer.trim_ascii());
        return Some(format!("Invalid input detected at command: {line}, matched error: {answer}"));
    }
    let lost = "The device did not echo a line as it was typed, so it may have lost characters. \
                To type one line at a time, set the platform's field ahead to '' in cli_platforms.";
    pushed.is_garbled.then(|| lost.to_owned())
}

/// The silence that ends an answer. It is never zero, which to the host is none.
pub(crate) fn last_read(call: &Call) -> Result<Duration> {
    let seconds = call.args.read::<f64>("last_read")?.unwrap_or(2.0);
    Duration::from_value(seconds.max(0.001).into())
}

fn config<'a>(call: &Call, rules: &'a Rules) -> Result<(Vec<String>, Push<'a>)> {
    let commands: Vec<String> = call.args.read("config_commands")?.unwrap_or_default();
    let lines: Vec<_> = commands.iter().flat_map(|text| text.lines()).map(Into::into).collect();
    let mut options = Push::new(rules);
    options.error_pattern = call.text("error_pattern")?;
    options.check(&lines)?;
    Ok((lines, options))
}
