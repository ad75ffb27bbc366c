//! `junos.get_table`: PyEZ's Tables and Views, which a site describes in YAML.

mod command;
mod eval;
mod fields;
mod scrape;
mod structured;
mod syntax;
mod xpath;

use proxyhost_sdk::prelude::*;

use super::files::check_served;
use super::{finish, options_of_read, within};
use crate::junos::Junos;

/// Tables lie within each other no deeper than this, unless they form a ring.
const MAX_DEPTH: usize = 16;

pub mod settings {
    proxyhost_sdk::settings! {
        /// The `salt://` folder in which `junos.get_table` looks for a table's file, unless it is given a `path`.
        TABLE_PATH("table_path"): Option<String>;
    }
}

/// The arguments of `junos.get_table`.
pub struct Query {
    pub table: String,
    pub table_file: String,
    pub path: Option<String>,
    pub target: Option<String>,
    pub key: Option<Value>,
    pub key_items: Option<Value>,
    pub filters: Option<Vec<String>>,
    pub table_args: Option<Map>,
}

/// The tables and views of one file, by their names.
struct Catalog(Map);

impl Catalog {
    fn entry(&self, name: &str) -> Result<&Map> {
        let entry = self.0.get(name).and_then(Value::as_map);
        entry.ok_or_else(|| Error::invocation(format!("the file has no table or view called {name}")))
    }

    fn view_of(&self, table: &Map) -> Result<Option<&Map>> {
        table.read::<String>("view")?.map(|name| self.entry(&name)).transpose()
    }
}

/// The entries of a part of a table or a view, such as its `fields`.
fn part<'a>(entry: &'a Map, key: &str) -> impl Iterator<Item = (&'a Value, &'a Value)> + use<'a> {
    entry.get(key).and_then(Value::as_map).into_iter().flatten()
}

fn deeper(depth: usize) -> Result<usize> {
    if depth == MAX_DEPTH {
        return Err(Error::invocation("the tables or views of the file refer to each other in a ring"));
    }
    Ok(depth + 1)
}

/// A key of several parts, as Python prints a tuple.
fn tuple(parts: &[Value]) -> String {
    let shown: Vec<_> = parts.iter().map(Value::repr).collect();
    format!("({}{})", shown.join(", "), if parts.len() == 1 { "," } else { "" })
}

pub fn get_table(junos: &mut Junos, query: &Query, kwargs: Map) -> Result<Map> {
    let wait = options_of_read(kwargs)?;
    let device = salt::opts("proxy").and_then(Value::into_map).unwrap_or_default();
    let host = ["host", "hostname", "fqdn", "ip"].into_iter().find_map(|key| device.get(key));
    let outcome = read_file(query, &device).and_then(|mut catalog| {
        let table = query.applied_to(catalog.entry(&query.table)?)?;
        let junos = within(junos, wait)?;
        let (reply, table) = if table.contains("command") {
            command::get(junos, &catalog, table, query)?
        } else {
            structured::get(junos, &catalog, table, query)?
        };
        catalog.0.insert(&query.table, table);
        Ok(map! { "table" => catalog.0, "reply" => reply })
    });
    let mut ret = finish(junos, outcome)?;
    ret.extend(map! { "hostname" => host, "tablename" => &query.table });
    Ok(ret)
}

/// As in Salt, the file is a Jinja template.
fn read_file(query: &Query, device: &Map) -> Result<Catalog> {
    let file = &query.table_file;
    let url = match query.path.clone().or(settings::TABLE_PATH.read(device)?) {
        _ if file.starts_with("salt://") => file.clone(),
        Some(folder) => format!("{}/{file}", folder.strip_suffix('/').unwrap_or(&folder)),
        None => {
            return Err(Error::invocation(format!(
                "PyEZ's own tables are not included; put {file} on the file server, and give its salt:// folder \
                 as path, or in the setting table_path"
            )));
        }
    };
    check_served(&url)?;
    if !salt::call("cp.hash_file", Args::new([&url]))?.is_truthy() {
        return Err(Error::execution(format!("Given table file {file} cannot be located")));
    }
    let entries = salt::call("slsutil.renderer", Args::new([&url]))?.into_map();
    entries
        .map(Catalog)
        .ok_or_else(|| Error::execution(format!("{url} holds no mapping of tables and views")))
}

impl Query {
    /// A table's definition, with what the call has changed.
    fn applied_to(&self, table: &Map) -> Result<Map> {
        let mut table = table.clone();
        if table.contains("command") {
            table.extend(self.target.as_ref().map(|target| ("target", target)));
            table.extend(self.key.as_ref().map(|key| ("key", key)));
            table.extend(self.key_items.as_ref().map(|items| ("key_items", items)));
        } else if self.target.is_some() || self.key_items.is_some() || self.filters.is_some() {
            return Err(Error::invocation(
                "target, key_items and filters are only for a table with a command",
            ));
        }
        if let Some(given) = &self.table_args {
            let mut args: Map = table.read("args")?.unwrap_or_default();
            args.extend(given);
            table.insert("args", args);
        }
        Ok(table)
    }
}
