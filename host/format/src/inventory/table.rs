//! A CSV inventory, as spreadsheets save it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use csv::{ReaderBuilder, StringRecord};

use super::{Entry, Row, typing};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_LINES: usize = 100;

struct Header {
    delimiter: u8,
    /// From 1.
    line: usize,
    offset: usize,
    /// The name of a column without one is empty.
    columns: Vec<Vec<String>>,
    id: usize,
    /// Whether the file lines its cells up with spaces.
    padded: bool,
}

fn records(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

/// Also takes off the quotes that CSV does not see, because a space stands before them.
fn unpad(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
    let unquoted = trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

/// The first line with a cell `id` and others beside it.
fn header(text: &str) -> Option<Header> {
    let mut offset = 0;
    text.split_inclusive('\n').take(MAX_TITLE_LINES).zip(1..).find_map(|(row, line)| {
        let start = offset;
        offset += row.len();
        DELIMITERS.into_iter().find_map(|delimiter| {
            let names = records(row, delimiter).next()?.ok()?;
            let columns: Vec<_> = names.iter().map(|name| typing::key_path(unpad(name))).collect();
            let id = columns.iter().position(|path| path == &["id"]).filter(|_| columns.len() > 1)?;
            let padded = names.iter().any(|name| name != name.trim());
            Some(Header { delimiter, line, offset: start, columns, id, padded })
        })
    })
}

pub fn has_header(text: &str) -> bool {
    header(text).is_some_and(|header| header.columns.iter().any(|path| path == &["proxytype"]))
}

pub fn rows(text: &str) -> Result<Vec<Row>> {
    let header = header(text).context(
        "found no header row; it needs the columns 'id' and 'proxytype', parted by commas, semicolons, tabs or bars",
    )?;
    let mut seen = HashSet::new();
    if let Some(twice) = header.columns.iter().find(|path| *path != &[""] && !seen.insert(*path)) {
        bail!("line {}: there are two columns named '{}'", header.line, twice.join("."));
    }
    let body = &text[header.offset..];
    let mut records = records(body, header.delimiter);
    let mut rows = Vec::new();
    while let Some(record) = records.next() {
        let record = record?;
        let Some(start) = record.position() else { continue };
        let raw =
            body.get(start.byte() as usize..records.reader().position().byte() as usize).unwrap_or_default();
        // A record's position is that of the blank lines before it.
        let line = header.line + start.line() as usize - 1 + raw.bytes().take_while(|c| *c == b'\n').count();
        let id = unpad(record.get(header.id).unwrap_or_default());
        let is_header = id.eq_ignore_ascii_case("id")
            && record.iter().zip(&header.columns).all(|(name, path)| typing::key_path(unpad(name)) == *path);
        if raw.trim().contains('\n') && raw.matches('"').count() % 2 == 1 {
            let why = "a quote is not closed, so this row and those that it runs into are left out";
            rows.push(Row { line, id: String::new(), entry: Err(why.to_owned()) });
        } else if !is_header
            && !raw.trim_start().starts_with('#')
            && record.iter().any(|cell| !unpad(cell).is_empty())
        {
            // A row that was not split at all has its password in its first cell.
            let id = if record.len() > 1 { id } else { "" };
            rows.push(Row { line, id: id.to_owned(), entry: entry(&header, &record) });
        }
    }
    Ok(rows)
}

fn entry(header: &Header, record: &StringRecord) -> Result<Entry, String> {
    let delimiter = char::from(header.delimiter);
    if record.len() == 1 {
        return Err(format!("the row has no {delimiter:?}, which parts the header's columns"));
    }
    let mut entry = Entry::default();
    for (index, cell) in record.iter().enumerate().filter(|(_, cell)| !unpad(cell).is_empty()) {
        let Some(path) = header.columns.get(index) else {
            return Err(format!(
                "the row has more cells than the header; quote a cell that holds {delimiter:?}"
            ));
        };
        // A column without a name is a data frame's row numbers, or somebody's notes.
        if index != header.id && path != &[""] {
            let keep_spaces = !header.padded && path.last().is_some_and(|key| typing::is_secret(key));
            entry.set(path, typing::cell(path, if keep_spaces { cell } else { unpad(cell) }))?;
        }
    }
    Ok(entry)
}
