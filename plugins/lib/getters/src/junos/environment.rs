use std::collections::BTreeMap;

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Result, Value};

use super::reply::{JunosElement, NOT_HERE, rpc};
use crate::model::Environment;
use crate::xml::Elements;
use crate::{Device, Query, ask, odd, scan};

/// The yellow and the red alarm's temperatures, by the name of a sensor or of its part.
type Thresholds = BTreeMap<String, [Option<f64>; 2]>;

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut found = Environment::default();
    let mut engines = rpc(device, "get-route-engine-information", "")?;
    // Both nodes of an SRX cluster answer, with the same names for their parts. NAPALM asks the primary.
    let is_cluster = engines.read(|reply| Ok(reply.outermost("re-name").into_iter().any(is_node)))?;
    let node = if is_cluster { "<node>primary</node>" } else { "" };
    if is_cluster {
        engines = rpc(device, "get-route-engine-information", node)?;
    }
    engines.read(|reply| add_engines(reply, &mut found))?;

    let reply = ask::unless(NOT_HERE, rpc(device, "get-temperature-threshold-information", node))?;
    let thresholds = reply.map(|reply| reply.read(thresholds)).transpose()?.unwrap_or_default();
    if let Some(reply) = ask::unless(NOT_HERE, rpc(device, "get-environment-information", node))? {
        reply.read(|reply| add_items(reply, &thresholds, &mut found))?;
    }
    // Few platforms measure their power.
    if let Some(reply) = ask::unless(ask::REFUSED, rpc(device, "get-power-usage-information-detail", ""))? {
        reply.read(|reply| add_usage(reply, &mut found))?;
    }
    Ok(found.into())
}

fn is_node(name: &Element) -> bool {
    name.text.trim().starts_with("node")
}

/// The rows of a table, each with what goes before its name: the member, if the reply is from several chassis.
fn rows_by_member<'a>(reply: &'a Element, table: &str, name: &str) -> Result<Vec<(String, &'a Element)>> {
    let rows = reply.rows(table, name)?;
    let members = reply.outermost("multi-routing-engine-item");
    if members.len() < 2 || members.iter().any(|member| member.child("re-name").is_some_and(is_node)) {
        return Ok(rows.into_iter().map(|row| (String::new(), row)).collect());
    }
    let mut found = Vec::new();
    for member in members {
        let label = member.field("re-name") + " ";
        found.extend(member.outermost(name).into_iter().map(|row| (label.clone(), row)));
    }
    Ok(found)
}

/// As in NAPALM, the memory is that of the last engine.
fn add_engines(reply: &Element, found: &mut Environment) -> Result<()> {
    let nodes = reply.outermost("re-name");
    let engines = rows_by_member(reply, "route-engine-information", "route-engine")?;
    for (place, (member, engine)) in engines.into_iter().enumerate() {
        // An empty slot has no figures.
        if engine.child("cpu-idle").is_none() {
            continue;
        }
        let name = match nodes.get(place) {
            Some(node) if is_node(node) => node.text.trim().to_owned(),
            _ => member + engine.text_at("slot").unwrap_or("0"),
        };
        found.add_cpu(name, engine.float("cpu-idle").map_or(-1.0, |idle| 100.0 - idle));

        let size = engine.first_field(&["memory-dram-size", "memory-system-total"]);
        let megabytes = scan::number_or_unknown(scan::first_word(&size));
        let share = engine.float("memory-buffer-utilization").filter(|_| megabytes >= 0);
        let estimate = share.map_or(-1, |share| (megabytes as f64 / 100.0 * share).round_ties_even() as i64);
        found.set_memory(megabytes, engine.count_or("memory-system-total-used", estimate));
    }
    Ok(())
}

fn thresholds(reply: &Element) -> Result<Thresholds> {
    let rows = reply.rows("temperature-threshold-information", "temperature-threshold")?.into_iter();
    Ok(rows.map(|row| (row.field("name"), [row.float("yellow-alarm"), row.float("red-alarm")])).collect())
}

/// Those of the sensor, else those of its part, as `FPC 0` is for `FPC 0 Intake`, else those of the chassis.
fn thresholds_for(sensor: &str, thresholds: &Thresholds) -> [Option<f64>; 2] {
    let parts = sensor.rmatch_indices(' ').map(|(end, _)| &sensor[..end]);
    let mut names = [sensor].into_iter().chain(parts).chain(["Chassis default"]);
    names.find_map(|name| thresholds.get(name)).copied().unwrap_or_default()
}

fn add_items(reply: &Element, thresholds: &Thresholds, found: &mut Environment) -> Result<()> {
    let items = rows_by_member(reply, "environment-information", "environment-item")?;
    let mut class = "";
    let named = items.into_iter().map(|(member, item)| {
        // Only the first item of a class may say which it is.
        class = item.text_at("class").unwrap_or(class);
        Ok((member, item.required("name")?, class, item))
    });
    for (member, name, class, item) in odd::part(named) {
        let works = item.field("status") == "OK";
        match class {
            "Fans" => found.add_fan(&(member + &name), works),
            "Power" => found.add_supply(&supply_name(&member, &name), works, -1.0, -1.0),
            "Temp" => {
                let celsius = item.child("temperature").and_then(|it| it.attribute("celsius")?.parse().ok());
                let celsius = celsius.map(|degrees: i32| f64::from(degrees));
                let reaches =
                    |limit: Option<f64>| celsius.zip(limit).is_some_and(|(now, limit)| now >= limit);
                let [is_yellow, is_red] = thresholds_for(&name, thresholds).map(reaches);
                found.add_sensor(&(member + &name), celsius.unwrap_or(0.0), is_yellow || is_red, is_red);
            }
            _ => {}
        }
    }
    Ok(())
}

fn supply_name(member: &str, name: &str) -> String {
    format!("{member}{}", name.replace("PEM", "Power Supply"))
}

fn add_usage(reply: &Element, found: &mut Environment) -> Result<()> {
    for (member, supply) in rows_by_member(reply, "power-usage-information", "power-usage-item")? {
        let Ok(name) = supply.required("name") else { continue };
        let watts = |path| supply.float(path).unwrap_or(-1.0);
        let (capacity, output) =
            (watts("pem-capacity-detail/capacity-actual"), watts("dc-output-detail/dc-power"));
        found.add_supply(&supply_name(&member, &name), supply.field("state") == "Online", capacity, output);
    }
    Ok(())
}
