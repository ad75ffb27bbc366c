//! What a Python file imports, defines and looks up, read from its statements.

use std::collections::{HashMap, HashSet};

use super::lex::Token::{Mark, Text, Word};
use super::lex::{self, Statement, Token};
use super::reads;

/// Salt's dictionaries of functions.
const LOADERS: [&str; 4] = ["__salt__", "__states__", "__proxy__", "__utils__"];
/// The exceptions whose handler takes a failed import.
const CATCHERS: [&str; 4] = ["ImportError", "ModuleNotFoundError", "Exception", "BaseException"];

/// When a statement runs, from the surest to the least sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    #[default]
    Loaded,
    Called,
    /// Under an `if`, or in an `except`.
    Perhaps,
    /// In a `try` that takes an `ImportError`.
    Tried,
    /// Only in a script, or for a type checker.
    Never,
}

#[derive(Debug)]
pub struct Import {
    pub line: usize,
    pub when: When,
    /// With its leading dots, if it is relative.
    pub module: String,
    /// What `from` takes out of it.
    pub names: Vec<String>,
    /// For an import in a `try`, the index of that statement.
    pub attempt: Option<usize>,
    /// The same for one in a handler, which is needed only if an import in the `try` fails.
    pub fallback: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Scan {
    pub imports: Vec<Import>,
    /// Each use of an imported name, in full, such as `socket.create_connection`.
    pub mentions: Vec<(usize, String)>,
    /// Each `LOADER['module.function']` that the file does not first ask about.
    pub lookups: Vec<(usize, &'static str, String)>,
    /// The steps of each path that it reads in pillar or the options.
    pub reads: Vec<(usize, Vec<String>)>,
    /// Its strings, and the parts of those that may be paths.
    pub texts: HashSet<String>,
    /// The `salt://` files that it names, each of which may be a template.
    pub urls: Vec<String>,
    /// The public names that may be functions, after `__func_alias__`. `*` stands for more.
    pub functions: Vec<String>,
    /// What it may be called in place of its file's stem.
    pub virtual_names: Vec<String>,
    /// What it is called as well.
    pub virtual_aliases: Vec<String>,
    pub has_proxyenabled: bool,
}

#[derive(Clone, Copy, Default)]
struct Block<'a> {
    indent: usize,
    when: When,
    /// The outermost `def` or `class`.
    owner: Option<&'a str>,
    attempt: Option<usize>,
    fallback: Option<usize>,
}

#[derive(Default)]
struct Scanner<'a> {
    found: Scan,
    /// What each imported name stands for.
    bound: HashMap<&'a str, String>,
    probed: HashSet<&'a str>,
    aliases: HashMap<&'a str, &'a str>,
    virtualname: Option<&'a str>,
    has_virtual: bool,
}

/// The error is as for [`lex::statements`].
pub fn scan(source: &str) -> Result<Scan, usize> {
    let statements = lex::statements(source)?;
    let (mut scanner, mut open) = (Scanner::default(), Vec::<Block>::new());
    // The latest `try` in each column.
    let mut attempts = HashMap::new();
    for (index, statement) in statements.iter().enumerate() {
        while open.pop_if(|block| block.indent >= statement.indent).is_some() {}
        let outer = open.last().copied().unwrap_or_default();
        scanner.statement(statement, outer);
        let mut block = Block { indent: statement.indent, ..outer };
        let when = match statement.tokens[..] {
            [Word("def" | "class"), Word(name), ..] | [Word("async"), Word("def"), Word(name), ..] => {
                block.owner = outer.owner.or(Some(name));
                When::Called
            }
            [Word("if"), Word("TYPE_CHECKING" | "typing.TYPE_CHECKING")]
            | [Word("if"), Word("__name__"), Mark('='), Mark('='), Text("__main__")] => When::Never,
            [Word("try")] => {
                attempts.insert(statement.indent, index);
                block.attempt = Some(index);
                if catches_import(statement, &statements[index + 1..]) { When::Tried } else { When::Loaded }
            }
            [Word("except"), ..] => {
                block.fallback = attempts.get(&statement.indent).copied();
                When::Perhaps
            }
            [Word("if" | "elif" | "else"), ..] => When::Perhaps,
            _ => When::Loaded,
        };
        open.push(Block { when: when.max(outer.when), ..block });
    }
    Ok(scanner.finish())
}

fn catches_import(attempt: &Statement, after: &[Statement]) -> bool {
    let clauses = after.iter().filter(|it| it.indent <= attempt.indent);
    clauses.take_while(|it| it.tokens.first() == Some(&Word("except"))).any(|handler| {
        handler.tokens.len() == 1 || CATCHERS.iter().any(|name| handler.tokens.contains(&Word(name)))
    })
}

fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().filter_map(|token| if let Text(text) = token { Some(*text) } else { None }).collect()
}

/// The `NAME` or `NAME as ALIAS` between each two commas.
fn imported<'a>(tokens: &[Token<'a>]) -> Vec<(&'a str, Option<&'a str>)> {
    let tokens: Vec<_> = tokens.iter().filter(|token| !matches!(token, Mark('(' | ')'))).collect();
    let item = |item: &[&Token<'a>]| match item {
        [Word(name)] => Some((*name, None)),
        [Word(name), Word("as"), Word(alias)] => Some((*name, Some(*alias))),
        [Mark('*')] => Some(("*", None)),
        _ => None,
    };
    tokens.split(|token| **token == Mark(',')).filter_map(item).collect()
}

impl<'a> Scanner<'a> {
    fn statement(&mut self, statement: &Statement<'a>, block: Block<'a>) {
        let line = statement.lines.first().copied().unwrap_or_default();
        let Block { when, attempt, fallback, .. } = block;
        let import = |module, names| Import { line, when, module, names, attempt, fallback };
        match &statement.tokens[..] {
            _ if when == When::Never => {}
            [Word("import"), rest @ ..] => {
                for (module, alias) in imported(rest) {
                    let top = module.split('.').next().unwrap_or_default();
                    self.bound.insert(alias.unwrap_or(top), alias.map_or(top, |_| module).into());
                    self.found.imports.push(import(module.into(), Vec::new()));
                }
            }
            [Word("from"), rest @ ..] => {
                let mut halves = rest.split(|token| *token == Word("import"));
                let spell = |token: &Token<'a>| if let Word(word) = token { *word } else { "." };
                let module: String = halves.next().unwrap_or_default().iter().map(spell).collect();
                let names = imported(halves.next().unwrap_or_default());
                for (name, alias) in &names {
                    self.bound.insert(alias.unwrap_or(name), format!("{module}.{name}"));
                }
                self.found.imports.push(import(module, names.iter().map(|it| it.0.into()).collect()));
            }
            tokens => {
                self.definition(tokens, block.owner);
                self.expressions(statement);
                self.fields(statement);
            }
        }
    }

    fn definition(&mut self, tokens: &[Token<'a>], owner: Option<&str>) {
        match (owner, tokens) {
            (None, [Word("__virtualname__"), Mark('='), Text(name)]) => self.virtualname = Some(name),
            (None, [Word("__proxyenabled__"), Mark('='), ..]) => self.found.has_proxyenabled = true,
            (None, [Word("__virtual_aliases__"), Mark('='), rest @ ..]) => {
                self.found.virtual_aliases = texts(rest).into_iter().map(Into::into).collect();
            }
            (None, [Word("__func_alias__"), Mark('='), rest @ ..]) => {
                self.aliases.extend(texts(rest).as_chunks().0.iter().map(|&[name, alias]| (name, alias)));
            }
            (None, [Word("def"), Word("__virtual__"), ..]) => self.has_virtual = true,
            (None, [Word("def"), Word(name), ..] | [Word(name), Mark('='), Word(_), ..]) => {
                self.found.functions.push((*name).into());
            }
            (Some("__virtual__"), [Word("return"), Text(name), ..]) => {
                self.found.virtual_names.push((*name).into());
            }
            (_, [Word("globals"), Mark('('), ..] | [Word("setattr"), Mark('('), Word("sys.modules"), ..]) => {
                self.found.functions.push("*".into());
            }
            _ => {}
        }
    }

    fn fields(&mut self, statement: &Statement<'a>) {
        for &(line, field) in &statement.fields {
            for mut inner in lex::statements(field).unwrap_or_default() {
                inner.lines.fill(line);
                self.expressions(&inner);
            }
        }
    }

    fn expressions(&mut self, Statement { tokens, lines, .. }: &Statement<'a>) {
        self.found
            .urls
            .extend(texts(tokens).into_iter().filter(|it| it.starts_with("salt://")).map(Into::into));
        self.found.texts.extend(texts(tokens).into_iter().flat_map(|text| text.split(':')).map(Into::into));
        for (at, &line) in lines.iter().enumerate() {
            if let Some(steps) = reads::path(&tokens[at..]) {
                self.found.reads.push((line, steps.into_iter().map(Into::into).collect()));
            }
            match tokens[at..] {
                [Text(name), Word("in"), Word(loader), ..]
                | [Text(name), Word("not"), Word("in"), Word(loader), ..]
                    if LOADERS.contains(&loader) =>
                {
                    self.probed.insert(name);
                }
                [Word(_), Mark('['), Text(_), Mark(']'), Mark('='), ..] => {}
                [Word(word), Mark('['), Text(name), Mark(']'), ..] => {
                    let loader = LOADERS.into_iter().find(|loader| *loader == word);
                    self.found.lookups.extend(loader.map(|loader| (line, loader, name.into())));
                }
                [Word(word), Mark('(' | ')'), ..] if at == 0 || tokens[at - 1] != Mark('.') => {
                    let (top, rest) = word.split_at(word.find('.').unwrap_or(word.len()));
                    let whole = self.bound.get(top).map(|module| format!("{module}{rest}"));
                    self.found.mentions.extend(whole.map(|name| (line, name)));
                }
                _ => {}
            }
        }
    }

    fn finish(mut self) -> Scan {
        self.found.lookups.retain(|(_, _, name)| !self.probed.contains(&**name));
        self.found.functions.retain(|name| !name.starts_with('_'));
        for name in &mut self.found.functions {
            if let Some(alias) = self.aliases.get(&**name) {
                *name = (*alias).into();
            }
        }
        // Salt's `_process_virtual` reads the name only of a module that has the function.
        self.found.virtual_names.extend(self.virtualname.filter(|_| self.has_virtual).map(Into::into));
        self.found
    }
}
