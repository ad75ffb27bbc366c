//! Brings a running config to a target, in rounds. Each round types the additions, or else the removals, and the
//! next is planned from what the device then shows. So nothing is removed on a guess at what an addition did.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use proxyhost_types::{Error, Result};

use crate::bytes::readable;
use crate::lifelines::{Lifelines, Login};
use crate::plan::{Kind, Phase, Step, plan};
use crate::replacement::adapt;
use crate::revert::graft;
use crate::tree::{Node, Tree};
use crate::{Rules, Script, Timing, blame};

const MAX_ROUNDS: usize = 12;

/// A device's config, or a candidate for it.
pub trait Running {
    fn read(&mut self) -> Result<Tree>;

    /// Enters the sections from the top of config mode, and types lines up to the first that is refused.
    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>>;
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// Which of the sections and lines, counted together.
    pub at: usize,
    pub answer: String,
    /// Whether the device says that something else is in the way.
    pub is_conflict: bool,
    /// Whether it says that there is nothing to remove.
    pub is_absent: bool,
}

impl Refusal {
    pub fn error(&self, sections: &[String], lines: &[String]) -> Error {
        let line = sections.iter().chain(lines).nth(self.at).and_then(|line| line.lines().next());
        let message =
            format!("The device rejected '{}': {}", line.unwrap_or_default(), self.answer.trim_ascii());
        Error::execution(readable(&message))
    }
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// The target is a user's text, so a line of it that is refused ends the work.
    Replace,
    /// As much as possible is done. `before` is the config from before the change.
    Undo { before: &'a Tree, timing: Timing },
}

pub struct Reached {
    pub now: Tree,
    /// The diff that is still to be made. Empty if the target was reached.
    pub left: String,
    /// The lines of a replacement that the device took, and does not show.
    pub unshown: Vec<String>,
    /// Whether a removal was typed on the way.
    pub has_removed: bool,
}

pub fn converge(
    device: &mut dyn Running,
    now: Tree,
    target: Tree,
    goal: Goal,
    login: &Login,
    rules: &Rules,
) -> Result<Reached> {
    let (added, removed, refused, conflicts) = Default::default();
    let mut work = Work { device, rules, goal, login, now, target, added, removed, refused, conflicts };
    for _ in 0..MAX_ROUNDS {
        let steps = work.next_round()?;
        if steps.is_empty() {
            break;
        }
        work.run(&steps)?;
    }
    work.finish()
}

/// A command, and the sections that it is typed in.
type Command = (Rc<[Rc<str>]>, String);

fn command(step: &Step) -> Command {
    (step.sections.clone(), step.spellings.first().cloned().unwrap_or_default())
}

fn parent(step: &Step) -> &str {
    step.sections.last().map_or("", |section| section)
}

/// Has each value that is displaced followed at once by the new one.
fn with_successors(removals: Vec<Step>) -> Vec<Step> {
    let mut steps = Vec::new();
    for step in removals {
        let successor = match &step.kind {
            Kind::Displace(_, new) => {
                Some(Step { spellings: vec![new.to_string()], kind: Kind::Set, ..step.clone() })
            }
            _ => None,
        };
        steps.extend([step].into_iter().chain(successor));
    }
    steps
}

struct Work<'a> {
    device: &'a mut dyn Running,
    rules: &'a Rules,
    goal: Goal<'a>,
    login: &'a Login,
    now: Tree,
    target: Tree,
    /// The additions that have been typed since the last removal, which may have made room for them.
    added: HashSet<Command>,
    /// How often each removal has been typed.
    removed: HashMap<Command, usize>,
    refused: HashSet<Command>,
    /// The additions that something else was in the way of.
    conflicts: Vec<Step>,
}

impl Work<'_> {
    /// A removal gets a second try, since what was in its way may have gone after it.
    fn is_spent(&self, step: &Step) -> bool {
        match step.kind {
            Kind::Set | Kind::Prepare => self.added.contains(&command(step)),
            _ => self.removed.get(&command(step)).is_some_and(|count| *count >= 2),
        }
    }

    fn next_round(&mut self) -> Result<Vec<Step>> {
        let is_refused = |step: &Step| self.removed.contains_key(&command(step));
        let mut steps = plan(&self.now, &self.target, &is_refused, self.rules);
        // A reset to the default that was taken and did nothing gives way to a plain negation.
        for step in steps.iter_mut().filter(|step| step.spellings.len() > 1 && is_refused(step)) {
            if !step.spellings[0].starts_with("no ") {
                step.spellings.remove(0);
            }
        }
        self.spare_lifelines(&mut steps);
        let removals = steps.split_off(steps.partition_point(|step| step.phase < Phase::Remove));
        if steps.iter().any(|step| !self.is_spent(step)) {
            // What one of these takes away has to be typed again, even if it was typed before.
            steps.retain(|step| matches!(step.kind, Kind::Set | Kind::Prepare) || !self.is_spent(step));
            return Ok(steps);
        }
        let conflicts = std::mem::take(&mut self.conflicts);
        let start = |line: &str| line.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let blocked: HashSet<_> = conflicts.iter().map(|step| start(&step.spellings.concat())).collect();
        let is_in_the_way = |step: &Step| {
            let (Kind::Unset(node) | Kind::Displace(node, _)) = &step.kind else { return false };
            let mut found = false;
            node.visit("", &mut |_, node| found |= blocked.contains(&start(&node.line)));
            found
        };
        let (first, mut rest): (Vec<_>, Vec<_>) =
            removals.into_iter().filter(|step| !self.is_spent(step)).partition(is_in_the_way);
        if !first.is_empty() {
            return Ok(with_successors(first));
        }
        // Nothing else is removed until the device has taken these, or refused them for good.
        if !conflicts.is_empty() {
            return Ok(conflicts);
        }
        // An old value stays if the device refuses the new one.
        let is_refused = |step: &Step| match &step.kind {
            Kind::Displace(_, new) => self.refused.contains(&(step.sections.clone(), new.to_string())),
            _ => false,
        };
        rest.retain(|step| !is_refused(step));
        Ok(with_successors(rest))
    }

    /// Drops the removals that would leave the connection without something that it needs, and the lines that
    /// hold a mask where the device hides a secret.
    fn spare_lifelines(&self, steps: &mut Vec<Step>) {
        steps.retain(|step| {
            step.kind != Kind::Set || !self.rules.masked.has(parent(step), &step.spellings.concat())
        });
        if steps.iter().all(|step| matches!(step.kind, Kind::Set | Kind::Prepare)) {
            return;
        }
        let (wanted, may_rely_on_new) = match self.goal {
            Goal::Replace => (&self.target, false),
            Goal::Undo { before, timing } => (before, timing == Timing::Later),
        };
        let mut lifelines = Lifelines::new(&self.now, wanted, may_rely_on_new, self.login, self.rules);
        steps.retain(|step| match &step.kind {
            Kind::Unset(node) | Kind::Displace(node, _) => lifelines.release(parent(step), node),
            Kind::Set | Kind::Prepare => true,
        });
    }

    fn run(&mut self, steps: &[Step]) -> Result<()> {
        self.conflicts.clear();
        let mut typed = Script::default();
        let mut at = 0;
        while at < steps.len() {
            at += self.type_some(&steps[at..], &mut typed)?;
        }
        let mut has_removed = false;
        for step in steps {
            if matches!(step.kind, Kind::Set | Kind::Prepare) {
                self.added.insert(command(step));
            } else {
                *self.removed.entry(command(step)).or_default() += 1;
                has_removed = true;
            }
        }
        let earlier = std::mem::replace(&mut self.now, self.device.read()?);
        if has_removed && earlier != self.now {
            self.added.clear();
        }
        if self.now != self.target {
            if matches!(self.goal, Goal::Replace) {
                adapt(&mut self.target, &self.now, Some(&earlier), "", self.rules);
            }
            // Someone else may be at work too.
            let ours = blame(&earlier, &self.now, &typed, Timing::AtOnce, self.rules).after;
            graft(&mut self.target, &self.now, &ours, "", self.rules);
        }
        Ok(())
    }

    /// Types the first steps that share their sections. Gives how many it has dealt with.
    fn type_some(&mut self, steps: &[Step], typed: &mut Script) -> Result<usize> {
        // After a refusal the rest is sent again, so a long run of refusals must not make long batches.
        const LONGEST_BATCH: usize = 100;
        let first = &steps[0];
        let sections: Vec<_> = first.sections.iter().map(ToString::to_string).collect();
        let mut lines = Vec::new();
        for step in steps.iter().take(LONGEST_BATCH).take_while(|step| step.sections == first.sections) {
            let Some(line) = step.spellings.first() else { break };
            lines.push(line.clone());
            if self.rules.opens(parent(step), line) {
                break;
            }
        }
        if lines.is_empty() {
            return Ok(1);
        }
        let refusal = self.device.write(&sections, &lines)?;
        let done = refusal.as_ref().map_or(lines.len(), |refusal| refusal.at.saturating_sub(sections.len()));
        let done = done.min(lines.len() - usize::from(refusal.is_some()));
        lines[..done].iter().for_each(|line| typed.add(&first.sections, line.as_str().into()));
        let Some(refusal) = refusal else { return Ok(done) };
        let step = &steps[done];
        if refusal.at >= sections.len() {
            for spelling in &step.spellings[1..] {
                if self.device.write(&sections, std::slice::from_ref(spelling))?.is_none() {
                    typed.add(&step.sections, spelling.as_str().into());
                    return Ok(done + 1);
                }
            }
        }
        if step.kind == Kind::Set {
            // A line that was in conflict once, and is refused again, has had its chance.
            let is_first = self.refused.insert(command(step));
            match self.goal {
                _ if refusal.is_conflict && is_first => self.conflicts.push(step.clone()),
                Goal::Replace => return Err(refusal.error(&sections, &lines)),
                Goal::Undo { .. } => {}
            }
        }
        Ok(done + 1)
    }

    fn finish(mut self) -> Result<Reached> {
        let mut unshown = Vec::new();
        let is_replacing = matches!(self.goal, Goal::Replace);
        settle(&mut self.target, &self.now, "", is_replacing.then_some(&mut unshown), self.rules);
        let (left, has_removed) = (self.now.diff(&self.target, self.rules), !self.removed.is_empty());
        Ok(Reached { left, now: self.now, unshown, has_removed })
    }
}

/// Takes out of the difference what cannot be helped: a section that a device keeps although it is empty, and, if
/// there is a list for them, the lines that it does not show although it has taken them.
pub(crate) fn settle(
    target: &mut Tree,
    now: &Tree,
    parent: &str,
    mut unshown: Option<&mut Vec<String>>,
    rules: &Rules,
) {
    if target == now {
        return;
    }
    let (shown, nothing) = (now.index(), Tree::default());
    target.0.retain_mut(|node| {
        let old = shown.get(&*node.line);
        let is_leaf = node.children.is_empty();
        let inside = old.map_or(&nothing, |old| &old.children);
        settle(&mut node.children, inside, &node.line.clone(), unshown.as_deref_mut(), rules);
        let is_default = rules.defaults.has(parent, &node.line);
        match &mut unshown {
            _ if old.is_some() || !node.children.is_empty() || rules.always_shown.has(parent, &node.line) => {
                true
            }
            Some(unshown) if is_leaf => {
                if !is_default {
                    unshown.push(node.text().to_owned());
                }
                false
            }
            _ => !is_default || rules.varying.find(parent, &node.line).is_some(),
        }
    });
    let wanted: HashSet<_> = target.0.iter().map(|node| node.line.clone()).collect();
    let is_husk = |node: &&Node| node.children.is_empty() && rules.permanent.has(parent, &node.line);
    target.0.extend(now.0.iter().filter(|node| !wanted.contains(&node.line)).filter(is_husk).cloned());
}
