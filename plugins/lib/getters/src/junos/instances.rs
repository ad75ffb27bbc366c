//! Routing instances, as they are configured.

use std::collections::BTreeSet;

use proxyhost_sdk::{Map, Result, Value};

use super::interfaces;
use super::reply::configured;
use crate::fields::Fields;
use crate::model::network_instance;
use crate::xml::Elements;
use crate::{Device, Query, odd};

const DEFAULT: &str = "default";

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let (mut found, mut taken) = (Map::new(), BTreeSet::new());
    configured(device, query, "routing-instances/instance", |instances| {
        for (name, instance) in odd::rows(instances.iter().map(|it| Ok((it.required("name")?, it))))? {
            let mut members = instance.fields("interface/name");
            members.extend(instance.fields("bridge-domains/domain/interface/name"));
            taken.extend(members.clone());
            let kind = kind(instance.text_at("instance-type").unwrap_or(DEFAULT));
            let distinguisher = instance.field("route-distinguisher/rd-type");
            found.insert(&name, network_instance(&name, kind, distinguisher, members));
        }
        Ok(())
    })?;
    if query.wants_instance(DEFAULT) && !found.contains(DEFAULT) {
        let all = interfaces::get(device, query)?;
        let free =
            all.members()?.into_iter().map(|(name, _)| name.to_owned()).filter(|it| !taken.contains(it));
        found.insert(DEFAULT, network_instance(DEFAULT, kind(DEFAULT), "", free));
    }
    found.retain(|name, _| query.wants_instance(&name.to_string()));
    Ok(found.into())
}

/// NAPALM's name for a type of instance, where it has one.
fn kind(instance_type: &str) -> &str {
    match instance_type {
        DEFAULT => "DEFAULT_INSTANCE",
        "vrf" => "L3VRF",
        "l2vpn" => "L2VPN",
        "evpn" => "BGP_EVPN",
        "vpls" => "BGP_VPLS",
        "forwarding" => "L2P2P",
        other => other,
    }
}
