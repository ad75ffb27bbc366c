use proptest::collection::vec;
use proptest::prelude::*;
use proxyhost_types::{Value, list, map};

use crate::{seeded, text, value};

/// The characters that a Python string literal stands for, if it is exactly one literal.
fn unquote(literal: &str) -> Option<String> {
    let mut rest = literal.chars();
    let (quote, mut text) = (rest.next()?, String::new());
    loop {
        text.push(match rest.next()? {
            c if c == quote => return if rest.next().is_none() { Some(text) } else { None },
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => u8::from_str_radix(&String::from_iter(rest.by_ref().take(2)), 16).ok()?.into(),
                c @ ('\\' | '\'' | '"') => c,
                _ => return None,
            },
            c => c,
        });
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_reads_back_from_its_repr(text in prop_oneof![text(), r#"[a'"\\\n\x00\x85]{0,6}"#]) {
        let value = Value::from(text.as_str());
        prop_assert_eq!(&value.to_string(), &text);
        prop_assert_eq!(unquote(&value.repr()), Some(text));
    }

    #[test]
    fn bytes_read_back_from_their_repr(bytes in vec(any::<u8>(), 0..20)) {
        let repr = Value::Bytes(bytes.clone()).repr();
        prop_assert!(repr.is_ascii());
        prop_assert_eq!(repr.strip_prefix('b').and_then(unquote), Some(bytes.into_iter().map(char::from).collect()));
    }

    #[test]
    fn a_float_reads_back_from_its_repr(number in any::<f64>()) {
        let repr = Value::Float(number).repr();
        prop_assert!(repr.contains(['.', 'e']));
        prop_assert_eq!(repr.parse().map(f64::to_bits), Ok(number.to_bits()));
    }

    #[test]
    fn no_repr_holds_a_control_character(value in value()) {
        prop_assert!(!value.repr().contains(char::is_control));
    }
}

#[test]
fn values_print_as_in_python() {
    for (value, repr) in [
        (list![(), true, -1, list![], map! { 1 => "a" }], "[None, True, -1, [], {1: 'a'}]"),
        (list![1e15, 1e16, 0.0001, 0.00001, -0.0], "[1000000000000000.0, 1e+16, 0.0001, 1e-05, -0.0]"),
        (list![f64::NAN, f64::NEG_INFINITY, 1.5e300], "[nan, -inf, 1.5e+300]"),
        (list!["it's", "'\"", "é\x1b"], r#"["it's", '\'"', 'é\x1b']"#),
        (Value::Bytes(b"a\xe9\t".to_vec()), r"b'a\xe9\t'"),
    ] {
        assert_eq!(value.repr(), repr);
    }
}
