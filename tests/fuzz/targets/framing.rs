//! The two ways in which a stream is cut into messages: ZMTP from a master, and NETCONF from a device.
#![no_main]

#[allow(dead_code)]
#[path = "../../../host/sandbox/net/src/netconf/framing.rs"]
mod netconf;
#[allow(dead_code)]
#[path = "../../../host/upstream/master/src/wire/zmtp.rs"]
mod zmtp;

use bytes::BytesMut;
use proxyhost_fuzz::pieces;

// What `zmtp` takes from its crate. The limit is low, so that an input can reach it.
const MAX_MESSAGE: usize = 1000;

fn too_large() -> error::Fault {
    error::Fault
}

mod error {
    pub type Outcome<T> = Result<T, Fault>;

    pub struct Fault;

    impl Fault {
        pub fn garbled(_why: &str) -> Self {
            Self
        }
    }
}

#[derive(Debug, Default, PartialEq)]
struct Read {
    messages: Vec<Vec<u8>>,
    is_broken: bool,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A greeting that is good is good at every stage of its arrival.
    if zmtp::check_greeting(bytes).is_ok() {
        assert!((0..bytes.len().min(zmtp::GREETING)).all(|end| zmtp::check_greeting(&bytes[..end]).is_ok()));
    }
    let whole = read_zmtp([bytes]);
    assert_eq!(read_zmtp(pieces(bytes)), whole);
    assert!(whole.messages.iter().all(|body| body.len() <= MAX_MESSAGE));
    let framed: Vec<u8> = whole.messages.iter().flat_map(|body| zmtp::frame(0, body)).collect();
    assert!(framed.len() <= bytes.len());
    assert_eq!(read_zmtp([&framed[..]]).messages, whole.messages);

    for chunked in [false, true] {
        let whole = read_netconf(chunked, [bytes]);
        assert_eq!(read_netconf(chunked, pieces(bytes)), whole);
        assert!(whole.messages.concat().len() <= bytes.len());
        if let Ok(text) = str::from_utf8(bytes)
            && let Ok(wrapped) = framing(chunked).wrap(text)
        {
            assert_eq!(read_netconf(chunked, pieces(&wrapped)).messages, [bytes]);
        }
    }
});

fn read_zmtp<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Read {
    let (mut buffer, mut read) = (BytesMut::new(), Read::default());
    for piece in pieces {
        buffer.extend_from_slice(piece);
        loop {
            match zmtp::take(&mut buffer) {
                Ok(Some(frame)) => read.messages.push(frame.body.to_vec()),
                Ok(None) => break,
                Err(_) => return Read { is_broken: true, ..read },
            }
        }
    }
    read
}

fn framing(chunked: bool) -> netconf::Framing {
    let mut framing = netconf::Framing::default();
    framing.chunked = chunked;
    framing
}

fn read_netconf<'a>(chunked: bool, pieces: impl IntoIterator<Item = &'a [u8]>) -> Read {
    let (mut framing, mut read) = (framing(chunked), Read::default());
    for piece in pieces {
        framing.feed(piece);
        loop {
            match framing.next() {
                Ok(Some(message)) => read.messages.push(message),
                Ok(None) => break,
                Err(_) => return Read { is_broken: true, ..read },
            }
        }
    }
    read
}
