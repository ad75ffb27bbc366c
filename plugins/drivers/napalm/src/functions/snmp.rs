//! Salt's `snmp` module for NAPALM, and the state `netsnmp.managed`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::service::{DRY, Plan, Request, Wording, manage};
use crate::lines::snmp::{Snmp, TEXTS};
use crate::{Napalm, reply};

#[proxyhost_sdk::module(name = "snmp")]
pub mod module {
    use super::*;

    /// The SNMP communities, location, contact and chassis id.
    pub fn config(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_snmp_information", &Map::new()))
    }

    /// Set any of these. `community` maps each name to its `mode` and `acl`. It returns what `net.load_config` does.
    ///
    /// ```text
    /// salt sw1 snmp.update_config location='Room 4' community='{n0t-public: {mode: ro, acl: NMS}}'
    /// ```
    #[pushes]
    pub fn update_config(
        device: &mut Napalm,
        chassis_id: Option<Value>,
        community: Option<Value>,
        contact: Option<Value>,
        location: Option<Value>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let given = together([chassis_id, community, contact, location]);
        let request = Request::new("snmp_config", kwargs).with_switches(test, commit);
        request
            .run(device, |device, lines| Snmp::read(device, lines.syntax)?.set(lines, &Snmp::given(&given)?))
    }

    /// Remove these communities, and each text that is given, whatever its value.
    #[pushes]
    pub fn remove_config(
        device: &mut Napalm,
        chassis_id: Option<Value>,
        community: Option<Value>,
        contact: Option<Value>,
        location: Option<Value>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let given = together([chassis_id, community, contact, location]);
        let request = Request::new("delete_snmp_config", kwargs).with_switches(test, commit);
        request.run(device, |device, lines| {
            Snmp::read(device, lines.syntax)?.remove(lines, &Snmp::given(&given)?)
        })
    }
}

fn together(arguments: [Option<Value>; 4]) -> Map {
    let named = ["chassis_id", "community", "contact", "location"].into_iter().zip(arguments);
    named.filter(|(_, value)| value.as_ref().is_some_and(Value::is_truthy)).collect()
}

fn communities(snmp: &Snmp) -> Map {
    snmp.communities.iter().map(|(name, community)| (name, community.to_map())).collect()
}

fn prepare(device: &mut Napalm, plan: &mut Plan, config: &Map) -> Result<()> {
    let wanted = Snmp::given(config)?;
    if wanted.communities.is_empty() {
        return Err(Error::invocation(
            "Please provide a valid configuration: Must specify at least a community.",
        ));
    }
    let present = Snmp::read(device, plan.lines.syntax)
        .map_err(|error| error.context("Cannot retrieve SNMP config from the device"))?;
    let mut note = |what: &str, key: &str, value: Value| {
        plan.changes.merge(map! { what => map! { key => value } }, false)
    };
    let (mut missing, mut unwanted) = (Snmp::default(), Snmp::default());
    for key in TEXTS {
        match (present.texts.get(key), wanted.texts.get(key)) {
            (Some(old), None) => {
                note("removed", key, old.into());
                unwanted.texts.insert(key, old.clone());
            }
            (old, Some(new)) if old != Some(new) => {
                note(if old.is_some() { "updated" } else { "added" }, key, new.into());
                missing.texts.insert(key, new.clone());
            }
            _ => {}
        }
    }
    missing.communities = wanted.communities.clone();
    missing
        .communities
        .retain(|name, new| !present.communities.get(name).is_some_and(|old| new.is_met_by(old)));
    if !missing.communities.is_empty() {
        let what = if present.communities.is_empty() { "added" } else { "updated" };
        note(what, "community", communities(&wanted).into());
    }
    unwanted.communities = present.communities.clone();
    unwanted.communities.retain(|name, _| !wanted.communities.contains_key(name));
    if !unwanted.communities.is_empty() {
        note("removed", "community", communities(&unwanted).into());
    }
    present.remove(&mut plan.lines, &unwanted)?;
    plan.removes = !plan.lines.is_empty();
    present.set(&mut plan.lines, &missing)
}

#[proxyhost_sdk::module(name = "netsnmp", kind = "state")]
pub mod states {
    use super::*;

    /// Have just the communities, location, contact and chassis id of `config` and `defaults`.
    ///
    /// ```text
    /// snmp:
    ///   netsnmp.managed:
    ///     - config: {location: Room 4, community: {n0t-public: {mode: ro}}}
    /// ```
    #[pushes]
    pub fn managed(device: &mut Napalm, _name: Value, config: Option<Map>, defaults: Option<Map>) -> Outcome {
        const WORDING: Wording =
            Wording { template: "snmp_config", same: "SNMP already configured as needed.", dry: DRY };
        let wanted: Map = defaults.into_iter().chain(config).flatten().collect();
        manage(device, &WORDING, |device, plan| prepare(device, plan, &wanted))
    }
}
