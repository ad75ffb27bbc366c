//! What the devices of one job would all ask the master, asked once.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use proxyhost_core::Context;
use proxyhost_types::{Map, Result};
use tokio::sync::OnceCell;

/// By jid, for as long as some device is in its run.
static JOBS: LazyLock<Mutex<HashMap<String, Weak<Shared>>>> = LazyLock::new(Mutex::default);

type Names = Arc<[String]>;

#[derive(Default)]
pub struct Shared {
    master_opts: OnceCell<Map>,
    names: Mutex<HashMap<String, Arc<OnceCell<Names>>>>,
}

impl Shared {
    pub fn of(cx: &Context) -> Arc<Self> {
        let Some(job) = cx.job() else { return Arc::default() };
        let mut jobs = JOBS.lock();
        jobs.get(&job.jid).and_then(Weak::upgrade).unwrap_or_else(|| {
            jobs.retain(|_, shared| shared.strong_count() > 0);
            let shared = Arc::default();
            jobs.insert(job.jid.clone(), Arc::downgrade(&shared));
            shared
        })
    }

    /// The master's say in how states are compiled. Empty with no master.
    pub async fn master_opts(&self, cx: &Context) -> Result<&Map> {
        self.master_opts.get_or_try_init(|| cx.upstream().state_options(cx.id())).await
    }

    /// The dotted name of every SLS file in an environment, sorted.
    pub async fn sls_names(&self, cx: &Context, saltenv: &str) -> Result<Names> {
        let cell = self.names.lock().entry(saltenv.into()).or_default().clone();
        let list = async || {
            let paths = cx.upstream().file_list(cx.id(), saltenv, "").await?;
            let stems =
                paths.iter().filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
            Ok(stems.map(|stem| stem.replace('/', ".")).collect::<BTreeSet<_>>().into_iter().collect())
        };
        cell.get_or_try_init(list).await.cloned()
    }
}
