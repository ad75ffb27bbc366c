//! Staging and committing on a device with no candidate: a forecast, and then the lines themselves.

use netconfig::{Forecast, Goal, Timing, blame, converge, replacement};
use proxyhost_sdk::prelude::*;

use super::{Change, Committed, Os, Staged};

/// After a refusal, this many lines go in one request, since the rest is sent again after each.
const SHORT_BATCH: usize = 100;

pub fn stage(change: &mut Change) -> Result<Staged> {
    change.script = change.parse()?;
    let Change { rules, before, script, .. } = &*change;
    if script.replaces {
        let target = replacement(script, before, rules)?.as_shown(before, rules);
        let diff = before.diff(&target, rules);
        let irreversible = Forecast::irreversible_in(before, &target, rules);
        return Ok(Staged { is_idle: diff.is_empty(), disturbs: false, diff, irreversible });
    }
    let forecast = Forecast::new(before, script, rules);
    let diff = before.diff(&forecast.after, rules);
    let irreversible = Forecast::irreversible(before, script, rules);
    if diff.is_empty() && forecast.is_sure && irreversible.is_empty() {
        // The rest would change nothing in the end, but might take a peer down on its way there.
        change.script = forecast.defaults;
        return Ok(Staged { is_idle: change.script.is_empty(), ..Staged::default() });
    }
    Ok(Staged { diff, is_idle: false, disturbs: forecast.disturbs, irreversible })
}

pub fn commit(device: &mut dyn Os, change: &mut Change) -> Result<Committed> {
    if change.script.replaces {
        let now = change.before.clone();
        return replace(device, change, now);
    }
    merge(device, change)?;
    let Change { rules, before, script, .. } = &*change;
    let now = device.read()?;
    let evidence = blame(before, &now, script, Timing::AtOnce, rules);
    let is_plain = evidence.stuck.is_empty() && evidence.unshown.is_empty();
    let unshown =
        if is_plain { Vec::new() } else { Forecast::new(before, script, rules).check(&evidence, rules)? };
    Ok(Committed::new(change, evidence.after, &now, unshown))
}

/// Types what is still to do, from the config `now`.
pub fn replace(device: &mut dyn Os, change: &Change, now: netconfig::Tree) -> Result<Committed> {
    let Change { rules, before, script, login, .. } = change;
    let target = replacement(script, &now, rules)?;
    let reached = converge(device, now, target, Goal::Replace, login, rules)?;
    if !reached.left.is_empty() {
        return Err(Error::execution(format!(
            "The config could not be fully replaced. Still to do:\n{}",
            reached.left
        )));
    }
    let after = blame(before, &reached.now, script, Timing::AtOnce, rules).after;
    Ok(Committed {
        disturbed: reached.has_removed,
        ..Committed::new(change, after, &reached.now, reached.unshown)
    })
}

/// Types the script as it is written. To remove what is already absent is no failure.
fn merge(device: &mut dyn Os, change: &mut Change) -> Result<()> {
    let (mut at, mut most) = (0, usize::MAX);
    while at < change.script.len() {
        let batch = change.script.batch(at, most);
        let Some(refusal) = device.write(&batch.sections, &batch.lines)? else {
            at += batch.lines.len();
            continue;
        };
        let place = refusal.at.checked_sub(batch.sections.len());
        let is_removal =
            place.and_then(|place| batch.lines.get(place)).is_some_and(|line| line.starts_with("no "));
        let reached = at + place.map_or(0, |place| place + 1);
        if !(is_removal && refusal.is_absent) {
            let length = if device.runs_ahead() { at + batch.lines.len() } else { reached };
            change.script.cut(length, length == reached && place.is_some());
            return Err(refusal.error(&batch.sections, &batch.lines));
        }
        (at, most) = (reached, SHORT_BATCH);
    }
    Ok(())
}
