//! Packs each file of `data/`, so that no plugin needs a YAML parser.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use proxyhost_types::{Map, Value, msgpack};
use serde_norway::Value as Yaml;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let mut files =
        fs::read_dir("data")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let (mut terminals, mut rules) = (String::new(), String::new());
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let text = fs::read_to_string(&file)?;
        let data = convert(serde_norway::from_str(&text).map_err(|error| format!("{name}: {error}"))?)?;
        for (part, table) in [("terminal", &mut terminals), ("config", &mut rules)] {
            if let Some(fields) = data.get(part) {
                writeln!(table, "({name:?}, {}),", writer(&msgpack::encode(fields)))?;
            }
        }
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    write_table(&folder.join("terminal.rs"), &terminals)?;
    write_table(&folder.join("config.rs"), &rules)
}

/// A closure that writes these bytes, eight at a time. A plugin's instances share its code, while each has a copy
/// of its data, so as data every platform would take memory in every device.
fn writer(bytes: &[u8]) -> String {
    let put = |piece: &[u8]| {
        let mut word = [0; 8];
        word[..piece.len()].copy_from_slice(piece);
        format!("put(out, {:#x});", u64::from_le_bytes(word))
    };
    format!("|out| {{ {} out.truncate({}); }}", bytes.chunks(8).map(put).collect::<String>(), bytes.len())
}

fn write_table(file: &Path, rows: &str) -> Result<(), Box<dyn Error>> {
    Ok(fs::write(file, format!("&[{rows}]"))?)
}

fn convert(yaml: Yaml) -> Result<Value, String> {
    let entry = |(key, value)| Ok((convert(key)?, convert(value)?));
    match yaml {
        Yaml::Bool(flag) => Ok(flag.into()),
        Yaml::String(text) => Ok(text.into()),
        Yaml::Sequence(items) => items.into_iter().map(convert).collect(),
        Yaml::Mapping(map) => map.into_iter().map(entry).collect::<Result<Map, _>>().map(Value::Map),
        other => Err(format!("{other:?} is neither text nor a flag")),
    }
}
