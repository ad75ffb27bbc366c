//! The lexer with which `doctor` reads a site's Python modules.
#![no_main]

#[path = "../../../host/doctor/src/python/lex.rs"]
mod lex;

use lex::Token;

libfuzzer_sys::fuzz_target!(|source: &str| {
    let line_of = |part: &str| {
        let offset = part.as_ptr().addr() - source.as_ptr().addr();
        1 + source[..offset].matches('\n').count()
    };
    let statements = match lex::statements(source) {
        Ok(statements) => statements,
        Err(line) => {
            let text = source.split('\n').nth(line - 1).unwrap();
            return assert!(text.contains(['(', '[', '{', '"', '\'']));
        }
    };
    let lines: Vec<_> = statements.iter().flat_map(|statement| &statement.lines).collect();
    assert!(lines.is_sorted() && lines.len() <= source.len());
    for statement in &statements {
        assert!(!statement.tokens.is_empty() && statement.tokens.len() == statement.lines.len());
        assert!(statement.indent <= 8 * source.len());
        for (token, line) in statement.tokens.iter().zip(&statement.lines) {
            match token {
                Token::Word(part) | Token::Text(part) => assert_eq!(line_of(part), *line),
                Token::Mark(mark) => assert!(!mark.is_whitespace() && !"#'\"".contains(*mark)),
            }
        }
        for (line, field) in &statement.fields {
            assert!(*line <= line_of(field));
        }
    }
});
