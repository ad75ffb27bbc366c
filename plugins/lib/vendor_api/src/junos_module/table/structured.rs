//! Tables of the XML that an RPC or the configuration gives.

use proxyhost_sdk::prelude::*;

use super::fields::Table;
use super::xpath::Document;
use super::{Catalog, Query, part};
use crate::job::no_dry_run;
use crate::junos::{Junos, request, rpc_only_reads};
use crate::netconf::{element, name};

/// The table's items, and its definition as Salt shows it.
pub fn get(junos: &mut Junos, catalog: &Catalog, mut table: Map, query: &Query) -> Result<(Map, Map)> {
    let (request, item) = match table.read::<String>("get")?.or(table.read("set")?) {
        Some(path) => (config_request(&table, &path, query)?, path),
        None => rpc_request(&mut table, query)?,
    };
    let layout = Table::read(catalog, &table, &item, 0).map_err(|error| error.context(&query.table))?;
    let reply = junos.netconf.rpc(&request)?;
    let document = Document::new(&reply);
    let items = match document.body() {
        Some(body) => layout.items(&document, body)?,
        None => Map::new(),
    };
    if !table.contains("key") {
        table.insert("key", "name");
    }
    Ok((items, table))
}

/// The request, and the path of the items in its reply.
fn rpc_request(table: &mut Map, query: &Query) -> Result<(String, String)> {
    let (Some(rpc), Some(item)) = (table.read::<String>("rpc")?, table.read::<String>("item")?) else {
        return Err(Error::invocation(format!("{} needs rpc and item, or get, or command", query.table)));
    };
    if !rpc_only_reads(&rpc) && state::is_dry_run() {
        return Err(no_dry_run(&rpc));
    }
    table.extend(query.key.as_ref().map(|key| ("key", key)));
    Ok((request(&rpc, "xml", table.read("args")?.unwrap_or_default())?, item))
}

/// `key` picks one item, and `table_args` has the values of the `required_keys` above the items.
fn config_request(table: &Map, path: &str, query: &Query) -> Result<String> {
    let mut filter = String::new();
    if let Some(wanted) = &query.key {
        filter = keys(table.get("key").unwrap_or(&"name".into()), wanted)?;
    }
    for step in path.rsplit('/') {
        let required =
            part(table, "required_keys").find(|(key, _)| key.to_string().replace('_', "-") == step);
        if let Some((key, tags)) = required {
            let value = query.table_args.as_ref().and_then(|args| args.get_key(key));
            let value = value
                .ok_or_else(|| Error::invocation(format!("give the required key {key} in table_args")))?;
            filter = keys(tags, value)? + &filter;
        }
        filter = format!("<{}>{filter}</{step}>", name(step)?);
    }
    let mut options = table.read("options")?.unwrap_or(map! { "inherit" => "inherit", "groups" => "groups" });
    options.insert("filter", format!("<configuration>{filter}</configuration>"));
    request("get-config", "xml", options)
}

/// The elements of a key, which may have several parts.
fn keys(tags: &Value, values: &Value) -> Result<String> {
    let (tags, values) =
        (Vec::<String>::from_value(tags.clone())?, Vec::<String>::from_value(values.clone())?);
    tags.iter().zip(&values).map(|(tag, value)| element(&tag.replace('_', "-"), value)).collect()
}
