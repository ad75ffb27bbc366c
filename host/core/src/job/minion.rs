//! A device as it takes jobs.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use proxyhost_types::{Map, Result, Value};

use super::context::Context;
use super::mailbox::{Mailbox, Orders};
use super::process::Process;
use super::running::Running;
use crate::agenda::Agenda;
use crate::deferred::Records;
use crate::device::{Device, PillarQuery, PillarSource};

/// One device, with its jobs, its agenda, its deferred records and the way to its driver.
pub struct Minion {
    process: Arc<Process>,
    device: Arc<Device>,
    agenda: Arc<Agenda>,
    records: Arc<Records>,
    running: Arc<Running>,
    mailbox: Mailbox,
}

impl Minion {
    pub(crate) fn new(process: Arc<Process>, device: Device) -> (Arc<Self>, Orders) {
        let (device, (mailbox, orders)) = (Arc::new(device), Mailbox::new());
        let minion = Arc::new_cyclic(|runner: &Weak<Self>| {
            let timer = process.is_lasting().then_some(process.timer().clone());
            let agenda = Arc::new(Agenda::new(device.clone(), timer, runner.clone()));
            Self {
                records: Arc::new(Records::new(process.archive().clone(), device.clone(), agenda.clone())),
                running: Arc::default(),
                process,
                device,
                agenda,
                mailbox,
            }
        });
        (minion, orders)
    }

    pub fn id(&self) -> &str {
        self.device.id()
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub(crate) fn process(&self) -> &Arc<Process> {
        &self.process
    }

    pub(crate) fn agenda(&self) -> &Arc<Agenda> {
        &self.agenda
    }

    pub(crate) fn records(&self) -> &Arc<Records> {
        &self.records
    }

    pub(crate) fn running(&self) -> &Arc<Running> {
        &self.running
    }

    pub(crate) fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    pub fn job_count(&self) -> usize {
        self.running.count()
    }

    /// Ends a job. False if it is not running.
    pub fn kill(&self, jid: &str) -> bool {
        self.running.kill(jid)
    }

    /// Puts an event on the device's own bus, where its engines hear it.
    pub fn fire_local(&self, tag: &str, data: &Value) {
        self.agenda.fire_local(tag, data);
    }
}

#[async_trait]
impl PillarSource for Arc<Minion> {
    async fn compile(&self, known: Map, grains: &Map, query: &PillarQuery) -> Result<Map> {
        self.process.counters().pillar_fetches.add(1);
        let cx = Context::without_job(self).with_pillar(known).detached();
        self.process.upstream().pillar(&cx, grains, query).await
    }

    fn stored(&self) {
        if let Some(owner) = self.process.owner() {
            owner.follow_pillar(&self.device);
        }
    }
}
