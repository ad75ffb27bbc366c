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
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn frames_survive_any_split() {
        let mut rng = StdRng::seed_from_u64(1);
        let bodies: Vec<Vec<u8>> =
            [0, 1, 255, 256, 3000, 0].iter().map(|size| (0..*size).map(|_| rng.random()).collect()).collect();
        let stream: Vec<u8> = bodies.iter().flat_map(|body| frame(MORE, body)).collect();
        for _ in 0..50 {
            let (mut buffer, mut found) = (BytesMut::new(), Vec::new());
            for chunk in stream.chunks(rng.random_range(1..40)) {
                buffer.extend_from_slice(chunk);
                while let Some(frame) = take(&mut buffer).unwrap() {
                    found.push(frame.body.to_vec());
                }
            }
            assert_eq!(found, bodies);
        }
    }

    #[test]
    fn noise_never_yields_more_than_it_holds() {
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..5000 {
            let noise: Vec<u8> = (0..rng.random_range(0..30)).map(|_| rng.random_range(0..9)).collect();
            let (mut buffer, mut taken) = (BytesMut::from(&noise[..]), 0);
            while let Ok(Some(frame)) = take(&mut buffer) {
                taken += 2 + frame.body.len();
            }
            assert!(taken + buffer.len() <= noise.len());
        }
    }

    #[test]
    fn a_huge_frame_is_refused_by_its_header() {
        assert!(take(&mut BytesMut::from(&b"\x02\xff\xff\xff\xff\xff\xff\xff\xff"[..])).is_err());
    }
}
