//! OpenSSH's config files, as `ssh_config_file` names one, and the routes through jump hosts that they give.

pub(super) mod syntax;

use std::io::Read;
use std::path::{Path, PathBuf};

use proxyhost_matcher::glob;
use proxyhost_settings::endpoint::{HOST, JUMP_HOST, PORT, TIMEOUT, USERNAME};
use proxyhost_settings::{device, host_keys, ssh};
use proxyhost_types::setting::Key;
use proxyhost_types::{Error, Result};

use super::options::apply_option;
use crate::Endpoint;
use crate::endpoint::{expand_home, printable, split_port};
use syntax::{Directive, UnsupportedMatch};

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
    let port = match find(&["port"]) {
        Some(entry) if given.port == 22 => entry.value.clone(),
        _ => given.port.to_string(),
    };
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
    let place = |line: usize| format!("{}, line {line}", path.display());
    let directives = syntax::directives(&text, host).map_err(|UnsupportedMatch { line }| {
        Error::invocation(format!("{}: Match is not supported", place(line)))
    })?;
    for (line, directive) in directives {
        match directive {
            Directive::Include(pattern) => {
                for file in included(path, &pattern) {
                    read(&file, host, depth + 1, entries)?;
                }
            }
            // The first value counts, but keys add up.
            Directive::Set { name, value } => {
                if name == "identityfile" || entries.iter().all(|entry| entry.name != name) {
                    entries.push(Entry { name, value, place: place(line) });
                }
            }
        }
    }
    Ok(())
}

/// The files that an `Include` in the file `from` names, in order.
fn included(from: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = from.with_file_name("").join(expand_home(pattern));
    let Ok(folder) = std::fs::read_dir(pattern.with_file_name("")) else { return Vec::new() };
    let mut files: Vec<_> = folder.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| glob(&pattern.to_string_lossy(), &file.to_string_lossy()));
    files.sort();
    files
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
        if !jump.has(key)
            && let Some((name, value)) = key.given(&beyond.settings)
        {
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
    use proxyhost_types::map;

    use super::*;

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
