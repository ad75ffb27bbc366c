//! To and from YAML and JSON.

use proxyhost_format::{json, yaml};

use super::{Table, on_text};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::{Object, Vm};
use crate::python::budget::{Out, reserve, reserve_text};
use crate::python::print::double_quoted;
use crate::python::{Arg, Call, Sort, Val, gather};

/// Indentation multiplies the size of the output.
const MAX_INDENT: usize = 16;

pub const FILTERS: Table = &[
    ("dict_to_sls_yaml_params", |_, val, call| {
        lenient(val, |val| {
            let params = gather(val.mapping()?.entries().into_iter().map(|entry| Ok(Val::dict([entry]))))?;
            to_yaml(&params.into(), &call.bind(["flow_style"])?[0].or(false))
        })
    }),
    ("json", |_, val, call| {
        let [sort, indent] = call.bind(["sort_keys", "indent"])?;
        lenient(val, |val| to_json(val, sort.flag(true)?, &indent).map(Val::from))
    }),
    ("load_json", |vm, val, call| lenient(val, |val| load(vm, val, call, "json"))),
    ("load_text", |_, val, call| lenient(val, |val| on_text(val, call, str::to_owned))),
    ("load_yaml", |vm, val, call| lenient(val, |val| load(vm, val, call, "yaml"))),
    ("tojson", |vm, val, call| lenient(val, |val| to_safe_json(vm, val, call))),
    ("yaml", |_, val, call| lenient(val, |val| to_yaml(val, &call.bind(["flow_style"])?[0].or(true)))),
    ("yaml_dquote", |_, val, call| on_text(&val, call, |text| double_quoted(text, false))),
    ("yaml_encode", |_, val, call| match val.defined()? {
        Val::Str(_) => on_text(&val, call, |text| double_quoted(text, false)),
        Val::Seq(_) | Val::Dict(_) => {
            bail!("yaml_encode() only works with YAML scalar data; failed for <class '{}'>", val.type_name())
        }
        _ => to_yaml(&val, &true.into()),
    }),
    ("yaml_squote", |_, val, call| on_text(&val, call, single_quoted)),
];

/// These filters pass an undefined value on, so that `default` can follow them.
fn lenient(val: Val, convert: impl FnOnce(&Val) -> Outcome) -> Outcome {
    if val.is_undefined() { Ok(val) } else { convert(&val) }
}

fn load(vm: &Vm, val: &Val, call: Call, format: &str) -> Outcome {
    call.none()?;
    let (text, source) = match val {
        Val::Object(object) if let Object::Module { name, output, .. } = &**object => {
            (&**output, name.as_str())
        }
        _ => (val.text()?, "the text"),
    };
    // Parsing takes many times the size of the text.
    reserve(16 * text.len())?;
    let parsed = crate::reuse::load(vm.link, format, text, false)?;
    parsed.map(|value| Val::from(&value)).map_err(|yaml::Error { line, column, message }| {
        Fault::syntax(format_args!(
            "Encountered error loading {format}: {message}, at line {line}, column {column} of {source}"
        ))
    })
}

fn to_yaml(val: &Val, flow: &Val) -> Outcome {
    let style = match flow {
        Val::None => yaml::Style::Mixed,
        _ if flow.truth()? => yaml::Style::Flow,
        _ => yaml::Style::Block,
    };
    let text = yaml::dump_with(&val.export_sorted(Sort::Plain)?, style, false);
    reserve_text(text.len()).map(|()| text.trim().strip_suffix("\n...").unwrap_or(text.trim()).into())
}

fn to_json(val: &Val, sort: bool, indent: &Arg) -> Outcome<String> {
    let value = val.export_sorted(if sort { Sort::Always } else { Sort::Never })?;
    let text = match indent.some().map(|_| indent.size()).transpose()? {
        None => json::dump(&value),
        Some(width @ ..=MAX_INDENT) => json::dump_pretty(&value, width),
        Some(_) => bail!("indent can be at most {MAX_INDENT}"),
    };
    reserve_text(text.len()).map(|()| text)
}

/// JSON that is safe inside HTML.
fn to_safe_json(vm: &Vm, val: &Val, call: Call) -> Outcome {
    let [indent, sort, ascii, separators] =
        call.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let (text, ascii) = (to_json(val, sort.flag(false)?, &indent)?, ascii.flag(true)?);
    let separator = |pair, index: usize| vm.item(pair, &index.into());
    let separators = match separators.some() {
        Some(pair) => Some([separator(pair, 0)?, separator(pair, 1)?]),
        None => None,
    };
    respell(&text, separators, |c| "<>&'".contains(c) || (ascii && !c.is_ascii()))
}

/// JSON in ASCII, with no spaces.
pub fn compact_json(val: &Val) -> Outcome {
    respell(&json::dump(&val.export()?), Some([",".into(), ":".into()]), |c| !c.is_ascii())
}

/// JSON with other separators after an item and after a key, and with more characters escaped.
fn respell(text: &str, separators: Option<[Val; 2]>, is_escaped: impl Fn(char) -> bool) -> Outcome {
    let (mut out, mut chars, mut is_quoted) = (Out::default(), text.chars().peekable(), false);
    while let Some(c) = chars.next() {
        is_quoted ^= c == '"';
        match (c, &separators) {
            ('\\', _) => out.show(format_args!("\\{}", chars.next().unwrap_or_default()))?,
            (',' | ':', Some(pair)) if !is_quoted => {
                chars.next_if_eq(&' ');
                out.push(pair[usize::from(c == ':')].text()?)?;
            }
            _ if is_escaped(c) => {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| out.show(format_args!("\\u{unit:04x}")))?;
            }
            _ => out.push(c.encode_utf8(&mut [0; 4]))?,
        }
    }
    Ok(out.into())
}

/// One line break folds into a space, so each run of them gains one.
fn single_quoted(text: &str) -> String {
    let mut out = String::from('\'');
    for c in text.chars() {
        if c == '\'' || (c == '\n' && !out.ends_with('\n')) {
            out.push(c);
        }
        out.push(c);
    }
    out + "'"
}
