//! Arguments that are worked out when their state runs: `__slot__:salt:test.echo(text).key ~ suffix`.

use proxyhost_core::Context;
use proxyhost_types::{Args, Error, Map, Result, Value};

const MARK: &str = "__slot__:";

/// Salt looks for slots in an argument, in its items, and in the maps among those.
const DEPTH: usize = 3;

#[derive(Debug, Default, PartialEq)]
struct Slot {
    function: String,
    args: Args,
    path: Vec<String>,
    suffix: Option<String>,
}

pub async fn fill(cx: &Context, arguments: &mut Map) -> Result<()> {
    if !arguments.values().any(|value| holds_slot(value, DEPTH)) {
        return Ok(());
    }
    let mut pending: Vec<_> = arguments.values_mut().map(|value| (value, DEPTH)).rev().collect();
    while let Some((value, depth)) = pending.pop() {
        match value {
            _ if !holds_slot(value, depth) => {}
            Value::List(items) => pending.extend(items.iter_mut().map(|item| (item, depth - 1)).rev()),
            Value::Map(map) => pending.extend(map.values_mut().map(|item| (item, depth - 1)).rev()),
            _ => *value = evaluate(cx, &value.to_string()).await?,
        }
    }
    Ok(())
}

pub fn is_slot(value: &Value) -> bool {
    holds_slot(value, 1)
}

fn holds_slot(value: &Value, depth: usize) -> bool {
    match value {
        _ if depth == 0 => false,
        Value::Str(text) => text.starts_with(MARK),
        Value::List(items) => items.iter().any(|item| holds_slot(item, depth - 1)),
        Value::Map(map) => map.values().any(|item| holds_slot(item, depth - 1)),
        _ => false,
    }
}

async fn evaluate(cx: &Context, text: &str) -> Result<Value> {
    let slot = parse(text)
        .ok_or_else(|| Error::invocation("a slot has the form __slot__:salt:module.function(arguments)"))?;
    let returned = cx.call(&slot.function, slot.args).await?;
    let value = returned.descend(slot.path.iter().map(String::as_str)).cloned().unwrap_or_default();
    Ok(match slot.suffix {
        Some(suffix) => format!("{value}{suffix}").into(),
        None => value,
    })
}

/// Arguments stay text. Outside quotes, spaces are dropped, as Salt's `parse_function` does.
fn parse(text: &str) -> Option<Slot> {
    let (function, rest) = text.strip_prefix(MARK)?.strip_prefix("salt:")?.split_once('(')?;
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
