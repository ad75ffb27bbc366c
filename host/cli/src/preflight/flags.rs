//! What `--host`, `--ask-pass` and `-i` mean for a driver, by the transports and settings in its manifest.

use std::net::Ipv6Addr;

use anyhow::{Result, bail};
use proxyhost_settings::TABLES;
use proxyhost_settings::device::LITERAL_VALUES;
use proxyhost_settings::endpoint::{HOST, PASSWORD, PORT, TRANSPORT, USERNAME};
use proxyhost_settings::http::URL;
use proxyhost_settings::snmp::{AUTH_PASSWORD, COMMUNITY};
use proxyhost_settings::ssh::KEY_FILE;
use proxyhost_types::{Manifest, Map, Value};

use crate::boot::Devices;
use crate::run::exit::usage;
use crate::table::Table;

/// Puts each flag's value where this driver reads it, and refuses a flag that the driver would pass over.
pub fn fit(devices: &Devices, manifest: &Manifest, settings: &mut Map) -> Result<()> {
    // People try a command out with a driver that connects to nothing.
    if manifest.needs.transports.is_empty() {
        return Ok(());
    }
    let driver = &manifest.name;
    if devices.identity.is_some() && !takes(manifest, KEY_FILE.name()) {
        bail!(usage(format!("-i gives an SSH key, and {driver} does not use SSH; try --ask-pass")));
    }
    if let Some(host) = &devices.host {
        if host.contains("://") && !takes(manifest, URL.name()) {
            bail!(usage(format!(
                "{driver} does not use HTTP, so --host takes a name or an address, not a URL"
            )));
        }
        add_url(manifest, settings);
    }
    if devices.ask_pass && is_snmp(manifest) {
        give_password_to_snmp(settings)?;
    }
    Ok(())
}

/// The flags that a login with this driver can use.
pub fn for_login(manifest: &Manifest) -> Table {
    let mut table = Table::default();
    if manifest.needs.transports.is_empty() || is_snmp(manifest) {
        return table;
    }
    table.row(["", "--username NAME", "The name to log in with"]);
    table.row(["", "--ask-pass", "Ask for the password"]);
    if takes(manifest, KEY_FILE.name()) {
        table.row(["", "-i FILE", "An SSH private key"]);
    }
    table.row(["", "--port PORT", "The port, if it is not the usual one"]);
    table
}

pub fn has_transport(manifest: &Manifest, name: &str) -> bool {
    manifest.needs.transports.iter().any(|transport| transport == name)
}

/// Whether SNMP is the driver's only transport.
pub fn is_snmp(manifest: &Manifest) -> bool {
    manifest.needs.transports == ["snmp"]
}

/// Whether one of the driver's transports has a setting of this name.
fn takes(manifest: &Manifest, name: &str) -> bool {
    let tables = TABLES.iter().filter(|table| table.serves(&manifest.needs.transports));
    tables.flat_map(|table| &table.settings).any(|setting| setting.names[0] == name)
}

/// A driver that declares `url` as its own reads that key, so it gets the URL that HTTP would make of the host.
pub fn add_url(manifest: &Manifest, settings: &mut Map) {
    let reads_url = manifest.settings.iter().flatten().any(|setting| setting.names[0] == URL.name());
    if !reads_url || URL.given(settings).is_some() {
        return;
    }
    let Some((_, host)) = HOST.given(settings) else { return };
    let mut address = host.to_string();
    if address.parse::<Ipv6Addr>().is_ok() {
        address = format!("[{address}]");
    }
    if let Some((_, port)) = PORT.given(settings) {
        address += &format!(":{port}");
    }
    let scheme = TRANSPORT.given(settings).map_or("https".to_owned(), |(_, scheme)| scheme.to_string());
    settings.insert(URL.name(), format!("{scheme}://{address}/"));
}

/// SNMP has no `password`. Version 2c sends a community, and a user of version 3 has an `auth_password`.
fn give_password_to_snmp(settings: &mut Map) -> Result<()> {
    let key = if USERNAME.given(settings).is_some() { AUTH_PASSWORD } else { COMMUNITY };
    if key.given(settings).is_some() {
        bail!(usage(format!("--ask-pass conflicts with --set {}; give only one of them", key.name())));
    }
    let answer = settings.remove(PASSWORD.name()).unwrap_or(Value::Nil);
    settings.insert(key.name(), answer);
    // The answer was listed there if it looks like a reference.
    let mut literal = LITERAL_VALUES.read(settings)?;
    if literal.iter().any(|name| name == PASSWORD.name()) {
        literal.push(key.name().to_owned());
        settings.insert(LITERAL_VALUES.name(), literal);
    }
    Ok(())
}
