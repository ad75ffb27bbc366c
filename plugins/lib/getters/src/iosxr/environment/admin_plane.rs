//! The sensors in the YANG models of the admin plane.

use proxyhost_sdk::Result;

use super::is_beyond;
use crate::Device;
use crate::iosxr::node::Node;
use crate::iosxr::yang::{self, Filter};
use crate::model::Environment;

/// A router may list the general model beside its own, so the ASR 9000's comes first.
const MODELS: [&str; 3] = ["sysadmin-asr9k-envmon-ui", "sysadmin-envmon-ui", "sysadmin-fretta-envmon-ui"];

/// It adds nothing on a router that has no admin plane.
pub fn read(device: &mut dyn Device, environment: &mut Environment) -> Result<()> {
    for model in MODELS {
        let filter = Filter(model, "environment/oper", "<temperatures/><fan/><power/>");
        if let Some(trees) = yang::get_if_known(device, filter)? {
            let places = |kind| trees.root().all(&format!("environment/oper/{kind}/location"));
            places("fan").into_iter().for_each(|place| add_fan(place, environment));
            add_supplies(&places("power"), environment);
            places("temperatures").into_iter().for_each(|place| add_sensor(place, environment));
            break;
        }
    }
    Ok(())
}

fn add_fan(place: Node, environment: &mut Environment) {
    let name = place.text("location").trim_start_matches("0/");
    if name.contains("FT") {
        let speeds = place.text("fan_attributes/fans_speed");
        environment.add_fan(name, !speeds.split_whitespace().any(|speed| speed == "0"));
    }
}

/// A rack's own row comes before those of its supplies. NAPALM gives each of them the capacity of the rack.
fn add_supplies(places: &[Node], environment: &mut Environment) {
    let mut capacity = -1.0;
    for place in places {
        let Some((_rack, slot)) = place.text("location").split_once('/') else {
            capacity = place.float("pem_attributes/usable_power_capacity").unwrap_or(-1.0);
            continue;
        };
        if !slot.starts_with("PT") && !slot.starts_with("PM") {
            continue;
        }
        for supply in place.all("pem_attributes") {
            let reading = |name| supply.float(name).unwrap_or(0.0);
            let watts = (reading("output_voltage") * reading("output_current") * 100.0).round() / 100.0;
            environment.add_supply(supply.text("pem"), supply.text("status") == "OK", capacity, watts);
        }
    }
}

fn add_sensor(place: Node, environment: &mut Environment) {
    let is_inlet = |sensor: &Node| matches!(sensor.text("sensor_id"), "Inlet" | "Control Sensor");
    let Some(sensor) = place.all("sensor_attributes").into_iter().find(is_inlet) else { return };
    let celsius = sensor.float("value");
    let is_past = |low, high| celsius.is_some_and(|it| is_beyond(it, sensor.float(low), sensor.float(high)));
    let (is_alert, is_critical) = (is_past("major_lo", "major_hi"), is_past("critical_lo", "critical_hi"));
    environment.add_sensor(place.text("location"), celsius.unwrap_or(-1.0), is_alert, is_critical);
}
