//! A parsed template. Unlike minijinja's own tree it borrows nothing, so renders can share it.

use std::sync::Arc;

use proxyhost_types::Value;

use crate::Flaw;
use crate::python::ops::Arithmetic;

pub type Name = Box<str>;
pub type Body = Vec<Stmt>;

pub struct Stmt {
    pub line: usize,
    pub action: Action,
}

pub enum Action {
    Text(Box<str>),
    Emit(Expr),
    Do(Expr),
    /// Each condition with its line and body, and then the `else`.
    If(Vec<(usize, Expr, Body)>, Body),
    For(Arc<For>),
    Set(Expr, Expr),
    With(Vec<(Expr, Expr)>, Body),
    Macro(Arc<Macro>),
    /// `{% call %}`: what is called, and the body that it gets as `caller`.
    CallBlock(Expr, Vec<Argument>, Arc<Macro>),
    Block(Name),
    Extends(Expr),
    Include {
        file: Expr,
        context: bool,
        optional: bool,
    },
    Import {
        file: Expr,
        context: bool,
        target: Expr,
        loader: Option<&'static str>,
    },
    From {
        file: Expr,
        context: bool,
        names: Vec<(Name, Name)>,
    },
    Break,
    Continue,
}

pub struct For {
    pub target: Expr,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Name,
    pub params: Vec<(Name, Option<Expr>)>,
    pub body: Body,
    /// A macro takes extra arguments only if its body mentions `varargs` or `kwargs`.
    pub varargs: bool,
    pub kwargs: bool,
}

pub enum Expr {
    Constant(Value),
    Variable(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Name),
    Item(Box<[Expr; 2]>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Concat(Box<[Expr; 2]>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// A chain such as `1 < x <= 9`. Each operator is the name of a test, or `not in`.
    Compare(Box<Expr>, Vec<(&'static str, Expr)>),
    /// The condition, the value if it holds, and the value otherwise.
    Choice(Box<[Expr; 2]>, Option<Box<Expr>>),
    Call(Box<Expr>, Vec<Argument>),
    Filter(Box<Expr>, Name, Vec<Argument>),
    Test(Box<Expr>, Name, Vec<Argument>),
    /// The output of the body of a `set` or `filter` block.
    Capture(Body),
}

pub enum Argument {
    Positional(Expr),
    Keyword(Name, Expr),
    Spread(Expr),
    SpreadKeywords(Expr),
}

pub struct Tree {
    pub body: Body,
    pub blocks: Vec<(Name, Arc<Body>)>,
    /// Each filter and test that is named and does not exist.
    pub unknown: Vec<Flaw>,
}
