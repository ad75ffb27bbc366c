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

/// The XML agent's response to a `<Get>`, with `inner` at the end of a path.
fn agent_reply(path: &str, inner: &str) -> String {
    let path = format!("Response/Get/Operational/{path}");
    path.rsplit('/').fold(inner.to_owned(), |inner, name| format!("<{name}>{inner}</{name}>"))
}

#[test]
fn the_only_row_of_one_part_may_be_odd() -> Result<()> {
    let peers =
        r#"{"vrfs": {"blue": {"peerList": [{}]}, "red": {"peerList": [{"peerAddress": "192.0.2.2"}]}}}"#;
    let yang = "<rpc-reply><data><bgp><instances><instance><instance-active>\
        <default-vrf><neighbors><neighbor/></neighbors></default-vrf><vrfs><vrf><vrf-name>red</vrf-name><neighbors>\
        <neighbor><neighbor-address>192.0.2.2</neighbor-address></neighbor></neighbors></vrf></vrfs>\
        </instance-active></instance></instances></bgp></data></rpc-reply>";
    for (driver, reply) in [("eos", peers), ("iosxr_netconf", yang)] {
        let found = run(driver, "get_bgp_neighbors", &[("", reply)])?;
        assert_eq!(at(&found, &["red", "peers", "192.0.2.2", "is_up"]), "False", "{driver}");
    }
    let routes = "<route-information><route-table><rt/></route-table><route-table><table-name>inet.0</table-name>\
        <rt><rt-destination>192.0.2.0/24</rt-destination><rt-entry/></rt></route-table></route-information>";
    let found = run("junos", "get_route_to", &[("", routes)])?;
    assert_eq!(at(&found, &["192.0.2.0/24", "0", "routing_table"]), "inet.0");

    let snmp = "<configuration><snmp><location>attic</location><community/></snmp></configuration>";
    assert_eq!(at(&run("junos", "get_snmp_information", &[("", snmp)])?, &["location"]), "attic");

    let ipv4 =
        r#"{"TABLE_intf": {"ROW_intf": {"intf-name": "Vlan1", "prefix": "192.0.2.1", "masklen": 24}}}"#;
    let replies = [("ipv6", r#"{"TABLE_intf": {"ROW_intf": {"addr": "::1"}}}"#), ("", ipv4)];
    let found = run("nxos", "get_interfaces_ip", &replies)?;
    assert_eq!(at(&found, &["Vlan1", "ipv4", "192.0.2.1", "prefix_length"]), "24");
    Ok(())
}

#[test]
fn a_name_that_cannot_be_asked_for_leaves_the_other_rows() -> Result<()> {
    let row = |port| {
        format!(
            "<lldp-neighbor-information><lldp-local-interface>{port}</lldp-local-interface></lldp-neighbor-information>"
        )
    };
    let table =
        format!("<lldp-neighbors-information>{}{}</lldp-neighbors-information>", row("gone"), row("ge-0"));
    let found = run("junos", "get_lldp_neighbors_detail", &[("gone", "% device not found"), ("", &table)])?;
    assert_eq!((found.get("gone").is_some(), found.get("ge-0").is_some()), (false, true));

    let names = "BGP/ConfigInstanceTable/ConfigInstance/ConfigInstanceVRFTable/ConfigVRF/VRFName";
    let id = "BGP/InstanceTable/Instance/InstanceActive/DefaultVRF/GlobalProcessInfo/VRF/RouterID";
    let (names, id) = (agent_reply(names, "a\u{1}b"), agent_reply(id, "192.0.2.1"));
    let found = run("iosxr", "get_bgp_neighbors", &[("ConfigInstance", &names), ("", &id)])?;
    assert_eq!(at(&found, &["global", "router_id"]), "192.0.2.1");
    Ok(())
}

#[test]
fn xr_lists_neighbours_on_bundles_and_with_an_odd_hold_time() -> Result<()> {
    let reply = "<Response><CLI><Exec>Device ID\nr2 Bundle-Ether1 120 R Bundle-Ether2\nr3 Gi0/0/0/1 ? R Gi1\
                 </Exec></CLI></Response>";
    let found = run("iosxr", "get_lldp_neighbors", &[("", reply)])?;
    assert_eq!(at(&found, &["Bundle-Ether1", "0", "port"]), "Bundle-Ether2");
    assert_eq!(at(&found, &["Gi0/0/0/1", "0", "hostname"]), "r3");
    Ok(())
}

#[test]
fn a_refusal_in_an_unusual_form_is_no_empty_result() {
    let in_config =
        "<Response><CLI><Configuration>% Failed to open a session</Configuration></CLI></Response>";
    for (driver, getter, reply, words) in [
        ("iosxr", "get_config", in_config, "Failed to open"),
        ("iosxr", "get_arp_table", r#"<Response><Get ErrorCode="0x1" ErrorMsg="busy"/></Response>"#, "busy"),
        ("iosxr_netconf", "get_config", "<rpc-reply><data/></rpc-reply>", "no running config"),
        (
            "junos",
            "get_arp_table",
            "<rpc-reply><output>error: permission denied</output></rpc-reply>",
            "denied",
        ),
    ] {
        let error = run(driver, getter, &[("", reply)]).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
    let denied = "% Permission denied";
    assert!(run("nxos", "get_interfaces_ip", &[("ipv6", denied), ("", "null")]).is_err());
    let virtual_switch = [("version", r#"{"modelName": "vEOS"}"#), ("environment", denied)];
    assert!(run("eos", "get_environment", &virtual_switch).unwrap_err().message.ends_with(denied));
}
