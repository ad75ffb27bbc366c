//! The thread that starts the threads of every crew.
//!
//! Starting a thread waits for the kernel's lock on the process's mappings, which a thread of low priority may hold
//! while it is not running. The runtime's threads must not wait for that. A thread also inherits the priority of the
//! one that starts it, and this one keeps the usual priority.

use std::io;

use proxyhost_os::thread;
use tokio::sync::{OnceCell, mpsc, oneshot};

use crate::watch;

const STACK_BYTES: usize = 256 << 10;
const MOST_WAITING: usize = 32;

struct Order {
    name: &'static str,
    stack_bytes: usize,
    work: Box<dyn FnOnce() + Send>,
    started: oneshot::Sender<io::Result<()>>,
}

pub(crate) async fn start(
    name: &'static str,
    stack_bytes: usize,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    static ORDERS: OnceCell<mpsc::Sender<Order>> = OnceCell::const_new();
    watch::ensure_running()?;
    let orders = ORDERS.get_or_try_init(async || open()).await?;
    let (started, outcome) = oneshot::channel();
    // An order that is not taken is dropped, and its outcome says so.
    _ = orders.send(Order { name, stack_bytes, work: Box::new(work), started }).await;
    outcome.await.map_err(io::Error::other)?
}

fn open() -> io::Result<mpsc::Sender<Order>> {
    let (sender, mut orders) = mpsc::channel(MOST_WAITING);
    thread::spawn("starter", STACK_BYTES, move || {
        while let Some(Order { name, stack_bytes, work, started }) = orders.blocking_recv() {
            _ = started.send(thread::spawn(name, stack_bytes, work));
        }
    })?;
    Ok(sender)
}
