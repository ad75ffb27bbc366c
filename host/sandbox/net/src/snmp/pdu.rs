//! Requests and answers, as RFC 3416 has them for both versions.

use std::net::Ipv4Addr;

use proxyhost_types::{Result, Value, list};

use super::ber::{self, NULL, OCTETS, OID, Oid, Reader};

pub(super) const GET: u8 = 0xa0;
pub(super) const RESPONSE: u8 = 0xa2;
pub(super) const GET_BULK: u8 = 0xa5;
pub(super) const REPORT: u8 = 0xa8;
pub(super) const END_OF_VIEW: &str = "end_of_mib_view";

pub(super) fn request(kind: u8, id: u32, repetitions: u32, oids: &[Oid]) -> Vec<u8> {
    let binding = |oid: &Oid| ber::sequence(&[oid.encode(), ber::item(NULL, &[])]);
    let bindings = ber::sequence(&oids.iter().map(binding).collect::<Vec<_>>());
    ber::item(kind, &[ber::integer(id), ber::integer(0), ber::integer(repetitions), bindings].concat())
}

pub(super) struct Answer {
    pub kind: u8,
    pub id: u32,
    pub status: u32,
    pub bindings: Vec<Binding>,
}

pub(super) struct Binding {
    pub oid: Oid,
    pub kind: &'static str,
    pub value: Value,
}

impl Answer {
    pub fn read(mut reader: Reader<'_>) -> Result<Self> {
        let (kind, content) = reader.any()?;
        let mut fields = Reader(content);
        let (id, status, _index) = (fields.integer()?, fields.integer()?, fields.integer()?);
        let (mut list, mut bindings) = (fields.sequence()?, Vec::new());
        while !list.0.is_empty() {
            bindings.push(Binding::read(list.sequence()?)?);
        }
        Ok(Self { kind, id, status, bindings })
    }
}

impl Binding {
    fn read(mut reader: Reader<'_>) -> Result<Self> {
        let oid = Oid::decode(reader.take(OID)?)?;
        let (kind, value) = match reader.any()? {
            (ber::INTEGER, content) => ("integer", ber::signed(content)?.into()),
            (OCTETS, content) => ("octets", Value::Bytes(content.into())),
            (NULL, _) => ("null", Value::Nil),
            (OID, content) => ("oid", Oid::decode(content)?.text().into()),
            (0x40, &[a, b, c, d]) => ("ip_address", Ipv4Addr::new(a, b, c, d).to_string().into()),
            (0x41, content) => ("counter32", ber::unsigned(content)?.into()),
            (0x42, content) => ("gauge32", ber::unsigned(content)?.into()),
            (0x43, content) => ("timeticks", ber::unsigned(content)?.into()),
            (0x46, content) => ("counter64", ber::unsigned(content)?.into()),
            (0x80, _) => ("no_such_object", Value::Nil),
            (0x81, _) => ("no_such_instance", Value::Nil),
            (0x82, _) => (END_OF_VIEW, Value::Nil),
            (_, content) => ("opaque", Value::Bytes(content.into())),
        };
        Ok(Self { oid, kind, value })
    }

    /// Roughly what it takes in a reply.
    pub fn size(&self) -> usize {
        32 + 4 * self.oid.0.len() + self.value.as_bytes().map_or(0, <[u8]>::len)
    }
}

impl From<Binding> for Value {
    fn from(binding: Binding) -> Self {
        list![binding.oid.text(), binding.kind, binding.value]
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_damaged_answer_never_panics() {
        let mut random = StdRng::seed_from_u64(161);
        let whole = request(RESPONSE, 7, 0, &vec![Oid(vec![1, 3, 6, 1, 4, 1, 2636]); 4]);
        assert_eq!(Answer::read(Reader(&whole)).unwrap().bindings.len(), 4);
        let refused = (0..5000).filter(|_| {
            let mut damaged = whole.clone();
            for _ in 0..3 {
                damaged[random.random_range(0..whole.len())] = random.random();
            }
            Answer::read(Reader(&damaged)).is_err()
        });
        assert!(refused.count() > 1000);
    }
}
