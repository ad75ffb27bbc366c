//! OpenSSH's options and flags, as settings of ours.

use proxyhost_settings::endpoint::{JUMP_HOST, PORT, TIMEOUT, USERNAME};
use proxyhost_settings::{host_keys, ssh};
use proxyhost_types::{Error, Result};

use super::config::syntax::forwarding;
use crate::endpoint::Endpoint;

/// Turns salt-ssh's `ssh_options` and nxos's `ssh_args` into settings. One that cannot be honoured is an error, since
/// going on without `ProxyCommand`, say, could reach another machine.
pub(super) fn with_ssh_options(endpoint: &Endpoint) -> Result<Endpoint> {
    let mut merged = endpoint.clone();
    for option in endpoint.get(&ssh::SSH_OPTIONS)? {
        apply_line(&mut merged, &option).map_err(|error| error.context("ssh_options"))?;
    }
    let flags = endpoint.get(&ssh::SSH_ARGS)?.unwrap_or_default();
    apply_flags(&mut merged, &flags).map_err(|error| error.context("ssh_args"))?;
    Ok(merged)
}

fn apply_flags(endpoint: &mut Endpoint, flags: &str) -> Result<()> {
    let wrong = || Error::invocation("only -o, -p, -l, -i and -J are supported, each with its value");
    let mut words = shlex::split(flags).ok_or_else(wrong)?.into_iter();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_at_checked(2).ok_or_else(wrong)?;
        let option = match flag {
            "-o" => "",
            "-p" => "Port=",
            "-l" => "User=",
            "-i" => "IdentityFile=",
            "-J" => "ProxyJump=",
            // These only say how much to print, and whether to ask for a terminal.
            "-q" | "-v" | "-t" if attached.chars().all(|letter| "qvt".contains(letter)) => continue,
            _ => return Err(wrong()),
        };
        let value = if attached.is_empty() { words.next().ok_or_else(wrong)? } else { attached.to_owned() };
        apply_line(endpoint, &format!("{option}{value}"))?;
    }
    Ok(())
}

fn apply_line(endpoint: &mut Endpoint, option: &str) -> Result<()> {
    let (name, value) = option.trim().split_once(['=', ' ']).unwrap_or((option, ""));
    apply_option(endpoint, name, value.trim_start_matches(['=', ' ']))
}

/// Turns one of OpenSSH's options into a setting, unless that is set.
pub(super) fn apply_option(endpoint: &mut Endpoint, name: &str, value: &str) -> Result<()> {
    match (name.to_ascii_lowercase().as_str(), value.to_ascii_lowercase().as_str()) {
        ("stricthostkeychecking", "yes" | "ask") => endpoint.default_to(&host_keys::STRICT, true),
        ("stricthostkeychecking", "no" | "off") => endpoint.default_to(&host_keys::IGNORE, true),
        ("stricthostkeychecking", "accept-new") => {}
        ("userknownhostsfile", _) => endpoint.default_to(&host_keys::KNOWN_HOSTS_FILE, value),
        ("identitiesonly", _) => endpoint.default_to(&ssh::IDENTITIES_ONLY, value),
        ("identityfile", _) => endpoint.default_to(&ssh::KEY_FILE, value),
        ("identityagent", _) => endpoint.default_to(&ssh::AGENT_SOCKET, value),
        ("preferredauthentications", _) => endpoint.default_to(&ssh::AUTH_METHODS, value),
        ("pubkeyauthentication", "no") => {
            endpoint.default_to(&ssh::AUTH_METHODS, "password,keyboard-interactive")
        }
        ("connecttimeout", _) => endpoint.default_to(&TIMEOUT, value),
        ("serveraliveinterval", _) => endpoint.default_to(&ssh::KEEPALIVE_INTERVAL, value),
        ("serveralivecountmax", _) => endpoint.default_to(&ssh::KEEPALIVE_COUNT_MAX, value),
        ("port", _) => endpoint.default_to(&PORT, value),
        ("proxyjump", _) => endpoint.default_to(&JUMP_HOST, value),
        ("proxycommand", _) if endpoint.has(&JUMP_HOST) => {}
        ("proxycommand", _) => endpoint.settings.extend(forwarding(value)?),
        ("user", _) => endpoint.default_to(&USERNAME, value),
        (
            "kexalgorithms"
            | "ciphers"
            | "macs"
            | "hostkeyalgorithms"
            | "pubkeyacceptedalgorithms"
            | "pubkeyacceptedkeytypes",
            added,
        ) if added.starts_with('+') => endpoint.default_to(&ssh::LEGACY_ALGORITHMS, true),
        (
            "batchmode" | "compression" | "controlmaster" | "controlpath" | "controlpersist" | "loglevel"
            | "tcpkeepalive",
            _,
        )
        | ("forwardagent" | "forwardx11" | "gssapiauthentication", "no") => {}
        _ => return Err(Error::invocation(format!("this use of {name} is not supported"))),
    }
    Ok(())
}
