//! What Salt puts into every template: its variables, and its functions.

use std::time::Duration;

use proxyhost_options as opt;
use proxyhost_types::{Args, Kind, Map, Result, Value};

use super::{Object, Vm, imports};
use crate::fault::Outcome;
use crate::filters;
use crate::pool::Awaited;
use crate::python::{Call, Val, budget, containers};
use crate::reuse::trace::note_difference;

/// The longest that a render may last, with all that it waits for.
const MAX_DURATION: Duration = Duration::from_secs(3600);

/// The variables through which a template can learn which device it is on.
const OF_THE_DEVICE: [&str; 5] = ["grains", "pillar", "opts", "salt", "proxy"];

impl Vm<'_> {
    /// Salt's `generate_sls_context`.
    pub(super) fn set_path_variables(&self) {
        let crate::Template { name, saltenv, sls, context, .. } = self.template;
        let path = if sls.as_deref() == Some("") { name.rsplit('/').next().unwrap_or(name) } else { name };
        let cache = opt::CACHEDIR.get(&self.link.opts).display().to_string();
        imports::describe_path(&self.globals, path);
        self.globals.set("tplpath", format!("{cache}/files/{saltenv}/{name}").into());
        self.globals.set("saltenv", saltenv.as_str().into());
        if let Some(sls) = sls {
            self.globals.set("sls", sls.as_str().into());
            for (variable, separator) in
                [("slspath", "/"), ("slsdotpath", "."), ("slscolonpath", ":"), ("sls_path", "_")]
            {
                self.globals.set(variable, imports::folder_of(path).replace('/', separator).into());
            }
        }
        self.globals.edit(|globals| {
            globals.retain(|key, _| !key.val().as_str().is_some_and(|key| context.contains(key)))
        });
    }

    /// Each is copied in when it is first used, so a large pillar costs nothing to a template that ignores it.
    pub(super) fn global(&self, name: &str) -> Option<Val> {
        if let Some(val) = self.globals.get(name) {
            return Some(val);
        }
        if !self.template.context.contains(name) && OF_THE_DEVICE.contains(&name) {
            note_difference();
        }
        let val = match (self.template.context.get(name), name) {
            (Some(value), _) => value.into(),
            (None, "grains" | "pillar") => self.link.opts.get(name).unwrap_or(&Map::new().into()).into(),
            (None, "opts") => Val::from(&Value::Map(self.link.opts.clone())),
            (None, "salt") => Object::Functions(&Kind::Module).into(),
            (None, "proxy") => Object::Functions(&Kind::Proxy).into(),
            (None, _) => Object::Global(filters::global(name)?).into(),
        };
        self.globals.set(name, val.clone());
        Some(val)
    }

    /// The data that the render began with.
    pub fn full_context(&self) -> Val {
        let names =
            self.template.context.keys().filter_map(Value::as_str).chain(["grains", "opts", "pillar"]);
        names.for_each(|name| drop(self.global(name)));
        Val::dict(self.globals.entries().into_iter().filter(|(_, val)| !matches!(val, Val::Object(_))))
    }

    pub(super) fn wait<T>(&self, awaited: Awaited, work: impl Future<Output = Result<T>>) -> Outcome<T> {
        let patience = MAX_DURATION.saturating_sub(self.started.elapsed());
        Ok(budget::pause(|| self.link.wait(awaited, patience, work))?)
    }

    pub fn call_function(&self, kind: &Kind, name: &str, mut call: Call) -> Outcome {
        note_difference();
        // Logging an undefined value is no error in Salt, whose logger swallows the exception.
        if name.starts_with("log.") {
            call.positional
                .iter_mut()
                .for_each(|val| *val = val.string().map_or("Undefined".into(), Val::Str));
        }
        let changed = changed_argument(name, &call)?;
        let Value::List(positional) = Val::from(call.positional).export_arguments()? else {
            return Ok(Val::None);
        };
        let keywords = Val::dict(call.keywords).export_arguments()?.into_map().unwrap_or_default();
        let called = self.link.host.call(kind, name, Args { positional, keywords });
        let result = Val::from(&self.wait(Awaited::Function, called)?);
        match (changed, &result) {
            (Some(Val::Dict(dict)), Val::Dict(new)) => {
                containers::become_like(&dict, new, 0).map(|()| Val::Dict(dict))
            }
            _ => Ok(result),
        }
    }
}

/// Functions get copies. These few change their first argument in Salt, and templates count on that.
fn changed_argument(name: &str, call: &Call) -> Outcome<Option<Val>> {
    let find = |index: usize, name: &str| {
        call.positional
            .get(index)
            .or_else(|| call.keywords.iter().find(|(key, _)| &**key == name).map(|(_, val)| val))
    };
    let in_place = match name {
        "slsutil.update" | "napalm_formula.dictupdate" => true,
        "napalm_formula.setval" => return Ok(find(2, "dict_").cloned()),
        "defaults.merge" | "defaults.update" => find(3, "in_place").map_or(Ok(true), Val::truth)?,
        _ => false,
    };
    Ok(if in_place { find(0, "dest").cloned() } else { None })
}
