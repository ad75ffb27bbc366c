//! Where a device is, which tells it from the others.

use proxyhost_settings::endpoint::TRANSPORT;
use proxyhost_settings::terminal::DEVICE_TYPE;
use proxyhost_types::map;

use crate::endpoint::Address;
use crate::{Endpoint, http, ssh};

impl Endpoint {
    /// Such as `sw1:2222 via bastion`, with no credentials. `None` if the settings name no address.
    ///
    /// Saved records hold this text, so its spelling must not change.
    pub async fn location(&self) -> Option<String> {
        let plain = self.plain().ok()?;
        let places: Vec<_> = [plain.route().await, plain.url_place()].into_iter().flatten().collect();
        if places.is_empty() { None } else { Some(places.join(" and ")) }
    }

    /// The host, and those that lead to it.
    async fn route(&self) -> Option<String> {
        let word =
            |key| self.get::<Option<String>>(key).ok().flatten().unwrap_or_default().to_ascii_lowercase();
        let port = match word(&TRANSPORT).as_str() {
            "http" => 80,
            "https" => 443,
            "telnet" => 23,
            _ if word(&DEVICE_TYPE).ends_with("_telnet") => 23,
            _ => 22,
        };
        let given = self.address(Some(port)).ok()?;
        if port != 22 {
            return Some(spell(&given));
        }
        // An SSH config file can give a name to any host. Settings that cannot be read open no SSH connection.
        let Ok(settings) = ssh::Settings::load(self).await else { return Some(spell(&given)) };
        let hops = std::iter::successors(Some(&settings), |hop| hop.jump.as_deref());
        Some(hops.map(|hop| spell(&hop.address)).collect::<Vec<_>>().join(" via "))
    }

    /// `url`, or for a Python driver with no host a setting such as `base_url`.
    fn url_place(&self) -> Option<String> {
        let has_host = self.address(Some(22)).is_ok();
        let names_url =
            |key: &str| key == "url" || (!has_host && (key.ends_with("url") || key.ends_with("uri")));
        let mut keys: Vec<_> =
            self.settings.keys().filter_map(|key| key.as_str()).filter(|key| names_url(key)).collect();
        keys.sort_by_key(|key| (*key != "url", *key));
        keys.into_iter().find_map(|key| {
            let url = Self {
                name: String::new(),
                settings: map! { "url" => self.settings.get(key)?.as_str().filter(|it| !it.is_empty())? },
            };
            let (address, path) = http::place(&url)?;
            Some(format!("{}{}", spell(&address), path.trim_end_matches('/')))
        })
    }
}

/// Only a driver knows which port it uses when none is set, so that and SSH's own are both left out.
fn spell(address: &Address) -> String {
    if address.port == 22 { address.host.clone() } else { address.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::endpoint::DEVICE;

    #[tokio::test]
    async fn one_place_has_one_spelling() {
        for (settings, expected) in [
            (map! { "proxytype" => "dummy" }, None),
            (map! { "host" => "SW1", "password" => "x" }, Some("sw1")),
            (map! { "hostname" => "sw1", "port" => "22" }, Some("sw1")),
            (map! { "host" => "sw1", "optional_args" => map! { "port" => 830 } }, Some("sw1:830")),
            (map! { "ip" => "sw1", "device_type" => "cisco_ios_telnet" }, Some("sw1:23")),
            (map! { "host" => "sw1", "jump_host" => "a,ops@b:2222" }, Some("sw1 via b:2222 via a")),
            (map! { "host" => "sw1", "transport" => "https" }, Some("sw1:443")),
            (map! { "url" => "https://me:secret@sw1/?token=secret" }, Some("sw1:443")),
            (map! { "base_url" => "http://hub:8080/devices/7/" }, Some("hub:8080/devices/7")),
        ] {
            assert_eq!(Endpoint { name: DEVICE.into(), settings }.location().await.as_deref(), expected);
        }
    }
}
