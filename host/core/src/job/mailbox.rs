//! The way to the task that owns a device's driver.

use std::sync::Arc;

use proxyhost_types::{Result, Value};
use tokio::sync::{mpsc, oneshot};

use super::context::Context;
use super::running::MAX_JOBS;
use crate::catalog::Loaded;
use crate::device::{Device, State};
use crate::runtime::Call;

pub(crate) enum Request {
    Ping,
    Grains,
    Reconnect,
    /// With the version of the driver that the arguments were bound for.
    Invoke(Arc<Loaded>, Call),
}

pub(crate) enum Order {
    Call { cx: Context, request: Request, reply: oneshot::Sender<Result<Value>> },
    Swap { plugin: Arc<Loaded>, reply: oneshot::Sender<Swap> },
}

/// How trying another version of the driver went.
pub(crate) enum Swap {
    Done,
    /// It failed where the old version then worked.
    Blamed(String),
    /// The device is busy or down, which says nothing about the version.
    Untested,
}

/// The driver's end of a mailbox.
pub(crate) type Orders = mpsc::Receiver<Box<Order>>;

pub(crate) struct Mailbox(mpsc::Sender<Box<Order>>);

impl Mailbox {
    pub(super) fn new() -> (Self, Orders) {
        let (sender, orders) = mpsc::channel(MAX_JOBS);
        (Self(sender), orders)
    }

    /// Queues a request for the driver, unless the device is known to be down.
    pub(super) async fn ask(&self, device: &Device, cx: Context, request: Request) -> Result<Value> {
        if device.facts().is_control() {
            return Ok(matches!(request, Request::Ping).into());
        }
        let is_down = match device.life().state() {
            State::Starting | State::Waiting | State::Stopped => true,
            State::Backoff => !matches!(request, Request::Reconnect),
            State::Connecting | State::Ready | State::Idle => false,
        };
        if is_down {
            return Err(device.not_ready());
        }
        let (reply, answer) = oneshot::channel();
        self.0.send(Box::new(Order::Call { cx, request, reply })).await.map_err(|_| device.not_ready())?;
        answer.await.map_err(|_| device.not_ready())?
    }

    /// Has the device try another version of its driver.
    pub async fn swap(&self, plugin: Arc<Loaded>) -> Swap {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.send(Box::new(Order::Swap { plugin, reply })).await;
        outcome.await.unwrap_or(Swap::Untested)
    }
}
