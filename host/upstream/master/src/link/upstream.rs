//! What the fleet asks of its upstream, as the master's commands.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_core::{
    BeaconEvent, Context, Device, Event, FileHash, FilePart, Filing, Fleet, Job, MineItem, PillarQuery,
    Refusal, Return, Upstream,
};
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Map, Result, Value, map};

use super::Link;
use crate::standing::Obstacle;
use crate::{checks, files};

/// The master gives a return with this jid one of its own, and files it as a job.
const NEW_JID: &str = "req";

impl Link {
    /// Queues a command for every active master.
    async fn broadcast(&self, id: &str, command: &str, mut fields: Map) -> Result<()> {
        fields.insert("cmd", command);
        self.post.broadcast(&self.member(id)?, fields).await
    }

    async fn request(&self, id: &str, command: &str, mut fields: Map) -> Result<Value> {
        fields.insert("cmd", command);
        self.masters.request(&*self.member(id)?, fields).await
    }

    async fn change_mine(&self, id: &str, command: &str, fields: Map) -> Result<()> {
        // Each active master keeps a mine of its own.
        if self.options.masters.len() > 1 {
            return self.broadcast(id, command, fields).await;
        }
        self.request(id, command, fields).await?;
        Ok(())
    }

    async fn folders(&self, id: &str, command: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        let answer = self.request(id, command, map! { "saltenv" => saltenv, "prefix" => prefix }).await?;
        Vec::from_value(answer).map_err(|error| error.context(command))
    }

    async fn texts(&self, id: &str, command: &str, fields: Map) -> Result<Vec<String>> {
        match self.request(id, command, fields).await? {
            // A name that is not UTF-8 could not be asked for.
            Value::List(items) => {
                Ok(items.into_iter().filter_map(|it| String::from_value(it).ok()).collect())
            }
            _ => Err(Error::execution(format!("the master failed to answer {command}; see its log"))),
        }
    }
}

fn device(fleet: &Weak<Fleet>, id: &str) -> Option<Arc<Device>> {
    Some(fleet.upgrade()?.minion(id)?.device().clone())
}

fn grains(fleet: &Weak<Fleet>, id: &str) -> Map {
    device(fleet, id).map(|device| device.grains()).unwrap_or_default()
}

fn pick(from: &Map, names: &[String]) -> Map {
    names.iter().filter_map(|name| Some((name, from.get(name)?))).collect()
}

fn start_events(id: &str, with_legacy: bool, grains: Option<&Map>) -> Vec<Map> {
    let text = format!("Minion {id} started at {}", jiff::Zoned::now().strftime("%a %b %e %H:%M:%S %Y"));
    let event = |tag: &str| {
        let mut load = map! { "cmd" => "_minion_event", "pretag" => (), "data" => &text, "tag" => tag };
        if let Some(grains) = grains {
            load.insert("grains", grains.clone());
        }
        load
    };
    let mut events = Vec::new();
    if with_legacy {
        events.push(event("minion_start"));
    }
    events.push(event(&format!("salt/minion/{id}/start")));
    events
}

#[async_trait]
impl Upstream for Link {
    fn is_worth_caching(&self) -> bool {
        true
    }

    fn finds_devices_by_address(&self) -> bool {
        true
    }

    fn takes_jobs_from_this_machine(&self) -> bool {
        false
    }

    fn loads_master_modules(&self) -> bool {
        true
    }

    async fn join(&self, id: &str, opts: &Map) -> Result<(), Refusal> {
        let pki_dir = opt::PKI_DIR.given(opts).or(opt::PKI_DIR.given(&self.opts)).and_then(Value::as_str);
        let autosign = match &opt::AUTOSIGN_GRAINS.get(&self.opts)[..] {
            [] => None,
            names => Some(pick(&grains(self.fleet.wait().await, id), names)),
        };
        let member = self.enrol(id, pki_dir.unwrap_or_default().into(), autosign);
        let member = member.map_err(|error| Refusal::Broken(error.message))?;
        member.admission(&self.options).await.map_err(|obstacle| match obstacle {
            // The attempts have a pace of their own, and the next call waits for their news.
            Obstacle::Waiting(cause) => Refusal::Later { cause, wait: Duration::from_millis(10) },
            Obstacle::Rejected(cause) => Refusal::Rejected(cause),
            Obstacle::Broken(cause) => Refusal::Broken(cause),
        })
    }

    fn leave(&self, id: &str) {
        self.members.leave(id);
    }

    async fn started(&self, id: &str) {
        let Ok(member) = self.member(id) else { return };
        let legacy = opt::ENABLE_LEGACY_STARTUP_EVENTS.get(&self.opts);
        let (id, names, fleet) =
            (id.to_owned(), opt::START_EVENT_GRAINS.get(&self.opts), self.fleet.wait().await.clone());
        member.announce(Arc::new(move || {
            let chosen = if names.is_empty() { None } else { Some(pick(&grains(&fleet, &id), &names)) };
            start_events(&id, legacy, chosen.as_ref())
        }));
    }

    async fn pillar(&self, cx: &Context, grains: &Map, query: &PillarQuery) -> Result<Map> {
        let id = cx.id();
        let config = device(self.fleet.wait().await, id).map(|device| device.config()).unwrap_or_default();
        let extra = pick(&config, &opt::PASS_TO_EXT_PILLARS.get(&self.opts));
        let fields = map! {
            "grains" => grains.clone(),
            "saltenv" => query.saltenv.as_ref(),
            "pillarenv" => query.pillarenv.as_ref(),
            "pillar_override" => query.overrides.clone(),
            "extra_minion_data" => extra,
            "clean_cache" => query.clean_cache,
        };
        self.masters.pillar(&*self.member(id)?, fields).await
    }

    async fn send_event(&self, id: &str, event: Event) -> Result<bool> {
        let mut fields = map! { "tag" => event.tag, "data" => event.data, "pretag" => () };
        if let Some(jid) = event.jid {
            fields.insert("jid", jid);
        }
        fields.extend(event.preload);
        // These say who is asking the master for what.
        fields
            .retain(|key, _| !matches!(key.as_str(), Some("id" | "cmd" | "tok" | "nonce" | "ts" | "serial")));
        self.broadcast(id, "_minion_event", fields).await?;
        Ok(true)
    }

    async fn send_beacon_events(&self, id: &str, events: Vec<BeaconEvent>) -> Result<()> {
        let describe =
            |it: BeaconEvent| map! { "tag" => it.tag, "data" => it.data, "beacon_name" => it.beacon };
        let events: Vec<Map> = events.into_iter().map(describe).collect();
        self.broadcast(id, "_minion_event", map! { "events" => events, "pretag" => () }).await
    }

    async fn return_startup_states(&self, id: &str, job: &Job, ret: Return) -> Result<()> {
        let mut load = ret.into_load(job);
        load.insert("jid", NEW_JID);
        self.broadcast(id, "_return", load).await
    }

    async fn return_scheduled(&self, id: &str, job: &Job, ret: &Return, filing: Filing) -> Result<()> {
        let mut load = ret.clone().into_load(job);
        load.extend(job.describe());
        match filing {
            Filing::OwnJid => {}
            Filing::NewJid => _ = load.insert("jid", NEW_JID),
            Filing::Uncached => _ = load.insert("jid", "nocache"),
        }
        // The master files the job under these.
        load.extend(map! { "arg" => job.load.get("fun_args"), "tgt" => id, "tgt_type" => "glob" });
        self.broadcast(id, "_return", load).await
    }

    async fn room_for_returns(&self, id: &str) {
        self.outbox.turn(id).await;
    }

    fn own_schedule(&self) -> Map {
        checks::schedule(&self.options)
    }

    fn set_own_interval(&self, name: &str, interval: Option<Duration>) {
        self.checks.set_interval(name, interval);
    }

    async fn revoke_key(&self, id: &str, preserve_cache: bool) -> Result<bool> {
        let fields = map! { "preserve_minion_cache" => preserve_cache };
        Ok(self.request(id, "revoke_auth", fields).await?.is_truthy())
    }

    async fn mine_store(&self, cx: &Context, items: Vec<(Value, MineItem)>) -> Result<()> {
        let data: Map = items.into_iter().map(|(name, item)| (name, item.into_stored())).collect();
        // A master raises on `clear: true` and stores nothing.
        self.change_mine(cx.id(), "_mine", map! { "data" => data, "clear" => false }).await
    }

    async fn mine_get(&self, cx: &Context, tgt: Value, tgt_type: &str, names: Value) -> Result<Map> {
        let fields = map! { "tgt" => tgt, "fun" => names, "tgt_type" => tgt_type };
        Ok(self.request(cx.id(), "_mine_get", fields).await?.into_map().unwrap_or_default())
    }

    async fn mine_delete(&self, cx: &Context, name: &str) -> Result<()> {
        self.change_mine(cx.id(), "_mine_delete", map! { "fun" => name }).await
    }

    async fn mine_flush(&self, cx: &Context) -> Result<()> {
        self.change_mine(cx.id(), "_mine_flush", Map::new()).await
    }

    async fn state_options(&self, id: &str) -> Result<Map> {
        match self.request(id, "_master_opts", Map::new()).await? {
            Value::Map(opts) => Ok(opts),
            _ => Err(Error::execution("the master did not send its options for states; see its log")),
        }
    }

    async fn tops(&self, id: &str, saltenv: Option<&str>, grains: Map) -> Result<Vec<(String, Vec<String>)>> {
        let known = map! { "id" => id, "saltenv" => saltenv, "grains" => grains };
        let answer = self.request(id, "_master_tops", map! { "id" => id, "opts" => known }).await?;
        let mut tops = Vec::new();
        for (env, names) in answer.into_map().unwrap_or_default() {
            tops.push((env.to_string(), Vec::from_value(names)?));
        }
        Ok(tops)
    }

    async fn file_envs(&self, id: &str) -> Result<Vec<String>> {
        self.texts(id, "_file_envs", Map::new()).await
    }

    async fn file_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        let mut paths =
            self.texts(id, "_file_list", map! { "saltenv" => saltenv, "prefix" => prefix }).await?;
        // The master trims slashes from the prefix.
        paths.retain(|path| path.starts_with(prefix));
        paths.sort();
        Ok(paths)
    }

    async fn folder_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.folders(id, "_dir_list", saltenv, prefix).await
    }

    async fn empty_folder_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.folders(id, "_file_list_emptydirs", saltenv, prefix).await
    }

    async fn symlink_list(&self, id: &str, saltenv: &str, prefix: &str) -> Result<Value> {
        self.request(id, "_symlink_list", map! { "saltenv" => saltenv, "prefix" => prefix }).await
    }

    async fn file_mode(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<u32>> {
        let found = self.request(id, "_file_find", map! { "saltenv" => saltenv, "path" => path }).await?;
        Ok(found.descend(["stat", "0"]).and_then(|mode| u32::from_value(mode.clone()).ok()))
    }

    async fn file_hash(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<FileHash>> {
        let found = self.request(id, "_file_hash", map! { "saltenv" => saltenv, "path" => path }).await?;
        let text = |key| found.get(key).and_then(Value::as_str).map(str::to_owned);
        let (Some(algorithm), Some(hex)) = (text("hash_type"), text("hsum")) else { return Ok(None) };
        Ok(Some(FileHash { algorithm, hex }))
    }

    async fn file(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        files::read(&self.masters, &*self.member(id)?, saltenv, path).await
    }

    async fn file_part(&self, id: &str, saltenv: &str, path: &str, offset: u64) -> Result<Vec<u8>> {
        let fields = map! { "saltenv" => saltenv, "path" => path, "loc" => offset };
        let part = self.request(id, "_serve_file", fields).await?;
        Ok(crate::answer::bytes(&part, "data").unwrap_or_default().to_vec())
    }

    async fn push_file(&self, id: &str, part: FilePart<'_>) -> Result<bool> {
        let fields = map! {
            "path" => part.path.split('/').collect::<Value>(),
            "size" => part.size,
            "loc" => part.offset,
            "data" => Value::Bytes(part.data),
        };
        Ok(self.request(id, "_file_recv", fields).await?.is_truthy())
    }
}
