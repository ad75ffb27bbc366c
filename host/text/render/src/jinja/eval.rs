//! Evaluates expressions.

use std::rc::Rc;

use super::tree::{Argument, Expr};
use super::{Object, Scope, Vm};
use crate::fault::{Outcome, bail};
use crate::filters;
use crate::pool::Awaited;
use crate::python::budget::Account;
use crate::python::containers::{dict_method, seq_method};
use crate::python::strings::{self, bytes_method};
use crate::python::{Call, Dict, Key, Kind, Text, Val, compare, gather, ops};

impl Vm<'_> {
    pub(super) fn eval(&self, expr: &Expr, scope: &Rc<Scope>) -> Outcome {
        let val = self.nested(|| self.evaluate(expr, scope))?;
        // Naming a withheld value is a use of it, so that neither a test nor `default` can take it for something else.
        val.given()?;
        Ok(val)
    }

    fn evaluate(&self, expr: &Expr, scope: &Rc<Scope>) -> Outcome {
        let eval = |expr| self.eval(expr, scope);
        match expr {
            Expr::Constant(value) => Ok(value.into()),
            Expr::Variable(name) if &**name == "self" => Ok(Object::Page(scope.clone()).into()),
            Expr::Variable(name) => {
                let found = scope.get(name).or_else(|| self.global(name));
                Ok(found.unwrap_or_else(|| self.undefined(format!("'{name}' is undefined"))))
            }
            Expr::List(items) => gather(items.iter().map(eval)).map(Val::from),
            Expr::Tuple(items) => gather(items.iter().map(eval)).map(Val::tuple),
            Expr::Dict(pairs) => {
                let dict = Dict::blank();
                for (key, val) in pairs {
                    dict.set(Key::new(eval(key)?)?, eval(val)?);
                }
                Ok(Val::Dict(dict))
            }
            Expr::Attribute(owner, name) => self.attribute(&eval(owner)?, name),
            Expr::Item(pair) => self.item(&eval(&pair[0])?, &eval(&pair[1])?),
            Expr::Slice(owner, bounds) => {
                let bound = |index: usize| match bounds[index].as_ref().map(eval).transpose()? {
                    None | Some(Val::None) => Ok(None),
                    Some(val) => val.int().map(Some),
                };
                ops::slice(&eval(owner)?, [bound(0)?, bound(1)?, bound(2)?])
            }
            Expr::Not(inner) => Ok((!eval(inner)?.truth()?).into()),
            Expr::Negate(inner) => ops::negate(&eval(inner)?),
            Expr::Arithmetic(op, pair) => op.apply(&eval(&pair[0])?, &eval(&pair[1])?),
            Expr::Concat(pair) => ops::concat(&eval(&pair[0])?.string()?, &eval(&pair[1])?.string()?),
            Expr::And(pair) | Expr::Or(pair) => {
                let left = eval(&pair[0])?;
                if left.truth()? == matches!(expr, Expr::Or(_)) { Ok(left) } else { eval(&pair[1]) }
            }
            Expr::Compare(first, steps) => self.chain(eval(first)?, steps, scope).map(Val::from),
            Expr::Choice(pair, _) if eval(&pair[0])?.truth()? => eval(&pair[1]),
            Expr::Choice(_, Some(otherwise)) => eval(otherwise),
            Expr::Choice(_, None) => {
                let why = "the inline if-expression evaluated to false and no else section was defined.";
                Ok(Val::undefined(why.into(), false))
            }
            Expr::Call(callee, args) => self.call(&eval(callee)?, self.arguments(args, scope)?),
            Expr::Filter(input, name, args) => {
                filters::filter(name)?(self, eval(input)?, self.arguments(args, scope)?)
            }
            Expr::Test(input, name, args) => {
                let (test, input) = (filters::test(name)?, eval(input)?);
                if self.is_python {
                    input.defined()?;
                }
                test(&input, self.arguments(args, scope)?).map(Val::from)
            }
            Expr::Capture(body) => self.capture(body, &scope.inner()),
        }
    }

    fn chain(&self, mut left: Val, steps: &[(&str, Expr)], scope: &Rc<Scope>) -> Outcome<bool> {
        for (symbol, right) in steps {
            let right = self.eval(right, scope)?;
            let holds = match *symbol {
                "in" | "not in" => self.contains(&right, &left)? == (*symbol == "in"),
                _ => filters::test(symbol)?(&left, Call::of([right.clone()]))?,
            };
            if !holds {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn contains(&self, container: &Val, item: &Val) -> Outcome<bool> {
        match container {
            Val::Object(object) if let Object::Functions(kind) = **object => {
                self.wait(Awaited::Function, self.link.host.prepare(item.text()?))?;
                Ok(self.link.host.has(kind, item.text()?))
            }
            _ => compare::contains(container, item),
        }
    }

    pub(super) fn arguments(&self, args: &[Argument], scope: &Rc<Scope>) -> Outcome<Call> {
        let (mut call, held) = (Call::default(), Account::default());
        for arg in args {
            match arg {
                Argument::Positional(expr) => call.positional.push(self.eval(expr, scope)?),
                Argument::Keyword(name, expr) => {
                    call.keywords.push((Text::new(&**name), self.eval(expr, scope)?))
                }
                Argument::Spread(expr) => call.positional.extend(self.eval(expr, scope)?.items()?),
                Argument::SpreadKeywords(expr) => {
                    for (key, val) in self.eval(expr, scope)?.mapping()?.entries() {
                        let Val::Str(name) = key.val() else { bail!("keywords must be strings") };
                        call.keywords.push((name, val));
                    }
                }
            }
            held.set(size_of_val(&call.positional[..]) + size_of_val(&call.keywords[..]));
        }
        Ok(call)
    }

    /// `owner.name`: a method or the like, or else an item.
    pub fn attribute(&self, owner: &Val, name: &str) -> Outcome {
        let item = || if let Val::Dict(dict) = owner { dict.get(name) } else { None };
        self.member(owner.defined()?, name)
            .or_else(item)
            .map_or_else(|| self.missing(owner, &name.into()), Ok)
    }

    /// `owner[key]`: an item, or else a method or the like.
    pub fn item(&self, owner: &Val, key: &Val) -> Outcome {
        let mut found = ops::item(owner.defined()?, key)?;
        if !self.is_python {
            found = found.or_else(|| self.member(owner, key.as_str()?));
        }
        found.map_or_else(|| self.missing(owner, key), Ok)
    }

    pub fn missing(&self, owner: &Val, key: &Val) -> Outcome {
        let owner = match owner {
            Val::None => "None".into(),
            Val::Object(object) if let Object::Module { name, .. } = &**object => {
                let key = key.repr()?;
                return Ok(
                    self.undefined(format!("the template '{name}' does not export the requested name {key}"))
                );
            }
            _ => format!("{} object", owner.type_name()),
        };
        Ok(self.undefined(match key {
            Val::Str(_) => format!("'{owner}' has no attribute {}", key.repr()?),
            _ => format!("{owner} has no element {}", key.repr()?),
        }))
    }

    /// Python's `getattr`.
    pub fn member(&self, owner: &Val, name: &str) -> Option<Val> {
        let is_method = match (owner, name) {
            (Val::Object(object), _) => return self.object_member(object, name),
            (Val::Seq(seq), "grouper" | "list") if seq.kind == Kind::Group => {
                return seq.read().get(usize::from(name == "list")).cloned();
            }
            (Val::Str(_), _) => strings::method(name).is_some(),
            (Val::Bytes(_), _) => bytes_method(name).is_some(),
            (Val::Seq(seq), _) => seq_method(seq.kind, name).is_some(),
            (Val::Dict(_), _) => dict_method(name).is_some(),
            (Val::Int(_), "bit_length") | (Val::Float(_), "is_integer") => true,
            _ => false,
        };
        is_method.then(|| Object::Method(owner.clone(), name.into()).into())
    }

    pub fn call(&self, callee: &Val, call: Call) -> Outcome {
        let Val::Object(object) = callee.defined()? else {
            bail!("'{}' object is not callable", callee.type_name())
        };
        self.call_object(object, call)
    }

    pub(super) fn call_method(&self, owner: &Val, name: &str, call: Call) -> Outcome {
        match owner {
            Val::Str(text) if let Some(method) = strings::method(name) => method(text, call),
            Val::Bytes(bytes) if let Some(method) = bytes_method(name) => method(bytes, call),
            Val::Seq(seq) if let Some(method) = seq_method(seq.kind, name) => method(seq, call),
            Val::Dict(dict) if let Some(method) = dict_method(name) => method(dict, call),
            Val::Int(number) => {
                call.none().map(|()| Val::Int((128 - number.unsigned_abs().leading_zeros()).into()))
            }
            Val::Float(number) => call.none().map(|()| (number.fract() == 0.0).into()),
            Val::Object(object) => object.call_method(name, call),
            _ => bail!("'{}' object has no method '{name}'", owner.type_name()),
        }
    }
}
