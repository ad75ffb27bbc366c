//! Lays one body of declarations over an ID's own: Salt's `reconcile_extend`.

use proxyhost_types::{Map, Value};

use super::{REQUISITES, declarations, is_internal, keywords, text};

/// The IDs that `module: name` stands for: that ID, or else those with that `name`, or else with that argument.
pub fn find<'a>(states: &'a Map, module: &str, name: &'a Value) -> Vec<&'a Value> {
    if states.get_key(name).is_some_and(|body| body.get(module).is_some()) {
        return vec![name];
    }
    let having = |key: Option<&str>| -> Vec<_> {
        let fits = |(other, value): (&Value, &Value)| {
            value == name && key.is_none_or(|key| other.as_str() == Some(key))
        };
        let has = |body: &Value| body.get(module).is_some_and(|arguments| keywords(arguments).any(fits));
        states.iter().filter(|(_, body)| has(body)).map(|(id, _)| id).collect()
    };
    Some(having(Some("name"))).filter(|ids| !ids.is_empty()).unwrap_or_else(|| having(None))
}

/// Unless `strict`, an ID may gain a declaration of another module.
pub fn apply(states: &mut Map, name: &Value, body: &Map, strict: bool) -> Result<(), String> {
    let Some(module) = body.keys().find(|key| !is_internal(key)) else { return Ok(()) };
    let id = match find(states, &module.to_string(), name)[..] {
        _ if !strict && states.get_key(name).is_some() => name.clone(),
        [id] => id.clone(),
        _ => {
            let [env, sls] =
                ["__env__", "__sls__"].map(|key| body.get(key).and_then(Value::as_str).unwrap_or("base"));
            return Err(format!(
                "Cannot extend ID '{name}' in '{env}:{sls}'. It is not part of the high state.\n\
                 This is likely due to a missing include statement or an incorrectly typed ID.\n\
                 Ensure that a state with an ID of '{name}' is available\nin environment '{env}' and to SLS '{sls}'"
            ));
        }
    };
    let Value::Map(target) = states.slot(id) else { return Ok(()) };
    for (module, added) in declarations(&body.clone().into()) {
        match (target.slot(module), added) {
            (Value::List(arguments), Value::List(added)) => {
                added.iter().for_each(|argument| add(arguments, argument))
            }
            (slot, _) => *slot = added.clone(),
        }
    }
    Ok(())
}

/// A requisite gains entries, and any other argument is replaced.
fn add(arguments: &mut Vec<Value>, added: &Value) {
    let Value::Map(added) = added else {
        return match arguments.iter_mut().find(|argument| argument.as_str().is_some()) {
            Some(function) if added.as_str().is_some() => *function = added.clone(),
            _ => arguments.push(added.clone()),
        };
    };
    for (key, value) in added {
        let name = text(Some(key));
        if name == "name" {
            arguments.retain(|argument| argument.get("names").is_none());
        }
        let earlier = arguments.iter_mut().rev().find_map(|argument| match argument {
            Value::Map(argument) if argument.contains(name) => argument.get_mut(name),
            _ => None,
        });
        match (earlier, value) {
            (Some(Value::List(entries)), Value::List(more))
                if REQUISITES.contains(&name) || name == super::FAULTS =>
            {
                entries.extend_from_slice(more);
            }
            (Some(earlier), _) => *earlier = value.clone(),
            (None, _) => arguments.push(Map::from_iter([(key, value)]).into()),
        }
    }
}
