use proxyhost_format::logins::PillarReader;
use proxyhost_format::output::{Options, Outputter};
use proxyhost_format::{args, inventory, json, text, yaml};
use proxyhost_types::{Value, list, map};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const PIECES: &[&str] = &[
    "a", "id", "0", "1", ".", "-", "- ", ":", ": ", ",", ", ", " ", "  ", "\n", "\n ", "\r", "\t", "[", "]",
    "{", "}", "\"", "'", "\\", "\\u", "d800", "#", "&a ", "*a", "!", "!!", "!<", "%", "%TAG ", "|", ">", "+",
    "?", "? ", "<<", "=", "---", "...", "~", "$map", "é", "😀", "\u{85}", "\u{9b}", "\u{2028}", "\u{feff}",
    "\x1b[2J", "\x07", "\x7f", "\0",
];

fn soup(rng: &mut StdRng) -> String {
    (0..rng.random_range(0..12)).map(|_| *PIECES.choose(rng).unwrap()).collect()
}

fn value(rng: &mut StdRng, depth: usize) -> Value {
    let count = rng.random_range(0..4);
    match rng.random_range(0..if depth == 0 { 6 } else { 10 }) {
        0 => [Value::Nil, true.into(), f64::INFINITY.into(), "$bytes".into()][count].clone(),
        1 => rng.random::<i64>().into(),
        2 => (rng.random::<f64>() * 10f64.powi(rng.random_range(-30..30))).into(),
        3 => Value::Bytes((0..count).map(|_| rng.random()).collect()),
        4 | 5 => soup(rng).into(),
        6 | 7 => (0..count).map(|_| value(rng, depth - 1)).collect(),
        _ => Value::Map((0..count).map(|_| (value(rng, 0), value(rng, depth - 1))).collect()),
    }
}

fn rounds(usual: usize) -> usize {
    std::env::var("PROXYHOST_CASES").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn what_is_written_reads_back() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..rounds(2000) {
        let value = value(&mut rng, 3);
        for text in [yaml::dump(&value), yaml::dump_flow(&value)] {
            assert_eq!(yaml::load(&text).as_ref(), Ok(&value), "{text}");
        }
        assert_eq!(json::load_exact(&json::dump_exact(&value)), Ok(value));
    }
}

#[test]
fn any_text_gives_a_value_or_an_error_at_a_place() {
    let mut rng = StdRng::seed_from_u64(2);
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    for round in 0..rounds(20_000) {
        let soup = soup(&mut rng);
        for error in [yaml::load(&soup).err(), json::load(&soup).err()].into_iter().flatten() {
            assert!((1..=soup.len() + 1).contains(&error.line), "{soup:?}: {error}");
        }
        assert!(args::from_command_line(std::slice::from_ref(&soup)).len() == 1);
        assert!(text::decode(soup.as_bytes()).is_ok_and(|text| !text.contains('\r')) || soup.contains('\0'));
        if round % 20 == 0 && !soup.contains('\0') {
            std::fs::write(&file, format!("id,proxytype\nfirst,x\n{soup}")).unwrap();
            assert_eq!(inventory::read(file.path()).unwrap().devices[0].id, "first");
        }
    }
}

/// Text that YAML may take for a number, a date or a time.
fn numeral(rng: &mut StdRng) -> String {
    const PARTS: &[&str] =
        &["0", "00", "1", "7", "59", ".", ":", "_", "-", "+", "e", "E", "x", "b", "o", "F"];
    let middle: String = (0..rng.random_range(0..6)).map(|_| *PARTS.choose(rng).unwrap()).collect();
    format!("{middle}{}", rng.random_range(0..10))
}

fn read_inventory(suffix: &str, text: &str) -> inventory::Inventory {
    let file = tempfile::Builder::new().suffix(suffix).tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    inventory::read(file.path()).unwrap()
}

#[test]
fn an_inventorys_value_prints_as_typed_in_every_format() {
    let mut rng = StdRng::seed_from_u64(4);
    for _ in 0..rounds(500) {
        let typed = numeral(&mut rng);
        let wanted = inventory::from_settings(Some("a"), "x", &[format!("pillar.v={typed}")]).unwrap();
        assert_eq!(wanted.pillar.get("v").unwrap().to_string(), typed);
        let mut files = vec![
            (".csv", format!("id,proxytype,pillar.v\na,x,{typed}")),
            (".yaml", format!("a:\n  proxytype: x\n  pillar.v: {typed}")),
            (".yaml", format!("devices:\n- name: a\n  proxytype: x\n  pillar:\n    v: {typed}")),
        ];
        if json::load(&typed).is_ok() {
            files.push((".json", format!(r#"{{"a": {{"proxytype": "x", "pillar.v": {typed}}}}}"#)));
        }
        for (suffix, text) in files {
            assert_eq!(read_inventory(suffix, &text).devices, std::slice::from_ref(&wanted), "{text}");
        }
    }
}

#[test]
fn every_row_of_a_table_is_loaded_or_named() {
    let mut rng = StdRng::seed_from_u64(5);
    for _ in 0..rounds(500) {
        let cell = soup(&mut rng).replace(['\n', '\r', '\0', '"', ','], "");
        let read = read_inventory(".csv", &format!("notes,id,proxytype\n{cell},a,x\n"));
        assert_eq!(read.devices.len() + read.problems.len(), 1, "{cell:?}");
    }
}

#[test]
fn in_pillar_a_login_is_as_typed_and_the_rest_as_in_salt() {
    let mut rng = StdRng::seed_from_u64(6);
    for _ in 0..rounds(2000) {
        let typed = numeral(&mut rng);
        let text =
            format!("other: &a {typed}\nenable_secret: *a\nproxy:\n  optional_args:\n    secret: {typed}");
        let pillar = PillarReader::default().yaml(&text).unwrap().into_map().unwrap();
        assert_eq!(pillar.lookup("proxy:optional_args:secret", ":"), Some(&typed.as_str().into()));
        assert_eq!(pillar.get("enable_secret").unwrap().to_string(), typed);
        assert_eq!(pillar.get("other"), yaml::load(&text).unwrap().get("other"));
    }
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..rounds(500) {
        let fields = ["result", "comment", "changes", "warnings", "data", "start_time", "duration"];
        let fields = Value::Map(fields.into_iter().map(|name| (name, value(&mut rng, 2))).collect());
        let run = map! { format!("a_|-{0}_|-{0}_|-b", soup(&mut rng)) => fields };
        let returns = map! { soup(&mut rng) => run, "other" => value(&mut rng, 2) };
        for name in Outputter::NAMES {
            let text = Outputter::from_name(name).unwrap().render(&returns, Options::default());
            assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{name}: {text:?}");
        }
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let message = |text: &str| yaml::load(text).unwrap_err().message;
    for open in ["[", "- ", "{a: ", "? ", "[a!, "] {
        assert_eq!(message(&open.repeat(100_000)), "nested more than 100 levels deep");
    }
    let chain = |count, item: &str| {
        let link = |n: usize| format!("a{n}: &a{n} {}\n", item.replace('*', &format!("*a{}", n - 1)));
        format!("a0: &a0 {{k: v}}\n{}", (1..count).map(link).collect::<String>())
    };
    assert_eq!(message(&chain(200, "[*]")), "nested more than 100 levels deep");
    for item in ["[*, *, *]", "{<<: [*, *, *]}"] {
        assert_eq!(message(&chain(40, item)), "the document expands to more than 4000000 values");
    }
    assert_eq!(message("&a [*a]"), "found an alias inside its own anchor");
    assert_eq!(json::load(&"[".repeat(100_000)).unwrap_err().message, "nested too deeply");
}

#[test]
fn a_jobs_keywords_come_from_maps_and_from_text() {
    let marked = map! { "__kwarg__" => true, "a" => "1" };
    let args =
        args::from_job(&["1".into(), "b=2".into(), "c==3".into(), marked.into(), map! { "d" => 4 }.into()]);
    assert_eq!(Value::List(args.positional), list!["1", "c==3", map! { "d" => 4 }]);
    assert_eq!(args.keywords, map! { "a" => "1", "b" => 2 });
    assert_eq!(args::yamlify("echo a: b # c"), "echo a: b # c".into());
}
