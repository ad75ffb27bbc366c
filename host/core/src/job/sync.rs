//! A job's request for new plugins.

use proxyhost_types::{Error, Result};

use super::context::Context;
use crate::catalog::{SyncRequest, Synced};

/// Fetches plugins from the file server and brings them into use. Devices in one job share the work.
pub async fn sync_plugins(cx: &Context, request: SyncRequest) -> Result<Synced> {
    cx.chain().check_driver_is_free()?;
    cx.device().refresh_modules();
    // An upgrade would otherwise wait for this very job.
    cx.run().unpin().await;
    let fleet = cx.process().owner().ok_or_else(|| cx.device().not_ready())?;
    let (id, jid, by_hand) = (cx.id().to_owned(), cx.job().map(|job| job.jid.clone()), cx.is_jobs_own_call());
    // In a task of its own, so that killing the job cannot stop an upgrade halfway.
    tokio::spawn(async move { fleet.sync(&id, jid, request, by_hand).await })
        .await
        .map_err(Error::exception)?
}
