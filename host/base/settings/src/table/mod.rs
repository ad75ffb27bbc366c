//! The declarations, by topic.

pub mod control;
pub mod device;
pub mod endpoint;
pub mod host_keys;
pub mod http;
pub mod netconf;
pub mod snmp;
pub mod ssh;
pub mod sudo;
pub mod terminal;
pub mod tls;

use std::sync::LazyLock;

use proxyhost_types::setting::Setting;

/// The settings of one topic.
pub struct Table {
    pub title: &'static str,
    pub readers: Readers,
    pub settings: Vec<Setting>,
}

/// Whose settings a table holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    EveryDevice,
    /// An id that stands for a fleet.
    Control,
    AnyTransport,
    /// By their names in a manifest.
    Transports(&'static [&'static str]),
}

const OVER_SSH: Readers = Readers::Transports(&["ssh", "terminal", "netconf"]);

pub static TABLES: LazyLock<[Table; 11]> = LazyLock::new(|| {
    let table = |title, readers, settings| Table { title, readers, settings };
    [
        table("Every device", Readers::EveryDevice, device::declared()),
        table("A control proxy", Readers::Control, control::declared()),
        table("Address and login", Readers::AnyTransport, endpoint::declared()),
        table("SSH logins", OVER_SSH, ssh::declared()),
        table("Host keys", OVER_SSH, host_keys::declared()),
        table("Commands through sudo", Readers::Transports(&["ssh"]), sudo::declared()),
        table("Terminals", Readers::Transports(&["terminal"]), terminal::declared()),
        table("NETCONF sessions", Readers::Transports(&["netconf"]), netconf::declared()),
        table("HTTP requests", Readers::Transports(&["http"]), http::declared()),
        table(tls::TITLE, Readers::Transports(&["http"]), tls::declared()),
        table("SNMP agents", Readers::Transports(&["snmp"]), snmp::declared()),
    ]
});

impl Table {
    /// Whether a driver with these transports has its settings.
    pub fn serves(&self, transports: &[String]) -> bool {
        match self.readers {
            Readers::EveryDevice => true,
            Readers::Control => false,
            Readers::AnyTransport => !transports.is_empty(),
            Readers::Transports(names) => transports.iter().any(|name| names.contains(&name.as_str())),
        }
    }
}

/// Every setting that the host reads or knows of.
pub fn all() -> impl Iterator<Item = &'static Setting> {
    TABLES.iter().flat_map(|table| &table.settings)
}

/// Names of settings that also describe a device, and so may stand beside a name that outranks them.
pub(crate) const DESCRIPTIVE: [&str; 4] = ["hostname", "fqdn", "ip", "os"];

/// What other tools call some of our settings. No spelling check would connect the two.
pub(crate) const OTHER_NAMES: [(&str, &[&str]); 14] = [
    ("host", &["ssh_host", "ansible_host", "ansible_ssh_host"]),
    ("port", &["ssh_port", "ansible_port", "ansible_ssh_port"]),
    ("username", &["ssh_user", "ssh_username", "ansible_user", "ansible_ssh_user"]),
    ("password", &["ssh_pass", "ssh_passwd", "ssh_password", "ansible_password", "ansible_ssh_pass"]),
    (
        "key_file",
        &[
            "identity_file",
            "key_filename",
            "private_key_file",
            "ssh_key_file",
            "ssh_priv",
            "ansible_ssh_private_key_file",
        ],
    ),
    ("jump_host", &["proxy_jump", "jump_server", "ssh_jump_host", "proxy_jump_host"]),
    ("auth_methods", &["preferred_authentications"]),
    (
        "strict_host_keys",
        &[
            "strict_host_key_checking",
            "strict_host_key_check",
            "host_key_checking",
            "host_key_check",
            "check_host_key",
            "verify_host_key",
            "validate_host_key",
        ],
    ),
    ("host_key_fingerprint", &["host_fingerprint", "ssh_fingerprint", "ssh_host_key_fingerprint"]),
    ("known_hosts_file", &["known_hosts", "user_known_hosts_file", "ssh_known_hosts_file"]),
    ("secret", &["enable_secret", "enable_pass"]),
    ("verify", &["validate_certs", "verify_tls", "tls_verify", "verify_cert"]),
    ("ca_bundle", &["ca_cert", "ca_certs", "ca_path"]),
    ("community", &["snmp_community", "community_string"]),
];
