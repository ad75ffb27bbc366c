//! Edits of a config's text: by a pattern, between two markers, and by a patch.

use proxyhost_sdk::prelude::*;

/// Where new text goes if there is nothing for it to replace.
#[derive(Clone, Copy)]
pub enum Otherwise {
    Nowhere,
    Start,
    End,
}

impl Otherwise {
    pub fn new(append: bool, prepend: bool) -> Result<Self> {
        match (append, prepend) {
            (true, true) => {
                Err(Error::invocation("Only one of append and prepend_if_not_found is permitted"))
            }
            (true, false) => Ok(Self::End),
            (false, true) => Ok(Self::Start),
            (false, false) => Ok(Self::Nowhere),
        }
    }

    fn insert(self, config: &str, text: &str) -> Option<String> {
        match self {
            Self::Nowhere => None,
            Self::Start => Some(ended(text) + config),
            Self::End => Some(ended(config) + &ended(text)),
        }
    }
}

fn ended(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

/// A pattern with the flags of Python's `re`, which come as a number, a name or a list of those.
pub fn with_flags(pattern: &str, flags: Value) -> Result<String> {
    const FLAGS: [(&str, &str, i64); 6] = [
        ("IGNORECASE", "i", 2),
        ("MULTILINE", "m", 8),
        ("DOTALL", "s", 16),
        ("UNICODE", "u", 32),
        ("VERBOSE", "x", 64),
        ("ASCII", "a", 256),
    ];
    let mut bits = 0;
    for flag in Vec::<Value>::from_value(flags)? {
        let name = flag.to_string();
        let named = FLAGS
            .iter()
            .find(|(long, short, _)| [long, short].iter().any(|it| it.eq_ignore_ascii_case(&name)));
        let known = |number: &i64| FLAGS.iter().fold(*number, |left, (.., bit)| left & !bit) == 0;
        let found = named.map(|(.., bit)| *bit).or(flag.as_i64().filter(known));
        bits |= found.ok_or_else(|| Error::invocation(format!("Invalid re flag given: {name}")))?;
    }
    let letters: String =
        FLAGS.iter().filter(|(.., bit)| bits & bit != 0).map(|(_, letter, _)| *letter).collect();
    Ok(if letters.is_empty() { pattern.to_owned() } else { format!("(?{letters}){pattern}") })
}

pub struct Substitution {
    pub pattern: String,
    /// As `re.sub` takes it.
    pub with: String,
    /// How many matches are replaced. 0 is all.
    pub count: u32,
    pub otherwise: Otherwise,
    /// The lines to add if nothing matches, unless the config has them.
    pub addition: String,
}

impl Substitution {
    pub fn apply(&self, config: &str) -> Result<String> {
        if text::is_match(&self.pattern, config)? {
            return text::replace_first(&self.pattern, &self.with, config, self.count);
        }
        let is_there = format!("\n{}", ended(config)).contains(&format!("\n{}", ended(&self.addition)));
        Ok(self
            .otherwise
            .insert(config, &self.addition)
            .filter(|_| !is_there)
            .unwrap_or_else(|| config.to_owned()))
    }
}

/// Puts `content` between each line that holds `start` and the next one that holds `end`.
pub fn block(config: &str, [start, end]: [&str; 2], content: &str, otherwise: Otherwise) -> Result<String> {
    if start.is_empty() || end.is_empty() {
        return Err(Error::invocation("marker_start and marker_end must not be empty"));
    }
    let (mut edited, mut is_inside, mut is_found) = (String::new(), false, false);
    for line in config.split_inclusive('\n') {
        if is_inside && line.contains(end) {
            edited += &(ended(content) + line);
            // One line may end a block and start the next.
            (is_inside, is_found) = (start != end && line.contains(start), true);
        } else if !is_inside {
            edited += line;
            is_inside = line.contains(start);
        }
    }
    if is_inside {
        return Err(Error::execution("Unterminated marked block. End of file reached before marker_end."));
    } else if is_found {
        return Ok(edited);
    }
    let whole = [start, content, end].map(ended).concat();
    otherwise
        .insert(config, &whole)
        .ok_or_else(|| Error::execution("Cannot edit marked block. Markers were not found."))
}

/// Whether these options of `patch` ask for the reverse. The others that it takes have no bearing on one text.
fn is_reversed(options: &str) -> Result<bool> {
    let mut is_reversed = false;
    for option in options.split_whitespace() {
        let level = option.strip_prefix("-p").or(option.strip_prefix("--strip=")).unwrap_or(option);
        match option {
            "-R" | "--reverse" => is_reversed = true,
            "-N" | "--forward" | "-u" | "--unified" | "-s" | "--silent" | "--quiet" => {}
            _ if level.chars().all(|c| c.is_ascii_digit()) => {}
            _ => return Err(Error::invocation(format!("the option {option} of patch is not supported"))),
        }
    }
    Ok(is_reversed)
}

/// Applies a unified diff whole. A config that has it already stays as it is.
pub fn patch(config: &str, diff: &str, options: &str) -> Result<String> {
    let diff = ended(diff);
    let mut patch = diffy::Patch::from_str(&diff)
        .map_err(|error| Error::invocation(format!("the patch is not a unified diff: {error}")))?;
    if patch.hunks().is_empty() {
        return Err(Error::invocation("the patch is not a unified diff: it has no hunk"));
    }
    let reverse;
    if is_reversed(options)? {
        reverse = patch.clone();
        patch = reverse.reverse();
    }
    // The patch may have been made from a copy whose last line an editor has ended.
    let apply = |patch| diffy::apply(config, patch).or_else(|_| diffy::apply(&ended(config), patch));
    let undo = patch.reverse();
    match apply(&patch) {
        Ok(edited) => Ok(edited),
        Err(_) if apply(&undo).is_ok() => Ok(config.to_owned()),
        Err(error) => Err(Error::execution(format!("the patch does not fit the config: {error}"))),
    }
}
