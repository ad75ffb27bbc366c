//! Finds the secrets in one direction of a terminal's stream, however the stream is cut or wrapped.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

const MASK: &[u8] = b"********";
/// How much that has been given out is kept, since a secret may go on from it.
const CONTEXT: usize = 1 << 10;
/// A shorter piece of a secret is too likely to be something else.
const SHORTEST_PIECE: usize = 3;
/// A shorter answer is a yes or a no.
const SHORTEST_LEARNT: usize = 4;
const MAX_LEARNT: usize = 16;

/// The first group of each is a secret of a config, or may hold one. They are English, and no vendor's own.
const IN_CONFIGS: [&str; 4] = [
    r"(?im)(?:^|[ _-])(?:password|passwd|passphrase|secret|community|key|key-string|keystring|psk|md5|sha\d*|ciphertext|cipher|hash|phash|auth|priv|authentication text)(?:[ \t]+|[:=][ \t]*)([^\s:].*)$",
    r"(?im)^[ \t]*snmp(?:-server|-agent)? (?:host|target-host) \S+ (.+)$",
    r"(\$(?:\d{1,2}|[a-z]|sha\d+)\$\S+)",
    r"(?m)^[ \t]*([A-Za-z0-9+/]{60,}={0,2})[ \t]*$",
];
/// After one of those words, these start a sentence or a setting's name, as in `Press any key to continue`.
const HARMLESS: [&str; 12] = [
    "to",
    "for",
    "is",
    "has",
    "was",
    "will",
    "must",
    "required",
    "expired",
    "incorrect",
    "chain",
    "generate",
];

fn compile(pattern: &str) -> Option<Regex> {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder().syntax(syntax).configure(Regex::config().utf8_empty(false)).build(pattern).ok()
}

static CONFIG_PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| IN_CONFIGS.into_iter().filter_map(compile).collect());
static QUESTION: LazyLock<Option<Regex>> =
    LazyLock::new(|| compile(r"(?i)(?:pass(?:word|phrase|code)|secret|\bkey\b)[^:\n]{0,60}:[ \t]*\z"));

/// The credentials of the settings, and the answers that were typed to questions for a password.
#[derive(Default)]
pub(super) struct Secrets {
    all: Vec<Vec<u8>>,
    learnt: usize,
}

impl Secrets {
    pub fn add(&mut self, text: &str) {
        let latin_1: Option<Vec<u8>> = text.chars().map(|it| u8::try_from(it).ok()).collect();
        for spelling in latin_1.into_iter().chain([text.as_bytes().to_vec()]) {
            self.keep(&spelling);
        }
    }

    /// The oldest answer makes way for a new one.
    pub fn learn(&mut self, answer: &[u8]) {
        if answer.len() < SHORTEST_LEARNT || !self.keep(answer) {
            return;
        }
        self.learnt += 1;
        if self.learnt > MAX_LEARNT {
            self.all.remove(self.all.len() - self.learnt);
            self.learnt -= 1;
        }
    }

    fn keep(&mut self, secret: &[u8]) -> bool {
        let secret = Letters::of(&secret[..secret.len().min(CONTEXT)]).bytes;
        let is_new = !secret.is_empty() && !self.all.contains(&secret);
        self.all.extend(is_new.then_some(secret));
        is_new
    }
}

/// A stream without what a terminal may put inside an echo: spaces, line ends, controls and escape sequences.
struct Letters {
    bytes: Vec<u8>,
    /// Where each is in the stream.
    places: Vec<usize>,
}

impl Letters {
    fn of(stream: &[u8]) -> Self {
        Self::keeping(stream, |byte| byte > b' ' && byte != 0x7f)
    }

    /// The same with its spaces and line feeds, so that it has words and lines.
    fn with_layout(stream: &[u8]) -> Self {
        Self::keeping(stream, |byte| !byte.is_ascii_control() || matches!(byte, b'\n' | b'\t'))
    }

    fn keeping(stream: &[u8], is_kept: impl Fn(u8) -> bool) -> Self {
        let mut letters = Self { bytes: Vec::new(), places: Vec::new() };
        let mut place = 0;
        while let Some(&byte) = stream.get(place) {
            if stream[place..].starts_with(b"\x1b[") {
                place += 2 + stream[place + 2..].iter().take_while(|it| (b' '..=b'?').contains(it)).count();
            } else if is_kept(byte) {
                letters.bytes.push(byte);
                letters.places.push(place);
            }
            place += 1;
        }
        letters
    }

    /// The part of the stream that holds these letters. There is at least one.
    fn span(&self, letters: Range<usize>) -> Range<usize> {
        self.places[letters.start]..self.places[letters.end - 1] + 1
    }
}

#[derive(Default)]
pub(super) struct Masker {
    stream: Vec<u8>,
    /// How much of the stream has been given out.
    given: usize,
    /// The secrets that have just been typed. Any piece of one is masked, as a log message may cut into its echo.
    echoing: Vec<Vec<u8>>,
    /// The first letter of an answer that most devices do not echo. Masking pieces of it in a banner would only
    /// give them away.
    doubted_echo: Option<u8>,
    /// Whether what was last given out ended in a mask.
    is_in_mask: bool,
}

impl Masker {
    /// Gives how much is waiting for [`Self::take`].
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        self.stream.extend_from_slice(bytes);
        self.stream.len() - self.given
    }

    pub fn ends_in_question_for_secret(&self) -> bool {
        let end = Letters::with_layout(&self.stream[self.stream.len().saturating_sub(CONTEXT)..]);
        QUESTION.as_ref().is_some_and(|question| question.is_match(&end.bytes))
    }

    pub fn expect_echo_of(&mut self, keys: &[u8], secrets: &Secrets) {
        let typed = Letters::of(keys).bytes;
        let is_typed = |secret: &&Vec<u8>| typed.windows(secret.len()).any(|window| window == *secret);
        self.echoing = secrets.all.iter().filter(is_typed).cloned().collect();
        self.doubted_echo = typed.first().copied().filter(|_| self.ends_in_question_for_secret());
    }

    /// What has come since the last time, masked. Unless `is_last`, an end that may start a secret is kept back.
    pub fn take(&mut self, secrets: &Secrets, is_last: bool) -> Vec<u8> {
        if self.given == self.stream.len() {
            return Vec::new();
        }
        let letters = Letters::of(&self.stream);
        if let Some(first) = letters.bytes.get(letters.places.partition_point(|place| *place < self.given))
            && self.doubted_echo.take().is_some_and(|typed| typed != *first)
        {
            self.echoing.clear();
        }
        let mut hidden = vec![false; self.stream.len()];
        let mut unfinished = unfinished_secret(&letters.bytes, secrets);
        if !is_last {
            unfinished = unfinished.max(self.unfinished_piece(&letters.bytes));
        }
        let mut spans = self.secrets_in(&letters, secrets);
        let mut end = self.stream.len();
        if unfinished > 0 {
            let span = letters.span(letters.bytes.len() - unfinished..letters.bytes.len());
            // No echo has this much between two of its letters.
            if !is_last && end - span.start < CONTEXT {
                end = span.start.max(self.given);
            } else if unfinished >= SHORTEST_PIECE || !self.echoing.is_empty() {
                spans.push(span);
            }
        }
        spans.extend(secrets_of_configs(&self.stream));
        for span in spans {
            hidden[span].fill(true);
        }
        let mut masked = Vec::new();
        for (byte, is_hidden) in self.stream[..end].iter().zip(hidden).skip(self.given) {
            if !is_hidden {
                masked.push(*byte);
            } else if !self.is_in_mask {
                masked.extend(MASK);
            }
            self.is_in_mask = is_hidden;
        }
        let forgotten = end.saturating_sub(CONTEXT);
        (self.stream, self.given) = (self.stream[forgotten..].to_vec(), end - forgotten);
        masked
    }

    /// The length of the longest end of these letters that may grow into a piece of a secret that is being echoed.
    fn unfinished_piece(&self, letters: &[u8]) -> usize {
        let starts_piece = |length: &usize| {
            self.echoing
                .iter()
                .flat_map(|secret| secret.windows(SHORTEST_PIECE))
                .any(|piece| letters.ends_with(&piece[..*length]))
        };
        (1..SHORTEST_PIECE).rev().find(starts_piece).unwrap_or(0)
    }

    fn secrets_in(&self, letters: &Letters, secrets: &Secrets) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for secret in &secrets.all {
            let is_echoing = self.echoing.contains(secret);
            let length = if is_echoing { SHORTEST_PIECE.min(secret.len()) } else { secret.len() };
            for (start, window) in letters.bytes.windows(length).enumerate() {
                if secret.windows(length).any(|piece| piece == window) {
                    spans.push(letters.span(start..start + length));
                }
            }
        }
        spans
    }
}

/// The length of the longest end of these letters that a secret starts with, and goes on from.
fn unfinished_secret(letters: &[u8], secrets: &Secrets) -> usize {
    let longest =
        |secret: &Vec<u8>| (1..secret.len()).rev().find(|length| letters.ends_with(&secret[..*length]));
    secrets.all.iter().filter_map(longest).max().unwrap_or(0)
}

fn secrets_of_configs(stream: &[u8]) -> Vec<Range<usize>> {
    let text = Letters::with_layout(stream);
    let mut spans = Vec::new();
    for pattern in &*CONFIG_PATTERNS {
        for secret in pattern.captures_iter(&text.bytes).filter_map(|groups| groups.get_group(1)) {
            let mut words = text.bytes[secret.range()].split(|it| *it == b' ');
            let first = words.next().unwrap_or_default();
            if !HARMLESS.iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes())) {
                spans.push(text.span(secret.range()));
            }
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const PASSWORD: &str = "open sesame-7Qx";

    /// Masks a stream that comes in random pieces, after `typed` was typed.
    fn masked(typed: &str, stream: &str, rng: &mut StdRng) -> String {
        let (mut secrets, mut masker, mut given) = (Secrets::default(), Masker::default(), Vec::new());
        secrets.add(PASSWORD);
        masker.expect_echo_of(typed.as_bytes(), &secrets);
        for piece in stream.as_bytes().chunks(rng.random_range(1..9)) {
            masker.push(piece);
            given.extend(masker.take(&secrets, false));
        }
        given.extend(masker.take(&secrets, true));
        String::from_utf8(given).unwrap()
    }

    #[test]
    fn a_credential_is_masked_however_it_is_cut() {
        let mut rng = StdRng::seed_from_u64(3);
        for (typed, stream, expected) in [
            ("", "say open sesame-7Qx\r\nsw1#", "say ********\r\nsw1#"),
            ("", "say open ses \r\x1b[Kame\x08\x1b[1;32m-7\r\nQx!", "say ********!"),
            ("", "open sesame, said he", "open sesame, said he"),
            ("", "cut off at open ses", "cut off at ********"),
            (PASSWORD, "open se\n%LINK-3: up\nsame-7Qx\nsw1#", "********\n%LINK-3: up\n********\nsw1#"),
        ] {
            for _ in 0..20 {
                assert_eq!(masked(typed, stream, &mut rng), expected);
            }
        }
    }

    #[test]
    fn a_banner_does_not_give_away_the_pieces_of_a_password() {
        for (answer, expected) in
            [("\nNew session\n", "\nNew session\n"), ("open se\nup\nsame-7Qx", "********\nup\n********")]
        {
            let (mut secrets, mut masker) = (Secrets::default(), Masker::default());
            secrets.add(PASSWORD);
            masker.push(b"Password: ");
            masker.take(&secrets, false);
            masker.expect_echo_of(PASSWORD.as_bytes(), &secrets);
            masker.push(answer.as_bytes());
            assert_eq!(String::from_utf8_lossy(&masker.take(&secrets, true)), expected);
        }
    }

    #[test]
    fn the_secrets_of_a_config_are_masked_and_the_words_of_a_login_are_not() {
        assert_eq!(CONFIG_PATTERNS.len(), IN_CONFIGS.len());
        for (line, expected) in [
            ("enable secret 5 $1$mERr$hx5r", "enable secret ********"),
            ("snmp-server community s3cr3t RO", "snmp-server community ********"),
            ("snmp-server host 192.0.2.1 version 2c s3cr3t", "snmp-server host 192.0.2.1 ********"),
            (" neighbor 192.0.2.1 password s3cr3t", " neighbor 192.0.2.1 password ********"),
            ("  encrypted-password \"$6$abc\"; ## SECRET-DATA", "  encrypted-password ********"),
            ("radius \"$9$abc\";", "radius \"********"),
            ("Press any key to continue", "Press any key to continue"),
            ("Password: ", "Password: "),
            ("interface Ethernet1", "interface Ethernet1"),
        ] {
            let mut masker = Masker::default();
            masker.push(format!("{line}\r\nsw1#").as_bytes());
            let given = masker.take(&Secrets::default(), true);
            assert_eq!(String::from_utf8_lossy(&given), format!("{expected}\r\nsw1#"));
        }
    }
}
