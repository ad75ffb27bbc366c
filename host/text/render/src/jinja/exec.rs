//! Runs statements.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::objects::Loop;
use super::tree::{Action, Body, Expr, For, Macro};
use super::{File, Object, Scope, Vm};
use crate::fault::{Fault, Outcome, bail};
use crate::filters;
use crate::python::budget::Out;
use crate::python::{Call, Dict, Kind, Seq, Text, Val, print};

#[derive(PartialEq, Eq)]
pub enum Flow {
    Onward,
    Break,
    Continue,
}

impl Vm<'_> {
    /// Runs a file, and then those that it extends. Gives the variables that they have set.
    pub(super) fn run_file(
        &self,
        file: Rc<File>,
        outer: Option<Rc<Scope>>,
        out: &mut Out,
    ) -> Outcome<Rc<Dict>> {
        let scope = Scope { variables: Dict::blank(), outer, file, page: Rc::default() };
        self.run_page(scope, out)
    }

    fn run_page(&self, scope: Scope, out: &mut Out) -> Outcome<Rc<Dict>> {
        let (file, scope) = (scope.file.clone(), Rc::new(scope));
        for (name, body) in &file.tree.blocks {
            scope
                .page
                .blocks
                .borrow_mut()
                .entry(name.clone())
                .or_default()
                .push((file.clone(), body.clone()));
        }
        self.run(&file.tree.body, &scope, out)?;
        let variables = scope.variables.clone();
        let Some(file) = scope.page.parent.take() else { return Ok(variables) };
        self.nested(|| {
            self.run_page(
                Scope { variables, outer: scope.outer.clone(), file, page: scope.page.clone() },
                out,
            )
        })
    }

    pub(super) fn run(&self, body: &Body, scope: &Rc<Scope>, out: &mut Out) -> Outcome<Flow> {
        for statement in body {
            let flow = self.nested(|| self.act(&statement.action, scope, out));
            match flow.map_err(|fault| scope.file.locate(fault, statement.line))? {
                Flow::Onward => {}
                other => return Ok(other),
            }
        }
        Ok(Flow::Onward)
    }

    /// The output of a body, which counts even in a template that extends another.
    pub(super) fn capture(&self, body: &Body, scope: &Rc<Scope>) -> Outcome {
        let (mut out, parent) = (Out::default(), scope.page.parent.take());
        self.run(body, scope, &mut out)?;
        scope.page.parent.replace(parent);
        Ok(out.into())
    }

    fn act(&self, action: &Action, scope: &Rc<Scope>, out: &mut Out) -> Outcome<Flow> {
        let is_silent = scope.page.parent.borrow().is_some();
        match action {
            Action::Text(_) | Action::Emit(_) | Action::Block(_) | Action::Include { .. } if is_silent => {}
            Action::Text(text) => out.push(text)?,
            Action::Emit(expr) => print::emit(out, &self.eval(expr, scope)?)?,
            Action::Do(expr) => drop(self.eval(expr, scope)?),
            Action::If(branches, otherwise) => {
                for (line, condition, body) in branches {
                    let holds = self.eval(condition, scope).and_then(|val| val.truth());
                    if holds.map_err(|fault| scope.file.locate(fault, *line))? {
                        return self.run(body, scope, out);
                    }
                }
                return self.run(otherwise, scope, out);
            }
            Action::For(it) => return self.repeat(it, &self.eval(&it.items, scope)?, scope, 0, out),
            Action::Set(target, expr) => self.assign(target, self.eval(expr, scope)?, scope)?,
            Action::With(pairs, body) => {
                let inner = scope.inner();
                pairs
                    .iter()
                    .try_for_each(|(target, expr)| self.assign(target, self.eval(expr, scope)?, &inner))?;
                return self.run(body, &inner, out);
            }
            Action::Macro(it) => {
                scope.variables.set(&*it.name, Object::Macro(it.clone(), scope.clone()).into())
            }
            Action::CallBlock(callee, args, body) => {
                let (callee, mut call) = (self.eval(callee, scope)?, self.arguments(args, scope)?);
                call.keywords.push((Text::new("caller"), Object::Macro(body.clone(), scope.clone()).into()));
                out.push(&self.call(&callee, call)?.string()?)?;
            }
            Action::Block(name) => out.push(self.block(name, 0, scope)?.text()?)?,
            Action::Extends(_) if is_silent => return Err(Fault::syntax("extended multiple times")),
            Action::Extends(file) => {
                drop(scope.page.parent.replace(Some(self.need_file(&self.eval(file, scope)?, scope)?)))
            }
            Action::Include { file, context, optional } => {
                self.include(file, *context, *optional, scope, out)?
            }
            Action::Import { file, context, target, loader } => {
                let module = self.import(file, *context, scope)?;
                let val = loader.map_or(Ok(module.clone()), |name| {
                    filters::filter(name)?(self, module, Call::default())
                })?;
                self.assign(target, val, scope)?;
            }
            Action::From { file, context, names } => {
                let module = self.import(file, *context, scope)?;
                for (name, alias) in names {
                    scope.variables.set(&**alias, self.attribute(&module, name)?);
                }
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Onward)
    }

    fn assign(&self, target: &Expr, val: Val, scope: &Rc<Scope>) -> Outcome<()> {
        match target {
            Expr::Variable(name) => scope.variables.set(&**name, val),
            Expr::List(targets) => {
                if !val.usable()?.is_iterable() {
                    bail!("cannot unpack non-iterable {} object", val.type_name());
                }
                let (items, expected) = (val.items()?, targets.len());
                if items.len() > expected {
                    bail!("too many values to unpack (expected {expected})");
                } else if items.len() < expected {
                    bail!("not enough values to unpack (expected {expected}, got {})", items.len());
                }
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item, scope))?;
            }
            Expr::Attribute(owner, name) => match &self.eval(owner, scope)? {
                Val::Object(object) if let Object::Namespace(variables) = &**object => {
                    variables.set(&**name, val)
                }
                _ => return Err(Fault::syntax("cannot assign attribute on non-namespace object")),
            },
            _ => return Err(Fault::syntax("can't assign to an expression")),
        }
        Ok(())
    }

    /// A `for` loop. Each round has variables of its own.
    pub(super) fn repeat(
        &self,
        it: &Arc<For>,
        items: &Val,
        scope: &Rc<Scope>,
        depth: usize,
        out: &mut Out,
    ) -> Outcome<Flow> {
        let round = |item: &Val| {
            let inner = scope.inner();
            self.assign(&it.target, item.clone(), &inner).map(|()| inner)
        };
        let items = Seq::new(Kind::List, items.items()?);
        if let Some(condition) = &it.condition {
            let kept = filters::keep(&items.read(), |item| self.eval(condition, &round(item)?)?.truth())?;
            items.edit(|items| *items = kept);
        }
        if items.read().is_empty() {
            return self.run(&it.otherwise, &scope.inner(), out);
        }
        let recursion = it.recursive.then(|| (it.clone(), scope.clone()));
        let state = Rc::new(Loop { items, index: Cell::new(0), depth, seen: RefCell::new(None), recursion });
        let variable = Val::from(Object::Loop(state.clone()));
        for (index, item) in state.items.read().iter().enumerate() {
            crate::python::budget::tick()?;
            state.index.set(index);
            let inner = round(item)?;
            inner.variables.set("loop", variable.clone());
            if self.run(&it.body, &inner, out)? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Onward)
    }

    /// The output of a block's version `level`, where 0 is the one that overrides all others.
    pub(super) fn block(&self, name: &str, level: usize, scope: &Rc<Scope>) -> Outcome {
        let found = scope.page.blocks.borrow().get(name).and_then(|versions| versions.get(level).cloned());
        let Some((file, body)) = found else {
            return Err(Fault::undefined(format_args!("there is no parent block called '{name}'.")));
        };
        let inner = scope.inner_of(file);
        inner.variables.set("super", Object::Block(Text::new(name), level + 1, scope.clone()).into());
        self.capture(&body, &inner)
    }

    pub(super) fn expand(&self, it: &Macro, home: &Rc<Scope>, mut call: Call) -> Outcome {
        let (scope, name) = (home.inner(), &it.name);
        let extra = call.positional.split_off(it.params.len().min(call.positional.len()));
        let mut positional = call.positional.into_iter();
        let mut take = |wanted: &str| {
            let index = call.keywords.iter().position(|(key, _)| &**key == wanted)?;
            Some(call.keywords.remove(index).1)
        };
        for (param, default) in &it.params {
            let val = match (positional.next().or_else(|| take(param)), default) {
                (Some(val), _) => val,
                (None, Some(default)) => self.eval(default, &scope)?,
                (None, None) => self.undefined(format!("parameter '{param}' was not provided")),
            };
            scope.variables.set(&**param, val);
        }
        if scope.variables.get("caller").is_none() {
            scope
                .variables
                .set("caller", take("caller").unwrap_or_else(|| self.undefined("No caller defined".into())));
        }
        match call.keywords.first() {
            _ if it.kwargs => scope.variables.set("kwargs", Val::dict(call.keywords)),
            Some((key, _)) => bail!("macro '{name}' takes no keyword argument '{}'", &**key),
            None => {}
        }
        if it.varargs {
            scope.variables.set("varargs", Val::tuple(extra));
        } else if !extra.is_empty() {
            bail!("macro '{name}' takes not more than {} argument(s)", it.params.len());
        }
        self.capture(&it.body, &scope)
    }
}
