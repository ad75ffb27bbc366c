//! A device's options, pillar and credentials, as one caller may see them.

use std::sync::Arc;

use proxyhost_types::{Error, Map, Result, Value, map};
use tracing::warn;

use crate::catalog::Loaded;
use crate::config::{Overlay, Secrets};
use crate::device::Device;
use crate::policy::Sandbox;

/// The options that tell of the device itself, whatever the config or an overlay says.
const OWN_OPTIONS: [&str; 5] = ["id", "proxyid", "proxy", "grains", "pillar"];

#[derive(Clone, Copy)]
pub struct Sight<'a> {
    device: &'a Device,
    /// The innermost guest among the callers.
    sandbox: Option<&'a Sandbox>,
    overlay: &'a Overlay,
}

impl<'a> Sight<'a> {
    pub(crate) fn new(device: &'a Device, sandbox: Option<&'a Sandbox>, overlay: &'a Overlay) -> Self {
        Self { device, sandbox, overlay }
    }

    pub(crate) fn is_guest(&self) -> bool {
        self.sandbox.is_some()
    }

    pub(crate) fn opts(&self) -> Map {
        let mut opts = self.shown(&self.device.facts().opts);
        opts.extend(&self.overlay.opts);
        opts.extend(OWN_OPTIONS.into_iter().filter_map(|key| Some((key, self.option(key)?))));
        opts
    }

    /// One key of [`Self::opts`]. For a guest, looking for credentials in all the others is the costly part.
    pub(crate) fn option(&self, key: &str) -> Option<Value> {
        let facts = self.device.facts();
        match key {
            "id" | "proxyid" => Some(self.device.id().into()),
            "proxy" => Some(self.section(key, &facts.proxy).into()),
            "grains" => Some(facts.grains.clone().into()),
            "pillar" => Some(self.pillar().into()),
            _ => match self.overlay.opts.child(key) {
                Some(overlaid) => Some(overlaid.clone()),
                None => self.shown(&map! { key => facts.opts.child(key)? }).remove(key),
            },
        }
    }

    fn shown(&self, opts: &Map) -> Map {
        match self.sandbox {
            Some(sandbox) => self.device.facts().secrets().view(sandbox.reader()).tree(opts),
            None => opts.clone(),
        }
    }

    pub(crate) fn pillar(&self) -> Map {
        match self.sandbox {
            Some(sandbox) => sandbox.pillar(&self.device.facts(), self.overlay.pillar.as_ref()),
            None => self.true_pillar(),
        }
    }

    pub(crate) fn true_pillar(&self) -> Map {
        self.overlay.pillar.as_deref().cloned().unwrap_or_else(|| self.device.facts().pillar.clone())
    }

    /// A section of the options, such as `proxy`, as the caller may see it.
    pub(crate) fn section(&self, key: &str, section: &Map) -> Map {
        match self.sandbox {
            Some(sandbox) => self.device.facts().secrets().view(sandbox.reader()).section(key, section),
            None => section.clone(),
        }
    }

    /// A return or an event, as a returner, an executor or an engine may see it.
    pub(crate) fn conceal(&self, plugin: &Arc<Loaded>, load: &Value) -> Result<Value> {
        let sandbox = Sandbox::new(plugin, &self.device.facts(), self.sandbox)?;
        let (concealed, loss) = self.device.facts().secrets().view(sandbox.reader()).conceal(load);
        if let Some(loss) = loss {
            warn!(device = self.device.id(), "A text was masked for the plugin {}: {loss}", plugin.name);
        }
        Ok(concealed)
    }

    /// A beacon's or an engine's settings, as its plugin may see them.
    pub(crate) fn settings_for(&self, plugin: &Arc<Loaded>, settings: &Map) -> Result<Map> {
        let sandbox = Sandbox::new(plugin, &self.device.facts(), self.sandbox)?;
        Ok(self.device.facts().secrets().view(sandbox.reader()).own_settings(settings))
    }

    /// Masks credentials in what a failed push says, since a device quotes the line that it rejects.
    pub fn scrub_failure(&self, outcome: &mut Result<Value>, variables: &Map) {
        match outcome {
            Err(error) => error.message = self.scrub_rendered(&error.message, variables),
            Ok(Value::Map(returned)) if tells_of_failure(returned) => {
                self.scrub_said(returned.get_mut("comment"), variables);
            }
            Ok(_) => {}
        }
    }

    /// Masks the credentials that a template may have had: the device's, a state run's, and those among `variables`.
    pub fn scrub_error(&self, error: Error, variables: &Map) -> Error {
        Error { message: self.scrub_rendered(&error.message, variables), ..error }
    }

    pub(crate) fn scrub_said(&self, said: Option<&mut Value>, variables: &Map) {
        let Some(said) = said.filter(|said| said.is_truthy()) else { return };
        let secrets = self.rendered_secrets(variables);
        edit_texts(said, &|text| secrets.scrub(&self.device.store().scrub(text)));
    }

    fn scrub_rendered(&self, text: &str, variables: &Map) -> String {
        self.rendered_secrets(variables).scrub(&self.device.store().scrub(text))
    }

    fn rendered_secrets(&self, variables: &Map) -> Secrets {
        let variables = map! { "variables" => variables.clone() };
        self.device
            .facts()
            .secrets_among(&[&self.overlay.pillar.as_deref().cloned().unwrap_or_default(), &variables])
    }
}

fn edit_texts(said: &mut Value, edit: &impl Fn(&str) -> String) {
    match said {
        Value::Str(text) => *text = edit(text),
        Value::List(items) => items.iter_mut().for_each(|item| edit_texts(item, edit)),
        _ => {}
    }
}

pub(crate) fn tells_of_failure(returned: &Map) -> bool {
    ["result", "success"].iter().any(|key| returned.get(key) == Some(&Value::Bool(false)))
}
