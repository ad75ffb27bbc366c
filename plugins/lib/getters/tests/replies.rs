//! Replies that the samples' one device for each driver cannot give: other releases, clusters and odd rows.

use proxyhost_getters::{Device, get};
use proxyhost_sdk::{Code, Error, Map, Result, Value, json, map};

/// Answers a request with the first reply whose key it holds. A reply that starts with `%` is a refusal.
struct Script<'a>(&'a [(&'a str, &'a str)]);

impl Device for Script<'_> {
    fn text(&mut self, command: &str) -> Result<String> {
        match self.0.iter().find(|(key, _)| command.contains(key)) {
            Some((_, refusal)) if refusal.starts_with('%') => Err(Error::execution(*refusal)),
            Some((_, reply)) => Ok((*reply).into()),
            None => Err(Error::execution("syntax error: % Invalid input")),
        }
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        json::parse_lenient(self.text(&format!("{command} | json"))?)
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        self.text(xml)
    }
}

fn run(driver: &str, getter: &str, replies: &[(&str, &str)]) -> Result<Value> {
    get(driver, getter, &mut Script(replies), &Map::new())
}

fn at(found: &Value, path: &[&str]) -> String {
    found.descend(path.iter().copied()).unwrap_or(&Value::Nil).to_string()
}

#[test]
fn eos_before_4_23_lists_its_vrfs_as_text() -> Result<()> {
    let table = "\
Maximum number of vrfs allowed: 14
  Vrf     RD          Protocols    State           Interfaces
------- ----------- ------------ --------------- -----------------
  blue    64500:1     ipv4,ipv6    v4:routing,     Vlan1, Vlan2,
                                   v6:no routing   Vlan3
  mgmt    <not set>   ipv4         v4:no routing
";
    let replies = [
        ("show vrf | json", "% This is an unconverted command"),
        ("show vrf", table),
        ("interface", r#"{"interfaces": {"Vlan3": {}, "Vlan4": {}}}"#),
    ];
    let found = run("eos", "get_network_instances", &replies)?;
    assert_eq!(at(&found, &["blue", "interfaces", "interface"]), "{'Vlan1': {}, 'Vlan2': {}, 'Vlan3': {}}");
    assert_eq!(at(&found, &["blue", "state", "route_distinguisher"]), "64500:1");
    assert_eq!(at(&found, &["mgmt", "state", "route_distinguisher"]), "");
    assert_eq!(at(&found, &["default", "interfaces", "interface"]), "{'Vlan4': {}}");
    Ok(())
}

#[test]
fn eos_tries_an_older_command_only_if_the_newer_is_unknown() {
    let denied = [("show users accounts", "% Authorization denied"), ("user-account", r#"{"users": {}}"#)];
    let message = |replies| run("eos", "get_users", replies).unwrap_err().message;
    assert_eq!(message(&denied), "'show users accounts' failed: % Authorization denied");
    assert!(message(&[]).starts_with("'show users accounts' failed"));
}

#[test]
fn junos_tells_the_members_of_a_chassis_apart_and_asks_a_clusters_primary() -> Result<()> {
    let engines = |names: &[&str]| {
        let items = names.iter().map(|name| {
            format!(
                "<multi-routing-engine-item><re-name>{name}</re-name><route-engine-information><route-engine>\
                 <cpu-idle>75</cpu-idle></route-engine></route-engine-information></multi-routing-engine-item>"
            )
        });
        format!("<multi-routing-engine-results>{}</multi-routing-engine-results>", items.collect::<String>())
    };
    let chassis = run("junos", "get_environment", &[("route-engine", &engines(&["member0", "member1"]))])?;
    assert_eq!(at(&chassis, &["cpu"]), "{'member0 0': {'%usage': 25.0}, 'member1 0': {'%usage': 25.0}}");
    let (primary, both) = (engines(&["node1"]), engines(&["node0", "node1"]));
    let replies = [("engine-information><node>primary", &*primary), ("route-engine", &both)];
    assert_eq!(at(&run("junos", "get_environment", &replies)?, &["cpu"]), "{'node1': {'%usage': 25.0}}");
    Ok(())
}

#[test]
fn junos_knows_a_table_by_its_rows() -> Result<()> {
    let reply = "<vlan-information><l2ng-l2ald-vlan-instance-group><l2ng-l2rtb-vlan-name>web</l2ng-l2rtb-vlan-name>\
                 <l2ng-l2rtb-vlan-tag>10</l2ng-l2rtb-vlan-tag></l2ng-l2ald-vlan-instance-group></vlan-information>";
    assert_eq!(at(&run("junos", "get_vlans", &[("vlan", reply)])?, &["10", "name"]), "web");
    Ok(())
}

#[test]
fn what_is_switched_off_or_absent_is_empty() -> Result<()> {
    for (driver, getter, reply) in [
        ("eos", "get_bgp_neighbors", "% BGP inactive"),
        ("eos", "get_bgp_config", ""),
        ("eos", "get_ntp_stats", "NTP is disabled."),
        ("frr", "get_bgp_neighbors", "% bgpd is not running"),
        ("junos", "get_bgp_config", "<configuration/>"),
        ("junos", "get_ntp_stats", "/usr/bin/ntpq: read: Connection refused"),
        ("junos", "get_optics", "% command is not valid on the vmx"),
        ("junos", "get_probes_results", "% the remote-operations subsystem is not running"),
        ("junos", "get_snmp_information", "<configuration/>"),
        ("junos", "get_vlans", "% syntax error"),
    ] {
        assert!(!run(driver, getter, &[("", reply)])?.is_truthy(), "{driver} {getter}");
    }
    Ok(())
}

#[test]
fn an_odd_value_spoils_itself_and_a_row_without_a_key_only_that_row() -> Result<()> {
    let eos = r#"{"vrfs": {"default": {"ipV4Neighbors": [
        {"address": "192.0.2.2", "hwAddress": "incomplete", "age": NaN}, {"age": 1}, {"address": "192.0.2.3"}]}}}"#;
    let junos = "<arp-table-information><arp-table-entry><ip-address>192.0.2.2</ip-address>\
        <mac-address>incomplete</mac-address><time-to-expire>\0</time-to-expire></arp-table-entry><arp-table-entry/>\
        <arp-table-entry><ip-address>192.0.2.3</ip-address></arp-table-entry></arp-table-information>";
    for (driver, reply) in [("eos", eos), ("junos", junos)] {
        let found = run(driver, "get_arp_table", &[("arp", reply)])?;
        assert_eq!(
            at(&found, &["0"]),
            "{'interface': '', 'mac': 'incomplete', 'ip': '192.0.2.2', 'age': -1.0}"
        );
        assert_eq!(at(&found, &["1", "ip"]), "192.0.2.3");
    }
    Ok(())
}

#[test]
fn an_option_that_a_device_lacks_is_refused_by_name() {
    for (driver, getter, name, value) in [
        ("eos", "ping", "ttl", "5"),
        ("eos", "get_route_to", "destination", "nowhere"),
        ("frr", "ping", "size", "1400"),
        ("frr", "ping", "vrf", "blue"),
        ("frr", "traceroute", "source", "192.0.2.1"),
        ("frr", "traceroute", "timeout", "9"),
    ] {
        let args = map! { "destination" => "192.0.2.9", name => value };
        let error = get(driver, getter, &mut Script(&[]), &args).unwrap_err();
        assert!(error.code == Code::Invocation && error.message.contains(name), "{error}");
    }
}
