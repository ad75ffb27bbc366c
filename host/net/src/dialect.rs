//! The settings of Salt's network proxies, under the names that the transports read.

use std::time::Duration;

use proxyhost_types::{Map, Result, Value};

use crate::Endpoint;
use crate::endpoint::seconds;

/// Each library's name for a setting, and ours, which wins where both are set.
const SYNONYMS: [(&str, &str); 10] = [
    ("ssh_private_key_file", "key_file"),
    ("ssh_config", "ssh_config_file"),
    ("enable_password", "secret"),
    ("enablepwd", "secret"),
    ("eos_transport", "transport"),
    ("nxos_protocol", "transport"),
    ("ssl_verify", "verify"),
    ("enforce_verification", "verify"),
    ("ca_file", "ca_bundle"),
    ("cert_file", "client_cert"),
];
/// Salt's proxies of these types use paramiko, which accepts SHA-1 and CBC from a server that has no better.
const LENIENT: [&str; 3] = ["netmiko", "napalm", "junos"];

impl Endpoint {
    /// These settings with napalm's `optional_args` among them, and each under the transports' own name.
    pub fn plain(&self) -> Result<Self> {
        let mut plain = self.clone();
        let optional: Map = self.settings.read("optional_args")?.unwrap_or_default();
        plain.settings.extend(optional.into_iter().filter(|(_, value)| !value.is_nil()));
        plain.settings.remove("optional_args");
        for (theirs, ours) in SYNONYMS {
            plain.default_to(ours, Value::from(plain.settings.get(theirs)));
        }
        if plain.text(&["cert_file"])?.is_some() {
            plain.default_to("client_key", plain.text(&["key_file"])?);
        }
        if plain.text(&["transport"])?.is_some_and(|name| name == "https_certs") {
            plain.settings.insert("transport", "https");
        }
        if plain.text(&["proxytype"])?.is_some_and(|name| LENIENT.contains(&name.as_str())) {
            plain.default_to("legacy_algorithms", true);
        }
        // Without ssh_strict, new keys are recorded, and that must not happen in the user's own files.
        if plain.flag(&["ssh_strict"])? {
            if plain.flag(&["alt_host_keys"])? {
                plain.default_to("known_hosts_file", plain.text(&["alt_key_file"])?);
            }
            if plain.flag(&["system_host_keys"])? {
                plain.default_to("known_hosts_file", "~/.ssh/known_hosts");
            }
        }
        let mut login = Duration::ZERO;
        for key in ["conn_timeout", "banner_timeout", "auth_timeout"] {
            login += seconds(&plain.settings, key)?.unwrap_or_default();
        }
        if login > plain.timeout()? {
            plain.settings.insert("timeout", login.as_secs_f64());
        }
        Ok(plain)
    }

    /// Sets a key, unless it has a value.
    pub(crate) fn default_to(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_nil() && self.settings.get(key).is_none_or(|it| it.is_nil() || it.as_str() == Some("")) {
            self.settings.insert(key, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::map;

    use super::*;

    #[test]
    fn optional_args_are_read_under_our_names() {
        let optional = map! {
            "port" => 8443, "transport" => "https_certs", "enable_password" => "x", "ssl_verify" => false,
            "cert_file" => "c", "key_file" => "k", "banner_timeout" => 40, "conn_timeout" => "5", "secret" => (),
        };
        let settings = map! { "proxytype" => "napalm", "port" => 22, "optional_args" => optional };
        let plain = Endpoint { name: "device".into(), settings }.plain().unwrap();
        let expected = map! {
            "port" => 8443, "transport" => "https", "secret" => "x", "verify" => false, "client_cert" => "c",
            "client_key" => "k", "timeout" => 45.0, "legacy_algorithms" => true,
        };
        expected
            .iter()
            .for_each(|(key, value)| assert_eq!(plain.settings.get_key(key), Some(value), "{key}"));
        assert!(plain.plain().unwrap() == plain);
    }
}
