//! Reads the mine that the devices of one process share in memory.

use std::sync::Arc;

use proxyhost_core::{Context, Device, MineItem};
use proxyhost_matcher::Target;
use proxyhost_options as opt;
use proxyhost_types::{Error, Map, Result, Value};

/// One name gives its items by device. Several give a map of those, by name.
pub async fn get(cx: &Context, tgt: &Value, tgt_type: &str, wanted: &Value) -> Result<Map> {
    let (own, tgt, tgt_type, wanted) = (cx.clone(), tgt.clone(), tgt_type.to_owned(), wanted.clone());
    // Its target, and that of each item, may be a regular expression, and may be tried on every device.
    proxyhost_fair::compute(cx.id(), move || read(&own, &tgt, &tgt_type, &wanted)).await?
}

fn read(cx: &Context, tgt: &Value, tgt_type: &str, wanted: &Value) -> Result<Map> {
    let nodegroups = opt::NODEGROUPS.read(&cx.opts())?;
    let devices = matching(cx, &Target::compile(tgt, tgt_type, ":", &nodegroups)?)?;
    let gather = |name: &str| {
        let mut found = Map::new();
        for device in &devices {
            let stored = device.mine().get(name).cloned();
            if let Some(item) = stored.and_then(MineItem::from_stored)
                && may_read(cx.device(), &item, &nodegroups)
            {
                found.insert(device.id(), item.data);
            }
        }
        found
    };
    let names: Vec<String> = match wanted {
        Value::Str(name) if !name.contains(',') => return Ok(gather(name)),
        Value::List(names) => names.iter().map(Value::to_string).collect(),
        other => other.to_string().split(',').map(Into::into).collect(),
    };
    Ok(names.iter().map(|name| (name, gather(name))).filter(|(_, found)| !found.is_empty()).collect())
}

fn matching(cx: &Context, target: &Target) -> Result<Vec<Arc<Device>>> {
    let mut devices = Vec::new();
    for device in cx.process().devices_for(target) {
        // An answer that left it out would read as if the device had gone.
        let Some(matches) = device.matches(target) else {
            let why = format!("cannot tell whether the target matches {}; see its status", device.id());
            return Err(Error::execution(why));
        };
        if matches {
            devices.push(device);
        }
    }
    Ok(devices)
}

fn may_read(reader: &Device, item: &MineItem, nodegroups: &Map) -> bool {
    let Some(tgt) = &item.allow_tgt else { return true };
    let kind = item.allow_tgt_type.as_ref().and_then(Value::as_str).unwrap_or("glob");
    Target::compile(tgt, kind, ":", nodegroups).is_ok_and(|allowed| reader.matches(&allowed) == Some(true))
}
