//! NAPALM's getters for FRRouting, from the JSON of vtysh.

use proxyhost_getters::model::{Addresses, Facts, Interface, Peer, peers_by_table};
use proxyhost_getters::{Device, Query, sanitize};
use proxyhost_sdk::prelude::*;

use crate::link::Link;

pub fn get(getter: &str, link: &mut Link, args: &Map) -> Result<Value> {
    match getter {
        "get_facts" => facts(link),
        "get_config" => config(link, &Query::new(getter, args)?),
        "get_interfaces" => {
            Ok(ports(link)?.iter().map(|(name, port)| (name, interface(port))).collect::<Map>().into())
        }
        "get_interfaces_ip" => addresses(link),
        "get_bgp_neighbors_detail" => neighbors(link, args.read("neighbor_address")?.unwrap_or_default()),
        _ => Err(Error::unavailable(format!("the frr driver does not offer {getter}"))),
    }
}

fn at<'a>(data: &'a Value, path: &str) -> &'a Value {
    data.descend(path.split('/')).unwrap_or(&Value::Nil)
}

fn text<'a>(data: &'a Value, path: &str) -> &'a str {
    at(data, path).as_str().unwrap_or_default()
}

fn number(data: &Value, path: &str) -> i64 {
    at(data, path).as_i64().unwrap_or(-1)
}

fn entries(data: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    data.as_map().into_iter().flatten().filter(|(_, value)| value.as_map().is_some())
}

fn facts(link: &mut Link) -> Result<Value> {
    // FRRouting 8.4.4 (r1) on Linux(6.1.0).
    let version = link.checked("show version")?;
    let word = |at| version.split_whitespace().nth(at).unwrap_or_default();
    let config = link.checked("show running-config")?;
    let domain = config.lines().find_map(|line| line.strip_prefix("domainname ")).map(str::trim);
    // The config may hold several names, one for each daemon.
    let hostname = word(2).trim_matches(['(', ')', '.']);
    // Interfaces are zebra's, which a route server does without.
    let ports = ports(link)
        .or_else(|error| if error.code == Code::Execution { Ok(Map::new()) } else { Err(error) })?;
    let facts = Facts {
        hostname: hostname.to_string(),
        fqdn: domain.map_or_else(|| hostname.to_owned(), |domain| format!("{hostname}.{domain}")),
        vendor: "FRRouting",
        model: "FRR".to_string(),
        os_version: word(1).to_string(),
        serial_number: String::new(),
        uptime: -1.0,
        interface_list: ports.keys().map(Value::to_string).collect(),
    };
    Ok(facts.into())
}

fn config(link: &mut Link, query: &Query) -> Result<Value> {
    let mut configs = map! { "running" => "", "startup" => "", "candidate" => "" };
    for source in ["running", "startup"].into_iter().filter(|source| query.retrieves(source)) {
        let shown = link.checked(&format!("show {source}-config"))?;
        let config = shown.split_once("Current configuration:\n").map_or(&*shown, |(_, config)| config);
        configs.insert(source, if query.sanitized { sanitize("frr", config)? } else { config.to_owned() });
    }
    Ok(configs.into())
}

fn ports(link: &mut Link) -> Result<Map> {
    let ports = link.json("show interface vrf all")?.into_map();
    ports.ok_or_else(|| Error::execution("the device listed no interfaces; zebra is not running"))
}

fn interface(port: &Value) -> Interface {
    Interface {
        is_up: text(port, "operationalStatus") == "up",
        is_enabled: text(port, "administrativeStatus") == "up",
        description: text(port, "description").to_string(),
        mac_address: text(port, "hardwareAddress").to_uppercase(),
        mtu: number(port, "mtu").max(0),
        speed: number(port, "speed").max(0) as f64,
        last_flapped: -1.0,
    }
}

fn addresses(link: &mut Link) -> Result<Value> {
    let mut found = Addresses::default();
    for (name, port) in ports(link)? {
        for entry in at(&port, "ipAddresses").as_list().unwrap_or_default() {
            found.add_network(&name.to_string(), text(entry, "address"), 32)?;
        }
    }
    Ok(found.into())
}

fn neighbors(link: &mut Link, wanted: String) -> Result<Value> {
    let mut peers = Vec::new();
    for (vrf, table) in entries(&link.json("show bgp vrf all neighbors")?) {
        let vrf = vrf.as_str().filter(|vrf| *vrf != "default").unwrap_or("global");
        let chosen = entries(table).filter(|(name, _)| wanted.is_empty() || name.to_string() == wanted);
        peers.extend(chosen.map(|(address, data)| peer(vrf, address, data)));
    }
    Ok(peers_by_table(peers))
}

fn peer(vrf: &str, address: &Value, data: &Value) -> Peer {
    let families = || entries(at(data, "addressFamilyInfo")).map(|(_, family)| family);
    let total = |key| families().map(|family| number(family, key).max(0)).sum::<i64>();
    let policy =
        |key| families().map(|family| text(family, key)).find(|name| !name.is_empty()).unwrap_or_default();
    let seconds = |key| at(data, key).as_i64().map(|milliseconds| milliseconds / 1000);
    let (holdtime, keepalive) = (seconds("bgpTimerHoldTimeMsecs"), seconds("bgpTimerKeepAliveIntervalMsecs"));
    let hides_private = |family: &Value| {
        family
            .as_map()
            .is_some_and(|family| family.keys().any(|key| key.to_string().starts_with("privateAsNums")))
    };
    Peer {
        up: text(data, "bgpState") == "Established",
        local_as: number(data, "localAs"),
        remote_as: number(data, "remoteAs"),
        router_id: text(data, "remoteRouterId").to_string(),
        routing_table: vrf.to_string(),
        local_address: text(data, "hostLocal").replace("Unknown", ""),
        local_address_configured: at(data, "updateSource").is_truthy(),
        local_port: number(data, "portLocal"),
        remote_address: address.to_string(),
        remote_port: number(data, "portForeign"),
        multihop: number(data, "externalBgpNbrMaxHopsAway") > 1,
        multipath: false,
        remove_private_as: families().any(hides_private),
        import_policy: policy("routeMapForIncomingAdvertisements").to_string(),
        export_policy: policy("routeMapForOutgoingAdvertisements").to_string(),
        input_messages: number(data, "messageStats/totalRecv"),
        output_messages: number(data, "messageStats/totalSent"),
        input_updates: number(data, "messageStats/updatesRecv"),
        output_updates: number(data, "messageStats/updatesSent"),
        messages_queued_out: number(data, "messageStats/depthOutq"),
        connection_state: text(data, "bgpState").to_string(),
        previous_connection_state: String::new(),
        last_event: text(data, "lastResetDueTo").to_string(),
        suppress_4byte_as: false,
        local_as_prepend: false,
        holdtime: holdtime.unwrap_or(-1),
        configured_holdtime: seconds("bgpTimerConfiguredHoldTimeMsecs").or(holdtime).unwrap_or(-1),
        keepalive: keepalive.unwrap_or(-1),
        configured_keepalive: seconds("bgpTimerConfiguredKeepAliveIntervalMsecs").or(keepalive).unwrap_or(-1),
        flap_count: number(data, "connectionsDropped"),
        active_prefix_count: -1,
        received_prefix_count: -1,
        accepted_prefix_count: total("acceptedPrefixCounter"),
        suppressed_prefix_count: -1,
        advertised_prefix_count: total("sentPrefixCounter"),
    }
}
