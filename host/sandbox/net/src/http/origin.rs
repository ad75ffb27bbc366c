//! Endpoints for a guest that names URLs, as a Python module does, and follows redirects itself.

use std::fmt;

use proxyhost_settings::endpoint::{TIMEOUT, TRANSPORT};
use proxyhost_settings::http::{FOLLOW_REDIRECTS, URL};
use proxyhost_settings::tls::{CA_BUNDLE, CLIENT_CERT, CLIENT_KEY, LEGACY_ALGORITHMS, VERIFY};
use proxyhost_types::{Error, Map, Result, Value, map};
use url::Url;

use super::base_url;
use crate::endpoint::{Endpoint, printable};

/// A scheme, a host and a port.
pub struct Origin {
    url: Url,
    /// The guest does not want the certificate checked.
    unverified: bool,
}

impl Origin {
    /// `scheme://host:port`, and perhaps ` unverified`. There is one spelling, since each has a client.
    pub fn read(name: &str) -> Result<Self> {
        let text = name.strip_suffix(" unverified").unwrap_or(name);
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.map(|url| Self { url, unverified: text != name });
        let wrong = || Error::invocation(format!("'{}' is not a plain origin", printable(text)));
        origin.filter(|origin| origin.to_string() == text).ok_or_else(wrong)
    }

    /// The settings of a granted endpoint, if it is here. The operator alone says how far it is trusted.
    pub fn as_granted(&self, settings: &Map) -> Option<Map> {
        if self.is_base_of(settings) { Some(self.with(settings.clone())) } else { None }
    }

    /// Settings without a login, if a device's own name this origin by a URL, or by a host and a port.
    ///
    /// A client certificate is a login too, so it is used only for a guest that `logs_in`.
    pub fn as_device(&self, settings: &Map, logs_in: bool) -> Option<Map> {
        let mut settings =
            Endpoint { name: String::new(), settings: settings.clone() }.plain().ok()?.settings;
        let names_url =
            |key: &Value| key.as_str().is_some_and(|key| key.ends_with("url") || key.ends_with("uri"));
        let by_url = |(key, url)| names_url(key) && self.is_base_of(&map! { "url" => url });
        let mut by_host = settings.clone();
        by_host.remove(URL.name());
        if !matches!(TRANSPORT.given(&by_host).and_then(|(_, name)| name.as_str()), Some("http" | "https")) {
            by_host.insert(TRANSPORT.name(), self.url.scheme());
        }
        if !settings.iter().any(by_url) && !self.is_base_of(&by_host) {
            return None;
        }
        let kept = |key: &str| {
            let is_among = |names: &[&str]| names.contains(&key);
            [VERIFY.names(), CA_BUNDLE.names(), LEGACY_ALGORITHMS.names(), TIMEOUT.names()]
                .into_iter()
                .any(is_among)
                || (logs_in && [CLIENT_CERT.names(), CLIENT_KEY.names()].into_iter().any(is_among))
        };
        settings.retain(|key, value| key.as_str().is_some_and(kept) && !value.is_nil());
        if self.unverified && VERIFY.given(&settings).is_none() && CA_BUNDLE.given(&settings).is_none() {
            settings.insert(VERIFY.name(), false);
        }
        Some(self.with(settings))
    }

    fn is_base_of(&self, settings: &Map) -> bool {
        let endpoint = Endpoint { name: String::new(), settings: settings.clone() };
        base_url(&endpoint).is_ok_and(|base| base.origin() == self.url.origin())
    }

    fn with(&self, mut settings: Map) -> Map {
        if URL.given(&settings).is_none() {
            settings.insert(URL.name(), self.to_string());
        }
        if TIMEOUT.given(&settings).is_none() {
            // Salt's `http_request_timeout`.
            settings.insert(TIMEOUT.name(), 3600);
        }
        settings.insert(FOLLOW_REDIRECTS.name(), false);
        settings
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.url.host_str().unwrap_or_default(), self.url.port_or_known_default());
        write!(f, "{}://{host}:{}", self.url.scheme(), port.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_devices_own_origin_is_its_own() {
        for (settings, name, expected) in [
            (map! { "host" => "SW1" }, "https://sw1:443", true),
            (map! { "host" => "sw1" }, "http://sw1:80", true),
            (map! { "host" => "sw1" }, "https://sw1:8443", false),
            (map! { "host" => "sw1", "transport" => "https" }, "http://sw1:80", false),
            (map! { "hostname" => "[::1]:8443" }, "https://[::1]:8443", true),
            (map! { "host" => "sw1", "port" => "8443" }, "https://sw1:443", false),
            (map! { "base_url" => "http://u:p@sw1:8080/v2" }, "http://sw1:8080", true),
            (map! { "url" => "https://sw1/" }, "http://sw1:443", false),
            (map! { "comment" => "https://sw2/" }, "https://sw2:443", false),
        ] {
            assert_eq!(Origin::read(name).unwrap().as_device(&settings, true).is_some(), expected, "{name}");
        }
        for name in
            ["https://sw1", "https://SW1:443", "https://u@sw1:443", "ftp://sw1:21", "https://sw1:443/"]
        {
            assert!(Origin::read(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_guest_gets_no_login_and_cannot_overrule_the_operator() {
        let origin = Origin::read("https://sw1:443 unverified").unwrap();
        let mut device = map! { "url" => "https://a:b@sw1", "password" => "p", "client_cert" => "c.pem" };
        let plain = map! { "verify" => false, "url" => "https://sw1:443", "timeout" => 3600, "follow_redirects" => false };
        assert_eq!(origin.as_device(&device, false), Some(plain));
        device.insert("verify_ssl", true);
        assert!(!origin.as_device(&device, true).unwrap().contains("verify"));
    }
}
