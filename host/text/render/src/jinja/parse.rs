//! From text to a [`Tree`], by way of minijinja's parser.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::{self, Span, ast};
use proxyhost_types::Value;

use super::dialect::{self, Note};
use super::syntax::Syntax;
use super::tree::{Action, Argument, Body, Expr, For, Macro, Name, Stmt, Tree};
use crate::python::ops::Arithmetic;
use crate::{Cause, Flaw, filters};

/// The error has a line.
pub fn parse(source: &str, syntax: &Syntax) -> Result<Tree, (usize, String)> {
    let config = syntax.config().map_err(|error| (1, describe(&error)))?;
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let dialect::Rewritten { text, notes } = dialect::rewrite(&source, &config)?;
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let parsed =
        machinery::parse(&text, "", config).map_err(|error| (error.line().unwrap_or(1), describe(&error)))?;
    let tree = Tree { body: Vec::new(), blocks: Vec::new(), unknown: Vec::new() };
    let mut lowering =
        Lowering { syntax, notes, line_ends, tree, varargs: false, kwargs: false, refusal: None };
    if let ast::Stmt::Template(template) = &parsed {
        lowering.tree.body = lowering.body(&template.children);
    }
    lowering.refusal.map_or(Ok(lowering.tree), Err)
}

fn describe(error: &minijinja::Error) -> String {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    detail
        .strip_prefix("unknown statement ")
        .map_or(detail.clone(), |tag| format!("Encountered unknown tag '{tag}'."))
}

struct Lowering<'a> {
    syntax: &'a Syntax,
    notes: HashMap<usize, Note>,
    line_ends: Vec<usize>,
    tree: Tree,
    /// Whether the macro being read has mentioned these.
    varargs: bool,
    kwargs: bool,
    refusal: Option<(usize, String)>,
}

fn name_of(expr: &ast::Expr) -> Name {
    if let ast::Expr::Var(var) = expr { var.id.into() } else { Name::default() }
}

impl Lowering<'_> {
    /// A span's own line stops counting at 65,535.
    fn line(&self, span: Span) -> usize {
        self.line_ends.partition_point(|end| *end < span.start_offset as usize) + 1
    }

    fn note(&self, span: Span) -> Note {
        self.notes.get(&(span.start_offset as usize)).copied().unwrap_or_default()
    }

    fn note_unknown(&mut self, span: Span, cause: Cause, problem: String) {
        self.tree.unknown.push(Flaw { cause, problem, line: Some(self.line(span)) });
    }

    fn body(&mut self, statements: &[ast::Stmt]) -> Body {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Stmt {
        use ast::Stmt as S;
        let (span, action) = match statement {
            S::Template(it) => (it.span(), Action::If(Vec::new(), self.body(&it.children))),
            S::EmitRaw(it) => (it.span(), Action::Text(it.raw.replace('\n', &self.syntax.newline).into())),
            S::EmitExpr(it) => (it.span(), Action::Emit(self.expr(&it.expr))),
            S::IfCond(it) => (it.span(), self.condition(it)),
            S::ForLoop(it) => {
                let (target, items, recursive) = (self.expr(&it.target), self.expr(&it.iter), it.recursive);
                let condition = it.filter_expr.as_ref().map(|condition| self.expr(condition));
                let (body, otherwise) = (self.body(&it.body), self.body(&it.else_body));
                (
                    it.span(),
                    Action::For(Arc::new(For { target, items, condition, recursive, body, otherwise })),
                )
            }
            S::WithBlock(it) => {
                let pairs =
                    it.assignments.iter().map(|(target, val)| (self.expr(target), self.expr(val))).collect();
                (it.span(), Action::With(pairs, self.body(&it.body)))
            }
            S::Set(it) if self.note(it.span()).discard => (it.span(), Action::Do(self.expr(&it.expr))),
            S::Set(it) if self.note(it.span()).print => (it.span(), Action::Emit(self.expr(&it.expr))),
            S::Set(it) => (it.span(), Action::Set(self.expr(&it.target), self.expr(&it.expr))),
            S::SetBlock(it) => {
                let mut val = self.filtered(it.filter.as_ref(), &it.body);
                if let Some(loader) = self.note(it.span()).loader {
                    val = Expr::Filter(val.into(), loader.into(), Vec::new());
                }
                (it.span(), Action::Set(self.expr(&it.target), val))
            }
            S::FilterBlock(it) => (it.span(), Action::Emit(self.filtered(Some(&it.filter), &it.body))),
            S::AutoEscape(it) => {
                if it.enabled.as_const().is_none_or(|enabled| enabled.is_true()) {
                    self.refusal = Some((self.line(it.span()), "autoescape is not supported".into()));
                }
                (it.span(), Action::With(Vec::new(), self.body(&it.body)))
            }
            S::Block(it) => {
                let body = self.body(&it.body);
                self.tree.blocks.push((it.name.into(), body.into()));
                (it.span(), Action::Block(it.name.into()))
            }
            S::Extends(it) => (it.span(), Action::Extends(self.expr(&it.name))),
            S::Include(it) => {
                let context = self.note(it.span()).context.unwrap_or(true);
                (
                    it.span(),
                    Action::Include { file: self.expr(&it.name), context, optional: it.ignore_missing },
                )
            }
            S::Import(it) => {
                let (Note { loader, context, .. }, target) = (self.note(it.span()), self.expr(&it.name));
                (
                    it.span(),
                    Action::Import {
                        file: self.expr(&it.expr),
                        context: context == Some(true),
                        target,
                        loader,
                    },
                )
            }
            S::FromImport(it) => {
                let names = it
                    .names
                    .iter()
                    .map(|(name, alias)| (name_of(name), name_of(alias.as_ref().unwrap_or(name))));
                let context = self.note(it.span()).context == Some(true);
                (it.span(), Action::From { file: self.expr(&it.expr), context, names: names.collect() })
            }
            S::Macro(it) => (it.span(), Action::Macro(self.definition(it))),
            S::CallBlock(it) => {
                let (callee, args) = (self.expr(&it.call.expr), self.arguments(&it.call.args));
                (it.span(), Action::CallBlock(callee, args, self.definition(&it.macro_decl)))
            }
            S::Do(it) => (it.span(), Action::Do(self.call(&it.call))),
            S::Continue(it) => (it.span(), Action::Continue),
            S::Break(it) => (it.span(), Action::Break),
        };
        Stmt { line: self.line(span), action }
    }

    fn condition(&mut self, mut it: &ast::Spanned<ast::IfCond>) -> Action {
        let mut branches = Vec::new();
        loop {
            branches.push((self.line(it.span()), self.expr(&it.expr), self.body(&it.true_body)));
            match &it.false_body[..] {
                [ast::Stmt::IfCond(next)] => it = next,
                rest => return Action::If(branches, self.body(rest)),
            }
        }
    }

    fn definition(&mut self, it: &ast::Macro) -> Arc<Macro> {
        let required = it.args.len() - it.defaults.len();
        let mut default = |index: usize| Some(self.expr(&it.defaults[index.checked_sub(required)?]));
        let params =
            it.args.iter().enumerate().map(|(index, param)| (name_of(param), default(index))).collect();
        let outer = (std::mem::take(&mut self.varargs), std::mem::take(&mut self.kwargs));
        let body = self.body(&it.body);
        let definition =
            Macro { name: it.name.into(), params, body, varargs: self.varargs, kwargs: self.kwargs };
        (self.varargs, self.kwargs) = (self.varargs || outer.0, self.kwargs || outer.1);
        Arc::new(definition)
    }

    /// A block's output, through a chain of filters whose innermost has no input yet.
    fn filtered(&mut self, chain: Option<&ast::Expr>, body: &[ast::Stmt]) -> Expr {
        let Some(ast::Expr::Filter(filter)) = chain else { return Expr::Capture(self.body(body)) };
        let input = self.filtered(filter.expr.as_ref(), body);
        self.filter(input, filter)
    }

    fn filter(&mut self, input: Expr, it: &ast::Spanned<ast::Filter>) -> Expr {
        if filters::filter(it.name).is_err() {
            self.note_unknown(it.span(), Cause::Filter(it.name.into()), filters::missing("filter", it.name));
        }
        Expr::Filter(input.into(), it.name.into(), self.arguments(&it.args))
    }

    fn call(&mut self, it: &ast::Call) -> Expr {
        Expr::Call(self.expr(&it.expr).into(), self.arguments(&it.args))
    }

    fn arguments(&mut self, args: &[ast::CallArg]) -> Vec<Argument> {
        let lower = |arg: &ast::CallArg| match arg {
            ast::CallArg::Pos(expr) => Argument::Positional(self.expr(expr)),
            ast::CallArg::Kwarg(name, expr) => Argument::Keyword((*name).into(), self.expr(expr)),
            ast::CallArg::PosSplat(expr) => Argument::Spread(self.expr(expr)),
            ast::CallArg::KwargSplat(expr) => Argument::SpreadKeywords(self.expr(expr)),
        };
        args.iter().map(lower).collect()
    }

    fn pair(&mut self, a: &ast::Expr, b: &ast::Expr) -> Box<[Expr; 2]> {
        Box::new([self.expr(a), self.expr(b)])
    }

    fn expr(&mut self, expr: &ast::Expr) -> Expr {
        use ast::Expr as E;
        match expr {
            E::Const(it) => Expr::Constant(constant(&it.value)),
            E::Var(it) => {
                self.varargs |= it.id == "varargs";
                self.kwargs |= it.id == "kwargs";
                Expr::Variable(it.id.into())
            }
            E::List(it) => Expr::List(it.items.iter().map(|item| self.expr(item)).collect()),
            E::Tuple(it) => Expr::Tuple(it.items.iter().map(|item| self.expr(item)).collect()),
            E::Map(it) => Expr::Dict(
                it.keys.iter().zip(&it.values).map(|(k, v)| (self.expr(k), self.expr(v))).collect(),
            ),
            E::GetAttr(it) => Expr::Attribute(self.expr(&it.expr).into(), it.name.into()),
            E::GetItem(it) => Expr::Item(self.pair(&it.expr, &it.subscript_expr)),
            E::Slice(it) => {
                let bounds =
                    [&it.start, &it.stop, &it.step].map(|bound| bound.as_ref().map(|bound| self.expr(bound)));
                Expr::Slice(self.expr(&it.expr).into(), bounds.into())
            }
            E::UnaryOp(it) if matches!(it.op, ast::UnaryOpKind::Not) => Expr::Not(self.expr(&it.expr).into()),
            E::UnaryOp(it) => Expr::Negate(self.expr(&it.expr).into()),
            E::BinOp(it) => binary(&it.op, self.pair(&it.left, &it.right)),
            E::Compare(it) => {
                let first = self.expr(&it.expr).into();
                Expr::Compare(
                    first,
                    it.ops.iter().map(|step| (symbol(&step.op), self.expr(&step.expr))).collect(),
                )
            }
            E::IfExpr(it) => {
                let pair = self.pair(&it.test_expr, &it.true_expr);
                Expr::Choice(pair, it.false_expr.as_ref().map(|other| self.expr(other).into()))
            }
            E::Call(it) => self.call(it),
            E::Filter(it) => {
                let input = it.expr.as_ref().map_or(Expr::Constant(Value::Nil), |input| self.expr(input));
                self.filter(input, it)
            }
            E::Test(it) => {
                if filters::test(it.name).is_err() {
                    self.note_unknown(
                        it.span(),
                        Cause::Test(it.name.into()),
                        filters::missing("test", it.name),
                    );
                }
                Expr::Test(self.expr(&it.expr).into(), it.name.into(), self.arguments(&it.args))
            }
        }
    }
}

fn constant(value: &minijinja::Value) -> Value {
    use minijinja::value::ValueKind;
    match value.kind() {
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number
            if value.is_integer()
                && let Ok(number) = i128::try_from(value.clone()) =>
        {
            number.into()
        }
        ValueKind::Number => f64::try_from(value.clone()).ok().into(),
        _ => value.as_str().into(),
    }
}

fn symbol(op: &ast::CompareOpKind) -> &'static str {
    use ast::CompareOpKind as C;
    match op {
        C::Eq => "==",
        C::Ne => "!=",
        C::Lt => "<",
        C::Lte => "<=",
        C::Gt => ">",
        C::Gte => ">=",
        C::In => "in",
        C::NotIn => "not in",
    }
}

fn binary(op: &ast::BinOpKind, pair: Box<[Expr; 2]>) -> Expr {
    use ast::BinOpKind as B;
    let symbol = match op {
        B::ScAnd => return Expr::And(pair),
        B::ScOr => return Expr::Or(pair),
        B::Concat => return Expr::Concat(pair),
        B::Add => return Expr::Arithmetic(Arithmetic::Add, pair),
        B::Sub => return Expr::Arithmetic(Arithmetic::Subtract, pair),
        B::Mul => return Expr::Arithmetic(Arithmetic::Multiply, pair),
        B::Div => return Expr::Arithmetic(Arithmetic::Divide, pair),
        B::FloorDiv => return Expr::Arithmetic(Arithmetic::FloorDivide, pair),
        B::Rem => return Expr::Arithmetic(Arithmetic::Remainder, pair),
        B::Pow => return Expr::Arithmetic(Arithmetic::Power, pair),
        B::Eq => "==",
        B::Ne => "!=",
        B::Lt => "<",
        B::Lte => "<=",
        B::Gt => ">",
        B::Gte => ">=",
        B::In => "in",
    };
    let [left, right] = *pair;
    Expr::Compare(left.into(), vec![(symbol, right)])
}
