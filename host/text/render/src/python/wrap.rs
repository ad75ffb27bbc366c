//! Python's `textwrap`.

/// The lines of one paragraph, each at most `width` characters long unless a word may not be broken.
pub fn wrap(
    text: &str,
    width: usize,
    break_words: bool,
    break_hyphens: bool,
) -> impl Iterator<Item = String> {
    let width = width.max(1);
    let mut rest = text;
    let mut is_first = true;
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            if !std::mem::take(&mut is_first) {
                rest = rest.trim_ascii_start();
            }
            let (line, after) = rest.split_at(line_end(rest, width, break_words, break_hyphens));
            rest = after;
            if !line.trim_ascii().is_empty() {
                return Some(line.trim_ascii_end().to_owned());
            }
        }
        None
    })
}

fn line_end(text: &str, width: usize, break_words: bool, break_hyphens: bool) -> usize {
    let after = |start: usize, count| {
        text[start..].char_indices().nth(count).map_or(text.len(), |(at, _)| start + at)
    };
    let is_gap = |at: &usize| text.is_char_boundary(*at) && may_break(text, *at, break_hyphens);
    let edge = after(0, width);
    let last = (1..=edge).rev().find(is_gap).unwrap_or(0);
    if !break_words {
        return if last > 0 { last } else { (edge..=text.len()).find(is_gap).unwrap_or(text.len()) };
    }
    // A word that would not fit on a line of its own starts on this one.
    if last == edge || (last + 1..=after(last, width)).any(|at| is_gap(&at)) {
        return last;
    }
    let hyphen = text[last..edge].rfind('-').filter(|at| break_hyphens && *at > 0);
    hyphen.map_or(edge, |at| last + at + 1)
}

/// Between a word and white space, and after the hyphen of a compound word.
fn may_break(text: &str, at: usize, break_hyphens: bool) -> bool {
    let (before, after) = text.split_at(at);
    let is_blank = |c: char| c.is_ascii_whitespace();
    let two_letters = |chars: &mut dyn Iterator<Item = char>| {
        let next: Vec<_> = chars.take(3).collect();
        matches!(next[..], [a, '-', b] | [a, b, ..] if a.is_alphabetic() && b.is_alphabetic())
    };
    after.is_empty()
        || before.ends_with(is_blank) != after.starts_with(is_blank)
        || (break_hyphens
            && before.strip_suffix('-').is_some_and(|stem| two_letters(&mut stem.chars().rev()))
            && two_letters(&mut after.chars()))
}
