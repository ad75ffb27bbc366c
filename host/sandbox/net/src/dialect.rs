//! What the settings of Salt's network proxies imply for those that the transports read.

use std::time::Duration;

use proxyhost_settings::endpoint::{TIMEOUT, TRANSPORT};
use proxyhost_settings::{host_keys, ssh, tls};
use proxyhost_types::Result;
use proxyhost_types::setting::{OPTIONAL_ARGS, value_of};

use crate::Endpoint;

impl Endpoint {
    /// These settings with napalm's `optional_args` among them, so that a transport can change any of them.
    pub fn plain(&self) -> Result<Self> {
        let mut plain = self.clone();
        if let Some(optional) = plain.settings.remove(OPTIONAL_ARGS).and_then(|it| it.into_map()) {
            for name in optional.keys().filter_map(|key| key.as_str()) {
                plain.settings.insert(name, value_of(&self.settings, name));
            }
        }
        // pyeapi has one name for the keys of SSH and of TLS.
        if value_of(&plain.settings, "cert_file").is_some() {
            plain.default_to(&tls::CLIENT_KEY, value_of(&self.settings, "key_file"));
        }
        if plain.get(&TRANSPORT)?.is_some_and(|name| name == "https_certs") {
            plain.set(&TRANSPORT, "https");
        }
        if !plain.get(&host_keys::KEY_ACCEPT)? {
            plain.default_to(&host_keys::SYSTEM, true);
        }
        let mut login = Duration::ZERO;
        for key in [ssh::CONN_TIMEOUT, ssh::BANNER_TIMEOUT, ssh::AUTH_TIMEOUT] {
            login += plain.get(&key)?.unwrap_or_default();
        }
        if login > plain.timeout()? {
            plain.set(&TIMEOUT, login.as_secs_f64());
        }
        Ok(plain)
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
        assert_eq!(plain.get(&proxyhost_settings::endpoint::PORT), Ok(Some(8443)));
        assert_eq!(plain.get(&TRANSPORT), Ok(Some("https".into())));
        assert_eq!(plain.secret(&proxyhost_settings::endpoint::SECRET), Ok(Some("x".into())));
        assert_eq!(plain.get(&tls::VERIFY), Ok(false.into()));
        assert_eq!(plain.get(&tls::CLIENT_CERT), Ok(Some("c".into())));
        assert_eq!(plain.get(&tls::CLIENT_KEY), Ok(Some("k".into())));
        assert_eq!(plain.timeout(), Ok(Duration::from_secs(45)));
        assert!(plain.plain().unwrap() == plain);
    }
}
