//! The table of associations that `ntpq -p` prints.

use proxyhost_sdk::{Result, Value};

use crate::model::NtpStats;
use crate::scan::{self, expected};
use crate::{Device, ask, odd};

/// What is said if the daemon does not run, or has no server.
const OFF: &[&str] = &["connection refused", "ntp is disabled", "no association"];
/// The marks that say what a peer is used for. A row's first column holds one, or a space.
const TALLIES: [char; 7] = ['*', '+', '-', '#', '.', 'x', 'o'];

pub fn associations(device: &mut dyn Device, command: &str) -> Result<Value> {
    match ask::unless(OFF, ask::text(device, command))? {
        Some(reply) => reply.read(|text| table(text)).map(Value::from),
        None => Ok(Value::List(Vec::new())),
    }
}

fn table(text: &str) -> Result<Vec<NtpStats>> {
    let mut lines = scan::lines(text);
    let Some(header) = lines.find(|line| scan::first_word(line) == "remote") else {
        let said = text.to_ascii_lowercase();
        let is_off = said.trim().is_empty() || OFF.iter().any(|phrase| said.contains(phrase));
        return if is_off { Ok(Vec::new()) } else { Err(expected("a table of associations", text)) };
    };
    let columns = scan::words(header);
    let (mut rows, mut long_name) = (Vec::new(), "");
    for line in lines.filter(|line| !line.starts_with('=')) {
        // A name that does not fit its column has a line to itself.
        if scan::words(line).len() == 1 {
            long_name = line;
            continue;
        }
        let is_continued = line.starts_with("  ") && !long_name.is_empty();
        rows.push(row(&columns, &if is_continued { format!("{long_name}{line}") } else { line.into() }));
        long_name = "";
    }
    odd::rows(rows)
}

/// Releases differ in their columns. They are counted from the right, since a reference ID may hold a space.
fn row(columns: &[&str], line: &str) -> Result<NtpStats> {
    let words = scan::words(line.strip_prefix(TALLIES).unwrap_or(line));
    let Some(surplus) = words.len().checked_sub(columns.len().max(2)) else {
        return Err(expected("an association", line));
    };
    let cell = |name| columns.iter().position(|column| *column == name).map_or("", |at| words[at + surplus]);
    let number = |name| scan::number_or_unknown(cell(name));
    let milliseconds = |name| scan::float_or_unknown(cell(name));
    Ok(NtpStats {
        remote: words[0].into(),
        referenceid: words[1..=1 + surplus].join(" "),
        synchronized: line.starts_with(['*', 'o']),
        stratum: number("st"),
        r#type: cell("t").into(),
        when: cell("when").into(),
        hostpoll: number("poll"),
        reachability: number("reach"),
        delay: milliseconds("delay"),
        offset: milliseconds("offset"),
        jitter: milliseconds("jitter"),
    })
}
