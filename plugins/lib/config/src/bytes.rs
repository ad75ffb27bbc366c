//! Config that is not UTF-8, held as text. Each stray byte becomes a private character, and later that byte again.

use proxyhost_types::Value;

const FIRST: u32 = 0x10_fe00;

fn stand_in(byte: u8) -> char {
    char::from_u32(FIRST + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn stray_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(FIRST)?).ok()
}

pub fn has_strays(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| stray_byte(c).is_some())
}

pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            // A real use of a private character must not turn into one byte.
            if stray_byte(c).is_some() {
                text.extend(c.to_string().bytes().map(stand_in));
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// For people to read: a stray byte is shown as `\xe9`.
pub fn readable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => shown += &format!("\\x{byte:02x}"),
            None => shown.push(c),
        }
    }
    shown
}

/// For programs to keep: each text that holds stray bytes becomes bytes.
pub fn faithful(value: Value) -> Value {
    match value {
        Value::Str(text) if has_strays(&text) => Value::Bytes(encode(&text)),
        Value::List(items) => items.into_iter().map(faithful).collect(),
        Value::Map(map) => Value::Map(map.into_iter().map(|(key, value)| (key, faithful(value))).collect()),
        other => other,
    }
}
