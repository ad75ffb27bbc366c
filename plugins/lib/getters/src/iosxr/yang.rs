//! Reading XR's YANG models over NETCONF.

use std::collections::HashSet;

use proxyhost_sdk::xml::{self, Element};
use proxyhost_sdk::{Error, Result};

use super::{Trees, nest};
use crate::Device;
use crate::ask::{self, Reply};

/// A namespace, without the name of its model.
pub const MODELS: &str = "http://cisco.com/ns/yang/Cisco-IOS-XR-";
/// The same for the admin plane.
const ADMIN_MODELS: &str = "http://www.cisco.com/ns/yang/Cisco-IOS-XR-";

/// A subtree filter: a model, the path from its top, and what is selected at the end of that path.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a>(pub &'a str, pub &'a str, pub &'a str);

impl Filter<'_> {
    fn to_xml(self) -> String {
        let Self(model, path, selection) = self;
        let models = if model.starts_with("sysadmin-") { ADMIN_MODELS } else { MODELS };
        nest(path, selection).replacen('>', &format!(" xmlns=\"{models}{model}\">"), 1)
    }
}

fn subtree(filters: &str) -> String {
    format!("<filter type=\"subtree\">{filters}</filter>")
}

fn request(filters: &[Filter]) -> (String, String) {
    let model = filters.first().map_or("", |filter| filter.0);
    let filter = subtree(&filters.iter().map(|filter| filter.to_xml()).collect::<String>());
    if model.ends_with("-cfg") {
        return (format!("get-config {model}"), get_config("running", &filter));
    }
    (format!("get {model}"), nest("get", &filter))
}

fn get_config(store: &str, filter: &str) -> String {
    format!("<get-config><source><{store}/></source>{filter}</get-config>")
}

fn data(reply: Element) -> Result<Element> {
    if let Some(complaint) = crate::xml::complaint(&reply) {
        return Err(Error::execution(complaint));
    }
    let data = reply.children.into_iter().find(|child| child.name == "data");
    data.ok_or_else(|| Error::execution("expected <data>"))
}

/// The `<rpc-reply>`, whatever it says.
pub(super) fn reply(device: &mut dyn Device, operation: &str) -> Result<Element> {
    xml::parse_lenient(&device.rpc(operation)?)
}

pub(super) fn get(device: &mut dyn Device, filters: &[Filter]) -> Result<Trees> {
    let (name, operation) = request(filters);
    Reply::new(&name, reply(device, &operation).and_then(data)).map(Trees)
}

/// `None` if the router lacks the model. Releases say so with no data, or with one of several errors.
pub(super) fn get_if_known(device: &mut dyn Device, filter: Filter) -> Result<Option<Trees>> {
    let (name, operation) = request(&[filter]);
    let reply = Reply::new(&name, reply(device, &operation))?.body;
    if reply.text_at("rpc-error/error-tag").is_some_and(|tag| tag != "access-denied") {
        return Ok(None);
    }
    let trees = Reply::new(&name, data(reply))?;
    Ok((!trees.body.children.is_empty()).then_some(Trees(trees)))
}

/// A datastore as lines of config.
pub fn cli_config(device: &mut dyn Device, store: &str) -> Result<String> {
    let operation = get_config(store, &subtree(&Filter("cli-cfg", "cli", "").to_xml()));
    let data = Reply::new("get-config cli-cfg", reply(device, &operation).and_then(data))?.body;
    let config = data.text_at("cli").unwrap_or_default();
    // A router leaves out whatever the login may not read.
    if config.is_empty() && store == "running" {
        return Err(Error::execution("'get-config cli-cfg' gave no running config"));
    }
    Ok(config.to_owned())
}

/// The models that hold each setting just once. XR also shows its config through OpenConfig's and through others.
pub struct NativeModels(HashSet<String>);

impl NativeModels {
    pub fn read(device: &mut dyn Device) -> Result<Self> {
        let library = "<yang-library xmlns=\"urn:ietf:params:xml:ns:yang:ietf-yang-library\">\
            <module-set><name>XR-only</name><module><namespace/></module></module-set></yang-library>";
        // Older releases have no such list.
        let listed =
            ask::unless(ask::REFUSED, reply(device, &nest("get", &subtree(library))).and_then(data))?;
        let namespaces =
            listed.iter().flat_map(|data| data.find_all("yang-library/module-set/module/namespace"));
        Ok(Self(namespaces.map(|namespace| namespace.text.trim().to_owned()).collect()))
    }

    pub fn has(&self, namespace: &str) -> bool {
        // That one carries lines, and a `commit` among them would be carried out.
        if namespace.strip_prefix(MODELS) == Some("cli-cfg") {
            return false;
        }
        if self.0.is_empty() {
            return !namespace.starts_with("http://openconfig.net/yang");
        }
        self.0.contains(namespace)
    }

    /// A datastore as XML of these models, with one element on each line.
    pub fn config(&self, device: &mut dyn Device, store: &str) -> Result<String> {
        let data = Reply::new("get-config", reply(device, &get_config(store, "")).and_then(data))?.body;
        let mut text = "<data xmlns=\"urn:ietf:params:xml:ns:netconf:base:1.0\">\n".to_owned();
        for tree in data.children.iter().filter(|tree| self.has(&tree.namespace)) {
            write_indented(&tree.to_xml(), &mut text);
        }
        Ok(text + "</data>\n")
    }
}

/// Breaks XML into lines between its tags. Text is escaped, so it holds no `<` or `>`.
fn write_indented(xml: &str, out: &mut String) {
    let (mut depth, mut is_in_leaf) = (1_usize, false);
    for piece in xml.split_inclusive('>') {
        let is_end = piece.contains("</");
        if !is_end && is_in_leaf {
            out.push('\n');
        }
        depth = depth.saturating_sub(usize::from(is_end));
        if !(is_end && is_in_leaf) {
            out.push_str(&"  ".repeat(depth));
        }
        out.push_str(piece);
        if is_end {
            out.push('\n');
        }
        depth += usize::from(!is_end);
        is_in_leaf = !is_end;
    }
}
