//! A plugin's place on one device: its connections, and the instance that is using them.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::{Either, ready};
use parking_lot::Mutex;
use proxyhost_core::{Call, Health, Host};
use proxyhost_net::{Connections, Witness};
use proxyhost_types::{Kind, Manifest, Result, Value};

use crate::environment::OnDevice;
use crate::imports::unpack;
use crate::instance::{Answer, Instance, settings};
use crate::log::Log;
use crate::room::{ROOM, Standing};
use crate::supervise::supervise;
use crate::transport::Transports;
use crate::{Environment, Plugin};

/// A longer reply is decoded off the async threads.
const QUICK_REPLY: usize = 256 << 10;

pub struct Guest {
    plugin: Plugin,
    instance: Option<Box<Instance>>,
    /// Whether the instance has been through `init`.
    driving: bool,
    /// Whether the instance was dropped only because it was idle.
    resting: bool,
    standing: Option<Standing>,
    /// With the limit on replies that they were made for.
    connections: Option<(Connections, usize)>,
    stand_in: Option<Arc<dyn Transports>>,
    log: Arc<Mutex<Log>>,
}

impl Guest {
    /// With a `stand_in`, the guest talks to that and never to the network.
    pub fn new(plugin: Plugin, stand_in: Option<Arc<dyn Transports>>) -> Self {
        Self {
            plugin,
            instance: None,
            driving: false,
            resting: false,
            standing: None,
            connections: None,
            stand_in,
            log: Arc::default(),
        }
    }

    pub(crate) fn plugin(&self) -> &Plugin {
        &self.plugin
    }

    /// [`proxyhost_core::Guest::call`], in any environment.
    pub async fn run(&mut self, env: Arc<dyn Environment>, call: Call) -> Result<Value> {
        // A withheld grain keeps its place among the others.
        let is_return = matches!(&call, Call::Invoke { kind, .. } if *kind != Kind::Grains);
        let outcome = self.answer(env.clone(), call).await;
        env.conclude(outcome, is_return)
    }

    async fn answer(&mut self, env: Arc<dyn Environment>, call: Call) -> Result<Value> {
        let wants_map = matches!(call, Call::Grains);
        let packed = match self.attempt(&env, call).await? {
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
        let was_running = std::mem::take(&mut self.resting) || self.instance.is_some();
        let is_init = matches!(call, Call::Init(_));
        let usable = self.instance.take().filter(|instance| !outdated && !instance.has_other_grants(&**env));
        let instance = match usable {
            Some(instance) => Either::Left(ready(Ok(instance))),
            None => {
                // After a rest or a change of its grant, the driver starts again beneath this call.
                self.driving &= was_running && !is_init;
                Either::Right(Box::pin(self.start(env, self.driving)))
            }
        };
        self.driving |= is_init;
        let inside = env.clone();
        let calling = async move {
            let mut instance = instance.await?;
            let answer = instance.call(&inside, call).await?;
            Ok((instance, answer))
        };
        let (instance, answer) = supervise(calling, &self.plugin.code.ticker, &**env).await?;
        self.instance = Some(instance);
        answer
    }

    /// A new instance. One that `restarts` has been through `init`, on the connections as they stand.
    fn start(
        &mut self,
        env: &Arc<dyn Environment>,
        restarts: bool,
    ) -> impl Future<Output = Result<Box<Instance>>> + use<> {
        let transports = self.stand_in.clone().or_else(|| self.connect(&**env));
        let connections = self.connections.as_ref().map(|(connections, _)| connections.clone());
        let (code, env, log) = (self.plugin.code.clone(), env.clone(), self.log.clone());
        async move {
            let mut instance = Instance::new(&code, &env, transports, log).await?;
            if restarts {
                let _resuming = connections.map(Connections::resume);
                instance.call(&env, Call::Init(settings(&*env))).await??;
            }
            Ok(Box::new(instance))
        }
    }

    /// Leaves the guest as if it were new, but for its instance. False if that is not fit for another call.
    pub(crate) async fn renew(&mut self) -> bool {
        if let Some((connections, _)) = &self.connections {
            connections.close().await;
        }
        *self.log.lock() = Log::default();
        self.instance.as_ref().is_some_and(|instance| !instance.has_grown() && !instance.has_folders())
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
            None if self.resting => Health::Sound,
            None => Health::Gone,
            Some(instance) if instance.has_grown() => Health::Grown,
            Some(_) => Health::Sound,
        }
    }

    async fn admit(&mut self) -> Result<Box<dyn Send + Sync>> {
        Ok(Box::new(ROOM.admit(self.plugin.code.places).await?))
    }

    fn stand(&mut self) -> Result<()> {
        self.standing = Some(ROOM.stand(self.plugin.code.places)?);
        Ok(())
    }

    fn rest(&mut self) {
        self.resting |= self.instance.take().is_some();
    }

    fn discard(&mut self) {
        (self.instance, self.resting) = (None, false);
    }

    async fn close(&mut self) {
        self.discard();
        if let Some((connections, _)) = self.connections.take() {
            connections.close().await;
        }
    }
}
