//! Whether a name is a slip of the fingers for another.

/// Shorter names are one letter away from too many honest words, as `host` is from `cost`.
const SHORTEST_FOR_ONE_EDIT: usize = 5;
const SHORTEST_FOR_TWO_EDITS: usize = 14;
/// By two edits, or by a plural.
const MOST_LETTERS_APART: usize = 2;

/// The name that `word` was most likely meant to be. `None` if it is one of `names`, or is like none.
///
/// It sees through letter case, separators, a plural, the order of words and two swapped letters. A longer name may
/// also have a letter missing, added or wrong. Names that end in different numbers, as `ipv4` and `ipv6` do, are not near.
pub fn miss<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = Spelling::of(word);
    let mut best: Option<(usize, &str)> = None;
    for name in names {
        if name == word {
            return None;
        }
        if let Some(distance) = typed.distance(name)
            && best.is_none_or(|(least, _)| distance < least)
        {
            best = Some((distance, name));
        }
    }
    best.map(|(_, name)| name)
}

/// As [`miss`], where the names are few and the word is meant to be of their kind. A short name may then have a letter
/// left out or typed twice too, as in `fil` and `cmdd`.
pub(crate) fn miss_of_short<'a>(word: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    if names.clone().any(|name| name == word) {
        return None;
    }
    let is_slip = |name: &&str| {
        let is_doubled = without_repeats(word) == without_repeats(name);
        is_within(1, word, name) && (word.len() < name.len() || is_doubled)
    };
    miss(word, names.clone()).or_else(|| names.into_iter().find(is_slip))
}

/// Without letter case and separators, so that `Dry-Run` and `dry_run` are one word.
pub fn fold(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether so many letters missing, added, wrong or swapped with a neighbour turn one text into the other.
pub fn is_within(edits: usize, a: &str, b: &str) -> bool {
    // Every argument of every state is asked this, so the plain cases are answered without the table.
    if edits == 0 {
        return a == b;
    }
    let differs_at_both_ends =
        a.chars().next() != b.chars().next() && a.chars().next_back() != b.chars().next_back();
    if edits == 1 && differs_at_both_ends && a.chars().nth(2).is_some() {
        return false;
    }
    a.chars().count().abs_diff(b.chars().count()) <= edits && strsim::osa_distance(a, b) <= edits
}

struct Spelling<'a> {
    text: &'a str,
    folded: String,
}

impl<'a> Spelling<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, folded: fold(text) }
    }

    /// A rank, lowest for the likeliest slip.
    fn distance(&self, name: &str) -> Option<usize> {
        // Most names are ruled out by their length, which costs no copy. An inventory asks this of every cell.
        let letters = name.chars().filter(|c| c.is_alphanumeric()).count();
        if letters.abs_diff(self.folded.chars().count()) > MOST_LETTERS_APART {
            return None;
        }
        let (typed, meant) = (&self.folded, &fold(name));
        if typed.is_empty() || final_number(typed) != final_number(meant) {
            return None;
        }
        if typed == meant {
            return Some(0);
        }
        if is_plural(typed, meant) || is_plural(meant, typed) {
            return Some(1);
        }
        let is_swap = is_within(1, typed, meant) && sorted_letters(typed) == sorted_letters(meant);
        if is_swap || (typed.len() == meant.len() && sorted_words(self.text) == sorted_words(name)) {
            return Some(2);
        }
        if meant.len() >= SHORTEST_FOR_ONE_EDIT && is_within(1, typed, meant) {
            return Some(3);
        }
        (meant.len() >= SHORTEST_FOR_TWO_EDITS && is_within(2, typed, meant)).then_some(4)
    }
}

fn final_number(text: &str) -> &str {
    &text[text.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
}

fn is_plural(many: &str, one: &str) -> bool {
    matches!(many.strip_prefix(one), Some("s" | "es"))
        || many.strip_suffix("ies").is_some_and(|stem| one.strip_suffix('y') == Some(stem))
}

fn without_repeats(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().collect();
    letters.dedup();
    letters
}

fn sorted_letters(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().collect();
    letters.sort_unstable();
    letters
}

fn sorted_words(text: &str) -> Vec<String> {
    let mut words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
    words.sort_unstable();
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_agree_with_the_distance_for_all_short_words() {
        let mut words = vec![String::new()];
        for at in 0..40 {
            words.extend(['a', 'b', 'é'].map(|letter| format!("{}{letter}", words[at])));
        }
        for (a, b) in words.iter().flat_map(|a| words.iter().map(move |b| (a, b))) {
            for edits in 0..3 {
                assert_eq!(is_within(edits, a, b), strsim::osa_distance(a, b) <= edits, "{a} {b}");
            }
        }
    }

    const NAMES: [&str; 8] =
        ["host", "port", "password", "runas", "ssh_port", "ipv6", "master_finger", "host_key_fingerprint"];

    #[test]
    fn a_slip_names_what_was_meant() {
        for (words, meant) in [
            ("Host HOST hosts hots _host", "host"),
            ("pasword passwrod passsword pass_word", "password"),
            ("run_as RunAs", "runas"),
            ("SSH-Port sshport port_ssh", "ssh_port"),
            ("master_fingre Master_Finger master-finger finger_master", "master_finger"),
            ("host_key_fingerprints hostkey_fingerprnt host_ky_fingerprnt", "host_key_fingerprint"),
        ] {
            for word in words.split(' ') {
                assert_eq!(miss(word, NAMES), Some(meant), "{word}");
            }
        }
    }

    #[test]
    fn a_known_name_and_an_honest_word_are_no_slips() {
        for word in
            NAMES.into_iter().chain(["cost", "sort", "post", "ipv4", "password2", "site", "", "-", "é"])
        {
            assert_eq!(miss(word, NAMES), None, "{word}");
        }
    }
}
