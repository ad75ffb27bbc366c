//! Turns `require_in` and its kin around, and copies arguments for `use`: Salt's `requisite_in`.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexSet;
use proxyhost_builtins::rendering::mark;
use proxyhost_types::{Map, Value, list, map};

use super::extend::{self, Finder};
use super::gifts::{Gifts, Received};
use super::requisites::{INVERSE, Span, targets};
use super::{Declaration, FAULTS, High, declarations, excluded_sls, keywords, text};
use crate::outcome::items;

/// With [`INVERSE`], what `use` does not copy.
const NOT_INHERITED: [&str; 7] = ["name", "names", "require", "watch", "onfail", "onfail_stop", "onchanges"];
/// The subject of the gifts that are arguments. Any other subject is the name of an argument that gains entries.
const ARGUMENTS: &str = "use";

/// The entries that each declaration's requisites have gained. They follow those that it has in the high data.
pub type Gains = HashMap<Declaration, Vec<(&'static str, Vec<Span>)>>;

/// The kind and the name in an entry of a requisite.
type Target<'a> = (String, &'a Value);

/// Gifts are gathered first, so that none is made from another.
struct Gatherer<'a> {
    states: &'a Map,
    finder: Finder,
    by_sls: OnceCell<HashMap<&'a Value, Vec<Declaration>>>,
    by_name: OnceCell<HashMap<&'a Value, Declaration>>,
    found: HashMap<Target<'a>, Rc<[Declaration]>>,
    gifts: Gifts,
    /// By subject, the pile of what is given to all that a target names.
    given: HashMap<(Target<'a>, &'static str), usize>,
    /// By subject, the pile of what is taken from them.
    taken: HashMap<(Target<'a>, &'static str), usize>,
    errors: Vec<String>,
    refusals: IndexSet<String>,
}

pub fn apply(high: &mut High, disabled: &[String]) -> Result<Gains, Vec<String>> {
    let mut gatherer = Gatherer::new(&high.states);
    let excluded: HashSet<_> = high.exclude.iter().filter_map(excluded_sls).collect();
    for (id, body) in &high.states {
        // What will not run must not be waited for.
        if excluded.contains(text(body.get("__sls__"))) {
            continue;
        }
        for (module, arguments) in declarations(body) {
            for (key, entries) in keywords(arguments) {
                let Some(key) = INVERSE.into_iter().find(|name| key.as_str() == Some(name)) else { continue };
                if disabled.iter().any(|name| name == key) {
                    continue;
                }
                let own = Declaration::new(id, module);
                for target in items(entries).iter().flat_map(targets) {
                    gatherer.turn_around(&own, body, key, target);
                }
            }
        }
    }
    let Gatherer { gifts, mut errors, refusals, .. } = gatherer;
    errors.extend(refusals);
    if errors.is_empty() { Ok(hand_out(&mut high.states, gifts)) } else { Err(errors) }
}

impl<'a> Gatherer<'a> {
    fn new(states: &'a Map) -> Self {
        let (finder, by_sls, by_name, found, gifts, given, taken, errors, refusals) = Default::default();
        Self { states, finder, by_sls, by_name, found, gifts, given, taken, errors, refusals }
    }

    /// One entry of the requisite `key` of `own`, which is in `body`.
    fn turn_around(&mut self, own: &Declaration, body: &Value, key: &'static str, target: Target<'a>) {
        let (kind, name) = (target.0.as_str(), target.1);
        let forward = key.strip_suffix("_in").unwrap_or(key);
        if let Some((meant, _)) = kind.split_once('.') {
            return self.errors.push(format!(
                "Invalid requisite in {forward}: {kind} for {name}, in SLS '{}'. \
                 Requisites must not contain dots, did you mean '{meant}'?",
                text(body.get("__sls__"))
            ));
        }
        let others = self.named(&target);
        let is_module = !matches!(kind, "id" | "sls");
        if is_module && others.len() != 1 && !matches!(key, "prereq" | "use" | "use_in") {
            self.refusals.insert(extend::refusal(name, body));
            return;
        }
        if others.is_empty() {
            if key != "prereq" && kind != "sls" {
                let fault = format!("The {key} requisite '{name}' names no state");
                let pile = self.gifts.closed_pile(vec![fault.into()]);
                self.gifts.give_whole(pile, own, FAULTS);
            }
            return;
        }
        let states = self.states;
        match key {
            "prereq" => self.give(&target, "prerequired", entry(&own.module, &own.id)),
            "use" => self.take(&target, own, ARGUMENTS, |other| inheritable(states, other)),
            "use_in" => self.give(&target, ARGUMENTS, inheritable(states, own)),
            _ => self.give(&target, forward, entry(&own.module, &own.id)),
        }
        if key == "prereq_in" {
            let as_written =
                |other: &Declaration| entry(&other.module, if is_module { name } else { &other.id });
            self.take(&target, own, "prerequired", as_written);
        }
    }

    /// Gives an item to all that a target names.
    fn give(&mut self, target: &Target<'a>, subject: &'static str, item: Value) {
        let others = self.named(target);
        let pile = self.given.entry((target.clone(), subject));
        let pile = *pile.or_insert_with(|| self.gifts.open_pile(&others, subject));
        self.gifts.add(pile, item);
    }

    /// Gives `own` an item for each that a target names.
    fn take(
        &mut self,
        target: &Target<'a>,
        own: &Declaration,
        subject: &'static str,
        item: impl Fn(&Declaration) -> Value,
    ) {
        let others = self.named(target);
        let pile = self.taken.entry((target.clone(), subject));
        let pile = *pile.or_insert_with(|| self.gifts.closed_pile(others.iter().map(item).collect()));
        self.gifts.give_whole(pile, own, subject);
    }

    fn named(&mut self, target: &Target<'a>) -> Rc<[Declaration]> {
        if let Some(found) = self.found.get(target) {
            return found.clone();
        }
        let (states, name) = (self.states, target.1);
        let found: Rc<[_]> = match (target.0.as_str(), states.get_key(name)) {
            ("sls", _) => {
                self.by_sls.get_or_init(|| by_sls(states)).get(name).cloned().unwrap_or_default().into()
            }
            ("id", Some(body)) => {
                declarations(body).take(1).map(|(module, _)| Declaration::new(name, module)).collect()
            }
            ("id", None) => {
                self.by_name.get_or_init(|| by_name(states)).get(name).cloned().into_iter().collect()
            }
            (module, _) => {
                self.finder.find(states, module, name).map(|id| Declaration::new(id, module)).collect()
            }
        };
        self.found.insert(target.clone(), found.clone());
        found
    }
}

fn by_sls(states: &Map) -> HashMap<&Value, Vec<Declaration>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    for (id, body) in states {
        let Some(sls) = body.get("__sls__") else { continue };
        index
            .entry(sls)
            .or_default()
            .extend(declarations(body).map(|(module, _)| Declaration::new(id, module)));
    }
    index
}

/// The first declaration with each `name`.
fn by_name(states: &Map) -> HashMap<&Value, Declaration> {
    let mut index = HashMap::new();
    for (id, body) in states {
        for (module, arguments) in declarations(body) {
            for (_, name) in keywords(arguments).filter(|(key, _)| key.as_str() == Some("name")) {
                index.entry(name).or_insert_with(|| Declaration::new(id, module));
            }
        }
    }
    index
}

/// An entry of a requisite. The runner knows states by their names without marks.
fn entry(module: &str, name: &Value) -> Value {
    let mut entry = map! { module => name }.into();
    mark::remove(&mut entry);
    entry
}

/// The arguments that `use` copies, as one map.
fn inheritable(states: &Map, from: &Declaration) -> Value {
    let arguments = states.get_key(&from.id).and_then(|body| body.get(&from.module));
    let is_copied =
        |key: &Value| !INVERSE.iter().chain(&NOT_INHERITED).any(|name| key.as_str() == Some(name));
    Value::Map(arguments.into_iter().flat_map(keywords).filter(|(key, _)| is_copied(key)).collect())
}

/// Puts arguments and faults into the high data. A requisite only gets its key there, and its entries stay shared.
fn hand_out(states: &mut Map, gifts: Gifts) -> Gains {
    let (all, mut gains) = (gifts.hand_out(), Gains::new());
    let mut heirlooms = Heirlooms::default();
    for Received { receiver, subject, spans } in &all {
        let Value::Map(body) = states.slot(&receiver.id) else { continue };
        let Some(Value::List(arguments)) = body.get_mut(&receiver.module) else { continue };
        let added = match *subject {
            ARGUMENTS => heirlooms.lacking_in(arguments, spans),
            FAULTS => vec![map! { FAULTS => Value::from_iter(spans.iter().flat_map(Span::items)) }.into()],
            requisite => {
                gains.entry(receiver.clone()).or_default().push((requisite, spans.clone()));
                vec![map! { requisite => list![] }.into()]
            }
        };
        extend::lay_over(arguments, &added);
    }
    gains
}

/// The arguments that each span adds up to, worked out once for all who inherit them.
#[derive(Default)]
struct Heirlooms(HashMap<(usize, Range<usize>), Vec<Value>>);

impl Heirlooms {
    fn lacking_in(&mut self, arguments: &[Value], spans: &[Span]) -> Vec<Value> {
        let own: HashSet<_> = arguments.iter().filter_map(Value::as_map).flat_map(Map::keys).collect();
        let is_lacking = |argument: &&Value| {
            argument.as_map().is_some_and(|argument| argument.keys().all(|key| !own.contains(key)))
        };
        let mut lacking = Vec::new();
        for span in spans {
            let sum = self.0.entry((span.list_address(), span.range.clone())).or_insert_with(|| {
                let mut sum = Vec::new();
                extend::lay_over(&mut sum, span.items());
                sum
            });
            lacking.extend(sum.iter().filter(is_lacking).cloned());
        }
        lacking
    }
}
