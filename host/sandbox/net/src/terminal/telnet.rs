//! Telnet's commands, which travel among the text (RFC 854).

const IAC: u8 = 255;
const DONT: u8 = 254;
const DO: u8 = 253;
const WONT: u8 = 252;
const WILL: u8 = 251;
const SB: u8 = 250;
const SE: u8 = 240;

const ECHO: u8 = 1;
const SUPPRESS_GO_AHEAD: u8 = 3;
const TIMING_MARK: u8 = 6;
const TERMINAL_TYPE: u8 = 24;
const WINDOW_SIZE: u8 = 31;

/// A request that a server answers by itself, without its command line seeing anything.
pub(super) const PROBE: [u8; 3] = [IAC, DO, TIMING_MARK];

/// Text as it goes on the wire.
pub(super) fn encode(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() + 1);
    for &byte in text {
        if byte == IAC {
            bytes.push(IAC);
        }
        bytes.push(byte);
    }
    bytes
}

#[derive(Default)]
pub(super) struct Telnet {
    state: State,
    /// A request gets one answer, or the two sides could answer each other for ever.
    answered: Vec<(u8, u8)>,
    /// How many probes the server has answered.
    pub marks: u64,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Text,
    Command,
    Verb(u8),
    /// A subnegotiation, with its option once that is known.
    Sub(Option<u8>),
    SubCommand(Option<u8>),
}

impl Telnet {
    /// Splits what arrived into its text and the answers that the server is owed.
    pub fn decode(&mut self, bytes: &[u8]) -> (Vec<u8>, Vec<u8>) {
        let (mut text, mut answers) = (Vec::with_capacity(bytes.len()), Vec::new());
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (State::Text, IAC) => State::Command,
                (State::Text, _) | (State::Command, IAC) => {
                    text.push(byte);
                    State::Text
                }
                (State::Command, WILL..=DONT) => State::Verb(byte),
                (State::Command, SB) => State::Sub(None),
                (State::Command, _) => State::Text,
                (State::Verb(verb), option) => {
                    self.negotiate(verb, option, &mut answers);
                    State::Text
                }
                (State::Sub(option), IAC) => State::SubCommand(option),
                (State::SubCommand(option), SE) => {
                    if option == Some(TERMINAL_TYPE) {
                        answers.extend([&[IAC, SB, TERMINAL_TYPE, 0][..], b"vt100", &[IAC, SE]].concat());
                    }
                    State::Text
                }
                (State::Sub(option) | State::SubCommand(option), _) => State::Sub(option.or(Some(byte))),
            };
        }
        (text, answers)
    }

    fn negotiate(&mut self, verb: u8, option: u8, answers: &mut Vec<u8>) {
        if option == TIMING_MARK && matches!(verb, WILL | WONT) {
            self.marks += 1;
        } else if matches!(verb, WILL | DO) && !self.answered.contains(&(verb, option)) {
            self.answered.push((verb, option));
            let answer = match (verb, option) {
                (WILL, ECHO | SUPPRESS_GO_AHEAD) => DO,
                (WILL, _) => DONT,
                (_, SUPPRESS_GO_AHEAD | TERMINAL_TYPE | WINDOW_SIZE) => WILL,
                _ => WONT,
            };
            answers.extend([IAC, answer, option]);
            if (verb, option) == (DO, WINDOW_SIZE) {
                // 510 by 1000: 511 would hold a byte that not every server unescapes.
                answers.extend([IAC, SB, WINDOW_SIZE, 1, 254, 3, 232, IAC, SE]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn any_split_gives_the_same_text_and_one_answer_to_each_request() {
        let sent = [b'a', IAC, WILL, ECHO, IAC, DO, 34, IAC, SB, 9, IAC, IAC, IAC, SE, IAC, IAC, IAC, DO, 34];
        for size in 1..sent.len() {
            let mut telnet = Telnet::default();
            let (text, answers): (Vec<_>, Vec<_>) = sent.chunks(size).map(|it| telnet.decode(it)).unzip();
            assert_eq!(text.concat(), [b'a', IAC]);
            assert_eq!(answers.concat(), [IAC, DO, ECHO, IAC, WONT, 34]);
        }
    }

    /// Bytes among which commands are common.
    fn noise() -> impl Strategy<Value = Vec<u8>> {
        let telling =
            [IAC, IAC, IAC, DO, DONT, WILL, WONT, SB, SE, TIMING_MARK, TERMINAL_TYPE, WINDOW_SIZE, b'\n'];
        vec(prop_oneof![4 => select(telling.to_vec()), 1 => any::<u8>()], 0..40)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 128,
            ..ProptestConfig::default()
        })]

        #[test]
        fn noise_reads_the_same_in_any_split(sent in noise(), size in 1..6_usize) {
            let (mut whole, mut split) = (Telnet::default(), Telnet::default());
            let (text, answers): (Vec<_>, Vec<_>) = sent.chunks(size).map(|it| split.decode(it)).unzip();
            prop_assert_eq!((text.concat(), answers.concat()), whole.decode(&sent));
            prop_assert_eq!(split.marks, whole.marks);
        }

        #[test]
        fn no_answer_is_text(sent in noise()) {
            let (_, answers) = Telnet::default().decode(&sent);
            prop_assert!(Telnet::default().decode(&answers).0.is_empty());
        }

        #[test]
        fn no_text_is_a_command(typed in noise()) {
            prop_assert_eq!(Telnet::default().decode(&encode(&typed)), (typed, vec![]));
        }

        #[test]
        fn a_request_is_answered_only_once(requests in vec((WILL..=DONT, 0..40_u8), 0..20)) {
            let sent: Vec<u8> = requests.iter().flat_map(|(verb, option)| [IAC, *verb, *option]).collect();
            let mut telnet = Telnet::default();
            let (_, answers) = telnet.decode(&sent);
            for (verb, option) in requests {
                let has = |answer| answers.windows(3).any(|it| it == [IAC, answer, option]);
                match verb {
                    DO => prop_assert!(has(WILL) != has(WONT)),
                    WILL if option != TIMING_MARK => prop_assert!(has(DO) != has(DONT)),
                    _ => {}
                }
            }
            prop_assert_eq!(telnet.decode(&sent), (vec![], vec![]));
        }
    }
}
