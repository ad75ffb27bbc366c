//! Standing probes: RPM on Junos, and IP SLA on IOS XR.
//!
//! On IOS XR a probe is an operation, by its number, and its one test is the operation's tag. That is how the getter
//! shows them.

use std::collections::HashSet;

use proxyhost_sdk::prelude::*;

use super::{Lines, Syntax, filled, refuse_others, running};
use crate::Napalm;

const FIELDS: [&str; 5] = ["probe_type", "target", "source", "probe_count", "test_interval"];

pub fn exist_on(syntax: Syntax) -> bool {
    matches!(syntax, Syntax::Junos | Syntax::Xr)
}

/// A mapping in which None counts as an empty one, and whose keys are all text.
pub fn named(what: &str, value: &Value) -> Result<Vec<(String, Map)>> {
    let read = |value: &Value| Option::<Map>::from_value(value.clone()).map_err(|error| error.context(what));
    let entry = |(name, inner): (&Value, &Value)| Ok((name.to_string(), read(inner)?.unwrap_or_default()));
    read(value)?.unwrap_or_default().iter().map(entry).collect()
}

#[derive(Clone)]
pub struct Test {
    pub probe: String,
    pub name: String,
    pub details: Map,
}

impl Test {
    /// The tests in the shape of `probes.config`.
    pub fn all(probes: &Value) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for (probe, tests) in named("probes", probes)? {
            for (name, details) in named("a probe's tests", &tests.into())? {
                found.push(Self { probe: probe.clone(), name, details });
            }
        }
        Ok(found)
    }

    /// The reverse of [`Test::all`].
    pub fn nested<'a>(tests: impl IntoIterator<Item = &'a Self>) -> Map {
        let mut probes = Map::new();
        for test in tests {
            probes.merge(map! { &test.probe => map! { &test.name => test.details.clone() } }, false);
        }
        probes
    }

    /// Whether it has each value that is given.
    pub fn is_met_by(&self, present: &Self) -> bool {
        let shown = |key: &Value| present.details.get_key(key).map(Value::to_string);
        self.details.iter().all(|(key, value)| !value.is_truthy() || shown(key) == Some(value.to_string()))
    }

    fn word(&self, lines: &Lines, key: &str) -> Result<Option<String>> {
        filled(&self.details, key)?.map(|text| lines.word(key, &text)).transpose()
    }

    fn number(&self, key: &str) -> Result<Option<u32>> {
        Ok(self.details.read(key)?.filter(|number| *number > 0))
    }

    pub fn set(&self, lines: &mut Lines) -> Result<()> {
        let written = refuse_others("a test", &self.details, &FIELDS).and_then(|()| {
            let target = self.word(lines, "target")?.ok_or_else(|| Error::invocation("it needs a target"))?;
            if lines.syntax == Syntax::Junos {
                self.set_rpm(lines, &target)
            } else {
                self.set_sla(lines, &target)
            }
        });
        written.map_err(|error| error.context(format!("test {:?} of probe {:?}", self.name, self.probe)))
    }

    fn rpm_head(&self, lines: &Lines) -> Result<String> {
        Ok(format!("{} test {}", head_of(lines, &self.probe)?, lines.word("a test's name", &self.name)?))
    }

    fn set_rpm(&self, lines: &mut Lines, target: &str) -> Result<()> {
        let head = self.rpm_head(lines)?;
        let form = match target {
            _ if target.contains("://") => "url",
            _ if target.contains(':') => "inet6-address",
            _ => "address",
        };
        let source = self.word(lines, "source")?;
        let options =
            if source.as_ref().is_some_and(|source| source.contains(':')) { "inet6-options " } else { "" };
        let settings = [
            self.word(lines, "probe_type")?.map(|kind| format!("probe-type {kind}")),
            Some(format!("target {form} {target}")),
            self.number("probe_count")?.map(|count| format!("probe-count {count}")),
            self.number("test_interval")?.map(|seconds| format!("test-interval {seconds}")),
            source.map(|source| format!("{options}source-address {source}")),
        ];
        settings.iter().flatten().for_each(|setting| lines.add(&format!("{head} {setting}")));
        Ok(())
    }

    /// An operation cannot be changed while it runs, so this also stops it.
    fn set_sla(&self, lines: &mut Lines, target: &str) -> Result<()> {
        let kind = match filled(&self.details, "probe_type")?.as_deref() {
            None | Some("icmp-ping") => "icmp echo",
            Some("udp-ping") => "udp echo",
            Some("udp-ping-timestamp") => "udp jitter",
            Some(_) => {
                return Err(Error::invocation("IOS XR has icmp-ping, udp-ping and udp-ping-timestamp"));
            }
        };
        let mut settings = vec![
            format!("tag {}", lines.word("a test's name", &self.name)?),
            format!("destination address {target}"),
        ];
        settings.extend(self.word(lines, "source")?.map(|source| format!("source address {source}")));
        if let Some(count) = self.number("probe_count")? {
            settings.extend([
                "history lives 1".into(),
                "history filter all".into(),
                format!("history buckets {count}"),
            ]);
        }
        if let Some(seconds) = self.number("test_interval")? {
            // The device wants a timeout that is shorter than the interval.
            let milliseconds = (u64::from(seconds - 1) * 1000).max(500);
            settings.extend([format!("timeout {milliseconds}"), format!("frequency {seconds}")]);
        }
        let head = head_of(lines, &self.probe)?;
        lines.remove(&schedule_of(&head));
        settings.iter().for_each(|setting| lines.add(&format!("{head} type {kind} {setting}")));
        Ok(())
    }

    pub fn remove(&self, lines: &mut Lines) -> Result<()> {
        if lines.syntax != Syntax::Junos {
            return remove(lines, &self.probe);
        }
        lines.remove(&self.rpm_head(lines)?);
        Ok(())
    }
}

fn head_of(lines: &Lines, probe: &str) -> Result<String> {
    if lines.syntax == Syntax::Junos {
        return Ok(format!("services rpm probe {}", lines.word("a probe's name", probe)?));
    }
    match probe.parse::<u32>() {
        Ok(number) => Ok(format!("ipsla operation {number}")),
        Err(_) => Err(Error::invocation("on IOS XR, a probe's name is the number of its operation")),
    }
}

fn schedule_of(operation: &str) -> String {
    operation.replacen("ipsla", "ipsla schedule", 1)
}

pub fn set(lines: &mut Lines, tests: &[&Test]) -> Result<()> {
    if lines.syntax == Syntax::Xr && tests.windows(2).any(|pair| pair[0].probe == pair[1].probe) {
        return Err(Error::invocation("on IOS XR, a probe has only one test"));
    }
    tests.iter().try_for_each(|test| test.set(lines))
}

/// Removes a probe with all its tests.
pub fn remove(lines: &mut Lines, probe: &str) -> Result<()> {
    let head = head_of(lines, probe)?;
    if lines.syntax == Syntax::Xr {
        lines.remove(&schedule_of(&head));
    }
    lines.remove(&head);
    Ok(())
}

/// Those of these probes that a device has not been told to run.
pub fn unscheduled<'a>(device: &mut Napalm, syntax: Syntax, probes: &[&'a str]) -> Result<Vec<&'a str>> {
    if syntax != Syntax::Xr || probes.is_empty() {
        return Ok(Vec::new());
    }
    let commands = running(device, &["ipsla"])?;
    let scheduled: HashSet<_> = commands
        .iter()
        .filter_map(|line| line.strip_prefix("ipsla schedule operation ")?.split(' ').next())
        .collect();
    Ok(probes.iter().copied().filter(|probe| !scheduled.contains(probe)).collect())
}

/// Junos runs a probe as soon as it has it.
pub fn schedule(lines: &mut Lines, probe: &str) -> Result<()> {
    if lines.syntax == Syntax::Xr {
        let head = schedule_of(&head_of(lines, probe)?);
        lines.add(&format!("{head} start-time now"));
        lines.add(&format!("{head} life forever"));
    }
    Ok(())
}
