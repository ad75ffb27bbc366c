//! The two framings of RFC 6242.

use bytes::{Buf, BytesMut};
use proxyhost_types::{Error, Result};

const END: &[u8] = b"]]>]]>";
/// `\n#4294967295\n`.
const LONGEST_HEADER: usize = 13;

/// Cuts a stream into messages. Each byte is looked at once, however the stream arrives.
#[derive(Default)]
pub(super) struct Framing {
    /// False until both sides have said that they speak 1.1.
    pub chunked: bool,
    unread: BytesMut,
    message: Vec<u8>,
    /// What is missing of the current chunk.
    owed: usize,
}

impl Framing {
    pub fn wrap(&self, message: &str) -> Result<Vec<u8>> {
        if message.is_empty() {
            Err(Error::invocation("NETCONF cannot carry an empty message"))
        } else if self.chunked {
            Ok(format!("\n#{}\n{message}\n##\n", message.len()).into())
        } else if message.contains("]]>]]>") || message.ends_with("]]>") {
            // Half a mark at the end would make a whole one with the first half of the real one.
            Err(Error::invocation("NETCONF 1.0 cannot carry the text ]]>]]>"))
        } else {
            Ok(format!("{message}]]>]]>").into())
        }
    }

    pub fn feed(&mut self, data: &[u8]) {
        self.unread.extend_from_slice(data);
    }

    pub fn held(&self) -> usize {
        self.unread.len() + self.message.len()
    }

    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let is_whole = if self.chunked { self.read_chunks()? } else { self.read_to_mark() };
        if !is_whole {
            return Ok(None);
        }
        // An idle device keeps no buffer, however long its last reply was.
        self.unread = BytesMut::from(&self.unread[..]);
        Ok(Some(std::mem::take(&mut self.message)))
    }

    fn keep(&mut self, count: usize) {
        self.message.extend_from_slice(&self.unread[..count]);
        self.unread.advance(count);
    }

    fn read_to_mark(&mut self) -> bool {
        let Some(mark) = self.unread.windows(END.len()).position(|window| window == END) else {
            // The last few bytes may be the start of a mark.
            self.keep(self.unread.len().saturating_sub(END.len() - 1));
            return false;
        };
        self.keep(mark);
        self.unread.advance(END.len());
        true
    }

    fn read_chunks(&mut self) -> Result<bool> {
        let broken = || Error::disconnected("the server broke NETCONF's chunked framing");
        loop {
            let count = self.owed.min(self.unread.len());
            self.keep(count);
            self.owed -= count;
            // Servers put more line breaks between messages than the one that the RFC asks for.
            self.unread.advance(self.unread.len() - self.unread.trim_ascii_start().len());
            let Some(end) = self.unread.iter().take(LONGEST_HEADER).position(|byte| *byte == b'\n') else {
                return if self.unread.len() < LONGEST_HEADER { Ok(false) } else { Err(broken()) };
            };
            let header = self.unread.split_to(end + 1);
            match header[..end].strip_prefix(b"#").ok_or_else(broken)? {
                b"#" => return Ok(true),
                digits => {
                    let size = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                    self.owed = size.filter(|size| *size > 0).ok_or_else(broken)?;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn messages_survive_any_chunking_and_any_arrival() {
        let mut random = StdRng::seed_from_u64(6242);
        let messages = ["<a>\n##\n \n#4\n</a>", "<b>]]>]]</b>", " é\n"];
        for round in 0..400 {
            let mut framing = Framing { chunked: round % 2 == 0, ..Framing::default() };
            let mut stream = Vec::new();
            for message in messages {
                if framing.chunked {
                    for chunk in message.as_bytes().chunks(random.random_range(1..12)) {
                        stream.extend([format!("\n#{}\n", chunk.len()).as_bytes(), chunk].concat());
                    }
                    stream.extend(b"\n##\n");
                } else {
                    stream.extend(framing.wrap(message).unwrap());
                }
            }
            let mut read = Vec::new();
            for piece in stream.chunks(random.random_range(1..40)) {
                framing.feed(piece);
                while let Some(message) = framing.next().unwrap() {
                    read.push(String::from_utf8(message).unwrap());
                }
            }
            assert_eq!(read, messages);
        }
    }

    #[test]
    fn a_broken_frame_is_an_error() {
        for stream in ["\n#0\n", "\n#-1\n", "\n#x\n", "<rpc-reply>\n", "\n#99999999999999999999\n"] {
            let mut framing = Framing { chunked: true, ..Framing::default() };
            framing.feed(stream.as_bytes());
            assert!(framing.next().is_err(), "{stream:?}");
        }
    }

    #[test]
    fn a_message_that_would_not_read_back_is_refused() {
        for (chunked, message) in [(false, "<a b=']]>]]>'/>"), (false, "]]>"), (true, "")] {
            assert!(Framing { chunked, ..Framing::default() }.wrap(message).is_err(), "{message:?}");
        }
    }
}
