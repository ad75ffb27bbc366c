//! Takes a terminal's own echo out of the output that it is mixed with.
//!
//! The two may take turns at any byte, and a byte may fit either. So several readings are followed at once, and
//! the one that accounts for the whole echo in the fewest turns wins. Among equals, it is the one whose output
//! starts first: a complaint may then gain a letter of the echo in front, but never loses its own first letters.

const MOST_READINGS: usize = 16;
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

/// The places of the bytes that are no echo, in order. Nothing unless every key was echoed.
pub(super) fn output_places(shown: impl Iterator<Item = (usize, u8)>, keys: &[u8]) -> Option<Vec<usize>> {
    let mut readings = vec![Reading { echoed: 0, is_in_echo: true, cost: 0, lateness: 0, last: None }];
    let mut output = Vec::new();
    for (place, byte) in shown {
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

    #[test]
    fn output_comes_out_whole_wherever_it_cuts_the_echo() {
        let mut rng = StdRng::seed_from_u64(7);
        let keys = "set interfaces ge-0/0/0 unit 1 description \"a warm west wing\"\n".repeat(4);
        let writes =
            ["\n", "[edit]", "\n", "warning: statement not found\n", "       ^\n", "error: set in\n"];
        for _ in 0..40 {
            let (mut shown, mut due) = (String::new(), keys.as_str());
            for write in writes {
                let (echo, rest) = due.split_at(rng.random_range(10..40));
                shown.extend([echo, write]);
                due = rest;
            }
            shown += due;
            let places = output_places(shown.bytes().enumerate(), keys.as_bytes()).unwrap();
            let output: String = places.iter().map(|place| char::from(shown.as_bytes()[*place])).collect();
            assert_eq!(output.len(), writes.concat().len(), "{shown:?}");
            assert!(writes.iter().all(|write| output.contains(write.trim())), "{shown:?} gave {output:?}");
            let damaged = shown.replacen("set inter", "set intr", 1);
            assert_eq!(output_places(damaged.bytes().enumerate(), keys.as_bytes()), None);
        }
    }
}
