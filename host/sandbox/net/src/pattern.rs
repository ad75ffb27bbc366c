//! Regular expressions that are matched against a stream as it arrives.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_COMPILED_BYTES: usize = 256 << 10;
const MAX_CACHED: usize = 256;

/// Compiled patterns, shared by all devices.
#[derive(Default)]
pub(crate) struct Patterns(Mutex<HashMap<String, Arc<DFA>>>);

impl Patterns {
    pub fn search(&self, pattern: &str) -> Result<Search> {
        let cached = self.0.lock().get(pattern).cloned();
        let dfa = match cached {
            Some(dfa) => dfa,
            None => {
                let dfa = Arc::new(compile(pattern)?);
                let mut all = self.0.lock();
                if all.len() >= MAX_CACHED {
                    all.clear();
                }
                all.insert(pattern.to_owned(), dfa.clone());
                dfa
            }
        };
        Ok(Search { cache: dfa.create_cache(), dfa, state: None, scanned: 0, end: None })
    }
}

fn compile(pattern: &str) -> Result<DFA> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(Error::invocation(format!(
            "a regular expression may have {MAX_PATTERN_BYTES} bytes at most"
        )));
    }
    // Devices send bytes that are not always UTF-8, so `.` is any byte and the classes are ASCII.
    DFA::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_COMPILED_BYTES)))
        .build(pattern)
        .map_err(|error| Error::invocation(format!("bad regular expression: {}", crate::root_cause(&error))))
}

/// One search, which looks at each byte once however the input is split.
pub(crate) struct Search {
    dfa: Arc<DFA>,
    cache: Cache,
    state: Option<LazyStateID>,
    scanned: usize,
    end: Option<usize>,
}

impl Search {
    /// Scans up to `budget` more bytes of `input`, which may only have grown since the last call.
    /// True once there is nothing more to learn from it.
    pub fn advance(&mut self, input: &[u8], budget: usize) -> Result<bool> {
        let mut state = self.state()?;
        for &byte in input[self.scanned..].iter().take(budget) {
            if state.is_dead() {
                break;
            }
            state = self.dfa.next_state(&mut self.cache, state, byte).map_err(Error::execution)?;
            // The automaton reports a match one byte late.
            if state.is_match() {
                self.end = Some(self.scanned);
            }
            self.scanned += 1;
        }
        self.state = Some(state);
        Ok(state.is_dead() || self.scanned == input.len())
    }

    /// Where the first match ends, taking the input so far to be all of it, so that `$` finds a prompt.
    pub fn end(&mut self) -> Result<Option<usize>> {
        let state = self.state()?;
        let clears = self.cache.clear_count();
        let last = self.dfa.next_eoi_state(&mut self.cache, state).map_err(Error::execution)?;
        let end = if last.is_match() { Some(self.scanned) } else { self.end };
        if self.cache.clear_count() != clears {
            // Clearing the cache voided the state that the scan would resume from.
            (self.state, self.scanned, self.end) = (None, 0, None);
        }
        Ok(end)
    }

    fn state(&mut self) -> Result<LazyStateID> {
        match self.state {
            Some(state) => Ok(state),
            None => self.dfa.start_state(&mut self.cache, &start::Config::new()).map_err(Error::execution),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use regex_automata::meta::Regex;

    use super::*;

    #[test]
    fn any_split_of_the_input_agrees_with_a_plain_search() {
        let mut rng = StdRng::seed_from_u64(7);
        let patterns = Patterns::default();
        for pattern in [r"a+#\s*$", r"(?m)^b#", r"\bab\b", "a.*?b#", "a|ab", "", r"^b", r"#\n+"] {
            let plain = Regex::new(pattern).unwrap();
            for _ in 0..100 {
                let mut search = patterns.search(pattern).unwrap();
                let mut input = Vec::new();
                for _ in 0..12 {
                    input.extend((0..rng.random_range(0..4)).map(|_| b"ab# \n"[rng.random_range(0..5)]));
                    while !search.advance(&input, 2).unwrap() {}
                    let expected = plain.find(&input).map(|found| found.end());
                    assert_eq!(search.end().unwrap(), expected, "{pattern} in {input:?}");
                }
            }
        }
    }

    #[test]
    fn broken_and_huge_patterns_are_refused() {
        for pattern in ["(", "(a{1000}){1000}", &"a".repeat(5000)] {
            let error = Patterns::default().search(pattern).err().unwrap();
            assert!(error.message.contains("regular expression"), "{error}");
        }
    }
}
