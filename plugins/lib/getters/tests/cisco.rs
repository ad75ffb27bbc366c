//! The getters of IOS and NX-OS on odd output, and the commands that they send.

use proxyhost_getters::{Device, get, spell_out_interfaces};
use proxyhost_sdk::{Code, Map, Result, Value, json, map};

/// Gives its answers in turn, and then nothing.
struct Script<'a> {
    answers: std::slice::Iter<'a, &'a str>,
    asked: Vec<String>,
}

impl Device for Script<'_> {
    fn text(&mut self, command: &str) -> Result<String> {
        self.asked.push(command.into());
        Ok(self.answers.next().copied().unwrap_or_default().into())
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        json::parse(self.text(command)?)
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        self.text(xml)
    }

    fn now(&self) -> f64 {
        0.0
    }
}

fn run(driver: &str, getter: &str, args: Map, answers: &[&str]) -> (Result<Value>, Vec<String>) {
    let mut script = Script { answers: answers.iter(), asked: Vec::new() };
    (get(driver, getter, &mut script, &args), script.asked)
}

/// Each check is a path, whose steps are joined by ` > `, and the value as Python prints it.
fn check(driver: &str, getter: &str, answers: &[&str], checks: &[(&str, &str)]) {
    let found = run(driver, getter, Map::new(), answers).0.unwrap();
    for (path, value) in checks {
        let part = found.descend(path.split(" > ")).unwrap_or(&Value::Nil);
        assert_eq!(part.to_string(), *value, "{driver} {getter}: {path} in {found}");
    }
}

#[test]
fn an_odd_value_is_unknown_and_its_row_stays() {
    let interfaces = "pseudowire7 is up\n  MTU 1500 bytes, BW not configured\n\
                      Tunnel1 is up, line protocol is up\n  MTU 1400 bytes, BW 9 furlongs\n";
    let checks = [("pseudowire7 > speed", "-1.0"), ("Tunnel1 > speed", "-1.0"), ("Tunnel1 > mtu", "1400")];
    check("ios", "get_interfaces", &[interfaces], &checks);

    let arp = "Protocol Address Age\nInternet 192.0.2.2 ? 0200.00 ARPA Vlan1\n";
    check("ios", "get_arp_table", &[arp], &[("0 > age", "-1.0"), ("0 > mac", "0200.00")]);

    let ports =
        r#"{"TABLE_interface": {"ROW_interface": {"interface": "nve1", "eth_mtu": "n/a", "eth_bw": "x"}}}"#;
    check("nxos", "get_interfaces", &[ports], &[("nve1 > mtu", "-1"), ("nve1 > speed", "-1.0")]);

    let addresses =
        "Vlan1, Interface status: up\n  IP address: 192.0.2.1, IP subnet: none\n  IP address: what\n";
    let checks = [("Vlan1 > ipv4", "{'192.0.2.1': {'prefix_length': -1}}")];
    check("nxos_ssh", "get_interfaces_ip", &[addresses], &checks);
}

#[test]
fn a_switch_in_aci_mode_has_a_model() {
    let version = "  cisco N9K-C9396PX (\"supervisor\")\nKernel uptime is a while\n";
    check("nxos_ssh", "get_facts", &[version], &[("model", "N9K-C9396PX"), ("uptime", "-1.0")]);
}

#[test]
fn a_row_without_a_key_is_left_out_and_the_others_stay() {
    let arp = "Protocol Address Age\n*Jan  1 10:00:00: %LINK-3-UPDOWN: Interface Vlan2, changed state to up\n\
               Internet 192.0.2.2 1 0200.0000.0002 ARPA Vlan1\n";
    check("ios", "get_arp_table", &[arp], &[("0 > ip", "192.0.2.2"), ("1", "None")]);

    let macs = "----\n1 0200.0000.00zz dynamic Gi1/1\n? 0200.0000.0002 dynamic Gi1/2\n";
    for driver in ["ios", "nxos_ssh"] {
        check(driver, "get_mac_address_table", &[macs], &[("0 > vlan", "-1"), ("1", "None")]);
    }

    let summary = "BGP summary information for VRF blue, address family IPv4 Unicast\n\
                   BGP router identifier 192.0.2.1, local AS number 1\nNeighbor V AS\n\
                   somewhere 4 2 0 0 0 0 0 never Idle\n192.0.2.2 4 2 12345678901234567 5 0 0 00:00:09 3\n";
    let checks = [("blue > peers > 192.0.2.2 > uptime", "9"), ("blue > peers > somewhere", "None")];
    check("nxos_ssh", "get_bgp_neighbors", &[summary], &checks);
}

#[test]
fn a_feature_that_is_off_gives_an_empty_result() {
    const INVALID: &str = "      ^\n% Invalid input detected at '^' marker.";
    for (driver, getter, answer) in [
        ("ios", "get_bgp_config", "hostname sw1\nend"),
        ("ios", "get_bgp_neighbors", INVALID),
        ("ios", "get_ipv6_neighbors_table", INVALID),
        ("ios", "get_ntp_stats", "%NTP is not enabled."),
        ("ios", "get_optics", "No transceiver present"),
        ("ios", "get_vlans", INVALID),
        ("nxos_ssh", "get_bgp_neighbors", "Note: BGP process currently not running"),
        ("nxos_ssh", "get_bgp_neighbors", "% Invalid command at '^' marker."),
    ] {
        let (found, _) = run(driver, getter, Map::new(), &[answer, answer]);
        assert_eq!(found.map(|value| value.is_truthy()), Ok(false), "{driver} {getter}");
    }
}

#[test]
fn a_config_that_may_not_be_read_is_an_error() {
    let invalid = "% Invalid input detected at '^' marker.";
    for getter in ["get_users", "get_ntp_servers", "get_snmp_information", "get_probes_config"] {
        let error = run("ios", getter, Map::new(), &[invalid, invalid]).0.unwrap_err();
        assert_eq!(error.message, format!("'show running-config' failed: {invalid}"));
    }
}

#[test]
fn what_a_device_cannot_do_is_refused_by_name_before_any_command() {
    for (driver, getter, name, value) in [
        ("ios", "ping", "ttl", "3"),
        ("nxos", "ping", "ttl", "3"),
        ("nxos", "traceroute", "timeout", "1"),
        ("ios", "get_route_to", "longer", "True"),
        ("ios", "get_route_to", "destination", "2001:db8::/32"),
        ("nxos_ssh", "get_route_to", "destination", "192.0.2.1/24"),
    ] {
        let mut args = map! { "destination" => "192.0.2.9" };
        args.insert(name, if value == "True" { Value::Bool(true) } else { value.into() });
        let (found, asked) = run(driver, getter, args, &[]);
        let error = found.unwrap_err();
        assert_eq!((error.code, error.message.contains(name), asked.len()), (Code::Invocation, true, 0));
    }
}

#[test]
fn a_name_from_the_device_cannot_add_to_a_command() {
    let vrfs = "  Name  Default RD  Protocols  Interfaces\n  a|b  1:1  ipv4\n  blue  1:2  ipv4\n";
    let (_, asked) = run("ios", "get_route_to", map! { "destination" => "192.0.2.9" }, &[vrfs]);
    assert_eq!(asked, ["show vrf", "show ip route vrf blue 192.0.2.9", "show ip route 192.0.2.9"]);
}

#[test]
fn the_checkpoint_is_deleted_even_if_it_cannot_be_read() {
    let (found, asked) =
        run("nxos", "_get_checkpoint_file", Map::new(), &["", "Done", "% Permission denied"]);
    assert_eq!(found.unwrap_err().code, Code::Execution);
    assert_eq!(asked[3..], ["delete temp_cp_file_from_napalm no-prompt"]);
}

#[test]
fn canonical_int_spells_out_the_mac_table_alone() {
    for (driver, getter, name) in
        [("ios", "get_mac_address_table", "GigabitEthernet1/1"), ("ios", "get_ipv6_neighbors_table", "Gi1/1")]
    {
        let mut table = Value::from(vec![map! { "interface" => "Gi1/1" }]);
        spell_out_interfaces(driver, getter, &mut table);
        assert_eq!(table, Value::from(vec![map! { "interface" => name }]));
    }
}

#[test]
fn an_odd_word_neither_drops_its_row_nor_shifts_its_columns() {
    let ports = "Ethernet1/1 is up\nfc1/1 is trunking\nEthernet1/2 is ?\n  Description: spare\n";
    let checks = [
        ("Ethernet1/1 > description", ""),
        ("fc1/1 > is_up", "True"),
        ("Ethernet1/2 > description", "spare"),
    ];
    check("nxos_ssh", "get_interfaces", &[ports], &checks);

    let answers = ["Memory usage: 2K total, 1K used", "1  Inlet  80  70  ?  Ok"];
    check("nxos_ssh", "get_environment", &answers, &[("temperature > Inlet-1 > temperature", "-1.0")]);

    check(
        "nxos_ssh",
        "get_mac_address_table",
        &["----\n* 7 0200.0000.0002 static - F F"],
        &[("0 > vlan", "7")],
    );
    let macs = r#"{"TABLE_mac_address": {"ROW_mac_address": {"disp_mac_addr": "0200.00"}}}"#;
    check("nxos", "get_mac_address_table", &[macs], &[("0 > mac", "0200.00")]);

    let addresses = "Vlan1 is up\n  Internet address is 192.0.2.1/x\n";
    check("ios", "get_interfaces_ip", &[addresses], &[("Vlan1 > ipv4 > 192.0.2.1 > prefix_length", "-1")]);
}

#[test]
fn a_table_whose_only_address_is_cut_short_is_not_empty() {
    let (found, _) = run("ios", "get_mac_address_table", Map::new(), &["----\n1 0200.00 DYNAMIC Gi1/1"]);
    assert!(found.unwrap_err().message.contains("expected a MAC address"));
}

#[test]
fn a_stray_line_does_not_end_a_table() {
    let summary = "BGP summary information for VRF blue, address family L2VPN EVPN\n\
                   BGP router identifier 192.0.2.1, local AS number 1\nNeighbor V AS\n\
                   192.0.2.2 4 2 1 1 1 0 0 00:00:09 3\n\nlink down\n192.0.2.3 4 3 1 1 1 0 0 00:00:08 4\n\n\
                   Neighbor T AS PfxRcd\n192.0.2.3 I 3 4 0 0 0 0 0 0\n";
    let checks = [("blue > peers > 192.0.2.3 > address_family > l2vpn > received_prefixes", "4")];
    check("nxos_ssh", "get_bgp_neighbors", &[summary], &checks);

    let answers =
        ["Chassis id: a\nPort id: 1", "Device ID\nlink down\nsw2                 Gi0/1   120  B  1"];
    check("ios", "get_lldp_neighbors", &answers, &[("GigabitEthernet0/1 > 0 > port", "1")]);
}

#[test]
fn a_family_that_cannot_be_asked_for_leaves_the_other_peers() {
    let family = |name| {
        format!(
            "For address family: {name}\nBGP router identifier 192.0.2.1, local AS number 1\nNeighbor V AS\n\
             192.0.2.2 4 2 1 1 1 0 0 00:00:09 3\n\n"
        )
    };
    let summary = family("RT Filter") + &family("IPv4 Unicast");
    let answers = [&summary, "% Invalid input detected", "BGP neighbor is 192.0.2.2"];
    let found = run("ios", "get_bgp_neighbors_detail", Map::new(), &answers).0.unwrap().to_string();
    assert_eq!(found.matches("'remote_address': '192.0.2.2'").count(), 1);
}
