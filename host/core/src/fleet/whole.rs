//! All the devices of one process, and what they share.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_options as opt;
use proxyhost_types::Map;
use tokio::sync::watch;
use tokio::time::timeout;
use tracing::warn;

use super::clock;
use super::dispatch::Dispatcher;
use super::driver::UNDO_TIME;
use super::fatal::{Alarm, Fatal};
use super::logins::Logins;
use super::members::Members;
use super::rollout::Rollout;
use super::roster::Roster;
use super::startup::Launchpad;
use super::sync::Syncer;
use crate::catalog::{Catalog, Reconciler};
use crate::deferred::{Archive, Undos};
use crate::job::{Builtin, Builtins, Minion, Process};
use crate::runtime::Runtime;
use crate::upstream::Upstream;

/// How long drivers and returns get to finish at the end, apart from undoing changes.
const STOP_TIME: Duration = Duration::from_secs(30);

/// What a fleet is made of.
pub struct Setup {
    /// From [`crate::opts::resolve`].
    pub opts: Map,
    pub upstream: Arc<dyn Upstream>,
    pub runtime: Arc<dyn Runtime>,
    /// The stems and bytes of the plugins inside the binary.
    pub bundled: &'static [(&'static str, &'static [u8])],
    pub builtins: Vec<Builtin>,
    /// The built-in functions of kind `state`.
    pub states: Vec<Builtin>,
    /// False for a single command, which neither retries devices nor watches plugins.
    pub lasting: bool,
}

pub struct Fleet {
    process: Arc<Process>,
    members: Arc<Members>,
    roster: Arc<Roster>,
    dispatcher: Arc<Dispatcher>,
    pad: Arc<Launchpad>,
}

impl Fleet {
    /// An empty fleet, with its plugins loaded.
    pub async fn new(setup: Setup) -> anyhow::Result<Arc<Self>> {
        let Setup { opts, upstream, runtime, bundled, builtins, states, lasting } = setup;
        if lasting {
            warn_of_idle_options(&opts);
        }
        let catalog = Arc::new(Catalog::new(&opts, runtime.clone(), bundled)?);
        let room_for_instances = runtime.room_for_instances();
        let (builtins, archive) = (Builtins::new(builtins, states), Archive::new(&opts, runtime, lasting));
        let logins = Logins::new(opt::PROXY_MAX_LOGINS.get(&opts), opt::PROXY_LOGIN_PATIENCE.get(&opts));
        let process = Arc::new(Process::new(opts, lasting, upstream, builtins, catalog.clone(), archive));
        let members = Arc::new(Members::default());

        let users = Arc::new(Rollout::new(process.clone(), members.clone()));
        let reconciler = Arc::new(Reconciler::new(catalog, users, process.opts(), lasting)?);
        let syncer = Syncer::new(process.clone(), members.clone(), reconciler.clone());
        let pad = Arc::new(Launchpad {
            syncer,
            logins,
            alarm: Alarm::default(),
            members: members.clone(),
            room_for_instances,
        });
        let roster = Arc::new(Roster::new(process.clone(), members.clone(), pad.clone()));
        process.set_owner(Arc::<Roster>::downgrade(&roster));

        reconciler.take_first_look().await?;
        reconciler.reconcile().await;
        if lasting {
            tokio::spawn(reconciler.watch());
            tokio::spawn(clock::keep_time(process.clone(), members.clone()));
            tokio::spawn(clock::watch_calls(process.clone(), members.clone()));
        }
        let dispatcher = Arc::new(Dispatcher::new(process.clone(), members.clone()));
        Ok(Arc::new(Self { process, members, roster, dispatcher, pad }))
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    pub fn dispatcher(&self) -> &Arc<Dispatcher> {
        &self.dispatcher
    }

    pub fn minion(&self, id: &str) -> Option<Arc<Minion>> {
        self.members.get(id)
    }

    /// In the order in which they were listed.
    pub fn minions(&self) -> Vec<Arc<Minion>> {
        self.members.all()
    }

    /// `proxyhost status`: each id with its [`Device::report`](crate::Device::report).
    pub fn report(&self) -> Map {
        self.minions().iter().map(|minion| (minion.id(), minion.device().report())).collect()
    }

    /// `proxyhost plugin list`: a row for each plugin, and for each file that is not in use.
    pub fn plugin_report(&self) -> Vec<Map> {
        let drivers: Vec<_> =
            self.minions().iter().filter_map(|minion| minion.device().driver().plugin()).collect();
        self.process.catalog().report(&drivers)
    }

    pub fn undos(&self) -> watch::Receiver<Undos> {
        self.process.archive().undos()
    }

    /// Ends when something has happened that ends the process.
    pub async fn fatal(&self) -> Fatal {
        self.pad.alarm.raised().await
    }

    /// Takes no new jobs, gives running ones `grace` to end, and shuts every driver down.
    /// A job that is cut short says so in its return, and a change that it had guarded is undone.
    pub async fn shutdown(&self, grace: Duration) {
        let tasks = self.process.tasks();
        tasks.close();
        if timeout(grace, tasks.wait()).await.is_err() && !grace.is_zero() {
            warn!("Ending {} jobs that are still running after {grace:?}", tasks.len());
        }
        let minions = self.minions();
        self.roster.stop_all();
        let stopped = async || {
            for minion in &minions {
                minion.device().life().stopped().await;
            }
            tasks.wait().await;
        };
        if timeout(STOP_TIME, stopped()).await.is_ok() {
            return;
        }
        if !self.undos().borrow().is_idle() {
            warn!("Waiting for changes that were cut short to be undone");
            _ = timeout(UNDO_TIME, self.undos().wait_for(Undos::is_idle)).await;
            if timeout(STOP_TIME, stopped()).await.is_ok() {
                return;
            }
        }
        warn!("Some drivers or returns did not finish in time");
    }
}

fn warn_of_idle_options(opts: &Map) {
    for (key, value) in opts {
        if let Some(remedy) = opt::no_effect(&key.to_string(), value) {
            warn!("The option {key} has no effect. {remedy}");
        }
    }
}
