//! What to run: a command's words, a script's text, and whether a job may run them.

use proxyhost_types::{Error, Result, Value};

use crate::Options;

/// The argument `cmd`.
#[derive(Debug, PartialEq)]
pub enum Command {
    /// A line for a shell to read.
    Shell(String),
    /// A program and its arguments, and the line that they were given as. There is at least one word.
    Words { words: Vec<String>, line: String },
}

impl Command {
    /// `split` turns a line into words where no shell does. It is [`split`], but for a platform's oddities.
    pub fn read(cmd: &Value, options: &Options, split: fn(&str) -> Result<Vec<String>>) -> Result<Self> {
        let line = match cmd {
            Value::List(words) => {
                let words: Vec<_> = words.iter().map(Value::to_string).collect();
                return Self::from_words(words.join(" "), words);
            }
            Value::Nil | Value::Map(_) | Value::Bytes(_) => {
                return Err(Error::invocation(
                    "'cmd' must be text or a list of words; quote a command that has a colon",
                ));
            }
            // YAML has made a boolean of the commands `true` and `false`.
            Value::Bool(name) => name.to_string(),
            line => line.to_string(),
        };
        if options.python_shell {
            return Ok(Self::Shell(line));
        }
        let words = split(&line)?;
        Self::from_words(line, words)
    }

    fn from_words(line: String, words: Vec<String>) -> Result<Self> {
        if words.is_empty() {
            return Err(Error::invocation("the command is empty"));
        }
        Ok(Self::Words { words, line })
    }

    /// What [`Permitted`] compares.
    pub fn line(&self) -> &str {
        match self {
            Self::Shell(line) | Self::Words { line, .. } => line,
        }
    }

    /// How Salt names the command when it times out.
    pub fn shown(&self) -> String {
        match self {
            Self::Shell(line) => line.clone(),
            Self::Words { words, .. } => Value::from(words.clone()).to_string(),
        }
    }
}

/// Salt's `cmd_blacklist_glob` and `cmd_whitelist_glob`, which bind jobs but not states.
pub struct Permitted {
    pub blacklist: Vec<String>,
    pub whitelist: Vec<String>,
}

impl Permitted {
    /// `fits` says whether `line` fits a pattern.
    pub fn check(&self, line: &str, fits: impl Fn(&str) -> Result<bool>) -> Result<()> {
        let is_listed = |patterns: &[String]| {
            for pattern in patterns {
                if fits(pattern)? {
                    return Ok(true);
                }
            }
            Ok::<_, Error>(false)
        };
        let is_allowed = self.whitelist.is_empty() || is_listed(&self.whitelist)?;
        if !is_allowed || is_listed(&self.blacklist)? {
            return Err(Error::execution(format!("The shell command \"{line}\" is not permitted")));
        }
        Ok(())
    }
}

/// Python's `shlex.split`. Unlike a shell, and unlike the `shlex` crate, it knows no comments, and no escapes
/// between double quotes but `\"` and `\\`.
pub fn split(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        if open_quote.is_none() && " \t\r\n".contains(c) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (open_quote, c) {
            (None, '\'' | '"') => open_quote = Some(c),
            (Some(quote), _) if quote == c => open_quote = None,
            (None | Some('"'), '\\') => {
                let escaped = chars.next().ok_or_else(|| Error::invocation("No escaped character"))?;
                if open_quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.push(c),
        }
    }
    if open_quote.is_some() {
        return Err(Error::invocation("No closing quotation"));
    }
    words.extend(word);
    Ok(words)
}

/// The `args` of `cmd.script`: a list of words, or a line. `split` is as for [`Command::read`].
pub fn script_args(args: Option<Value>, split: fn(&str) -> Result<Vec<String>>) -> Result<Vec<String>> {
    match args {
        None => Ok(Vec::new()),
        Some(Value::List(words)) => Ok(words.iter().map(Value::to_string).collect()),
        Some(line) => split(&line.to_string()),
    }
}

/// Mends a script that was saved on Windows: the kernel would read a carriage return as part of `#!/bin/sh`.
pub fn with_unix_line_ends(script: String) -> String {
    let first_line = script.split('\n').next().unwrap_or_default();
    if first_line.ends_with('\r') { script.replace("\r\n", "\n") } else { script }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_as_python_splits_it() {
        let words = split(r#"a  'b c'"" #d "\$e\"\\" f\ g ''"#);
        assert_eq!(words, Ok(["a", "b c", "#d", r#"\$e"\"#, "f g", ""].map(String::from).to_vec()));
        assert!(split("a 'b").is_err());
        assert!(split(r"a \").is_err());
    }

    #[test]
    fn the_blacklist_wins_and_an_empty_whitelist_allows_all() {
        let allows = |blacklist: &[&str], whitelist: &[&str]| {
            let [blacklist, whitelist] =
                [blacklist, whitelist].map(|list| list.iter().map(|&it| it.to_owned()).collect());
            Permitted { blacklist, whitelist }.check("ls", |pattern| Ok(pattern == "ls")).is_ok()
        };
        assert!(allows(&[], &[]) && allows(&["rm"], &["id", "ls"]));
        assert!(!allows(&["ls"], &["ls"]) && !allows(&[], &["id"]));
    }
}
