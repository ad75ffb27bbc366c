//! Settings that every transport reads the same way.

use std::fmt;
use std::net::Ipv6Addr;
use std::path::PathBuf;
use std::time::Duration;

use proxyhost_settings::Secret;
use proxyhost_settings::endpoint::{
    HOST, JUMP_HOST, PASSWORD, PORT, SSH_LOGIN_PORT, TIMEOUT, TRANSPORT, USERNAME,
};
use proxyhost_settings::terminal::DEVICE_TYPE;
use proxyhost_types::setting::Key;
use proxyhost_types::{Error, FromValue, Map, Result, Value};
use tokio::net::TcpStream;

/// The name of the endpoint that a device's own settings give.
pub(crate) const DEVICE: &str = "device";

/// Those of telnet, HTTP, HTTPS and NETCONF.
const OTHER_PROTOCOLS_PORTS: [u16; 4] = [23, 80, 443, 830];

/// Somewhere a plugin may connect to.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub name: String,
    /// The device's whole `proxy` map, or a granted endpoint's. It holds credentials, hence no `Debug`.
    pub settings: Map,
}

impl Endpoint {
    pub(crate) fn get<T: FromValue>(&self, key: &Key<T>) -> Result<T> {
        key.read(&self.settings)
    }

    pub(crate) fn has<T>(&self, key: &Key<T>) -> bool {
        key.given(&self.settings).is_some()
    }

    pub(crate) fn path(&self, key: &Key<Option<String>>) -> Result<Option<PathBuf>> {
        Ok(self.get(key)?.map(|path| expand_home(&path)))
    }

    pub(crate) fn secret(&self, key: &Key<Option<Secret>>) -> Result<Option<String>> {
        Secret::read(key, &self.settings)
    }

    /// Gives a setting a value, under the name that wins.
    pub(crate) fn set<T>(&mut self, key: &Key<T>, value: impl Into<Value>) {
        self.settings.insert(key.name(), value);
    }

    /// Gives a setting a value, unless it has one.
    pub(crate) fn default_to<T>(&mut self, key: &Key<T>, value: impl Into<Value>) {
        if !self.has(key) {
            self.set(key, value);
        }
    }

    pub(crate) fn username(&self) -> Result<Option<String>> {
        self.get(&USERNAME)
    }

    pub(crate) fn password(&self) -> Result<Option<String>> {
        self.secret(&PASSWORD)
    }

    /// How long the device may take to accept a connection and a login, or to answer a request.
    pub(crate) fn timeout(&self) -> Result<Duration> {
        self.time(&TIMEOUT)
    }

    /// A time limit, where 0 stands for the default.
    pub(crate) fn time(&self, key: &Key<Duration>) -> Result<Duration> {
        let time = self.get(key)?;
        if time.is_zero() { key.read(&Map::new()) } else { Ok(time) }
    }

    /// The operator chooses telnet, never the guest, as it sends the password in the clear.
    pub(crate) fn is_telnet(&self) -> Result<bool> {
        Ok(self.get(&TRANSPORT)?.is_some_and(|name| name.eq_ignore_ascii_case("telnet"))
            || self.get(&DEVICE_TYPE)?.is_some_and(|name| name.to_lowercase().ends_with("_telnet")))
    }

    /// These settings, for a login by SSH beside a driver's own connection, which may speak another protocol.
    pub(crate) fn for_ssh_login(&self) -> Result<Self> {
        let mut endpoint = self.plain()?;
        let Address { host, port } = endpoint.address(Some(22))?;
        let is_for_other = endpoint.is_telnet()?
            || endpoint.get(&TRANSPORT)?.is_some_and(|name| !name.eq_ignore_ascii_case("ssh"));
        let usual = OTHER_PROTOCOLS_PORTS.contains(&port).then_some(22);
        if let Some(port) = endpoint.get(&SSH_LOGIN_PORT)?.or(usual) {
            endpoint.set(&HOST, host);
            endpoint.set(&PORT, port);
        } else if is_for_other && port != 22 {
            // An unusual port is often one of a console server or a gateway, which must not get the password.
            return Err(Error::invocation(format!(
                "port {port} of {host} is not for SSH, and its port 22 may be another machine's; set ssh_login_port"
            )));
        }
        Ok(endpoint)
    }

    /// The jump hosts, as they were written.
    pub(crate) fn jump_route(&self) -> Result<Option<String>> {
        Ok(self.get(&JUMP_HOST)?.filter(|route| !route.eq_ignore_ascii_case("none")))
    }

    /// Without its jump host, an address may be some other machine's.
    pub(crate) fn refuse_jump_host(&self, protocol: &str) -> Result<()> {
        if self.jump_route()?.is_some() {
            return Err(Error::invocation(format!(
                "jump_host does not work with {protocol}; set it to none to connect directly"
            )));
        }
        Ok(())
    }

    pub(crate) fn address(&self, default_port: Option<u16>) -> Result<Address> {
        let Some(text) = self.get(&HOST)? else {
            return Err(Error::invocation("there is no address to connect to: set host"));
        };
        let (host, inline_port) = split_port(text.trim())?;
        let port = match (self.get(&PORT)?, inline_port) {
            (Some(port), Some(other)) if port != other => {
                return Err(Error::invocation(format!("host names port {other}, but port is {port}")));
            }
            (port, other) => port.or(other).or(default_port),
        };
        match port {
            None | Some(0) => Err(Error::invocation(format!("{host}: set port, from 1 to 65535"))),
            Some(port) => Ok(Address { host: host.to_ascii_lowercase(), port }),
        }
    }
}

/// The messages leave the text out, since `user:password@host` is one way to get it wrong.
pub(crate) fn split_port(text: &str) -> Result<(&str, Option<u16>)> {
    let wrong = || Error::invocation("host must be a name or an address, with an optional :port");
    let is_ipv6 = |text: &str| text.split('%').next().is_some_and(|ip| ip.parse::<Ipv6Addr>().is_ok());
    if is_ipv6(text) {
        return Ok((text, None));
    }
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, Some(port.parse().map_err(|_| wrong())?)),
        _ => (text, None),
    };
    let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|ip| is_ipv6(ip));
    let host = bracketed.unwrap_or(host);
    let allowed =
        |c: char| c.is_ascii_alphanumeric() || "-._".contains(c) || (bracketed.is_some() && ":%".contains(c));
    if host.is_empty() || !host.chars().all(allowed) { Err(wrong()) } else { Ok((host, port)) }
}

pub(crate) fn expand_home(path: &str) -> PathBuf {
    shellexpand::tilde(path).into_owned().into()
}

/// A length of time, where 0 counts as not set.
pub(crate) fn seconds(map: &Map, key: &str) -> Result<Option<Duration>> {
    Ok(map.read::<Duration>(key)?.filter(|time| !time.is_zero()))
}

/// Refuses an option from a later release, which would otherwise be ignored without a word.
pub(crate) fn only_options(options: &Map, known: &[&str]) -> Result<()> {
    match options.keys().find(|key| !key.as_str().is_some_and(|key| known.contains(&key))) {
        Some(key) => Err(Error::invocation(format!("unknown option '{key}'; known: [{}]", known.join(", ")))),
        None => Ok(()),
    }
}

/// Text from a peer, made fit for one line of a message.
pub(crate) fn printable(text: &str) -> String {
    text.trim().chars().take(500).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// The caller sets the deadline, and names the address in an error.
    pub async fn dial(&self) -> Result<TcpStream> {
        let failed = |error| Error::disconnected(format!("cannot connect: {error}"));
        let found = crate::look_up(&self.host, self.port).await.map_err(failed)?;
        proxyhost_os::descriptors::check_room_for_connection().map_err(failed)?;
        let stream = TcpStream::connect(&found[..]).await.map_err(failed)?;
        stream.set_nodelay(true).map_err(failed)?;
        Ok(stream)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::map;

    use super::*;

    fn address(settings: Map) -> Result<String> {
        Endpoint { name: "device".into(), settings }.address(Some(22)).map(|address| address.to_string())
    }

    #[test]
    fn addresses_as_people_write_them() {
        for (settings, expected) in [
            (map! { "host" => " SW1.example " }, "sw1.example:22"),
            (map! { "host" => "", "ip" => "192.0.2.1", "port" => "2222" }, "192.0.2.1:2222"),
            (map! { "hostname" => "sw1:830" }, "sw1:830"),
            (map! { "host" => "2001:db8::1" }, "[2001:db8::1]:22"),
            (map! { "host" => "[2001:db8::1]" }, "[2001:db8::1]:22"),
            (map! { "fqdn" => "[::1]:830", "port" => 830 }, "[::1]:830"),
        ] {
            assert_eq!(address(settings).unwrap(), expected);
        }
    }

    #[test]
    fn a_wrong_address_is_refused_without_being_quoted() {
        for host in ["lab:hunter2@sw1", "hunter2 x", "sw1,hunter2", "a\nhunter2", "*", ":22", "[hunter2]"] {
            let error = address(map! { "host" => host }).unwrap_err();
            assert!(error.message.starts_with("host must be"), "{error}");
        }
        assert!(address(map! { "host" => "sw1:23", "port" => 22 }).is_err());
        assert!(address(map! { "host" => "sw1", "port" => 0 }).is_err());
    }
}
