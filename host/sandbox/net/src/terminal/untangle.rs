//! Takes a terminal's own echo out of the output that it is mixed with.
//!
//! The two may take turns at any byte, and a byte may fit either. So several readings are followed at once, and
//! the one that accounts for the whole echo in the fewest turns wins. It may still give a letter to the wrong side,
//! so a row with any output is kept whole: a complaint may gain a piece of the echo, but never loses a letter.

const MOST_READINGS: usize = 32;
/// What a change between echo and output costs. A byte of output costs 1, so that readings which have lost the
/// echo fall behind.
const TURN_COST: usize = 2;

#[derive(Clone, Copy)]
struct Reading {
    /// How many of the keys it has seen echoed.
    echoed: usize,
    is_in_echo: bool,
    cost: usize,
    /// The sum of the places of its output.
    lateness: usize,
    /// Its latest byte of output, in the list that all readings share.
    last: Option<usize>,
}

struct OutputByte {
    place: usize,
    previous: Option<usize>,
}

/// The places of the bytes to keep as output, in order. Nothing unless every key was echoed.
///
/// `shown` is each byte with its place. A gap between places, such as a prompt leaves, ends a row.
pub(super) fn output_places(shown: &[(usize, u8)], keys: &[u8]) -> Option<Vec<usize>> {
    let likeliest = likeliest_output(shown, keys)?;
    let is_output = |place: &usize| likeliest.binary_search(place).is_ok();
    let mut places = Vec::new();
    for row in shown.chunk_by(|(place, byte), (next, _)| *byte != b'\n' && *next == place + 1) {
        let has_output = row.iter().any(|(place, byte)| *byte != b'\n' && is_output(place));
        places.extend(row.iter().map(|(place, _)| *place).filter(|place| has_output || is_output(place)));
    }
    Some(places)
}

fn likeliest_output(shown: &[(usize, u8)], keys: &[u8]) -> Option<Vec<usize>> {
    let mut readings = vec![Reading { echoed: 0, is_in_echo: true, cost: 0, lateness: 0, last: None }];
    let mut output = Vec::new();
    for &(place, byte) in shown {
        let mut next = Vec::with_capacity(2 * readings.len());
        for reading in readings {
            if keys.get(reading.echoed) == Some(&byte) {
                let cost = reading.cost + if reading.is_in_echo { 0 } else { TURN_COST };
                next.push(Reading { echoed: reading.echoed + 1, is_in_echo: true, cost, ..reading });
            }
            let cost = reading.cost + 1 + if reading.is_in_echo { TURN_COST } else { 0 };
            let lateness = reading.lateness + place;
            next.push(Reading { is_in_echo: false, cost, lateness, last: Some(output.len()), ..reading });
            output.push(OutputByte { place, previous: reading.last });
        }
        next.sort_unstable_by_key(|reading| {
            (reading.echoed, reading.is_in_echo, reading.cost, reading.lateness)
        });
        next.dedup_by_key(|reading| (reading.echoed, reading.is_in_echo));
        next.sort_unstable_by_key(|reading| (reading.cost, reading.lateness));
        next.truncate(MOST_READINGS);
        readings = next;
    }
    let mut last = readings.iter().find(|reading| reading.echoed == keys.len())?.last;
    let mut places = Vec::new();
    while let Some(at) = last {
        places.push(output[at].place);
        last = output[at].previous;
    }
    places.reverse();
    Some(places)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const WRITES: [&str; 7] =
        ["\n", "[edit]", "\n", "error: set in\n", "       ^\n", "warning: statement not found\n", "[edit]\n"];

    fn kept(shown: &str, keys: &str) -> Option<String> {
        let bytes: Vec<_> = shown.bytes().enumerate().collect();
        Some(
            output_places(&bytes, keys.as_bytes())?.iter().map(|place| char::from(bytes[*place].1)).collect(),
        )
    }

    #[test]
    fn output_comes_out_whole_wherever_it_cuts_the_echo() {
        let mut rng = StdRng::seed_from_u64(7);
        let keys = "set interfaces ge-0/0/0 unit 1 description \"an error in the west wing\"\n".repeat(6);
        for most_between in [4, 40].repeat(50) {
            let (first, mut due) = keys.split_at(rng.random_range(10..80));
            let mut shown = first.to_owned();
            for write in WRITES {
                let (echo, rest) = due.split_at(rng.random_range(0..most_between));
                shown.extend([write, echo]);
                due = rest;
            }
            shown += due;
            let output = kept(&shown, &keys).unwrap();
            assert!(WRITES.iter().all(|write| output.contains(write.trim())), "{shown:?} gave {output:?}");
            assert_eq!(kept(&shown.replacen("set inter", "set intr", 1), &keys), None);
        }
    }

    #[test]
    fn rows_of_echo_alone_are_dropped() {
        assert_eq!(kept("set a\nset b\nno\nset c\n", "set a\nset b\nset c\n").unwrap().trim(), "no");
        assert_eq!(kept("set a\nsetno\n b\nset c\n", "set a\nset b\nset c\n").unwrap(), "setno\n");
    }
}
