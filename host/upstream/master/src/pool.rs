//! A few request sockets, shared by all ids and handed out by priority.
//!
//! Each carries one request at a time, because a refusal holds nothing to match it to its request.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use proxyhost_types::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::error::{Fault, Outcome};
use crate::options::Options;
use crate::wire::{Connection, Message, Role};

/// An idle socket answers no heartbeats, and a firewall may have forgotten it.
const MAX_IDLE: Duration = Duration::from_secs(20);
/// A request gets its time once more for each this many bytes, so that a slow link still carries a large one.
const BYTES_PER_TIMEOUT: usize = 8 << 20;

/// Who goes first when all sockets are busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Answers to `saltutil.find_job`, and the sign-in that a job waits for.
    Urgent,
    /// Returns and events.
    Return,
    /// Pillar, files, first sign-ins and the rest.
    Normal,
    /// Retries and refreshes that nobody waits for.
    Background,
}

impl Priority {
    const ALL: [Self; 4] = [Self::Urgent, Self::Return, Self::Normal, Self::Background];

    fn is_slow(self) -> bool {
        self >= Self::Normal
    }
}

/// Counts out turns. One is always kept from slow requests, so a return never waits behind pillars.
struct Turns {
    free: usize,
    free_for_slow: usize,
    waiting: [VecDeque<oneshot::Sender<Turn>>; 4],
}

struct Turn {
    turns: Arc<Mutex<Turns>>,
    priority: Priority,
}

impl Turns {
    fn claim(&mut self, priority: Priority) -> bool {
        let slow = usize::from(priority.is_slow());
        let possible = self.free > 0 && self.free_for_slow >= slow;
        if possible {
            self.free -= 1;
            self.free_for_slow -= slow;
        }
        possible
    }

    async fn wait(turns: &Arc<Mutex<Self>>, priority: Priority) -> Option<Turn> {
        let granted = {
            let mut state = turns.lock();
            if state.claim(priority) {
                return Some(Turn { turns: turns.clone(), priority });
            }
            let (sender, granted) = oneshot::channel();
            state.waiting[priority as usize].push_back(sender);
            granted
        };
        granted.await.ok()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.turns.lock();
        state.free += 1;
        state.free_for_slow += usize::from(self.priority.is_slow());
        for priority in Priority::ALL {
            let line = priority as usize;
            while state.waiting[line].pop_front_if(|sender| sender.is_closed()).is_some() {}
            if !state.waiting[line].is_empty() && state.claim(priority) {
                let next = state.waiting[line].pop_front();
                drop(state);
                // If the waiter has just gone, the turn is dropped and so passed on.
                if let Some(next) = next {
                    _ = next.send(Turn { turns: self.turns.clone(), priority });
                }
                return;
            }
        }
    }
}

pub(crate) struct Pool {
    options: Arc<Options>,
    pub address: SocketAddr,
    turns: Arc<Mutex<Turns>>,
    /// Lets each id have only a few ordinary requests in line or in flight, so that the line goes round the ids.
    shares: proxyhost_fair::Pool,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    /// Connects to the first of `addresses` that answers, and keeps to that one.
    pub async fn open(options: &Arc<Options>, addresses: Vec<SocketAddr>) -> Outcome<Self> {
        let mut first_fault = None;
        for address in addresses {
            match Connection::open(options, address, Role::Requests).await {
                Ok(connection) => {
                    let (turns, idle) = (turns(options.request_sockets), Mutex::new(vec![connection]));
                    let shares = proxyhost_fair::Pool::new(usize::MAX, options.request_sockets / 2);
                    return Ok(Self { options: options.clone(), address, turns, shares, idle });
                }
                Err(fault) => _ = first_fault.get_or_insert(fault),
            }
        }
        Err(first_fault.unwrap_or_else(|| Fault::Away("the name has no address".into())))
    }

    /// Sends a request and gives the reply. `build` runs only once a socket is free, so that a request's
    /// time stamp is fresh and a long line of waiters holds no ciphertext.
    pub async fn exchange(
        &self,
        id: &str,
        priority: Priority,
        build: impl Future<Output = Outcome<Vec<u8>>>,
    ) -> Outcome<Value> {
        let _share = if priority == Priority::Normal { Some(self.shares.take(id).await) } else { None };
        let _turn = Turns::wait(&self.turns, priority).await;
        let request = build.await?;
        let exchange = async {
            let mut connection = match self.reuse() {
                Some(connection) => connection,
                None => Box::pin(Connection::open(&self.options, self.address, Role::Requests)).await?,
            };
            connection.send(&request).await?;
            let reply = connection.receive().await.and_then(Message::unpack)?;
            connection.trim();
            self.idle.lock().push(connection);
            Ok(reply)
        };
        let periods = u32::try_from(1 + request.len() / BYTES_PER_TIMEOUT).unwrap_or(u32::MAX);
        let limit = self.options.request_timeout.saturating_mul(periods);
        let late = |_| Err(Fault::Away(format!("no answer within {} s", limit.as_secs_f64())));
        timeout(limit, exchange).await.unwrap_or_else(late)
    }

    fn reuse(&self) -> Option<Connection> {
        loop {
            let mut connection = self.idle.lock().pop()?;
            // Anything to read but a heartbeat means that the master has closed it.
            if connection.heard.elapsed() < MAX_IDLE && connection.receive().now_or_never().is_none() {
                return Some(connection);
            }
        }
    }
}

fn turns(count: usize) -> Arc<Mutex<Turns>> {
    Arc::new(Mutex::new(Turns { free: count, free_for_slow: count - 1, waiting: Default::default() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_requests_leave_a_socket_free_and_urgent_ones_go_first() {
        let turns = turns(2);
        let wait = |priority| {
            let mut waiter = Box::pin(Turns::wait(&turns, priority));
            assert!((&mut waiter).now_or_never().is_none());
            waiter
        };
        let _pillar = Turns::wait(&turns, Priority::Normal).now_or_never().unwrap();
        let mut second_pillar = wait(Priority::Normal);
        let first_return = Turns::wait(&turns, Priority::Return).now_or_never().unwrap();
        let mut second_return = wait(Priority::Return);
        drop(wait(Priority::Urgent));
        let find_job = wait(Priority::Urgent);
        drop(first_return);
        assert!((&mut second_return).now_or_never().is_none());
        drop(find_job.now_or_never().unwrap());
        drop(second_return.now_or_never().unwrap());
        assert!((&mut second_pillar).now_or_never().is_none());
    }
}
