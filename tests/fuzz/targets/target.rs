//! Which devices a job is for, and when: targets of every type, and the times of a schedule.
#![no_main]

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use proxyhost_matcher::{Regex, Subject, Target, glob};
use proxyhost_timetable::Timetable;
use proxyhost_types::{Map, list, map};

const TYPES: [&str; 8] =
    ["glob", "list", "pcre", "grain", "pillar_pcre", "pillar_exact", "ipcidr", "compound"];

libfuzzer_sys::fuzz_target!(|input: &str| {
    // The second section is an id, a nodegroup, the end of a range or the format of a time.
    let [first, second] = proxyhost_fuzz::sections(input);
    check_targets(first, second);
    check_literals(first);
    check_times(first, second);
});

fn check_targets(text: &str, other: &str) {
    let data =
        map! { "os" => "eos", "ipv4" => list!["192.0.2.1"], "site" => map! { "rack" => list![1, other] } };
    let subject = Subject { id: other, grains: &data, pillar: &data };
    let nodegroups = map! { "a" => other, "b" => list!["sw1", "sw2"] };
    let compile = |text: &str, kind| Target::compile(&text.into(), kind, ":", &nodegroups);
    for kind in TYPES {
        let Ok(target) = compile(text, kind) else { continue };
        let verdict = target.verdict(&subject);
        if let Some(early) = target.early_verdict(&subject) {
            assert_eq!(verdict, Some(early), "{kind}");
        }
        if let Some(ids) = target.ids() {
            assert_eq!(verdict, Some(ids.iter().any(|id| id == other)), "{kind}");
        }
        // Salt closes the brackets that are left open, so only a text without any can be wrapped.
        if kind == "compound"
            && !text.contains(['(', ')'])
            && let Ok(opposite) = compile(&format!("not ( {text} )"), kind)
        {
            assert_eq!(opposite.verdict(&subject), verdict.map(|matches| !matches));
        }
    }
}

/// Any text matches itself, once its special characters are escaped as Python escapes them.
fn check_literals(text: &str) {
    let (mut pattern, mut regex) = (String::new(), String::new());
    for c in text.chars() {
        if "*?[".contains(c) {
            pattern.extend(['[', c, ']']);
        } else {
            pattern.push(c);
        }
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c) {
            regex.push('\\');
        }
        regex.push(c);
    }
    assert!(glob(&pattern, text) && !glob(&pattern, &format!("{text}x")));
    if text.len() < 100 {
        assert!(Regex::new(&regex).unwrap().matches(text));
    }
}

fn check_times(text: &str, other: &str) {
    // A minute before the clocks go forward.
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let now = Zoned::new("2024-03-31T00:59:00Z".parse::<Timestamp>().unwrap(), zone);
    let range = map! { "start" => text, "end" => other };
    for entry in [
        map! { "when" => text },
        map! { "cron" => text },
        map! { "once" => text, "once_fmt" => other },
        map! { "seconds" => text, "days" => other, "splay" => other },
        map! { "after" => text, "until" => other },
        map! { "skip_during_range" => range, "run_after_skip_range" => true },
    ] {
        let Ok(timetable) = Timetable::parse(&entry, &Map::new()) else { continue };
        assert!(timetable.next_after(&now).is_none_or(|next| next > now.timestamp()), "{entry:?}");
        assert!(timetable.extra_after(&now).is_none_or(|next| next > now.timestamp()), "{entry:?}");
        _ = (timetable.skip_reason(&now), timetable.splay());
    }
}
