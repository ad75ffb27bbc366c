//! The text of an OpenSSH config file, and of a `ProxyCommand`. No `Include` is followed.
#![no_main]

#[path = "../../../host/sandbox/net/src/ssh/config/syntax.rs"]
mod syntax;

use syntax::{Directive, directives, forwarding};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_command(text);
    let found = match directives(text, "sw1") {
        Ok(found) => found,
        Err(refusal) => {
            let line = text.lines().nth(refusal.line - 1).unwrap();
            return assert!(line.trim().to_lowercase().starts_with("match"));
        }
    };
    // Nothing before a block can make it apply to another host.
    assert_eq!(directives(&format!("{text}\nHost sw2\nPort 2"), "sw1").as_ref(), Ok(&found));
    for (_, directive) in found {
        let written = match &directive {
            Directive::Include(pattern) => format!("Include \"{pattern}\""),
            Directive::Set { name, value } => {
                check_command(value);
                format!("{name} \"{value}\" # a comment")
            }
        };
        assert_eq!(directives(&written, "sw1"), Ok(vec![(1, directive)]));
    }
});

fn check_command(command: &str) {
    if let Ok(settings) = forwarding(command) {
        let host: String = settings.read("jump_host").unwrap().unwrap();
        assert!(!host.is_empty() && !host.starts_with('-') && !host.contains(char::is_whitespace));
    }
}
