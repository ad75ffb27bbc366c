//! PyEZ's facts. What a model lacks, or a login may not read, leaves only its own facts as None.

mod chassis;
mod software;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::{finish, options_of_read, quoting, within};
use crate::junos::{Junos, output};
use crate::netconf::{element, reply};

/// The facts as they were last read.
pub fn known(junos: &mut Junos) -> Result<Map> {
    match &junos.facts {
        Some(facts) => Ok(facts.clone()),
        None => gather(within(junos, None)?),
    }
}

pub fn facts(junos: &mut Junos) -> Result<Map> {
    let facts = known(junos).map_err(quoting("Could not display facts due to"));
    finish(junos, facts.map(|facts| map! { "facts" => facts }))
}

pub fn facts_refresh(junos: &mut Junos, kwargs: Map) -> Result<Map> {
    let facts = within(junos, options_of_read(kwargs)?).and_then(gather);
    finish(junos, facts.map(|facts| map! { "facts" => facts }).map_err(quoting("Execution failed due to")))
}

/// Reads the facts. Each reply is dropped before the next is asked for, since an instance's memory never shrinks.
pub fn gather(junos: &mut Junos) -> Result<Map> {
    let is_evolved = is_evolved(junos)?;
    let mut facts = chassis::cluster(reply_to(junos, "<get-chassis-cluster-status/>")?);
    facts.extend(chassis::inventory(ask(junos, "<get-chassis-inventory/>")?.as_ref()));
    facts.extend(chassis::engines(ask(junos, "<get-route-engine-information/>")?.as_ref()));
    facts.extend(chassis::virtual_chassis(ask(junos, "<get-virtual-chassis-information/>")?.as_ref()));
    let current = software::current_engine(junos, is_evolved, &facts)?;
    let versions = software::versions(junos, is_evolved, &current, &facts)?;
    facts.extend(versions);
    facts.insert("current_re", Some(current).filter(|names| !names.is_empty()));
    facts.extend(chassis::personality(&facts));
    facts.extend(software::vmhost(junos, is_evolved, &facts)?);
    facts.extend(satellites(junos)?);
    let domain = domain(junos)?;
    let fqdn = text_of(&facts, "hostname").map(|name| match &domain {
        Some(domain) => format!("{name}.{domain}"),
        None => name.to_owned(),
    });
    facts.extend(map! { "domain" => domain, "fqdn" => fqdn, "HOME" => home(junos)? });
    facts.insert("switch_style", switch_style(junos)?);
    junos.facts = Some(facts.clone());
    Ok(facts)
}

/// Junos OS Evolved runs on Linux, and has other RPCs for its routing engines.
pub(super) fn is_evolved(junos: &mut Junos) -> Result<bool> {
    Ok(file(junos, "/usr/share/cevo/cevo_version")?.is_some())
}

pub(super) fn text_of<'a>(facts: &'a Map, key: &str) -> Option<&'a str> {
    facts.get(key)?.as_str()
}

pub(super) fn is_set(facts: &Map, key: &str) -> bool {
    facts.get(key).is_some_and(Value::is_truthy)
}

/// The `<rpc-reply>`, whatever it says. One that cannot be read is empty.
fn reply_to(junos: &mut Junos, request: &str) -> Result<Element> {
    let text = junos.netconf.raw(request)?;
    Ok(reply::parse(&text)
        .inspect_err(|error| log::warning(format!("{request}: {error}")))
        .unwrap_or_default())
}

/// The data in a reply. It counts even beside an error, as when one of two routing engines is down.
fn body(reply: Element) -> Option<Element> {
    let is_data = |child: &Element| !matches!(&*child.name, "rpc-error" | "error" | "warning" | "ok" | "cli");
    reply.children.into_iter().find(is_data)
}

fn ask(junos: &mut Junos, request: &str) -> Result<Option<Element>> {
    reply_to(junos, request).map(body)
}

fn file(junos: &mut Junos, path: &str) -> Result<Option<String>> {
    let shown = ask(junos, &format!("<file-show>{}</file-show>", element("filename", path)?))?;
    Ok(shown.filter(|shown| shown.name == "file-content").map(|shown| shown.text))
}

/// The text of the first element of this name, at any depth.
pub(super) fn first<'a>(root: &'a Element, name: &str) -> Option<&'a str> {
    root.descendants(name).first().map(|element| element.text.trim())
}

/// Each element of this name, the root included, with the `<re-name>` of the engine or the node that it is from.
pub(super) fn by_engine<'a>(root: &'a Element, name: &str) -> Vec<(Option<&'a str>, &'a Element)> {
    if root.name == name {
        return vec![(None, root)];
    }
    let engine = root.text_at("re-name");
    let found = root.children.iter().flat_map(|child| by_engine(child, name));
    found.map(|(nearer, element)| (nearer.or(engine), element)).collect()
}

fn domain(junos: &mut Junos) -> Result<Option<String>> {
    let request = "<get-configuration database=\"committed\" inherit=\"inherit\" commit-scripts=\"apply\">\
                   <configuration><system><domain-name/></system></configuration></get-configuration>";
    if let Some(name) = first(&reply_to(junos, request)?, "domain-name") {
        return Ok(Some(name.to_owned()));
    }
    // A login that may not read the configuration may still read this file.
    for path in ["/etc/resolv.conf", "/var/etc/resolv.conf"] {
        if let Some(text) = file(junos, path)? {
            return Ok(text.split_whitespace().skip_while(|word| *word != "domain").nth(1).map(Into::into));
        }
    }
    Ok(None)
}

fn home(junos: &mut Junos) -> Result<Option<String>> {
    let reply = reply_to(junos, "<file-list><path>~</path></file-list>")?;
    let path = reply.descendants("directory-list").first().and_then(|list| list.attribute("root-path"));
    Ok(path.map(|path| path.trim_end_matches('/').to_owned()))
}

fn switch_style(junos: &mut Junos) -> Result<Option<&'static str>> {
    let request =
        "<get-ethernet-switching-table-information><summary/></get-ethernet-switching-table-information>";
    match ask(junos, request)?.as_ref().map(|table| &*table.name) {
        Some("l2ng-l2ald-rtb-macdb") => return Ok(Some("VLAN_L2NG")),
        Some("ethernet-switching-table-information") => return Ok(Some("VLAN")),
        _ => {}
    }
    let reply = reply_to(junos, "<command>show bridge mac-table count</command>")?;
    let is_idle = first(&reply, "error-message") == Some("the l2-learning subsystem is not running");
    if is_idle || reply::has(&reply, "l2ald-rtb-mac-count") {
        return Ok(Some("BRIDGE_DOMAIN"));
    }
    if first(&reply, "bad-element") == Some("bridge") {
        return Ok(Some("NONE"));
    }
    Ok(body(reply).map(|_| "NONE"))
}

fn satellites(junos: &mut Junos) -> Result<Map> {
    let listed = reply_to(junos, "<get-jnu-satellites-information/>")?;
    let (listed, mut about) = (listed.descendants("satellite-information"), Map::new());
    for entry in &listed {
        if let Some(name) = entry.text_at("satellite-ip").filter(|name| !name.is_empty()) {
            about.insert(name, satellite(junos, name, entry)?);
        }
    }
    Ok(map! { "jnu_satellite" => !listed.is_empty(), "satellites_info" => about })
}

fn satellite(junos: &mut Junos, name: &str, entry: &Element) -> Result<Map> {
    let (alive, which) = (entry.text_at("alive"), element("device-list", name)?);
    let mut read = |rpc: &str| -> Result<Option<Element>> {
        if alive != Some("up") {
            return Ok(None);
        }
        let reply = reply_to(junos, &format!("<{rpc}>{which}</{rpc}>"))?;
        let devices = reply.descendants("satellite-device");
        let own = devices.iter().find(|device| device.text_at("satellite-mgmt-ip") == Some(name));
        Ok(own.or(devices.first()).map(|device| (*device).clone()))
    };
    let software = read("get-software-information")?.unwrap_or_default();
    let mut facts = map! {
        "alive" => alive,
        "model" => first(&software, "product-model").or(entry.text_at("satellite-model")),
        "version" => first(&software, "junos-version").or(entry.text_at("satellite-version")),
        "hostname" => first(&software, "host-name"),
        "os_name" => first(&software, "os-name"),
    };
    facts.extend(chassis::engines(read("get-route-engine-information")?.as_ref()));
    facts.extend(chassis::inventory(read("get-chassis-inventory")?.as_ref()));
    let members = read("get-virtual-chassis-information")?.unwrap_or_default();
    facts.extend(chassis::virtual_chassis(
        members.descendants("virtual-chassis-information").first().copied(),
    ));
    facts.extend(map! { "2RE" => is_set(&facts, "2RE"), "RE_hw_mi" => false });
    Ok(facts)
}

/// The output of a command of the device's shell, if the login may run one.
fn shell(junos: &mut Junos, command: &str) -> Result<Option<String>> {
    let request = format!("<request-shell-execute>{}</request-shell-execute>", element("command", command)?);
    let reply = reply_to(junos, &request)?;
    Ok(reply::check(&reply).ok().map(|()| output(&reply).trim().to_owned()))
}
