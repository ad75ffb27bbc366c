//! Joins the fleet to the master client: jobs go one way, and pillar, files, returns and events the other.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use proxyhost_core::{
    BeaconEvent, Context, Device, Event, FileHash, FilePart, Filing, Fleet, Job, MAX_FILE_BYTES, MineItem,
    PillarQuery, Refusal, Reply, Return, Upstream,
};
use proxyhost_options as opt;
use proxyhost_types::{Error, FromValue, Map, Result, Value, map};
use tokio::sync::SetOnce;
use tracing::{debug, error, warn};

use crate::{Client, Health, MasterHealth, Member, Notice, Obstacle, Origin, Priority};

/// The names of Salt's own schedule entries; the first is followed by a master's name.
const ALIVE: &str = "__master_alive_";
const FAILBACK: &str = "__master_failback";

/// The master gives a return with this jid one of its own, and files it as a job.
const NEW_JID: &str = "req";

pub struct Link {
    client: Arc<Client>,
    opts: Map,
    /// Weak, since the fleet holds this link.
    fleet: SetOnce<Weak<Fleet>>,
}

impl Link {
    /// Checks the options and opens the queue of returns. The network waits for [`Link::serve`].
    pub fn new(opts: &Map) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { client: Client::new(opts)?, opts: opts.clone(), fleet: SetOnce::new() }))
    }

    /// Keeps in contact with the masters and hands their jobs to the fleet, for ever.
    pub async fn serve(self: Arc<Self>, fleet: Arc<Fleet>) {
        _ = self.fleet.set(Arc::downgrade(&fleet));
        // As in Salt, these go to the devices' own buses, and never to a master.
        let tell = |tag, master: String| {
            debug!(master, "Event {tag}");
            let data = map! { "master" => master }.into();
            fleet.devices().iter().for_each(|device| device.fire_local(tag, &data));
        };
        let notify = |notice| match notice {
            Notice::Job(origin, load) => match Job::from_load(load) {
                Ok(job) => fleet.publish(job, Arc::new(WayBack { client: self.client.clone(), origin })),
                Err(error) => warn!("Ignoring a job: {error}"),
            },
            Notice::Connected(master) => tell("__master_connected", master),
            Notice::Disconnected(master) => tell("__master_disconnected", master),
            Notice::Failback(master) => tell("__master_failback", master),
        };
        self.client.run(notify).await;
    }

    /// Sends what is queued for up to `deadline`, and leaves the rest on disk for the next start.
    pub async fn flush(&self, deadline: Duration) {
        self.client.flush(deadline).await;
    }

    /// Each master's state and the queue's. Cheap enough for every scrape.
    pub fn health(&self) -> Health {
        self.client.health()
    }

    /// [`Link::health`] as `proxyhost status --masters` shows it.
    pub fn report(&self) -> Map {
        let Health { masters, queue } = self.health();
        let describe = |master: MasterHealth| {
            let fields = map! {
                "connected" => master.connected, "connections" => master.connections, "error" => master.problem,
            };
            (master.name, fields)
        };
        map! {
            "masters" => masters.into_iter().map(describe).collect::<Map>(),
            "queue" => map! {
                "length" => queue.length, "bytes" => queue.bytes, "dropped" => queue.dropped,
                "full" => queue.is_full, "error" => queue.problem,
            },
        }
    }

    fn member(&self, id: &str) -> Result<Arc<Member>> {
        self.client
            .member(id)
            .ok_or_else(|| Error::disconnected(format!("{id} has not signed in to a master")))
    }

    /// Queues a command for every active master.
    async fn post(&self, id: &str, command: &str, mut fields: Map) -> Result<()> {
        fields.insert("cmd", command);
        self.client.broadcast(&self.member(id)?, fields).await
    }

    async fn request(&self, id: &str, command: &str, mut fields: Map) -> Result<Value> {
        fields.insert("cmd", command);
        self.client.request(&*self.member(id)?, fields, Priority::Normal).await
    }

    async fn change_mine(&self, id: &str, command: &str, fields: Map) -> Result<()> {
        // Each active master keeps a mine of its own.
        if self.health().masters.len() > 1 {
            return self.post(id, command, fields).await;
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
    fleet.upgrade()?.device(id)
}

fn grains(fleet: &Weak<Fleet>, id: &str) -> Map {
    device(fleet, id).map(|device| device.grains()).unwrap_or_default()
}

fn pick(from: &Map, names: &[String]) -> Map {
    names.iter().filter_map(|name| Some((name, from.get(name)?))).collect()
}

fn event(tag: &str, data: Value) -> Map {
    map! { "cmd" => "_minion_event", "pretag" => (), "data" => data, "tag" => tag }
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
        let member = self.client.join(id, pki_dir.unwrap_or_default().into(), autosign);
        let member = member.map_err(|error| Refusal::Broken(error.message))?;
        self.client.admission(&member).await.map_err(|obstacle| match obstacle {
            // The client paces the attempts, and the next call waits for its news.
            Obstacle::Waiting(cause) => Refusal::Later { cause, wait: Duration::from_millis(10) },
            Obstacle::Rejected(cause) => Refusal::Rejected(cause),
            Obstacle::Broken(cause) => Refusal::Broken(cause),
        })
    }

    fn leave(&self, id: &str) {
        self.client.leave(id);
    }

    async fn started(&self, id: &str) {
        let Ok(member) = self.member(id) else { return };
        let legacy = opt::ENABLE_LEGACY_STARTUP_EVENTS.get(&self.opts);
        let (id, names, fleet) =
            (id.to_owned(), opt::START_EVENT_GRAINS.get(&self.opts), self.fleet.wait().await.clone());
        self.client.announce(&member, move || {
            let text =
                format!("Minion {id} started at {}", jiff::Zoned::now().strftime("%a %b %e %H:%M:%S %Y"));
            let chosen = (!names.is_empty()).then(|| ("grains", pick(&grains(&fleet, &id), &names)));
            let tags = legacy.then(|| "minion_start".to_owned()).into_iter();
            let build = |tag: String| {
                let mut load = event(&tag, text.as_str().into());
                load.extend(chosen.clone());
                load
            };
            tags.chain([format!("salt/minion/{id}/start")]).map(build).collect()
        });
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
        self.client.pillar(&*self.member(id)?, fields).await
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
        self.post(id, "_minion_event", fields).await?;
        Ok(true)
    }

    async fn send_beacon_events(&self, id: &str, events: Vec<BeaconEvent>) -> Result<()> {
        let describe =
            |it: BeaconEvent| map! { "tag" => it.tag, "data" => it.data, "beacon_name" => it.beacon };
        let events: Vec<Map> = events.into_iter().map(describe).collect();
        self.post(id, "_minion_event", map! { "events" => events, "pretag" => () }).await
    }

    async fn return_startup_states(&self, id: &str, job: &Job, ret: Return) -> Result<()> {
        let mut load = ret.into_load(job);
        load.insert("jid", NEW_JID);
        self.post(id, "_return", load).await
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
        self.post(id, "_return", load).await
    }

    async fn room_for_returns(&self) {
        self.client.turn().await;
    }

    fn own_schedule(&self) -> Map {
        let checks = self.client.configured_checks();
        let Some(alive) = checks.alive else { return Map::new() };
        let entry = |function: &str, every: Duration, kwargs: Map| {
            map! {
                "function" => function, "seconds" => every.as_secs().max(1), "jid_include" => true,
                "maxrunning" => 1, "return_job" => false, "kwargs" => kwargs, "enabled" => true,
            }
        };
        let masters = self.client.health().masters;
        let mut schedule = Map::new();
        for name in masters.iter().map(|master| &master.name) {
            let kwargs = map! { "master" => name, "connected" => true };
            schedule.insert(format!("{ALIVE}{name}"), entry("status.master", alive, kwargs));
        }
        if let Some((every, first)) = checks.failback.zip(masters.first()) {
            schedule.insert(FAILBACK, entry("status.ping_master", every, map! { "master" => &first.name }));
        }
        schedule
    }

    fn set_own_interval(&self, name: &str, interval: Option<Duration>) {
        self.client.change_checks(|checks| match name {
            FAILBACK => checks.failback = interval,
            _ if name.starts_with(ALIVE) => checks.alive = interval,
            _ => {}
        });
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
        Ok(text("hash_type").zip(text("hsum")).map(|(algorithm, hex)| FileHash { algorithm, hex }))
    }

    async fn file(&self, id: &str, saltenv: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.client.read_file(&*self.member(id)?, saltenv, path, MAX_FILE_BYTES).await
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

/// Leads to the master that published a job.
struct WayBack {
    client: Arc<Client>,
    origin: Origin,
}

#[async_trait]
impl Reply for WayBack {
    fn serves(&self, id: &str) -> bool {
        self.client.member(id).is_some_and(|member| self.client.obeys(&member, self.origin))
    }

    async fn send(&self, id: &str, job: &Job, ret: Return) {
        let Some(member) = self.client.member(id) else {
            return error!(
                device = id,
                jid = job.jid,
                "Dropped a return: the device left the fleet long ago"
            );
        };
        let mut load = ret.into_load(job);
        load.insert("cmd", "_return");
        if job.fun().as_str() == Some("saltutil.find_job") {
            self.client.send_urgent(&member, self.origin, load);
        } else {
            self.client.send(&member, Some(self.origin), load).settled().await;
        }
    }
}
