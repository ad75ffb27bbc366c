//! Cisco IOS XR. Its XML agent and its YANG models show the same trees, so one reader serves both drivers.

pub mod agent;
mod bgp;
mod bgp_config;
mod config;
mod environment;
mod facts;
mod interfaces;
mod lldp;
mod node;
mod probes;
mod routes;
mod services;
mod tables;
mod traceroute;
pub mod yang;

use proxyhost_sdk::Result;
use proxyhost_sdk::xml::Element;

use self::node::Node;
use crate::ask::Reply;
use crate::{Device, Getter, Getters, Query};

macro_rules! getters {
    ($via:expr) => {
        getters!($via;
            "get_facts" facts::get,
            "get_interfaces" interfaces::get,
            "get_interfaces_counters" interfaces::counters,
            "get_interfaces_ip" interfaces::addresses,
            "get_arp_table" tables::arp,
            "get_mac_address_table" tables::mac,
            "get_lldp_neighbors" lldp::brief,
            "get_lldp_neighbors_detail" lldp::detail,
            "get_config" config::get,
            "get_bgp_neighbors" bgp::summary,
            "get_bgp_neighbors_detail" bgp::detail,
            "get_bgp_config" bgp_config::get,
            "get_route_to" routes::get,
            "get_environment" environment::get,
            "get_ntp_peers" services::ntp_peers,
            "get_ntp_servers" services::ntp_servers,
            "get_ntp_stats" services::ntp_stats,
            "get_snmp_information" services::snmp,
            "get_users" services::users,
            "get_probes_config" probes::config,
            "get_probes_results" probes::results,
            "traceroute" traceroute::run
        )
    };
    ($via:expr; $($name:literal $read:path),*) => {
        &[$((
            $name,
            (|device: &mut dyn Device, query: &Query| $read(&mut Router { device, via: $via }, query)) as Getter,
        )),*]
    };
}

pub const AGENT_GETTERS: Getters = getters!(Via::Agent);
pub const NETCONF_GETTERS: Getters = getters!(Via::Netconf);

#[derive(Clone, Copy, PartialEq)]
enum Via {
    Agent,
    Netconf,
}

struct Router<'a> {
    device: &'a mut dyn Device,
    via: Via,
}

/// Something that each driver gets with a single request.
struct Subject {
    /// What goes inside the agent's `<Get>`.
    agent: &'static str,
    yang: &'static [yang::Filter<'static>],
}

impl Router<'_> {
    fn get(&mut self, subject: &Subject) -> Result<Trees> {
        match self.via {
            Via::Agent => agent::get(self.device, subject.agent),
            Via::Netconf => yang::get(self.device, subject.yang),
        }
    }
}

/// A reply's element that holds the trees which were asked for, such as `arp` or `lldp`.
struct Trees(Reply<Element>);

impl Trees {
    fn root(&self) -> Node<'_> {
        Node(&self.0.body)
    }

    /// Reads them so that a failure names the request.
    fn read<'a, R>(&'a self, parse: impl FnOnce(Node<'a>) -> Result<R>) -> Result<R> {
        self.0.read(|body| parse(Node(body)))
    }
}

/// `<a><b>inner</b></a>` for the path `a/b`.
fn nest(path: &str, inner: &str) -> String {
    path.rsplit('/').fold(inner.to_owned(), |inner, name| format!("<{name}>{inner}</{name}>"))
}
