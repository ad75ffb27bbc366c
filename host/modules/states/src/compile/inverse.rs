//! Turns `require_in` and its kin around, and copies arguments for `use`: Salt's `requisite_in`.

use proxyhost_types::{Map, Value, list, map};

use super::extend::{self, find};
use super::{FAULTS, High, declarations, excluded_sls, keywords, targets, text};

const INVERSE: [&str; 8] =
    ["require_in", "watch_in", "onfail_in", "onchanges_in", "use", "use_in", "prereq", "prereq_in"];
/// With those above, what `use` does not copy.
const NOT_INHERITED: [&str; 7] = ["name", "names", "require", "watch", "onfail", "onfail_stop", "onchanges"];

/// A state declaration, or a name that may stand for one.
#[derive(Clone)]
struct Place<'a> {
    id: &'a Value,
    module: String,
}

impl Place<'_> {
    fn requisite(&self, name: &str) -> Map {
        map! { name => list![map! { &self.module => self.id }] }
    }
}

/// Additions are gathered first, so that none is made from another.
struct Additions<'a> {
    states: &'a Map,
    found: Vec<(Value, Map)>,
    errors: Vec<String>,
}

pub fn apply(high: &mut High, disabled: &[String]) -> Vec<String> {
    let mut additions = Additions { states: &high.states, found: Vec::new(), errors: Vec::new() };
    let excluded: Vec<_> = high.exclude.iter().filter_map(excluded_sls).collect();
    for (id, body) in &high.states {
        // What will not run must not be waited for.
        if excluded.contains(&text(body.get("__sls__"))) {
            continue;
        }
        for (module, arguments) in declarations(body) {
            for (key, entries) in keywords(arguments).map(|(key, entries)| (text(Some(key)), entries)) {
                if INVERSE.contains(&key) && !disabled.iter().any(|name| name == key) {
                    additions.requisite(&Place { id, module: module.to_string() }, body, key, entries);
                }
            }
        }
    }
    let Additions { found, mut errors, .. } = additions;
    for (name, body) in found {
        let error = extend::apply(&mut high.states, &name, &body, true).err();
        errors.extend(error.filter(|error| !errors.contains(error)));
    }
    errors
}

impl<'a> Additions<'a> {
    fn requisite(&mut self, own: &Place<'a>, body: &Value, key: &str, entries: &'a Value) {
        let forward = key.strip_suffix("_in").unwrap_or(key);
        for (kind, name) in targets(entries) {
            if let Some((meant, _)) = kind.split_once('.') {
                self.errors.push(format!(
                    "Invalid requisite in {forward}: {kind} for {name}, in SLS '{}'. \
                     Requisites must not contain dots, did you mean '{meant}'?",
                    text(body.get("__sls__"))
                ));
                continue;
            }
            let mut others = self.named(&kind, name);
            if matches!(key, "prereq" | "use" | "use_in") {
                let ids = |other: Place<'a>| {
                    find(self.states, &other.module, other.id)
                        .into_iter()
                        .map(move |id| Place { id, ..other.clone() })
                };
                others = others.into_iter().flat_map(ids).collect();
            }
            if others.is_empty() && key != "prereq" && kind != "sls" {
                let fault = format!("The {key} requisite '{name}' names no state");
                self.add(own, body, map! { FAULTS => list![fault] });
            }
            for other in &others {
                match key {
                    "prereq" => self.add(other, body, own.requisite("prerequired")),
                    "use" => self.add(own, body, self.inherited(other, own)),
                    "use_in" => self.add(other, body, self.inherited(own, other)),
                    _ => self.add(other, body, own.requisite(forward)),
                }
                if key == "prereq_in" {
                    self.add(own, body, other.requisite("prerequired"));
                }
            }
        }
    }

    fn named(&self, kind: &str, name: &'a Value) -> Vec<Place<'a>> {
        let of = |(id, body): (&'a Value, &'a Value)| {
            declarations(body)
                .map(move |(module, arguments)| (Place { id, module: module.to_string() }, arguments))
        };
        let found: Vec<_> = match (kind, self.states.get_key(name)) {
            ("sls", _) => self
                .states
                .iter()
                .filter(|(_, body)| body.get("__sls__") == Some(name))
                .flat_map(of)
                .collect(),
            ("id", Some(body)) => of((name, body)).take(1).collect(),
            ("id", None) => {
                let is_named = |(key, value): (&Value, &Value)| key.as_str() == Some("name") && value == name;
                self.states
                    .iter()
                    .flat_map(of)
                    .filter(|(_, arguments)| keywords(arguments).any(is_named))
                    .take(1)
                    .collect()
            }
            _ => return vec![Place { id: name, module: kind.into() }],
        };
        found.into_iter().map(|(place, _)| place).collect()
    }

    /// The arguments of `from` that `to` lacks.
    fn inherited(&self, from: &Place, to: &Place) -> Map {
        let of = |place: &Place| -> Map {
            self.states
                .get_key(place.id)
                .and_then(|body| body.get(&place.module))
                .into_iter()
                .flat_map(keywords)
                .collect()
        };
        let (mut inherited, own) = (of(from), of(to));
        inherited.retain(|key, _| {
            own.get_key(key).is_none()
                && !INVERSE.iter().chain(&NOT_INHERITED).any(|name| key.as_str() == Some(name))
        });
        inherited
    }

    fn add(&mut self, to: &Place, origin: &Value, arguments: Map) {
        let mut body = map! { &to.module => list![arguments] };
        body.extend(["__env__", "__sls__"].into_iter().filter_map(|key| Some((key, origin.get(key)?))));
        self.found.push((to.id.clone(), body));
    }
}
