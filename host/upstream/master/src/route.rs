//! The way to one master: the present contact with it, or why there is none.

use std::sync::Arc;

use tokio::sync::watch;

use crate::contact::Contact;
use crate::error::Fault;
use crate::master::Master;

#[derive(Clone)]
pub(crate) enum State {
    Trying,
    /// Another master of a failover list is in use.
    Standby,
    Away(Fault),
    Open(Arc<Contact>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MasterHealth {
    pub name: String,
    /// True while its jobs can arrive.
    pub connected: bool,
    /// How often it has become connected since the start.
    pub connections: u64,
    /// Why it is not connected; `None` also for a failover master that has not been needed.
    pub problem: Option<String>,
}

pub(crate) struct Route {
    master: Arc<Master>,
    state: watch::Sender<State>,
}

impl Route {
    pub fn new(master: Arc<Master>) -> Self {
        Self { master, state: watch::Sender::new(State::Trying) }
    }

    pub fn master(&self) -> &Arc<Master> {
        &self.master
    }

    pub fn states(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// The contact, once jobs can come through it.
    pub fn connected(&self) -> Option<Arc<Contact>> {
        match &*self.state.borrow() {
            State::Open(contact) if contact.is_subscribed() => Some(contact.clone()),
            _ => None,
        }
    }

    pub fn is_untried(&self) -> bool {
        matches!(*self.state.borrow(), State::Trying)
    }

    pub fn set_open(&self, contact: Arc<Contact>) {
        self.state.send_replace(State::Open(contact));
    }

    pub fn set_standby(&self) {
        self.state.send_replace(State::Standby);
    }

    pub fn set_away(&self, fault: Fault) {
        self.master.report(&fault);
        self.master.set_problem(&fault);
        // Each change wakes a task for every id.
        self.state.send_if_modified(|state| {
            let same = matches!(state, State::Away(old) if *old == fault);
            *state = State::Away(fault);
            !same
        });
    }

    pub fn health(&self) -> MasterHealth {
        MasterHealth {
            name: self.master.name().to_owned(),
            connected: self.connected().is_some(),
            connections: self.master.connections(),
            problem: self.master.problem(),
        }
    }
}
