//! The task that owns one device's driver: it opens it, gives jobs their turns, keeps it alive and upgrades it.

mod presence;
mod thrift;
mod undo;

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use proxyhost_options as opt;
use proxyhost_settings::device::SKIP_CONNECT_ON_INIT;
use proxyhost_types::{Code, Error, Kind, Map, Result, Value};
use tokio::sync::OwnedRwLockWriteGuard;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, error, info, warn};

pub(super) use self::undo::UNDO_TIME;
use super::announce::{Attached, announce, follow_first_grains_soon};
use super::capacity;
use super::fatal::Fatal;
use super::startup::Launchpad;
use crate::catalog::Loaded;
use crate::device::{Device, Progress, State};
use crate::job::{
    Backoff, BoxFuture, CallHost, Chain, Context, Minion, Order, Orders, Process, Request, Swap, admit,
    jitter,
};
use crate::policy::{check_settings, check_without_driver};
use crate::runtime::{Call, Guest, Health};

const FIRST_RETRY: Duration = Duration::from_secs(1);
/// Refused logins are retried slowly, or they would lock the account.
const FIRST_AUTH_RETRY: Duration = Duration::from_secs(60);
const LONGEST_AUTH_RETRY: Duration = Duration::from_secs(900);
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);
/// How soon to look again whether a job is done with a connection that is not to stand.
const BUSY_RETRY: Duration = Duration::from_millis(50);
/// How long a change holds new jobs back, before it lets them through and tries again.
const DRAIN_TIME: Duration = Duration::from_secs(10);

pub(super) struct Driver<'a> {
    minion: Arc<Minion>,
    device: Arc<Device>,
    pad: &'a Launchpad,
    /// While the device is open.
    session: Option<Session>,
    /// The settings that the driver was last chosen and opened for.
    settings: Map,
    backoff: Backoff,
    /// When the next retry or keepalive is due.
    due: Option<Instant>,
    /// While `converge` waits for jobs to end. New ones wait behind it, or a busy device would never change.
    draining: Option<BoxFuture<'static, Option<OwnedRwLockWriteGuard<()>>>>,
    /// A version that failed here after the rest of the fleet had taken it.
    refused: Option<Arc<Loaded>>,
    grains_stale: bool,
    has_been_open: bool,
    /// Whether the last event about the device said that it is down.
    is_down: bool,
    /// Until the device is first usable, and is announced.
    unannounced: Option<Attached>,
}

struct Session {
    plugin: Arc<Loaded>,
    guest: Box<dyn Guest>,
    /// When the guest was last called. `None` while it rests.
    last_call: Option<Instant>,
}

impl<'a> Driver<'a> {
    pub fn new(minion: Arc<Minion>, pad: &'a Launchpad, attached: Attached) -> Self {
        Self {
            device: minion.device().clone(),
            minion,
            pad,
            session: None,
            settings: Map::new(),
            backoff: Backoff::default(),
            due: None,
            draining: None,
            refused: None,
            grains_stale: true,
            has_been_open: false,
            is_down: false,
            unannounced: Some(attached),
        }
    }

    fn process(&self) -> &Arc<Process> {
        self.minion.process()
    }

    /// The steps are boxed because this future is kept 10,000 times, and would be as big as its biggest.
    pub async fn run(mut self, mut orders: Orders) {
        let device = self.device.clone();
        device.changed().notify_one();
        loop {
            let mut wake = self.due;
            if self.session.is_some() && orders.is_empty() && !device.facts().always_alive() {
                // A job that has used the driver may come back to it, and must find the same session.
                if device.driver().try_drain().is_some() {
                    Box::pin(self.close()).await;
                    (self.due, wake) = (None, None);
                    device.life().set_idle();
                } else {
                    wake = Some(Instant::now() + BUSY_RETRY);
                }
            }
            if orders.is_empty() {
                wake = wake.into_iter().chain(self.rest_when_due()).min();
            }
            let mut draining = self.draining.take();
            tokio::select! {
                biased;
                () = device.stop().cancelled() => break,
                Some(lock) = OptionFuture::from(draining.as_mut()) => {
                    draining = None;
                    Box::pin(self.converge(lock)).await;
                }
                () = device.changed().notified(), if draining.is_none() => Box::pin(self.converge(None)).await,
                Some(order) = orders.recv() => Box::pin(self.obey(*order)).await,
                () = sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => Box::pin(self.tick()).await,
            }
            self.draining = self.draining.take().or(draining);
        }
        Box::pin(self.close()).await;
    }

    /// Brings the driver into line with the device's settings and the catalogue.
    async fn converge(&mut self, lock: Option<OwnedRwLockWriteGuard<()>>) {
        let facts = self.device.facts();
        let wanted = if facts.is_control() {
            Ok(None)
        } else if facts.switches().disables(&Kind::Proxy, facts.proxytype()) {
            Err(format!(
                "Proxymodule {} could not be loaded: {} lists it",
                facts.proxytype(),
                opt::DISABLE_PROXYS
            ))
        } else {
            self.process().catalog().driver_for(facts.proxytype()).await.map(Some)
        };
        let (state, current) = (self.device.life().state(), self.device.driver().plugin());
        let same = |plugin: &Option<Arc<Loaded>>, other| {
            plugin.as_ref().is_some_and(|plugin| Arc::ptr_eq(plugin, other))
        };
        let unchanged = self.settings == facts.proxy && state.is_usable();
        if unchanged
            && let Ok(Some(wanted)) = &wanted
            && (same(&current, wanted)
                || same(&self.refused, wanted)
                || self.process().catalog().is_rolling())
        {
            return self.plan_keepalive();
        }
        // A job that has used the driver keeps it to its end. Nobody can be using one that is not open.
        let lock = lock.or_else(|| self.device.driver().try_drain());
        if lock.is_none() && state.is_usable() {
            let drained = timeout(DRAIN_TIME, self.device.driver().drain());
            self.draining = Some(Box::pin(async { drained.await.ok() }));
            return;
        }
        match wanted {
            Ok(Some(wanted)) if unchanged => {
                if let Swap::Blamed(why) = self.swap(wanted.clone()).await {
                    let message = format!("staying on the old driver, since {} failed: {why}", wanted.place);
                    warn!(device = self.device.id(), "{message}");
                    self.device.life().set_ready(Some(&message));
                    self.refused = Some(wanted);
                }
            }
            // Some other plugin changed, which is no reason to try a refused login again.
            Ok(Some(wanted))
                if self.settings == facts.proxy && same(&current, &wanted) && self.backoff_holds(state) => {}
            wanted => {
                drop(lock);
                self.close().await;
                (self.settings, self.due, self.grains_stale) = (facts.proxy.clone(), None, true);
                self.minion.records().locate().await;
                self.backoff.reset();
                self.device.driver().set_plugin(wanted.clone().ok().flatten());
                match wanted {
                    Ok(None) => self.ready(),
                    Ok(Some(_)) if SKIP_CONNECT_ON_INIT.read(&facts.proxy) == Ok(true) => {
                        self.device.life().set_idle();
                        self.announce_once();
                    }
                    Ok(Some(_)) => _ = self.connect().await,
                    Err(cause) => {
                        let misspelt = check_without_driver(&facts).err();
                        self.wait_for_driver(&misspelt.map_or(cause, |error| error.message));
                    }
                }
            }
        }
    }

    fn backoff_holds(&self, state: State) -> bool {
        state == State::Backoff && self.due.is_some_and(|due| due > Instant::now() + FIRST_RETRY)
    }

    async fn tick(&mut self) {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            return;
        }
        _ = if self.session.is_some() { self.keep_alive().await.map(drop) } else { self.connect().await };
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Swap { plugin, reply } => _ = reply.send(self.swap(plugin).await),
            // The job was killed while it waited.
            Order::Call { reply, .. } if reply.is_closed() => {}
            Order::Call { cx, request, reply } => {
                let is_ping = matches!(request, Request::Ping);
                let turn = self.minion.records().new_turn();
                let cx = cx.with_chain(|chain| chain.turn = Some(turn.clone()));
                let mut result = self.serve(&cx, request).await;
                if let Some(holdings) = turn.end().await
                    && !holdings.guards.is_empty()
                    && self.was_cut_short(&result)
                {
                    let is_heard = || !reply.is_closed() && !cx.cancel().is_cancelled();
                    let comment = Box::pin(self.undo(holdings, is_heard)).await;
                    result =
                        result.map_err(|error| Error { message: format!("{error}\n{comment}"), ..error });
                }
                let trouble = match &result {
                    Err(error) => Some(error.clone()),
                    Ok(Value::Bool(false)) if is_ping => {
                        Some(Error::disconnected("it did not answer a ping"))
                    }
                    Ok(_) => None,
                };
                drop(cx);
                _ = reply.send(result);
                self.recover(trouble).await;
            }
        }
    }

    async fn serve(&mut self, cx: &Context, request: Request) -> Result<Value> {
        if self.session.is_none() {
            let forced = matches!(request, Request::Reconnect) && self.device.driver().plugin().is_some();
            if !forced && self.device.life().state() != State::Idle {
                return Err(self.device.not_ready());
            }
            self.connect().await.map_err(|_| self.device.not_ready())?;
        }
        match request {
            Request::Reconnect => self.keep_alive().await.map(Value::Bool),
            Request::Ping => self.call(cx, Call::Ping).await,
            Request::Grains => self.read_grains(cx).await.map(Value::Map),
            Request::Invoke(plugin, call)
                if self.device.driver().plugin().is_some_and(|now| Arc::ptr_eq(&now, &plugin)) =>
            {
                let Some(_admission) = admit(cx).await? else { return Ok(Value::Nil) };
                self.call(cx, call).await
            }
            Request::Invoke(..) => {
                Err(Error::execution("the driver was replaced while this job waited; nothing was sent"))
            }
        }
    }

    /// Leaves the driver fit for the next job. The failed call itself is never repeated.
    async fn recover(&mut self, trouble: Option<Error>) {
        let Some(session) = &mut self.session else { return };
        match trouble {
            Some(error) if error.code == Code::Auth => return self.fail(&error).await,
            Some(error) if error.code == Code::Disconnected => return self.reopen(&error.message).await,
            // It may have left a command half read.
            Some(error) if matches!(error.code, Code::Cancelled | Code::Timeout) => session.guest.discard(),
            _ => {}
        }
        match session.guest.health() {
            Health::Sound => return,
            Health::Grown => self.say_goodbye().await,
            Health::Gone => {}
        }
        self.process().counters().instances_replaced.add(1);
        if let Err(error) = self.init().await {
            self.fail(&error).await;
        }
    }

    /// Salt's `status.proxy_reconnect`. False if the driver has no `alive`.
    async fn keep_alive(&mut self) -> Result<bool> {
        let cx = self.context("alive", self.device.stop().clone());
        let rebooting = match self.reboot_probe() {
            Some(call) => self.call(&cx, call).await.is_ok_and(|active| active.is_truthy()),
            None => false,
        };
        self.due = self.device.driver().keepalive().map(|interval| Instant::now() + interval);
        if rebooting {
            info!(device = self.device.id(), "The device is rebooting, so its connection is left alone");
            return Ok(true);
        }
        match self.call(&cx, Call::Alive).await {
            Ok(Value::Nil) => {
                self.due = None;
                return Ok(false);
            }
            Ok(alive) if alive.is_truthy() => {}
            Ok(_) => self.reopen("its connection is down").await,
            Err(error) => self.reopen(&error.message).await,
        }
        if self.session.is_some() { Ok(true) } else { Err(self.device.not_ready()) }
    }

    /// The call that asks whether the device is rebooting, if the driver has one.
    fn reboot_probe(&self) -> Option<Call> {
        let export = self.session.as_ref()?.plugin.export(&Kind::Proxy, "get_reboot_active")?;
        let args = export.signature.bind(Default::default()).ok()?;
        Some(Call::Invoke { kind: Kind::Proxy, name: export.signature.name.clone(), args })
    }

    fn plan_keepalive(&mut self) {
        let interval = if self.session.is_some() { self.device.driver().keepalive() } else { None };
        let next = interval.map(|interval| Instant::now() + jitter(interval));
        self.due = next.map(|next| self.due.map_or(next, |due| due.min(next)));
    }

    async fn reopen(&mut self, why: &str) {
        info!(device = self.device.id(), "Reconnecting: {}", self.device.store().scrub(why));
        self.close().await;
        // It may have rebooted into other software.
        self.grains_stale = true;
        _ = self.connect().await;
    }

    /// Opens the device with its current driver, or starts to back off.
    async fn connect(&mut self) -> Result<()> {
        let plugin = self.device.driver().plugin().ok_or_else(|| self.device.not_ready())?;
        // During a retry the state stays, so that jobs keep failing at once with the last cause.
        if !self.backoff.is_retry() {
            self.device.life().set_connecting();
        }
        let mut outcome = self.open(plugin.clone()).await;
        if let Err(error) = &outcome
            && !matches!(error.code, Code::Auth | Code::Cancelled)
            && let Some(fallback) = plugin.fallback()
            && self.open(fallback.clone()).await.is_ok()
        {
            let why = self.device.store().scrub(&error.message);
            self.process().catalog().reject(&plugin, format!("it failed on {}: {why}", self.device.id()));
            self.device.driver().set_plugin(Some(fallback));
            self.refused = Some(plugin);
            outcome = Ok(());
        }
        match &outcome {
            Ok(()) => self.opened().await,
            Err(error) => self.fail(error).await,
        }
        outcome
    }

    async fn open(&mut self, plugin: Arc<Loaded>) -> Result<()> {
        self.close().await;
        self.minion.records().locate().await;
        let mut guest = plugin.code.guest();
        if !plugin.code.manifest().stateless {
            guest.stand()?;
        }
        self.session = Some(Session { guest, plugin, last_call: None });
        let (pad, stop, retry) = (self.pad, self.device.stop().clone(), self.backoff.is_retry());
        let login = pad.logins.admit(self.unannounced.is_some() && !retry, retry, async {
            // A device that only reconnects has just given its memory back.
            if !self.has_been_open {
                capacity::check_memory()?;
            }
            self.init().await
        });
        let outcome =
            stop.run_until_cancelled(login).await.unwrap_or_else(|| Err(Error::cancelled("it was stopped")));
        self.process().counters().logins.add(1);
        if outcome.is_err() {
            self.process().counters().login_failures.add(1);
            self.discard_instance();
            self.close().await;
        }
        outcome
    }

    async fn init(&mut self) -> Result<()> {
        self.init_until(self.device.stop().clone()).await
    }

    async fn init_until(&mut self, cancel: CancellationToken) -> Result<()> {
        let facts = self.device.facts();
        let plugin = &self.session.as_ref().ok_or_else(|| self.device.not_ready())?.plugin;
        check_settings(plugin, &facts)?;
        let cx = self.context("init", cancel);
        let settings = CallHost::new(&cx, plugin, true)?.settings();
        self.call(&cx, Call::Init(settings)).await.map(drop)
    }

    async fn opened(&mut self) {
        self.has_been_open = true;
        if std::mem::take(&mut self.grains_stale) && !self.can_do_without_grains() {
            let cx = self.context("grains", self.device.stop().clone());
            if let Err(error) = self.read_grains(&cx).await {
                let message = self.device.store().scrub(&error.message);
                warn!(device = self.device.id(), "The driver gave no grains: {message}");
            }
            if self.process().is_lasting() {
                // Only asking shows whether there is an `alive`, and so a keepalive entry in the schedule.
                let has_alive = self.call(&cx, Call::Alive).await != Ok(Value::Nil);
                if self.device.driver().set_has_alive(has_alive) {
                    self.minion.agenda().replan();
                }
            }
            if self.session.as_ref().is_some_and(|session| session.guest.health() == Health::Gone)
                && let Err(error) = self.init().await
            {
                return self.fail(&error).await;
            }
        }
        if self.backoff.is_retry() {
            info!(device = self.device.id(), "Connected again");
        }
        self.backoff.reset();
        self.note_up();
        if let Some(session) = &self.session {
            self.process().catalog().prove(&session.plugin);
        }
        if self.minion.agenda().has_calls() {
            // The key that it has shown may hold them, or free them.
            self.minion.records().review_soon();
        }
        self.due = None;
        self.plan_keepalive();
        self.ready();
    }

    fn ready(&mut self) {
        self.device.life().set_ready(None);
        self.announce_once();
    }

    fn announce_once(&mut self) {
        if let Some(attached) = self.unannounced.take() {
            announce(&self.minion, attached);
        }
    }

    /// Nothing serves the device's proxytype. It waits for a plugin, unless it is alone and none can be expected.
    fn wait_for_driver(&self, cause: &str) {
        let (process, life) = (self.process(), self.device.life());
        let is_first = !life.has_reached(Progress::Settled);
        if self.device.is_sole() && is_first && process.is_lasting() && !process.catalog().is_expecting() {
            self.pad.alarm.raise(Fatal::Broken(format!("{cause}. Salt-proxy aborted.")));
            life.set_waiting(cause);
        } else if life.set_waiting(cause) {
            error!(device = self.device.id(), "{cause}");
        }
        self.settle();
    }

    /// The first attempt has failed, if it was not over already. Jobs are answered, and the agenda starts.
    fn settle(&self) {
        self.device.life().advance(Progress::Settled);
        self.minion.agenda().open();
    }

    async fn fail(&mut self, error: &Error) {
        self.close().await;
        if self.device.stop().is_cancelled() {
            return;
        }
        let longest = opt::PROXY_RETRY_MAX.get(&self.device.facts().opts).max(FIRST_RETRY);
        let wait = match error.code {
            Code::Auth => self.backoff.next(FIRST_AUTH_RETRY, LONGEST_AUTH_RETRY.max(longest)),
            _ => self.backoff.next(FIRST_RETRY, longest),
        };
        self.due = if self.process().is_lasting() { Some(Instant::now() + wait) } else { None };
        self.grains_stale = true;
        let news = self.device.life().set_backoff(&error.message);
        let (device, cause) = (self.device.id(), self.device.status().error.unwrap_or_default());
        if news {
            error!(device, "Cannot open the device: {cause}");
        }
        debug!(device, "Trying again in {wait:.1?}");
        self.note_down(&cause);
        self.settle();
    }

    /// Closes before it opens, since devices allow few sessions.
    async fn swap(&mut self, new: Arc<Loaded>) -> Swap {
        let Some(old) = self.device.driver().plugin() else { return Swap::Untested };
        if !self.device.life().state().is_usable() {
            return Swap::Untested;
        }
        self.close().await;
        let contexts = self.device.contexts().clone();
        let Err(error) = self.try_version(new).await else { return Swap::Done };
        *self.device.contexts() = contexts;
        match self.try_version(old).await {
            Ok(()) => Swap::Blamed(self.device.store().scrub(&error.message)),
            Err(error) => {
                self.fail(&error).await;
                Swap::Untested
            }
        }
    }

    async fn try_version(&mut self, plugin: Arc<Loaded>) -> Result<()> {
        self.open(plugin.clone()).await?;
        if !self.call(&self.context("ping", self.device.stop().clone()), Call::Ping).await?.is_truthy() {
            return Err(Error::disconnected("the device did not answer its ping"));
        }
        self.device.driver().set_plugin(Some(plugin));
        self.grains_stale = true;
        self.opened().await;
        Ok(())
    }

    async fn read_grains(&mut self, cx: &Context) -> Result<Map> {
        let grains = self.call(cx, Call::Grains).await?.into_map().unwrap_or_default();
        let grains = self.device.grain_sources().set_from_driver(&grains).await?;
        // At the start, announcing the device does this.
        if self.unannounced.is_none() {
            follow_first_grains_soon(&self.minion);
        }
        Ok(grains)
    }

    /// Calls `shutdown`, if there is still an instance to call it on, and drops the instance.
    async fn say_goodbye(&mut self) {
        if let Some(Session { plugin, guest, .. }) = &self.session
            && guest.health() != Health::Gone
            && !plugin.code.manifest().stateless
        {
            let cx = self.context("shutdown", CancellationToken::new());
            let outcome = timeout(SHUTDOWN_TIME, self.call(&cx, Call::Shutdown)).await;
            if let Err(error) = outcome.unwrap_or_else(|_| Err(Error::timeout("it took too long"))) {
                let message = self.device.store().scrub(&error.message);
                debug!(device = self.device.id(), "The driver's shutdown failed: {message}");
            }
        }
        self.discard_instance();
    }

    fn discard_instance(&mut self) {
        if let Some(session) = &mut self.session {
            session.guest.discard();
        }
    }

    async fn close(&mut self) {
        self.say_goodbye().await;
        if let Some(mut session) = self.session.take() {
            _ = timeout(SHUTDOWN_TIME, session.guest.close()).await;
        }
    }

    async fn call(&mut self, cx: &Context, call: Call) -> Result<Value> {
        let session = self.session.as_mut().ok_or_else(|| self.device.not_ready())?;
        if session.guest.health() == Health::Gone && !matches!(call, Call::Init(_)) {
            return Err(Error::disconnected("the driver's instance ended"));
        }
        let lifecycle = cx.job().is_none() || !matches!(call, Call::Invoke { .. });
        let outcome = session.guest.call(CallHost::new(cx, &session.plugin, lifecycle)?, call).await;
        session.last_call = Some(Instant::now());
        outcome
    }

    /// A context for a call that no job asked for.
    fn context(&self, step: &str, cancel: CancellationToken) -> Context {
        let own = Chain { names: vec![step.to_owned()], in_driver: true, ..Chain::default() };
        Context::new(&self.minion, None, cancel).with_chain(|chain| *chain = own)
    }
}
