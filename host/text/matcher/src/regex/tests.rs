//! Each expected value is what Python 3.11's `re.sub` returns.

use super::{Halt, Replacement, Search};

fn sub(pattern: &str, template: &str, text: &str, count: usize) -> String {
    let search = Search::new(pattern).unwrap();
    let replacement = Replacement::new(template, &search).unwrap();
    let mut out = String::new();
    let write = |piece: &str| std::fmt::Write::write_str(&mut out, piece);
    search.replace(&replacement, text, count, write).unwrap();
    out
}

#[test]
fn escapes_and_groups_are_pythons() {
    for (template, wanted) in [
        (r"\0", "\u{0} \u{0}"),
        (r"\00|\07|\08", "\u{0}|\u{7}|\u{0}8 \u{0}|\u{7}|\u{0}8"),
        (r"\012\0123", "\n\n3 \n\n3"),
        (r"\101\377", "Aÿ Aÿ"),
        (r"\1\2", "1x 2"),
        (r"\g<0>\g<0>", "1x1x 22"),
        (r"\g<n>0\g<2>", "10x 20"),
        (r"\g<01>", "1 2"),
        (r"\a\b\f\n\r\t\v", "\u{7}\u{8}\u{c}\n\r\t\u{b} \u{7}\u{8}\u{c}\n\r\t\u{b}"),
        (r"\\1", "\\1 \\1"),
        (r"\-\é$1", "\\-\\é$1 \\-\\é$1"),
        ("", " "),
    ] {
        assert_eq!(sub(r"(?P<n>\d)(x)?", template, "1x 2", 0), wanted, "{template}");
    }
    assert_eq!(sub(&"(.)".repeat(12), r"\12|\128|\120", "abcdefghijkl", 0), "l|l8|P");
}

#[test]
fn a_template_that_python_refuses_is_an_error() {
    let search = Search::new(r"(?P<n>\d)(x)?").unwrap();
    for template in [
        r"\3", r"\18", r"\10", r"\128", r"\400", r"\q", r"\x41", r"\g", r"\g<", r"\g<n", r"\g<>", r"\g<m>",
        r"\g<3>", r"\g<-1>", r"a\",
    ] {
        assert!(Replacement::new(template, &search).is_err(), "{template}");
    }
}

#[test]
fn empty_matches_and_counts_are_pythons() {
    for (pattern, text, count, wanted) in [
        ("x*", "abxd", 0, "<>a<>b<x><>d<>"),
        ("", "éa", 0, "<>é<>a<>"),
        ("", "", 0, "<>"),
        ("x*?", "axx", 0, "<>a<><x><><x><>"),
        ("|a", "baa", 0, "<>b<><a><><a><>"),
        (r"\b|\w+", "a bc", 0, "<><a><> <><bc><>"),
        ("a??", "aa", 0, "<><a><><a><>"),
        ("$", "a\n", 0, "a<>\n<>"),
        ("(?m)^", "a\nb\n", 0, "<>a\n<>b\n<>"),
        (r"\s*$", "a  ", 0, "a<  ><>"),
        (r"^\s*", "a b", 0, "<>a b"),
        ("(?=a)|a", "aba", 0, "<><a>b<><a>"),
        ("(?<=a)b*", "abab", 0, "a<b>a<b>"),
        (".*", "ab\nc", 0, "<ab><>\n<c><>"),
        ("a", "aaa", 2, "<a><a>a"),
        ("x*", "axb", 3, "<>a<x><>b"),
        ("a", "a", 5, "<a>"),
    ] {
        assert_eq!(sub(pattern, r"<\g<0>>", text, count), wanted, "{pattern}");
    }
}

#[test]
fn the_writer_can_stop_a_replacement_that_writes_nothing() {
    let search = Search::new("a").unwrap();
    let replacement = Replacement::new("", &search).unwrap();
    let mut calls = 0;
    let write = |_: &str| {
        calls += 1;
        if calls == 3 { Err("enough") } else { Ok(()) }
    };
    assert!(matches!(search.replace(&replacement, "aaaaaa", 0, write), Err(Halt::Write("enough"))));
    assert_eq!(calls, 3);
}
