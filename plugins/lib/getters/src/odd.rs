//! What cannot be read spoils only itself: one value, or at most its row, and never the table.

use proxyhost_sdk::{Code, Error, Result};

/// The value, or what NAPALM gives for an unknown one: -1, -1.0 or empty text.
pub fn value<T>(read: Result<T>, unknown: T) -> T {
    read.unwrap_or_else(|error| {
        report("A value is given as unknown", &error);
        unknown
    })
}

/// The rows that can be read. If there are rows and none can be read, the output is of another kind, and that is an
/// error rather than an empty table.
pub fn rows<T>(read: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut kept, mut first_error, mut left_out) = (Vec::new(), None, 0);
    for row in read {
        match row {
            Ok(row) => kept.push(row),
            Err(error) => {
                left_out += 1;
                first_error.get_or_insert(error);
            }
        }
    }
    match first_error {
        Some(error) if kept.is_empty() => return Err(error),
        Some(error) => report(&format!("A table is given without {left_out} of its rows"), &error),
        None => {}
    }
    Ok(kept)
}

/// As [`rows`], for one part of a table, such as a VRF. Its only row may be the odd one, and the other parts stay.
pub fn part<T>(read: impl IntoIterator<Item = Result<T>>) -> Vec<T> {
    rows(read).unwrap_or_else(|error| {
        report("A table is given without one of its parts", &error);
        Vec::new()
    })
}

/// For a request about one row that the device has listed. A refusal is that row's own error, for [`rows`]. Any
/// other error, such as a lost connection, ends the getter.
pub fn of_row<T>(asked: Result<T>) -> Result<Result<T>> {
    match asked {
        Err(error) if error.code != Code::Execution => Err(error),
        outcome => Ok(outcome),
    }
}

fn report(loss: &str, error: &Error) {
    // Tests run this crate with no host, and so with no log.
    if cfg!(target_family = "wasm") {
        proxyhost_sdk::log::warning(format!("{loss}: {error}"));
    }
}
