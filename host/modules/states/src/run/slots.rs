//! Arguments that are worked out when their state runs: `__slot__:salt:test.echo(text).key ~ suffix`.
//!
//! Only those that the site wrote are run. They bear its [`mark`].

use proxyhost_builtins::rendering::mark::{self, SLOT};
use proxyhost_builtins::rendering::states::{Tags, gives_site_data};
use proxyhost_core::Context;
use proxyhost_types::{Args, Error, Map, Result, Value};

use super::templates;
use crate::compile::Chunk;

/// Salt looks for slots in an argument, in its items, and in the maps among those.
const DEPTH: usize = 3;

#[derive(Debug, Default, PartialEq)]
struct Slot {
    function: String,
    args: Args,
    path: Vec<String>,
    suffix: Option<String>,
}

/// Fills the slots among the arguments of a state function. Gives a warning for each that only looks like one.
pub async fn fill_arguments(cx: &Context, chunk: &Chunk, arguments: &mut Map) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for key in Vec::from_iter(arguments.keys().map(Value::to_string)) {
        if chunk.written(&key).is_some_and(|value| holds(value, DEPTH, is_lookalike)) {
            warnings.push(format!(
                "The argument '{key}' has text that starts with {SLOT} and came in as data, so it stays text."
            ));
        }
        let Some(mut value) = chunk.marked.get(&key).cloned() else { continue };
        let brought_tags = fill(cx, &mut value).await?;
        if brought_tags && templates::renders_tags(&Tags::new(&cx.opts()), chunk, &key, &value) {
            return Err(Error::invocation(templates::refusal(&key, "the result of its slot")));
        }
        arguments.insert(key, value);
    }
    Ok(warnings)
}

/// Fills the slots of one argument, and takes out all other marks. True if a result held Jinja tags that are not
/// the site's.
pub async fn fill(cx: &Context, argument: &mut Value) -> Result<bool> {
    let (mut pending, mut brought_tags) = (vec![(&mut *argument, DEPTH)], false);
    while let Some((value, depth)) = pending.pop() {
        match value {
            _ if !holds(value, depth, mark::is_slot) => {}
            Value::List(items) => pending.extend(items.iter_mut().map(|item| (item, depth - 1)).rev()),
            Value::Map(map) => pending.extend(map.values_mut().map(|item| (item, depth - 1)).rev()),
            _ => {
                let slot = parse(&mark::plain(&value.to_string())).ok_or_else(|| {
                    Error::invocation("a slot has the form __slot__:salt:module.function(arguments)")
                })?;
                let is_foreign = !gives_site_data(&slot.function) || slot.function.starts_with("config.");
                *value = evaluate(cx, slot).await?;
                brought_tags |= is_foreign && Tags::new(&cx.opts()).are_in(value);
            }
        }
    }
    mark::remove(argument);
    Ok(brought_tags)
}

/// Whether this is written as a slot, whoever wrote it.
pub fn is_slot(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(SLOT))
}

fn is_lookalike(text: &str) -> bool {
    text.starts_with(SLOT) && !mark::is_slot(text)
}

fn holds(value: &Value, depth: usize, is_wanted: fn(&str) -> bool) -> bool {
    match value {
        _ if depth == 0 => false,
        Value::Str(text) => is_wanted(text),
        Value::List(items) => items.iter().any(|item| holds(item, depth - 1, is_wanted)),
        Value::Map(map) => map.values().any(|item| holds(item, depth - 1, is_wanted)),
        _ => false,
    }
}

async fn evaluate(cx: &Context, slot: Slot) -> Result<Value> {
    let returned = cx.call(&slot.function, slot.args).await?;
    let value = returned.descend(slot.path.iter().map(String::as_str)).cloned().unwrap_or_default();
    Ok(match slot.suffix {
        Some(suffix) => format!("{value}{suffix}").into(),
        None => value,
    })
}

/// Arguments stay text. Outside quotes, spaces are dropped, as Salt's `parse_function` does.
fn parse(text: &str) -> Option<Slot> {
    let (function, rest) = text.strip_prefix(SLOT)?.strip_prefix("salt:")?.split_once('(')?;
    let mut slot = Slot { function: function.trim().into(), ..Slot::default() };
    let (mut chars, mut word, mut key, mut nesting) = (rest.chars(), None::<String>, None::<String>, 0_usize);
    loop {
        match chars.next()? {
            quote @ ('"' | '\'') => loop {
                let word = word.get_or_insert_default();
                match chars.next()? {
                    '\\' if chars.as_str().starts_with([quote, '\\']) => word.push(chars.next()?),
                    end if end == quote => break,
                    other => word.push(other),
                }
            },
            end @ (',' | ')') if nesting == 0 => {
                match key.take() {
                    Some(key) => _ = slot.args.keywords.insert(key, word.take().unwrap_or_default()),
                    None => slot.args.positional.extend(word.take().map(Value::from)),
                }
                if end == ')' {
                    break;
                }
            }
            '=' if nesting == 0 && key.is_none() => key = word.take(),
            space if space.is_whitespace() => {}
            other => {
                nesting = (nesting + usize::from("[{(".contains(other)))
                    .checked_sub(usize::from("]})".contains(other)))?;
                word.get_or_insert_default().push(other);
            }
        }
    }
    let (path, suffix) = chars
        .as_str()
        .split_once('~')
        .map_or((chars.as_str(), None), |(path, suffix)| (path, Some(suffix.trim())));
    slot.path = path.trim().split('.').skip(1).map(Into::into).collect();
    let unquoted = |text: &str| {
        ['"', '\'']
            .into_iter()
            .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
            .unwrap_or(text)
            .to_owned()
    };
    slot.suffix = suffix.map(unquoted);
    Some(slot)
}

#[cfg(test)]
mod tests {
    use proxyhost_types::map;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_slot_has_arguments_a_path_and_a_suffix() {
        let slot = parse(r#"__slot__:salt:test.arg(a, "b, \"c\"", [1, 2], k = v).kwargs.k ~ "/x y""#);
        let args = Args { keywords: map! { "k" => "v" }, ..Args::new(["a", "b, \"c\"", "[1,2]"]) };
        let (path, suffix) = (vec!["kwargs".into(), "k".into()], Some("/x y".into()));
        assert_eq!(slot, Some(Slot { function: "test.arg".into(), args, path, suffix }));
    }

    #[test]
    fn whatever_parses_has_a_closing_bracket() {
        let mut random = StdRng::seed_from_u64(6);
        let alphabet: Vec<char> = "()[]{}'\"\\,=~. aé".chars().collect();
        for _ in 0..5000 {
            let tail: String =
                (0..random.random_range(0..12)).filter_map(|_| alphabet.choose(&mut random)).collect();
            assert!(parse(&format!("__slot__:salt:f({tail}")).is_none() || tail.contains(')'), "{tail}");
        }
    }
}
