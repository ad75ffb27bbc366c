//! Salt's `safe_dump`.

use base64::Engine;
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use proxyhost_types::Value;

use super::scalar::{Type, classify};

/// PyYAML's `default_flow_style`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `False`.
    Block,
    /// `True`.
    Flow,
    /// `None`: flow for the collections that hold only scalars.
    Mixed,
}

/// Block style, with sorted keys and a last newline.
pub fn dump(value: &Value) -> String {
    dump_with(value, Style::Block, true)
}

/// Flow style, with sorted keys and a last newline.
pub fn dump_flow(value: &Value) -> String {
    dump_with(value, Style::Flow, true)
}

/// Salt sorts the keys of a `dict`, and keeps the order of an `OrderedDict`.
pub fn dump_with(value: &Value, style: Style, sort_keys: bool) -> String {
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output(&mut out);
    emitter.set_unicode(true);
    Dumper { emitter, style, sort_keys }.document(value).expect("the events are in order, and go to memory");
    String::from_utf8_lossy(&out).into_owned()
}

struct Dumper<'a> {
    emitter: Emitter<'a>,
    style: Style,
    sort_keys: bool,
}

impl Dumper<'_> {
    fn document(mut self, value: &Value) -> libyaml_safer::Result<()> {
        self.emitter.emit(Event::stream_start(Encoding::Utf8))?;
        self.emitter.emit(Event::document_start(None, &[], true))?;
        self.value(value)?;
        self.emitter.emit(Event::document_end(true))?;
        self.emitter.emit(Event::stream_end())
    }

    fn is_flow<'v>(&self, mut members: impl Iterator<Item = &'v Value>) -> bool {
        let is_plain = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_) | Value::Bytes(_));
        self.style == Style::Flow || (self.style == Style::Mixed && members.all(is_plain))
    }

    fn value(&mut self, value: &Value) -> libyaml_safer::Result<()> {
        let plain = |text: &str| Event::scalar(None, None, text, true, false, ScalarStyle::Plain);
        let last = match value {
            Value::Nil => plain("null"),
            Value::Bool(flag) => plain(&flag.to_string()),
            Value::Int(number) => plain(&number.to_string()),
            Value::Float(_) => plain(&float(value.to_string())),
            Value::Str(text) => {
                // The only control character that libyaml would write as it is.
                let style =
                    if text.contains('\u{85}') { ScalarStyle::DoubleQuoted } else { ScalarStyle::Plain };
                Event::scalar(None, None, text, classify(text) == Type::Text, true, style)
            }
            Value::Bytes(bytes) => {
                let line = |chunk| base64::engine::general_purpose::STANDARD.encode(chunk) + "\n";
                let text: String = bytes.chunks(57).map(line).collect();
                Event::scalar(
                    None,
                    Some("tag:yaml.org,2002:binary"),
                    &text,
                    false,
                    false,
                    ScalarStyle::Literal,
                )
            }
            Value::List(items) => {
                let style =
                    if self.is_flow(items.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
                self.emitter.emit(Event::sequence_start(None, None, true, style))?;
                items.iter().try_for_each(|item| self.value(item))?;
                Event::sequence_end()
            }
            Value::Map(map) => {
                let flow = self.is_flow(map.keys().chain(map.values()));
                let style = if flow { MappingStyle::Flow } else { MappingStyle::Block };
                self.emitter.emit(Event::mapping_start(None, None, true, style))?;
                let sorted = if self.sort_keys { crate::sorted(map) } else { None };
                for (key, value) in sorted.unwrap_or_else(|| map.iter().collect()) {
                    self.value(key)?;
                    self.value(value)?;
                }
                Event::mapping_end()
            }
        };
        self.emitter.emit(last)
    }
}

/// From Python's spelling to one that YAML 1.1 reads back as a float.
fn float(python: String) -> String {
    match python.as_str() {
        "nan" | "inf" => format!(".{python}"),
        "-inf" => "-.inf".to_owned(),
        _ if python.contains('.') => python,
        _ => python.replacen('e', ".0e", 1),
    }
}
