//! What a template may do, read from its tree without rendering it.

use std::collections::BTreeSet;

use proxyhost_types::{Args, Map, Result, Value};

use super::File;
use super::tree::{Action, Argument, Expr, Macro, Name, Stmt};
use crate::Template;

/// Stands in [`Outline::text`] for whatever only a render could tell.
pub const UNKNOWN: &str = "\u{fffc}";

/// A longer start of a line is not repeated for each branch of an `if`.
const MAX_REPEATED: usize = 200;

/// Each item comes with its line in the file.
#[derive(Debug, Default)]
pub struct Outline {
    /// The lines of output: every branch in turn, and each loop once. Each macro's body is a further text.
    pub text: Vec<Vec<(usize, String)>>,
    /// The execution functions that it names.
    /// With each are the arguments of its call, where [`UNKNOWN`] stands for any that is not a constant.
    pub calls: Vec<(usize, String, Args)>,
    /// The functions that it asks about first, as in `'a.b' in salt`.
    pub probed: Vec<String>,
    /// The files that it imports, includes or extends, as it spells them.
    pub files: Vec<(usize, String)>,
    /// The variables that it reads where it has not surely set them itself.
    pub variables: BTreeSet<String>,
}

pub fn outline(opts: &Map, template: &Template) -> Result<Outline> {
    let (file, _) = File::main(opts, template, &template.text)?;
    Ok(of_file(&file))
}

pub(super) fn of_file(file: &File) -> Outline {
    let mut walk = Walk { hidden_lines: file.hidden_lines, ..Walk::default() };
    walk.body(&file.tree.body);
    for (_, block) in &file.tree.blocks {
        let text = walk.apart(block);
        walk.found.text.push(text);
    }
    walk.found.text.insert(0, walk.lines);
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Outline,
    lines: Vec<(usize, String)>,
    line: usize,
    hidden_lines: usize,
    /// The template's own variables at this point.
    bound: Vec<Name>,
}

fn constant(expr: &Expr) -> Option<&str> {
    if let Expr::Constant(value) = expr { value.as_str() } else { None }
}

fn constants(args: &[Argument]) -> Args {
    let value = |expr: &Expr| match expr {
        Expr::Constant(value) => value.clone(),
        _ => Value::from(UNKNOWN),
    };
    let mut given = Args::default();
    for argument in args {
        match argument {
            Argument::Positional(expr) => given.positional.push(value(expr)),
            Argument::Keyword(name, expr) => drop(given.keywords.insert(&**name, value(expr))),
            Argument::Spread(_) => given.positional.push(UNKNOWN.into()),
            Argument::SpreadKeywords(_) => {}
        }
    }
    given
}

/// The rest of `salt.a.b`, `salt['a.b']` or `salt['a'].b`.
fn function(expr: &Expr, depth: usize) -> Option<String> {
    let (owner, step) = match expr {
        Expr::Variable(name) => return (&**name == "salt").then(String::new),
        Expr::Attribute(owner, name) => (&**owner, &**name),
        Expr::Item(pair) => (&pair[0], constant(&pair[1])?),
        _ => return None,
    };
    let start = function(owner, depth.checked_sub(1)?).filter(|start| !start.contains('.'))?;
    Some(if start.is_empty() { step.into() } else { format!("{start}.{step}") })
}

impl Walk {
    fn write(&mut self, text: &str) {
        for (index, part) in text.split('\n').enumerate() {
            let line = self.line + index;
            let continued = if index == 0 { self.lines.last_mut() } else { None };
            match continued {
                Some(last) if last.1.trim().is_empty() => *last = (line, [&last.1, part].concat()),
                Some(last) => last.1 += part,
                None => self.lines.push((line, part.into())),
            }
        }
    }

    /// The output of statements that do not write where they stand.
    fn apart(&mut self, body: &[Stmt]) -> Vec<(usize, String)> {
        let (outer, line) = (std::mem::take(&mut self.lines), self.line);
        self.body(body);
        self.line = line;
        std::mem::replace(&mut self.lines, outer)
    }

    fn body(&mut self, body: &[Stmt]) {
        let outer = self.bound.len();
        for Stmt { line, action } in body {
            self.line = line + self.hidden_lines;
            self.action(action);
        }
        self.bound.truncate(outer);
    }

    fn bind(&mut self, target: &Expr) {
        match target {
            Expr::Variable(name) => self.bound.push(name.clone()),
            Expr::List(targets) | Expr::Tuple(targets) => targets.iter().for_each(|target| self.bind(target)),
            _ => {}
        }
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Text(text) => self.write(text),
            Action::Emit(expr) => {
                self.expr(expr);
                self.write(constant(expr).filter(|text| !text.contains('\n')).unwrap_or(UNKNOWN));
            }
            Action::Do(expr) => self.expr(expr),
            Action::Set(target, expr) => {
                self.expr(expr);
                self.bind(target);
            }
            Action::If(branches, otherwise) => self.branches(branches, otherwise),
            Action::For(it) => {
                let outer = self.bound.len();
                self.expr(&it.items);
                self.bind(&it.target);
                it.condition.iter().for_each(|expr| self.expr(expr));
                self.body(&it.body);
                self.bound.truncate(outer);
                self.body(&it.otherwise);
            }
            Action::With(pairs, body) => {
                let outer = self.bound.len();
                pairs.iter().for_each(|(_, expr)| self.expr(expr));
                pairs.iter().for_each(|(target, _)| self.bind(target));
                self.body(body);
                self.bound.truncate(outer);
            }
            Action::Macro(it) => self.definition(it),
            Action::CallBlock(callee, args, caller) => {
                self.call(callee, args);
                self.definition(caller);
                self.write(UNKNOWN);
            }
            Action::Include { file, .. } => {
                self.file(file);
                self.write(UNKNOWN);
            }
            Action::Extends(file) | Action::Import { file, .. } | Action::From { file, .. } => {
                self.file(file)
            }
            Action::Block(_) | Action::Break | Action::Continue => {}
        }
    }

    /// Each branch continues the line that the `if` stands in.
    fn branches(&mut self, branches: &[(usize, Expr, Vec<Stmt>)], otherwise: &[Stmt]) {
        let start = match self.lines.last() {
            Some((line, text)) if text.len() > MAX_REPEATED => (*line, UNKNOWN.into()),
            last => last.cloned().unwrap_or_default(),
        };
        for (index, (line, condition, body)) in branches.iter().enumerate() {
            self.line = line + self.hidden_lines;
            self.expr(condition);
            if index > 0 {
                self.lines.push(start.clone());
            }
            self.body(body);
        }
        if !otherwise.is_empty() && !branches.is_empty() {
            self.lines.push(start);
        }
        self.body(otherwise);
    }

    fn definition(&mut self, it: &Macro) {
        it.params.iter().filter_map(|(_, default)| default.as_ref()).for_each(|expr| self.expr(expr));
        let outer = self.bound.len();
        self.bound.extend(it.params.iter().map(|(name, _)| name.clone()));
        let text = self.apart(&it.body);
        self.bound.truncate(outer);
        self.found.text.push(text);
    }

    fn file(&mut self, name: &Expr) {
        fn spell(expr: &Expr) -> String {
            match expr {
                Expr::Concat(pair) | Expr::Arithmetic(_, pair) => spell(&pair[0]) + &spell(&pair[1]),
                _ => constant(expr).unwrap_or(UNKNOWN).into(),
            }
        }
        self.found.files.push((self.line, spell(name)));
        self.expr(name);
    }

    fn call(&mut self, callee: &Expr, args: &[Argument]) {
        self.expr(callee);
        for Argument::Positional(expr)
        | Argument::Keyword(_, expr)
        | Argument::Spread(expr)
        | Argument::SpreadKeywords(expr) in args
        {
            self.expr(expr);
        }
    }

    fn expr(&mut self, expr: &Expr) {
        if let Some(name) = function(expr, 2).filter(|name| name.contains('.')) {
            return self.found.calls.push((self.line, name, Args::default()));
        }
        match expr {
            Expr::Variable(name) if !self.bound.contains(name) => {
                self.found.variables.insert(name.to_string());
            }
            Expr::Constant(_) | Expr::Variable(_) => {}
            Expr::List(items) | Expr::Tuple(items) => items.iter().for_each(|item| self.expr(item)),
            Expr::Dict(pairs) => pairs.iter().flat_map(|(a, b)| [a, b]).for_each(|item| self.expr(item)),
            Expr::Attribute(inner, _) | Expr::Not(inner) | Expr::Negate(inner) => self.expr(inner),
            Expr::Item(pair)
            | Expr::Arithmetic(_, pair)
            | Expr::Concat(pair)
            | Expr::And(pair)
            | Expr::Or(pair) => pair.iter().for_each(|item| self.expr(item)),
            Expr::Slice(inner, bounds) => {
                [&**inner].into_iter().chain(bounds.iter().flatten()).for_each(|item| self.expr(item));
            }
            Expr::Compare(first, steps) => {
                if let [("in" | "not in", Expr::Variable(name))] = &steps[..]
                    && &**name == "salt"
                {
                    self.found.probed.extend(constant(first).map(Into::into));
                }
                self.expr(first);
                steps.iter().for_each(|(_, item)| self.expr(item));
            }
            Expr::Choice(pair, other) => pair.iter().chain(other.as_deref()).for_each(|item| self.expr(item)),
            Expr::Test(inner, name, args) => {
                if matches!(&**name, "defined" | "undefined") {
                    self.found.probed.extend(function(inner, 2));
                }
                self.call(inner, args);
            }
            Expr::Call(callee, args) if function(callee, 2).is_some_and(|name| name.contains('.')) => {
                let at = self.found.calls.len();
                self.call(callee, args);
                self.found.calls[at].2 = constants(args);
            }
            Expr::Call(inner, args) | Expr::Filter(inner, _, args) => self.call(inner, args),
            Expr::Capture(body) => drop(self.apart(body)),
        }
    }
}
