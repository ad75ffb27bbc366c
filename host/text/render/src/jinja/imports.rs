//! `include`, `import` and `extends`: finds files as Salt's loader does.

use std::rc::Rc;

use super::tree::Expr;
use super::{File, Object, Scope, Vm};
use crate::fault::{Fault, Outcome};
use crate::pool::Awaited;
use crate::python::budget::Out;
use crate::python::{Dict, Text, Val};
use crate::reuse::trace::note_import;

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Python's `posixpath.normpath`.
pub fn normal_path(path: &str) -> String {
    let (mut steps, root) = (Vec::new(), if path.starts_with('/') { "/" } else { "" });
    for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
        match steps.last() {
            Some(last) if step == ".." && *last != ".." => drop(steps.pop()),
            None if step == ".." && !root.is_empty() => {}
            _ => steps.push(step),
        }
    }
    if steps.is_empty() && root.is_empty() { ".".into() } else { format!("{root}{}", steps.join("/")) }
}

/// Sets `tplfile`, `tpldir` and `tpldot`.
pub fn describe_path(variables: &Rc<Dict>, path: &str) {
    let folder = folder_of(path);
    variables.set("tplfile", path.into());
    variables.set("tpldir", if folder.is_empty() { "." } else { folder }.into());
    variables.set("tpldot", folder.replace('/', ".").into());
}

impl Vm<'_> {
    fn read_file(&self, path: &str) -> Outcome<Option<Rc<File>>> {
        if let Some(file) = self.files.borrow().get(path) {
            return Ok(Some(file.clone()));
        }
        if path.starts_with('/') || path.split('/').next() == Some("..") {
            return Ok(None);
        }
        let bytes = self.wait(Awaited::File, self.link.host.file(&self.template.saltenv, path))?;
        note_import(path, bytes.as_ref());
        let Some(bytes) = bytes else { return Ok(None) };
        let file =
            File::compile(path, &crate::decode(path, &bytes).map_err(Fault::other)?, &self.syntax, None)?;
        self.files.borrow_mut().insert(path.into(), file.clone());
        Ok(Some(file))
    }

    /// The first file that exists, of one name or a list of them.
    pub(super) fn find_file(&self, names: &Val, scope: &Scope) -> Outcome<Option<Rc<File>>> {
        for name in if names.is_list_or_tuple() { names.items()? } else { vec![names.clone()] } {
            let name = name.text()?;
            let found = if matches!(name.split('/').next(), Some("." | "..")) {
                // Salt looks only in the first of these, even where that is not the importer's folder.
                let folders = [self.last_folder.borrow().clone(), folder_of(&scope.file.name).into()];
                let read =
                    |folder: &String| self.read_file(&normal_path(&format!("./{folder}/{name}"))).transpose();
                folders.iter().find_map(read).transpose()?
            } else {
                let (path, known) = (normal_path(name), self.files.borrow().len());
                let found = self.read_file(&path)?;
                if self.files.borrow().len() > known {
                    self.last_folder.replace(folder_of(&path).into());
                }
                found
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub(super) fn need_file(&self, names: &Val, scope: &Scope) -> Outcome<Rc<File>> {
        match self.find_file(names, scope)? {
            Some(file) => Ok(file),
            None => Err(Fault::other(format_args!("{} was not found", &*names.string()?))),
        }
    }

    pub(super) fn include(
        &self,
        file: &Expr,
        context: bool,
        optional: bool,
        scope: &Rc<Scope>,
        out: &mut Out,
    ) -> Outcome<()> {
        let names = self.eval(file, scope)?;
        match if optional { self.find_file(&names, scope)? } else { Some(self.need_file(&names, scope)?) } {
            Some(file) if context => self.run_file(file, Some(scope.clone()), out).map(drop),
            Some(file) => out.push(&self.module(file, None)?.string()?),
            None => Ok(()),
        }
    }

    pub(super) fn import(&self, file: &Expr, context: bool, scope: &Rc<Scope>) -> Outcome {
        self.module(self.need_file(&self.eval(file, scope)?, scope)?, context.then(|| scope.clone()))
    }

    /// With no caller, a file still sees all that the render began with, as in Salt, and has its own `tpldir`.
    fn module(&self, file: Rc<File>, caller: Option<Rc<Scope>>) -> Outcome {
        let (name, is_shared, mut out) = (file.name.clone(), caller.is_none(), Out::default());
        if is_shared && let Some(module) = self.modules.get(&name) {
            return Ok(module);
        }
        let outer = caller.unwrap_or_else(|| {
            let variables = Dict::blank();
            describe_path(&variables, &name);
            Rc::new(Scope { variables, outer: None, file: file.clone(), page: Rc::default() })
        });
        let variables = self.run_file(file, Some(outer), &mut out)?;
        let module =
            Val::from(Object::Module { name: name.clone(), variables, output: Text::new(out.finish()) });
        if is_shared {
            self.modules.set(&*name, module.clone());
        }
        Ok(module)
    }
}
