//! Keeps the host's own functions from standing in for what a caller means.

use proxyhost_options as opt;
use proxyhost_types::{Code, Error, Result};

use crate::Context;
use crate::catalog::{Active, Loaded};
use crate::facts::Facts;
use crate::function::{Function, RESERVED, module_of};

impl Context {
    /// Fails if a site's own file would have supplied this function, had it loaded.
    pub(crate) fn check_no_module_failed(
        &self,
        active: &Active,
        facts: &Facts,
        kind: &str,
        name: &str,
    ) -> Result<()> {
        let module = module_of(name);
        if RESERVED.contains(&module) {
            return Ok(());
        }
        match active.failed_claimant(kind, module).or_else(|| self.failed_offer(active, facts, kind, module))
        {
            Some(why) => Err(Error::unavailable(format!("'{name}' is not available. {why}"))),
            None => Ok(()),
        }
    }

    /// Why a Python module that may go by this name could not say what it offers. A plain "no" is no failure.
    fn failed_offer(&self, active: &Active, facts: &Facts, kind: &str, module: &str) -> Option<String> {
        let (plugin, answer) =
            self.answers_for(active, facts, kind, module).into_iter().find_map(|(plugin, answer)| {
                Some((plugin, answer.err().filter(|why| why.code != Code::Unavailable)?))
            })?;
        Some(format!("{}: {}", plugin.place, facts.secrets().scrub(&answer.message)))
    }

    /// Whether a plugin means the device by `cmd`. The part of the module that it lacks must not run here.
    pub(crate) fn has_own_cmd(&self, active: &Active, facts: &Facts, driver: Option<&Loaded>) -> bool {
        let offers_run = |plugin: &Loaded| plugin.export("module", "cmd.run").is_some();
        driver.is_some_and(offers_run) || self.modules(active, facts).any(|plugin| offers_run(&plugin))
    }

    /// With no master this machine is the operator's own, and `cmd.run 'reload'` aimed at a router is not meant for it.
    pub(crate) fn check_place(&self, function: &Function) -> Result<()> {
        let name = &function.signature().name;
        let runs_here = matches!(function, Function::Builtin(builtin) if !self.is_builtin_state(builtin))
            && module_of(name) == "cmd";
        // Pillar files run as they would on a master.
        if !runs_here || !self.fleet.upstream.takes_jobs_from_this_machine() || self.overlay.detached {
            return Ok(());
        }
        let has_device =
            self.device.plugin().is_some_and(|driver| !driver.code.manifest().needs.transports.is_empty());
        let is_granted = self.sandbox.as_ref().is_some_and(|it| it.grant.lists_call(name));
        if !has_device || is_granted || opt::CMD_ON_PROXY.get(&self.opts()) {
            return Ok(());
        }
        Err(Error::denied(format!(
            "{name} would run on this machine, not on {}. To run a command on the device, use net.cli, or its \
             driver's own function for that. To run it here, set cmd_on_proxy: true in the config",
            self.id()
        )))
    }
}
