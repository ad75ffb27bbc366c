//! Rewrites what Jinja2 and Salt accept, and minijinja's parser does not, into what it does.
//!
//! Only the insides of tags change, so lines and white space stay as they are.

use std::collections::HashMap;
use std::ops::Range;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

/// The parser recurses on each of these, and sets no limit of its own.
const MAX_OPERATORS_IN_A_TAG: usize = 2000;
const MAX_ELIFS: usize = 5000;

/// What a statement meant before it was rewritten.
#[derive(Clone, Copy, Default)]
pub struct Note {
    /// From `import_yaml`, `load_json` and their kin: the filter that reads the text.
    pub loader: Option<&'static str>,
    /// From `with context` or `without context`.
    pub context: Option<bool>,
    /// From `do`.
    pub discard: bool,
    /// From `print`.
    pub print: bool,
}

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    /// By the offset in `text` of the statement's keyword.
    pub notes: HashMap<usize, Note>,
}

type Tokens<'a> = [(Token<'a>, Span)];

struct Rewriter<'a> {
    source: &'a str,
    /// How much of the source has been dealt with.
    done: usize,
    out: Rewritten,
    elifs: usize,
}

fn range(span: &Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

/// The error has a line. What cannot be split into tokens is left for the parser to report.
pub fn rewrite(source: &str, syntax: &SyntaxConfig) -> Result<Rewritten, (usize, String)> {
    let mut rewriter = Rewriter { source, done: 0, out: Rewritten::default(), elifs: 0 };
    let (mut tag, mut operators) = (Vec::new(), 0);
    for (token, span) in tokenize(source, false, syntax.clone()).map_while(Result::ok) {
        match token {
            Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => {
                (tag, operators) = (Vec::new(), 0)
            }
            Token::BlockEnd => rewriter.statement(&tag),
            Token::VariableEnd => rewriter.tokens(&tag, 0..tag.len()),
            _ => {
                operators += usize::from(is_operator(&token));
                tag.push((token, span));
            }
        }
        if operators > MAX_OPERATORS_IN_A_TAG || rewriter.elifs > MAX_ELIFS {
            let why = format!(
                "more than {MAX_OPERATORS_IN_A_TAG} operators in a tag, or {MAX_ELIFS} elifs in a file"
            );
            return Err((span.start_line.into(), why));
        }
    }
    rewriter.replace(source.len()..source.len(), "");
    Ok(rewriter.out)
}

fn is_operator(token: &Token) -> bool {
    match token {
        Token::Ident(word) => matches!(*word, "not" | "and" | "or" | "if" | "else" | "is" | "in"),
        Token::Comma | Token::Colon | Token::Assign | Token::BraceOpen => false,
        _ => !ends_value(token),
    }
}

fn ends_value(token: &Token) -> bool {
    use Token::{BraceClose, BracketClose, Float, Ident, Int, Int128, ParenClose, Str, String};
    match token {
        Ident(_) => !is_operator(token),
        _ => matches!(
            token,
            Str(_) | String(_) | Int(_) | Int128(_) | Float(_) | ParenClose | BracketClose | BraceClose
        ),
    }
}

/// The indices of the tokens that are in no brackets.
fn outermost<'t>(tokens: &'t Tokens) -> impl Iterator<Item = (usize, &'t Token<'t>)> {
    let mut depth = 0;
    tokens.iter().map(|(token, _)| token).enumerate().filter(move |(_, token)| {
        depth += i32::from(matches!(token, Token::ParenOpen | Token::BracketOpen | Token::BraceOpen));
        depth -= i32::from(matches!(token, Token::ParenClose | Token::BracketClose | Token::BraceClose));
        depth == 0
    })
}

impl Rewriter<'_> {
    fn replace(&mut self, old: Range<usize>, new: &str) {
        self.out.text.extend([&self.source[self.done..old.start], new]);
        self.done = old.end;
    }

    fn statement(&mut self, tag: &Tokens) {
        // As in Python, a colon may end the line that opens a block.
        let (tag, colon) = match tag {
            [rest @ .., (Token::Colon, colon)] => (rest, Some(colon)),
            _ => (tag, None),
        };
        let [(Token::Ident(keyword), span), rest @ ..] = tag else { return };
        let mut note = Note::default();
        if let [.., (Token::Ident(word), _), (Token::Ident("context"), _)] = rest {
            note.context = Some(*word == "with");
        }
        let (verb, format) = keyword.split_once('_').unwrap_or((keyword, ""));
        note.loader = ["load_yaml", "load_json", "load_text"].into_iter().find(|name| name[5..] == *format);
        (note.discard, note.print) = (*keyword == "do", *keyword == "print");
        self.elifs += usize::from(*keyword == "elif");
        let has_as = matches!(rest.first(), Some((Token::Ident("as"), _)));
        let (new, rest) = match *keyword {
            "do" | "print" => ("set _ =", rest),
            "endload" => ("endset", rest),
            "profile" if has_as => ("if true or", &rest[1..]),
            "endprofile" => ("endif", rest),
            _ if note.loader.is_some() && verb == "import" => ("import", rest),
            _ if note.loader.is_some() && verb == "load" && has_as => ("set", &rest[1..]),
            other => (other, rest),
        };
        self.replace(range(span), new);
        self.out.notes.insert(self.out.text.len() - new.len(), note);
        if rest.len() + 1 < tag.len() {
            self.replace(range(&tag[1].1), "");
        }
        let word = |from: usize, words: &[&str]| {
            let found = |(at, token): &(usize, &Token)| {
                *at >= from && matches!(token, Token::Ident(word) if words.contains(word))
            };
            outermost(rest).find(found).map_or(rest.len(), |(at, _)| at)
        };
        let tuple = match *keyword {
            "if" | "elif" => 0..rest.len(),
            "for" => (word(0, &["in"]) + 1).min(rest.len())..word(word(0, &["in"]) + 2, &["if", "recursive"]),
            _ => 0..0,
        };
        self.tokens(rest, tuple);
        if let Some(colon) = colon {
            self.replace(range(colon), " ");
        }
    }

    /// The tokens in `tuple` may be a tuple without parentheses.
    fn tokens(&mut self, tokens: &Tokens, tuple: Range<usize>) {
        let is_tuple = outermost(&tokens[tuple.clone()]).any(|(_, token)| matches!(token, Token::Comma));
        for (index, (token, span)) in tokens.iter().enumerate() {
            let at = range(span);
            if is_tuple && index == tuple.start {
                self.replace(at.start..at.start, "(");
            }
            match token {
                Token::Plus if index == 0 || !ends_value(&tokens[index - 1].0) => {
                    self.replace(at.clone(), " ")
                }
                Token::String(_) => self.replace(at.clone(), &escapes(&self.source[at.clone()])),
                _ => {}
            }
            if is_tuple && index + 1 == tuple.end {
                self.replace(at.end..at.end, ")");
            }
        }
    }
}

/// From Python's escapes to minijinja's, which are JSON's.
fn escapes(literal: &str) -> String {
    let (mut out, mut chars, quote) = (String::new(), literal.chars(), &literal[..1]);
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        match escaped {
            None => out.push(c),
            Some('/') => out += r"\\/",
            Some('a') => out += r"\x07",
            Some('v') => out += r"\x0b",
            Some('\n') => out.extend([quote, "\n", quote]),
            Some(other) => out.extend([c, other]),
        }
    }
    out
}
