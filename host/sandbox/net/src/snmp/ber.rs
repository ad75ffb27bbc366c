//! The subset of ASN.1's basic encoding that SNMP uses.

use proxyhost_types::{Error, Result};

pub(super) const INTEGER: u8 = 0x02;
pub(super) const OCTETS: u8 = 0x04;
pub(super) const NULL: u8 = 0x05;
pub(super) const OID: u8 = 0x06;
pub(super) const SEQUENCE: u8 = 0x30;
const MOST_ARCS: usize = 128;

pub(super) fn malformed() -> Error {
    Error::execution("the agent's answer is not valid SNMP")
}

pub(super) fn item(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = content.len().to_be_bytes();
    let length = &length[length.iter().take_while(|byte| **byte == 0).count()..];
    match content.len() {
        short @ ..0x80 => [&[tag, short as u8], content].concat(),
        _ => [&[tag, 0x80 | length.len() as u8], length, content].concat(),
    }
}

pub(super) fn sequence(items: &[Vec<u8>]) -> Vec<u8> {
    item(SEQUENCE, &items.concat())
}

pub(super) fn integer(number: u32) -> Vec<u8> {
    // The bit beyond the highest is the sign.
    let size = (32 - number.leading_zeros() as usize) / 8 + 1;
    item(INTEGER, &u64::from(number).to_be_bytes()[8 - size..])
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(super) struct Oid(pub Vec<u32>);

impl Oid {
    pub fn parse(text: &str) -> Result<Self> {
        let arcs = text.trim().trim_start_matches('.').split('.').map(|arc| arc.parse().ok());
        match arcs.collect::<Option<Vec<u32>>>() {
            Some(arcs) if matches!(arcs[..], [0..=2, 0..40, ..]) && arcs.len() <= MOST_ARCS => Ok(Self(arcs)),
            _ => Err(Error::invocation(format!(
                "'{}' is not an OID in numbers, such as 1.3.6.1.2.1.1.5.0",
                crate::endpoint::printable(text)
            ))),
        }
    }

    pub fn decode(content: &[u8]) -> Result<Self> {
        let mut arcs = Vec::new();
        for digits in content.split_inclusive(|byte| byte & 0x80 == 0) {
            let add = |arc: u32, digit: &u8| Some(arc.checked_mul(128)? | u32::from(digit & 0x7f));
            let arc = digits.iter().try_fold(0, add).ok_or_else(malformed)?;
            if arcs.is_empty() {
                let first = (arc / 40).min(2);
                arcs.extend([first, arc - first * 40]);
            } else {
                arcs.push(arc);
            }
        }
        Ok(Self(arcs))
    }

    pub fn encode(&self) -> Vec<u8> {
        let [first, second, rest @ ..] = &self.0[..] else { return item(OID, &[]) };
        let mut content = Vec::new();
        for arc in [first * 40 + second].iter().chain(rest) {
            let high = (1..5).rev().map(|place| arc >> (7 * place)).filter(|digits| *digits > 0);
            content.extend(high.map(|digits| digits as u8 | 0x80).chain([*arc as u8 & 0x7f]));
        }
        item(OID, &content)
    }

    pub fn text(&self) -> String {
        self.0.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }
}

/// What is left to read of a message, or of one sequence in it.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(malformed)
    }

    pub fn any(&mut self) -> Result<(u8, &'a [u8])> {
        let head = self.bytes(2)?;
        let length = match head[1] {
            short @ ..=0x7f => short.into(),
            long @ 0x81..=0x84 => unsigned(self.bytes(usize::from(long & 0x7f))?)? as usize,
            _ => return Err(malformed()),
        };
        Ok((head[0], self.bytes(length)?))
    }

    pub fn take(&mut self, tag: u8) -> Result<&'a [u8]> {
        Some(self.any()?).filter(|item| item.0 == tag).map(|item| item.1).ok_or_else(malformed)
    }

    pub fn sequence(&mut self) -> Result<Self> {
        self.take(SEQUENCE).map(Self)
    }

    pub fn integer(&mut self) -> Result<u32> {
        unsigned(self.take(INTEGER)?)?.try_into().map_err(|_| malformed())
    }
}

/// Agents often leave out the zero that keeps a large counter positive.
pub(super) fn unsigned(content: &[u8]) -> Result<u64> {
    let add = |sum: u64, byte: &u8| Some(sum.checked_mul(256)? | u64::from(*byte));
    content.iter().try_fold(0, add).ok_or_else(malformed)
}

pub(super) fn signed(content: &[u8]) -> Result<i128> {
    let negative = content.first().is_some_and(|byte| byte & 0x80 != 0);
    Ok(i128::from(unsigned(content)?) - if negative { 1 << (8 * content.len()) } else { 0 })
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn what_is_written_reads_back() {
        let mut random = StdRng::seed_from_u64(3416);
        for _ in 0..500 {
            let mut number = || random.random::<u32>() >> random.random_range(0..32);
            let (count, oid) = (number(), Oid(vec![1, 3, number(), number(), 0]));
            let padding = vec![7; number() as usize % 70_000];
            let message = sequence(&[integer(count), oid.encode(), item(OCTETS, &padding)]);
            let mut reader = Reader(&message).sequence().unwrap();
            assert_eq!(signed(reader.take(INTEGER).unwrap()).unwrap(), count.into());
            assert_eq!(Oid::decode(reader.take(OID).unwrap()).unwrap(), Oid::parse(&oid.text()).unwrap());
            assert!(reader.take(OCTETS).unwrap() == padding);
            assert!(Reader(&message[..message.len() - 1]).sequence().is_err());
        }
        assert_eq!(signed(&[0xff, 0x7f]).unwrap(), -129);
    }
}
