//! Each file in `samples/` is one device. `>>> REQUEST` starts what it answers. `=== GETTER [ARG=VALUE]`
//! starts lines of `PATH => VALUE`: a path's steps are joined by ` > `, and a value is as Python prints it.

use proxyhost_getters::{Device, get, names, offered, parameters};
use proxyhost_sdk::{Code, Error, Map, Result, Value, json, map};

const SAMPLES: [(&str, &str); 8] = [
    ("ios", include_str!("samples/ios.txt")),
    ("eos", include_str!("samples/eos.txt")),
    ("frr", include_str!("samples/frr.txt")),
    ("iosxr", include_str!("samples/iosxr.txt")),
    ("iosxr_netconf", include_str!("samples/iosxr_netconf.txt")),
    ("junos", include_str!("samples/junos.txt")),
    ("nxos", include_str!("samples/nxos.txt")),
    ("nxos_ssh", include_str!("samples/nxos_ssh.txt")),
];

/// Each block's heading and body.
fn blocks(sample: &'static str, mark: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    sample.split(mark).skip(1).map(|block| {
        let end =
            ["\n>>> ", "\n=== "].iter().filter_map(|next| block.find(next)).min().unwrap_or(block.len());
        block[..end].split_once('\n').unwrap_or((&block[..end], ""))
    })
}

/// A sample's device, whose answers pass through a function.
struct Sample<F>(&'static str, F);

impl<F: FnMut(&str) -> Result<String>> Device for Sample<F> {
    fn text(&mut self, command: &str) -> Result<String> {
        let answer = blocks(self.0, ">>> ").find(|(request, _)| *request == command);
        self.1(answer.ok_or(Error::execution("syntax error: % Invalid input"))?.1)
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        // A terminal may give the same command as text too.
        let piped = format!("{command} | json");
        let is_piped = blocks(self.0, ">>> ").any(|(request, _)| request == piped);
        json::parse_lenient(self.text(if is_piped { &piped } else { command })?)
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        self.text(xml)
    }

    fn now(&self) -> f64 {
        1_000_000.0
    }
}

fn answering(driver: &str, getter: &str, answer: impl FnMut(&str) -> Result<String>) -> Result<Value> {
    let (_, sample) = SAMPLES.iter().find(|(name, _)| *name == driver).unwrap();
    let needs_destination = parameters(getter).contains(&"destination");
    let args = if needs_destination {
        map! { "destination" => "192.0.2.9" }
    } else {
        Map::new()
    };
    get(driver, getter, &mut Sample(sample, answer), &args)
}

fn names_a_command(error: &Error) -> bool {
    ["'show ", "'get-", "'ping ", "'bash ", "'traceroute", "'Get ", "'get "]
        .iter()
        .any(|opening| error.message.contains(opening))
}

fn every_getter() -> impl Iterator<Item = (&'static str, &'static str)> {
    SAMPLES
        .into_iter()
        .flat_map(|(driver, _)| offered(driver).into_iter().map(move |getter| (driver, getter)))
}

#[test]
fn samples_give_their_values_with_either_line_end() {
    for ((driver, sample), line_end) in SAMPLES.into_iter().flat_map(|it| [(it, "\n"), (it, "\r\n")]) {
        let mut device = Sample(sample, |text: &str| Ok(text.replace('\n', line_end)));
        for (call, checks) in blocks(sample, "=== ") {
            let mut words = call.split(' ');
            let getter = words.next().unwrap();
            let value = |text: &str| if text == "True" { Value::Bool(true) } else { text.into() };
            let args = words
                .filter_map(|word| word.split_once('='))
                .map(|(name, text)| (name, value(text)))
                .collect();
            let found =
                get(driver, getter, &mut device, &args).unwrap_or_else(|e| panic!("{driver} {call}: {e}"));
            for (path, value) in checks.lines().filter_map(|line| line.split_once(" =>")) {
                let part = found.descend(path.split_terminator(" > ")).unwrap_or(&Value::Nil).to_string();
                let part = part.replace('\r', "").replace('\n', "\\n");
                assert_eq!(part, value.trim_start(), "{driver} {call}: {path} in {found}");
            }
        }
    }
}

#[test]
fn what_is_offered_has_a_sample_and_the_rest_is_unavailable() {
    for (driver, sample) in SAMPLES {
        for getter in offered(driver).iter().chain(&["get_weather"]) {
            let is_offered = offered(driver).contains(getter);
            assert_eq!(
                blocks(sample, "=== ").any(|(call, _)| call.split(' ').next() == Some(getter)),
                is_offered,
                "{driver} {getter}"
            );
            let code = answering(driver, getter, |text| Ok(text.into())).err().map(|error| error.code);
            assert_eq!(code, (!is_offered).then_some(Code::Unavailable), "{driver} {getter}");
        }
    }
    assert!(offered("acme").is_empty());
}

#[test]
fn foreign_output_is_an_error_that_names_the_command() {
    for (driver, getter) in every_getter().filter(|(_, getter)| *getter != "get_config") {
        for answer in [r#"{"motd": "back soon"}"#, "<rpc-reply><motd>back soon</motd></rpc-reply>"] {
            let error =
                answering(driver, getter, |_| Ok(answer.into())).expect_err(&format!("{driver} {getter}"));
            assert!(names_a_command(&error), "{error}");
        }
    }
}

#[test]
fn a_refusal_is_quoted_and_never_taken_for_a_config() {
    let error =
        answering("ios", "get_config", |_| Ok("    ^\n% Authorization failed.\n".into())).unwrap_err();
    assert_eq!(error.message, "'show running-config' failed: % Authorization failed.");
    let denied =
        "<rpc-reply><rpc-error><error-message>permission denied</error-message></rpc-error></rpc-reply>";
    let error = answering("junos", "get_config", |_| Ok(denied.into())).unwrap_err();
    assert_eq!(error.message, "'get-configuration' failed: permission denied");
}

#[test]
fn a_feature_that_is_off_gives_an_empty_result() {
    for (driver, getter, answer) in [
        ("ios", "get_lldp_neighbors", "% LLDP is not enabled"),
        ("ios", "get_bgp_neighbors_detail", "% BGP not active"),
        ("ios", "get_arp_table", ""),
        ("eos", "get_bgp_neighbors_detail", "% BGP inactive"),
        ("nxos", "get_mac_address_table", "null"),
        ("nxos_ssh", "get_lldp_neighbors", "ERROR: No neighbour information"),
        ("junos", "get_bgp_neighbors_detail", "<instance-information/>"),
    ] {
        let found = answering(driver, getter, |_| Ok(answer.into()));
        assert_eq!(found.map(|value| value.is_truthy()), Ok(false), "{driver} {getter}");
    }
}

#[test]
fn a_lost_connection_keeps_its_code_at_every_command() {
    for (driver, getter) in every_getter() {
        for lost_at in 1.. {
            let mut asked = 0;
            let found = answering(driver, getter, |text| {
                asked += 1;
                if asked == lost_at { Err(Error::disconnected("gone")) } else { Ok(text.into()) }
            });
            if asked < lost_at {
                break;
            }
            assert_eq!(found.map_err(|error| error.code), Err(Code::Disconnected), "{driver} {getter}");
        }
    }
}

#[test]
fn a_bad_argument_never_reaches_the_device() {
    let refuse =
        |getter, args| get("ios", getter, &mut Sample("", |_: &str| panic!()), &args).unwrap_err().code;
    for text in ["a\nreload", "a | redirect x", "a;b", "<x/>", "a?"] {
        assert_eq!(refuse("get_arp_table", map! { "vrf" => text }), Code::Invocation);
        assert_eq!(refuse("get_lldp_neighbors_detail", map! { "interface" => text }), Code::Invocation);
    }
    assert_eq!(refuse("get_bgp_neighbors_detail", map! { "neighbor_address" => "peer1" }), Code::Invocation);
    assert_eq!(refuse("get_config", map! { "retrieve" => "saved" }), Code::Invocation);
    assert_eq!(refuse("get_facts", map! { "vrf" => "blue" }), Code::Arguments);
}

#[test]
fn deep_xml_is_refused() {
    let error = answering("junos", "get_interfaces", |_| Ok("<a>".repeat(100_000))).unwrap_err();
    assert!(error.message.ends_with("nested more than 100 deep"), "{error}");
}

#[test]
fn addresses_have_one_form() {
    for text in ["020a.0b0c.0d0e", "2:a:b:c:d:e", "02-0A-0B-0C-0D-0E", "020a0b0c0d0e"] {
        assert_eq!(names::mac(text).as_deref(), Ok("02:0A:0B:0C:0D:0E"));
    }
    for text in ["", "1.2.3", "192.0.2.1", "020a.0b0c.0d0g", "é20a.0b0c.0d0", "1:2:3:4:5:6:7:8:9:a:b:c:d"] {
        assert!(names::mac(text).is_err(), "{text}");
    }
    assert_eq!(names::ip("FE80:0::01%Gi1").as_deref(), Ok("fe80::1%Gi1"));
    assert_eq!(names::as_number("1.10"), Ok(65546));
}

#[test]
fn cut_or_shuffled_output_never_panics() {
    const NOISE: [&str; 8] =
        ["é", "99999999999999999999", "9223372036854775807", "-", "\n", " ", "/", "\"\""];
    let mut seed = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |limit: usize| {
        seed ^= seed << 13;
        seed ^= seed >> 7;
        seed ^= seed << 17;
        (seed % limit.max(1) as u64) as usize
    };
    let (mut read, mut refused) = (0, 0);
    for (driver, getter) in every_getter().flat_map(|pair| [pair; 150]) {
        let found = answering(driver, getter, |text| {
            let mut parts: Vec<_> = match below(2) {
                0 => text.split_inclusive('\n').collect(),
                _ => text.split_inclusive([' ', '>', ':', '"']).collect(),
            };
            let (a, b) = (below(parts.len()), below(parts.len()));
            match below(6) {
                0 => return Ok(text.chars().take(below(text.len())).collect()),
                1 if a != b => parts.swap(a, b),
                2 if a != b => drop(parts.remove(a)),
                3 => parts.insert(a, NOISE[below(NOISE.len())]),
                4 if a != b => parts[a] = NOISE[below(NOISE.len())],
                _ => {}
            }
            Ok(parts.concat())
        });
        match found {
            Ok(_) => read += 1,
            Err(error) => {
                assert!(names_a_command(&error), "{error}");
                refused += 1;
            }
        }
    }
    assert!(read > 1000 && refused > 1000, "{read} read, {refused} refused");
}

/// Where each value is: the text of an XML element, or a number or a text after a key of JSON.
fn values_in(reply: &str) -> Vec<std::ops::Range<usize>> {
    let (opening, closings) =
        if reply.starts_with('<') { (">", &['<'][..]) } else { ("\": ", &[',', '}'][..]) };
    let spans = reply.match_indices(opening).map(|(at, _)| {
        let start = at + opening.len();
        start..start + reply[start..].find(closings).unwrap_or(0)
    });
    spans.filter(|span| reply[span.clone()].starts_with(|c: char| c.is_alphanumeric() || c == '"')).collect()
}

#[test]
fn any_one_value_of_xml_or_json_may_be_odd() {
    let mut tried = 0;
    for (driver, getter) in every_getter().filter(|(driver, _)| ["eos", "frr", "junos"].contains(driver)) {
        for place in 0.. {
            let mut passed = 0;
            let mut is_changed = false;
            let found = answering(driver, getter, |text| {
                let mut reply = text.to_owned();
                let values = if text.starts_with(['<', '{']) { values_in(text) } else { Vec::new() };
                if !is_changed && let Some(span) = values.get(place - passed) {
                    reply
                        .replace_range(span.clone(), if text.starts_with('<') { "\0&#0;" } else { "\"\0\"" });
                    is_changed = true;
                }
                passed += values.len();
                Ok(reply)
            });
            if !is_changed {
                break;
            }
            tried += 1;
            assert_eq!(found.err(), None, "{driver} {getter}, value {place}");
        }
    }
    assert!(tried > 300, "{tried}");
}
