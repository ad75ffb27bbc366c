//! Readings, from either generation of Redfish's schemas.

use proxyhost_sdk::prelude::*;

use crate::resource::{is_present, members_at, offered, pick, read};

/// The resource, its list, and each entry's type, reading and units.
const TABLES: [[&str; 5]; 5] = [
    ["Thermal", "Temperatures", "Temperature", "ReadingCelsius", "Cel"],
    ["Thermal", "Fans", "Rotational", "Reading", "RPM"],
    ["Power", "Voltages", "Voltage", "ReadingVolts", "V"],
    ["Power", "PowerControl", "Power", "PowerConsumedWatts", "W"],
    ["Power", "PowerSupplies", "Power", "LastPowerOutputWatts", "W"],
];

pub fn all(root: &Value) -> Result<Vec<Map>> {
    let mut rows = Vec::new();
    for chassis in members_at(root, "Chassis")? {
        let row = |sensor: &Value, kind: Value, reading: &str, units: Value| {
            let mut row =
                map! { "chassis" => chassis.get("Id"), "name" => sensor.get("Name"), "type" => kind };
            row.extend(pick(sensor, &format!("reading={reading} health=Status/Health")));
            row.insert("units", sensor.get("ReadingUnits").cloned().unwrap_or(units));
            row
        };
        let before = rows.len();
        // The older resources come first: they take one request each, where Sensors takes one for each sensor.
        for name in ["Thermal", "Power"] {
            let Some(resource) = offered(&chassis, name)?.map(read).transpose()? else { continue };
            for [_, list, kind, reading, units] in TABLES.into_iter().filter(|table| table[0] == name) {
                let sensors = resource.get(list).and_then(Value::as_list).unwrap_or_default();
                let present = sensors.iter().filter(|sensor| is_present(sensor));
                rows.extend(present.map(|sensor| row(sensor, kind.into(), reading, units.into())));
            }
        }
        if rows.len() == before {
            let sensors = members_at(&chassis, "Sensors")?;
            rows.extend(
                sensors.iter().map(|it| row(it, it.get("ReadingType").into(), "Reading", Value::Nil)),
            );
        }
    }
    Ok(rows)
}
