//! The language of TextFSM templates.

use proxyhost_matcher::Regex;
use proxyhost_types::{Error, Result};

use crate::Budget;

const MAX_BYTES: usize = 256 << 10;

pub(super) struct Template {
    pub columns: Vec<Column>,
    pub states: Vec<(String, Vec<Rule>)>,
}

/// A `Value` line.
#[derive(Default)]
pub(super) struct Column {
    pub name: String,
    /// Without its opening parenthesis.
    pattern: String,
    pub required: bool,
    pub fill_down: bool,
    pub fill_up: bool,
    pub key: bool,
    pub list: bool,
    /// For a list whose pattern has named groups, and whose items are therefore maps.
    pub nested: Option<Regex>,
}

pub(super) struct Rule {
    pub regex: Regex,
    /// Each group that names a column, and that column.
    pub assigns: Vec<(usize, usize)>,
    pub flow: Flow,
    pub record: Record,
    /// The next state, or the message of an error.
    pub target: String,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Continue,
    Error,
}

#[derive(Clone, Copy)]
pub(super) enum Record {
    Keep,
    Save,
    Clear,
    ClearAll,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Template {
    pub fn parse(text: &str, budget: &Budget) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::invocation("a template may have 256 KiB at most"));
        }
        let mut template = Self { columns: Vec::new(), states: Vec::new() };
        for (line, number) in text.lines().map(str::trim_end).zip(1..) {
            budget.check_time()?;
            template.read(line, number).map_err(|error| error.context(format!("line {number}")))?;
        }
        if template.state("Start").is_none() {
            return Err(Error::invocation("there is no state named Start"));
        }
        for Rule { flow, target, line, .. } in template.states.iter().flat_map(|(_, rules)| rules) {
            let special = *flow == Flow::Error || matches!(target.as_str(), "" | "End" | "EOF");
            if !special && template.state(target).is_none() {
                return Err(Error::invocation(format!("line {line}: there is no state named {target}")));
            }
        }
        Ok(template)
    }

    pub fn state(&self, name: &str) -> Option<&[Rule]> {
        self.states.iter().find(|(state, _)| state == name).map(|(_, rules)| rules.as_slice())
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    fn read(&mut self, line: &str, number: usize) -> Result<()> {
        let content = line.trim_start();
        if content.is_empty() || content.starts_with('#') {
            return Ok(());
        }
        if self.states.is_empty()
            && let Some(rest) = line.strip_prefix("Value ")
        {
            let column = Column::parse(rest)?;
            if self.column(&column.name).is_some() {
                return Err(Error::invocation(format!("the value {} is declared twice", column.name)));
            }
            self.columns.push(column);
        } else if content.starts_with('^') {
            let rule = self.rule(content, number)?;
            match self.states.last_mut() {
                Some((name, rules)) if name != "End" && name != "EOF" => rules.push(rule),
                _ => return Err(Error::invocation("a rule must be in a state, and not in End or EOF")),
            }
        } else if line.chars().all(is_word) && self.state(line).is_none() {
            self.states.push((line.to_owned(), Vec::new()));
        } else {
            return Err(Error::invocation("expected a Value, a new state's name, or a rule starting with ^"));
        }
        Ok(())
    }

    fn rule(&self, text: &str, line: usize) -> Result<Rule> {
        let arrow = text.rmatch_indices("->").map(|(at, _)| at).find(|at| text[..*at].ends_with([' ', '\t']));
        let (pattern, action) = arrow.map_or((text, ""), |at| (&text[..at - 1], text[at + 2..].trim()));
        let (first, rest) = action.split_once([' ', '\t']).unwrap_or((action, ""));
        let (flow, record, target) = match operations(first) {
            Some((flow, record)) => (flow, record, rest.trim()),
            None => (Flow::Next, Record::Keep, action),
        };
        if flow != Flow::Error && !target.chars().all(is_word) {
            return Err(Error::invocation("the action after -> is not valid"));
        }
        if flow == Flow::Continue && !target.is_empty() {
            return Err(Error::invocation("Continue cannot change the state"));
        }
        let regex = Regex::new(&self.substitute(pattern)?)?;
        let groups = regex.engine().capture_names().enumerate();
        let assigns = groups.filter_map(|(group, name)| Some((group, self.column(name?)?))).collect();
        Ok(Rule { regex, assigns, flow, record, target: target.to_owned(), line })
    }

    /// Python's `string.Template`, with each value as a named group.
    fn substitute(&self, mut rest: &str) -> Result<String> {
        let mut out = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            out += before;
            if after.is_empty() || after.starts_with('$') {
                out.push('$');
                rest = after.get(1..).unwrap_or_default();
                continue;
            }
            let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let (name, after) =
                braced.unwrap_or_else(|| after.split_at(after.find(|c| !is_word(c)).unwrap_or(after.len())));
            let column = self.column(name);
            let column =
                column.ok_or_else(|| Error::invocation(format!("there is no value named '{name}'")))?;
            out.extend(["(?P<", name, ">", &self.columns[column].pattern]);
            rest = after;
        }
        Ok(out + rest)
    }
}

fn operations(word: &str) -> Option<(Flow, Record)> {
    let flow = |word| match word {
        "Next" => Some(Flow::Next),
        "Continue" => Some(Flow::Continue),
        "Error" => Some(Flow::Error),
        _ => None,
    };
    let record = |word| match word {
        "NoRecord" => Some(Record::Keep),
        "Record" => Some(Record::Save),
        "Clear" => Some(Record::Clear),
        "Clearall" => Some(Record::ClearAll),
        _ => None,
    };
    match word.split_once('.') {
        Some((first, second)) => flow(first).zip(record(second)),
        None => flow(word).zip(Some(Record::Keep)).or(Some(Flow::Next).zip(record(word))),
    }
}

impl Column {
    fn parse(text: &str) -> Result<Self> {
        let wrong = || Error::invocation("expected Value [OPTIONS] NAME (PATTERN)");
        if !text.ends_with(')') {
            return Err(wrong());
        }
        let (head, pattern) = text.split_once(" (").ok_or_else(wrong)?;
        let (options, name) = head.trim().rsplit_once(' ').unwrap_or(("", head.trim()));
        let mut column = Self { name: name.to_owned(), pattern: pattern.to_owned(), ..Self::default() };
        for option in options.split([',', ' ']).filter(|option| !option.is_empty()) {
            *match option {
                "Required" => &mut column.required,
                "Filldown" => &mut column.fill_down,
                "Fillup" => &mut column.fill_up,
                "Key" => &mut column.key,
                "List" => &mut column.list,
                _ => return Err(Error::invocation(format!("'{option}' is not an option of a Value"))),
            } = true;
        }
        if column.list && pattern.contains("(?P<") {
            column.nested = Some(Regex::new(&format!("({pattern}"))?);
        }
        Ok(column)
    }
}
