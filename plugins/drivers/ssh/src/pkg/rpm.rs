//! RPM's order of versions. Older releases of rpm have no command that tells it.

use std::cmp::Ordering;

/// The pieces of a version, in the order in which their kinds sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    /// Its length and digits, without leading zeros.
    Number(usize, &'a str),
}

/// As in Salt, a release counts only if both versions have one.
pub fn compare(a: &str, b: &str) -> Ordering {
    let ((a_epoch, a, a_release), (b_epoch, b, b_release)) = (parts(a), parts(b));
    let releases = a_release.zip(b_release).map_or(Ordering::Equal, |(a, b)| pieces(a).cmp(&pieces(b)));
    pieces(a_epoch).cmp(&pieces(b_epoch)).then(pieces(a).cmp(&pieces(b))).then(releases)
}

/// Epoch, version and release.
fn parts(text: &str) -> (&str, &str, Option<&str>) {
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    match rest.rsplit_once('-') {
        Some((version, release)) => (epoch, version, Some(release)),
        None => (epoch, rest, None),
    }
}

fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = |belongs: fn(&char) -> bool| text.find(|c| !belongs(&c)).unwrap_or(text.len());
        let length = run(char::is_ascii_digit).max(run(char::is_ascii_alphabetic)).max(first.len_utf8());
        let (piece, rest) = text.split_at(length);
        let digits = piece.trim_start_matches('0');
        match first {
            '~' => pieces.push(Piece::Tilde),
            '^' => pieces.push(Piece::Caret),
            '0'..='9' => pieces.push(Piece::Number(digits.len(), digits)),
            'a'..='z' | 'A'..='Z' => pieces.push(Piece::Letters(piece)),
            // Any other sign only separates.
            _ => {}
        }
        text = rest;
    }
    pieces.push(Piece::End);
    pieces
}
