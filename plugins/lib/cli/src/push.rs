//! Types lines of config, and finds out whether the device took each.

use std::collections::HashSet;

use netconfig::{Evidence, Rules, Script, Timing, Tree, blame, block_length, bytes, typable};
use proxyhost_sdk::prelude::*;

use crate::ahead::{Flight, run_length};
use crate::{Cli, Reply, Verdict, matches};

/// Ctrl-V, after which a question mark is text and not a request for help.
const QUOTED_HELP: &str = "\x16?";

pub struct Push<'a> {
    pub(crate) rules: &'a Rules,
    /// What marks a rejected line, in place of the platform's patterns and of reading the config back.
    pub error_pattern: Option<String>,
    /// Whether a `no` line may be refused because there is nothing to remove.
    pub skips_absent: bool,
    /// Whether the caller discards the candidate if the push fails. Only then are lines typed ahead.
    pub will_discard: bool,
    /// The config from before the push, which helps to tell what a line has done.
    pub before: Option<Tree>,
    /// The answers that have proved harmless, without their numbers.
    harmless: HashSet<String>,
    /// What the device said to lines that it took.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pushed {
    pub transcript: String,
    /// How many of the lines the device accepted.
    pub applied: usize,
    /// The line after those, if the device rejected it.
    pub rejected: Option<Rejection>,
    /// Whether the device lost text that was typed ahead. Then the candidate may hold anything, and the session
    /// may be out of step. Unless a line was rejected, the line after the accepted ones is the first in doubt.
    pub is_garbled: bool,
}

#[derive(Clone, Debug)]
pub struct Rejection {
    pub line: String,
    pub answer: String,
}

impl From<Rejection> for Error {
    fn from(Rejection { line, answer }: Rejection) -> Self {
        let message = format!("the device rejected '{}': {}", line.trim_ascii(), answer.trim_ascii());
        Self::execution(bytes::readable(&message))
    }
}

impl<'a> Push<'a> {
    /// The most remarks that are kept.
    const MAX_REMARKS: usize = 20;

    pub fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            error_pattern: None,
            skips_absent: false,
            will_discard: false,
            before: None,
            harmless: HashSet::new(),
            remarks: Vec::new(),
        }
    }

    /// Finds what could never be typed. [`Cli::push`] does this before its first line.
    pub fn check(&self, lines: &[String]) -> Result<()> {
        self.error_pattern.iter().try_for_each(|pattern| text::is_match(pattern, "").map(drop))?;
        let mut at = 0;
        while at < lines.len() {
            let (keys, count) = self.keys(&lines[at..])?;
            if keys.contains(|c: char| c.is_control() && c != '\n') {
                return Err(Error::invocation(format!(
                    "line {} of the config has a control character",
                    at + 1
                )));
            }
            at += count;
        }
        Ok(())
    }

    /// What to type for the first line, or for the whole block that it starts, and how many lines that is.
    fn keys(&self, lines: &[String]) -> Result<(String, usize)> {
        let count = block_length(lines, self.rules)?;
        // A tab would ask for completion.
        Ok((typable(&lines[..count].join("\n"), self.rules)?.replace('\t', " "), count))
    }
}

pub(crate) fn is_answer(line: &str) -> bool {
    ["y", "n", "yes", "no"].iter().any(|answer| line.trim_ascii().eq_ignore_ascii_case(answer))
}

/// What the device said to a block: the output up to the block's last line is its echo, which may hold anything.
fn after_echo<'a>(keys: &str, output: &'a str) -> &'a str {
    let last = keys.lines().last().unwrap_or_default().trim_ascii();
    let mut offset = 0;
    let mut echo_end = None;
    for line in output.split_inclusive('\n') {
        offset += line.len();
        // A device that has refused the command takes the text for commands, and answers each after a prompt.
        if line.trim_ascii().ends_with(last) {
            echo_end = Some(offset);
        }
    }
    echo_end.map_or("", |end| &output[end..])
}

impl Cli {
    /// Types lines in the current mode, and stops at the first that the device rejects. Some later ones may have
    /// reached the candidate by then, if the caller [will discard](Push::will_discard) it.
    pub fn push(&mut self, lines: &[String], push: &mut Push) -> Result<Pushed> {
        push.check(lines)?;
        let listed = self.listed_for_candidate(lines, push)?;
        let (mut pushed, mut flight) = (Pushed::default(), Flight::default());
        while pushed.applied < lines.len() {
            let (done, rest) = (pushed.applied, &lines[pushed.applied..]);
            let place = || format!("the push stopped at line {} of {}", done + 1, lines.len());
            let stopped = |error: Error| error.context(format!("{}, and is not repeated", place()));
            let offered = run_length(&listed, done);
            if done >= flight.end && offered > 1 && self.in_config() {
                flight = self.type_ahead(&lines[..done + offered], done).map_err(|error| {
                    error.context(format!("{} or at one sent with it, and is not repeated", place()))
                })?;
                pushed.is_garbled = flight.is_garbled;
            }
            let (command, count) = push.keys(rest)?;
            let is_block = command.contains('\n');
            let later = lines.get(done + 1..flight.end).unwrap_or_default();
            let reply = match flight.replies.pop_front() {
                Some(reply) => {
                    Reply { output: self.without_early_echo(&reply.output, later, push)?, ..reply }
                }
                None if flight.is_garbled => break,
                None => self.type_alone(&command).map_err(stopped)?,
            };
            pushed.transcript += &bytes::readable(&reply.transcript());
            let prompt = reply.prompt.clone();
            let mut output = self.bare(reply)?;
            if self.platform.prompt_ends_line {
                // Such a prompt is the verdict on the line.
                output += &format!("\n{}", prompt.as_deref().unwrap_or_default());
            }
            let answer =
                self.without_messages(if is_block { after_echo(&command, &output) } else { &output })?;
            let is_taken = match &prompt {
                // The next line may answer a question. Any other would be taken for the answer, and lost.
                None => rest.get(count).is_some_and(|next| is_answer(next)),
                Some(_) if is_answer(&command) => !self.platform.rejects(&answer)?,
                Some(_) if self.hides_complaint(&answer, later, push)? => false,
                Some(_) => self.has_taken(&command, &answer, push).map_err(stopped)?,
            };
            if !is_taken {
                if prompt.is_none() {
                    self.close();
                }
                pushed.rejected = Some(Rejection { line: rest[0].clone(), answer });
                break;
            }
            if let (Some(trail), Some(prompt)) = (&mut self.trail, &prompt) {
                trail.follow(command.trim_ascii(), prompt, push.rules);
            }
            pushed.applied += count;
        }
        Ok(pushed)
    }

    fn type_alone(&mut self, command: &str) -> Result<Reply> {
        let quotes = self.platform.quote_help && !command.contains('\n');
        let keys = if quotes { command.replace('?', QUOTED_HELP) } else { command.to_owned() };
        self.converse(&(keys + "\n"), true)
    }

    fn has_taken(&mut self, command: &str, answer: &str, push: &mut Push) -> Result<bool> {
        if let Some(pattern) = &push.error_pattern {
            return Ok(!matches(&format!("(?m){pattern}"), answer)?);
        }
        if !self.platform.accepted.is_empty() {
            return matches(&self.platform.accepted, answer);
        }
        let gist: String = answer.trim_ascii().chars().filter(|c| !c.is_ascii_digit()).collect();
        if gist.is_empty() || push.harmless.contains(&gist) {
            return Ok(true);
        }
        if push.skips_absent
            && command.trim_ascii().starts_with("no ")
            && self.platform.says_absent(command, answer)?
        {
            return Ok(true);
        }
        let is_taken = match self.platform.judge(answer)? {
            Verdict::Accepted => true,
            Verdict::Rejected => false,
            Verdict::Suspect => self.shows(command, true, push)?.unwrap_or(false),
            Verdict::Unknown => self.shows(command, false, push)?.unwrap_or(true),
        };
        if is_taken {
            push.harmless.insert(gist);
            if push.remarks.len() < Push::MAX_REMARKS {
                push.remarks.push(bytes::readable(answer.trim_ascii()));
            }
        }
        Ok(is_taken)
    }

    /// Whether the running config bears a command out; if not `beyond_doubt`, a line like it will do. `None` if it
    /// cannot tell. Unless the answer is no, it comes back to the same section.
    fn shows(&mut self, command: &str, beyond_doubt: bool, push: &Push) -> Result<Option<bool>> {
        let rules = push.rules;
        let (Some(mut trail), show) = (self.trail.clone(), self.platform.show_config.clone()) else {
            return Ok(None);
        };
        let script = Script::of(&trail.sections(), command.trim_ascii());
        if show.is_empty() || !script.is_config(rules) || !self.in_config() {
            return Ok(None);
        }
        trail.follow(command.trim_ascii(), &self.prompt(), rules);
        self.exit_config()?;
        let config = match self.config(&show).and_then(|config| Tree::parse(&config, rules)) {
            Err(error) if matches!(error.code, Code::Execution | Code::Invocation) => None,
            read => Some(read?).filter(|config| !config.is_empty()),
        };
        self.enter_config(None)?;
        let is_shown = config.map(|config| {
            let evidence =
                blame(push.before.as_ref().unwrap_or(&config), &config, &script, Timing::AtOnce, rules);
            // A secret that is set anew gets another salt, which only the config from before can show.
            let least = match (beyond_doubt, &push.before) {
                (true, _) => Evidence::Certain,
                (false, Some(_)) => Evidence::Likely,
                (false, None) => Evidence::SameSecret,
            };
            evidence.last >= least
        });
        if is_shown != Some(false) {
            for section in trail.sections() {
                self.order(&section)?;
            }
            self.trail = Some(trail);
        }
        Ok(is_shown)
    }
}
