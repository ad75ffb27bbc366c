//! The facts about the software on each routing engine, and about which engine has answered.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::{ask, by_engine, is_set, reply_to, shell, text_of};
use crate::junos::Junos;
use crate::netconf::reply;

/// The names that the engine has inside the system, such as `re0` and `master`.
pub fn current_engine(junos: &mut Junos, is_evolved: bool, facts: &Map) -> Result<Vec<String>> {
    if is_evolved {
        return active_nodes(junos);
    }
    let Some(addresses) = internal_addresses(junos)? else { return server_slot(junos) };
    let reply = junos.netconf.raw("<file-show><filename>/etc/hosts.junos</filename></file-show>")?;
    let hosts = file_content(&reply).unwrap_or_default();
    let mut names = Vec::new();
    for address in &addresses {
        let mut found = names_of(address, hosts);
        if found.is_empty() {
            found.extend(text_of(facts, "srx_cluster_id").and_then(|id| cluster_name(address, id)));
        }
        for name in found {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    Ok(names)
}

/// The hosts file has some 70 KB, and an instance would keep the room of each copy that the XML reader made of it.
/// Addresses and names need no escapes, so it is read where it lies.
fn file_content(reply: &str) -> Option<&str> {
    let (_, rest) = reply.split_once("file-content")?;
    rest.split_once('>')?.1.split("</").next()
}

fn active_nodes(junos: &mut Junos) -> Result<Vec<String>> {
    let reply = reply_to(junos, "<get-system-nodes-information/>")?;
    let mut nodes = reply.descendants("system-nodes-info-entry");
    nodes.retain(|node| {
        node.descendants("system-node-info-node-attribute").iter().any(|it| it.text.trim() == "RE (Active)")
    });
    Ok(nodes.iter().filter_map(|node| node.text_at("system-node-info-node-name")).map(Into::into).collect())
}

fn internal_addresses(junos: &mut Junos) -> Result<Option<Vec<String>>> {
    let request = "<get-interface-information><routing-instance>__juniper_private1__</routing-instance><terse/>\
                   </get-interface-information>";
    let Some(interfaces) = ask(junos, request)? else { return Ok(None) };
    let mut families = interfaces.descendants("address-family");
    families.retain(|family| family.text_at("address-family-name") == Some("inet"));
    let locals = families.iter().flat_map(|family| family.find_all("interface-address/ifa-local"));
    Ok(Some(locals.filter_map(|local| local.text.trim().split('/').next()).map(Into::into).collect()))
}

/// The device manager of a sliced router has no internal routing instance.
fn server_slot(junos: &mut Junos) -> Result<Vec<String>> {
    let software = ask(junos, "<get-software-information/>")?.unwrap_or_default();
    let slot = package(&software, "Server slot").and_then(|comment| comment.rsplit(' ').next());
    Ok(slot.map(|slot| format!("server{slot}")).into_iter().collect())
}

/// In this hosts file, a name with `%d` stands for every value of the address's third octet.
fn names_of(address: &str, hosts: &str) -> Vec<String> {
    let octets: Vec<_> = address.split('.').collect();
    let mut names = Vec::new();
    for line in hosts.lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let Some(listed) = words.next() else { continue };
        let is_of_series = octets.len() == 4
            && listed.split('.').zip(&octets).enumerate().all(|(place, (a, b))| place == 2 || a == *b);
        for name in words {
            if listed == address {
                names.push(name.to_owned());
            }
            if is_of_series && name.contains("%d") {
                names.push(name.replace("%d", octets[2]));
            }
        }
    }
    names
}

/// The hosts file lists an SRX cluster's addresses for only one cluster id.
fn cluster_name(address: &str, cluster_id: &str) -> Option<String> {
    let id: u32 = cluster_id.parse().ok()?;
    let second = if id.is_multiple_of(16) { id } else { id % 16 * 16 };
    match address.strip_suffix(&format!(".{second}.0.1"))? {
        "129" => Some("node0".into()),
        "130" => Some("node1".into()),
        "143" => Some("primary".into()),
        _ => None,
    }
}

/// The first reply that tells of software. Which request reaches every engine depends on the platform.
fn software_of_all(junos: &mut Junos, is_evolved: bool, facts: &Map) -> Result<Element> {
    let requests = [
        (true, "<command>show version invoke-on all-routing-engines</command>"),
        (is_evolved, "<get-software-information><node>all</node></get-software-information>"),
        (is_set(facts, "vc_capable"), "<command>show version all-members</command>"),
        (true, "<get-software-information><all-servers/></get-software-information>"),
        (true, "<get-software-information/>"),
        (true, "<get-software-information><local/><detail/></get-software-information>"),
    ];
    let mut refusal = Ok(());
    for (_, request) in requests.into_iter().filter(|(applies, _)| *applies) {
        let reply = reply_to(junos, request)?;
        if reply::has(&reply, "software-information") {
            return Ok(reply);
        }
        refusal = reply::check(&reply);
    }
    if let Err(error) = refusal {
        junos.netconf.warn(format!("The device does not show its version: {error}"));
    }
    Ok(Element::default())
}

pub fn versions(junos: &mut Junos, is_evolved: bool, current: &[String], facts: &Map) -> Result<Map> {
    let reply = software_of_all(junos, is_evolved, facts)?;
    let found = by_engine(&reply, "software-information");
    let (mut versions, mut hostnames, mut models) = (Map::new(), Map::new(), Map::new());
    let mut own = None;
    for (place, (name, software)) in found.iter().enumerate() {
        let name = name.map_or_else(|| format!("re{place}"), Into::into);
        hostnames.extend(software.text_at("host-name").map(|hostname| (&name, hostname)));
        models.extend(software.text_at("product-model").map(|model| (&name, model.to_ascii_uppercase())));
        if let Some(version) = version(software) {
            versions.insert(&name, map! { "text" => version, "object" => version_info(version) });
        }
        if own.is_none() && (found.len() == 1 || is_current(&name, current)) {
            own = Some(name);
        }
    }
    let of_own = |values: &Map| own.as_ref().and_then(|name| values.get(name)).cloned().unwrap_or_default();
    let filled = |values: Map| Some(values).filter(|values| !values.is_empty());
    Ok(map! {
        "hostname" => of_own(&hostnames),
        "model" => of_own(&models),
        "version" => of_own(&versions).get("text"),
        "version_info" => of_own(&versions).get("object"),
        "version_RE0" => version_in_slot(&versions, 0),
        "version_RE1" => version_in_slot(&versions, 1),
        "junos_info" => filled(versions),
        "hostname_info" => filled(hostnames),
        "model_info" => filled(models),
    })
}

fn is_current(engine: &str, current: &[String]) -> bool {
    let has = |name: &str| current.iter().any(|own| own == name);
    has(engine)
        || (engine == "re0" && has("master") && !has("re1"))
        || engine.strip_prefix("bsys-").is_some_and(has)
        || current.iter().any(|own| own.ends_with(&format!("-{engine}")))
}

fn version_in_slot(versions: &Map, slot: u8) -> Option<&Value> {
    let engine = format!("re{slot}");
    let mut names = vec![engine.clone(), format!("node{slot}")];
    // A guest of a sliced router sees the base system and itself. The base system sees all of its guests.
    if versions.len() <= 4 {
        let all = versions.keys().map(Value::to_string);
        names.extend(all.filter(|name| name.starts_with("gnf") && name.ends_with(&engine)));
    }
    names.extend([format!("bsys-{engine}"), format!("server{slot}")]);
    names.iter().find_map(|name| versions.get(name)?.get("text"))
}

fn package<'a>(software: &'a Element, name: &str) -> Option<&'a str> {
    software.children("package-information").find(|it| it.text_at("name") == Some(name))?.text_at("comment")
}

/// Before 15.1, and on some platforms, the version is only part of another text.
fn version(software: &Element) -> Option<&str> {
    let of_daemon = || {
        let daemon =
            software.children("version-information").find(|it| it.text_at("component") == Some("MGD"));
        Some(daemon?.text_at("release")?.trim_end_matches(|c: char| !c.is_ascii_digit()))
    };
    software
        .text_at("junos-version")
        .or_else(|| package(software, "junos")?.split(['[', ']']).nth(1))
        .or_else(|| package(software, "JUNOS version")?.split_whitespace().last())
        .or_else(of_daemon)
        .or_else(|| software.text_at("package-information/comment")?.split(['[', ']']).nth(1))
}

/// The parts of a version such as `21.4R3.15`, `15.1X49-D20.2` or `18.3I20180716_1639`.
fn version_info(version: &str) -> Option<Map> {
    let (major, rest) = version.split_at(version.find(['R', 'B', 'I', 'X', 'S', 'F', '-'])?);
    let major = major.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>()?;
    let (kind, rest) = rest.split_at(1);
    let mut parts = rest.split('.');
    let (minor, build) = (parts.next()?, parts.next());
    let number = build.and_then(|build| build.parse::<i64>().ok());
    let (kind, minor, build): (_, Value, Value) = match kind {
        "X" => (kind, special_release(minor).unwrap_or(minor.into()), number.into()),
        "I" | "-" => ("I", minor.into(), build.into()),
        _ => (kind, minor.into(), number.map_or(minor.into(), Into::into)),
    };
    Some(map! { "major" => major, "type" => kind, "minor" => minor, "build" => build })
}

/// `49-D20` is `[49, "D", 20]`.
fn special_release(minor: &str) -> Option<Value> {
    let (number, rest) = minor.split_once('-')?;
    let (letter, rest) = rest.split_at_checked(1)?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(list![number.parse::<i64>().ok()?, letter, digits.parse::<i64>().ok()?])
}

pub fn vmhost(junos: &mut Junos, is_evolved: bool, facts: &Map) -> Result<Map> {
    let mut is_vmhost = Some(false);
    if !is_evolved {
        is_vmhost = shell(junos, "sysctl -n hw.re.vmhost_mode")?.map(|mode| mode == "1");
    }
    let mut engines = Map::new();
    if is_vmhost == Some(true) {
        let scope = if is_set(facts, "2RE") { " invoke-on all-routing-engines" } else { "" };
        let reply = reply_to(junos, &format!("<command>show vmhost version{scope}</command>"))?;
        for (name, host) in by_engine(&reply, "vmhost-version-information") {
            let version_of = |set| {
                let disk =
                    host.children("set-disk-info").find(|disk| disk.text_at("set-disk-name") == Some(set));
                disk?.text_at("set-junos-version")
            };
            let about = map! {
                "vmhost_current_root_set" => host.text_at("current-root-set"),
                "vmhost_version_set_p" => version_of("set p"),
                "vmhost_version_set_b" => version_of("set b"),
            };
            engines.insert(name.unwrap_or("re0"), about);
        }
    }
    Ok(map! { "vmhost" => is_vmhost, "vmhost_info" => engines })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_version_has_its_parts() {
        for (version, parts) in [
            ("21.4R3.15", "{'major': [21, 4], 'type': 'R', 'minor': '3', 'build': 15}"),
            ("20.4R3-S2.6-EVO", "{'major': [20, 4], 'type': 'R', 'minor': '3-S2', 'build': '3-S2'}"),
            ("15.1X49-D20.2", "{'major': [15, 1], 'type': 'X', 'minor': [49, 'D', 20], 'build': 2}"),
            ("15.1-20161209.0", "{'major': [15, 1], 'type': 'I', 'minor': '20161209', 'build': '0'}"),
            ("unknown", "None"),
            ("1.0X1-é", "{'major': [1, 0], 'type': 'X', 'minor': '1-é', 'build': None}"),
        ] {
            assert_eq!(Value::from(version_info(version)).to_string(), parts);
        }
    }

    #[test]
    fn a_series_in_the_hosts_file_is_numbered_by_the_address() {
        let hosts = "128.0.0.4 re0 # own\n190.0.0.4 gnf%d-re0\n";
        assert_eq!(names_of("128.0.0.4", hosts), ["re0"]);
        assert_eq!(names_of("190.0.7.4", hosts), ["gnf7-re0"]);
        assert!(names_of("", hosts).is_empty());
    }
}
