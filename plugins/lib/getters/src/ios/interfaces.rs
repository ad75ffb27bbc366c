use proxyhost_sdk::{Result, Value};

use crate::model::Addresses;
use crate::scan::{self, first_word, labelled, word_after};
use crate::{Device, Query, ask, cisco, names, odd};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::text(device, "show interfaces")?
        .read(|text| Ok(cisco::interfaces::parse(text, "address is ", str::to_owned)?.into()))
}

/// The name of every interface.
pub fn list(device: &mut dyn Device) -> Result<Vec<String>> {
    ask::text(device, "show ip interface brief")?.read(|text| {
        let rows = scan::rows(text, |line| line.starts_with("Interface "))?;
        Ok(rows.map(|row| first_word(row).to_owned()).collect())
    })
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::text(device, "show ip interface")?.read(|text| ipv4(text, &mut addresses))?;
    if let Some(reply) = ask::unless(&["invalid input"], ask::text(device, "show ipv6 interface"))? {
        reply.read(|text| ipv6(text, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn interfaces(text: &str) -> Result<Vec<&str>> {
    scan::sections(text, "an interface", |line| !scan::is_indented(line) && line.contains(" is "))
}

fn ipv4(text: &str, addresses: &mut Addresses) -> Result<()> {
    for section in interfaces(text)? {
        for line in labelled(section, "Internet address is ").chain(labelled(section, "Secondary address ")) {
            odd::value(addresses.add_network(first_word(section), first_word(line), 32), ());
        }
    }
    Ok(())
}

fn ipv6(text: &str, addresses: &mut Addresses) -> Result<()> {
    for section in interfaces(text)? {
        let name = first_word(section);
        addresses.family(name, "ipv6");
        if let Some(address) = word_after(section, "IPv6 is enabled, link-local address is ") {
            odd::value(addresses.add(name, address, 10), ());
        }
        for (address, subnet) in section.lines().filter_map(|line| line.split_once(", subnet is ")) {
            let length = odd::value(names::prefix_length(first_word(subnet)), -1);
            odd::value(addresses.add(name, address.trim(), length), ());
        }
    }
    Ok(())
}
