use proxyhost_sdk::{Map, Result, Value};

use crate::nxos::ntp::NTP_IS_OFF;
use crate::scan::{self, split_word};
use crate::{Device, Query, ask};

/// As in NAPALM, these are all the associations, servers included.
pub fn peers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    with_roles(device, &["Peer", "Server"])
}

pub fn servers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    with_roles(device, &["Server"])
}

fn with_roles(device: &mut dyn Device, roles: &[&str]) -> Result<Value> {
    let reply = ask::unless(NTP_IS_OFF, ask::text(device, "show ntp peers"))?;
    let Some(reply) = reply.filter(|reply| !reply.body.trim_start().starts_with("INFO:")) else {
        return Ok(Map::new().into());
    };
    reply.read(|text| {
        let mut found = Map::new();
        for (address, role) in scan::rows(text, |line| line.contains("Peer IP Address"))?.map(split_word) {
            if roles.contains(&scan::first_word(role)) {
                found.insert(address, Map::new());
            }
        }
        Ok(found.into())
    })
}
