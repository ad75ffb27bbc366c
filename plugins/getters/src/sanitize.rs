//! Hiding secrets in a config, for `get_config(sanitized=True)`.

const REMOVED: &str = "<removed>";

/// Lines of IOS, NX-OS and EOS that hold a secret; the first rule that fits applies.
///
/// `a|b` is either word, `#` a number, `*` any word and `..` any words. `!` is a word to remove, and `!!`
/// the rest of the line. A rule that starts with a space fits only an indented line.
const RULES: &[&str] = &[
    "snmp-server community !!",
    "snmp-server host .. version 3 auth|noauth|priv !",
    "snmp-server host .. version 1|2c|3 !",
    "snmp-server host * use-vrf|source-interface|filter-vrf",
    "snmp-server host * vrf * traps|informs !",
    "snmp-server host * vrf * !",
    "snmp-server host * traps|informs !",
    "snmp-server host * !",
    "snmp-server user .. auth * ! priv aes 128|192|256 !",
    "snmp-server user .. auth * ! priv aes|aes-128|aes192|aes256|des|3des !",
    "snmp-server user .. auth * ! priv !",
    "snmp-server user .. auth * !",
    "username .. password|secret #|sha512 !!",
    "username .. password|secret !!",
    "enable password|secret level # # !!",
    "enable password|secret #|sha512 !!",
    "aaa root secret #|sha512 !!",
    " password|secret !!",
    ".. wpa-psk ascii # !!",
    ".. key 7 !!",
    "tacacs-server|radius-server .. key !!",
    "crypto isakmp key 0|6 !",
    "crypto isakmp key !",
    "ip ospf message-digest-key # md5 !!",
    "ip ospf authentication-key !!",
    "neighbor * password !!",
    "vrrp # authentication text !!",
    "standby # authentication md5 key-string 0|7 !",
    "standby # authentication md5 key-string !",
    "standby # authentication md5 key-chain",
    "standby # authentication !!",
    "key-string !!",
    "ppp chap|pap password # !!",
];

pub fn cisco(config: &str) -> String {
    let mut in_aaa_server = false;
    each_line(config, |indent, line| {
        if indent.is_empty() {
            in_aaa_server = line.starts_with("tacacs server ") || line.starts_with("radius server ");
        }
        let words = crate::scan::words(line);
        let rules = RULES.iter().chain(in_aaa_server.then_some(&" key !!"));
        let mut kept = rules
            .filter(|rule| !indent.is_empty() || !rule.starts_with(' '))
            .find_map(|rule| apply(rule.trim_start(), &words))?;
        // NAPALM writes an SNMP user's engine twice. Backups that it made must still compare equal.
        if let [.., "localizedkey", "engineID", engine] = kept[..] {
            kept.extend(["engineID", engine]);
        }
        Some(kept.join(" "))
    })
}

/// Hides SNMP communities, and every quoted `$1$...` hash or `$9$...` secret.
pub fn junos(config: &str) -> String {
    each_line(config, |_, line| {
        let mut words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let community = match crate::scan::words(line)[..] {
            ["community", _] | ["community", _, "{" | "##", ..] => Some(1),
            ["set", "snmp", "community", _, ..] => Some(3),
            _ => None,
        };
        for (index, word) in words.iter_mut().enumerate() {
            let is_secret = matches!(word.as_bytes(), [b'"', b'$', b'0'..=b'9', b'$', ..]);
            if is_secret || community == Some(index) {
                *word = format!("{REMOVED}{}", if word.ends_with(';') { ";" } else { "" });
            }
        }
        Some(words.join(" "))
    })
}

/// `change` gets a line's indentation and its text, and may give other text.
fn each_line(config: &str, mut change: impl FnMut(&str, &str) -> Option<String>) -> String {
    let mut changed = String::with_capacity(config.len());
    for line in config.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        let (text, end) = rest.split_at(rest.trim_end().len());
        changed.extend([indent, change(indent, text).as_deref().unwrap_or(text), end]);
    }
    changed
}

fn apply<'a>(rule: &str, words: &[&'a str]) -> Option<Vec<&'a str>> {
    if rule.is_empty() {
        return Some(words.to_vec());
    }
    let (step, rule) = rule.split_once(' ').unwrap_or((rule, ""));
    let (&word, rest) = words.split_first()?;
    let fits = |choice| choice == word || choice == "*" || (choice == "#" && word.parse::<u32>().is_ok());
    let (head, tail) = match step {
        "!!" => return Some(vec![REMOVED]),
        "!" => (&[REMOVED][..], apply(rule, rest)?),
        ".." => (0..words.len()).find_map(|skip| Some((&words[..skip], apply(rule, &words[skip..])?)))?,
        _ if step.split('|').any(fits) => (&words[..1], apply(rule, rest)?),
        _ => return None,
    };
    Some([head, &tail].concat())
}
