//! A CSV inventory, as spreadsheets save it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use proxyhost_types::Value;

use super::header::{self, Header, records, unpad};
use super::{Entry, Row, names, typing};
use crate::credential::is_credential;

/// A record that is not blank, with its line and its text.
struct Line<'a> {
    number: usize,
    raw: &'a str,
    cells: StringRecord,
}

impl Line<'_> {
    fn cell(&self, index: impl Into<Option<usize>>) -> &str {
        index.into().and_then(|index| self.cells.get(index)).map_or("", unpad)
    }

    fn refuse(&self, header: &Header, why: &str) -> Row {
        Row::new(self.number, self.cell(header.id), header.id_key, Err(why.to_owned()))
    }
}

pub fn has_header(text: &str) -> bool {
    Header::find(text).is_some_and(|header| header.proxytype.is_some())
}

/// `notes` gets one, with its line, for each comment that would be a device if an id could start with `#`.
pub fn rows(text: &str, notes: &mut Vec<(usize, String)>) -> Result<Vec<Row>> {
    let header = Header::find(text).context(
        "found no header row; it needs a column 'proxytype' and one such as 'id', 'name' or 'hostname', parted by \
         commas, semicolons, tabs or bars",
    )?;
    let mut seen = HashSet::new();
    if let Some(twice) = header.columns.iter().find(|path| *path != &[""] && !seen.insert(*path)) {
        bail!("line {}: there are two columns named '{}'", header.line, twice.join("."));
    }
    let (above, below) = text.split_at(header.offset);
    let below = lines(below, header.line, header.delimiter)?;
    let below = below.get(1..).unwrap_or_default();
    let lists = columns_with_lists(&header, below);

    let mut rows = Vec::new();
    let proxytypes: HashSet<_> = below.iter().map(|line| line.cell(header.proxytype)).collect();
    for line in lines(above, 1, header.delimiter)? {
        // Sorting a sheet together with its header leaves devices above it.
        let proxytype = line.cell(header.proxytype);
        let is_device = !proxytype.is_empty() && proxytypes.contains(proxytype);
        if is_device && !line.raw.starts_with('#') {
            rows.push(line.refuse(&header, "the row stands above the header"));
        }
    }
    for line in below {
        if line.raw.trim().contains('\n') && line.raw.matches('"').count() % 2 == 1 {
            let why = "a quote is not closed, so this row and those that it runs into are left out";
            rows.push(Row::new(line.number, "", header.id_key, Err(why.to_owned())));
        } else if line.raw.starts_with('#') {
            rows.extend(doubtful_comment(&header, line, notes));
        } else if !is_header(&header, line)? {
            // A row that was not split at all has its password in its first cell.
            let id = if line.cells.len() > 1 { line.cell(header.id) } else { "" };
            rows.push(Row::new(line.number, id, header.id_key, entry(&header, &lists, &line.cells)));
        }
    }
    Ok(rows)
}

fn lines(text: &str, first: usize, delimiter: u8) -> Result<Vec<Line<'_>>> {
    let mut records = records(text, delimiter);
    let mut lines = Vec::new();
    while let Some(cells) = records.next() {
        let cells = cells?;
        let Some(start) = cells.position() else { continue };
        let raw =
            text.get(start.byte() as usize..records.reader().position().byte() as usize).unwrap_or_default();
        // A record's position is that of the blank lines before it.
        let number = first + start.line() as usize - 1 + raw.bytes().take_while(|c| *c == b'\n').count();
        if cells.iter().any(|cell| !unpad(cell).is_empty()) {
            // A tab may be the delimiter after an empty first cell.
            lines.push(Line { number, raw: raw.trim_start_matches(['\n', ' ']), cells });
        }
    }
    Ok(lines)
}

/// Joined files repeat their header. Under a different one, every later row would be misread.
fn is_header(header: &Header, line: &Line) -> Result<bool> {
    let may_be_header = line.cells.iter().any(|cell| cell.to_ascii_lowercase().contains("proxy"));
    if !may_be_header {
        return Ok(false);
    }
    let columns = header::columns(&line.cells);
    if names::find_id(&columns).is_none() || !columns.iter().any(|path| names::is_proxytype(path)) {
        return Ok(false);
    }
    ensure!(
        columns.iter().zip(&header.columns).all(|(own, first)| own == first),
        "line {}: this header differs from the one at line {}; give all rows the same columns",
        line.number,
        header.line
    );
    Ok(true)
}

/// A row that starts with `#` is a comment, unless it may be a device whose first cell does, as a password can.
fn doubtful_comment(header: &Header, line: &Line, notes: &mut Vec<(usize, String)>) -> Option<Row> {
    let (id, proxytype) = (line.cell(header.id), line.cell(header.proxytype));
    let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    if id.is_empty() || !is_word(proxytype) || proxytype.starts_with('#') {
        return None;
    }
    if id.starts_with('#') {
        if header.id == 0 && is_word(id) {
            notes.push((line.number, format!("'{id:.64}' is taken for a comment; write '# ' to say so")));
        }
        return None;
    }
    let why = "the row starts with '#'; put that cell in quotes to load the row, or a '#' before its id as well to \
               leave it out";
    Some(line.refuse(header, why))
}

fn columns_with_lists(header: &Header, lines: &[Line]) -> HashSet<usize> {
    let mut columns = HashSet::new();
    for line in lines.iter().filter(|line| !line.raw.starts_with('#')) {
        for (index, (cell, path)) in line.cells.iter().map(unpad).zip(&header.columns).enumerate() {
            if cell.starts_with('[')
                && !columns.contains(&index)
                && matches!(typing::cell(path, cell), Ok(Value::List(_)))
            {
                columns.insert(index);
            }
        }
    }
    columns
}

fn entry(header: &Header, lists: &HashSet<usize>, record: &StringRecord) -> Result<Entry, String> {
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
        if path == &[""] || (index == header.id && names::is_only_id(header.id_key)) {
            continue;
        }
        if lists.contains(&index) && typing::is_label(unpad(cell)) {
            let column = path.join(".");
            return Err(format!(
                "'{column}' may be text or, as in other rows, a list; write a list of one as ['a']"
            ));
        }
        let keeps_spaces =
            !header.padded && cell != unpad(cell) && path.last().is_some_and(|key| is_credential(key));
        entry.set(path, typing::cell(path, if keeps_spaces { cell } else { unpad(cell) })?)?;
    }
    Entry::default().under(vec![entry], header.id_key)
}
