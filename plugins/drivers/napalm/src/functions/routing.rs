//! Salt's `bgp` and `route` modules.

use proxyhost_sdk::prelude::*;

use crate::{Napalm, reply};

#[proxyhost_sdk::module(name = "bgp")]
pub mod bgp {
    use super::*;

    /// The config of each BGP group with its peers, or of one group or peer.
    pub fn config(
        device: &mut Napalm,
        group: Option<String>,
        neighbor: Option<String>,
        _kwargs: Kwargs,
    ) -> Map {
        reply(device.get("get_bgp_config", &map! { "group" => group, "neighbor" => neighbor }))
    }

    /// The details of each BGP peer, or of one, by VRF and remote AS.
    pub fn neighbors(device: &mut Napalm, neighbor: Option<String>, _kwargs: Kwargs) -> Map {
        reply(device.get("get_bgp_neighbors_detail", &map! { "neighbor_address" => neighbor }))
    }
}

#[proxyhost_sdk::module(name = "route")]
pub mod route {
    use super::*;

    /// The routes to a prefix, or those of one protocol.
    ///
    /// ```text
    /// salt r1 route.show 192.0.2.0/24 bgp
    /// ```
    pub fn show(device: &mut Napalm, destination: &str, protocol: Option<String>, _kwargs: Kwargs) -> Map {
        reply(device.get("get_route_to", &map! { "destination" => destination, "protocol" => protocol }))
    }
}
