//! Checks the form of high data, in the words of Salt's `verify_high`.

use std::collections::HashSet;

use proxyhost_types::{Map, Value};

use super::{REQUISITES, declarations, keywords, targets, text};

/// Salt is strict about these four. The others may be empty, and may name a function with the module.
const STRICT: [&str; 4] = ["require", "watch", "prereq", "onchanges"];

struct Verifier<'a> {
    errors: Vec<String>,
    /// Each ID and module, with an ID and module that it depends on.
    edges: HashSet<(&'a Value, String, &'a Value, String)>,
}

pub fn verify(states: &Map) -> Result<(), Vec<String>> {
    let mut verifier = Verifier { errors: Vec::new(), edges: HashSet::new() };
    for (id, body) in states {
        let sls = text(body.get("__sls__"));
        if id.as_str().is_none() {
            let kind = id.type_name();
            verifier.errors.push(format!("ID '{id}' in SLS '{sls}' is not formed as a string, but is a {kind}. It may need to be quoted."));
        }
        if body.as_map().is_none() {
            verifier.errors.push(format!("The type {id} in {body} is not formatted as a dictionary"));
        }
        for (module, arguments) in declarations(body) {
            verifier.declaration(id, sls, &module.to_string(), arguments);
        }
    }
    if verifier.errors.is_empty() { Ok(()) } else { Err(verifier.errors) }
}

impl<'a> Verifier<'a> {
    fn declaration(&mut self, id: &'a Value, sls: &str, module: &str, arguments: &'a Value) {
        let place = || format!("state '{id}' in SLS '{sls}'");
        let items = match arguments {
            Value::List(items) => items,
            Value::Nil => {
                return self.errors.push(format!(
                    "ID '{id}' in SLS '{sls}' contains a short declaration ({module}) with a trailing colon. \
                     When not passing any arguments to a state, the colon must be omitted."
                ));
            }
            _ => return self.errors.push(format!("State '{id}' in SLS '{sls}' is not formed as a list")),
        };
        let mut functions: Vec<_> =
            module.split_once('.').map(|(_, function)| function).into_iter().collect();
        for item in items {
            match item {
                Value::Str(function) => {
                    functions.push(function);
                    if function.trim().contains(' ') {
                        self.errors.push(format!(
                            "The function \"{function}\" in state \"{id}\" in SLS \"{sls}\" has whitespace, a function with \
                             whitespace is not supported, perhaps this is an argument that is missing a \":\""
                        ));
                    }
                }
                Value::Map(argument)
                    if argument.len() > 1 && STRICT.contains(&text(argument.keys().next())) =>
                {
                    self.errors.push(format!("Multiple dictionaries defined in argument of {}", place()));
                }
                Value::Map(_) | Value::Nil => {}
                _ => self.errors.push(format!(
                    "An argument of {} is a {}, not 'key: value'",
                    place(),
                    item.type_name()
                )),
            }
        }
        for (key, value) in keywords(arguments) {
            let key = text(Some(key));
            if key == "names" && value.as_list().is_none() {
                self.errors.push(format!("The 'names' argument in {} needs to be formed as a list", place()));
            } else if STRICT.contains(&key) && value.as_list().is_some() {
                self.requisite(id, sls, module, value);
            } else if REQUISITES.contains(&key)
                && value.as_list().is_none()
                && (STRICT.contains(&key) || !value.is_nil())
            {
                self.errors.push(format!("The {key} statement in {} needs to be formed as a list", place()));
            }
        }
        match functions.len() {
            0 => self.errors.push(format!("No function declared in {}", place())),
            1 => {}
            _ => self.errors.push(format!(
                "Too many functions declared in {}. Please choose one of the following: {}",
                place(),
                functions.join(", ")
            )),
        }
    }

    fn requisite(&mut self, id: &'a Value, sls: &str, module: &str, entries: &'a Value) {
        for entry in entries.as_list().into_iter().flatten() {
            if !matches!(entry, Value::Str(_) | Value::Map(_)) {
                self.errors.push(format!(
                    "Requisite declaration {entry} in SLS {sls} is not formed as a single key dictionary"
                ));
                continue;
            }
            for (kind, name) in targets(entry) {
                if let Some((meant, _)) = kind.split_once('.') {
                    self.errors.push(format!(
                        "Invalid requisite type '{kind}' in state '{id}', in SLS '{sls}'. \
                         Requisite types must not contain dots, did you mean '{meant}'?"
                    ));
                }
                if matches!(name, Value::List(_) | Value::Map(_)) {
                    self.errors.push(format!("Illegal requisite \"{name}\", please check your syntax.\n"));
                    continue;
                }
                // Only two states that name each other are found here. The runner finds any longer cycle.
                self.edges.insert((id, module.to_owned(), name, kind.clone()));
                if self.edges.contains(&(name, kind, id, module.to_owned())) {
                    self.errors.push(format!(
                        "A recursive requisite was found, SLS \"{sls}\" ID \"{id}\" ID \"{name}\""
                    ));
                }
            }
        }
    }
}
