//! XR's NETCONF server, with the config as lines or as XML.

use proxyhost_getters::Device;
use proxyhost_getters::iosxr::yang::{self, MODELS, NativeModels};
use proxyhost_sdk::prelude::*;
use vendor_api::netconf::reply::ChangeError;
use vendor_api::netconf::{CANDIDATE, Client, fragment};

use super::{Router, Trial, marked_diff, slowly, unified_diff};
use crate::change::Load;
use crate::settings::{CONFIG_ENCODING, TIMEOUT, config_lock};

pub struct Netconf {
    client: Client,
    timeout: Duration,
    /// The setting `config_lock`.
    always_locks: bool,
    is_xml: bool,
}

impl Netconf {
    pub fn open(settings: &Map) -> Result<Self> {
        let is_xml = match CONFIG_ENCODING.read(settings)?.trim().to_ascii_lowercase().as_str() {
            "cli" => false,
            "xml" => true,
            other => {
                return Err(Error::invocation(format!("config_encoding must be cli or xml, not '{other}'")));
            }
        };
        let (timeout, always_locks) = (TIMEOUT.read(settings)?, config_lock(settings)?);
        let mut router = Self { client: Client::open()?, timeout, always_locks, is_xml };
        router.ready()?;
        Ok(router)
    }

    fn client(&mut self) -> &mut Client {
        self.client.timeout = Some(self.timeout);
        &mut self.client
    }

    /// A load as the element `<config>`.
    fn config(&mut self, load: &Load) -> Result<String> {
        if !self.is_xml {
            return Ok(format!(
                r#"<config><cli xmlns="{MODELS}cli-cfg">{}</cli></config>"#,
                xml::escape(&load.text)?
            ));
        }
        let (config, native) = (fragment("config", &load.text)?, NativeModels::read(self)?);
        if load.replace && config.children.is_empty() {
            return Err(Error::invocation("The config is empty, and would replace all that the device has"));
        }
        // The diff leaves such models out, so it might not show what they change.
        match config.children.iter().find(|tree| !native.has(&tree.namespace)) {
            Some(tree) => Err(Error::invocation(format!(
                "<{}> is of '{}', which is not one of XR's own models",
                tree.name, tree.namespace
            ))),
            None => Ok(config.to_xml()),
        }
    }

    fn apply(&mut self, what: &str, operation: &str) -> Result<()> {
        match slowly(self, |router| router.client().apply(what, operation)) {
            Ok(_) => Ok(()),
            Err(ChangeError::Unsure(error)) if error.code == Code::Execution => Err(Error::exception(error)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Device for Netconf {
    fn text(&mut self, _command: &str) -> Result<String> {
        Err(Error::unavailable("IOS XR runs no commands over NETCONF; use the iosxr driver"))
    }

    fn json(&mut self, command: &str) -> Result<Value> {
        self.text(command).map(Value::from)
    }

    fn rpc(&mut self, xml: &str) -> Result<String> {
        self.client().raw(xml)
    }

    fn has_xml_config(&self) -> bool {
        self.is_xml
    }
}

impl Router for Netconf {
    fn ready(&mut self) -> Result<()> {
        self.client.revive()?;
        // Only the session of a trial still has its lock.
        if !self.client.holds(CANDIDATE) {
            Trial::forget();
        }
        if self.always_locks {
            self.client().lock(CANDIDATE).map_err(|error| error.context("config_lock"))?;
        }
        Ok(())
    }

    fn alive(&self) -> bool {
        self.client.alive()
    }

    fn timeout(&mut self) -> &mut Duration {
        &mut self.timeout
    }

    fn end_session(&mut self) {
        self.client.close();
        Trial::forget();
    }

    fn leave(&mut self) {
        _ = self.client.remember_locks().and_then(|()| self.client.leave());
    }

    fn running(&mut self) -> Result<String> {
        if self.is_xml {
            NativeModels::read(self)?.config(self, "running")
        } else {
            yang::cli_config(self, "running")
        }
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<String>> {
        let configs = loads.iter().map(|load| self.config(load)).collect::<Result<Vec<_>>>()?;
        self.client().lock(CANDIDATE)?;
        self.client().rpc("<discard-changes/>")?;
        self.client.take_warnings();
        for (load, config) in loads.iter().zip(configs) {
            // XR takes lines as a replacement only in a copy.
            let request = if load.replace {
                format!("<copy-config><target><candidate/></target><source>{config}</source></copy-config>")
            } else {
                format!("<edit-config><target><candidate/></target>{config}</edit-config>")
            };
            slowly(self, |router| router.client().rpc(&request))?;
        }
        Ok(self.client.take_warnings())
    }

    fn diff(&mut self, _replaces: bool) -> Result<String> {
        if self.is_xml {
            let native = NativeModels::read(self)?;
            let (running, candidate) = (native.config(self, "running")?, native.config(self, CANDIDATE)?);
            return unified_diff(running.trim_end(), candidate.trim_end());
        }
        let reply = self.client().rpc(&format!(r#"<get-cli-config-diff xmlns="{MODELS}cli-diff-act"/>"#))?;
        let diff =
            reply.child("response").ok_or_else(|| Error::execution("the router's reply holds no diff"))?;
        Ok(marked_diff(&diff.text))
    }

    fn longest_trial(&self) -> Duration {
        if self.client.has(":confirmed-commit") { Duration::from_secs(65_535) } else { Duration::ZERO }
    }

    fn commit(&mut self, _id: &str, _replaces: bool, trial: Option<Duration>) -> Result<bool> {
        let wait =
            trial.map(|time| format!("<confirmed/><confirm-timeout>{}</confirm-timeout>", time.as_secs()));
        self.apply("commit", &format!("<commit>{}</commit>", wait.unwrap_or_default()))?;
        Ok(true)
    }

    fn confirm(&mut self) -> Result<()> {
        self.apply("confirmation", "<commit/>")
    }

    fn release(&mut self) {
        _ = self.client().discard();
        if !self.always_locks {
            _ = self.client().unlock(CANDIDATE);
        }
    }

    fn roll_back(&mut self) -> Result<()> {
        self.client().unlock(CANDIDATE)?;
        let namespace = format!("{MODELS}cfgmgr-rollback-act");
        let request = format!(
            r#"<roll-back-configuration-last xmlns="{namespace}"><count>1</count></roll-back-configuration-last>"#
        );
        let outcome = self.apply("rollback", &request);
        outcome.and(self.ready())
    }
}
