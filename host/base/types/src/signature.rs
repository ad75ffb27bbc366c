//! What a function takes, and the one binder of arguments to it.

use crate::{Error, Map, Result, Value};

/// The arguments of a call, before they are matched to parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Args {
    pub positional: Vec<Value>,
    pub keywords: Map,
}

impl Args {
    pub fn new(positional: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { positional: positional.into_iter().map(Into::into).collect(), keywords: Map::new() }
    }
}

/// A named parameter. Without a default it is required.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: String,
    pub default: Option<Value>,
}

/// A function as its callers see it. This feeds the binder, `sys.doc` and `sys.argspec`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// The full name, such as `grains.get`.
    pub name: String,
    pub doc: String,
    pub params: Vec<Param>,
    /// The name of the parameter that takes the remaining positional arguments.
    pub varargs: Option<String>,
    /// The name of the parameter that takes the remaining keyword arguments.
    pub kwargs: Option<String>,
    /// The outputter that the return asks for.
    pub outputter: Option<String>,
}

impl Signature {
    /// The parameters as Python writes them, such as `key, default='', **kwargs`.
    pub fn parameter_list(&self) -> String {
        let mut shown = Vec::new();
        for Param { name, default } in &self.params {
            shown.push(match default {
                Some(default) => format!("{name}={}", default.repr()),
                None => name.clone(),
            });
        }
        shown.extend(self.varargs.iter().map(|name| format!("*{name}")));
        shown.extend(self.kwargs.iter().map(|name| format!("**{name}")));
        shown.join(", ")
    }

    /// Matches arguments to parameters as Python does, with Python's and Salt's wording for a bad call.
    ///
    /// The result holds every parameter under its name, `varargs` as a list and `kwargs` as a map.
    pub fn bind(&self, args: Args) -> Result<Map> {
        let Args { positional, mut keywords } = args;
        self.refuse_unknown(&keywords)?;
        let function = self.name.rsplit('.').next().unwrap_or_default();
        let given = positional.len();
        let mut positional = positional.into_iter();
        let (mut bound, mut missing) = (Map::new(), Vec::new());
        for Param { name, default } in &self.params {
            match (positional.next(), keywords.remove(name), default) {
                (Some(_), Some(_), _) => {
                    return Err(Error::arguments(format!(
                        "{function}() got multiple values for argument '{name}'"
                    )));
                }
                (Some(value), None, _) | (None, Some(value), _) => _ = bound.insert(name, value),
                (None, None, Some(value)) => _ = bound.insert(name, value),
                (None, None, None) => missing.push(format!("'{name}'")),
            }
        }
        if let Some(name) = &self.varargs {
            bound.insert(name, Value::List(positional.collect()));
        } else if given > self.params.len() {
            return Err(Error::arguments(format!("{function}() {}", self.too_many(given))));
        }
        if !missing.is_empty() {
            return Err(Error::arguments(format!("{function}() {}", too_few(&missing))));
        }
        if let Some(name) = &self.kwargs {
            bound.insert(name, keywords);
        }
        Ok(bound)
    }

    fn refuse_unknown(&self, keywords: &Map) -> Result<()> {
        let known =
            |key: &Value| self.kwargs.is_some() || self.params.iter().any(|p| key.as_str() == Some(&p.name));
        let unknown: Vec<_> = keywords
            .iter()
            .filter(|(key, _)| !known(key))
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        if unknown.is_empty() {
            return Ok(());
        }
        Err(Error::invocation(format!(
            "The following keyword arguments are not valid: {}",
            unknown.join(", ")
        )))
    }

    fn too_many(&self, given: usize) -> String {
        let most = self.params.len();
        let least = self.params.iter().filter(|param| param.default.is_none()).count();
        let takes = if least == most {
            format!("{most} positional argument{}", plural(most))
        } else {
            format!("from {least} to {most} positional arguments")
        };
        format!("takes {takes} but {given} {} given", if given == 1 { "was" } else { "were" })
    }
}

fn too_few(missing: &[String]) -> String {
    let names = match missing {
        [first, last] => format!("{first} and {last}"),
        [rest @ .., last] if !rest.is_empty() => format!("{}, and {last}", rest.join(", ")),
        _ => missing.concat(),
    };
    format!("missing {} required positional argument{}: {names}", missing.len(), plural(missing.len()))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
