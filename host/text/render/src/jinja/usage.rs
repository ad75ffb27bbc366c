//! Which variables a template reads, with all that it includes, imports and extends.

use std::collections::HashSet;
use std::rc::Rc;

use proxyhost_types::Result;

use super::outline::{self, UNKNOWN};
use super::{Scope, Vm};
use crate::Template;
use crate::pool::Link;
use crate::python::Dict;
use crate::python::budget::Out;

/// Those of `names` that no branch of the template reads.
pub fn unused(link: &Link, template: &Template, mut names: Vec<String>) -> Result<Vec<String>> {
    let _budget = super::start_budget(link)?;
    let text = &template.text;
    let (vm, main) = Vm::start(link, template, text)?;
    let (mut pending, mut seen, mut has_computed_name) = (vec![main], HashSet::new(), false);
    while let Some(file) = pending.pop() {
        let found = outline::of_file(&file);
        names.retain(|name| !found.variables.contains(name));
        let scope = Scope { variables: Dict::blank(), outer: None, file, page: Rc::default() };
        for (_, name) in found.files {
            if name.contains(UNKNOWN) {
                has_computed_name = true;
            // A file that cannot be read may be in a branch that never runs.
            } else if let Ok(Some(next)) = vm.find_file(&name.as_str().into(), &scope)
                && seen.insert(next.name.clone())
            {
                pending.push(next);
            }
        }
    }
    if names.is_empty() || !has_computed_name {
        return Ok(names);
    }

    // Only a render can tell which file `include grains.os ~ '.jinja'` reads.
    let (vm, main) = Vm::start(link, template, text)?;
    let rendered = vm.run_file(main, None, &mut Out::default());
    for file in vm.files.borrow().values() {
        let found = outline::of_file(file);
        names.retain(|name| !found.variables.contains(name));
    }
    match rendered {
        Err(fault) if !names.is_empty() => Err(fault.into_error(&template.name)),
        _ => Ok(names),
    }
}
