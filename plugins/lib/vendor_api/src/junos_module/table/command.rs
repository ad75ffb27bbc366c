//! Tables of the text that a command prints, on the routing engine or on a line card.

use proxyhost_sdk::prelude::*;

use super::scrape::scrape;
use super::{Catalog, Query, part, tuple};
use crate::job::no_dry_run;
use crate::junos::{Junos, command_only_reads, output, request};

/// The table's items, and its definition as Salt shows it.
pub fn get(junos: &mut Junos, catalog: &Catalog, mut table: Map, query: &Query) -> Result<(Map, Map)> {
    let mut command: String = table.read("command")?.unwrap_or_default();
    if let Some(variables) = table.get("args").filter(|args| args.is_truthy()) {
        let mut args = Args::new([&command]);
        args.keywords.insert("context", variables);
        command = salt::call("slsutil.render_template", args)?.to_string();
    }
    if query.table_args.is_some() {
        table.insert("command", &command);
    }
    if state::is_dry_run() && !command_only_reads(&command) {
        return Err(no_dry_run("the table's command"));
    }
    let text = run(junos, &table, &command)?;
    if table.read("use_textfsm")? == Some(true) {
        return Ok((by_textfsm(catalog, &table, &command, &text)?, table));
    }
    let items = scrape(catalog, &table, query.filters.as_deref(), &text.lines().collect::<Vec<_>>(), 0);
    Ok((items.map_err(|error| error.context(&query.table))?, table))
}

fn run(junos: &mut Junos, table: &Map, command: &str) -> Result<String> {
    let target = match table.get("target") {
        None => return junos.cli(command),
        Some(Value::Nil) => return Err(Error::invocation("the table needs a target, such as fpc0")),
        Some(target) => target,
    };
    let arguments = map! { "target" => target, "command" => command, "timeout" => "0" };
    let reply = junos.netconf.rpc(&request("request-pfe-execute", "xml", arguments)?)?;
    // Up to Junos 15, this is before each line of the line card's answer.
    Ok(output(&reply).replace("\nGOT: ", "\n").replace("\nGOT:\n", "\n\n"))
}

/// The view's `fields` name the template's values, which the host gives in lower case.
fn by_textfsm(catalog: &Catalog, table: &Map, command: &str, text: &str) -> Result<Map> {
    let platform = table.read("platform")?.unwrap_or("juniper_junos".to_owned());
    let rows = text::textfsm_lookup(&platform, &command.replace('/', "-"), text)?;
    let rows =
        rows.ok_or_else(|| Error::execution(format!("TextFSM's index has no template for '{command}'")))?;
    let fields: Map = catalog.view_of(table)?.into_iter().flat_map(|view| part(view, "fields")).collect();
    let key = table.get("key").cloned().unwrap_or("name".into());
    let (is_composite, names) = (key.as_list().is_some(), Vec::<String>::from_value(key)?);
    if names.is_empty() && rows.len() > 1 {
        return Err(Error::invocation("a table of several rows needs a key"));
    }
    let mut items = Map::new();
    for row in rows {
        let value_of = |name: &str| row.get(&name.to_lowercase()).cloned();
        let mut item: Map = fields.iter().map(|(field, name)| (field, value_of(&name.to_string()))).collect();
        if fields.is_empty() {
            item = row.iter().map(|(name, value)| (name.to_string().to_uppercase(), value)).collect();
        }
        let mut parts = Vec::new();
        for name in &names {
            let part = if fields.contains(name) {
                item.get(name).cloned()
            } else {
                item.remove(name).or(value_of(name))
            };
            parts.push(part.ok_or_else(|| Error::invocation(format!("the rows have no key called {name}")))?);
        }
        match parts.first() {
            None => return Ok(item),
            Some(only) => items.insert(if is_composite { tuple(&parts) } else { only.to_string() }, item),
        };
    }
    Ok(items)
}
