//! A job's way back to the master that published it.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_core::{Job, Reply, Return};
use tracing::error;

use crate::members::Members;
use crate::notice::Origin;
use crate::post::Post;

pub(super) struct WayBack {
    pub members: Arc<Members>,
    pub post: Arc<Post>,
    pub origin: Origin,
}

#[async_trait]
impl Reply for WayBack {
    fn serves(&self, id: &str) -> bool {
        self.members.get(id).is_some_and(|member| member.seat(self.origin.0).has_session())
    }

    async fn send(&self, id: &str, job: &Job, ret: Return) {
        let Some(member) = self.members.get(id) else {
            return error!(
                device = id,
                jid = job.jid,
                "Dropped a return: the device left the fleet long ago"
            );
        };
        let mut load = ret.into_load(job);
        load.insert("cmd", "_return");
        if job.fun().as_str() == Some("saltutil.find_job") {
            self.post.send_urgent(&member, self.origin, load);
        } else {
            self.post.send(&member, self.origin, load).settled().await;
        }
    }
}
