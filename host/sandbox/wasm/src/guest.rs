//! A plugin's place on one device: its connections, and the instance that is using them.

use std::sync::Arc;

use crate::environment::OnDevice;
use async_trait::async_trait;
use parking_lot::Mutex;
use proxyhost_core::{Call, Health, Host};
use proxyhost_net::{Connections, Witness};
use proxyhost_types::{Kind, Manifest, Map, Result, Value};

use crate::imports::unpack;
use crate::instance::{Answer, Instance, settings};
use crate::limits::supervise;
use crate::log::Log;
use crate::transport::Transports;
use crate::{Environment, Plugin};

/// A longer reply is decoded off the async threads.
const QUICK_REPLY: usize = 256 << 10;

pub struct Guest {
    plugin: Plugin,
    instance: Option<Box<Instance>>,
    /// Whether the instance has been through `init`.
    driving: bool,
    /// With the limit on replies that they were made for.
    connections: Option<(Connections, usize)>,
    stand_in: Option<Arc<dyn Transports>>,
    log: Arc<Mutex<Log>>,
}

impl Guest {
    /// With a `stand_in`, the guest talks to that and never to the network.
    pub fn new(plugin: Plugin, stand_in: Option<Arc<dyn Transports>>) -> Self {
        Self { plugin, instance: None, driving: false, connections: None, stand_in, log: Arc::default() }
    }

    /// [`proxyhost_core::Guest::call`], in any environment.
    pub async fn run(&mut self, env: Arc<dyn Environment>, call: Call) -> Result<Value> {
        // A withheld grain keeps its place among the others.
        let is_return = matches!(&call, Call::Invoke { kind, .. } if *kind != Kind::Grains);
        let outcome = self.answer(env.clone(), call).await;
        env.conclude(outcome, is_return)
    }

    async fn answer(&mut self, env: Arc<dyn Environment>, call: Call) -> Result<Value> {
        let (code, wants_map) = (self.plugin.code.clone(), matches!(call, Call::Grains));
        let packed = match supervise(self.attempt(&env, call), &code.ticker, &*env).await? {
            Answer::Plain(value) => return Ok(value),
            Answer::Packed(packed) => packed,
        };
        let (quick, caller) = (packed.len() <= QUICK_REPLY, env.clone());
        let read =
            move || if wants_map { unpack(&packed, &*env).map(Value::Map) } else { unpack(&packed, &*env) };
        if quick { read() } else { proxyhost_fair::compute(caller.owner(), read).await? }
    }

    /// The instance is put back only after a call that ended by itself, without a trap.
    async fn attempt(&mut self, env: &Arc<dyn Environment>, call: Call) -> Result<Answer> {
        let reply_limit = env.limits().reply;
        let outdated = self.connections.take_if(|(_, limit)| *limit != reply_limit).is_some();
        let mut instance = match self.instance.take() {
            Some(instance) if !outdated && !instance.has_other_grants(&**env) => instance,
            old => {
                // A changed grant takes effect at once, so the driver starts again beneath this call.
                let restart = old.is_some() && self.driving && !matches!(call, Call::Init(_));
                drop(old);
                let init = if restart { Some(settings(&**env)) } else { None };
                Box::pin(self.start(env, init)).await?
            }
        };
        self.driving |= matches!(call, Call::Init(_));
        let answer = instance.call(env, call).await?;
        self.instance = Some(instance);
        answer
    }

    async fn start(&mut self, env: &Arc<dyn Environment>, init: Option<Map>) -> Result<Box<Instance>> {
        let transports = self.stand_in.clone().or_else(|| self.connect(&**env));
        let mut instance = Instance::new(&self.plugin.code, env, transports, self.log.clone()).await?;
        self.driving = init.is_some();
        if let Some(config) = init {
            instance.call(env, Call::Init(config)).await??;
        }
        Ok(Box::new(instance))
    }

    fn connect(&mut self, env: &dyn Environment) -> Option<Arc<dyn Transports>> {
        let network = self.plugin.network.as_ref()?;
        let pool = self.connections.get_or_insert_with(|| {
            let witness = env.peer().map(|peer| Witness::new(move |protocol, key| peer.shows(protocol, key)));
            let limit = env.limits().reply;
            (Connections::for_plugin(network.clone(), limit, &env.remedy("reply_mb"), witness), limit)
        });
        Some(Arc::new(pool.0.clone()))
    }
}

impl proxyhost_core::Plugin for Plugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn is_driver(&self) -> bool {
        self.code.lifecycle.is_some()
    }

    fn guest(&self) -> Box<dyn proxyhost_core::Guest> {
        Box::new(Guest::new(self.clone(), None))
    }
}

#[async_trait]
impl proxyhost_core::Guest for Guest {
    async fn call(&mut self, host: Arc<dyn Host>, call: Call) -> Result<Value> {
        self.run(Arc::new(OnDevice(host)), call).await
    }

    fn health(&self) -> Health {
        match &self.instance {
            None => Health::Gone,
            Some(instance) if instance.has_grown() => Health::Grown,
            Some(_) => Health::Sound,
        }
    }

    fn discard(&mut self) {
        self.instance = None;
    }

    async fn close(&mut self) {
        self.instance = None;
        if let Some((connections, _)) = self.connections.take() {
            connections.close().await;
        }
    }
}
