//! Lays one body of declarations over an ID's own: Salt's `reconcile_extend`.

use std::collections::HashMap;

use indexmap::IndexSet;
use proxyhost_types::{Map, Value};

use super::{FAULTS, REQUISITES, declarations, is_internal, keywords, text};

/// A module, the value of one of its arguments, and whether that argument is `name`.
type Argument = (String, Value, bool);

/// Finds IDs by their arguments. Most runs never ask, so the index is made on the first question.
#[derive(Default)]
pub struct Finder(Option<HashMap<Argument, IndexSet<Value>>>);

impl Finder {
    /// The IDs that `module: name` stands for: that ID, or else those with that `name`, or else with that argument.
    pub fn find<'a>(
        &'a mut self,
        states: &Map,
        module: &str,
        name: &'a Value,
    ) -> impl Iterator<Item = &'a Value> {
        let is_id = states.get_key(name).is_some_and(|body| body.get(module).is_some());
        let by_argument = if is_id { None } else { self.by_argument(states, module, name) };
        is_id.then_some(name).into_iter().chain(by_argument.into_iter().flatten())
    }

    fn by_argument(&mut self, states: &Map, module: &str, value: &Value) -> Option<&IndexSet<Value>> {
        if self.0.is_none() {
            self.0 = Some(HashMap::new());
            states.iter().for_each(|(id, body)| self.note(id, body));
        }
        let index = self.0.as_ref()?;
        let having = |is_name| index.get(&(module.to_owned(), value.clone(), is_name));
        [true, false].into_iter().filter_map(having).find(|ids| !ids.is_empty())
    }

    fn note(&mut self, id: &Value, body: &Value) {
        let Some(index) = &mut self.0 else { return };
        for argument in scalar_arguments(body) {
            index.entry(argument).or_default().insert(id.clone());
        }
    }

    fn forget(&mut self, id: &Value, body: &Value) {
        let Some(index) = &mut self.0 else { return };
        for argument in scalar_arguments(body) {
            index.entry(argument).or_default().swap_remove(id);
        }
    }
}

fn scalar_arguments(body: &Value) -> impl Iterator<Item = Argument> {
    declarations(body).flat_map(|(module, arguments)| {
        keywords(arguments)
            .filter(|(_, value)| !matches!(value, Value::List(_) | Value::Map(_)))
            .map(move |(key, value)| (module.to_string(), value.clone(), key.as_str() == Some("name")))
    })
}

/// An ID may gain a declaration of another module.
pub fn apply(states: &mut Map, finder: &mut Finder, name: &Value, body: Map) -> Result<(), String> {
    let Some(module) = body.keys().find(|key| !is_internal(key)).map(Value::to_string) else { return Ok(()) };
    let body = Value::Map(body);
    let mut id = name.clone();
    if states.get_key(name).is_none() {
        let found: Vec<_> = finder.find(states, &module, name).take(2).collect();
        let [only] = found[..] else { return Err(refusal(name, &body)) };
        id = only.clone();
    }
    let target = states.slot(&id);
    finder.forget(&id, target);
    if let Value::Map(target) = target {
        for (module, added) in declarations(&body) {
            match (target.slot(module), added) {
                (Value::List(arguments), Value::List(added)) => lay_over(arguments, added),
                (slot, _) => *slot = added.clone(),
            }
        }
    }
    finder.note(&id, target);
    Ok(())
}

/// For a name that stands for no ID, or for several. `origin` is the body that has the name.
pub fn refusal(name: &Value, origin: &Value) -> String {
    let [env, sls] =
        ["__env__", "__sls__"].map(|key| origin.get(key).and_then(Value::as_str).unwrap_or("base"));
    format!(
        "Cannot extend ID '{name}' in '{env}:{sls}'. It is not part of the high state.\n\
         This is likely due to a missing include statement or an incorrectly typed ID.\n\
         Ensure that a state with an ID of '{name}' is available\nin environment '{env}' and to SLS '{sls}'"
    )
}

/// A requisite gains entries, and any other argument is replaced.
pub fn lay_over<'a>(arguments: &mut Vec<Value>, added: impl IntoIterator<Item = &'a Value>) {
    let mut places = places_of(arguments);
    for added in added {
        let Value::Map(added) = added else {
            match arguments.iter_mut().find(|argument| argument.as_str().is_some()) {
                Some(function) if added.as_str().is_some() => *function = added.clone(),
                _ => arguments.push(added.clone()),
            }
            continue;
        };
        for (key, value) in added {
            if key.as_str() == Some("name") && places.contains_key(&Value::from("names")) {
                arguments.retain(|argument| argument.get("names").is_none());
                places = places_of(arguments);
            }
            if let Some(Value::Map(earlier)) = places.get(key).map(|at| &mut arguments[*at]) {
                change(text(Some(key)), earlier.slot(key), value);
            } else {
                places.insert(key.clone(), arguments.len());
                arguments.push(Map::from_iter([(key, value)]).into());
            }
        }
    }
}

/// For each key, the last argument that has it.
fn places_of(arguments: &[Value]) -> HashMap<Value, usize> {
    let mut places = HashMap::new();
    for (at, argument) in arguments.iter().enumerate() {
        places.extend(argument.as_map().into_iter().flat_map(Map::keys).map(|key| (key.clone(), at)));
    }
    places
}

fn change(key: &str, earlier: &mut Value, value: &Value) {
    match (earlier, value) {
        (Value::List(entries), Value::List(more)) if REQUISITES.contains(&key) || key == FAULTS => {
            entries.extend_from_slice(more);
        }
        (earlier, _) => *earlier = value.clone(),
    }
}
