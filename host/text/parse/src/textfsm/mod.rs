//! TextFSM, and the index that chooses a template for a command.

mod folder;
mod machine;
mod template;

use std::collections::HashMap;

pub use folder::{Folder, INSTALLED};
use proxyhost_matcher::Regex;
use proxyhost_types::{Error, Map, Result, Value};

use crate::Budget;
use crate::cache::Cache;
use template::Template;

static TEMPLATES: Cache<Template> = Cache::new(64);
static INDEX_CELLS: Cache<Regex> = Cache::new(1024);

/// Rows with lower-case keys. Each template comes as its name and its text. Those after the first add columns
/// to the rows that agree with theirs on the `Key` values, or without keys, in order.
pub fn parse(templates: &[(String, String)], text: &str, budget: &mut Budget) -> Result<Vec<Map>> {
    let (mut header, mut keys, mut table) = (Vec::<String>::new(), Vec::new(), Vec::<Map>::new());
    for (position, (name, source)) in templates.iter().enumerate() {
        let place = |error: Error| error.context(name);
        let template = TEMPLATES.get(source, |source| Template::parse(source, budget)).map_err(place)?;
        let names: Vec<_> = template.columns.iter().map(|column| column.name.to_lowercase()).collect();
        if keys.is_empty() {
            keys.extend(template.columns.iter().filter(|it| it.key).map(|it| it.name.to_lowercase()));
        }
        let rows = machine::run(&template, text, budget).map_err(place)?;
        let rows: Vec<Map> = rows.into_iter().map(|row| names.iter().zip(row).collect()).collect();
        let added: Vec<_> = names.into_iter().filter(|name| !header.contains(name)).collect();
        if position == 0 {
            table = rows;
        } else {
            join(&mut table, &rows, &keys, &added, budget)?;
        }
        header.extend(added);
    }
    Ok(table)
}

fn join(
    table: &mut [Map],
    rows: &[Map],
    keys: &[String],
    added: &[String],
    budget: &mut Budget,
) -> Result<()> {
    let key = |row: &Map| keys.iter().map(|key| Value::from(row.get(key))).collect::<Value>();
    // Backwards, so that the first row with a key is the one that stays.
    let by_key: HashMap<_, _> = rows.iter().rev().map(|row| (key(row), row)).collect();
    for (position, row) in table.iter_mut().enumerate() {
        let other = if keys.is_empty() { rows.get(position) } else { by_key.get(&key(row)).copied() };
        for name in added {
            let value = other.and_then(|other| other.get(name)).cloned().unwrap_or_else(|| "".into());
            budget.spend(name.len() + value.to_string().len())?;
            row.insert(name, value);
        }
    }
    Ok(())
}

/// The names of the templates that an index gives for a command. It is empty if no row matches.
pub fn choose(index: &str, platform: &str, command: &str, budget: &Budget) -> Result<Vec<String>> {
    choose_by_column(index, None, platform, command, budget)
}

/// As [`choose`], for an index that may have its platforms under a title of the site's choice.
pub fn choose_by_column(
    index: &str,
    title: Option<&str>,
    platform: &str,
    command: &str,
    budget: &Budget,
) -> Result<Vec<String>> {
    let lines = index.lines().map(str::trim).zip(1..);
    let mut rows = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let header: Vec<_> = rows.next().map_or("", |row| row.0).split(',').map(str::trim).collect();
    let column = |name: &str| header.iter().position(|title| title.eq_ignore_ascii_case(name));
    let (Some(templates), Some(commands)) = (column("Template"), column("Command")) else {
        return Err(Error::invocation("the index must start with a header that has Template and Command"));
    };
    let platforms = title.and_then(column).or_else(|| column("Platform")).or_else(|| column("Vendor"));
    for (line, number) in rows {
        budget.check_time()?;
        let cells: Vec<_> = line.split(',').map(str::trim).collect();
        let matches = |pattern: &str, text: &str| {
            let regex = INDEX_CELLS.get(pattern, Regex::new);
            regex.map(|it| it.matches(text)).map_err(|it| it.context(format!("line {number} of the index")))
        };
        if cells.len() == header.len()
            && platforms.map_or(Ok(true), |at| matches(cells[at], platform))?
            && matches(&completions(cells[commands]), command.trim())?
        {
            return Ok(cells[templates].split(':').map(str::to_owned).collect());
        }
    }
    Ok(Vec::new())
}

/// Turns `sh[[ow]]` into a pattern for `sh`, `sho` and `show`.
fn completions(mut rest: &str) -> String {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once("[[")
        && let Some((letters, after)) = after.split_once("]]")
    {
        out += before;
        out.extend(letters.chars().map(|letter| format!("(?:{letter}")));
        out += &")?".repeat(letters.chars().count());
        rest = after;
    }
    out + rest
}
