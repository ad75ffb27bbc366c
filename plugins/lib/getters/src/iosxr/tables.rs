use proxyhost_sdk::{Error, Result, Value};

use super::node::{self, Node};
use super::yang::Filter;
use super::{Router, Subject, Via};
use crate::model::{MacEntry, arp_entry};
use crate::{Query, odd};

const ARP: Subject = Subject {
    agent: "<Operational><ARP></ARP></Operational>",
    yang: &[Filter("ipv4-arp-oper", "arp/nodes/node/entries", "<entry/>")],
};
const MAC: Subject = Subject {
    agent: "<Operational><L2VPNForwarding></L2VPNForwarding></Operational>",
    yang: &[Filter("l2vpn-oper", "l2vpn-forwarding/nodes/node", "<l2fibmac-details/>")],
};

pub fn arp(router: &mut Router, query: &Query) -> Result<Value> {
    if !query.vrf.is_empty() {
        return Err(Error::invocation("IOS XR's ARP table does not name VRFs, so vrf is refused"));
    }
    // The router's own addresses have no age, and NAPALM's two drivers mark that differently.
    let no_age = if router.via == Via::Agent { -1.0 } else { 0.0 };
    let entry = |row: Node| {
        let (mac, age) = (node::mac(row.text("hardware-address")), row.float("age").unwrap_or(no_age));
        arp_entry(row.text("interface-name"), mac, row.text("address"), age)
    };
    let table = router.get(&ARP)?;
    table.read(|root| {
        Ok(odd::rows(root.all("arp/*/node/entry-table|entries/entry").into_iter().map(entry))?.into())
    })
}

pub fn mac(router: &mut Router, _query: &Query) -> Result<Value> {
    let entry = |row: Node| {
        Ok(MacEntry {
            mac: node::mac(row.key("address")?),
            interface: row.string("segment/ac/interface-handle"),
            // XR has bridge domains in place of VLANs. Some are named after one.
            vlan: row.text("name").trim_start_matches("vlan").parse().unwrap_or(0),
            active: true,
            ..MacEntry::default()
        })
    };
    let table = router.get(&MAC)?;
    table.read(|root| {
        Ok(odd::rows(root.all("l2vpn-forwarding/*/node/*/l2fibmac-detail").into_iter().map(entry))?.into())
    })
}
