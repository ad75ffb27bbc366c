use proxyhost_sdk::{Result, Value};

use super::reply::rpc;
use crate::model::Configs;
use crate::xml::Elements;
use crate::{Device, Query, sanitize};

/// Junos has no startup config: it boots from the committed one.
pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut configs = Configs::default();
    if query.retrieves("running") {
        configs.running = database(device, "committed", query)?;
    }
    if query.retrieves("candidate") {
        configs.candidate = database(device, "candidate", query)?;
    }
    Ok(configs.into())
}

fn database(device: &mut dyn Device, name: &str, query: &Query) -> Result<String> {
    let format = if query.format.is_empty() { "text" } else { &query.format };
    let config = rpc(device, &format!(r#"get-configuration database="{name}" format="{format}""#), "")?
        .read(|reply| Ok(reply.first(&format!("configuration-{format}"))?.text.clone()))?;
    Ok(if query.sanitized { sanitize::junos(&config) } else { config })
}
