//! Asking Junos, and the conventions of its replies.

use proxyhost_sdk::xml::{Element, escape};
use proxyhost_sdk::{Error, Result, map};

use crate::xml::{self, Answer, Elements};
use crate::{Device, Query, ask, scan};

/// What Junos says of an operation for which a platform has no hardware, or no daemon running.
pub const NOT_HERE: &[&str] = &["syntax error", "not valid on", "not running", "l2-learning subsystem"];

/// `operation` is a name, which attributes may follow.
pub fn rpc(device: &mut dyn Device, operation: &str, arguments: &str) -> Result<Answer> {
    let name = scan::first_word(operation);
    xml::ask(device, name, &format!("<{operation}>{arguments}</{name}>"))
}

/// Reads the statements at a path of the config. By default that is the committed one, with what it
/// inherits from groups.
pub fn configured<R>(
    device: &mut dyn Device,
    query: &Query,
    path: &str,
    read: impl FnOnce(&[&Element]) -> Result<R>,
) -> Result<R> {
    let filter = path.rsplit('/').chain(["configuration"]).fold(String::new(), |inner, name| {
        if inner.is_empty() { format!("<{name}/>") } else { format!("<{name}>{inner}</{name}>") }
    });
    let usual = map! { "database" => "committed", "inherit" => "inherit", "groups" => "groups" };
    let mut operation = "get-configuration".to_owned();
    for (name, value) in query.config_options.as_ref().unwrap_or(&usual) {
        let (name, value) = (name.to_string(), escape(&value.to_string())?);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
            return Err(Error::invocation(format!("junos_config_options cannot have the key {name:?}")));
        }
        operation += &format!(r#" {name}="{value}""#);
    }
    rpc(device, &operation, &filter)?.read(|reply| {
        let configs = reply.rows("configuration", "configuration")?;
        read(&configs.first().map(|config| config.find_all(path)).unwrap_or_default())
    })
}

pub trait JunosElement {
    /// The rows named `name`, of a reply that must be a `table`. Junos gives a remark or nothing for none.
    /// A cluster wraps each member's table in further elements.
    fn rows(&self, table: &str, name: &str) -> Result<Vec<&Element>>;
    /// The attribute `junos:seconds`, which goes with each time and age.
    fn seconds(&self) -> Option<u32>;
}

impl JunosElement for Element {
    fn rows(&self, table: &str, name: &str) -> Result<Vec<&Element>> {
        let reply = self.child("rpc-reply").unwrap_or(self);
        if let Some(refusal) = reply.text_at("output").filter(|said| ask::is_denial(said)) {
            return Err(scan::expected(&format!("<{table}>"), refusal));
        }
        let is_remark = |child: &Element| ["output", "ok", "rpc-error", "cli"].contains(&child.name.as_str());
        if !reply.children.iter().all(is_remark) {
            self.first(table)?;
        }
        Ok(self.outermost(name))
    }

    fn seconds(&self) -> Option<u32> {
        self.attribute("seconds")?.parse().ok()
    }
}
