//! Asks each driver what only it can know: whether it has a platform, a getter or an option.
//!
//! A driver answers through a function of the kind `check`, in an instance that has no device.

use std::collections::HashMap;
use std::sync::Arc;

use proxyhost_core::Call;
use proxyhost_types::{Args, Kind, Map, Result, Value, map};
use proxyhost_wasm::{Environment, Guest, Tree};

use crate::known::{Known, Provider};
use crate::report::{Level, Report};
use crate::settings::PLATFORM;
use crate::{Device, Use};

/// It shows the config, which may describe platforms, and grants nothing.
struct NoDevice(Value);

impl Environment for NoDevice {
    fn lookup(&self, tree: Tree, path: &[String]) -> Option<Value> {
        matches!(tree, Tree::Opts).then(|| self.0.descend(path.iter().map(String::as_str)).cloned()).flatten()
    }
}

pub struct Consultant<'a> {
    known: &'a Known,
    site: Arc<NoDevice>,
    /// By driver and question.
    answers: HashMap<(String, Value), Result<Value>>,
}

impl<'a> Consultant<'a> {
    pub fn new(known: &'a Known, opts: &Map) -> Self {
        let site = Arc::new(NoDevice(proxyhost_core::withhold("doctor", opts).into()));
        Self { known, site, answers: HashMap::new() }
    }

    /// The driver's advice, or why it would refuse. A driver with no such function has neither.
    async fn ask(&mut self, driver: &Provider, question: Map) -> Result<Value> {
        let kind = Kind::from("check");
        let check = driver.functions.iter().find(|((other, _), _)| *other == kind);
        let (Some(code), Some(signature)) = (&driver.code, check.and_then(|(_, it)| it.signature.as_ref()))
        else {
            return Ok(Value::Nil);
        };
        let key = (driver.name.clone(), Value::Map(question.clone()));
        if let Some(answer) = self.answers.get(&key) {
            return answer.clone();
        }
        let args = signature.bind(Args { positional: Vec::new(), keywords: question })?;
        let call = Call::Invoke { kind, name: signature.name.clone(), args };
        let answer = Guest::new(code.clone(), None).run(self.site.clone(), call).await;
        self.answers.insert(key, answer.clone());
        answer
    }

    /// `pillar` is an outline of all the pillar files.
    pub async fn about_devices(&mut self, devices: &[Device], pillar: &Map, report: &mut Report) {
        for device in devices.iter().filter(|device| !is_described_by_site(device, pillar)) {
            let Some(driver) = self.known.driver(&device.proxytype) else { continue };
            let (place, platform) = &device.choice;
            match self.ask(driver, map! { "settings" => device.settings.clone() }).await {
                Ok(advice) => {
                    for item in advice.as_list().unwrap_or_default() {
                        let text = |key| item.get(key).map(Value::to_string).unwrap_or_default();
                        let subject = ("setting", &*text("setting"));
                        report.add(Level::Warning, place, subject, text("problem"), text("remedy"));
                    }
                }
                Err(error) => {
                    let remedy = "Use a platform that the driver has, or keep this device on salt-proxy.";
                    report.add(Level::Blocker, place, ("proxytype", platform), error.message, remedy);
                }
            }
        }
    }

    /// A call is at fault only if every kind of device that could get it would refuse it.
    pub async fn about_calls(&mut self, uses: &[Use], devices: Option<&[Device]>, report: &mut Report) {
        let kinds = self.kinds_of_device(devices);
        for used in uses.iter().filter(|used| matches!(used.kind, Kind::Module | Kind::State)) {
            let mut refusal = None;
            for (driver, settings) in
                kinds.iter().filter(|(driver, _)| driver.function(used.kind, &used.name).is_some())
            {
                let call = map! {
                    "kind" => used.kind.as_str(),
                    "name" => &used.name,
                    "args" => used.given.positional.clone(),
                    "kwargs" => used.given.keywords.clone(),
                };
                refusal =
                    self.ask(driver, map! { "settings" => settings.clone(), "call" => call }).await.err();
                if refusal.is_none() {
                    break;
                }
            }
            if let Some(error) = refusal {
                let (problem, remedy) =
                    (format!("{}: {error}", used.name), "Change the call: it fails as it is.");
                report.add(used.level, &used.place, ("argument", &used.name), problem, remedy);
            }
        }
    }

    /// Each driver with each platform that it is used for. If the devices are not all known, any platform may be.
    fn kinds_of_device(&self, devices: Option<&[Device]>) -> Vec<(&'a Provider, Map)> {
        let Some(devices) = devices.filter(|devices| !devices.is_empty()) else {
            return self
                .known
                .providers
                .iter()
                .filter(|it| it.is_driver)
                .map(|it| (it, Map::new()))
                .collect();
        };
        let mut kinds: Vec<(&Provider, Map)> = Vec::new();
        for device in devices {
            let Some(driver) = self.known.driver(&device.proxytype) else { continue };
            let platform: Map =
                PLATFORM.into_iter().filter_map(|key| Some((key, device.settings.get(key)?))).collect();
            if !kinds.iter().any(|(other, settings)| other.name == driver.name && *settings == platform) {
                kinds.push((driver, platform));
            }
        }
        kinds
    }
}

/// Whether pillar has a table that describes the device's platform, which doctor can only see in outline.
fn is_described_by_site(device: &Device, pillar: &Map) -> bool {
    let names_it = |table: &Value| {
        let mut names = table.as_map().into_iter().flat_map(Map::keys);
        names.any(|name| device.choice.1.starts_with(&name.to_string()))
    };
    let has_own = ["cli_platforms", "platform"].iter().any(|key| device.settings.contains(key));
    has_own || pillar.get("cli_platforms").is_some_and(names_it)
}
