//! Stands in for a master: files come from `file_roots`, pillar from `pillar_roots`, and only engines hear events.
//!
//! This crate knows nothing of Salt's wire protocol.

mod mine;
mod pillar;
mod roots;
mod snapshot;

use std::collections::BTreeSet;
use std::path::PathBuf;

use async_trait::async_trait;
use proxyhost_core::{
    BeaconEvent, Context, Event, FileHash, FilePart, Filing, Job, MineItem, PillarQuery, Refusal, Return,
    Upstream,
};
use proxyhost_types::{Error, Map, Result, Value, list, map};

use crate::roots::Roots;

pub struct Masterless {
    files: Roots,
}

impl Masterless {
    pub fn new(opts: &Map) -> Result<Self> {
        Ok(Self { files: Roots::of_files(opts)? })
    }
}

fn needs_master<T>(what: &str) -> Result<T> {
    Err(Error::execution(format!("{what} needs a master, and this host has none")))
}

#[async_trait]
impl Upstream for Masterless {
    fn is_worth_caching(&self) -> bool {
        false
    }

    fn finds_devices_by_address(&self) -> bool {
        false
    }

    fn takes_jobs_from_this_machine(&self) -> bool {
        true
    }

    fn loads_master_modules(&self) -> bool {
        false
    }

    async fn join(&self, _id: &str, _opts: &Map) -> Result<(), Refusal> {
        Ok(())
    }

    fn leave(&self, _id: &str) {}

    async fn started(&self, _id: &str) {}

    /// As from a master, a pillar that cannot be compiled comes with `_errors`.
    async fn pillar(&self, cx: &Context, _grains: &Map, query: &PillarQuery) -> Result<Map> {
        let compiled = pillar::compile(cx, query).await;
        Ok(compiled.unwrap_or_else(|error| map! { "_errors" => list![error.message] }))
    }

    async fn send_event(&self, _id: &str, _event: Event) -> Result<bool> {
        Ok(false)
    }

    async fn send_beacon_events(&self, _id: &str, _events: Vec<BeaconEvent>) -> Result<()> {
        Ok(())
    }

    async fn return_startup_states(&self, _id: &str, _job: &Job, _ret: Return) -> Result<()> {
        Ok(())
    }

    async fn return_scheduled(&self, _id: &str, _job: &Job, _ret: &Return, _filing: Filing) -> Result<()> {
        Ok(())
    }

    async fn revoke_key(&self, _id: &str, _preserve_cache: bool) -> Result<bool> {
        needs_master("revoke_auth")
    }

    async fn mine_store(&self, cx: &Context, items: Vec<(Value, MineItem)>) -> Result<()> {
        cx.device().mine().extend(items.into_iter().map(|(name, item)| (name, item.into_stored())));
        Ok(())
    }

    async fn mine_get(&self, cx: &Context, tgt: Value, tgt_type: &str, names: Value) -> Result<Map> {
        mine::get(cx, &tgt, tgt_type, &names).await
    }

    async fn mine_delete(&self, cx: &Context, name: &str) -> Result<()> {
        cx.device().mine().remove(name);
        Ok(())
    }

    async fn mine_flush(&self, cx: &Context) -> Result<()> {
        *cx.device().mine() = Map::new();
        Ok(())
    }

    async fn state_options(&self, _id: &str) -> Result<Map> {
        Ok(Map::new())
    }

    async fn tops(
        &self,
        _id: &str,
        _saltenv: Option<&str>,
        _grains: Map,
    ) -> Result<Vec<(String, Vec<String>)>> {
        Ok(Vec::new())
    }

    async fn file_envs(&self, _id: &str) -> Result<Vec<String>> {
        Ok(self.files.envs())
    }

    async fn file_list(&self, _id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.files.list(saltenv, prefix).await
    }

    /// Only the folders that hold files.
    async fn folder_list(&self, _id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        let files = self.files.list(saltenv, prefix).await?;
        let folders = files.iter().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        let folders: BTreeSet<_> =
            folders.filter(|folder| folder.starts_with(prefix.trim_matches('/'))).collect();
        Ok(folders.into_iter().map(str::to_owned).collect())
    }

    async fn empty_folder_list(&self, _id: &str, _saltenv: &str, _prefix: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn symlink_list(&self, _id: &str, _saltenv: &str, _prefix: &str) -> Result<Value> {
        needs_master("_symlink_list")
    }

    async fn file_mode(&self, _id: &str, _saltenv: &str, _path: &str) -> Result<Option<u32>> {
        needs_master("_file_find")
    }

    async fn file_hash(&self, _id: &str, saltenv: &str, path: &str) -> Result<Option<FileHash>> {
        Ok(self.files.sha256(saltenv, path).await?.map(|hex| FileHash { algorithm: "sha256".into(), hex }))
    }

    async fn file(&self, _id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.files.read(saltenv, path).await
    }

    async fn file_in_place(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.files.locate(saltenv, path).await
    }

    async fn push_file(&self, _id: &str, _part: FilePart<'_>) -> Result<bool> {
        needs_master("_file_recv")
    }
}
