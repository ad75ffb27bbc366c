//! Holds what the site uses against what exists.

use std::collections::BTreeSet;

use proxyhost_core::safety::{Slip, misspelt};
use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Map, Signature, map};

use crate::config::Site;
use crate::consult::Consultant;
use crate::known::{Known, Provider};
use crate::report::{Level, Place, Report};
use crate::{Device, Survey, Use, grants};

/// The host itself serves it.
pub const CONTROL: &str = "deltaproxy";

pub async fn judge(site: &Site, known: &Known, survey: &mut Survey) {
    let Survey { report, uses, devices, proxies, unseen_devices, pillar_grants, pillar, .. } = survey;
    proxies.iter().for_each(|block| block.judge(known, report));
    for device in devices.iter().filter(|device| device.proxytype != CONTROL) {
        if known.driver(&device.proxytype).is_none() {
            report_driver(device, known, report);
        }
    }
    let mut consultant = Consultant::new(known, &site.opts);
    consultant.about_devices(devices, pillar, report).await;
    consultant.about_calls(uses, Some(&devices[..]).filter(|_| !*unseen_devices), report).await;
    report.proxytypes = devices.iter().map(|device| device.proxytype.clone()).collect();
    let mut proxytypes = report.proxytypes.clone();
    proxytypes.retain(|name| name != CONTROL && !*unseen_devices);
    let judge = Judge { known, proxytypes, opts: &site.opts, pillar_grants: *pillar_grants };
    uses.iter().for_each(|used| judge.check(used, report));
    if opt::FILE_STATES_ON_PROXY.get(&site.opts).is_none() {
        report_unplaced(uses, known, report);
    }
}

/// Finds the `file` states that a device with files of its own would refuse.
fn report_unplaced(uses: &[Use], known: &Known, report: &mut Report) {
    let has_files = |proxytype: &&String| {
        known
            .driver(proxytype)
            .is_some_and(|driver| driver.function(&Kind::Proxy, &format!("{proxytype}.fs_look")).is_some())
    };
    let Some(proxytype) = report.proxytypes.iter().find(has_files).cloned() else { return };
    for used in uses.iter().filter(|used| *used.kind == Kind::State && used.name.starts_with("file.")) {
        if !used.arguments.iter().any(|(_, key, _)| key == "on_proxy") {
            let problem =
                format!("{} does not say where it acts, so {proxytype} devices refuse it", used.name);
            let remedy = "Give it on_proxy: False for the device or on_proxy: True for the proxy's machine, or set \
                          file_states_on_proxy.";
            report.add(Level::Warning, &used.place, ("argument", "on_proxy"), problem, remedy);
        }
    }
}

fn report_driver(Device { place, proxytype, .. }: &Device, known: &Known, report: &mut Report) {
    let drivers: BTreeSet<_> = known.providers.iter().filter(|it| it.is_driver).map(|it| &*it.name).collect();
    let remedy = format!(
        "Put its Python module in _proxy/{proxytype}.py (for one of Salt's, copy salt/proxy/{proxytype}.py, and its \
         execution module to _modules) and run doctor again; or use one of {}.",
        listed(drivers)
    );
    report.add(
        Level::Blocker,
        place,
        ("proxytype", proxytype),
        format!("No driver serves {proxytype}"),
        remedy,
    );
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ")
}

struct Judge<'a> {
    known: &'a Known,
    /// Empty if any may be in use.
    proxytypes: BTreeSet<String>,
    opts: &'a Map,
    pillar_grants: bool,
}

impl Judge<'_> {
    fn is_in_use(&self, provider: &Provider) -> bool {
        self.proxytypes.is_empty() || self.proxytypes.iter().any(|proxytype| provider.serves(proxytype))
    }

    fn check(&self, used: &Use, report: &mut Report) {
        let offers =
            self.known.providers.iter().filter_map(|it| Some((it, it.function(used.kind, &used.name)?)));
        let (here, elsewhere): (Vec<_>, Vec<_>) = offers.partition(|(provider, _)| self.is_in_use(provider));
        let noun =
            if matches!(used.kind, Kind::Module | Kind::Proxy) { "function" } else { used.kind.as_str() };
        let (subject, name) = ((noun, &*used.name), &used.name);
        match &here[..] {
            [] if elsewhere.is_empty() => {
                let problem = match used.kind {
                    Kind::Proxy => format!("__proxy__ has no {name}"),
                    _ => format!("There is no {noun} {name}"),
                };
                report.add(used.level, &used.place, subject, problem, self.remedy(used));
            }
            // Such a module belongs to its driver, and is idle with it.
            [] if *used.kind == Kind::Proxy => {}
            [] => {
                let owners = listed(elsewhere.iter().map(|(provider, _)| &*provider.name));
                let problem = format!("None of the proxytypes in use has {name}; it comes with {owners}");
                report.add(used.level, &used.place, subject, problem, self.remedy(used));
            }
            [(_, function)] if !function.open && !self.is_granted(used) => {
                let caller = used.caller.as_deref().unwrap_or_default();
                let level = if self.pillar_grants { Level::Warning } else { used.level };
                let problem = format!("The sandbox does not let {caller} call {name}");
                report.add(
                    level,
                    &used.place,
                    ("grant", name),
                    problem,
                    format!("Add {name} to plugin_grants:{caller}:calls."),
                );
                report.needs_grant(caller, "calls", name);
            }
            [(_, function)] => function.signature.iter().for_each(|it| check_arguments(used, it, report)),
            // Which of them a device gets depends on the device.
            _ => {}
        }
    }

    fn is_granted(&self, used: &Use) -> bool {
        let Some(caller) = &used.caller else { return true };
        grants::is_granted(self.opts, caller, "calls", |pattern| glob(pattern, &used.name))
    }

    fn remedy(&self, used: &Use) -> String {
        let module = used.name.split('.').next().unwrap_or_default();
        let providers = self.known.providers.iter().filter(|it| self.is_in_use(it));
        let skip = "If only other minions use this file, leave it out with --skip.";
        if *used.kind == Kind::Proxy {
            return format!("Call the driver's functions through __salt__, or define it in _proxy. {skip}");
        }
        if !matches!(used.kind, Kind::Module | Kind::State) {
            let names = providers.flat_map(|it| it.functions.keys()).filter(|(kind, _)| kind == used.kind);
            let names: BTreeSet<_> = names.filter_map(|(_, name)| name.split('.').next()).collect();
            return format!("Use {}, or write a plugin for it. {skip}", listed(names));
        }
        let folder = if *used.kind == Kind::State { "_states" } else { "_modules" };
        let kin: BTreeSet<_> =
            providers.flat_map(|it| it.in_module(used.kind, module)).map(|it| it.0).collect();
        match kin.len() {
            0 => format!("Put a Python module for it in {folder}; one of Salt's own may do. {skip}"),
            1..=8 => format!("Use one of {}, or define it in {folder}. {skip}", listed(kin)),
            _ => format!("Use another of {module}.* from the reference, or define it in {folder}. {skip}"),
        }
    }
}

/// A function that takes no further keywords fails with one.
fn check_keywords(used: &Use, signature: &Signature, report: &mut Report) {
    let is_taken = |key: &String| {
        signature.kwargs.is_some()
            || signature.params.iter().any(|it| it.name == *key)
            // The older syntax of `module.run` passes placed arguments so.
            || signature.varargs.as_ref() == Some(key)
    };
    for key in used.given.keywords.keys().map(ToString::to_string).filter(|key| !is_taken(key)) {
        let problem = format!("{} does not take the keyword '{key}'", used.name);
        report.add(
            used.level,
            &used.place,
            ("argument", &key),
            problem,
            "Remove it: the call fails with it.",
        );
    }
}

fn check_arguments(used: &Use, signature: &Signature, report: &mut Report) {
    if *used.kind == Kind::Module {
        return check_keywords(used, signature, report);
    }
    let checks = used.arguments.iter().any(|(_, key, _)| key == "onlyif" || key == "unless");
    let renders = used.arguments.iter().any(|(_, key, _)| key.starts_with("template"));
    // The compiler takes `names` apart before any state sees it.
    for (line, key, is_on) in used.arguments.iter().filter(|(_, key, _)| key != "name" && key != "names") {
        // A template may have a use for any name, and `module.run` hands its arguments on.
        let is_read =
            renders || used.name.starts_with("module.") || signature.params.iter().any(|it| it.name == *key);
        let slip = Slip::of(key, &(*is_on).into()).filter(|slip| slip.is_certain && !is_read);
        let near_misses = misspelt(signature, true, &map! { key => *is_on }, &proxyhost_states::steering());
        let is_reserved = proxyhost_states::RESERVED.contains(&key.as_str());
        let slip = slip.or(near_misses.into_iter().find(|_| !is_read && !is_reserved));
        let problem = match slip {
            Some(slip) => Some(slip.refusal(&used.name).message),
            None => proxyhost_states::argument_fault(signature, &used.name, key, *is_on, checks),
        };
        if let Some(problem) = problem {
            let place = Place::new(&used.place.file, *line);
            report.add(
                used.level,
                &place,
                ("argument", key),
                problem,
                "Remove the argument: the state fails with it.",
            );
        }
    }
}
