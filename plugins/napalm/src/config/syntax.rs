//! What is known about the commands themselves. A gap here costs precision in a preview or one more pass of an
//! undo, never truth: what a change did is always read back from the device.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Eos,
    Frr,
    Ios,
    Nxos,
}

/// Lines that a device prints, which are not config or change by themselves.
const NOISE: [&str; 11] = [
    "Building configuration...",
    "Current configuration",
    "Current configuration:",
    "ntp clock-period",
    "frr version",
    "frr defaults",
    "boot-start-marker",
    "boot-end-marker",
    // IOS's `exec prompt timestamp`.
    "Load for five secs:",
    "Time source is",
    "No time source,",
];

/// Commands that open a section.
const SECTIONS: [&str; 16] = [
    "interface",
    "router",
    "route-map",
    "line",
    "vrf definition",
    "vrf context",
    "vrf instance",
    "ip vrf",
    "ip access-list standard",
    "ip access-list extended",
    "ipv6 access-list",
    "mac access-list",
    "class-map",
    "policy-map",
    "key chain",
    "vlan *",
];

/// Settings with one value, which a new value replaces.
const SINGLE: [&str; 27] = [
    "hostname",
    "description",
    "name",
    "mtu",
    "speed",
    "duplex",
    "bandwidth",
    "router-id",
    "bgp router-id",
    "ip domain-name",
    "ip domain name",
    "snmp-server location",
    "snmp-server contact",
    "switchport mode",
    "switchport access vlan",
    "switchport trunk native vlan",
    "set local-preference",
    "set metric",
    "set weight",
    "set community",
    "neighbor * remote-as",
    "neighbor * description",
    "neighbor * update-source",
    "neighbor * password",
    "ip prefix-list * seq *",
    "ipv6 prefix-list * seq *",
    "banner *",
];

/// The start of `line` that a pattern covers, word by word. `*` is any word.
fn covered<'a>(pattern: &str, line: &'a str) -> Option<&'a str> {
    let (mut words, mut length) = (line.split([' ', '\n']), 0);
    for wanted in pattern.split(' ') {
        length += words.next().filter(|word| wanted == "*" || wanted == *word)?.len() + 1;
    }
    line.get(..length - 1)
}

pub fn starts(line: &str, words: &str) -> bool {
    line.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\n']))
}

/// Whether a word is this command, or short for it.
pub fn abbreviates(word: &str, command: &str, shortest: usize) -> bool {
    word.len() >= shortest && command.starts_with(&word.to_ascii_lowercase())
}

pub fn is_noise(line: &str, top: bool) -> bool {
    line.is_empty()
        || line.starts_with(['!', '#'])
        || NOISE.iter().any(|noise| starts(line, noise))
        || (top && starts(line, "version"))
}

pub fn is_exit(line: &str) -> bool {
    !line.contains(' ') && (abbreviates(line, "exit", 2) || line.starts_with("exit-"))
}

pub fn opens_section(line: &str) -> bool {
    SECTIONS.iter().any(|pattern| covered(pattern, line).is_some())
}

/// The part of a line that says which setting it is, if that setting has only one value.
pub fn setting(line: &str) -> Option<&str> {
    SINGLE.iter().find_map(|pattern| covered(pattern, line))
}

/// What two lines share if one takes the other's place, as `no shutdown` does that of `shutdown`.
pub fn identity(line: &str) -> &str {
    setting(line).or(line.strip_prefix("no ")).unwrap_or(line)
}

/// A section whose lines count in their order.
pub fn is_access_list(line: &str) -> bool {
    ["ip access-list", "ipv6 access-list", "mac access-list"].iter().any(|start| starts(line, start))
}

/// The list that a line such as `access-list 10 permit any` belongs to. IOS deletes these only whole.
pub fn numbered_list(line: &str, dialect: Dialect) -> Option<&str> {
    covered("access-list *", line).filter(|list| dialect == Dialect::Ios && list.len() < line.len())
}

/// What ends the banner that this line starts, and where in the line its text begins.
pub fn banner_end(line: &str, dialect: Dialect) -> Option<(&str, usize)> {
    let head = covered("banner *", line);
    if dialect == Dialect::Eos {
        return (head.is_some() || line == "comment").then_some(("\nEOF", line.len()));
    }
    let head = head?;
    let rest = line[head.len()..].trim_start();
    let width = if rest.starts_with("^C") { 2 } else { rest.chars().next()?.len_utf8() };
    (dialect != Dialect::Frr).then(|| (&rest[..width], line.len() - rest.len() + width))
}

/// Whether a device refused a `no` line only because there was nothing to remove.
pub fn says_absent(answer: &str) -> bool {
    let answer = answer.to_lowercase();
    let absent = ["not exist", "n't exist", "not found", "'t find", "no such", "no matching", "non-existent"];
    absent.iter().chain(&["specify remote-as", "create the peer-group"]).any(|words| answer.contains(words))
}

/// Whether a line belongs at the top level, wherever it is written.
pub fn is_global(line: &str) -> bool {
    const GLOBAL: [&str; 13] = [
        "access-list",
        "hostname",
        "ip access-list",
        "ip name-server",
        "ip prefix-list",
        "ip route",
        "ipv6 prefix-list",
        "ipv6 route",
        "logging host",
        "ntp server",
        "snmp-server community",
        "snmp-server host",
        "username",
    ];
    GLOBAL.iter().any(|words| starts(line, words))
}

/// Whether this names something that a device would show in just these words, if it had it. Not so an interface
/// (`lo5`), a route (a mask or a length), an IPv6 address, or a feature that is on by default.
pub fn has_one_spelling(line: &str) -> bool {
    const NAMED: [&str; 11] = [
        "access-list *",
        "ip access-list * *",
        "ip prefix-list *",
        "ipv6 access-list *",
        "ipv6 prefix-list *",
        "neighbor *",
        "ntp server *",
        "route-map *",
        "snmp-server community *",
        "username *",
        "vrf * *",
    ];
    let is_named = NAMED.iter().any(|pattern| covered(pattern, line) == Some(line));
    (is_named || setting(line) == Some(line)) && !line.contains(':')
}
