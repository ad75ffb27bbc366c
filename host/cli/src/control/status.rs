//! The `status` request.

use anyhow::Result;
use proxyhost_core::Fleet;
use proxyhost_format::json::dump_exact;
use proxyhost_master::Link;
use proxyhost_options as opt;
use proxyhost_types::{Map, map};

use super::wire::Writer;

/// The reply is written device by device, since a large fleet's would take much memory and hold up a thread.
pub async fn send(fleet: &Fleet, link: Option<&Link>, writer: &mut Writer) -> Result<()> {
    let links: Map = opt::ID.given(fleet.process().opts()).zip(link.map(Link::report)).into_iter().collect();
    let minions = fleet.minions();
    // A map with one key may have to be wrapped.
    if minions.len() <= 1 {
        return writer.send("status", map! { "devices" => fleet.report(), "links" => links }).await;
    }
    writer.write(r#"{"kind": "status", "devices": {"#).await?;
    for (index, minion) in minions.iter().enumerate() {
        let separator = if index == 0 { "" } else { ", " };
        let (id, report) = (dump_exact(&minion.id().into()), dump_exact(&minion.device().report().into()));
        writer.write(&format!("{separator}{id}: {report}")).await?;
        tokio::task::coop::consume_budget().await;
    }
    writer.write(&format!("}}, \"links\": {}}}\n", dump_exact(&links.into()))).await
}
