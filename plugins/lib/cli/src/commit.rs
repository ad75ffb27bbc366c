//! Commits a candidate, and saves the running config.

use proxyhost_sdk::prelude::*;

use crate::catalog::{only_fields, pattern};
use crate::{Cli, Platform, Reply, matches};

/// Saving and committing can take minutes.
const SLOW: Duration = Duration::from_secs(120);
/// The words in which a device asks whether to save differ between releases.
const ANY_QUESTION: &str = r"(?i)(?:\?|\by(?:es)?\]? ?[/,|] ?\[?no?\b|\bconfirm\b).{0,40}\Z";
/// In the text of an option, it stands for the caller's value.
const VALUE: &str = "{}";
/// A value may neither end its quotes nor ask for help.
const PLAIN_VALUE: &str = r#"^[^"?\\]*\Z"#;
/// Where a platform leaves config mode after a commit and has no option of this name, it says whether to.
const AND_QUIT: &str = "and_quit";

/// An argument of a commit, and what it adds to the command.
#[derive(Clone, Debug)]
struct CommitOption {
    name: String,
    adds: String,
    /// What it adds after all the options.
    ends: String,
    takes: String,
    needs: Vec<String>,
    excludes: Vec<String>,
    /// Whether it would do harm with the empty candidate of a config mode that has just been entered.
    after_push: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CommitOptions(Vec<CommitOption>);

/// A commit whose arguments have been checked.
#[derive(Clone, Debug)]
pub struct Commit {
    pub command: String,
    leaves_config: bool,
    /// An argument that is refused outside config mode.
    needs_push: Option<String>,
}

impl CommitOption {
    fn read(name: String, value: Value) -> Result<Self> {
        let mut fields = if let Value::Map(fields) = value {
            fields
        } else {
            map! { "adds" => value }
        };
        only_fields(&fields, &["adds", "ends", "takes", "needs", "excludes", "after_push"])?;
        Ok(Self {
            name,
            adds: fields.take("adds")?,
            ends: fields.read("ends")?.unwrap_or_default(),
            takes: fields.read("takes")?.unwrap_or_default(),
            needs: fields.take("needs")?,
            excludes: fields.take("excludes")?,
            after_push: fields.read("after_push")?.unwrap_or(false),
        })
    }

    /// Its words, if the caller has given it.
    fn words(&self, args: &Map) -> Result<Option<String>> {
        if !self.adds.contains(VALUE) {
            return Ok(args.read(&self.name)?.unwrap_or(false).then(|| self.adds.clone()));
        }
        if !args.get(&self.name).is_some_and(Value::is_truthy) {
            return Ok(None);
        }
        let value: String = args.read(&self.name)?.unwrap_or_default();
        if !matches(PLAIN_VALUE, &value)? {
            return Err(Error::invocation(format!("a {} cannot hold \", ? or \\", self.name)));
        }
        if !self.takes.is_empty() && !matches(&self.takes, &value)? {
            return Err(Error::invocation(format!("{} must match {}", self.name, self.takes)));
        }
        Ok(Some(self.adds.replace(VALUE, &value)))
    }
}

impl FromValue for CommitOptions {
    fn from_value(value: Value) -> Result<Self> {
        let read = |(name, value): (Value, Value)| {
            CommitOption::read(name.to_string(), value).map_err(|error| error.context(name))
        };
        Map::from_value(value)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }
}

impl CommitOptions {
    pub fn check_patterns(&self) -> Result<()> {
        self.0
            .iter()
            .try_for_each(|option| pattern(&option.takes).map_err(|error| error.context(&option.name)))
    }

    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|option| option.name.as_str()).collect()
    }

    /// The name of a given argument that makes sense only after a push.
    fn needing_push(&self, args: &Map) -> Result<Option<String>> {
        for option in self.0.iter().filter(|option| option.after_push) {
            if option.words(args)?.is_some() {
                return Ok(Some(option.name.clone()));
            }
        }
        Ok(None)
    }

    fn words(&self, args: &Map) -> Result<Vec<String>> {
        let mut given = Vec::new();
        for option in &self.0 {
            given.extend(option.words(args)?.map(|words| (option, words)));
        }
        let is_given = |name: &&String| given.iter().any(|(option, _)| option.name == **name);
        for (option, _) in &given {
            let wrong = |problem: String| {
                Err(Error::invocation(format!(
                    "Invalid arguments supplied to commit: {} {problem}",
                    option.name
                )))
            };
            if let Some(other) = option.needs.iter().find(|name| !is_given(name)) {
                return wrong(format!("needs {other}"));
            }
            if let Some(other) = option.excludes.iter().find(is_given) {
                return wrong(format!("does not go with {other}"));
            }
        }
        let ends = given.iter().map(|(option, _)| &option.ends).filter(|end| !end.is_empty());
        Ok(given.iter().map(|(_, words)| words).chain(ends).cloned().collect())
    }
}

impl Platform {
    /// Whether lines of config take effect only with a commit.
    pub fn has_candidate(&self) -> bool {
        !self.commit.is_empty() && !self.applies_at_once
    }

    fn leaves_after(&self, action: &str) -> bool {
        self.leave_after.iter().any(|it| it == action)
    }

    /// The commit with these arguments. One that the platform lacks is refused, unless it is false or empty.
    pub fn commit_with(&self, args: &Map) -> Result<Commit> {
        if self.commit.is_empty() {
            return Err(Error::execution("Network device does not support 'commit()' method"));
        }
        let (mut known, mut leaves_config) = (self.commit_options.names(), self.leaves_after("commit"));
        if leaves_config && !known.contains(&AND_QUIT) {
            known.push(AND_QUIT);
            leaves_config = args.read(AND_QUIT)?.unwrap_or(true);
        }
        let is_known = |name: &Value| known.contains(&name.as_str().unwrap_or_default());
        if let Some((name, _)) = args.iter().find(|(name, value)| value.is_truthy() && !is_known(name)) {
            let known = if known.is_empty() { "no arguments".to_owned() } else { known.join(", ") };
            return Err(Error::arguments(format!(
                "commit() got an unexpected keyword argument '{name}'; on {} it takes {known}",
                self.name
            )));
        }
        let mut words = self.commit_options.words(args)?;
        words.insert(0, self.commit.clone());
        let needs_push = self.commit_options.needing_push(args)?;
        Ok(Commit { command: words.join(" "), leaves_config, needs_push })
    }
}

impl Cli {
    /// Commits the candidate, by the platform's command or another. Gives the transcript.
    pub fn commit(&mut self, command: Option<&str>) -> Result<String> {
        let mut commit = self.platform.commit_with(&Map::new())?;
        if let Some(command) = command {
            command.clone_into(&mut commit.command);
        }
        self.commit_by(&commit)
    }

    pub fn commit_by(&mut self, commit: &Commit) -> Result<String> {
        if let Some(name) = commit.needs_push.as_ref().filter(|_| !self.in_config()) {
            return Err(Error::execution(format!(
                "Nothing was committed: no push is waiting, so {name} would commit an empty config"
            )));
        }
        let mut transcript = self.go_to(&self.platform.commit_in.clone())?;
        transcript += &self.take_steps(&self.platform.before_commit.clone())?;
        let answers = self.before_usual(self.platform.commit_answers.clone());
        let outcome = self.with_answers(answers, |cli| cli.slowly(&commit.command));
        let said = outcome.map(|reply| reply.transcript()).map_err(|error| match error.code {
            Code::Timeout | Code::Disconnected => {
                error.context("The commit was not answered, and may have taken effect")
            }
            _ => Error { message: failed(&error.message), ..error },
        })?;
        self.check_commit(&said)?;
        transcript += &said;
        if commit.leaves_config {
            // Not the code of a refusal, since the commit stands.
            let late = |error: Error| Error::exception(error.context("The commit has taken effect"));
            transcript += &self.exit_config().map_err(late)?;
        }
        Ok(transcript)
    }

    fn check_commit(&self, transcript: &str) -> Result<()> {
        // The echo holds the caller's comment, which may say anything.
        let answer = transcript.split_once('\n').map_or(transcript, |(_, answer)| answer);
        if matches(&self.platform.commit_errors, answer)? {
            return Err(Error::execution(failed(transcript)));
        }
        if !self.platform.committed.is_empty() && !matches(&self.platform.committed, answer)? {
            // Not the code of a refusal, after which the candidate would be discarded.
            return Err(Error::exception(format!(
                "The answer to the commit is not clear, so it may have taken effect:\n\n{transcript}"
            )));
        }
        Ok(())
    }

    /// Makes the running config the startup config. Gives the transcript.
    pub fn save(&mut self) -> Result<String> {
        let command = self.platform.save.clone();
        if command.is_empty() && self.platform.saves_itself {
            return Ok(String::new());
        } else if command.is_empty() {
            return Err(Error::execution(format!(
                "{} has no command to save its config",
                self.platform.name
            )));
        }
        let mut transcript = self.go_to(&self.platform.save_in.clone())?;
        transcript += &self.take_steps(&self.platform.before_save.clone())?;
        transcript += &self.save_by(&command)?.transcript();
        if self.platform.leaves_after("save") {
            transcript += &self.exit_config()?;
        }
        Ok(transcript)
    }

    /// Where the platform has a word of success, that alone decides: a save may come with advice.
    pub fn save_by(&mut self, command: &str) -> Result<Reply> {
        let mut answers = self.before_usual(self.platform.save_answers.clone());
        answers.extend(self.platform.save_confirm.clone().map(|answer| (ANY_QUESTION, answer)));
        let mut reply = self.with_answers(answers, |cli| cli.patiently(command))?;
        if self.platform.saved.is_empty() {
            reply = self.check_reply(command, reply)?;
        }
        self.platform.check_saved(&reply.output).map(|()| reply)
    }

    /// These answers, and then the platform's usual ones.
    fn before_usual(&self, mut answers: Map) -> Map {
        for (question, answer) in self.platform.answers.iter() {
            if answers.get_key(question).is_none() {
                answers.insert(question.clone(), answer.clone());
            }
        }
        answers
    }

    /// Does some work with these answers in place of the usual ones.
    fn with_answers<T>(&mut self, answers: Map, work: impl FnOnce(&mut Self) -> T) -> T {
        let usual = std::mem::replace(&mut self.platform.answers, answers);
        let outcome = work(self);
        self.platform.answers = usual;
        outcome
    }

    /// As [`Cli::patiently`], where a complaint is an error.
    pub fn slowly(&mut self, command: &str) -> Result<Reply> {
        let reply = self.patiently(command)?;
        self.check_reply(command, reply)
    }

    /// Runs a command that may take minutes, and may ask the platform's usual questions.
    pub fn patiently(&mut self, command: &str) -> Result<Reply> {
        let usual = self.timeout;
        self.timeout = usual.max(SLOW);
        let outcome = self.answered(command);
        self.timeout = usual;
        outcome
    }
}

fn failed(answer: &str) -> String {
    format!("Commit failed with the following errors:\n\n{answer}")
}
