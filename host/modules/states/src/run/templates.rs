//! Arguments that a state renders as Jinja. Tags that came from a device must not run there.

use proxyhost_builtins::rendering::is_rendered;
use proxyhost_builtins::rendering::states::Tags;
use proxyhost_types::{Map, Value};

use crate::compile::Chunk;

/// The arguments in which the functions that push config take the text of a template.
const OF_FUNCTIONS: [&str; 3] = ["template_source", "config_commands", "commands"];

/// Whether the argument `key` is or holds the text of a template, with tags in it.
pub fn renders_tags(tags: &Tags, chunk: &Chunk, key: &str, value: &Value) -> bool {
    match (&*chunk.state, key) {
        ("netconfig", _) if is_plain_text(&chunk.low) => false,
        ("module" | "loop", _) => is_in_call(tags, key, value),
        (_, "contents") => chunk.low.get("template").is_some_and(Value::is_truthy) && tags.are_in(value),
        (_, "template_source") => tags.are_in(value),
        _ => false,
    }
}

/// Whether these arguments turn rendering off.
pub fn is_plain_text(arguments: &Map) -> bool {
    arguments.get("template_engine").is_some_and(|engine| matches!(is_rendered(engine), Ok(false)))
}

fn is_in_call(tags: &Tags, key: &str, value: &Value) -> bool {
    match value {
        _ if OF_FUNCTIONS.contains(&key) => tags.are_in(value),
        Value::List(items) => items.iter().any(|item| is_in_call(tags, "", item)),
        Value::Map(map) => map.iter().any(|(key, item)| is_in_call(tags, &key.to_string(), item)),
        _ => false,
    }
}

/// `origin` says where the tags may be from.
pub fn refusal(key: &str, origin: &str) -> String {
    format!(
        "'{key}' is rendered as a template, and {origin} holds Jinja tags, which would run on the proxy's \
         machine. Keep the template in a file, and give it such text under 'context'"
    )
}

/// An error for each state among `doubted` that would render tags which the site may not have written.
pub fn check(opts: &Map, chunks: &[Chunk], doubted: &[String]) -> Result<(), Vec<String>> {
    let doubted: std::collections::HashSet<_> = doubted.iter().collect();
    let (tags, mut errors) = (Tags::new(opts), Vec::new());
    for chunk in chunks.iter().filter(|chunk| doubted.contains(&chunk.id)) {
        for (key, value) in &chunk.low {
            let key = key.to_string();
            if renders_tags(&tags, chunk, &key, value) {
                let why = refusal(&key, "a grain, or the result of a function that the SLS file calls,");
                errors.push(format!("State '{}' in SLS '{}': {why}", chunk.id, chunk.sls()));
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
