//! What a driver's manifest lets the host spare: the instance of an idle device, and grains that nothing will read.

use proxyhost_options as opt;
use proxyhost_types::Kind;
use tokio::time::Instant;

use super::Driver;
use crate::fleet::capacity;
use crate::job::{Context, Function};

impl Driver<'_> {
    /// Drops the instance of a stateless driver that has been idle for long enough, or says when to look again.
    pub(super) fn rest_when_due(&mut self) -> Option<Instant> {
        let session = self.session.as_mut().filter(|session| session.plugin.code.manifest().stateless)?;
        let last_call = session.last_call?;
        let due = last_call + capacity::linger(self.pad.members.count(), self.pad.room_for_instances)?;
        if due > Instant::now() {
            return Some(due);
        }
        session.guest.rest();
        session.last_call = None;
        self.process().counters().instances_rested.add(1);
        None
    }

    /// Whether the process runs only one job, and nothing in that job can go by the driver's grains.
    pub(super) fn can_do_without_grains(&self) -> bool {
        let Some(name) = self.process().only_function() else { return false };
        let opts = &self.device.facts().opts;
        let has_extensions = opt::RETURN.given(opts).is_some() || opt::MODULE_EXECUTORS.given(opts).is_some();
        // There is no telling what a site's own plugins read.
        if has_extensions || !self.process().catalog().active().is_empty() {
            return false;
        }
        let ignores_grains = self.session.as_ref().is_some_and(|it| it.plugin.code.manifest().ignores_grains);
        match Context::without_job(&self.minion).functions().resolve(&Kind::Module, name) {
            Ok(Function::Builtin(..)) => ignores_grains && name == "test.ping",
            Ok(Function::Plugin(_, export)) => ignores_grains && export.on_driver && !export.pushes,
            Err(_) => false,
        }
    }
}
