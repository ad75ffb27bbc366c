//! The values that are not data: macros, modules, `loop`, and what can be called.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::tree::{For, Macro};
use super::{Scope, Vm};
use crate::fault::{Outcome, bail};
use crate::filters::Global;
use crate::python::budget::Out;
use crate::python::{Call, Dict, Kind, Seq, Text, Val, compare};
use proxyhost_types::Kind as FunctionKind;

pub enum Object {
    /// With the scope in which it was defined.
    Macro(Arc<Macro>, Rc<Scope>),
    Module {
        name: String,
        variables: Rc<Dict>,
        output: Text,
    },
    Namespace(Rc<Dict>),
    Loop(Rc<Loop>),
    Cycler(Rc<Seq>, Cell<usize>),
    /// The separator, and whether it has been called.
    Joiner(Text, Cell<bool>),
    /// `self`.
    Page(Rc<Scope>),
    /// One version of a block, such as `super`.
    Block(Text, usize, Rc<Scope>),
    Method(Val, Box<str>),
    Global(Global),
    /// `salt` or `proxy`: the functions of a kind.
    Functions(&'static FunctionKind),
    /// Such as `salt.grains`.
    FunctionModule(&'static FunctionKind, Text),
    Function(&'static FunctionKind, Text),
}

pub struct Loop {
    pub items: Rc<Seq>,
    pub index: Cell<usize>,
    pub depth: usize,
    /// What `changed` was last given.
    pub seen: RefCell<Option<Rc<Seq>>>,
    pub recursion: Option<(Arc<For>, Rc<Scope>)>,
}

impl Loop {
    fn member(&self, vm: &Vm, name: &str) -> Option<Val> {
        let (items, index) = (self.items.read(), self.index.get());
        let neighbour = |at: usize, which| {
            items.get(at).cloned().unwrap_or_else(|| vm.undefined(format!("there is no {which} item")))
        };
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => (items.len() - index).into(),
            "revindex0" => (items.len() - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == items.len()).into(),
            "length" => items.len().into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => neighbour(index.wrapping_sub(1), "previous"),
            "nextitem" => neighbour(index + 1, "next"),
            _ => return None,
        })
    }

    fn changed(&self, now: Vec<Val>) -> Outcome<bool> {
        // Filled by an edit, so that it is freed even if it holds this very loop.
        let seen = Seq::new(Kind::Tuple, Vec::new());
        seen.edit(|items| *items = now);
        let before = self.seen.replace(Some(seen.clone()));
        before.map_or(Ok(true), |before| Ok(!compare::equal(&Val::Seq(before), &Val::Seq(seen))?))
    }
}

impl Object {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Macro(..) => "jinja2.runtime.Macro",
            Self::Module { .. } => "jinja2.environment.TemplateModule",
            Self::Namespace(_) => "jinja2.utils.Namespace",
            Self::Loop(_) => "jinja2.runtime.LoopContext",
            Self::Cycler(..) => "jinja2.utils.Cycler",
            Self::Page(_) => "jinja2.runtime.TemplateReference",
            Self::Functions(_) => "salt.utils.templates.AliasedLoader",
            Self::FunctionModule(..) => "salt.loader.lazy.LoadedMod",
            Self::Joiner(..) | Self::Block(..) | Self::Method(..) | Self::Global(_) | Self::Function(..) => {
                "function"
            }
        }
    }

    pub fn is_callable(&self) -> bool {
        self.type_name() == "function" || matches!(self, Self::Macro(..) | Self::Loop(_))
    }

    pub fn string(&self) -> Text {
        match self {
            Self::Module { output, .. } => output.clone(),
            Self::Macro(it, _) => Text::new(format!("<Macro '{}'>", it.name)),
            _ => Text::new(format!("<{}>", self.type_name())),
        }
    }

    pub(super) fn call_method(&self, name: &str, call: Call) -> Outcome {
        match (self, name) {
            (Self::Loop(state), "changed") => state.changed(call.positional).map(Val::from),
            (Self::Loop(_), _) if call.positional.is_empty() => bail!("no items for cycling given"),
            (Self::Loop(state), _) => Ok(call.positional[state.index.get() % call.positional.len()].clone()),
            (Self::Cycler(_, at), "reset") => {
                at.set(0);
                Ok(Val::None)
            }
            (Self::Cycler(items, at), _) => {
                Ok(items.read()[at.replace((at.get() + 1) % items.read().len())].clone())
            }
            _ => bail!("'{}' object has no method '{name}'", self.type_name()),
        }
    }
}

impl Vm<'_> {
    pub(super) fn object_member(&self, object: &Rc<Object>, name: &str) -> Option<Val> {
        let function = |kind, name: &str| {
            self.link.host.has(kind, name).then(|| Object::Function(kind, Text::new(name)).into())
        };
        match (&**object, name) {
            (Object::Loop(_), "cycle" | "changed") | (Object::Cycler(..), "next" | "reset") => {
                Some(Object::Method(Val::Object(object.clone()), name.into()).into())
            }
            (Object::Loop(state), _) => state.member(self, name),
            (Object::Cycler(items, at), "current") => items.read().get(at.get()).cloned(),
            (Object::Macro(it, _), "name") => Some(Val::from(&*it.name)),
            (Object::Module { variables, .. }, _) if !name.starts_with('_') => variables.get(name),
            (Object::Namespace(variables), _) => variables.get(name),
            (Object::Page(scope), _) if scope.page.blocks.borrow().contains_key(name) => {
                Some(Object::Block(Text::new(name), 0, scope.clone()).into())
            }
            (Object::Functions(kind), _) if name.contains('.') => function(kind, name),
            (Object::Functions(kind), _) => {
                let exists = name == "get" || self.link.host.has_module(kind, name);
                exists.then(|| Object::FunctionModule(kind, Text::new(name)).into())
            }
            (Object::FunctionModule(kind, module), _) => function(kind, &format!("{}.{name}", &**module)),
            _ => None,
        }
    }

    pub(super) fn call_object(&self, object: &Object, call: Call) -> Outcome {
        match object {
            Object::Macro(it, scope) => self.expand(it, scope, call),
            Object::Method(owner, name) => self.call_method(owner, name, call),
            Object::Global(global) => global(self, call),
            Object::Function(kind, name) => self.call_function(kind, name, call),
            Object::FunctionModule(kind, name) if &**name == "get" => {
                let [name, default] = call.bind(["key", "default"])?;
                let found = self.object_member(&Rc::new(Object::Functions(kind)), name.text()?);
                Ok(found.unwrap_or_else(|| default.or(())))
            }
            Object::Block(name, level, scope) => self.block(name, *level, scope),
            Object::Joiner(separator, used) => {
                Ok(if used.replace(true) { Val::Str(separator.clone()) } else { "".into() })
            }
            Object::Loop(state) => {
                let Some((it, scope)) = &state.recursion else {
                    bail!("The loop must have the 'recursive' marker to be called recursively.")
                };
                let mut out = Out::default();
                self.repeat(it, &call.one("iterable")?, scope, state.depth + 1, &mut out).map(|_| out.into())
            }
            _ => bail!("'{}' object is not callable", object.type_name()),
        }
    }
}
