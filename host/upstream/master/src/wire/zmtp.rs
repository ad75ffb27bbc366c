//! The part of ZMTP 3 that a SUB and a DEALER need, with the NULL mechanism.

use bytes::{Buf, Bytes, BytesMut};

use super::MAX_MESSAGE;
use crate::error::{Fault, Outcome};

pub const MORE: u8 = 1;
const LONG: u8 = 2;
pub const COMMAND: u8 = 4;
pub const GREETING: usize = 64;

pub struct Frame {
    pub flags: u8,
    pub body: Bytes,
}

pub fn greeting() -> Vec<u8> {
    let mut out = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
    out.resize(GREETING, 0);
    out
}

/// Checks as much of the peer's greeting as has come, so that another kind of server is told at once.
pub fn check_greeting(bytes: &[u8]) -> Outcome<()> {
    if bytes.first().is_some_and(|byte| *byte != 0xff) || bytes.get(10).is_some_and(|major| *major < 3) {
        return Err(Fault::garbled("it does not speak ZeroMQ; check 'transport' and the ports"));
    }
    if bytes.get(12..17).is_some_and(|mechanism| mechanism != b"NULL\0") {
        return Err(Fault::garbled("it asks for a ZeroMQ security mechanism, which Salt does not use"));
    }
    Ok(())
}

pub fn ready(socket_type: &str) -> Vec<u8> {
    let length = (socket_type.len() as u32).to_be_bytes();
    frame(COMMAND, &[b"\x05READY\x0bSocket-Type", &length[..], socket_type.as_bytes()].concat())
}

pub fn frame(flags: u8, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(9 + body.len());
    put(&mut out, flags, body);
    out
}

pub fn put(out: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(length) => out.extend([flags, length]),
        Err(_) => {
            out.push(flags | LONG);
            out.extend((body.len() as u64).to_be_bytes());
        }
    }
    out.extend_from_slice(body);
}

/// Takes the first frame from `buffer`, if all of it is there.
pub fn take(buffer: &mut BytesMut) -> Outcome<Option<Frame>> {
    let Some(&flags) = buffer.first() else { return Ok(None) };
    if flags & !(MORE | LONG | COMMAND) != 0 {
        return Err(Fault::garbled("a ZeroMQ frame has unknown flags"));
    }
    let header = if flags & LONG == 0 { 2 } else { 9 };
    let Some(length) = buffer.get(1..header) else { return Ok(None) };
    let length = length.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
    if length > MAX_MESSAGE as u64 {
        return Err(super::too_large());
    }
    if buffer.len() < header + length as usize {
        return Ok(None);
    }
    buffer.advance(header);
    Ok(Some(Frame { flags, body: buffer.split_to(length as usize).freeze() }))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The frames in a stream that arrives in pieces of `size` bytes, and whether it ends in a fault.
    fn read(stream: &[u8], size: usize) -> (Vec<(u8, Vec<u8>)>, bool) {
        let (mut buffer, mut found) = (BytesMut::new(), Vec::new());
        for piece in stream.chunks(size) {
            buffer.extend_from_slice(piece);
            loop {
                match take(&mut buffer) {
                    Ok(Some(frame)) => found.push((frame.flags & !LONG, frame.body.to_vec())),
                    Ok(None) => break,
                    Err(_) => return (found, true),
                }
            }
        }
        (found, false)
    }

    /// Flags and bodies, with lengths on both sides of the short form's limit.
    fn frames() -> impl Strategy<Value = Vec<(u8, Vec<u8>)>> {
        let body = prop_oneof![vec(any::<u8>(), 0..4), vec(any::<u8>(), 254..258)];
        vec((select(&[0, MORE, COMMAND][..]), body), 1..4)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 128,
            ..ProptestConfig::default()
        })]

        #[test]
        fn frames_survive_any_split(frames in frames(), size in 1..40_usize) {
            let stream: Vec<u8> = frames.iter().flat_map(|(flags, body)| frame(*flags, body)).collect();
            prop_assert_eq!(read(&stream, size), (frames.clone(), false));
            let all_but_last = frames[..frames.len() - 1].to_vec();
            prop_assert_eq!(read(&stream[..stream.len() - 1], size), (all_but_last, false));
        }

        #[test]
        fn noise_reads_the_same_in_any_split(noise in vec(0..9_u8, 0..40), size in 1..9_usize) {
            let whole = read(&noise, usize::MAX);
            prop_assert!(whole.0.iter().map(|(_, body)| 2 + body.len()).sum::<usize>() <= noise.len());
            prop_assert_eq!(read(&noise, size), whole);
        }

        #[test]
        fn a_huge_frame_is_refused_by_its_header(
            length in prop_oneof![Just(MAX_MESSAGE as u64 + 1), MAX_MESSAGE as u64 + 1..],
        ) {
            prop_assert_eq!(read(&[&[LONG][..], &length.to_be_bytes()].concat(), 1), (vec![], true));
        }

        #[test]
        fn another_kind_of_server_is_told_by_its_first_byte(first in 0..0xff_u8) {
            prop_assert!(check_greeting(&[first]).is_err());
        }
    }

    #[test]
    fn a_greeting_is_checked_as_far_as_it_has_come() {
        assert!((0..=GREETING).all(|end| check_greeting(&greeting()[..end]).is_ok()));
        assert!(check_greeting(&[&greeting()[..10], &[2]].concat()).is_err());
        assert!(check_greeting(&[&greeting()[..12], b"CURVE"].concat()).is_err());
    }
}
