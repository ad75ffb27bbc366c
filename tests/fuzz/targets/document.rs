//! YAML, JSON and the arguments of a command line, with the writers and outputters of what they give.
#![no_main]

use proxyhost_format::logins::PillarReader;
use proxyhost_format::output::{Options, Outputter};
use proxyhost_format::{args, json, yaml};
use proxyhost_types::{Value, map};

/// Aliases can make millions of values of a short text, and writing those would only slow the fuzzer.
const MOST_VALUES: usize = 2000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let from_json = json::load(text);
    if serde_json::from_str::<serde_json::Value>(text).is_ok() && text.matches(['[', '{']).count() < 100 {
        assert!(from_json.is_ok(), "standard JSON is refused: {from_json:?}");
    }
    if let Ok(value) = &from_json {
        assert_eq!(json::load(&json::dump(value)).as_ref(), Ok(value));
        assert_eq!(json::load(&json::dump_pretty(value, 2)).as_ref(), Ok(value));
    }
    for read in [from_json, yaml::load(text)] {
        match read {
            Ok(value) if count(&value) <= MOST_VALUES => check_writers(&value),
            Ok(_) => {}
            Err(error) => assert!((1..=text.len() + 2).contains(&error.line), "{error}"),
        }
    }
    _ = PillarReader::default().yaml(text);
    _ = PillarReader::default().json(text);

    let call = args::from_job(&args::from_command_line(&[text.to_owned()]));
    assert!(call.positional.len() + call.keywords.len() == 1 || text.contains("__kwarg__"));
});

fn count(value: &Value) -> usize {
    match value {
        Value::List(items) => 1 + items.iter().map(count).sum::<usize>(),
        Value::Map(map) => 1 + map.keys().chain(map.values()).map(count).sum::<usize>(),
        _ => 1,
    }
}

fn check_writers(value: &Value) {
    for written in [yaml::dump(value), yaml::dump_flow(value)] {
        assert_eq!(yaml::load(&written).as_ref(), Ok(value), "{written}");
    }
    assert_eq!(json::load_exact(&json::dump_exact(value)).as_ref(), Ok(value));
    for outputter in Outputter::NAMES.into_iter().filter_map(Outputter::from_name) {
        let shown = outputter.render(&map! { "sw1" => value.clone() }, Options::default());
        assert!(!proxyhost_fuzz::has_controls(&shown), "{outputter:?}: {shown:?}");
    }
}
