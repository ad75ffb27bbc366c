//! Embeds whatever is in `plugins/dist`.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dist = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../../plugins/dist");
    println!("cargo::rerun-if-changed={}", dist.display());
    let mut entries = Vec::new();
    for entry in fs::read_dir(&dist)? {
        let path = entry?.path();
        if let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wasm")) {
            entries.push(format!("({stem:?}, include_bytes!({path:?}))"));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), format!("&[{}]", entries.join(", ")))?)
}
