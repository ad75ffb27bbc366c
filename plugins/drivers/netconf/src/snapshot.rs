//! Datastores as text that can be compared.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use vendor_api::netconf::{CANDIDATE, Client};

pub const RUNNING: &str = "running";

/// A datastore with one element to a line, so that a diff reads well however the server lays it out.
pub fn snapshot(client: &mut Client, store: &str) -> Result<String> {
    let mut out = String::new();
    for child in &client.get_config(store, None)?.children {
        // Junos lists who is editing beside the configuration.
        if child.name != "database-status-information" {
            write(child, 0, &mut out);
        }
    }
    Ok(out)
}

/// What a commit would change.
pub fn pending_diff(client: &mut Client) -> Result<String> {
    text::diff(&snapshot(client, RUNNING)?, &snapshot(client, CANDIDATE)?, 0)
}

fn write(element: &Element, depth: usize, out: &mut String) {
    let (indent, name) = ("  ".repeat(depth), &element.name);
    *out += &format!("{indent}<{name}");
    for (key, value) in element.attributes.iter() {
        if is_configuration(&key.to_string()) {
            *out += &format!(" {key}=\"{value}\"");
        }
    }
    if element.children.is_empty() {
        *out += &format!(">{}</{name}>\n", element.text);
    } else {
        *out += ">\n";
        element.children.iter().for_each(|child| write(child, depth + 1, out));
        *out += &format!("{indent}</{name}>\n");
    }
}

/// Some attributes are, such as Junos's `inactive`. Others say when and by whom a datastore was written.
fn is_configuration(attribute: &str) -> bool {
    let local = attribute.rsplit(':').next().unwrap_or_default();
    let is_stamp = local.starts_with("changed-")
        || local.starts_with("commit-")
        || matches!(local, "changed" | "last-modified" | "etag");
    !is_stamp && !attribute.starts_with("xmlns")
}
