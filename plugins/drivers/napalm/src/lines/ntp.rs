//! NTP servers and peers.

use proxyhost_getters::names::ip_or_text;
use proxyhost_sdk::prelude::*;

use super::{Lines, Syntax, running};
use crate::Napalm;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Peer,
    Server,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::Server => "server",
        }
    }

    pub fn exists_on(self, syntax: Syntax) -> bool {
        self == Self::Server || syntax != Syntax::Eos
    }

    fn command(self, syntax: Syntax) -> String {
        let section = if syntax == Syntax::Junos { "system ntp" } else { "ntp" };
        format!("{section} {}", self.name())
    }
}

/// What follows `ntp server` or `ntp peer`.
pub struct Association {
    /// In the one form by which two are compared.
    pub host: String,
    /// The words up to the host and with it, which are enough to remove it.
    head: String,
    whole: String,
}

impl Association {
    fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        let mut at = if words.first() == Some(&"vrf") { 2 } else { 0 };
        if matches!(words.get(at), Some(&("ip" | "ipv4" | "ipv6"))) {
            at += 1;
        }
        let host = ip_or_text(&words.get(at)?.to_ascii_lowercase());
        Some(Self { host, head: words[..=at].join(" "), whole: words.join(" ") })
    }

    /// An address or a name, with any words that the OS takes around it, as in `vrf mgmt 192.0.2.1 prefer`.
    pub fn given(value: &Value) -> Result<Self> {
        let is_plain = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || " -_.:/".contains(c));
        let found = value.as_str().filter(is_plain).and_then(Self::parse);
        found.ok_or_else(|| Error::invocation(format!("{:?} is not an address or a name", value.to_string())))
    }

    pub fn is_bare(&self) -> bool {
        !self.whole.contains(' ')
    }
}

/// What a device has in one role.
pub struct Ntp {
    role: Role,
    pub present: Vec<Association>,
    /// With `ntp distribute`, NX-OS holds each change back until `ntp commit`.
    is_distributed: bool,
}

impl Ntp {
    pub fn read(device: &mut Napalm, syntax: Syntax, role: Role) -> Result<Self> {
        if syntax == Syntax::Junos {
            let hosts = Map::from_value(device.get(&format!("get_ntp_{}s", role.name()), &Map::new())?)?;
            let present = hosts.keys().filter_map(|host| Association::parse(&host.to_string())).collect();
            return Ok(Self { role, present, is_distributed: false });
        }
        let (commands, start) = (running(device, &["ntp"])?, role.command(syntax) + " ");
        let present =
            commands.iter().filter_map(|line| Association::parse(line.strip_prefix(&start)?)).collect();
        Ok(Self { role, present, is_distributed: commands.iter().any(|line| line == "ntp distribute") })
    }

    /// A bare host stands for the lines that the device has for it, with their VRFs, keys and other options.
    fn meant<'a>(&'a self, given: &'a Association) -> Vec<&'a Association> {
        let same: Vec<_> =
            self.present.iter().filter(|it| given.is_bare() && it.host == given.host).collect();
        if same.is_empty() { vec![given] } else { same }
    }

    pub fn edit(&self, lines: &mut Lines, added: &[&Association], removed: &[&Association]) {
        let command = self.role.command(lines.syntax);
        for association in added.iter().flat_map(|given| self.meant(given)) {
            lines.add(&format!("{command} {}", association.whole));
        }
        for association in removed.iter().flat_map(|given| self.meant(given)) {
            lines.remove(&format!("{command} {}", association.head));
        }
        if self.is_distributed && !(added.is_empty() && removed.is_empty()) {
            lines.add("ntp commit");
        }
    }
}
