use proxyhost_sdk::{Result, Value};

use crate::model::Addresses;
use crate::scan::{self, first_word, labelled, word_after};
use crate::{Device, Query, ask, cisco, names, odd};

/// As in NAPALM, a VLAN interface has no MAC address: it is the switch's own, and labelled otherwise.
pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::text(device, "show interface")?
        .read(|text| Ok(cisco::interfaces::parse(text, "address: ", names::interface)?.into()))
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::text(device, "show ip interface vrf all")?.read(|text| ipv4(text, &mut addresses))?;
    if let Some(reply) = ask::unless(&["invalid command"], ask::text(device, "show ipv6 interface vrf all"))?
    {
        reply.read(|text| ipv6(text, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn interfaces(text: &str) -> Result<Vec<&str>> {
    // Every VRF has a heading, even if it has no interfaces.
    if scan::lines(text).all(|line| line.contains("Interface Status for VRF")) {
        return Ok(Vec::new());
    }
    scan::sections(text, "an interface", |line| line.contains(", Interface status:"))
}

fn ipv4(text: &str, addresses: &mut Addresses) -> Result<()> {
    for section in interfaces(text)? {
        let name = first_word(section);
        for line in labelled(section, "IP address:") {
            addresses.family(name, "ipv4");
            if line != "none" {
                let length = names::prefix_length(word_after(line, "IP subnet:").unwrap_or(line));
                odd::value(addresses.add(name, first_word(line), odd::value(length, -1)), ());
            }
        }
    }
    Ok(())
}

fn ipv6(text: &str, addresses: &mut Addresses) -> Result<()> {
    for section in interfaces(text)? {
        let name = first_word(section);
        addresses.family(name, "ipv6");
        for line in section.lines().filter(|line| line.contains("[VALID]")) {
            let network = word_after(line, "address:").unwrap_or(first_word(line));
            odd::value(addresses.add_network(name, network, 64), ());
        }
    }
    Ok(())
}
