//! Splits Python source into statements, and those into tokens. It takes more than Python does.

/// The words that open a block, whose body may follow on the same line.
const OPENERS: [&str; 11] =
    ["if", "elif", "else", "try", "except", "finally", "for", "while", "with", "def", "class"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, a number, or a name with its dots. Each of a relative import's dots is a mark.
    Word(&'a str),
    /// A string, as it is spelled between its quotes.
    Text(&'a str),
    Mark(char),
}

#[derive(Debug, Default)]
pub struct Statement<'a> {
    pub indent: usize,
    pub tokens: Vec<Token<'a>>,
    /// The line of each token.
    pub lines: Vec<usize>,
    /// The expressions in its f-strings, each with the line where its string starts.
    pub fields: Vec<(usize, &'a str)>,
}

/// The error is the line of a string or a bracket that is never closed.
pub fn statements(source: &str) -> Result<Vec<Statement<'_>>, usize> {
    let (mut done, mut brackets) = (Vec::new(), Vec::new());
    let mut current = Statement { indent: indent(source), ..Statement::default() };
    let (mut rest, mut line) = (source, 1);
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            '\\' if rest.starts_with("\\\n") => (None, 2),
            '"' | '\'' => string(rest).map(|(text, length)| (Some(Token::Text(text)), length)).ok_or(line)?,
            _ if is_letter(first) => {
                let word = rest.split(|c| !is_letter(c) && c != '.').next().unwrap_or_default();
                let is_prefix = rest[word.len()..].starts_with(['"', '\''])
                    && word.chars().all(|c| "rbfuRBFU".contains(c));
                if is_prefix && word.contains(['f', 'F']) {
                    let (text, _) = string(&rest[word.len()..]).ok_or(line)?;
                    current.fields.extend(fields(text).into_iter().map(|field| (line, field)));
                }
                ((!is_prefix).then_some(Token::Word(word)), word.len())
            }
            _ => ((!first.is_whitespace()).then_some(Token::Mark(first)), first.len_utf8()),
        };
        let opens = matches!(current.tokens.first(), Some(Token::Word(word)) if OPENERS.contains(word));
        let next_indent = match first {
            '(' | '[' | '{' => {
                brackets.push(line);
                None
            }
            ')' | ']' | '}' => brackets.pop().and(None),
            _ if !brackets.is_empty() => None,
            '\n' => Some(indent(&rest[1..])),
            ';' => Some(current.indent),
            ':' if opens && !rest.starts_with(":=") => Some(current.indent + 1),
            _ => None,
        };
        if let Some(indent) = next_indent {
            done.push(std::mem::replace(&mut current, Statement { indent, ..Statement::default() }));
        } else if let Some(token) = token {
            current.tokens.push(token);
            current.lines.push(line);
        }
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    done.push(current);
    done.retain(|statement| !statement.tokens.is_empty());
    brackets.pop().map_or(Ok(done), Err)
}

/// What is between the outermost braces of an f-string.
fn fields(text: &str) -> Vec<&str> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, brace) in text.match_indices(['{', '}']) {
        if brace == "{" {
            open.push(at + 1);
        } else if let Some(start) = open.pop().filter(|_| open.is_empty()) {
            found.push(&text[start..at]);
        }
    }
    found
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| matches!(c, ' ' | '\t')).map(|c| if c == '\t' { 8 } else { 1 }).sum()
}

/// The string that `source` starts with, and its length with its quotes.
fn string(source: &str) -> Option<(&str, usize)> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| source.starts_with(quote))?;
    let body = &source[quote.len()..];
    let mut characters = body.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => _ = characters.next(),
            _ if body[at..].starts_with(quote) => return Some((&body[..at], at + 2 * quote.len())),
            // An f-string may hold its own kind of quote, which leaves an odd one over.
            '\n' if quote.len() == 1 => return Some((&body[..at], at + 1)),
            _ => {}
        }
    }
    None
}
