//! Gives each of several lines that were typed at once its own echo, output and prompt.
//!
//! A line counts as answered only if its echo is exact, since a terminal that is overrun drops characters and
//! what is left may still be a valid command.

use std::ops::Range;

use proxyhost_parse::regex::Regex;
use proxyhost_types::{Map, map};

use super::console::stem;
use super::matches;
use super::request::Encoding;
use super::screen::short_text;
use super::untangle::output_places;
use super::watch::Watch;

/// How far before its end the start of a prompt is looked for.
const LONGEST_PROMPT: usize = 256;
/// Over how many rows wrapping and log messages may spread an echo.
const MOST_ECHO_ROWS: usize = 32;

pub(super) struct Batch<'a> {
    lines: Vec<&'a [u8]>,
    /// How a prompt starts and ends in any mode, such as `sw1` and `#`.
    name: &'a [u8],
    ending: &'a [u8],
    pattern: &'a Regex,
}

pub(super) struct Reading {
    /// Those of the first lines, up to one that has not come back as it was typed.
    pub answers: Vec<Answer>,
    /// How many prompts there are, counting no more than one for each line.
    pub prompts: usize,
    /// The last of them.
    pub prompt: Option<String>,
}

pub(super) struct Answer {
    echo: Vec<u8>,
    output: Vec<u8>,
    prompt: String,
}

impl Reading {
    pub fn reply(self, typed: usize, encoding: Encoding) -> Map {
        let reply = |Answer { echo, output, prompt }| {
            map! { "echo" => encoding.decode(&echo), "output" => encoding.decode(&output), "prompt" => prompt }
        };
        map! { "typed" => typed, "replies" => self.answers.into_iter().map(reply).collect::<Vec<_>>() }
    }
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|it| *it == b'\n')
}

fn ended(line: &[u8]) -> Vec<u8> {
    [line, b"\n"].concat()
}

/// Junos echoes one space for several.
fn single_spaced(line: &[u8]) -> Vec<u8> {
    let mut line = line.trim_ascii().to_vec();
    line.dedup_by(|one, other| *one == b' ' && *other == b' ');
    line
}

/// How much of the start of a text is the whole echo of a line, which may be wrapped or cut by log messages.
pub(super) fn echo_length(text: &[u8], line: &[u8], watch: &Watch) -> Option<usize> {
    let typed = single_spaced(line);
    let (mut length, mut pieces) = (0, Vec::new());
    for row in lines_of(text).take(MOST_ECHO_ROWS) {
        length += row.len();
        let row = row.strip_suffix(b"\n")?;
        pieces.extend(&row[..watch.message_start(row).unwrap_or(row.len())]);
        let rest = typed.strip_prefix(single_spaced(&pieces).as_slice())?;
        if rest.is_empty() {
            return Some(length);
        }
    }
    None
}

impl<'a> Batch<'a> {
    /// Nothing if the prompt has no name by which to find it among other text.
    pub fn new(prompt: &'a str, pattern: &'a Regex) -> Option<Self> {
        let name = stem(prompt).as_bytes();
        let (mark, _) = prompt.trim_end().char_indices().next_back()?;
        let ending = &prompt.as_bytes()[mark..];
        (!name.is_empty()).then_some(Self { lines: Vec::new(), name, ending, pattern })
    }

    /// Whether the echo of this line could be told from a prompt, and from no echo at all.
    pub fn can_hold(&self, line: &[u8]) -> bool {
        !line.trim_ascii().is_empty()
            && !line.iter().any(u8::is_ascii_control)
            && self.prompts(&[line, b" "].concat()).is_empty()
    }

    pub fn push(&mut self, line: &'a [u8]) {
        self.lines.push(line);
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn keys(&self) -> Vec<u8> {
        self.lines.iter().flat_map(|line| ended(line)).collect()
    }

    /// Whether a text ends as a prompt does.
    pub fn may_end(&self, text: &[u8]) -> bool {
        text.trim_ascii_end().ends_with(self.ending.trim_ascii_end())
            && (text.ends_with(self.ending) || text.ends_with(b" "))
    }

    /// Whether a text ends in a prompt and the start of one of the lines, as when the rest was lost.
    pub fn ends_in_echo(&self, text: &[u8]) -> bool {
        let row = text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let Some(prompt) = self.first_prompt(row) else { return false };
        let echo = single_spaced(&row[prompt.end..]);
        !echo.is_empty() && self.lines.iter().any(|line| single_spaced(line).starts_with(&echo))
    }

    pub fn read(&self, text: &[u8], watch: &Watch) -> Reading {
        let prompts = self.prompts(text);
        let mut answers = self.echoed_in_turn(text, &prompts, watch);
        if answers.len() < self.len() && prompts.len() == self.len() {
            answers = self.echoed_on_arrival(text, &prompts).unwrap_or(answers);
        }
        let prompt = prompts.last().map(|place| short_text(&text[place.clone()]));
        Reading { answers, prompts: prompts.len().min(self.len()), prompt }
    }

    /// A line editor echoes each line after a prompt, when it comes to read it.
    fn echoed_in_turn(&self, text: &[u8], prompts: &[Range<usize>], watch: &Watch) -> Vec<Answer> {
        let mut answers: Vec<Answer> = Vec::new();
        // What follows a prompt that was only printed again. Unless a good echo comes next, it may just as well be
        // a damaged line with its answer.
        let mut unclaimed = Vec::new();
        let mut start = 0;
        for place in prompts {
            let turn = &text[start..place.start];
            start = place.end;
            let next = self.lines.get(answers.len());
            let Some((line, length)) = next.and_then(|line| Some((line, echo_length(turn, line, watch)?)))
            else {
                unclaimed.extend(turn);
                continue;
            };
            if let Some(last) = answers.last_mut() {
                last.output.extend(&unclaimed);
            }
            unclaimed.clear();
            let (echo, output) = turn.split_at(length);
            let is_plain = lines_of(echo).count() == 1 && watch.message_start(echo).is_none();
            let echo = if is_plain { echo.to_vec() } else { ended(line) };
            answers.push(Answer { echo, output: output.to_vec(), prompt: short_text(&text[place.clone()]) });
        }
        if answers.len() == self.len()
            && let Some(last) = answers.last_mut()
        {
            last.output.extend(unclaimed);
        }
        answers
    }

    /// Without a line editor, the terminal itself echoes text as it arrives, between the answers to earlier lines.
    fn echoed_on_arrival(&self, text: &[u8], prompts: &[Range<usize>]) -> Option<Vec<Answer>> {
        let turn_of = |at: usize| prompts.partition_point(|prompt| prompt.end <= at);
        let is_before_prompt = |at: usize| prompts.get(turn_of(at)).is_some_and(|prompt| at < prompt.start);
        let shown: Vec<_> =
            text.iter().copied().enumerate().filter(|(at, _)| is_before_prompt(*at)).collect();
        let mut answers = Vec::new();
        for (line, place) in self.lines.iter().zip(prompts) {
            answers.push(Answer {
                echo: ended(line),
                output: Vec::new(),
                prompt: short_text(&text[place.clone()]),
            });
        }
        for at in output_places(&shown, &self.keys())? {
            answers.get_mut(turn_of(at))?.output.push(text[at]);
        }
        // A line feed fits both the echo and the output, so the one before a prompt may have been taken for echo.
        for Answer { output, .. } in &mut answers {
            if output.last().is_some_and(|last| *last != b'\n') {
                output.push(b'\n');
            }
        }
        Some(answers)
    }

    fn prompts(&self, text: &[u8]) -> Vec<Range<usize>> {
        let (mut found, mut start) = (Vec::new(), 0);
        for mut row in lines_of(text) {
            while let Some(place) = self.first_prompt(row) {
                found.push(start + place.start..start + place.end);
                start += place.end;
                row = &row[place.end..];
            }
            start += row.len();
        }
        found
    }

    /// A prompt starts its row, unless the terminal has echoed a piece of a later line before it.
    fn first_prompt(&self, row: &[u8]) -> Option<Range<usize>> {
        let endings = row.windows(self.ending.len()).enumerate().filter(|(_, it)| *it == self.ending);
        for (mark, _) in endings {
            let (from, end) = (mark.saturating_sub(LONGEST_PROMPT), mark + self.ending.len());
            let is_prompt = |start: usize| matches(self.pattern, &short_text(&row[start..end]));
            if from == 0 && row.starts_with(self.name) && is_prompt(0) {
                return Some(0..end);
            }
            if let Some(at) = row[from..mark].windows(self.name.len()).rposition(|it| it == self.name)
                && is_prompt(from + at)
            {
                return Some(from + at..end);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_parse::regex;

    use super::super::screen::Screen;
    use super::*;

    const LINES: [&str; 3] = ["set a 11", "set b  22", "set c 33"];

    /// The outputs of the lines that count as answered. `$` stands for the prompt, and `@` for a log message.
    fn outputs(shown: &str) -> Vec<String> {
        let pattern = regex::compile(r"^[^\s#>]{1,120}[>#] ?\Z").unwrap();
        let watch = Watch::new(Some(&regex::compile("%LOG.*").unwrap()), &Screen::default());
        let mut batch = Batch::new("mx(config)# ", &pattern).unwrap();
        LINES.iter().for_each(|line| batch.push(line.as_bytes()));
        let shown = shown.replace('$', "mx(config-if)# ").replace('@', "%LOG: up");
        let answers = batch.read(shown.as_bytes(), &watch).answers;
        answers.iter().map(|answer| String::from_utf8_lossy(&answer.output).into_owned()).collect()
    }

    #[test]
    fn each_line_gets_its_own_output_however_it_is_echoed() {
        for shown in [
            "set a 11\n$set b  22\nno\n$set c 33\n$",
            "set a 11   \n$set b 22\nno\n$set c\n 33\n$",
            "set a 11\n$\n@\nset b \n@\n 22\nno\n$set c 33@\n$",
            "set a 11\nset b  22\nset c 33\n$no\n$$",
            "set a 11\nset b  22\nset c 33$no\n$\n$",
        ] {
            assert_eq!(outputs(shown), ["", "no\n", ""], "{shown:?}");
        }
        assert_eq!(outputs("set a 11\nset b$  22\nset cno\n$ 33\n$"), ["", "set cno\n", ""]);
    }

    #[test]
    fn output_keeps_its_last_line_feed_wherever_it_cuts_the_echo() {
        let echo = "set a 11\nset b  22\nset c 33\n";
        for at in "set a 11\n".len()..echo.len() {
            let shown = format!("{}no\n${}ok\n$ok\n$", &echo[..at], &echo[at..]);
            let outputs = outputs(&shown);
            assert!(outputs.len() == 3 && outputs.iter().all(|output| output.ends_with('\n')), "{shown:?}");
        }
    }

    #[test]
    fn a_prompt_that_is_printed_again_ends_no_answer() {
        assert_eq!(
            outputs("set a 11\n$set b  22\n@\n$no\n$set c 33\n@\n$no\n$"),
            ["", "%LOG: up\nno\n", "%LOG: up\nno\n"]
        );
        assert_eq!(outputs("set a 11\n$set b\n@\n$set b  22\nno\n$").len(), 2);
    }

    #[test]
    fn no_line_is_answered_from_one_that_lost_characters() {
        let whole = "set a 11\n$set b 22\n$set c 33\n$";
        for at in (0..whole.len()).filter(|at| !whole[*at..].starts_with('$')) {
            let damaged = [&whole[..at], &whole[at + 1..]].concat();
            assert_eq!(outputs(&damaged).len(), whole[..at].matches('$').count(), "{damaged:?}");
        }
        assert_eq!(outputs("set a 11\n$set c 33\nno\n$"), [""]);
        assert!(outputs("set a 11\nset b  2\nset c 33\n$$$").len() < 3);
    }

    #[test]
    fn a_line_that_holds_a_prompt_goes_alone() {
        let pattern = regex::compile(r"^[^\s#>]{1,120}[>#] ?\Z").unwrap();
        let batch = Batch::new("mx# ", &pattern).unwrap();
        assert!(batch.can_hold(b"description mx port # 1"));
        for line in ["description mx# up", "description mx(config)#", " ", "a\x16?"] {
            assert!(!batch.can_hold(line.as_bytes()), "{line:?}");
        }
    }
}
