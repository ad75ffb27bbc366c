use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proxyhost_types::withheld::{placeholder, refuse_in_text, refuse_within};
use proxyhost_types::{Code, Error, Map, Value, list, map, msgpack};

use crate::{seeded, text, value};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_placeholder_carries_any_reason_across_the_wire(reason in prop_oneof![text(), "[a<>: ]{0,8}"]) {
        let carried = msgpack::decode(&msgpack::encode(&placeholder(&reason))).unwrap();
        prop_assert!(carried.is_withheld());
        prop_assert_eq!(carried.usable(), Err(Error::withheld(reason.replace('>', "?"))));
    }

    #[test]
    fn a_placeholder_is_found_inside_any_text(before in text(), after in text()) {
        let text = format!("{before}{}{after}", placeholder("why"));
        prop_assert_eq!(refuse_in_text(&text), Err(Error::withheld("why")));
        prop_assert_eq!(Value::from(text).is_withheld(), before.is_empty() && after.is_empty());
    }

    #[test]
    fn a_placeholder_is_found_at_any_depth(levels in vec((0..3, value()), 1..4)) {
        let mut holder = placeholder("why");
        for (level, other) in levels {
            prop_assert_eq!(refuse_within(&other), Ok(()));
            holder = match level {
                0 => list![other, holder],
                1 => map! { other => holder }.into(),
                _ => map! { holder => other }.into(),
            };
        }
        prop_assert!(holder.usable().is_ok());
        prop_assert_eq!(refuse_within(&holder), Err(Error::withheld("why")));
    }

    #[test]
    fn what_lies_inside_a_withheld_value_is_withheld(path in "[a-z0-9:]{0,8}") {
        let pillar = map! { "login" => placeholder("why") };
        prop_assert_eq!(pillar.lookup(&format!("login:{path}"), ":"), Some(&placeholder("why")));
    }
}

#[test]
fn a_withheld_value_reads_as_no_type() {
    let map = map! { "key" => placeholder("why") };
    for error in [
        map.read::<String>("key").err(),
        map.read::<bool>("key").err(),
        map.read::<u16>("key").err(),
        map.read::<f64>("key").err(),
        map.read::<Duration>("key").err(),
        map.read::<Map>("key").err(),
        map.read::<Vec<String>>("key").err(),
    ] {
        assert_eq!(error.map(|error| error.code), Some(Code::Withheld));
    }
}
