//! Rewrites a pattern in Python's syntax for an engine whose syntax differs in small ways.

use std::fmt::Write;

const MAX_PATTERN: usize = 256 * 1024;

type Step<T = ()> = std::result::Result<T, &'static str>;

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: String,
    depth: usize,
    /// The depth of each open look-around, and where in `out` it starts.
    looks: Vec<(usize, usize)>,
    /// Where the last look-around is in `out`.
    last_look: std::ops::Range<usize>,
    anchored: bool,
    multiline: bool,
    verbose: bool,
}

pub fn translate(pattern: &str, anchored: bool) -> Step<String> {
    if pattern.len() > MAX_PATTERN {
        return Err("longer than 256 KiB");
    }
    let out = if anchored { r"\A(?:" } else { "(?:" }.to_owned();
    let mut translator = Translator { rest: pattern, out, anchored, ..Translator::default() };
    translator.run()?;
    Ok(translator.out + ")")
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn literal(&mut self, c: char) {
        if c.is_ascii() && !c.is_ascii_alphabetic() {
            let _ = write!(self.out, r"\x{:02x}", u32::from(c));
        } else {
            self.out.push(c);
        }
    }

    fn run(&mut self) -> Step {
        let mut repeatable = false;
        while let Some(c) = self.next() {
            if let Some(repeat) = self.repeat(c) {
                if !std::mem::take(&mut repeatable) {
                    return Err("nothing to repeat");
                }
                // The engine refuses to repeat a look-around, which to Python is the same as trying it once.
                if self.last_look.end != self.out.len() {
                    self.out += &repeat;
                } else if repeat.starts_with(['*', '?']) || repeat.starts_with("{0") {
                    self.out.insert_str(self.last_look.start, "(?:");
                    self.out += "|)";
                }
                continue;
            }
            match c {
                '#' if self.verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
                _ if self.verbose && c.is_ascii_whitespace() => {}
                '(' if self.eat("?#") => self.rest = self.rest.split_once(')').ok_or("missing )")?.1,
                _ => repeatable = self.atom(c)?,
            }
        }
        if self.depth > 0 { Err("missing )") } else { Ok(()) }
    }

    /// The quantifier that starts with `c`. A brace that starts none is an ordinary character.
    fn repeat(&mut self, c: char) -> Option<String> {
        let mut repeat = match c {
            '*' | '+' | '?' => c.to_string(),
            '{' => {
                let end = self.rest.find(|c: char| !c.is_ascii_digit() && c != ',')?;
                let (bounds, rest) = self.rest.split_at(end);
                if bounds.is_empty() || bounds.matches(',').count() > 1 {
                    return None;
                }
                self.rest = rest.strip_prefix('}')?;
                format!("{{{}{bounds}}}", if bounds.starts_with(',') { "0" } else { "" })
            }
            _ => return None,
        };
        repeat.extend(["?", "+"].into_iter().find(|mode| self.eat(mode)));
        Some(repeat)
    }

    /// Returns whether a quantifier may follow.
    fn atom(&mut self, c: char) -> Step<bool> {
        match c {
            '(' => self.group()?,
            ')' => {
                self.depth = self.depth.checked_sub(1).ok_or("unbalanced parenthesis")?;
                self.out.push(c);
                if let Some((_, start)) = self.looks.pop_if(|(depth, _)| *depth > self.depth) {
                    self.last_look = start..self.out.len();
                }
            }
            '[' => self.class()?,
            // Python's `$` also matches before a last newline. A look-ahead would cost the linear-time engine.
            '$' if !self.multiline && self.anchored => self.out += r"(?:\n?\z)",
            '$' if !self.multiline => self.out += r"(?=\n?\z)",
            '.' | '^' | '$' | '|' => self.out.push(c),
            '\\' if self.eat("Z") => {
                self.out += r"\z";
                return Ok(false);
            }
            '\\' if self.rest.starts_with(['A', 'b', 'B']) => {
                let anchor = self.next();
                self.out.extend(Some(c).into_iter().chain(anchor));
                return Ok(false);
            }
            '\\' => self.escape(false)?,
            _ => self.literal(c),
        }
        Ok(!matches!(c, '(' | '^' | '$' | '|'))
    }

    fn group(&mut self) -> Step {
        self.depth += 1;
        self.out.push('(');
        if !self.eat("?") {
            return Ok(());
        }
        self.out.push('?');
        if let Some(kind) = [":", "=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.eat(kind)) {
            if kind.ends_with(['=', '!']) {
                self.looks.push((self.depth, self.out.len() - "(?".len()));
            }
            self.out += kind;
            return Ok(());
        }
        let named = [("P<", '>'), ("P=", ')'), ("(", ')')];
        if let Some((open, close)) = named.into_iter().find(|(open, _)| self.eat(open)) {
            let (name, rest) = self.rest.split_once(close).ok_or("unterminated name")?;
            let _ = write!(self.out, "{open}{name}");
            // A reference is a whole group, whose `)` is left for the caller.
            if open == "P=" {
                self.rest = &self.rest[name.len()..];
            } else {
                self.out.push(close);
                self.rest = rest;
            }
            return Ok(());
        }
        self.flags()
    }

    fn flags(&mut self) -> Step {
        let end = self.rest.find(|c| !"aimsux-".contains(c)).filter(|end| *end > 0);
        let (flags, rest) = self.rest.split_at(end.ok_or("unknown extension")?);
        self.rest = rest;
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        self.multiline |= on.contains('m');
        self.verbose |= on.contains('x');
        let kept = |flags: &str| flags.replace(['a', 'u', 'x'], "");
        self.out += &format!("u{}-x{}", kept(on), kept(off));
        match self.next() {
            Some(':') => self.out.push(':'),
            Some(')') => {
                self.depth -= 1;
                self.out.push(')');
            }
            _ => return Err("unknown flag"),
        }
        Ok(())
    }

    /// Members are written as codes, since the engine gives `[`, `&&`, `--` and `~~` meanings that Python does not.
    fn class(&mut self) -> Step {
        let open = if self.eat("^") { "[^" } else { "[" };
        self.out += open;
        loop {
            self.member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                self.out.push('-');
                self.member()?;
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Step {
        match self.next().ok_or("unterminated character set")? {
            '\\' => self.escape(true)?,
            c => self.literal(c),
        }
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Step {
        let octal = self.rest.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if octal == 3 || self.rest.starts_with('0') || (in_class && octal > 0) {
            return self.code(octal, 8);
        }
        match self.next().ok_or("bad escape at the end")? {
            'x' => self.code(2, 16)?,
            'u' => self.code(4, 16)?,
            'U' => self.code(8, 16)?,
            'a' => self.literal('\x07'),
            'b' => self.literal('\x08'),
            'f' => self.literal('\x0c'),
            'v' => self.literal('\x0b'),
            c @ ('d' | 'D' | 's' | 'S' | 'w' | 'W' | 'n' | 'r' | 't') => self.out.extend(['\\', c]),
            c @ '1'..='9' if !in_class => {
                self.out.extend(['\\', c]);
                if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
                    let second = self.next();
                    self.out.extend(second);
                }
            }
            c if c.is_ascii_alphanumeric() => return Err("bad escape"),
            c => self.literal(c),
        }
        Ok(())
    }

    fn code(&mut self, length: usize, radix: u32) -> Step {
        let (digits, rest) = self.rest.split_at_checked(length).ok_or("incomplete escape")?;
        let code = digits.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?));
        self.rest = rest;
        self.literal(code.and_then(char::from_u32).ok_or("bad escape")?);
        Ok(())
    }
}
