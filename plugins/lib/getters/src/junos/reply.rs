//! Asking Junos, and the conventions of its replies.

use proxyhost_sdk::Result;
use proxyhost_sdk::xml::Element;

use crate::xml::{self, Answer, Elements};
use crate::{Device, scan};

/// `operation` is a name, which attributes may follow.
pub fn rpc(device: &mut dyn Device, operation: &str, arguments: &str) -> Result<Answer> {
    let name = scan::first_word(operation);
    xml::ask(device, name, &format!("<{operation}>{arguments}</{name}>"))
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
