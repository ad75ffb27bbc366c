//! The plain texts that every match of a pattern has in it.

use crate::clue::EDGE;

/// For a pattern that is anchored at the start. It reads only as far as the pattern is simple.
pub fn pieces(pattern: &str) -> Vec<String> {
    // An alternative needs none of the other's text, and a flag may change what a letter means.
    if pattern.contains('|') || pattern.contains("(?") {
        return Vec::new();
    }
    let (mut pieces, mut piece) = (Vec::new(), String::from(EDGE));
    let mut chars = pattern.strip_prefix('^').unwrap_or(pattern).chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some(escaped @ ('.' | '-')) => piece.push(escaped),
                Some('d' | 'w' | 's') => pieces.push(std::mem::take(&mut piece)),
                _ => break,
            },
            '*' | '?' => {
                piece.pop();
                pieces.push(std::mem::take(&mut piece));
            }
            '{' => {
                piece.pop();
                break;
            }
            '(' | '[' => break,
            '.' | '+' | '^' | '$' => pieces.push(std::mem::take(&mut piece)),
            plain => piece.push(plain),
        }
    }
    pieces.push(piece);
    pieces.retain(|piece| !piece.trim_matches(EDGE).is_empty());
    pieces
}
