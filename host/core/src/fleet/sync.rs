//! Decides when plugins are synced and from which environments, once for the whole process.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use proxyhost_options as opt;
use proxyhost_types::Result;

use super::members::Members;
use super::top::Top;
use crate::catalog::{Fetch, FileHash, FileServer, Reconciler, SyncRequest, Synced};
use crate::config::Form;
use crate::device::Device;
use crate::job::{Minion, Process};
use crate::upstream::Upstream;

/// How many jobs' outcomes are kept for the devices that have yet to run them.
const REMEMBERED_SYNCS: usize = 16;

pub(super) struct Syncer {
    process: Arc<Process>,
    members: Arc<Members>,
    reconciler: Arc<Reconciler>,
    history: tokio::sync::Mutex<History>,
}

#[derive(Default)]
struct History {
    /// The environments that starting devices have needed so far.
    environments: Vec<String>,
    top: Option<Top>,
    recent: VecDeque<Past>,
    /// Python files that the log has already named.
    skipped: BTreeSet<String>,
}

/// A sync that serves the other devices of its job, and all that were already waiting when it began.
struct Past {
    jid: Option<String>,
    request: SyncRequest,
    began: Instant,
    outcome: Result<Synced>,
}

impl Syncer {
    pub fn new(process: Arc<Process>, members: Arc<Members>, reconciler: Arc<Reconciler>) -> Self {
        Self { process, members, reconciler, history: tokio::sync::Mutex::default() }
    }

    /// Costs the master nothing unless the device brings an environment that no other has.
    pub async fn sync_at_start(&self, minion: &Arc<Minion>) -> Result<()> {
        let mut history = self.history.lock().await;
        let top = match history.top.take() {
            Some(top) => top,
            None => Top::read(&self.process, minion.id()).await?,
        };
        let mut environments = history.environments.clone();
        let top = history.top.insert(top);
        add_environments(&mut environments, top.environments_of(minion).await?, minion.device());
        // Devices that have yet to start may need what came from the other environments.
        let clean = top.environments().all(|name| environments.contains(name));
        if environments.len() > history.environments.len() {
            let request = SyncRequest { forms: Form::ALL.into(), ..SyncRequest::default() };
            self.fetch(&mut history, minion.id(), &request, &environments, clean).await?;
            history.environments = environments;
        }
        Ok(())
    }

    pub async fn sync(
        &self,
        id: &str,
        jid: Option<String>,
        request: SyncRequest,
        by_hand: bool,
    ) -> Result<Synced> {
        let asked_at = Instant::now();
        let mut history = self.history.lock().await;
        let serves = |past: &&Past| {
            past.request == request && (past.began >= asked_at || (jid.is_some() && past.jid == jid))
        };
        if let Some(past) = history.recent.iter().find(serves) {
            return past.outcome.clone();
        }
        let began = Instant::now();
        let outcome = self.sync_afresh(&mut history, id, &request, by_hand).await;
        history.recent.truncate(REMEMBERED_SYNCS - 1);
        history.recent.push_front(Past { jid, request, began, outcome: outcome.clone() });
        outcome
    }

    /// The fleet's own environments are always synced, or the clean-up would take other devices' plugins.
    async fn sync_afresh(
        &self,
        history: &mut History,
        id: &str,
        request: &SyncRequest,
        by_hand: bool,
    ) -> Result<Synced> {
        let mut asked = request.environments();
        if asked.is_empty() {
            let (top, mut needed) = (history.top.insert(Top::read(&self.process, id).await?), Vec::new());
            for minion in &self.members.all() {
                add_environments(&mut needed, top.environments_of(minion).await?, minion.device());
            }
            history.environments = needed;
        }
        let mut environments = history.environments.clone();
        // An operator's choice wins. Highstates keep the order, or they would switch versions to and fro.
        if by_hand {
            environments.retain(|env| !asked.contains(env));
        } else {
            asked.retain(|env| !environments.contains(env));
        }
        environments.extend(asked);
        self.fetch(history, id, request, &environments, true).await
    }

    async fn fetch(
        &self,
        history: &mut History,
        id: &str,
        request: &SyncRequest,
        envs: &[String],
        clean: bool,
    ) -> Result<Synced> {
        // What came from an environment that a broken top file no longer names is still wanted.
        let clean = clean && !history.top.as_ref().is_some_and(|top| top.is_broken);
        let server = AsDevice { upstream: self.process.upstream(), id };
        Fetch { reconciler: &self.reconciler, server: &server, opts: self.process.opts(), request }
            .run(envs, clean, &mut history.skipped)
            .await
    }
}

/// The upstream's file server, asked in the name of one device.
struct AsDevice<'a> {
    upstream: &'a dyn Upstream,
    id: &'a str,
}

#[async_trait]
impl FileServer for AsDevice<'_> {
    async fn list(&self, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.upstream.file_list(self.id, saltenv, prefix).await
    }

    async fn hash(&self, saltenv: &str, path: &str) -> Result<Option<FileHash>> {
        self.upstream.file_hash(self.id, saltenv, path).await
    }

    async fn read(&self, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.upstream.file(self.id, saltenv, path).await
    }
}

fn add_environments(environments: &mut Vec<String>, matching: Vec<String>, device: &Device) {
    let own = opt::SALTENV.get(&device.facts().opts).map_or(matching, |env| vec![env]);
    for env in if own.is_empty() { vec!["base".to_owned()] } else { own } {
        if !environments.contains(&env) {
            environments.push(env);
        }
    }
}
