use std::time::Duration;

use proxyhost_types::{Map, Result, Value, list, map};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{Budget, diff, regex, textfsm, xml};

fn budget() -> Budget {
    Budget::new(Duration::from_secs(60), 1 << 16)
}

fn rows(templates: &[&str], text: &str) -> Result<Vec<Map>> {
    let named: Vec<_> = templates.iter().map(|text| ("t".to_owned(), (*text).to_owned())).collect();
    textfsm::parse(&named, text, &mut budget())
}

#[test]
fn matches_and_replacements_are_pythons() {
    let found = regex::find(r"(?P<n>\d+)(x)?(?=;)", "a 12; 3x; 4", 0, &mut budget()).unwrap();
    let matches = list![list![2, 4, list!["12", "12", ()]], list![6, 8, list!["3x", "3", "x"]]];
    assert_eq!(found, map! { "names" => map! { "n" => 1 }, "matches" => matches });
    let replace = |with, limit| regex::replace(r"(?P<n>\d)(x)?", with, "1x 2", limit, &mut budget());
    assert_eq!(replace(r"\2$1\g<n>\n", 0).unwrap(), "x$11\n $12\n");
    assert_eq!(replace("", 1).unwrap(), " 2");
    assert_eq!(replace(r"\0", 0).unwrap(), "\0 \0");
    assert!(replace(r"\3", 0).is_err());
}

#[test]
fn a_look_around_may_be_repeated() {
    let replace = |pattern| regex::replace(pattern, "-", "ab cb", 0, &mut budget()).unwrap();
    assert_eq!([replace("(?<=(a))+b"), replace("(?<=a)*b")], ["a- cb", "a- c-"]);
}

#[test]
fn a_list_item_that_took_no_part_is_pythons_none() {
    let found = rows(&["Value List A (a)\n\nStart\n  ^${A}?b"], "ab\nb").unwrap();
    assert_eq!(found, [map! { "a" => list!["a", "None"] }]);
}

#[test]
fn a_result_cannot_outgrow_its_budget() {
    let text = "a\n".repeat(10_000);
    let filled = "Value List,Filldown A (a)\n\nStart\n  ^${A} -> Record";
    for error in [
        regex::find("", &text, 0, &mut budget()).unwrap_err(),
        regex::replace("a", &text, &text, 0, &mut budget()).unwrap_err(),
        rows(&[filled], &text).unwrap_err(),
        xml::parse(&format!("<a>{}</a>", "<b/>".repeat(10_000)), &mut budget()).unwrap_err(),
    ] {
        assert!(error.message.contains("larger than the limit"), "{error}");
    }
}

#[test]
fn value_options_and_joins() {
    let ports = "Value Filldown SLOT (\\d)\r\nValue Required,Key PORT (\\w+)\r\nValue List VLAN (\\d+)\r\n\
        Value Fillup SITE (.+)\r\n\r\nStart\r\n  ^(port|slot) -> Continue.Record\r\n  ^slot ${SLOT}\r\n  \
        ^port $PORT$$\r\n  ^ vlan ${VLAN}\r\n  ^site ${SITE}\r\n  ^. -> Error";
    let speeds =
        "Value PORT (\\w+)\nValue SPEED (\\d+)\n\nStart\n  ^port ${PORT}\n  ^ vlan 2${SPEED} -> Record End";
    let row = |port, vlan, speed| map! { "slot" => "1", "port" => port, "vlan" => vlan, "site" => "x", "speed" => speed };
    let found = rows(&[ports, speeds], "slot 1\nport a\nport b\n vlan 1\n vlan 20\nsite x\n").unwrap();
    assert_eq!(found, [row("a", Value::List(vec![]), ""), row("b", list!["1", "20"], "0")]);
    assert_eq!(
        rows(&[ports], "?").unwrap_err().message,
        "t: State Error raised. Rule Line: 12. Input Line: ?"
    );
    assert_eq!(rows(&["Start\n ^$X"], "").unwrap_err().message, "t: line 2: there is no value named 'X'");
}

#[test]
fn an_index_completes_commands() {
    let index =
        "# note\nTemplate, Hostname, Platform, Command\n\na:b, .*, cisco_(ios|xe), sh[[ow]] ver[[sion]]$\n";
    let choose = |platform, command| textfsm::choose(index, platform, command, &budget()).unwrap();
    assert_eq!(choose("cisco_ios_telnet", "sho vers "), ["a", "b"]);
    assert!(choose("cisco_ios", "show verx").is_empty() && choose("linux", "show version").is_empty());
}

#[test]
fn a_diff_ignores_line_endings() {
    assert_eq!(
        diff("a\nb\nc", "a\r\nx\r\nc\r\n", 1, &mut budget()).unwrap(),
        "@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n"
    );
    assert_eq!(diff("a", "a\n", usize::MAX, &mut budget()).unwrap(), "");
}

#[test]
fn xml_keeps_namespaces_and_refuses_entities() {
    let text = "<?xml version='1.0'?><a xmlns:n='urn:n'>\n <n:b k='&lt;'>x&amp;&#65;<![CDATA[<]]></n:b></a>";
    let child = list!["n:b", "urn:n", map! { "k" => "<" }, "x&A<", Value::List(vec![])];
    let root = list!["a", "", map! { "xmlns:n" => "urn:n" }, "", list![child]];
    assert_eq!(xml::parse(text, &mut budget()).unwrap(), root);
    let deep = "<a>".repeat(49) + &"</a>".repeat(49);
    for bad in ["<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", "<a>&e;</a>", "<a>", "<a/><b/>", "<a></b>", &deep]
    {
        assert!(xml::parse(bad, &mut budget()).is_err(), "{bad}");
    }
}

#[test]
fn xml_keeps_a_character_that_it_cannot_hold_as_text() {
    let root = list!["a", "", map! { "k" => "&#0;" }, "\0\u{1b}&#xD800;", Value::List(vec![])];
    assert_eq!(xml::parse("<a k='&#0;'>\0&#27;&#xD800;</a>", &mut budget()).unwrap(), root);
}

#[test]
fn damaged_input_is_an_error_that_names_its_place() {
    let mut rng = StdRng::seed_from_u64(7);
    let mut damage = |text: &str| -> String {
        text.chars()
            .map(|c| {
                if rng.random_range(0..25) == 0 {
                    ['é', '$', '<', '\n', ' '][rng.random_range(0..5)]
                } else {
                    c
                }
            })
            .collect()
    };
    for _ in 0..200 {
        if let Err(error) =
            rows(&[&damage("Value List A (a+)\n\nStart\n  ^${A}$$ -> Next.Record Start")], "aa")
        {
            assert!(error.message.starts_with("t: "), "{error}");
        }
        if let Err(error) = xml::parse(&damage("<a k='v'><b>&amp;</b><c/></a>"), &mut budget()) {
            assert!(error.message.starts_with("line "), "{error}");
        }
    }
}
