//! One instance of a plugin, and calls into its exports.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use proxyhost_core::Call;
use proxyhost_types::{Error, Map, Result, Value, msgpack};
use wasmtime::component::ResourceTable;
use wasmtime::{Store, UpdateDeadline};

use crate::Environment;
use crate::bindings::{Reply, functions, lifecycle};
use crate::code::Code;
use crate::environment::Nowhere;
use crate::imports::wasi::Wasi;
use crate::imports::{State, unpack};
use crate::limits::{Memory, explain};
use crate::log::Log;
use crate::room::{Place, ROOM};
use crate::supervise::supervise;
use crate::transport::Transports;

/// An instance that has grown by more than this since `init`, and by half, is worth replacing.
const TOLERATED_GROWTH: usize = 512 << 10;
/// Room for the names and options that travel beside a value of the largest size.
const ENVELOPE: usize = 64 << 10;

/// Held between calls in place of the job's environment, which would keep the job from ending.
static IDLE: LazyLock<Arc<dyn Environment>> = LazyLock::new(|| Arc::new(Nowhere));

pub struct Instance {
    store: Store<State>,
    functions: functions::Guest,
    lifecycle: Option<lifecycle::Guest>,
    memory_after_init: usize,
    granted_paths: Box<[String]>,
    /// Last, so that it is given back once the store is gone.
    _place: Place,
}

/// What an export gave. A packed value is not yet checked.
pub enum Answer {
    Plain(Value),
    Packed(Vec<u8>),
}

impl Instance {
    pub async fn new(
        code: &Code,
        env: &Arc<dyn Environment>,
        transports: Option<Arc<dyn Transports>>,
        log: Arc<Mutex<Log>>,
    ) -> Result<Self> {
        let place = ROOM.enter(code.places).await?;
        let wasi = if code.uses_wasi { Some(Box::new(Wasi::new(env, &log)?)) } else { None };
        let (table, memory) = (ResourceTable::new(), Memory::default());
        let state = State { env: env.clone(), transports, log, table, memory, panic: None, wasi };
        let mut store = Store::new(code.pre.engine(), state);
        store.limiter(|state| &mut state.memory);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        enter(&mut store, env);
        let exports = async {
            let instance = code.pre.instantiate_async(&mut store).await?;
            let lifecycle =
                code.lifecycle.as_ref().map(|found| found.load(&mut store, &instance)).transpose()?;
            Ok((code.functions.load(&mut store, &instance)?, lifecycle))
        }
        .await;
        let (functions, lifecycle) = leave(&mut store, exports)?;
        let granted_paths = env.granted_paths().into();
        let memory_after_init = store.data().memory.used;
        Ok(Self { store, functions, lifecycle, memory_after_init, granted_paths, _place: place })
    }

    async fn describe(&mut self, env: &Arc<dyn Environment>) -> Result<Vec<u8>> {
        enter(&mut self.store, env);
        let packed = self.functions.call_describe(&mut self.store).await;
        leave(&mut self.store, packed)
    }

    /// The outer error is a trap, after which the instance is of no use.
    pub async fn call(&mut self, env: &Arc<dyn Environment>, call: Call) -> Result<Result<Answer>> {
        let is_init = matches!(call, Call::Init(_));
        enter(&mut self.store, env);
        let outcome = self.export(call).await;
        if is_init {
            self.memory_after_init = self.store.data().memory.used;
        }
        Ok(leave(&mut self.store, outcome)?.map_err(Error::from))
    }

    async fn export(&mut self, call: Call) -> wasmtime::Result<Reply<Answer>> {
        fn plain(value: impl Into<Value>) -> Answer {
            Answer::Plain(value.into())
        }
        let store = &mut self.store;
        Ok(match (call, &self.lifecycle) {
            (Call::Invoke { kind, name, args }, _) => {
                let args = msgpack::encode_map(&args);
                self.functions.call_invoke(store, kind.as_str(), &name, &args).await?.map(Answer::Packed)
            }
            (_, None) => Err(Error::unavailable("the plugin is not a driver").into()),
            (Call::Init(config), Some(driver)) => {
                driver.call_init(store, &msgpack::encode_map(&config)).await?.map(plain)
            }
            (Call::Alive, Some(driver)) => Ok(plain(driver.call_alive(store).await?)),
            (Call::Ping, Some(driver)) => driver.call_ping(store).await?.map(plain),
            (Call::Grains, Some(driver)) => driver.call_grains(store).await?.map(Answer::Packed),
            (Call::Shutdown, Some(driver)) => driver.call_shutdown(store).await?.map(plain),
        })
    }

    pub fn has_grown(&self) -> bool {
        let start = self.memory_after_init;
        self.store.data().memory.used > start + TOLERATED_GROWTH.max(start / 2)
    }

    /// Whether it may hold files open.
    pub fn has_folders(&self) -> bool {
        self.store.data().wasi.as_ref().is_some_and(|wasi| !wasi.folders.is_empty())
    }

    /// Whether the grant has changed since it began, in what it keeps: WASI's folders, and the settings it was shown.
    pub fn has_other_grants(&self, env: &dyn Environment) -> bool {
        *self.granted_paths != env.granted_paths()
            || self.store.data().wasi.as_ref().is_some_and(|wasi| wasi.folders != env.folders())
    }
}

fn enter(store: &mut Store<State>, env: &Arc<dyn Environment>) {
    let limits = env.limits();
    store.set_epoch_deadline(1);
    store.set_hostcall_fuel(limits.reply.saturating_add(ENVELOPE));
    let state = store.data_mut();
    (state.env, state.memory.allowed) = (env.clone(), limits.memory);
    state.table.set_max_capacity(limits.handles);
    state.log.lock().begin_call();
    if let Some(wasi) = &state.wasi {
        wasi.begin_call(env);
    }
}

fn leave<T>(store: &mut Store<State>, outcome: wasmtime::Result<T>) -> Result<T> {
    let state = store.data_mut();
    let (env, panic) = (std::mem::replace(&mut state.env, IDLE.clone()), state.panic.take());
    outcome.map_err(|trap| explain(&trap, panic, &*env))
}

/// Asks a plugin for its manifest, in an instance that serves nothing else.
pub async fn describe(code: &Arc<Code>, env: Arc<dyn Environment>) -> Result<Map> {
    let asking = {
        let (code, env) = (code.clone(), env.clone());
        async move { Instance::new(&code, &env, None, Arc::default()).await?.describe(&env).await }
    };
    unpack(&supervise(asking, &code.ticker, &*env).await?, &*env)
}

/// The settings that a driver's `init` gets.
pub fn settings(env: &dyn Environment) -> Map {
    env.lookup(crate::Tree::Opts, &["proxy".into()]).and_then(Value::into_map).unwrap_or_default()
}
