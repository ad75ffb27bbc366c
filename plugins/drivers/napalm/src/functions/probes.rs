//! Salt's `probes` module, and the state `probes.managed`.

use std::collections::HashMap;

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::service::{DRY, Plan, Request, Wording, manage, no_template};
use crate::lines::probes::{self as write, Test, exist_on, named};
use crate::lines::{Lines, Syntax};
use crate::{Napalm, reply};

/// A probe that is given with no tests goes whole.
fn delete(lines: &mut Lines, probes: &Value) -> Result<()> {
    Test::all(probes)?.iter().try_for_each(|test| test.remove(lines))?;
    let mut whole = named("probes", probes)?.into_iter().filter(|(_, tests)| tests.is_empty());
    whole.try_for_each(|(probe, _)| write::remove(lines, &probe))
}

#[proxyhost_sdk::module(name = "probes")]
pub mod module {
    use super::*;

    /// The tests of each RPM or SLA probe, as they are configured.
    pub fn config(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_probes_config", &Map::new()))
    }

    /// What each test has measured.
    pub fn results(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_probes_results", &Map::new()))
    }

    /// Make or change tests, given in the shape of `probes.config`. It returns what `net.load_config` does.
    ///
    /// ```text
    /// salt mx1 probes.set_probes '{uplinks: {isp1: {probe_type: icmp-ping, target: 192.0.2.1}}}'
    /// ```
    #[pushes]
    pub fn set_probes(
        device: &mut Napalm,
        probes: Value,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let request = Request::new("set_probes", kwargs).with_switches(test, commit);
        request.run_on(exist_on, device, |_, lines| write::set(lines, &Vec::from_iter(&Test::all(&probes)?)))
    }

    /// Remove tests, or the whole of a probe that is given with none.
    #[pushes]
    pub fn delete_probes(
        device: &mut Napalm,
        probes: Value,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let request = Request::new("delete_probes", kwargs).with_switches(test, commit);
        request.run_on(exist_on, device, |_, lines| delete(lines, &probes))
    }

    /// Start these probes on IOS XR. Junos starts its probes by itself.
    #[pushes]
    pub fn schedule_probes(
        device: &mut Napalm,
        probes: Value,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let request = Request::new("schedule_probes", kwargs).with_switches(test, commit);
        request.run_on(exist_on, device, |_, lines| {
            named("probes", &probes)?.iter().try_for_each(|(probe, _)| write::schedule(lines, probe))
        })
    }
}

/// Each test with the `defaults` of the state, of its probe and of its own, in that order.
fn expand(probes: &Map, defaults: &Map) -> Result<Vec<Test>> {
    let mut tests = Test::all(&probes.clone().into())?;
    let shared: HashMap<_, _> =
        tests.extract_if(.., |test| test.name == "defaults").map(|it| (it.probe, it.details)).collect();
    for test in &mut tests {
        let own = test.details.read::<Map>("defaults")?;
        test.details.remove("defaults");
        let layers = [Some(defaults), shared.get(&test.probe), own.as_ref(), Some(&test.details)];
        test.details = layers.into_iter().flatten().flatten().collect();
    }
    Ok(tests)
}

fn by_name(tests: &[Test]) -> HashMap<(&str, &str), &Test> {
    tests.iter().map(|test| ((&*test.probe, &*test.name), test)).collect()
}

/// Each line of an operation on IOS XR names its kind, which changes only if the operation is made anew.
fn settle_kind(lines: &mut Lines, test: &mut Test, old: &Test) -> Result<()> {
    let old_kind = old.details.get("probe_type");
    match test.details.get("probe_type").filter(|kind| kind.is_truthy()) {
        None => _ = test.details.insert("probe_type", old_kind),
        kind if kind != old_kind => test.remove(lines)?,
        Some(_) => {}
    }
    Ok(())
}

fn prepare(device: &mut Napalm, plan: &mut Plan, wanted: &[Test]) -> Result<()> {
    let shown = device.get("get_probes_config", &Map::new());
    let present =
        Test::all(&shown.map_err(|error| error.context("Cannot retrieve the probes from the device"))?)?;
    let (old, new) = (by_name(&present), by_name(wanted));
    let old_of = |test: &Test| old.get(&(&*test.probe, &*test.name)).copied();
    let (kept, mut to_set): (Vec<_>, Vec<_>) =
        wanted.iter().partition(|test| old_of(test).is_some_and(|old| test.is_met_by(old)));
    let removed: Vec<_> =
        present.iter().filter(|test| !new.contains_key(&(&*test.probe, &*test.name))).collect();
    let has_work = !to_set.is_empty() || !removed.is_empty();
    if has_work && !exist_on(plan.lines.syntax) {
        return Err(Error::unavailable(no_template("set_probes", &device.driver)));
    }

    for (probe, tests) in Test::nested(removed.iter().copied()) {
        let stays = wanted.iter().any(|test| probe.as_str() == Some(&test.probe));
        delete(&mut plan.lines, &map! { probe => stays.then_some(tests) }.into())?;
    }
    let mut written: Vec<Test> = to_set.iter().copied().cloned().collect();
    for test in &mut written {
        if let Some(old) = old_of(test).filter(|_| plan.lines.syntax == Syntax::Xr) {
            settle_kind(&mut plan.lines, test, old)?;
        }
        write::schedule(&mut plan.later, &test.probe)?;
    }
    write::set(&mut plan.lines, &Vec::from_iter(&written))?;
    // An earlier run may have failed between its two commits.
    let names: Vec<_> = kept.iter().map(|test| &*test.probe).collect();
    for probe in write::unscheduled(device, plan.lines.syntax, &names)? {
        write::schedule(&mut plan.lines, probe)?;
        to_set.extend(kept.iter().copied().find(|test| test.probe == probe));
    }

    let (updated, added): (Vec<_>, Vec<_>) = to_set.into_iter().partition(|test| old_of(test).is_some());
    plan.removes = !removed.is_empty();
    plan.done = "Probes updated successfully!".into();
    // As in Salt, what cannot happen for lack of old or of new probes is None.
    plan.changes = map! {
        "added" => (!wanted.is_empty()).then(|| Test::nested(added)),
        "updated" => (!wanted.is_empty() && !present.is_empty()).then(|| Test::nested(updated)),
        "removed" => (!present.is_empty()).then(|| Test::nested(removed)),
    };
    Ok(())
}

#[proxyhost_sdk::module(name = "probes", kind = "state")]
pub mod states {
    use super::*;

    /// Have just these probes, and have them run. `defaults` holds for each test, and a probe may have its own.
    ///
    /// ```text
    /// uplinks:
    ///   probes.managed:
    ///     - probes: {uplinks: {isp1: {target: 192.0.2.1}}}
    ///     - defaults: {probe_type: icmp-ping, probe_count: 5, test_interval: 10}
    /// ```
    #[pushes]
    pub fn managed(device: &mut Napalm, _name: Value, probes: Map, defaults: Option<Map>) -> Outcome {
        const WORDING: Wording =
            Wording { template: "set_probes", same: "Probes already configured as needed.", dry: DRY };
        let defaults = defaults.unwrap_or_default();
        manage(device, &WORDING, |device, plan| prepare(device, plan, &expand(&probes, &defaults)?))
    }
}
