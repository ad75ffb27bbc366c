//! Where a NETCONF server is looked for when its settings name no port.

use proxyhost_settings::endpoint::PORT;
use proxyhost_types::Result;

use crate::{Connections, Endpoint, ssh};

const NETCONF_PORT: u16 = 830;

impl Connections {
    /// The endpoint with each port to try, in order. There is at least one.
    pub(super) async fn netconf_places(
        &self,
        endpoint: Endpoint,
        ssh_port_first: bool,
    ) -> Result<Vec<Endpoint>> {
        let mut usual = endpoint.clone();
        usual.set(&PORT, endpoint.address(Some(NETCONF_PORT))?.port);
        if !ssh_port_first || endpoint.address(None).is_ok() {
            return Ok(vec![usual]);
        }
        // A device whose key is on record is sought only there. Otherwise whoever can block that port could answer
        // on the other, be taken for a new device, and get the password.
        for place in [&usual, &endpoint] {
            if ssh::Settings::load(place).await?.has_key_on_record(&self.0.scope.network).await? {
                return Ok(vec![place.clone()]);
            }
        }
        let standing = self.0.ssh.lock().get(&endpoint.name).and_then(ssh::Session::standing_port);
        Ok(if standing == Some(NETCONF_PORT) { vec![usual] } else { vec![endpoint, usual] })
    }
}
