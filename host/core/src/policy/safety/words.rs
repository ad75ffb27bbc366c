//! The words that hold a change back, and the ways in which people get them wrong.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proxyhost_options::near::{self, fold};
use proxyhost_types::{Error, Map, Value};

use super::flags;

/// Each word, with the names that other tools have for it. Those are written as [`fold`] leaves them.
const WORDS: [(&str, &[&str]); 8] = [
    ("test", &["dryrun", "noop", "checkmode", "checkonly", "whatif", "testmode", "testonly", "testrun"]),
    ("commit", &["nocommit", "docommit"]),
    ("commit_in", &["commitafter"]),
    ("commit_at", &[]),
    (
        "revert_in",
        &[
            "revert",
            "revertafter",
            "reverttimer",
            "reverttimeout",
            "autorevert",
            "rollbackin",
            "rollbackafter",
        ],
    ),
    ("revert_at", &["rollbackat"]),
    ("replace", &[]),
    ("confirm", &[]),
];

/// Names that have honest uses too. They count only with a value that suits the word, and are looked at first.
const AMBIGUOUS: [(&str, &[&str]); 5] = [
    ("test", &["text", "dest", "rest", "best", "west", "nest", "tests", "testing", "istest"]),
    ("test", &["dry", "check", "commitcheck", "preview", "pretend", "simulate", "diffonly", "validateonly"]),
    ("commit", &["commits", "autocommit"]),
    ("commit_in", &["commitid", "commitdelay", "committime"]),
    (
        "revert_in",
        &[
            "revertid",
            "rollback",
            "autorollback",
            "confirmed",
            "confirmin",
            "confirmdelay",
            "confirmtimeout",
            "commitconfirm",
            "commitconfirmed",
            "committimer",
        ],
    ),
];

/// A shorter synonym is one edit away from too many other words, as `noop` is from `loop`.
const SHORTEST_FUZZY_SYNONYM: usize = 6;

/// A keyword that was meant to count, such as one that holds a change back, and that would not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub key: String,
    /// It equals `key` if the word is spelt well, and the function does not take it.
    pub meant: String,
    /// Whether the key could hardly be meant as anything else.
    pub is_certain: bool,
}

impl Slip {
    /// For a keyword that is no parameter of its function. `test` itself is never a slip: it has rules of its own.
    pub fn of(key: &str, value: &Value) -> Option<Self> {
        if key == "test" || key.starts_with("__pub_") {
            return None;
        }
        let slip =
            |meant: &str, is_certain| Self { key: key.to_owned(), meant: meant.to_owned(), is_certain };
        if let Some((word, _)) = WORDS.iter().find(|(word, _)| *word == key) {
            return if holds_back(word, value) { Some(slip(word, false)) } else { None };
        }
        let folded = fold(key);
        if let Some((word, _)) = AMBIGUOUS.iter().find(|(_, names)| names.contains(&&*folded)) {
            return if suits(word, value) { Some(slip(word, false)) } else { None };
        }
        nearest(&folded).map(|word| slip(word, true))
    }

    /// The slips among keywords that are no parameters of their function.
    pub fn among(keywords: &Map) -> Vec<Self> {
        keywords.iter().filter_map(|(key, value)| Self::of(key.as_str()?, value)).collect()
    }

    pub fn refusal(&self, function: &str) -> Error {
        let Self { key, meant, .. } = self;
        Error::invocation(match meant.as_str() {
            "confirm" if key == meant => {
                format!("'{key}' is not an argument of {function}; did you mean 'revert_in'?")
            }
            _ if key == meant => format!("'{key}' is not an argument of {function}, which would not obey it"),
            _ => format!("'{key}' is not an argument of {function}; did you mean '{meant}'?"),
        })
    }
}

/// Whether this is one of the words, spelt well.
pub fn is_word(key: &str) -> bool {
    WORDS.iter().any(|(word, _)| *word == key)
}

/// Whether this is one of the words, however it is spelt.
pub(super) fn is_like_word(text: &str) -> bool {
    let folded = fold(text);
    !AMBIGUOUS.iter().any(|(_, names)| names.contains(&&*folded)) && nearest(&folded).is_some()
}

/// The look-alikes of safety words that Python code names as keys or keywords, and so has a use for.
pub(super) fn named_in(code: &str) -> BTreeSet<String> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let mut named = BTreeSet::new();
    for piece in code.split_inclusive(|c| !is_in_name(c)) {
        if let Some(name) = piece.strip_suffix(['"', '\'', '=', ':'])
            && is_like_word(name)
        {
            named.insert(name.to_owned());
        }
    }
    named
}

/// The word that is at most one edit or one transposition away, by its own name or by a synonym.
fn nearest(folded: &str) -> Option<&'static str> {
    static FOLDED: LazyLock<Vec<String>> =
        LazyLock::new(|| WORDS.iter().map(|(word, _)| fold(word)).collect());
    for edits in [0, 1] {
        let is_near = |name: &str| near::is_within(edits, name, folded);
        for ((word, synonyms), own_name) in WORDS.iter().zip(&*FOLDED) {
            let mut usable =
                synonyms.iter().filter(|name| edits == 0 || name.len() >= SHORTEST_FUZZY_SYNONYM);
            if is_near(own_name) || usable.any(|name| is_near(name)) {
                return Some(word);
            }
        }
    }
    None
}

/// Whether the word asks for anything with this value. `commit=True` does not, and `commit=9f3c2a1` is data.
fn holds_back(word: &str, value: &Value) -> bool {
    match word {
        "commit" | "replace" => flags::resembles(value) && flags::meaning(value) != Some(true),
        _ => value.is_truthy(),
    }
}

/// Whether the value is of the kind that the word takes.
fn suits(word: &str, value: &Value) -> bool {
    const LONGEST_TIME: usize = "10:30 pm".len();
    if !word.ends_with("_in") {
        return flags::resembles(value);
    }
    match value {
        Value::Bool(on) => *on,
        Value::Int(_) | Value::Float(_) => true,
        Value::Str(text) => text.len() <= LONGEST_TIME && text.starts_with(|c: char| c.is_ascii_digit()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meant(key: &str, value: impl Into<Value>) -> Option<String> {
        Slip::of(key, &value.into()).map(|slip| slip.meant)
    }

    #[test]
    fn a_near_miss_names_its_word() {
        for (keys, word) in [
            (
                "Test TEST tset tets tes ttest tesr _test dry_run dry-run DryRun dry_rnu noop check_mode",
                "test",
            ),
            ("revert revertin revert-in Revert_In revrt_in revert_ni rollback_in", "revert_in"),
            ("revertat revert_ta", "revert_at"),
            ("comit commmit Commit no_commit", "commit"),
            ("commitin comit_in", "commit_in"),
            ("repalce replac", "replace"),
        ] {
            for key in keys.split(' ') {
                assert_eq!(meant(key, "anything").as_deref(), Some(word), "{key}");
            }
        }
    }

    #[test]
    fn an_ordinary_name_counts_only_with_a_value_that_suits_the_word() {
        for key in ["host", "comment", "timeout", "reload", "loop", "check_cmd", "test_name", "__pub_tgt", ""]
        {
            assert_eq!(meant(key, true).as_deref(), None, "{key}");
        }
        for key in ["text", "dest", "commit", "commit_id", "replace", "rollback"] {
            assert_eq!(meant(key, "c0ffee").as_deref(), None, "{key}");
        }
        assert_eq!(meant("text", true).as_deref(), Some("test"));
        assert_eq!(meant("commit", false).as_deref(), Some("commit"));
        assert_eq!(meant("rollback", "5m").as_deref(), Some("revert_in"));
    }

    #[test]
    fn python_names_a_word_as_a_key_or_a_keyword() {
        let named = named_in("def revert(*, noop=False, **kw):  # no tset\n    return kw.get('dry-run')");
        assert_eq!(Vec::from_iter(named), ["dry-run", "noop"]);
    }
}
