//! Salt's default outputter.

use proxyhost_types::Value;

use super::{Color, Options, lines};

pub fn render(value: &Value, indent: usize, options: Options) -> String {
    let mut display = Nested { lines: Vec::new(), options };
    display.value(value, indent, "");
    display.lines.join("\n")
}

struct Nested {
    lines: Vec<String>,
    options: Options,
}

impl Nested {
    fn line(&mut self, indent: usize, color: Color, text: &str, suffix: &str) {
        self.lines.push(format!("{:indent$}{}{suffix}", "", self.options.paint(color, text)));
    }

    fn value(&mut self, value: &Value, indent: usize, prefix: &str) {
        let failed = self.options.failed;
        let frame = |usual| if failed { Color::Red } else { usual };
        match value {
            Value::Str(text) => {
                for (index, line) in lines(text).iter().enumerate() {
                    let lead = if index == 0 { prefix } else { &"  "[..prefix.len()] };
                    self.line(indent, Color::Green, &format!("{lead}{line}"), "");
                }
            }
            // Salt shows nothing for bytes that are not UTF-8.
            Value::Bytes(bytes) => {
                self.value(&Value::from_utf8_or_bytes(bytes.clone()).to_string().into(), indent, prefix);
            }
            Value::List(items) => {
                for item in items {
                    if let Value::List(_) | Value::Map(_) = item {
                        self.line(indent, frame(Color::Green), "|_", "");
                        self.value(item, indent + 2, "");
                    } else {
                        self.value(item, indent, "- ");
                    }
                }
            }
            Value::Map(map) => {
                if indent > 0 {
                    self.line(indent, frame(Color::Cyan), "----------", "");
                }
                let entries = crate::sorted(map).unwrap_or_else(|| {
                    let mut entries: Vec<_> = map.iter().collect();
                    entries.sort_by_cached_key(|(key, _)| key.to_string());
                    entries
                });
                for (key, value) in entries {
                    self.line(indent, frame(Color::Cyan), &key.to_string(), ":");
                    self.value(value, indent + 4, "");
                }
            }
            _ => self.line(indent, Color::LightYellow, &format!("{prefix}{value}"), ""),
        }
    }
}
