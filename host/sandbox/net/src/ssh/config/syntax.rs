//! The text of an OpenSSH config file. Nothing here reads a file or knows an endpoint.

use proxyhost_matcher::glob;
use proxyhost_types::{Error, Map, Result, map};

/// What a file says of one host.
#[derive(Debug, PartialEq, Eq)]
pub enum Directive {
    /// A pattern for the names of further files.
    Include(String),
    /// An option, whose name is in lower case.
    Set { name: String, value: String },
}

/// A `Match` other than `Match all`. What follows it may or may not be meant for the host.
#[derive(Debug, PartialEq, Eq)]
pub struct UnsupportedMatch {
    pub line: usize,
}

/// What applies to `host`, which is in lower case. Each directive comes with the number of its line.
pub fn directives(text: &str, host: &str) -> Result<Vec<(usize, Directive)>, UnsupportedMatch> {
    let mut found = Vec::new();
    let mut applies = true;
    for (text, line) in text.lines().map(str::trim).zip(1..) {
        let (name, rest) = text.split_once([' ', '\t', '=']).unwrap_or((text, ""));
        let name = name.to_lowercase();
        let words = words(rest.trim_start_matches([' ', '\t', '=']));
        let value = words.join(" ");
        match name.as_str() {
            name if name.is_empty() || name.starts_with('#') => {}
            "host" => applies = is_named(host, &words),
            "match" if value.eq_ignore_ascii_case("all") => applies = true,
            "match" => return Err(UnsupportedMatch { line }),
            _ if !applies => {}
            "include" => found.extend(words.into_iter().map(|pattern| (line, Directive::Include(pattern)))),
            _ => found.push((line, Directive::Set { name, value })),
        }
    }
    Ok(found)
}

/// Double quotes keep a word together. Outside them, a word that starts with `#` starts a comment.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    for c in text.chars() {
        if c == '"' {
            is_quoted = !is_quoted;
            word.get_or_insert_default();
        } else if c.is_whitespace() && !is_quoted {
            words.extend(word.take());
        } else if c == '#' && word.is_none() {
            break;
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    words
}

/// Whether one of a `Host` line's patterns matches, and none of those that start with `!`.
fn is_named(host: &str, patterns: &[String]) -> bool {
    let matches = |pattern: &str| glob(&pattern.to_lowercase(), host);
    let is_excluded = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(matches);
    !is_excluded && patterns.iter().any(|pattern| matches(pattern))
}

/// The settings that mean the same as a `ProxyCommand` which only asks `ssh` to forward. It is never run.
pub fn forwarding(command: &str) -> Result<Map> {
    const FLAGS_WITHOUT_BEARING: [char; 6] = ['q', 'A', 'a', 'C', 'T', 'x'];
    let wrong =
        || Error::invocation("ProxyCommand is supported only as ssh -W %h:%p HOST, or ssh HOST nc %h %p");
    if command.eq_ignore_ascii_case("none") {
        return Ok(map! { "jump_host" => "none" });
    }
    let mut words =
        command.split_whitespace().map(|word| word.trim_matches(['\'', '"'])).skip_while(|it| *it == "exec");
    let program = words.next().unwrap_or_default();
    if program.rsplit('/').next() != Some("ssh") {
        return Err(wrong());
    }
    let (mut jump, mut options, mut plain, mut forwards) = (Map::new(), Vec::new(), Vec::new(), false);
    while let Some(word) = words.next() {
        let Some(flags) = word.strip_prefix('-') else {
            plain.push(word);
            continue;
        };
        let mut flags = flags.trim_start_matches(FLAGS_WITHOUT_BEARING).chars();
        let Some(flag) = flags.next() else { continue };
        let attached = flags.as_str();
        let value = if attached.is_empty() { words.next().ok_or_else(wrong)? } else { attached };
        match (flag, value) {
            ('W', "%h:%p" | "[%h]:%p") => forwards = true,
            ('p', _) => _ = jump.insert("port", value),
            ('l', _) => _ = jump.insert("user", value),
            ('i', _) => _ = jump.insert("key_file", value),
            ('F', _) => _ = jump.insert("ssh_config_file", value),
            ('o', _) => options.push(value),
            _ => return Err(wrong()),
        }
    }
    jump.insert("ssh_options", options);
    match (plain.as_slice(), forwards) {
        // An empty `jump_host` counts as none, and the device would be dialled directly.
        (["", ..], _) => Err(wrong()),
        ([host], true) | ([host, "nc" | "netcat" | "ncat", "%h", "%p"], false) => {
            Ok(map! { "jump_host" => *host, "jump_settings" => jump })
        }
        _ => Err(wrong()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use proxyhost_types::list;

    use super::*;

    fn set(name: &str, value: &str) -> Directive {
        Directive::Set { name: name.into(), value: value.into() }
    }

    #[test]
    fn a_comment_may_follow_a_tab() {
        assert_eq!(directives("Port 830\t# note", "sw1"), Ok(vec![(1, set("port", "830"))]));
        assert_eq!(directives("Host sw2\t# was sw1\nPort 830", "sw1"), Ok(vec![]));
    }

    #[test]
    fn quotes_keep_a_path_whole() {
        assert_eq!(directives("Include \"a b\"", "sw1"), Ok(vec![(1, Directive::Include("a b".into()))]));
        assert_eq!(directives("IdentityFile \"k #2\"", "sw1"), Ok(vec![(1, set("identityfile", "k #2"))]));
    }

    #[test]
    fn only_match_all_is_supported() {
        assert_eq!(directives("Host b\nMatch ALL\nPort 2", "a"), Ok(vec![(3, set("port", "2"))]));
        assert_eq!(directives("Host b\nMatch user ops", "a"), Err(UnsupportedMatch { line: 2 }));
    }

    #[test]
    fn a_proxy_command_is_understood_or_refused() {
        let jump = map! { "port" => "2222", "key_file" => "k", "ssh_options" => list!["User=ops"] };
        let expected = map! { "jump_host" => "b", "jump_settings" => jump };
        for command in [
            "/usr/bin/ssh -qp2222 -i k b -o User=ops -W '[%h]:%p'",
            "exec ssh -p 2222 -ik -oUser=ops b nc %h %p",
        ] {
            assert_eq!(forwarding(command).unwrap(), expected);
        }
        for command in [
            "ssh b",
            "ssh -W other:22 b",
            "ssh -W %h:%p b; reboot",
            "ssh -é b",
            "nc %h %p",
            "ssh -W",
            "",
            "ssh -é b -W %h:%p",
            "ssh '' -W %h:%p",
        ] {
            assert!(forwarding(command).is_err(), "{command}");
        }
    }

    /// An option, and a line that spells it in one of the ways that OpenSSH allows.
    fn spelt_option() -> impl Strategy<Value = (String, String, String)> {
        let name = select(&["User", "PORT", "identityfile"][..]);
        let value = prop_oneof!["[a-z/~][a-z#=/]{0,6}", "[a-z #=\t]{0,6}"];
        let comment = prop_oneof!["", "[ \t]#[a-z \"]{0,6}"];
        ("[ \t]{0,2}", name, "[ \t]{1,2}| ?= ?", value, comment).prop_map(
            |(indent, name, gap, value, comment)| {
                let is_plain = value.starts_with(char::is_alphabetic) && !value.contains([' ', '\t']);
                let quote = if is_plain { "" } else { "\"" };
                let line = format!("{indent}{name}{gap}{quote}{value}{quote}{comment}");
                (name.to_lowercase(), value, line)
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 128,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_option_reads_the_same_however_it_is_spelt((name, value, line) in spelt_option()) {
            prop_assert_eq!(directives(&format!("# top\r\n\r\n{line}\r\n"), "sw1"), Ok(vec![(3, set(&name, &value))]));
        }

        #[test]
        fn a_block_applies_if_it_names_the_host_and_does_not_exclude_it(
            blocks in prop::collection::vec(
                prop::collection::vec(select(&["sw1", "SW?", "*", "r1", "sw", "!sw*", "!r1"][..]), 0..4),
                0..5,
            ),
        ) {
            let (mut text, mut expected) = (String::new(), Vec::new());
            for (index, patterns) in blocks.iter().enumerate() {
                text += &format!("Host {}\n  Port {index}\n", patterns.join(" "));
                let names_it = ["sw1", "SW?", "*"].iter().any(|pattern| patterns.contains(pattern));
                if names_it && !patterns.contains(&"!sw*") {
                    expected.push((2 * index + 2, set("port", &index.to_string())));
                }
            }
            prop_assert_eq!(directives(&text, "sw1"), Ok(expected));
        }

        #[test]
        fn the_order_of_a_proxy_commands_words_does_not_matter(
            words in Just(vec!["-q", "-p 2", "-lops", "-W %h:%p", "bastion"]).prop_shuffle(),
        ) {
            let jump = map! { "port" => "2", "user" => "ops", "ssh_options" => list![] };
            let expected = map! { "jump_host" => "bastion", "jump_settings" => jump };
            prop_assert_eq!(forwarding(&format!("ssh {}", words.join(" "))), Ok(expected));
        }
    }
}
