//! Reads a command's lines as a table and its view describe them. Where a part begins and ends is by PyEZ's rules,
//! since a site's tables have been tuned to those.

use proxyhost_sdk::prelude::*;

use super::eval::{evaluate, typed};
use super::{Catalog, deeper, part, tuple};

const WIDE_SPACE: &str = r"\s\s+";
/// A header that starts further right than this has the rows' names to its left.
const NAME_WIDTH: usize = 10;

struct Scraper<'a> {
    catalog: &'a Catalog,
    table: &'a Map,
    view: &'a Map,
    /// The only fields to keep of each row.
    filters: Option<Vec<String>>,
    /// What is left to read.
    lines: Vec<&'a str>,
    items: Map,
    depth: usize,
}

pub fn scrape(
    catalog: &Catalog,
    table: &Map,
    filters: Option<&[String]>,
    lines: &[&str],
    depth: usize,
) -> Result<Map> {
    let (found, none) = (catalog.view_of(table)?, Map::new());
    let view = found.unwrap_or(&none);
    let filters = filters.map(<[String]>::to_vec).or(view.read("filters")?);
    let (items, depth) = (Map::new(), deeper(depth)?);
    let mut scraper = Scraper { catalog, table, view, filters, lines: lines.to_vec(), items, depth };
    if found.is_some() {
        scraper.read_with_view(lines)?;
    } else {
        scraper.read_without_view()?;
    }
    let mut items = scraper.items;
    for (name, expression) in part(table, "eval") {
        items.insert(name, evaluate(expression, &map! { "data" => items.clone() })?);
    }
    Ok(items)
}

/// The cells of a row, which two or more spaces part.
fn cells(line: &str) -> Vec<&str> {
    let mut cells: Vec<_> = line.trim().split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    if cells.is_empty() {
        cells.push("");
    }
    cells
}

fn split<'a>(line: &'a str, delimiter: &str) -> Result<Vec<&'a str>> {
    let (line, mut pieces, mut start) = (line.trim(), Vec::new(), 0);
    for found in text::find_all(delimiter, line)? {
        pieces.push(&line[start..found.start]);
        start = found.end;
    }
    pieces.push(&line[start..]);
    Ok(pieces)
}

/// Outside of columns, a number with a fraction stays text.
fn plain(text: &str) -> Value {
    match typed(text) {
        number @ Value::Int(_) => number,
        _ => text.trim().into(),
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// A pattern's first group, or else all that it matches.
fn captured(pattern: &str, text: &str) -> Result<Option<String>> {
    Ok(text::search(pattern, text)?.map(|found| found.get(1).unwrap_or(&found[0]).to_owned()))
}

/// PyEZ's names for common patterns.
fn named_pattern(name: &str) -> Option<&'static str> {
    Some(match name {
        "printables" => r"\S.*",
        "numbers" => r"\d+(?:\.\d+)?",
        "hex_numbers" => "[0-9a-f]+",
        "word" => "[a-z0-9]+",
        "words" => r"[a-z0-9]+(?:\s+[a-z0-9]+)*",
        "percentage" => r"\d+\s*%",
        _ => return None,
    })
}

impl Scraper<'_> {
    fn setting(&self, key: &str) -> Option<String> {
        self.table.get(key).filter(|value| !value.is_nil()).map(Value::to_string)
    }

    fn has(&self, key: &str) -> bool {
        self.view.get(key).is_some_and(Value::is_truthy)
    }

    /// The pattern that starts each item's block of lines. `*` is the whole text, as one item.
    fn block_pattern(&self) -> Option<String> {
        self.setting("item").filter(|item| item != "*")
    }

    fn read_without_view(&mut self) -> Result<()> {
        let title = self.setting("title");
        if title.as_ref().is_some_and(|title| !self.go_to(title)) {
            return Ok(());
        }
        if let Some(delimiter) = self.setting("delimiter") {
            return self.read_delimited(&delimiter, title.is_some());
        }
        if title.is_some() {
            self.items = self.pairs(&self.lines)?;
        } else if let Some(pattern) = self.block_pattern() {
            self.read_blocks(&pattern, &self.lines.clone())?;
        }
        Ok(())
    }

    fn read_with_view(&mut self, all: &[&str]) -> Result<()> {
        // Without its title, a view's patterns and columns are still looked for, in all of the lines.
        let title = self.setting("title").or(self.view.read("title")?).filter(|title| self.go_to(title));
        if self.has("regex") {
            let item = self.setting("item");
            if title.is_some() || item.is_none() {
                self.read_matched(title.is_some())?;
            }
            if let Some(item) = item {
                self.read_searched(&item)?;
            }
        } else if title.is_some() && !self.has("columns") && !self.has("fields") {
            self.items = self.pairs(&self.lines)?;
        }
        if self.has("columns") {
            self.read_columns()?;
        }
        for (name, pattern) in part(self.view, "exists") {
            self.items.insert(name, text::is_match(&format!("(?im){pattern}"), &all.join("\n"))?);
        }
        match self.block_pattern() {
            Some(pattern) if self.has("fields") => self.read_blocks(&pattern, all)?,
            _ => self.items.extend(self.inner_tables(all)?),
        }
        Ok(())
    }

    /// Drops the lines before a title. False if no line has it.
    fn go_to(&mut self, title: &str) -> bool {
        let place = self.lines.iter().position(|line| line.contains(title));
        self.lines.drain(..place.unwrap_or(0));
        place.is_some()
    }

    /// Drops a line of dashes under the first line.
    fn drop_bar(&mut self) {
        let is_bar = |line: &&str| {
            !line.trim().is_empty() && line.chars().all(|c| c.is_whitespace() || c == '-' || c == '=')
        };
        if self.lines.get(1).is_some_and(is_bar) {
            self.lines.remove(1);
        }
    }

    fn is_wanted(&self, key: &Value) -> bool {
        match self.table.get("key_items") {
            None | Some(Value::Nil) => true,
            Some(Value::List(wanted)) => wanted.contains(key),
            Some(wanted) => wanted == key,
        }
    }

    fn inner_tables(&self, lines: &[&str]) -> Result<Map> {
        let mut tables = Map::new();
        for (field, name) in part(self.view, "fields") {
            let table = self.catalog.entry(&name.to_string())?;
            tables.insert(field, scrape(self.catalog, table, None, lines, self.depth)?);
        }
        Ok(tables)
    }

    fn read_blocks(&mut self, pattern: &str, lines: &[&str]) -> Result<()> {
        let text = lines.join("\n");
        let starts = text::find_all(pattern, &text)?;
        for (place, start) in starts.iter().enumerate() {
            let end = starts.get(place + 1).map_or(text.len(), |next| next.start);
            let block: Vec<_> = text[start.start..end].lines().collect();
            let parts: Vec<_> = start.groups().iter().flatten().map(|group| typed(group)).collect();
            let key = match &parts[..] {
                [] => return Err(Error::invocation("the pattern of an item needs a group for its key")),
                [only] => only.to_string(),
                several => tuple(several),
            };
            let item = if self.has("fields") { self.inner_tables(&block)? } else { self.pairs(&block)? };
            self.items.insert(key, item);
        }
        Ok(())
    }

    /// The names and values under a title, which is the first line.
    fn pairs(&self, lines: &[&str]) -> Result<Map> {
        let delimiter = self.setting("delimiter").unwrap_or(WIDE_SPACE.into());
        let (body, mut pairs) = (lines.get(1..).unwrap_or_default(), Map::new());
        let margin = body.first().map_or("", |line| indentation(line));
        for line in body {
            let pieces = split(line, &delimiter)?;
            if indentation(line).len() > margin.len() || line.trim().is_empty() {
                break;
            }
            if !line.starts_with(margin) {
                if pieces.len() <= 1 {
                    break;
                }
                continue;
            }
            if let [name, value] = pieces[..] {
                if self.is_wanted(&plain(name)) {
                    pairs.insert(name.trim(), plain(value));
                }
                continue;
            }
            // A long name has only one space between it and its number.
            let is_number_first = matches!(typed(pieces[0]), Value::Int(_));
            let pattern = if is_number_first { r"(\d+)\s(.*)" } else { r"(.*)\s(\d+)" };
            if let Some(found) = text::search(pattern, line)? {
                pairs.insert(found[1].trim(), plain(&found[2]));
            }
        }
        Ok(pairs)
    }

    fn read_delimited(&mut self, delimiter: &str, has_title: bool) -> Result<()> {
        let mut margin = "";
        if has_title {
            self.drop_bar();
            margin = self.lines.get(1).map_or("", |line| indentation(line));
        } else if let Some(echo) =
            self.lines.iter().position(|line| line.trim().starts_with("SENT: Ukern command"))
        {
            self.lines.drain(..=echo);
        }
        for (place, line) in self.lines.iter().skip(1).enumerate() {
            if line.trim().is_empty() && place <= 2 {
                continue;
            }
            if line.trim().is_empty() || !line.starts_with(margin) {
                break;
            }
            let [name, value] = split(line, delimiter)?[..] else {
                return Err(Error::execution(format!(
                    "the delimiter does not part this line in two: {line}"
                )));
            };
            if self.is_wanted(&plain(name)) {
                self.items.insert(name.trim(), plain(value));
            }
        }
        Ok(())
    }

    /// Each field has a pattern of its own, which is looked for in the whole text or in each line of an item.
    fn read_searched(&mut self, item: &str) -> Result<()> {
        let whole = self.lines.join("\n");
        let view = self.view;
        let search = |text: &str| -> Result<Map> {
            let mut row = Map::new();
            for (name, pattern) in part(view, "regex") {
                row.extend(captured(&pattern.to_string(), text)?.map(|value| (name, typed(&value))));
            }
            Ok(row)
        };
        if item == "*" {
            let row = self.with_evals(search(&whole)?)?;
            self.items.extend(row);
            return Ok(());
        }
        for line in text::find_all(&format!("{item} .*"), &whole)? {
            let row = search(&line[0])?;
            if self.key_of(&row)?.is_some() {
                self.add_row(row)?;
            }
        }
        Ok(())
    }

    /// The patterns of the fields follow each other in a line.
    fn read_matched(&mut self, has_title: bool) -> Result<()> {
        if has_title {
            self.drop_bar();
        }
        let written: Vec<_> =
            part(self.view, "regex").map(|(name, pattern)| (name, pattern.to_string())).collect();
        let mut whole = "(?i)".to_owned();
        for (place, (_, pattern)) in written.iter().enumerate() {
            // No field gives back what it has matched for the sake of the next.
            whole += &format!(r"(?>\s*)(?P<field{place}>(?>{}))", named_pattern(pattern).unwrap_or(pattern));
        }
        let lines = self.lines.clone();
        for (place, line) in lines.iter().enumerate() {
            if line.trim().is_empty() {
                if place > 2 && !text::is_match(&whole, lines.get(place + 1).unwrap_or(&""))? {
                    break;
                }
                continue;
            }
            for found in text::find_all(&whole, line)? {
                let mut row = Map::new();
                for (place, (name, pattern)) in written.iter().enumerate() {
                    let matched = &found[format!("field{place}").as_str()];
                    let value = match pattern.as_str() {
                        "words" => matched.split_whitespace().collect::<Vec<_>>().join(" "),
                        _ if named_pattern(pattern).is_some() => matched.trim_end_matches('%').to_owned(),
                        _ => captured(&format!("(?i){pattern}"), matched)?.unwrap_or(matched.to_owned()),
                    };
                    row.insert(*name, plain(&value));
                }
                self.add_row(row)?;
            }
        }
        Ok(())
    }

    fn read_columns(&mut self) -> Result<()> {
        let Some((mut names, left_edge)) = self.find_header()? else { return Ok(()) };
        self.drop_bar();
        let kinds = |cells: &[&str]| cells.iter().map(|cell| typed(cell).type_name()).collect::<Vec<_>>();
        let has_no_key = self.setting("key").is_none_or(|key| key == "name");
        let mut usual = None;
        for line in self.lines.clone().into_iter().skip(1) {
            let mut cells = cells(line);
            if cells.len() < names.len() || line.trim().is_empty() {
                continue;
            }
            if cells.len() > names.len() && left_edge > NAME_WIDTH && has_no_key && names[0] != "name".into()
            {
                names.insert(0, "name".into());
            }
            cells.truncate(names.len());
            // A row of other kinds of value belongs to whatever follows the table.
            if *usual.get_or_insert_with(|| kinds(&cells)) != kinds(&cells) {
                break;
            }
            self.add_row(names.iter().zip(cells.into_iter().map(typed)).collect())?;
        }
        Ok(())
    }

    /// Goes to the line with every column's heading. It gives the fields from left to right, and where they begin.
    fn find_header(&mut self) -> Result<Option<(Vec<Value>, usize)>> {
        let mut columns = Vec::new();
        for (name, heading) in part(self.view, "columns") {
            columns.push((name, Vec::<String>::from_value(heading.clone())?));
        }
        let has_all = |line: &&str| {
            columns.iter().all(|(_, words)| words.first().is_some_and(|word| line.contains(word)))
        };
        let Some(place) = self.lines.iter().position(has_all) else { return Ok(None) };
        self.lines.drain(..place);
        // A heading may go on in the lines beneath.
        let height = columns.iter().map(|(_, words)| words.len()).max().unwrap_or(1);
        self.lines.drain(1..height.min(self.lines.len()));
        // A heading may also be part of a longer one, which has the first claim on its place.
        columns.sort_by_key(|(_, words)| std::cmp::Reverse(words[0].len()));
        let mut placed: Vec<(std::ops::Range<usize>, &Value)> = Vec::new();
        for (name, words) in &columns {
            let mut starts = self.lines[0].match_indices(&words[0]).map(|(start, _)| start);
            if let Some(start) = starts.find(|start| placed.iter().all(|(taken, _)| !taken.contains(start))) {
                placed.push((start..start + words[0].len(), name));
            }
        }
        placed.sort_by_key(|(span, _)| span.start);
        Ok(placed
            .first()
            .map(|(first, _)| (placed.iter().map(|(_, name)| (*name).clone()).collect(), first.start)))
    }

    fn with_evals(&self, mut row: Map) -> Result<Map> {
        for (name, expression) in part(self.view, "eval") {
            row.insert(name, evaluate(expression, &row)?);
        }
        Ok(row)
    }

    /// The parts of a row's key, unless it lacks one of them.
    fn key_of(&self, row: &Map) -> Result<Option<Vec<Value>>> {
        let names = Vec::<Value>::from_value(self.table.get("key").cloned().unwrap_or("name".into()))?;
        let value_of = |name: &Value| {
            // A key may be given by its column's heading.
            let by_heading = || part(self.view, "columns").find(|(_, heading)| *heading == name);
            row.get_key(name).or_else(|| row.get_key(by_heading()?.0)).cloned()
        };
        Ok(names.iter().map(value_of).collect())
    }

    /// A row that lacks the key has its fields merged into the table.
    fn add_row(&mut self, row: Map) -> Result<()> {
        let mut row = self.with_evals(row)?;
        let parts = self.key_of(&row)?.unwrap_or_default();
        if let Some(kept) = &self.filters {
            row = kept.iter().filter_map(|name| Some((name, row.get(name)?))).collect();
        }
        let (key, name) = match &parts[..] {
            [] => {
                self.items.extend(row);
                return Ok(());
            }
            [only] => (only.clone(), only.to_string()),
            several => (several.iter().collect(), tuple(several)),
        };
        if self.is_wanted(&key) {
            self.items.insert(name, row);
        }
        Ok(())
    }
}
