//! Quoting for the commands that a device runs, and for those that a message suggests.

/// One word for a POSIX shell.
pub(super) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
