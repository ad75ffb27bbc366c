use proptest::collection::vec;
use proptest::prelude::*;
use proxyhost_types::msgpack::{decode, decode_at_most, decode_prefix, encode, encode_map};
use proxyhost_types::{MAX_DEPTH, Map, Value, list, map};

use crate::{integer, seeded, value};

fn count(value: &Value) -> usize {
    match value {
        Value::List(items) => 1 + items.iter().map(count).sum::<usize>(),
        Value::Map(map) => 1 + map.keys().chain(map.values()).map(count).sum::<usize>(),
        _ => 1,
    }
}

/// Nil inside lists, the keys of maps and their values.
fn nested(levels: &[u8]) -> Value {
    levels.iter().fold(Value::Nil, |inner, level| match level {
        0 => list![inner],
        1 => map! { "key" => inner }.into(),
        _ => map! { inner => "value" }.into(),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_value_reads_back_in_its_order(value in value()) {
        let packed = encode(&value);
        let read = decode(&packed).unwrap();
        prop_assert_eq!(&read, &value);
        // Maps are equal in any order, but their bytes are not.
        prop_assert_eq!(&encode(&read), &packed);
        if let Value::Map(map) = &value {
            prop_assert_eq!(encode_map(map), packed);
        }
    }

    #[test]
    fn a_value_that_is_cut_short_asks_for_more(value in value()) {
        let packed = encode(&value);
        for end in 0..packed.len() {
            prop_assert_eq!(decode_prefix(&packed[..end]), Ok(None));
            prop_assert_eq!(decode(&packed[..end]).unwrap_err().message, "the MessagePack value is cut short");
        }
    }

    #[test]
    fn what_follows_a_value_is_left_in_a_stream_and_refused_in_a_message(
        value in value(),
        rest in vec(any::<u8>(), 1..4),
    ) {
        let packed = encode(&value);
        let stream = [&packed[..], &rest].concat();
        prop_assert_eq!(decode_prefix(&stream), Ok(Some((value, packed.len()))));
        prop_assert_eq!(decode(&stream).unwrap_err().message, "the MessagePack value has bytes after its end");
    }

    #[test]
    fn the_limit_on_values_is_exact(value in value()) {
        let (packed, count) = (encode(&value), count(&value));
        prop_assert_eq!(decode_at_most(&packed, count), Ok(value));
        prop_assert!(decode_at_most(&packed, count - 1).unwrap_err().message.contains("holds more than"));
    }

    #[test]
    fn the_limit_on_depth_is_exact(levels in vec(0..3_u8, MAX_DEPTH + 1)) {
        let deepest = encode(&nested(&levels[1..]));
        prop_assert_eq!(encode(&decode(&deepest).unwrap()), deepest);
        prop_assert!(decode(&encode(&nested(&levels))).unwrap_err().message.contains("levels deep"));
    }

    #[test]
    fn a_huge_declared_length_only_asks_for_more(
        marker in prop::sample::select(&[0xc6, 0xc9, 0xdb, 0xdd, 0xdf][..]),
        length in prop_oneof![Just(u32::MAX), 1000_u32..],
        rest in vec(any::<u8>(), 0..20),
    ) {
        prop_assert_eq!(decode_prefix(&[&[marker][..], &length.to_be_bytes(), &rest].concat()), Ok(None));
    }

    #[test]
    fn noise_gives_no_more_values_than_it_has_bytes(noise in vec(prop_oneof![0x80..0xe0_u8, 0..4_u8], 0..40)) {
        if let Ok(Some((value, used))) = decode_prefix(&noise) {
            prop_assert!(count(&value) <= used && used <= noise.len());
            prop_assert_eq!(decode(&encode(&value)), Ok(value));
        }
    }

    #[test]
    fn an_integer_is_written_in_its_shortest_form_and_read_in_any(number in integer()) {
        let mut forms = Vec::new();
        if (-32..128).contains(&number) {
            forms.push(vec![number as u8]);
        }
        for (power, width) in [(0, 1), (1, 2), (2, 4), (3, 8)] {
            let (span, digits) = (1_i128 << (8 * width), &number.to_be_bytes()[16 - width..]);
            for (marker, range) in [(0xcc, 0..span), (0xd0, -span / 2..span / 2)] {
                if range.contains(&number) {
                    forms.push([&[marker + power][..], digits].concat());
                }
            }
        }
        prop_assert_eq!(&encode(&Value::Int(number)), &forms[0]);
        for form in forms {
            prop_assert_eq!(decode(&form), Ok(Value::Int(number)));
        }
    }
}

#[test]
fn lengths_read_back_on_both_sides_of_each_forms_limit() {
    for length in [15, 16, 31, 32, 255, 256, 65_535, 65_536] {
        let map: Map = (0..length.min(256)).map(|key| (key, ())).collect();
        let list = Value::List(vec![Value::Nil; length]);
        for value in ["a".repeat(length).into(), Value::Bytes(vec![7; length]), list, map.into()] {
            assert!(decode(&encode(&value)) == Ok(value), "{length}");
        }
    }
}

#[test]
fn endless_nesting_is_refused_before_it_ends() {
    for opener in [0x91, 0x81] {
        assert!(decode_prefix(&[opener; 100_000]).unwrap_err().message.contains("levels deep"));
    }
}

#[test]
fn salts_own_forms_are_read() {
    for (packed, value) in [
        (&b"\xa2\xff\x00"[..], Value::Bytes(vec![0xff, 0])),
        (b"\xc7\x11\x4e20200102T03:04:05", "2020-01-02T03:04:05".into()),
        (b"\xd4\x4e1", "1".into()),
        (b"\xca\x3f\xc0\0\0", 1.5.into()),
        (b"\x82\x01\x02\x01\x03", map! { 1 => 3 }.into()),
    ] {
        assert_eq!(decode(packed), Ok(value));
    }
    assert!(decode_prefix(b"\xc1").is_err());
}

#[test]
fn an_integer_that_is_too_wide_is_written_as_text() {
    for number in [i128::from(u64::MAX) + 1, i128::from(i64::MIN) - 1] {
        assert_eq!(decode(&encode(&Value::Int(number))), Ok(number.to_string().into()));
    }
}
