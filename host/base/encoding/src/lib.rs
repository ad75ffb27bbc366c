//! The one place where a file's bytes become text.
//!
//! A byte order mark gives the encoding, and without one it is UTF-8. Nothing is guessed and nothing is replaced,
//! since either would silently change a password.

use std::{fmt, io};

use encoding_rs::{DecoderResult, UTF_8};

/// Where the bytes stop being text. The caller names the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotText {
    /// From 1.
    pub line: usize,
}

impl NotText {
    /// The fault that follows the text `before`.
    pub fn after(before: &str) -> Self {
        Self { line: before.split('\n').count() }
    }
}

impl fmt::Display for NotText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not UTF-8 text; save the file as UTF-8", self.line)
    }
}

impl std::error::Error for NotText {}

impl From<NotText> for io::Error {
    fn from(error: NotText) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The text, without its byte order mark and otherwise unchanged.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let mut decoder = UTF_8.new_decoder();
    let mut text = String::with_capacity(bytes.len());
    let mut rest = bytes;
    loop {
        let (result, read) = decoder.decode_to_string_without_replacement(rest, &mut text, true);
        rest = &rest[read..];
        match result {
            DecoderResult::InputEmpty => return Ok(text),
            // The decoder stops unless there is room for a whole character.
            DecoderResult::OutputFull => text.reserve(rest.len() + 16),
            DecoderResult::Malformed(..) => return Err(NotText::after(&text)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_gives_the_encoding() {
        for text in ["", "a", "Zürich\r\n東京 😀\0\n", &"東".repeat(1000)] {
            let marked = format!("\u{feff}{text}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).as_deref(), Ok(text));
            }
        }
    }

    #[test]
    fn other_bytes_are_refused_with_their_line() {
        assert_eq!(decode(b"\xef\xbf\xbd\n\nZ\xfcrich\n"), Err(NotText { line: 3 }));
        assert_eq!(decode(b"a\n\xe6\x9d"), Err(NotText { line: 2 }));
        assert_eq!(decode(b"\xff\xfea\0\n\0\0\xd8b\0"), Err(NotText { line: 2 }));
        assert_eq!(decode(b"\xff\xfea\0b"), Err(NotText { line: 1 }));
    }
}
