//! Keeps one invalid value from costing a whole answer, which the library would refuse.

use async_snmp::ber::Decoder;
use async_snmp::ber::tag::pdu::RESPONSE;
use async_snmp::{Result, Value};

/// A tag that SNMP has no use for. The library hands such a value on without reading it.
pub(super) const GARBLED: u8 = 0x5E;

/// Gives each invalid value that tag. An answer of version 3 is signed, and stays as it is.
pub(super) fn mark(message: &mut [u8]) {
    for place in invalid_values(message).unwrap_or_default() {
        if let Some(tag) = message.get_mut(place) {
            *tag = GARBLED;
        }
    }
}

fn invalid_values(message: &[u8]) -> Result<Vec<usize>> {
    let mut message = Decoder::from_slice(message).read_sequence()?;
    let (_version, _community) = (message.read_integer()?, message.read_octet_string()?);
    let mut response = message.read_constructed(RESPONSE)?;
    for _field in ["id", "error status", "error index"] {
        response.skip_tlv()?;
    }
    let (mut bindings, mut places) = (response.read_sequence()?, Vec::new());
    while !bindings.is_empty() {
        let mut binding = bindings.read_sequence()?;
        binding.read_oid()?;
        let place = binding.offset();
        if !binding.is_empty() && Value::decode(&mut binding).is_err() {
            places.push(place);
        }
    }
    Ok(places)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(tag_of_second: u8) -> Vec<u8> {
        let item = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
        let binding = |value: Vec<u8>| item(0x30, &[item(6, &[0x2B, 9]), value].concat());
        let bindings =
            [item(0x40, &[1, 2, 3, 4]), item(tag_of_second, &[1, 2, 3]), item(2, &[7])].map(binding);
        let response = [item(2, &[1]), item(2, &[0]), item(2, &[0]), item(0x30, &bindings.concat())];
        item(0x30, &[item(2, &[1]), item(4, b"public"), item(RESPONSE, &response.concat())].concat())
    }

    #[test]
    fn only_an_invalid_value_is_marked() {
        let mut message = answer(0x40);
        mark(&mut message);
        assert_eq!(message, answer(GARBLED));
        assert!(invalid_values(&message).unwrap().is_empty());
    }

    #[test]
    fn a_message_that_is_cut_short_stays_as_it_is() {
        let whole = answer(0x40);
        for length in 0..whole.len() {
            let mut part = whole[..length].to_vec();
            mark(&mut part);
            assert_eq!(part, whole[..length]);
        }
    }
}
