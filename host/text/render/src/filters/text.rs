//! Filters on text.

use super::{Table, on_text};
use crate::fault::{Outcome, bail};
use crate::jinja::{Vm, normal_path};
use crate::python::budget::Out;
use crate::python::strings::{self, capitalize, is_space};
use crate::python::{Call, Val, format, gather, print, wrap};

pub const FILTERS: Table = &[
    ("capitalize", |_, val, call| on_text(&val, call, capitalize)),
    ("center", |vm, val, call| {
        let width = call.bind(["width"])?[0].or(Val::Int(80));
        vm.call(&vm.attribute(&Val::Str(val.string()?), "center")?, Call::of([width]))
    }),
    ("contains_whitespace", |_, val, call| on_text(&val, call, |text| text.contains(is_space))),
    ("format", |_, val, call| match (call.positional.is_empty(), call.keywords.is_empty()) {
        (false, false) => bail!("can't handle positional and keyword arguments at the same time"),
        (_, true) => format::percent(&val.string()?, &Val::tuple(call.positional)),
        (_, false) => format::percent(&val.string()?, &Val::dict(call.keywords)),
    }),
    ("indent", indent),
    ("lower", |_, val, call| on_text(&val, call, str::to_lowercase)),
    ("path_join", |_, val, mut call| {
        call.take("use_posixpath");
        let parts =
            gather([val].iter().chain(&call.positional).map(|part| Ok(normal_path(part.text()?).into())))?;
        Ok(normal_path(strings::join("/", &parts)?.text()?).into())
    }),
    ("pprint", |_, val, call| call.none().and_then(|()| print::pretty(&val))),
    ("python", |_, val, call| call.none().and_then(|()| print::pretty(&val))),
    ("replace", |_, val, call| {
        let [old, new, count] = call.bind(["old", "new", "count"])?;
        strings::replace(&val.string()?, &old.need()?.string()?, &new.need()?.string()?, count.limit()?)
    }),
    ("safe", |_, val, call| on_text(&val, call, str::to_owned)),
    ("skip", |_, _, call| call.none().map(|()| "".into())),
    ("string", |_, val, call| on_text(&val, call, str::to_owned)),
    ("title", |_, val, call| {
        on_text(&val, call, |text| {
            text.split_inclusive(|c| is_space(c) || "-({[<".contains(c)).map(capitalize).collect::<String>()
        })
    }),
    ("to_camelcase", |_, val, call| {
        let upper = call.bind(["uppercamel"])?[0].flag(false)?;
        let word =
            |(index, word): (usize, &str)| if index > 0 || upper { capitalize(word) } else { word.into() };
        Ok(val.text()?.split('_').enumerate().map(word).collect::<String>().into())
    }),
    ("to_snake_case", |_, val, call| on_text(&val, call, snake_case)),
    ("trim", |_, val, call| strings::strip(&val.string()?, call)),
    ("truncate", truncate),
    ("upper", |_, val, call| on_text(&val, call, str::to_uppercase)),
    ("wordcount", |_, val, call| {
        on_text(&val, call, |text| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).count()
        })
    }),
    ("wordwrap", word_wrap),
];

fn indent(_: &Vm, val: Val, call: Call) -> Outcome {
    let [width, first, blank] = call.bind(["width", "first", "blank"])?;
    let (unit, count) = match width.some().and_then(Val::as_str) {
        Some(text) => (text, 1),
        None => (" ", width.size_or(4)?),
    };
    let (first, blank, mut out) = (first.flag(false)?, blank.flag(false)?, Out::default());
    for (index, (line, _)) in strings::lines(&[val.text()?, "\n"].concat()).enumerate() {
        out.push(if index == 0 { "" } else { "\n" })?;
        if if index == 0 { first } else { blank || !line.is_empty() } {
            out.repeat(unit, count)?;
        }
        out.push(line)?;
    }
    Ok(out.into())
}

fn snake_case(text: &str) -> String {
    let (chars, mut out): (Vec<_>, _) = (text.chars().collect(), String::new());
    for (index, c) in chars.iter().enumerate() {
        let is_lower = |at: usize| chars.get(at).is_some_and(|c| c.is_lowercase());
        if index > 0 && c.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            out.push('_');
        }
        out.extend(c.to_lowercase());
    }
    out
}

fn truncate(_: &Vm, val: Val, call: Call) -> Outcome {
    let [length, kill_words, end, leeway] = call.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.text_or("...")?);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        bail!("expected length >= {}, got {length}", end.chars().count())
    };
    if val.len()? <= length + leeway.size_or(5)? {
        return Ok(val);
    }
    let kept: String = val.text()?.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(&*kept, |(words, _)| words);
    Ok([if kill_words.flag(false)? { &kept } else { whole_words }, end].concat().into())
}

fn word_wrap(_: &Vm, val: Val, call: Call) -> Outcome {
    let [width, words, joint, hyphens] =
        call.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (joint, mut out) = (joint.text_or("\n")?, Out::default());
    for (index, (paragraph, _)) in strings::lines(val.text()?).enumerate() {
        out.push(if index == 0 { "" } else { joint })?;
        for (index, line) in
            wrap::wrap(paragraph, width.size_or(79)?, words.flag(true)?, hyphens.flag(true)?).enumerate()
        {
            out.push(if index == 0 { "" } else { joint })?;
            out.push(&line)?;
        }
    }
    Ok(out.into())
}
