//! The packets of SFTP version 3 (draft-ietf-secsh-filexfer-02), as far as copying files needs them.

use bytes::{Buf, BufMut, Bytes};
use proxyhost_types::{Error, Result};

use super::local::Times;
use crate::endpoint::printable;

pub(super) const VERSION: u32 = 3;

const HAS_SIZE: u32 = 1;
const HAS_OWNER: u32 = 2;
const HAS_MODE: u32 = 4;
const HAS_TIMES: u32 = 8;
const HAS_EXTENSIONS: u32 = 1 << 31;

const OPEN_TO_READ: u32 = 0x01;
/// To write, to create and to truncate.
const OPEN_TO_REPLACE: u32 = 0x02 | 0x08 | 0x10;

const KIND_OF_FILE: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const REGULAR: u32 = 0o100_000;

/// Where a request names a file that is open, it takes the server's handle for it.
pub(super) enum Request<'a> {
    /// Its id is the version.
    Init,
    OpenToRead(&'a str),
    Create {
        path: &'a str,
        mode: u32,
    },
    Close(&'a [u8]),
    Read {
        handle: &'a [u8],
        offset: u64,
        length: u32,
    },
    Write {
        handle: &'a [u8],
        offset: u64,
        data: &'a [u8],
    },
    SetTimes(&'a [u8], Times),
    OpenFolder(&'a str),
    ReadFolder(&'a [u8]),
    MakeFolder(&'a str),
    Stat(&'a str),
}

#[derive(Debug, PartialEq)]
pub(super) enum Reply {
    Version,
    Done,
    /// There is no more of the file or the folder.
    End,
    Failed(String),
    Handle(Bytes),
    Data(Bytes),
    Names(Vec<String>),
    Attributes(Attributes),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Attributes {
    pub size: Option<u64>,
    mode: Option<u32>,
    pub times: Option<Times>,
}

impl Attributes {
    pub fn is_folder(&self) -> bool {
        self.mode.is_some_and(|mode| mode & KIND_OF_FILE == FOLDER)
    }

    /// A server that does not say what kind a file is gets the benefit of the doubt.
    pub fn is_regular(&self) -> bool {
        self.mode.is_none_or(|mode| matches!(mode & KIND_OF_FILE, 0 | REGULAR))
    }
}

impl Request<'_> {
    /// The whole packet, with its length.
    pub fn encode(&self, id: u32) -> Vec<u8> {
        let (kind, subject) = match *self {
            Self::Init => (1, None),
            Self::OpenToRead(path) | Self::Create { path, .. } => (3, Some(path.as_bytes())),
            Self::Close(handle) => (4, Some(handle)),
            Self::Read { handle, .. } => (5, Some(handle)),
            Self::Write { handle, .. } => (6, Some(handle)),
            Self::SetTimes(handle, _) => (10, Some(handle)),
            Self::OpenFolder(path) => (11, Some(path.as_bytes())),
            Self::ReadFolder(handle) => (12, Some(handle)),
            Self::MakeFolder(path) => (14, Some(path.as_bytes())),
            Self::Stat(path) => (17, Some(path.as_bytes())),
        };
        let mut packet = vec![0, 0, 0, 0, kind];
        packet.put_u32(id);
        if let Some(subject) = subject {
            put_string(&mut packet, subject);
        }
        match *self {
            Self::OpenToRead(_) => put_numbers(&mut packet, &[OPEN_TO_READ, 0]),
            Self::Create { mode, .. } => put_numbers(&mut packet, &[OPEN_TO_REPLACE, HAS_MODE, mode]),
            Self::MakeFolder(_) => put_numbers(&mut packet, &[HAS_MODE, 0o755]),
            Self::SetTimes(_, times) => {
                put_numbers(&mut packet, &[HAS_TIMES, times.accessed, times.modified])
            }
            Self::Read { offset, length, .. } => {
                packet.put_u64(offset);
                packet.put_u32(length);
            }
            Self::Write { offset, data, .. } => {
                packet.put_u64(offset);
                put_string(&mut packet, data);
            }
            _ => {}
        }
        let length = (packet.len() - 4) as u32;
        packet[..4].copy_from_slice(&length.to_be_bytes());
        packet
    }
}

fn put_numbers(packet: &mut Vec<u8>, numbers: &[u32]) {
    numbers.iter().for_each(|number| packet.put_u32(*number));
}

fn put_string(packet: &mut Vec<u8>, bytes: &[u8]) {
    packet.put_u32(bytes.len() as u32);
    packet.put_slice(bytes);
}

/// A packet without its length. Gives the id of the request that it answers.
pub(super) fn decode(packet: Bytes) -> Result<(u32, Reply)> {
    Fields(packet).reply().ok_or_else(|| Error::execution("the server's answer is not SFTP"))
}

/// What is left of a packet. Each method gives `None` if that is too little.
struct Fields(Bytes);

impl Fields {
    fn reply(mut self) -> Option<(u32, Reply)> {
        let (kind, id) = (self.0.try_get_u8().ok()?, self.number()?);
        let reply = match kind {
            2 => Reply::Version,
            101 => self.status()?,
            102 => Reply::Handle(self.string()?),
            103 => Reply::Data(self.string()?),
            104 => Reply::Names((0..self.number()?).map(|_| self.name()).collect::<Option<_>>()?),
            105 => Reply::Attributes(self.attributes()?),
            _ => return None,
        };
        Some((id, reply))
    }

    fn status(&mut self) -> Option<Reply> {
        Some(match self.number()? {
            0 => Reply::Done,
            1 => Reply::End,
            // An old server sends no words.
            code => Reply::Failed(match self.string().filter(|words| !words.is_empty()) {
                Some(words) => printable(&String::from_utf8_lossy(&words)),
                None => format!("SFTP error {code}"),
            }),
        })
    }

    /// Its attributes are passed over, since for a link they are not those of what it leads to.
    fn name(&mut self) -> Option<String> {
        let (name, _listing, _) = (self.string()?, self.string()?, self.attributes()?);
        Some(String::from_utf8_lossy(&name).into_owned())
    }

    fn attributes(&mut self) -> Option<Attributes> {
        let (flags, mut found) = (self.number()?, Attributes::default());
        if flags & HAS_SIZE != 0 {
            found.size = Some(self.0.try_get_u64().ok()?);
        }
        if flags & HAS_OWNER != 0 {
            let (_user, _group) = (self.number()?, self.number()?);
        }
        if flags & HAS_MODE != 0 {
            found.mode = Some(self.number()?);
        }
        if flags & HAS_TIMES != 0 {
            found.times = Some(Times { accessed: self.number()?, modified: self.number()? });
        }
        if flags & HAS_EXTENSIONS != 0 {
            for _ in 0..self.number()? {
                let (_name, _value) = (self.string()?, self.string()?);
            }
        }
        Some(found)
    }

    fn number(&mut self) -> Option<u32> {
        self.0.try_get_u32().ok()
    }

    fn string(&mut self) -> Option<Bytes> {
        let length = self.number()? as usize;
        (length <= self.0.len()).then(|| self.0.split_to(length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_that_is_cut_short_or_lies_about_its_lengths_is_refused() {
        let mut packet = vec![104];
        put_numbers(&mut packet, &[7, 1]);
        put_string(&mut packet, b"a.cfg");
        put_string(&mut packet, b"-rw- a.cfg");
        put_numbers(&mut packet, &[HAS_MODE | HAS_EXTENSIONS, REGULAR, 1, 0, 0]);
        assert_eq!(decode(packet.clone().into()), Ok((7, Reply::Names(vec!["a.cfg".into()]))));
        for length in 0..packet.len() {
            assert!(decode(packet[..length].to_vec().into()).is_err(), "{length}");
        }
        for count_at in [5, 9, packet.len() - 12] {
            let mut lying = packet.clone();
            lying[count_at] = 0xff;
            assert!(decode(lying.into()).is_err(), "{count_at}");
        }
    }
}
