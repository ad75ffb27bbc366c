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
            '"' | '\'' => {
                let (text, length) = string(rest).ok_or(line)?;
                (Some(Token::Text(text)), length)
            }
            _ if is_letter(first) => {
                let word = rest.split(|c| !is_letter(c) && c != '.').next().unwrap_or_default();
                let is_prefix = rest[word.len()..].starts_with(['"', '\''])
                    && word.chars().all(|c| "rbfuRBFU".contains(c));
                if is_prefix && word.contains(['f', 'F']) {
                    let (text, _) = string(&rest[word.len()..]).ok_or(line)?;
                    current.fields.extend(fields(text).into_iter().map(|field| (line, field)));
                }
                let token = if is_prefix { None } else { Some(Token::Word(word)) };
                (token, word.len())
            }
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ => (Some(Token::Mark(first)), first.len_utf8()),
        };
        let opens = matches!(current.tokens.first(), Some(Token::Word(word)) if OPENERS.contains(word));
        let next_indent = match first {
            '(' | '[' | '{' => {
                brackets.push(line);
                None
            }
            ')' | ']' | '}' => {
                brackets.pop();
                None
            }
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
    match brackets.pop() {
        Some(line) => Err(line),
        None => Ok(done),
    }
}

/// What is between the outermost braces of an f-string.
fn fields(text: &str) -> Vec<&str> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, brace) in text.match_indices(['{', '}']) {
        if brace == "{" {
            open.push(at + 1);
        } else if let Some(start) = open.pop()
            && open.is_empty()
        {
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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Spellings, with the token that each stands for.
    const TOKENS: &[(&str, Token)] = &[
        ("os.path", Token::Word("os.path")),
        ("größe_2", Token::Word("größe_2")),
        ("rb", Token::Word("rb")),
        ("=", Token::Mark('=')),
        (",", Token::Mark(',')),
        ("''", Token::Text("")),
        ("rb'# (;'", Token::Text("# (;")),
        (r#""a\"'\\""#, Token::Text(r#"a\"'\\"#)),
        ("'''a'\n  b'''", Token::Text("a'\n  b")),
    ];

    fn tokens(source: &str) -> Vec<(usize, Vec<Token<'_>>)> {
        statements(source)
            .unwrap()
            .into_iter()
            .map(|statement| (statement.indent, statement.tokens))
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 128,
            ..ProptestConfig::default()
        })]

        #[test]
        fn statements_read_back_with_their_indents_and_lines(
            written in vec(
                (
                    0..9_usize,
                    vec((select(TOKENS), select(&[" ", "\t", " \\\n "][..])), 1..5),
                    select(&["\n", "\n\n  \n", "# it's (\n", ";\n"][..]),
                ),
                0..5,
            ),
        ) {
            let (mut source, mut expected) = (String::new(), Vec::new());
            for (indent, words, end) in written {
                source += &" ".repeat(indent);
                let (mut tokens, mut lines) = (Vec::new(), Vec::new());
                for ((spelling, token), gap) in words {
                    tokens.push(token);
                    lines.push(source.split('\n').count());
                    source.extend([spelling, gap]);
                }
                source += end;
                expected.push((indent, tokens, lines));
            }
            let read = statements(&source).unwrap().into_iter().map(|it| (it.indent, it.tokens, it.lines));
            prop_assert_eq!(read.collect::<Vec<_>>(), expected);
        }

        #[test]
        fn nothing_ends_a_statement_inside_brackets(inside in "[a-z:; \n]{0,12}", lines_before in 0..4_usize) {
            let open = format!("{}if [{inside}", "\n".repeat(lines_before));
            prop_assert_eq!(tokens(&(open.clone() + "]")).len(), 1);
            prop_assert_eq!(statements(&open).err(), Some(lines_before + 1));
        }

        #[test]
        fn any_text_gives_tokens_in_order_or_a_line_that_it_has(source in r#"[fé.:;(){}'"\\# \t\n]{0,24}"#) {
            let lines: Vec<usize> = match statements(&source) {
                Ok(read) => read.into_iter().flat_map(|statement| statement.lines).collect(),
                Err(line) => vec![line],
            };
            prop_assert!(lines.is_sorted());
            prop_assert!(lines.iter().all(|line| (1..=source.split('\n').count()).contains(line)));
        }
    }

    #[test]
    fn a_body_on_its_openers_line_is_indented() {
        use Token::Word;
        let expected = [(0, vec![Word("if"), Word("a")]), (1, vec![Word("b")]), (1, vec![Word("c")])];
        assert_eq!(tokens("if a: b; c"), expected);
    }

    #[test]
    fn an_f_string_gives_its_outermost_fields() {
        let read = statements("\nx = rf'{a:{b}} {c()}' + '{d}'").unwrap();
        assert_eq!(read[0].fields, [(2, "a:{b}"), (2, "c()")]);
    }
}
