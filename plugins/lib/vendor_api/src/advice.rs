//! What `proxyhost doctor` should tell the owner of a device with an HTTP API.

use proxyhost_sdk::prelude::*;

const SAY_HOW_TO_VERIFY: [&str; 6] =
    ["verify", "verify_ssl", "ssl_verify", "enforce_verification", "ca_bundle", "ca_file"];
const NAME_THE_TRANSPORT: [&str; 3] = ["transport", "eos_transport", "nxos_protocol"];

/// For a driver whose library, under Salt, takes any certificate unless it is told otherwise.
pub fn about_certificate(settings: &Map) -> Vec<Map> {
    let optional = settings.get("optional_args").and_then(Value::as_map);
    let given = |key: &&str| settings.get(key).or_else(|| optional?.get(key));
    let transport = NAME_THE_TRANSPORT.iter().find_map(given).map(Value::to_string);
    let is_https = transport.is_none_or(|name| name.to_lowercase().starts_with("https"));
    if !is_https || SAY_HOW_TO_VERIFY.iter().find_map(given).is_some() {
        return Vec::new();
    }
    vec![map! {
        "setting" => "verify",
        "problem" => "The device's certificate is checked, which salt-proxy does not do for this driver",
        "remedy" => "If it is self-signed, set verify: first-use to pin it as a host key is pinned, or name a CA's file.",
    }]
}
