//! Runs a template over a text.

use proxyhost_types::{Error, Map, Result, Value};

use super::template::{Column, Flow, Record, Template};
use crate::Budget;
use crate::regex::gave_up;

/// What Python's `splitlines` breaks at, beside `\n` and `\r\n`.
const BREAKS: [char; 9] = ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

struct Machine<'a> {
    columns: &'a [Column],
    current: Vec<Value>,
    rows: Vec<Vec<Value>>,
    budget: &'a mut Budget,
}

pub(super) fn run(template: &Template, text: &str, budget: &mut Budget) -> Result<Vec<Vec<Value>>> {
    let columns = &template.columns;
    let mut machine = Machine { columns, current: columns.iter().map(blank).collect(), rows: vec![], budget };
    let mut rules = template.state("Start").unwrap_or_default();
    'text: for line in text.lines().flat_map(|line| line.split(BREAKS)) {
        for rule in rules {
            machine.budget.check_time()?;
            let Some(groups) = rule.regex.engine().captures(line).map_err(gave_up)? else { continue };
            for &(group, column) in &rule.assigns {
                machine.assign(column, groups.get(group).map(|found| found.as_str()))?;
            }
            match rule.record {
                Record::Keep => {}
                Record::Save => machine.save()?,
                Record::Clear => machine.clear(false),
                Record::ClearAll => machine.clear(true),
            }
            match (rule.flow, rule.target.as_str()) {
                (Flow::Continue, _) => continue,
                (Flow::Error, message) => {
                    let what = if message.is_empty() { "State Error raised" } else { message };
                    let (number, line) = (rule.line, &line[..line.floor_char_boundary(500)]);
                    return Err(Error::execution(format!("{what}. Rule Line: {number}. Input Line: {line}")));
                }
                (_, "") => {}
                (_, "End") => return Ok(machine.rows),
                (_, "EOF") => break 'text,
                (_, state) => rules = template.state(state).unwrap_or_default(),
            }
            break;
        }
    }
    if template.state("EOF").is_none() {
        machine.save()?;
    }
    Ok(machine.rows)
}

fn blank(column: &Column) -> Value {
    if column.list { Value::List(Vec::new()) } else { Value::Nil }
}

fn spend(budget: &mut Budget, value: &Value) -> Result<()> {
    match value {
        Value::List(items) => items.iter().try_for_each(|item| spend(budget, item)),
        Value::Map(map) => map.iter().try_for_each(|(key, item)| spend(budget, key).and(spend(budget, item))),
        other => budget.spend(other.as_str().map_or(0, str::len)),
    }
}

impl Machine<'_> {
    fn assign(&mut self, index: usize, text: Option<&str>) -> Result<()> {
        let (column, mut value) = (&self.columns[index], Value::from(text));
        if let (Some(nested), Some(text)) = (&column.nested, text)
            && let Some(groups) = nested.engine().captures(text).map_err(gave_up)?
        {
            let names = nested.engine().capture_names().flatten();
            value = names.map(|name| (name, groups.name(name).map(|it| it.as_str()))).collect::<Map>().into();
        }
        if column.fill_up && value.is_truthy() {
            for row in self.rows.iter_mut().rev().take_while(|row| !row[index].is_truthy()) {
                spend(self.budget, &value)?;
                row[index] = value.clone();
            }
        }
        match &mut self.current[index] {
            Value::List(items) => {
                self.budget.spend(text.map_or(0, str::len))?;
                // netmiko's tables pass each item through Python's `str`, and templates' users rely on it.
                items.push(if value.is_nil() { "None".into() } else { value });
            }
            slot => *slot = value,
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let cells = || self.columns.iter().zip(&self.current);
        let complete = cells().all(|(column, value)| !column.required || value.is_truthy());
        if complete && cells().any(|(column, value)| *value != blank(column)) {
            for (column, value) in cells() {
                self.budget.spend(column.name.len()).and(spend(self.budget, value))?;
            }
            let cell = |value: &Value| if value.is_nil() { "".into() } else { value.clone() };
            self.rows.push(self.current.iter().map(cell).collect());
        }
        self.clear(false);
        Ok(())
    }

    fn clear(&mut self, all: bool) {
        for (column, value) in self.columns.iter().zip(&mut self.current) {
            if all || !column.fill_down {
                *value = blank(column);
            }
        }
    }
}
