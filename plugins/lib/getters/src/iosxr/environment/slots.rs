//! The sensors of the first rack, which the XML agent gives slot by slot.

use proxyhost_sdk::Result;

use super::is_beyond;
use crate::iosxr::node::Node;
use crate::iosxr::{agent, nest};
use crate::model::Environment;
use crate::{Device, odd};

const INVENTORY: &str = "<AdminOperational><PlatformInventory><RackTable><Rack><Naming><Name>0</Name></Naming>\
    <SlotTable></SlotTable></Rack></RackTable></PlatformInventory></AdminOperational>";
/// One revision of the ASR 9000's chassis lists these supplies although it has no room for them.
const PHANTOMS: [&str; 2] = ["PM6", "PM7"];
/// A threshold that is not set.
const UNSET: f64 = -32_768.0;

pub fn read(device: &mut dyn Device, environment: &mut Environment) -> Result<()> {
    for slot in slots_in_use(device)? {
        let Some(name) = odd::value(proxyhost_sdk::xml::escape(&slot).map(Some), None) else { continue };
        let naming = nest("Naming/slot", &name);
        let rack = nest("Naming/rack", "0") + &nest("SlotTable/Slot", &naming);
        let trees =
            agent::get(device, &nest("AdminOperational/EnvironmentalMonitoring/RackTable/Rack", &rack))?;
        let sensors = trees.root().all("*/*/rack/*/slot/*/module/*/sensor-type/*/sensor-name");
        let sensor = |name| sensors.iter().find(|sensor| sensor.text("name") == name).copied();
        let reading = |name| sensor(name).and_then(|sensor| sensor.float("value-brief"));
        if slot.starts_with("PM") {
            let capacity = reading("host__PM").unwrap_or(-1.0);
            // The readings are in millivolts and milliamperes.
            let output = reading("host__VOLT").zip(reading("host__CURR")).map(|(mv, ma)| mv * ma / 1e6);
            environment.add_supply(&slot, capacity > 0.0, capacity, output.unwrap_or(-1.0));
        }
        if let Some(fan) = sensor("host__FanSpeed_0").filter(|_| slot.starts_with("FT")) {
            environment.add_fan(&slot, fan.is("value-detailed/status", "1"));
        }
        if let Some((inlet, tenths)) = sensor("host__Inlet0").zip(reading("host__Inlet0")) {
            let is_past = |low, high| is_beyond(tenths, threshold(inlet, low), threshold(inlet, high));
            let (is_alert, is_critical) =
                (is_past("major_lo", "major_hi"), is_past("critical_lo", "critical_hi"));
            environment.add_sensor(&slot, tenths / 10.0, is_alert, is_critical);
        }
    }
    Ok(())
}

fn slots_in_use(device: &mut dyn Device) -> Result<Vec<String>> {
    let trees = agent::get(device, INVENTORY)?;
    let mut slots = trees.root().all("platform-inventory/*/rack/*/slot");
    slots.retain(|slot| slot.is("*/card/attributes/fru-info/module-administrative-state", "admin-up"));
    slots.retain(|slot| !PHANTOMS.contains(&slot.text("name")));
    Ok(slots.into_iter().map(|slot| slot.string("name")).collect())
}

fn threshold(sensor: Node, kind: &str) -> Option<f64> {
    let threshold = sensor.all("*/threshold").into_iter().find(|threshold| threshold.is("type", kind))?;
    threshold.float("value-brief").filter(|value| *value > UNSET)
}
