//! The secrets of IOS, NX-OS, EOS and FRR. A line is hidden from its first word that tells of a secret, unless it
//! has a known shape.

use super::{REMOVED, cut, has_login_in_query, is_telling, join, labels_secret, names_secret, parts, prose};

/// A part of a word that tells of a secret. So does any part that ends in `key` or `token`.
const TELLING_PARTS: [&str; 17] = [
    "authenticate",
    "authentication",
    "authenticator",
    "cak",
    "community",
    "credential",
    "credentials",
    "keys",
    "keystring",
    "localized",
    "md5",
    "pass",
    "pin",
    "pmk",
    "pw",
    "spi",
    "srvtab",
];
/// These tell of one only as a whole word: `auth-port` does not.
const TELLING_WORDS: [&str; 2] = ["auth", "priv"];
/// Words that have a telling part, and are never followed by a secret.
const HARMLESS_WORDS: [&str; 8] = [
    "authentication-retries",
    "bgp-community",
    "community-list",
    "key-chain",
    "large-community",
    "large-community-list",
    "send-community",
    "trusted-key",
];

/// The most words that `..` stands for, so that a long line costs no more than its length.
const MOST_SKIPPED: usize = 64;

/// Lines with a secret that no word tells of.
///
/// A shape is a whole line, after any `no`, and the first that fits applies. `a|b` is either word, `#` a number and
/// `*` any word, and `?` after one makes it optional. `..` is any words that tell of no secret, and `...` any words
/// at all. `!` is a word to remove, and `!!` the rest of the line.
const UNTOLD_SHAPES: &[&str] = &[
    "snmp-server host .. version 3 auth|noauth|priv 0|6|7? ! ..",
    "snmp-server host .. version 1|2c|3 0|6|7? ! ..",
    "snmp-server host * use-vrf|source-interface|filter-vrf ..",
    "snmp-server host * vrf * traps|informs? !",
    "snmp-server host * traps|informs? !",
    "snmp-server host * traps|informs? ! udp-port #",
    "snmp-server host * !!",
    "snmp-server group ! v1|v2c ..",
    "snmp-server user ! .. v1|v2c ..",
    "rmon event .. trap ! ..",
    "rmon event .. trap !!",
    "service unsupported-transceiver !!",
    "chat-script * !!",
    "smux peer * !!",
    "cellular * * profile create !!",
    // A variable of a script or a container may have any name.
    "event manager environment * !!",
    "action * set * !!",
    "run-opts # !!",
];

/// Lines with a telling word.
const TOLD_SHAPES: &[&str] = &[
    // Secrets whose line shows more than is before its telling word, as NAPALM writes them.
    "snmp-server user .. auth * ! localizedkey|localizedV2key?",
    "snmp-server user .. auth * ! localizedkey|localizedV2key engineID *",
    "snmp-server user .. auth * ! priv aes|aes-128|aes192|aes256|des|3des? 128|192|256? ! localizedkey|localizedV2key?",
    "snmp-server user .. auth * ! priv aes-128|des? ! localizedkey|localizedV2key engineID *",
    "username * passphrase lifetime ..",
    "username .. password|secret 0|4|5|6|7|8|9|sha512 !!",
    "enable password|secret level # 0|4|5|6|7|8|9? !!",
    "enable password|secret 0|4|5|6|7|8|9|sha512 !!",
    "aaa root secret 0|5|sha512 !!",
    ".. wpa-psk ascii 0|7 !!",
    "ntp server|peer .. key # ..",
    ".. key 7 !!",
    "crypto isakmp key 0|6? ! address|hostname ..",
    "ip ospf message-digest-key # md5 !!",
    "vrrp # authentication text !!",
    "standby # authentication md5 key-string 0|7? ! timeout #",
    "standby # authentication md5 key-string 0|7 !",
    "standby # authentication md5 key-string !!",
    "ppp chap|pap password 0|7 !!",
    // Lines with no secret.
    "aaa authentication ...",
    "snmp-server enable traps ...",
    "ip ssh server|client algorithm ...",
    "match|set community ...",
    "bgp community alias ...",
    "key chain ..",
    ".. authentication md5? key-chain|keychain ..",
    ".. authentication message-digest|null|pre-share|rsa-sig|open|periodic",
    ".. authentication local|remote pre-share|rsa-sig",
    ".. authentication mode md5|text level-1|level-2?",
    "ip|ipv6 authentication mode eigrp # md5",
    "authentication port-control|order|priority|host-mode|event|timer|violation|control-direction * ..",
    "login|ppp authentication ..",
    "ip http authentication ..",
    "password strength-check|secure-mode",
    "password encryption aes",
    "security passwords min-length #",
    "pass log",
];

/// The first words of lines that a person words freely.
const PROSE: [&str; 3] = ["description", "remark", "name"];

/// The first words of lines that hold a script or its settings, whose names may be in any letter case.
const SCRIPTS: [&str; 7] = ["action", "alias", "cli", "environment", "exec", "option", "schedule"];

#[derive(Default)]
pub struct Reader {
    /// There `key 1` begins a key. Under a server, it is the key.
    in_key_chain: bool,
    /// Whether an applet's last command waited for a prompt such as `Password:`, which its next one answers.
    is_at_prompt: bool,
}

impl Reader {
    pub fn hide(&mut self, line: &str) -> Option<String> {
        let words = crate::scan::words(line);
        let (negation, command) = words.split_at(usize::from(words.first() == Some(&"no")));
        let mut kept = [negation, &self.keep(command)].concat();
        // NAPALM writes an SNMP user's engine twice. Backups that it made must still compare equal.
        if let [.., REMOVED, "localizedkey", "engineID", engine] = kept[..] {
            kept.extend(["engineID", engine]);
        }
        join(&words, &kept)
    }

    fn keep<'a>(&mut self, words: &[&'a str]) -> Vec<&'a str> {
        let first = words.first().copied().unwrap_or_default();
        // Indentation is no guide, since not every release of FRR and EOS shows it alike.
        let is_of_key =
            first.starts_with("key") || first.ends_with("-lifetime") || first == "cryptographic-algorithm";
        let stays = is_of_key || matches!(first, "exit" | "description");
        self.in_key_chain = words.starts_with(&["key", "chain"]) || (self.in_key_chain && stays);
        if self.in_key_chain && fit("key #", words).is_some() {
            return words.to_vec();
        }
        if let ["action", _, "cli", "command", typed @ ..] = words {
            let awaited = typed.iter().skip_while(|word| **word != "pattern");
            // Such a pattern often lacks its first letter, so that it fits either case.
            let asks = awaited.into_iter().any(|word| word.contains("assword") || names_secret(word));
            if std::mem::replace(&mut self.is_at_prompt, asks) {
                return cut(words, words.len() - typed.len() - 1);
            }
        }
        if PROSE.contains(&first) {
            return prose(words);
        }
        if let Some(kept) =
            UNTOLD_SHAPES.iter().filter(|it| it.starts_with(first)).find_map(|it| fit(it, words))
        {
            return kept;
        }
        let is_script = SCRIPTS.contains(&first);
        let is_told = |word: &&str| tells(word) || (is_script && !word.contains("://") && names_secret(word));
        let Some(at) = words.iter().position(is_told) else { return words.to_vec() };
        TOLD_SHAPES.iter().find_map(|shape| fit(shape, words)).unwrap_or_else(|| cut(words, at))
    }
}

/// Whether what follows this word may be a secret. Commands are in lower case, so `KEY-CUSTOMERS` is a name.
fn tells(word: &str) -> bool {
    // Most words are numbers and addresses, or too short.
    if word.bytes().filter(u8::is_ascii_alphabetic).count() < 2 {
        return false;
    }
    if labels_secret(word) {
        return true;
    }
    // A URL's password is hidden by its form.
    if word.contains("://") {
        return has_login_in_query(word) || word.split_once('?').is_some_and(|(_, query)| is_telling(query));
    }
    let is_telling_part =
        |part: &str| TELLING_PARTS.contains(&part) || part.ends_with("key") || part.ends_with("token");
    !HARMLESS_WORDS.contains(&word)
        && (is_telling(word) || TELLING_WORDS.contains(&word) || parts(word).any(is_telling_part))
}

/// What is left of the words, if they have this shape.
fn fit<'a>(shape: &str, words: &[&'a str]) -> Option<Vec<&'a str>> {
    if shape.is_empty() {
        return words.is_empty().then(Vec::new);
    }
    let (step, later) = shape.split_once(' ').unwrap_or((shape, ""));
    let after = |count: usize| fit(later, &words[count..]).map(|rest| [&words[..count], &rest].concat());
    match step {
        "..." => return Some(words.to_vec()),
        ".." => {
            let plain = words.iter().take(MOST_SKIPPED).take_while(|word| !tells(word));
            return (0..=plain.count()).find_map(after);
        }
        "!!" => return (!words.is_empty()).then(|| vec![REMOVED]),
        "!" => return Some([&[REMOVED][..], &fit(later, words.get(1..)?)?].concat()),
        _ => {}
    }
    let choices = step.trim_end_matches('?');
    let is_choice = |word: &&str| {
        choices.split('|').any(|it| it == *word || it == "*" || (it == "#" && word.parse::<u32>().is_ok()))
    };
    let with_word = if words.first().is_some_and(is_choice) { after(1) } else { None };
    if with_word.is_none() && step.ends_with('?') { after(0) } else { with_word }
}
