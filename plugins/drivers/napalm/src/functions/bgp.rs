//! Salt's `bgp` module.

#[proxyhost_sdk::module(name = "bgp")]
pub mod module {
    use proxyhost_sdk::prelude::*;

    use crate::{Napalm, reply};

    /// The details of each BGP peer, or of one, by VRF and remote AS.
    pub fn neighbors(device: &mut Napalm, neighbor: Option<String>, _kwargs: Kwargs) -> Map {
        reply(
            device.get(
                "get_bgp_neighbors_detail",
                &map! { "neighbor_address" => neighbor.unwrap_or_default() },
            ),
        )
    }
}
