use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Result, Value};

use super::reply::{JunosElement, configured, rpc};
use crate::model::Facts;
use crate::xml::Elements;
use crate::{Device, Query, ask};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = rpc(device, "get-software-information", "")?.read(|reply| {
        let software = reply.first("software-information")?;
        Ok(Facts {
            hostname: software.field("host-name"),
            vendor: "Juniper",
            model: software.field("product-model").to_ascii_uppercase(),
            os_version: release(software),
            ..Facts::default()
        })
    })?;
    facts.serial_number = rpc(device, "get-chassis-inventory", "")?.read(|reply| {
        let chassis = reply.first("chassis")?;
        let is_frame = |module: &&Element| ["Backplane", "Midplane"].contains(&module.field("name").as_str());
        let parts = [chassis].into_iter().chain(chassis.children("chassis-module").filter(is_frame));
        Ok(parts
            .map(|part| part.field("serial-number"))
            .find(|serial| !serial.is_empty())
            .unwrap_or_default())
    })?;
    facts.uptime = rpc(device, "get-system-uptime-information", "")?.read(|reply| {
        let uptime = reply.first("up-time").or_else(|_| reply.first("system-uptime-information"))?;
        Ok(uptime.seconds().map_or(-1.0, f64::from))
    })?;
    facts.fqdn = match domain(device)? {
        Some(domain) => format!("{}.{domain}", facts.hostname),
        None => facts.hostname.clone(),
    };
    facts.interface_list = rpc(device, "get-interface-information", "<terse/>")?
        .read(|reply| Ok(super::interfaces::physical(reply)?.into_iter().map(|(name, _)| name).collect()))?;
    Ok(facts.into())
}

/// Before 15.1, only the packages tell: `JUNOS Base OS boot [12.3R12.4]`.
fn release(software: &Element) -> String {
    let packaged = software.children("package-information").find_map(|package| {
        Some(package.field("comment").split_once('[')?.1.trim_end_matches(']').to_owned())
    });
    let stated = Some(software.field("junos-version")).filter(|version| !version.is_empty());
    stated.or(packaged).unwrap_or_default()
}

/// A login that may not read the config still gets its facts.
fn domain(device: &mut dyn Device) -> Result<Option<String>> {
    let found = configured(device, &Query::default(), "system/domain-name", |found| {
        Ok(found.first().map(|it| it.text.trim().to_owned()))
    });
    Ok(ask::unless(ask::REFUSED, found)?.flatten().filter(|domain| !domain.is_empty()))
}
