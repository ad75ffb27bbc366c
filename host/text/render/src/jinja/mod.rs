//! Jinja, as Salt sets it up.
//!
//! minijinja reads the text. Its own evaluator is not used, because templates written for Salt depend on
//! Python's values: lists that change in place, `%` on text, and imports that do or do not see the caller.

mod cache;
mod dialect;
mod eval;
mod exec;
mod imports;
mod objects;
mod outline;
mod parse;
mod salt;
mod syntax;
mod tree;
mod usage;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use proxyhost_options as opt;
use proxyhost_types::{Map, Result, withheld};

use crate::fault::{Fault, Outcome, bail};
use crate::filters::Global;
use crate::pool::Link;
use crate::python::budget::{Budget, Out};
use crate::python::{Dict, Text, Val};
use crate::{Flaw, Template};
pub use imports::normal_path;
pub use objects::Object;
pub use outline::{Outline, UNKNOWN, outline};
use syntax::Syntax;
use tree::{Body, Name, Tree};
pub use usage::unused;

/// Of statements, expressions, macros and imports together.
const MAX_NESTING: usize = 3000;

/// One render.
pub struct Vm<'a> {
    pub link: &'a Link,
    template: &'a Template,
    syntax: Syntax,
    strict: bool,
    /// Whether the text stands for Python, where a missing key or name is an error even before `is`.
    is_python: bool,
    started: Instant,
    nesting: Cell<usize>,
    /// The variables that every file sees, as far as they have been asked for.
    globals: Rc<Dict>,
    /// By path.
    files: RefCell<HashMap<String, Rc<File>>>,
    /// What has been imported without context, by path. As in Jinja2, it runs once.
    modules: Rc<Dict>,
    /// Where Salt looks for a relative import: beside the file that it has read last.
    last_folder: RefCell<String>,
}

struct File {
    name: String,
    text: Text,
    tree: Arc<Tree>,
    /// How many lines were taken out before it was parsed.
    hidden_lines: usize,
}

impl File {
    fn compile(name: &str, text: &str, syntax: &Syntax, without_header: Option<&str>) -> Outcome<Rc<Self>> {
        let hidden_lines = usize::from(without_header.is_some());
        match syntax.compile(without_header.unwrap_or(text)) {
            Ok(tree) => Ok(Rc::new(Self { name: name.into(), text: Text::new(text), tree, hidden_lines })),
            Err((line, why)) => Err(Fault::syntax(why).at(name, text, line + hidden_lines)),
        }
    }

    /// The file that a render starts with. Only this one can choose its syntax.
    fn main(opts: &Map, template: &Template, text: &str) -> Result<(Rc<Self>, Syntax)> {
        let (syntax, rest) =
            read_header(opts, template, text).map_err(|error| error.context(&template.name))?;
        let file = Self::compile(&template.name, text, &syntax, rest.as_deref());
        Ok((file.map_err(|fault| fault.into_error(&template.name))?, syntax))
    }

    fn locate(&self, fault: Fault, line: usize) -> Fault {
        fault.at(&self.name, &self.text, line + self.hidden_lines)
    }
}

/// The syntax that the options and a `#jinja2:` line choose, and the text without that line if it has one.
fn read_header(opts: &Map, template: &Template, text: &str) -> Result<(Syntax, Option<String>)> {
    let (header, rest) = syntax::split_header(text).unzip();
    let is_sls = template.sls.as_ref().is_some_and(|sls| !sls.is_empty());
    Ok((Syntax::new(opts, is_sls, header.unwrap_or_default())?, rest))
}

/// A template together with those that it extends.
#[derive(Default)]
struct Page {
    /// Every version of each block, the child's first.
    blocks: RefCell<HashMap<Name, Vec<Block>>>,
    /// Set by `extends`. The rest of the child then runs without output.
    parent: RefCell<Option<Rc<File>>>,
}

type Block = (Rc<File>, Arc<Body>);

pub struct Scope {
    variables: Rc<Dict>,
    outer: Option<Rc<Scope>>,
    file: Rc<File>,
    page: Rc<Page>,
}

impl Scope {
    fn inner(self: &Rc<Self>) -> Rc<Self> {
        self.inner_of(self.file.clone())
    }

    fn inner_of(self: &Rc<Self>, file: Rc<File>) -> Rc<Self> {
        Rc::new(Self { variables: Dict::blank(), outer: Some(self.clone()), file, page: self.page.clone() })
    }

    fn get(&self, name: &str) -> Option<Val> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
            .find_map(|scope| scope.variables.get(name))
    }
}

impl<'a> Vm<'a> {
    /// A render that has not begun, and the file that it begins with.
    fn start(link: &'a Link, template: &'a Template, text: &str) -> Result<(Self, Rc<File>)> {
        let (file, syntax) = File::main(&link.opts, template, text)?;
        let vm = Self {
            link,
            template,
            syntax,
            strict: !opt::ALLOW_UNDEFINED.read(&link.opts)?,
            is_python: false,
            started: Instant::now(),
            nesting: Cell::new(0),
            globals: Dict::blank(),
            files: RefCell::default(),
            modules: Dict::blank(),
            last_folder: RefCell::new(imports::folder_of(&template.name).into()),
        };
        vm.set_path_variables();
        Ok((vm, file))
    }

    pub fn undefined(&self, message: String) -> Val {
        Val::undefined(message, self.strict)
    }

    pub fn nested<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        if self.nesting.get() >= MAX_NESTING {
            bail!("maximum recursion depth exceeded");
        }
        self.nesting.set(self.nesting.get() + 1);
        let result = crate::python::budget::tick().and_then(|()| work());
        self.nesting.set(self.nesting.get() - 1);
        result
    }
}

fn start_budget(link: &Link) -> Result<Budget> {
    Ok(Budget::start(opt::RENDER_TIMEOUT.read(&link.opts)?, link.stop.clone()))
}

/// Renders `text`, which is the template's own or what an earlier renderer made of it.
pub fn render(link: &Link, template: &Template, text: &str) -> Result<String> {
    let _budget = start_budget(link)?;
    let (vm, file) = Vm::start(link, template, text)?;
    output_of(&vm, file, text)
}

/// Renders a template whose expressions were written as Python, and may call these of its built-in functions.
pub fn render_python(link: &Link, template: &Template, builtins: &[(&str, Global)]) -> Result<String> {
    let _budget = start_budget(link)?;
    let (mut vm, file) = Vm::start(link, template, &template.text)?;
    vm.is_python = true;
    for (name, function) in builtins {
        vm.globals.set(*name, Object::Global(*function).into());
    }
    output_of(&vm, file, &template.text)
}

fn output_of(vm: &Vm, file: Rc<File>, text: &str) -> Result<String> {
    let mut out = Out::default();
    vm.run_file(file, None, &mut out).map_err(|fault| fault.into_error(&vm.template.name))?;
    let rendered = out.finish();
    // A function may have written a withheld value into some text, as `slsutil.serialize` does.
    withheld::refuse_in_text(&rendered)?;
    // Jinja drops a last newline, and Salt puts one back.
    Ok(rendered + if text.ends_with('\n') { "\n" } else { "" })
}

/// The filters and tests that the template names and that do not exist. The error is a flaw that hides any others.
pub fn check(opts: &Map, template: &Template) -> Result<Vec<Flaw>, Flaw> {
    const MAX_FLAWS: usize = 100;
    let (syntax, rest) = read_header(opts, template, &template.text)?;
    let hidden_lines = usize::from(rest.is_some());
    let tree = syntax
        .compile(rest.as_deref().unwrap_or(&template.text))
        .map_err(|(line, why)| Flaw::syntax(why, Some(line + hidden_lines)))?;
    let in_file = |flaw: &Flaw| Flaw { line: flaw.line.map(|line| line + hidden_lines), ..flaw.clone() };
    Ok(tree.unknown.iter().take(MAX_FLAWS).map(in_file).collect())
}
