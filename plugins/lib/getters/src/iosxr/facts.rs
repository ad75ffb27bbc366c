use proxyhost_sdk::{Result, Value};

use super::yang::{self, Filter};
use super::{Router, Trees, Via, agent, interfaces};
use crate::model::Facts;
use crate::{Query, ask};

const BY_PLATFORM: &str = "<Operational><SystemTime/><PlatformInventory><RackTable><Rack>\
    <Naming><Name>0</Name></Naming><Attributes><BasicInfo/></Attributes>\
    </Rack></RackTable></PlatformInventory></Operational>";
/// For the releases of XR 7 that refuse the other request.
const BY_ENTITY: &str = "<Operational><SystemTime/><Inventory><Entities><Entity>\
    <Naming><Name>Rack 0</Name></Naming><Attributes><InvBasicBag></InvBasicBag></Attributes>\
    </Entity></Entities></Inventory></Operational>";
const FILTERS: &[Filter] = &[
    Filter("shellutil-oper", "system-time", ""),
    Filter("pfi-im-cmd-oper", "interfaces/interfaces/interface", "<interface-name/>"),
    Filter(
        "invmgr-oper",
        "inventory/entities/entity",
        "<name>Rack 0</name><attributes><inv-basic-bag>\
         <software-revision/><model-name/><serial-number/></inv-basic-bag></attributes>",
    ),
];

pub fn get(router: &mut Router, _query: &Query) -> Result<Value> {
    let mut facts = of_chassis(router)?;
    if router.via == Via::Agent {
        facts.interface_list = interfaces::names(router)?;
        facts.interface_list.sort();
    }
    Ok(facts.into())
}

/// From the XML agent, these lack the interfaces.
pub fn of_chassis(router: &mut Router) -> Result<Facts> {
    ask_for_chassis(router)?.read(|root| {
        let clock = root.required("system-time/uptime")?;
        let chassis = "platform-inventory|inventory/*/rack|entity/attributes/basic-info|inv-basic-bag";
        let of_chassis = |name| root.string(&format!("{chassis}/{name}"));
        let interfaces = root.all("interfaces/interfaces/interface/interface-name");
        Ok(Facts {
            hostname: clock.string("host-name"),
            fqdn: clock.string("host-name"),
            vendor: "Cisco",
            model: of_chassis("model-name"),
            os_version: of_chassis("software-revision"),
            serial_number: of_chassis("serial-number"),
            uptime: clock.float("uptime").unwrap_or(-1.0),
            interface_list: interfaces.into_iter().map(|name| name.value().to_owned()).collect(),
        })
    })
}

fn ask_for_chassis(router: &mut Router) -> Result<Trees> {
    if router.via == Via::Netconf {
        return yang::get(router.device, FILTERS);
    }
    match ask::unless(ask::REFUSED, agent::get(router.device, BY_PLATFORM))? {
        Some(trees) => Ok(trees),
        None => agent::get(router.device, BY_ENTITY),
    }
}
