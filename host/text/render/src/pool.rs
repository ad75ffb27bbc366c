//! The threads that render, and their way back to the async world.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use proxyhost_fair::{Crew, idle_while_pending};
use proxyhost_format::logins::PillarReader;
use proxyhost_types::{Error, Map, Result};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::Host;
use crate::seats::{self, Seat};

/// Address space only: a thread's memory is the part that it has touched.
pub const STACK_BYTES: usize = 64 << 20;

/// Files come quickly, and to all the renders of a job at once. If those made way, each would get a thread.
const FILE_GRACE: Duration = Duration::from_secs(1);

static THREADS: LazyLock<Crew> = LazyLock::new(|| Crew::new("render", STACK_BYTES));

/// What a render waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    Function,
    File,
    /// The parsing that another render does. That is as good as computing, and the seats bound the texts that are held.
    Parser,
}

/// The host, as a rendering thread sees it.
pub struct Link {
    pub host: Arc<dyn Host>,
    pub opts: Map,
    pub stop: CancellationToken,
    runtime: Handle,
    seat: Seat,
    pub pillar: Option<Arc<PillarReader>>,
}

impl Link {
    /// Blocks this thread on `work`, which is dropped if the render is stopped or `patience` runs out.
    pub fn wait<T>(
        &self,
        awaited: Awaited,
        patience: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let grace = async {
            match awaited {
                Awaited::Function => {}
                Awaited::File => tokio::time::sleep(FILE_GRACE).await,
                Awaited::Parser => std::future::pending().await,
            }
        };
        let work = self.seat.lend_during(self.host.owner(), grace, work);
        let work = self.stop.run_until_cancelled(tokio::time::timeout(patience, work));
        match self.runtime.block_on(idle_while_pending(work)) {
            Some(Ok(result)) => result,
            Some(Err(_)) => Err(Error::timeout("rendering has waited too long for the functions it calls")),
            None => Err(Error::cancelled("rendering was stopped")),
        }
    }
}

pub async fn run<T: Send + 'static>(
    host: Arc<dyn Host>,
    work: impl FnOnce(&Link) -> Result<T> + Send + 'static,
) -> Result<T> {
    host.ready().await?;
    let (ticket, seat) = seats::admit(host.owner(), host.lane()).await?;
    let pillar = host.is_pillar().then(Arc::default);
    let (stop, runtime) = (CancellationToken::new(), Handle::current());
    let _stop_when_dropped = stop.clone().drop_guard();
    let link = Link { opts: host.opts(), host: host.clone(), pillar, stop, runtime, seat };
    let render = move || {
        seats::mark_thread();
        work(&link).inspect_err(|error| link.host.failed(error))
    };
    THREADS.run(host.owner(), ticket, render).await?
}
