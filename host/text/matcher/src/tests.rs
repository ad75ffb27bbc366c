//! Limits and what Salt lacks. The comparison with Salt's matchers is in `host/text/format/tests`.

use proxyhost_types::{list, map};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

fn compile(target: impl Into<Value>, kind: &str) -> Result<Target> {
    Target::compile(&target.into(), kind, ":", &map! { "core" => "sw1 or I@role:core" })
}

#[test]
fn plain_targets_list_their_ids_once() {
    assert_eq!(compile("sw1", "glob").unwrap().ids().unwrap(), ["sw1"]);
    assert_eq!(compile("b,a,b", "list").unwrap().ids().unwrap(), ["b", "a"]);
    assert_eq!(compile(list!["a", 1], "list").unwrap().ids().unwrap(), ["a"]);
    assert_eq!(compile("sw[1]", "glob").unwrap().ids(), None);
}

#[test]
fn a_compound_target_names_the_ids_that_it_is_confined_to() {
    let among = |text: &str| {
        let target = compile(text, "compound").unwrap();
        target.only_among().map(|ids| Vec::from_iter(std::collections::BTreeSet::from_iter(ids)).join(" "))
    };
    assert_eq!(among("a or L@b,c").unwrap(), "a b c");
    assert_eq!(among("G@os:eos and ( a or b and not c* )").unwrap(), "a b");
    for open in ["a or b*", "not a", "N@core"] {
        assert_eq!(among(open), None, "{open}");
    }
}

#[test]
fn only_missing_grains_leave_a_match_open() {
    let subject =
        Subject { id: "sw2", grains: &map! { "site" => "oslo" }, pillar: &map! { "role" => "core" } };
    for (target, kind, matches, may_match) in [
        ("G@os:eos", "compound", false, true),
        ("not G@os:eos and r*", "compound", false, false),
        ("G@os:eos and I@role:edge", "compound", false, false),
        ("S@10.0.0.0/8 or r*", "compound", false, true),
        ("I@role:c*", "compound_pillar_exact", false, false),
        ("site:rome", "grain", false, false),
        ("*:rome", "grain", false, true),
        ("core", "nodegroup", true, true),
    ] {
        let compiled = compile(target, kind).unwrap();
        assert_eq!(
            (compiled.matches(&subject), compiled.may_match(&subject)),
            (matches, may_match),
            "{target}"
        );
    }
}

#[test]
fn a_bad_target_says_why() {
    for (target, kind, why) in [
        ("a b", "compound", "expected 'and' or 'or' before 'b'"),
        ("edge", "nodegroup", "unknown nodegroup 'edge'"),
        ("N@edge not sw1", "compound", "unknown nodegroup 'edge'"),
        ("not ( N@edge )", "compound", "unknown nodegroup 'edge'"),
        ("not S@10.0.0.1/8", "compound", "its network is 10.0.0.0/8"),
        ("os", "grain", "has the form KEY:VALUE"),
        ("10.0.0.1/8", "ipcidr", "its network is 10.0.0.0/8"),
        ("a)(b", "pcre", "unbalanced parenthesis"),
        ("a", "range", "unknown target type 'range'"),
        (&"( ".repeat(100_000), "compound", "more than 64 levels"),
        (&"(".repeat(50_000), "pcre", "missing )"),
        (&("(".repeat(50_000) + &")".repeat(50_000)), "pcre", "invalid regular expression"),
        (&"a:".repeat(100_000), "grain", "more than 64 parts"),
    ] {
        let message = compile(target, kind).unwrap_err().message;
        assert!(message.contains(why), "{message}");
    }
}

#[test]
fn not_turns_no_mistake_into_a_match() {
    let grains = map! { "os" => "eos", "motd" => "a".repeat(200) };
    let subject = Subject { id: "sw2", grains: &grains, pillar: &map! { "role" => "core" } };
    for (target, verdict) in [
        ("not N@core", Some(false)),
        ("N@core and r*", Some(false)),
        ("not P@os:(eos", None),
        (r"not P@motd:(a*)*\1b", None),
        (r"P@os:\D+", Some(true)),
        (r"not P@os:\S+", Some(false)),
    ] {
        assert_eq!(compile(target, "compound").unwrap().verdict(&subject), verdict, "{target}");
    }
}

/// Each of these would take years without its bound.
#[test]
fn hard_patterns_end() {
    let text = "a".repeat(200);
    assert!(!glob(&("*a".repeat(50) + "b"), &text));
    assert!(!Regex::new("(a+)+b$").unwrap().matches(&text));
    assert!(!Regex::new(r"(a*)*\1b").unwrap().matches(&text));
    let deep = (0..40).fold(Map::new(), |inner, _| map! { "a" => inner });
    let subject = Subject { id: "a", grains: &deep, pillar: &deep };
    assert!(!compile("*:".repeat(60) + "b", "grain").unwrap().matches(&subject));
    let groups = (0..60).map(|n| (format!("g{n}"), format!("N@g{0} or N@g{0}", n + 1))).collect();
    assert!(Target::compile(&"g0".into(), "nodegroup", ":", &groups).is_err());
}

#[test]
fn whatever_matches_may_match() {
    let pieces = [
        "a", "é", "*", ":", "[", "]", "(", ")", "(?", "P", "\\", "{", "-", "@", "G@", "E@", "N@core", " ",
        " or ", " not ",
    ];
    let data = map! { "a" => map! { "é" => list!["a", 1] } };
    let subject = Subject { id: "a", grains: &data, pillar: &data };
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..10_000 {
        let text: String = (0..rng.random_range(0..8)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        let kind = ["glob", "pcre", "grain", "pillar_pcre", "ipcidr", "compound"].choose(&mut rng).unwrap();
        if let Ok(target) = compile(text.as_str(), kind) {
            assert!(!target.matches(&subject) || target.may_match(&subject), "{kind} {text}");
        }
    }
}
