//! OpenSSH's config files, as `ssh_config_file` names one, and the routes through jump hosts that they give.

use std::io::Read;
use std::path::Path;

use proxyhost_matcher::glob;
use proxyhost_settings::endpoint::{HOST, JUMP_HOST, PORT, TIMEOUT, USERNAME};
use proxyhost_settings::{device, host_keys, ssh};
use proxyhost_types::setting::Key;
use proxyhost_types::{Error, Map, Result, map};

use super::settings::apply_option;
use crate::Endpoint;
use crate::endpoint::{expand_home, printable, split_port};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_INCLUDE_DEPTH: usize = 8;
/// These change nothing about whom we reach or trust.
const HARMLESS: &str = "addkeystoagent addressfamily checkhostip connectionattempts escapechar forwardagent \
    forwardx11 forwardx11trusted gssapiauthentication gssapidelegatecredentials hashknownhosts ignoreunknown \
    numberofpasswordprompts protocol requesttty sendenv setenv updatehostkeys usekeychain visualhostkey";

/// An option that applies to a host.
struct Entry {
    name: String,
    value: String,
    place: String,
}

/// The endpoint, with what its config file adds to it. It reads files.
pub(super) fn resolve(endpoint: &Endpoint) -> Result<Endpoint> {
    let mut endpoint = endpoint.clone();
    let Some(path) = endpoint.path(&ssh::SSH_CONFIG_FILE)? else { return Ok(endpoint) };
    let given = endpoint.address(Some(22))?;
    let mut entries = Vec::new();
    read(&path, &given.host, 0, &mut entries)?;
    let find = |names: &[&str]| entries.iter().find(|entry| names.contains(&entry.name.as_str()));
    let host = find(&["hostname"]).map_or(given.host.clone(), |it| it.value.replace("%h", &given.host));
    // As in netmiko, a port of 22 counts as not set.
    let port =
        find(&["port"]).filter(|_| given.port == 22).map_or(given.port.to_string(), |it| it.value.clone());
    endpoint.set(&HOST, &host);
    endpoint.set(&PORT, &port);
    if let Some(entry) = find(&["proxyjump", "proxycommand"]) {
        apply_option(&mut endpoint, &entry.name, &entry.value).map_err(|it| it.context(&entry.place))?;
    }
    for Entry { name, value, place } in &entries {
        let value = value.replace("%h", &host).replace("%p", &port).replace("%d", "~");
        match name.as_str() {
            "hostname" | "port" | "proxyjump" | "proxycommand" => {}
            // OpenSSH passes over a key that is not there.
            "identityfile" if !expand_home(&value).exists() => {}
            name if HARMLESS.split(' ').any(|harmless| harmless == name) => {}
            _ => apply_option(&mut endpoint, name, &value).map_err(|error| error.context(place))?,
        }
    }
    Ok(endpoint)
}

fn read(path: &Path, host: &str, depth: usize, entries: &mut Vec<Entry>) -> Result<()> {
    let unreadable = |why: String| Error::invocation(format!("cannot read {}: {why}", path.display()));
    let found = std::fs::metadata(path).map_err(|error| unreadable(error.to_string()))?;
    if !found.is_file() || found.len() > MAX_FILE_BYTES || depth > MAX_INCLUDE_DEPTH {
        return Err(unreadable("it is not a regular file of 4 MiB at most, or it includes itself".into()));
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    file.map_err(|error| unreadable(error.to_string()))?;
    let text = proxyhost_encoding::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
    let mut applies = true;
    for (line, number) in text.lines().zip(1..) {
        let line = line.split(" #").next().unwrap_or_default().trim();
        let (name, value) = line.split_once([' ', '\t', '=']).unwrap_or((line, ""));
        let (name, value) =
            (name.to_lowercase(), value.trim_start_matches([' ', '\t', '=']).replace('"', ""));
        let place = format!("{}, line {number}", path.display());
        match name.as_str() {
            name if name.is_empty() || name.starts_with('#') => {}
            "host" => applies = names(&value.to_lowercase(), host),
            "match" if value.eq_ignore_ascii_case("all") => applies = true,
            "match" => return Err(Error::invocation(format!("{place}: Match is not supported"))),
            _ if !applies => {}
            "include" => {
                for pattern in value.split_whitespace() {
                    let pattern = path.with_file_name("").join(expand_home(pattern));
                    let folder =
                        std::fs::read_dir(pattern.with_file_name("")).into_iter().flatten().flatten();
                    let mut files: Vec<_> = folder.map(|entry| entry.path()).collect();
                    files.retain(|file| glob(&pattern.to_string_lossy(), &file.to_string_lossy()));
                    files.sort();
                    files.iter().try_for_each(|file| read(file, host, depth + 1, entries))?;
                }
            }
            // The first value counts, but keys add up.
            _ if name != "identityfile" && entries.iter().any(|entry| entry.name == name) => {}
            _ => entries.push(Entry { name, value, place }),
        }
    }
    Ok(())
}

fn names(patterns: &str, host: &str) -> bool {
    let mut patterns = patterns.split_whitespace();
    !patterns.clone().any(|pattern| pattern.strip_prefix('!').is_some_and(|pattern| glob(pattern, host)))
        && patterns.any(|pattern| glob(pattern, host))
}

/// The settings that mean the same as a `ProxyCommand` which only asks `ssh` to forward. It is never run.
pub(super) fn forwarding(command: &str) -> Result<Map> {
    let wrong =
        || Error::invocation("ProxyCommand is supported only as ssh -W %h:%p HOST, or ssh HOST nc %h %p");
    if command.eq_ignore_ascii_case("none") {
        return Ok(map! { "jump_host" => "none" });
    }
    let mut words =
        command.split_whitespace().map(|word| word.trim_matches(['\'', '"'])).skip_while(|it| *it == "exec");
    words.next().filter(|program| program.rsplit('/').next() == Some("ssh")).ok_or_else(wrong)?;
    let (mut jump, mut options, mut plain, mut forwards) = (Map::new(), Vec::new(), Vec::new(), false);
    while let Some(word) = words.next() {
        let Some(flags) =
            word.strip_prefix('-').map(|it| it.trim_start_matches(['q', 'A', 'a', 'C', 'T', 'x']))
        else {
            plain.push(word);
            continue;
        };
        let Some((flag, attached)) = flags.split_at_checked(1) else { continue };
        let value = if attached.is_empty() { words.next().ok_or_else(wrong)? } else { attached };
        match (flag, value) {
            ("W", "%h:%p" | "[%h]:%p") => forwards = true,
            ("p", _) => _ = jump.insert("port", value),
            ("l", _) => _ = jump.insert("user", value),
            ("i", _) => _ = jump.insert("key_file", value),
            ("F", _) => _ = jump.insert("ssh_config_file", value),
            ("o", _) => options.push(value),
            _ => return Err(wrong()),
        }
    }
    jump.insert("ssh_options", options);
    match (plain.as_slice(), forwards) {
        ([host], true) | ([host, "nc" | "netcat" | "ncat", "%h", "%p"], false) => {
            Ok(map! { "jump_host" => *host, "jump_settings" => jump })
        }
        _ => Err(wrong()),
    }
}

/// The last jump host on the way to an endpoint, with the earlier ones as its own.
pub(super) fn jump(endpoint: &Endpoint) -> Result<Option<Endpoint>> {
    let Some(route) = endpoint.jump_route()? else { return Ok(None) };
    let (earlier, last) = route.rsplit_once(',').unzip();
    let last = last.unwrap_or(&route).trim().trim_start_matches("ssh://");
    let (user, host) = last.rsplit_once('@').unzip();
    if user.is_some_and(|user| user.contains(':')) {
        return Err(Error::invocation("jump_host cannot hold a password; set jump_settings:password"));
    }
    let host = host.unwrap_or(last);
    split_port(host).map_err(|error| error.context("jump_host"))?;
    let settings = endpoint.get(&ssh::JUMP_SETTINGS)?.unwrap_or_default();
    let mut jump = Endpoint { name: printable(host), settings }.plain()?;
    jump.set(&HOST, host);
    jump.default_to(&USERNAME, user);
    jump.default_to(&JUMP_HOST, earlier);
    jump.default_to(&ssh::SSH_CONFIG_FILE, endpoint.get(&ssh::SSH_CONFIG_FILE)?);
    Ok(Some(jump))
}

/// Gives a jump host what it lacks of the settings of the host beyond it. The password is not among them.
pub(super) fn inherit(jump: &mut Endpoint, beyond: &Endpoint) {
    fn take<T>(key: &Key<T>, jump: &mut Endpoint, beyond: &Endpoint) {
        if let Some((name, value)) = key.given(&beyond.settings).filter(|_| !jump.has(key)) {
            // Under the same name, which `literal_values` may list.
            jump.settings.insert(name, value);
        }
    }
    take(&USERNAME, jump, beyond);
    take(&TIMEOUT, jump, beyond);
    take(&ssh::CONN_TIMEOUT, jump, beyond);
    take(&ssh::AGENT_SOCKET, jump, beyond);
    take(&ssh::KEY_FILE, jump, beyond);
    take(&ssh::PASSPHRASE, jump, beyond);
    take(&device::LITERAL_VALUES, jump, beyond);
    take(&host_keys::KNOWN_HOSTS_FILE, jump, beyond);
    take(&host_keys::ALT_FILE, jump, beyond);
    for key in [host_keys::STRICT, host_keys::KEY_ACCEPT, host_keys::SYSTEM, host_keys::ALT] {
        take(&key, jump, beyond);
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::list;

    use super::*;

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
        for command in
            ["ssh b", "ssh -W other:22 b", "ssh -W %h:%p b; reboot", "ssh -é b", "nc %h %p", "ssh -W", ""]
        {
            assert!(forwarding(command).is_err(), "{command}");
        }
    }

    #[test]
    fn the_first_value_counts_and_pillar_wins() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        std::fs::write(folder.path().join("a.conf"), "Host sw* !sw9\n Port 830 # note\n User file\n")
            .unwrap();
        std::fs::write(&path, "Include *.conf\nHost *\n Port 2\n HostName %h.example\n").unwrap();
        let read = |host: &str, port: u16| {
            let settings = map! { "host" => host, "port" => port, "username" => "own", "ssh_config_file" => path.to_str() };
            let found = resolve(&Endpoint { name: "device".into(), settings })?;
            Ok::<_, Error>(format!("{}@{}", found.username()?.unwrap_or_default(), found.address(None)?))
        };
        assert_eq!(read("sw1", 22).unwrap(), "own@sw1.example:830");
        assert_eq!(read("sw9", 22).unwrap(), "own@sw9.example:2");
        assert_eq!(read("sw1", 23).unwrap(), "own@sw1.example:23");
        std::fs::write(&path, "Include config\n").unwrap();
        assert!(read("sw1", 22).unwrap_err().message.contains("includes itself"));
    }
}
