//! The commonly used of PyEZ's facts.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use vendor_api::junos::{Junos, if_allowed};

pub fn gather(junos: &mut Junos) -> Result<Map> {
    let software = junos.netconf.rpc("<get-software-information/>")?;
    let mut optional = |rpc| if_allowed(&mut junos.netconf, rpc).map(Option::unwrap_or_default);
    let chassis = optional("<get-chassis-inventory/>")?;
    let engines = optional("<get-route-engine-information/>")?;
    let system = optional(
        "<get-configuration database=\"committed\" inherit=\"inherit\">\
         <configuration><system><domain-name/></system></configuration></get-configuration>",
    )?;
    let (hostname, domain) = (first(&software, "host-name"), first(&system, "domain-name"));
    let fqdn = hostname.map(|name| domain.map_or(name.into(), |domain| format!("{name}.{domain}")));
    // Before 15.1 the version is only in a package's comment, as [12.1X46-D20].
    let in_comment = || first(&software, "comment")?.split(['[', ']']).nth(1);
    let version = first(&software, "junos-version").or_else(in_comment);
    let serial = chassis.descendants("chassis").first().and_then(|chassis| chassis.text_at("serial-number"));
    let engines = engines.descendants("route-engine");
    let mut facts = map! {
        "hostname" => hostname,
        "domain" => domain,
        "fqdn" => fqdn,
        "model" => first(&software, "product-model").map(str::to_ascii_uppercase),
        "serialnumber" => serial,
        "version" => version,
        "version_info" => version.map(version_info).transpose()?.flatten(),
        "2RE" => engines.len() > 1,
        "RE0" => (),
        "RE1" => (),
        "master" => (),
    };
    for engine in &engines {
        let name = format!("RE{}", engine.text_at("slot").unwrap_or("0"));
        let mastership = engine.text_at("mastership-state").unwrap_or("master");
        let mut about = map! { "mastership_state" => mastership };
        for key in ["status", "model", "last-reboot-reason", "up-time"] {
            about.insert(key.replace('-', "_"), engine.text_at(key));
        }
        if mastership == "master" {
            facts.insert("master", &name);
        }
        facts.insert(name, about);
    }
    Ok(facts)
}

fn first<'a>(reply: &'a Element, name: &str) -> Option<&'a str> {
    reply.descendants(name).first().map(|element| element.text.trim())
}

fn version_info(version: &str) -> Result<Option<Map>> {
    let pattern = r"^(\d+)\.(\d+)(?:X(\d+)-([A-Z])(\d+)|([A-Z])(\d+(?:-S\d+)?))(?:\.(\d+))?";
    let Some(found) = text::search(pattern, version)? else { return Ok(None) };
    let number = |group: usize| found.get(group).and_then(|digits| digits.parse::<i64>().ok());
    let minor = found.get(7).map_or_else(|| list![number(3), found.get(4), number(5)], Value::from);
    let (major, kind) = (list![number(1), number(2)], found.get(6).unwrap_or("X"));
    Ok(Some(map! { "major" => major, "type" => kind, "minor" => minor, "build" => number(8) }))
}
