//! The paths in pillar and the options that a Python statement or a Jinja tag reads, as far as it spells them out.

use super::lex::Token::{self, Mark, Text, Word};

/// Their first argument is a path.
const BY_PATH: [&str; 6] =
    ["pillar.get", "pillar.fetch", "pillar.item", "config.get", "config.option", "config.merge"];
const WHOLE: [&str; 4] = ["pillar.items", "pillar.data", "pillar.raw", "config.items"];

/// The steps of the path that the expression at the start of `tokens` reads. None at all is the whole tree.
pub fn path<'a>(tokens: &[Token<'a>]) -> Option<Vec<&'a str>> {
    start(tokens).map(follow)
}

/// The same for an expression in a template.
pub fn path_in_template<'a>(tokens: &[Token<'a>]) -> Option<Vec<&'a str>> {
    start_in_template(tokens).map(follow)
}

/// Adds the keys that are looked up in `rest`.
fn follow<'a>((mut steps, mut rest): (Vec<&'a str>, &[Token<'a>])) -> Vec<&'a str> {
    loop {
        match rest {
            [Mark('['), Text(key), Mark(']'), after @ ..] => {
                steps.push(key);
                rest = after;
            }
            [Mark('.'), Word("get"), Mark('('), Text(key), after @ ..] => {
                steps.push(key);
                rest = after_call(after);
            }
            _ => break,
        }
    }
    // The rest of a path that is formatted, or joined to something, is not known.
    let known = steps.iter().take_while(|step| !step.is_empty() && !step.contains(['{', '%'])).count();
    steps.truncate(known);
    steps
}

fn start_in_template<'a, 't>(tokens: &'t [Token<'a>]) -> Option<(Vec<&'a str>, &'t [Token<'a>])> {
    let (Word(word), rest) = tokens.split_first()? else { return None };
    let mut parts = word.split('.');
    let (top, mut steps) = (parts.next()?, parts.collect::<Vec<_>>());
    match (top, rest) {
        ("salt", [Mark('['), Text(name), Mark(']'), rest @ ..]) => start_of_call(name, rest),
        ("salt", _) => start_of_call(word.strip_prefix("salt.")?, rest),
        ("pillar" | "opts", [Mark('('), arguments @ ..]) => match (steps.pop(), arguments) {
            (Some("get"), [Text(key), rest @ ..]) => {
                steps.push(key);
                Some((steps, after_call(rest)))
            }
            _ => Some((steps, &[])),
        },
        ("pillar" | "opts", _) => Some((steps, rest)),
        _ => None,
    }
}

fn start<'a, 't>(tokens: &'t [Token<'a>]) -> Option<(Vec<&'a str>, &'t [Token<'a>])> {
    match tokens {
        [Word("__pillar__.get" | "__opts__.get" | "opts.get"), Mark('('), Text(key), rest @ ..] => {
            Some((vec![key], after_call(rest)))
        }
        [Word("__pillar__"), rest @ ..] => Some((Vec::new(), rest)),
        // Such as `items()`, or `get` with a key that is computed.
        [Word(method), ..] if method.starts_with("__pillar__.") => Some((Vec::new(), &[])),
        // A proxy module's functions are passed the options under this name.
        [Word("__opts__" | "opts"), rest @ ..] if matches!(rest, [Mark('['), Text(_), ..]) => {
            Some((Vec::new(), rest))
        }
        [Word("__salt__"), Mark('['), Text(name), Mark(']'), rest @ ..] => start_of_call(name, rest),
        [Word(word), rest @ ..] => start_of_call(word.strip_prefix("__salt__.")?, rest),
        _ => None,
    }
}

/// `tokens` follow the function's name. One that is kept under another name may read anything.
fn start_of_call<'a, 't>(name: &str, tokens: &'t [Token<'a>]) -> Option<(Vec<&'a str>, &'t [Token<'a>])> {
    match tokens {
        [Mark('('), Text(path), rest @ ..] if BY_PATH.contains(&name) => {
            Some((path.split(':').collect(), after_call(rest)))
        }
        _ if WHOLE.contains(&name) || BY_PATH.contains(&name) => Some((Vec::new(), &[])),
        _ => None,
    }
}

/// What follows the bracket that closes the call whose arguments these are.
fn after_call<'a, 't>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    // Bounded, so that calls within calls do not take quadratic time.
    const MOST_TOKENS: usize = 200;
    let mut depth = 1;
    for (at, token) in tokens.iter().enumerate().take(MOST_TOKENS) {
        match token {
            Mark('(') => depth += 1,
            Mark(')') if depth == 1 => return &tokens[at + 1..],
            Mark(')') => depth -= 1,
            _ => {}
        }
    }
    &[]
}
