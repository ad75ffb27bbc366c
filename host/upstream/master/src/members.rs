//! The ids that have joined, and those that have just left.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use proxyhost_types::{Error, Map, Result};
use tokio::time::sleep;

use crate::member::Member;

/// How long an id that has left may still send.
const FAREWELL: Duration = Duration::from_secs(60);

pub(crate) struct Members {
    by_id: RwLock<HashMap<Arc<str>, Arc<Member>>>,
    masters: usize,
}

impl Members {
    pub fn new(masters: usize) -> Arc<Self> {
        Arc::new(Self { by_id: RwLock::default(), masters })
    }

    /// Adds `id`, whose key is in `pki_dir`, and has `start` sign it in. An id that has joined already stays as it
    /// is, but asks again if it was rejected.
    pub fn join(
        &self,
        id: &str,
        pki_dir: PathBuf,
        autosign_grains: Option<Map>,
        start: impl FnOnce(&Arc<Member>),
    ) -> Result<Arc<Member>> {
        if id.is_empty() || id.contains(['/', '\\', '\0']) || id == "." || id == ".." {
            return Err(Error::invocation(format!(
                "a master does not accept the id '{}'",
                id.escape_debug()
            )));
        }
        let mut members = self.by_id.write();
        if let Some(member) = members.get(id)
            && member.pki_dir() == pki_dir
            && !member.has_left()
        {
            member.wake();
            return Ok(member.clone());
        }
        let member = Member::new(id, pki_dir, autosign_grains, self.masters);
        if let Some(replaced) = members.insert(member.shared_id(), member.clone()) {
            replaced.leave();
        }
        start(&member);
        Ok(member)
    }

    /// Stops listening for `id`. Its last returns can still be sent, and what it has queued is delivered.
    pub fn leave(self: &Arc<Self>, id: &str) {
        let Some(member) = self.get(id) else { return };
        member.leave();
        let all = self.clone();
        tokio::spawn(async move {
            sleep(FAREWELL).await;
            let mut members = all.by_id.write();
            if members.get(member.id()).is_some_and(|present| Arc::ptr_eq(present, &member)) {
                members.remove(member.id());
            }
        });
    }

    /// Also finds an id that left a short while ago.
    pub fn get(&self, id: &str) -> Option<Arc<Member>> {
        self.by_id.read().get(id).cloned()
    }

    pub fn present(&self) -> Vec<Arc<Member>> {
        self.by_id.read().values().filter(|member| !member.has_left()).cloned().collect()
    }
}
