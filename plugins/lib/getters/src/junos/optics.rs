use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, NOT_HERE, rpc};
use crate::model::{Channel, Reading, optic};
use crate::xml::Elements;
use crate::{Device, Query, ask, odd};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let reply = ask::unless(NOT_HERE, rpc(device, "get-interface-optics-diagnostics-information", ""))?;
    let Some(reply) = reply else { return Ok(Map::new().into()) };
    reply.read(|reply| {
        let ports = reply.rows("interface-information", "physical-interface")?.into_iter();
        let optics = odd::rows(ports.map(|port| Ok((port.required("name")?, channels(port)))))?;
        Ok(optics.into_iter().collect::<Map>().into())
    })
}

/// A module with one lane has its figures beside those of the module.
fn channels(port: &Element) -> Map {
    let module = port.child("optics-diagnostics").unwrap_or(port);
    let lanes: Vec<_> = module.children("optics-diagnostics-lane-values").collect();
    if lanes.is_empty() {
        return optic([(0, channel(module))]);
    }
    optic(lanes.into_iter().map(|lane| (lane.count_or("lane-index", -1), channel(lane))))
}

/// As in NAPALM, no light at all, which is `- Inf`, reads as 0.
fn channel(lane: &Element) -> Channel {
    let reading = |instant: Option<f64>| Reading { instant: instant.unwrap_or(0.0), ..Reading::default() };
    let received = lane.float("rx-signal-avg-optical-power-dbm").or(lane.float("laser-rx-optical-power-dbm"));
    Channel {
        input_power: reading(received),
        output_power: reading(lane.float("laser-output-power-dbm")),
        laser_bias_current: reading(lane.float("laser-bias-current")),
    }
}
