//! XR carries out whatever it is given in config mode, so a `commit` among the lines would turn a dry run into a change.

use netconfig::{Rules, block_length};
use proxyhost_sdk::prelude::*;

/// Commands that are not config, each with its shortest form.
const ACTIONS: [(&str, &str); 14] = [
    ("abort", "ab"),
    ("clear", "cle"),
    ("commit", "com"),
    ("configure", "conf"),
    ("copy", "copy"),
    ("do", "do"),
    ("erase", "era"),
    ("load", "load"),
    ("reload", "relo"),
    ("rollback", "roll"),
    ("save", "sav"),
    ("show", "sho"),
    ("write", "wr"),
    // After an `exit`, it answers the question whether to commit.
    ("yes", "y"),
];

/// The text, unless it holds an action. An `end` stays only as its last line, since it would leave config mode.
pub fn only_config(text: &str, rules: &Rules) -> Result<String> {
    let lines: Vec<_> = text.trim_end().lines().collect();
    let (mut kept, mut at) = (String::new(), 0);
    while at < lines.len() {
        let count = block_length(&lines[at..], rules)?;
        let word = lines[at].split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        if ACTIONS.iter().any(|(whole, shortest)| whole.starts_with(&word) && word.starts_with(shortest)) {
            return Err(Error::invocation(format!(
                "line {} is the command '{word}', and not config",
                at + 1
            )));
        }
        if word != "end" || at + 1 == lines.len() {
            kept.extend(lines[at..at + count].iter().flat_map(|line| [*line, "\n"]));
        }
        at += count;
    }
    Ok(kept)
}
