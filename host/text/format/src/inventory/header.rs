//! The header of a CSV inventory, which gives its delimiter and its columns.

use csv::{ReaderBuilder, StringRecord};

use super::names;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_LINES: usize = 100;

pub struct Header {
    pub delimiter: u8,
    /// From 1.
    pub line: usize,
    pub offset: usize,
    /// The name of a column without one is empty.
    pub columns: Vec<Vec<String>>,
    pub id: usize,
    pub id_key: &'static str,
    pub proxytype: Option<usize>,
    /// Whether the file lines its cells up with spaces.
    pub padded: bool,
}

pub fn records(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

/// Also takes off the quotes that CSV does not see, because a space stands before them.
pub fn unpad(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
    if !cell.starts_with(' ') {
        return trimmed;
    }
    trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(trimmed)
}

pub fn columns(names: &StringRecord) -> Vec<Vec<String>> {
    // A sign may lead a name: an arrow that shows the sorting, or the mark of a file that was appended.
    let is_sign = |c: char| !c.is_ascii() && !c.is_alphanumeric();
    names.iter().map(|name| names::column_path(unpad(name.trim_start_matches(is_sign)))).collect()
}

impl Header {
    /// The first line that names a device's id and proxytype; else the first with an `id`.
    pub fn find(text: &str) -> Option<Self> {
        let mut best: Option<(u8, Self)> = None;
        let mut offset = 0;
        for (row, line) in text.split_inclusive('\n').take(MAX_TITLE_LINES).zip(1..) {
            for header in
                DELIMITERS.into_iter().filter_map(|delimiter| Self::read(text, offset, line, delimiter))
            {
                let rank = match header.proxytype {
                    Some(_) if !row.starts_with('#') || header.columns[0] == ["#"] => return Some(header),
                    // Some write the header itself as a comment.
                    Some(_) => 2,
                    None if header.id_key == "id" => 1,
                    None => continue,
                };
                if best.as_ref().is_none_or(|(found, _)| rank > *found) {
                    best = Some((rank, header));
                }
            }
            offset += row.len();
        }
        best.map(|(_, header)| header)
    }

    fn read(text: &str, offset: usize, line: usize, delimiter: u8) -> Option<Self> {
        const MAX_BYTES: usize = 64 << 10;
        // A name in quotes may hold a line break, but an open quote must not cost a pass over the whole file.
        let text = &text[offset..text.floor_char_boundary(offset + MAX_BYTES)];
        if text.starts_with('\n') {
            return None;
        }
        let names = records(text, delimiter).next()?.ok().filter(|names| names.len() > 1)?;
        let columns = columns(&names);
        let (id, id_key) = names::find_id(&columns)?;
        let proxytype = columns.iter().position(|path| names::is_proxytype(path));
        let padded = names.iter().any(|name| name != name.trim());
        Some(Self { delimiter, line, offset, columns, id, id_key, proxytype, padded })
    }
}
