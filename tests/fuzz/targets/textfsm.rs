//! The tools that guests use on a device's output: TextFSM and its index, regular expressions, and XML.
#![no_main]

use std::time::Duration;

use proxyhost_parse::{Budget, regex, textfsm, xml};
use proxyhost_types::{Value, msgpack};

const MOST_BYTES: usize = 64 << 10;

fn budget() -> Budget {
    Budget::new(Duration::from_secs(1), MOST_BYTES)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    // The first section is a template, an index or a pattern. The last is a second template or a replacement.
    let [rules, output, more] = proxyhost_fuzz::sections(input);

    let mut templates = vec![("first".to_owned(), rules.to_owned())];
    if !more.is_empty() {
        templates.push(("second".to_owned(), more.to_owned()));
    }
    if let Ok(rows) = textfsm::parse(&templates, output, &mut budget()) {
        assert!(rows.iter().all(|row| row.keys().eq(rows[0].keys())), "the rows have different columns");
        assert!(rows.iter().flat_map(|row| row.values()).map(text_bytes).sum::<usize>() <= MOST_BYTES);
    }
    if let Ok(names) = textfsm::choose(rules, "cisco_ios", output, &budget()) {
        assert!(names.iter().all(|name| rules.contains(name)));
    }

    if !rules.contains('\n') {
        if let Ok(same) = regex::replace(rules, r"\g<0>", output, 0, &mut budget()) {
            assert_eq!(same, output);
        }
        if let Ok(replaced) = regex::replace(rules, more, output, 0, &mut budget()) {
            assert!(replaced.len() <= output.len() + MOST_BYTES);
        }
    }

    // A guest must be able to unpack any tree that it is given.
    if let Ok(tree) = xml::parse(input, &mut budget()) {
        assert_eq!(msgpack::decode(&msgpack::encode(&tree)), Ok(tree));
    }
});

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::Str(text) => text.len(),
        Value::List(items) => items.iter().map(text_bytes).sum(),
        Value::Map(map) => map.values().map(text_bytes).sum(),
        _ => 0,
    }
}
